// Combines the partial results of the lanes that shared a reduction. The tree is fixed, so the bits are repeatable.
#ifndef COMPILER_PASSES_COMBINE_H
#define COMPILER_PASSES_COMBINE_H

#include "compiler/analysis/reduction.h"

// A workgroup of `size` threads, in which each `lanes` neighbours share their loops. Both are powers of two.
typedef struct lane_team {
    int size, lanes;
    ir_node *thread, *lane;
} lane_team;

// The most shared memory that it takes on a GPU, for each thread and each value of a partial result.
enum {
    COMBINING_BYTES = 10
};

// Every thread of the workgroup must arrive, and each gets the whole of its own lanes' results.
ir_list combine_lanes(ir_program *program, const lane_team *team, const reduction *reduced, ir_list partial);

#endif
