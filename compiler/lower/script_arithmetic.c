// JavaScript's operators and the Math functions that keep whole numbers whole. Division and comparison are apart.
#include "compiler/lower/numbers.h"

#include <math.h>

enum {
    MOST_SOURCES = 16,   // that a float remembers
    HIGHEST_PRODUCT = 8, // the exponent up to which a float's power is written as a product
};

// ---- Sums and products

static bool cannot_wrap(lowerer *self, ir_op op, ir_node *a, ir_node *b) {
    ir_program *program = self->program;
    range result = interval_of_result(program, op, interval_of(self, a), interval_of(self, b));
    ir_node *above = ir_binary(program, IR_LE, ir_number(program, GPUC_I64, INT32_MIN), result.low);
    return ir_decide(program, ir_binary(program, IR_AND, above, ir_with(program, IR_LE, result.high, INT32_MAX)));
}

// A sum takes its operands' estimates as they are, so that a loop of sums stays a reduction.
static number combine_wholes(lowerer *self, ir_op op, number a, number b) {
    ir_program *program = self->program;
    ir_node *first = bits_if_finite(self, a), *second = bits_if_finite(self, b);
    ir_node *bits = ir_binary(program, op, first, second);
    if (a.kind <= NUMBER_INT && b.kind <= NUMBER_INT && cannot_wrap(self, op, first, second))
        return int_number(bits);
    gpuc_dtype precision = precision_for(a, b);
    bool takes_estimates = op != IR_MUL && precision == GPUC_F32;
    first = (takes_estimates ? estimate_of : real_of)(self, a, precision);
    second = (takes_estimates ? estimate_of : real_of)(self, b, precision);
    number result = {.kind = whole_kind(a, b), .bits = bits, .real = ir_binary(program, op, first, second)};
    return is_constant(result, &(double){0}) ? narrow_on_host(self, result) : result;
}

static bool has_fraction(number of) {
    double amount;
    return is_constant(of, &amount) && amount != trunc(amount);
}

static int source_count(number of) {
    return of.left ? of.source_count : 1;
}

// `b` is NULL for an operation of one operand.
static number float_from(lowerer *self, ir_node *real, ir_op op, number a, const number *b) {
    number result = float_number(real);
    int sources = source_count(a) + (b ? source_count(*b) : 1);
    if (real->type == GPUC_F64 || has_fraction(a) || (b && has_fraction(*b)) || sources > MOST_SOURCES)
        return result;
    result.op = op;
    result.left = handle_of(self, a);
    result.right = b ? handle_of(self, *b) : NULL;
    result.source_count = sources;
    return result;
}

// `sum` is the term that was written, if it may fuse with a product.
static number combine_as_written(lowerer *self, ir_op op, number a, number b, const term *sum) {
    if (is_whole(a) && is_whole(b))
        return combine_wholes(self, op, a, b);
    gpuc_dtype precision = precision_for(a, b);
    ir_node *first = real_of(self, a, precision), *second = real_of(self, b, precision);
    ir_node *fused = sum && op != IR_MUL && precision == GPUC_F32 ? fuse_sum(self->program, sum, first, second) : NULL;
    return float_from(self, fused ? fused : ir_binary(self->program, op, first, second), op, a, &b);
}

number combine_numbers(lowerer *self, ir_op op, number a, number b) {
    return combine_as_written(self, op, a, b, NULL);
}

// Negates it, or takes its absolute value.
static number change_sign(lowerer *self, ir_op op, number of) {
    ir_program *program = self->program;
    if (!is_whole(of))
        return float_from(self, ir_unary(program, op, of.real), op, of, NULL);
    if (of.is_exact)
        return whole_from_real(self, ir_unary(program, op, of.real));
    if (op == IR_NEG && of.kind == NUMBER_INT && ir_is(of.bits, 0))
        return float_number(ir_constant(program, GPUC_F64, (scalar){.real = -0.0}));
    number zero = int_number(ir_int(program, 0));
    number negated = combine_wholes(self, IR_SUB, zero, of);
    if (op == IR_NEG)
        return negated;
    if (negated.kind == NUMBER_INT)
        return int_number(ir_unary(program, IR_ABS, bits_of(self, of)));
    return narrow_on_host(self, select_number(self, compare_numbers(self, IR_LT, of, zero), negated, of));
}

