// The functions and declarations of the GPU.js form. Its statements and operators are nearly C's, and are parsed with
// those.
#include "compiler/syntax/parser.h"

#include "compiler/syntax/advice.h"

// ---- Declarations

static declaration *add_declaration(parser *self, declaration made, declaration_list *list) {
    declaration *added = NEW(self->job, declaration);
    *added = made;
    added->is_script = true;
    names_set(self->job, &self->variables, added->name, added);
    PUSH(self->job, *list, added);
    return added;
}

// A variable that holds what a pattern unpacks. No source can spell its name.
static declaration hidden_variable(parser *self) {
    return (declaration){.name = job_format(self->job, "(%d)", self->hidden_count++), .at = self->next->at};
}

static bool starts_pattern(const parser *self) {
    return peek_is(self, TOKEN_OPEN_SQUARE) || peek_is(self, TOKEN_OPEN_BRACE);
}

static expression *part_of(parser *self, const declaration *whole, expression_kind kind) {
    expression *name = new_expression(self, EXPRESSION_NAME);
    name->name = whole->name;
    if (whole->initial) {
        name->start = whole->initial->start;
        name->end = whole->initial->end;
    }
    expression *part = new_expression(self, kind);
    part->end = part->start + self->next->length;
    PUSH(self->job, part->operands, name);
    return part;
}

static void parse_pattern(parser *self, declaration like, const declaration *whole, declaration_list *list);

// target = name | pattern
static void parse_target(parser *self, declaration like, expression *initial, declaration_list *list) {
    if (peek_is(self, TOKEN_ELLIPSIS))
        reject_here(self, "kernels have no '...'", "name each element, or index the array");
    if (starts_pattern(self)) {
        declaration hidden = hidden_variable(self);
        hidden.initial = initial;
        parse_pattern(self, like, add_declaration(self, hidden, list), list);
        return;
    }
    like.at = self->next->at;
    like.name = expect_name(self, "a name");
    like.initial = initial;
    add_declaration(self, like, list);
}

static expression *parse_key(parser *self, const declaration *whole) {
    expression *field = part_of(self, whole, EXPRESSION_FIELD);
    field->name = token_text(self, self->next);
    if (self->next->kind != TOKEN_END && self->next[1].kind == TOKEN_COLON)
        self->next += 2;
    return field;
}

// pattern = "[" [ target ] { "," [ target ] } "]" | "{" [ name ":" ] target { "," [ name ":" ] target } [ "," ] "}"
static void parse_pattern(parser *self, declaration like, const declaration *whole, declaration_list *list) {
    enter_nesting(self);
    token_kind end = self->next++->kind == TOKEN_OPEN_SQUARE ? TOKEN_CLOSE_SQUARE : TOKEN_CLOSE_BRACE;
    for (int place = 0; !self->is_lost && !peek_is(self, end); place++) {
        if (end == TOKEN_CLOSE_BRACE) {
            parse_target(self, like, parse_key(self, whole), list);
        } else if (!peek_is(self, TOKEN_COMMA)) {
            expression *element = part_of(self, whole, EXPRESSION_INDEX);
            expression *index = new_expression(self, EXPRESSION_LITERAL);
            index->number = (literal){{.real = place}, GPUC_F64, true};
            PUSH(self->job, element->operands, index);
            parse_target(self, like, element, list);
        }
        if (peek_is(self, TOKEN_ASSIGN))
            reject_here(self, "a pattern has no defaults here", "no value is ever undefined; leave the default out");
        if (!accept_token(self, TOKEN_COMMA))
            break;
    }
    expect_token(self, end);
    self->nesting--;
}

bool starts_script_declaration(parser *self) {
    const token *first = self->next;
    bool starts =
        peek_is(self, TOKEN_CONST) || peek_is(self, TOKEN_FUNCTION) ||
        ((accept_word(self, "let") || accept_word(self, "var")) && (peek_is(self, TOKEN_NAME) || starts_pattern(self)));
    self->next = first;
    return starts;
}

// A pattern's value comes after it, and is wanted first. Leaves the parser where it was, and gives the value's end.
static const token *parse_value_of_pattern(parser *self, expression **value) {
    const token *pattern = self->next;
    self->next = past_brackets(pattern);
    if (!peek_is_word(self, "of") && !peek_is_word(self, "in") && expect_token(self, TOKEN_ASSIGN))
        *value = parse_expression(self, BINDS_ASSIGNMENT);
    const token *end = self->next;
    self->next = self->is_lost ? end : pattern;
    return end;
}

// declarator = name [ "=" expression ] | pattern "=" expression
static void parse_script_declarator(parser *self, declaration like, declaration_list *list) {
    if (starts_pattern(self)) {
        expression *value = NULL;
        const token *end = parse_value_of_pattern(self, &value);
        if (!self->is_lost)
            parse_target(self, like, value, list);
        self->next = end;
        return;
    }
    parse_target(self, like, NULL, list);
    declaration *parsed = list->items[list->count - 1];
    if (accept_token(self, TOKEN_ASSIGN))
        parsed->initial = parse_expression(self, BINDS_ASSIGNMENT);
    if (parsed->initial && parsed->initial->kind == EXPRESSION_FUNCTION)
        parsed->initial->function->name = parsed->name;
}

