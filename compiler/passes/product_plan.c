#include "compiler/passes/product_plan.h"

#include "compiler/analysis/cost.h"
#include "compiler/analysis/recompute.h"
#include "compiler/passes/mask.h"

#include <math.h>

// In nodes, for the sake of the driver's compile time and of the instruction cache.
enum {
    LARGEST_LAUNCH = 4096,
    LARGEST_TILE = 8192,
    LARGEST_UNROLLED = 1280,
    READ_SIZE = 4,
};

enum {
    FEWEST_OUTPUTS = 9, // along a side; with fewer, its operand comes mostly from memory whatever is done
    FEWEST_LOADS = 17,  // that some loop makes for each output
    SHORTEST_LIST = 32, // trips, where only the rows have operands
    FEWEST_THREADS = 64,
    MOST_UNROLLED = 8, // steps
    MOST_COPIED = 20,  // words that a thread copies at a time, and may hold while it does the steps before them
    THREADS_TO_HIDE_WAITS = 256, // in one core
};

// A size that changes between calls is planned for as one of these two, since each answer is another plan to compile.
enum {
    SHORT_SIDE = 64,
    LONG_SIDE = 2048,
    SHORTEST_LONG_SIDE = 384,
    GUESSED_BATCH = 4,
    GUESSED_TRIPS = 256,
};

// In arithmetic operations: to read a run from shared memory, and to copy an element there.
static const double read_cost = 4, copy_cost = 8, scattered_copy_cost = 32;

typedef struct planner {
    ir_program *program;
    product_plan *plan;
    const dependence *known;
    const bool *recomputable;
    product_axes axes;
    ir_list loops;

    int64_t extents[SIDE_COUNT], batch, trips; // as they typically are
    int operand_counts[SIDE_COUNT];            // the most in a loop
    double copy_costs[SIDE_COUNT];             // of one element of each
    int work, size; // the nodes that each output has of its own, in the staged loops and in all
    int carried;    // the words that each holds through a staged loop
} planner;

// ---- Loops

// All the threads of a workgroup must go the same way here, so an axis that has a say is no side.
static bool steer_together(planner *self, const ir_node *control) {
    if (control->op != IR_FOR && control->op != IR_IF)
        return false;
    for (int i = 0; i < control->operands.count - control->control->carried.count; i++) {
        if (!is_recomputable(self->recomputable, ir_operand(control, i)))
            return false;
        self->axes.rows &= ~sources_of(self->known, ir_operand(control, i));
        self->axes.columns &= ~sources_of(self->known, ir_operand(control, i));
    }
    return control->region->owner == self->known->launch || steer_together(self, control->region->owner);
}

static bool find_loops(planner *self) {
    IR_WALK (node, self->known->launch) {
        if (node->op == IR_PARALLEL || (node->array && node->array->kind == ARRAY_LOCAL))
            return false;
        if (!ir_is_loop(node) || ir_holds_loop(node) || !ir_contains(node, IR_LOAD))
            continue;
        if (!steer_together(self, node) || !ir_is(ir_operand(node, FOR_START), 0) ||
            !ir_is(ir_operand(node, FOR_STEP), 1) || ir_counter(node)->type != GPUC_I32)
            return false;
        PUSH(self->program->job, self->loops, node);
        self->plan->is_staged[node->id] = true;
    }
    return (self->axes.columns & axis_bit(self->known, last_axis(self->known))) &&
           (self->axes.rows || !self->axes.loads_by_column);
}

// ---- Operands

// A bit for each side that the value depends on.
static int sides_of(const planner *self, const ir_node *value) {
    sources used = sources_of(self->known, value);
    return (used & self->axes.rows ? 1 << ROWS : 0) | (used & self->axes.columns ? 1 << COLUMNS : 0);
}

static void note_uses(ir_node **users, ir_node *user, ir_list values, ir_node *several) {
    for (int i = 0; i < values.count; i++) {
        ir_node **only = ir_on_host(values.items[i]) ? &user : &users[values.items[i]->id];
        *only = !*only || *only == user ? user : several;
    }
}

