#ifndef COMPILER_ANALYSIS_DESCRIBE_H
#define COMPILER_ANALYSIS_DESCRIBE_H

#include "compiler/description.h"
#include "compiler/ir/ir.h"

// Describes an unscheduled program, for the very call that it was lowered for. A loop that is not yet a `for`
// is taken to have no end.
void describe_program(ir_program *program, call_description *description);

#endif
