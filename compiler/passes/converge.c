// On Vulkan, makes a workgroup follow its first thread wherever memory decides whether it reaches a barrier. A kernel
// may take a read at one index for the same in all its threads. If a race made it differ, a GPU could wait for ever.
//
//   go = read flag[0]; if go { barrier }
//   =>
//   go = read flag[0]; if t == 0 { verdict[0] = go }; barrier; agreed = read verdict[0]; barrier; if agreed { barrier }
#include "compiler/passes/features.h"

typedef struct converger {
    const ir_node *workgroup;
    bool *may_differ; // by id
    bool has_spread;
    ir_array *verdicts[DTYPE_COUNT];
    const ir_node *first_steered;
} converger;

// ---- What a race can change

static bool may_differ(const converger *self, const ir_node *value) {
    return !ir_on_host(value) && self->may_differ[value->id];
}

static bool any_may_differ(const converger *self, ir_list values, int count) {
    bool found = false;
    for (int i = 0; i < count; i++)
        found |= may_differ(self, values.items[i]);
    return found;
}

static void spread_to(converger *self, const ir_node *value, bool differs) {
    self->has_spread |= differs && !self->may_differ[value->id];
    self->may_differ[value->id] |= differs;
}

static int steering_operands(const ir_node *control) {
    return control->op == IR_FOR ? FOR_BOUND_COUNT : 1;
}

static bool may_go_apart(const converger *self, const ir_node *control) {
    return any_may_differ(self, control->operands, steering_operands(control)) ||
           (control->op == IR_WHILE && may_differ(self, ir_yield(control, 0)));
}

static void spread_through(converger *self, const ir_node *node) {
    const ir_control *control = node->control;
    if (!control) {
        spread_to(self, node, node->op == IR_READ || any_may_differ(self, node->operands, node->operands.count));
        return;
    }
    if (node->op == IR_FOR)
        spread_to(self, ir_counter(node), may_go_apart(self, node));
    for (int i = 0; i < control->results.count; i++) {
        const ir_node *other = control->otherwise ? control->otherwise->yields.items[i] : ir_initial(node, i);
        bool differs = may_differ(self, ir_yield(node, i)) || may_differ(self, other);
        if (ir_is_loop(node))
            spread_to(self, control->carried.items[i], differs);
        spread_to(self, control->results.items[i], differs || may_go_apart(self, node));
    }
}

// ---- Agreeing

static bool must_be_steered(const converger *self, const ir_node *node) {
    if (!node->control || node->op == IR_PARALLEL || !may_go_apart(self, node))
        return false;
    IR_WALK (inner, node)
        if (inner->op == IR_BARRIER || ir_is_subgroup_op(inner->op))
            return true;
    return false;
}

static ir_node *agreed(ir_copier *copier, ir_node *original) {
    ir_program *program = copier->program;
    converger *self = copier->state;
    ir_node *value = ir_copy_of(copier, original);
    if (!may_differ(self, original))
        return value;
    ir_array **verdict = &self->verdicts[value->type];
    if (!*verdict)
        *verdict = ir_new_array(program, ARRAY_SHARED, "verdict", value->type, (ir_list){0});
    ir_node *is_first = ir_with(program, IR_EQ, ir_copy_of(copier, ir_counter(self->workgroup)), 0);
    ir_store(program, *verdict, is_first, (ir_list){0}, value);
    ir_barrier(program);
    value = ir_load(program, *verdict, value->type, ir_bool(program, true), (ir_list){0});
    ir_barrier(program);
    return value;
}

static void steer_while(ir_copier *copier, const ir_node *original) {
    ir_list initials = ir_copies_of(copier, original->operands);
    initials.items[0] = agreed(copier, ir_operand(original, 0));
    ir_node *loop = ir_open_while(copier->program, initials);
    ir_list yields = ir_copy_step(copier, original, NULL, loop->control->carried);
    yields.items[0] = agreed(copier, ir_yield(original, 0));
    ir_map_list(copier, original->control->results, ir_close_loop(copier->program, loop, yields));
}

// The agreed values stand for the threads' own only while this node is copied.
static void steer_from_outside(ir_copier *copier, ir_node *node) {
    ir_list own = ir_copies_of(copier, node->operands);
    for (int i = 0; i < steering_operands(node); i++)
        if (may_differ(copier->state, ir_operand(node, i)))
            ir_map(copier, ir_operand(node, i), agreed(copier, ir_operand(node, i)));
    ir_copy_as_is(copier, node);
    for (int i = 0; i < steering_operands(node); i++)
        if (may_differ(copier->state, ir_operand(node, i)))
            ir_map(copier, ir_operand(node, i), own.items[i]);
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    converger *self = copier->state;
    if (!must_be_steered(self, node))
        return false;
    self->first_steered = self->first_steered ? self->first_steered : node;
    if (node->op == IR_WHILE)
        steer_while(copier, node);
    else
        steer_from_outside(copier, node);
    return true;
}

static ir_node *converge_launch(ir_program *program, ir_node *launch) {
    converger self = {.workgroup = ir_find_parallel(launch, TAG_WORKGROUP),
                      .may_differ = NEW_ARRAY(program->job, bool, launch->control->node_count)};
    do {
        self.has_spread = false;
        IR_WALK (node, launch)
            spread_through(&self, node);
    } while (self.has_spread);
    ir_node *converged = ir_rewrite_launch(program, launch, rewrite, &self);
    if (self.first_steered)
        require_shared_room(program, converged, self.first_steered, "this condition");
    return converged;
}

void converge_at_barriers(ir_program *program) {
    if (program->target->instructions == INSTRUCTIONS_NONE)
        ir_replace_launches(program, converge_launch);
}
