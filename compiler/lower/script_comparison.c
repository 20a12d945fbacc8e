// JavaScript's comparisons, Math.min and Math.max, which are exact for whole numbers that a float cannot tell apart.
#include "compiler/lower/numbers.h"

#include <math.h>

static bool is_exact_in_float(lowerer *self, number of) {
    if (of.kind > NUMBER_INT)
        return fits_float(of);
    ir_program *program = self->program;
    range known = interval_of(self, of.bits);
    return !ir_exceeds(program, ir_binary(program, IR_MAX, known.high, ir_unary(program, IR_NEG, known.low)), 1 << 24);
}

// What was rounded from a float is cheapest as a float, as long as the other loses nothing by that.
static bool meet_as_floats(lowerer *self, number a, number b) {
    return (a.is_exact || b.is_exact) && is_exact_in_float(self, a) && is_exact_in_float(self, b);
}

static ir_node *compare_wholes(lowerer *self, ir_op op, number a, number b) {
    ir_program *program = self->program;
    if (a.kind <= NUMBER_INT && b.kind <= NUMBER_INT)
        return ir_binary(program, op, bits_of(self, a), bits_of(self, b));
    if (meet_as_floats(self, a, b))
        return ir_binary(program, op, real_of(self, a, GPUC_F32), real_of(self, b, GPUC_F32));
    number gap = combine_numbers(self, IR_SUB, a, b);
    return ir_select(program, fits_int(self, gap), ir_with(program, op, gap.bits, 0),
                     ir_binary(program, op, estimate_of(self, a, GPUC_F32), estimate_of(self, b, GPUC_F32)));
}

// A whole number is below 2.5 just when it is below 3, which lets a loop with such a bound be counted.
static number as_bound(lowerer *self, number bound, number other, bool rounds_up) {
    if (!is_whole(other) || !is_on_host(bound))
        return bound;
    return narrow_on_host(self, round_number(self, rounds_up ? IR_CEIL : IR_FLOOR, bound));
}

ir_node *compare_numbers(lowerer *self, ir_op op, number a, number b) {
    ir_program *program = self->program;
    if (op == IR_LT || op == IR_LE) {
        a = as_bound(self, a, b, op == IR_LE);
        b = as_bound(self, b, a, op == IR_LT);
    }
    gpuc_dtype precision = precision_for(a, b);
    if (is_whole(a) && is_whole(b) && (precision == GPUC_F32 || (!a.real && !b.real)))
        return compare_wholes(self, op, a, b);
    ir_node *by_reals = ir_binary(program, op, real_of(self, a, precision), real_of(self, b, precision));
    double amount;
    bool is_plain = (is_constant(a, &amount) || is_constant(b, &amount)) && fabs(amount) < 0x1p24;
    if (is_plain || precision == GPUC_F64 || !a.bits || !b.bits)
        return by_reals;
    ir_node *are_level = ir_binary(program, IR_EQ, real_of(self, a, precision), real_of(self, b, precision));
    ir_node *gap = ir_binary(program, IR_SUB, bits_of(self, a), bits_of(self, b));
    return ir_select(program, are_level, ir_with(program, op, gap, 0), by_reals);
}

// A NaN wins, and has no bits.
number extreme_of(lowerer *self, ir_op op, number a, number b) {
    ir_program *program = self->program;
    a = narrow_on_host(self, a);
    b = narrow_on_host(self, b);
    if (a.kind <= NUMBER_INT && b.kind <= NUMBER_INT)
        return int_number(ir_binary(program, op, bits_of(self, a), bits_of(self, b)));
    gpuc_dtype precision = precision_for(a, b);
    ir_node *real = ir_binary(program, op, real_of(self, a, precision), real_of(self, b, precision));
    number_kind kind = joint_kind(a, b);
    if (kind >= NUMBER_FLOAT && (precision == GPUC_F64 || (is_exact_in_float(self, a) && is_exact_in_float(self, b))))
        return float_number(real);
    if (meet_as_floats(self, a, b))
        return whole_from_real(self, real);
    ir_node *takes_first = op == IR_MIN ? compare_numbers(self, IR_LT, a, b) : compare_numbers(self, IR_LT, b, a);
    ir_node *bits = ir_select(program, takes_first, bits_of(self, a), bits_of(self, b));
    bits = ir_select(program, ir_unary(program, IR_ISNAN, real), ir_int(program, 0), bits);
    return narrow_on_host(self, (number){.kind = kind, .bits = bits, .real = real});
}
