// The syntax tree: what was written, with no meaning attached. It is never changed once parsed, so one tree serves
// every specialisation of a kernel.
#ifndef COMPILER_SYNTAX_AST_H
#define COMPILER_SYNTAX_AST_H

#include "compiler/names.h"
#include "compiler/syntax/token.h"

// A type without its array dimensions.
typedef struct type_name {
    gpuc_dtype element; // GPUC_DTYPE_AUTO for `auto` and `void`
    int width;          // 1, or 2 to 4 for a vector
    bool is_void;
} type_name;

typedef enum expression_kind {
    EXPRESSION_ERROR, // already reported
    EXPRESSION_LITERAL,
    EXPRESSION_STRING,
    EXPRESSION_NAME,
    EXPRESSION_THIS,
    EXPRESSION_FIELD,  // operand.name
    EXPRESSION_INDEX,  // operand[operand]
    EXPRESSION_CALL,   // name(operands)
    EXPRESSION_METHOD, // operand.name(operands)
    EXPRESSION_CAST,   // (type)operand, and the constructor type(operands)
    EXPRESSION_PREFIX,
    EXPRESSION_POSTFIX,
    EXPRESSION_INFIX,
    EXPRESSION_CHOICE, // operand ? operand : operand
    EXPRESSION_BRACES, // {operands}

    // In the GPU.js form alone.
    EXPRESSION_ARRAY, // [operands]
    EXPRESSION_FUNCTION,
    EXPRESSION_UNDEFINED, // also a hole in an array, and `void operand`
} expression_kind;

typedef struct expression expression;
typedef LIST(expression *) expression_list;

struct expression {
    expression_kind kind;
    position at;
    const char *start, *end; // its text, for messages
    bool is_bracketed;
    expression_list operands;
    const char *name; // also a string's contents
    token_kind symbol;
    literal number;
    type_name type;
    struct function *function;
};

// A parameter or a variable.
typedef struct declaration {
    const char *name;
    position at;
    type_name type;
    bool is_const, is_static, is_out, is_shared;
    bool has_leading_axes;      // it begins with [...]
    expression_list dimensions; // NULL for []
    expression *initial;
    bool is_script, is_var;
    bool is_hoisted; // it was declared where its function begins, so this only assigns
} declaration;

typedef LIST(declaration *) declaration_list;

typedef enum statement_kind {
    STATEMENT_BLOCK,
    STATEMENT_DECLARATION,
    STATEMENT_EXPRESSION,
    STATEMENT_IF,
    STATEMENT_LOOP,
    STATEMENT_SWITCH,
    STATEMENT_CASE,
    STATEMENT_BREAK,
    STATEMENT_CONTINUE,
    STATEMENT_RETURN,
} statement_kind;

typedef struct statement statement;

// Any part that the source leaves out is NULL.
struct statement {
    statement_kind kind;
    position at;
    expression *value; // the expression, condition, subject, label or result
    declaration_list declarations;
    LIST(statement *) children;  // a block's or a case's statements; a switch's cases
    statement *body, *otherwise; // of a loop or an if
    statement *setup;            // for (setup; value; step)
    expression *step;
    bool tests_last; // do ... while
};

typedef struct function {
    const char *name;
    position at;
    type_name result;
    bool is_static;
    declaration_list parameters;
    bool has_shape, shape_has_leading_axes;
    expression_list shape;
    expression_list workgroup; // empty unless it chooses one
    statement *body;
    bool is_expression; // the whole source was one expression, and its free names are the parameters

    // In the GPU.js form.
    bool is_script, is_anonymous;
    name_table own_names; // of its parameters and variables

    // A native function has no body.
    const char *glsl; // the source that defines it
    position glsl_at;
    const char *obstacle; // what in its header keeps kernels from calling it
} function;

typedef struct module {
    LIST(function *) functions;
    declaration_list globals;
    name_table functions_by_name, globals_by_name;
    bool has_gaps; // syntax errors swallowed some declarations, so a name that is not found may be no mistake
} module;

// Reports syntax errors and carries on, so the tree can still be checked. The source's lines are numbered from
// `first_line`, and downward if that is negative.
module *parse(compile_job *job, const char *source, int first_line);

// The functions that a source in GLSL defines. Only their headers are read.
module *parse_native(compile_job *job, const char *glsl, int first_line);

// Gives a module the definitions of another as helpers, except those whose names it has already.
void module_add_helpers(compile_job *job, module *self, const module *helpers);

#endif
