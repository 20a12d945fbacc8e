// On Vulkan, takes the trips of a small loop over memory several at a time. Their loads are then under way together,
// and those of neighbouring elements can be one. It changes no result.
//
//   for i from 0 to n { sum += a[i] }
//   =>
//   for j from 0 to n / 4 { sum += a[4 j]; ...; sum += a[4 j + 3] }; for the rest { as before }
#include "compiler/analysis/cost.h"
#include "compiler/analysis/range.h"
#include "compiler/passes/passes.h"

// In nodes.
enum {
    LARGEST_BODY = 64,  // a larger one has work enough to wait behind
    MOST_GROWTH = 1024, // of a launch, for the sake of the driver's compile time
};

static bool streams(const ir_node *loop) {
    IR_WALK (node, loop)
        if (!(ir_ops[node->op].flags & PURE) && node->op != IR_STORE && node->op != IR_IF)
            return false;
    return ir_is(ir_operand(loop, FOR_START), 0) && ir_is(ir_operand(loop, FOR_STEP), 1) &&
           ir_counter(loop)->type == GPUC_I32 && ir_contains(loop, IR_LOAD) && size_inside(loop) <= LARGEST_BODY;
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
    int *growth = copier->state;
    if (node->op != IR_FOR || !streams(node) || *growth + run * size_inside(node) > MOST_GROWTH)
        return false;
    ir_node *most = range_of(program, ir_operand(node, FOR_END)).high;
    if (most && most->op == IR_CONSTANT && most->value.integer <= 2 * (int64_t)run)
        return false;
    *growth += run * size_inside(node);
    ir_node *trips = ir_trip_count(program, ir_copies_of(copier, node->operands));
    ir_node *rounds = ir_with(program, IR_DIV, trips, run);
    ir_list carried = ir_copies_of(copier, ir_initials(node));
    carried = copy_rounds(copier, node, ir_int(program, 0), rounds, run, carried);
    carried = copy_rounds(copier, node, ir_with(program, IR_MUL, rounds, run), ir_with(program, IR_REM, trips, run), 1,
                          carried);
    ir_map_list(copier, node->control->results, carried);
    return true;
}

static ir_node *unroll_in_launch(ir_program *program, ir_node *launch) {
    return ir_contains(launch, IR_FOR) ? ir_rewrite_launch(program, launch, rewrite, &(int){0}) : launch;
}

void unroll_streams(ir_program *program) {
    if (program->target->run_length > 1)
        ir_replace_launches(program, unroll_in_launch);
}
