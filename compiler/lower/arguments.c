// Gives the call's numbers and tensors to the kernel's parameters and constants, and refuses those that do not fit.
#include "compiler/lower/lowerer.h"

const char *sizes_text(lowerer *self, ir_list sizes) {
    gpuc_shape shape = {.rank = sizes.count < GPUC_MAX_RANK ? sizes.count : GPUC_MAX_RANK};
    for (int axis = 0; axis < shape.rank; axis++)
        shape.sizes[axis] = sizes.items[axis]->value.integer;
    return job_format(self->job, "%s", shape_text(shape).chars);
}

static const char *kernel_name(const lowerer *self) {
    return self->program->name;
}

// Parameters are a function's first variables, in order.
static input given_for(const lowerer *self, const variable *parameter) {
    return self->inputs[parameter->index];
}

place place_of_constant(lowerer *self, int constant) {
    input given = self->inputs[self->checked->kernel->parameters.count + constant];
    const char *name = self->checked->constants.items[constant].name;
    return given.tensor ? place_in_array(self, given.tensor, 1) : place_holding(self, name, scalar_value(given.number));
}

// ---- Broadcasting

// The tensor's first axes, which the kernel does not index itself.
static ir_list broadcast_axes(lowerer *self, const variable *parameter) {
    const ir_array *tensor = given_for(self, parameter).tensor;
    bool broadcasts = tensor && (parameter->type.rank == 0 || parameter->has_leading_axes);
    int count = broadcasts ? tensor->sizes.count - parameter->type.rank - (parameter->type.width > 1) : 0;
    return count > 0 ? (ir_list){.items = tensor->sizes.items, .count = count} : (ir_list){0};
}

static bool is_equal(lowerer *self, ir_node *a, ir_node *b) {
    return ir_decide(self->program, ir_binary(self->program, IR_EQ, a, b));
}

static bool is_one(lowerer *self, ir_node *size) {
    return is_equal(self, size, ir_int(self->program, 1));
}

// The shape that these parameters' tensors broadcast to, by NumPy's rule.
ir_list broadcast_arguments(lowerer *self, variable_list parameters, bool *has_tensor) {
    ir_node *from_end[GPUC_MAX_RANK] = {0};
    const variable *setters[GPUC_MAX_RANK] = {0};
    int rank = 0;
    for (int i = 0; i < parameters.count; i++) {
        const variable *parameter = parameters.items[i];
        ir_list sizes = broadcast_axes(self, parameter);
        *has_tensor |= given_for(self, parameter).tensor != NULL;
        rank = sizes.count > rank ? sizes.count : rank;
        for (int back = 0; back < sizes.count; back++) {
            ir_node *size = sizes.items[sizes.count - 1 - back];
            if (from_end[back] && (is_equal(self, size, from_end[back]) || is_one(self, size)))
                continue;
            if (from_end[back] && !is_one(self, from_end[back]))
                job_refuse(
                    self->job, GPUC_ERROR_INVALID_SHAPE, parameter->at,
                    "%s: %s is %s and %s is %s; to broadcast, the sizes %d and %d must be equal, or one of them 1",
                    kernel_name(self), setters[back]->name,
                    sizes_text(self, given_for(self, setters[back]).tensor->sizes), parameter->name,
                    sizes_text(self, given_for(self, parameter).tensor->sizes), (int)from_end[back]->value.integer,
                    (int)size->value.integer);
            from_end[back] = size;
            setters[back] = parameter;
        }
    }
    ir_list shape = ir_new_list(self->program, rank);
    for (int axis = 0; axis < rank; axis++)
        shape.items[axis] = from_end[rank - 1 - axis];
    return shape;
}

static ir_list broadcast_indexes(lowerer *self, const variable *parameter, ir_list indexes, ir_list extents) {
    ir_list sizes = broadcast_axes(self, parameter);
    ir_list own = ir_new_list(self->program, sizes.count);
    for (int axis = 0; axis < sizes.count; axis++) {
        int matching = axis + extents.count - sizes.count;
        if (self->undecided)
            own.items[axis] = self->undecided;
        else if (matching >= 0 && is_equal(self, sizes.items[axis], extents.items[matching]))
            own.items[axis] = indexes.items[matching];
        else if (is_one(self, sizes.items[axis]))
            own.items[axis] = ir_int(self->program, 0);
        else
            job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, parameter->at,
                       "%s: %s is %s, which does not broadcast to the output's %s%s", kernel_name(self),
                       parameter->name, sizes_text(self, given_for(self, parameter).tensor->sizes),
                       parameter->has_leading_axes ? "leading axes " : "", sizes_text(self, extents));
    }
    return own;
}

// ---- Parameters

static ir_node *is_negative(ir_program *program, ir_node *number) {
    return ir_with(program, IR_LT, number, 0);
}

static bool holds_exactly(lowerer *self, ir_node *converted, ir_node *number) {
    ir_program *program = self->program;
    return number->type == GPUC_BOOL || (is_equal(self, ir_convert(program, number->type, converted), number) &&
                                         is_equal(self, is_negative(program, converted), is_negative(program, number)));
}

