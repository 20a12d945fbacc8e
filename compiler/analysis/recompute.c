#include "compiler/analysis/recompute.h"

// A native function is left where it was called, as nothing is known of what it costs.
const bool *find_recomputable(ir_program *program, const ir_node *launch) {
    bool *found = NEW_ARRAY(program->job, bool, launch->control->node_count);
    for (int axis = 0; axis < launch->operands.count; axis++)
        found[launch->control->indexes.items[axis]->id] = true;
    IR_WALK (node, launch) {
        if (node->op == IR_FOR)
            found[ir_counter(node)->id] = true;
        found[node->id] = ir_computes(node->op) || node->op == IR_LOAD;
        for (int i = 0; i < node->operands.count; i++)
            found[node->id] &= is_recomputable(found, ir_operand(node, i));
    }
    return found;
}

ir_node *recompute(ir_copier *copier, ir_node *value) {
    if (!ir_on_host(value) && !copier->copies[value->id]) {
        for (int i = 0; i < value->operands.count; i++)
            recompute(copier, ir_operand(value, i));
        ir_copy_node(copier, value);
    }
    return ir_copy_of(copier, value);
}
