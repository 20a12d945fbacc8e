// Finds the loops that count, which are the only ones that later passes can divide.
//
//   while (i < n) { ...; i += 2 }   =>   for k from 0 to ceil((n - i0) / 2) { i = i0 + 2 k; ... }
//
// A loop whose length the host knows comes out in this form. Any other that counts upward keeps its own bounds, which
// unrolling may yet make host values. Neither is done unless the counter cannot wrap. A branch around a loop is
// resolved here if the host can tell which way it goes.
#include "compiler/analysis/range.h"
#include "compiler/passes/passes.h"

// What each trip adds to a carried integer, as a copy, if that is always the same.
static ir_node *step_of(ir_copier *copier, const ir_node *loop, const ir_node *carried) {
    const ir_node *next = ir_yield(loop, carried->number);
    if (!dtype_is_integer(next->type) || (next->op != IR_ADD && next->op != IR_SUB))
        return NULL;
    int own = next->op == IR_ADD && ir_operand(next, 1) == carried;
    if (ir_operand(next, own) != carried || ir_is_inside(ir_operand(next, !own), loop))
        return NULL;
    ir_node *step = ir_copy_of(copier, ir_operand(next, !own));
    return next->op == IR_SUB ? ir_unary(copier->program, IR_NEG, step) : step;
}

// The loop runs while a value that goes from `start` by `step` has not reached `end`. All but `carried` are copies.
typedef struct counting {
    ir_copier *copier;
    const ir_node *loop, *tested, *carried;
    ir_node *start, *end, *step;
    bool rises;
} counting;

static bool find_counter(counting *self, ir_node *tested) {
    ir_program *program = self->copier->program;
    if (self->tested || !dtype_is_integer(tested->type))
        return self->tested == tested;
    offset_form form = split_offset(program, tested);
    if (form.base->op != IR_CARRIED || form.base->region->owner != self->loop)
        return false;
    self->tested = tested;
    self->carried = form.base;
    self->step = step_of(self->copier, self->loop, form.base);
    if (!self->step || !ir_on_host(self->step))
        return false;
    ir_node *initial = ir_copy_of(self->copier, ir_initial(self->loop, form.base->number));
    self->start = ir_binary(program, IR_ADD, initial, ir_binary(program, IR_SUB, form.offset, self->step));
    ir_node *signed_step = ir_convert(program, dtypes[tested->type].size == 8 ? GPUC_I64 : GPUC_I32, self->step);
    self->rises = ir_decide(program, ir_binary(program, IR_LT, ir_number(program, signed_step->type, 0), signed_step));
    self->step = self->rises ? self->step : ir_unary(program, IR_NEG, self->step);
    range size = range_of(program, self->step);
    return size.low && ir_exceeds(program, size.low, 0);
}

// Whether `value + offset` is always within the range of int, and of the value's type.
static bool cannot_wrap(ir_program *program, ir_node *value, ir_node *offset) {
    range known = ir_is(offset, 0) ? (range){0} : range_of(program, value);
    if (!known.low)
        return ir_is(offset, 0);
    ir_node *lowest = ir_number(program, GPUC_I64, dtype_is_signed(value->type) ? INT32_MIN : 0);
    ir_node *above = ir_binary(program, IR_LE, lowest, ir_binary(program, IR_ADD, known.low, offset));
    ir_node *below = ir_with(program, IR_LE, ir_binary(program, IR_ADD, known.high, offset), INT32_MAX);
    return ir_decide(program, ir_binary(program, IR_AND, above, below));
}

// i != n is i < n, if it goes by 1 and starts on the right side.
static bool must_meet(counting *self, ir_node *bound) {
    ir_program *program = self->copier->program;
    range lesser = range_of(program, self->rises ? self->start : bound);
    range greater = range_of(program, self->rises ? bound : self->start);
    return ir_is(self->step, 1) && lesser.low && greater.low &&
           ir_decide(program, ir_binary(program, IR_LE, lesser.high, greater.low));
}

// Reads the test at the end of a trip. Gives what the same test is before the first trip, or NULL if it is no count.
static ir_node *read_test(counting *self, const ir_node *test, int depth) {
    enum {
        DEEPEST_TEST = 3
    };
    ir_program *program = self->copier->program;
    if (test->op == IR_AND && depth < DEEPEST_TEST) {
        ir_node *first = read_test(self, ir_operand(test, 0), depth + 1);
        ir_node *second = first ? read_test(self, ir_operand(test, 1), depth + 1) : NULL;
        return second ? ir_binary(program, IR_AND, first, second) : NULL;
    }
    if (test->op != IR_LT && test->op != IR_LE && test->op != IR_NE)
        return NULL;
    int side = ir_is_inside(ir_operand(test, 1), self->loop);
    if (ir_is_inside(ir_operand(test, 0), self->loop) == side || !find_counter(self, ir_operand(test, side)))
        return NULL;
    ir_node *bound = ir_copy_of(self->copier, ir_operand(test, !side));
    int includes = test->op == IR_LE;
    ir_node *overshoot = ir_with(program, IR_ADD, ir_wide(program, self->step), includes - 1);
    if (!(test->op == IR_NE ? must_meet(self, bound) : self->rises != side) ||
        !cannot_wrap(program, bound, self->rises ? overshoot : ir_unary(program, IR_NEG, overshoot)))
        return NULL;
    ir_node *end = ir_with(program, IR_ADD, bound, self->rises ? includes : -includes);
    self->end = self->end ? ir_binary(program, self->rises ? IR_MIN : IR_MAX, self->end, end) : end;
    return ir_binary(program, test->op, side ? bound : self->start, side ? self->start : bound);
}

