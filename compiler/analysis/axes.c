#include "compiler/analysis/axes.h"

int last_axis(const dependence *known) {
    int axis = known->launch->operands.count - 1;
    while (axis >= 0 && !(axis_bit(known, axis) & known->axes))
        axis--;
    return axis;
}

axis_set axes_among(ir_program *program, const dependence *known, sources chosen) {
    axis_set found = {0};
    for (int axis = 0; axis < known->launch->operands.count; axis++) {
        if (axis_bit(known, axis) & chosen) {
            PUSH(program->job, found.indexes, axis_index(known, axis));
            PUSH(program->job, found.extents, ir_operand(known->launch, axis));
        }
    }
    return found;
}

// ---- Merging axes

static int position_in(ir_list values, const ir_node *value) {
    int found = -1;
    for (int i = 0; i < values.count; i++)
        if (values.items[i] == value)
            found = found == -1 ? i : -2;
    return found;
}

static bool uses_as_one(ir_program *program, const ir_node *access, const ir_node *outer, const ir_node *inner,
                        ir_node *extent) {
    ir_list indexes = ir_access_indexes(access);
    int first = position_in(indexes, outer);
    int second = position_in(indexes, inner);
    if (first < 0 || second < first)
        return first == -1 && second == -1;
    for (int between = first + 1; between < second; between++)
        if (!ir_on_host(indexes.items[between]))
            return false;
    ir_node **strides = access->array->strides.items;
    return ir_assume(program,
                     ir_binary(program, IR_EQ, strides[first], ir_binary(program, IR_MUL, extent, strides[second])));
}

static bool is_among(ir_list values, const ir_node *a, const ir_node *b) {
    return position_in(values, a) != -1 || position_in(values, b) != -1;
}

static bool can_merge(ir_program *program, const dependence *known, int outer_axis, int inner_axis) {
    const ir_node *outer = axis_index(known, outer_axis);
    const ir_node *inner = axis_index(known, inner_axis);
    IR_WALK (node, known->launch) {
        if (node->array ? !uses_as_one(program, node, outer, inner, ir_operand(known->launch, inner_axis))
                        : is_among(node->operands, outer, inner))
            return false;
    }
    return true;
}

merged_axes widest_ending_at(ir_program *program, const dependence *known, int last) {
    merged_axes axis = {last, last, axis_bit(known, last), ir_operand(known->launch, last)};
    for (int outer = last - 1; outer >= 0; outer--) {
        sources bit = axis_bit(known, outer);
        if (!(bit & known->axes))
            continue;
        if (!can_merge(program, known, outer, axis.first))
            break;
        axis = (merged_axes){outer, last, axis.bits | bit,
                             ir_binary(program, IR_MUL, ir_operand(known->launch, outer), axis.extent)};
    }
    return axis;
}

// ---- Products

product_axes find_product(const dependence *known, const ir_node *loop_or_launch) {
    int last = last_axis(known);
    if (last < 0)
        return (product_axes){0};
    sources with_last = 0;
    sources without_last = 0;
    bool loads_by_row = false;
    IR_WALK (node, loop_or_launch) {
        if (node->op != IR_LOAD || !ir_innermost_loop(node))
            continue;
        sources used = sources_of(known, node) & known->axes;
        *(used & axis_bit(known, last) ? &with_last : &without_last) |= used;
        loads_by_row |= !(used & axis_bit(known, last));
    }
    product_axes found = {without_last & ~with_last, known->axes & ~without_last, with_last != 0};
    return loads_by_row && (found.rows || !found.loads_by_column) ? found : (product_axes){0};
}

bool is_staged_product(const ir_program *program, const dependence *known, const ir_node *loop) {
    return program->target->staged_steps && find_product(known, loop).loads_by_column &&
           !ir_find_parallel(known->launch, TAG_WORKGROUP);
}
