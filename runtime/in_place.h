// Calls that write into tensors that exist: destinations, and the `out` parameters of void kernels.
#ifndef RUNTIME_IN_PLACE_H
#define RUNTIME_IN_PLACE_H

#include "runtime/arguments.h"

// As call_queue(), but the call acts as if it read its inputs before it wrote anything, whatever they overlap.
gpuc_tensor *call_queue_in_place(gpuc_kernel *kernel, bound_call *bound);

// Whether they may have a byte in common. Either may be NULL.
bool tensors_overlap(const gpuc_tensor *a, const gpuc_tensor *b);

// Queues a copy between tensors of one type and shape that do not overlap.
gpuc_status tensor_copy(gpuc_tensor *from, gpuc_tensor *to);

#endif
