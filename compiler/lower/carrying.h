// What carrying.c and suppositions.c share.
#ifndef COMPILER_LOWER_CARRYING_H
#define COMPILER_LOWER_CARRYING_H

#include "compiler/lower/numbers.h"

struct carried_cell {
    cell *held;
    lesson *learnt; // NULL unless it holds a number of the GPU.js form
    number_kind kind;

    // Of an int: before the loop, as a trip begins, and as one ends that did not break or return.
    ir_node *initial, *carried, *onward;
    range tested;     // the ends that the test gives
    range premise;    // where it must be, before the test, for those to hold; either end may be missing
    bool is_supposed; // that the premise and its other ends hold
    range total;      // how far it drifts, if that is known
};

// The builder is at the start of the body. `test` is NULL unless each trip begins with one.
void suppose_ranges(lowerer *self, ir_node *loop, carried_list list, const term *test);

// At the end of the body. What was wrongly supposed is learnt.
void check_suppositions(lowerer *self, carried_list list);

// `result` is the int that the loop leaves in the cell, which still holds the body's last value.
void bound_result(lowerer *self, const carried_cell *next, ir_node *result);

#endif
