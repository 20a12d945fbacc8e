// On a processor, copies an operand whose window reaches past its edges into a larger array, with zeros around it. The
// many outputs that read each element then test nothing. It changes no result.
//
//   threads (f, x) { for i { ... a[x + i - 1] if inside(x + i - 1, n) ... } }
//   =>
//   threads (x) { padded[x] = a[x - 1] if inside(x - 1, n) }
//   threads (f, x) { for i { ... padded[x + i] ... } }
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/analysis/range.h"
#include "compiler/passes/passes.h"

enum {
    FEWEST_READS = 16, // of each element, along the axes that the load ignores, for a copy to pay
};

typedef struct padding {
    const ir_node *load;
    ir_list lows, sizes; // by axis: the least index, and how many there are from that
    unsigned tested;     // a bit for each axis that the load's guard tests
    ir_array *padded;
} padding;

// Whether the guard is nothing but tests of the load's indexes against its array's sizes.
static bool note_tests(padding *self, const ir_node *guard) {
    if (guard->op == IR_AND)
        return note_tests(self, ir_operand(guard, 0)) && note_tests(self, ir_operand(guard, 1));
    ir_list indexes = ir_access_indexes(self->load);
    bool is_test = false;
    for (int axis = 0; guard->op == IR_INSIDE && axis < indexes.count; axis++) {
        if (ir_operand(guard, 0) == indexes.items[axis] &&
            ir_operand(guard, 1) == self->load->array->sizes.items[axis]) {
            self->tested |= 1U << axis;
            is_test = true;
        }
    }
    return is_test;
}

static bool is_only_load(const ir_node *launch, const ir_node *load) {
    IR_WALK (node, launch)
        if (node != load && node->array == load->array)
            return false;
    return true;
}

// The C emitter tests such a guard once for the whole loop, and reads a run of zeros if it fails.
static bool is_tested_once(ir_program *program, const dependence *known, const ir_node *load) {
    const ir_node *loop = ir_innermost_loop(load);
    int64_t trips = loop->op == IR_FOR && ir_operand(loop, FOR_END)->op == IR_CONSTANT
                        ? ir_operand(loop, FOR_END)->value.integer
                        : 0;
    return trips >= FEWEST_READS && trips <= LONGEST_ZERO_RUN && !ir_is_inside(ir_operand(load, 0), loop) &&
           !depends_on(known, load, axis_index(known, last_axis(known))) &&
           is_adjacent_along(program, known, load, ir_counter(loop));
}

static bool plan_padding(ir_program *program, const dependence *known, const ir_node *load, padding *self) {
    *self = (padding){.load = load};
    if (load->op != IR_LOAD || load->array->kind != ARRAY_INPUT || load->array->packing.format ||
        !ir_innermost_loop(load) || !note_tests(self, ir_operand(load, 0)) || !is_only_load(known->launch, load) ||
        !known->axes || is_tested_once(program, known, load))
        return false;
    ir_list indexes = ir_access_indexes(load);
    for (int axis = 0; axis < indexes.count; axis++) {
        range reach = {ir_number(program, GPUC_I64, 0),
                       ir_with(program, IR_SUB, ir_convert(program, GPUC_I64, load->array->sizes.items[axis]), 1)};
        if (self->tested >> axis & 1)
            reach = range_of(program, indexes.items[axis]);
        if (!reach.low || !reach.high)
            return false;
        ir_node *size = ir_with(program, IR_ADD, ir_binary(program, IR_SUB, reach.high, reach.low), 1);
        size = ir_with(program, IR_MIN, ir_with(program, IR_MAX, size, 0), MAX_ELEMENTS);
        PUSH(program->job, self->lows, ir_convert(program, GPUC_I32, reach.low));
        PUSH(program->job, self->sizes, ir_convert(program, GPUC_I32, size));
    }
    ir_list ignored = axes_among(program, known, known->axes & ~sources_of(known, load)).extents;
    ir_node *room = room_for_copy(program);
    return ir_exceeds(program, cost_of_extents(program, ignored), FEWEST_READS - 1) &&
           ir_decide(program, ir_binary(program, IR_LT, cost_of_extents(program, self->sizes), room));
}

static ir_node *build_copy(ir_program *program, padding *self) {
    ir_array *source = self->load->array;
    REQUIRE(program->job, self->lows.items);
    program->at = self->load->at;
    self->padded = ir_new_array(program, ARRAY_TEMPORARY, "padded", self->load->type, self->sizes);
    ir_node *copy = ir_open_parallel(program, TAG_THREADS, self->sizes);
    ir_list own = ir_indexes(program, copy), indexes = ir_new_list(program, own.count);
    ir_node *guard = ir_bool(program, true);
    for (int axis = 0; axis < own.count; axis++) {
        indexes.items[axis] = ir_binary(program, IR_ADD, own.items[axis], self->lows.items[axis]);
        if (self->tested >> axis & 1)
            guard = ir_binary(program, IR_AND, guard,
                              ir_binary(program, IR_INSIDE, indexes.items[axis], source->sizes.items[axis]));
    }
    ir_store(program, self->padded, ir_bool(program, true), own,
             ir_load(program, source, self->load->type, guard, indexes));
    return ir_close_parallel(program, copy);
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    const padding *self = copier->state;
    if (node != self->load)
        return false;
    ir_list indexes = ir_copies_of(copier, ir_access_indexes(node));
    for (int axis = 0; axis < indexes.count; axis++)
        indexes.items[axis] = ir_binary(program, IR_SUB, indexes.items[axis], self->lows.items[axis]);
    ir_map(copier, node, ir_load(program, self->padded, node->type, ir_bool(program, true), indexes));
    return true;
}

static bool choose_load(ir_program *program, const ir_node *launch, padding *planned) {
    dependence known = find_dependence(program, launch);
    IR_WALK (node, launch)
        if (plan_padding(program, &known, node, planned))
            return true;
    return false;
}

void pad_operands(ir_program *program) {
    if (!program->target->vector_width)
        return;
    ir_list launches = {0};
    for (int i = 0; i < program->launches.count; i++) {
        ir_node *launch = program->launches.items[i];
        padding planned;
        if (launches.count + program->launches.count - i < MOST_LAUNCHES && choose_load(program, launch, &planned)) {
            PUSH(program->job, launches, build_copy(program, &planned));
            launch = ir_rewrite_launch(program, launch, rewrite, &planned);
        }
        PUSH(program->job, launches, launch);
    }
    program->launches = launches;
}
