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

static ir_array next_layout(slot_reader *slots, input_type given) {
    ir_array layout = {.dtype = given.dtype, .sizes = next_ints(slots, given.rank)};
    layout.strides = next_ints(slots, given.rank);
    layout.offset = next_slot(slots, GPUC_I32);
    if (given.quant_format) {
        ir_node **numbers = next_ints(slots, PACKING_SLOTS).items;
        layout.packing = (ir_packing){given.quant_format, numbers[0], numbers[1], numbers[2]};
    }
    return layout;
}

static void declare_inputs(lowerer *self, slot_reader *slots) {
    variable_list parameters = self->checked->kernel->parameters;
    self->inputs = NEW_ARRAY(self->job, input, self->signature->input_count);
    for (int i = 0; i < self->signature->input_count; i++) {
        input_type given = self->signature->inputs[i];
        if (given.kind == INPUT_NUMBER)
            self->inputs[i].number = next_slot(slots, given.dtype);
        if (given.kind != INPUT_TENSOR)
            continue;
        const variable *parameter = i < parameters.count ? parameters.items[i] : NULL;
        const char *name = parameter ? parameter->name : self->checked->constants.items[i - parameters.count].name;
        ir_array layout = next_layout(slots, given);
        ir_array *tensor = ir_new_array(self->program, parameter && parameter->is_out ? ARRAY_OUT : ARRAY_INPUT, name,
                                        given.dtype, layout.sizes);
        tensor->strides = layout.strides;
        tensor->offset = layout.offset;
        tensor->packing = layout.packing;
        tensor->is_steady = given.is_steady;
        tensor->input = i;
        self->inputs[i].tensor = tensor;
    }
}

// Gives the output's sizes, if the host set them.
static ir_list read_slots(lowerer *self, const kernel_call *call) {
    slot_reader slots = {self->program, call, 0};
    declare_inputs(self, &slots);
    ir_list output = next_ints(&slots, self->signature->output_rank);
    for (int i = 0; i < MAX_RESULTS; i++) {
        if (self->signature->destinations[i].kind != INPUT_TENSOR)
            continue;
        self->destinations[i] = NEW(self->job, ir_array);
        *self->destinations[i] = next_layout(&slots, self->signature->destinations[i]);
    }
    REQUIRE(self->job, slots.next + (self->checked->draws_random ? RANDOM_KEY_SLOTS : 0) == call->slot_count);
    for (int i = 0; self->checked->draws_random && i < RANDOM_KEY_SLOTS; i++)
        self->random_key[i] = next_slot(&slots, GPUC_U32);
    return output;
}

static void enter_kernel(lowerer *self) {
    self->frame = NULL;
    self->frame = new_frame(self, self->checked->kernel, NULL);
    begin_results(self);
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
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, size->at, "%s: the size '%s' is %lld, and must be from 0 to %d",
                   program->name, source_excerpt(self->job, size->source), (long long)extent->value.integer,
                   MAX_ELEMENTS);
    return ir_convert(program, GPUC_I32, extent);
}

