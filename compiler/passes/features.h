// The passes that fit a launch to what its target can do, each described at the top of its file.
#ifndef COMPILER_PASSES_FEATURES_H
#define COMPILER_PASSES_FEATURES_H

#include "compiler/ir/copy.h"

void multiply_on_matrix_units(ir_program *program);
void converge_at_barriers(ir_program *program);
void lower_subgroups(ir_program *program);
void record_prints(ir_program *program);

// Refuses a launch that a pass has taken past the target's shared memory, for the sake of the node `cause`.
void require_shared_room(ir_program *program, const ir_node *launch, const ir_node *cause, const char *what);

#endif
