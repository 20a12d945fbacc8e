// The library of the GPU.js form: JavaScript's Math, Number, array constructors and console, and the activations.
#include "compiler/check/checker.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct library_row library_row;

// `inner` is a function of the prelude.
struct library_row {
    const char *path;
    term *(*check)(checker *self, const library_row *row, term_list arguments, const expression *source);
    int arity; // -1 for any
    const char *inner;
    script_op script;
    ir_op op;
    gpuc_dtype dtype;
};

// ---- Math

static term *check_in_prelude(checker *self, const library_row *row, term_list arguments, const expression *source) {
    const function *callee = names_find(&self->request->prelude->functions_by_name, row->inner);
    REQUIRE(self->job, callee);
    type parameters[3] = {{0}};
    term *call = new_term(self, TERM_CALL, (type){0}, source);
    for (int i = 0; i < arguments.count; i++) {
        is_number(self, arguments.items[i]);
        gpuc_dtype declared = callee->parameters.items[i]->type.element;
        parameters[i] = number_type(declared ? declared : GPUC_F32, 1);
        with_operands(self, call, stored_as(self, arguments.items[i], parameters[i].element), NULL);
    }
    call->callee = instantiate(self, callee, true, parameters, source->at);
    call->type = call->callee->result;
    return adopt(self, call);
}

static term *check_operation_row(checker *self, const library_row *row, term_list arguments, const expression *source) {
    return script_term(self, row->script, row->op, arguments.items[0], arguments.count > 1 ? arguments.items[1] : NULL,
                       source);
}

static term *check_stored(checker *self, const library_row *row, term_list arguments, const expression *source) {
    (void)source;
    is_number(self, arguments.items[0]);
    return adopt(self, stored_as(self, arguments.items[0], row->dtype));
}

// Math.min, Math.max and Math.hypot take their arguments two at a time.
static term *check_folded(checker *self, const library_row *row, term_list arguments, const expression *source) {
    term *result = script_number(self, row->inner ? 0 : row->op == IR_MIN ? INFINITY : -INFINITY, source);
    for (int i = 0; i < arguments.count; i++) {
        term_list pair = {(term *[]){result, arguments.items[i]}, 2, 2};
        if (i == 0 && arguments.count > 1)
            result = arguments.items[0];
        else
            result = (row->inner ? check_in_prelude : check_operation_row)(self, row, pair, source);
    }
    return result;
}

static term *check_random(checker *self, const library_row *row, term_list arguments, const expression *source) {
    (void)row, (void)arguments;
    return random_term(self, source);
}

// ---- Arrays and colours

// From a length, or from another array.
static term *check_constructor(checker *self, const library_row *row, term_list arguments, const expression *source) {
    term *given = arguments.items[0];
    prepare_rounding(self, row->dtype);
    if (is_unknown(given->type))
        return given;
    term *made = new_term(self, given->type.rank > 0 ? TERM_COPY : TERM_FILLED, script_type(1), source);
    made->dtype = row->dtype;
    if (given->type.rank == 0 && strcmp(row->path, "Array.from") != 0)
        return with_operands(self, made, script_term(self, SCRIPT_INDEX, IR_CONVERT, given, NULL, given->source),
                             script_number(self, 0, source));
    if (given->type.rank != 1 || strcmp(row->path, "Array") == 0)
        report_error(self->job, given->at, "%s() takes %s", row->path,
                     row->dtype     ? "a length or an array of numbers"
                     : row->path[5] ? "an array of numbers"
                                    : "a length");
    return with_operands(self, made, given, NULL);
}

// this.color(r, g, b[, a]) or this.color(pixel)
static term *check_color(checker *self, const library_row *row, term_list arguments, const expression *source) {
    (void)row;
    for (int i = 0; i < arguments.count; i++) {
        term **given = &arguments.items[i];
        if (is_unknown((*given)->type))
            continue;
        *given = stored_as(self, *given, GPUC_F32);
        if (arguments.count == 1 && (*given)->type.rank == 1)
            *given = with_operands(self, new_term(self, TERM_VECTOR, number_type(GPUC_F32, 4), (*given)->source),
                                   *given, NULL);
    }
    return adopt(self, color_term(self, arguments, source));
}

// ---- The console

static bool is_text(const expression *source, int depth) {
    if (source->kind != EXPRESSION_INFIX || source->symbol != TOKEN_PLUS || depth > MAX_PRINTED_WORDS * 2)
        return source->kind == EXPRESSION_STRING;
    return is_text(source->operands.items[1], depth + 1) || is_text(source->operands.items[0], depth + 1);
}

