// Checks the functions of the GPU.js form, and its calls.
#include "compiler/check/checker.h"
#include "compiler/syntax/advice.h"

#include <string.h>

// ---- Functions

// A path with no return gives 0, or an array of zeros.
static type common_result(checker *self) {
    const term *first = NULL;
    bool is_known = true;
    for (int i = 0; i < self->scope->returns.count; i++) {
        const term *value = self->scope->returns.items[i]->value;
        is_known &= !is_unknown(value->type);
        if (is_unknown(value->type))
            continue;
        first = first ? first : value;
        for (variable *array = variable_behind(value); array; array = array->aliased)
            array->is_returned = true;
        if (value->type.rank != first->type.rank) {
            report_error(self->job, value->at, "this returns %s, and an earlier return gives %s",
                         value->type.rank > 0 ? "an array" : "a number",
                         first->type.rank == 0  ? "a number"
                         : value->type.rank > 0 ? "one with other axes"
                                                : "an array");
            report_hint(self->job, "return the same shape everywhere, such as [0, 0] for nothing");
        }
    }
    return is_known ? script_type(first ? first->type.rank : 0) : (type){0};
}

// The parameters that the call leaves out are variables that start at their defaults.
static step *check_script_body(checker *self, const function *source, int given) {
    step *body = new_step(self, STATEMENT_BLOCK, source->at);
    for (int i = given; i < source->parameters.count; i++) {
        step *declared = check_script_declaration(self, source->parameters.items[i]);
        PUSH(self->job, body->children, declared);
    }
    step *rest = check_body(self, source->body);
    PUSH(self->job, body->children, rest);
    return body;
}

// `inner` is NULL unless the function is declared inside another.
instance *instantiate_script(checker *self, const function *source, closure *inner, const type *parameters, int count,
                             position at) {
    if (is_recursive(self, source, at))
        return NULL;
    instance *others = inner ? inner->instances : names_find(&self->instances[0], source->name);
    for (instance *known = others; known; known = known->sibling)
        if (known->source == source && known->parameters.count == count &&
            has_parameter_types(known, parameters, count))
            return known;
    instance *made = NEW(self->job, instance);
    *made = (instance){.source = source, .sibling = others, .stored_result = GPUC_F32};
    function_scope scope = {
        .instance = made, .is_script = true, .is_reachable = true, .caller = self->scope, .closure = inner};
    self->scope = &scope;
    for (int i = 0; i < count; i++)
        add_parameter(self, source->parameters.items[i]->name, source->parameters.items[i]->at, parameters[i], 0)
            ->declared = GPUC_DTYPE_AUTO;
    made->body = check_script_body(self, source, count);
    made->result = common_result(self);
    warn_of_copies(self);
    self->scope = scope.caller;
    if (inner)
        inner->instances = made;
    else
        names_set(self->job, &self->instances[0], source->name, made);
    return made;
}

// ---- Calls

static bool has_enough_arguments(checker *self, const function *callee, int count, const expression *source) {
    int needed = callee->parameters.count;
    while (needed > 0 && callee->parameters.items[needed - 1]->initial)
        needed--;
    if (count < needed || count > callee->parameters.count)
        report_error(self->job, source->at, "%s() takes %d argument%s, not %d", callee->name, callee->parameters.count,
                     callee->parameters.count == 1 ? "" : "s", count);
    return count >= needed && count <= callee->parameters.count;
}

// What the callee writes and assigns, the call does.
static void note_effects(checker *self, const instance *callee, term_list arguments) {
    for (int i = 0; i < arguments.count; i++) {
        const term *argument = arguments.items[i];
        const variable *parameter = callee->parameters.items[i];
        if (parameter->last_write &&
            (parameter->is_reassigned ? variable_behind(argument) != NULL : argument->kind == TERM_CHOICE)) {
            report_warning(self->job, argument->at,
                           "'%s' gets a copy of this, so unlike in JavaScript a write to it will not show here",
                           parameter->name);
            report_hint(self->job, "pass a slice() to say that a copy is meant");
        } else if (parameter->last_write)
            note_write(self, variable_behind(argument->kind == TERM_ADOPT ? argument->operands.items[0] : argument));
    }
    for (int i = 0; i < callee->assigns_outside.count; i++) {
        variable *outer = callee->assigns_outside.items[i];
        outer->last_write = outer->last_write ? self->term_count : 0;
        note_assignment(self, outer);
    }
}

term *call_script(checker *self, const function *callee, closure *inner, term_list arguments,
                  const expression *source) {
    if (!has_enough_arguments(self, callee, arguments.count, source))
        return unknown_term(self, source);
    type *parameters = NEW_ARRAY(self->job, type, arguments.count);
    for (int i = 0; i < arguments.count; i++)
        if (!is_unknown(arguments.items[i]->type))
            parameters[i] = script_type(arguments.items[i]->type.rank);
    instance *made = instantiate_script(self, callee, inner, parameters, arguments.count, source->at);
    if (!made)
        return unknown_term(self, source);
    term *call = new_term(self, TERM_CALL, made->result, source);
    call->callee = made;
    call->operands = arguments;
    note_effects(self, made, arguments);
    return call;
}

