// The exported function, which does what the runtime would do with the plan: it evaluates the host's values, tests the
// guards, allocates the temporaries, and runs the launches in turn.
#include "compiler/emit/c_exporter.h"

#include <inttypes.h>

static const char *value_of(exporter *self, const ir_node *host) {
    host = host->baked ? host->baked : host;
    if (!self->can_change[host->id])
        return c_literal(&self->writer, host->type, host->value);
    return c_scalar(&self->writer, host);
}

// ---- Sites

static const char *site_text(exporter *self, const ir_site *site, uint32_t loop_limit) {
    if (site->status == GPUC_OK)
        return site->subject;
    position at = shown_position(self->program, site->at);
    source_line line = source_find_line(&self->job->source, at.line);
    const char *problem = "";
    if (site->status == GPUC_ERROR_LOOP_LIMIT)
        problem = job_format(self->job, "this loop would make more than the kernel's loop limit of %" PRIu32 " trips",
                             loop_limit);
    else if (site->status == GPUC_ERROR_ASSERTION)
        problem = export_join(self->job, "assertion failed", site->subject && *site->subject ? ": " : "",
                              site->subject ? site->subject : "");
    return job_format(self->job, "%s:%d:%d: error: %s", line.source->file, line.number, at.column, problem);
}

static const char *table_of_sites(exporter *self, uint32_t loop_limit) {
    compile_job *job = self->job;
    text_add(&job->scratch, "static const site sites[] = {\n");
    for (int i = 0; i < self->program->sites.count; i++) {
        const ir_site *site = &self->program->sites.items[i];
        text_format(&job->scratch, "    {%s, %s},\n", export_string(job, site_text(self, site, loop_limit)),
                    site->status == GPUC_ERROR_INDEX_OUT_OF_RANGE ? export_string(job, site->subject) : "NULL");
    }
    text_add(&job->scratch, "    {NULL, NULL},\n};\n");
    return job_take_scratch(job);
}

// ---- Launches

static bool is_allocated(const ir_array *array) {
    return array->kind == ARRAY_TEMPORARY || array->kind == ARRAY_PRINTS;
}

static const char *buffer_name(exporter *self, const ir_array *array) {
    for (int i = 0; !is_allocated(array) && i < self->parameters.count; i++) {
        const exported_parameter *parameter = &self->parameters.items[i];
        if (array->kind == ARRAY_RESULT ? parameter->result == array : parameter->input == array->input)
            return job_format(self->job, "%s%s", parameter->is_written ? "" : "(void *)", parameter->identifier);
    }
    REQUIRE(self->job, is_allocated(array));
    return c_array_name(&self->writer, array);
}

// As plan_pack_numbers() lays them out.
static const char *words_of(exporter *self, const ir_node *number) {
    uint32_t words = plan_number_words(number->type);
    const char *bits = value_of(self, number);
    if (dtype_is_float(number->type))
        bits = job_format(self->job, "bitcast_u%u_%s(%s)", 32 * words, c_type(number->type), bits);
    return words == 1 ? bits : job_format(self->job, "(u32)%s, (u32)((u64)%s >> 32)", bits, bits);
}

static void write_launch(exporter *self, int index) {
    compile_job *job = self->job;
    const emitted_launch *launch = &self->launches[index];
    const char *buffers = "";
    const char *numbers = "";
    for (int i = 0; i < launch->buffers.count; i++)
        buffers = export_join(job, buffers, ", ", buffer_name(self, launch->buffers.items[i]));
    for (int i = 0; i < launch->numbers.count; i++)
        numbers = export_join(job, numbers, ", ", words_of(self, launch->numbers.items[i]));
    c_line(&self->writer, "is_fine = is_fine && launch_groups(launch_%d, (void *[]){%s}, (u32[]){%s},", index + 1,
           *buffers ? buffers : "NULL", *numbers ? numbers : "0");
    c_line(&self->writer, "    /* scratch bytes */ %" PRId64 ", /* groups */ %s, /* work */ %s, &first);",
           self->functions[index].scratch_bytes, value_of(self, ir_operand(launch->grid, 0)),
           value_of(self, launch->work));
}

static bool is_used(const exporter *self, const ir_array *array) {
    for (int i = 0; i < self->program->launches.count; i++)
        for (int buffer = 0; buffer < self->launches[i].buffers.count; buffer++)
            if (self->launches[i].buffers.items[buffer] == array)
                return true;
    return false;
}

static void write_launches(exporter *self) {
    ir_program *program = self->program;
    c_writer *out = &self->writer;
    LIST(const ir_array *) allocated = {0};
    for (int i = 0; i < program->arrays.count; i++)
        if (is_allocated(program->arrays.items[i]) && is_used(self, program->arrays.items[i]))
            PUSH(self->job, allocated, program->arrays.items[i]);
    const char *all = "";
    for (int i = 0; i < allocated.count; i++) {
        const char *name = c_array_name(out, allocated.items[i]);
        c_line(out, "void *%s = calloc(%s + 1, 1);", name, value_of(self, array_bytes(program, allocated.items[i])));
        all = export_join(self->job, all, " && ", job_format(self->job, "%s != NULL", name));
    }
    c_line(out, "bool is_fine = %s;", allocated.count > 0 ? all : "1");
    c_line(out, "fault first = {0};");
    for (int i = 0; i < program->launches.count; i++)
        write_launch(self, i);
    for (int i = 0; i < allocated.count; i++) {
        const char *name = c_array_name(out, allocated.items[i]);
        if (allocated.items[i]->kind == ARRAY_PRINTS)
            c_line(out, "is_fine &= %s && print_records(%s, %d, sites);", name, name, LAUNCH_PRINT_CAPACITY);
        c_line(out, "free(%s);", name);
    }
}

