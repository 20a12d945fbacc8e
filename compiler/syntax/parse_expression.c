// Expressions, by precedence climbing over the token table.
#include "compiler/syntax/parser.h"

#include <string.h>

expression *new_expression(parser *self, expression_kind kind) {
    expression *parsed = NEW(self->job, expression);
    const token *first = self->next;
    *parsed =
        (expression){.kind = kind, .at = first->at, .start = first->start, .end = first->start, .symbol = first->kind};
    return parsed;
}

// Begins an expression at the operator that follows its first operand, and takes that operator.
static expression *extend(parser *self, expression_kind kind, expression *left) {
    expression *parsed = new_expression(self, kind);
    parsed->start = left->start;
    PUSH(self->job, parsed->operands, left);
    self->next++;
    return parsed;
}

expression *finish_expression(parser *self, expression *parsed) {
    if (self->is_lost)
        parsed->kind = EXPRESSION_ERROR;
    else
        parsed->end = self->next[-1].start + self->next[-1].length;
    return parsed;
}

static void add_operand(parser *self, expression *parsed, expression *operand) {
    PUSH(self->job, parsed->operands, operand);
}

// arguments = "(" [ expression { "," expression } ] ")"
static void parse_arguments(parser *self, expression *call) {
    expect_token(self, TOKEN_OPEN_PAREN);
    if (accept_token(self, TOKEN_CLOSE_PAREN))
        return;
    do
        add_operand(self, call, parse_expression(self, BINDS_ASSIGNMENT));
    while (!self->is_lost && accept_token(self, TOKEN_COMMA) && !(self->is_script && peek_is(self, TOKEN_CLOSE_PAREN)));
    expect_token(self, TOKEN_CLOSE_PAREN);
}

// initialiser = expression | "{" [ initialiser { "," initialiser } [ "," ] ] "}"
expression *parse_initialiser(parser *self) {
    if (!peek_is(self, TOKEN_OPEN_BRACE))
        return parse_expression(self, BINDS_ASSIGNMENT);
    enter_nesting(self);
    expression *braces = new_expression(self, EXPRESSION_BRACES);
    self->next++;
    while (!self->is_lost && !peek_is(self, TOKEN_CLOSE_BRACE)) {
        add_operand(self, braces, parse_initialiser(self));
        if (!accept_token(self, TOKEN_COMMA))
            break;
    }
    expect_token(self, TOKEN_CLOSE_BRACE);
    self->nesting--;
    return finish_expression(self, braces);
}

// Takes a type's name if `follower` comes after it and no variable hides it.
static bool accept_type_before(parser *self, token_kind follower, type_name *type) {
    const token *first = self->next;
    if (!self->is_script && accept_type_name(self, type) && peek_is(self, follower) &&
        !names_find(&self->variables, token_text(self, first)))
        return true;
    self->next = first;
    return false;
}

// What a backslash makes of the character after it.
static char unescaped(parser *self, position at, char character) {
    static const char letters[] = "nrt", meanings[] = "\n\r\t";
    const char *letter = strchr(letters, character);
    if (letter)
        return meanings[letter - letters];
    if (strchr("01234567abefuUvx", character)) {
        report_warning(self->job, at, "kernels have no escape \\%c, so this prints '%c'", character, character);
        report_hint(self->job, "write the character itself; the escapes are \\n, \\r and \\t");
    }
    return character;
}

const char *string_contents(parser *self, const token *string) {
    char *contents = token_text(self, string);
    char *out = contents;
    for (int i = 1; i < string->length - 1; i++) {
        char character = string->start[i];
        if (character == '\\')
            character = unescaped(self, string->at, string->start[++i]);
        *out++ = character;
    }
    *out = '\0';
    return contents;
}

// bracketed = "(" type ")" ( prefix | "{" ... "}" ) | "(" expression ")"
static expression *parse_bracketed(parser *self) {
    expression *cast = new_expression(self, EXPRESSION_CAST);
    self->next++;
    if (!accept_type_before(self, TOKEN_CLOSE_PAREN, &cast->type)) {
        expression *inner = parse_expression(self, BINDS_COMMA);
        expect_token(self, TOKEN_CLOSE_PAREN);
        inner->start = cast->start;
        inner->is_bracketed = true;
        return finish_expression(self, inner);
    }
    self->next++;
    add_operand(self, cast,
                peek_is(self, TOKEN_OPEN_BRACE) ? parse_initialiser(self) : parse_expression(self, BINDS_PREFIX));
    return finish_expression(self, cast);
}

