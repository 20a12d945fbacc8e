// The arrays of the GPU.js form. A small one is cells, each with a number of its own kind. A large one is memory, of
// the one kind that holds all that it is given.
#include "compiler/lower/numbers.h"

#include <string.h>

// ---- Reading and writing memory

// A wide integer is read twice, so that the device needs no 64-bit type.
ir_node *load_number(lowerer *self, const place *element, ir_list indexes) {
    ir_program *program = self->program;
    ir_array *array = element->array;
    if (element->learnt) {
        ir_list parts = ir_list_of(program, ir_load(program, array, array->dtype, element->inside, indexes));
        if (element->reals)
            PUSH(self->job, parts, ir_load(program, element->reals, GPUC_F32, element->inside, indexes));
        return handle_of(self, take_parts(&parts, element->kind));
    }
    if (dtypes[array->dtype].size < 8)
        return handle_of(self, adopted_number(self, load_as(self, element, indexes, dtypes[array->dtype].computed_as)));
    ir_node *real = load_as(self, element, indexes, GPUC_F32);
    if (array->dtype == GPUC_F64)
        return real;
    return handle_of(self,
                     (number){.kind = NUMBER_WHOLE, .bits = load_as(self, element, indexes, GPUC_I32), .real = real});
}

static ir_list parts_to_store(lowerer *self, const place *array, number given) {
    ir_list parts = {0};
    learn_kind(self, array->learnt, array->kind, given);
    add_parts(self, &parts, given, has_estimate(array->kind) ? NUMBER_MIXED : array->kind);
    return parts;
}

void store_number(lowerer *self, const place *element, ir_list indexes, ir_node *handle) {
    if (!element->learnt) {
        report_error(self->job, self->program->at, "the array '%s' is read-only", element->name);
        report_hint(self->job, "a thread returns its own element; to change a small array, copy it with slice()");
        job_stop_on_errors(self->job);
    }
    ir_list parts = parts_to_store(self, element, number_of(handle));
    for (int i = 0; i < parts.count; i++)
        ir_store(self->program, i == 0 ? element->array : element->reals, element->inside, indexes, parts.items[i]);
}

ir_node *as_typed_element(lowerer *self, ir_node *handle, gpuc_dtype dtype) {
    if (!dtype || dtype == GPUC_F64)
        return handle;
    ir_node *stored = store_as(self, number_of(handle), dtype);
    return dtypes[dtype].size < 4 ? ir_convert(self->program, GPUC_I32, stored)
                                  : handle_of(self, adopted_number(self, stored));
}

// ---- Making arrays

// Each of `handles` is an element, row-major, or else the one is all of them.
static place move_to_memory(lowerer *self, place array, ir_list handles, bool is_constant_table, const void *spot) {
    array.cells = NULL;
    array.learnt = lesson_at(self, spot, -1);
    array.kind = array.learnt->kind > NUMBER_INT ? array.learnt->kind : NUMBER_INT;
    for (int pass = 0; pass < 2; pass++) // a late float may make mixed numbers of earlier ints
        for (int i = 0; i < handles.count; i++)
            array.kind = kind_to_hold(array.kind, number_of(handles.items[i]));
    ir_list halves[2] = {{0}};
    for (int i = 0; i < handles.count; i++) {
        ir_list parts = parts_to_store(self, &array, number_of(handles.items[i]));
        for (int part = 0; part < parts.count; part++)
            PUSH(self->job, halves[part], parts.items[part]);
    }
    for (int part = 0; part < 2 && halves[part].count > 0; part++) {
        gpuc_dtype dtype = halves[part].items[0]->type;
        ir_array *memory = is_constant_table ? new_table(self, array.name, dtype, array.sizes, halves[part]) : NULL;
        if (!memory)
            memory = handles.count == 1 ? new_filled_scratch(self, array.name, array.sizes, halves[part].items[0])
                                        : new_scratch(self, array.name, dtype, array.sizes, halves[part]);
        *(part == 0 ? &array.array : &array.reals) = memory;
    }
    return array;
}

// `array` is whole, and in cells.
place spill_numbers(lowerer *self, place array, bool is_never_written, const void *spot) {
    ir_list handles = ir_new_list(self->program, place_cell_count(&array));
    for (int i = 0; i < handles.count; i++)
        handles.items[i] = array.cells[i].held;
    return handles.count <= MOST_CELLS ? array : move_to_memory(self, array, handles, is_never_written, spot);
}

static place new_array(lowerer *self, const char *name, const lesson *sized, ir_node *filling, const void *spot) {
    place array = place_as_learnt(self, name, sized);
    array.stored_as = sized->stored_as;
    filling = as_typed_element(self, filling, array.stored_as);
    if (place_cell_count(&array) > MOST_CELLS)
        return move_to_memory(self, array, ir_list_of(self->program, filling), false, spot);
    for (int i = 0; i < place_cell_count(&array); i++)
        array.cells[i].held = filling;
    return array;
}

