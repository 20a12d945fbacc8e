// The statements of both forms.
#include "compiler/syntax/parser.h"

static statement *parse_statement(parser *self);

// Finds the parser's feet after an error: skips to just past a semicolon or a block, or to the enclosing block's end.
static void skip_past_statement(parser *self) {
    self->is_lost = false;
    for (int depth = 0; !peek_is(self, TOKEN_END) && (depth > 0 || !peek_is(self, TOKEN_CLOSE_BRACE));) {
        token_kind kind = self->next++->kind;
        self->module->has_gaps |= kind == TOKEN_NAME;
        depth += (kind == TOKEN_OPEN_BRACE) - (kind == TOKEN_CLOSE_BRACE);
        if (depth == 0 && (kind == TOKEN_SEMICOLON || kind == TOKEN_CLOSE_BRACE) && !peek_is(self, TOKEN_ELSE))
            return;
    }
}

// The same at the top level, where a '}' has no block to end.
void skip_past_definition(parser *self) {
    skip_past_statement(self);
    accept_token(self, TOKEN_CLOSE_BRACE);
}

statement *new_statement(parser *self, statement_kind kind) {
    statement *parsed = NEW(self->job, statement);
    *parsed = (statement){.kind = kind, .at = self->next->at};
    return parsed;
}

static bool starts_case(const parser *self) {
    return peek_is(self, TOKEN_CASE) || peek_is(self, TOKEN_DEFAULT);
}

static void parse_children(parser *self, statement *parent) {
    while (!peek_is(self, TOKEN_CLOSE_BRACE) && !peek_is(self, TOKEN_END)) {
        if (parent->kind == STATEMENT_CASE && starts_case(self))
            return;
        statement *child = parse_statement(self);
        PUSH(self->job, parent->children, child);
        if (self->is_lost)
            skip_past_statement(self);
    }
}

// block = "{" { statement } "}"
statement *parse_block(parser *self) {
    statement *block = new_statement(self, STATEMENT_BLOCK);
    expect_token(self, TOKEN_OPEN_BRACE);
    parse_children(self, block);
    if (peek_is(self, TOKEN_END) && !self->is_lost) {
        report_error(self->job, block->at, "this '{' is never closed");
        self->is_lost = true;
    }
    expect_token(self, TOKEN_CLOSE_BRACE);
    return block;
}

static expression *parse_condition(parser *self) {
    expect_token(self, TOKEN_OPEN_PAREN);
    expression *condition = parse_expression(self, BINDS_COMMA);
    expect_token(self, TOKEN_CLOSE_PAREN);
    return condition;
}

static expression *parse_optional_until(parser *self, token_kind end) {
    expression *parsed = peek_is(self, end) || self->is_lost ? NULL : parse_expression(self, BINDS_COMMA);
    if (!self->is_lost)
        expect_token(self, end);
    return parsed;
}

// simple = specifiers declarators | [ expression ] ";"
static void parse_simple(parser *self, statement *parsed) {
    if (self->is_script && starts_script_declaration(self)) {
        parsed->kind = STATEMENT_DECLARATION;
        parse_script_declaration(self, &parsed->declarations);
    } else if (self->is_script && (accept_word(self, "debugger") || accept_token(self, TOKEN_STRING))) {
        expect_token(self, TOKEN_SEMICOLON); // after a directive, such as "use strict"
    } else if (!self->is_script && starts_declaration(self)) {
        parsed->kind = STATEMENT_DECLARATION;
        parse_declarators(self, parse_specifiers(self), &parsed->declarations);
    } else {
        parsed->value = parse_optional_until(self, TOKEN_SEMICOLON);
        parsed->kind = parsed->value ? STATEMENT_EXPRESSION : STATEMENT_BLOCK;
    }
}

// for = "for" "(" simple [ expression ] ";" [ expression ] ")" statement
static void parse_for(parser *self, statement *loop) {
    const token *open = self->next;
    if (!expect_token(self, TOKEN_OPEN_PAREN)) {
        loop->kind = STATEMENT_BLOCK;
        return;
    }
    loop->setup = new_statement(self, STATEMENT_BLOCK);
    parse_simple(self, loop->setup);
    loop->value = parse_optional_until(self, TOKEN_SEMICOLON);
    loop->step = parse_optional_until(self, TOKEN_CLOSE_PAREN);
    if (self->is_lost) { // the semicolons of the header do not end a statement, so recovery starts after it
        self->next = open + 1;
        for (int depth = 1; depth > 0 && !peek_is(self, TOKEN_END) && !peek_is(self, TOKEN_OPEN_BRACE); self->next++)
            depth += peek_is(self, TOKEN_OPEN_PAREN) - peek_is(self, TOKEN_CLOSE_PAREN);
    }
    loop->body = parse_statement(self);
}

