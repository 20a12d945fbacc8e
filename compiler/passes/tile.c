// Gives each thread a block of outputs, along axes that some of its work ignores or overlaps. The jam pass then runs
// the block's outputs in step, so that they share that work. It changes no result.
//
//   threads (y, x) in [m, n] { for k { a[y, k] * b[k, x] } }
//   =>
//   threads (ty, tx) in [m / 8, n / 8] { unrolled (j, i) in [8, 8] { for k { a[8 ty + j, k] * b[k, 8 tx + i] } } }
//
// which loads 16 elements for 64 products, instead of 128. The last tile along an axis is moved back to end at the
// edge, so no index leaves its range and no loop gains a step. The outputs that it repeats are masked,
// except on a processor where storing them again does no harm.
#include "compiler/analysis/cost.h"
#include "compiler/analysis/overlap.h"
#include "compiler/passes/mask.h"

#include <math.h>

enum {
    LARGEST_BODY = 4096, // nodes in a whole tile, for the sake of compile time
    FRAME_SIZE = 8,      // about what a launch has in indexes, carried values and results
    SMALL_TILE = 16,     // the second choice, for sizes that change between calls
    LOOP_WEIGHT = 32,
    FEWEST_LOADS = 8, // a launch with no loop and fewer loads than this is bound by memory
    IDLE_FACTOR = 4,  // a tile's independent outputs hide latency as threads do, so this many times fewer will do
};

// A tile of more accumulators than this takes a driver seconds to compile, so the launch must be known to do this many
// operations.
enum {
    USUAL_VALUES = 64,
    WORK_FOR_MORE_VALUES = 1 << 28
};

// In arithmetic operations. A processor loads a scalar into every lane almost for free.
static const double load_cost = 8, scalar_load_cost = 2, scalar_cost = 0.5;

// Doubling a tile has to save about 6%.
static const double size_penalty = 0.08;

static const int gpu_sides[] = {1, 2, 4, 8, 16, 0}, processor_sides[] = {1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 0};

typedef struct tiling {
    ir_program *program;
    const dependence *known;
    const sources *overlaps;
    const ir_node *workgroup; // on a processor, if the launch has its lanes
    int parts;                // the vectors in that
    int *gathers_along;       // by id: for a load that is not adjacent across lanes, 1 + an axis along which it is
    int *gathers_on;          // likewise, an axis that carries on where that one ends, as a window's rows do
    int *sides, *best_sides;  // by axis
    double best_cost;
} tiling;

static int size_of(const tiling *self) {
    int size = 1;
    for (int axis = 0; axis < self->known->launch->operands.count; axis++)
        size *= self->sides[axis];
    return size;
}

// ---- Costs

static double outputs_sharing(const tiling *self, sources used) {
    ir_list indexes = self->known->launch->control->indexes;
    double count = 1;
    for (int axis = 0; axis < indexes.count; axis++)
        count *= used & source_bit(self->known, indexes.items[axis]) ? 1 : self->sides[axis];
    return count;
}

// Four gathers of neighbouring elements become a few shuffles, and sixteen use up their cache lines.
static int gathers_together(const tiling *self, const ir_node *load) {
    int along = self->gathers_along[load->id] - 1, on = self->gathers_on[load->id] - 1;
    int side = self->sides[along];
    if (side % 4 == 0)
        return side;
    int run = on >= 0 && ir_is(ir_operand(self->known->launch, along), side) ? side * self->sides[on] : side;
    return run / (run / 4 + run % 4);
}

static double cost_of_node(const tiling *self, const ir_node *node, bool is_carried) {
    if (!self->workgroup)
        return node->array ? load_cost : size_of_node(node);
    if (!is_carried && !depends_on(self->known, node, ir_counter(self->workgroup)))
        return node->array ? scalar_load_cost : scalar_cost;
    if (self->gathers_along[node->id])
        return self->parts * load_cost * 16 / gathers_together(self, node);
    return self->parts * (node->array ? load_cost : 1);
}

