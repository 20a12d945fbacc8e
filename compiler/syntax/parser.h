// What the parser's files share.
#ifndef COMPILER_SYNTAX_PARSER_H
#define COMPILER_SYNTAX_PARSER_H

#include "compiler/syntax/ast.h"

typedef struct parser {
    compile_job *job;
    module *module;
    const token *next;
    int nesting;
    bool is_lost;         // since the last syntax error, so further ones would be noise
    name_table variables; // declared so far in this function: they hide the types that share their names
} parser;

// parser.c
bool peek_is(const parser *self, token_kind kind);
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
expression *parse_expression(parser *self, precedence weakest);
expression *parse_initialiser(parser *self);

// parse_statement.c
bool starts_declaration(parser *self);
declaration parse_specifiers(parser *self);
declaration *parse_declarator(parser *self, declaration specifiers);
void parse_declarators(parser *self, declaration specifiers, declaration_list *list);
statement *new_statement(parser *self, statement_kind kind);
statement *parse_block(parser *self);
void skip_past_statement(parser *self);

#endif