static place copy_of(lowerer *self, place from, gpuc_dtype stored_as, const void *spot, position at) {
    lesson sized = {.stored_as = stored_as};
    learn_sizes(self, &sized, &from, at);
    place copy = new_array(self, from.name, &sized, ir_int(self->program, 0), spot);
    copy_array(self, &copy, from, at);
    return copy;
}

static place lower_filled(lowerer *self, const term *source) {
    int64_t size = ir_decide_value(self->program, lower_size(self, source->operands.items[0]));
    if (size < 0 || size > MAX_LOCAL_ELEMENTS)
        job_refuse(self->job, GPUC_ERROR_COMPILE, source->at, "an array has from 0 to the limit of %d elements",
                   MAX_LOCAL_ELEMENTS);
    lesson sized = {.shape = {1, {size}}, .stored_as = source->dtype};
    return new_array(self, "", &sized, operand_number(self, source, 1), source);
}

static place lower_list(lowerer *self, const term *source) {
    lesson sized = {0};
    ir_list handles = {0};
    for (int i = 0; i < source->operands.count; i++) {
        const term *item = source->operands.items[i];
        if (item->type.rank == 0) {
            ir_node *handle = operand_number(self, source, i);
            PUSH(self->job, handles, handle);
            continue;
        }
        place row = lower_place(self, item);
        gpuc_shape first = sized.shape;
        learn_sizes(self, &sized, &row, item->at);
        if (i > 0 && memcmp(first.sizes, sized.shape.sizes, sizeof first.sizes) != 0 && !self->has_learnt)
            job_refuse(self->job, GPUC_ERROR_COMPILE, item->at, "this row has shape %s, and the one before has %s",
                       shape_text(sized.shape).chars, shape_text(first).chars);
        handles = ir_join(self->program, handles, read_elements(self, row));
    }
    if (handles.count > MAX_LOCAL_ELEMENTS)
        job_refuse(self->job, GPUC_ERROR_COMPILE, source->at, "this array is larger than the limit of %d elements",
                   MAX_LOCAL_ELEMENTS);
    memmove(sized.shape.sizes + 1, sized.shape.sizes, (size_t)sized.shape.rank++ * sizeof(int64_t));
    sized.shape.sizes[0] = source->operands.count;
    place list = place_as_learnt(self, "", &sized);
    for (int i = 0; i < handles.count && i < place_cell_count(&list); i++)
        list.cells[i].held = handles.items[i];
    return list;
}

// ---- Arrays that get their size from their first value

static place array_as_learnt(lowerer *self, const char *name, int rank, const void *spot) {
    lesson *learnt = lesson_at(self, spot, 0);
    learnt->shape.rank = rank;
    place array = new_array(self, name, learnt, ir_int(self->program, 0), spot);
    array.unsized = learnt->is_sized ? NULL : learnt;
    return array;
}

static void give_array(lowerer *self, const place *into, place from, position at) {
    bool is_whole_array = into->indexes.count == 0;
    if (into->unsized && !into->unsized->is_sized && is_whole_array && !from.unsized) {
        learn_sizes(self, into->unsized, &from, at);
        into->unsized->stored_as = from.stored_as;
        self->has_learnt = true;
    }
    copy_array(self, into, from, at);
}

static place lower_array_choice(lowerer *self, const term *source) {
    ir_node *condition = operand_number(self, source, 0);
    if (condition->op == IR_CONSTANT)
        return lower_place(self, source->operands.items[ir_is(condition, true) ? 1 : 2]);
    place chosen = array_as_learnt(self, source_excerpt(self->job, source->source), source->type.rank, source);
    branch choice;
    open_branch(self, &choice, condition);
    give_array(self, &chosen, lower_place(self, source->operands.items[1]), source->at);
    open_otherwise(self, &choice);
    give_array(self, &chosen, lower_place(self, source->operands.items[2]), source->at);
    close_branch(self, &choice);
    return chosen;
}

// ---- Variables

// Whether its value may be some variable's array, though the checker cannot say whose.
static bool may_be_borrowed(const term *source) {
    while (source->kind == TERM_INDEX)
        source = source->operands.items[0];
    return source->kind == TERM_CHOICE || source->kind == TERM_SEQUENCE || source->kind == TERM_ASSIGN ||
           source->kind == TERM_UNPACK;
}

// As in GPU.js, a variable that is given a vector from an input may change it, as in let v = field[y][x]; v[0] += 1.
static bool changes_input_vector(lowerer *self, const variable *named, const place *given) {
    enum {
        WIDEST_VECTOR = 4
    };
    return named->last_write && named->type.rank == 1 && given->array && given->array->kind == ARRAY_INPUT &&
           !ir_exceeds(self->program, place_sizes(self, given).items[0], WIDEST_VECTOR);
}

static bool needs_copy(lowerer *self, const variable *named, const place *given, const term *source) {
    if (!source || named->is_reassigned)
        return named->is_reassigned && (!source || source->kind != TERM_LIST);
    const variable *owner = variable_behind(source);
    if (owner && owner->is_reassigned) // a parameter shares it for the length of the call, unless a copy is as good
        return !named->is_parameter || (given->cells && !owner->last_write);
    return (may_be_borrowed(source) && (given->cells || given->learnt)) || changes_input_vector(self, named, given);
}