// The number of trips as a host int, or NULL.
static ir_node *host_trips(const counting *self) {
    ir_program *program = self->copier->program;
    offset_form first = split_offset(program, self->start);
    offset_form past = split_offset(program, self->end);
    if (first.base != past.base)
        return NULL;
    ir_node *from = range_of(program, first.offset).low;
    ir_node *to = range_of(program, past.offset).low;
    if (!from || !to ||
        (first.base && !(cannot_wrap(program, first.base, from) && cannot_wrap(program, first.base, to))))
        return NULL;
    ir_node *distance =
        ir_with(program, IR_MAX, ir_binary(program, IR_SUB, self->rises ? to : from, self->rises ? from : to), 0);
    ir_node *trips = ir_divide_up(program, distance, ir_wide(program, self->step));
    return ir_exceeds(program, trips, INT32_MAX) ? NULL : ir_convert(program, GPUC_I32, trips);
}

static ir_node *after_trips(ir_program *program, ir_node *initial, ir_node *step, ir_node *trips) {
    return ir_binary(program, IR_ADD, initial,
                     ir_binary(program, IR_MUL, ir_convert(program, step->type, trips), step));
}

// Every integer that goes by a fixed step is computed from the counter, so it is no longer carried.
static ir_list copy_counted(ir_copier *copier, const ir_node *loop, ir_node *trips, ir_list initials) {
    ir_program *program = copier->program;
    ir_list steps = ir_new_list(program, initials.count);
    for (int i = 0; i < steps.count; i++)
        steps.items[i] = step_of(copier, loop, loop->control->carried.items[i]);
    ir_node *counted = ir_open_count(program, trips, initials);
    counted->control->is_limited = loop->control->is_limited;
    ir_list carried = ir_duplicate(program, counted->control->carried);
    for (int i = 0; i < steps.count; i++)
        if (steps.items[i])
            carried.items[i] = after_trips(program, initials.items[i], steps.items[i], ir_counter(counted));
    ir_list results = ir_close_loop(program, counted, ir_copy_step(copier, loop, NULL, carried));
    for (int i = 0; i < steps.count; i++)
        if (steps.items[i])
            results.items[i] = after_trips(program, initials.items[i], steps.items[i], trips);
    return results;
}

static ir_list copy_bounded(const counting *self, ir_list initials) {
    ir_program *program = self->copier->program;
    ir_node *lead = ir_binary(program, IR_SUB, self->start, initials.items[self->carried->number]);
    ir_node *bounded = ir_open_for(program, self->start, self->end, self->step, initials);
    bounded->control->is_limited = self->loop->control->is_limited;
    ir_list carried = ir_duplicate(program, bounded->control->carried);
    carried.items[self->carried->number] = ir_binary(program, IR_SUB, ir_counter(bounded), lead);
    return ir_close_loop(program, bounded, ir_copy_step(self->copier, self->loop, NULL, carried));
}

static bool count_loop(ir_copier *copier, const ir_node *loop) {
    counting self = {.copier = copier, .loop = loop};
    ir_list initials = ir_copies_of(copier, ir_initials(loop));
    ir_node *first_test = read_test(&self, ir_yield(loop, 0), 0);
    if (!first_test || first_test != initials.items[0])
        return false;
    ir_node *trips = host_trips(&self);
    if (!trips && (!self.rises || (ir_on_host(self.start) && ir_on_host(self.end))))
        return false;
    ir_map_list(copier, loop->control->results,
                trips ? copy_counted(copier, loop, trips, initials) : copy_bounded(&self, initials));
    return true;
}

static bool resolve_branch(ir_copier *copier, const ir_node *branch) {
    ir_node *condition = ir_copy_of(copier, ir_operand(branch, 0));
    if (!ir_on_host(condition) || !ir_holds_loop(branch))
        return false;
    const ir_region *taken = ir_decide(copier->program, condition) ? ir_body(branch) : branch->control->otherwise;
    ir_map_list(copier, branch->control->results, ir_copy_region(copier, taken));
    return true;
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    return node->op == IR_WHILE ? count_loop(copier, node) : node->op == IR_IF && resolve_branch(copier, node);
}

void count_loops(ir_program *program) {
    ir_rewrite_launches(program, rewrite, NULL);
}
