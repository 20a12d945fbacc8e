// Checks what reaches a value: names, fields and indexes.
#include "compiler/check/checker.h"
#include "compiler/syntax/advice.h"

#include <math.h>
#include <string.h>

// ---- Names

// `hint` is for when nothing better is known, and may be NULL.
void report_unknown(checker *self, const expression *source, const char *what, suggestion search, const char *hint) {
    if (self->request->user->has_gaps)
        return;
    report_error(self->job, source->at, "there is no %s '%s'", what, source->name);
    const char *advice = self->scope->is_script ? NULL : advice_for(source->name);
    if (search.best && !advice)
        report_hint(self->job, "did you mean '%s'?", search.best);
    else if (advice || hint)
        report_hint(self->job, "%s", advice ? advice : hint);
}

static term *reject_unknown_variable(checker *self, const expression *source) {
    const char *name = source->name;
    if (names_find(&self->scope->reported, name))
        return unknown_term(self, source);
    names_set(self->job, &self->scope->reported, name, self->scope);
    suggestion search = {.typed = name};
    if (names_find(&self->request->user->functions_by_name, name)) {
        report_unknown(self, source, "variable", search, "it is a function, which can only be called");
        return unknown_term(self, source);
    }
    suggest_from(&search, &self->scope->names);
    suggest_from(&search, &self->request->user->globals_by_name);
    report_unknown(self, source, "variable", search,
                   job_format(self->job, "declare it, or pass it in as a parameter or as this.constants.%s", name));
    return unknown_term(self, source);
}

// In the expression form, a name's arrays give their shape to the innermost reduction, or else to the output.
static void note_reading(checker *self, variable *read) {
    term *reduction = self->scope->reduction;
    if (reduction)
        add_once(self, &reduction->variables, read);
    else
        read->sets_output = true;
}

term *check_name(checker *self, const expression *source) {
    const char *name = source->name;
    bool is_expression_form = is_in_expression_form(self);
    variable *found = names_find(&self->scope->names, name);
    if (!found)
        found = find_global(self, name, source->at);
    if (!found && (strcmp(name, "INFINITY") == 0 || strcmp(name, "NAN") == 0))
        return literal_term(self, (literal){{.real = *name == 'I' ? INFINITY : NAN}, GPUC_F64, true}, source);
    if (!found && is_expression_form)
        found = declare_free_name(self, source);
    if (!found)
        return reject_unknown_variable(self, source);
    if (is_expression_form && found->is_parameter)
        note_reading(self, found);
    term *read = new_term(self, TERM_VARIABLE, found->type, source);
    read->variable = found;
    return read;
}

// ---- Fields and indexes

static term *size_term(checker *self, term *array, term *axis, const expression *source) {
    return with_operands(self, new_term(self, TERM_SIZE, number_type(GPUC_I32, 1), source), array, axis);
}

static term *check_swizzle(checker *self, term *vector, const expression *source) {
    const char *letters = strchr("xyzw", source->name[0]) ? "xyzw" : "rgba";
    int width = (int)strlen(source->name);
    term *swizzle = new_term(self, TERM_SWIZZLE, number_type(vector->type.element, width), source);
    for (int i = 0; i < width; i++) {
        const char *letter = strchr(letters, source->name[i]);
        if (i == 4 || !letter || letter - letters >= vector->type.width) {
            int count = vector->type.width;
            report_error(self->job, source->at, "%s has no field '%s'", type_text(self, vector->type), source->name);
            report_hint(self->job, "pick one to four of %.*s, or of %.*s", count, "xyzw", count, "rgba");
            return unknown_term(self, source);
        }
        int component = (int)(letter - letters);
        swizzle->components[i] = vector->kind == TERM_SWIZZLE ? vector->components[component] : component;
    }
    return with_operands(self, swizzle, vector->kind == TERM_SWIZZLE ? vector->operands.items[0] : vector, NULL);
}

static term *check_field_of(checker *self, term *base, const expression *source) {
    if (base->type.rank > 0 && strcmp(source->name, "length") == 0)
        return size_term(self, base, int_term(self, 0, source), source);
    if (base->type.rank == 0 && !is_number(self, base))
        return unknown_term(self, source);
    if (base->type.rank == 0 && base->type.width > 1)
        return check_swizzle(self, base, source);
    const char *name = source_excerpt(self->job, base->source);
    if (base->type.rank > 0) {
        report_error(self->job, source->at, "'%s' is an array and has no field '%s'", name, source->name);
        report_hint(self->job, "it has %s.length, %s.shape[k] and %s.at(...)", name, name, name);
    } else {
        report_error(self->job, source->at, "'%s' is a number and has no field '%s'", name, source->name);
        report_hint(self->job, "kernels read flat numeric arrays; pass each field as its own array");
    }
    return unknown_term(self, source);
}

