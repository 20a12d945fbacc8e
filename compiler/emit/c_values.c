// Values as C expressions, and the statements that compute them.
#include "compiler/emit/c_writer.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

const char *c_literal(c_writer *self, gpuc_dtype dtype, scalar value) {
    compile_job *job = self->job;
    const char *suffix = dtype == GPUC_F32 ? "f" : "";
    if (dtype_is_float(dtype) && isfinite(value.real))
        return job_format(job, signbit(value.real) ? "(%a%s)" : "%a%s", value.real, suffix);
    if (dtype_is_float(dtype))
        return job_format(job, "(%s__builtin_%s%s(%s))", signbit(value.real) ? "-" : "",
                          isnan(value.real) ? "nan" : "inf", suffix, isnan(value.real) ? "\"\"" : "");
    if (dtype == GPUC_BOOL || (dtype == GPUC_I32 && value.integer > INT32_MIN))
        return job_format(job, value.integer < 0 ? "(%" PRId64 ")" : "%" PRId64, value.integer);
    return job_format(job, "((%s)%" PRIu64 "ull)", c_type(dtype), value.bits);
}

static const char *host_value(c_writer *self, const ir_node *node) {
    if (node->op == IR_CONSTANT)
        return c_literal(self, node->type, node->value);
    int found = 0;
    while (found < self->launch->numbers.count && self->launch->numbers.items[found] != node)
        found++;
    if (found == self->launch->numbers.count)
        add_number(self->program, self->launch, (ir_node *)node);
    return job_format(self->job, "h%d", node->id);
}

const char *c_scalar(c_writer *self, const ir_node *node) {
    REQUIRE(self->job, c_kind(self, node) != VARYING);
    return ir_on_host(node) ? host_value(self, node) : job_format(self->job, "v%d", node->id);
}

const char *c_vector(c_writer *self, const ir_node *node, int part) {
    variance differs = variance_of(self->variances, node);
    if (differs.kind == VARYING && c_is_in_halves(node))
        return job_format(self->job, "JOIN(%s, v%d_%d_low, v%d_%d_high)", c_type(node->type), node->id, part, node->id,
                          part);
    if (differs.kind == VARYING)
        return job_format(self->job, "v%d_%d", node->id, part);
    if (differs.kind == UNIFORM)
        return job_format(self->job, "splat_v%s(%s)", c_type(node->type), c_scalar(self, node));
    return job_format(self->job, "ramp(v%s, %s, %s, %d)", c_type(node->type), c_scalar(self, node),
                      c_scalar(self, differs.stride), part * self->width);
}

// ---- Masks

const char *c_active(c_writer *self, const ir_node *condition, int part) {
    const char *holds = condition && !c_is_true(condition) ? c_vector(self, condition, part) : NULL;
    const char *mask = self->mask ? job_format(self->job, "%s_%d", self->mask, part) : NULL;
    if (holds && mask)
        return job_format(self->job, "and_vbool(%s, %s)", mask, holds);
    return holds ? holds : mask ? mask : "splat_vbool(1)";
}

// A path is run only if some lane takes it, so a uniform condition needs no mask.
const char *c_any_active(c_writer *self, const ir_node *condition) {
    if (condition && c_kind(self, condition) == UNIFORM)
        return c_scalar(self, condition);
    const char *any = c_active(self, condition, 0);
    for (int part = 1; part < self->parts; part++)
        any = job_format(self->job, "or_vbool(%s, %s)", any, c_active(self, condition, part));
    return job_format(self->job, "any_lane(%s)", any);
}

// ---- Computations

// The operations that C has an operator for, on scalars and vectors alike. The rest are functions, such as min_vf32().
static const char *const operators[IR_OP_COUNT] = {
    [IR_ADD] = "+", [IR_SUB] = "-", [IR_MUL] = "*", [IR_DIV] = "/",  [IR_NEG] = "-",  [IR_AND] = "&",
    [IR_OR] = "|",  [IR_XOR] = "^", [IR_NOT] = "~", [IR_SHL] = "<<", [IR_SHR] = ">>",
};

