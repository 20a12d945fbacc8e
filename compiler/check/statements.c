// Checks statements.
#include "compiler/check/checker.h"

static step *check_statement(checker *self, const statement *source);

step *new_step(checker *self, statement_kind kind, position at) {
    step *made = NEW(self->job, step);
    *made = (step){.kind = kind, .at = at};
    return made;
}

static void add_child(checker *self, step *parent, step *child) {
    PUSH(self->job, parent->children, child);
}

static step *check_children(checker *self, const statement *source, step *parent) {
    declare_inner_functions(self, source);
    for (int i = 0; i < source->children.count; i++) {
        const statement *child = source->children.items[i];
        for (int j = 0; j < child->declarations.count; j++)
            add_child(self, parent, check_declaration(self, child->declarations.items[j]));
        if (child->kind != STATEMENT_DECLARATION)
            add_child(self, parent, check_statement(self, child));
    }
    return parent;
}

// A function's outermost block shares a scope with its parameters.
step *check_body(checker *self, const statement *source) {
    if (source->kind != STATEMENT_BLOCK)
        return check_statement(self, source);
    return check_children(self, source, new_step(self, STATEMENT_BLOCK, source->at));
}

static void check_block(checker *self, const statement *source, step *block) {
    self->scope->scope_depth++;
    check_children(self, source, block);
    close_scope(self);
}

static term *check_condition(checker *self, const expression *source) {
    if (source->kind == EXPRESSION_INFIX && source->symbol == TOKEN_ASSIGN && !source->is_bracketed) {
        report_warning(self->job, source->at, "this condition assigns");
        report_hint(self->job, "write == to compare; or, if that is meant, put it in another pair of brackets");
    }
    return as_condition(self, check_expression(self, source));
}

static void check_if(checker *self, const statement *source, step *branch) {
    bool was_reachable = self->scope->is_reachable;
    branch->value = check_condition(self, source->value);
    branch->body = check_statement(self, source->body);
    bool then_finishes = self->scope->is_reachable;
    self->scope->is_reachable = was_reachable;
    if (source->otherwise)
        branch->otherwise = check_statement(self, source->otherwise);
    self->scope->is_reachable |= then_finishes;
}

// The loop goes in a block, after its setup.
static void check_loop(checker *self, const statement *source, step *block) {
    function_scope *scope = self->scope;
    bool was_reachable = scope->is_reachable;
    block->kind = STATEMENT_BLOCK;
    scope->scope_depth++;
    if (source->setup)
        check_children(self, &(statement){.children = {(statement *[]){source->setup}, 1, 1}}, block);
    step *loop = new_step(self, STATEMENT_LOOP, source->at);
    loop->tests_last = source->tests_last;
    enclosing around = {.step = loop, .outer = scope->innermost, .serial = ++self->loop_serial};
    scope->innermost = &around;
    if (scope->loop_depth++ == 0)
        scope->outermost_loop_start = self->term_count;
    loop->value = source->value ? check_condition(self, source->value) : NULL;
    loop->advance = source->step ? check_expression(self, source->step) : NULL;
    loop->body = check_statement(self, source->body);
    scope->loop_depth--;
    scope->innermost = around.outer;
    bool is_endless = !source->value || (source->value->kind == EXPRESSION_LITERAL && source->value->number.value.bits);
    scope->is_reachable = was_reachable && (around.is_left || !is_endless);
    add_child(self, block, loop);
    close_scope(self);
}

static void check_label(checker *self, const step *subject, step *group, const expression *label, name_table *seen) {
    const char *spelling = "default";
    if (label && self->scope->is_script) {
        group->value = check_expression(self, label);
        is_number(self, group->value);
        return;
    }
    if (label) {
        term *value = as_integer(self, check_expression(self, label), "a case");
        group->value = convert(self, value, subject->value->type.element, 1);
        spelling = value->kind == TERM_LITERAL ? job_format(self->job, "%lld", (long long)value->value.integer)
                                               : job_copy(self->job, label->start, (size_t)(label->end - label->start));
    }
    if (names_find(seen, spelling))
        report_error(self->job, group->at, "this switch already has the case '%s'", spelling);
    names_set(self->job, seen, spelling, group);
}

