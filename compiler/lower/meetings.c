// Where numbers of the GPU.js form meet, they take one kind that can hold them all.
#include "compiler/lower/numbers.h"

number_kind kind_to_hold(number_kind least, number held) {
    number_kind kind = held.kind > least ? held.kind : least;
    return kind == NUMBER_FLOAT && !fits_float(held) ? NUMBER_MIXED : kind;
}

number as_partner(lowerer *self, number own, number other) {
    return is_host_float(own) && is_whole(other) && !is_on_host(other) ? whole_if_host_says(self, own) : own;
}

number_kind joint_kind(number a, number b) {
    return kind_to_hold(kind_to_hold(b.kind, a), b);
}

static ir_node *bits_part(lowerer *self, number of, number_kind kind) {
    if (kind == NUMBER_TRUTH)
        return truth_of(self, of);
    return kind == NUMBER_ROUNDED && is_whole(of) ? bits_if_finite(self, of) : bits_of(self, of);
}

void add_parts(lowerer *self, ir_list *parts, number of, number_kind kind) {
    ir_node *bits = kind == NUMBER_FLOAT ? NULL : bits_part(self, of, kind);
    ir_node *real = kind < NUMBER_WHOLE ? NULL : (has_estimate(kind) ? estimate_of : real_of)(self, of, GPUC_F32);
    if (bits)
        PUSH(self->job, *parts, bits);
    if (real)
        PUSH(self->job, *parts, real);
}

static ir_node *take_first(ir_list *parts) {
    parts->count--;
    return *parts->items++;
}

number take_parts(ir_list *parts, number_kind kind) {
    number taken = {.kind = kind};
    taken.bits = kind == NUMBER_FLOAT ? NULL : take_first(parts);
    taken.real = kind < NUMBER_WHOLE ? NULL : take_first(parts);
    return taken;
}

number select_number(lowerer *self, ir_node *condition, number then, number otherwise) {
    if (condition->op == IR_CONSTANT)
        return ir_is(condition, true) ? then : otherwise;
    then = as_partner(self, then, otherwise);
    otherwise = as_partner(self, otherwise, then);
    number_kind kind = joint_kind(then, otherwise);
    ir_list parts = {0}, others = {0};
    add_parts(self, &parts, then, kind);
    add_parts(self, &others, otherwise, kind);
    REQUIRE(self->job, parts.items && others.items);
    for (int i = 0; i < parts.count; i++)
        parts.items[i] = ir_select(self->program, condition, parts.items[i], others.items[i]);
    return take_parts(&parts, kind);
}

// A sum that begins at 0 is taken for an int in the first round, which makes a mixed number of all that it meets. So a
// float becomes mixed only by the evidence of a round in which nothing else was wrong.
void learn_kind(lowerer *self, lesson *learnt, number_kind guessed, number given) {
    number_kind needed = kind_to_hold(guessed, given);
    if (needed == guessed)
        return;
    if (guessed == NUMBER_FLOAT) {
        PUSH(self->job, self->to_be_mixed, learnt);
        return;
    }
    needed = needed == NUMBER_MIXED ? NUMBER_FLOAT : needed;
    learnt->kind = needed > learnt->kind ? needed : learnt->kind;
    self->has_learnt = true;
}

void learn_at_end_of_round(lowerer *self) {
    for (int i = 0; !self->has_learnt && i < self->to_be_mixed.count; i++)
        self->to_be_mixed.items[i]->kind = NUMBER_MIXED;
    self->has_learnt |= self->to_be_mixed.count > 0;
}
