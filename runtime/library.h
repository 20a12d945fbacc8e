// What operators need beyond the public API.
#ifndef RUNTIME_LIBRARY_H
#define RUNTIME_LIBRARY_H

#include "runtime/resident.h"

#include <gpuc.h>

// The kernel `name` of an embedded source, created on first use and owned by the context. `file` is for messages. All
// three strings are static. The kernel is shared, so a caller passes call options and leaves its settings alone.
gpuc_kernel *library_kernel(gpuc_context *context, const char *source, const char *file, const char *name);

// Gives the kernel, whose calls from now on share variants only with those made under the same key. So each layer of a
// model has a baked variant. A key is for speed alone, and should leave out what changes from run to run of one layer.
gpuc_kernel *library_for_layer(gpuc_kernel *kernel, uint64_t key);

// Has gpuc_close() destroy it, before any function, graph, kernel or tensor, unless it has called resident_leave().
void library_adopt(gpuc_context *context, resident *adopted);

#endif
