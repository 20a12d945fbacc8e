// Checks the declarations and assignments of the GPU.js form.
//
// JavaScript shares an array between the variables that are given it. So does a kernel, as long as each keeps the array
// that it began with. A variable that is given another holds a copy instead, since its array must be known at compile
// time.
#include "compiler/check/checker.h"

#include <string.h>

// ---- Arrays

// Writing an element also writes every array that this one may be a part of.
void note_write(checker *self, variable *array) {
    for (; array; array = array->aliased) {
        array->last_write = self->term_count;
        note_assignment(self, array);
    }
}

static int horizon_of(const checker *self, const variable *array) {
    bool outlives_trip = self->scope->loop_depth > 0 && array->loop_depth < self->scope->loop_depth;
    return outlives_trip ? self->scope->outermost_loop_start : self->term_count;
}

// Whether JavaScript might give that operand's very array as the term's value, or as a row of it.
static bool passes_on(const term *array, int operand) {
    if (array->kind == TERM_CALL)
        return array->callee->parameters.items[operand]->is_returned;
    return array->kind == TERM_CHOICE || array->kind == TERM_LIST || (array->kind == TERM_SEQUENCE && operand == 1) ||
           (array->kind == TERM_ASSIGN && operand == 0);
}

static void note_gift(checker *self, const term *array, const variable *to, bool is_copy) {
    if (array->type.rank == 0)
        return;
    for (int i = 0; i < array->operands.count; i++)
        if (passes_on(array, i))
            note_gift(self, array->operands.items[i], to, true);
    const variable *from = variable_behind(array);
    if (from && from != to && !(from->is_parameter && from->owner->source == self->request->kernel))
        PUSH(self->job, self->scope->gifts,
             (array_gift){from, to, array->at, horizon_of(self, from), horizon_of(self, to), is_copy});
}

void warn_of_copies(checker *self) {
    for (int i = 0; i < self->scope->gifts.count; i++) {
        array_gift gift = self->scope->gifts.items[i];
        if (!(gift.is_copy || gift.from->is_reassigned || gift.to->is_reassigned) ||
            (gift.from->last_write <= gift.from_horizon && gift.to->last_write <= gift.to_horizon))
            continue;
        report_warning(self->job, gift.at,
                       "'%s' gets a copy of '%s', so unlike in JavaScript a write to one will not show in the other",
                       gift.to->name, gift.from->name);
        report_hint(self->job, "write %s.slice() to say that a copy is meant", gift.from->name);
    }
}

// ---- Assignments

static bool may_assign(checker *self, const term *destination, const variable *root) {
    if (destination->kind == TERM_UNKNOWN)
        return false;
    if (!root) {
        report_error(self->job, destination->at, "'%s' cannot be assigned to",
                     source_excerpt(self->job, destination->source));
    } else if (root->is_global) {
        report_error(self->job, destination->at, "'%s' is outside any function, so it cannot change", root->name);
        report_hint(self->job, "threads share no variables; declare it inside the kernel");
    } else if (root->is_const && destination->kind == TERM_VARIABLE) {
        report_error(self->job, destination->at, "'%s' is constant", root->name);
        report_hint(self->job, "declare it with let");
    } else {
        return true;
    }
    return false;
}

term *assign_in_script(checker *self, term *destination, term *value, const expression *source) {
    variable *root = variable_behind(destination);
    if (!may_assign(self, destination, root))
        return unknown_term(self, source);
    if (root->is_unset)
        destination->type = root->type = is_unknown(value->type) ? value->type : script_type(value->type.rank);
    root->is_unset = false;
    if (!is_unknown(destination->type) && !is_unknown(value->type) && destination->type.rank != value->type.rank) {
        report_error(self->job, source->at, "'%s' holds %s, and is given %s",
                     source_excerpt(self->job, destination->source),
                     destination->type.rank > 0 ? "an array" : "a number",
                     value->type.rank == 0        ? "a number"
                     : destination->type.rank > 0 ? "one with other axes"
                                                  : "an array");
        report_hint(self->job, "a variable keeps the kind of its first value; declare another");
    }
    for (variable *whole = root; whole && value->type.rank > 0;
         whole = destination->kind == TERM_INDEX ? whole->aliased : NULL)
        whole->is_reassigned = true;
    if (destination->kind == TERM_VARIABLE)
        note_assignment(self, root);
    else
        note_write(self, root);
    note_gift(self, value, root, true);
    return with_operands(self, new_term(self, TERM_ASSIGN, destination->type, source), destination, value);
}

// ---- Declarations

// A block's functions can be called from anywhere in it.
void declare_inner_functions(checker *self, const statement *block) {
    for (int i = 0; i < block->children.count; i++) {
        declaration_list declarations = block->children.items[i]->declarations;
        for (int j = 0; j < declarations.count; j++) {
            const declaration *source = declarations.items[j];
            if (!source->initial || !source->initial->function)
                continue;
            closure *inner = NEW(self->job, closure);
            *inner = (closure){source->initial->function, self->scope, self->scope->scope_depth, NULL};
            declare(self, source->name, source->at, script_type(0))->closure = inner;
        }
    }
}

static step *check_hoisted(checker *self, const declaration *source, const expression *initial) {
    step *made = new_step(self, initial ? STATEMENT_EXPRESSION : STATEMENT_BLOCK, source->at);
    if (!initial)
        return made;
    expression *name = NEW(self->job, expression);
    *name = (expression){.kind = EXPRESSION_NAME, .at = source->at, .name = source->name, .start = source->name};
    name->end = name->start + strlen(name->start);
    term *value = check_expression(self, initial);
    made->value = assign_in_script(self, check_destination(self, name), value, name);
    return made;
}

step *check_script_declaration(checker *self, const declaration *source) {
    const expression *initial = source->initial;
    bool is_undefined = initial && initial->kind == EXPRESSION_UNDEFINED && initial->operands.count == 0;
    initial = is_undefined ? NULL : initial;
    if (source->is_hoisted)
        return check_hoisted(self, source, initial);
    step *declared = new_step(self, STATEMENT_BLOCK, source->at);
    if (initial && initial->function)
        return declared;
    const char *path = initial ? path_of(self, initial) : NULL;
    term *value = initial && !path ? check_expression(self, initial) : NULL;
    type of = !value ? script_type(0) : is_unknown(value->type) ? value->type : script_type(value->type.rank);
    variable *made = declare(self, source->name, source->at, of);
    made->is_const = source->is_const;
    made->is_unset = !initial;
    made->path = path;
    if (of.rank > 0 && value) {
        made->aliased = variable_behind(value);
        note_gift(self, value, made, false);
    }
    *declared = (step){.kind = STATEMENT_DECLARATION, .at = source->at, .variable = made, .value = value};
    return declared;
}