// By id, the one node that uses a value, or else the loop.
static ir_node **find_only_users(const planner *self, ir_node *loop) {
    ir_node **users = ir_new_list(self->program, self->known->launch->control->node_count).items;
    note_uses(users, loop, ir_body(loop)->yields, loop);
    IR_WALK (node, loop) {
        note_uses(users, node, node->operands, loop);
        if (node->op == IR_IF)
            note_uses(users, loop, ir_join(self->program, ir_body(node)->yields, node->control->otherwise->yields),
                      loop);
    }
    return users;
}

// What is done to a loaded element alone, such as decoding it, is done once as it is copied.
static ir_node *last_form_of(const planner *self, ir_node *const *users, ir_node *value) {
    for (ir_node *user = users[value->id]; is_recomputable(self->recomputable, user); user = users[value->id]) {
        if (user->type == GPUC_BOOL || sides_of(self, user) != sides_of(self, value))
            break;
        value = user;
    }
    return value;
}

static panel *panel_for(planner *self, int side, gpuc_dtype type) {
    product_plan *plan = self->plan;
    for (int i = 0; i < plan->panels.count; i++)
        if (plan->panels.items[i]->side == side && plan->panels.items[i]->type == type)
            return plan->panels.items[i];
    panel *added = NEW(self->program->job, panel);
    *added = (panel){.side = side, .type = type};
    PUSH(self->program->job, plan->panels, added);
    return added;
}

static bool lies_along_steps(const planner *self, const ir_node *loop, const ir_node *load, int side) {
    ir_program *program = self->program;
    ir_list indexes = self->plan->sides[side].indexes;
    ir_node *by_step = stride_along(program, self->known, load, ir_counter(loop));
    ir_node *by_side =
        indexes.count > 0 ? stride_along(program, self->known, load, indexes.items[indexes.count - 1]) : NULL;
    if (!by_step || !by_side)
        return !by_side;
    return ir_decide(program,
                     ir_binary(program, IR_LT, ir_unary(program, IR_ABS, by_step), ir_unary(program, IR_ABS, by_side)));
}

static void add_operand(planner *self, const ir_node *loop, const ir_node *load, const ir_node *value) {
    staged_operand *operands = self->plan->operands;
    int side = sides_of(self, load) & 1 << COLUMNS ? COLUMNS : ROWS;
    staged_operand added = {.panel = panel_for(self, side, value->type)};
    IR_WALK (node, loop)
        added.place += operands[node->id].panel == added.panel;
    added.lies_along_steps = lies_along_steps(self, loop, load, side);
    added.is_contiguous =
        !added.lies_along_steps || is_adjacent_along(self->program, self->known, load, ir_counter(loop));
    operands[value->id] = added;
    if (added.place == added.panel->operand_count) {
        added.panel->operand_count++;
        self->operand_counts[side]++;
        self->copy_costs[side] += added.is_contiguous ? copy_cost : scattered_copy_cost;
    }
}

// Gives how many there are. Beside operands that have sides, a load that has neither is left to the cache.
static int add_operands(planner *self, ir_node *loop) {
    ir_node **users = find_only_users(self, loop);
    int count = 0;
    IR_WALK (node, loop) {
        if (node->op != IR_LOAD || !is_recomputable(self->recomputable, node) ||
            (self->axes.loads_by_column && !sides_of(self, node)))
            continue;
        const ir_node *value = last_form_of(self, users, node);
        if (!self->plan->operands[value->id].panel) {
            add_operand(self, loop, node, value);
            count++;
        }
    }
    return count;
}

static bool find_operands(planner *self) {
    ir_program *program = self->program;
    ir_node *is_long = ir_bool(program, false);
    for (int i = 0; i < self->loops.count; i++) {
        int count = add_operands(self, self->loops.items[i]);
        ir_node *trips = known_trips(program, self->loops.items[i]);
        trips = trips ? trips : ir_number(program, GPUC_I64, GUESSED_TRIPS);
        int64_t fewest = self->axes.loads_by_column ? FEWEST_LOADS : (int64_t)SHORTEST_LIST * (count > 0 ? count : 1);
        ir_node *loads = ir_with(program, IR_MUL, trips, count);
        is_long =
            ir_binary(program, IR_OR, is_long, ir_binary(program, IR_LE, ir_number(program, GPUC_I64, fewest), loads));
        int64_t typical = trips->op == IR_CONSTANT ? trips->value.integer : GUESSED_TRIPS;
        self->trips = typical > self->trips ? typical : self->trips;
    }
    return ir_decide(program, is_long);
}

