// On a GPU, gives a workgroup a block of outputs and each of its threads a tile of that block, where every load in a
// loop ignores either the rows or the columns. The workgroup copies a few steps' operands to shared memory, reading
// along whichever index is contiguous, and its threads take them from there in runs of four. It changes no result.
//
//   threads (y, x) { for k { a[y, k] * b[k, x] } }
//   =>
//   threads (by, bx) { workgroup (t) in [256] {
//       for each 8 steps {
//           rows[8, 128] = a[128 rows, 8 steps]; columns[8, 128] = b[8 steps, 128 columns]; barrier
//           for k in those { 8 x 8 times: rows[k, j] * columns[k, i] }
//       }
//       the steps that are left, likewise
//   } }
//
// A run that would pass the edge is moved back and masked, so no index leaves its range and no loop gains a step.
#include "compiler/analysis/recompute.h"
#include "compiler/passes/jam.h"
#include "compiler/passes/mask.h"
#include "compiler/passes/product_plan.h"

// A position along one side of the block: element `element` of the `length` that begin at a multiple of that.
typedef struct spot {
    ir_node *start;
    int length, element;
} spot;

typedef struct stager {
    ir_program *program;
    product_plan plan;
    ir_node *thread;
    ir_node *origins[SIDE_COUNT];         // of the block
    spot spots[SIDE_COUNT][LONGEST_TILE]; // of the thread's outputs
    ir_node *buffer, *step;               // that are being read
} stager;

// The state of the copier for one of a thread's outputs.
typedef struct output {
    const stager *owner;
    int places[SIDE_COUNT]; // in the tile
} output;

static int least(int a, int b) {
    return a < b ? a : b;
}

// ---- Positions

// Where a spot is along its whole side. It is `offset` into a run that is due at `due`, and has been moved to `first`.
typedef struct location {
    ir_node *due, *first, *offset;
    int run;
} location;

static location locate(const stager *self, int side, spot at) {
    ir_program *program = self->program;
    int width = block_width(&self->plan.shape, side);
    ir_node *extent = self->plan.extents[side];
    location found = {.run = least(width, RUN)};
    ir_node *within = ir_with(program, IR_AND, at.start, at.length < found.run ? found.run - 1 : 0);
    found.offset = ir_with(program, IR_ADD, within, at.element);
    found.due = found.first =
        ir_binary(program, IR_ADD, self->origins[side], ir_binary(program, IR_SUB, at.start, within));
    if (!ir_is(ir_with(program, IR_REM, extent, width), 0))
        found.first = ir_binary(program, IR_MIN, found.due, ir_with(program, IR_SUB, extent, found.run));
    return found;
}

static ir_node *is_new(const stager *self, int side, spot at) {
    ir_program *program = self->program;
    location found = locate(self, side, at);
    if (found.first == found.due)
        return ir_bool(program, true);
    if (ir_is(ir_with(program, IR_REM, self->plan.extents[side], found.run), 0))
        return ir_binary(program, IR_LT, found.due, self->plan.extents[side]);
    return ir_binary(program, IR_LE, found.due, ir_binary(program, IR_ADD, found.first, found.offset));
}

// If a side has several axes and no run straddles two rows of the last, a run's indexes differ only by constants.
static void map_side(const stager *self, ir_copier *copier, int side, spot at) {
    ir_program *program = self->program;
    axis_set axes = self->plan.sides[side];
    location found = locate(self, side, at);
    int last = axes.extents.count - 1;
    if (last < 1 || !ir_is(ir_with(program, IR_REM, axes.extents.items[last], found.run), 0)) {
        ir_node *flat = ir_binary(program, IR_ADD, found.first, found.offset);
        ir_map_list(copier, axes.indexes, ir_unflatten(program, flat, axes.extents));
        return;
    }
    ir_list in_runs = ir_duplicate(program, axes.extents);
    in_runs.items[last] = ir_with(program, IR_DIV, in_runs.items[last], found.run);
    ir_list indexes = ir_unflatten(program, ir_with(program, IR_DIV, found.first, found.run), in_runs);
    indexes.items[last] =
        ir_binary(program, IR_ADD, ir_with(program, IR_MUL, indexes.items[last], found.run), found.offset);
    ir_map_list(copier, axes.indexes, indexes);
}

static ir_list panel_indexes(const stager *self, const staged_operand *operand, ir_node *step, spot at) {
    ir_program *program = self->program;
    int before = operand->place * block_width(&self->plan.shape, operand->panel->side);
    ir_node *indexes[] = {self->buffer, step, ir_with(program, IR_ADD, at.start, before + at.element)};
    return ir_duplicate(program, (ir_list){indexes, 3, 3});
}

