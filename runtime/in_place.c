// Generated code never sees an overlap. A destination that overlaps an input gets a stand-in, which then trades buffers
// with it if nothing could tell, and is otherwise copied to it. An `out` tensor keeps what is not written,
// so there it is the input that is copied.
#include "runtime/in_place.h"

#include "runtime/call.h"
#include "runtime/kernel.h"
#include "runtime/library.h"
#include "runtime/overlap.h"
#include "runtime/tensor.h"

typedef struct in_place_call {
    const kernel_source *source;
    bound_call *bound;
    gpuc_tensor *written[MAX_PARAMETERS]; // for each output; NULL for a result with no destination
    gpuc_tensor *temporaries[MAX_INPUTS + MAX_RESULTS];
    int temporary_count;
} in_place_call;

gpuc_status tensor_copy(gpuc_tensor *from, gpuc_tensor *to) {
    gpuc_kernel *kernel = library_kernel(from->context, "auto copy(auto x) { return x; }", "<copy>", "copy");
    gpuc_value argument = gpuc_tensor_value(from);
    gpuc_value destination = gpuc_tensor_value(to);
    bound_call bound;
    gpuc_status status =
        arguments_bind(kernel, &argument, 1,
                       GPUC_OPTIONS(gpuc_call_options, .destinations = &destination, .destination_count = 1), &bound);
    if (status != GPUC_OK)
        return status;
    bound.call.signature.is_tuned = false;
    gpuc_tensor *copied = call_queue(kernel, &bound);
    status = copied ? GPUC_OK : fail_propagated();
    gpuc_release(copied);
    return status;
}

// From the first byte to the last, as addresses, or as places in the storage if its address is not known.
static layout_span bytes_reached(const gpuc_tensor *tensor) {
    int64_t start = (int64_t)(uintptr_t)tensor->storage->host;
    if (tensor_is_quantized(tensor))
        return (layout_span){start, start + (int64_t)tensor->storage->bytes - 1};
    int64_t size = dtypes[tensor->dtype].size;
    layout_span span = layout_reach(&tensor->layout);
    return (layout_span){start + span.first * size, start + (span.last + 1) * size - 1};
}

// Two storages can lie over the same host memory, and one storage can be seen as two types.
bool tensors_overlap(const gpuc_tensor *a, const gpuc_tensor *b) {
    if (!a || !b || (a->storage != b->storage && !(a->storage->host && b->storage->host)))
        return false;
    if (a->storage == b->storage && a->dtype == b->dtype)
        return layouts_overlap(&a->layout, &b->layout);
    return gpuc_tensor_count(a) > 0 && gpuc_tensor_count(b) > 0 && bytes_reached(a).first <= bytes_reached(b).last &&
           bytes_reached(b).first <= bytes_reached(a).last;
}

// ---- What is written

static void find_written(in_place_call *call) {
    int count = 0;
    for (; count < call->source->result_count; count++)
        call->written[count] = call->bound->destinations[count];
    for (int i = 0; i < call->source->parameter_count; i++)
        if (call->source->input_is_out[i])
            call->written[count++] = call->bound->tensors[i];
}

static gpuc_status check_written(const in_place_call *call) {
    const kernel_source *source = call->source;
    for (int i = 0; i < source->output_count; i++) {
        const gpuc_tensor *written = call->written[i];
        if (written && gpuc_is_read_only(written))
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s cannot write '%s' into %s tensor, which is read-only",
                        source->name, source->output_names[i], tensor_is_quantized(written) ? "a quantised" : "that");
        if (written && layout_overlaps_itself(&written->layout))
            return fail(GPUC_ERROR_INVALID_ARGUMENT,
                        "%s cannot write '%s' into a view of shape %s and strides %s, which repeats its elements",
                        source->name, source->output_names[i], shape_text(written->layout.shape).chars,
                        shape_text(gpuc_make_shape(written->layout.shape.rank, written->layout.strides)).chars);
        for (int earlier = 0; earlier < i; earlier++)
            if (tensors_overlap(call->written[earlier], written))
                return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s cannot write '%s' and '%s' into tensors that overlap",
                            source->name, source->output_names[earlier], source->output_names[i]);
    }
    return GPUC_OK;
}

static gpuc_status prepare_written(const in_place_call *call) {
    gpuc_status status = check_written(call);
    for (int i = 0; i < call->source->output_count && status == GPUC_OK; i++)
        if (call->written[i])
            status = tensor_prepare_write(call->source->name, call->written[i]);
    return status;
}

// ---- Keeping inputs and outputs apart

static gpuc_tensor *add_temporary(in_place_call *call, const gpuc_tensor *like, bool keeps_layout) {
    tensor_layout layout = keeps_layout ? like->layout : layout_make(&like->layout.shape, NULL, 0);
    gpuc_tensor *temporary = tensor_allocate(like->context, like->dtype, &layout);
    if (temporary) {
        temporary->is_image = like->is_image;
        call->temporaries[call->temporary_count++] = temporary;
    }
    return temporary;
}

static gpuc_status copy_input(in_place_call *call, int input) {
    gpuc_tensor *copy = add_temporary(call, call->bound->tensors[input], false);
    gpuc_status status = copy ? tensor_copy(call->bound->tensors[input], copy) : fail_propagated();
    if (status == GPUC_OK)
        arguments_replace_input(call->bound, input, copy);
    return status;
}

static gpuc_status add_stand_in(in_place_call *call, int result) {
    gpuc_tensor *stand_in = add_temporary(call, call->written[result], tensor_can_swap_contents(call->written[result]));
    if (!stand_in)
        return fail_propagated();
    arguments_set_stand_in(call->bound, result, stand_in);
    call->written[result] = stand_in;
    return GPUC_OK;
}

static gpuc_status separate(in_place_call *call) {
    const kernel_source *source = call->source;
    gpuc_status status = GPUC_OK;
    for (int input = 0; input < call->bound->call.signature.input_count; input++)
        for (int output = 0; output < source->output_count && status == GPUC_OK; output++)
            if (call->written[output] && !source->input_is_out[input] &&
                tensors_overlap(call->bound->tensors[input], call->written[output]))
                status = output < source->result_count ? add_stand_in(call, output) : copy_input(call, input);
    return status;
}

static gpuc_status fill_destinations(const in_place_call *call) {
    gpuc_status status = GPUC_OK;
    for (int i = 0; i < call->source->result_count && status == GPUC_OK; i++) {
        gpuc_tensor *stand_in = call->bound->stand_ins[i];
        gpuc_tensor *destination = call->bound->destinations[i];
        if (stand_in && tensor_can_swap_contents(destination))
            tensor_swap_contents(stand_in, destination);
        else if (stand_in)
            status = tensor_copy(stand_in, destination);
    }
    return status;
}

gpuc_tensor *call_queue_in_place(gpuc_kernel *kernel, bound_call *bound) {
    in_place_call call = {.source = kernel->source->parsed, .bound = bound};
    find_written(&call);
    gpuc_tensor *returned =
        prepare_written(&call) == GPUC_OK && separate(&call) == GPUC_OK ? call_queue(kernel, bound) : NULL;
    if (returned && fill_destinations(&call) != GPUC_OK) {
        gpuc_release(returned);
        returned = NULL;
    }
    for (int i = 0; i < call.temporary_count; i++)
        gpuc_release(call.temporaries[i]);
    return returned;
}
