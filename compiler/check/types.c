// Types, and the conversions between them.
#include "compiler/check/checker.h"

#include <string.h>

const char *source_excerpt(compile_job *job, const expression *source) {
    enum {
        LONGEST = 48
    };
    int length = 0;
    while (source->start + length < source->end && !strchr("\r\n", source->start[length]) &&
           (length < LONGEST || (source->start[length] & 0xC0) == 0x80))
        length++;
    return job_format(job, "%.*s%s", length, source->start, source->start + length < source->end ? "..." : "");
}

// What an adaptive type is when nothing makes it a double.
type settled(type of) {
    return of.is_adaptive ? number_type(GPUC_F32, 1) : of;
}

const char *type_text(checker *self, type of) {
    if (of.is_void)
        return "void";
    const char *width = of.width > 1 ? job_format(self->job, "%d", of.width) : "";
    return job_format(self->job, "%s%s%.*s", dtypes[settled(of).element].spelling, width, 2 * of.rank,
                      "[][][][][][][][]");
}

term *new_term(checker *self, term_kind kind, type of, const expression *source) {
    if (++self->term_count > MAX_INLINED_SIZE)
        job_refuse(
            self->job, GPUC_ERROR_COMPILE, source->at,
            "with each helper checked for each type that it is given, the source is larger than the limit of %d terms",
            MAX_INLINED_SIZE);
    term *made = NEW(self->job, term);
    *made = (term){.kind = kind, .type = of, .at = source->at, .source = source};
    return made;
}

term *unknown_term(checker *self, const expression *source) {
    return new_term(self, TERM_UNKNOWN, (type){0}, source);
}

term *literal_term(checker *self, literal number, const expression *source) {
    term *made = new_term(self, TERM_LITERAL, number_type(number.dtype, 1), source);
    made->type.is_adaptive = number.is_adaptive;
    made->value = number.value;
    return made;
}

term *int_term(checker *self, int whole, const expression *source) {
    return literal_term(self, (literal){{whole}, GPUC_I32, false}, source);
}

term *with_operands(checker *self, term *parent, term *first, term *second) {
    PUSH(self->job, parent->operands, first);
    if (second)
        PUSH(self->job, parent->operands, second);
    return parent;
}

// Whether it is a scalar or a vector. Anything else that is known is an error.
bool is_number(checker *self, const term *value) {
    if (value->type.is_void) {
        report_error(self->job, value->at, "'%s' has no value", source_excerpt(self->job, value->source));
    } else if (value->type.rank > 0) {
        const char *name = source_excerpt(self->job, value->source);
        report_error(self->job, value->at, "'%s' is an array%s, and a number is needed here", name,
                     self->scope->is_script ? "" : job_format(self->job, " (%s)", type_text(self, value->type)));
        report_hint(self->job, "read one element, as in %s%.*s", name, 3 * value->type.rank,
                    "[i][j][k][l][m][n][o][p]");
    }
    return !is_unknown(value->type) && !value->type.is_void && value->type.rank == 0;
}

// The type that C's usual arithmetic conversions give, except that bools alone stay bools.
bool common_type(checker *self, term_list values, const expression *source, type *common) {
    static const int precedences[DTYPE_COUNT] = {
        [GPUC_I32] = 1, [GPUC_U32] = 2, [GPUC_I64] = 3, [GPUC_U64] = 4, [GPUC_F32] = 5, [GPUC_F64] = 6};
    *common = number_type(GPUC_BOOL, 1);
    bool is_known = true;
    for (int i = 0; i < values.count; i++) {
        type next = settled(values.items[i]->type);
        if (!is_number(self, values.items[i])) {
            is_known = false;
        } else if (next.width > 1 && common->width > 1 && next.width != common->width) {
            report_error(self->job, source->at, "a vector of %d cannot be combined with a vector of %d", common->width,
                         next.width);
            return false;
        } else {
            common->width = next.width > 1 ? next.width : common->width;
            common->element = precedences[next.element] > precedences[common->element] ? next.element : common->element;
        }
    }
    return is_known;
}

static void warn_of_integer_quotient(checker *self, const term *value) {
    if (value->kind != TERM_OPERATION || value->op != IR_DIV || dtype_is_float(value->type.element) ||
        value->at.line < 0)
        return;
    report_warning(self->job, value->at, "'%s' divides integers, so its fraction is lost before it becomes a float",
                   source_excerpt(self->job, value->source));
    report_hint(self->job, "make one side a float, as in (float)a / b; or, if that is meant, write (int)(a / b)");
}

