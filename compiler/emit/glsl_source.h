// A user's source in GLSL: what it may not hold, and how it joins a shader that has names of its own.
#ifndef COMPILER_EMIT_GLSL_SOURCE_H
#define COMPILER_EMIT_GLSL_SOURCE_H

#include "compiler/job.h"

typedef struct glsl_source glsl_source;

// Any text can be read, though it may not compile. `first_line` is what the job calls its first line.
glsl_source *glsl_source_read(compile_job *job, const char *glsl, int first_line);

// Reports whatever would let its functions do more than compute from their arguments, or would break the compiler.
void glsl_source_check(const glsl_source *self);

bool glsl_source_has_loop(const glsl_source *self);
bool glsl_source_has_double(const glsl_source *self);

// Where a compiler's message about one of its lines should point: at the word that the message quotes, if it does.
position glsl_source_locate(const glsl_source *self, int line, const char *message);

// Appends it to the shader in the job's scratch text, with its own line numbers. Its global variables become constants,
// its macros end with it, and any name that the shader has already declared is changed.
void glsl_source_paste(glsl_source *self);

// What one of its functions is called since it was pasted.
const char *glsl_source_name(const glsl_source *self, const char *name);

#endif
