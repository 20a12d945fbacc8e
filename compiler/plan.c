// Reads a plan, and evaluates it for a call. The bytes may come from a cache file, so none of them is trusted.
#include "compiler/plan.h"

#include "compiler/ir/ops.h"
#include "compiler/plan_format.h"
#include "support/arena.h"
#include "support/error.h"
#include "support/float_mode.h"
#include "support/memory.h"
#include "support/reader.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct plan_step {
    uint8_t op, type, operand_type;
    plan_value operands[PLAN_STEP_OPERANDS];
} plan_step;

typedef struct owned_plan {
    plan contents;
    arena memory;
} owned_plan;

uint64_t plan_digest(const void *bytes, size_t size) {
    return bytes ? XXH64(bytes, size, 0) : 0;
}

// ---- Fields
//
// After any failure every field reads as zero and every list as empty, so the loader checks only at the end.

typedef struct loader {
    reader input;
    const kernel_call *call;
    plan *made;
    arena *memory;
    bool is_out_of_memory;
} loader;

static void expect(loader *self, bool condition) {
    self->input.failed |= !condition;
}

static uint32_t read_word(loader *self) {
    return (uint32_t)reader_unsigned(&self->input, PLAN_WORD_BYTES);
}

static uint32_t read_below(loader *self, uint32_t limit) {
    uint32_t word = read_word(self);
    expect(self, word < limit);
    return word < limit ? word : 0;
}

static plan_value read_value(loader *self) {
    return read_below(self, self->made->value_count);
}

static gpuc_dtype read_type(loader *self) {
    gpuc_dtype dtype = read_below(self, DTYPE_COUNT);
    expect(self, dtype != GPUC_DTYPE_AUTO);
    return dtype;
}

static gpuc_dtype read_computed_type(loader *self) {
    gpuc_dtype dtype = read_type(self);
    expect(self, dtypes[dtype].computed_as == dtype);
    return dtype;
}

static void *allocate(loader *self, size_t count, size_t size) {
    void *memory = self->input.failed ? NULL : arena_allocate(self->memory, count, size);
    self->is_out_of_memory |= !memory && !self->input.failed;
    expect(self, memory);
    return memory;
}

// Reads a count, and gives room for that many items and a zeroed one. Each takes at least a byte of what is left.
static void *read_list(loader *self, uint32_t *count, size_t item_size) {
    *count = read_word(self);
    expect(self, *count <= self->input.left);
    void *items = allocate(self, (size_t)*count + 1, item_size);
    *count = items ? *count : 0;
    return items;
}

static const char *read_bytes(loader *self, uint32_t *count) {
    char *copy = read_list(self, count, 1);
    const void *bytes = reader_take(&self->input, *count, 1);
    return copy && bytes ? memcpy(copy, bytes, *count) : NULL;
}

static const char *read_string(loader *self) {
    uint32_t length;
    return read_bytes(self, &length);
}

// ---- Parts

// The count of values grows as they are read, so that a step can use only those before it.
static void read_arithmetic(loader *self) {
    plan *made = self->made;
    made->slot_count = read_word(self);
    expect(self, made->slot_count == (uint32_t)self->call->slot_count);

    scalar *constants = read_list(self, &made->constant_count, sizeof *constants);
    for (uint32_t i = 0; i < made->constant_count; i++)
        constants[i].bits = reader_unsigned(&self->input, PLAN_WIDE_BYTES);
    made->constants = constants;
    made->value_count = made->slot_count + made->constant_count;

    plan_step *steps = read_list(self, &made->step_count, sizeof *steps);
    for (uint32_t i = 0; i < made->step_count; i++, made->value_count++) {
        steps[i].op = (uint8_t)read_below(self, IR_OP_COUNT);
        expect(self, ir_computes(steps[i].op));
        steps[i].type = read_computed_type(self);
        steps[i].operand_type = read_computed_type(self);
        for (int operand = 0; operand < PLAN_STEP_OPERANDS; operand++)
            steps[i].operands[operand] = read_value(self);
    }
    made->steps = steps;

    plan_value *guards = read_list(self, &made->guard_count, sizeof *guards);
    for (uint32_t i = 0; i < made->guard_count; i++)
        guards[i] = read_value(self);
    made->guards = guards;
}

