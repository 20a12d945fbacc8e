// Checks barrier(), the atomics and the subgroup functions. Whether all threads reach them is for lowering to say.
#include "compiler/check/checker.h"

#include <string.h>

void note_workgroup_use(checker *self, position at) {
    if (self->result->needs_workgroup_at.line == 0)
        self->result->needs_workgroup_at = at;
}

// Each of these follows a prefix to make a function's name.
static const struct combination {
    const char *name;
    ir_op op;
} combinations[] = {{"add", IR_ADD}, {"mul", IR_MUL}, {"min", IR_MIN}, {"max", IR_MAX},
                    {"and", IR_AND}, {"or", IR_OR},   {"xor", IR_XOR}};

static bool names_combination(const char *name, const char *prefix, ir_op *op) {
    size_t length = strlen(prefix);
    for (size_t i = 0; i < COUNT_OF(combinations) && strncmp(name, prefix, length) == 0; i++) {
        *op = combinations[i].op;
        if (strcmp(name + length, combinations[i].name) == 0)
            return true;
    }
    return false;
}

static bool combines(checker *self, ir_op op, const term *value, const expression *source) {
    gpuc_dtype element = value->type.element;
    bool takes_floats = ir_ops[op].signature != TAKES_BITS;
    if (element == GPUC_I32 || element == GPUC_U32 || (element == GPUC_F32 && takes_floats))
        return true;
    if (!is_unknown(value->type))
        report_error(self->job, value->at, "%s() takes %s, and '%s' has type %s", source->name,
                     takes_floats ? "int, uint or float" : "int or uint", source_excerpt(self->job, value->source),
                     type_text(self, value->type));
    return false;
}

// atomic_add(element, value), or atomic_compare_exchange(element, expected, value)
static term *check_atomic(checker *self, ir_op op, const expression *source) {
    term_list arguments = check_operands(self, source, 0);
    if (!has_arity(self, source, op == IR_EQ ? 3 : 2))
        return unknown_term(self, source);
    term *element = arguments.items[0];
    if (!is_number(self, element) || !is_assignable(self, element) || !combines(self, op, element, source))
        return unknown_term(self, source);
    if (element->type.width > 1 || element->kind == TERM_SWIZZLE) {
        report_error(self->job, element->at, "%s() takes one element; pick a component as in v[i][0]", source->name);
        return unknown_term(self, source);
    }
    term *atomic = with_operands(self, new_term(self, TERM_ATOMIC, element->type, source), element, NULL);
    atomic->op = op;
    for (int i = 1; i < arguments.count; i++)
        with_operands(self, atomic, convert(self, arguments.items[i], element->type.element, 1), NULL);
    return atomic;
}

static term *subgroup_term(checker *self, subgroup_action action, ir_op op, term *value, const expression *source) {
    note_workgroup_use(self, source->at);
    if (!is_number(self, value))
        return unknown_term(self, source);
    gpuc_dtype element = settled(value->type).element;
    value = convert(self, value, element == GPUC_BOOL ? GPUC_I32 : element, value->type.width);
    if (!combines(self, op, value, source))
        return unknown_term(self, source);
    term *made = with_operands(self, new_term(self, TERM_SUBGROUP, value->type, source), value, NULL);
    made->action = action;
    made->op = op;
    return made;
}

static term *check_subgroup(checker *self, subgroup_action action, ir_op op, const expression *source) {
    term_list arguments = check_operands(self, source, 0);
    if (!has_arity(self, source, action == SUBGROUP_SHUFFLES ? 2 : 1))
        return unknown_term(self, source);
    term *made = subgroup_term(self, action, op, arguments.items[0], source);
    if (action != SUBGROUP_SHUFFLES)
        return made;
    return with_operands(self, made, convert(self, as_integer(self, arguments.items[1], "a lane"), GPUC_I32, 1), NULL);
}

// subgroup_any(), subgroup_all() and subgroup_ballot()
static term *check_vote(checker *self, subgroup_action action, ir_op op, const expression *source) {
    term_list arguments = check_operands(self, source, 0);
    if (!has_arity(self, source, 1))
        return unknown_term(self, source);
    term *vote = convert(self, as_condition(self, arguments.items[0]), GPUC_U32, 1);
    term *made = subgroup_term(self, action, op, vote, source);
    return action == SUBGROUP_VOTES ? made : as_condition(self, made);
}

term *check_workgroup_call(checker *self, const expression *source) {
    const char *name = source->name;
    ir_op op;
    if (strcmp(name, "barrier") == 0) {
        note_workgroup_use(self, source->at);
        has_arity(self, source, 0);
        return new_term(self, TERM_BARRIER, (type){.is_void = true}, source);
    }
    if (names_combination(name, "atomic_", &op) && op != IR_MUL)
        return check_atomic(self, op, source);
    if (strcmp(name, "atomic_exchange") == 0 || strcmp(name, "atomic_compare_exchange") == 0)
        return check_atomic(self, strcmp(name, "atomic_exchange") == 0 ? IR_SELECT : IR_EQ, source);
    if (names_combination(name, "subgroup_", &op))
        return check_subgroup(self, SUBGROUP_REDUCES, op, source);
    if (names_combination(name, "subgroup_inclusive_", &op))
        return check_subgroup(self, SUBGROUP_SCANS, op, source);
    if (names_combination(name, "subgroup_exclusive_", &op))
        return check_subgroup(self, SUBGROUP_SCANS_BEFORE, op, source);
    if (strcmp(name, "subgroup_shuffle") == 0 || strcmp(name, "subgroup_broadcast") == 0)
        return check_subgroup(self, SUBGROUP_SHUFFLES, IR_SELECT, source);
    if (strcmp(name, "subgroup_any") == 0 || strcmp(name, "subgroup_all") == 0)
        return check_vote(self, SUBGROUP_REDUCES, strcmp(name, "subgroup_any") == 0 ? IR_OR : IR_AND, source);
    return strcmp(name, "subgroup_ballot") == 0 ? check_vote(self, SUBGROUP_VOTES, IR_OR, source) : NULL;
}
