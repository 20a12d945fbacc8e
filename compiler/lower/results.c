// What a thread leaves behind: the value that it returns or the colour that it paints, and the values of its map.
#include "compiler/lower/numbers.h"

void require_result_fits(lowerer *self, ir_list sizes) {
    ir_program *program = self->program;
    if (sizes.count > GPUC_MAX_RANK)
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, program->kernel_at,
                   "%s: the result would have %d axes, and the limit is %d", program->name, sizes.count, GPUC_MAX_RANK);
    if (ir_exceeds(program, ir_product(program, sizes), MAX_ELEMENTS))
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, program->kernel_at,
                   "%s: the result %s is larger than the limit of %d elements", program->name, sizes_text(self, sizes),
                   MAX_ELEMENTS);
}

// ---- While the thread runs

static lesson *mapped_lesson(lowerer *self, int which) {
    frame *current = self->frame;
    self->frame = &(frame){0}; // one lesson serves every call of the helper
    lesson *learnt = lesson_at(self, &self->checked->map, which);
    self->frame = current;
    return learnt;
}

void begin_results(lowerer *self) {
    const checked_kernel *checked = self->checked;
    if (checked->draws_random)
        self->drawn = place_holding(self, "", scalar_value(ir_int(self->program, 0)));
    if (checked->paints_at.line)
        self->color = place_in_cells(self, "", (type){.element = GPUC_F32, .width = 4}, (ir_list){0});
    for (int i = 0; i < checked->map.count; i++)
        self->mapped[i] = place_as_learnt(self, checked->map.items[i].name, mapped_lesson(self, i));
}

void note_mapped(lowerer *self, const instance *callee, place result) {
    for (int i = 0; i < self->checked->map.count; i++) {
        if (self->checked->map.items[i].helper != callee->source)
            continue;
        lesson *learnt = mapped_lesson(self, i);
        if (!learnt->is_sized && place_cell_count(&result) > 0) {
            learn_sizes(self, learnt, &result, self->program->at);
            learnt->element = result.holds_numbers ? GPUC_DTYPE_AUTO : callee->result.element;
            self->has_learnt = true;
        }
        if (!self->has_learnt)
            copy_array(self, &self->mapped[i],
                       result.holds_numbers ? result : place_read_as(self, result, learnt->element), self->program->at);
    }
}

// ---- When it ends

static void require_destination_fits(lowerer *self, const ir_array *destination, const char *name, ir_list sizes) {
    ir_program *program = self->program;
    bool fits = destination->sizes.count == sizes.count;
    for (int axis = 0; fits && axis < sizes.count; axis++)
        fits = ir_decide(program, ir_binary(program, IR_EQ, destination->sizes.items[axis], sizes.items[axis]));
    if (!fits)
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, program->kernel_at, "%s: '%s' is %s, and its destination is %s",
                   program->name, name, sizes_text(self, sizes), sizes_text(self, destination->sizes));
}

// The elements have the type `dtype` already, unless the host asks for another.
static ir_array *add_result(lowerer *self, ir_node *launch, const char *name, gpuc_dtype dtype, place held) {
    ir_program *program = self->program;
    const ir_array *destination = self->destinations[program->results.count];
    gpuc_dtype asked = destination                   ? destination->dtype
                       : program->results.count == 0 ? self->signature->result_type
                                                     : 0;
    ir_list sizes = ir_join(program, self->axes[AXIS_OUTPUT], held.sizes);
    require_result_fits(self, sizes);
    ir_array *result = ir_new_array(program, ARRAY_RESULT, name, asked ? asked : dtype ? dtype : GPUC_F32, sizes);
    if (destination) {
        require_destination_fits(self, destination, name, sizes);
        result->strides = destination->strides;
        result->offset = destination->offset;
    }
    result->input = program->results.count;
    PUSH(self->job, program->results, result);
    for (int i = 0; i < place_cell_count(&held); i++) {
        ir_node *element = held.cells[i].held;
        if (held.holds_numbers)
            element = store_as(self, number_of(element), result->dtype);
        else if (result->dtype != dtype)
            element = lower_conversion(self, element, result->dtype);
        PUSH(self->job, ir_body(launch)->yields, element);
    }
    return result;
}

// An image of integers runs from 0 to 255, and one of floats from 0 to 1.
static void add_picture(lowerer *self, ir_node *launch) {
    ir_program *program = self->program;
    ir_list output = self->axes[AXIS_OUTPUT];
    if (output.count != 2 && output.count != 3)
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, self->checked->paints_at,
                   "%s paints an image, so its output needs a width and a height, and is %s", program->name,
                   sizes_text(self, output));
    gpuc_dtype asked = self->destinations[0] ? self->destinations[0]->dtype : self->signature->result_type;
    bool is_bytes = !asked || !dtype_is_float(asked);
    for (int i = 0; i < 4; i++) {
        ir_node *level = ir_with(program, IR_FMIN, ir_with(program, IR_FMAX, self->color.cells[i].held, 0), 1);
        ir_node *byte = ir_convert(program, GPUC_I32, ir_unary(program, IR_RINT, ir_with(program, IR_MUL, level, 255)));
        self->color.cells[i].held = is_bytes ? ir_convert(program, dtypes[GPUC_U8].computed_as, byte) : level;
    }
    add_result(self, launch, "result", is_bytes ? GPUC_U8 : GPUC_F32, self->color)->is_image = true;
}

void yield_results(lowerer *self, ir_node *launch, place returned) {
    const checked_kernel *checked = self->checked;
    if (checked->paints_at.line)
        add_picture(self, launch);
    else if (!checked->kernel->result.is_void)
        add_result(self, launch, "result", checked->kernel->stored_result, returned);
    for (int i = 0; i < checked->map.count; i++)
        add_result(self, launch, checked->map.items[i].name, mapped_lesson(self, i)->element, self->mapped[i]);
}
