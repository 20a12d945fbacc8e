// JavaScript's / and %. A quotient of whole numbers remembers them, so that its floor is exact too.
#include "compiler/lower/numbers.h"

#include <math.h>

number divide_numbers(lowerer *self, number a, number b) {
    gpuc_dtype precision = precision_for(a, b);
    ir_node *dividend = real_of(self, a, precision);
    number quotient = float_number(ir_binary(self->program, IR_DIV, dividend, real_of(self, b, precision)));
    if (precision == GPUC_F32 && is_whole(a) && is_whole(b)) {
        quotient.op = IR_DIV;
        quotient.left = handle_of(self, a);
        quotient.right = handle_of(self, b);
        quotient.source_count = 1;
    }
    return quotient;
}

static bool is_at_least(lowerer *self, number of, int least) {
    return of.kind <= NUMBER_INT &&
           !ir_decide(self->program, ir_with(self->program, IR_LT, interval_of(self, of.bits).low, least));
}

// A counter's range holds only while its loop runs, and a lane that has left the loop still computes with it.
static ir_node *divide_ints(lowerer *self, ir_op op, number a, number b) {
    ir_program *program = self->program;
    ir_node *dividend = bits_if_finite(self, a), *divisor = bits_if_finite(self, b);
    if (ir_on_host(divisor) || !is_at_least(self, b, 1))
        return divide_integers(program, op, dividend, divisor);
    return ir_binary(program, op, dividend, ir_with(program, IR_MAX, divisor, 1));
}

static ir_node *divides_as_ints(lowerer *self, number a, number b) {
    ir_program *program = self->program;
    ir_node *both_fit = ir_binary(program, IR_AND, fits_int(self, a), fits_int(self, b));
    return ir_binary(program, IR_AND, both_fit, ir_with(program, IR_NE, bits_if_finite(self, b), 0));
}

static number_kind kind_of_division(lowerer *self, number a, number b) {
    bool is_nonzero = is_at_least(self, b, 1) || (is_on_host(b) && ir_decide(self->program, truth_of(self, b)));
    return is_nonzero ? whole_kind(a, b) : NUMBER_ROUNDED;
}

number whole_quotient(lowerer *self, ir_op rounding, number a, number b) {
    ir_program *program = self->program;
    a = narrow_on_host(self, a);
    b = narrow_on_host(self, b);
    bool is_positive = is_at_least(self, b, 1);
    ir_node *dividend = bits_if_finite(self, a), *divisor = bits_if_finite(self, b);
    ir_node *quotient = divide_ints(self, IR_DIV, a, b);
    if (rounding != IR_TRUNC && !(rounding == IR_FLOOR && is_positive && is_at_least(self, a, 0))) {
        // The fraction that was dropped has the remainder's sign times the divisor's.
        ir_node *rest = ir_binary(program, IR_SUB, dividend, ir_binary(program, IR_MUL, quotient, divisor));
        ir_node *is_negative =
            ir_with(program, IR_LT, is_positive ? rest : ir_binary(program, IR_XOR, rest, divisor), 0);
        ir_node *moves = ir_binary(program, IR_AND, ir_with(program, IR_NE, rest, 0),
                                   rounding == IR_FLOOR ? is_negative : ir_unary(program, IR_NOT, is_negative));
        quotient =
            ir_binary(program, rounding == IR_FLOOR ? IR_SUB : IR_ADD, quotient, ir_convert(program, GPUC_I32, moves));
    }
    if (is_positive && a.kind <= NUMBER_INT)
        return int_number(quotient);
    ir_node *real = ir_unary(program, rounding, divide_numbers(self, a, b).real);
    ir_node *bits = ir_select(program, divides_as_ints(self, a, b), quotient, whole_from_real(self, real).bits);
    return (number){.kind = kind_of_division(self, a, b), .bits = bits, .real = real};
}

// ---- Remainders

static number large_remainder(lowerer *self, ir_node *a_bits, number a, ir_node *b_bits, number b) {
    ir_program *program = self->program;
    ir_node *arguments[] = {ir_convert(program, GPUC_U32, a_bits), real_of(self, a, GPUC_F32),
                            ir_convert(program, GPUC_U32, b_bits), real_of(self, b, GPUC_F32)};
    value words = call_service(self, SERVICE_WHOLE_REMAINDER, arguments);
    return (number){.kind = is_whole(a) && is_whole(b) ? kind_of_division(self, a, b) : NUMBER_ROUNDED,
                    .bits = ir_convert(program, GPUC_I32, words.parts[0]),
                    .real = ir_compute(program, IR_BITCAST, GPUC_F32, words.parts[1], NULL, NULL)};
}

