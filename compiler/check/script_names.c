// Checks what reaches a value in the GPU.js form: names, fields and indexes.
#include "compiler/check/checker.h"

#include <string.h>

// A function sees the variables of the blocks around its declaration, wherever it is called from.
variable *find_script_variable(checker *self, const char *name) {
    variable *found = names_find(&self->scope->names, name);
    for (const closure *around = self->scope->closure; around && !found; around = around->scope->closure) {
        found = names_find(&around->scope->names, name);
        while (found && found->scope_depth > around->depth)
            found = found->hidden;
    }
    return found;
}

// The prelude's constants are the C form's alone.
variable *find_variable_or_global(checker *self, const expression *source) {
    variable *found = find_script_variable(self, source->name);
    if (found || !names_find(&self->request->user->globals_by_name, source->name))
        return found;
    return find_global(self, source->name, source->at);
}

// ---- Paths, which are what JavaScript would call objects: this, Math and the like, and their members

static bool is_namespace(const char *path) {
    static const char *const namespaces[] = {"this", "this.thread", "this.output", "this.constants",
                                             "Math", "Number",      "Array",       "console"};
    for (size_t i = 0; i < COUNT_OF(namespaces); i++)
        if (strcmp(path, namespaces[i]) == 0)
            return true;
    return false;
}

static const char *key_of(const expression *source) {
    if (source->kind == EXPRESSION_INDEX && source->operands.items[1]->kind == EXPRESSION_STRING)
        return source->operands.items[1]->name;
    return source->kind == EXPRESSION_FIELD ? source->name : NULL;
}

static const char *path_within(checker *self, const expression *source, int steps) {
    const char *path = NULL;
    if (source->kind == EXPRESSION_THIS) {
        path = "this";
    } else if (source->kind == EXPRESSION_NAME) {
        const variable *named = find_variable_or_global(self, source);
        path = named ? named->path : is_namespace(source->name) ? source->name : NULL;
    } else if (key_of(source) && steps > 0) {
        path = path_within(self, source->operands.items[0], steps - 1);
        path = path ? job_format(self->job, "%s.%s", path, key_of(source)) : NULL;
    }
    return path && (is_namespace(path) || is_library_function(path)) ? path : NULL;
}

// The namespace or the library function that an expression stands for, or NULL.
const char *path_of(checker *self, const expression *source) {
    return path_within(self, source, 1);
}

static term *reject_path(checker *self, const char *path, const expression *source) {
    report_error(self->job, source->at, "%s is not a value by itself", path);
    if (is_library_function(path))
        report_hint(self->job, "call it; a function cannot be passed or stored");
    else
        report_hint(self->job, "use one of its members, as in %s",
                    strcmp(path, "this.constants") == 0 ? "this.constants.size"
                    : *path == 't'                      ? "this.thread.x"
                                                        : "Math.PI");
    return unknown_term(self, source);
}

static term *check_member(checker *self, const char *owner, const char *key, const expression *source) {
    const char *path = job_format(self->job, "%s.%s", owner, key);
    if (is_namespace(path) || is_library_function(path))
        return reject_path(self, path, source);
    if (strncmp(owner, "this.", 5) == 0)
        return adopt(self, check_member_of_this(self, owner + 5, key, NULL, source));
    term *constant = library_constant(self, path, source);
    if (constant)
        return constant;
    report_error(self->job, source->at, "there is no %s", path);
    suggestion search = {.typed = path};
    suggest_from_library(&search);
    if (strcmp(owner, "this") == 0)
        report_hint(self->job,
                    "'this' has thread, output, constants and color(); for a value of your own, use "
                    "this.constants.%s",
                    key);
    else if (search.best)
        report_hint(self->job, "did you mean %s?", search.best);
    return unknown_term(self, source);
}

// ---- Names

