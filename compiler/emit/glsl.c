// The frame of a shader: how its buffers and numbers are passed, and what surrounds the launch's own statements.
#include "compiler/emit/glsl_writer.h"

enum {
    ADDRESS_WORDS = 2,
    CANARY_LAPS = 2,
    SHORT_TABLE = 4,
    LONGEST_INLINE_TABLE = 256,      // a driver can take minutes to compile a longer one
    MAX_PARAMETER_BYTES = 96 * 1024, // a device keeps them with its queued commands, where room is limited
};

// ---- Fitting the device's limits

static uint32_t parameter_words(const emitted_launch *launch) {
    uint32_t words = launch->code.number_words;
    for (int i = 0; i < launch->accesses.count; i++)
        words += launch->accesses.items[i] & LAUNCH_BY_ADDRESS ? ADDRESS_WORDS : 0;
    return words;
}

static bool fits_parameter_buffer(const target *limits, uint32_t words) {
    size_t bytes = words * sizeof(uint32_t);
    return bytes <= limits->binding_bytes && bytes <= MAX_PARAMETER_BYTES;
}

// Some drivers copy a whole constant array each time that it is indexed, so a table goes in the parameter buffer if
// there is room.
static void pass_table(glsl_writer *self, const ir_array *table) {
    const target *limits = self->program->target;
    emitted_launch *launch = self->launch;
    int length = glsl_scratch_length(self, table);
    uint32_t buffers = launch->code.buffer_count;
    uint32_t most_words =
        ADDRESS_WORDS * buffers + launch->code.number_words + (uint32_t)length * plan_number_words(table->dtype);
    bool has_binding = (limits->features & TARGET_ADDRESSES) || LAUNCH_FIRST_BINDING + buffers <= limits->max_bindings;
    bool has_room = has_binding && fits_parameter_buffer(limits, most_words);
    if (!has_room && length > LONGEST_INLINE_TABLE)
        job_refuse(self->job, GPUC_ERROR_UNSUPPORTED, self->program->kernel_at,
                   "a kernel has no room for the %d constants of '%s', as its tables and numbers share a binding of "
                   "at most %d bytes; pass them as a tensor",
                   length, table->name, MAX_PARAMETER_BYTES);
    if (length <= SHORT_TABLE || !has_room)
        return;
    for (int i = 0; i < length; i++)
        add_number(self->program, launch,
                   ir_constant(self->program, dtypes[table->dtype].computed_as, table->contents[i]));
    self->arrays[table->id].is_passed = launch->code.parameters_in_buffer = true;
}

static void address_large_buffers(ir_program *program, emitted_launch *launch) {
    const target *limits = program->target;
    for (int i = 0; i < launch->buffers.count; i++) {
        const ir_array *array = launch->buffers.items[i];
        if (!ir_exceeds(program, array_bytes(program, array), limits->binding_bytes))
            continue;
        if (!(limits->features & TARGET_ADDRESSES))
            job_refuse(program->job, GPUC_ERROR_UNSUPPORTED, program->kernel_at,
                       "'%s' spans more than the %u bytes that a kernel can reach in one tensor on this device",
                       array->name, limits->binding_bytes);
        launch->accesses.items[i] |= LAUNCH_BY_ADDRESS;
    }
}

static void address_surplus_buffers(ir_program *program, emitted_launch *launch) {
    const target *limits = program->target;
    uint32_t room = limits->max_bindings - launch->code.reports_faults - launch->code.parameters_in_buffer;
    uint32_t bound = 0;
    for (int i = 0; i < launch->buffers.count; i++) {
        if ((launch->accesses.items[i] & LAUNCH_BY_ADDRESS) || ++bound <= room)
            continue;
        if (!(limits->features & TARGET_ADDRESSES))
            job_refuse(program->job, GPUC_ERROR_UNSUPPORTED, program->kernel_at,
                       "this kernel uses %d tensors, counting its result, and this device has room for %u",
                       launch->buffers.count, room);
        launch->accesses.items[i] |= LAUNCH_BY_ADDRESS;
    }
}

