// Writes a plan in the format of plan_format.h, with only the host values that it needs.
#include "compiler/emit/emit.h"
#include "compiler/plan_format.h"

#include <string.h>

typedef struct plan_writer {
    ir_program *program;
    const emitted_launch *launches;
    text *out;

    LIST(const ir_array *) buffers;
    ir_list buffer_bytes;
    int *buffer_of; // by array id: one more than its place among the buffers, or 0

    bool *is_needed; // by host id
    plan_value *value_of;
    ir_list constants, steps;
} plan_writer;

// ---- Choosing

static void add_buffer(plan_writer *self, const ir_array *array) {
    if (self->buffer_of[array->id])
        return;
    PUSH(self->program->job, self->buffers, array);
    PUSH(self->program->job, self->buffer_bytes, array_bytes(self->program, array));
    self->buffer_of[array->id] = self->buffers.count;
}

static void need(plan_writer *self, ir_list values) {
    for (int i = 0; i < values.count; i++) {
        REQUIRE(self->program->job, ir_on_host(values.items[i]));
        self->is_needed[values.items[i]->id] = true;
    }
}

static void find_needed_values(plan_writer *self) {
    ir_program *program = self->program;
    self->is_needed = NEW_ARRAY(program->job, bool, program->host_count);
    need(self, program->guards);
    need(self, program->threads);
    for (int i = 0; i < program->results.count; i++) {
        need(self, program->results.items[i]->sizes);
        need(self, program->results.items[i]->strides);
    }
    need(self, self->buffer_bytes);
    for (int i = 0; i < program->launches.count; i++) {
        need(self, self->launches[i].grid->operands);
        need(self, ir_list_of(program, self->launches[i].work));
        need(self, self->launches[i].numbers);
    }
    const ir_node **by_id = NEW_ARRAY(program->job, const ir_node *, program->host_count);
    IR_EACH (node, &program->host)
        by_id[node->id] = node;
    for (int id = program->host_count - 1; id >= 0; id--)
        if (self->is_needed[id])
            need(self, by_id[id]->operands);
}

static void number_values(plan_writer *self, int slot_count) {
    compile_job *job = self->program->job;
    self->value_of = NEW_ARRAY(job, plan_value, self->program->host_count);
    IR_EACH (node, &self->program->host) {
        if (!self->is_needed[node->id])
            continue;
        if (node->op == IR_SLOT)
            self->value_of[node->id] = (plan_value)node->number;
        else if (node->op == IR_CONSTANT)
            PUSH(job, self->constants, node);
        else
            PUSH(job, self->steps, node);
    }
    plan_value next = (plan_value)slot_count;
    for (int i = 0; i < self->constants.count; i++)
        self->value_of[self->constants.items[i]->id] = next++;
    for (int i = 0; i < self->steps.count; i++)
        self->value_of[self->steps.items[i]->id] = next++;
}

// ---- Fields

static void encode(char *bytes, uint64_t number, size_t size) {
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)(number >> (8 * i));
}

static void write_unsigned(plan_writer *self, uint64_t number, size_t size) {
    char bytes[PLAN_WIDE_BYTES];
    encode(bytes, number, size);
    text_append(self->out, bytes, size);
}

static void write_word(plan_writer *self, int64_t word) {
    write_unsigned(self, (uint64_t)word, PLAN_WORD_BYTES);
}

static void write_value(plan_writer *self, const ir_node *node) {
    write_word(self, self->value_of[node->id]);
}

static void write_bytes(plan_writer *self, const void *bytes, size_t count) {
    write_unsigned(self, count, PLAN_WORD_BYTES);
    text_append(self->out, bytes, count);
}

static void write_string(plan_writer *self, const char *string) {
    write_bytes(self, string, string ? strlen(string) : 0);
}

// ---- Parts

static void write_arithmetic(plan_writer *self) {
    write_word(self, self->constants.count);
    for (int i = 0; i < self->constants.count; i++)
        write_unsigned(self, self->constants.items[i]->value.bits, PLAN_WIDE_BYTES);
    write_word(self, self->steps.count);
    for (int i = 0; i < self->steps.count; i++) {
        const ir_node *step = self->steps.items[i];
        write_word(self, step->op);
        write_word(self, step->type);
        write_word(self, ir_operand(step, 0)->type);
        for (int operand = 0; operand < PLAN_STEP_OPERANDS; operand++)
            write_value(self, ir_operand(step, operand < step->operands.count ? operand : 0));
    }
    write_word(self, self->program->guards.count);
    for (int i = 0; i < self->program->guards.count; i++)
        write_value(self, self->program->guards.items[i]);
}

