// The numbers of the GPU.js form.
//
// JavaScript has one type, a double. Devices are fast only on floats and ints, so lowering keeps track of what it knows
// of each number, and uses the cheapest form that is exact for whole numbers within int32. A number that may have left
// that range is computed both ways, and dead-code removal drops the way that nothing reads.
#ifndef COMPILER_LOWER_NUMBERS_H
#define COMPILER_LOWER_NUMBERS_H

#include "compiler/analysis/range.h"
#include "compiler/lower/lowerer.h"

// Arithmetic on the host is done in double, as JavaScript's is, so `real` may be a host double.
typedef struct number {
    number_kind kind;
    ir_node *bits, *real;
    bool is_exact; // a whole number whose float is no mere estimate

    // What a float came from, while that may still give its low bits or its floor exactly.
    ir_op op;
    ir_node *left, *right; // handles
    int source_count;
} number;

// ---- Making numbers (numbers.c)
//
// A cell holds a *handle*: the number's one node if that says all, or else a stand-in that is never part of a program.

number number_of(ir_node *handle);
ir_node *handle_of(lowerer *self, number held);

static inline bool is_whole(number of) {
    return of.kind <= NUMBER_ROUNDED;
}

static inline bool has_estimate(number_kind kind) {
    return kind == NUMBER_WHOLE || kind == NUMBER_ROUNDED;
}

// Of what a sum or the like makes of two whole numbers, if that may not be an int.
static inline number_kind whole_kind(number a, number b) {
    return a.kind == NUMBER_ROUNDED || b.kind == NUMBER_ROUNDED ? NUMBER_ROUNDED : NUMBER_WHOLE;
}

number int_number(ir_node *bits);
number float_number(ir_node *real);
number literal_number(lowerer *self, double amount);
number whole_from_real(lowerer *self, ir_node *real); // which has no fraction
number adopted_number(lowerer *self, ir_node *plain); // of any type that the C form has

// ---- Reading them

bool is_on_host(number of);
gpuc_dtype precision_for(number a, number b); // double if both are on the host
bool is_host_float(number of);                // a double, which may yet be whole
bool is_constant(number of, double *amount);
bool fits_float(number of);    // exactly, as far as lowering can tell
bool has_more_bits(number of); // than its float holds, perhaps

// These take F64 only for a number on the host.
ir_node *estimate_of(lowerer *self, number of, gpuc_dtype precision); // within 2^31 of it, and cheap
ir_node *real_of(lowerer *self, number of, gpuc_dtype precision);     // the nearest

ir_node *fits_int(lowerer *self, number whole);
ir_node *truth_of(lowerer *self, number of);
ir_node *bits_of(lowerer *self, number of);           // JavaScript's ToInt32
ir_node *bits_if_finite(lowerer *self, number whole); // the same, for less, unless it is infinite or NaN

// The low 32 bits, which are right if `*all_whole` holds. It is narrowed to say so.
ir_node *exact_bits(lowerer *self, number of, ir_node **all_whole);

ir_node *magnitude_below(ir_program *program, ir_node *real, double limit); // false for NaN

range any_int(ir_program *program);
range interval_of(lowerer *self, ir_node *bits);                           // of an int; any if nothing is known
range interval_of_result(ir_program *program, ir_op op, range a, range b); // add, sub or mul

// These ask the host, so each may make a variant.
number narrow_on_host(lowerer *self, number of);     // to an int, if it is one
number whole_if_host_says(lowerer *self, number of); // of a host float

// As a typed array would hold it. The node has the type that `dtype` is computed as.
ir_node *store_as(lowerer *self, number of, gpuc_dtype dtype);

// ---- Where numbers meet, after a branch, round a loop or in an array (meetings.c)

// JavaScript cannot tell 2.0 from 2, which matters where a float of the call's meets a whole number of the thread's.
number as_partner(lowerer *self, number own, number other);

number_kind joint_kind(number a, number b);
number_kind kind_to_hold(number_kind least, number held);

// A number as one or two nodes of a kind that can hold it, and back. The second takes them from the list's start.
void add_parts(lowerer *self, ir_list *parts, number of, number_kind kind);
number take_parts(ir_list *parts, number_kind kind);

number select_number(lowerer *self, ir_node *condition, number then, number otherwise);

// Notes that a place whose kind was guessed is given this number.
void learn_kind(lowerer *self, lesson *learnt, number_kind guessed, number given);

// ---- Operations (script_arithmetic.c, script_comparison.c, script_division.c)

number combine_numbers(lowerer *self, ir_op op, number a, number b); // add, sub or mul
ir_node *compare_numbers(lowerer *self, ir_op op, number a, number b);
number extreme_of(lowerer *self, ir_op op, number a, number b); // min or max
number round_number(lowerer *self, ir_op op, number of);
number divide_numbers(lowerer *self, number a, number b);
number whole_quotient(lowerer *self, ir_op rounding, number a, number b);
number remainder_of(lowerer *self, number a, number b);

#endif
