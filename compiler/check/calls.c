// Checks calls. A name is the user's function if there is one, else a built-in, else a function of the prelude.
#include "compiler/check/checker.h"

#include <string.h>

typedef struct builtin builtin;

struct builtin {
    const char *name;
    term *(*check)(checker *self, const builtin *row, term_list arguments, const expression *source);
    ir_op op;
    int arity;        // negative for at least that many
    gpuc_dtype takes; // if it converts its arguments to one type
    gpuc_dtype gives; // if it is a bit cast
};

// min() and max() take any number of arguments, two at a time.
static term *check_each_component(checker *self, const builtin *row, term_list arguments, const expression *source) {
    int arity = ir_ops[row->op].arity;
    term *result = check_operation(self, row->op, (term_list){arguments.items, arity, arity}, row->name, source);
    if (arguments.count > MAX_PARAMETERS)
        report_error(self->job, source->at, "%s() is given more than the limit of %d arguments", row->name,
                     MAX_PARAMETERS);
    for (int i = arity; i < arguments.count; i++)
        result = check_operation(self, row->op, (term_list){(term *[]){result, arguments.items[i]}, 2, 2}, row->name,
                                 source);
    return result;
}

static term *check_as_floats(checker *self, const builtin *row, term_list arguments, const expression *source) {
    if (!dtype_is_float(arguments.items[0]->type.element))
        arguments.items[0] = convert(self, arguments.items[0], GPUC_F32, arguments.items[0]->type.width);
    return check_each_component(self, row, arguments, source);
}

static term *check_across(checker *self, const builtin *row, term_list arguments, const expression *source) {
    term *vector =
        arguments.count == 2 ? check_operation(self, IR_MUL, arguments, row->name, source) : arguments.items[0];
    term *fold = new_term(self, TERM_FOLD, number_type(vector->type.element, 1), source);
    fold->op = row->op;
    return with_operands(self, fold, vector, NULL);
}

static term *check_bit_cast(checker *self, const builtin *row, term_list arguments, const expression *source) {
    term *cast = new_term(self, TERM_OPERATION, number_type(row->gives, arguments.items[0]->type.width), source);
    cast->op = row->op;
    cast->operands = arguments;
    return cast;
}

// A built-in is what a device does in an instruction or two. All other math belongs in the prelude.
// clang-format off
static const builtin builtins[] = {
    {"abs",              check_each_component, IR_ABS,      1, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"labs",             check_each_component, IR_ABS,      1, GPUC_I64,        GPUC_DTYPE_AUTO},
    {"llabs",            check_each_component, IR_ABS,      1, GPUC_I64,        GPUC_DTYPE_AUTO},
    {"min",              check_each_component, IR_MIN,     -2, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"max",              check_each_component, IR_MAX,     -2, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"isnan",            check_as_floats,      IR_ISNAN,    1, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"fabs",             check_as_floats,      IR_ABS,      1, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"fmin",             check_as_floats,      IR_FMIN,     2, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"fmax",             check_as_floats,      IR_FMAX,     2, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"fma",              check_as_floats,      IR_FMA,      3, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"sqrt",             check_as_floats,      IR_SQRT,     1, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"floor",            check_as_floats,      IR_FLOOR,    1, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"ceil",             check_as_floats,      IR_CEIL,     1, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"trunc",            check_as_floats,      IR_TRUNC,    1, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"rint",             check_as_floats,      IR_RINT,     1, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"dot",              check_across,         IR_ADD,      2, GPUC_DTYPE_AUTO, GPUC_DTYPE_AUTO},
    {"any",              check_across,         IR_OR,       1, GPUC_BOOL,       GPUC_DTYPE_AUTO},
    {"all",              check_across,         IR_AND,      1, GPUC_BOOL,       GPUC_DTYPE_AUTO},
    {"float_to_bits",    check_bit_cast,       IR_BITCAST,  1, GPUC_F32,        GPUC_U32},
    {"float_from_bits",  check_bit_cast,       IR_BITCAST,  1, GPUC_U32,        GPUC_F32},
    {"double_to_bits",   check_bit_cast,       IR_BITCAST,  1, GPUC_F64,        GPUC_U64},
    {"double_from_bits", check_bit_cast,       IR_BITCAST,  1, GPUC_U64,        GPUC_F64},
};
// clang-format on

// Each built-in on floats also has C's name with an f, which takes float alone.
static bool find_builtin(const char *name, builtin *found) {
    for (size_t i = 0; i < COUNT_OF(builtins); i++) {
        size_t length = strlen(builtins[i].name);
        if (strncmp(name, builtins[i].name, length) != 0)
            continue;
        *found = builtins[i];
        if (name[length] == '\0')
            return true;
        found->takes = GPUC_F32;
        if (found->check == check_as_floats && strcmp(name + length, "f") == 0)
            return true;
    }
    return false;
}

bool has_arity(checker *self, const expression *source, int arity) {
    int count = source->operands.count;
    if (arity < 0 ? count >= -arity : count == arity)
        return true;
    report_error(self->job, source->at, "%s() takes %s%d argument%s, not %d", source->name,
                 arity < 0 ? "at least " : "", arity < 0 ? -arity : arity, arity == 1 ? "" : "s", count);
    return false;
}