// (number / unit) % count, where the number is the thread's own plus a multiple of the workgroup's size.
static ir_node *digit(const stager *self, int added, int unit, int count) {
    ir_program *program = self->program;
    int threads = block_threads(&self->plan.shape);
    int shift = 0;
    while (1 << shift < unit)
        shift++;
    ir_node *own = unit < threads ? ir_with(program, IR_SHR, self->thread, shift) : ir_int(program, 0);
    own = unit * count < threads ? ir_with(program, IR_AND, own, count - 1) : own;
    return ir_with(program, IR_ADD, own, added / unit % count);
}

// The bits of a thread's number are dealt to the sides so that 32 neighbours cover 8 runs of columns by 4 of rows, and
// each four are a square. That is the least that they can ask of shared memory, and they still store whole lines.
static void place_outputs(stager *self) {
    static const int turns[] = {COLUMNS, ROWS, COLUMNS, COLUMNS, ROWS};
    ir_program *program = self->program;
    const block_shape *shape = &self->plan.shape;
    ir_node *coordinates[SIDE_COUNT] = {ir_int(program, 0), ir_int(program, 0)};
    int covered[SIDE_COUNT] = {1, 1};
    for (size_t bit = 0; 1 << bit < block_threads(shape); bit++) {
        int side = bit < COUNT_OF(turns) ? turns[bit] : COLUMNS;
        side = covered[side] < shape->threads[side] ? side : !side;
        ir_node *part = ir_with(program, IR_MUL, digit(self, 0, 1 << bit, 2), covered[side]);
        coordinates[side] = ir_binary(program, IR_ADD, coordinates[side], part);
        covered[side] *= 2;
    }
    for (int side = 0; side < SIDE_COUNT; side++) {
        int run = least(shape->outputs[side], RUN);
        ir_node *first = ir_with(program, IR_MUL, coordinates[side], run);
        for (int i = 0; i < shape->outputs[side]; i++) {
            ir_node *start = ir_with(program, IR_ADD, first, (int64_t)(i - i % run) * shape->threads[side]);
            self->spots[side][i] = (spot){start, run, i % run};
        }
    }
}

// ---- Copying to the panels

// One element that this thread copies, each time that steps are staged.
typedef struct chore {
    ir_node *value; // in the old launch
    ir_node *step;
    spot at;
    ir_node *is_own; // false if there are more threads than elements, and this repeats another thread's
} chore;

typedef struct staging {
    stager *owner;
    crew members;
    const ir_node *loop;
    LIST(chore) chores;
} staging;

// Along the steps, neighbouring threads cover 32 bytes and then go on to the next position. Their stores to the panel
// then fall in different banks.
static void add_chores(staging *self, ir_node *value) {
    const stager *owner = self->owner;
    ir_program *program = owner->program;
    const staged_operand *operand = &owner->plan.operands[value->id];
    int steps = owner->plan.shape.steps;
    int threads = block_threads(&owner->plan.shape);
    int width = block_width(&owner->plan.shape, operand->panel->side);
    int run = least(least(steps * width / threads, RUN), operand->lies_along_steps ? steps : width);
    run = operand->is_contiguous && run > 1 ? run : 1;
    int runs = steps * width / run;
    int near = least(steps, 2 * RUN) / run;
    ir_node *is_own = runs < threads ? ir_with(program, IR_LT, owner->thread, runs) : ir_bool(program, true);
    for (int added = 0; added < runs; added += threads) {
        for (int i = 0; i < run; i++) {
            chore next = {.value = value, .is_own = is_own};
            if (operand->lies_along_steps) {
                ir_node *far = ir_with(program, IR_MUL, digit(owner, added, near * width, steps / run / near), near);
                ir_node *which = ir_binary(program, IR_ADD, digit(owner, added, 1, near), far);
                next.step = ir_with(program, IR_ADD, ir_with(program, IR_MUL, which, run), i);
                next.at = (spot){digit(owner, added, near, width), 1, 0};
            } else {
                next.step = digit(owner, added, width / run, steps);
                next.at = (spot){ir_with(program, IR_MUL, digit(owner, added, 1, width / run), run), run, i};
            }
            PUSH(program->job, self->chores, next);
        }
    }
}

static bool guard_load(ir_copier *copier, ir_node *node) {
    if (node->op == IR_LOAD)
        ir_copy_access_if(copier, node, copier->state);
    return node->op == IR_LOAD;
}