static void read_threads(loader *self) {
    plan *made = self->made;
    made->thread_rank = read_below(self, GPUC_MAX_RANK + 1);
    for (uint32_t axis = 0; axis < made->thread_rank; axis++)
        made->thread_sizes[axis] = read_value(self);
}

static void read_results(loader *self) {
    plan_result *results = read_list(self, &self->made->result_count, sizeof *results);
    expect(self, self->made->result_count <= MAX_RESULTS);
    for (uint32_t i = 0; i < self->made->result_count; i++) {
        results[i].dtype = read_type(self);
        results[i].is_image = read_below(self, 2);
        results[i].rank = read_below(self, GPUC_MAX_RANK + 1);
        for (uint32_t axis = 0; axis < results[i].rank; axis++) {
            results[i].sizes[axis] = read_value(self);
            results[i].strides[axis] = read_value(self);
        }
    }
    self->made->results = results;
}

static void read_buffers(loader *self) {
    const call_signature *signature = &self->call->signature;
    plan_buffer *buffers = read_list(self, &self->made->buffer_count, sizeof *buffers);
    for (uint32_t i = 0; i < self->made->buffer_count; i++) {
        plan_buffer_kind kind = read_below(self, PLAN_TEMPORARY + 1);
        bool is_input = kind == PLAN_INPUT || kind == PLAN_OUT;
        uint32_t choices = is_input ? signature->input_count : kind == PLAN_RESULT ? self->made->result_count : 1;
        buffers[i].kind = kind;
        buffers[i].number = read_below(self, choices);
        buffers[i].bytes = read_value(self);
        expect(self, !is_input || signature->inputs[buffers[i].number].kind == INPUT_TENSOR);
    }
    self->made->buffers = buffers;
}

static void read_launch_buffers(loader *self, plan_launch *launch) {
    uint32_t *buffers = read_list(self, &launch->code.buffer_count, sizeof *buffers);
    expect(self, launch->code.buffer_count <= LAUNCH_MAX_BUFFERS);
    uint8_t *accesses = allocate(self, LAUNCH_MAX_BUFFERS, sizeof *accesses);
    for (uint32_t i = 0; accesses && i < launch->code.buffer_count; i++) {
        buffers[i] = read_below(self, self->made->buffer_count);
        accesses[i] = (uint8_t)read_below(self, 2 * LAUNCH_BY_ADDRESS);
        expect(self, !(accesses[i] & LAUNCH_WRITES) || self->made->buffers[buffers[i]].kind != PLAN_INPUT);
    }
    launch->buffers = buffers;
    launch->code.accesses = accesses;
}

static void read_launch(loader *self, plan_launch *launch) {
    launch->groups = read_value(self);
    launch->work = read_value(self);
    launch->code.workgroup_size = read_word(self);
    launch->code.needs = read_word(self);
    launch->code.parameters_in_buffer = read_below(self, 2);
    launch->code.reports_faults = read_below(self, 2);
    read_launch_buffers(self, launch);

    plan_number *numbers = read_list(self, &launch->number_count, sizeof *numbers);
    for (uint32_t i = 0; i < launch->number_count; i++) {
        numbers[i].value = read_value(self);
        numbers[i].dtype = read_computed_type(self);
        launch->code.number_words += plan_number_words(numbers[i].dtype);
    }
    launch->numbers = numbers;

    uint32_t code_size;
    launch->code.code = read_bytes(self, &code_size);
    launch->code.code_size = code_size;
    expect(self, launch->code.workgroup_size > 0 && code_size > 0);
}

