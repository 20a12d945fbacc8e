#include "compiler/analysis/cost.h"

#include "compiler/analysis/range.h"

enum {
    GUESSED_TRIPS = 16,
    GUESSED_NATIVE_SIZE = 64,
    REPORT_SIZE = 24,
    DEEPEST_BOUND = 3
};

// About a second of one GPU thread's time. Desktops reset a device that stays busy for two.
enum {
    WATCHDOG_STEPS = 1 << 22
};

// In readers of each element. A processor streams a quantised operand for longer, as its panel must be unpacked for
// each call; and for longer still if it has too many elements to be given one.
enum {
    LITTLE_REUSE = 8,
    LITTLE_PACKED_REUSE = 15,
    LITTLE_UNSTAGED_REUSE = 32,
    MOST_UNPACKED = 1 << 23,
};

static ir_node *capped(ir_program *program, ir_node *count) {
    return ir_with(program, IR_MIN, ir_wide(program, count), (int64_t)1 << 31);
}

ir_node *cost_times(ir_program *program, ir_node *a, ir_node *b) {
    return capped(program, ir_binary(program, IR_MUL, ir_wide(program, a), ir_wide(program, b)));
}

ir_node *cost_of_extents(ir_program *program, ir_list extents) {
    return capped(program, ir_product(program, extents));
}

// The most by which `end` passes `start`, where they are offsets from one value, as the ends of a window are.
static ir_node *window_length(ir_program *program, ir_node *start, ir_node *end, int depth) {
    offset_form first = split_offset(program, start);
    offset_form past = split_offset(program, end);
    if (first.base == past.base)
        return ir_binary(program, IR_SUB, ir_wide(program, past.offset), ir_wide(program, first.offset));
    bool narrows_end = past.base && past.base->op == IR_MIN;
    offset_form clamped = narrows_end ? past : first;
    if (depth == DEEPEST_BOUND || !(narrows_end || (first.base && first.base->op == IR_MAX)))
        return NULL;
    ir_node *shortest = NULL;
    for (int i = 0; i < 2; i++) {
        ir_node *bound = ir_binary(program, IR_ADD, ir_operand(clamped.base, i), clamped.offset);
        ir_node *length = window_length(program, narrows_end ? start : bound, narrows_end ? bound : end, depth + 1);
        shortest = shortest && length ? ir_binary(program, IR_MIN, shortest, length) : length ? length : shortest;
    }
    return shortest;
}

ir_node *known_trips(ir_program *program, const ir_node *loop) {
    if (loop->op != IR_FOR || loop->control->expected_trips)
        return loop->control->expected_trips;
    ir_node *start = ir_operand(loop, FOR_START);
    ir_node *end = ir_operand(loop, FOR_END);
    ir_node *length = window_length(program, start, end, 0);
    if (!length && (ir_on_host(start) || ir_on_host(end))) {
        range first = range_of(program, start);
        range past = range_of(program, end);
        length = first.low && past.low ? ir_binary(program, IR_SUB, past.high, first.low) : NULL;
    }
    if (!length)
        return NULL;
    ir_node *step = ir_wide(program, ir_operand(loop, FOR_STEP));
    return capped(program, ir_divide_up(program, ir_with(program, IR_MAX, length, 0), step));
}

static ir_node *add_steps(ir_program *program, ir_node *total, const ir_region *region) {
    IR_EACH (node, region)
        if (node->control)
            total = capped(program, ir_binary(program, IR_ADD, total, steps_in(program, node)));
    return total;
}

// A driver with a budget charges a step for entering a loop, too.
ir_node *steps_per_trip(ir_program *program, const ir_node *loop) {
    int steps = 1;
    IR_WALK (node, loop)
        steps += ir_is_loop(node);
    return add_steps(program, ir_number(program, GPUC_I64, steps), ir_body(loop));
}

ir_node *steps_in(ir_program *program, const ir_node *node) {
    if (ir_is_loop(node)) {
        ir_node *trips = known_trips(program, node);
        return cost_times(program, trips ? trips : ir_int(program, GUESSED_TRIPS), steps_per_trip(program, node));
    }
    if (ir_is_parallel(node, TAG_THREADS) && node->region->owner)
        return cost_times(program, cost_of_extents(program, node->operands), steps_per_trip(program, node));
    ir_node *total = add_steps(program, ir_number(program, GPUC_I64, 0), ir_body(node));
    return node->control->otherwise ? add_steps(program, total, node->control->otherwise) : total;
}

static int count_outer_loops(const ir_region *region) {
    int count = 0;
    for (const ir_node *node = region ? region->first : NULL; node; node = node->next)
        if (node->control)
            count +=
                node->op == IR_IF ? count_outer_loops(ir_body(node)) + count_outer_loops(node->control->otherwise) : 1;
    return count;
}

// One share is left for the loops that later passes add.
int64_t steps_allowed(const ir_program *program, const ir_node *launch) {
    int64_t budget = program->target->loop_budget ? program->target->loop_budget : WATCHDOG_STEPS;
    return budget / (count_outer_loops(ir_body(launch)) + 1);
}

int size_of_node(const ir_node *node) {
    return node->op == IR_NATIVE ? GUESSED_NATIVE_SIZE : node->op == IR_FAULT || node->op == IR_PRINT ? REPORT_SIZE : 1;
}

int size_inside(const ir_node *control) {
    int size = 0;
    IR_WALK (node, control)
        size += size_of_node(node);
    return size;
}

ir_node *elements_of_call(ir_program *program) {
    ir_node *total = ir_number(program, GPUC_I64, 0);
    for (int i = 0; i < program->arrays.count; i++) {
        const ir_array *array = program->arrays.items[i];
        if (array->kind == ARRAY_INPUT || array->kind == ARRAY_RESULT || array->kind == ARRAY_OUT)
            total = ir_binary(program, IR_ADD, total, ir_product(program, array->sizes));
    }
    return ir_with(program, IR_MIN, total, MAX_ELEMENTS);
}

ir_node *room_for_copy(ir_program *program) {
    return ir_with(program, IR_MIN, ir_with(program, IR_MUL, elements_of_call(program), 2), MAX_ELEMENTS);
}

static bool is_too_large_to_unpack(ir_program *program, const ir_array *array) {
    return ir_exceeds(program, cost_of_extents(program, array->sizes), MOST_UNPACKED);
}

bool is_little_reused(ir_program *program, const dependence *known, const ir_node *load) {
    ir_node *readers = ir_number(program, GPUC_I64, 1);
    for (int axis = 0; axis < known->launch->operands.count; axis++)
        if (!depends_on(known, load, known->launch->control->indexes.items[axis]))
            readers = cost_times(program, readers, ir_operand(known->launch, axis));
    if (!load->array->packing.format || !program->target->vector_width)
        return !ir_exceeds(program, readers, LITTLE_REUSE);
    return !ir_exceeds(program, readers,
                       is_too_large_to_unpack(program, load->array) ? LITTLE_UNSTAGED_REUSE : LITTLE_PACKED_REUSE);
}

bool may_be_staged(ir_program *program, const dependence *known, const ir_node *load) {
    return !load->array->packing.format ||
           (!is_too_large_to_unpack(program, load->array) && !is_little_reused(program, known, load));
}
