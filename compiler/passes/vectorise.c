// On a processor, picks the axis along which neighbouring outputs become the lanes of a few vectors: the one along
// which the most memory is contiguous. It changes no result.
//
//   threads (y, x) in [m, n] { ... }
//   =>
//   threads (y, b) in [m, n / 64] { workgroup (lane) in [64] { x = 64 b + lane; ... } }
//
// Axes that are only ever used together, on contiguous memory, count as one. The last block is moved back to end at the
// edge, so every lane's indexes are in range. The outputs that it overlaps are stored twice with the same value, unless
// that could show, and then their lanes are masked. A launch with no axis as long as a vector is left to the grid pass,
// unless it is a stencil, whose rows then each take one vector with the spare lanes masked.
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/passes/mask.h"

enum {
    LOOP_WEIGHT = 32,
    MOST_PARTS = 4,      // vectors in a workgroup, which is enough to hide an addition's latency
    FEWEST_TAPS = 8,     // loads outside any loop that make a stencil, whose rows are better tiled than widened
    LARGEST_BODY = 1200, // nodes, times parts
    DEEPEST_INDEX = 6,   // operations to look through
    TINY_PANELS_BYTES = 24 << 10,
    CACHED_PANEL_BYTES = 640 << 10, // which leaves room in the second cache for the next panel and the other operand
};

// ---- Choosing

// What the launch does along a lane axis.
typedef struct usage {
    bool has_loop;
    double cost;
    sources reused;  // the other axes that a vector operand of a loop ignores
    bool transposes; // it has an access that is neither contiguous nor staged
    int taps;
    int registers; // that a loop carries, for each part
    int most_parts;
    double panel_vectors; // that one part reads of the operands that it reuses
} usage;

// Whether a loop moves the load along the lanes' own axis, so that nearly every vector straddles two cache lines.
static bool slides(const dependence *known, merged_axes axis, const ir_node *load) {
    ir_list indexes = ir_access_indexes(load);
    for (const ir_node *loop = ir_innermost_loop(load); loop; loop = ir_innermost_loop(loop))
        for (int i = 0; loop->op == IR_FOR && i < indexes.count; i++)
            if ((sources_of(known, indexes.items[i]) & axis.bits) &&
                depends_on(known, indexes.items[i], ir_counter(loop)))
                return true;
    return false;
}

// Whether an index starts again within nearly every vector, as that of a short row does.
static bool wraps(const ir_program *program, const dependence *known, merged_axes axis, const ir_node *index,
                  int depth) {
    if (depth == 0 || !ir_computes(index->op) || !(sources_of(known, index) & axis.bits))
        return false;
    const ir_node *last = ir_operand(index, index->operands.count - 1);
    if (index->op == IR_REM)
        return last->op == IR_CONSTANT && last->value.integer < program->target->vector_width;
    return wraps(program, known, axis, ir_operand(index, 0), depth - 1) || wraps(program, known, axis, last, depth - 1);
}

// A size that has not been baked counts as 1.
static double constant_trips_around(ir_program *program, const ir_node *node) {
    double trips = 1;
    for (const ir_node *loop = ir_innermost_loop(node); loop; loop = ir_innermost_loop(loop)) {
        const ir_node *known = known_trips(program, loop);
        trips *= known && known->op == IR_CONSTANT ? (double)known->value.integer : 1;
    }
    return trips;
}

static void note_access(ir_program *program, const dependence *known, merged_axes axis, const ir_node *node,
                        double weight, usage *seen) {
    bool is_adjacent =
        !(sources_of(known, node) & axis.bits) || is_adjacent_along(program, known, node, axis_index(known, axis.last));
    bool is_operand = node->op == IR_LOAD && (sources_of(known, node) & axis.bits) && ir_innermost_loop(node);
    sources ignored = is_operand ? known->axes & ~axis.bits & ~sources_of(known, node) : 0;
    seen->reused |= ignored;
    seen->panel_vectors += ignored && may_be_staged(program, known, node) && !is_little_reused(program, known, node)
                               ? constant_trips_around(program, node)
                               : 0;
    seen->taps += node->op == IR_LOAD && weight == 1;
    seen->transposes |= !is_adjacent && !ignored && node->op == IR_LOAD && (weight > 1) == seen->has_loop;
    bool is_staged = ignored && may_be_staged(program, known, node);
    double staging = 2 + 0.25 * __builtin_popcountll(sources_of(known, node) & known->axes & ~axis.bits); // by its size
    bool is_direct = is_adjacent && !(ignored && slides(known, axis, node));
    ir_list indexes = ir_access_indexes(node);
    for (int i = 0; ignored && is_adjacent && i < indexes.count; i++)
        if (wraps(program, known, axis, indexes.items[i], DEEPEST_INDEX))
            is_direct = is_staged = false;
    seen->cost += weight * (is_direct ? 1 : is_staged ? staging : program->target->vector_width);
}