static void read_site(loader *self, plan_site *site) {
    site->status = read_below(self, GPUC_ERROR_LOOP_LIMIT + 1);
    expect(self, site->status == GPUC_OK || site->status == GPUC_ERROR_INDEX_OUT_OF_RANGE ||
                     site->status == GPUC_ERROR_ASSERTION || site->status == GPUC_ERROR_LOOP_LIMIT);
    site->line = (int)read_below(self, INT32_MAX);
    site->column = (int)read_below(self, INT32_MAX);
    site->subject = read_string(self);
}

static void read_plan(loader *self) {
    plan *made = self->made;
    uint64_t checksum = reader_unsigned(&self->input, PLAN_WIDE_BYTES);
    expect(self, checksum == plan_digest(self->input.next, self->input.left));
    uint64_t signature = reader_unsigned(&self->input, PLAN_WIDE_BYTES);
    expect(self, signature == plan_digest(&self->call->signature, sizeof(call_signature)));
    read_arithmetic(self);
    read_threads(self);
    read_results(self);
    read_buffers(self);

    plan_launch *launches = read_list(self, &made->launch_count, sizeof *launches);
    for (uint32_t i = 0; i < made->launch_count; i++)
        read_launch(self, &launches[i]);
    made->launches = launches;

    plan_site *sites = read_list(self, &made->site_count, sizeof *sites);
    for (uint32_t i = 0; i < made->site_count; i++)
        read_site(self, &sites[i]);
    made->sites = sites;

    made->warnings = read_string(self);
    expect(self, self->input.left == 0);
}

plan *plan_load(const void *bytes, size_t size, const kernel_call *call) {
    owned_plan *owned = memory_allocate(1, sizeof *owned);
    if (!owned)
        return NULL;
    loader self = {.input = reader_over(bytes, size), .call = call, .made = &owned->contents, .memory = &owned->memory};
    expect(&self, size <= INT32_MAX);
    read_plan(&self);
    if (!self.input.failed)
        return self.made;
    plan_free(self.made);
    if (!self.is_out_of_memory)
        fail(GPUC_ERROR_FILE_FORMAT, "a compiled kernel is damaged, or is for another kind of call");
    return NULL;
}

void plan_free(plan *self) {
    if (!self)
        return;
    arena_free(&((owned_plan *)self)->memory);
    memory_free(self);
}

// ---- Using a plan

bool plan_evaluate(const plan *self, const scalar *slots, scalar *values) {
    scalar *next = values;
    for (uint32_t i = 0; i < self->slot_count; i++)
        *next++ = slots[i];
    for (uint32_t i = 0; i < self->constant_count; i++)
        *next++ = self->constants[i];
    fenv_t callers;
    bool has_floats = false;
    for (uint32_t i = 0; i < self->step_count; i++) {
        const plan_step *step = &self->steps[i];
        if (!has_floats && (dtype_is_float(step->type) || dtype_is_float(step->operand_type))) {
            has_floats = true;
            enter_default_float_mode(&callers);
        }
        const scalar operands[] = {values[step->operands[0]], values[step->operands[1]], values[step->operands[2]]};
        *next++ = ir_fold(step->op, step->type, step->operand_type, operands);
    }
    if (has_floats)
        restore_float_mode(&callers);
    for (uint32_t i = 0; i < self->guard_count; i++)
        if (!values[self->guards[i]].bits)
            return false;
    return true;
}

void plan_pack_numbers(const plan_launch *launch, const scalar *values, uint32_t *words) {
    for (uint32_t i = 0; i < launch->number_count; i++) {
        plan_number number = launch->numbers[i];
        uint64_t bits = scalar_encode(values[number.value], number.dtype);
        *words++ = (uint32_t)bits;
        if (plan_number_words(number.dtype) == 2)
            *words++ = (uint32_t)(bits >> 32);
    }
}