// The work for each output. Outputs that take different paths through a control node share nothing inside it.
static double cost_of(const tiling *self, const ir_region *region, sources diverging) {
    const dependence *known = self->known;
    double cost = 0;
    for (const ir_node *node = region ? region->first : NULL; node; node = node->next) {
        if (!node->control) {
            bool is_carried = region->owner->op == IR_FOR && depends_on(known, node, region->owner);
            sources used = is_carried ? known->axes : (sources_of(known, node) & ~self->overlaps[node->id]) | diverging;
            cost += cost_of_node(self, node, is_carried) / outputs_sharing(self, used);
            continue;
        }
        sources inner = node->op == IR_WHILE ? known->axes : diverging;
        for (int i = 0; i < node->operands.count - node->control->carried.count; i++)
            inner |= sources_of(known, ir_operand(node, i));
        double inside = cost_of(self, ir_body(node), inner) + cost_of(self, node->control->otherwise, inner);
        cost += ir_is_loop(node) ? LOOP_WEIGHT * inside : inside;
    }
    return cost;
}

static double total_cost(const tiling *self) {
    const ir_node *launch = self->known->launch;
    double cost = cost_of(self, ir_body(launch), 0) * pow(size_of(self), size_penalty);
    for (int axis = 0; axis < launch->operands.count; axis++) {
        double tiles = (double)ir_operand(launch, axis)->value.integer / self->sides[axis];
        if (ir_operand(launch, axis)->op == IR_CONSTANT && tiles > 0)
            cost *= ceil(tiles) / tiles; // for the overlap at the edge
    }
    return cost;
}

// ---- Choosing

// A host bool: every tile lies within the output, and there are enough of them to keep the device busy.
static ir_node *fits(const tiling *self) {
    ir_program *program = self->program;
    ir_list extents = self->known->launch->operands;
    int64_t lanes = self->workgroup ? ir_operand(self->workgroup, 0)->value.integer : 1;
    int64_t fewest = (int64_t)size_of(self) * program->target->busy_threads / IDLE_FACTOR / lanes;
    ir_node *all = ir_binary(program, IR_LE, ir_number(program, GPUC_I64, fewest), cost_of_extents(program, extents));
    for (int axis = 0; axis < extents.count; axis++)
        if (self->sides[axis] > 1)
            all = ir_binary(program, IR_AND, all,
                            ir_binary(program, IR_LE, ir_int(program, self->sides[axis]), extents.items[axis]));
    return all;
}

// Tries every side for the axes before `end`. A tie goes to the earlier axis, which leaves neighbouring threads side by
// side.
static void search(tiling *self, int end, int room, bool only_constant_axes) {
    if (end == 0) {
        double cost = total_cost(self);
        if (cost >= self->best_cost || ir_is(fits(self), false))
            return;
        self->best_cost = cost * (1 - 1e-9);
        for (int axis = 0; axis < self->known->launch->operands.count; axis++)
            self->best_sides[axis] = self->sides[axis];
        return;
    }
    const ir_node *extent = ir_operand(self->known->launch, end - 1);
    int64_t longest = extent->op == IR_CONSTANT ? extent->value.integer : only_constant_axes ? 1 : room;
    for (const int *side = self->workgroup ? processor_sides : gpu_sides;
         *side && *side <= room && (*side == 1 || *side <= longest); side++) {
        self->sides[end - 1] = *side;
        search(self, end - 1, room / *side, only_constant_axes);
    }
    self->sides[end - 1] = 1;
}

static bool try_tile(tiling *self, int largest, bool only_constant_axes) {
    int rank = self->known->launch->operands.count;
    for (int axis = 0; axis < rank; axis++)
        self->sides[axis] = self->best_sides[axis] = 1;
    self->best_cost = total_cost(self);
    search(self, rank, largest, only_constant_axes);
    for (int axis = 0; axis < rank; axis++)
        self->sides[axis] = self->best_sides[axis];
    return size_of(self) > 1 && ir_decide(self->program, fits(self));
}

static bool note_gather(tiling *self, const ir_node *load) {
    const dependence *known = self->known;
    const ir_node *lane = ir_counter(self->workgroup);
    if (!depends_on(known, load, lane) || is_adjacent_along(self->program, known, load, lane))
        return false;
    for (int axis = 0; axis < known->launch->operands.count; axis++)
        if (is_adjacent_along(self->program, known, load, known->launch->control->indexes.items[axis]))
            self->gathers_along[load->id] = axis + 1;
    int along = self->gathers_along[load->id];
    for (int axis = 0; along && axis < known->launch->operands.count; axis++)
        if (stride_along(self->program, known, load, known->launch->control->indexes.items[axis]) ==
                ir_operand(known->launch, along - 1) &&
            axis != along - 1)
            self->gathers_on[load->id] = axis + 1;
    return along > 0;
}