// `usual`, unless `is_large` holds. The long way is in a branch, so that it costs nothing where no thread takes it.
static number unless_large(lowerer *self, ir_node *is_large, number usual, number a, number b) {
    if (ir_is(is_large, false))
        return usual;
    cell *chosen = new_cells(self, GPUC_DTYPE_AUTO, 1);
    chosen->held = handle_of(self, usual);
    branch rare;
    open_branch(self, &rare, is_large);
    ir_node *all_whole = ir_bool(self->program, true);
    ir_node *a_bits = exact_bits(self, a, &all_whole);
    set_cell(self, chosen, handle_of(self, large_remainder(self, a_bits, a, exact_bits(self, b, &all_whole), b)));
    close_branch(self, &rare);
    return number_of(chosen->held);
}

static number remainder_of_wholes(lowerer *self, number a, number b) {
    ir_program *program = self->program;
    bool is_positive = is_at_least(self, b, 1);
    number rest = int_number(divide_ints(self, IR_REM, a, b));
    if (has_estimate(a.kind) || has_estimate(b.kind))
        return unless_large(self, ir_unary(program, IR_NOT, divides_as_ints(self, a, b)), rest, a, b);
    number none = {.kind = NUMBER_ROUNDED,
                   .bits = ir_int(program, 0),
                   .real = ir_constant(program, GPUC_F32, (scalar){.real = NAN})};
    return is_positive ? rest : select_number(self, ir_with(program, IR_EQ, bits_of(self, b), 0), none, rest);
}

// Exact while the quotient is. One that was rounded up to a whole number leaves the wrong sign, which is then mended.
static ir_node *remainder_on_host(ir_program *program, ir_node *a, ir_node *b) {
    ir_node *size = ir_unary(program, IR_ABS, a), *modulus = ir_unary(program, IR_ABS, b);
    ir_node *quotient = ir_unary(program, IR_TRUNC, ir_binary(program, IR_DIV, size, modulus));
    if (!ir_decide(program, ir_binary(program, IR_AND, magnitude_below(program, quotient, 0x1p52),
                                      magnitude_below(program, b, INFINITY))))
        return NULL;
    ir_node *rest = ir_compute(program, IR_FMA, GPUC_F64, ir_unary(program, IR_NEG, quotient), modulus, size);
    rest = ir_select(program, ir_with(program, IR_LT, rest, 0), ir_binary(program, IR_ADD, rest, modulus), rest);
    return ir_select(program, ir_with(program, IR_LT, a, 0), ir_unary(program, IR_NEG, rest), rest);
}

// Dividing by a power of two is exact, so x % 1 and x % 2 need no more than this.
static ir_node *remainder_of_floats(lowerer *self, number a, number b) {
    ir_program *program = self->program;
    ir_node *reals[] = {real_of(self, a, GPUC_F32), real_of(self, b, GPUC_F32)};
    double modulus;
    if (!is_constant(b, &modulus) || modulus < 1 || modulus > 0x1p64 || frexp(modulus, &(int){0}) != 0.5)
        return call_service(self, SERVICE_REMAINDER, reals).parts[0];
    ir_node *scaled =
        ir_binary(program, IR_MUL, reals[0], ir_constant(program, GPUC_F32, (scalar){.real = 1 / modulus}));
    return ir_binary(program, IR_SUB, reals[0],
                     ir_binary(program, IR_MUL, ir_unary(program, IR_TRUNC, scaled), reals[1]));
}

number remainder_of(lowerer *self, number a, number b) {
    ir_program *program = self->program;
    bool are_ints = a.kind <= NUMBER_INT && b.kind <= NUMBER_INT;
    ir_node *on_host = is_on_host(a) && is_on_host(b) && !are_ints
                           ? remainder_on_host(program, real_of(self, a, GPUC_F64), real_of(self, b, GPUC_F64))
                           : NULL;
    if (on_host)
        return is_whole(a) && is_whole(b) ? whole_from_real(self, on_host) : float_number(on_host);
    if (is_whole(a) && is_whole(b))
        return remainder_of_wholes(self, narrow_on_host(self, a), narrow_on_host(self, b));
    number rest = float_number(remainder_of_floats(self, a, b));
    if (!has_more_bits(a) && !has_more_bits(b))
        return rest;
    ir_node *are_exact = ir_binary(program, IR_AND, magnitude_below(program, real_of(self, a, GPUC_F32), 0x1p24),
                                   magnitude_below(program, real_of(self, b, GPUC_F32), 0x1p24));
    ir_node *is_large = ir_unary(program, IR_NOT, are_exact);
    exact_bits(self, a, &is_large);
    exact_bits(self, b, &is_large);
    return unless_large(self, is_large, rest, a, b);
}
