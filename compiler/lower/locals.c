// Declarations. A small array is cells, a constant one is a table, and any other is scratch memory.
#include "compiler/lower/lowerer.h"

#include <inttypes.h>

// A function inside another finds that one's variables in its frame, of which there is one since nothing recurses.
place *place_of(lowerer *self, const variable *named) {
    if (named->is_global)
        return &self->globals[named->index];
    const frame *holder = self->frame;
    while (holder->callee != named->owner)
        holder = holder->caller;
    return &holder->variables[named->index];
}

// A host long.
ir_node *lower_size(lowerer *self, const term *size) {
    ir_node *lowered = lower_value(self, size).parts[0];
    if (!ir_on_host(lowered))
        job_refuse(self->job, GPUC_ERROR_COMPILE, size->at,
                   "the size '%s' must be known before the kernel runs, from numbers, constants and other sizes",
                   source_excerpt(self->job, size->source));
    return ir_wide(self->program, lowered);
}

// An array that is being declared.
typedef struct layout {
    const variable *declared;
    int64_t sizes[GPUC_MAX_RANK];
    int64_t spans[GPUC_MAX_RANK]; // the numbers in one step along each axis
    ir_list numbers;              // as far as they are given, row-major; NULL where they are skipped
} layout;

static int64_t checked_count(lowerer *self, const variable *declared, int64_t size, int64_t span) {
    if (size < 1)
        job_refuse(self->job, GPUC_ERROR_COMPILE, declared->at,
                   "the array '%s' has size %" PRId64 ", and needs at least 1", declared->name, size);
    if (size > MAX_LOCAL_ELEMENTS / span)
        job_refuse(self->job, GPUC_ERROR_COMPILE, declared->at,
                   "the array '%s' is larger than the limit of %d elements", declared->name, MAX_LOCAL_ELEMENTS);
    return size * span;
}

static void skip_to_multiple(lowerer *self, layout *array, int64_t span) {
    while (array->numbers.count % span != 0)
        PUSH(self->job, array->numbers, NULL);
}

// As in C, inner braces may be left out.
static void gather_numbers(lowerer *self, layout *array, const term *braces, int axis) {
    int start = array->numbers.count;
    REQUIRE(self->job, array->spans[axis] > 0);
    for (int i = 0; i < braces->operands.count; i++) {
        const term *item = braces->operands.items[i];
        if (item->kind == TERM_BRACES) {
            skip_to_multiple(self, array, array->spans[axis]);
            PUSH(self->job, array->numbers, NULL); // so that empty braces take up their room too
            int first = --array->numbers.count;
            gather_numbers(self, array, item, axis + 1);
            array->numbers.count += array->numbers.count == first;
            skip_to_multiple(self, array, array->spans[axis]);
        } else {
            value given = lower_value(self, item);
            for (int j = 0; j < given.width; j++)
                PUSH(self->job, array->numbers, given.parts[j]);
        }
        int64_t size = (array->numbers.count - start - 1) / array->spans[axis] + 1;
        checked_count(self, array->declared, size, array->spans[axis]);
        if (array->declared->dimensions.items[axis].size && size > array->sizes[axis])
            job_refuse(self->job, GPUC_ERROR_COMPILE, item->at, "this is one value more than '%s' has room for",
                       array->declared->name);
    }
}

// Works out the sizes and every initial number.
static void lay_out(lowerer *self, layout *array, const term *initial) {
    const variable *declared = array->declared;
    int64_t span = declared->type.width;
    REQUIRE(self->job, declared->type.rank > 0);
    for (int axis = declared->type.rank - 1; axis >= 0; axis--) {
        const term *size = declared->dimensions.items[axis].size;
        array->spans[axis] = span;
        array->sizes[axis] = size ? ir_decide_value(self->program, lower_size(self, size)) : 1;
        span = checked_count(self, declared, array->sizes[axis], span);
    }
    if (initial)
        gather_numbers(self, array, initial, 0);
    if (!declared->dimensions.items[0].size && array->numbers.count > 0)
        array->sizes[0] = (array->numbers.count - 1) / array->spans[0] + 1;
    while (array->numbers.count < array->sizes[0] * array->spans[0])
        PUSH(self->job, array->numbers, NULL);
}

