// Inlines calls. Numbers are passed by value, and arrays by name.
#include "compiler/lower/lowerer.h"

#include <inttypes.h>

// `call` is NULL for the kernel, and for what lowering calls by itself.
frame *new_frame(lowerer *self, const instance *callee, const term *call) {
    frame *made = NEW(self->job, frame);
    *made = (frame){.callee = callee, .caller = self->frame, .depth = self->program->current->depth};
    made->path = call ? (self->frame->path + (uintptr_t)call) * 0x9E3779B97F4A7C15U ^ self->frame->path >> 29 : 0;
    made->variables = NEW_ARRAY(self->job, place, callee->variable_count);
    made->jumping.returned = new_cells(self, GPUC_BOOL, 1);
    if (callee->source->is_script && callee->result.rank == 0)
        made->result = place_of_number(self, callee->source->name, ir_int(self->program, 0));
    else if (!callee->result.is_void && callee->result.rank == 0)
        made->result = place_in_cells(self, callee->source->name, callee->result, (ir_list){0});
    return made;
}

// ---- Sizes

// The parameter whose axis gave this size its name.
static const variable *namer_of(const instance *callee, const term *size) {
    for (int i = 0; size->kind == TERM_VARIABLE && i < callee->parameters.count; i++)
        for (int axis = 0; axis < callee->parameters.items[i]->dimensions.count; axis++)
            if (callee->parameters.items[i]->dimensions.items[axis].named == size->variable)
                return callee->parameters.items[i];
    return NULL;
}

static void require_size(lowerer *self, const variable *parameter, const term *size, ir_node *actual) {
    ir_node *wanted = lower_size(self, size);
    if (ir_decide(self->program, ir_binary(self->program, IR_EQ, wanted, ir_wide(self->program, actual))))
        return;
    const char *function_name = self->frame->callee->source->name;
    const char *shape = sizes_text(self, place_of(self, parameter)->sizes);
    const char *written = source_excerpt(self->job, size->source);
    const variable *namer = namer_of(self->frame->callee, size);
    if (namer && namer != parameter)
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, size->at,
                   "%s: %s is %s and %s is %s; the size %s cannot be both %" PRId64 " and %" PRId64, function_name,
                   namer->name, sizes_text(self, place_of(self, namer)->sizes), parameter->name, shape, written,
                   wanted->value.integer, actual->value.integer);
    job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, size->at, "%s: %s is %s; its size %" PRId64 " must be %s%s",
               function_name, parameter->name, shape, actual->value.integer, written,
               size->kind == TERM_LITERAL ? "" : job_format(self->job, ", which is %" PRId64, wanted->value.integer));
}

// Gives the current frame's named sizes their values, and checks the sizes that its parameters state.
void bind_sizes(lowerer *self) {
    variable_list parameters = self->frame->callee->parameters;
    for (int i = 0; i < parameters.count; i++) {
        const variable *parameter = parameters.items[i];
        for (int axis = 0; axis < parameter->dimensions.count; axis++) {
            dimension declared = parameter->dimensions.items[axis];
            ir_node *actual = place_sizes(self, place_of(self, parameter)).items[axis];
            if (declared.named)
                *place_of(self, declared.named) = place_holding(self, declared.named->name, scalar_value(actual));
            else if (declared.size)
                require_size(self, parameter, declared.size, actual);
        }
    }
}

// ---- Calls

static int native_number(lowerer *self, const function *source) {
    ir_program *program = self->program;
    if (program->target->instructions != INSTRUCTIONS_NONE)
        job_refuse(self->job, GPUC_ERROR_UNSUPPORTED, program->at,
                   "%s() is a native GLSL function, which only a Vulkan device can run; open 'vulkan', or write it "
                   "as a helper",
                   source->name);
    for (int i = 0; i < program->natives.count; i++)
        if (program->natives.items[i].name == source->name)
            return i;
    int *widths = NEW_ARRAY(self->job, int, source->parameters.count);
    for (int i = 0; i < source->parameters.count; i++)
        widths[i] = source->parameters.items[i]->type.width;
    PUSH(self->job, program->natives,
         (ir_native){source->name, source->glsl, source->glsl_at, source->parameters.count, widths,
                     source->result.width});
    return program->natives.count - 1;
}

