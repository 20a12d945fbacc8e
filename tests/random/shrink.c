// Makes a failing specimen small, by trying one simpler thing at a time until none still fails.
#include "tests/random/specimen.h"

#include <string.h>

typedef struct shrinker {
    specimen *best;
    bool (*still_fails)(const specimen *self, void *state);
    void *state;
    bool has_shrunk;
} shrinker;

// ---- All but the trees

static bool try_specimen(shrinker *self, const specimen *simpler) {
    if (!self->still_fails(simpler, self->state))
        return false;
    *self->best = *simpler;
    return self->has_shrunk = true;
}

// Tries the best with one field changed, if that changes it.
#define TRY(self, field, value)                   \
    do {                                          \
        specimen simpler = *(self)->best;         \
        simpler.field = (value);                  \
        if (simpler.field != (self)->best->field) \
            try_specimen((self), &simpler);       \
    } while (0)

static bool try_without(shrinker *self, int first, int count) {
    specimen simpler = *self->best;
    simpler.program_count -= count;
    for (int i = first; i < simpler.program_count; i++)
        simpler.programs[i] = simpler.programs[i + count];
    return simpler.program_count > 0 && try_specimen(self, &simpler);
}

static void shrink_batch(shrinker *self) {
    for (int count = self->best->program_count / 2; count > 0; count /= 2)
        for (int first = 0; first + count <= self->best->program_count;)
            first += try_without(self, first, count) ? 0 : count;
}

static void shrink_sizes(shrinker *self) {
    for (int i = 0; i < EXTENT_COUNT; i++) {
        TRY(self, extents[i], 1);
        for (int before = 0; before != self->best->extents[i];) {
            before = self->best->extents[i];
            TRY(self, extents[i], (before + 1) / 2);
            TRY(self, extents[i], self->best->extents[i] - (self->best->extents[i] + 6) / 8);
        }
    }
}

static void shrink_settings(shrinker *self) {
    TRY(self, call_count, 1);
    TRY(self, loop_limit, 0);
    if (strcmp(self->best->schedule, "auto") != 0)
        TRY(self, schedule, "auto");
    TRY(self, is_double, false);
    TRY(self, has_destinations, false);
    if (!self->best->workgroup_size)
        TRY(self, delivery, RETURNED);
    for (int i = 0; i < self->best->input_count; i++) {
        if (!uses_input(self->best, i))
            continue;
        TRY(self, inputs[i].is_quantised, false);
        TRY(self, inputs[i].special_every, 0);
        TRY(self, inputs[i].stored_as, simpler.inputs[i].type == INT ? GPUC_I32 : GPUC_F32);
        TRY(self, inputs[i].lead, 0);
        for (int axis = 0; axis < self->best->inputs[i].rank; axis++) {
            TRY(self, inputs[i].steps[axis], 1);
            TRY(self, inputs[i].margins[axis], 0);
        }
    }
}

// ---- The trees

// The least of each type. A size that becomes 1 is still no larger than it was.
static node simplest[] = {
    {STATEMENT, 0, "", NULL, {0}}, {BOOL, 1, "true", NULL, {0}}, {INT, 1, "1", NULL, {0}},
    {FLOAT, 1, "1.0f", NULL, {0}}, {UINT, 1, "1u", NULL, {0}},   {LONG, 1, "1L", NULL, {0}},
};
static node script_float = {FLOAT, 1, "1", NULL, {0}};

static bool try_node(shrinker *self, node **place, node *simpler) {
    node *original = *place;
    if (simpler == original || simpler->type != original->type || simpler->bound > original->bound)
        return false;
    *place = simpler;
    if (self->still_fails(self->best, self->state))
        return self->has_shrunk = true;
    *place = original;
    return false;
}

// Parts of parts are tried too, as a cast may lie between two values of one type.
static bool try_parts(shrinker *self, node **place, const node *whole, int depth) {
    for (int i = 0; i < MOST_PARTS && whole->parts[i]; i++) {
        node *part = whole->parts[i];
        if (try_node(self, place, part) || (depth > 0 && part->type != whole->type && try_parts(self, place, part, 0)))
            return true;
    }
    return false;
}

static void shrink_tree(shrinker *self, node **place) {
    bool is_script_float = (*place)->type == FLOAT && self->best->is_script;
    if (!*(*place)->pattern || try_node(self, place, is_script_float ? &script_float : &simplest[(*place)->type]))
        return;
    while (try_parts(self, place, *place, 1))
        continue;
    for (int i = 0; i < MOST_PARTS && (*place)->parts[i]; i++)
        shrink_tree(self, &(*place)->parts[i]);
}

void shrink(specimen *self, bool (*still_fails)(const specimen *self, void *state), void *state) {
    shrinker work = {self, still_fails, state, true};
    while (work.has_shrunk) {
        work.has_shrunk = false;
        shrink_batch(&work);
        for (int i = 0; i < self->program_count; i++) {
            shrink_tree(&work, &self->programs[i].result);
            shrink_tree(&work, &self->programs[i].body);
            shrink_tree(&work, &self->programs[i].helpers);
        }
        shrink_settings(&work);
        shrink_sizes(&work);
    }
}
