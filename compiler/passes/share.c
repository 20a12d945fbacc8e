// Gives each index of a launch many lanes of a workgroup, which take a reduction's trips in turn. That makes
// neighbouring threads read neighbouring elements of a row.
//
//   threads (y) { sum = for i from 0 to n { a[y, i] }; result[y] = sum }
//   =>
//   threads (y) { workgroup (lane) {
//       part = for i from lane to n by lanes { a[y, i] }
//       sum = the parts, combined in a fixed tree
//       result[y] = sum if lane == 0
//   } }
//
// Every lane computes all that is outside the loops, so it is done only if every loop of the launch can be shared. On a
// GPU a lane takes a run of neighbouring trips at a time, and short rows go several to a workgroup.
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/passes/combine.h"
#include "compiler/passes/mask.h"

enum {
    SUBGROUP = 32,            // on most GPUs
    SMALLEST_WORKGROUP = 128, // a GPU's core holds too few smaller ones to hide the wait for memory
    LARGEST_RUN_BODY = 256,   // nodes
};

// Up to these lengths, a row has so few elements for each lane that they stay in registers from one loop to the next.
enum {
    TRIPS_FOR_A_SUBGROUP = 512,
    TRIPS_FOR_A_SMALL_WORKGROUP = 2048
};

static int fewest_lanes(const target *limits) {
    return limits->vector_width ? (int)limits->vector_width : SUBGROUP;
}

// ---- Choosing

// Threads that already read side by side are left alone, and so are loads that a tile could reuse.
static bool gains_from_lanes(ir_program *program, const dependence *known, const ir_node *loop) {
    int fewest = fewest_lanes(program->target);
    int axis = last_axis(known);
    bool streams = false;
    IR_WALK (node, loop) {
        if (node->op != IR_LOAD)
            continue;
        if (axis >= 0 && is_nearby_along(program, known, node, axis_index(known, axis)) &&
            ir_exceeds(program, ir_operand(known->launch, axis), fewest - 1))
            return false;
        streams = streams ||
                  (is_nearby_along(program, known, node, ir_counter(loop)) && is_little_reused(program, known, node));
    }
    ir_node *threads = cost_of_extents(program, known->launch->operands);
    return streams || !ir_exceeds(program, threads, program->target->busy_threads / SUBGROUP);
}

static int lanes_for_trips(ir_program *program, ir_node *trips) {
    int most = (int)program->target->lanes;
    int fewest = fewest_lanes(program->target);
    if (program->target->vector_width)
        return ir_exceeds(program, trips, 4 * (int64_t)most) ? most : fewest;
    if (most <= fewest || !ir_exceeds(program, trips, TRIPS_FOR_A_SUBGROUP))
        return most < fewest ? most : fewest;
    return most <= SMALLEST_WORKGROUP || ir_exceeds(program, trips, TRIPS_FOR_A_SMALL_WORKGROUP) ? most
                                                                                                 : SMALLEST_WORKGROUP;
}

int lanes_for_loop(ir_program *program, const dependence *known, const ir_node *loop) {
    reduction reduced = program->target->lanes > 1 ? find_reduction(program, known->launch, loop) : (reduction){0};
    if (!reduced.is_whole || reduced.checks_indexes || ir_counter(loop)->type != GPUC_I32)
        return 1;
    ir_node *trips = known_trips(program, loop);
    if (!trips || !ir_exceeds(program, trips, fewest_lanes(program->target) - 1) ||
        ir_exceeds(program, trips, INT32_MAX) || !gains_from_lanes(program, known, loop))
        return 1;
    return lanes_for_trips(program, trips);
}

static lane_team choose_team(ir_program *program, const dependence *known) {
    const target *limits = program->target;
    int lanes = 1;
    int64_t bytes_per_thread = 0;
    IR_EACH (node, ir_body(known->launch)) {
        if (!node->control || node->op == IR_PARALLEL || (node->op == IR_IF && !ir_holds_loop(node)))
            continue;
        int wanted = node->op == IR_IF ? 1 : lanes_for_loop(program, known, node);
        if (wanted == 1)
            return (lane_team){.lanes = 1};
        lanes = wanted > lanes ? wanted : lanes;
        bytes_per_thread += (int64_t)COMBINING_BYTES * find_reduction(program, known->launch, node).partial_count;
    }
    if (lanes == 1 || !loops_bear_masks(program, known))
        return (lane_team){.lanes = 1};
    int size = !limits->vector_width && known->axes && lanes < SMALLEST_WORKGROUP ? SMALLEST_WORKGROUP : lanes;
    while (!limits->vector_width && size > 1 && size * bytes_per_thread > limits->shared_bytes)
        size /= 2;
    return (lane_team){.size = size, .lanes = lanes < size ? lanes : size};
}

int lanes_for_launch(ir_program *program, const ir_node *launch) {
    dependence known = find_dependence(program, launch);
    return choose_team(program, &known).lanes;
}

// ---- Dealing out trips

