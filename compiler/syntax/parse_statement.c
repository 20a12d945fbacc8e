// Declarations and statements.
#include "compiler/syntax/parser.h"

#include "compiler/syntax/advice.h"

static statement *parse_statement(parser *self);

bool starts_declaration(parser *self) {
    const token *first = self->next;
    if (first->kind != TOKEN_NAME)
        return first->kind == TOKEN_CONST || first->kind == TOKEN_STATIC || first->kind == TOKEN_INLINE ||
               first->kind == TOKEN_STRUCT || first->kind == TOKEN_TYPEDEF;
    type_name type;
    bool is_type = accept_word(self, "enum") ? peek_is(self, TOKEN_OPEN_BRACE)
                                             : accept_type_name(self, &type) && !peek_is(self, TOKEN_OPEN_PAREN);
    self->next = first;
    if (first[1].kind == TOKEN_NAME) // a type that we do not know is still best reported as one
        return is_type || first[1].at.line == first->at.line;
    return is_type && !names_find(&self->variables, token_text(self, first));
}

// `out` and `shared` are qualifiers only before a type, and are otherwise names.
static bool accept_before_type(parser *self, const char *word) {
    return peek_is(self, TOKEN_NAME) && (self->next[1].kind == TOKEN_NAME || self->next[1].kind == TOKEN_CONST) &&
           accept_word(self, word);
}

static void parse_qualifiers(parser *self, declaration *parsed) {
    for (;;) {
        if (accept_token(self, TOKEN_CONST))
            parsed->is_const = true;
        else if (accept_token(self, TOKEN_STATIC))
            parsed->is_static = true;
        else if (accept_before_type(self, "out"))
            parsed->is_out = true;
        else if (accept_before_type(self, "shared"))
            parsed->is_shared = true;
        else if (!accept_token(self, TOKEN_INLINE) && !accept_word(self, "restrict"))
            return;
    }
}

static void reject_name_as_type(parser *self) {
    const char *word = token_text(self, self->next), *hint = advice_for(word);
    token_kind after = self->next[1].kind;
    if (after != TOKEN_NAME && after != TOKEN_STAR && after != TOKEN_OPEN_BRACE) {
        reject_here(self, job_format(self->job, "'%s' needs a type before it", word),
                    job_format(self->job, "write, say, float %s, or auto %s", word, word));
        return;
    }
    static const char *const likely[] = {"return", "const", "float", "double", "int", "uint", "long", "bool", "auto"};
    suggestion search = {.typed = word};
    for (size_t i = 0; i < COUNT_OF(likely); i++)
        suggest(&search, likely[i]);
    if (!hint && search.best)
        hint = job_format(self->job, "did you mean '%s'?", search.best);
    reject_here(self, job_format(self->job, "'%s' is not a type", word),
                hint ? hint
                     : "the types are bool, int, uint, long, ulong, float, double, vectors such as float4, and auto");
}

// specifiers = { qualifier } type { qualifier }
declaration parse_specifiers(parser *self) {
    declaration parsed = {0};
    parse_qualifiers(self, &parsed);
    if (accept_type_name(self, &parsed.type)) {
        parse_qualifiers(self, &parsed);
        if (peek_is(self, TOKEN_NAME) && self->next[1].kind == TOKEN_NAME &&
            self->next[1].at.line == self->next->at.line)
            reject_here(self,
                        job_format(self->job, "'%s %s' is not a type", token_text(self, self->next - 1),
                                   token_text(self, self->next)),
                        NULL);
    } else if (peek_is(self, TOKEN_STRUCT) || peek_is(self, TOKEN_TYPEDEF))
        reject_here(self, job_format(self->job, "kernels have no %s", token_text(self, self->next)),
                    "kernels read flat numeric arrays; pass each field as its own array");
    else if (peek_is(self, TOKEN_FUNCTION))
        reject_here(self, "this source is in the C form, where a function begins with the type of its result",
                    "write, say, float name(float a[]) { ... }; helpers in the other form can be added separately");
    else if (peek_is(self, TOKEN_NAME))
        reject_name_as_type(self);
    else
        syntax_error(self, "a type");
    return parsed;
}

// declarator = { "*" } name [ "[" "..." "]" ] { "[" [ expression ] "]" }
declaration *parse_declarator(parser *self, declaration specifiers) {
    declaration *parsed = NEW(self->job, declaration);
    *parsed = specifiers;
    while (accept_token(self, TOKEN_STAR)) {
        PUSH(self->job, parsed->dimensions, NULL);
        parse_qualifiers(self, parsed);
    }
    parsed->at = self->next->at;
    if (peek_is(self, TOKEN_OPEN_SQUARE))
        reject_here(self, "brackets come after the name, as in float a[]",
                    "a function that returns an array is declared with the type of its elements");
    else if (peek_is(self, TOKEN_AMPERSAND))
        reject_here(self, "kernels have no references", "to give several results, return a vector or an array");
    parsed->name = expect_name(self, "a name");
    names_set(self->job, &self->variables, parsed->name, parsed);
    while (!self->is_lost && accept_token(self, TOKEN_OPEN_SQUARE)) {
        if (parsed->dimensions.count == 0 && !parsed->has_leading_axes && accept_token(self, TOKEN_ELLIPSIS)) {
            parsed->has_leading_axes = true;
        } else {
            expression *size = peek_is(self, TOKEN_CLOSE_SQUARE) ? NULL : parse_expression(self, BINDS_ASSIGNMENT);
            PUSH(self->job, parsed->dimensions, size);
        }
        expect_token(self, TOKEN_CLOSE_SQUARE);
    }
    return parsed;
}

// declarators = declarator [ "=" initialiser ] { "," declarator [ "=" initialiser ] } ";"
void parse_declarators(parser *self, declaration specifiers, declaration_list *list) {
    while (!self->is_lost) {
        declaration *parsed = parse_declarator(self, specifiers);
        if (peek_is(self, TOKEN_OPEN_PAREN))
            reject_here(self, "a function cannot be defined here", "is a '}' missing above?");
        if (self->is_lost)
            return;
        if (accept_token(self, TOKEN_ASSIGN))
            parsed->initial = parse_initialiser(self);
        PUSH(self->job, *list, parsed);
        if (!accept_token(self, TOKEN_COMMA))
            break;
    }
    if (!self->is_lost)
        expect_token(self, TOKEN_SEMICOLON);
}

// Finds the parser's feet after an error: skips to just past a semicolon or a block, or to the enclosing block's end.
void skip_past_statement(parser *self) {
    self->is_lost = false;
    for (int depth = 0; !peek_is(self, TOKEN_END) && (depth > 0 || !peek_is(self, TOKEN_CLOSE_BRACE));) {
        token_kind kind = self->next++->kind;
        self->module->has_gaps |= kind == TOKEN_NAME;
        depth += (kind == TOKEN_OPEN_BRACE) - (kind == TOKEN_CLOSE_BRACE);
        if (depth == 0 && (kind == TOKEN_SEMICOLON || kind == TOKEN_CLOSE_BRACE) && !peek_is(self, TOKEN_ELSE))
            return;
    }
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
