// Makes the numbers of the GPU.js form, and reads them as ints, floats and truths.
#include "compiler/lower/numbers.h"

#include <math.h>

// ---- Handles

typedef struct stand_in {
    ir_node handle; // it has no type, so the verifier would refuse it
    number held;
} stand_in;

number int_number(ir_node *bits) {
    return (number){.kind = bits->type == GPUC_BOOL ? NUMBER_TRUTH : NUMBER_INT, .bits = bits};
}

number float_number(ir_node *real) {
    return (number){.kind = NUMBER_FLOAT, .real = real};
}

number number_of(ir_node *handle) {
    if (handle->type == GPUC_DTYPE_AUTO)
        return ((stand_in *)handle)->held;
    return handle->type == GPUC_F32 ? float_number(handle) : int_number(handle);
}

ir_node *handle_of(lowerer *self, number held) {
    if (held.kind <= NUMBER_INT)
        return held.bits;
    if (held.kind == NUMBER_FLOAT && !held.left && held.real->type == GPUC_F32)
        return held.real;
    stand_in *made = NEW(self->job, stand_in);
    *made = (stand_in){.handle = {.op = IR_PROOF, .region = self->program->current}, .held = held};
    return &made->handle;
}

// ---- Making numbers

static ir_node *real_constant(ir_program *program, const ir_node *like, double amount) {
    return ir_constant(program, like->type, (scalar){.real = amount});
}

static ir_node *is_below(ir_program *program, ir_node *real, double limit) {
    return ir_binary(program, IR_LT, real, real_constant(program, real, limit));
}

ir_node *magnitude_below(ir_program *program, ir_node *real, double limit) {
    return is_below(program, ir_unary(program, IR_ABS, real), limit);
}

// The low 32 bits of its whole part. Every step is exact, and what is not finite gives 0.
static ir_node *wrap_real(ir_program *program, ir_node *real) {
    ir_node *whole = real->type == GPUC_F32 ? real : ir_unary(program, IR_TRUNC, real);
    ir_node *turns =
        ir_unary(program, IR_RINT, ir_binary(program, IR_MUL, whole, real_constant(program, real, 0x1p-32)));
    ir_node *centred =
        ir_binary(program, IR_SUB, whole, ir_binary(program, IR_MUL, turns, real_constant(program, real, 0x1p32)));
    ir_node *bits = ir_select(program, is_below(program, centred, 0x1p31), ir_convert(program, GPUC_I32, centred),
                              ir_int(program, INT32_MIN));
    return ir_select(program, magnitude_below(program, real, 0x1p85), bits, ir_int(program, 0));
}

number whole_from_real(lowerer *self, ir_node *real) {
    ir_program *program = self->program;
    bool is_finite = ir_on_host(real) && ir_decide(program, magnitude_below(program, real, INFINITY));
    number_kind kind = is_finite ? NUMBER_WHOLE : NUMBER_ROUNDED;
    return narrow_on_host(self, (number){kind, wrap_real(program, real), real, .is_exact = real->type == GPUC_F32});
}

// As ints have no negative zero, that one stays a float.
static ir_node *has_int_form(ir_program *program, ir_node *real) {
    ir_node *bits = ir_compute(program, IR_BITCAST, GPUC_I64, real, NULL, NULL);
    return ir_binary(program, IR_AND, ir_binary(program, IR_EQ, real, ir_unary(program, IR_TRUNC, real)),
                     ir_with(program, IR_NE, bits, INT64_MIN));
}

number whole_if_host_says(lowerer *self, number of) {
    return ir_decide(self->program, has_int_form(self->program, of.real)) ? whole_from_real(self, of.real) : of;
}

// One that is too large for a float to hold may be whole, and asking costs ordinary floats no variants.
static number adopted_double(lowerer *self, ir_node *real) {
    bool is_small = ir_decide(self->program, magnitude_below(self->program, real, 0x1p24));
    return is_small ? float_number(real) : whole_if_host_says(self, float_number(real));
}

number narrow_on_host(lowerer *self, number of) {
    bool is_int = has_estimate(of.kind) && is_on_host(of) && ir_decide(self->program, fits_int(self, of));
    return is_int ? int_number(of.bits) : of;
}

number literal_number(lowerer *self, double amount) {
    ir_node *real = ir_constant(self->program, GPUC_F64, (scalar){.real = amount});
    return amount == trunc(amount) ? whole_from_real(self, real) : float_number(real);
}

