// What an exported function takes. Shapes and constant numbers are fixed, and the rest of a call are its parameters.
#include "compiler/emit/c_exporter.h"

#include <ctype.h>
#include <string.h>

// ---- The call to compile

static void make_contiguous(input_type tensor, scalar *slots) {
    int64_t stride = 1;
    for (int axis = 0; axis < tensor.rank; axis++)
        stride = slots[axis].integer == 0 ? 0 : stride;
    for (int axis = tensor.rank - 1; axis >= 0; axis--) {
        slots[tensor.rank + axis].integer = stride;
        stride *= slots[axis].integer;
    }
    slots[input_slot_count(tensor) - 1].integer = 0;
}

// The type of slot that holds every value of a parameter.
static gpuc_dtype slot_type_for(gpuc_dtype declared) {
    gpuc_dtype computed = dtypes[declared].computed_as;
    return dtype_is_float(declared) ? GPUC_F64 : computed == GPUC_U32 ? GPUC_I64 : computed;
}

// A number that an integer parameter cannot hold is left as it is, for lowering to refuse.
static void retype(input_type *number, scalar *slot, gpuc_dtype declared) {
    gpuc_dtype wanted = slot_type_for(declared);
    scalar converted = scalar_convert(*slot, number->dtype, wanted);
    bool is_same =
        scalar_convert(converted, wanted, GPUC_F64).real == scalar_convert(*slot, number->dtype, GPUC_F64).real;
    if (is_same || !dtype_is_integer(declared)) {
        number->dtype = (uint8_t)wanted;
        *slot = converted;
    }
}

// Where the slots of a random key would begin.
static int key_slot(const call_signature *signature) {
    int slot = signature->output_rank;
    for (int i = 0; i < signature->input_count; i++)
        slot += input_slot_count(signature->inputs[i]);
    for (int i = 0; i < MAX_RESULTS; i++)
        slot += input_slot_count(signature->destinations[i]);
    return slot;
}

const kernel_call *c_export_call(compile_job *job, const kernel_source *source, const kernel_call *given) {
    kernel_call *call = NEW(job, kernel_call);
    scalar *slots = NEW_ARRAY(job, scalar, given->slot_count);
    bool *is_changing = NEW_ARRAY(job, bool, given->slot_count);
    for (int i = 0; i < given->slot_count; i++) {
        slots[i] = given->slots[i];
        is_changing[i] = i >= key_slot(&given->signature);
    }
    *call = *given;
    call->slots = slots;
    call->is_changing = is_changing;
    call->is_exported = true;

    call_signature *signature = &call->signature;
    int slot = 0;
    for (int i = 0; i < signature->input_count; slot += input_slot_count(signature->inputs[i++])) {
        input_type *input = &signature->inputs[i];
        if (input->quant_format)
            job_refuse(
                job, GPUC_ERROR_UNSUPPORTED, (position){0},
                "'%s' is quantised, and an exported function takes plain arrays; pass it through gpuc_dequantize()",
                source->input_names[i]);
        if (input->kind == INPUT_TENSOR)
            make_contiguous(*input, slots + slot);
        if (input->kind != INPUT_NUMBER || i >= source->parameter_count)
            continue;
        is_changing[slot] = true;
        if (source->parameter_types[i] != GPUC_DTYPE_AUTO)
            retype(input, slots + slot, source->parameter_types[i]);
    }
    slot += signature->output_rank;
    for (int i = 0; i < MAX_RESULTS; slot += input_slot_count(signature->destinations[i++]))
        if (signature->destinations[i].kind == INPUT_TENSOR)
            make_contiguous(signature->destinations[i], slots + slot);
    return call;
}

// ---- Parameters