static place bind_number(lowerer *self, const variable *parameter, ir_node *number) {
    if (parameter->type.rank > 0 || parameter->is_out)
        job_refuse(self->job, GPUC_ERROR_INVALID_ARGUMENT, parameter->at, "%s: %s is %s, and is given a number",
                   kernel_name(self), parameter->name, parameter->is_out ? "written to" : "an array");
    ir_node *converted = lower_conversion(self, number, parameter->declared);
    if (dtype_is_integer(parameter->declared) && !holds_exactly(self, converted, number))
        job_refuse(self->job, GPUC_ERROR_INVALID_ARGUMENT, parameter->at, "%s: %s has type %s, which cannot hold %.15g",
                   kernel_name(self), parameter->name, dtypes[parameter->declared].spelling,
                   scalar_convert(number->value, number->type, GPUC_F64).real);
    value repeated = {parameter->type.width, {converted, converted, converted, converted}};
    return place_holding(self, parameter->name, repeated);
}

static void require_axes(lowerer *self, const variable *parameter, ir_list sizes) {
    int width = parameter->type.width;
    int rank = parameter->type.rank + (width > 1);
    bool takes_more = parameter->type.rank <= 1 || parameter->has_leading_axes;
    if (takes_more ? sizes.count < rank : sizes.count != rank)
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, parameter->at,
                   "%s: %s needs rank %d%s, and is given %s, of rank %d", kernel_name(self), parameter->name, rank,
                   takes_more ? " or more" : "", sizes_text(self, sizes), sizes.count);
    if (width > 1 && !is_equal(self, sizes.items[sizes.count - 1], ir_int(self->program, width)))
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, parameter->at,
                   "%s: %s holds vectors of %d, so the last size of %s must be %d", kernel_name(self), parameter->name,
                   width, sizes_text(self, sizes), width);
}

static void require_own_type(lowerer *self, const variable *parameter, const ir_array *tensor) {
    gpuc_dtype declared = self->checked->kernel->source->parameters.items[parameter->index]->type.element;
    if (declared && declared != tensor->dtype)
        job_refuse(self->job, GPUC_ERROR_INVALID_ARGUMENT, parameter->at,
                   "%s: %s is written to, so its tensor must have the type %s, and has %s", kernel_name(self),
                   parameter->name, dtypes[declared].name, dtypes[tensor->dtype].name);
}

// Binds a parameter for the position `indexes` within `extents`.
void bind_broadcast(lowerer *self, const variable *parameter, ir_list indexes, ir_list extents) {
    input given = given_for(self, parameter);
    move_to(self, parameter->at);
    if (given.number) {
        *place_of(self, parameter) = bind_number(self, parameter, given.number);
        return;
    }
    require_axes(self, parameter, given.tensor->sizes);
    place bound = place_in_array(self, given.tensor, parameter->type.width);
    if (parameter->is_out)
        require_own_type(self, parameter, given.tensor);
    else
        bound = place_read_as(self, bound, parameter->declared);
    bound.indexes = broadcast_indexes(self, parameter, indexes, extents);
    for (int axis = 0; self->program->is_authored && axis < bound.indexes.count; axis++) // threads may pass the end
        bound.inside =
            ir_binary(self->program, IR_AND, bound.inside,
                      ir_binary(self->program, IR_INSIDE, bound.indexes.items[axis], bound.sizes.items[axis]));
    bound.is_flat = place_sizes(self, &bound).count > parameter->type.rank;
    bool by_name = parameter->type.rank > 0 || parameter->is_out;
    *place_of(self, parameter) = by_name ? bound : place_holding(self, parameter->name, read_place(self, &bound));
}

// An argument is what it is given: a number, or an array with all of its axes.
static void bind_script_argument(lowerer *self, const variable *parameter) {
    input given = given_for(self, parameter);
    move_to(self, parameter->at);
    place bound = adopt_place(self, given.tensor ? place_in_array(self, given.tensor, 1)
                                                 : place_holding(self, parameter->name, scalar_value(given.number)));
    bound.is_image = sees_image(self, parameter->index);
    *place_of(self, parameter) = parameter->type.rank > 0
                                     ? bind_array(self, parameter, bound, NULL)
                                     : place_of_number(self, parameter->name, read_place(self, &bound).parts[0]);
}

// A name of the expression form that only sum() or mean() reads is bound there.
void bind_arguments(lowerer *self) {
    const instance *kernel = self->checked->kernel;
    for (int i = 0; i < kernel->parameters.count; i++) {
        const variable *parameter = kernel->parameters.items[i];
        ir_list extents = self->axes[AXIS_OUTPUT];
        extents.count = parameter->has_leading_axes ? self->leading_rank : extents.count;
        if (parameter->is_script)
            bind_script_argument(self, parameter);
        else if (parameter->sets_output || !kernel->source->is_expression)
            bind_broadcast(self, parameter, self->axes[AXIS_THREAD], extents);
    }
    bind_sizes(self);
}
