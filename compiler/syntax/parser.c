// The parser's token handling, and the top level of a source.
#include "compiler/syntax/parser.h"

#include "compiler/syntax/advice.h"

#include <string.h>

bool peek_is(const parser *self, token_kind kind) {
    return self->next->kind == kind;
}

bool accept_token(parser *self, token_kind kind) {
    if (!peek_is(self, kind))
        return false;
    self->next += kind != TOKEN_END;
    return true;
}

bool peek_is_word(const parser *self, const char *word) {
    size_t length = (size_t)self->next->length;
    return peek_is(self, TOKEN_NAME) && strncmp(word, self->next->start, length) == 0 && word[length] == '\0';
}

bool accept_word(parser *self, const char *word) {
    return peek_is_word(self, word) && accept_token(self, TOKEN_NAME);
}

bool is_on_new_line(const parser *self) {
    return self->next[-1].at.line != self->next->at.line;
}

char *token_text(parser *self, const token *which) {
    return job_copy(self->job, which->start, (size_t)which->length);
}

void reject_here(parser *self, const char *message, const char *hint) {
    if (!self->is_lost) {
        report_error(self->job, self->next->at, "%s", message);
        if (hint)
            report_hint(self->job, "%s", hint);
    }
    self->is_lost = true;
}

void syntax_error(parser *self, const char *expected) {
    const char *found = peek_is(self, TOKEN_END) ? token_table[TOKEN_END].spelling
                                                 : job_format(self->job, "'%.60s'", token_text(self, self->next));
    reject_here(self, job_format(self->job, "expected %s, but found %s", expected, found),
                peek_is(self, TOKEN_NAME) && !self->is_script ? advice_for(token_text(self, self->next)) : NULL);
}

bool expect_token(parser *self, token_kind kind) {
    if (accept_token(self, kind))
        return true;
    if (kind == TOKEN_SEMICOLON && !self->is_lost &&
        (is_on_new_line(self) || peek_is(self, TOKEN_CLOSE_BRACE) || (self->is_script && peek_is(self, TOKEN_END)))) {
        // JavaScript needs none here. In C one belongs at the end of the line, and what follows is most likely sound.
        const token *last = self->next - 1;
        if (!self->is_script)
            report_error(self->job, (position){last->at.line, last->at.column + last->length}, "expected ';'");
        return true;
    }
    syntax_error(self, job_format(self->job, "'%s'", token_table[kind].spelling));
    return false;
}

const char *expect_name(parser *self, const char *purpose) {
    if (accept_token(self, TOKEN_NAME))
        return token_text(self, self->next - 1);
    syntax_error(self, purpose);
    return "";
}

void enter_nesting(parser *self) {
    if (++self->nesting > MAX_NESTING)
        job_refuse(self->job, GPUC_ERROR_COMPILE, self->next->at,
                   "this is nested more than the limit of %d levels deep", MAX_NESTING);
}

// parameters = "(" [ "void" | specifiers declarator { "," specifiers declarator } ] ")"
static void parse_parameters(parser *self, function *parsed) {
    expect_token(self, TOKEN_OPEN_PAREN);
    if (peek_is(self, TOKEN_NAME) && self->next[1].kind == TOKEN_CLOSE_PAREN)
        accept_word(self, "void");
    if (accept_token(self, TOKEN_CLOSE_PAREN))
        return;
    do {
        declaration *parameter = parse_declarator(self, parse_specifiers(self));
        PUSH(self->job, parsed->parameters, parameter);
    } while (!self->is_lost && accept_token(self, TOKEN_COMMA));
    expect_token(self, TOKEN_CLOSE_PAREN);
}

// shape = "shape" "(" [ ( "..." | expression ) { "," expression } ] ")"
static void parse_shape(parser *self, function *parsed) {
    parsed->has_shape = accept_word(self, "shape");
    if (!parsed->has_shape || !expect_token(self, TOKEN_OPEN_PAREN) || accept_token(self, TOKEN_CLOSE_PAREN))
        return;
    parsed->shape_has_leading_axes = accept_token(self, TOKEN_ELLIPSIS);
    bool more = !parsed->shape_has_leading_axes || accept_token(self, TOKEN_COMMA);
    for (; more; more = accept_token(self, TOKEN_COMMA)) {
        expression *size = parse_expression(self, BINDS_ASSIGNMENT);
        PUSH(self->job, parsed->shape, size);
    }
    expect_token(self, TOKEN_CLOSE_PAREN);
}

// workgroup = "workgroup" "(" expression { "," expression } ")"
static void parse_workgroup(parser *self, function *parsed) {
    if (!accept_word(self, "workgroup") || !expect_token(self, TOKEN_OPEN_PAREN))
        return;
    do {
        expression *size = parse_expression(self, BINDS_ASSIGNMENT);
        PUSH(self->job, parsed->workgroup, size);
    } while (!self->is_lost && accept_token(self, TOKEN_COMMA));
    expect_token(self, TOKEN_CLOSE_PAREN);
}

static bool defines(const module *self, const char *name) {
    return names_find(&self->functions_by_name, name) || names_find(&self->globals_by_name, name);
}

static void define(parser *self, name_table *table, const char *name, position at, void *meaning) {
    if (defines(self->module, name))
        report_error(self->job, at, "'%s' is already defined", name);
    else
        names_set(self->job, table, name, meaning);
}

void define_function(parser *self, function *parsed) {
    PUSH(self->job, self->module->functions, parsed);
    define(self, &self->module->functions_by_name, parsed->name, parsed->at, parsed);
}