// declaration = ( "const" | "let" | "var" ) declarator { "," declarator } ";" | function
void parse_script_declaration(parser *self, declaration_list *list) {
    if (peek_is(self, TOKEN_FUNCTION)) {
        expression *value = parse_function_value(self);
        if (value->function->is_anonymous && self->nesting > 0)
            report_error(self->job, value->at, "a function inside another needs a name");
        add_declaration(self, (declaration){.name = value->function->name, .at = value->function->at, .initial = value},
                        list);
        return;
    }
    declaration like = {.is_const = peek_is(self, TOKEN_CONST), .is_var = peek_is_word(self, "var")};
    self->next++;
    do
        parse_script_declarator(self, like, list);
    while (!self->is_lost && accept_token(self, TOKEN_COMMA));
    if (peek_is_word(self, "of") || peek_is_word(self, "in"))
        reject_here(self, job_format(self->job, "kernels have no for...%s", token_text(self, self->next)),
                    "count instead, as in for (let i = 0; i < a.length; i++)");
    if (!self->is_lost)
        expect_token(self, TOKEN_SEMICOLON);
}

// ---- Functions

// A parameter that is a pattern is unpacked by `opening`, the body's first statement.
static void parse_script_parameter(parser *self, function *parsed, statement *opening) {
    if (starts_pattern(self))
        parse_pattern(self, (declaration){0}, add_declaration(self, hidden_variable(self), &parsed->parameters),
                      &opening->declarations);
    else
        parse_target(self, (declaration){0}, NULL, &parsed->parameters);
    if (accept_token(self, TOKEN_ASSIGN))
        parsed->parameters.items[parsed->parameters.count - 1]->initial = parse_expression(self, BINDS_ASSIGNMENT);
    else if (peek_is(self, TOKEN_COLON))
        reject_here(self, "a parameter takes its type from the call", "leave the annotation out");
}

static void parse_script_parameters(parser *self, function *parsed, statement *opening) {
    if (!accept_token(self, TOKEN_OPEN_PAREN)) {
        if (peek_is(self, TOKEN_NAME) && self->next[1].kind == TOKEN_FAT_ARROW)
            parse_script_parameter(self, parsed, opening);
        else
            syntax_error(self, "'('");
        return;
    }
    while (!self->is_lost && !peek_is(self, TOKEN_CLOSE_PAREN)) {
        parse_script_parameter(self, parsed, opening);
        if (!accept_token(self, TOKEN_COMMA))
            break;
    }
    expect_token(self, TOKEN_CLOSE_PAREN);
}

static void parse_script_body(parser *self, statement *body, bool is_arrow) {
    if (is_arrow)
        expect_token(self, TOKEN_FAT_ARROW);
    if (!is_arrow && !peek_is(self, TOKEN_OPEN_BRACE))
        syntax_error(self, "'{'");
    if (self->is_lost)
        return;
    if (peek_is(self, TOKEN_OPEN_BRACE)) {
        const statement *block = parse_block(self);
        for (int i = 0; i < block->children.count; i++)
            PUSH(self->job, body->children, block->children.items[i]);
        return;
    }
    statement *result = new_statement(self, STATEMENT_RETURN);
    result->value = parse_expression(self, BINDS_ASSIGNMENT);
    PUSH(self->job, body->children, result);
}

// function = "function" [ name ] parameters block | ( name | parameters ) "=>" ( block | expression )
expression *parse_function_value(parser *self) {
    expression *value = new_expression(self, EXPRESSION_FUNCTION);
    function *parsed = value->function = NEW(self->job, function);
    *parsed = (function){.name = "kernel", .at = self->next->at, .result.width = 1, .is_script = true};
    bool is_arrow = !accept_token(self, TOKEN_FUNCTION);
    parsed->is_anonymous = is_arrow || !peek_is(self, TOKEN_NAME);
    if (!parsed->is_anonymous) {
        parsed->at = self->next->at;
        parsed->name = expect_name(self, "a name");
    }
    name_table outer = self->variables;
    self->variables = (name_table){0};
    statement *opening = new_statement(self, STATEMENT_DECLARATION);
    parsed->body = new_statement(self, STATEMENT_BLOCK);
    PUSH(self->job, parsed->body->children, opening);
    parse_script_parameters(self, parsed, opening);
    parse_script_body(self, parsed->body, is_arrow);
    parsed->own_names = self->variables;
    self->variables = outer;
    hoist_variables(self->job, parsed, opening);
    return finish_expression(self, value);
}

// ---- The source

static void define_script(parser *self, declaration *parsed, function **anonymous) {
    function *defined = parsed->initial ? parsed->initial->function : NULL;
    if (!defined) {
        define_global(self, parsed);
    } else if (!defined->is_anonymous || parsed->at.line != defined->at.line ||
               parsed->at.column != defined->at.column) {
        defined->is_anonymous = false;
        define_function(self, defined);
    } else if (*anonymous) {
        report_error(self->job, defined->at, "only the kernel can go without a name, and there is one already");
    } else {
        *anonymous = defined;
    }
}

static void parse_script_definition(parser *self, declaration_list *list) {
    if (starts_script_declaration(self)) {
        parse_script_declaration(self, list);
        return;
    }
    expression *value = parse_expression(self, BINDS_ASSIGNMENT);
    if (value->function) {
        add_declaration(self, (declaration){.name = "", .at = value->function->at, .initial = value}, list);
    } else if (value->kind != EXPRESSION_STRING && !self->is_lost) { // as is "use strict"
        report_error(self->job, value->at, "only functions and constants can stand outside a function");
        report_hint(self->job, "%s", advice_on_host_code);
    }
}

// source = { declaration | function | ";" }
// A function with no name is the kernel, wherever it stands.
void parse_script(parser *self) {
    function *anonymous = NULL;
    while (!peek_is(self, TOKEN_END)) {
        if (accept_token(self, TOKEN_SEMICOLON))
            continue;
        declaration_list list = {0};
        parse_script_definition(self, &list);
        for (int i = 0; i < list.count; i++)
            define_script(self, list.items[i], &anonymous);
        if (self->is_lost)
            skip_past_definition(self);
    }
    if (anonymous)
        PUSH(self->job, self->module->functions, anonymous);
}
