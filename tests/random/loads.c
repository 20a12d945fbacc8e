// Loads, and the inputs that they call for. A load takes the indexes in scope that its family leaves it, and gets an
// input of about that shape. So most reads are inside their arrays, and windows and twists pass the edges.
#include "tests/random/generator.h"

#include "support/dtype.h"

#include <string.h>

typedef struct access {
    input wanted;
    node *indexes[MOST_AXES];
} access;

// ---- Indexes

static void add_axis(generator *self, access *made, const name *index) {
    int axis = made->wanted.rank;
    if (axis == MOST_AXES)
        return;
    made->wanted.rank++;
    made->wanted.extents[axis] = index->extent;
    made->wanted.scales[axis] = 1;
    made->indexes[axis] = value_of(self, index);
}

// Slides a window's counter along one of the thread's axes, if one is left.
static bool slide(generator *self, access *made, const name *counter, unsigned *slid) {
    for (int axis = made->wanted.rank - 1; axis >= 0; axis--) {
        if (made->wanted.extents[axis] > ALONG_Y || *slid >> axis & 1)
            continue;
        *slid |= 1U << axis;
        node *place = made->indexes[axis];
        if (one_in(self, 5)) {
            made->wanted.scales[axis] = 2;
            place = VALUE(self, INT, 2 * place->bound, "2 * $0", place);
        }
        node *offset = value_of(self, counter);
        const char *pattern = spelled(self, "($0 + $1 - %d)", roll(self, 3));
        made->indexes[axis] = VALUE(self, INT, place->bound + offset->bound + 2, pattern, place, offset);
        return true;
    }
    return false;
}

static node *twisted(generator *self, node *index, extent along) {
    static const char *const twists[][2] = {
        {"($0 + 1)", NULL},
        {"($0 - 2)", NULL},
        {"($1 - 1 - $0)", NULL},
        {"($1 - $0)", NULL},
        {"($0 * 2)", NULL},
        {"($0 * 5 % $1)", NULL},
        {"(($0 + 3) % $1)", NULL},
        {"($0 / 3)", "Math.trunc($0 / 3)"},
        {"min(max($0 - 1, 0), $1 - 1)", "Math.min(Math.max($0 - 1, 0), $1 - 1)"},
        {"min($0 + 2, $1 - 1)", "Math.min($0 + 2, $1 - 1)"},
    };
    if (one_in(self, 8))
        return combined(self, "+", index, fitted(self, expression(self, INT, -1), LARGEST_ELEMENT));
    const char *const *twist = PICK(self, twists);
    node *size = extent_value(self, along);
    return VALUE(self, INT, 5 * index->bound + size->bound + 3, twist[self->made->is_script && twist[1]], index, size);
}

static access plan_access(generator *self, node_type type) {
    unsigned hidden = self->at.hidden, slid = 0;
    if (self->family->reuse == REUSE_BY_CHANCE || (!hidden && oddly(self, 6)))
        hidden = (unsigned)roll(self, 1 << EXTENT_COUNT);
    access made = {.wanted.type = type};
    for (int i = 0; i < self->at.name_count; i++) {
        const name *index = &self->names[i];
        if (index->kind == NAME_INDEX && !(hidden >> index->extent & 1) &&
            !(index->extent == WINDOW && !(hidden >> ALONG_X & 1) && slide(self, &made, index, &slid)))
            add_axis(self, &made, index);
    }
    if (made.wanted.rank == 0)
        add_axis(self, &made, pick_name(self, 1 << NAME_INDEX, INT));
    for (int axis = 0; axis < made.wanted.rank; axis++)
        if (oddly(self, self->at.is_calm ? 8 : 4))
            made.indexes[axis] = twisted(self, made.indexes[axis], made.wanted.extents[axis]);
    return made;
}

// ---- Inputs

static void lay_out(generator *self, input *array) {
    static const gpuc_dtype narrow[] = {GPUC_I8, GPUC_I16, GPUC_F16, GPUC_BF16};
    static const int odd_steps[] = {2, -1, 0};
    bool is_float = array->type == FLOAT;
    array->stored_as = is_float ? GPUC_F32 : GPUC_I32;
    if (is_float && self->has_halves)
        array->stored_as = GPUC_F16;
    else if (one_in(self, 6))
        array->stored_as = narrow[roll(self, is_float ? 4 : 2)];
    else
        array->is_quantised = is_float && one_in(self, 10);
    if (array->stored_as == GPUC_F32 && self->made->is_double && !array->is_quantised && !one_in(self, 4))
        array->stored_as = GPUC_F64;
    array->special_every = dtype_is_float(array->stored_as) && !array->is_quantised ? self->special_every : 0;
    for (int axis = 0; axis < array->rank; axis++) {
        array->order[axis] = axis;
        array->steps[axis] = oddly(self, 8) ? PICK(self, odd_steps) : 1;
        array->margins[axis] = oddly(self, 6) ? roll_between(self, -1, 2) : 0;
    }
    if (self->has_transposes && !one_in(self, 3)) {
        int axis = roll(self, array->rank);
        array->order[axis] = array->rank - 1;
        array->order[array->rank - 1] = axis;
    }
    array->lead = oddly(self, 5) ? roll(self, 9) : 0;
    array->salt = roll(self, POOL_SIZE);
}

// Failing one of this shape, and room for another, any of its type will do.
static int choose_input(generator *self, const input *wanted) {
    specimen *made = self->made;
    bool has_room = made->input_count < MOST_INPUTS;
    int likest = roll(self, made->input_count ? made->input_count : 1);
    for (int i = 0; i < made->input_count; i++) {
        const input *next = &made->inputs[i];
        if (next->rank != wanted->rank || memcmp(next->extents, wanted->extents, sizeof next->extents) != 0)
            continue;
        likest = i;
        if (next->type == wanted->type && one_in(self, 2))
            return i;
    }
    if (!has_room)
        return likest;
    made->inputs[made->input_count] = *wanted;
    lay_out(self, &made->inputs[made->input_count]);
    return made->input_count++;
}

node *load(generator *self, node_type type) {
    access made = plan_access(self, type);
    int which = choose_input(self, &made.wanted);
    const input *array = &self->made->inputs[which];
    for (int axis = 0; axis < MOST_AXES; axis++)
        made.indexes[axis] = axis >= array->rank ? NULL : made.indexes[axis] ? made.indexes[axis] : made.indexes[0];
    node *element = new_node(self, array->type, LARGEST_ELEMENT,
                             spelled(self, "a%d%.*s", which, 4 * array->rank, "[$0][$1][$2][$3]"), made.indexes);
    const char *cast = self->made->is_script || array->type == FLOAT ? "" : "(int)";
    element->plain = spelled(self, "%sat%d(a%d%.*s)", cast, array->rank, which, 4 * array->rank, ", $0, $1, $2, $3");
    return as_type(self, element, type);
}