// `given` is the value of `source`, which is NULL for an argument of the kernel.
place bind_array(lowerer *self, const variable *named, place given, const term *source) {
    if (needs_copy(self, named, &given, source))
        given = copy_of(self, given, given.stored_as, named, source ? source->at : named->at);
    else if (source && source->kind == TERM_LIST)
        given = spill_numbers(self, given, !named->last_write && !named->is_reassigned, named);
    given.name = given.array && given.array->kind == ARRAY_INPUT ? given.name : named->name;
    return given;
}

place declare_script_variable(lowerer *self, const variable *named, const term *initial) {
    if (named->type.rank == 0)
        return place_of_number(self, named->name, initial ? lower_value(self, initial).parts[0] : NULL);
    if (!initial)
        return array_as_learnt(self, named->name, named->type.rank, named);
    return bind_array(self, named, lower_place(self, initial), initial);
}

static place lower_unpacking(lowerer *self, const term *source) {
    const term *given = source->operands.items[0];
    place array = lower_place(self, given);
    if (variable_behind(given) && variable_behind(given)->is_reassigned) // as it may be by this very unpacking
        array = copy_of(self, array, array.stored_as, source, source->at);
    place outer = self->unpacked;
    for (int i = 1; i < source->operands.count; i++) {
        self->unpacked = index_place(self, array, ir_int(self->program, i - 1), true);
        lower_value(self, source->operands.items[i]);
    }
    self->unpacked = outer;
    return array;
}

place adopt_place(lowerer *self, place whole) {
    if (whole.cells && !whole.holds_numbers) {
        place copy = place_in_cells(self, whole.name, (type){.width = 1}, place_sizes_with_width(self, &whole));
        ir_list elements = read_elements(self, whole);
        for (int i = 0; i < elements.count; i++)
            copy.cells[i].held = handle_of(self, adopted_number(self, elements.items[i]));
        return copy;
    }
    whole.holds_numbers = true;
    whole.width = 1;
    return whole;
}

static place lower_adopted(lowerer *self, const term *source) {
    const term *foreign = source->operands.items[0];
    bool is_image =
        foreign->kind == TERM_CONSTANT && sees_image(self, self->checked->kernel->parameters.count + foreign->constant);
    place adopted = adopt_place(self, lower_place(self, foreign));
    adopted.is_image = is_image;
    return adopted;
}

static place lower_array_assignment(lowerer *self, const term *source) {
    place into = lower_place(self, source->operands.items[0]);
    give_array(self, &into, lower_place(self, source->operands.items[1]), source->at);
    return into;
}

static place lower_copy(lowerer *self, const term *source) {
    place from = lower_place(self, source->operands.items[0]);
    bool keeps_type = source->source->kind == EXPRESSION_METHOD && strcmp(source->source->name, "slice") == 0;
    return copy_of(self, from, keeps_type ? from.stored_as : source->dtype, source, source->at);
}

static place lower_kind_of_array(lowerer *self, const term *source) {
    if (source->kind == TERM_SEQUENCE) {
        lower_value(self, source->operands.items[0]);
        return lower_place(self, source->operands.items[1]);
    }
    if (source->kind == TERM_SCRIPT) {
        place array = lower_place(self, source->operands.items[0]);
        array.is_image = false;
        return place_read_as(self, array, source->stored_as);
    }
    static place (*const lowerings[])(lowerer *, const term *) = {
        [TERM_CHOICE] = lower_array_choice, [TERM_ASSIGN] = lower_array_assignment, [TERM_ADOPT] = lower_adopted,
        [TERM_LIST] = lower_list,           [TERM_FILLED] = lower_filled,           [TERM_COPY] = lower_copy,
        [TERM_UNPACK] = lower_unpacking,
    };
    REQUIRE(self->job, source->kind < COUNT_OF(lowerings) && lowerings[source->kind]);
    return lowerings[source->kind](self, source);
}

place lower_script_array(lowerer *self, const term *source) {
    enter_term(self, source->at);
    place array = lower_kind_of_array(self, source);
    self->depth--;
    return array;
}

value lower_vector(lowerer *self, const term *source) {
    place array = lower_place(self, source->operands.items[0]);
    ir_node *size = place_sizes(self, &array).items[0];
    if (!ir_decide(self->program, ir_with(self->program, IR_EQ, size, source->type.width)) && !self->has_learnt)
        job_refuse(self->job, GPUC_ERROR_COMPILE, source->at, "this needs an array of %d numbers, and '%s' has %d",
                   source->type.width, source_excerpt(self->job, source->source), (int)size->value.integer);
    value vector = {.width = source->type.width};
    for (int i = 0; i < vector.width; i++) {
        place element = index_place(self, array, ir_int(self->program, i), false);
        vector.parts[i] = read_place(self, &element).parts[0];
    }
    return vector;
}