static bool needs_wrapping(const c_writer *self, gpuc_dtype type) {
    return self->is_exported && dtype_is_signed(type);
}

const char *c_arithmetic(c_writer *self, const char *form, gpuc_dtype type, const char *a, const char *sign,
                         const char *b) {
    if (needs_wrapping(self, type) && strchr("+-*<", *sign))
        return job_format(self->job, "wrap(%s%s, %s, %s, %s)", form, c_type(type), a, sign, b);
    return job_format(self->job, "%s %s %s", a, sign, b);
}

static const char *computation(c_writer *self, const ir_node *node, const char *form, const char *const *operands) {
    compile_job *job = self->job;
    int count = node->operands.count;
    const char *from = c_type(ir_operand(node, count - 1)->type);
    const char *name = ir_ops[node->op].spelling;
    if (node->op == IR_CONVERT && !*form)
        return job_format(job, "(%s)%s", c_type(node->type), operands[0]);
    if (node->op == IR_CONVERT || node->op == IR_BITCAST)
        return job_format(job, "%s_%s%s_%s%s(%s)", name, form, c_type(node->type), form, from, operands[0]);
    if (node->op == IR_NEG && needs_wrapping(self, node->type))
        return job_format(job, "negate(%s%s, %s)", form, from, operands[0]);
    if (operators[node->op] && node->type != GPUC_BOOL)
        return count == 1 ? job_format(job, "%s%s", operators[node->op], operands[0])
                          : c_arithmetic(self, form, node->type, operands[0], operators[node->op], operands[1]);
    const char *arguments = operands[0];
    for (int i = 1; i < count; i++)
        arguments = job_format(job, "%s, %s", arguments, operands[i]);
    return job_format(job, "%s_%s%s(%s)", name, form, from, arguments);
}

static const char *vector_value(c_writer *self, const ir_node *node, int part) {
    if (node->op == IR_EXCHANGE) {
        int distance = (int)ir_operand(node, 1)->value.integer;
        const char *source = c_vector(self, ir_operand(node, 0), part ^ (distance / self->width));
        return distance < self->width
                   ? job_format(self->job, "exchange_v%s(%s, %d)", c_type(node->type), source, distance)
                   : source;
    }
    if (node->op == IR_SHUFFLE) {
        REQUIRE(self->job, self->parts == 1 && dtypes[node->type].size == 4);
        return job_format(self->job, "shuffle(v%s, %s, %s)", c_type(node->type),
                          c_vector(self, ir_operand(node, 0), part), c_vector(self, ir_operand(node, 1), part));
    }
    const char *operands[3] = {0};
    for (int i = 0; i < node->operands.count; i++)
        operands[i] = c_vector(self, ir_operand(node, i), part);
    return computation(self, node, "v", operands);
}

const char *c_scalar_value(c_writer *self, const ir_node *node) {
    if (node->op == IR_PROOF)
        return "1";
    if (node->op == IR_FIRST_LANE || node->op == IR_EXCHANGE || node->op == IR_SHUFFLE)
        return job_format(self->job, "lane_v%s(%s, 0)", c_type(node->type), c_vector(self, ir_operand(node, 0), 0));
    const char *operands[3] = {0};
    for (int i = 0; i < node->operands.count; i++)
        operands[i] = c_scalar(self, ir_operand(node, i));
    return computation(self, node, "", operands);
}

void c_write_computation(c_writer *self, const ir_node *node) {
    REQUIRE(self->job, node->op != IR_NATIVE && node->op != IR_PRINT && node->op != IR_REDUCE && node->op != IR_SCAN);
    if (c_kind(self, node) != VARYING) {
        c_line(self, "%s v%d = %s;", c_type(node->type), node->id, c_scalar_value(self, node));
        return;
    }
    EACH_PART (part, self)
        c_line(self, "v%s v%d_%d = %s;", c_type(node->type), node->id, part, vector_value(self, node, part));
}
