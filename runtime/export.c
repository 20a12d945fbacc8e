// The exported program's main() runs on the call's own arguments, so those are read back for it.
#include "runtime/export.h"

#include "runtime/kernel.h"
#include "runtime/tensor.h"
#include "support/memory.h"

enum {
    MOST_SAMPLE_ELEMENTS = 1 << 20 // a larger tensor is left out of the text, as a placeholder is
};

static gpuc_status read_sample(gpuc_tensor *tensor, void **sample) {
    if (!tensor || !tensor->storage->buffer || gpuc_tensor_count(tensor) > MOST_SAMPLE_ELEMENTS)
        return GPUC_OK;
    size_t count = gpuc_tensor_count(tensor);
    *sample = memory_allocate(count, gpuc_dtype_size(tensor->dtype));
    return *sample ? gpuc_read(tensor, tensor->dtype, *sample, count) : GPUC_ERROR_OUT_OF_MEMORY;
}

gpuc_code **export_call(const gpuc_kernel *kernel, const bound_call *bound) {
    gpuc_context *context = kernel->context;
    void *samples[MAX_INPUTS] = {0};
    gpuc_status status = GPUC_OK;
    for (int i = 0; i < bound->call.signature.input_count && status == GPUC_OK; i++)
        status = read_sample(bound->tensors[i], &samples[i]);
    gpuc_code **listing = NULL;
    if (status == GPUC_OK)
        listing = compiler_export(context->compiler, kernel->source->parsed, &bound->call, &context->device->target,
                                  (const void *const *)samples);
    for (int i = 0; i < bound->call.signature.input_count; i++)
        memory_free(samples[i]);
    return listing;
}