// NULL unless the numbers are all constants.
ir_array *new_table(lowerer *self, const char *name, gpuc_dtype element, ir_list sizes, ir_list numbers) {
    scalar *contents = NEW_ARRAY(self->job, scalar, numbers.count);
    for (int i = 0; i < numbers.count; i++) {
        if (numbers.items[i] && numbers.items[i]->op != IR_CONSTANT)
            return NULL;
        contents[i] = numbers.items[i] ? numbers.items[i]->value : (scalar){0};
    }
    ir_array *table = ir_new_array(self->program, ARRAY_TABLE, name, element, sizes);
    table->contents = contents;
    return table;
}

ir_array *new_filled_scratch(lowerer *self, const char *name, ir_list sizes, ir_node *filling) {
    ir_program *program = self->program;
    ir_array *scratch = ir_new_array(program, ARRAY_LOCAL, name, filling->type, sizes);
    ir_node *loop = ir_open_count(program, ir_convert(program, GPUC_I32, ir_product(program, sizes)), (ir_list){0});
    ir_store(program, scratch, ir_bool(program, true), ir_unflatten(program, ir_counter(loop), sizes), filling);
    ir_close_loop(program, loop, (ir_list){0});
    return scratch;
}

// The numbers that are NULL are 0.
ir_array *new_scratch(lowerer *self, const char *name, gpuc_dtype element, ir_list sizes, ir_list numbers) {
    ir_program *program = self->program;
    ir_node *always = ir_bool(program, true);
    bool has_gaps = false;
    for (int i = 0; i < numbers.count; i++)
        has_gaps |= !numbers.items[i];
    ir_array *scratch = has_gaps ? new_filled_scratch(self, name, sizes, ir_number(program, element, 0))
                                 : ir_new_array(program, ARRAY_LOCAL, name, element, sizes);
    for (int i = 0; i < numbers.count; i++)
        if (numbers.items[i])
            ir_store(program, scratch, always, ir_unflatten(program, ir_int(program, i), sizes), numbers.items[i]);
    return scratch;
}

place spill_if_large(lowerer *self, place array) {
    ir_list numbers = ir_new_list(self->program, place_cell_count(&array));
    if (numbers.count <= MOST_CELLS)
        return array;
    for (int i = 0; i < numbers.count; i++)
        numbers.items[i] = array.cells[i].held;
    return place_in_array(self, new_scratch(self, array.name, numbers.items[0]->type, array.sizes, numbers),
                          array.width);
}

static place declare_array(lowerer *self, const variable *declared, const term *initial) {
    layout array = {.declared = declared};
    lay_out(self, &array, initial);
    type of = declared->type;
    ir_list sizes = ir_new_list(self->program, of.rank + (of.width > 1));
    for (int axis = 0; axis < sizes.count; axis++)
        sizes.items[axis] = ir_int(self->program, axis < of.rank ? array.sizes[axis] : of.width);
    if (declared->is_shared)
        return declare_shared(self, declared, sizes);
    ir_array *memory = declared->is_const ? new_table(self, declared->name, of.element, sizes, array.numbers) : NULL;
    if (!memory && array.numbers.count > MOST_CELLS)
        memory = new_scratch(self, declared->name, of.element, sizes, array.numbers);
    if (memory)
        return place_in_array(self, memory, of.width);
    place made = place_in_cells(self, declared->name, of, (ir_list){.items = sizes.items, .count = of.rank});
    for (int i = 0; i < array.numbers.count; i++)
        if (array.numbers.items[i])
            made.cells[i].held = array.numbers.items[i];
    return made;
}

void lower_declaration(lowerer *self, const step *declared) {
    const variable *named = declared->variable;
    if (named->is_script) {
        *place_of(self, named) = declare_script_variable(self, named, declared->value);
        return;
    }
    place made;
    if (named->dimensions.count > 0)
        made = declare_array(self, named, declared->value);
    else if (named->is_shared)
        made = declare_shared(self, named, (ir_list){0});
    else if (named->type.rank > 0)
        made = lower_place(self, declared->value);
    else if (declared->value)
        made = place_holding(self, named->name, lower_value(self, declared->value));
    else
        made = place_in_cells(self, named->name, named->type, (ir_list){0});
    made.name = named->name;
    *place_of(self, named) = made;
}
