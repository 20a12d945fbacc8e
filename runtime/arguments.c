#include "runtime/arguments.h"

#include "runtime/kernel.h"
#include "runtime/tensor.h"
#include "runtime/value.h"
#include "support/memory.h"

#include <string.h>

// Inputs are matched in an array with a pointer to each one's value, which is NULL until it has one.

// ---- Arguments

// Adds the kernel's parameters to the last error.
static gpuc_status list_parameters(const kernel_source *source) {
    text list = {0};
    for (int i = 0; i < source->parameter_count; i++)
        text_add_item(&list, source->input_names[i]);
    if (!list.failed)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%s\n    hint: call it as %s(%s)", gpuc_last_error()->message, source->name,
             text_string(&list));
    text_free(&list);
    return gpuc_last_error()->code;
}

static gpuc_status match_by_name(const kernel_source *source, const gpuc_value *argument, const gpuc_value **inputs) {
    int index = 0;
    while (index < source->parameter_count && strcmp(source->input_names[index], argument->name) != 0)
        index++;
    if (index == source->parameter_count)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has no parameter named '%s'", source->name, argument->name);
    if (inputs[index])
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s was given '%s' twice", source->name, argument->name);
    inputs[index] = argument;
    return GPUC_OK;
}

static gpuc_status match_arguments(const kernel_source *source, const gpuc_value *arguments, size_t count,
                                   const gpuc_value **inputs) {
    for (size_t i = 0; i < count; i++)
        if (arguments[i].name && match_by_name(source, &arguments[i], inputs) != GPUC_OK)
            return list_parameters(source);
    if (count != (size_t)source->parameter_count) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%s takes %d argument%s, but was given %zu", source->name,
             source->parameter_count, source->parameter_count == 1 ? "" : "s", count);
        return list_parameters(source);
    }
    const gpuc_value **vacant = inputs;
    for (size_t i = 0; i < count; i++) {
        if (arguments[i].name)
            continue;
        while (*vacant)
            vacant++;
        *vacant = &arguments[i];
    }
    return GPUC_OK;
}

// ---- Constants and options

static gpuc_status match_constants(const gpuc_kernel *kernel, const gpuc_call_options *options,
                                   const gpuc_value **constants) {
    const kernel_source *source = kernel->source->parsed;
    for (size_t i = 0; i < options->constant_count; i++) {
        const gpuc_value *given = &options->constants[i];
        if (!given->name)
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: constant %zu of the call has no name; use GPUC_NAMED()",
                        source->name, i);
        int index = kernel_find_constant(kernel, given->name);
        if (index >= 0 && constants[index])
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s was given the constant '%s' twice", source->name, given->name);
        if (index >= 0)
            constants[index] = given;
    }
    for (int i = 0; i < source->constant_count; i++)
        if (!constants[i] && kernel->constants[i].is_set)
            constants[i] = &kernel->constants[i].value;
    return GPUC_OK;
}

// This comes before other checks, so that the error that stands is the one that broke the chain.
static gpuc_status check_for_failures(const gpuc_value *values, size_t count, const char *what) {
    if (!values && count > 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "a call has %zu %s, but their array is NULL", count, what);
    for (size_t i = 0; i < count; i++)
        if (value_is_failure(values[i]))
            return fail_propagated();
    return GPUC_OK;
}

static gpuc_status read_call_options(const gpuc_kernel *kernel, const gpuc_call_options *given,
                                     gpuc_call_options *options) {
    gpuc_status status = read_options("gpuc_call_options", given, options, sizeof *options);
    if (status == GPUC_OK)
        status = check_for_failures(options->constants, options->constant_count, "constants");
    if (status == GPUC_OK)
        status = check_for_failures(options->destinations, options->destination_count, "destinations");
    if (status == GPUC_OK && options->shape)
        status = shape_check(options->shape);
    if (status == GPUC_OK && options->result_type != GPUC_DTYPE_AUTO)
        status = kernel_check_result_type(kernel, options->result_type);
    return status;
}

// ---- Destinations. GPUC_NONE leaves a result to the call, so that a later one can be given by position.

static gpuc_status take_destination(const gpuc_kernel *kernel, const gpuc_value *given, int result,
                                    gpuc_tensor **destinations) {
    const kernel_source *source = kernel->source->parsed;
    const char *name = source->output_names[result];
    if (destinations[result])
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s was given two destinations for '%s'", source->name, name);
    if (given->kind != GPUC_VALUE_TENSOR)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the destination of '%s' is not a tensor", source->name, name);
    destinations[result] = given->as.tensor;
    return given->as.tensor == GPUC_NONE ? GPUC_OK : kernel_check_value(kernel, *given, "destination of", name);
}

