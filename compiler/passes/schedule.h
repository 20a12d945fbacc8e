// The scheduler: from the unscheduled IR to launches that a device can run.
#ifndef COMPILER_PASSES_SCHEDULE_H
#define COMPILER_PASSES_SCHEDULE_H

#include "compiler/call.h"
#include "compiler/ir/ir.h"

// Afterwards each launch is a one-axis `grid` whose body ends with a one-axis `workgroup` of constant size. No other
// parallel loop is left, and every access has one offset, which counts elements from the start of the storage.
void schedule(ir_program *program, const kernel_call *call);

// Only as much as it takes to tell how long the loops are, and what code the call's numbers leave.
void simplify_for_call(ir_program *program, const kernel_call *call);

#endif
