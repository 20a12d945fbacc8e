// The helpers that were added to a context, as text. Each new kernel parses them after its own source.
#ifndef RUNTIME_FUNCTIONS_H
#define RUNTIME_FUNCTIONS_H

#include "compiler/source_text.h"

#include <stddef.h>

// Starts zeroed.
typedef struct added_functions {
    source_text *newest;
    size_t bytes;
} added_functions;

void functions_close(added_functions *functions);

#endif