static gpuc_status match_destinations(const gpuc_kernel *kernel, const gpuc_value *given, size_t count,
                                      gpuc_tensor **destinations) {
    const kernel_source *source = kernel->source->parsed;
    if (source->result_count == 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT,
                    "%s is void, so it takes no destinations; pass its outputs as arguments", source->name);
    if (count > (size_t)source->result_count)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has %d output%s, but was given %zu destinations", source->name,
                    source->result_count, source->result_count == 1 ? "" : "s", count);
    gpuc_status status = GPUC_OK;
    for (size_t i = 0; i < count && status == GPUC_OK; i++) {
        if (!given[i].name)
            continue;
        int result = outputs_find(source, given[i].name);
        status = result < 0 ? fail_propagated() : take_destination(kernel, &given[i], result, destinations);
    }
    int vacant = 0;
    for (size_t i = 0; i < count && status == GPUC_OK; i++) {
        if (given[i].name)
            continue;
        while (destinations[vacant])
            vacant++;
        status = take_destination(kernel, &given[i], vacant, destinations);
    }
    for (int i = 0; i < source->result_count; i++)
        if (destinations[i] == GPUC_NONE)
            destinations[i] = NULL;
    return status;
}

// ---- The signature and the slots

static void add_slots(bound_call *bound, const int64_t *numbers, int count) {
    for (int i = 0; i < count; i++)
        bound->slots[bound->call.slot_count++].integer = numbers[i];
}

static input_type add_number(bound_call *bound, gpuc_dtype dtype, scalar number) {
    bound->slots[bound->call.slot_count++] = number;
    return (input_type){.kind = INPUT_NUMBER, .dtype = (uint8_t)dtype};
}

static input_type add_integer(bound_call *bound, int64_t integer) {
    bool fits = integer >= INT32_MIN && integer <= INT32_MAX;
    return add_number(bound, fits ? GPUC_I32 : GPUC_I64, (scalar){.integer = integer});
}

static input_type add_tensor(bound_call *bound, const gpuc_tensor *tensor) {
    const tensor_layout *layout = &tensor->layout;
    bound->call.slot_count += layout_to_slots(layout, bound->slots + bound->call.slot_count);
    const packing *stored = tensor_is_quantized(tensor) ? &tensor->storage->packing : NULL;
    if (stored)
        add_slots(bound, (int64_t[]){stored->group, packing_code_words(stored), packing_scale_count(stored)},
                  PACKING_SLOTS);
    return (input_type){.kind = INPUT_TENSOR,
                        .dtype = (uint8_t)tensor->dtype,
                        .rank = (uint8_t)layout->shape.rank,
                        .is_image = tensor->is_image,
                        .quant_format = stored ? stored->format : GPUC_QUANT_NONE};
}

static input_type add_value(bound_call *bound, const gpuc_value *value) {
    switch (value->kind) {
    case GPUC_VALUE_TENSOR:
        return add_tensor(bound, value->as.tensor);
    case GPUC_VALUE_INT:
        return add_integer(bound, value->as.integer);
    case GPUC_VALUE_UINT:
        if (value->as.unsigned_integer > INT64_MAX)
            return add_number(bound, GPUC_U64, (scalar){.bits = value->as.unsigned_integer});
        return add_integer(bound, (int64_t)value->as.unsigned_integer);
    case GPUC_VALUE_FLOAT:
        return add_number(bound, GPUC_F64, (scalar){.real = value->as.real});
    case GPUC_VALUE_BOOL:
        return add_number(bound, GPUC_BOOL, (scalar){.integer = value->as.boolean});
    }
    return (input_type){.kind = INPUT_MISSING};
}

static gpuc_status add_inputs(const gpuc_kernel *kernel, const gpuc_value *const *inputs, bound_call *bound) {
    const kernel_source *source = kernel->source->parsed;
    call_signature *signature = &bound->call.signature;
    signature->input_count = (uint8_t)(source->parameter_count + source->constant_count);
    for (int i = 0; i < signature->input_count; i++) {
        bound->tensors[i] = NULL;
        if (!inputs[i])
            continue;
        const char *role = i < source->parameter_count ? "argument" : "constant";
        gpuc_status status = kernel_check_value(kernel, *inputs[i], role, source->input_names[i]);
        if (status != GPUC_OK)
            return status;
        signature->inputs[i] = add_value(bound, inputs[i]);
        if (inputs[i]->kind == GPUC_VALUE_TENSOR)
            bound->tensors[i] = inputs[i]->as.tensor;
        else if (source->input_is_out[i])
            return fail(GPUC_ERROR_INVALID_ARGUMENT,
                        "%s: '%s' is an out parameter, and is given a number, not a tensor", source->name,
                        source->input_names[i]);
    }
    return GPUC_OK;
}