static void check_switch(checker *self, const statement *source, step *choice) {
    function_scope *scope = self->scope;
    bool was_reachable = scope->is_reachable;
    choice->value = check_expression(self, source->value);
    if (scope->is_script)
        is_number(self, choice->value);
    else
        choice->value = as_integer(self, choice->value, "the subject of a switch");
    enclosing around = {.step = choice, .outer = scope->innermost};
    scope->innermost = &around;
    name_table seen = {0};
    for (int i = 0; i < source->children.count; i++) {
        const statement *written = source->children.items[i];
        step *group = new_step(self, STATEMENT_CASE, written->at);
        check_label(self, choice, group, written->value, &seen);
        scope->is_reachable = was_reachable;
        check_block(self, written, group);
        if (scope->is_script && scope->is_reachable && written->children.count > 0 && i + 1 < source->children.count) {
            report_warning(self->job, written->at, "this case falls through to the next, which it would not in GPU.js");
            report_hint(self->job, "end it with break to get what GPU.js gives");
        }
        add_child(self, choice, group);
    }
    scope->innermost = around.outer;
    scope->is_reachable |= was_reachable && (around.is_left || !names_find(&seen, "default"));
}

static void check_jump(checker *self, const statement *source) {
    bool is_break = source->kind == STATEMENT_BREAK;
    if (is_break && self->scope->innermost)
        self->scope->innermost->is_left = true;
    else if (self->scope->loop_depth == 0)
        report_error(self->job, source->at,
                     is_break ? "'break' is outside any loop or switch" : "'continue' is outside any loop");
    self->scope->is_reachable = false;
}

// Braces return a vector if that is the declared result, and otherwise an array.
static term *check_returned(checker *self, const expression *source) {
    type_name declared = self->scope->instance->source->result;
    if (source->kind != EXPRESSION_BRACES)
        return check_expression(self, source);
    if (declared.width > 1)
        return check_value(self, source, declared.element, declared.width);
    term_list elements = check_operands(self, source, 0);
    type common;
    if (!common_type(self, elements, source, &common))
        return unknown_term(self, source);
    term *joined =
        new_term(self, TERM_JOIN, number_type(declared.element ? declared.element : common.element, 1), source);
    joined->type.rank = 1;
    for (int i = 0; i < elements.count; i++)
        with_operands(self, joined, convert(self, elements.items[i], joined->type.element, 1), NULL);
    return joined;
}

// The value is converted once all the function's returns are known.
static void check_return(checker *self, const statement *source, step *exit) {
    function_scope *scope = self->scope;
    const function *holder = scope->instance->source;
    exit->value = source->value ? check_returned(self, source->value) : NULL;
    if (holder->result.is_void != !source->value && !scope->is_script)
        report_error(self->job, source->at,
                     source->value ? "%s() is void, so it returns no value" : "%s() must return a value", holder->name);
    else if (exit->value)
        PUSH(self->job, scope->returns, exit);
    for (enclosing *around = scope->innermost; around; around = around->outer)
        around->step->returns = true;
    scope->is_reachable = false;
}

static step *check_statement(checker *self, const statement *source) {
    enter_depth(self, source->at);
    step *checked = new_step(self, source->kind, source->at);
    switch (source->kind) {
    case STATEMENT_BLOCK:
    case STATEMENT_CASE:
        check_block(self, source, checked);
        break;
    case STATEMENT_DECLARATION:
        checked->kind = STATEMENT_BLOCK;
        if (self->scope->is_script)
            check_block(self, &(statement){.children = {(statement *[]){(statement *)source}, 1, 1}}, checked);
        else
            report_error(self->job, source->at, "a declaration cannot be the whole body of a branch or a loop");
        break;
    case STATEMENT_EXPRESSION:
        checked->value = check_expression(self, source->value);
        break;
    case STATEMENT_IF:
        check_if(self, source, checked);
        break;
    case STATEMENT_LOOP:
        check_loop(self, source, checked);
        break;
    case STATEMENT_SWITCH:
        check_switch(self, source, checked);
        break;
    case STATEMENT_BREAK:
    case STATEMENT_CONTINUE:
        check_jump(self, source);
        break;
    case STATEMENT_RETURN:
        check_return(self, source, checked);
        break;
    }
    self->depth--;
    return checked;
}