static void write_result(plan_writer *self, const ir_array *result) {
    write_word(self, result->dtype);
    write_word(self, result->is_image);
    write_word(self, result->sizes.count);
    for (int axis = 0; axis < result->sizes.count; axis++) {
        write_value(self, result->sizes.items[axis]);
        write_value(self, result->strides.items[axis]);
    }
}

static plan_buffer_kind kind_of(const ir_array *array) {
    if (array->kind == ARRAY_INPUT || array->kind == ARRAY_OUT)
        return array->kind == ARRAY_OUT ? PLAN_OUT : PLAN_INPUT;
    return array->kind == ARRAY_RESULT ? PLAN_RESULT : array->kind == ARRAY_PRINTS ? PLAN_PRINTS : PLAN_TEMPORARY;
}

static void write_buffers(plan_writer *self) {
    write_word(self, self->buffers.count);
    for (int i = 0; i < self->buffers.count; i++) {
        const ir_array *array = self->buffers.items[i];
        write_word(self, kind_of(array));
        write_word(self, kind_of(array) == PLAN_TEMPORARY || kind_of(array) == PLAN_PRINTS ? 0 : array->input);
        write_value(self, self->buffer_bytes.items[i]);
    }
}

static void write_launch(plan_writer *self, const emitted_launch *launch) {
    write_value(self, ir_operand(launch->grid, 0));
    write_value(self, launch->work);
    write_word(self, launch->code.workgroup_size);
    write_word(self, launch->code.needs);
    write_word(self, launch->code.parameters_in_buffer);
    write_word(self, launch->code.reports_faults);
    write_word(self, launch->buffers.count);
    for (int i = 0; i < launch->buffers.count; i++) {
        write_word(self, self->buffer_of[launch->buffers.items[i]->id] - 1);
        write_word(self, launch->accesses.items[i]);
    }
    write_word(self, launch->numbers.count);
    for (int i = 0; i < launch->numbers.count; i++) {
        write_value(self, launch->numbers.items[i]);
        write_word(self, launch->numbers.items[i]->type);
    }
    write_bytes(self, launch->code.code, launch->code.code_size);
}

static void write_site(plan_writer *self, const ir_site *site) {
    position at = shown_position(self->program, site->at);
    write_word(self, site->status);
    write_word(self, at.line);
    write_word(self, at.column);
    write_string(self, site->subject);
}

static void write_contents(plan_writer *self, const kernel_call *call, const char *warnings) {
    const ir_program *program = self->program;
    write_unsigned(self, plan_digest(&call->signature, sizeof call->signature), PLAN_WIDE_BYTES);
    write_word(self, call->slot_count);
    write_arithmetic(self);
    write_word(self, program->threads.count);
    for (int axis = 0; axis < program->threads.count; axis++)
        write_value(self, program->threads.items[axis]);
    write_word(self, program->results.count);
    for (int i = 0; i < program->results.count; i++)
        write_result(self, program->results.items[i]);
    write_buffers(self);
    write_word(self, program->launches.count);
    for (int i = 0; i < program->launches.count; i++)
        write_launch(self, &self->launches[i]);
    write_word(self, program->sites.count);
    for (int i = 0; i < program->sites.count; i++)
        write_site(self, &program->sites.items[i]);
    write_string(self, warnings);
}

void write_plan(ir_program *program, const kernel_call *call, const emitted_launch *launches, text *out) {
    plan_writer self = {.program = program, .launches = launches, .out = out};
    self.buffer_of = NEW_ARRAY(program->job, int, program->arrays.count);
    for (int i = 0; i < program->launches.count; i++)
        for (int buffer = 0; buffer < launches[i].buffers.count; buffer++)
            add_buffer(&self, launches[i].buffers.items[buffer]);
    find_needed_values(&self);
    number_values(&self, call->slot_count);
    const char *warnings = job_warnings(program->job);

    write_unsigned(&self, 0, PLAN_WIDE_BYTES); // the checksum's place
    size_t start = out->length;
    write_contents(&self, call, warnings);
    if (out->failed)
        job_abandon(program->job, GPUC_ERROR_OUT_OF_MEMORY);
    encode(out->data + start - PLAN_WIDE_BYTES, plan_digest(out->data + start, out->length - start), PLAN_WIDE_BYTES);
}
