// A description is of one call alone, so this reads host values freely, as no pass may.
#include "compiler/analysis/describe.h"

#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"

#include <math.h>
#include <string.h>

enum {
    MOST_BRIEF_TRIPS = 16,
    DEEPEST_INDEX = 64, // operations to look through, where each side of a sum gets half
};

static result_description describe_result(const ir_array *result) {
    result_description described = {.dtype = result->dtype, .is_image = result->is_image};
    described.shape.rank = result->sizes.count;
    for (int axis = 0; axis < result->sizes.count; axis++) {
        described.shape.sizes[axis] = result->sizes.items[axis]->value.integer;
        described.strides[axis] = result->strides.items[axis]->value.integer;
    }
    return described;
}

// ---- Where a thread reads

static bool add_scaled(digit_map *sum, const digit_map *term, int64_t factor) {
    int64_t offset = sum->offset + term->offset * factor;
    sum->offset = (int32_t)offset;
    bool fits = sum->offset == offset;
    for (int i = 0; fits && i < term->count; i++)
        fits = digits_add(sum, term->digits[i].extent, term->digits[i].from, term->digits[i].to * factor);
    return fits;
}

static bool add_thread_index(const ir_node *launch, int axis, digit_map *sum) {
    int64_t from = 1;
    for (int later = axis + 1; later < launch->operands.count; later++)
        from *= ir_operand(launch, later)->value.integer;
    return digits_add(sum, ir_operand(launch, axis)->value.integer, from, 1);
}

// A quotient or a remainder is a part of a digit, if the division is even.
static bool add_part(ir_op op, const digit_map *whole, int64_t divisor, digit_map *sum) {
    digit only = whole->count > 0 ? whole->digits[0] : (digit){1, 1, 1};
    divisor = divisor < only.extent ? divisor : only.extent;
    if (whole->count > 1 || whole->offset != 0 || only.to != 1 || divisor < 1 || only.extent % divisor != 0)
        return false;
    return op == IR_REM ? digits_add(sum, divisor, only.from, 1)
                        : digits_add(sum, only.extent / divisor, only.from * divisor, 1);
}

// Finds an int as a map of the thread's number.
static bool find_digits(const ir_node *launch, const ir_node *index, int depth, digit_map *found) {
    *found = (digit_map){0};
    if (ir_on_host(index)) {
        found->offset = (int32_t)index->value.integer;
        return true;
    }
    if (index->op == IR_INDEX)
        return index->region == ir_body(launch) && add_thread_index(launch, index->number, found);
    digit_map first, second;
    bool is_sum = index->op == IR_ADD || index->op == IR_SUB;
    bool is_division = index->op == IR_DIV || index->op == IR_REM;
    if (!(is_sum || is_division || index->op == IR_MUL) || depth == 0 ||
        !find_digits(launch, ir_operand(index, 0), is_sum ? depth / 2 : depth - 1, &first) ||
        !find_digits(launch, ir_operand(index, 1), depth / 2, &second))
        return false;
    if (is_sum)
        return add_scaled(found, &first, 1) && add_scaled(found, &second, index->op == IR_ADD ? 1 : -1);
    return second.count == 0 &&
           (is_division ? add_part(index->op, &first, second.offset, found) : add_scaled(found, &first, second.offset));
}

static bool stays_inside(const digit_map *index, int64_t size) {
    double low = index->offset, high = low;
    for (int i = 0; i < index->count; i++)
        *(index->digits[i].to < 0 ? &low : &high) += (double)(index->digits[i].extent - 1) * index->digits[i].to;
    return low >= 0 && high < (double)size;
}

static bool find_places(const ir_node *launch, const ir_node *load, digit_map *places) {
    const ir_array *array = load->array;
    ir_list indexes = ir_access_indexes(load);
    *places = (digit_map){.offset = (int32_t)array->offset->value.integer};
    for (int axis = 0; axis < indexes.count; axis++) {
        digit_map index;
        if (!find_digits(launch, indexes.items[axis], DEEPEST_INDEX, &index) ||
            !stays_inside(&index, array->sizes.items[axis]->value.integer) ||
            !add_scaled(places, &index, array->strides.items[axis]->value.integer))
            return false;
    }
    return true;
}

