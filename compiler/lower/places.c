// Indexing, reading and writing, wherever the elements live. Every access is guarded on each of its axes here, and the
// bounds pass drops the guards that it can.
#include "compiler/lower/numbers.h"

#include <string.h>

// ---- Making places

int place_cell_count(const place *whole) {
    int count = 1;
    for (int axis = 0; axis < whole->sizes.count; axis++)
        count *= (int)whole->sizes.items[axis]->value.integer;
    return count;
}

// The sizes are constants.
place place_in_cells(lowerer *self, const char *name, type of, ir_list sizes) {
    ir_program *program = self->program;
    place made = {.name = name, .sizes = sizes, .inside = ir_bool(program, true), .width = of.width};
    if (of.width > 1)
        made.sizes = ir_join(program, sizes, ir_list_of(program, ir_int(program, of.width)));
    made.holds_numbers = !of.element;
    made.cells = new_cells(self, of.element, place_cell_count(&made));
    return made;
}

place place_in_array(lowerer *self, ir_array *array, int width) {
    ir_node *inside = ir_bool(self->program, true);
    return (place){.name = array->name, .array = array, .sizes = array->sizes, .inside = inside, .width = width};
}

place place_holding(lowerer *self, const char *name, value held) {
    place made = place_in_cells(self, name, (type){.element = held.parts[0]->type, .width = held.width}, (ir_list){0});
    for (int i = 0; i < held.width; i++)
        made.cells[i].held = held.parts[i];
    return made;
}

place place_of_number(lowerer *self, const char *name, ir_node *handle) {
    place made = place_in_cells(self, name, (type){.width = 1}, (ir_list){0});
    made.cells->held = handle ? handle : made.cells->held;
    return made;
}

place place_read_as(lowerer *self, place whole, gpuc_dtype element) {
    int count = whole.conversions.count;
    bool is_so = whole.array && whole.array->dtype == element && !whole.holds_numbers;
    if (count > 0 ? whole.conversions.items[count - 1] == element : is_so)
        return whole;
    whole.conversions.capacity = 0; // so that the list is copied, as the original place still uses it
    PUSH(self->job, whole.conversions, element);
    return whole;
}

// ---- Indexing

static ir_list remaining_axes(const place *whole) {
    int count = whole->sizes.count - whole->indexes.count - (whole->width > 1);
    return (ir_list){.items = count > 0 ? whole->sizes.items + whole->indexes.count : NULL, .count = count};
}

ir_list place_sizes(lowerer *self, const place *whole) {
    if (!whole->is_flat)
        return remaining_axes(whole);
    return ir_list_of(self->program,
                      ir_convert(self->program, GPUC_I32, ir_product(self->program, remaining_axes(whole))));
}

ir_list place_sizes_with_width(lowerer *self, const place *whole) {
    ir_list sizes = place_sizes(self, whole);
    return whole->width > 1
               ? ir_join(self->program, sizes, ir_list_of(self->program, ir_int(self->program, whole->width)))
               : sizes;
}

static ir_node *is_inside(ir_program *program, ir_node *index, ir_node *size) {
    if (dtypes[index->type].size == 8)
        return ir_binary(program, IR_INSIDE, ir_wide(program, index), ir_wide(program, size));
    return ir_binary(program, IR_INSIDE, ir_convert(program, GPUC_I32, index), size);
}

// A fault's record has room for an int, so an index beyond that is reported as the nearest one.
static ir_node *reported_index(ir_program *program, ir_node *index) {
    if (index->type == GPUC_I64)
        index = ir_with(program, IR_MAX, index, INT32_MIN);
    if (index->type == GPUC_I64 || index->type == GPUC_U64 || index->type == GPUC_U32)
        index = ir_with(program, IR_MIN, index, INT32_MAX);
    return ir_convert(program, GPUC_I32, index);
}