static void note_region(ir_program *program, const dependence *known, merged_axes axis, const ir_region *region,
                        double weight, usage *seen) {
    for (const ir_node *node = region ? region->first : NULL; node; node = node->next) {
        if (node->array && node->array->kind == ARRAY_LOCAL)
            seen->most_parts = 1;
        else if (node->array)
            note_access(program, known, axis, node, weight, seen);
        if (!node->control)
            continue;
        int registers = ir_carried_words(node);
        seen->registers = registers > seen->registers ? registers : seen->registers;
        note_region(program, known, axis, ir_body(node), node->op == IR_IF ? weight : LOOP_WEIGHT * weight, seen);
        note_region(program, known, axis, node->control->otherwise, weight, seen);
    }
}

static int most_parts(const ir_program *program, const ir_node *launch, usage seen) {
    int registers = (int)program->target->tile_values;
    int parts = seen.transposes || seen.taps >= FEWEST_TAPS ? 1 : seen.reused ? registers / 6 : MOST_PARTS;
    int by_registers = 2 * registers / (3 * seen.registers);
    int by_code = LARGEST_BODY / launch->control->node_count;
    double panel_bytes = seen.panel_vectors * program->target->vector_width * sizeof(float);
    while (parts > 2 && parts * panel_bytes > CACHED_PANEL_BYTES)
        parts--;
    parts = by_registers < parts ? by_registers : parts;
    parts = by_code < parts ? by_code : parts;
    parts = seen.most_parts < parts ? seen.most_parts : parts;
    return parts > 1 ? parts : 1;
}

// More parts spread each step's overhead, and fewer waste less at the edge. There must be groups for every thread.
static int choose_parts(ir_program *program, const ir_node *launch, ir_node *extent, int most) {
    int64_t width = program->target->vector_width;
    ir_node *outputs = cost_of_extents(program, launch->operands);
    int64_t fewest_per_part = program->target->busy_threads / 8;
    if (extent->op != IR_CONSTANT)
        return ir_exceeds(program, extent, most * width - 1) ? most : 1;
    int best = 1;
    double lowest = 0;
    for (int parts = 1; parts <= most && parts * width <= extent->value.integer; parts++) {
        int64_t blocks = (extent->value.integer + parts * width - 1) / (parts * width);
        double cost = (double)blocks * (parts + 0.75);
        if (parts == 1 ||
            (cost < lowest && (outputs->op != IR_CONSTANT || outputs->value.integer >= parts * fewest_per_part))) {
            lowest = cost;
            best = parts;
        }
    }
    return best;
}

// ---- Rewriting

static bool rewrite(ir_copier *copier, ir_node *node) {
    return copy_masked(copier, node, copier->state);
}

// Masking only the effects is faster than a branch, which masks every load too.
static void copy_where(ir_copier *copier, const dependence *known, ir_node *is_wanted) {
    ir_program *program = copier->program;
    bool needs_branch = !ir_is(is_wanted, true) && !loops_bear_masks(program, known);
    ir_node *branch = needs_branch ? ir_open_if(program, is_wanted) : NULL;
    copier->rewrite = branch ? NULL : rewrite;
    copier->state = is_wanted;
    ir_copy_region(copier, ir_body(known->launch));
    if (branch)
        ir_close_if(program, branch, (ir_list){0}, (ir_list){0});
}

static bool rewrite_with_loads(ir_copier *copier, ir_node *node) {
    if (node->op == IR_LOAD)
        ir_copy_access_if(copier, node, copier->state);
    return node->op == IR_LOAD || rewrite(copier, node);
}

