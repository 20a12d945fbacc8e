// The public functions that take a call: one queues it, and the other gives its code.
#include "runtime/call.h"
#include "runtime/export.h"
#include "runtime/graph/trace.h"
#include "runtime/in_place.h"
#include "runtime/kernel.h"
#include "runtime/tensor.h"

static gpuc_status refuse_placeholders(const kernel_source *source, const bound_call *bound) {
    for (int i = 0; i < bound->call.signature.input_count; i++) {
        const gpuc_tensor *input = bound->tensors[i];
        if (!input || input->storage->buffer)
            continue;
        if (storage_is_placeholder(input->storage))
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: '%s' is a placeholder, which has no elements to compute with",
                        source->name, source->input_names[i]);
        if (trace_refuse_traced(source->name, input) != GPUC_OK)
            return fail_propagated();
    }
    for (int i = 0; i < source->result_count; i++)
        if (bound->destinations[i] && storage_is_placeholder(bound->destinations[i]->storage))
            return fail(GPUC_ERROR_INVALID_ARGUMENT,
                        "%s: the destination of '%s' is a placeholder, which has no elements to write", source->name,
                        source->output_names[i]);
    return GPUC_OK;
}

static bool writes_in_place(const kernel_source *source, const gpuc_call_options *options) {
    bool has_destinations = options &&
                            options->size >= offsetof(gpuc_call_options, destination_count) + sizeof(size_t) &&
                            options->destination_count > 0;
    return has_destinations || source->output_count > source->result_count;
}

gpuc_tensor *gpuc_invoke(gpuc_kernel *kernel, const gpuc_value *arguments, size_t count,
                         const gpuc_call_options *options) {
    bound_call bound;
    gpuc_tensor *result = NULL;
    if (arguments_bind(kernel, arguments, count, options, &bound) == GPUC_OK &&
        refuse_placeholders(kernel->source->parsed, &bound) == GPUC_OK)
        result = bound.is_in_place ? call_queue_in_place(kernel, &bound) : call_queue(kernel, &bound);
    if (result && !kernel->context->trace_number) {
        kernel->context->stats.calls++;
        kernel->context->random.used += kernel->source->parsed->draws_random;
    } else if (!result && kernel && writes_in_place(kernel->source->parsed, options)) {
        trace_note_lost_write(kernel->context);
    }
    return result;
}

gpuc_code **gpuc_emit(gpuc_kernel *kernel, const gpuc_value *arguments, size_t count, const gpuc_call_options *options,
                      gpuc_code_format format) {
    bound_call bound;
    if (arguments_bind(kernel, arguments, count, options, &bound) != GPUC_OK)
        return NULL;
    if (format < GPUC_CODE_IR || format > GPUC_CODE_C) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%d is not a code format; pass one such as GPUC_CODE_IR", (int)format);
        return NULL;
    }
    if (format == GPUC_CODE_C)
        return export_call(kernel, &bound);
    gpuc_context *context = kernel->context;
    return compiler_emit(context->compiler, kernel->source->parsed, &bound.call, &context->device->target, format);
}
