// What a loop carries from one trip to the next.
//
// A number of the GPU.js form is carried as the narrowest kind that earlier rounds have not ruled out. For `i++` to
// stay an int, lowering must also know the range of i. It supposes one, and checks at the end of the body that the next
// trip would be within it:
//
//   A counter     is bounded on one side by the loop's test, and on the other by where it starts.
//   Any other     drifts from where it starts, by so little in each trip that the counter ends the loop first.
#include "compiler/lower/numbers.h"

enum {
    FURTHEST_DRIFT = 1 << 29
};

struct carried_cell {
    cell *held;
    lesson *learnt; // NULL unless it holds a number of the GPU.js form
    number_kind kind;
    ir_node *initial, *carried; // of an int
    range tested;               // the ends that the test gives
    bool is_supposed;           // that its other ends hold
};

void carry_cells(lowerer *self, carried_list *list, const place *held) {
    for (int i = 0; held->cells && i < place_cell_count(held); i++)
        PUSH(self->job, *list, (carried_cell){.held = &held->cells[i]});
}

// ---- Supposing

static void note_bound(lowerer *self, carried_list list, const ir_node *test) {
    for (int i = 0; (test->op == IR_LT || test->op == IR_LE) && i < list.count; i++) {
        carried_cell *next = &list.items[i];
        int gap = test->op == IR_LT;
        if (next->carried == ir_operand(test, 0) && !next->tested.high)
            next->tested.high = ir_with(self->program, IR_SUB, interval_of(self, ir_operand(test, 1)).high, gap);
        if (next->carried == ir_operand(test, 1) && !next->tested.low)
            next->tested.low = ir_with(self->program, IR_ADD, interval_of(self, ir_operand(test, 0)).low, gap);
    }
}

static void note_bounds(lowerer *self, carried_list list, const term *test) {
    const term *otherwise = test->kind == TERM_CHOICE ? test->operands.items[2] : NULL;
    if (otherwise && otherwise->kind == TERM_LITERAL && !otherwise->value.bits) {
        note_bounds(self, list, test->operands.items[0]);
        note_bounds(self, list, test->operands.items[1]);
    } else {
        note_bound(self, list, lower_value(self, test).parts[0]);
    }
}

// The test held as the trip began. Running it again, in a branch that is never taken, shows what it compares.
static void read_test(lowerer *self, carried_list list, const term *test) {
    int tested = self->estimates_tested;
    branch never;
    open_branch(self, &never, ir_bool(self->program, false));
    note_bounds(self, list, test);
    bool has_effects = ir_contains(never.node, IR_STORE);
    has_effects |= abandon_branch(self, &never);
    for (int i = 0; has_effects && i < list.count; i++)
        list.items[i].tested = (range){0};
    self->estimates_tested = tested;
}

static bool holds(lowerer *self, ir_node *lesser, ir_node *greater) {
    return ir_decide(self->program, ir_binary(self->program, IR_LE, lesser, greater));
}

static void suppose_range(lowerer *self, carried_cell *next) {
    ir_program *program = self->program;
    range any = {ir_number(program, GPUC_I64, INT32_MIN), ir_number(program, GPUC_I64, INT32_MAX)};
    range supposed = next->learnt->is_unbounded ? any : interval_of(self, next->initial);
    if (!next->tested.low && !next->tested.high) {
        supposed = (range){ir_with(program, IR_SUB, supposed.low, FURTHEST_DRIFT),
                           ir_with(program, IR_ADD, supposed.high, FURTHEST_DRIFT)};
        if (!holds(self, any.low, supposed.low) || !holds(self, supposed.high, any.high))
            return;
    }
    next->is_supposed = !next->learnt->is_unbounded;
    range *known = next->carried->range = NEW(self->job, range);
    known->low = ir_binary(program, IR_MIN, next->tested.low ? next->tested.low : supposed.low, any.high);
    known->high = ir_binary(program, IR_MAX, next->tested.high ? next->tested.high : supposed.high, known->low);
}

