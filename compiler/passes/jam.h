// Copies a region for several threads at once, so that one thread does the work of them all. jam.c describes how.
#ifndef COMPILER_PASSES_JAM_H
#define COMPILER_PASSES_JAM_H

#include "compiler/passes/passes.h"

typedef struct crew_guide crew_guide;

// A copier for each of the threads that are going the same way.
typedef struct crew {
    ir_program *program;
    const crew_guide *guide; // may be NULL
    ir_copier **items;
    int count, capacity;
} crew;

// Takes over at some nodes, which it copies for a whole crew once every member has come that far.
struct crew_guide {
    bool (*stops_at)(const void *state, const ir_node *node);
    void (*take_over)(void *state, crew members, ir_node *node);
    void *state;
};

// Lists for a crew hold the first member's values, then the second's, and so on.
ir_list crew_copies_of(crew members, ir_list originals);
void crew_map(crew members, ir_list originals, ir_list copies);
ir_list jam_region(crew members, const ir_region *region); // gives what it yields

#endif
