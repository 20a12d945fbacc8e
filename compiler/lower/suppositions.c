// The ranges of the ints that a loop of the GPU.js form carries.
//
// For `i++` to stay an int, lowering must know the range of i. It supposes one, and checks at the end of the body that
// the next trip would be within it:
//
//   A counter     is bounded on one side by the loop's test, and on the other by where it starts.
//   Any other     drifts from where it starts, by so little in each trip that a counter ends the loop first.
#include "compiler/lower/carrying.h"

enum {
    FURTHEST_DRIFT = 1 << 29,
    MOST_STEPS = 256, // that are followed back from the end of a trip to its start
};

// How far a loop moves an int in all.
struct drift {
    const ir_node *result;
    ir_node *initial;
    range total;
    const struct drift *earlier;
};

static const range unknown = {0};

static bool is_at_most(lowerer *self, ir_node *lesser, ir_node *greater) {
    return ir_decide(self->program, ir_binary(self->program, IR_LE, lesser, greater));
}

// An end that `outer` lacks is no limit.
static bool is_within(lowerer *self, range inner, range outer) {
    return (!outer.low || is_at_most(self, outer.low, inner.low)) &&
           (!outer.high || is_at_most(self, inner.high, outer.high));
}

static range hull(ir_program *program, range a, range b) {
    if (!a.low || !b.low)
        return unknown;
    return (range){ir_binary(program, IR_MIN, a.low, b.low), ir_binary(program, IR_MAX, a.high, b.high)};
}

static void set_range(lowerer *self, ir_node *node, range known) {
    node->range = NEW(self->job, range);
    *node->range = known;
}

static bool is_counter(const carried_cell *next) {
    return next->tested.low || next->tested.high;
}

// Unknown if an int cannot drift that far, or is known to go further.
static range room_to_drift(lowerer *self, const carried_cell *next) {
    if (!next->carried || next->learnt->is_unbounded)
        return unknown;
    range start = interval_of(self, next->initial);
    range room = {ir_with(self->program, IR_SUB, start.low, FURTHEST_DRIFT),
                  ir_with(self->program, IR_ADD, start.high, FURTHEST_DRIFT)};
    return is_within(self, room, any_int(self->program)) ? room : unknown;
}

// ---- Reading the test

// i + 3 < n bounds i only if the sum cannot wrap, which takes a premise.
static void read_order(lowerer *self, carried_cell *next, const ir_node *test, int side) {
    ir_program *program = self->program;
    ir_node *own = ir_operand(test, side);
    ir_node **end = side == 0 ? &next->tested.high : &next->tested.low;
    offset_form form = split_offset(program, own);
    if (*end || form.base != next->carried || (own != form.base && !range_of(program, own).low))
        return;
    range other = interval_of(self, ir_operand(test, !side));
    int gap = test->op == IR_LT;
    ir_node *bound = ir_with(program, IR_ADD, side == 0 ? other.high : other.low, side == 0 ? -gap : gap);
    *end = ir_binary(program, IR_SUB, bound, ir_wide(program, form.offset));
    if (next->is_supposed)
        *end = side == 0 ? ir_binary(program, IR_MIN, *end, next->premise.high)
                         : ir_binary(program, IR_MAX, *end, next->premise.low);
}

// i != n is i < n for as long as i has not passed n. If it starts at n there are no trips, and any range will do.
static void read_inequality(lowerer *self, carried_cell *next, const ir_node *test) {
    ir_program *program = self->program;
    if (ir_operand(test, 0) != next->carried || !ir_on_host(ir_operand(test, 1)) || is_counter(next) ||
        next->learnt->is_unbounded)
        return;
    ir_node *goal = ir_wide(program, ir_operand(test, 1));
    range start = interval_of(self, next->initial);
    bool rises = is_at_most(self, start.high, goal), falls = is_at_most(self, goal, start.low);
    if (rises && falls) {
        next->tested = (range){goal, goal};
    } else if (rises) {
        next->tested.high = ir_with(program, IR_SUB, goal, 1);
        next->premise.high = goal;
    } else if (falls) {
        next->tested.low = ir_with(program, IR_ADD, goal, 1);
        next->premise.low = goal;
    }
}

