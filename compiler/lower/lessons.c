// Some things must be settled before the code that decides them is reached, such as the size of an array that a loop
// carries. Lowering guesses, notes where it was wrong, and starts again. What it learns only grows, so that ends.
#include "compiler/lower/lowerer.h"

#include <inttypes.h>

// `spot` is a part of the checked tree.
lesson *lesson_at(lowerer *self, const void *spot, int part) {
    const char *key = job_format(self->job, "%" PRIx64 " %p %d", self->frame->path, spot, part);
    lesson *found = names_find(self->lessons, key);
    if (!found) {
        found = NEW(self->job, lesson);
        names_set(self->job, self->lessons, key, found);
    }
    return found;
}

place place_as_learnt(lowerer *self, const char *name, const lesson *learnt) {
    ir_list sizes = ir_new_list(self->program, learnt->shape.rank);
    for (int axis = 0; axis < sizes.count; axis++)
        sizes.items[axis] = ir_int(self->program, learnt->shape.sizes[axis]);
    return place_in_cells(self, name, (type){.element = learnt->element, .width = 1}, sizes);
}

// A vector's width counts as an axis. The caller says whether this round is spoilt.
void learn_sizes(lowerer *self, lesson *learnt, const place *example, position at) {
    ir_list sizes = place_sizes_with_width(self, example);
    if (ir_exceeds(self->program, ir_product(self->program, sizes), MAX_RETURNED_ELEMENTS))
        job_refuse(self->job, GPUC_ERROR_COMPILE, at, "this copies an array of shape %s, and the limit is %d elements",
                   sizes_text(self, sizes), MAX_RETURNED_ELEMENTS);
    learnt->is_sized = true;
    learnt->shape.rank = sizes.count;
    for (int axis = 0; axis < sizes.count; axis++)
        learnt->shape.sizes[axis] = ir_decide_value(self->program, sizes.items[axis]);
}
