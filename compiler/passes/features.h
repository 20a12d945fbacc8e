// The passes that fit a launch to what its target can do, each described at the top of its file.
#ifndef COMPILER_PASSES_FEATURES_H
#define COMPILER_PASSES_FEATURES_H

#include "compiler/ir/copy.h"

void multiply_on_matrix_units(ir_program *program);
void lower_subgroups(ir_program *program);
void record_prints(ir_program *program);

#endif