// primary = number | string | "true" | "false" | "this" | name [ arguments ] | type arguments | bracketed
static expression *parse_primary(parser *self) {
    expression *parsed = self->is_script ? parse_script_primary(self) : NULL;
    if (parsed)
        return parsed;
    if (peek_is(self, TOKEN_OPEN_PAREN))
        return parse_bracketed(self);
    const token *first = self->next;
    parsed = new_expression(self, EXPRESSION_LITERAL);
    if (accept_token(self, TOKEN_NUMBER)) {
        parsed->number = first->number;
    } else if (accept_token(self, TOKEN_TRUE) || accept_token(self, TOKEN_FALSE)) {
        parsed->number = (literal){.value.integer = first->kind == TOKEN_TRUE, .dtype = GPUC_BOOL};
    } else if (accept_token(self, TOKEN_STRING)) {
        parsed->kind = EXPRESSION_STRING;
        parsed->name = string_contents(self, first);
    } else if (accept_token(self, TOKEN_THIS)) {
        parsed->kind = EXPRESSION_THIS;
    } else if (accept_type_before(self, TOKEN_OPEN_PAREN, &parsed->type)) {
        parsed->kind = EXPRESSION_CAST;
        parse_arguments(self, parsed);
    } else if (!self->is_script && (peek_is(self, TOKEN_STAR) || peek_is(self, TOKEN_AMPERSAND))) {
        bool is_power = peek_is(self, TOKEN_STAR) && self->nesting > 1 && first[-1].kind == TOKEN_STAR;
        reject_here(self, is_power ? "there is no '**' operator" : "kernels have no pointers",
                    is_power ? "write pow(x, y)" : "index the array, as in a[i]");
    } else if (peek_is(self, TOKEN_OPEN_SQUARE)) {
        reject_here(self, "a list of values goes in braces", "write {a, b} to initialise or return an array");
    } else {
        parsed->name = expect_name(self, "an expression");
        parsed->kind = peek_is(self, TOKEN_OPEN_PAREN) ? EXPRESSION_CALL : EXPRESSION_NAME;
        if (parsed->kind == EXPRESSION_CALL && !self->is_lost)
            parse_arguments(self, parsed);
    }
    return finish_expression(self, parsed);
}

// postfix = primary { "[" expression "]" | "." name [ arguments ] | "++" | "--" }
static expression *parse_postfix(parser *self) {
    expression *parsed = parse_primary(self);
    while (!self->is_lost && (parsed->kind != EXPRESSION_FUNCTION || parsed->is_bracketed)) {
        if (peek_is(self, TOKEN_OPEN_SQUARE)) {
            parsed = extend(self, EXPRESSION_INDEX, parsed);
            add_operand(self, parsed, parse_expression(self, BINDS_ASSIGNMENT));
            if (peek_is(self, TOKEN_COMMA))
                reject_here(self, "an index has one number", "write a[i][j] for a[i, j]");
            expect_token(self, TOKEN_CLOSE_SQUARE);
        } else if (peek_is(self, TOKEN_DOT)) {
            parsed = extend(self, EXPRESSION_FIELD, parsed);
            parsed->at = self->next->at;
            bool is_keyword = self->is_script && self->next->kind >= TOKEN_BREAK;
            parsed->name = is_keyword ? token_text(self, self->next++) : expect_name(self, "a name after '.'");
            if (peek_is(self, TOKEN_OPEN_PAREN)) {
                parsed->kind = EXPRESSION_METHOD;
                parse_arguments(self, parsed);
            }
        } else if (self->is_script && peek_is(self, TOKEN_OPEN_PAREN)) {
            parsed = call_of_bracketed(self, parsed);
            parse_arguments(self, parsed);
        } else if ((peek_is(self, TOKEN_INCREMENT) || peek_is(self, TOKEN_DECREMENT)) &&
                   !(self->is_script && is_on_new_line(self))) {
            parsed = extend(self, EXPRESSION_POSTFIX, parsed);
        } else if (peek_is(self, TOKEN_ARROW)) {
            reject_here(self, "kernels have no pointers", "write '.' for '->'");
        } else {
            break;
        }
        finish_expression(self, parsed);
    }
    return parsed;
}

// prefix = ( "+" | "-" | "!" | "~" | "++" | "--" ) prefix | postfix
static expression *parse_prefix(parser *self) {
    static const token_kind operators[] = {TOKEN_PLUS,  TOKEN_MINUS,     TOKEN_NOT,
                                           TOKEN_TILDE, TOKEN_INCREMENT, TOKEN_DECREMENT};
    for (size_t i = 0; i < COUNT_OF(operators); i++) {
        if (!peek_is(self, operators[i]))
            continue;
        expression *parsed = new_expression(self, EXPRESSION_PREFIX);
        self->next++;
        add_operand(self, parsed, parse_expression(self, BINDS_PREFIX));
        if (peek_is(self, TOKEN_POWER) && token_table[operators[i]].applies == TOKEN_END)
            reject_here(self, "a sign before '**' is ambiguous", "write (-a) ** b or -(a ** b)");
        return finish_expression(self, parsed);
    }
    return parse_postfix(self);
}

// expression = prefix { infix expression | "?" expression ":" expression }
// Takes the operators that bind at least as tightly as `weakest`. Assignments, choices and powers group to the right.
expression *parse_expression(parser *self, precedence weakest) {
    enter_nesting(self);
    expression *parsed = parse_prefix(self);
    for (precedence binds; !self->is_lost && (binds = token_table[self->next->kind].infix) >= weakest;) {
        parsed = extend(self, binds == BINDS_CHOICE ? EXPRESSION_CHOICE : EXPRESSION_INFIX, parsed);
        if (binds == BINDS_CHOICE) {
            add_operand(self, parsed, parse_expression(self, BINDS_COMMA));
            expect_token(self, TOKEN_COLON);
        }
        if (binds == BINDS_CHOICE && self->is_script) // a ? b : c = d assigns to c there
            binds = BINDS_ASSIGNMENT;
        bool groups_right = binds == BINDS_CHOICE || binds == BINDS_ASSIGNMENT || binds == BINDS_POWER;
        add_operand(self, parsed, parse_expression(self, groups_right ? binds : binds + 1));
        finish_expression(self, parsed);
    }
    self->nesting--;
    return parsed;
}