static bool is_member_of_this(const expression *source) {
    return source->kind == EXPRESSION_FIELD && source->operands.items[0]->kind == EXPRESSION_THIS;
}

term *check_field(checker *self, const expression *source) {
    const expression *base = source->operands.items[0];
    if (is_member_of_this(source))
        return check_member_of_this(self, source->name, NULL, NULL, source);
    if (is_member_of_this(base))
        return check_member_of_this(self, base->name, source->name, NULL, source);
    return check_field_of(self, check_expression(self, base), source);
}

static term *check_axis(checker *self, const expression *source) {
    return convert(self, as_integer(self, check_expression(self, source), "an axis"), GPUC_I32, 1);
}

// array.shape[axis]
static term *check_size(checker *self, const expression *source) {
    const expression *field = source->operands.items[0];
    term *array = check_expression(self, field->operands.items[0]);
    term *axis = check_axis(self, source->operands.items[1]);
    if (array->type.rank == 0)
        return check_field_of(self, array, field);
    if (axis->kind == TERM_LITERAL && axis->value.integer >= array->type.rank)
        report_error(self->job, axis->at, "'%s' has type %s, so it has no axis %d",
                     source_excerpt(self->job, array->source), type_text(self, array->type), (int)axis->value.integer);
    return size_term(self, array, axis, source);
}

term *check_index(checker *self, const expression *source) {
    const expression *indexed = source->operands.items[0];
    if (is_member_of_this(indexed))
        return check_member_of_this(self, indexed->name, NULL, check_axis(self, source->operands.items[1]), source);
    if (indexed->kind == EXPRESSION_FIELD && strcmp(indexed->name, "shape") == 0)
        return check_size(self, source);
    term *base = check_expression(self, indexed);
    term *index = as_integer(self, check_expression(self, source->operands.items[1]), "an index");
    type element = base->type;
    if (element.rank > 0) {
        element.rank--;
    } else if (!is_number(self, base)) {
        return unknown_term(self, source);
    } else if (element.width > 1) {
        element.width = 1;
    } else {
        report_error(self->job, source->at, "'%s' is a number and cannot be indexed",
                     source_excerpt(self->job, indexed));
        report_hint(self->job,
                    is_in_expression_form(self)
                        ? "a name in an expression stands for one element; to index an array, write a function"
                        : "declare an array parameter with a pair of brackets for each axis, as in float a[][]");
        return unknown_term(self, source);
    }
    return with_operands(self, new_term(self, TERM_INDEX, element, source), base, index);
}

// array.at(indexes..., fallback)
term *check_method(checker *self, const expression *source) {
    const expression *base = source->operands.items[0];
    if (base->kind == EXPRESSION_THIS && strcmp(source->name, "color") == 0)
        return color_term(self, check_operands(self, source, 1), source);
    term_list operands = check_operands(self, source, 0);
    type array = operands.items[0]->type;
    if (is_unknown(array))
        return unknown_term(self, source);
    if (array.rank == 0 || strcmp(source->name, "at") != 0) {
        report_error(self->job, source->at, "'%s' has no method '%s'", source_excerpt(self->job, base), source->name);
        report_hint(self->job, array.rank > 0 ? "an array has a.length, a.shape[k] and a.at(...)"
                                              : "math is written with functions, as in sqrt(x)");
        return unknown_term(self, source);
    }
    if (operands.count != array.rank + 2) {
        report_error(self->job, source->at,
                     "at() on %s takes %d arguments, an index for each axis and then a fallback, not %d",
                     type_text(self, array), array.rank + 1, operands.count - 1);
        return unknown_term(self, source);
    }
    for (int i = 1; i <= array.rank; i++)
        operands.items[i] = as_integer(self, operands.items[i], "an index");
    operands.items[array.rank + 1] = convert(self, operands.items[array.rank + 1], array.element, array.width);
    term *read = new_term(self, TERM_AT, number_type(array.element, array.width), source);
    read->operands = operands;
    return read;
}