// ---- Bits

static number bitwise(lowerer *self, const term *source, number a, number b) {
    ir_program *program = self->program;
    ir_node *first = bits_of(self, a), *second = bits_of(self, b);
    if (source->op == IR_SHL || source->op == IR_SHR)
        second = ir_with(program, IR_AND, second, 31);
    if (source->script == SCRIPT_BITWISE)
        return int_number(ir_binary(program, source->op, first, second));
    ir_node *shifted =
        ir_binary(program, IR_SHR, ir_convert(program, GPUC_U32, first), ir_convert(program, GPUC_U32, second));
    if (second->op != IR_CONSTANT || ir_is(second, 0))
        return shifted->op == IR_CONSTANT ? narrow_on_host(self, adopted_number(self, shifted))
                                          : adopted_number(self, shifted);
    // The mask changes nothing, and gives the result its range.
    return int_number(
        ir_with(program, IR_AND, ir_convert(program, GPUC_I32, shifted), UINT32_MAX >> second->value.integer));
}

// ---- Rounding, signs and powers

// IR_RINT stands for Math.round, which sends halves up. Adding a half would round twice.
number round_number(lowerer *self, ir_op op, number of) {
    ir_program *program = self->program;
    if (is_whole(of))
        return of.kind == NUMBER_TRUTH ? int_number(bits_of(self, of)) : of;
    if (of.left && of.op == IR_DIV && op != IR_RINT)
        return whole_quotient(self, op, number_of(of.left), number_of(of.right));
    ir_node *rounded = ir_unary(program, op == IR_RINT ? IR_FLOOR : op, of.real);
    if (op == IR_RINT) {
        ir_node *half = ir_constant(program, rounded->type, (scalar){.real = 0.5});
        ir_node *goes_up = ir_binary(program, IR_LE, half, ir_binary(program, IR_SUB, of.real, rounded));
        rounded = ir_select(program, goes_up, ir_with(program, IR_ADD, rounded, 1), rounded);
    }
    number whole = whole_from_real(self, rounded);
    if (of.kind != NUMBER_MIXED)
        return whole;
    ir_node *bits = ir_select(program, ir_binary(program, IR_EQ, rounded, of.real), of.bits, whole.bits);
    return narrow_on_host(self, (number){.kind = NUMBER_ROUNDED, .bits = bits, .real = rounded});
}

static number sign_of(lowerer *self, number of) {
    ir_program *program = self->program;
    if (of.kind <= NUMBER_INT)
        return int_number(ir_with(program, IR_MIN, ir_with(program, IR_MAX, bits_of(self, of), -1), 1));
    ir_node *real = real_of(self, of, GPUC_F32);
    ir_node *unless_positive =
        ir_select(program, ir_with(program, IR_LT, real, 0), ir_number(program, GPUC_F32, -1), real);
    ir_node *is_positive = ir_binary(program, IR_LT, ir_number(program, GPUC_F32, 0), real);
    return whole_from_real(self, ir_select(program, is_positive, ir_number(program, GPUC_F32, 1), unless_positive));
}

static number power_of(lowerer *self, number base, number exponent) {
    ir_program *program = self->program;
    double times;
    int highest = is_whole(base) || is_on_host(base) ? 64 : HIGHEST_PRODUCT;
    if (is_constant(exponent, &times) && times == trunc(times) && times >= 0 && times <= highest) {
        number product = int_number(ir_int(program, 1));
        for (int rest = (int)times; rest > 0; rest /= 2) {
            product = rest % 2 ? combine_numbers(self, IR_MUL, product, base) : product;
            base = rest > 1 ? combine_numbers(self, IR_MUL, base, base) : base;
        }
        return product;
    }
    ir_node *reals[] = {real_of(self, base, GPUC_F32), real_of(self, exponent, GPUC_F32)};
    number power = float_number(call_service(self, SERVICE_POWER, reals).parts[0]);
    if (!is_whole(base) || !is_whole(exponent))
        return power;
    ir_node *words[] = {ir_convert(program, GPUC_U32, base.bits), ir_convert(program, GPUC_U32, exponent.bits)};
    ir_node *bits = ir_convert(program, GPUC_I32, call_service(self, SERVICE_WRAPPING_POWER, words).parts[0]);
    bool is_natural = exponent.kind <= NUMBER_INT &&
                      !ir_decide(program, ir_with(program, IR_LT, interval_of(self, exponent.bits).low, 0));
    if (is_natural)
        return narrow_on_host(self, (number){.kind = whole_kind(base, exponent), .bits = bits, .real = power.real});
    bits = ir_select(program, ir_with(program, IR_LT, reals[1], 0), bits_of(self, power), bits);
    if (whole_kind(base, exponent) == NUMBER_ROUNDED) {
        ir_node *are_finite = magnitude_below(program, ir_binary(program, IR_ADD, reals[0], reals[1]), INFINITY);
        bits = ir_select(program, are_finite, bits, bits_of(self, power));
    }
    return (number){.kind = NUMBER_MIXED, .bits = bits, .real = power.real};
}

