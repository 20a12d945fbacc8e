// The language's operations and conversions, which are defined for every operand, in terms of the IR's narrower ones.
#include "compiler/lower/lowerer.h"

#include <math.h>

// x / 0 and x % 0 are 0, and the lowest integer over -1 wraps.
ir_node *divide_integers(ir_program *program, ir_op op, ir_node *a, ir_node *b) {
    ir_node *zero = ir_number(program, b->type, 0);
    if (ir_on_host(b) && ir_decide(program, ir_binary(program, IR_LT, zero, b)))
        return ir_binary(program, op, a, b);
    ir_node *by_zero = ir_binary(program, IR_EQ, b, zero);
    ir_node *negates = dtype_is_signed(b->type) ? ir_with(program, IR_EQ, b, -1) : ir_bool(program, false);
    ir_node *is_special = ir_binary(program, IR_OR, by_zero, negates);
    ir_node *result = ir_binary(program, op, a, ir_select(program, is_special, ir_number(program, b->type, 1), b));
    if (op == IR_REM)
        return result;
    return ir_select(program, by_zero, zero, ir_select(program, negates, ir_unary(program, IR_NEG, a), result));
}

static bool is_written_product(const term *operand, const ir_node *lowered) {
    bool computes = operand->kind == TERM_OPERATION || operand->kind == TERM_SCRIPT;
    return computes && operand->op == IR_MUL && lowered->op == IR_MUL;
}

// Fusing goes by what was written, so that no schedule changes the rounding.
ir_node *fuse_sum(ir_program *program, const term *sum, ir_node *a, ir_node *b) {
    if (!(program->target->features & TARGET_FUSED_MULTIPLY_ADD))
        return NULL;
    bool subtracts = sum->op == IR_SUB;
    if (is_written_product(sum->operands.items[1], b)) {
        ir_node *factor = subtracts ? ir_unary(program, IR_NEG, ir_operand(b, 0)) : ir_operand(b, 0);
        return ir_compute(program, IR_FMA, a->type, factor, ir_operand(b, 1), a);
    }
    if (!is_written_product(sum->operands.items[0], a))
        return NULL;
    ir_node *added = subtracts ? ir_unary(program, IR_NEG, b) : b;
    return ir_compute(program, IR_FMA, a->type, ir_operand(a, 0), ir_operand(a, 1), added);
}

ir_node *lower_operation(lowerer *self, const term *operation, ir_node *const operands[3]) {
    ir_program *program = self->program;
    ir_op op = operation->op;
    ir_node *a = operands[operation->is_swapped];
    ir_node *b = operands[!operation->is_swapped];
    if ((op == IR_DIV || op == IR_REM) && !dtype_is_float(a->type))
        return divide_integers(program, op, a, b);
    if (op == IR_FMA && !(program->target->features & TARGET_FUSED_MULTIPLY_ADD)) // or the host's would differ
        return ir_binary(program, IR_ADD, ir_binary(program, IR_MUL, a, b), operands[2]);
    if (op == IR_SHL || op == IR_SHR)
        b = ir_with(program, IR_AND, b, 8 * dtypes[a->type].size - 1);
    ir_node *fused =
        (op == IR_ADD || op == IR_SUB) && dtype_is_float(a->type) ? fuse_sum(program, operation, a, b) : NULL;
    return fused ? fused : ir_compute(program, op, operation->type.element, a, b, operands[2]);
}

// Both limits are 0 or powers of two, so a float holds them exactly.
static ir_node *saturate(ir_program *program, ir_node *real, gpuc_dtype to) {
    gpuc_dtype computed = dtypes[to].computed_as;
    double limit = ldexp(1, 8 * dtypes[to].size - dtype_is_signed(to));
    ir_node *floor = ir_constant(program, real->type, (scalar){.real = dtype_is_signed(to) ? -limit : 0});
    ir_node *ceiling = ir_constant(program, real->type, (scalar){.real = limit});
    ir_node *lowest = ir_constant(program, computed, scalar_lowest(to));
    ir_node *highest = ir_constant(program, computed, scalar_highest(to));
    ir_node *capped =
        ir_select(program, ir_binary(program, IR_LT, real, ceiling), ir_convert(program, computed, real), highest);
    ir_node *below = ir_select(program, ir_unary(program, IR_ISNAN, real), ir_number(program, computed, 0), lowest);
    return ir_select(program, ir_binary(program, IR_LT, floor, real), capped, below);
}

static ir_node *wrap(ir_program *program, ir_node *integer, gpuc_dtype to) {
    int spare_bits = 8 * (dtypes[integer->type].size - dtypes[to].size);
    if (dtype_is_signed(to))
        return ir_with(program, IR_SHR, ir_with(program, IR_SHL, integer, spare_bits), spare_bits);
    return ir_with(program, IR_AND, integer, scalar_highest(to).integer);
}

// The result has the type that `to` is computed as, and a value that `to` can hold.
ir_node *lower_conversion(lowerer *self, ir_node *given, gpuc_dtype to) {
    if (dtype_is_float(given->type) && dtype_is_integer(to))
        return saturate(self->program, given, to);
    ir_node *converted = ir_convert(self->program, dtypes[to].computed_as, given);
    if (converted->type == to)
        return converted;
    if (dtype_is_integer(to))
        return wrap(self->program, converted, to);
    return call_service(self, to == GPUC_F16 ? SERVICE_ROUND_TO_HALF : SERVICE_ROUND_TO_BFLOAT16, &converted).parts[0];
}
