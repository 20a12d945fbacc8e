// Moves a loop or a load to a launch of its own, which runs first and leaves its values in temporaries. That launch has
// an axis for each index that the node depends on, whether a thread's or an enclosing loop's, and no others.
#ifndef COMPILER_PASSES_OUTLINE_H
#define COMPILER_PASSES_OUTLINE_H

#include "compiler/passes/passes.h"

typedef struct outline outline;

struct outline {
    const dependence *known;
    ir_node *moved;
    ir_list indexes, extents;
    ir_node *threads; // the product of the extents, as a cost
    ir_node *repeats; // how many times each of those is computed where the node stands now

    // The chooser names the temporaries. It may add an axis of extent `parts`, a host int, whose index is `part`; it
    // must then say what is stored, and how the node's values come from that.
    const char *name;
    ir_node *parts;
    ir_list (*produce)(ir_copier *copier, const outline *self, ir_node *part);
    ir_list (*consume)(ir_copier *copier, const outline *self);
    const void *state; // at first, what outline_each() was given

    LIST(ir_array *) temporaries;
};

// For `consume`: what was stored.
ir_list load_outlined(ir_copier *copier, const outline *self, ir_node *part);

// Offers `choose` each node of this kind that may move, outermost first, and in the new launches too. A loop stays
// in a launch that already has a workgroup.
typedef enum outline_kind {
    OUTLINE_LOOPS,
    OUTLINE_LOADS
} outline_kind;
typedef bool outline_chooser(ir_program *program, outline *planned);
void outline_each(ir_program *program, outline_kind kind, outline_chooser *choose, const void *state);

#endif