void define_global(parser *self, declaration *parsed) {
    PUSH(self->job, self->module->globals, parsed);
    define(self, &self->module->globals_by_name, parsed->name, parsed->at, parsed);
}

// A prototype says nothing, since functions may be defined in any order.
static bool skip_prototype(parser *self) {
    const token *end = self->next;
    while (end->kind != TOKEN_END && end->kind != TOKEN_OPEN_BRACE && end->kind != TOKEN_SEMICOLON)
        end++;
    if (end->kind != TOKEN_SEMICOLON || end[-1].kind != TOKEN_CLOSE_PAREN)
        return false;
    self->next = end + 1;
    return true;
}

// function = specifiers name parameters [ shape ] [ workgroup ] block, or with those two the other way round
static void parse_function(parser *self, declaration specifiers) {
    if (skip_prototype(self))
        return;
    function *parsed = NEW(self->job, function);
    *parsed = (function){.at = self->next->at, .result = specifiers.type, .is_static = specifiers.is_static};
    parsed->name = expect_name(self, "the function's name");
    parse_parameters(self, parsed);
    parse_workgroup(self, parsed);
    parse_shape(self, parsed);
    if (parsed->workgroup.count == 0)
        parse_workgroup(self, parsed);
    if (!peek_is(self, TOKEN_OPEN_BRACE))
        syntax_error(self, "'{'");
    if (self->is_lost)
        return;
    parsed->body = parse_block(self);
    define_function(self, parsed);
}

// definition = function | specifiers declarators
static void parse_definition(parser *self) {
    self->variables = (name_table){0};
    declaration specifiers = parse_specifiers(self);
    if (self->is_lost)
        return;
    if (peek_is(self, TOKEN_NAME) && self->next[1].kind == TOKEN_OPEN_PAREN) {
        parse_function(self, specifiers);
        return;
    }
    declaration_list globals = {0};
    parse_declarators(self, specifiers, &globals);
    for (int i = 0; i < globals.count; i++)
        define_global(self, globals.items[i]);
}

// The expression form becomes a function that returns it. Its parameters are found once names have meanings.
static void parse_expression_form(parser *self) {
    function *parsed = NEW(self->job, function);
    *parsed = (function){.name = "expression", .at = self->next->at, .result.width = 1, .is_expression = true};
    parsed->body = new_statement(self, STATEMENT_RETURN);
    if (peek_is(self, TOKEN_RETURN))
        reject_here(self, "'return' is outside any function",
                    "an expression by itself is a kernel: leave 'return' out");
    parsed->body->value = parse_expression(self, BINDS_ASSIGNMENT);
    accept_token(self, TOKEN_SEMICOLON);
    if (!peek_is(self, TOKEN_END))
        syntax_error(self, "an operator or the end of the expression");
    PUSH(self->job, self->module->functions, parsed);
}

// Only a definition holds a return, or begins with a qualifier or with two names.
static bool holds_definitions(parser *self) {
    for (const token *next = self->next; next->kind != TOKEN_END; next++)
        if (next->kind == TOKEN_RETURN && next != self->next)
            return true;
    if (!peek_is(self, TOKEN_NAME))
        return starts_declaration(self);
    return self->next[1].kind == TOKEN_NAME && !advice_for(token_text(self, self->next + 1));
}

// A source in the GPU.js form has a function, and does not begin with a type and a name.
static bool is_in_script_form(compile_job *job, const char *source) {
    parser skimmer = {.job = job, .next = lex(job, source, 1, LEX_LOOSELY)};
    accept_token(&skimmer, TOKEN_CONST);
    type_name type;
    if (accept_type_name(&skimmer, &type) && peek_is(&skimmer, TOKEN_NAME))
        return false;
    while (!peek_is(&skimmer, TOKEN_END) && !peek_is(&skimmer, TOKEN_FUNCTION) && !peek_is(&skimmer, TOKEN_FAT_ARROW))
        skimmer.next++;
    return !peek_is(&skimmer, TOKEN_END);
}

// source = script | expression | { definition }
module *parse(compile_job *job, const char *source, int first_line) {
    parser self = {
        .job = job, .module = NEW(job, module), .is_script = first_line > 0 && is_in_script_form(job, source)};
    self.next = lex(job, source, first_line, self.is_script ? LEX_SCRIPT : LEX_C);
    if (self.is_script) {
        parse_script(&self);
        return self.module;
    }
    if (!peek_is(&self, TOKEN_END) && !holds_definitions(&self)) {
        parse_expression_form(&self);
        return self.module;
    }
    while (!peek_is(&self, TOKEN_END)) {
        if (accept_token(&self, TOKEN_SEMICOLON))
            continue;
        parse_definition(&self);
        if (self.is_lost)
            skip_past_definition(&self);
    }
    return self.module;
}

void module_add_helpers(compile_job *job, module *self, const module *helpers) {
    for (int i = 0; i < helpers->functions.count; i++) {
        function *helper = helpers->functions.items[i];
        if (helper->is_anonymous)
            report_error(job, helper->at, "a helper needs a name");
        else if (!defines(self, helper->name))
            names_set(job, &self->functions_by_name, helper->name, helper);
    }
    for (int i = 0; i < helpers->globals.count; i++) {
        declaration *global = helpers->globals.items[i];
        if (!defines(self, global->name))
            names_set(job, &self->globals_by_name, global->name, global);
    }
}