static term *reject_free_name(checker *self, const expression *source) {
    const char *name = source->name;
    if (names_find(&self->scope->reported, name))
        return unknown_term(self, source);
    names_set(self->job, &self->scope->reported, name, self->scope);
    suggestion search = {.typed = name};
    if (strlen(name) > 2)
        suggest_from(&search, &self->scope->names);
    const char *hint = job_format(self->job,
                                  "a kernel cannot see the variables of the program around it; pass it in as a "
                                  "parameter or as this.constants.%s, or declare it with let",
                                  name);
    if (search.best)
        hint = job_format(self->job, "did you mean '%s'? If not, %s", search.best, hint);
    report_unknown(self, source, "variable", (suggestion){0}, hint);
    return unknown_term(self, source);
}

term *check_script_name(checker *self, const expression *source) {
    const char *path = path_of(self, source);
    if (path)
        return reject_path(self, path, source);
    variable *found = find_variable_or_global(self, source);
    if (found ? found->closure != NULL : names_find(&self->request->user->functions_by_name, source->name) != NULL) {
        report_error(self->job, source->at, "'%s' is a function, which can only be called", source->name);
        report_hint(self->job, "a function cannot be passed, stored or replaced; choose between calls with if");
        return unknown_term(self, source);
    }
    if (!found) {
        term *constant = library_constant(self, source->name, source);
        return constant ? constant : reject_free_name(self, source);
    }
    found->is_unset = false;
    term *read = new_term(self, TERM_VARIABLE, found->type, source);
    read->variable = found;
    return found->is_script ? read : adopt(self, read);
}

// ---- Fields and indexes

static term *element_of(checker *self, term *array, term *index, const expression *source) {
    if (is_unknown(array->type))
        return with_operands(self, new_term(self, TERM_INDEX, array->type, source), array, index);
    if (array->type.rank > 0)
        return with_operands(self, new_term(self, TERM_INDEX, script_type(array->type.rank - 1), source), array, index);
    report_error(self->job, source->at, "'%s' is a number and cannot be indexed",
                 source_excerpt(self->job, array->source));
    const variable *named = variable_behind(array);
    if (named && named->is_parameter)
        report_hint(self->job, "'%s' is given %s, and takes one index for each", named->name,
                    named->type.rank == 1 ? "an array of one axis"
                                          : job_format(self->job, "%d axes", named->type.rank));
    else if (array->kind == TERM_VARIABLE)
        report_hint(self->job, "if it is to be an array, give it one where it is declared");
    return unknown_term(self, source);
}

term *check_script_field(checker *self, const expression *source) {
    const char *key = key_of(source);
    const char *owner = path_of(self, source->operands.items[0]);
    if (owner)
        return check_member(self, owner, key, source);
    term *base = check_expression(self, source->operands.items[0]);
    bool may_be_array = base->type.rank > 0 || is_unknown(base->type);
    if (may_be_array && strcmp(key, "length") == 0)
        return with_operands(self, new_term(self, TERM_SIZE, script_type(0), source), base, int_term(self, 0, source));
    static const char components[] = "rgbaxyzw";
    const char *letter = key[0] && !key[1] ? strchr(components, key[0]) : NULL;
    if (may_be_array && letter)
        return element_of(self, base, int_term(self, (int)(letter - components) % 4, source), source);
    if (base->kind == TERM_UNKNOWN && self->job->error_count > 0)
        return base;
    report_error(self->job, source->at, "'%s' %s no field '%s'", source_excerpt(self->job, base->source),
                 is_unknown(base->type) ? "has"
                 : base->type.rank > 0  ? "is an array and has"
                                        : "is a number and has",
                 key);
    report_hint(self->job, "kernels read flat numeric arrays, not objects; pass each field as its own array");
    return unknown_term(self, source);
}

term *check_script_index(checker *self, const expression *source) {
    if (key_of(source))
        return check_script_field(self, source);
    const char *owner = path_of(self, source->operands.items[0]);
    bool is_axis = owner && (strcmp(owner, "this.thread") == 0 || strcmp(owner, "this.output") == 0);
    term *base = is_axis ? NULL : check_expression(self, source->operands.items[0]);
    term *index = check_expression(self, source->operands.items[1]);
    index = script_term(self, SCRIPT_INDEX, IR_CONVERT, index, NULL, index->source);
    return is_axis ? adopt(self, check_member_of_this(self, owner + 5, NULL, index, source))
                   : element_of(self, base, index, source);
}
