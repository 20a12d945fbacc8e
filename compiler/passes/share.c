// Gives each index of a launch a whole workgroup, whose lanes take a reduction's trips in turn. That makes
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
// Every lane computes all that is outside the loops, so it is done only if every loop of the launch can be shared.
#include "compiler/analysis/cost.h"
#include "compiler/analysis/reduction.h"
#include "compiler/passes/mask.h"

enum {
    SUBGROUP = 32,        // on most GPUs
    TRIPS_FOR_ALL = 1024, // past this, a loop on a GPU gets all the lanes that it offers
};

static int fewest_lanes(const target *limits) {
    return limits->vector_width ? (int)limits->vector_width : SUBGROUP;
}

// ---- Choosing

static const ir_node *last_axis(const dependence *known) {
    for (int axis = known->launch->operands.count - 1; axis >= 0; axis--)
        if (source_bit(known, known->launch->control->indexes.items[axis]) & known->axes)
            return known->launch->control->indexes.items[axis];
    return NULL;
}

// Threads that already read side by side are left alone, and so are loads that a tile could reuse.
static bool gains_from_lanes(ir_program *program, const dependence *known, const ir_node *loop) {
    int fewest = fewest_lanes(program->target);
    const ir_node *axis = last_axis(known);
    bool streams = false;
    IR_WALK (node, loop) {
        if (node->op != IR_LOAD)
            continue;
        if (axis && is_nearby_along(program, known, node, axis) &&
            ir_exceeds(program, ir_operand(known->launch, axis->number), fewest - 1))
            return false;
        streams = streams ||
                  (is_nearby_along(program, known, node, ir_counter(loop)) && is_little_reused(program, known, node));
    }
    ir_node *threads = cost_of_extents(program, known->launch->operands);
    return streams || !ir_exceeds(program, threads, program->target->busy_threads / SUBGROUP);
}

int lanes_for_loop(ir_program *program, const dependence *known, const ir_node *loop) {
    int most = (int)program->target->lanes;
    reduction reduced = most > 1 ? find_reduction(program, known->launch, loop) : (reduction){0};
    if (!reduced.is_whole || reduced.checks_indexes || ir_counter(loop)->type != GPUC_I32)
        return 1;
    ir_node *trips = known_trips(program, loop);
    int fewest = fewest_lanes(program->target);
    if (!trips || !ir_exceeds(program, trips, fewest - 1) || ir_exceeds(program, trips, INT32_MAX) ||
        !gains_from_lanes(program, known, loop))
        return 1;
    return most < fewest || ir_exceeds(program, trips, program->target->vector_width ? 4 * most : TRIPS_FOR_ALL)
               ? most
               : fewest;
}

int lanes_for_launch(ir_program *program, const ir_node *launch) {
    dependence known = find_dependence(program, launch);
    int lanes = 1;
    int64_t bytes_per_lane = 0;
    IR_EACH (node, ir_body(launch)) {
        if (node->op == IR_IF && ir_holds_loop(node))
            return 1;
        if (!ir_is_loop(node))
            continue;
        int wanted = lanes_for_loop(program, &known, node);
        if (wanted == 1)
            return 1;
        lanes = wanted > lanes ? wanted : lanes;
        bytes_per_lane += (int64_t)sizeof(scalar) * find_reduction(program, launch, node).partial_count;
    }
    while (!program->target->vector_width && lanes > 1 && lanes * bytes_per_lane > program->target->shared_bytes)
        lanes /= 2;
    return lanes > 1 && loops_bear_masks(program, &known) ? lanes : 1;
}

// ---- Sharing

typedef struct workgroup {
    dependence known;
    ir_node *lane;
    int lanes;
} workgroup;

static void publish(ir_program *program, ir_array **board, ir_node *guard, ir_node *lane, ir_list partial) {
    for (int i = 0; i < partial.count; i++)
        ir_store(program, board[i], guard, ir_list_of(program, lane), partial.items[i]);
    ir_barrier(program);
}

static ir_list collect(ir_program *program, ir_array **board, ir_node *guard, ir_node *lane, int count) {
    ir_list partial = ir_new_list(program, count);
    for (int i = 0; i < count; i++)
        partial.items[i] = ir_load(program, board[i], board[i]->dtype, guard, ir_list_of(program, lane));
    return partial;
}

// In each round the lower half of the lanes that are left take in the upper half.
static ir_list combine_in_memory(ir_program *program, const workgroup *group, const reduction *reduced,
                                 ir_list partial) {
    ir_array **board = NEW_ARRAY(program->job, ir_array *, partial.count);
    ir_list sizes = ir_list_of(program, ir_int(program, group->lanes));
    for (int i = 0; i < partial.count; i++)
        board[i] = ir_new_array(program, ARRAY_SHARED, "lanes", partial.items[i]->type, sizes);
    publish(program, board, ir_bool(program, true), group->lane, partial);
    for (int half = group->lanes / 2; half > 0; half /= 2) {
        ir_node *is_active = ir_with(program, IR_LT, group->lane, half);
        ir_list upper = collect(program, board, is_active, ir_with(program, IR_ADD, group->lane, half), partial.count);
        partial = merge_partials(program, reduced, partial, upper);
        publish(program, board, is_active, group->lane, partial);
    }
    return collect(program, board, ir_bool(program, true), ir_int(program, 0), partial.count);
}