place index_place(lowerer *self, place whole, ir_node *index, bool may_fault) {
    ir_program *program = self->program;
    ir_list axes = remaining_axes(&whole);
    ir_node *size = axes.count > 0 ? place_sizes(self, &whole).items[0] : ir_int(program, whole.width);
    ir_node *inside = is_inside(program, index, size);
    if (may_fault && self->checks && !ir_is(inside, true)) {
        int site = ir_new_site(program, GPUC_ERROR_INDEX_OUT_OF_RANGE, program->at, whole.name);
        ir_fault(program, site, ir_unary(program, IR_NOT, inside), self->thread_number, reported_index(program, index),
                 size);
    }
    index = ir_convert(program, GPUC_I32, index);
    if (whole.is_image && axes.count == 3)
        index = count_from_bottom(program, index, size);
    ir_list indexes = whole.is_flat ? ir_unflatten(program, index, axes) : ir_list_of(program, index);
    whole.indexes = ir_join(program, whole.indexes, indexes);
    whole.inside = ir_binary(program, IR_AND, whole.inside, inside);
    whole.width = axes.count > 0 ? whole.width : 1;
    whole.is_flat = false;
    return whole.is_image && axes.count == 2 ? pixel_at(self, whole) : whole;
}

static ir_list component_indexes(lowerer *self, const place *element, int component) {
    if (element->width == 1)
        return element->indexes;
    return ir_join(self->program, element->indexes, ir_list_of(self->program, ir_int(self->program, component)));
}

// ---- Cells, which a variable index reaches through selects. They fold away if a loop around them is unrolled.

static cell *known_cell(const place *element, ir_list indexes) {
    int64_t offset = 0;
    for (int axis = 0; axis < indexes.count; axis++) {
        if (indexes.items[axis]->op != IR_CONSTANT)
            return NULL;
        offset = offset * element->sizes.items[axis]->value.integer + indexes.items[axis]->value.integer;
    }
    return &element->cells[offset];
}

static ir_node *picks_cell(ir_program *program, const place *element, ir_list indexes, int offset) {
    ir_node *picks = ir_bool(program, true);
    for (int axis = indexes.count - 1; axis >= 0; axis--) {
        int size = (int)element->sizes.items[axis]->value.integer;
        picks = ir_binary(program, IR_AND, picks, ir_with(program, IR_EQ, indexes.items[axis], offset % size));
        offset /= size;
    }
    return ir_binary(program, IR_AND, picks, element->inside);
}

static ir_node *select_held(lowerer *self, const place *element, ir_node *condition, ir_node *then,
                            ir_node *otherwise) {
    if (!element->holds_numbers)
        return ir_select(self->program, condition, then, otherwise);
    return handle_of(self, select_number(self, condition, number_of(then), number_of(otherwise)));
}

static ir_node *read_cell(lowerer *self, const place *element, ir_list indexes) {
    ir_program *program = self->program;
    REQUIRE(self->job, element->cells);
    const cell *known = ir_is(element->inside, true) ? known_cell(element, indexes) : NULL;
    if (known)
        return known->held;
    ir_node *read = ir_number(program, element->holds_numbers ? GPUC_I32 : element->cells[0].held->type, 0);
    for (int i = 0; i < place_cell_count(element); i++)
        read = select_held(self, element, picks_cell(program, element, indexes, i), element->cells[i].held, read);
    return read;
}

static void write_cell(lowerer *self, const place *element, ir_list indexes, ir_node *written) {
    REQUIRE(self->job, element->cells);
    cell *known = ir_is(element->inside, true) ? known_cell(element, indexes) : NULL;
    if (known)
        set_cell(self, known, written);
    for (int i = 0; !known && i < place_cell_count(element); i++) {
        ir_node *picks = picks_cell(self->program, element, indexes, i);
        set_cell(self, &element->cells[i], select_held(self, element, picks, written, element->cells[i].held));
    }
}

// ---- Reading and writing