// shape(...) and workgroup(...) may use the parameters, so those are bound in a launch that is then thrown away.
static ir_list add_declared_sizes(lowerer *self, ir_list shape, term_list sizes) {
    ir_program *program = self->program;
    int array_count = program->arrays.count;
    ir_node *scratch = ir_open_parallel(program, TAG_THREADS, ir_list_of(program, ir_int(program, 1)));
    self->undecided = self->thread_number = ir_counter(scratch);
    enter_kernel(self);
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

// That of the destination, less any axes that a thread's value adds; or else that of the first image, for a painter.
static bool borrow_shape(lowerer *self, ir_list *shape) {
    const checked_kernel *checked = self->checked;
    bool paints = checked->paints_at.line > 0;
    const ir_array *model = self->destinations[0];
    for (int i = 0; paints && !model && i < self->signature->input_count; i++)
        model = self->signature->inputs[i].is_image ? self->inputs[i].tensor : NULL;
    int added = paints ? 1 : checked->kernel->result.rank + (checked->kernel->result.width > 1);
    if (!model || model->sizes.count < added)
        return false;
    *shape = (ir_list){.items = model->sizes.items, .count = model->sizes.count - added};
    return true;
}

static ir_list inferred_shape(lowerer *self) {
    bool has_tensor = false;
    bool has_rows = false;
    variable_list parameters = self->checked->kernel->parameters;
    for (int i = 0; i < parameters.count; i++)
        has_rows |= parameters.items[i]->has_leading_axes && parameters.items[i]->type.rank > 0;
    ir_list shape = broadcast_arguments(self, parameters_that_broadcast(self, true), &has_tensor);

    // A kernel that takes rows and reads this.thread has most likely left out its shape(..., n).
    if ((has_tensor && !(has_rows && self->checked->reads_thread_at.line > 0)) || borrow_shape(self, &shape))
        return shape;
    if (self->checked->reads_thread_at.line > 0) {
        report_error(self->job, self->checked->reads_thread_at,
                     "%s reads this.thread, and nothing says how large its output is", self->program->name);
        report_hint(self->job, "write shape(...) after its parameters, or use gpuc_set_output() or --output");
        job_stop_with(self->job, GPUC_ERROR_INVALID_SHAPE);
    }
    return ir_list_of(self->program, ir_int(self->program, 1));
}

static ir_list choose_output(lowerer *self, ir_list output) {
    const function *source = self->checked->kernel->source;
    ir_list leading = broadcast_arguments(self, parameters_that_broadcast(self, false), &(bool){false});
    self->leading_rank = leading.count;
    if (!self->signature->has_output && source->has_shape) {
        output = add_declared_sizes(self, source->shape_has_leading_axes ? leading : (ir_list){0},
                                    self->checked->kernel->shape);
    } else if (!self->signature->has_output) {
        output = inferred_shape(self);
        self->leading_rank = output.count;
    }
    if (source->shape_has_leading_axes)
        self->leading_rank = output.count > source->shape.count ? output.count - source->shape.count : 0;
    else if (self->leading_rank > output.count)
        self->leading_rank = output.count;
    return output;
}

// ---- The launch

// An axis of size 1 gets the index 0, so that the scheduler sees that nothing depends on it.
static ir_node *open_threads(lowerer *self) {
    ir_program *program = self->program;
    program->threads = self->axes[AXIS_OUTPUT];
    ir_list extents = ir_join(program, program->threads, (ir_list){0});
    for (int axis = 0; axis < extents.count; axis++)
        if (ir_decide(program, ir_with(program, IR_EQ, extents.items[axis], 1)))
            extents.items[axis] = ir_int(program, 1);
    ir_node *launch = ir_open_parallel(program, TAG_THREADS, extents);
    ir_list thread = self->axes[AXIS_THREAD] = ir_indexes(program, launch);
    int row = thread.count - 2;
    if (self->checked->paints_at.line && self->checked->kernel->source->is_script && row >= 0)
        thread.items[row] = count_from_bottom(program, thread.items[row], extents.items[row]);
    return launch;
}

static ir_node *open_launch(lowerer *self) {
    ir_program *program = self->program;
    term_list chosen = self->checked->kernel->workgroup;
    ir_list workgroup = chosen.count > 0 ? add_declared_sizes(self, (ir_list){0}, chosen) : (ir_list){0};
    program->is_authored = chosen.count > 0;
    program->at = program->kernel_at;
    ir_node *launch = program->is_authored ? open_workgroups(self, workgroup) : open_threads(self);
    self->thread_number = ir_flatten(program, self->axes[AXIS_THREAD], program->threads);
    return launch;
}

// Gives NULL if it has learnt something, and must be done again.
static ir_node *lower_once(lowerer *self, const kernel_call *call) {
    ir_program *program = self->program;
    self->axes[AXIS_OUTPUT] = choose_output(self, read_slots(self, call));
    require_result_fits(self, self->axes[AXIS_OUTPUT]);
    ir_node *launch = open_launch(self);
    enter_kernel(self);
    place returned = run_frame(self);
    learn_at_end_of_round(self);
    if (self->has_learnt)
        return NULL;
    yield_results(self, launch, returned);
    if (program->is_authored)
        ir_close_parallel(program, program->current->owner);
    return ir_close_parallel(program, launch);
}

ir_program *lower(compile_job *job, const target *limits, const checked_kernel *checked, const kernel_call *call) {
    const function *source = checked->kernel->source;
    lowerer self = {0};
    name_table lessons = {0};
    ir_node *launch = NULL;
    while (!launch) {
        self = (lowerer){.job = job,
                         .program = ir_new_program(job, limits, source->name, source->at),
                         .checked = checked,
                         .signature = &call->signature,
                         .checks = call->signature.checks,
                         .size = self.size, // so that one limit bounds all the rounds
                         .lessons = &lessons,
                         .is_repeated = self.has_learnt};
        launch = lower_once(&self, call);
    }
    ir_program *program = self.program;
    require_uniform_barriers(program, launch);
    if (ir_exceeds(program, ir_product(program, program->threads), 0))
        PUSH(job, program->launches, launch);
    ir_verify(program, "lowering");
    return program;
}
