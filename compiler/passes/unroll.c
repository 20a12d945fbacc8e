// Writes out short loops whose length is a constant. Their indexes become constants, so a small local array turns into
// plain values, and neighbouring threads of a tile can share a window's loads. It changes no result.
//
//   for i from 0 to 3 { sum += a[x + i] }   =>   sum += a[x]; sum += a[x + 1]; sum += a[x + 2]
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/passes/passes.h"

enum {
    MOST_TRIPS = 16,
    MOST_TILED_TRIPS = 4,
    LARGEST_UNROLLED = 1024, // nodes that one loop may become, for the sake of the driver's compile time
    MOST_GROWTH = 16384,     // nodes that a program may gain
};

static int64_t constant_trips(ir_node *const *bounds) {
    bool is_counted = ir_is(bounds[FOR_START], 0) && ir_is(bounds[FOR_STEP], 1) && bounds[FOR_END]->op == IR_CONSTANT;
    return is_counted && bounds[FOR_END]->value.bits <= MOST_TRIPS ? bounds[FOR_END]->value.integer : -1;
}

// What a region will be once its own loops are unrolled.
typedef struct outcome {
    int64_t size;
    bool holds_loop;
} outcome;

static outcome add_region(outcome total, const ir_region *region) {
    for (const ir_node *node = region ? region->first : NULL; node; node = node->next) {
        outcome inner = {0};
        if (node->control)
            inner = add_region(add_region(inner, ir_body(node)), node->control->otherwise);
        int64_t trips = node->op == IR_FOR ? constant_trips(node->operands.items) : -1;
        bool unrolls = trips >= 0 && trips * inner.size <= LARGEST_UNROLLED;
        total.size += unrolls ? trips * inner.size : size_of_node(node) + inner.size;
        total.holds_loop |= inner.holds_loop || (ir_is_loop(node) && !unrolls);
    }
    return total;
}

typedef struct unroller {
    bool copies_loops, is_tiled;
    int64_t growth;
    dependence known;
} unroller;

// Each copy of a tiled product is a lot of code for a Vulkan driver, and gains nothing where there is one sum and the
// host has its bounds.
static bool is_around_product(const ir_program *program, const unroller *self, const ir_node *loop) {
    return loop->control->carried.count == 1 && !(sources_of(&self->known, loop) & FROM_UNBOUNDED) &&
           !program->target->vector_width && find_product(&self->known, loop).loads_by_column;
}

// A processor's tile for a product is as large as its code may be, and each load that is written out takes a panel of
// its own, so a nest of loops is left alone. A product is a loop with two operands that each ignore an axis of the
// other's.
static bool is_in_nested_product(ir_program *program, const unroller *self, const ir_node *loop) {
    if (!program->target->vector_width || self->copies_loops || (!ir_holds_loop(loop) && !ir_innermost_loop(loop)))
        return false;
    const dependence *known = &self->known;
    sources first = 0;
    IR_WALK (node, loop) {
        sources used = node->op == IR_LOAD ? sources_of(known, node) & known->axes : 0;
        if ((used & ~first) && (first & ~used))
            return true;
        first = first ? first : used;
    }
    return false;
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    unroller *self = copier->state;
    int64_t trips = node->op == IR_FOR ? constant_trips(ir_copies_of(copier, node->operands).items) : -1;
    outcome body = trips > 1 ? add_region((outcome){0}, ir_body(node)) : (outcome){0};
    int64_t size = trips * body.size;
    if (trips < 0 || size > LARGEST_UNROLLED || self->growth + size > MOST_GROWTH ||
        (body.holds_loop && (!self->copies_loops || is_around_product(copier->program, self, node))) ||
        (self->is_tiled ? trips > MOST_TILED_TRIPS || ir_holds_loop(node)
                        : trips > 1 && is_in_nested_product(copier->program, self, node)))
        return false;
    self->growth += size;
    ir_list carried = ir_copies_of(copier, ir_initials(node));
    for (int64_t trip = 0; trip < trips; trip++)
        carried = ir_copy_step(copier, node, ir_number(copier->program, ir_counter(node)->type, trip), carried);
    ir_map_list(copier, node->control->results, carried);
    return true;
}

static void unroll_launches(ir_program *program, unroller self) {
    for (int i = 0; i < program->launches.count; i++) {
        self.known = find_dependence(program, program->launches.items[i]);
        program->launches.items[i] = ir_rewrite_launch(program, self.known.launch, rewrite, &self);
    }
}

// Before the split pass, a copy of a long loop for each element of a local array may be what makes it a reduction.
void unroll_loops(ir_program *program) {
    unroll_launches(program, (unroller){.copies_loops = true});
}

void unroll_inner_loops(ir_program *program) {
    unroll_launches(program, (unroller){0});
}

// A processor's product now has its panels, so the innermost loop of its nest can go if it is very short.
void unroll_tiled_loops(ir_program *program) {
    if (program->target->vector_width)
        unroll_launches(program, (unroller){.is_tiled = true});
}