static void run_native(lowerer *self) {
    const instance *callee = self->frame->callee;
    int number = native_number(self, callee->source);
    REQUIRE(self->job, self->frame->result.cells);
    ir_list numbers = {0};
    for (int i = 0; i < callee->parameters.count; i++)
        numbers = ir_join(self->program, numbers, read_elements(self, *place_of(self, callee->parameters.items[i])));
    for (int i = 0; i < callee->result.width; i++)
        self->frame->result.cells[i].held =
            ir_call_native(self->program, 4 * number + i, callee->result.element, numbers);
}

// Runs the current frame's body, and gives its result.
place run_frame(lowerer *self) {
    const instance *callee = self->frame->callee;
    const lesson *learnt = callee->result.rank > 0 ? lesson_at(self, callee, 0) : NULL;
    if (learnt && learnt->is_sized)
        self->frame->result = place_as_learnt(self, callee->source->name, learnt);
    if (callee->source->glsl)
        run_native(self);
    lower_step(self, callee->body);
    if (callee->result.rank > 0 && !self->frame->result.cells)
        job_refuse(self->job, GPUC_ERROR_COMPILE, callee->source->at,
                   "%s() never reaches a return, so its result has no size", callee->source->name);
    return self->frame->result;
}

static place pass_argument(lowerer *self, const variable *parameter, place given, int component) {
    if (parameter->is_script)
        return place_of_number(self, parameter->name, given.cells->held);
    if (parameter->type.rank == 0 && !parameter->is_out) {
        value passed = read_place(self, &given);
        return place_holding(self, parameter->name,
                             passed.width > parameter->type.width ? scalar_value(passed.parts[component]) : passed);
    }
    given.name = parameter->name;
    given.is_flat |= place_sizes(self, &given).count > parameter->type.rank;
    return parameter->is_out ? given : place_read_as(self, given, parameter->declared);
}

static place inline_call(lowerer *self, const instance *callee, const term *call, const place *arguments,
                         int component) {
    frame *caller = self->frame;
    position at = self->program->at;
    frame *called = new_frame(self, callee, call);
    self->frame = called;
    for (int i = 0; i < callee->parameters.count; i++) {
        const variable *parameter = callee->parameters.items[i];
        called->variables[parameter->index] = parameter->is_script && parameter->type.rank > 0
                                                  ? bind_array(self, parameter, arguments[i], call->operands.items[i])
                                                  : pass_argument(self, parameter, arguments[i], component);
    }
    bind_sizes(self);
    place result = run_frame(self);
    self->frame = caller;
    self->program->at = at;
    return result;
}

value call_service(lowerer *self, service called, ir_node *const *arguments) {
    const instance *callee = self->checked->services[called];
    REQUIRE(self->job, callee);
    place *passed = NEW_ARRAY(self->job, place, callee->parameters.count);
    for (int i = 0; i < callee->parameters.count; i++)
        passed[i] = place_holding(self, "", scalar_value(arguments[i]));
    place result = inline_call(self, callee, NULL, passed, 0);
    return read_place(self, &result);
}

place lower_call(lowerer *self, const term *call) {
    const instance *callee = call->callee;
    place *arguments = NEW_ARRAY(self->job, place, call->operands.count);
    int repeats = 1;
    enter_term(self, call->at);
    for (int i = 0; i < call->operands.count; i++) {
        const term *given = call->operands.items[i];
        bool by_name = given->type.rank > 0 || callee->parameters.items[i]->is_out;
        arguments[i] = by_name ? lower_place(self, given) : place_holding(self, "", lower_value(self, given));
        if (given->type.width > callee->parameters.items[i]->type.width)
            repeats = given->type.width;
    }
    move_to(self, call->at);
    place result = inline_call(self, callee, call, arguments, 0);
    value components = {.width = repeats, .parts = {result.cells ? result.cells->held : NULL}};
    for (int i = 1; i < repeats; i++) {
        place next = inline_call(self, callee, call, arguments, i);
        components.parts[i] = next.cells ? next.cells->held : NULL;
    }
    self->depth--;
    if (callee->result.is_void)
        return result;
    if (repeats > 1)
        result = place_holding(self, callee->source->name, components);
    note_mapped(self, callee, result);
    return result.holds_numbers ? spill_numbers(self, result, false, call) : spill_if_large(self, result);
}
