// Counts the loop steps that one thread takes, as host arithmetic.
//
// Steps are counted as a driver with a loop budget counts them. Threads run in step under a mask, so a loop's body runs
// once more than it has trips, and both sides of a branch run.
#include "compiler/analysis/range.h"
#include "compiler/emit/emit.h"

enum {
    PLAIN_TRIP = 8,            // operations
    GUESSED_TRIPS = 256,       // for a loop whose bounds tell nothing
    MOST_LIKELY_TRIPS = 65536, // a looser bound than this on a loop whose end varies says little of how long it runs
    MOST_STEPS = INT32_MAX,    // counts stop growing here, so that the product of two fits a long
};

// Both are host longs. The first is a measure of work, in which a long trip counts as several.
typedef struct step_count {
    ir_node *likely;
    ir_node *most; // NULL if there is no telling
} step_count;

static ir_node *capped(ir_program *program, ir_node *count) {
    return ir_with(program, IR_MIN, count, MOST_STEPS);
}

static step_count exactly(ir_node *count) {
    return (step_count){count, count};
}

static step_count combine(ir_program *program, ir_op op, step_count a, step_count b) {
    return (step_count){capped(program, ir_binary(program, op, a.likely, b.likely)),
                        a.most && b.most ? capped(program, ir_binary(program, op, a.most, b.most)) : NULL};
}

// The most by which a loop's end can pass its start, or NULL.
static ir_node *longest_distance(ir_program *program, ir_node *start, ir_node *end) {
    ir_node *added = end->op == IR_ADD && ir_operand(end, 0) == start ? ir_operand(end, 1) : NULL;
    if (added && added->op == IR_CONSTANT && added->value.integer >= 0)
        return ir_wide(program, added);
    range first = range_of(program, start);
    range past = range_of(program, end);
    return first.low && past.high ? ir_binary(program, IR_SUB, past.high, first.low) : NULL;
}

static step_count count_trips(ir_program *program, const ir_node *loop) {
    ir_node *guess = ir_number(program, GPUC_I64, GUESSED_TRIPS);
    if (loop->op == IR_WHILE || !ir_on_host(ir_operand(loop, FOR_STEP)))
        return (step_count){guess, NULL};
    ir_node *distance = longest_distance(program, ir_operand(loop, FOR_START), ir_operand(loop, FOR_END));
    if (!distance)
        return (step_count){guess, NULL};
    ir_node *stride = ir_with(program, IR_MAX, ir_wide(program, ir_operand(loop, FOR_STEP)), 1);
    ir_node *trips = capped(program, ir_divide_up(program, ir_with(program, IR_MAX, distance, 0), stride));
    if (ir_on_host(ir_operand(loop, FOR_END)))
        return exactly(trips);
    return (step_count){ir_select(program, ir_with(program, IR_LE, trips, MOST_LIKELY_TRIPS), trips, guess), trips};
}

// A submission must end before the watchdog's time, and one trip of a tile does the work of many plain ones.
static int weight_of_trip(const ir_program *program, const ir_node *loop) {
    int size = 0;
    IR_WALK (node, loop)
        size += ir_innermost_loop(node) == loop;
    return program->target->vector_width || size < PLAIN_TRIP ? 1 : size / PLAIN_TRIP;
}

static step_count count_node(ir_program *program, const ir_node *node);

static step_count add_region(ir_program *program, step_count total, const ir_region *region) {
    IR_EACH (node, region)
        if (node->control)
            total = combine(program, IR_ADD, total, count_node(program, node));
    return total;
}

static step_count count_node(ir_program *program, const ir_node *node) {
    step_count inside = add_region(program, exactly(ir_number(program, GPUC_I64, 0)), ir_body(node));
    if (node->control->otherwise)
        inside = add_region(program, inside, node->control->otherwise);
    if (!ir_is_loop(node))
        return inside;
    step_count one = exactly(ir_number(program, GPUC_I64, 1));
    step_count passes = combine(program, IR_ADD, count_trips(program, node), one);
    step_count own = {ir_number(program, GPUC_I64, weight_of_trip(program, node)), one.most};
    return combine(program, IR_MUL, passes, combine(program, IR_ADD, inside, own));
}

ir_node *estimate_work(ir_program *program, const ir_node *grid, int64_t workgroup_size) {
    ir_node *threads = ir_with(program, IR_MUL, ir_wide(program, ir_operand(grid, 0)), workgroup_size);
    ir_node *steps = ir_with(program, IR_ADD, count_node(program, grid).likely, 1);
    return ir_binary(program, IR_MUL, capped(program, threads), steps);
}

static ir_list outermost_loops(ir_program *program, const ir_node *grid) {
    ir_list loops = {0};
    IR_WALK (node, grid)
        if (ir_is_loop(node) && (loops.count == 0 || !ir_is_inside(node, loops.items[loops.count - 1])))
            PUSH(program->job, loops, node);
    return loops;
}

static bool stays_under(ir_program *program, step_count count, int64_t limit) {
    return count.most && ir_assume(program, ir_with(program, IR_LT, count.most, limit));
}

const ir_node *find_loop_over_budget(ir_program *program, const ir_node *grid) {
    int64_t budget = program->target->loop_budget;
    if (budget == 0 || stays_under(program, count_node(program, grid), budget))
        return NULL;

    // The first loop that has a bound past its share is to blame, or else the first that has no bound.
    ir_list loops = outermost_loops(program, grid);
    const ir_node *suspect = NULL;
    for (int i = 0; i < loops.count; i++) {
        step_count own = count_node(program, loops.items[i]);
        if (own.most && !stays_under(program, own, budget / loops.count))
            return loops.items[i];
        if (!own.most && (!suspect || suspect->at.line <= 0))
            suspect = loops.items[i];
    }
    REQUIRE(program->job, suspect);
    return suspect;
}
