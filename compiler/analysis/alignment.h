// Which powers of two divide an integer, in terms of the call's numbers.
#ifndef COMPILER_ANALYSIS_ALIGNMENT_H
#define COMPILER_ANALYSIS_ALIGNMENT_H

#include "compiler/ir/ir.h"

enum {
    HIGHEST_POWER = 7 // that can be asked about, which is enough for all the lanes of a processor's workgroup
};

typedef struct alignment {
    ir_program *program;
    ir_node **proofs; // by id and power
} alignment;

alignment new_alignment(ir_program *program, const ir_node *launch);

// A host bool under which two to this power divides a value of the launch.
ir_node *proof_of_alignment(alignment *self, int power, ir_node *value);

int trailing_zeros(uint64_t bits, int most);

#endif
