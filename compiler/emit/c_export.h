// A whole plan as one C file that needs no gpuc library. docs/export.md describes it for its user.
#ifndef COMPILER_EMIT_C_EXPORT_H
#define COMPILER_EMIT_C_EXPORT_H

#include "compiler/compiler.h"
#include "compiler/ir/ir.h"

// The call to compile in place of the one that was given: its tensors are contiguous, and the numbers that are passed
// to parameters may change.
const kernel_call *c_export_call(compile_job *job, const kernel_source *source, const kernel_call *given);

// `program` was scheduled for such a call. `samples` has for each input its elements in row-major order, which become
// the default of the file's main(), or NULL.
const char *c_export(ir_program *program, const kernel_source *source, const kernel_call *call,
                     const void *const *samples);

#endif