static void add_text(checker *self, term *log, const char *message) {
    term *piece = new_term(self, TERM_TEXT, script_type(0), log->source);
    piece->message = message;
    with_operands(self, log, piece, NULL);
}

static void add_logged(checker *self, term *log, const expression *source) {
    enter_depth(self, source->at);
    if (source->kind == EXPRESSION_STRING) {
        add_text(self, log, source->name);
    } else if (is_text(source, 0)) {
        add_logged(self, log, source->operands.items[0]);
        add_logged(self, log, source->operands.items[1]);
    } else {
        with_operands(self, log, check_expression(self, source), NULL);
    }
    self->depth--;
}

static term *check_log(checker *self, const expression *source, int first) {
    term *log = new_term(self, TERM_LOG, script_type(0), source);
    for (int i = first; i < source->operands.count; i++) {
        add_text(self, log, i > first ? " " : "");
        add_logged(self, log, source->operands.items[i]);
    }
    add_text(self, log, "\n");
    return log;
}

// ---- The tables

// clang-format off
#define PRELUDE(name, count, function) {name, check_in_prelude, count, .inner = (function)}
#define MATH(name) PRELUDE("Math." #name, 1, #name "f")
#define ACTIVATION(name, count) PRELUDE(#name, count, #name "f")
#define OPERATION(name, count, kind, operation) {name, check_operation_row, count, .script = (kind), .op = (operation)}
#define CONSTRUCTOR(name, element) {name, check_constructor, 1, .dtype = (element)}

static const library_row functions[] = {
    MATH(sin),  MATH(cos),   MATH(tan),   MATH(asin),  MATH(acos),  MATH(atan),  MATH(exp),
    MATH(sinh), MATH(cosh),  MATH(tanh),  MATH(asinh), MATH(acosh), MATH(atanh), MATH(expm1),
    MATH(log),  MATH(log1p), MATH(cbrt),
    PRELUDE("Math.log2",  1, "script_log2"),
    PRELUDE("Math.log10", 1, "script_log10"),
    PRELUDE("Math.atan2", 2, "atan2f"),
    PRELUDE("Math.clz32", 1, "clz"),
    OPERATION("Math.abs",   1, SCRIPT_ARITHMETIC, IR_ABS),
    OPERATION("Math.floor", 1, SCRIPT_ROUND,      IR_FLOOR),
    OPERATION("Math.ceil",  1, SCRIPT_ROUND,      IR_CEIL),
    OPERATION("Math.trunc", 1, SCRIPT_ROUND,      IR_TRUNC),
    OPERATION("Math.round", 1, SCRIPT_ROUND,      IR_RINT),
    OPERATION("Math.sign",  1, SCRIPT_SIGN,       IR_SELECT),
    OPERATION("Math.sqrt",  1, SCRIPT_SQRT,       IR_SQRT),
    OPERATION("Math.pow",   2, SCRIPT_POWER,      IR_MUL),
    OPERATION("Math.imul",  2, SCRIPT_BITWISE,    IR_MUL),
    {"Math.min",      check_folded, -1, .script = SCRIPT_EXTREME, .op = IR_MIN},
    {"Math.max",      check_folded, -1, .script = SCRIPT_EXTREME, .op = IR_MAX},
    {"Math.hypot",    check_folded, -1, .inner = "hypotf"},
    {"Math.fround",   check_stored,  1, .dtype = GPUC_F32},
    {"Math.f16round", check_stored,  1, .dtype = GPUC_F16},
    {"Boolean",       check_stored,  1, .dtype = GPUC_BOOL},
    {"Math.random",   check_random, .arity = 0},
    {"this.color",    check_color,  .arity = -1},
    PRELUDE("isNaN",    1, "script_is_nan"), PRELUDE("Number.isNaN",    1, "script_is_nan"),
    PRELUDE("isFinite", 1, "isfinitef"),     PRELUDE("Number.isFinite", 1, "isfinitef"),
    PRELUDE("Number.isInteger", 1, "script_is_integer"),
    CONSTRUCTOR("Array",        GPUC_DTYPE_AUTO), CONSTRUCTOR("Array.from",   GPUC_DTYPE_AUTO),
    CONSTRUCTOR("Float32Array", GPUC_F32),        CONSTRUCTOR("Float64Array", GPUC_F64),
    CONSTRUCTOR("Int32Array",   GPUC_I32),        CONSTRUCTOR("Uint32Array",  GPUC_U32),
    CONSTRUCTOR("Int16Array",   GPUC_I16),        CONSTRUCTOR("Uint16Array",  GPUC_U16),
    CONSTRUCTOR("Int8Array",    GPUC_I8),         CONSTRUCTOR("Uint8Array",   GPUC_U8),

    PRELUDE("relu", 1, "relu"),  ACTIVATION(sigmoid, 1),      ACTIVATION(gelu, 1),        ACTIVATION(gelu_tanh, 1),
    ACTIVATION(silu, 1),         ACTIVATION(softsign, 1),     ACTIVATION(leaky_relu, 2),  ACTIVATION(elu, 2),
    ACTIVATION(selu, 3),         ACTIVATION(softplus, 3),     ACTIVATION(scaled_tanh, 3), ACTIVATION(hard_sigmoid, 3),
    ACTIVATION(thresholded_relu, 2),

    // These take text, so their arguments are not checked as values.
    {.path = "console.log"}, {.path = "console.assert"}, {.path = "assert"},
};

