// Takes a long float sum in blocks, so that a term is added to a total of about its own size and keeps its digits.
//
//   for i from 0 to n { sum += a[i] }
//   =>
//   for each block { part = 0; for i in the block { part += a[i] }; sum += part }
//
// The trips keep their order, so whatever else the loop does is unaffected.
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/analysis/reduction.h"
#include "compiler/passes/passes.h"

// In loop steps. Summing n like terms in order loses about sqrt(n) / 4 units in the last place, and n / 4 at worst.
// A GPU's tile of a product has no registers for two sets of sums, so it is let go further.
enum {
    LONGEST_PLAIN_SUM = 1024,
    LONGEST_PLAIN_PRODUCT = 8192,
    BLOCK = 256
};

static bool is_float_sum(const reduction *reduced, int which) {
    const accumulator *sum = &reduced->accumulators[which];
    return sum->is_fold && sum->op == IR_ADD && ir_initial(reduced->loop, which)->type == GPUC_F32;
}

// The choice folds away once the sizes are baked, which leaves a constant where the pieces are all alike.
ir_node *length_of_piece(ir_program *program, ir_node *total, ir_node *first, ir_node *length) {
    ir_node *shortened = ir_binary(program, IR_MIN, ir_binary(program, IR_SUB, total, first), length);
    if (!ir_on_host(total) || !ir_on_host(length))
        return shortened;
    return ir_select(program, ir_with(program, IR_EQ, ir_binary(program, IR_REM, total, length), 0), length, shortened);
}

static ir_list copy_in_blocks(ir_copier *copier, const reduction *reduced, ir_node *length) {
    ir_program *program = copier->program;
    const ir_node *loop = reduced->loop;
    ir_list bounds = ir_copies_of(copier, loop->operands);
    ir_node *trips = ir_trip_count(program, bounds);
    length = ir_convert(program, trips->type, length);
    ir_node *blocks =
        ir_open_count(program, ir_divide_up(program, trips, length), ir_copies_of(copier, ir_initials(loop)));
    ir_list totals = blocks->control->carried;
    ir_list starts = ir_new_list(program, totals.count);
    for (int i = 0; i < starts.count; i++)
        starts.items[i] = is_float_sum(reduced, i) ? fold_identity(program, IR_ADD, GPUC_F32) : totals.items[i];

    ir_node *first = ir_binary(program, IR_MUL, ir_counter(blocks), length);
    ir_node *block = ir_open_count(program, length_of_piece(program, trips, first, length), starts);
    ir_node *counter = ir_counter_at(program, bounds, ir_binary(program, IR_ADD, first, ir_counter(block)));
    ir_list parts = ir_close_loop(program, block, ir_copy_step(copier, loop, counter, block->control->carried));
    for (int i = 0; i < parts.count; i++)
        if (is_float_sum(reduced, i))
            parts.items[i] = ir_binary(program, IR_ADD, totals.items[i], parts.items[i]);
    return ir_close_loop(program, blocks, parts);
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    if (node->op != IR_FOR)
        return false;
    const dependence *known = copier->state;
    reduction reduced = find_reduction(program, known->launch, node);
    bool has_sum = false;
    for (int i = 0; i < reduced.count; i++)
        has_sum |= is_float_sum(&reduced, i);
    int64_t longest = is_staged_product(program, known, node) ? LONGEST_PLAIN_PRODUCT : LONGEST_PLAIN_SUM;
    if (!has_sum || (known_trips(program, node) && !ir_exceeds(program, steps_in(program, node), longest)))
        return false;
    ir_node *length = ir_binary(program, IR_DIV, ir_number(program, GPUC_I64, BLOCK), steps_per_trip(program, node));
    ir_map_list(copier, node->control->results, copy_in_blocks(copier, &reduced, ir_with(program, IR_MAX, length, 1)));
    return true;
}

static ir_node *block_in_launch(ir_program *program, ir_node *launch) {
    dependence known = find_dependence(program, launch);
    return ir_holds_loop(launch) ? ir_rewrite_launch(program, launch, rewrite, &known) : launch;
}

void sum_in_blocks(ir_program *program) {
    ir_replace_launches(program, block_in_launch);
}