static int accumulators_for(ir_program *program, const ir_node *launch) {
    int most = (int)program->target->tile_values;
    ir_node *for_thread = cost_times(program, steps_in(program, launch), ir_int(program, size_inside(launch)));
    ir_node *work = cost_times(program, cost_of_extents(program, launch->operands), for_thread);
    return most <= USUAL_VALUES || ir_is(ir_with(program, IR_LT, work, WORK_FOR_MORE_VALUES), false) ? most
                                                                                                     : USUAL_VALUES;
}

// The outputs of a tile would need scratch arrays of their own.
static int largest_tile(tiling *self) {
    const ir_node *launch = self->known->launch;
    int most_carried = 1;
    int loads = 0;
    IR_WALK (node, launch) {
        if ((node->op == IR_READ && node->array->kind != ARRAY_OUT) || node->op == IR_BARRIER ||
            ir_is_parallel(node, TAG_THREADS))
            return 1;
        if (node->op == IR_LOAD)
            loads += self->workgroup && note_gather(self, node) ? FEWEST_LOADS : 1;
        if (ir_is_loop(node) && ir_carried_words(node) > most_carried)
            most_carried = ir_carried_words(node);
    }
    int values = accumulators_for(self->program, launch);
    int by_registers = values / (most_carried * self->parts);
    int largest_body = values > USUAL_VALUES ? LARGEST_BODY / USUAL_VALUES * values : LARGEST_BODY;
    int by_code = largest_body / ((size_inside(launch) + FRAME_SIZE) * self->parts);
    return loads < FEWEST_LOADS && !ir_holds_loop(launch) ? 1 : by_registers < by_code ? by_registers : by_code;
}

// ---- Tiling

ir_node *block_start(ir_program *program, ir_node *block, ir_node *size, ir_node *extent) {
    ir_node *first = ir_binary(program, IR_MUL, block, size);
    if (ir_is(ir_binary(program, IR_REM, extent, size), 0))
        return first;
    return ir_binary(program, IR_MIN, first, ir_binary(program, IR_SUB, extent, size));
}

typedef struct edges {
    unsigned *guarded_axes; // by array id, a bit for each axis on which some tap of a window has a guard

    // For the axes whose last tile is masked: where a tile was due to begin, and an output's index.
    ir_list dues, indexes;
} edges;

// Adds the axes that the guard tests. False if it tests anything but the load's own indexes.
static bool find_guarded_axes(const ir_node *load, const ir_node *guard, unsigned *axes) {
    if (guard->op == IR_AND)
        return find_guarded_axes(load, ir_operand(guard, 0), axes) &&
               find_guarded_axes(load, ir_operand(guard, 1), axes);
    ir_list indexes = ir_access_indexes(load);
    for (int axis = 0; guard->op == IR_INSIDE && axis < indexes.count; axis++) {
        if (ir_operand(guard, 0) == indexes.items[axis] && ir_operand(guard, 1) == load->array->sizes.items[axis]) {
            *axes |= 1U << axis;
            return true;
        }
    }
    return ir_is(guard, true);
}

// A processor has the interior pass instead.
static unsigned *find_window_guards(const tiling *self) {
    unsigned *guarded_axes = NEW_ARRAY(self->program->job, unsigned, self->program->arrays.count);
    IR_WALK (node, self->known->launch)
        if (!self->workgroup && node->op == IR_LOAD && (self->overlaps[node->id] & sources_of(self->known, node)))
            find_guarded_axes(node, ir_operand(node, 0), &guarded_axes[node->array->id]);
    return guarded_axes;
}

