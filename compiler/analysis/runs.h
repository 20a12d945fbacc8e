// Finds *runs*: accesses to neighbouring elements that one thread makes under one guard, and that can be one aligned
// access of up to 16 bytes. It is for launches whose indexes have become offsets.
#ifndef COMPILER_ANALYSIS_RUNS_H
#define COMPILER_ANALYSIS_RUNS_H

#include "compiler/ir/ir.h"

enum {
    SHORTEST_RUN = 4, // elements
    LONGEST_RUN_BYTES = 16,
};

typedef struct access_run {
    ir_list accesses;      // in order of offset; their count is a power of two that divides the first offset
    const ir_node *leader; // where all can be made: the earliest of loads, and the latest of stores
} access_run;

// For each node by id, its run or NULL. What is assumed of strides and offsets becomes guards.
const access_run **find_runs(ir_program *program, const ir_node *launch);

// How many elements into its run an access is.
int place_in_run(const access_run *run, const ir_node *access);

// The bytes that an element takes in memory, which is a word in scratch arrays even if its type is narrower.
static inline int stored_bytes(const ir_array *array) {
    return dtypes[array->dtype].size < 4 && !ir_array_is_buffer(array) ? 4 : dtypes[array->dtype].size;
}

#endif