// The elements for the steps from `first` on. There are only `count` of those, unless that is NULL.
static ir_list fetch(const staging *self, ir_node *first, ir_node *count, ir_node *guard) {
    const stager *owner = self->owner;
    ir_program *program = owner->program;
    ir_list fetched = ir_new_list(program, self->chores.count);
    for (int i = 0; i < self->chores.count; i++) {
        const chore *next = &self->chores.items[i];
        ir_node *exists = count ? ir_binary(program, IR_LT, next->step, count) : guard;
        ir_copier copier = ir_new_copier(program, owner->plan.known.launch, guard_load, exists);
        for (const ir_node *around = self->loop->region->owner; around; around = around->region->owner)
            ir_map_list(&copier, around->control->indexes,
                        ir_copies_of(self->members.items[0], around->control->indexes));
        map_side(owner, &copier, owner->plan.operands[next->value->id].panel->side, next->at);
        ir_map(&copier, ir_counter(self->loop), ir_binary(program, IR_ADD, next->step, first));
        fetched.items[i] = recompute(&copier, next->value);
    }
    return fetched;
}

static void publish(const staging *self, ir_node *const *fetched) {
    const stager *owner = self->owner;
    for (int i = 0; i < self->chores.count; i++) {
        const chore *next = &self->chores.items[i];
        const staged_operand *operand = &owner->plan.operands[next->value->id];
        ir_store(owner->program, operand->panel->array, next->is_own,
                 panel_indexes(owner, operand, next->step, next->at), fetched[i]);
    }
    ir_barrier(owner->program);
}

// ---- The loop. Both of its parts find the panels free, and end with a barrier that leaves them so.

static ir_list take_steps(const staging *self, ir_node *first, ir_node *rounds, int steps_each, ir_list carried) {
    stager *owner = self->owner;
    ir_program *program = owner->program;
    ir_node *loop = ir_is(rounds, 1) ? NULL : ir_open_count(program, rounds, carried);
    ir_node *start = loop ? ir_with(program, IR_MUL, ir_counter(loop), steps_each) : ir_int(program, 0);
    carried = loop ? loop->control->carried : carried;
    for (int step = 0; step < steps_each; step++) {
        owner->step = ir_with(program, IR_ADD, start, step);
        for (int i = 0; i < self->members.count; i++)
            ir_map(self->members.items[i], ir_counter(self->loop), ir_binary(program, IR_ADD, first, owner->step));
        crew_map(self->members, self->loop->control->carried, carried);
        carried = jam_region(self->members, ir_body(self->loop));
    }
    return loop ? ir_close_loop(program, loop, carried) : carried;
}

// Loading ahead, the last stage fetches its own elements again, which spares every other stage a test.
static ir_list take_whole_stages(const staging *self, ir_node *count, ir_list carried) {
    stager *owner = self->owner;
    ir_program *program = owner->program;
    const block_shape *shape = &owner->plan.shape;
    ir_node *always = ir_bool(program, true);
    int own = carried.count;
    if (shape->loads_ahead)
        carried = ir_join(program, carried, fetch(self, ir_int(program, 0), NULL, ir_with(program, IR_NE, count, 0)));
    ir_node *stages = ir_open_count(program, count, carried);
    ir_node *first = ir_with(program, IR_MUL, ir_counter(stages), shape->steps);
    owner->buffer = ir_with(program, IR_AND, ir_counter(stages), shape->buffers - 1);
    publish(self, shape->loads_ahead ? stages->control->carried.items + own : fetch(self, first, NULL, always).items);

    ir_node *next =
        ir_binary(program, IR_MIN, ir_with(program, IR_ADD, ir_counter(stages), 1), ir_with(program, IR_SUB, count, 1));
    ir_list ahead =
        shape->loads_ahead ? fetch(self, ir_with(program, IR_MUL, next, shape->steps), NULL, always) : (ir_list){0};
    carried = take_steps(self, first, ir_int(program, shape->steps / shape->unrolled), shape->unrolled,
                         (ir_list){.items = stages->control->carried.items, .count = own});
    if (shape->buffers == 1)
        ir_barrier(program);
    carried = ir_close_loop(program, stages, ir_join(program, carried, ahead));
    if (shape->buffers > 1)
        ir_barrier(program);
    return (ir_list){.items = carried.items, .count = own};
}

static ir_list take_last_stage(const staging *self, ir_node *first, ir_node *count, ir_list carried) {
    ir_program *program = self->owner->program;
    ir_node *branch = ir_open_if(program, ir_with(program, IR_NE, count, 0));
    self->owner->buffer = ir_int(program, 0);
    publish(self, fetch(self, first, count, NULL).items);
    ir_list after = take_steps(self, first, count, 1, carried);
    ir_barrier(program);
    return ir_close_if(program, branch, after, carried);
}