// ---- Measures

// A loop around it holds words of its own too, such as the totals of a sum that is taken in blocks.
static int words_held_through(const ir_node *loop) {
    int words = ir_carried_words(loop);
    for (const ir_node *around = ir_innermost_loop(loop); around; around = ir_innermost_loop(around))
        words += ir_carried_words(around);
    for (int i = 0; i < loop->control->carried.count; i++)
        words -= ir_initial(loop, i)->op == IR_CARRIED ? dtypes[ir_initial(loop, i)->type].size / 4 : 0;
    return words;
}

static void measure_outputs(planner *self) {
    int every_side = 1 << COLUMNS | (self->axes.loads_by_column ? 1 << ROWS : 0);
    IR_WALK (node, self->known->launch) {
        const ir_node *loop = ir_innermost_loop(node);
        bool is_own = (sides_of(self, node) & every_side) == every_side ||
                      (loop && (loop->op == IR_WHILE || depends_on(self->known, node, loop)));
        self->size += is_own ? size_of_node(node) : 0;
        self->work += is_own && loop && self->plan->is_staged[loop->id] ? size_of_node(node) : 0;
        if (self->plan->is_staged[node->id] && words_held_through(node) > self->carried)
            self->carried = words_held_through(node);
    }
}

static bool measure_sides(planner *self) {
    ir_program *program = self->program;
    for (int side = 0; side < SIDE_COUNT; side++) {
        ir_node *extent = self->plan->extents[side];
        bool is_blocked = side == COLUMNS || self->axes.loads_by_column;
        if (is_blocked && !ir_exceeds(program, extent, FEWEST_OUTPUTS - 1))
            return false;
        self->extents[side] = extent->op == IR_CONSTANT                             ? extent->value.integer
                              : !is_blocked                                         ? GUESSED_BATCH
                              : ir_exceeds(program, extent, SHORTEST_LONG_SIDE - 1) ? LONG_SIDE
                                                                                    : SHORT_SIDE;
    }
    ir_node *batch = cost_of_extents(program, self->plan->batch.extents);
    self->batch = batch->op == IR_CONSTANT ? batch->value.integer : GUESSED_BATCH;
    return true;
}

// ---- Shapes

static int64_t bytes_in_step(const planner *self, const block_shape *shape) {
    int64_t bytes = 0;
    for (int i = 0; i < self->plan->panels.count; i++) {
        const panel *next = self->plan->panels.items[i];
        bytes += (int64_t)panel_pitch(shape, next) * scratch_bytes(next->type);
    }
    return bytes;
}

// As many steps as give each thread about a run of each side to copy, and as few as fit. False if even one does not.
static bool choose_steps(const planner *self, block_shape *shape) {
    const target *limits = self->program->target;
    int64_t step = bytes_in_step(self, shape);
    int64_t word_each = 4 * (int64_t)block_threads(shape);
    int steps = (int)limits->staged_steps;
    int64_t runs_each = RUN * word_each * (self->axes.loads_by_column ? SIDE_COUNT : 1);
    while (steps * step < runs_each && 4 * (int64_t)steps <= self->trips)
        steps *= 2;
    while (steps > 1 && (steps * step > MOST_COPIED * word_each || steps * step > limits->shared_bytes))
        steps /= 2;
    shape->steps = steps;
    shape->buffers = 2 * step * steps <= limits->shared_bytes ? 2 : 1;
    shape->loads_ahead = limits->loads_ahead && steps * step <= MOST_COPIED * word_each;
    return steps * step <= limits->shared_bytes;
}

