// Checks the built-ins that do something besides give a value: assert(), printf(), random() and this.color().
#include "compiler/check/checker.h"
#include "compiler/print_format.h"

#include <stdlib.h>
#include <string.h>

static const type no_value = {.is_void = true};

// assert(condition [, "message"]), whose arguments are the operands from `first` on
term *check_assert(checker *self, const expression *source, int first) {
    expression *const *arguments = first > 0 ? source->operands.items + first : source->operands.items;
    int count = source->operands.count - first;
    if (count != 1 && (count != 2 || arguments[1]->kind != EXPRESSION_STRING)) {
        report_error(self->job, source->at, "assert() takes a condition and a message in quotes");
        return unknown_term(self, source);
    }
    const char *written = count == 2 ? arguments[1]->name : source_excerpt(self->job, arguments[0]);
    char *message = job_copy(self->job, written, strlen(written));
    for (char *space = message; (space = strpbrk(space, "\n\r\t"));)
        *space = ' ';
    term *assertion = new_term(self, TERM_ASSERT, no_value, source);
    assertion->message = message;
    return with_operands(self, assertion, as_condition(self, check_expression(self, arguments[0])), NULL);
}

// ---- printf

// Takes the flags, width and precision that follow a '%'. Gives NULL if one of them is too large.
static const char *skip_layout(const char *next) {
    char *end;
    next += strspn(next, PRINT_FLAGS);
    for (int part = 0; part < 2 && (part == 0 || *next == '.'); part++) {
        next += part;
        if (*next < '0' || *next > '9')
            continue;
        if (strtol(next, &end, 10) > PRINT_MAX_WIDTH)
            return NULL;
        next = end;
    }
    return next;
}

// The argument's own type says how wide it is, whatever the format says.
static term *fit_to_conversion(checker *self, term *argument, char conversion) {
    if (!is_number(self, argument))
        return argument;
    gpuc_dtype element = settled(argument->type).element;
    if (strchr(PRINT_FLOAT_CONVERSIONS, conversion))
        return convert(self, argument, dtype_is_float(element) ? element : GPUC_F32, 1);
    return as_integer(self, argument, job_format(self->job, "what %%%c prints", conversion));
}

// Rewrites the conversion at `next` into the scratch buffer, and gives what follows it, or NULL if it is wrong.
static const char *check_conversion(checker *self, term *print, int *used, const char *next) {
    const char *length = skip_layout(next + 1);
    const char *letter = length ? length + strspn(length, "hlz") : "";
    char conversion = (char)(*letter == 'i' ? 'd' : *letter);
    if (!conversion || !strchr(PRINT_INTEGER_CONVERSIONS PRINT_FLOAT_CONVERSIONS, conversion)) {
        report_error(self->job, print->source->operands.items[0]->at, "printf() does not know '%.8s'", next);
        report_hint(self->job, "it has d, i, u, x, o, c, f, e and g, with flags, and widths of up to %d",
                    PRINT_MAX_WIDTH);
        return NULL;
    }
    bool is_wide = false;
    if (*used < print->operands.count) {
        term **argument = &print->operands.items[*used];
        *argument = fit_to_conversion(self, *argument, conversion);
        is_wide = dtypes[(*argument)->type.element].size == 8;
        if (conversion == 'd' && dtype_is_integer((*argument)->type.element) &&
            !dtype_is_signed((*argument)->type.element))
            conversion = 'u';
    }
    ++*used;
    text_format(&self->job->scratch, "%.*s%s%c", (int)(length - next), next, is_wide ? "l" : "", conversion);
    return letter + 1;
}

// printf("format", numbers...)
static term *check_print(checker *self, const expression *source) {
    if (source->operands.count == 0 || source->operands.items[0]->kind != EXPRESSION_STRING) {
        report_error(self->job, source->at, "printf() takes a format in quotes, and then numbers");
        return unknown_term(self, source);
    }
    term *print = new_term(self, TERM_PRINT, no_value, source);
    print->operands = check_operands(self, source, 1);
    int used = 0;
    const char *next = source->operands.items[0]->name;
    while (next && *next) {
        size_t plain = strncmp(next, "%%", 2) == 0 ? 2 : strcspn(next, "%");
        text_append(&self->job->scratch, next, plain);
        next = plain > 0 ? next + plain : check_conversion(self, print, &used, next);
    }
    print->message = job_take_scratch(self->job);
    if (next && used != print->operands.count)
        report_error(self->job, source->at, "this format prints %d number%s, and is given %d", used,
                     used == 1 ? "" : "s", print->operands.count);
    return print;
}

// ---- Random numbers and colours

term *random_term(checker *self, const expression *source) {
    self->result->draws_random = true;
    prepare_service(self, SERVICE_RANDOM);
    return new_term(self, TERM_RANDOM, number_type(GPUC_F32, 1), source);
}

term *color_term(checker *self, term_list components, const expression *source) {
    if (self->result->paints_at.line == 0)
        self->result->paints_at = source->at;
    term *color = new_term(self, TERM_COLOR, no_value, source);
    int count = 0;
    bool is_known = true;
    for (int i = 0; i < components.count; i++) {
        term *floats = convert(self, components.items[i], GPUC_F32, components.items[i]->type.width);
        with_operands(self, color, floats, NULL);
        count += floats->type.width;
        is_known &= !is_unknown(floats->type);
    }
    if (is_known && count != 3 && count != 4)
        report_error(self->job, source->at, "this.color() takes red, green, blue and perhaps alpha, not %d number%s",
                     count, count == 1 ? "" : "s");
    return color;
}

term *check_effect(checker *self, const expression *source) {
    if (strcmp(source->name, "assert") == 0)
        return check_assert(self, source, 0);
    if (strcmp(source->name, "printf") == 0)
        return check_print(self, source);
    if (strcmp(source->name, "random") == 0)
        return has_arity(self, source, 0) ? random_term(self, source) : unknown_term(self, source);
    return NULL;
}
