// Checks declarations, and keeps track of the scopes that they are in and of the loops that assign them.
#include "compiler/check/checker.h"

// ---- Scopes

void close_scope(checker *self) {
    function_scope *scope = self->scope;
    for (; scope->declared.count > 0; scope->declared.count--) {
        variable *last = scope->declared.items[scope->declared.count - 1];
        if (last->scope_depth < scope->scope_depth)
            break;
        names_set(self->job, &scope->names, last->name, last->hidden);
    }
    scope->scope_depth--;
}

variable *declare(checker *self, const char *name, position at, type of) {
    function_scope *scope = self->scope;
    variable *made = NEW(self->job, variable);
    *made = (variable){.name = name, .at = at, .type = of, .index = scope->instance->variable_count++};
    made->owner = scope->instance;
    made->is_script = scope->is_script;
    made->hidden = names_find(&scope->names, name);
    made->scope_depth = scope->scope_depth;
    made->loop_depth = scope->loop_depth;
    if (made->hidden && made->hidden->scope_depth == scope->scope_depth)
        report_error(self->job, at, "'%s' is already declared, on line %d", name,
                     source_find_line(&self->job->source, made->hidden->at.line).number);
    names_set(self->job, &scope->names, name, made);
    PUSH(self->job, scope->declared, made);
    return made;
}

void add_once(checker *self, variable_list *list, variable *added) {
    for (int i = 0; i < list->count; i++)
        if (list->items[i] == added)
            return;
    PUSH(self->job, *list, added);
}

// Each call of this function assigns it too.
static void note_outer_assignment(checker *self, variable *assigned) {
    add_once(self, &self->scope->instance->assigns_outside, assigned);
    for (enclosing *around = self->scope->innermost; around; around = around->outer)
        add_once(self, &around->step->assigned, assigned);
}

// Loops are numbered as they open, so one that is still open has the variable if any later one was given it.
void note_assignment(checker *self, variable *assigned) {
    if (assigned->owner != self->scope->instance) {
        note_outer_assignment(self, assigned);
        return;
    }
    int depth = self->scope->loop_depth;
    for (enclosing *around = self->scope->innermost; around && depth > assigned->loop_depth; around = around->outer) {
        if (around->step->kind != STATEMENT_LOOP)
            continue;
        if (around->serial > assigned->last_assigning_loop)
            PUSH(self->job, around->step->assigned, assigned);
        depth--;
    }
    assigned->last_assigning_loop = self->loop_serial;
}

// ---- Declarations

static term *check_elements(checker *self, const expression *source, type array) {
    if (source->kind != EXPRESSION_BRACES || array.rank == 0)
        return check_value(self, source, array.element, array.width);
    term *braces = new_term(self, TERM_BRACES, array, source);
    array.rank--;
    for (int i = 0; i < source->operands.count; i++)
        with_operands(self, braces, check_elements(self, source->operands.items[i], array), NULL);
    return braces;
}

static step *check_local_array(checker *self, const declaration *source, step *declared) {
    type array = number_type(source->type.element, source->type.width);
    array.rank = source->dimensions.count;
    variable sized = {0};
    bool has_braces = source->initial && source->initial->kind == EXPRESSION_BRACES;
    bool is_garbled = source->initial && source->initial->kind == EXPRESSION_ERROR;
    for (int axis = 0; axis < array.rank; axis++) {
        const expression *size = source->dimensions.items[axis];
        dimension given = {.size = size ? as_integer(self, check_expression(self, size), "a size") : NULL};
        PUSH(self->job, sized.dimensions, given);
        if (!size && (axis > 0 || !has_braces) && !is_garbled) {
            report_error(self->job, source->at, "the local array '%s' needs a size, as in %s[8]", source->name,
                         source->name);
            report_hint(self->job, "kernels have no pointers; to name part of another array, write auto row = a[i]");
        }
    }
    if (array.rank > GPUC_MAX_RANK)
        report_error(self->job, source->at, "'%s' has more than the limit of %d axes", source->name, GPUC_MAX_RANK);
    else if (is_unknown(array))
        report_error(self->job, source->at, "the array '%s' needs a definite type", source->name);
    else if (has_braces)
        declared->value = check_elements(self, source->initial, array);
    else if (source->initial && !is_garbled)
        report_error(self->job, source->at, "an array is initialised with values in braces");
    declared->variable = declare(self, source->name, source->at, is_unknown(array) ? (type){0} : array);
    declared->variable->dimensions = sized.dimensions;
    declared->variable->is_const = source->is_const;
    return declared;
}

// `auto` names an array without copying it, and `const auto` keeps a literal adaptive.
static term *check_inferred(checker *self, const declaration *source) {
    if (!source->initial || source->initial->kind == EXPRESSION_BRACES) {
        report_error(self->job, source->at, "'%s' is auto, so it needs a value to take its type from", source->name);
        return NULL;
    }
    term *value = check_expression(self, source->initial);
    bool stays = value->type.rank > 0 || (value->type.is_adaptive && source->is_const && value->kind != TERM_CHOICE);
    return stays ? value : convert(self, value, settled(value->type).element, value->type.width);
}

static step *check_variable(checker *self, const declaration *source) {
    step *declared = new_step(self, STATEMENT_DECLARATION, source->at);
    gpuc_dtype element = source->type.element;
    type of = number_type(element, source->type.width);
    if (source->type.is_void || source->has_leading_axes) {
        report_error(self->job, source->at,
                     source->type.is_void ? "a variable cannot be void" : "only a parameter can have [...]");
    } else if (of.element != element) {
        report_error(self->job, source->at, "%s is for storage, as a parameter or a result", dtypes[element].spelling);
        report_hint(self->job, "declare it %s; the cast (%s) narrows a value", dtypes[of.element].spelling,
                    dtypes[element].spelling);
    } else if (source->is_static && !source->is_const) {
        report_error(self->job, source->at, "'%s' cannot be static, as threads and calls share no variables",
                     source->name);
    }
    if (source->dimensions.count > 0)
        return check_local_array(self, source, declared);
    if (!element && !source->type.is_void) {
        declared->value = check_inferred(self, source);
        of = declared->value ? declared->value->type : (type){0};
    } else if (source->initial) {
        declared->value = check_value(self, source->initial, of.element, of.width);
    }
    declared->variable = declare(self, source->name, source->at, of);
    declared->variable->is_const = source->is_const || of.rank > 0;
    return declared;
}

step *check_declaration(checker *self, const declaration *source) {
    if (source->is_script)
        return check_script_declaration(self, source);
    step *declared = check_variable(self, source);
    declared->variable->is_shared = source->is_shared;
    if (source->is_out)
        report_error(self->job, source->at, "only a parameter can be out");
    if (source->is_shared)
        note_workgroup_use(self, source->at);
    if (source->is_shared && (source->initial || source->type.element == GPUC_BOOL)) {
        report_error(self->job, source->at,
                     source->initial ? "'%s' is shared, so it takes no initial value"
                                     : "'%s' is shared, so it cannot be bool",
                     source->name);
        report_hint(self->job, source->initial ? "it starts at 0; store to it, and then call barrier()" : "use int");
    }
    return declared;
}
