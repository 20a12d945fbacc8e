// Deals a long reduction out in parts, to the threads of a launch of its own. It does so when there are too few threads
// to fill the device, when one thread would outrun the driver's budget, or to take a processor down long rows in bands.
//
//   threads () { sum = for i from 0 to n { a[i] } }
//   =>
//   threads (p) { partial[p] = for i in part p { a[i] } }
//   threads () { sum = for p { partial[p] } }
//
// What is left is a reduction too, and is split again if it is still long. The parts depend only on the call's sizes
// and are combined in order, so repeating a call gives the same bits.
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/analysis/reduction.h"
#include "compiler/passes/outline.h"

// In loop steps.
enum {
    SHORTEST_SPLIT = 4096, // below this, one more launch costs more than it saves
    SHORTEST_PART = 256,
    LONGEST_PART = 4000, // no power of two, so that parts do not fight over the same cache sets
    FEWEST_PER_LANE = 16,
};

// A GPU's thread waits long for each load, and one more launch costs it little. Lanes cut those waits short.
enum {
    SHORTEST_GPU_SPLIT = 512,
    SHORTEST_SHARED_SPLIT = 16384,
    SHORTEST_GPU_PART = 64,
};

// A product's threads will each have a tile of outputs, so they are fewer than they look. Its steps are counted in
// pairs of loads.
enum {
    SMALL_TILE = 16,
    SHORTEST_PRODUCT_SPLIT = 1024,
};

// Parts that each have a GPU's whole workgroup are never many. Taking them for this many spares the passes that combine
// them some questions, and so the call some plans.
enum {
    FEW_PARTS = 1024
};

// Where loads are wide, parts begin at multiples of this many trips.
enum {
    ALIGNED_TRIPS = 32
};

// How many threads to aim for, as a multiple of those that fill the device, so that uneven parts even out.
enum {
    WAVES = 4
};

// A processor's prefetcher follows about 32 runs at once.
enum {
    ROWS_IN_A_BAND = 24,
    LONG_ROW = 512,
    UNCACHED_ELEMENTS = 1 << 20
};

typedef struct division {
    reduction reduced;
    ir_node *length; // trips in each part but the last
    bool has_few_parts;
} division;

// Where the trips differ from thread to thread, the host has only estimated them, so each thread divides its own.
static ir_list reduce_part(ir_copier *copier, const outline *self, ir_node *part) {
    ir_program *program = copier->program;
    const division *divided = self->state;
    ir_list bounds = ir_copies_of(copier, self->moved->operands);
    ir_list partial = start_partial(copier, &divided->reduced);
    bool is_exact = ir_has_host_bounds(self->moved);
    if (is_exact && ir_is(divided->length, 1))
        return step_partial(copier, &divided->reduced, ir_counter_at(program, bounds, part), part, partial);
    ir_node *trips = ir_trip_count(program, bounds);
    ir_node *length = is_exact ? ir_convert(program, trips->type, divided->length)
                               : ir_divide_up(program, trips, ir_convert(program, trips->type, self->parts));
    ir_node *first = ir_binary(program, IR_MUL, ir_convert(program, trips->type, part), length);
    ir_node *own = length_of_piece(program, trips, is_exact ? first : ir_binary(program, IR_MIN, first, trips), length);
    ir_node *loop = ir_open_count(program, ir_convert(program, GPUC_I32, own), partial);
    loop->control->expected_trips = ir_wide(program, divided->length);
    ir_node *trip = ir_binary(program, IR_ADD, ir_convert(program, GPUC_I32, first), ir_counter(loop));
    ir_node *counter = ir_counter_at(program, bounds, trip);
    return ir_close_loop(program, loop,
                         step_partial(copier, &divided->reduced, counter, ir_counter(loop), loop->control->carried));
}

static ir_list combine_parts(ir_copier *copier, const outline *self) {
    ir_program *program = copier->program;
    const division *divided = self->state;
    ir_node *loop = ir_open_count(program, self->parts, ir_copies_of(copier, ir_initials(self->moved)));
    loop->control->expected_trips = divided->has_few_parts ? ir_number(program, GPUC_I64, FEW_PARTS) : NULL;
    ir_list partial = load_outlined(copier, self, ir_counter(loop));
    return ir_close_loop(program, loop, merge_partials(program, &divided->reduced, loop->control->carried, partial));
}

// Whether threads read long rows side by side, once each, and the loop goes down more of them than the cache holds. A
// processor reaches its memory's speed only on a few runs at a time, so it does better to finish a band of rows first.
static bool goes_down_rows(ir_program *program, const outline *planned, ir_node *trips) {
    const dependence *known = planned->known;
    int last = planned->indexes.count - 1;
    if (!program->target->vector_width || last < 0 || ir_holds_loop(planned->moved))
        return false;
    ir_node *is_wide = ir_binary(program, IR_LT, ir_int(program, LONG_ROW), planned->extents.items[last]);
    ir_node *is_tall = ir_binary(program, IR_LT, ir_number(program, GPUC_I64, 4 * (int64_t)ROWS_IN_A_BAND), trips);
    ir_node *is_large = ir_binary(program, IR_LT, ir_number(program, GPUC_I64, UNCACHED_ELEMENTS),
                                  cost_times(program, planned->threads, trips));
    IR_WALK (node, planned->moved)
        if (node->op == IR_LOAD && depends_on(known, node, ir_counter(planned->moved)) &&
            is_adjacent_along(program, known, node, planned->indexes.items[last]) &&
            is_little_reused(program, known, node))
            return ir_decide(program,
                             ir_binary(program, IR_AND, is_large, ir_binary(program, IR_AND, is_wide, is_tall)));
    return false;
}