// A device without 64-bit types can still read such a tensor as something narrower.
ir_node *load_as(lowerer *self, const place *element, ir_list indexes, gpuc_dtype wanted) {
    gpuc_dtype stored = element->array->dtype;
    gpuc_dtype computed = dtypes[wanted].computed_as;
    bool is_lacking = !(self->program->target->features & (stored == GPUC_F64 ? TARGET_DOUBLE : TARGET_LONG));
    bool narrows =
        dtypes[stored].size == 8 && dtypes[computed].size == 4 && (stored != GPUC_F64 || computed == GPUC_F32);
    computed = element->array->kind == ARRAY_INPUT && is_lacking && narrows ? computed : dtypes[stored].computed_as;
    ir_node *loaded = ir_load(self->program, element->array, computed, element->inside, indexes);
    return wanted == stored ? loaded : lower_conversion(self, loaded, wanted);
}

// An array of the GPU.js form that has conversions is being read by the C form.
static ir_node *read_number(lowerer *self, const place *element) {
    ir_node *read =
        element->array ? load_number(self, element, element->indexes) : read_cell(self, element, element->indexes);
    for (int i = 0; i < element->conversions.count; i++)
        read = store_as(self, i == 0 ? number_of(read) : adopted_number(self, read), element->conversions.items[i]);
    return read;
}

value read_place(lowerer *self, const place *element) {
    if (element->holds_numbers)
        return scalar_value(read_number(self, element));
    value read = {.width = element->width};
    int count = element->conversions.count;
    for (int i = 0; i < read.width; i++) {
        ir_list indexes = component_indexes(self, element, i);
        read.parts[i] = element->array ? load_as(self, element, indexes,
                                                 count > 0 ? element->conversions.items[0] : element->array->dtype)
                                       : read_cell(self, element, indexes);
        for (int j = element->array != NULL; j < count; j++)
            read.parts[i] = lower_conversion(self, read.parts[i], element->conversions.items[j]);
    }
    return read;
}

void write_component(lowerer *self, const place *element, int component, ir_node *written) {
    ir_list indexes = component_indexes(self, element, component);
    ir_array *array = element->array;
    if (element->holds_numbers)
        written = as_typed_element(self, written, element->stored_as);
    if (!array)
        write_cell(self, element, indexes, written);
    else if (element->holds_numbers)
        store_number(self, element, indexes, written);
    else
        ir_store(self->program, array, element->inside, indexes,
                 written->type == array->dtype ? written : lower_conversion(self, written, array->dtype));
}

void write_place(lowerer *self, const place *element, value written) {
    for (int i = 0; i < written.width; i++)
        write_component(self, element, i, written.parts[i]);
}

// ---- Whole arrays

static void gather_elements(lowerer *self, place part, ir_list *elements) {
    ir_list sizes = place_sizes(self, &part);
    if (sizes.count == 0) {
        value read = read_place(self, &part);
        for (int i = 0; i < read.width; i++)
            PUSH(self->job, *elements, read.parts[i]);
    }
    for (int i = 0; sizes.count > 0 && i < ir_decide_value(self->program, sizes.items[0]); i++)
        gather_elements(self, index_place(self, part, ir_int(self->program, i), false), elements);
}

// Row-major. The array is small.
ir_list read_elements(lowerer *self, place array) {
    ir_list elements = {0};
    gather_elements(self, array, &elements);
    return elements;
}

// The two may overlap.
void copy_array(lowerer *self, const place *into, place from, position at) {
    lesson given = {0}, room = {0};
    learn_sizes(self, &given, &from, at);
    learn_sizes(self, &room, into, at);
    if (memcmp(given.shape.sizes, room.shape.sizes, sizeof room.shape.sizes) != 0) {
        if (self->has_learnt || from.unsized)
            return;
        job_refuse(self->job, GPUC_ERROR_COMPILE, at,
                   "this array has shape %s, and '%s' is given one of shape %s elsewhere",
                   shape_text(given.shape).chars, into->name, shape_text(room.shape).chars);
    }
    ir_list elements = read_elements(self, from);
    ir_list sizes = place_sizes(self, into);
    for (int i = 0; i < elements.count; i++) {
        place element = *into;
        ir_list indexes = ir_unflatten(self->program, ir_int(self->program, i), sizes);
        for (int axis = 0; axis < indexes.count; axis++)
            element = index_place(self, element, indexes.items[axis], false);
        write_component(self, &element, 0, elements.items[i]);
    }
}