number adopted_number(lowerer *self, ir_node *plain) {
    ir_program *program = self->program;
    gpuc_dtype real_type = ir_on_host(plain) ? GPUC_F64 : GPUC_F32;
    if (plain->type == GPUC_BOOL || plain->type == GPUC_I32)
        return int_number(plain);
    if (plain->type == GPUC_F64 && ir_on_host(plain))
        return adopted_double(self, plain);
    if (dtype_is_float(plain->type))
        return float_number(ir_convert(program, GPUC_F32, plain));
    ir_node *bits = ir_convert(program, GPUC_I32, plain);
    if (plain->op == IR_LOAD && dtypes[plain->array->dtype].size < 4)
        return int_number(bits);
    return (number){.kind = NUMBER_WHOLE, .bits = bits, .real = ir_convert(program, real_type, plain)};
}

// ---- What is known of them

bool is_on_host(number of) {
    return (!of.bits || ir_on_host(of.bits)) && (!of.real || ir_on_host(of.real));
}

gpuc_dtype precision_for(number a, number b) {
    return is_on_host(a) && is_on_host(b) ? GPUC_F64 : GPUC_F32;
}

bool is_host_float(number of) {
    return of.kind == NUMBER_FLOAT && of.real->type == GPUC_F64;
}

bool is_constant(number of, double *amount) {
    const ir_node *node = of.real ? of.real : of.bits;
    if (node->op != IR_CONSTANT || (of.bits && of.bits->op != IR_CONSTANT))
        return false;
    *amount = of.real ? node->value.real : (double)node->value.integer;
    return true;
}

// JavaScript itself has lost the low bits past 2^53.
bool fits_float(number of) {
    double amount;
    if (of.kind == NUMBER_TRUTH || of.kind == NUMBER_FLOAT || of.is_exact)
        return true;
    return is_constant(of, &amount) && (!(fabs(amount) < 0x1p53) || amount == (double)(float)amount);
}

bool has_more_bits(number of) {
    return !fits_float(of) || (of.left && of.op != IR_DIV);
}

// A hash of the call's numbers could be anything, so asking how large it is would only multiply the variants.
static bool is_hash(const ir_node *host, int depth) {
    for (int i = 0; i < host->operands.count && depth > 0; i++)
        if (is_hash(ir_operand(host, i), depth - 1))
            return true;
    return host->op == IR_XOR;
}

range any_int(ir_program *program) {
    return (range){ir_number(program, GPUC_I64, INT32_MIN), ir_number(program, GPUC_I64, INT32_MAX)};
}

range interval_of(lowerer *self, ir_node *bits) {
    enum {
        DEEPEST_HASH = 4
    };
    ir_program *program = self->program;
    range known = ir_on_host(bits) && is_hash(bits, DEEPEST_HASH) ? (range){0} : range_of(program, bits);
    return known.low ? known : any_int(program);
}

range interval_of_result(ir_program *program, ir_op op, range a, range b) {
    if (op != IR_MUL)
        return (range){ir_binary(program, op, a.low, op == IR_SUB ? b.high : b.low),
                       ir_binary(program, op, a.high, op == IR_SUB ? b.low : b.high)};
    range all = {0};
    for (int corner = 0; corner < 4; corner++) {
        ir_node *at = ir_binary(program, op, corner & 1 ? a.high : a.low, corner & 2 ? b.high : b.low);
        all = corner == 0 ? (range){at, at}
                          : (range){ir_binary(program, IR_MIN, all.low, at), ir_binary(program, IR_MAX, all.high, at)};
    }
    return all;
}

// ---- Reading them

ir_node *estimate_of(lowerer *self, number of, gpuc_dtype precision) {
    return ir_convert(self->program, precision, of.real ? of.real : of.bits);
}

// Whether it may have been through a loop. That is assumed of one whose history takes more than the budget to read.
static bool may_have_drifted(const ir_node *real, int *budget) {
    if (ir_on_host(real) || !dtype_is_float(real->type))
        return false;
    if (real->op == IR_LOAD)
        return !ir_array_is_buffer(real->array);
    if (!(ir_ops[real->op].flags & PURE) || --*budget < 0)
        return true;
    for (int i = 0; i < real->operands.count; i++)
        if (may_have_drifted(ir_operand(real, i), budget))
            return true;
    return false;
}

// Its bits differ from it by a multiple of 2^32, so they are near its estimate only if that multiple is 0.
ir_node *fits_int(lowerer *self, number whole) {
    enum {
        LONGEST_HISTORY = 64
    };
    ir_program *program = self->program;
    if (whole.kind < NUMBER_WHOLE)
        return ir_bool(program, true);
    if (whole.is_exact)
        return ir_binary(program, IR_AND,
                         ir_binary(program, IR_LE, real_constant(program, whole.real, -0x1p31), whole.real),
                         is_below(program, whole.real, 0x1p31));
    self->estimates_tested += may_have_drifted(whole.real, &(int){LONGEST_HISTORY});
    ir_node *gap = ir_binary(program, IR_SUB, whole.real, ir_convert(program, whole.real->type, whole.bits));
    return magnitude_below(program, gap, 0x1p31);
}