// Parameters that outgrow the push constants take a binding, which may leave one more buffer without.
static void fit_limits(glsl_writer *self) {
    ir_program *program = self->program;
    emitted_launch *launch = self->launch;
    self->named_numbers = launch->numbers.count;
    for (int i = 0; i < launch->scratch.count; i++)
        if (launch->scratch.items[i]->kind == ARRAY_TABLE)
            pass_table(self, launch->scratch.items[i]);
    address_large_buffers(program, launch);
    address_surplus_buffers(program, launch);
    if ((1 + parameter_words(launch)) * sizeof(uint32_t) <= program->target->push_bytes)
        return;
    launch->code.parameters_in_buffer = true;
    address_surplus_buffers(program, launch);
    if (!fits_parameter_buffer(program->target, parameter_words(launch)))
        job_refuse(program->job, GPUC_ERROR_UNSUPPORTED, program->kernel_at,
                   "this kernel needs %d numbers from the host, which is more than this device can pass it",
                   launch->numbers.count);
}

// ---- The canary
//
// A driver with a loop budget says nothing when that runs out, but from then on it ends every loop after one lap. So a
// shader that might run out ends with a loop of two laps. That count is passed as a number, or it would be unrolled.

// The first node whose GLSL has a loop that the IR does not show, and so has no bound.
static const ir_node *find_hidden_loop(const glsl_writer *self) {
    IR_WALK (node, self->launch->grid)
        if ((node->op == IR_ATOMIC && glsl_atomic_loops(self, node)) ||
            (node->op == IR_STORE && glsl_store_loops(self, node)) ||
            (node->op == IR_NATIVE && glsl_native_loops(self, node)))
            return node;
    return NULL;
}

static void plan_canary(glsl_writer *self) {
    const ir_node *loop = find_loop_over_budget(self->program, self->launch->grid);
    if (!loop && self->program->target->loop_budget > 0)
        loop = find_hidden_loop(self);
    self->canary_site = loop ? ir_new_site(self->program, GPUC_ERROR_LOOP_LIMIT, loop->at, "") : -1;
    if (!loop)
        return;
    add_number(self->program, self->launch, ir_int(self->program, CANARY_LAPS));
    self->launch->code.reports_faults = true;
}

static void write_canary(glsl_writer *self) {
    self->needs[NEED_LOOP_ATTRIBUTES] = self->needs[NEED_FAULT] = true;
    glsl_line(self, "// If the driver has cut any loop short, it cuts this one too.");
    glsl_line(self, "int laps = 0;");
    glsl_line(self, "[[dont_unroll]] for (int lap = 0; lap < canary_laps; lap++)");
    glsl_line(self, "    laps += lap + 1;");
    glsl_line(self, "if (laps != %d)", CANARY_LAPS * (CANARY_LAPS + 1) / 2);
    glsl_line(self, "    fault(%d, 0, 0, 0);", self->canary_site);
}

// ---- The text

static const char *take_words(glsl_writer *self, uint32_t *next, uint32_t count) {
    uint32_t first = *next;
    *next += count;
    return count == 1 ? job_format(self->job, "parameters[%u]", first)
                      : job_format(self->job, "uvec2(parameters[%u], parameters[%u])", first, first + 1);
}

// Each is read once, here, because a driver may not move a read out of a loop. Only the canary's is a constant.
static void read_parameters(glsl_writer *self) {
    const emitted_launch *launch = self->launch;
    uint32_t next = 0;
    for (int i = 0; i < launch->buffers.count; i++) {
        const glsl_array *array = &self->arrays[launch->buffers.items[i]->id];
        if (array->is_by_address)
            glsl_line(self, "uvec2 %s = %s;", array->name, take_words(self, &next, ADDRESS_WORDS));
    }
    for (int i = 0; i < self->named_numbers; i++) {
        const ir_node *number = launch->numbers.items[i];
        const char *words = take_words(self, &next, plan_number_words(number->type));
        glsl_declare(self, number->type, number->op == IR_CONSTANT ? "canary_laps" : glsl_value(self, number),
                     glsl_from_words(self, number->type, words));
    }
    for (int i = 0; i < launch->scratch.count; i++) {
        const ir_array *array = launch->scratch.items[i];
        self->arrays[array->id].first_word = next;
        if (self->arrays[array->id].is_passed)
            next += (uint32_t)glsl_scratch_length(self, array) * plan_number_words(array->dtype);
    }
}