// To a helper in the C form, or a native one. An array serves as a vector.
static term *call_other_form(checker *self, const function *callee, term_list arguments, const expression *source) {
    for (int i = 0; i < arguments.count && i < callee->parameters.count; i++) {
        const declaration *parameter = callee->parameters.items[i];
        term **argument = &arguments.items[i];
        if (parameter->is_out)
            report_error(self->job, source->at, "%s() has an out parameter, so only the C form can call it",
                         callee->name);
        if (is_unknown((*argument)->type))
            continue;
        *argument = stored_as(self, *argument, parameter->type.element ? parameter->type.element : GPUC_F32);
        if (parameter->type.width > 1 && parameter->dimensions.count == 0 && (*argument)->type.rank == 1) {
            type vector = number_type(parameter->type.element, parameter->type.width);
            *argument = with_operands(self, new_term(self, TERM_VECTOR, vector, (*argument)->source), *argument, NULL);
        }
    }
    expression *call = NEW(self->job, expression);
    *call = *source;
    call->operands.count = arguments.count;
    return adopt(self, call_function(self, callee, false, arguments, call));
}

static term *call_helper(checker *self, const function *callee, closure *inner, const expression *source) {
    term_list arguments = check_operands(self, source, source->kind == EXPRESSION_METHOD);
    return callee->is_script ? call_script(self, callee, inner, arguments, source)
                             : call_other_form(self, callee, arguments, source);
}

static term *reject_function(checker *self, const expression *source) {
    const char *in_math = job_format(self->job, "Math.%s", source->name);
    suggestion search = {.typed = source->name};
    suggest_from(&search, &self->request->user->functions_by_name);
    if (is_library_function(in_math))
        search.best = in_math;
    report_unknown(self, source, "function", search,
                   "a kernel cannot see the functions of the program around it; put it in the same source, or add it "
                   "with gpuc_add_functions()");
    return unknown_term(self, source);
}

static term *call_by_name(checker *self, const expression *source) {
    const variable *named = find_variable_or_global(self, source);
    if (named && named->closure)
        return call_helper(self, named->closure->source, named->closure, source);
    if (named && named->path && is_library_function(named->path))
        return call_library(self, named->path, source);
    if (named) {
        report_error(self->job, source->at, "'%s' is a variable, and cannot be called", source->name);
        report_hint(self->job, "a function cannot be passed or stored; call it by its own name");
        return unknown_term(self, source);
    }
    const function *callee = names_find(&self->request->user->functions_by_name, source->name);
    if (callee)
        return call_helper(self, callee, NULL, source);
    return is_library_function(source->name) ? call_library(self, source->name, source) : reject_function(self, source);
}

// new Array(n).fill(x) and a.slice()
static term *call_array_method(checker *self, const expression *source) {
    const char *name = source->name;
    int count = source->operands.count - 1;
    if ((strcmp(name, "fill") != 0 || count != 1) && (strcmp(name, "slice") != 0 || count != 0)) {
        report_error(self->job, source->at, "kernels have no method %s()", name);
        report_hint(self->job, "%s",
                    strcmp(name, "createKernel") == 0 || strcmp(name, "setOutput") == 0
                        ? advice_on_host_code
                        : "an array has a.length, a.slice() and new Array(n).fill(x); for the rest, write a for loop");
        return unknown_term(self, source);
    }
    term_list operands = check_operands(self, source, 0);
    term *array = operands.items[0];
    if (array->kind == TERM_FILLED && count == 1) {
        is_number(self, operands.items[1]);
        array->operands.items[1] = operands.items[1];
        return array;
    }
    if (!is_unknown(array->type) && (count == 1 || array->type.rank == 0)) {
        report_error(self->job, source->at,
                     count == 1 ? "only a new array can be filled" : "only an array has slice()");
        report_hint(self->job, "write new Array(n).fill(x), or a for loop");
    }
    return with_operands(self, new_term(self, TERM_COPY, array->type, source), array, NULL);
}

term *check_script_call(checker *self, const expression *source) {
    if (source->kind == EXPRESSION_CALL)
        return call_by_name(self, source);
    const expression *base = source->operands.items[0];
    const char *owner = path_of(self, base);
    if (owner)
        return call_library(self, job_format(self->job, "%s.%s", owner, source->name), source);

    // What a bundler makes of an imported helper: the module's name means nothing here.
    const function *callee = names_find(&self->request->user->functions_by_name, source->name);
    if (callee && base->kind == EXPRESSION_NAME && !find_script_variable(self, base->name))
        return call_helper(self, callee, NULL, source);
    return call_array_method(self, source);
}
