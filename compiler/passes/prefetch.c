// On a processor, asks early for memory that is streamed through once, as its own prefetchers stop at each page. It
// changes no result.
//
//   load a[y, x]   =>   prefetch a[y, x] + 512; load a[y, x]
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/passes/passes.h"

enum {
    BYTES_AHEAD = 2048,
    BYTES_AHEAD_IN_A_BAND = 512,
    CACHED_ELEMENTS = 1 << 18, // an array that is known to be no larger is taken to be in the cache
    ROWS_AHEAD = 8,            // about a tile
    CACHED_IN_ROWS = 1 << 15,  // likewise, for an array that is met a piece of each row at a time
};

typedef struct prefetcher {
    dependence known;
    const ir_node *workgroup;
    bool has_loop;
} prefetcher;

// Of a window's loads, the last is the one that meets new memory.
static bool is_followed_by_another(const ir_node *access) {
    for (const ir_node *next = access->next; next; next = next->next)
        if (next->op == access->op && next->array == access->array)
            return true;
    return false;
}

// A loop that goes down rows has many runs on the go, and comes to the next piece of each only in a later workgroup.
static int bytes_ahead(ir_program *program, const prefetcher *self, const ir_node *access) {
    const ir_node *loop = ir_innermost_loop(access);
    bool is_one_run =
        !loop || (loop->op == IR_FOR && is_adjacent_along(program, &self->known, access, ir_counter(loop)));
    return is_one_run ? BYTES_AHEAD : BYTES_AHEAD_IN_A_BAND;
}

// What a product stores, or adds to its sums, is next wanted in the rows below, and not further along the row. Gives
// the elements from one row to the next, or NULL.
static ir_node *row_step(ir_program *program, const prefetcher *self, const ir_node *access) {
    const dependence *known = &self->known;
    if (ir_innermost_loop(access) || !self->has_loop || !known->axes)
        return NULL;
    ir_node *step = stride_along(program, known, access, axis_index(known, last_axis(known)));
    bool jumps = step && step->op == IR_CONSTANT && step->value.integer > ir_operand(self->workgroup, 0)->value.integer;
    return jumps ? step : NULL;
}

static bool is_streamed(ir_program *program, const prefetcher *self, const ir_node *access) {
    ir_node *elements = cost_of_extents(program, access->array->sizes);
    int cached = row_step(program, self, access) ? CACHED_IN_ROWS : CACHED_ELEMENTS;
    if (ir_is(ir_with(program, IR_LE, elements, cached), true) || is_followed_by_another(access))
        return false;
    return is_adjacent_along(program, &self->known, access, ir_counter(self->workgroup)) &&
           is_little_reused(program, &self->known, access);
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    if (!node->array || !is_streamed(program, copier->state, node))
        return false;
    ir_node *step = row_step(program, copier->state, node);
    ir_prefetch(program, node->array, ir_copies_of(copier, ir_access_indexes(node)),
                step ? ir_with(program, IR_MUL, step, ROWS_AHEAD)
                     : ir_int(program, bytes_ahead(program, copier->state, node) / dtypes[node->array->dtype].size));
    return false;
}

static ir_node *prefetch_in_launch(ir_program *program, ir_node *launch) {
    prefetcher self = {find_dependence(program, launch), ir_find_parallel(launch, TAG_WORKGROUP),
                       ir_holds_loop(launch)};
    return self.workgroup ? ir_rewrite_launch(program, launch, rewrite, &self) : launch;
}

void prefetch_streams(ir_program *program) {
    if (program->target->vector_width)
        ir_replace_launches(program, prefetch_in_launch);
}