// How many pairs of loads a step of a product makes, or 0 if the loop is none.
static int product_pairs(ir_program *program, const outline *planned) {
    int loads = 0;
    IR_WALK (node, planned->moved)
        loads += node->op == IR_LOAD;
    return is_staged_product(program, planned->known, planned->moved) ? loads / 2 : 0;
}

static bool is_worth_a_launch(ir_program *program, const outline *planned) {
    ir_node *steps = steps_in(program, planned->moved);
    if (!is_gpu(program->target))
        return ir_exceeds(program, steps, SHORTEST_SPLIT);
    int pairs = product_pairs(program, planned);
    return ir_exceeds(program, steps, pairs ? SHORTEST_PRODUCT_SPLIT / pairs : SHORTEST_GPU_SPLIT) &&
           (lanes_for_loop(program, planned->known, planned->moved) == 1 ||
            ir_exceeds(program, steps, SHORTEST_SHARED_SPLIT));
}

// The steps in one part, or NULL if the loop is best left whole.
static ir_node *steps_per_part(ir_program *program, const outline *planned, const reduction *reduced, int64_t lanes) {
    int pairs = lanes == 1 ? product_pairs(program, planned) : 0;
    int64_t busy = (int64_t)program->target->busy_threads * (pairs ? SMALL_TILE / WAVES : 1);
    int64_t allowed = steps_allowed(program, planned->known->launch);
    ir_node *steps = steps_in(program, planned->moved);
    if (reduced->checks_indexes || ir_exceeds(program, planned->threads, (busy - 1) / lanes)) {
        int64_t longest = allowed / 2 > LONGEST_PART ? allowed / 2 : LONGEST_PART;
        return ir_exceeds(program, steps, allowed * lanes) ? ir_number(program, GPUC_I64, longest * lanes) : NULL;
    }
    ir_node *even_share = ir_with(program, IR_DIV, cost_times(program, steps, planned->threads), WAVES * busy / lanes);
    int64_t shortest = pairs ? SHORTEST_PART / pairs : is_gpu(program->target) ? SHORTEST_GPU_PART : SHORTEST_PART;
    shortest = lanes * FEWEST_PER_LANE > shortest ? lanes * FEWEST_PER_LANE : shortest;
    return ir_with(program, IR_MAX, ir_with(program, IR_MIN, even_share, LONGEST_PART * lanes), shortest);
}

// Down to whole rounds of runs, if it has any.
static ir_node *aligned(ir_program *program, ir_node *length, int64_t lanes) {
    if (program->target->run_length < 2)
        return length;
    int64_t round = lanes * program->target->run_length;
    ir_node *whole =
        ir_binary(program, IR_SUB, length, ir_with(program, IR_REM, length, lanes > 1 ? round : ALIGNED_TRIPS));
    return ir_select(program, ir_with(program, IR_EQ, whole, 0), length, whole);
}

// A loop that is itself a part is not split again.
static bool choose(ir_program *program, outline *planned) {
    ir_node *trips = planned->moved->control->expected_trips ? NULL : known_trips(program, planned->moved);
    if (!trips || ir_counter(planned->moved)->type != GPUC_I32 || ir_exceeds(program, trips, INT32_MAX))
        return false;
    bool is_banded = goes_down_rows(program, planned, trips);
    if (!is_banded && !is_worth_a_launch(program, planned))
        return false;
    division *divided = NEW(program->job, division);
    divided->reduced = find_reduction(program, planned->known->launch, planned->moved);
    if (!divided->reduced.is_whole)
        return false;
    is_banded &= !divided->reduced.checks_indexes;
    int lanes = is_banded ? 1 : lanes_for_loop(program, planned->known, planned->moved);
    ir_node *steps = is_banded ? ir_number(program, GPUC_I64, ROWS_IN_A_BAND)
                               : steps_per_part(program, planned, &divided->reduced, lanes);
    if (!steps)
        return false;

    // A part of one trip has no loop of its own, which leaves the loops inside it free to be split in turn.
    ir_node *length =
        aligned(program, ir_binary(program, IR_DIV, steps, steps_per_trip(program, planned->moved)), lanes);
    divided->length = ir_exceeds(program, length, 1) ? ir_convert(program, GPUC_I32, length) : ir_int(program, 1);
    planned->parts = ir_divide_up(program, ir_convert(program, GPUC_I32, trips), divided->length);
    divided->has_few_parts = is_gpu(program->target) && lanes >= (int)program->target->lanes;
    planned->name = "partial";
    planned->produce = reduce_part;
    planned->consume = combine_parts;
    planned->state = divided;
    return !ir_exceeds(program, cost_times(program, planned->threads, planned->parts), MAX_ELEMENTS);
}

void split_reductions(ir_program *program) {
    outline_each(program, OUTLINE_LOOPS, choose, NULL);
}
