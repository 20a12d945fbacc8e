// Finds the buffers, scratch arrays and host values that a launch uses.
#include "compiler/emit/emit.h"

typedef struct surveyor {
    ir_program *program;
    emitted_launch *launch;
    bool *is_passed;  // by host id
    int *array_place; // by array id: one more than its place in the launch's buffers or scratch, or 0
} surveyor;

bool target_has_type(const target *limits, gpuc_dtype dtype) {
    return dtypes[dtype].size < 8 || (limits->features & (dtype == GPUC_F64 ? TARGET_DOUBLE : TARGET_LONG));
}

void add_number(ir_program *program, emitted_launch *launch, ir_node *number) {
    PUSH(program->job, launch->numbers, number);
    launch->code.number_words += plan_number_words(number->type);
}

// ---- Types

static gpuc_dtype lacking_among(const target *limits, ir_list values) {
    for (int i = 0; i < values.count; i++)
        if (!target_has_type(limits, values.items[i]->type))
            return values.items[i]->type;
    return GPUC_DTYPE_AUTO;
}

static gpuc_dtype lacking_in(const target *limits, const ir_node *node) {
    if (!target_has_type(limits, node->type))
        return node->type;
    gpuc_dtype lacking = lacking_among(limits, node->operands);
    return !lacking && node->control ? lacking_among(limits, node->control->results) : lacking;
}

// Points at the first use in the user's own source, as one in the prelude would tell them nothing.
static void refuse_lacking_types(ir_program *program, const ir_node *grid) {
    const ir_node *culprit = NULL;
    IR_WALK (node, grid)
        if (lacking_in(program->target, node) && (!culprit || (culprit->at.line <= 0 && node->at.line > 0)))
            culprit = node;
    if (!culprit)
        return;
    gpuc_dtype lacking = lacking_in(program->target, culprit);
    job_refuse(program->job, GPUC_ERROR_UNSUPPORTED, shown_position(program, culprit->at),
               "this needs the type %s, and the device has no 64-bit %s", dtypes[lacking].spelling,
               dtype_is_float(lacking) ? "floats" : "integers");
}

// ---- Uses

static void note_values(surveyor *self, ir_list values) {
    for (int i = 0; i < values.count; i++) {
        ir_node *value = values.items[i];
        if (!ir_on_host(value) || value->op == IR_CONSTANT || self->is_passed[value->id])
            continue;
        self->is_passed[value->id] = true;
        add_number(self->program, self->launch, value);
    }
}

static uint8_t access_of(const ir_node *access) {
    if (access->op == IR_ATOMIC)
        return LAUNCH_READS | LAUNCH_WRITES;
    return access->op == IR_STORE ? LAUNCH_WRITES : LAUNCH_READS;
}

static void note_access(surveyor *self, const ir_node *access) {
    compile_job *job = self->program->job;
    emitted_launch *launch = self->launch;
    ir_array *array = access->array;
    bool is_buffer = ir_array_is_buffer(array);
    int *place = &self->array_place[array->id];
    if (!*place && is_buffer) {
        PUSH(job, launch->buffers, array);
        PUSH(job, launch->accesses, 0);
        *place = launch->buffers.count;
    } else if (!*place) {
        PUSH(job, launch->scratch, array);
        *place = launch->scratch.count;
    }
    if (is_buffer)
        launch->accesses.items[*place - 1] |= access_of(access);
}

static void note_node(surveyor *self, const ir_node *node) {
    note_values(self, node->operands);
    if (node->control)
        note_values(self, ir_body(node)->yields);
    if (node->control && node->control->otherwise)
        note_values(self, node->control->otherwise->yields);
    if (node->array)
        note_access(self, node);
    self->launch->code.reports_faults |= node->op == IR_FAULT;
}

emitted_launch survey_launch(ir_program *program, const ir_node *grid) {
    compile_job *job = program->job;
    const ir_node *workgroup = ir_body(grid)->last;
    REQUIRE(job, ir_is_parallel(grid, TAG_GRID) && workgroup && ir_is_parallel(workgroup, TAG_WORKGROUP));
    refuse_lacking_types(program, grid);

    emitted_launch launch = {.grid = grid};
    surveyor self = {.program = program,
                     .launch = &launch,
                     .is_passed = NEW_ARRAY(job, bool, program->host_count),
                     .array_place = NEW_ARRAY(job, int, program->arrays.count)};
    IR_WALK (node, grid)
        note_node(&self, node);
    if (launch.buffers.count > LAUNCH_MAX_BUFFERS)
        job_refuse(job, GPUC_ERROR_UNSUPPORTED, program->kernel_at,
                   "this kernel uses %d tensors, counting its result, and the limit is %d", launch.buffers.count,
                   LAUNCH_MAX_BUFFERS);

    launch.code.buffer_count = (uint32_t)launch.buffers.count;
    launch.code.accesses = launch.accesses.items;
    launch.code.workgroup_size = (uint32_t)ir_decide_value(program, ir_operand(workgroup, 0));
    launch.work = estimate_work(program, grid, launch.code.workgroup_size);
    return launch;
}
