#include "stdlib/operation.h"

#include "runtime/library.h"
#include "runtime/tensor.h"

static gpuc_status check_operands(const char *name, const operand *operands, size_t count) {
    // An earlier failure comes first, so that its message is the one that stands.
    for (size_t i = 0; i < count; i++)
        if (!operands[i].tensor)
            return fail_propagated();
    for (size_t i = 0; i < count; i++) {
        const operand *given = &operands[i];
        if (given->tensor == GPUC_NONE && !given->optional)
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: %s is GPUC_NONE, but is not optional", name, given->name);
        if (given->tensor != GPUC_NONE && gpuc_tensor_context(given->tensor) != gpuc_tensor_context(operands->tensor))
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: %s and %s belong to different contexts", name, operands->name,
                        given->name);
    }
    return GPUC_OK;
}

bool operation_begin(operation *call, const char *name, const operand *operands, size_t count) {
    return check_operands(name, operands, count) == GPUC_OK &&
           operation_begin_in(call, name, gpuc_tensor_context(operands->tensor));
}

bool operation_begin_in(operation *call, const char *name, gpuc_context *context) {
    if (!context) {
        fail_propagated();
        return false;
    }
    *call = (operation){name, gpuc_scope_begin(context)};
    return true;
}

gpuc_tensor *operation_end(operation *call, gpuc_tensor *result) {
    if (result)
        gpuc_keep(result);
    else
        fail_within("%s", call->name);
    gpuc_scope_end(call->scope);
    return result;
}

gpuc_kernel *kernel_in(gpuc_context *context, kernel_name kernel) {
    return library_kernel(context, kernel.source, kernel.file, kernel.function);
}

gpuc_tensor *call_kernel_with(gpuc_context *context, kernel_name kernel, const gpuc_call_options *options,
                              const gpuc_value *arguments, size_t count) {
    if (!context && count > 0 && arguments->kind == GPUC_VALUE_TENSOR)
        context = gpuc_tensor_context(arguments->as.tensor);
    return gpuc_invoke(kernel_in(context, kernel), arguments, count, options);
}

gpuc_tensor *call_kernel(kernel_name kernel, gpuc_dtype result_type, const gpuc_shape *shape,
                         const gpuc_value *arguments, size_t count) {
    return call_kernel_with(NULL, kernel, CALL_OPTIONS(.shape = shape, .result_type = result_type), arguments, count);
}

gpuc_tensor *unwritten(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape) {
    if (!context || shape_check(&shape) != GPUC_OK)
        return NULL;
    tensor_layout layout = layout_make(&shape, NULL, 0);
    return tensor_allocate(context, dtype, &layout);
}
