// Finds the loads of a sliding window: those that the next thread along some axis makes too.
#ifndef COMPILER_ANALYSIS_OVERLAP_H
#define COMPILER_ANALYSIS_OVERLAP_H

#include "compiler/analysis/dependence.h"

// For each load outside any branch, and on a processor outside any loop, by id, the axes along which that is so.
const sources *find_overlaps(ir_program *program, const dependence *known);

#endif
