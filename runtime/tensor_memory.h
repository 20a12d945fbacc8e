// What the library itself needs of the ways in which a tensor can hold memory.
#ifndef RUNTIME_TENSOR_MEMORY_H
#define RUNTIME_TENSOR_MEMORY_H

#include "runtime/tensor.h"

// A tensor of that kind over row-major elements, if the device can use them where they lie; otherwise a copy of them.
gpuc_tensor *tensor_over_host(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, void *data,
                              gpuc_memory_kind kind);

#endif
