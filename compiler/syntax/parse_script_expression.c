// The expressions that only the GPU.js form has, and the JavaScript that it lacks.
#include "compiler/syntax/parser.h"

#include <string.h>

static const struct missing_word {
    const char *word, *hint;
} missing_words[] = {
    {"class", "kernels work on numbers and arrays; write helper functions"},
    {"try", "nothing in a kernel throws; test for the case with if"},
    {"throw", "write assert(condition, \"message\")"},
    {"typeof", "every value is a number or an array, and the call decides which"},
    {"delete", "an array keeps its size; store 0 instead"},
    {"null", "use a number such as 0, -1 or NaN"},
    {"async", "a call is queued anyway; leave it out"},
    {"await", "pass the value in as a parameter"},
    {"import", "add helpers with gpuc_add_functions(), or put them in the same source"},
    {"export", "leave it out"},
    {"arguments", "name each parameter"},
};

const token *past_brackets(const token *open) {
    int depth = 0;
    do {
        depth += open->kind == TOKEN_OPEN_PAREN || open->kind == TOKEN_OPEN_SQUARE || open->kind == TOKEN_OPEN_BRACE;
        depth -= open->kind == TOKEN_CLOSE_PAREN || open->kind == TOKEN_CLOSE_SQUARE || open->kind == TOKEN_CLOSE_BRACE;
        open += open->kind != TOKEN_END;
    } while (depth > 0 && open->kind != TOKEN_END);
    return open;
}

// array = "[" [ expression ] { "," [ expression ] } "]"
static expression *parse_array(parser *self) {
    expression *array = new_expression(self, EXPRESSION_ARRAY);
    self->next++;
    while (!self->is_lost && !peek_is(self, TOKEN_CLOSE_SQUARE)) {
        expression *element = peek_is(self, TOKEN_COMMA) ? new_expression(self, EXPRESSION_UNDEFINED)
                                                         : parse_expression(self, BINDS_ASSIGNMENT);
        PUSH(self->job, array->operands, element);
        if (!accept_token(self, TOKEN_COMMA))
            break;
    }
    expect_token(self, TOKEN_CLOSE_SQUARE);
    return finish_expression(self, array);
}

// The text between two places in a template.
static expression *template_text(parser *self, const char *start, const char *end) {
    expression *piece = new_expression(self, EXPRESSION_STRING);
    piece->name =
        string_contents(self, &(token){.at = piece->at, .start = start - 1, .length = (int)(end - start) + 2});
    return piece;
}

static expression *template_value(parser *self, const char *start, const char *end) {
    const token *whole = self->next;
    const char *source = job_copy(self->job, start, (size_t)(end - start));
    token *inner = lex(self->job, source, whole->at.line, LEX_SCRIPT);
    for (token *next = inner; next == inner || next[-1].kind != TOKEN_END; next++)
        next->at = whole->at;
    self->next = inner;
    expression *value = parse_expression(self, BINDS_COMMA);
    expect_token(self, TOKEN_END);
    self->next = whole;
    return value;
}

static expression *joined(parser *self, expression *left, expression *right) {
    expression *sum = new_expression(self, EXPRESSION_INFIX);
    sum->symbol = TOKEN_PLUS;
    PUSH(self->job, sum->operands, left);
    PUSH(self->job, sum->operands, right);
    return sum;
}

// `a${x}b` is "a" + x + "b".
static expression *parse_template(parser *self) {
    const char *next = self->next->start + 1;
    const char *end = self->next->start + self->next->length - 1;
    expression *parsed = template_text(self, next, next);
    for (const char *open = next, *close; open < end; open++) {
        if (*open == '\\') {
            open++;
        } else if (open[0] == '$' && open[1] == '{' && (close = memchr(open, '}', (size_t)(end - open)))) {
            parsed = joined(self, joined(self, parsed, template_text(self, next, open)),
                            template_value(self, open + 2, close));
            open = close;
            next = close + 1;
        }
    }
    parsed = joined(self, parsed, template_text(self, next, end));
    self->next++;
    return finish_expression(self, parsed);
}

static bool reject_missing(parser *self) {
    for (size_t i = 0; i < COUNT_OF(missing_words); i++)
        if (peek_is_word(self, missing_words[i].word))
            reject_here(self, job_format(self->job, "kernels have no '%s'", missing_words[i].word),
                        missing_words[i].hint);
    if (peek_is(self, TOKEN_ELLIPSIS))
        reject_here(self, "kernels have no '...'", "name each element, or copy an array with a.slice()");
    if (peek_is(self, TOKEN_OPEN_BRACE)) {
        reject_here(self, "kernels have no objects",
                    "keep each field in its own variable or array; to give several values, return [a, b]");
        self->next = past_brackets(self->next);
    }
    return self->is_lost;
}

static bool starts_function(const parser *self) {
    return peek_is(self, TOKEN_FUNCTION) || ((peek_is(self, TOKEN_NAME) || peek_is(self, TOKEN_OPEN_PAREN)) &&
                                             past_brackets(self->next)->kind == TOKEN_FAT_ARROW);
}

// Gives NULL for what the C form has too. `new` says nothing, as only arrays can be made.
expression *parse_script_primary(parser *self) {
    expression *parsed = new_expression(self, EXPRESSION_UNDEFINED);
    if (reject_missing(self) || accept_word(self, "undefined"))
        return finish_expression(self, parsed);
    if (accept_word(self, "void")) {
        expression *ignored = parse_expression(self, BINDS_PREFIX);
        if (ignored->kind != EXPRESSION_LITERAL)
            PUSH(self->job, parsed->operands, ignored);
        return finish_expression(self, parsed);
    }
    if (starts_function(self))
        return parse_function_value(self);
    if (peek_is(self, TOKEN_OPEN_SQUARE))
        return parse_array(self);
    if (peek_is(self, TOKEN_STRING) && *self->next->start == '`')
        return parse_template(self);
    accept_word(self, "new");
    return NULL;
}

// Babel writes (0, m.f)(x) for m.f(x). This gives the call, with no arguments yet.
expression *call_of_bracketed(parser *self, const expression *callee) {
    expression *call = new_expression(self, EXPRESSION_ERROR);
    if (callee->kind == EXPRESSION_INFIX && callee->symbol == TOKEN_COMMA &&
        callee->operands.items[0]->kind == EXPRESSION_LITERAL)
        callee = callee->operands.items[1];
    if (callee->kind != EXPRESSION_NAME && callee->kind != EXPRESSION_FIELD) {
        reject_here(self, "only a function's name can be called", "declare the function, and call it by that name");
        return call;
    }
    *call = *callee;
    call->kind = callee->kind == EXPRESSION_NAME ? EXPRESSION_CALL : EXPRESSION_METHOD;
    return call;
}
