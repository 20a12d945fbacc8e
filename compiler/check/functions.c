// Checks functions and file-scope constants, each when it is first used.
#include "compiler/check/checker.h"

// ---- File-scope constants

variable *check_global(checker *self, const declaration *source, bool is_prelude, position used_at) {
    static const char being_checked;
    name_table *checked = &self->globals[is_prelude];
    void *known = names_find(checked, source->name);
    if (known == &being_checked)
        job_refuse(self->job, GPUC_ERROR_COMPILE, used_at, "'%s' is defined in terms of itself", source->name);
    if (known)
        return known;
    if (source->is_shared) {
        report_error(self->job, source->at, "'%s' is shared, so it is declared inside the kernel", source->name);
    } else if ((!source->is_const && !source->is_script) || !source->initial) {
        report_error(self->job, source->at, "'%s' is outside any function, so it must be const and have a value",
                     source->name);
        report_hint(self->job, "threads share no variables; for a value that the host sets, use this.constants.%s",
                    source->name);
    }
    names_set(self->job, checked, source->name, (void *)&being_checked);
    function_scope scope = {.instance = NEW(self->job, instance), .is_prelude = is_prelude, .caller = self->scope};
    scope.is_script = source->is_script;
    self->scope = &scope;
    step *declared = check_declaration(self, source);
    self->scope = scope.caller;
    declared->variable->is_global = true;
    declared->variable->index = self->result->global_variable_count++;
    PUSH(self->job, self->result->globals, declared);
    names_set(self->job, checked, source->name, declared->variable);
    return declared->variable;
}

variable *find_global(checker *self, const char *name, position at) {
    bool in_prelude = self->scope->is_prelude;
    const declaration *source = in_prelude ? NULL : names_find(&self->request->user->globals_by_name, name);
    if (source)
        return check_global(self, source, false, at);
    source = names_find(&self->request->prelude->globals_by_name, name);
    return source && (in_prelude || !source->is_static) ? check_global(self, source, true, at) : NULL;
}

// ---- Parameters

variable *add_parameter(checker *self, const char *name, position at, type of, gpuc_dtype declared) {
    instance *holder = self->scope->instance;
    if (holder->parameters.count == MAX_PARAMETERS)
        job_refuse(self->job, GPUC_ERROR_COMPILE, at, "this is one more than the limit of %d parameters",
                   MAX_PARAMETERS);
    variable *parameter = declare(self, name, at, of);
    parameter->is_parameter = true;
    parameter->declared = declared ? declared : of.element;
    prepare_rounding(self, declared);
    PUSH(self->job, holder->parameters, parameter);
    return parameter;
}

variable *declare_free_name(checker *self, const expression *source) {
    variable *parameter = add_parameter(self, source->name, source->at, number_type(GPUC_F32, 1), GPUC_F32);
    parameter->is_const = true;
    return parameter;
}

// A new name names the size. Anything else is what the size must be.
static dimension check_dimension(checker *self, const expression *size) {
    if (!size)
        return (dimension){0};
    bool is_new = size->kind == EXPRESSION_NAME && !names_find(&self->scope->names, size->name) &&
                  !find_global(self, size->name, size->at);
    if (!is_new)
        return (dimension){.size = as_integer(self, check_expression(self, size), "a size")};
    variable *named = declare(self, size->name, size->at, number_type(GPUC_I32, 1));
    named->is_const = true;
    return (dimension){.named = named};
}

static void check_parameters(checker *self, const declaration_list *sources, const type *types) {
    for (int i = 0; i < sources->count; i++) {
        const declaration *source = sources->items[i];
        variable *parameter = add_parameter(self, source->name, source->at, types[i], source->type.element);
        parameter->is_const = source->is_const;
        parameter->is_out = source->is_out;
        parameter->has_leading_axes = source->has_leading_axes;
        parameter->sets_output = source->dimensions.count == 0 && !source->has_leading_axes;
        if (source->type.is_void)
            report_error(self->job, source->at, "a parameter cannot be void");
        if (source->is_shared) {
            report_error(self->job, source->at, "a parameter cannot be shared");
            report_hint(self->job, "a helper takes a shared array as any other; write out if it changes it");
        }
        if (source->dimensions.count > GPUC_MAX_RANK)
            report_error(self->job, source->at, "'%s' has more than the limit of %d axes", source->name, GPUC_MAX_RANK);
    }
    for (int i = 0; i < sources->count; i++) {
        for (int axis = 0; axis < sources->items[i]->dimensions.count; axis++) {
            dimension checked = check_dimension(self, sources->items[i]->dimensions.items[axis]);
            PUSH(self->job, self->scope->instance->parameters.items[i]->dimensions, checked);
        }
    }
}

// ---- Results

// An array that is returned keeps its type here, and lowering converts its elements.
static void settle_array_result(checker *self, instance *made) {
    type first = self->scope->returns.items[0]->value->type;
    for (int i = 0; i < self->scope->returns.count; i++) {
        const term *value = self->scope->returns.items[i]->value;
        bool fits = value->type.rank == 1 && value->type.width == 1 && made->source->result.width == 1 &&
                    (made->stored_result || value->type.element == first.element);
        if (!fits && !is_unknown(value->type))
            report_error(self->job, value->at,
                         "'%s' has type %s; to return arrays, a function returns the same kind of "
                         "one-axis array of numbers everywhere",
                         source_excerpt(self->job, value->source), type_text(self, value->type));
    }
    made->stored_result = made->stored_result ? made->stored_result : first.element;
    made->result = number_type(made->stored_result, 1);
    made->result.rank = 1;
    prepare_rounding(self, made->stored_result);
}