static void add_settings(const gpuc_kernel *kernel, const gpuc_call_options *options, bound_call *bound) {
    call_signature *signature = &bound->call.signature;
    signature->loop_limit = kernel->loop_limit;
    signature->passes_off = kernel->passes_off;
    signature->is_tuned = kernel->is_tuned;
    signature->checks = kernel->checks;
    signature->result_type = (uint8_t)(options->result_type ? options->result_type : kernel->result_type);
    const gpuc_shape *output = options->shape ? options->shape : kernel->has_output ? &kernel->output : NULL;
    if (output) {
        signature->has_output = true;
        signature->output_rank = (uint8_t)output->rank;
        add_slots(bound, output->sizes, output->rank);
    }
}

static gpuc_status add_destinations(const gpuc_kernel *kernel, const gpuc_call_options *options, bound_call *bound) {
    const kernel_source *source = kernel->source->parsed;
    call_signature *signature = &bound->call.signature;
    for (int i = 0; i < source->result_count; i++)
        bound->destinations[i] = bound->stand_ins[i] = NULL;
    bound->is_in_place = options->destination_count > 0 || source->output_count > source->result_count;
    if (options->destination_count == 0)
        return GPUC_OK;
    gpuc_status status =
        match_destinations(kernel, options->destinations, options->destination_count, bound->destinations);
    for (int i = 0; i < source->result_count && status == GPUC_OK; i++)
        if (bound->destinations[i])
            signature->destinations[i] = add_tensor(bound, bound->destinations[i]);
    if (signature->destinations[0].kind == INPUT_TENSOR)
        signature->result_type = signature->destinations[0].dtype;
    return status;
}

// Each call has another key, so even a first variant must take it at run time.
static void add_random_key(bound_call *bound, uint64_t key) {
    int first = bound->call.slot_count;
    random_key_to_slots(key, bound->slots + first);
    bound->call.slot_count += RANDOM_KEY_SLOTS;
    for (int i = 0; i < bound->call.slot_count; i++)
        bound->is_changing[i] = i >= first;
    bound->call.is_changing = bound->is_changing;
}

static gpuc_status describe_call(const gpuc_kernel *kernel, const gpuc_value *const *inputs,
                                 const gpuc_call_options *options, bound_call *bound) {
    memory_clear(&bound->call, sizeof bound->call);
    bound->call.slots = bound->slots;
    gpuc_status status = add_inputs(kernel, inputs, bound);
    if (status != GPUC_OK)
        return status;
    add_settings(kernel, options, bound);
    status = add_destinations(kernel, options, bound);
    if (kernel->source->parsed->draws_random)
        add_random_key(bound, random_next_key(&kernel->context->random));
    return status;
}

gpuc_status arguments_bind(const gpuc_kernel *kernel, const gpuc_value *arguments, size_t count,
                           const gpuc_call_options *options, bound_call *bound) {
    if (!kernel)
        return fail_propagated();
    const kernel_source *source = kernel->source->parsed;
    const gpuc_value *inputs[MAX_INPUTS];
    memset(inputs, 0, (size_t)(source->parameter_count + source->constant_count) * sizeof *inputs);
    gpuc_call_options chosen;
    gpuc_status status = check_for_failures(arguments, count, "arguments");
    if (status == GPUC_OK)
        status = read_call_options(kernel, options, &chosen);
    if (status == GPUC_OK)
        status = match_arguments(source, arguments, count, inputs);
    if (status == GPUC_OK)
        status = match_constants(kernel, &chosen, inputs + source->parameter_count);
    return status == GPUC_OK ? describe_call(kernel, inputs, &chosen, bound) : status;
}

// ---- Replacing tensors

void arguments_replace_input(bound_call *bound, int input, gpuc_tensor *tensor) {
    layout_to_slots(&tensor->layout, bound->slots + slots_before(bound->call.signature.inputs, input));
    bound->tensors[input] = tensor;
}

void arguments_set_stand_in(bound_call *bound, int result, gpuc_tensor *tensor) {
    const call_signature *signature = &bound->call.signature;
    int first = slots_before(signature->inputs, signature->input_count) + signature->output_rank;
    layout_to_slots(&tensor->layout, bound->slots + first + slots_before(signature->destinations, result));
    bound->stand_ins[result] = tensor;
}
