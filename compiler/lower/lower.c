// Lowers a whole kernel: its inputs, the shape of its output, and the launch that yields one element of that.
#include "compiler/lower/lowerer.h"

// ---- Inputs

typedef struct slot_reader {
    ir_program *program;
    const kernel_call *call;
    int next;
} slot_reader;

static ir_node *next_slot(slot_reader *slots, gpuc_dtype dtype) {
    int number = slots->next++;
    return ir_slot(slots->program, dtype, number, slots->call->slots[number]);
}

static ir_list next_ints(slot_reader *slots, int count) {
    ir_list ints = ir_new_list(slots->program, count);
    for (int i = 0; i < count; i++)
        ints.items[i] = next_slot(slots, GPUC_I32);
    return ints;
}

static void declare_inputs(lowerer *self, slot_reader *slots) {
    const call_signature *signature = &slots->call->signature;
    variable_list parameters = self->checked->kernel->parameters;
    self->inputs = NEW_ARRAY(self->job, input, signature->input_count);
    for (int i = 0; i < signature->input_count; i++) {
        input_type given = signature->inputs[i];
        if (given.kind == INPUT_NUMBER)
            self->inputs[i].number = next_slot(slots, given.dtype);
        if (given.kind != INPUT_TENSOR)
            continue;
        const char *name = i < parameters.count ? parameters.items[i]->name
                                                : self->checked->constants.items[i - parameters.count].name;
        ir_array *tensor = ir_new_array(self->program, ARRAY_INPUT, name, given.dtype, next_ints(slots, given.rank));
        tensor->strides = next_ints(slots, given.rank);
        tensor->offset = next_slot(slots, GPUC_I32);
        tensor->input = i;
        self->inputs[i].tensor = tensor;
    }
}

static void enter_kernel(lowerer *self) {
    self->frame = new_frame(self, self->checked->kernel);
    self->globals = NEW_ARRAY(self->job, place, self->checked->global_variable_count);
    for (int i = 0; i < self->checked->globals.count; i++)
        lower_step(self, self->checked->globals.items[i]);
    bind_arguments(self);
}

// ---- The output's shape

static ir_node *checked_extent(lowerer *self, const term *size) {
    ir_program *program = self->program;
    ir_node *extent = lower_size(self, size);
    if (!ir_decide(program, ir_with(program, IR_INSIDE, extent, (int64_t)MAX_ELEMENTS + 1)))
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, size->at,
                   "%s: the output's size '%s' is %lld, and must be from 0 to %d", program->name,
                   source_excerpt(self->job, size->source), (long long)extent->value.integer, MAX_ELEMENTS);
    return ir_convert(program, GPUC_I32, extent);
}

// shape(...) may use the parameters, so they are bound in a launch that is then thrown away.
static ir_list add_declared_shape(lowerer *self, ir_list shape) {
    ir_program *program = self->program;
    int array_count = program->arrays.count;
    ir_node *scratch = ir_open_parallel(program, TAG_THREADS, ir_list_of(program, ir_int(program, 1)));
    self->undecided = self->thread_number = ir_counter(scratch);
    enter_kernel(self);
    term_list sizes = self->checked->kernel->shape;
    for (int axis = 0; axis < sizes.count; axis++) {
        ir_node *extent = checked_extent(self, sizes.items[axis]);
        PUSH(self->job, shape, extent);
    }
    ir_close_parallel(program, scratch);
    self->undecided = NULL;
    program->arrays.count = array_count;
    program->sites.count = 0;
    return shape;
}

static variable_list parameters_that_broadcast(lowerer *self, bool with_scalars) {
    variable_list parameters = self->checked->kernel->parameters;
    variable_list chosen = {0};
    for (int i = 0; i < parameters.count; i++)
        if (parameters.items[i]->has_leading_axes || (with_scalars && parameters.items[i]->sets_output))
            PUSH(self->job, chosen, parameters.items[i]);
    return chosen;
}