static const char *body_of_function(exporter *self) {
    ir_program *program = self->program;
    for (int i = 0; i < program->guards.count; i++)
        if (self->can_change[program->guards.items[i]->id])
            c_line(&self->writer, "if (!%s) return refusal;", value_of(self, program->guards.items[i]));
    write_launches(self);
    const char *threads = "";
    for (int axis = 0; axis < program->threads.count; axis++)
        threads = export_join(self->job, threads, ", ", value_of(self, program->threads.items[axis]));
    c_line(&self->writer, "return is_fine ? NULL : describe_fault(first, sites, %d, (i32[]){%s});",
           program->threads.count, *threads ? threads : "1");
    return job_take_scratch(self->job);
}

// ---- The host's values

// By id, those that these are computed from, as far back as they can change.
static bool *find_needed(const exporter *self, ir_list values) {
    ir_program *program = self->program;
    bool *is_needed = NEW_ARRAY(program->job, bool, program->host_count);
    ir_list pending = ir_duplicate(program, values);
    while (pending.count > 0) {
        const ir_node *next = pending.items[--pending.count];
        for (int i = 0; self->can_change[next->id] && !is_needed[next->id] && i < next->operands.count; i++)
            PUSH(program->job, pending, ir_operand(next, i));
        is_needed[next->id] = true;
    }
    return is_needed;
}

static exported_parameter *parameter_for(exporter *self, const ir_node *slot) {
    for (int i = 0; i < self->parameters.count; i++) {
        exported_parameter *parameter = &self->parameters.items[i];
        if (slot->number >= parameter->first_slot && slot->number < parameter->first_slot + parameter->slot_count)
            return parameter;
    }
    return NULL;
}

// The sizes of the temporaries are the last host values to be made.
static void find_changing(exporter *self) {
    ir_program *program = self->program;
    for (int i = 0; i < program->arrays.count; i++)
        array_bytes(program, program->arrays.items[i]);
    self->can_change = NEW_ARRAY(self->job, bool, program->host_count);
    IR_EACH (node, &program->host) {
        self->can_change[node->id] = node->op == IR_SLOT && parameter_for(self, node);
        for (int i = 0; i < node->operands.count; i++)
            self->can_change[node->id] |= self->can_change[ir_operand(node, i)->id];
    }
}

static const char *computed(exporter *self, const ir_node *node) {
    c_writer *out = &self->writer;
    const exported_parameter *parameter = node->op == IR_SLOT ? parameter_for(self, node) : NULL;
    if (parameter && node->number > parameter->first_slot)
        return job_format(self->job, "%s >> 32", parameter->identifier);
    if (parameter)
        return job_format(self->job, "%s%s", parameter->identifier, node->type == GPUC_BOOL ? " != 0" : "");
    if (!self->can_change[node->id])
        return c_literal(out, node->type, node->value);
    if ((node->op == IR_DIV || node->op == IR_REM) && dtype_is_integer(node->type))
        return job_format(self->job, "host_%s(%s, %s, %s)", ir_ops[node->op].spelling, c_type(node->type),
                          c_scalar(out, ir_operand(node, 0)), c_scalar(out, ir_operand(node, 1)));
    return c_scalar_value(out, node);
}

static const char *host_values(exporter *self) {
    ir_program *program = self->program;
    const bool *is_needed = find_needed(self, self->writer.launch->numbers);
    const bool *is_guarded = find_needed(self, program->guards);
    bool can_refuse = false;
    IR_EACH (node, &program->host) {
        exported_parameter *parameter = node->op == IR_SLOT ? parameter_for(self, node) : NULL;
        if (parameter && is_guarded[node->id])
            can_refuse = parameter->is_guarded = true;
        if (is_needed[node->id] && node->op != IR_CONSTANT)
            c_line(&self->writer, "const %s h%d = %s;", c_type(node->type), node->id, computed(self, node));
    }
    if (can_refuse)
        c_line(&self->writer, "const char *refusal = \"%s was exported for other numbers; export it again for these\";",
               self->name);
    return job_take_scratch(self->job);
}

// The body comes first, as writing it collects the values that it needs.
const char *export_function(exporter *self, const kernel_call *call) {
    find_changing(self);
    const char *sites = table_of_sites(self, call->signature.loop_limit);
    const char *body = body_of_function(self);
    const char *values = host_values(self);
    text_format(&self->job->scratch, "%s\n%s {\n%s%s}\n", sites, export_prototype(self), values, body);
    return job_take_scratch(self->job);
}