typedef struct sharer {
    dependence known;
    lane_team team;
    ir_node *has_row; // false for the spare lanes of the last workgroup, which repeat the last row
} sharer;

// Trips that are being dealt out: those of a reduction, or else the indexes of an inner parallel loop.
typedef struct dealing {
    const sharer *group;
    const ir_copier *copier;
    const ir_node *node;
    const reduction *reduced;
    ir_node *is_dealt; // in a last round that some lanes sit out
} dealing;

// A load may leave its branch, so one that would be past the end needs a guard of its own.
static bool guard_trip(ir_copier *copier, ir_node *node) {
    const dealing *self = copier->state;
    bool is_affected = false;
    for (int i = 0; self->is_dealt && node->op == IR_LOAD && i < self->node->control->indexes.count; i++)
        is_affected |= depends_on(&self->group->known, node, self->node->control->indexes.items[i]);
    if (is_affected)
        ir_copy_access_if(copier, node, self->is_dealt);
    return is_affected || copy_masked(copier, node, self->group->has_row);
}

static ir_list take_trips(dealing *self, ir_node *first, int count, ir_list partial) {
    ir_program *program = self->copier->program;
    ir_copier copier = *self->copier;
    copier.rewrite = guard_trip;
    copier.state = self;
    ir_list operands = ir_copies_of(&copier, self->node->operands);
    for (int i = 0; i < count; i++) {
        ir_node *trip = ir_with(program, IR_ADD, first, i);
        if (self->reduced) {
            partial = step_partial(&copier, self->reduced, ir_counter_at(program, operands, trip), trip, partial);
        } else {
            ir_map_list(&copier, self->node->control->indexes, ir_unflatten(program, trip, operands));
            ir_copy_region(&copier, ir_body(self->node));
        }
    }
    return partial;
}

static bool is_pure(const ir_node *loop) {
    IR_WALK (node, loop)
        if (!ir_computes(node->op) && node->op != IR_LOAD)
            return false;
    return true;
}

// Only the first `takers` lanes take these. A GPU does without a branch if it can, so that a later loop over the same
// row finds its elements still in registers.
static ir_list take_last_trips(dealing *self, ir_node *takers, ir_node *first, int count, ir_list partial) {
    ir_program *program = self->copier->program;
    self->is_dealt = ir_binary(program, IR_AND, ir_binary(program, IR_LT, self->group->team.lane, takers),
                               ir_with(program, IR_NE, takers, 0));
    if (program->target->vector_width || !is_pure(self->node)) {
        ir_node *branch = ir_open_if(program, self->is_dealt);
        return ir_close_if(program, branch, take_trips(self, first, count, partial), partial);
    }
    ir_list next = take_trips(self, first, count, partial);
    for (int i = 0; i < next.count; i++)
        next.items[i] = ir_select(program, self->is_dealt, next.items[i], partial.items[i]);
    return next;
}

// Lanes that run in step go through the whole rounds together, and only the last is masked.
static ir_list deal_singly(dealing *self, ir_node *trips, ir_node *expected, ir_list partial) {
    ir_program *program = self->copier->program;
    ir_node *lane = self->group->team.lane;
    ir_node *lanes = ir_number(program, GPUC_U32, self->group->team.lanes);
    bool in_step = program->target->vector_width > 0;
    ir_node *left = ir_binary(program, IR_REM, trips, lanes);
    ir_node *whole = ir_binary(program, IR_SUB, trips, left);
    ir_node *start = ir_convert(program, GPUC_U32, in_step ? ir_int(program, 0) : lane);
    ir_node *loop = ir_open_for(program, start, in_step ? whole : trips, lanes, partial);
    loop->control->expected_trips = expected;
    ir_node *trip = ir_convert(program, GPUC_I32, ir_counter(loop));
    trip = in_step ? ir_binary(program, IR_ADD, trip, lane) : trip;
    partial = ir_close_loop(program, loop, take_trips(self, trip, 1, loop->control->carried));
    if (!in_step)
        return partial;
    return take_last_trips(self, ir_convert(program, GPUC_I32, left),
                           ir_binary(program, IR_ADD, lane, ir_convert(program, GPUC_I32, whole)), 1, partial);
}

static ir_node *start_of_run(ir_program *program, const lane_team *team, ir_node *round, int run) {
    ir_node *before = ir_with(program, IR_MUL, round, (int64_t)team->lanes * run);
    return ir_binary(program, IR_ADD, ir_with(program, IR_MUL, team->lane, run), before);
}

