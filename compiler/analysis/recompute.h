// Finds the values that are functions of indexes alone, so that any thread can compute them on behalf of any other.
#ifndef COMPILER_ANALYSIS_RECOMPUTE_H
#define COMPILER_ANALYSIS_RECOMPUTE_H

#include "compiler/ir/copy.h"

// By id.
const bool *find_recomputable(ir_program *program, const ir_node *launch);

static inline bool is_recomputable(const bool *found, const ir_node *value) {
    return ir_on_host(value) || found[value->id];
}

// Copies such a value, and first whatever it needs that has no copy yet. Its indexes must have been mapped.
ir_node *recompute(ir_copier *copier, ir_node *value);

#endif