// The prefix keeps it apart from C's own names, and from those of the file.
static const char *identifier_for(exporter *self, const char *prefix, const char *name) {
    char *identifier = (char *)job_format(self->job, "%s_%.100s", prefix, name);
    for (char *next = identifier; *next; next++)
        if ((unsigned char)*next >= 0x80 || !isalnum((unsigned char)*next))
            *next = '_';
    for (int i = 0; i < self->parameters.count; i++)
        if (strcmp(self->parameters.items[i].identifier, identifier) == 0)
            return job_format(self->job, "%s%d%s", prefix, self->parameters.count, identifier + strlen(prefix));
    return identifier;
}

static void add_parameter(exporter *self, exported_parameter parameter) {
    parameter.identifier = identifier_for(self, parameter.is_written ? "out" : "in", parameter.name);
    PUSH(self->job, self->parameters, parameter);
}

// Hosts are little-endian, so an element is the first bytes of its 64 bits.
static const void *sample_of(compile_job *job, uint64_t bits) {
    return job_copy(job, &bits, sizeof bits);
}

static void add_input(exporter *self, const kernel_source *source, const kernel_call *call, exported_parameter made) {
    input_type given = call->signature.inputs[made.input];
    const scalar *slots = call->slots + made.first_slot;
    made.dtype = given.dtype;
    if (given.kind == INPUT_TENSOR) {
        made.is_written = made.input < source->parameter_count && source->input_is_out[made.input];
        for (; made.shape.rank < given.rank; made.shape.rank++)
            made.shape.sizes[made.shape.rank] = slots[made.shape.rank].integer;
        add_parameter(self, made);
    } else if (made.input < source->parameter_count) {
        gpuc_dtype declared = source->parameter_types[made.input];
        made.dtype = !declared ? made.dtype : dtype_is_float(declared) ? dtypes[declared].computed_as : declared;
        made.is_number = true;
        made.slot_count = 1;
        made.sample = sample_of(self->job, scalar_encode(scalar_convert(*slots, given.dtype, made.dtype), made.dtype));
        add_parameter(self, made);
    }
}

static void add_key(exporter *self, const kernel_call *call, int slot) {
    add_parameter(self, (exported_parameter){
                            .name = "random_key",
                            .dtype = GPUC_U64,
                            .is_number = true,
                            .is_read = true,
                            .input = -1,
                            .first_slot = slot,
                            .slot_count = RANDOM_KEY_SLOTS,
                            .sample = sample_of(self->job, call->slots[slot].bits | call->slots[slot + 1].bits << 32),
                        });
}

// The caller allocates it, so its shape is fixed even where a number gives it.
static void add_result(exporter *self, const ir_array *result) {
    exported_parameter made = {
        .name = result->name, .dtype = result->dtype, .is_written = true, .input = -1, .result = result};
    made.shape.rank = result->sizes.count;
    int64_t stride = 1;
    bool is_contiguous = result->offset->value.integer == 0;
    for (int axis = made.shape.rank - 1; axis >= 0; stride *= made.shape.sizes[axis--]) {
        made.shape.sizes[axis] = ir_decide_value(self->program, result->sizes.items[axis]);
        is_contiguous &= made.shape.sizes[axis] == 1 || result->strides.items[axis]->value.integer == stride;
    }
    REQUIRE(self->job, is_contiguous || stride == 0);
    add_parameter(self, made);
}

void export_find_parameters(exporter *self, const kernel_source *source, const kernel_call *call,
                            const void *const *samples) {
    const call_signature *signature = &call->signature;
    self->name = identifier_for(self, "run", source->name);
    for (int i = 0, slot = 0; i < signature->input_count; slot += input_slot_count(signature->inputs[i++]))
        add_input(
            self, source, call,
            (exported_parameter){
                .name = source->input_names[i], .is_read = true, .input = i, .first_slot = slot, .sample = samples[i]});
    if (key_slot(signature) < call->slot_count)
        add_key(self, call, key_slot(signature));
    for (int i = 0; i < self->program->results.count; i++)
        add_result(self, self->program->results.items[i]);
}