ir_node *open_carrying(lowerer *self, const step *source, carried_list list) {
    ir_list initials = {0};
    bool has_ints = false;
    for (int i = 0; i < list.count; i++) {
        carried_cell *next = &list.items[i];
        if (!next->held->holds_number) {
            PUSH(self->job, initials, next->held->held);
            continue;
        }
        next->learnt = lesson_at(self, source, i);
        next->kind = kind_to_hold(next->learnt->kind, number_of(next->held->held));
        add_parts(self, &initials, number_of(next->held->held), next->kind);
        next->initial = next->kind == NUMBER_INT ? initials.items[initials.count - 1] : NULL;
        has_ints |= next->kind == NUMBER_INT;
    }
    ir_node *loop = ir_open_while(self->program, initials);
    ir_list parts = loop->control->carried;
    for (int i = 0; i < list.count; i++) {
        carried_cell *next = &list.items[i];
        next->carried = next->initial ? parts.items[0] : NULL;
        set_cell(self, next->held, handle_of(self, take_parts(&parts, next->learnt ? next->kind : NUMBER_INT)));
    }
    if (has_ints && source->value && !source->tests_last)
        read_test(self, list, source->value);
    for (int i = 0; i < list.count; i++)
        if (list.items[i].carried)
            suppose_range(self, &list.items[i]);
    return loop;
}

// ---- Checking

// How much a trip changes an int, or nothing if the trip does not leave it an int.
static range step_of(lowerer *self, const carried_cell *next) {
    ir_node *held = next->held->held;
    if (!next->carried || held->type != GPUC_I32)
        return (range){0};
    bool adds = held->op == IR_ADD || (held->op == IR_SUB && ir_operand(held, 0) == next->carried);
    int own = adds && ir_operand(held, 1) == next->carried;
    if (!adds || ir_operand(held, own) != next->carried)
        return (range){0};
    range stride = interval_of(self, ir_operand(held, !own));
    return held->op == IR_ADD
               ? stride
               : (range){ir_unary(self->program, IR_NEG, stride.high), ir_unary(self->program, IR_NEG, stride.low)};
}

// A host long, or NULL. A counter that moves in every trip can take each of its values only once.
static ir_node *most_trips(lowerer *self, carried_list list) {
    ir_program *program = self->program;
    for (int i = 0; i < list.count; i++) {
        const carried_cell *counter = &list.items[i];
        range stride =
            counter->is_supposed && (counter->tested.low || counter->tested.high) ? step_of(self, counter) : (range){0};
        if (stride.low && (ir_exceeds(program, stride.low, 0) || !ir_exceeds(program, stride.high, -1)))
            return ir_with(program, IR_ADD,
                           ir_binary(program, IR_SUB, counter->carried->range->high, counter->carried->range->low), 1);
    }
    return NULL;
}

static bool stays_in_range(lowerer *self, const carried_cell *next, carried_list list) {
    ir_program *program = self->program;
    number given = number_of(next->held->held);
    if (given.kind > NUMBER_INT || given.bits == next->carried)
        return true; // its kind is what must change, if anything
    range supposed = *next->carried->range;
    range found = interval_of(self, given.bits);
    if (next->tested.low || next->tested.high)
        return (next->tested.low || holds(self, supposed.low, found.low)) &&
               (next->tested.high || holds(self, found.high, supposed.high));
    range stride = step_of(self, next);
    ir_node *trips = stride.low ? most_trips(self, list) : NULL;
    if (!trips)
        return holds(self, supposed.low, found.low) && holds(self, found.high, supposed.high);
    ir_node *longest = ir_binary(program, IR_MAX, stride.high, ir_unary(program, IR_NEG, stride.low));
    return !ir_exceeds(program, trips, FURTHEST_DRIFT) &&
           !ir_exceeds(program, ir_binary(program, IR_MUL, longest, trips), FURTHEST_DRIFT);
}

// An estimate drifts by a rounding in each trip. If the loop acts on estimates, it sets them right as it goes.
void close_carrying(lowerer *self, ir_node *loop, carried_list list, bool tests_estimates) {
    ir_list yields = {0};
    for (int i = 0; i < list.count; i++) {
        carried_cell *next = &list.items[i];
        if (!next->learnt) {
            PUSH(self->job, yields, next->held->held);
            continue;
        }
        number given = number_of(next->held->held);
        learn_kind(self, next->learnt, next->kind, given);
        if (next->is_supposed && !stays_in_range(self, next, list))
            next->learnt->is_unbounded = self->has_learnt = true;
        add_parts(self, &yields, given, next->kind == NUMBER_WHOLE && tests_estimates ? NUMBER_MIXED : next->kind);
    }
    ir_list parts = ir_close_loop(self->program, loop, yields);
    for (int i = 0; i < list.count; i++) {
        const carried_cell *next = &list.items[i];
        number result = take_parts(&parts, next->learnt ? next->kind : NUMBER_INT);
        if (next->learnt && next->learnt->kind > next->kind) { // so that what follows learns from this round too
            ir_list wider = {0};
            add_parts(self, &wider, result, next->learnt->kind);
            result = take_parts(&wider, next->learnt->kind);
        }
        set_cell(self, next->held, handle_of(self, result));
    }
}
