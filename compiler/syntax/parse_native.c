// Reads the headers of the functions in a user's GLSL. The rest is for the GLSL compiler to judge.
#include "compiler/syntax/parser.h"

static bool accept_glsl_type(parser *self, type_name *type) {
    static const struct {
        const char *scalar, *vector;
        gpuc_dtype element;
    } types[] = {
        {"float", "vec", GPUC_F32}, {"int", "ivec", GPUC_I32}, {"uint", "uvec", GPUC_U32}, {"bool", "bvec", GPUC_BOOL}};
    while (accept_token(self, TOKEN_CONST) || accept_word(self, "in") || accept_word(self, "precise") ||
           accept_word(self, "highp") || accept_word(self, "mediump") || accept_word(self, "lowp"))
        continue;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        for (int width = 1; width <= 4; width++) {
            *type = (type_name){.element = types[i].element, .width = width};
            if (accept_word(self, width == 1 ? types[i].scalar : job_format(self->job, "%s%d", types[i].vector, width)))
                return true;
        }
    }
    return false;
}

// header = type name "(" [ "void" | type name { "," type name } ] ")"
static bool read_header(parser *self, function *parsed) {
    if (!accept_glsl_type(self, &parsed->result) || !accept_token(self, TOKEN_NAME) ||
        !accept_token(self, TOKEN_OPEN_PAREN))
        return false;
    for (bool more = !accept_word(self, "void") && !peek_is(self, TOKEN_CLOSE_PAREN); more;
         more = accept_token(self, TOKEN_COMMA)) {
        declaration *parameter = NEW(self->job, declaration);
        if (!accept_glsl_type(self, &parameter->type) || !accept_token(self, TOKEN_NAME))
            return false;
        parameter->name = token_text(self, self->next - 1);
        parameter->at = self->next[-1].at;
        PUSH(self->job, parsed->parameters, parameter);
    }
    return accept_token(self, TOKEN_CLOSE_PAREN);
}

// The parser stands at the start of what ends in `body`.
static void define_native(parser *self, const token *body, function made) {
    const token *name = self->next;
    while (name < body && name[1].kind != TOKEN_OPEN_PAREN)
        name++;
    if (name == body || name->kind != TOKEN_NAME)
        return;
    made.name = token_text(self, name);
    made.at = name->at;
    if (!read_header(self, &made))
        made.obstacle = job_format(self->job, "'%s' in its header", token_text(self, self->next));
    function *earlier = names_find(&self->module->functions_by_name, made.name);
    if (earlier) {
        earlier->obstacle = "overloads";
        return;
    }
    function *parsed = NEW(self->job, function);
    *parsed = made;
    define_function(self, parsed);
}

module *parse_native(compile_job *job, const char *glsl, int first_line) {
    parser self = {.job = job, .module = NEW(job, module), .next = lex(job, glsl, first_line, LEX_LOOSELY)};
    int depth = 0;
    for (const token *next = self.next; next->kind != TOKEN_END; next++) {
        if (depth == 0 && next->kind == TOKEN_OPEN_BRACE && next > self.next && next[-1].kind == TOKEN_CLOSE_PAREN)
            define_native(&self, next, (function){.glsl = glsl, .glsl_at = {first_line, 1}});
        depth += (next->kind == TOKEN_OPEN_BRACE) - (next->kind == TOKEN_CLOSE_BRACE);
        if (depth == 0 && (next->kind == TOKEN_SEMICOLON || next->kind == TOKEN_CLOSE_BRACE))
            self.next = next + 1;
    }
    return self.module;
}