static void read_comparisons(lowerer *self, carried_list list, const term *test) {
    const term *otherwise = test->kind == TERM_CHOICE ? test->operands.items[2] : NULL;
    if (otherwise && otherwise->kind == TERM_LITERAL && !otherwise->value.bits) {
        read_comparisons(self, list, test->operands.items[0]);
        read_comparisons(self, list, test->operands.items[1]);
        return;
    }
    const ir_node *lowered = lower_value(self, test).parts[0];
    for (int i = 0; i < list.count; i++) {
        if (!list.items[i].carried)
            continue;
        for (int side = 0; side < 2 && (lowered->op == IR_LT || lowered->op == IR_LE); side++)
            read_order(self, &list.items[i], lowered, side);
        if (lowered->op == IR_NE && !list.items[i].is_supposed)
            read_inequality(self, &list.items[i], lowered);
    }
}

// The test held as the trip began. Running it again, in a branch that is never taken, shows what it compares. Says
// whether there is a counter.
static bool read_test(lowerer *self, ir_node *loop, carried_list list, const term *test) {
    int tested = self->estimates_tested;
    branch never;
    open_branch(self, &never, ir_bool(self->program, false));
    read_comparisons(self, list, test);
    bool has_effects = ir_contains(never.node, IR_STORE);
    has_effects |= abandon_branch(self, &never);
    self->estimates_tested = tested;
    IR_WALK (node, loop) // the body may share these, and will know more of them
        node->range = NULL;
    bool has_counter = false;
    for (int i = 0; i < list.count; i++) {
        if (has_effects)
            list.items[i].tested = unknown;
        has_counter |= is_counter(&list.items[i]);
    }
    return has_counter;
}

// ---- Supposing

static void suppose_drifts(lowerer *self, carried_list list) {
    for (int i = 0; i < list.count; i++) {
        carried_cell *next = &list.items[i];
        if (!next->carried || is_counter(next))
            continue;
        next->premise = room_to_drift(self, next);
        next->is_supposed = next->premise.low != NULL;
        set_range(self, next->carried, next->premise);
    }
}

static void suppose_counter(lowerer *self, carried_cell *next) {
    ir_program *program = self->program;
    next->is_supposed = !next->learnt->is_unbounded;
    range start = next->is_supposed ? interval_of(self, next->initial) : any_int(program);
    ir_node *low = ir_with(program, IR_MIN, next->tested.low ? next->tested.low : start.low, INT32_MAX);
    ir_node *high = ir_binary(program, IR_MAX, next->tested.high ? next->tested.high : start.high, low);
    set_range(self, next->carried, (range){low, high});
}

// A test that shows no counter by itself may show one once each int is supposed to be near where it starts.
void suppose_ranges(lowerer *self, ir_node *loop, carried_list list, const term *test) {
    bool has_counter = test && read_test(self, loop, list, test);
    suppose_drifts(self, list);
    if (test && !has_counter)
        read_test(self, loop, list, test);
    for (int i = 0; i < list.count; i++)
        if (is_counter(&list.items[i]))
            suppose_counter(self, &list.items[i]);
}

// ---- How far a trip moves an int

typedef struct tracing {
    lowerer *self;
    const ir_node *start;
    int steps;
} tracing;

static range trace(tracing *path, const ir_node *node);

static range trace_sum(tracing *path, const ir_node *sum, int own) {
    range before = trace(path, ir_operand(sum, own));
    if (!before.low)
        return unknown;
    return interval_of_result(path->self->program, sum->op, before, interval_of(path->self, ir_operand(sum, !own)));
}

static range trace_either(tracing *path, const ir_node *a, const ir_node *b) {
    range first = trace(path, a);
    return first.low ? hull(path->self->program, first, trace(path, b)) : unknown;
}

static range trace_result(tracing *path, const ir_node *result) {
    const ir_node *owner = ir_operand(result, 0);
    if (owner->op == IR_IF)
        return trace_either(path, ir_yield(owner, result->number),
                            owner->control->otherwise->yields.items[result->number]);
    const struct drift *inner = path->self->drifts;
    while (inner && inner->result != result)
        inner = inner->earlier;
    range before = inner ? trace(path, inner->initial) : unknown;
    return before.low ? interval_of_result(path->self->program, IR_ADD, before, inner->total) : unknown;
}