static void settle_result(checker *self, instance *made) {
    type_name declared = made->source->result;
    step **returns = self->scope->returns.items;
    term_list values = {0};
    bool is_known = true;
    made->stored_result = declared.element;
    made->result = declared.is_void ? (type){.is_void = true} : number_type(declared.element, declared.width);
    for (int i = 0; i < self->scope->returns.count; i++) {
        PUSH(self->job, values, returns[i]->value);
        is_known &= !is_unknown(returns[i]->value->type);
    }
    if (values.count > 0 && values.items[0]->type.rank > 0) {
        settle_array_result(self, made);
        return;
    }
    if (values.count > 0 && !declared.element) {
        if (!common_type(self, values, values.items[0]->source, &made->result))
            made->result = (type){0};
        made->stored_result = made->result.element;
    }
    for (int i = 0; is_known && i < values.count; i++)
        returns[i]->value = convert(self, values.items[i], made->stored_result, made->result.width);
}

static void check_that_it_returns(checker *self, const function *source) {
    if (source->result.is_void || source->glsl || !self->scope->is_reachable || self->job->error_count > 0)
        return;
    if (self->scope->returns.count == 0)
        report_error(self->job, source->at, "%s() never returns a value", source->name);
    else
        report_warning(self->job, source->at, "%s() can reach its end without a return, and then gives 0",
                       source->name);
}

// ---- Functions

bool has_parameter_types(const instance *made, const type *types, int count) {
    for (int i = 0; i < count; i++) {
        type own = made->parameters.items[i]->type;
        if (own.element != types[i].element || own.width != types[i].width || own.rank != types[i].rank)
            return false;
    }
    return true;
}

bool is_recursive(checker *self, const function *source, position at) {
    for (const function_scope *scope = self->scope; scope; scope = scope->caller) {
        if (scope->instance->source != source)
            continue;
        if (scope == self->scope || !self->scope->instance->source)
            report_error(self->job, at, "%s() calls itself, and kernels cannot use recursion", source->name);
        else
            report_error(self->job, at, "%s() calls itself through %s(), and kernels cannot use recursion",
                         source->name, self->scope->instance->source->name);
        report_hint(self->job, "write it as a loop, with a local array for a stack if it needs one");
        return true;
    }
    return false;
}

static term_list check_sizes(checker *self, expression_list sources) {
    term_list sizes = {0};
    for (int axis = 0; axis < sources.count; axis++) {
        term *size = as_integer(self, check_expression(self, sources.items[axis]), "a size");
        PUSH(self->job, sizes, size);
    }
    return sizes;
}

instance *instantiate(checker *self, const function *source, bool is_prelude, const type *parameters, position at) {
    if (is_recursive(self, source, at))
        return NULL;
    instance *others = names_find(&self->instances[is_prelude], source->name);
    for (instance *known = others; known; known = known->sibling)
        if (known->source == source && has_parameter_types(known, parameters, source->parameters.count))
            return known;
    instance *made = NEW(self->job, instance);
    *made = (instance){.source = source, .sibling = others};
    function_scope scope = {.instance = made, .is_prelude = is_prelude, .is_reachable = true, .caller = self->scope};
    self->scope = &scope;
    check_parameters(self, &source->parameters, parameters);
    made->shape = check_sizes(self, source->shape);
    made->workgroup = check_sizes(self, source->workgroup);
    made->body = source->body ? check_body(self, source->body) : NULL;
    settle_result(self, made);
    check_that_it_returns(self, source);
    self->scope = scope.caller;
    names_set(self->job, &self->instances[is_prelude], source->name, made);
    return made;
}

// The host's numbers are doubles only because it has no other kind, so an `auto` parameter takes one as a float.
static gpuc_dtype argument_type(input_type input) {
    return input.kind == INPUT_NUMBER && input.dtype == GPUC_F64 ? GPUC_F32 : dtypes[input.dtype].computed_as;
}

// Checks a function as though the host called it, with these arguments for its `auto` parameters.
instance *check_as_kernel(checker *self, const function *source, const input_type *arguments) {
    type *types = NEW_ARRAY(self->job, type, source->parameters.count);
    for (int i = 0; i < source->parameters.count; i++) {
        const declaration *parameter = source->parameters.items[i];
        gpuc_dtype element = parameter->type.element ? parameter->type.element
                             : arguments             ? argument_type(arguments[i])
                                                     : GPUC_DTYPE_AUTO;
        if (arguments && element && source->is_script) {
            types[i] = script_type(arguments[i].rank);
        } else if (element) {
            types[i] = number_type(element, parameter->type.width);
            types[i].rank = parameter->dimensions.count;
        }
    }
    return source->is_script ? instantiate_script(self, source, NULL, types, source->parameters.count, source->at)
                             : instantiate(self, source, false, types, source->at);
}