static bool are_equal(const digit_map *a, const digit_map *b) {
    return a->count == b->count && a->offset == b->offset &&
           memcmp(a->digits, b->digits, (size_t)a->count * sizeof(digit)) == 0;
}

// ---- How often

static double trips_of(ir_program *program, const ir_node *loop) {
    const ir_node *trips = known_trips(program, loop);
    return trips ? (double)trips->value.integer : INFINITY;
}

// A loop is taken to be hoisted out of the axes that it ignores.
static double reads_of(ir_program *program, const dependence *known, const ir_node *load) {
    double reads = 1;
    sources axes = known->axes;
    for (const ir_node *loop = ir_innermost_loop(load); loop; loop = ir_innermost_loop(loop)) {
        reads *= fmax(trips_of(program, loop), 1);
        axes = sources_of(known, loop);
    }
    for (int axis = 0; axis < known->launch->operands.count; axis++)
        if (axes & axis_bit(known, axis))
            reads *= (double)ir_operand(known->launch, axis)->value.integer;
    return reads;
}

// ---- Traits

static void note_load(ir_program *program, const dependence *known, const ir_node *load, input_traits *input) {
    digit_map places;
    bool follows = find_places(known->launch, load, &places);
    bool is_first = input->loads++ == 0;
    input->follows_threads = follows && (is_first || (input->follows_threads && are_equal(&places, &input->places)));
    input->places = places;
    input->reads += reads_of(program, known, load);
}

// Gives how many times the node will be written out, or 0 if it is in a loop that will not be.
static int copies_of(ir_program *program, const ir_node *node) {
    double copies = 1;
    for (const ir_node *loop = ir_innermost_loop(node); loop; loop = ir_innermost_loop(loop))
        copies *= ir_has_host_bounds(loop) ? fmax(trips_of(program, loop), 1) : INFINITY;
    return copies <= MOST_BRIEF_TRIPS ? (int)copies : 0;
}

static void note_node(ir_program *program, const dependence *known, const ir_node *node, call_traits *traits) {
    int copies = copies_of(program, node);
    bool is_input = node->op == IR_LOAD && node->array->kind == ARRAY_INPUT;
    bool is_limited = node->control && node->control->is_limited;
    traits->may_fault |= node->op == IR_FAULT || is_limited;
    traits->prints |= node->op == IR_PRINT;
    traits->is_brief &= copies > 0 && !is_limited && node->op != IR_WHILE && !(is_input && ir_innermost_loop(node)) &&
                        !(node->op == IR_FOR && !ir_has_host_bounds(node)) &&
                        !(node->array && ir_array_changes(node->array));
    traits->size += node->op == IR_INSIDE ? 0 : size_of_node(node) * (copies > 0 ? copies : 1);
    if (is_input && node->array->input < DESCRIBED_INPUTS)
        note_load(program, known, node, &traits->inputs[node->array->input]);
}

static bool makes_one_element(const ir_program *program) {
    const ir_array *result = program->results.count == 1 ? program->results.items[0] : NULL;
    return result && result->sizes.count == program->threads.count && !result->is_image;
}

static void find_traits(ir_program *program, const ir_node *launch, call_traits *traits) {
    dependence known = find_dependence(program, launch);
    traits->is_brief = true;
    IR_WALK (node, launch)
        note_node(program, &known, node, traits);
    traits->is_fusable =
        makes_one_element(program) && !program->is_authored && program->natives.count == 0 && !traits->prints;
}

void describe_program(ir_program *program, call_description *description) {
    *description = (call_description){.result_count = program->results.count};
    for (int i = 0; i < program->results.count; i++)
        description->results[i] = describe_result(program->results.items[i]);
    if (program->launches.count > 0)
        find_traits(program, program->launches.items[0], &description->traits);
}