static ir_list inferred_shape(lowerer *self) {
    bool has_tensor = false;
    bool has_rows = false;
    variable_list parameters = self->checked->kernel->parameters;
    for (int i = 0; i < parameters.count; i++)
        has_rows |= parameters.items[i]->has_leading_axes && parameters.items[i]->type.rank > 0;
    ir_list shape = broadcast_arguments(self, parameters_that_broadcast(self, true), &has_tensor);

    // A kernel that takes rows and reads this.thread has most likely left out its shape(..., n).
    if (has_tensor && !(has_rows && self->checked->reads_thread_at.line > 0))
        return shape;
    if (self->checked->reads_thread_at.line > 0) {
        report_error(self->job, self->checked->reads_thread_at,
                     "%s reads this.thread, and nothing says how large its output is", self->program->name);
        report_hint(self->job, "write shape(...) after its parameters, or use gpuc_set_output() or --output");
        job_stop_with(self->job, GPUC_ERROR_INVALID_SHAPE);
    }
    return ir_list_of(self->program, ir_int(self->program, 1));
}

static void choose_output(lowerer *self, slot_reader *slots) {
    const function *source = self->checked->kernel->source;
    ir_list leading = broadcast_arguments(self, parameters_that_broadcast(self, false), &(bool){false});
    self->leading_rank = leading.count;
    if (slots->call->signature.has_output) {
        self->output = next_ints(slots, slots->call->signature.output_rank);
    } else if (source->has_shape) {
        self->output = add_declared_shape(self, source->shape_has_leading_axes ? leading : (ir_list){0});
    } else {
        self->output = inferred_shape(self);
        self->leading_rank = self->output.count;
    }
    if (source->shape_has_leading_axes)
        self->leading_rank = self->output.count > source->shape.count ? self->output.count - source->shape.count : 0;
    else if (self->leading_rank > self->output.count)
        self->leading_rank = self->output.count;
}

static void require_result_fits(lowerer *self, ir_list sizes) {
    ir_program *program = self->program;
    if (sizes.count > GPUC_MAX_RANK)
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, program->kernel_at,
                   "%s: the result would have %d axes, and the limit is %d", program->name, sizes.count, GPUC_MAX_RANK);
    if (ir_exceeds(program, ir_product(program, sizes), MAX_ELEMENTS))
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, program->kernel_at,
                   "%s: the result %s is larger than the limit of %d elements", program->name, sizes_text(self, sizes),
                   MAX_ELEMENTS);
}

// ---- The launch

// An axis of size 1 gets the index 0, so that the scheduler sees that nothing depends on it.
static ir_node *open_launch(lowerer *self) {
    ir_program *program = self->program;
    program->at = program->kernel_at;
    ir_list extents = ir_join(program, self->output, (ir_list){0});
    for (int axis = 0; axis < extents.count; axis++)
        if (ir_decide(program, ir_with(program, IR_EQ, extents.items[axis], 1)))
            extents.items[axis] = ir_int(program, 1);
    ir_node *launch = ir_open_parallel(program, TAG_THREADS, extents);
    self->thread = ir_indexes(program, launch);
    self->thread_number = ir_flatten(program, self->thread, self->output);
    return launch;
}

static void yield_result(lowerer *self, ir_node *launch, place returned, gpuc_dtype result_type) {
    ir_program *program = self->program;
    gpuc_dtype stored = self->checked->kernel->stored_result;
    ir_list yields = ir_new_list(program, place_cell_count(&returned));
    for (int i = 0; i < yields.count; i++) {
        ir_node *part = returned.cells[i].held;
        yields.items[i] = result_type && result_type != stored ? lower_conversion(self, part, result_type) : part;
    }
    ir_body(launch)->yields = yields;
    ir_list sizes = ir_join(program, self->output, returned.sizes);
    require_result_fits(self, sizes);
    ir_array *result = ir_new_array(program, ARRAY_RESULT, "result", result_type ? result_type : stored, sizes);
    PUSH(self->job, program->results, result);
    program->threads = self->output;
}

ir_program *lower(compile_job *job, const target *limits, const checked_kernel *checked, const kernel_call *call) {
    const function *source = checked->kernel->source;
    ir_program *program = ir_new_program(job, limits, source->name, source->at);
    lowerer self = {.job = job, .program = program, .checked = checked, .checks = call->signature.checks};
    slot_reader slots = {program, call, 0};
    declare_inputs(&self, &slots);
    choose_output(&self, &slots);
    require_result_fits(&self, self.output);

    ir_node *launch = open_launch(&self);
    enter_kernel(&self);
    yield_result(&self, launch, run_frame(&self), call->signature.result_type);
    ir_close_parallel(program, launch);
    if (ir_exceeds(program, ir_product(program, self.output), 0))
        PUSH(job, program->launches, launch);
    ir_verify(program, "lowering");
    return program;
}
