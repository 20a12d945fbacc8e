// Questions about the IR's structure.
#include "compiler/ir/ir.h"

ir_node *ir_walk(const ir_node *node, const ir_node *root) {
    if (node->control && ir_body(node)->first)
        return ir_body(node)->first;
    if (node->control && node->control->otherwise && node->control->otherwise->first)
        return node->control->otherwise->first;
    for (; node != root; node = node->region->owner) {
        if (node->next)
            return node->next;
        const ir_region *otherwise = node->region->owner->control->otherwise;
        if (otherwise && otherwise != node->region && otherwise->first)
            return otherwise->first;
    }
    return NULL;
}

static ir_list operands_between(const ir_node *node, int first, int end) {
    return (ir_list){.items = end > first ? node->operands.items + first : NULL, .count = end - first};
}

ir_list ir_initials(const ir_node *loop) {
    return operands_between(loop, loop->op == IR_FOR ? FOR_BOUND_COUNT : 0, loop->operands.count);
}

ir_list ir_access_indexes(const ir_node *access) {
    int values = access->op == IR_ATOMIC ? 2 : access->op == IR_STORE || access->op == IR_PREFETCH;
    return operands_between(access, 1, access->operands.count - values);
}

bool ir_has_host_bounds(const ir_node *loop) {
    return loop->op == IR_FOR && ir_on_host(ir_operand(loop, FOR_START)) && ir_on_host(ir_operand(loop, FOR_END)) &&
           ir_on_host(ir_operand(loop, FOR_STEP));
}

bool ir_contains(const ir_node *control, ir_op op) {
    IR_WALK (node, control)
        if (node->op == op)
            return true;
    return false;
}

int ir_carried_words(const ir_node *control) {
    int words = 0;
    for (int i = 0; i < control->control->carried.count; i++)
        words += dtypes[control->control->carried.items[i]->type].size / 4;
    return words;
}

const ir_node *ir_innermost_loop(const ir_node *node) {
    const ir_node *around = node->region->owner;
    while (around && !ir_is_loop(around))
        around = around->region->owner;
    return around;
}

bool ir_holds_loop(const ir_node *control) {
    return ir_contains(control, IR_FOR) || ir_contains(control, IR_WHILE);
}

bool ir_is_inside(const ir_node *node, const ir_node *control) {
    const ir_region *region = node->region;
    while (region->depth > ir_body(control)->depth)
        region = region->parent;
    return region->owner == control;
}

ir_node *ir_find_parallel(const ir_node *launch, ir_tag tag) {
    IR_WALK (node, launch)
        if (ir_is_parallel(node, tag))
            return node;
    return NULL;
}

// A narrow element takes a whole word.
int64_t ir_shared_bytes(ir_program *program, const ir_node *launch) {
    bool *is_counted = NEW_ARRAY(program->job, bool, program->arrays.count);
    int64_t bytes = 0;
    IR_WALK (node, launch) {
        const ir_array *array = node->array;
        if (!array || array->kind != ARRAY_SHARED || is_counted[array->id])
            continue;
        is_counted[array->id] = true;
        bytes += ir_decide_value(program, ir_product(program, array->sizes)) * (dtypes[array->dtype].size == 8 ? 8 : 4);
    }
    return bytes;
}

ir_node *array_bytes(ir_program *program, const ir_array *array) {
    ir_node *span = ir_with(program, IR_ADD, ir_wide(program, array->offset), 1);
    ir_node *is_empty = ir_bool(program, false);
    for (int axis = 0; axis < array->sizes.count; axis++) {
        is_empty = ir_binary(program, IR_OR, is_empty, ir_with(program, IR_EQ, array->sizes.items[axis], 0));
        ir_node *last = ir_with(program, IR_SUB, ir_wide(program, array->sizes.items[axis]), 1);
        ir_node *reach = ir_binary(program, IR_MUL, last, ir_wide(program, array->strides.items[axis]));
        span = ir_binary(program, IR_ADD, span, ir_with(program, IR_MAX, reach, 0));
    }
    ir_node *bytes = ir_with(program, IR_MUL, span, dtypes[array->dtype].size);
    return ir_select(program, is_empty, ir_number(program, GPUC_I64, 0), bytes);
}