// Two taps that read one element are shared only if they have one guard, so those that were dropped are put back.
static bool guard_like_window(ir_copier *copier, const ir_node *load, unsigned axes) {
    ir_program *program = copier->program;
    if (!axes || !find_guarded_axes(load, ir_operand(load, 0), &axes))
        return false;
    ir_list indexes = ir_copies_of(copier, ir_access_indexes(load));
    ir_node *guard = ir_bool(program, true);
    for (int axis = 0; axis < indexes.count; axis++)
        if (axes >> axis & 1)
            guard = ir_binary(program, IR_AND, guard,
                              ir_binary(program, IR_INSIDE, indexes.items[axis], load->array->sizes.items[axis]));
    ir_copy_access(copier, load, guard, indexes);
    return true;
}

// The mask is worked out where it is used, so that it takes no registers during the loops.
static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    const edges *moved = copier->state;
    if (node->control || (ir_ops[node->op].flags & PURE))
        return node->op == IR_LOAD && guard_like_window(copier, node, moved->guarded_axes[node->array->id]);
    ir_node *is_new = ir_bool(program, true);
    for (int i = 0; i < moved->dues.count; i++)
        is_new = ir_binary(program, IR_AND, is_new,
                           ir_binary(program, IR_LE, moved->dues.items[i], moved->indexes.items[i]));
    return copy_masked(copier, node, is_new);
}

static ir_node *apply_tiling(const tiling *self) {
    ir_program *program = self->program;
    const ir_node *launch = self->known->launch;
    ir_list extents = launch->operands;
    ir_list sides = ir_new_list(program, extents.count);
    ir_list counts = ir_new_list(program, extents.count);
    for (int axis = 0; axis < extents.count; axis++) {
        sides.items[axis] = ir_int(program, self->sides[axis]);
        counts.items[axis] = ir_divide_up(program, extents.items[axis], sides.items[axis]);
    }
    ir_node *tiles = ir_open_parallel(program, TAG_THREADS, counts);
    ir_node *tile = ir_open_parallel(program, TAG_UNROLLED, sides);
    edges masked = {.guarded_axes = find_window_guards(self)};
    ir_copier copier = ir_new_copier(program, launch, rewrite, &masked);
    for (int axis = 0; axis < extents.count; axis++) {
        ir_node *side = sides.items[axis];
        ir_node *first = ir_binary(program, IR_MUL, ir_indexes(program, tiles).items[axis], side);
        ir_node *moved = block_start(program, ir_indexes(program, tiles).items[axis], side, extents.items[axis]);
        ir_node *index = ir_binary(program, IR_ADD, moved, ir_indexes(program, tile).items[axis]);
        ir_map(&copier, launch->control->indexes.items[axis], index);
        if (moved != first && (!self->workgroup || must_run_once(launch))) {
            PUSH(program->job, masked.dues, first);
            PUSH(program->job, masked.indexes, index);
        }
    }
    ir_copy_region(&copier, ir_body(launch));
    ir_close_parallel(program, tile);
    return ir_close_parallel(program, tiles);
}

// Sizes that change get three choices and no more, as each is another plan to compile.
static ir_node *tile_launch(ir_program *program, ir_node *launch) {
    dependence known = find_dependence(program, launch);
    tiling self = {.program = program, .known = &known, .parts = 1};
    int width = (int)program->target->vector_width;
    self.workgroup = ir_find_parallel(launch, TAG_WORKGROUP);
    if ((self.workgroup != NULL) != (width > 0))
        return launch;
    if (self.workgroup)
        self.parts = (int)ir_operand(self.workgroup, 0)->value.integer / width;
    self.gathers_along = NEW_ARRAY(program->job, int, launch->control->node_count);
    self.gathers_on = NEW_ARRAY(program->job, int, launch->control->node_count);
    self.sides = NEW_ARRAY(program->job, int, launch->operands.count);
    self.best_sides = NEW_ARRAY(program->job, int, launch->operands.count);
    int largest = largest_tile(&self);
    if (largest < 2 || !loops_bear_masks(program, &known))
        return launch;
    self.overlaps = find_overlaps(program, &known);
    int smaller = largest < SMALL_TILE ? largest : SMALL_TILE;
    bool is_tiled =
        try_tile(&self, largest, false) || try_tile(&self, smaller, false) || try_tile(&self, smaller, true);
    return is_tiled ? apply_tiling(&self) : launch;
}

void tile_outputs(ir_program *program) {
    ir_replace_launches(program, tile_launch);
}
