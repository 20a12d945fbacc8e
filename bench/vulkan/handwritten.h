// A case's hand-written GLSL shader, run on the same back end with none of the compiler or the runtime above it.
#ifndef BENCH_HANDWRITTEN_H
#define BENCH_HANDWRITTEN_H

#include "bench/vulkan/problem.h"

typedef struct handwritten handwritten;

// The shader has the sizes as constants, and whichever workgroup size proves fastest. Each of its threads gives
// `per_thread` elements.
handwritten *handwritten_create(const problem *task, size_t per_thread);
void handwritten_destroy(handwritten *self);

double handwritten_error(handwritten *self);
contender handwritten_contender(handwritten *self);

#endif
