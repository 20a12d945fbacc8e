// Operations across a subgroup in GLSL, for subgroups of the target's own size.
#include "compiler/emit/glsl_writer.h"

#include <math.h>

static const char *const combiners[IR_OP_COUNT] = {
    [IR_ADD] = "Add",  [IR_MUL] = "Mul", [IR_MIN] = "Min", [IR_MAX] = "Max", [IR_FMIN] = "Min",
    [IR_FMAX] = "Max", [IR_AND] = "And", [IR_OR] = "Or",   [IR_XOR] = "Xor",
};

// Nothing promises that a subgroup is made of neighbouring invocations, so threads are numbered by their subgroups.
const char *glsl_thread_index(glsl_writer *self) {
    if (!(self->launch->code.needs & LAUNCH_SUBGROUPS))
        return "int(gl_LocalInvocationID.x)";
    self->needs[NEED_SUBGROUPS] = true;
    return job_format(self->job, "int(gl_SubgroupID * %uu + gl_SubgroupInvocationID)",
                      self->program->target->subgroup_size);
}

static const char *combine(glsl_writer *self, const ir_node *node, ir_op op, const char *value) {
    REQUIRE(self->job, combiners[op]);
    return job_format(self->job, "subgroup%s%s(%s)", node->op == IR_SCAN ? "Inclusive" : "", combiners[op], value);
}

// What a driver's minimum makes of NaN is its own affair, so it is given none. Whether the result is NaN is found
// apart.
static const char *float_extreme(glsl_writer *self, const ir_node *node, const char *value) {
    ir_op op = (ir_op)node->number;
    bool is_minimum = op == IR_MIN || op == IR_FMIN;
    const char *loser = glsl_literal(self, node->type, (scalar){.real = is_minimum ? INFINITY : -INFINITY});
    const char *extreme = combine(self, node, op, job_format(self->job, "mix(%s, %s, isnan(%s))", value, loser, value));
    const char *nans = combine(self, node, op == IR_MIN || op == IR_MAX ? IR_OR : IR_AND,
                               job_format(self->job, "uint(isnan(%s))", value));
    return job_format(self->job, "mix(%s, %s, %s != 0u)", extreme,
                      glsl_literal(self, node->type, (scalar){.real = NAN}), nans);
}

static const char *across(glsl_writer *self, const ir_node *node, const char *value) {
    if (node->op == IR_SHUFFLE)
        return job_format(self->job, "subgroupShuffle(%s, uint(%s))", value, glsl_operand(self, node, 1));
    if (dtype_is_float(node->type) && node->number != IR_ADD && node->number != IR_MUL)
        return float_extreme(self, node, value);
    return combine(self, node, (ir_op)node->number, value);
}

const char *glsl_across_subgroup(glsl_writer *self, const ir_node *node) {
    REQUIRE(self->job, ir_is(ir_operand(node, node->operands.count - 1), self->program->target->subgroup_size));
    const char *value = glsl_operand(self, node, 0);
    if (node->type != GPUC_BOOL)
        return across(self, node, value);
    return job_format(self->job, "%s != 0u", across(self, node, job_format(self->job, "uint(%s)", value)));
}