// Whether it works in the precision of its operands, as operators and math functions do unless their names end in f.
static bool is_generic(const term *value) {
    if (value->kind == TERM_CALL)
        return strcmp(value->callee->source->name, value->source->name) != 0; // it stood for its twin
    const char *name = value->source->kind == EXPRESSION_CALL ? value->source->name : NULL;
    return value->kind == TERM_CHOICE || (value->kind == TERM_OPERATION && !(name && name[strlen(name) - 1] == 'f'));
}

// Whether it is a float only for want of a double, being made of integers and of literals such as 0.5. A cast is a
// join, so it ends the search.
bool is_float_by_default(const term *value) {
    if (value->type.element != GPUC_F32 || value->type.width != 1 || value->type.rank != 0)
        return false;
    if (value->kind == TERM_CONVERT)
        return value->dtype == GPUC_F32 &&
               (value->operands.items[0]->type.is_adaptive || !dtype_is_float(value->operands.items[0]->type.element));
    if (!is_generic(value))
        return false;
    for (int i = value->kind == TERM_CHOICE; i < value->operands.count; i++)
        if (!is_float_by_default(value->operands.items[i]))
            return false;
    return true;
}

// Computes such a value in double instead, as C would, so that `2 * M_PI * x` is as precise as a double x.
static term *widen(checker *self, term *value) {
    if (value->kind == TERM_CONVERT)
        return convert(self, value->operands.items[0], GPUC_F64, 1);
    for (int i = value->kind == TERM_CHOICE; i < value->operands.count; i++)
        value->operands.items[i] = widen(self, value->operands.items[i]);
    if (value->kind == TERM_CALL)
        return call_prelude(self, names_find(&self->request->prelude->functions_by_name, value->source->name),
                            value->operands, value->source);
    value->type.element = GPUC_F64;
    return value;
}

term *convert(checker *self, term *value, gpuc_dtype element, int width) {
    type wanted = number_type(element, width);
    if (!is_number(self, value) || is_unknown(wanted))
        return unknown_term(self, value->source);
    if (value->type.width != width && value->type.width > 1) {
        report_error(self->job, value->at, "'%s' has type %s, and %s is needed here",
                     source_excerpt(self->job, value->source), type_text(self, value->type), type_text(self, wanted));
        return unknown_term(self, value->source);
    }
    if (value->type.is_adaptive && value->kind == TERM_CHOICE) { // or the device would need doubles to choose
        value->type = wanted;
        for (int i = 1; i < 3; i++)
            value->operands.items[i] = convert(self, value->operands.items[i], element, width);
        return value;
    }
    bool is_whole_literal = value->kind == TERM_LITERAL && dtype_is_integer(element); // as in `long n = 1e15`
    if (value->type.is_adaptive && element != GPUC_F32 && element != GPUC_F64 && !is_whole_literal)
        value = convert(self, value, GPUC_F32, 1);
    if (element == GPUC_F64 && is_float_by_default(value))
        value = widen(self, value);
    if (value->type.element == element && value->type.width == width && !value->type.is_adaptive)
        return value;
    if (dtype_is_float(element))
        warn_of_integer_quotient(self, value);
    prepare_rounding(self, element);
    term *converted = with_operands(self, new_term(self, TERM_CONVERT, wanted, value->source), value, NULL);
    converted->dtype = element;
    return converted;
}

term *as_condition(checker *self, term *value) {
    if (self->scope->is_script)
        return script_condition(self, value);
    if (value->type.width <= 1 || value->type.rank > 0)
        return convert(self, value, GPUC_BOOL, 1);
    report_error(self->job, value->at, "a condition is one value, and '%s' has type %s",
                 source_excerpt(self->job, value->source), type_text(self, value->type));
    report_hint(self->job, "use any() or all()");
    return unknown_term(self, value->source);
}

term *as_integer(checker *self, term *value, const char *purpose) {
    if (!is_number(self, value))
        return unknown_term(self, value->source);
    if (!dtype_is_float(value->type.element))
        return convert(self, value, value->type.element == GPUC_BOOL ? GPUC_I32 : value->type.element, 1);
    report_error(self->job, value->at, "%s must be an integer, and '%s' has type %s", purpose,
                 source_excerpt(self->job, value->source), type_text(self, value->type));
    report_hint(self->job, "convert it with (int)");
    return unknown_term(self, value->source);
}
