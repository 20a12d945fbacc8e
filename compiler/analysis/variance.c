// Carried values start out uniform, and the launch is gone over again until no more of them turn out to vary.
#include "compiler/analysis/variance.h"

typedef struct finder {
    ir_program *program;
    variance *of;
    bool has_changed;
} finder;

static const variance uniform = {UNIFORM, NULL}, varying = {VARYING, NULL};

static bool is_uniform(const finder *self, const ir_node *node) {
    return variance_of(self->of, node).kind == UNIFORM;
}

static ir_node *stride_of(const finder *self, const ir_node *node) {
    return is_uniform(self, node) ? ir_int(self->program, 0) : variance_of(self->of, node).stride;
}

// NULL if the value is not linear.
static ir_node *linear_stride(const finder *self, const ir_node *node) {
    ir_program *program = self->program;
    if (!ir_computes(node->op) || !dtype_is_integer(node->type) || dtypes[node->type].size != 4)
        return NULL;
    ir_node *last = ir_operand(node, node->operands.count - 1);
    ir_node *a = stride_of(self, ir_operand(node, 0));
    ir_node *b = stride_of(self, last);
    if (!a || !b)
        return NULL;
    if (node->op == IR_ADD || node->op == IR_SUB)
        return ir_binary(program, node->op, a, b);
    if ((node->op == IR_MUL || node->op == IR_SHL) && ir_on_host(last))
        return ir_binary(program, node->op, a, ir_convert(program, GPUC_I32, last));
    return node->op == IR_NEG ? ir_unary(program, IR_NEG, a) : node->op == IR_CONVERT ? a : NULL;
}

static variance variance_of_value(const finder *self, const ir_node *node) {
    if ((node->op == IR_READ && node->array->kind == ARRAY_LOCAL) || node->op == IR_ATOMIC ||
        ir_is_subgroup_op(node->op))
        return varying;
    bool all_uniform = true;
    for (int i = 0; i < node->operands.count; i++)
        all_uniform &= is_uniform(self, ir_operand(node, i));
    if (all_uniform || node->op == IR_FIRST_LANE)
        return uniform;
    ir_node *stride = linear_stride(self, node);
    return !stride ? varying : ir_is(stride, 0) ? uniform : (variance){LINEAR, stride};
}

static void visit_region(finder *self, const ir_region *region);

static void visit_branch(finder *self, const ir_node *branch) {
    const ir_control *control = branch->control;
    self->of[branch->id] = is_uniform(self, ir_operand(branch, 0)) ? uniform : varying;
    visit_region(self, control->body);
    visit_region(self, control->otherwise);
    for (int i = 0; i < control->results.count; i++) {
        bool agrees = is_uniform(self, ir_yield(branch, i)) && is_uniform(self, control->otherwise->yields.items[i]);
        self->of[control->results.items[i]->id] = agrees ? self->of[branch->id] : varying;
    }
}

static void visit_loop(finder *self, const ir_node *loop) {
    const ir_control *control = loop->control;
    bool is_together = loop->op == IR_FOR ? is_uniform(self, ir_operand(loop, FOR_START)) &&
                                                is_uniform(self, ir_operand(loop, FOR_END))
                                          : is_uniform(self, control->carried.items[0]);
    self->of[loop->id] = is_together ? uniform : varying;
    if (loop->op == IR_FOR)
        self->of[ir_counter(loop)->id] = variance_of(self->of, ir_operand(loop, FOR_START));
    visit_region(self, control->body);
    for (int i = 0; i < control->carried.count; i++) {
        const ir_node *carried = control->carried.items[i];
        bool agrees = is_together && is_uniform(self, ir_initial(loop, i)) && is_uniform(self, ir_yield(loop, i));
        if (!agrees && is_uniform(self, carried)) {
            self->of[carried->id] = self->of[control->results.items[i]->id] = varying;
            self->has_changed = true;
        }
    }
}

static void visit_region(finder *self, const ir_region *region) {
    IR_EACH (node, region) {
        if (node->op == IR_PARALLEL) {
            self->of[ir_counter(node)->id] = (variance){LINEAR, ir_int(self->program, 1)};
            visit_region(self, ir_body(node));
        } else if (node->op == IR_IF) {
            visit_branch(self, node);
        } else if (node->control) {
            visit_loop(self, node);
        } else {
            self->of[node->id] = variance_of_value(self, node);
        }
    }
}

const variance *find_variance(ir_program *program, const ir_node *launch) {
    finder self = {program, NEW_ARRAY(program->job, variance, launch->control->node_count), true};
    while (self.has_changed) {
        self.has_changed = false;
        visit_region(&self, ir_body(launch));
    }
    return self.of;
}