// The axes that reuse a vector operand run fastest, so that it stays in the cache while they do.
static ir_node *apply_lanes(ir_program *program, const dependence *known, merged_axes axis, int lanes, sources reused) {
    const ir_node *launch = known->launch;
    ir_node *size = ir_int(program, lanes);
    ir_list indexes = {0};
    ir_list extents = {0};
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < launch->operands.count; i++) {
            if ((i >= axis.first && i < axis.last) || round != ((axis_bit(known, i) & reused) != 0))
                continue;
            ir_node *extent = i == axis.last ? ir_divide_up(program, axis.extent, size) : ir_operand(launch, i);
            PUSH(program->job, indexes, axis_index(known, i));
            PUSH(program->job, extents, extent);
        }
    }
    ir_copier copier = ir_new_copier(program, launch, NULL, NULL);
    ir_node *blocks = ir_open_parallel(program, TAG_THREADS, extents);
    ir_map_list(&copier, indexes, ir_indexes(program, blocks));
    ir_node *block = ir_copy_of(&copier, axis_index(known, axis.last));
    bool is_short = ir_is(ir_binary(program, IR_LT, axis.extent, size), true);
    ir_node *first = is_short ? ir_int(program, 0) : block_start(program, block, size, axis.extent);
    ir_node *repeated = ir_binary(program, IR_SUB, ir_binary(program, IR_MUL, block, size), first);
    ir_node *workgroup = ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, size));
    ir_list merged = {.items = launch->operands.items + axis.first, .count = axis.last - axis.first + 1};
    ir_list own = ir_unflatten(program, ir_binary(program, IR_ADD, ir_counter(workgroup), first), merged);
    for (int i = 0; i < own.count; i++)
        ir_map(&copier, axis_index(known, axis.first + i), own.items[i]);
    bool is_masked = !ir_is(repeated, 0) && must_run_once(launch);
    if (is_short) {
        copier.rewrite = rewrite_with_loads;
        copier.state = ir_binary(program, IR_LT, ir_counter(workgroup), axis.extent);
        ir_copy_region(&copier, ir_body(launch));
    } else {
        copy_where(&copier, known,
                   is_masked ? ir_binary(program, IR_LE, repeated, ir_counter(workgroup)) : ir_bool(program, true));
    }
    ir_close_parallel(program, workgroup);
    return ir_close_parallel(program, blocks);
}

// Masked loads of a stencil's short rows beat the gathers that the grid would make of them.
static bool fills_enough_lanes(ir_program *program, const ir_node *launch, merged_axes axis, usage seen) {
    int64_t width = program->target->vector_width;
    bool is_stencil = seen.taps >= FEWEST_TAPS && !seen.transposes && !ir_holds_loop(launch) &&
                      !must_run_once(launch) && axis.first == axis.last && axis.extent->op == IR_CONSTANT;
    return ir_exceeds(program, axis.extent, is_stencil ? width / 4 : width - 1);
}

// If every panel fits in the first cache at once, nothing is gained by finishing one before the next, and each row of
// the other operand and of the result is better met only once.
static bool panels_are_tiny(merged_axes axis, usage seen) {
    return axis.extent->op == IR_CONSTANT && seen.panel_vectors > 1 &&
           seen.panel_vectors * (double)axis.extent->value.integer * sizeof(float) <= TINY_PANELS_BYTES;
}

static ir_node *vectorise_launch(ir_program *program, ir_node *launch) {
    if (ir_find_parallel(launch, TAG_WORKGROUP))
        return launch;
    int width = (int)program->target->vector_width;
    dependence known = find_dependence(program, launch);
    merged_axes best = {0};
    usage best_usage = {0};
    for (int last = launch->operands.count - 1; last >= 0; last--) {
        if (!(axis_bit(&known, last) & known.axes))
            continue;
        merged_axes axis = widest_ending_at(program, &known, last);
        usage seen = {.has_loop = ir_holds_loop(launch), .registers = 1, .most_parts = MOST_PARTS};
        note_region(program, &known, axis, ir_body(launch), 1, &seen);
        if ((!best.extent || seen.cost < best_usage.cost) && fills_enough_lanes(program, launch, axis, seen)) {
            best = axis;
            best_usage = seen;
        }
        if (!best.extent && !ir_holds_loop(launch)) // its work is its stores, and only the grid keeps those adjacent
            break;
    }
    if (!best.extent)
        return launch;
    int parts = choose_parts(program, launch, best.extent, most_parts(program, launch, best_usage));
    return apply_lanes(program, &known, best, parts * width, panels_are_tiny(best, best_usage) ? 0 : best_usage.reused);
}

void vectorise_outputs(ir_program *program) {
    if (program->target->vector_width)
        ir_replace_launches(program, vectorise_launch);
}
