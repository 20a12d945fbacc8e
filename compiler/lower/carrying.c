// What a loop carries from one trip to the next. A number of the GPU.js form is carried as the narrowest kind that
// earlier rounds have not ruled out.
#include "compiler/lower/carrying.h"

void carry_cells(lowerer *self, carried_list *list, const place *held) {
    for (int i = 0; held->cells && i < place_cell_count(held); i++)
        PUSH(self->job, *list, (carried_cell){.held = &held->cells[i]});
}

// A counter may start from a float of the call's.
void prepare_carrying(lowerer *self, const step *source, carried_list list) {
    for (int i = 0; i < list.count; i++) {
        carried_cell *next = &list.items[i];
        next->learnt = next->held->holds_number ? lesson_at(self, source, i) : NULL;
        if (next->learnt && next->learnt->kind < NUMBER_FLOAT && is_host_float(number_of(next->held->held)))
            set_cell(self, next->held, handle_of(self, whole_if_host_says(self, number_of(next->held->held))));
    }
}

ir_node *open_carrying(lowerer *self, const step *source, carried_list list) {
    ir_list initials = {0};
    bool has_ints = false;
    for (int i = 0; i < list.count; i++) {
        carried_cell *next = &list.items[i];
        if (!next->learnt) {
            PUSH(self->job, initials, next->held->held);
            continue;
        }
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
    if (has_ints)
        suppose_ranges(self, loop, list, source->tests_last ? NULL : source->value);
    return loop;
}

void note_onward(carried_list list) {
    for (int i = 0; i < list.count; i++)
        list.items[i].onward = list.items[i].held->held;
}

// An estimate drifts by a rounding in each trip. If the loop acts on estimates, it sets them right as it goes.
static ir_list gather_yields(lowerer *self, carried_list list, bool tests_estimates) {
    ir_list yields = {0};
    for (int i = 0; i < list.count; i++) {
        const carried_cell *next = &list.items[i];
        if (!next->learnt) {
            PUSH(self->job, yields, next->held->held);
            continue;
        }
        number given = number_of(next->held->held);
        learn_kind(self, next->learnt, next->kind, given);
        add_parts(self, &yields, given, has_estimate(next->kind) && tests_estimates ? NUMBER_MIXED : next->kind);
    }
    return yields;
}

void close_carrying(lowerer *self, ir_node *loop, carried_list list, bool tests_estimates) {
    check_suppositions(self, list);
    ir_list parts = ir_close_loop(self->program, loop, gather_yields(self, list, tests_estimates));
    for (int i = 0; i < list.count; i++) {
        const carried_cell *next = &list.items[i];
        number result = take_parts(&parts, next->learnt ? next->kind : NUMBER_INT);
        if (next->carried && result.bits != next->initial)
            bound_result(self, next, result.bits);
        if (next->learnt && next->learnt->kind > next->kind) { // so that what follows learns from this round too
            ir_list wider = {0};
            add_parts(self, &wider, result, next->learnt->kind);
            result = take_parts(&wider, next->learnt->kind);
        }
        set_cell(self, next->held, handle_of(self, result));
    }
}