static term *call_builtin(checker *self, const builtin *row, const expression *source) {
    term_list arguments = check_operands(self, source, 0);
    type common;
    if (!has_arity(self, source, row->arity) || !common_type(self, arguments, source, &common))
        return unknown_term(self, source);
    for (int i = 0; row->takes && i < arguments.count; i++)
        arguments.items[i] = convert(self, arguments.items[i], row->takes, common.width);
    return row->check(self, row, arguments, source);
}

// sum(x) and mean(x)
static term *check_reduction(checker *self, const expression *source) {
    if (!is_in_expression_form(self)) {
        report_error(self->job, source->at, "%s() exists only when the whole source is one expression", source->name);
        report_hint(self->job, "in a function, write the loop; it is made parallel just the same");
        return unknown_term(self, source);
    }
    term *reduction = new_term(self, TERM_REDUCE, (type){0}, source);
    reduction->is_mean = strcmp(source->name, "mean") == 0;
    term *outer = self->scope->reduction;
    self->scope->reduction = reduction;
    term_list arguments = check_operands(self, source, 0);
    self->scope->reduction = outer;
    type common;
    if (!has_arity(self, source, 1) || !common_type(self, arguments, source, &common))
        return unknown_term(self, source);
    bool is_exact = !dtype_is_float(common.element);
    gpuc_dtype element = is_exact && reduction->is_mean ? GPUC_F32
                         : common.element == GPUC_BOOL  ? GPUC_I32
                                                        : common.element;
    reduction->type = number_type(element, common.width);
    return with_operands(self, reduction, convert(self, arguments.items[0], element, common.width), NULL);
}

// ---- Functions

// A function of scalars that is given vectors runs on each component. This is how many there are.
static int mapped_width(const function *callee, term_list arguments) {
    int width = 1;
    for (int i = 0; i < arguments.count; i++) {
        const declaration *parameter = callee->parameters.items[i];
        if (parameter->dimensions.count > 0 || parameter->type.width > 1 || !parameter->type.element ||
            parameter->is_out)
            return 1;
        width = arguments.items[i]->type.width > width ? arguments.items[i]->type.width : width;
    }
    return width;
}

static type pass_array(checker *self, const function *callee, const declaration *parameter, const term *argument) {
    type given = argument->type;
    type wanted = number_type(parameter->type.element ? parameter->type.element : given.element,
                              parameter->type.element ? parameter->type.width : given.width);
    wanted.rank = parameter->dimensions.count;
    if (is_unknown(given))
        return is_unknown(wanted) ? given : wanted;
    bool flattens = wanted.rank == 1 && given.rank > 1 && !parameter->has_leading_axes;
    if (given.width == wanted.width && (given.rank == wanted.rank || flattens))
        return wanted;
    report_error(self->job, argument->at, "%s() takes %s for '%s', and '%s' has type %s", callee->name,
                 type_text(self, wanted), parameter->name, source_excerpt(self->job, argument->source),
                 type_text(self, given));
    return wanted;
}

// What the helper changes is the argument itself, so nothing can be converted.
static type pass_out(checker *self, const function *callee, const declaration *parameter, const term *argument) {
    type given = argument->type;
    type wanted = parameter->dimensions.count > 0 ? pass_array(self, callee, parameter, argument)
                  : parameter->type.element       ? number_type(parameter->type.element, parameter->type.width)
                                                  : given;
    if (is_unknown(given) || !is_assignable(self, argument))
        return wanted;
    if (given.element != wanted.element || argument->kind == TERM_SWIZZLE ||
        (wanted.rank == 0 && (given.rank > 0 || given.width != wanted.width)))
        report_error(self->job, argument->at, "%s() changes '%s', so it takes a variable or an element of type %s",
                     callee->name, parameter->name, type_text(self, wanted));
    return wanted;
}

// Converts an argument, and gives the type that the parameter has in this call.
static type pass(checker *self, const function *callee, const declaration *parameter, term **argument, int mapped) {
    type given = settled((*argument)->type);
    if (parameter->is_out)
        return pass_out(self, callee, parameter, *argument);
    if (parameter->dimensions.count > 0)
        return pass_array(self, callee, parameter, *argument);
    if (!parameter->type.element) {
        if (given.rank == 0)
            *argument = convert(self, *argument, given.element, given.width);
        return given.is_void ? (type){0} : given;
    }
    *argument = convert(self, *argument, parameter->type.element, parameter->type.width * mapped);
    return number_type(parameter->type.element, parameter->type.width);
}

