// The declarations of the C form.
#include "compiler/syntax/parser.h"

#include "compiler/syntax/advice.h"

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
