// On Vulkan, takes the trips of a small loop over memory several at a time. Their loads are then under way together,
// and those of neighbouring elements can be one. It changes no result.
//
//   for i from 0 to n { sum += a[i] }
//   =>
//   for j from 0 to n / 4 { sum += a[4 j]; ...; sum += a[4 j + 3] }; for the rest { as before }
#include "compiler/analysis/cost.h"
#include "compiler/analysis/range.h"
#include "compiler/passes/passes.h"

// Nodes. A larger body has work enough to wait behind.
enum {
    LARGEST_BODY = 48
};

static bool streams(const ir_node *loop) {
    return ir_is(ir_operand(loop, FOR_START), 0) && ir_is(ir_operand(loop, FOR_STEP), 1) &&
           ir_counter(loop)->type == GPUC_I32 && ir_contains(loop, IR_LOAD) && !ir_holds_loop(loop) &&
           !ir_contains(loop, IR_BARRIER) && size_inside(loop) <= LARGEST_BODY;
}

// `count` rounds of `trips_each`, from the trip `first`.
static ir_list copy_rounds(ir_copier *copier, const ir_node *loop, ir_node *first, ir_node *count, int trips_each,
                           ir_list carried) {
    ir_program *program = copier->program;
    ir_node *rounds = ir_open_count(program, count, carried);
    ir_node *start = ir_binary(program, IR_ADD, ir_with(program, IR_MUL, ir_counter(rounds), trips_each), first);
    carried = rounds->control->carried;
    for (int trip = 0; trip < trips_each; trip++)
        carried = ir_copy_step(copier, loop, ir_with(program, IR_ADD, start, trip), carried);
    return ir_close_loop(program, rounds, carried);
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    int run = (int)program->target->run_length;
    if (node->op != IR_FOR || !streams(node))
        return false;
    ir_node *most = range_of(program, ir_operand(node, FOR_END)).high;
    if (most && most->op == IR_CONSTANT && most->value.integer <= 2 * (int64_t)run)
        return false;
    ir_node *trips = ir_trip_count(program, ir_copies_of(copier, node->operands));
    ir_node *rounds = ir_with(program, IR_DIV, trips, run);
    ir_list carried = ir_copies_of(copier, ir_initials(node));
    carried = copy_rounds(copier, node, ir_int(program, 0), rounds, run, carried);
    carried = copy_rounds(copier, node, ir_with(program, IR_MUL, rounds, run), ir_with(program, IR_REM, trips, run), 1,
                          carried);
    ir_map_list(copier, node->control->results, carried);
    return true;
}

void unroll_streams(ir_program *program) {
    if (program->target->run_length > 1)
        ir_rewrite_launches(program, rewrite, NULL);
}