term *call_function(checker *self, const function *callee, bool is_prelude, term_list arguments,
                    const expression *source) {
    if (callee->obstacle) {
        report_error(self->job, source->at, "the native function %s() cannot be called from a kernel, as it has %s",
                     callee->name, callee->obstacle);
        report_hint(self->job, "kernels pass and get bool, int, uint and float, and vectors of them, by value");
    }
    if (callee->obstacle || !has_arity(self, source, callee->parameters.count))
        return unknown_term(self, source);
    int mapped = mapped_width(callee, arguments);
    type *parameters = NEW_ARRAY(self->job, type, arguments.count);
    bool is_known = true;
    for (int i = 0; i < arguments.count; i++) {
        parameters[i] = pass(self, callee, callee->parameters.items[i], &arguments.items[i], mapped);
        is_known &= !is_unknown(arguments.items[i]->type);
    }
    // An argument that is not known yet may turn out to be a vector, or to pick the other of a pair.
    instance *made = is_known || !is_prelude ? instantiate(self, callee, is_prelude, parameters, source->at) : NULL;
    if (!made || !is_known)
        return unknown_term(self, source);
    type result = made->result;
    if (mapped > 1 && (result.width > 1 || result.rank > 0))
        report_error(self->job, source->at, "%s() takes single numbers, and is given a vector", callee->name);
    result.width *= mapped;
    term *call = new_term(self, TERM_CALL, result, source);
    call->callee = made;
    call->operands = arguments;
    return call;
}

static bool has_double(term_list arguments) {
    for (int i = 0; i < arguments.count; i++)
        if (settled(arguments.items[i]->type).element == GPUC_F64)
            return true;
    return false;
}

// The prelude pairs its functions as C does, and `exp` stands for `expf` unless an argument is a double.
static const function *pick_of_pair(checker *self, const function *named, term_list arguments) {
    const function *twin =
        names_find(&self->request->prelude->functions_by_name, job_format(self->job, "%sf", named->name));
    return twin && !has_double(arguments) ? twin : named;
}

// An `auto` parameter would make a float of the literal in clamp(x, 0, M_PI), even beside a double x.
static void widen_literals(checker *self, term_list arguments) {
    for (int i = 0; i < arguments.count; i++)
        if (arguments.items[i]->type.is_adaptive || is_float_by_default(arguments.items[i]))
            arguments.items[i] = convert(self, arguments.items[i], GPUC_F64, 1);
}

static bool retract_prelude_errors(compile_job *job) {
    int count = job->diagnostics.count;
    while (job->diagnostics.count > 0 && job->diagnostics.items[job->diagnostics.count - 1].at.line < 0)
        job->error_count -= job->diagnostics.items[--job->diagnostics.count].is_error;
    return job->diagnostics.count < count;
}

// The user did not write the prelude, so an error inside it is reported as one of the call.
term *call_prelude(checker *self, const function *named, term_list arguments, const expression *source) {
    const function *callee = pick_of_pair(self, named, arguments);
    if (has_double(arguments))
        widen_literals(self, arguments);
    term *call = call_function(self, callee, true, arguments, source);
    if (self->scope->is_prelude || !retract_prelude_errors(self->job))
        return call;
    const char *types = type_text(self, arguments.items[0]->type);
    for (int i = 1; i < arguments.count; i++)
        types = job_format(self->job, "%s, %s", types, type_text(self, arguments.items[i]->type));
    report_error(self->job, source->at, "%s() cannot take (%s)", source->name, types);
    return unknown_term(self, source);
}

static term *reject_unknown_function(checker *self, const expression *source) {
    suggestion search = {.typed = source->name};
    suggest_from(&search, &self->request->user->functions_by_name);
    for (size_t i = 0; i < COUNT_OF(builtins); i++)
        suggest(&search, builtins[i].name);
    for (int i = 0; i < self->request->prelude->functions.count; i++)
        if (!self->request->prelude->functions.items[i]->is_static)
            suggest(&search, self->request->prelude->functions.items[i]->name);
    report_unknown(self, source, "function", search, NULL);
    return unknown_term(self, source);
}

// A helper in the GPU.js form gives the C form a float, or an array of them.
static term *call_other_form(checker *self, const function *callee, const expression *source) {
    term_list arguments = check_operands(self, source, 0);
    for (int i = 0; i < arguments.count; i++)
        arguments.items[i] = adopt(self, arguments.items[i]);
    term *call = call_script(self, callee, NULL, arguments, source);
    return is_unknown(call->type) ? call : stored_as(self, call, GPUC_F32);
}

term *check_call(checker *self, const expression *source) {
    bool in_prelude = self->scope->is_prelude;
    const function *callee = in_prelude ? NULL : names_find(&self->request->user->functions_by_name, source->name);
    if (callee && callee->is_script)
        return call_other_form(self, callee, source);
    if (callee)
        return call_function(self, callee, false, check_operands(self, source, 0), source);
    builtin row;
    if (find_builtin(source->name, &row))
        return call_builtin(self, &row, source);
    term *special = check_effect(self, source);
    special = special ? special : check_workgroup_call(self, source);
    if (special)
        return special;
    if (strcmp(source->name, "sum") == 0 || strcmp(source->name, "mean") == 0)
        return check_reduction(self, source);
    callee = names_find(&self->request->prelude->functions_by_name, source->name);
    if (!callee || (callee->is_static && !in_prelude))
        return reject_unknown_function(self, source);
    return call_prelude(self, callee, check_operands(self, source, 0), source);
}
