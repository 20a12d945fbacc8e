// What the parser's files share.
#ifndef COMPILER_SYNTAX_PARSER_H
#define COMPILER_SYNTAX_PARSER_H

#include "compiler/syntax/ast.h"

typedef struct parser {
    compile_job *job;
    module *module;
    const token *next;
    int nesting, hidden_count;
    bool is_script;       // the source is in the GPU.js form
    bool is_lost;         // since the last syntax error, so further ones would be noise
    name_table variables; // declared so far in this function: they hide the types that share their names
} parser;

// parser.c
bool peek_is(const parser *self, token_kind kind);
bool peek_is_word(const parser *self, const char *word);
bool is_on_new_line(const parser *self);
bool accept_token(parser *self, token_kind kind);
bool accept_word(parser *self, const char *word);
bool expect_token(parser *self, token_kind kind);
const char *expect_name(parser *self, const char *purpose);
char *token_text(parser *self, const token *which);
void syntax_error(parser *self, const char *expected);
void reject_here(parser *self, const char *message, const char *hint);
void enter_nesting(parser *self);
void define_function(parser *self, function *parsed);
void define_global(parser *self, declaration *parsed);

// parse_type.c
bool accept_type_name(parser *self, type_name *type);

// parse_expression.c
expression *new_expression(parser *self, expression_kind kind);
expression *finish_expression(parser *self, expression *parsed);
const char *string_contents(parser *self, const token *string);
expression *parse_expression(parser *self, precedence weakest);
expression *parse_initialiser(parser *self);

// parse_declaration.c
bool starts_declaration(parser *self);
declaration parse_specifiers(parser *self);
declaration *parse_declarator(parser *self, declaration specifiers);
void parse_declarators(parser *self, declaration specifiers, declaration_list *list);

// parse_statement.c
statement *new_statement(parser *self, statement_kind kind);
statement *parse_block(parser *self);
void skip_past_definition(parser *self);

// parse_script.c
void parse_script(parser *self);
bool starts_script_declaration(parser *self);
void parse_script_declaration(parser *self, declaration_list *list);
expression *parse_function_value(parser *self);

// parse_script_expression.c
const token *past_brackets(const token *open); // or past that one token, if it opens nothing
expression *parse_script_primary(parser *self);
expression *call_of_bracketed(parser *self, const expression *callee);

// hoist.c: adds the variables that must be hoisted to `opening`.
void hoist_variables(compile_job *job, const function *holder, statement *opening);

#endif