// Whole rounds, then the whole runs that are left, and then the trips that make no whole run.
static ir_list deal_in_runs(dealing *self, ir_node *trips, ir_node *expected, ir_list partial) {
    ir_program *program = self->copier->program;
    const lane_team *team = &self->group->team;
    int run = (int)program->target->run_length;
    ir_node *runs = ir_convert(program, GPUC_I32, ir_with(program, IR_DIV, trips, run));
    ir_node *rounds = ir_with(program, IR_DIV, runs, team->lanes);
    ir_node *loop = ir_open_count(program, rounds, partial);
    loop->control->expected_trips = expected;
    ir_node *first = start_of_run(program, team, ir_counter(loop), run);
    partial = ir_close_loop(program, loop, take_trips(self, first, run, loop->control->carried));
    partial = take_last_trips(self, ir_with(program, IR_REM, runs, team->lanes),
                              start_of_run(program, team, rounds, run), run, partial);
    return take_last_trips(self, ir_convert(program, GPUC_I32, ir_with(program, IR_REM, trips, run)),
                           ir_binary(program, IR_ADD, team->lane, ir_with(program, IR_MUL, runs, run)), 1, partial);
}

static bool gains_from_runs(ir_program *program, const dealing *self) {
    ir_list indexes = self->node->control->indexes;
    if (program->target->run_length < 2 || ir_holds_loop(self->node) || size_inside(self->node) > LARGEST_RUN_BODY)
        return false;
    IR_WALK (node, self->node)
        if (node->op == IR_LOAD &&
            is_adjacent_along(program, &self->group->known, node, indexes.items[indexes.count - 1]))
            return true;
    return false;
}

static ir_list deal_trips(dealing *self, ir_node *trips, ir_node *expected, ir_list partial) {
    ir_program *program = self->copier->program;
    expected = ir_divide_up(program, expected, ir_number(program, GPUC_I64, self->group->team.lanes));
    return (gains_from_runs(program, self) ? deal_in_runs : deal_singly)(self, ir_convert(program, GPUC_U32, trips),
                                                                         expected, partial);
}

// ---- Sharing

static void share_loop(ir_copier *copier, const sharer *self, const ir_node *loop) {
    ir_program *program = copier->program;
    reduction reduced = find_reduction(program, self->known.launch, loop);
    ir_node *trips = ir_trip_count(program, ir_copies_of(copier, loop->operands));
    dealing dealt = {self, copier, loop, &reduced, NULL};
    ir_list partial = deal_trips(&dealt, trips, known_trips(program, loop), start_partial(copier, &reduced));
    ir_list whole = combine_lanes(program, &self->team, &reduced, partial);
    ir_map_list(copier, loop->control->results,
                merge_partials(program, &reduced, ir_copies_of(copier, ir_initials(loop)), whole));
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    const sharer *self = copier->state;
    if (ir_is_loop(node)) {
        share_loop(copier, self, node);
    } else if (node->op == IR_PARALLEL) {
        ir_node *count = cost_of_extents(program, node->operands);
        deal_trips(&(dealing){.group = self, .copier = copier, .node = node}, count, count, (ir_list){0});
    } else {
        ir_node *is_first = ir_with(program, IR_EQ, self->team.lane, 0);
        return copy_masked(copier, node, ir_binary(program, IR_AND, is_first, self->has_row));
    }
    return true;
}

// The test for a spare lane is written so that it folds away once the count of rows is baked, if it can.
static ir_list take_row(ir_program *program, sharer *self, ir_node *group, ir_node *count) {
    int rows = self->team.size / self->team.lanes;
    ir_node *row = ir_binary(program, IR_ADD, ir_with(program, IR_MUL, group, rows),
                             ir_with(program, IR_DIV, self->team.thread, self->team.lanes));
    ir_node *is_even = ir_with(program, IR_EQ, ir_with(program, IR_REM, count, rows), 0);
    self->has_row = ir_binary(program, IR_OR, ir_binary(program, IR_LT, row, count), is_even);
    self->team.lane = ir_with(program, IR_AND, self->team.thread, self->team.lanes - 1);
    row = ir_binary(program, IR_MIN, row, ir_with(program, IR_SUB, count, 1));
    return ir_unflatten(program, row, self->known.launch->operands);
}

static ir_node *share_in_launch(ir_program *program, ir_node *launch) {
    sharer self = {.known = find_dependence(program, launch), .has_row = ir_bool(program, true)};
    self.team = choose_team(program, &self.known);
    if (self.team.lanes == 1)
        return launch;
    int rows = self.team.size / self.team.lanes;
    ir_node *count = ir_convert(program, GPUC_I32, ir_product(program, launch->operands));
    ir_list groups = ir_list_of(program, ir_divide_up(program, count, ir_int(program, rows)));
    ir_node *outer = ir_open_parallel(program, TAG_THREADS, rows > 1 ? groups : launch->operands);
    ir_node *inner = ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, ir_int(program, self.team.size)));
    self.team.lane = self.team.thread = ir_counter(inner);
    ir_copier copier = ir_new_copier(program, launch, rewrite, &self);
    ir_map_list(&copier, launch->control->indexes,
                rows > 1 ? take_row(program, &self, ir_counter(outer), count) : ir_indexes(program, outer));
    ir_copy_region(&copier, ir_body(launch));
    ir_close_parallel(program, inner);
    return ir_close_parallel(program, outer);
}

void share_reductions(ir_program *program) {
    ir_replace_launches(program, share_in_launch);
}