// What has been added to the start to give this node.
static range trace(tracing *path, const ir_node *node) {
    if (node == path->start)
        return interval_of(path->self, ir_int(path->self->program, 0));
    if (node->type != GPUC_I32 || node->region->depth < path->start->region->depth || ++path->steps > MOST_STEPS)
        return unknown;
    if (node->op == IR_SELECT)
        return trace_either(path, ir_operand(node, 1), ir_operand(node, 2));
    if (node->op == IR_RESULT)
        return trace_result(path, node);
    range added = node->op == IR_ADD || node->op == IR_SUB ? trace_sum(path, node, 0) : unknown;
    return added.low || node->op != IR_ADD ? added : trace_sum(path, node, 1);
}

static range stride_to(lowerer *self, const carried_cell *next, const ir_node *end) {
    return trace(&(tracing){self, next->carried, 0}, end);
}

// A host long, or NULL. A counter that moves before every further trip can take each of its values only once.
static ir_node *most_trips(lowerer *self, carried_list list) {
    ir_program *program = self->program;
    for (int i = 0; i < list.count; i++) {
        const carried_cell *counter = &list.items[i];
        range stride =
            counter->is_supposed && is_counter(counter) ? stride_to(self, counter, counter->onward) : unknown;
        if (!stride.low)
            continue;
        range values = *counter->carried->range;
        if (ir_exceeds(program, stride.low, 0) || !ir_exceeds(program, stride.high, -1))
            return ir_with(program, IR_ADD, ir_binary(program, IR_SUB, values.high, values.low), 1);
    }
    return NULL;
}

// After any number of trips. Unknown if that may be too far.
static range total_drift(lowerer *self, carried_list list, const carried_cell *next) {
    ir_program *program = self->program;
    range stride = stride_to(self, next, next->held->held);
    ir_node *trips = stride.low ? most_trips(self, list) : NULL;
    range limit = {ir_number(program, GPUC_I64, -FURTHEST_DRIFT), ir_number(program, GPUC_I64, FURTHEST_DRIFT)};
    if (!trips || ir_exceeds(program, trips, FURTHEST_DRIFT) || !is_within(self, stride, limit))
        return unknown;
    range total = interval_of_result(program, IR_MUL, stride, (range){ir_number(program, GPUC_I64, 0), trips});
    return is_within(self, total, limit) ? total : unknown;
}

// ---- Checking

static bool stays_in_range(lowerer *self, const carried_cell *next) {
    number given = number_of(next->held->held);
    if (given.kind > NUMBER_INT || given.bits == next->carried)
        return true; // its kind is what must change, if anything
    range supposed = *next->carried->range;
    range found = interval_of(self, given.bits);
    if (!is_counter(next))
        return next->total.low || is_within(self, found, supposed);
    range untested = {next->tested.low ? NULL : supposed.low, next->tested.high ? NULL : supposed.high};
    return is_within(self, found, untested) && is_within(self, found, next->premise);
}

void check_suppositions(lowerer *self, carried_list list) {
    for (int i = 0; i < list.count; i++) {
        carried_cell *next = &list.items[i];
        next->total = next->is_supposed && !is_counter(next) ? total_drift(self, list, next) : unknown;
        if (next->is_supposed && !stays_in_range(self, next))
            next->learnt->is_unbounded = self->has_learnt = true;
    }
}

void bound_result(lowerer *self, const carried_cell *next, ir_node *result) {
    ir_program *program = self->program;
    range start = interval_of(self, next->initial);
    if (next->total.low) {
        struct drift *noted = NEW(self->job, struct drift);
        *noted = (struct drift){result, next->initial, next->total, self->drifts};
        self->drifts = noted;
        set_range(self, result, interval_of_result(program, IR_ADD, start, next->total));
    } else if (next->held->held->type == GPUC_I32) {
        set_range(self, result, hull(program, start, interval_of(self, next->held->held)));
    }
}
