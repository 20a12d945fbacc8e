// Some schedules run a thread's code more than once: in every lane of a workgroup, or in two blocks that overlap at an
// edge. Only one of those copies may be seen to have run, so the others are *masked*.
#ifndef COMPILER_PASSES_MASK_H
#define COMPILER_PASSES_MASK_H

#include "compiler/passes/passes.h"

// Whether it would show if the launch's threads ran twice: they print, or use an array that the caller sees change.
bool must_run_once(const ir_node *launch);

// A masked copy reads zeros from such an array. This tells whether the loops would be none the worse for that.
bool loops_bear_masks(ir_program *program, const dependence *known);

// For a rewriter: if the node reaches outside its thread, copies it to act only where `is_wanted` holds.
bool copy_masked(ir_copier *copier, ir_node *node, ir_node *is_wanted);

#endif
