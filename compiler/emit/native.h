// C to shared objects, with the system's C compiler.
#ifndef COMPILER_EMIT_NATIVE_H
#define COMPILER_EMIT_NATIVE_H

#include "compiler/job.h"
#include "compiler/target.h"

// Whether there is a C compiler to run: $GPUC_CC, or else cc, gcc or clang.
bool native_has_compiler(void);

// Builds the sources side by side, into objects in the job's arena. A compiler that is missing or fails abandons the
// job, and no file is left behind either way. Those of a huge kernel are optimised less.
gpuc_code *native_compile(compile_job *job, const target *limits, const char *const *sources, int count, bool is_huge);

#endif