static void stage_loop(stager *owner, crew members, const ir_node *loop) {
    ir_program *program = owner->program;
    staging self = {.owner = owner, .members = members, .loop = loop};
    IR_WALK (node, loop)
        if (owner->plan.operands[node->id].panel)
            add_chores(&self, node);
    ir_node *trips = ir_trip_count(program, ir_copies_of(members.items[0], loop->operands));
    ir_node *stages = ir_with(program, IR_DIV, trips, owner->plan.shape.steps);
    ir_node *left = ir_with(program, IR_REM, trips, owner->plan.shape.steps);
    ir_list carried = crew_copies_of(members, ir_initials(loop));
    if (!ir_is(stages, 0))
        carried = take_whole_stages(&self, stages, carried);
    if (!ir_is(left, 0))
        carried = take_last_stage(&self, ir_with(program, IR_MUL, stages, owner->plan.shape.steps), left, carried);
    crew_map(members, loop->control->results, carried);
}

// ---- The tile

static void read_operand(const stager *self, crew members, const ir_node *value) {
    const staged_operand *operand = &self->plan.operands[value->id];
    int side = operand->panel->side;
    ir_node *read[LONGEST_TILE] = {0};
    for (int i = 0; i < members.count; i++) {
        int place = ((const output *)members.items[i]->state)->places[side];
        if (!read[place])
            read[place] = ir_load(self->program, operand->panel->array, value->type, ir_bool(self->program, true),
                                  panel_indexes(self, operand, self->step, self->spots[side][place]));
        ir_map(members.items[i], value, read[place]);
    }
}

static bool is_staged(const void *state, const ir_node *node) {
    const stager *self = state;
    return self->plan.is_staged[node->id] || self->plan.operands[node->id].panel;
}

static void take_over(void *state, crew members, ir_node *node) {
    if (node->control)
        stage_loop(state, members, node);
    else
        read_operand(state, members, node);
}

// The mask is worked out where it is used, so that it takes no registers during the loops.
static bool mask_output(ir_copier *copier, ir_node *node) {
    if (node->control || (ir_ops[node->op].flags & PURE))
        return false;
    const output *self = copier->state;
    ir_node *is_wanted = ir_bool(copier->program, true);
    for (int side = 0; side < SIDE_COUNT; side++)
        is_wanted = ir_binary(copier->program, IR_AND, is_wanted,
                              is_new(self->owner, side, self->owner->spots[side][self->places[side]]));
    return copy_masked(copier, node, is_wanted);
}

static void copy_tile(stager *self, ir_list batch) {
    ir_program *program = self->program;
    const ir_node *launch = self->plan.known.launch;
    const int *outputs = self->plan.shape.outputs;
    crew members = {.program = program, .guide = &(crew_guide){is_staged, take_over, self}};
    for (int i = 0; i < outputs[ROWS] * outputs[COLUMNS]; i++) {
        output *state = NEW(program->job, output);
        *state = (output){self, {i / outputs[COLUMNS], i % outputs[COLUMNS]}};
        ir_copier *member = NEW(program->job, ir_copier);
        *member = ir_new_copier(program, launch, mask_output, state);
        ir_map_to_zeros(member, launch->control->indexes);
        ir_map_list(member, self->plan.batch.indexes, batch);
        for (int side = 0; side < SIDE_COUNT; side++)
            map_side(self, member, side, self->spots[side][state->places[side]]);
        PUSH(program->job, members, member);
    }
    jam_region(members, ir_body(launch));
}

static ir_node *stage_launch(ir_program *program, ir_node *launch) {
    stager self = {.program = program};
    if (!plan_product(program, launch, &self.plan))
        return launch;
    const block_shape *shape = &self.plan.shape;
    for (int i = 0; i < self.plan.panels.count; i++) {
        panel *next = self.plan.panels.items[i];
        ir_node *sizes[] = {ir_int(program, shape->buffers), ir_int(program, shape->steps),
                            ir_int(program, panel_pitch(shape, next))};
        next->array = ir_new_array(program, ARRAY_SHARED, next->side == ROWS ? "rows" : "columns", next->type,
                                   (ir_list){sizes, 3, 3});
    }
    ir_list extents = ir_duplicate(program, self.plan.batch.extents);
    for (int side = 0; side < SIDE_COUNT; side++)
        PUSH(program->job, extents,
             ir_divide_up(program, self.plan.extents[side], ir_int(program, block_width(shape, side))));
    ir_node *blocks = ir_open_parallel(program, TAG_THREADS, extents);
    ir_list indexes = ir_indexes(program, blocks);
    for (int side = 0; side < SIDE_COUNT; side++)
        self.origins[side] =
            ir_with(program, IR_MUL, indexes.items[self.plan.batch.indexes.count + side], block_width(shape, side));
    ir_node *size = ir_int(program, block_threads(shape));
    ir_node *workgroup = ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, size));
    self.thread = ir_counter(workgroup);
    place_outputs(&self);
    copy_tile(&self, indexes);
    ir_close_parallel(program, workgroup);
    return ir_close_parallel(program, blocks);
}

void stage_products(ir_program *program) {
    if (program->target->staged_steps)
        ir_replace_launches(program, stage_launch);
}