// ---- Indexes

// A fraction is dropped. What no int can be gives an int that is outside every array. An index that is computed from
// floats needs its low bits only on an axis so long that a float cannot count it; `size` is NULL if there is no axis.
static ir_node *index_of(lowerer *self, number of, ir_node *size) {
    ir_program *program = self->program;
    if ((is_whole(of) && !of.is_exact) || (of.left && of.op == IR_DIV) || is_on_host(of)) {
        of = narrow_on_host(self, round_number(self, IR_TRUNC, of));
        return ir_select(program, fits_int(self, of), bits_if_finite(self, of), ir_int(program, INT32_MAX));
    }
    ir_node *fits = ir_with(program, IR_LT, ir_unary(program, IR_ABS, of.real), INT64_C(1) << 31);
    bool needs_bits = has_more_bits(of) && size && ir_exceeds(program, size, 1 << 24);
    return ir_select(program, fits, needs_bits ? bits_of(self, of) : ir_convert(program, GPUC_I32, of.real),
                     ir_int(program, INT32_MAX));
}

ir_node *lower_script_index(lowerer *self, const term *source, ir_node *size) {
    return index_of(self, number_of(operand_number(self, source, 0)), size);
}

// ---- Operators

// A loop is counted only if its first test, which the host may make alone, is like the others.
static number as_operand(lowerer *self, const term *source, number own, number other) {
    if (source->script != SCRIPT_COMPARE)
        return source->script == SCRIPT_BITWISE || source->script == SCRIPT_ZERO_FILL ? own
                                                                                      : as_partner(self, own, other);
    bool is_equality = source->op == IR_EQ || source->op == IR_NE;
    return is_equality && is_host_float(own) && is_whole(other) ? whole_if_host_says(self, own) : own;
}

static number apply(lowerer *self, const term *source, number a, number b) {
    switch (source->script) {
    case SCRIPT_ARITHMETIC:
        return source->operands.count > 1 ? combine_as_written(self, source->op, a, b, source)
                                          : change_sign(self, source->op, a);
    case SCRIPT_DIVIDE:
        return divide_numbers(self, a, b);
    case SCRIPT_REMAINDER:
        return remainder_of(self, a, b);
    case SCRIPT_POWER:
        return power_of(self, a, b);
    case SCRIPT_EXTREME:
        return extreme_of(self, source->op, a, b);
    case SCRIPT_COMPARE:
        return int_number(source->is_swapped ? compare_numbers(self, source->op, b, a)
                                             : compare_numbers(self, source->op, a, b));
    case SCRIPT_BITWISE:
    case SCRIPT_ZERO_FILL:
        return bitwise(self, source, a, b);
    case SCRIPT_ROUND:
        return round_number(self, source->op, a);
    case SCRIPT_SQRT:
        return float_number(ir_unary(self->program, IR_SQRT, real_of(self, a, precision_for(a, a))));
    case SCRIPT_SIGN:
        return sign_of(self, a);
    case SCRIPT_INDEX:
        return int_number(index_of(self, a, NULL));
    case SCRIPT_STORE:
        break;
    }
    UNREACHABLE(self->job);
}

ir_node *lower_script_operation(lowerer *self, const term *source) {
    number a = number_of(operand_number(self, source, 0));
    if (source->script == SCRIPT_STORE)
        return store_as(self, a, source->stored_as);
    number b = source->operands.count > 1 ? number_of(operand_number(self, source, 1)) : a;
    return handle_of(self, apply(self, source, as_operand(self, source, a, b), as_operand(self, source, b, a)));
}
