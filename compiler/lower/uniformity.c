// Refuses a barrier or a subgroup operation that only some of a workgroup's threads may reach.
//
// A value *differs* if it may not be the same in all of them. That spreads from the thread's index through operands,
// through what loops carry, and from a condition to the results of its branch or loop, until nothing changes.
#include "compiler/lower/lowerer.h"

typedef struct spreading {
    bool *differs; // by id
    bool has_changed;
} spreading;

static bool differs(const spreading *self, const ir_node *node) {
    return !ir_on_host(node) && self->differs[node->id];
}

static void mark_if(spreading *self, const ir_node *node, bool condition) {
    self->has_changed |= condition && !self->differs[node->id];
    self->differs[node->id] |= condition;
}

static bool any_differs(const spreading *self, ir_node *const *values, int count) {
    for (int i = 0; i < count; i++)
        if (differs(self, values[i]))
            return true;
    return false;
}

// Whether threads may take different ways through it.
static bool divides(const spreading *self, const ir_node *control) {
    if (control->op == IR_WHILE)
        return differs(self, control->control->carried.items[0]);
    return control->op != IR_PARALLEL &&
           any_differs(self, control->operands.items, control->op == IR_FOR ? FOR_BOUND_COUNT : 1);
}

static void spread_through_control(spreading *self, const ir_node *node) {
    const ir_control *control = node->control;
    if (control->indexes.count > 0)
        mark_if(self, ir_counter(node), ir_is_parallel(node, TAG_WORKGROUP) || divides(self, node));
    for (int i = 0; i < control->carried.count; i++)
        mark_if(self, control->carried.items[i],
                differs(self, ir_initial(node, i)) || differs(self, ir_yield(node, i)));
    for (int i = 0; i < control->results.count; i++) {
        const ir_node *other = (control->otherwise ? control->otherwise->yields : control->carried).items[i];
        mark_if(self, control->results.items[i],
                divides(self, node) || differs(self, ir_yield(node, i)) || differs(self, other));
    }
}

static bool computed_value_differs(const spreading *self, const ir_node *node, const ir_node *workgroup) {
    if (node->op == IR_REDUCE && ir_operand(node, 1) == ir_operand(workgroup, 0))
        return false;
    return node->op == IR_ATOMIC || node->op == IR_SCAN || (node->op == IR_READ && node->array->kind == ARRAY_LOCAL) ||
           any_differs(self, node->operands.items, node->operands.count);
}

static void require_reached_by_all(ir_program *program, const spreading *self, const ir_node *node) {
    const ir_node *around = node->region->owner;
    while (around && !divides(self, around))
        around = around->region->owner;
    if (!around)
        return;
    report_error(program->job, node->at,
                 "every thread of the workgroup must reach this, and it is under a %s that can differ between them",
                 around->op == IR_IF ? "condition" : "loop's condition");
    report_hint(program->job,
                "move it out of the branch or loop, and let no thread return, break or continue before it");
}

void require_uniform_barriers(ir_program *program, const ir_node *launch) {
    const ir_node *workgroup = ir_find_parallel(launch, TAG_WORKGROUP);
    spreading self = {NEW_ARRAY(program->job, bool, launch->control->node_count), workgroup != NULL};
    while (self.has_changed) {
        self.has_changed = false;
        IR_WALK (node, launch) {
            if (node->control)
                spread_through_control(&self, node);
            else
                mark_if(&self, node, computed_value_differs(&self, node, workgroup));
        }
    }
    IR_WALK (node, launch)
        if (node->op == IR_BARRIER || ir_is_subgroup_op(node->op))
            require_reached_by_all(program, &self, node);
}