// switch = "switch" condition "{" { ( "case" expression | "default" ) ":" { statement } } "}"
static void parse_switch(parser *self, statement *parsed) {
    parsed->value = parse_condition(self);
    if (self->is_lost || !expect_token(self, TOKEN_OPEN_BRACE))
        return;
    while (!peek_is(self, TOKEN_CLOSE_BRACE) && !peek_is(self, TOKEN_END)) {
        statement *group = new_statement(self, STATEMENT_CASE);
        if (accept_token(self, TOKEN_CASE))
            group->value = parse_expression(self, BINDS_CHOICE);
        else if (!accept_token(self, TOKEN_DEFAULT))
            syntax_error(self, "'case' or 'default'");
        expect_token(self, TOKEN_COLON);
        if (self->is_lost)
            skip_past_statement(self);
        else
            PUSH(self->job, parsed->children, group);
        parse_children(self, group);
    }
    expect_token(self, TOKEN_CLOSE_BRACE);
}

static expression *parse_returned(parser *self) {
    bool is_bare = self->is_script && (is_on_new_line(self) || peek_is(self, TOKEN_CLOSE_BRACE));
    if (!is_bare && (self->is_script || !peek_is(self, TOKEN_OPEN_BRACE)))
        return parse_optional_until(self, TOKEN_SEMICOLON);
    expression *braces = is_bare ? NULL : parse_initialiser(self);
    expect_token(self, TOKEN_SEMICOLON);
    return braces;
}

static bool accept_keyword(parser *self, token_kind keyword, statement *parsed, statement_kind kind) {
    if (!accept_token(self, keyword))
        return false;
    parsed->kind = kind;
    return true;
}

// statement = block | "if" condition statement [ "else" statement ] | for | "while" condition statement
//           | "do" statement "while" condition ";" | switch | "break" ";" | "continue" ";"
//           | "return" [ initialiser ] ";" | simple
static statement *parse_statement(parser *self) {
    statement *parsed = new_statement(self, STATEMENT_BLOCK);
    if (self->is_lost)
        return parsed;
    enter_nesting(self);
    if (peek_is(self, TOKEN_OPEN_BRACE)) {
        parsed = parse_block(self);
    } else if (accept_keyword(self, TOKEN_IF, parsed, STATEMENT_IF)) {
        parsed->value = parse_condition(self);
        parsed->body = parse_statement(self);
        parsed->otherwise = accept_token(self, TOKEN_ELSE) ? parse_statement(self) : NULL;
    } else if (accept_keyword(self, TOKEN_FOR, parsed, STATEMENT_LOOP)) {
        parse_for(self, parsed);
    } else if (accept_keyword(self, TOKEN_WHILE, parsed, STATEMENT_LOOP)) {
        parsed->value = parse_condition(self);
        parsed->body = parse_statement(self);
    } else if (accept_keyword(self, TOKEN_DO, parsed, STATEMENT_LOOP)) {
        parsed->tests_last = true;
        parsed->body = parse_statement(self);
        expect_token(self, TOKEN_WHILE);
        parsed->value = parse_condition(self);
        if (!self->is_script || peek_is(self, TOKEN_SEMICOLON))
            expect_token(self, TOKEN_SEMICOLON);
    } else if (accept_keyword(self, TOKEN_SWITCH, parsed, STATEMENT_SWITCH)) {
        parse_switch(self, parsed);
    } else if (accept_keyword(self, TOKEN_BREAK, parsed, STATEMENT_BREAK) ||
               accept_keyword(self, TOKEN_CONTINUE, parsed, STATEMENT_CONTINUE)) {
        expect_token(self, TOKEN_SEMICOLON);
    } else if (accept_keyword(self, TOKEN_RETURN, parsed, STATEMENT_RETURN)) {
        parsed->value = parse_returned(self);
    } else if (self->is_script && peek_is(self, TOKEN_NAME) && self->next[1].kind == TOKEN_COLON) {
        reject_here(self, "kernels have no labels", "to leave several loops, move them into a helper and return");
    } else if (peek_is(self, TOKEN_GOTO)) {
        reject_here(self, "kernels have no goto", "use break, continue or return");
    } else if (peek_is(self, TOKEN_ELSE)) {
        reject_here(self, "this 'else' follows no 'if'", "a branch of several statements needs braces");
    } else if (starts_case(self)) {
        reject_here(self, "a case must be directly inside a switch", NULL);
    } else {
        parse_simple(self, parsed);
    }
    self->nesting--;
    return parsed;
}