static void write_main(glsl_writer *self) {
    const ir_node *grid = self->launch->grid;
    glsl_line(self, "\nvoid main() {");
    self->indent++;
    read_parameters(self);
    glsl_declare_matrices(self);
    glsl_declare(self, GPUC_I32, glsl_value(self, ir_counter(grid)), "int(first_group + gl_WorkGroupID.x)");
    glsl_statements(self, ir_body(grid));
    if (self->canary_site >= 0)
        write_canary(self);
    if (self->needs[NEED_FAULT])
        glsl_line(self, "report_fault();");
    self->indent--;
    glsl_line(self, "}");
}

static void write_declarations(glsl_writer *self) {
    const launch_code *code = &self->launch->code;
    uint32_t words = parameter_words(self->launch);
    const char *parameters = words > 0 ? job_format(self->job, "uint parameters[%u]; ", words) : "";
    glsl_line(self, "\nlayout(local_size_x = %u) in;", code->workgroup_size);
    glsl_line(self, "layout(push_constant, std430) uniform pushed { uint first_group; %s};",
              code->parameters_in_buffer ? "" : parameters);
    if (code->reports_faults)
        glsl_line(self,
                  "layout(binding = %d, std430) buffer record { uint count, earliest; ivec4 entries[%d]; } faults;",
                  LAUNCH_FAULT_BINDING, LAUNCH_FAULT_CAPACITY);
    if (code->parameters_in_buffer)
        glsl_line(self, "layout(binding = %d, std430) readonly buffer passed { %s};", LAUNCH_PARAMETER_BINDING,
                  parameters);
    glsl_declare_arrays(self);
    glsl_declare_natives(self);
}

static uint32_t needs_of(const ir_node *grid) {
    uint32_t needs = 0;
    IR_WALK (node, grid) {
        needs |= ir_is_subgroup_op(node->op) ? LAUNCH_SUBGROUPS : 0;
        needs |= ir_is_matrix_op(node->op) ? LAUNCH_SUBGROUPS | LAUNCH_MATRICES : 0;
    }
    return needs;
}

// The parts are written last first, since each finds out what the ones before it must provide.
const char *glsl_for_launch(ir_program *program, emitted_launch *launch) {
    glsl_writer self = {.job = program->job, .program = program, .launch = launch};
    self.arrays = NEW_ARRAY(self.job, glsl_array, program->arrays.count);
    self.needs[NEED_INTRINSICS] = self.needs[NEED_SPECIAL_FLOATS] = program->target->features & TARGET_SPECIAL_FLOATS;
    launch->code.needs = needs_of(launch->grid);
    self.runs = find_runs(program, launch->grid);
    glsl_study_arrays(&self);
    glsl_study_natives(&self);
    plan_canary(&self);
    fit_limits(&self);
    for (int i = 0; i < launch->buffers.count; i++)
        self.arrays[launch->buffers.items[i]->id].is_by_address = launch->accesses.items[i] & LAUNCH_BY_ADDRESS;

    write_main(&self);
    const char *entry_point = job_take_scratch(self.job);
    write_declarations(&self);
    const char *declarations = job_take_scratch(self.job);

    glsl_line(&self, "#version 450");
    glsl_write_needs(&self, 0, NEED_FIRST_FUNCTION);
    text_add(&self.job->scratch, declarations);
    glsl_write_needs(&self, NEED_FIRST_FUNCTION, NEED_COUNT);
    text_add(&self.job->scratch, entry_point);
    glsl_define_natives(&self);
    return job_take_scratch(self.job);
}