ir_node *real_of(lowerer *self, number of, gpuc_dtype precision) {
    ir_program *program = self->program;
    ir_node *estimate = estimate_of(self, of, precision);
    if (!has_estimate(of.kind) || of.is_exact || of.real->type == GPUC_F64)
        return estimate;
    return ir_select(program, fits_int(self, of), ir_convert(program, precision, of.bits), estimate);
}

ir_node *truth_of(lowerer *self, number of) {
    ir_program *program = self->program;
    ir_node *has_bits = of.bits ? ir_convert(program, GPUC_BOOL, of.bits) : NULL;
    if (of.kind <= NUMBER_INT)
        return has_bits;
    ir_node *has_size =
        ir_binary(program, IR_LT, real_constant(program, of.real, 0), ir_unary(program, IR_ABS, of.real));
    bool is_estimate = has_estimate(of.kind) && !of.is_exact;
    return is_estimate ? ir_select(program, fits_int(self, of), has_bits, has_size) : has_size;
}

ir_node *bits_if_finite(lowerer *self, number whole) {
    return ir_convert(self->program, GPUC_I32, whole.bits);
}

ir_node *exact_bits(lowerer *self, number of, ir_node **all_whole) {
    ir_program *program = self->program;
    if (is_whole(of))
        return bits_if_finite(self, of);
    if (of.left && of.op != IR_DIV) {
        ir_node *left = exact_bits(self, number_of(of.left), all_whole);
        if (of.op == IR_ABS) {
            ir_node *operand = number_of(of.left).real;
            REQUIRE(self->job, operand);
            return ir_select(program, is_below(program, operand, 0), ir_unary(program, IR_NEG, left), left);
        }
        return ir_binary(program, of.op, left, of.right ? exact_bits(self, number_of(of.right), all_whole) : NULL);
    }
    ir_node *has_no_fraction = ir_binary(program, IR_EQ, of.real, ir_unary(program, IR_TRUNC, of.real));
    *all_whole = ir_binary(program, IR_AND, *all_whole, has_no_fraction);
    return of.bits ? of.bits : bits_of(self, of);
}

ir_node *bits_of(lowerer *self, number of) {
    ir_program *program = self->program;
    if (of.kind == NUMBER_ROUNDED && !of.is_exact)
        return ir_select(program, magnitude_below(program, of.real, INFINITY), of.bits, ir_int(program, 0));
    if (of.bits)
        return ir_convert(program, GPUC_I32, of.bits);
    if (!of.left)
        return wrap_real(program, of.real);
    if (of.op == IR_DIV)
        return whole_quotient(self, IR_TRUNC, number_of(of.left), number_of(of.right)).bits; // 0 unless it is finite
    ir_node *all_whole = magnitude_below(program, of.real, INFINITY);
    ir_node *exact = exact_bits(self, of, &all_whole);
    return ir_select(program, all_whole, exact, wrap_real(program, of.real));
}

// The number nearest the estimate that has these bits, as a double or a long.
static ir_node *widen_whole(lowerer *self, number whole, gpuc_dtype precision) {
    ir_program *program = self->program;
    ir_node *gap = ir_binary(program, IR_SUB, whole.real, ir_convert(program, whole.real->type, whole.bits));
    ir_node *turns = ir_unary(program, IR_RINT, ir_binary(program, IR_MUL, gap, real_constant(program, gap, 0x1p-32)));
    ir_node *high = ir_with(program, IR_MUL, lower_conversion(self, turns, precision), INT64_C(1) << 32);
    ir_node *wide = ir_binary(program, IR_ADD, high, ir_convert(program, precision, whole.bits));
    if (whole.kind == NUMBER_WHOLE)
        return wide;
    return ir_select(program, magnitude_below(program, whole.real, INFINITY), wide,
                     lower_conversion(self, whole.real, precision));
}

ir_node *store_as(lowerer *self, number of, gpuc_dtype dtype) {
    if (dtype == GPUC_BOOL)
        return truth_of(self, of);
    if (dtypes[dtype].size < 8)
        return lower_conversion(self, dtype_is_float(dtype) ? real_of(self, of, GPUC_F32) : bits_of(self, of), dtype);
    if (has_estimate(of.kind))
        return lower_conversion(self, widen_whole(self, of, dtype == GPUC_F64 ? GPUC_F64 : GPUC_I64), dtype);
    return lower_conversion(self, of.real ? of.real : of.bits, dtype);
}
