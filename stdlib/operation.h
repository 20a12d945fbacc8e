// What every operator is made of. A public operator checks its operands, runs a function of its own, and ends:
//
//     operation call;
//     return OPERATION_BEGIN(&call, "add", OPERAND(a), OPERAND(b)) ? operation_end(&call, add(a, b)) : NULL;
//
// The inner function may make temporaries freely, and leaves the operator's name out of its messages. It returns a
// tensor that it made, never an operand. NULL flows through every function here that takes a tensor.
#ifndef STDLIB_OPERATION_H
#define STDLIB_OPERATION_H

#include "runtime/shape.h"
#include "support/dtype.h"
#include "support/memory.h"
#include "support/text.h"

// ---- Beginning and ending

typedef struct operand {
    const char *name;
    gpuc_tensor *tensor;
    bool optional; // may be GPUC_NONE; the first operand may not
} operand;

#define OPERAND(tensor) ((operand){#tensor, (tensor), false})
#define OPTIONAL_OPERAND(tensor) ((operand){#tensor, (tensor), true})

typedef struct operation {
    const char *name;
    gpuc_scope scope;
} operation;

// Fails unless the operands are all there and share a context. Otherwise it opens a scope for temporaries.
bool operation_begin(operation *call, const char *name, const operand *operands, size_t count);
#define OPERATION_BEGIN(call, name, ...) \
    operation_begin((call), (name), (operand[]){__VA_ARGS__}, COUNT_OF(((operand[]){__VA_ARGS__})))

// The same for an operator that has no operand.
bool operation_begin_in(operation *call, const char *name, gpuc_context *context);

// Hands the result to the caller's scope and releases the rest. If it is NULL, the error gains the operator's name.
gpuc_tensor *operation_end(operation *call, gpuc_tensor *result);

// Sets the last error, and is NULL.
#define REFUSE(...) (fail(__VA_ARGS__), (gpuc_tensor *)NULL)

// A tensor's shape for a message. It lasts to the end of the expression.
#define SHAPE_OF(tensor) (shape_text(gpuc_tensor_shape(tensor)).chars)

// ---- Calling a kernel

// A function in stdlib/kernels/FILE.gpuc. The caller declares embedded_FILE.
typedef struct kernel_name {
    const char *source, *file, *function;
} kernel_name;

#define KERNEL(file, function) ((kernel_name){embedded_##file, #file ".gpuc", #function})

// It is shared, and the context owns it. NULL flows through.
gpuc_kernel *kernel_in(gpuc_context *context, kernel_name kernel);

// Two parameters of the functions below: an array of values, and its length.
#define ARGUMENTS(...) (gpuc_value[]){__VA_ARGS__}, COUNT_OF(((gpuc_value[]){__VA_ARGS__}))

// `options` may be NULL, and `context` too if the first argument is a tensor. A float that must keep all its digits
// beside doubles has to be a constant.
gpuc_tensor *call_kernel_with(gpuc_context *context, kernel_name kernel, const gpuc_call_options *options,
                              const gpuc_value *arguments, size_t count);
#define CALL_WITH(kernel, options, ...) call_kernel_with(NULL, (kernel), (options), ARGUMENTS(__VA_ARGS__))

// Options for CALL_WITH().
#define CALL_OPTIONS(...) GPUC_OPTIONS(gpuc_call_options, __VA_ARGS__)
#define WITH_CONSTANT(name, value) .constants = (gpuc_value[]){GPUC_NAMED(name, value)}, .constant_count = 1
#define WITH_CONSTANTS(list) .constants = (list), .constant_count = COUNT_OF(list)
#define INTO(tensor) .destinations = (gpuc_value[]){GPUC_VALUE(tensor)}, .destination_count = 1

// The first argument is a tensor. `shape` is NULL where the kernel or broadcasting decides it, and a void kernel's
// `result_type` is GPUC_DTYPE_AUTO.
gpuc_tensor *call_kernel(kernel_name kernel, gpuc_dtype result_type, const gpuc_shape *shape,
                         const gpuc_value *arguments, size_t count);
#define CALL_KERNEL(kernel, result_type, shape, ...) \
    call_kernel((kernel), (result_type), (shape), ARGUMENTS(__VA_ARGS__))

// A row-major tensor with contents yet to be written, for an `out` parameter or a destination.
gpuc_tensor *unwritten(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape);

#endif
