// On a processor, has the tiles that work through one panel fetch the next between them, a little at each step. The
// first tile of each panel would otherwise wait for all of it to come from memory. It changes no result.
//
//   threads (b, t) { for k { ... panel[b, k, lane] ... } }
//   =>
//   threads (b, t) { for k { prefetch panel[b + 1, 0, 0] + (t steps + k) share; ... panel[b, k, lane] ... } }
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/passes/passes.h"

enum {
    LINE_BYTES = 64,
    SMALLEST_BYTES = 1 << 17, // of all the panels; less than this is soon read anyway
    LARGEST_PANEL_BYTES = 1 << 20,
};

typedef struct fetcher {
    dependence known;
    const ir_node *lane;
} fetcher;

static ir_list list_between(ir_list all, int first, int end) {
    return (ir_list){.items = all.items + first, .count = end - first};
}

// How many of a load's indexes choose a panel, or 0 if it is not from one. The rest are loops' counters and the lane.
static int panel_axes(const fetcher *self, const ir_node *load) {
    if (load->op != IR_LOAD || load->array->kind != ARRAY_TEMPORARY || !ir_is_loop(load->region->owner))
        return 0;
    ir_list indexes = ir_access_indexes(load);
    int first = indexes.count - 1;
    if (first < 0 || indexes.items[first] != self->lane)
        return 0;
    while (first > 0 && !(sources_of(&self->known, indexes.items[first - 1]) & self->known.axes))
        first--;
    return first < indexes.count - 1 ? first : 0;
}

// The value of a size that has been baked, and otherwise 0.
static int64_t constant_product(ir_program *program, ir_list sizes) {
    const ir_node *product = ir_product(program, sizes);
    return product->op == IR_CONSTANT ? product->value.integer : 0;
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    const fetcher *self = copier->state;
    int chosen = panel_axes(self, node);
    if (chosen == 0)
        return false;
    ir_list sizes = node->array->sizes, indexes = ir_copies_of(copier, ir_access_indexes(node));
    axis_set readers = axes_among(program, &self->known, self->known.axes & ~sources_of(&self->known, node));
    int64_t size = dtypes[node->array->dtype].size, tiles = constant_product(program, readers.extents);
    int64_t panel = constant_product(program, list_between(sizes, chosen, sizes.count));
    if (tiles < 1 || panel == 0 || panel * size > LARGEST_PANEL_BYTES ||
        constant_product(program, sizes) * size < SMALLEST_BYTES)
        return false;
    int64_t lanes = sizes.items[sizes.count - 1]->value.integer, share = (lanes + tiles - 1) / tiles;
    share = share * size < LINE_BYTES ? share : LINE_BYTES / size;
    ir_list counts = ir_join(program, readers.extents, list_between(sizes, chosen, sizes.count - 1));
    ir_list places =
        ir_join(program, ir_copies_of(copier, readers.indexes), list_between(indexes, chosen, sizes.count - 1));
    ir_node *done = ir_with(program, IR_MUL, ir_flatten(program, places, counts), share);
    for (int axis = chosen; axis < sizes.count; axis++)
        indexes.items[axis] = ir_int(program, 0);
    ir_prefetch(program, node->array, indexes, ir_with(program, IR_ADD, done, panel));
    return false;
}

static ir_node *fetch_in_launch(ir_program *program, ir_node *launch) {
    const ir_node *workgroup = ir_find_parallel(launch, TAG_WORKGROUP);
    if (!workgroup || !ir_holds_loop(launch))
        return launch;
    fetcher self = {find_dependence(program, launch), ir_counter(workgroup)};
    return ir_rewrite_launch(program, launch, rewrite, &self);
}

void fetch_panels_ahead(ir_program *program) {
    if (program->target->vector_width)
        ir_replace_launches(program, fetch_in_launch);
}
