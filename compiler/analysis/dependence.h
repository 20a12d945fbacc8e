// For each value of a launch, which thread axes and loop counters it depends on, and with what stride. The passes that
// move and share work all decide from this.
#ifndef COMPILER_ANALYSIS_DEPENDENCE_H
#define COMPILER_ANALYSIS_DEPENDENCE_H

#include "compiler/ir/ir.h"

// A set of what a value is computed from. Each index around the value has a bit, and so do the carried values of each
// loop around it. A control node, and each of its results, has all that is inside it.
typedef uint64_t sources;

enum {
    FROM_MEMORY = 1 << 0,    // it has effects, or reads memory that changes, so it stays where it is
    FROM_FAULTS = 1 << 1,    // it may report a fault
    FROM_UNBOUNDED = 1 << 2, // a loop whose length the host does not know
    FROM_FLAGS = FROM_MEMORY | FROM_FAULTS | FROM_UNBOUNDED,
};

typedef struct dependence {
    const ir_node *launch;
    sources *of, *own; // by id
    sources axes;      // the launch's, less those of size 1
} dependence;

dependence find_dependence(ir_program *program, const ir_node *launch);

static inline sources sources_of(const dependence *known, const ir_node *node) {
    return ir_on_host(node) ? 0 : known->of[node->id];
}

// The bit of an index, or of a loop's carried values.
static inline sources source_bit(const dependence *known, const ir_node *index_or_loop) {
    return known->own[index_or_loop->id];
}

static inline bool depends_on(const dependence *known, const ir_node *node, const ir_node *index_or_loop) {
    return sources_of(known, node) & source_bit(known, index_or_loop);
}

// How many elements a step of `index` moves an access, as a host int, or NULL if there is no telling. It is an
// estimate, for choosing between schedules, and so are the two questions.
ir_node *stride_along(ir_program *program, const dependence *known, const ir_node *access, const ir_node *index);
bool is_adjacent_along(ir_program *program, const dependence *known, const ir_node *access, const ir_node *index);
bool is_nearby_along(ir_program *program, const dependence *known, const ir_node *access, const ir_node *index);

#endif
