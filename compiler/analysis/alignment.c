#include "compiler/analysis/alignment.h"

enum {
    DEEPEST_PROOF = 32,
    POWERS = HIGHEST_POWER + 1,
};

int trailing_zeros(uint64_t bits, int most) {
    int zeros = 0;
    while (zeros < most && !(bits >> zeros & 1))
        zeros++;
    return zeros;
}

static ir_node *divides(alignment *self, int power, ir_node *value, int depth);

static ir_node *divides_pair(alignment *self, int power, ir_op joiner, ir_node *a, ir_node *b, int depth) {
    return ir_binary(self->program, joiner, divides(self, power, a, depth), divides(self, power, b, depth));
}

// Wrapping does no harm, as the divisor is a power of two.
static ir_node *derive_proof(alignment *self, int power, const ir_node *value, int depth) {
    const ir_node *owner = value->region->owner;
    if (value->op == IR_INDEX && owner->op == IR_FOR)
        return divides_pair(self, power, IR_AND, ir_operand(owner, FOR_START), ir_operand(owner, FOR_STEP), depth);
    if (!ir_computes(value->op))
        return ir_bool(self->program, false);
    ir_op op = value->op;
    ir_node *a = ir_operand(value, op == IR_SELECT);
    ir_node *b = ir_operand(value, value->operands.count - 1);
    if (op == IR_MUL && b->op == IR_CONSTANT)
        return divides(self, power - trailing_zeros(b->value.bits, power), a, depth);
    if (op == IR_SHL && b->op == IR_CONSTANT)
        return divides(self, b->value.bits < (uint64_t)power ? power - (int)b->value.bits : 0, a, depth);
    if (op == IR_MUL || op == IR_AND)
        return divides_pair(self, power, IR_OR, a, b, depth);
    bool keeps_divisors = op == IR_ADD || op == IR_SUB || op == IR_NEG || op == IR_REM || op == IR_MIN ||
                          op == IR_MAX || op == IR_OR || op == IR_XOR || op == IR_SELECT || op == IR_CONVERT;
    return keeps_divisors ? divides_pair(self, power, IR_AND, a, b, depth) : ir_bool(self->program, false);
}

static ir_node *divides(alignment *self, int power, ir_node *value, int depth) {
    ir_program *program = self->program;
    if (power == 0 || !dtype_is_integer(value->type) || depth == DEEPEST_PROOF)
        return ir_bool(program, power == 0);
    if (ir_on_host(value))
        return ir_with(program, IR_EQ, ir_with(program, IR_AND, value, (1 << power) - 1), 0);
    ir_node **proof = &self->proofs[value->id * POWERS + power];
    if (!*proof)
        *proof = derive_proof(self, power, value, depth + 1);
    return *proof;
}

alignment new_alignment(ir_program *program, const ir_node *launch) {
    return (alignment){program, ir_new_list(program, launch->control->node_count * POWERS).items};
}

ir_node *proof_of_alignment(alignment *self, int power, ir_node *value) {
    return divides(self, power, value, 0);
}