// The limits of Number are those of a float, so that adding EPSILON to 1 still changes it.
static const struct library_value {
    const char *path;
    double value;
} constants[] = {
    {"Math.PI",    M_PI},    {"Math.E",       M_E},       {"Math.LN2",   M_LN2},   {"Math.LN10",   M_LN10},
    {"Math.SQRT2", M_SQRT2}, {"Math.SQRT1_2", M_SQRT1_2}, {"Math.LOG2E", M_LOG2E}, {"Math.LOG10E", M_LOG10E},
    {"Infinity",                 INFINITY},   {"NaN",                      NAN},         {"Number.NaN", NAN},
    {"Number.POSITIVE_INFINITY", INFINITY},   {"Number.NEGATIVE_INFINITY", -INFINITY},
    {"Number.MAX_SAFE_INTEGER",  0x1p53 - 1}, {"Number.MIN_SAFE_INTEGER",  1 - 0x1p53},
    {"Number.MAX_VALUE",         FLT_MAX},    {"Number.MIN_VALUE",         FLT_MIN},     {"Number.EPSILON", FLT_EPSILON},
};
// clang-format on

static const library_row *find_function(const char *path) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        if (strcmp(functions[i].path, path) == 0)
            return &functions[i];
    return NULL;
}

bool is_library_function(const char *path) {
    return find_function(path) != NULL;
}

void suggest_from_library(suggestion *search) {
    for (size_t i = 0; i < COUNT_OF(functions); i++)
        suggest(search, functions[i].path);
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        suggest(search, constants[i].path);
}

// Gives NULL if there is none.
term *library_constant(checker *self, const char *path, const expression *source) {
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        if (strcmp(constants[i].path, path) == 0)
            return script_number(self, constants[i].value, source);
    return NULL;
}

term *call_library(checker *self, const char *path, const expression *source) {
    const library_row *row = find_function(path);
    int first = source->kind == EXPRESSION_METHOD;
    if (!row) {
        suggestion search = {.typed = path};
        suggest_from_library(&search);
        report_error(self->job, source->at, "there is no function %s()", path);
        if (search.best)
            report_hint(self->job, "did you mean %s?", search.best);
        return unknown_term(self, source);
    }
    if (!row->check)
        return strcmp(path, "console.log") == 0 ? check_log(self, source, first)
                                                : adopt(self, check_assert(self, source, first));
    term_list arguments = check_operands(self, source, first);
    if (strcmp(path, "Math.atan") == 0 && arguments.count == 2) {
        report_warning(self->job, arguments.items[1]->at,
                       "Math.atan() ignores a second argument, which it would not on a GPU in GPU.js");
        report_hint(self->job, "write Math.atan2(y, x) to get what GPU.js gives");
        arguments.count = 1;
    }
    if (row->arity < 0 ? arguments.count <= MAX_PARAMETERS : arguments.count == row->arity)
        return row->check(self, row, arguments, source);
    report_error(self->job, source->at, "%s() takes %s%d argument%s, not %d", path, row->arity < 0 ? "up to " : "",
                 row->arity < 0 ? MAX_PARAMETERS : row->arity, row->arity == 1 ? "" : "s", arguments.count);
    return unknown_term(self, source);
}