// The same tree, for lanes that run in step.
static ir_list combine_in_registers(ir_program *program, const workgroup *group, const reduction *reduced,
                                    ir_list partial) {
    ir_list other = ir_new_list(program, partial.count);
    for (int half = group->lanes / 2; half > 0; half /= 2) {
        for (int i = 0; i < partial.count; i++)
            other.items[i] = ir_across_lanes(program, IR_EXCHANGE, partial.items[i], ir_int(program, half));
        partial = merge_partials(program, reduced, partial, other);
    }
    for (int i = 0; i < partial.count; i++)
        other.items[i] = ir_across_lanes(program, IR_FIRST_LANE, partial.items[i], NULL);
    return other;
}

// Trips that are being dealt out: those of a reduction, or else the indexes of an inner parallel loop.
typedef struct dealing {
    const workgroup *group;
    const ir_node *node;
    const reduction *reduced;
    ir_node *is_dealt; // in a last round that some lanes sit out
} dealing;

// A load may leave its branch, so one that would be past the end needs a guard of its own.
static bool guard_load(ir_copier *copier, ir_node *node) {
    const dealing *self = copier->state;
    bool is_affected = false;
    for (int i = 0; node->op == IR_LOAD && i < self->node->control->indexes.count; i++)
        is_affected |= depends_on(&self->group->known, node, self->node->control->indexes.items[i]);
    if (is_affected)
        ir_copy_access_if(copier, node, self->is_dealt);
    return is_affected;
}

static ir_list take_trip(const ir_copier *outer, dealing *self, ir_node *trip, ir_list partial) {
    ir_program *program = outer->program;
    ir_copier copier = *outer;
    copier.rewrite = self->is_dealt ? guard_load : NULL;
    copier.state = self;
    ir_list operands = ir_copies_of(&copier, self->node->operands);
    if (self->reduced)
        return step_partial(&copier, self->reduced, ir_counter_at(program, operands, trip), trip, partial);
    ir_map_list(&copier, self->node->control->indexes, ir_unflatten(program, trip, operands));
    return ir_copy_region(&copier, ir_body(self->node));
}

// Lanes that run in step go through the whole rounds together, and only the last is masked.
static ir_list deal_trips(ir_copier *copier, dealing *self, ir_node *trips, ir_node *expected, ir_list partial) {
    ir_program *program = copier->program;
    ir_node *lane = self->group->lane;
    ir_node *lanes = ir_number(program, GPUC_U32, self->group->lanes);
    bool in_step = program->target->vector_width > 0;
    trips = ir_convert(program, GPUC_U32, trips);
    ir_node *whole = ir_binary(program, IR_SUB, trips, ir_binary(program, IR_REM, trips, lanes));
    ir_node *start = ir_convert(program, GPUC_U32, in_step ? ir_int(program, 0) : lane);
    ir_node *loop = ir_open_for(program, start, in_step ? whole : trips, lanes, partial);
    loop->control->expected_trips = ir_divide_up(program, expected, ir_wide(program, lanes));
    ir_node *trip = ir_convert(program, GPUC_I32, ir_counter(loop));
    trip = in_step ? ir_binary(program, IR_ADD, trip, lane) : trip;
    partial = ir_close_loop(program, loop, take_trip(copier, self, trip, loop->control->carried));
    if (!in_step)
        return partial;

    ir_node *left = ir_convert(program, GPUC_I32, ir_binary(program, IR_REM, trips, lanes));
    self->is_dealt =
        ir_binary(program, IR_AND, ir_binary(program, IR_LT, lane, left), ir_with(program, IR_NE, left, 0));
    ir_node *branch = ir_open_if(program, self->is_dealt);
    trip = ir_binary(program, IR_ADD, lane, ir_convert(program, GPUC_I32, whole));
    return ir_close_if(program, branch, take_trip(copier, self, trip, partial), partial);
}

static void share_loop(ir_copier *copier, const workgroup *group, const ir_node *loop) {
    ir_program *program = copier->program;
    reduction reduced = find_reduction(program, group->known.launch, loop);
    ir_node *trips = ir_trip_count(program, ir_copies_of(copier, loop->operands));
    dealing dealt = {group, loop, &reduced, NULL};
    ir_list partial = deal_trips(copier, &dealt, trips, known_trips(program, loop), start_partial(copier, &reduced));
    ir_list whole =
        (program->target->vector_width ? combine_in_registers : combine_in_memory)(program, group, &reduced, partial);
    ir_map_list(copier, loop->control->results,
                merge_partials(program, &reduced, ir_copies_of(copier, ir_initials(loop)), whole));
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    const workgroup *group = copier->state;
    if (ir_is_loop(node)) {
        share_loop(copier, group, node);
    } else if (node->op == IR_PARALLEL) {
        ir_node *count = cost_of_extents(program, node->operands);
        deal_trips(copier, &(dealing){.group = group, .node = node}, count, count, (ir_list){0});
    } else {
        return copy_masked(copier, node, ir_with(program, IR_EQ, group->lane, 0));
    }
    return true;
}

static ir_node *share_in_launch(ir_program *program, ir_node *launch) {
    int lanes = lanes_for_launch(program, launch);
    if (lanes == 1)
        return launch;
    workgroup group = {.known = find_dependence(program, launch), .lanes = lanes};
    ir_copier copier = ir_new_copier(program, launch, rewrite, &group);
    ir_node *outer = ir_open_parallel(program, TAG_THREADS, launch->operands);
    ir_map_list(&copier, launch->control->indexes, ir_indexes(program, outer));
    ir_node *inner = ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, ir_int(program, lanes)));
    group.lane = ir_counter(inner);
    ir_copy_region(&copier, ir_body(launch));
    ir_close_parallel(program, inner);
    return ir_close_parallel(program, outer);
}

void share_reductions(ir_program *program) {
    ir_replace_launches(program, share_in_launch);
}