static int steps_to_unroll(const planner *self, const block_shape *shape) {
    int size = self->work * shape->outputs[ROWS] * shape->outputs[COLUMNS];
    for (int side = 0; side < SIDE_COUNT; side++)
        size += READ_SIZE * self->loops.count * self->operand_counts[side] * shape->outputs[side];
    int steps = shape->steps;
    while (steps > 1 && (steps > MOST_UNROLLED || steps * size > LARGEST_UNROLLED))
        steps /= 2;
    return steps;
}

// The time that the busiest core takes over one step. It grows when the core has too few threads to hide their waits.
static double time_of(const planner *self, const block_shape *shape) {
    double for_output = self->work / (double)self->loops.count;
    double blocks = (double)self->batch;
    for (int side = 0; side < SIDE_COUNT; side++) {
        double reads = ceil(shape->outputs[side] / (double)RUN) / (shape->outputs[ROWS] * shape->outputs[COLUMNS]);
        for_output +=
            self->operand_counts[side] * read_cost * reads + self->copy_costs[side] / block_width(shape, !side);
        blocks *= ceil((double)self->extents[side] / block_width(shape, side));
    }
    double rounds = ceil(blocks / fmax((double)self->program->target->busy_threads / TARGET_THREADS_IN_CORE, 1));
    double waiting = sqrt(fmax(THREADS_TO_HIDE_WAITS / (rounds * block_threads(shape)), 1));
    return rounds * block_width(shape, ROWS) * block_width(shape, COLUMNS) * for_output * waiting;
}

static bool fits(const planner *self, block_shape *shape) {
    int outputs = shape->outputs[ROWS] * shape->outputs[COLUMNS];
    bool has_room =
        outputs * self->carried <= (int)self->program->target->tile_values && outputs * self->size <= LARGEST_TILE;
    return (outputs == 1 || has_room) && (self->axes.loads_by_column || block_width(shape, ROWS) == 1) &&
           choose_steps(self, shape);
}

// A tie goes to the shape that is wider, as the columns are the side along which the result is stored.
static void try_tiles(const planner *self, int row_threads, int column_threads, double *best_time) {
    for (int columns = LONGEST_TILE; columns > 0; columns /= 2) {
        for (int rows = 1; rows <= LONGEST_TILE; rows *= 2) {
            block_shape shape = {.threads = {row_threads, column_threads}, .outputs = {rows, columns}};
            if (time_of(self, &shape) < *best_time && fits(self, &shape)) {
                *best_time = time_of(self, &shape) * (1 - 1e-9);
                shape.unrolled = steps_to_unroll(self, &shape);
                self->plan->shape = shape;
            }
        }
    }
}

static bool choose_shape(const planner *self) {
    double best_time = INFINITY;
    for (int threads = (int)self->program->target->workgroup_size; threads >= FEWEST_THREADS; threads /= 2)
        for (int row_threads = 1; row_threads <= threads; row_threads *= 2)
            try_tiles(self, row_threads, threads / row_threads, &best_time);
    return isfinite(best_time);
}

bool plan_product(ir_program *program, const ir_node *launch, product_plan *plan) {
    int count = launch->control->node_count;
    *plan = (product_plan){.known = find_dependence(program, launch)};
    planner self = {
        .program = program, .plan = plan, .known = &plan->known, .axes = find_product(&plan->known, launch)};
    if (!self.axes.columns || count > LARGEST_LAUNCH || !loops_bear_masks(program, self.known))
        return false;
    self.recomputable = find_recomputable(program, launch);
    plan->is_staged = NEW_ARRAY(program->job, bool, count);
    plan->operands = NEW_ARRAY(program->job, staged_operand, count);
    if (!find_loops(&self))
        return false;
    plan->batch = axes_among(program, self.known, self.known->axes & ~self.axes.rows & ~self.axes.columns);
    for (int side = 0; side < SIDE_COUNT; side++) {
        plan->sides[side] = axes_among(program, self.known, side == ROWS ? self.axes.rows : self.axes.columns);
        plan->extents[side] = ir_convert(program, GPUC_I32, ir_product(program, plan->sides[side].extents));
    }
    if (!find_operands(&self) || !measure_sides(&self))
        return false;
    measure_outputs(&self);
    return choose_shape(&self);
}
