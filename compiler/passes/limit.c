// Stops a loop of the user's at the call's loop limit, and reports that it did.
//
//   while (goes_on) { ... }
//   =>
//   while (goes_on and trips < limit) { ...; trips += 1 }; fault if goes_on
//
// A loop that counts is given an earlier end instead, and is left as it is if the host can tell that it needs none.
#include "compiler/analysis/range.h"
#include "compiler/passes/passes.h"

typedef struct limiter {
    const ir_node *launch;
    ir_node *limit; // a uint
} limiter;

static bool stays_within(ir_program *program, const ir_node *loop, ir_node *limit) {
    range first = range_of(program, ir_operand(loop, FOR_START));
    range past = range_of(program, ir_operand(loop, FOR_END));
    if (!first.low || !past.low)
        return false;
    ir_node *distance = ir_with(program, IR_MAX, ir_binary(program, IR_SUB, past.high, first.low), 0);
    ir_node *trips = ir_divide_up(program, distance, ir_wide(program, ir_operand(loop, FOR_STEP)));
    return ir_decide(program, ir_binary(program, IR_LE, trips, ir_wide(program, limit)));
}

// Each of these two gives whether the loop was stopped.
static ir_node *limit_for(ir_copier *copier, const ir_node *loop, ir_node *limit) {
    ir_program *program = copier->program;
    ir_list bounds = ir_copies_of(copier, loop->operands);
    ir_node *trips = ir_trip_count(program, bounds);
    gpuc_dtype type = dtypes[trips->type].size == 8 ? GPUC_U64 : GPUC_U32;
    ir_node *is_stopped = ir_binary(program, IR_LT, ir_convert(program, type, limit), ir_convert(program, type, trips));
    ir_node *end = ir_select(program, is_stopped, ir_counter_at(program, bounds, limit), bounds.items[FOR_END]);
    ir_node *limited = ir_open_for(program, bounds.items[FOR_START], end, bounds.items[FOR_STEP],
                                   ir_copies_of(copier, ir_initials(loop)));
    ir_list yields = ir_copy_step(copier, loop, ir_counter(limited), limited->control->carried);
    ir_map_list(copier, loop->control->results, ir_close_loop(program, limited, yields));
    return is_stopped;
}

// Two more values are carried: the trips so far, and the loop's own test.
static ir_node *limit_while(ir_copier *copier, const ir_node *loop, ir_node *limit) {
    ir_program *program = copier->program;
    int count = loop->control->carried.count;
    ir_list initials = ir_copies_of(copier, ir_initials(loop));
    PUSH(program->job, initials, ir_number(program, GPUC_U32, 0));
    PUSH(program->job, initials, ir_bool(program, false));
    ir_node *limited = ir_open_while(program, initials);
    ir_list yields = ir_copy_step(copier, loop, NULL, limited->control->carried);
    ir_node *trips = ir_with(program, IR_ADD, limited->control->carried.items[count], 1);
    ir_node *goes_on = yields.items[0];
    yields.items[0] = ir_binary(program, IR_AND, goes_on, ir_binary(program, IR_LT, trips, limit));
    PUSH(program->job, yields, trips);
    PUSH(program->job, yields, goes_on);
    ir_list results = ir_close_loop(program, limited, yields);
    ir_map_list(copier, loop->control->results, results);
    return results.items[count + 1];
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    const limiter *self = copier->state;
    if (!ir_is_loop(node) || !node->control->is_limited)
        return false;
    if (node->op == IR_FOR && stays_within(program, node, self->limit)) {
        node->control->is_limited = false; // so that its copy can be dropped if nothing uses it
        return false;
    }
    ir_node *is_stopped = (node->op == IR_FOR ? limit_for : limit_while)(copier, node, self->limit);
    ir_node *thread = ir_flatten(program, ir_copies_of(copier, self->launch->control->indexes), self->launch->operands);
    ir_fault(program, ir_new_site(program, GPUC_ERROR_LOOP_LIMIT, node->at, "trips"), is_stopped, thread,
             ir_int(program, 0), ir_convert(program, GPUC_I32, self->limit));
    return true;
}

static ir_node *limit_in_launch(ir_program *program, ir_node *launch) {
    limiter self = {launch, ir_number(program, GPUC_U32, program->loop_limit)};
    return ir_rewrite_launch(program, launch, rewrite, &self);
}

void limit_loops(ir_program *program) {
    if (program->loop_limit)
        ir_replace_launches(program, limit_in_launch);
}
