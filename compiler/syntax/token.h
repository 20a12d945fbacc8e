// Tokens, and the lexer that makes them.
#ifndef COMPILER_SYNTAX_TOKEN_H
#define COMPILER_SYNTAX_TOKEN_H

#include "compiler/job.h"
#include "support/dtype.h"

typedef enum precedence {
    BINDS_NOTHING,
    BINDS_COMMA,
    BINDS_ASSIGNMENT,
    BINDS_CHOICE,
    BINDS_OR,
    BINDS_AND,
    BINDS_BIT_OR,
    BINDS_BIT_XOR,
    BINDS_BIT_AND,
    BINDS_EQUALITY,
    BINDS_ORDER,
    BINDS_SHIFT,
    BINDS_SUM,
    BINDS_PRODUCT,
    BINDS_POWER,
    BINDS_PREFIX,
} precedence;

// Type names are ordinary names, so that `int half = n / 2` means what its author thinks.
// clang-format off
//    id                spelling    as an infix    what it applies, if it assigns
#define TOKENS(TOKEN)                                           \
    TOKEN(END,          "the end of the source", NOTHING, END)  \
    TOKEN(NAME,         "a name",   NOTHING,       END)         \
    TOKEN(NUMBER,       "a number", NOTHING,       END)         \
    TOKEN(STRING,       "a string", NOTHING,       END)         \
    TOKEN(OPEN_PAREN,   "(",        NOTHING,       END)         \
    TOKEN(CLOSE_PAREN,  ")",        NOTHING,       END)         \
    TOKEN(OPEN_SQUARE,  "[",        NOTHING,       END)         \
    TOKEN(CLOSE_SQUARE, "]",        NOTHING,       END)         \
    TOKEN(OPEN_BRACE,   "{",        NOTHING,       END)         \
    TOKEN(CLOSE_BRACE,  "}",        NOTHING,       END)         \
    TOKEN(SEMICOLON,    ";",        NOTHING,       END)         \
    TOKEN(COLON,        ":",        NOTHING,       END)         \
    TOKEN(DOT,          ".",        NOTHING,       END)         \
    TOKEN(ARROW,        "->",       NOTHING,       END)         \
    TOKEN(ELLIPSIS,     "...",      NOTHING,       END)         \
    TOKEN(NOT,          "!",        NOTHING,       END)         \
    TOKEN(TILDE,        "~",        NOTHING,       END)         \
    TOKEN(INCREMENT,    "++",       NOTHING,       PLUS)        \
    TOKEN(DECREMENT,    "--",       NOTHING,       MINUS)       \
    TOKEN(COMMA,        ",",        COMMA,         END)         \
    TOKEN(ASSIGN,       "=",        ASSIGNMENT,    END)         \
    TOKEN(PLUS_ASSIGN,  "+=",       ASSIGNMENT,    PLUS)        \
    TOKEN(MINUS_ASSIGN, "-=",       ASSIGNMENT,    MINUS)       \
    TOKEN(STAR_ASSIGN,  "*=",       ASSIGNMENT,    STAR)        \
    TOKEN(SLASH_ASSIGN, "/=",       ASSIGNMENT,    SLASH)       \
    TOKEN(REM_ASSIGN,   "%=",       ASSIGNMENT,    PERCENT)     \
    TOKEN(AND_ASSIGN,   "&=",       ASSIGNMENT,    AMPERSAND)   \
    TOKEN(OR_ASSIGN,    "|=",       ASSIGNMENT,    BAR)         \
    TOKEN(XOR_ASSIGN,   "^=",       ASSIGNMENT,    CARET)       \
    TOKEN(LEFT_ASSIGN,  "<<=",      ASSIGNMENT,    SHIFT_LEFT)  \
    TOKEN(RIGHT_ASSIGN, ">>=",      ASSIGNMENT,    SHIFT_RIGHT) \
    TOKEN(QUESTION,     "?",        CHOICE,        END)         \
    TOKEN(OR,           "||",       OR,            END)         \
    TOKEN(AND,          "&&",       AND,           END)         \
    TOKEN(BAR,          "|",        BIT_OR,        END)         \
    TOKEN(CARET,        "^",        BIT_XOR,       END)         \
    TOKEN(AMPERSAND,    "&",        BIT_AND,       END)         \
    TOKEN(EQUAL,        "==",       EQUALITY,      END)         \
    TOKEN(NOT_EQUAL,    "!=",       EQUALITY,      END)         \
    TOKEN(LESS,         "<",        ORDER,         END)         \
    TOKEN(AT_MOST,      "<=",       ORDER,         END)         \
    TOKEN(GREATER,      ">",        ORDER,         END)         \
    TOKEN(AT_LEAST,     ">=",       ORDER,         END)         \
    TOKEN(SHIFT_LEFT,   "<<",       SHIFT,         END)         \
    TOKEN(SHIFT_RIGHT,  ">>",       SHIFT,         END)         \
    TOKEN(PLUS,         "+",        SUM,           END)         \
    TOKEN(MINUS,        "-",        SUM,           END)         \
    TOKEN(STAR,         "*",        PRODUCT,       END)         \
    TOKEN(SLASH,        "/",        PRODUCT,       END)         \
    TOKEN(PERCENT,      "%",        PRODUCT,       END)         \
    TOKEN(POWER,        "**",       POWER,         END)         \
    TOKEN(POWER_ASSIGN, "**=",      ASSIGNMENT,    POWER)       \
    TOKEN(ZERO_FILL,    ">>>",      SHIFT,         END)         \
    TOKEN(FILL_ASSIGN,  ">>>=",     ASSIGNMENT,    ZERO_FILL)   \
    TOKEN(FAT_ARROW,    "=>",       NOTHING,       END)         \
    TOKEN(BREAK,        "break",    NOTHING,       END)         \
    TOKEN(CASE,         "case",     NOTHING,       END)         \
    TOKEN(CONST,        "const",    NOTHING,       END)         \
    TOKEN(CONTINUE,     "continue", NOTHING,       END)         \
    TOKEN(DEFAULT,      "default",  NOTHING,       END)         \
    TOKEN(DO,           "do",       NOTHING,       END)         \
    TOKEN(ELSE,         "else",     NOTHING,       END)         \
    TOKEN(FALSE,        "false",    NOTHING,       END)         \
    TOKEN(FOR,          "for",      NOTHING,       END)         \
    TOKEN(FUNCTION,     "function", NOTHING,       END)         \
    TOKEN(IF,           "if",       NOTHING,       END)         \
    TOKEN(RETURN,       "return",   NOTHING,       END)         \
    TOKEN(SWITCH,       "switch",   NOTHING,       END)         \
    TOKEN(THIS,         "this",     NOTHING,       END)         \
    TOKEN(TRUE,         "true",     NOTHING,       END)         \
    TOKEN(WHILE,        "while",    NOTHING,       END)         \
    /* These are names in the GPU.js form. */                   \
    TOKEN(GOTO,         "goto",     NOTHING,       END)         \
    TOKEN(INLINE,       "inline",   NOTHING,       END)         \
    TOKEN(STATIC,       "static",   NOTHING,       END)         \
    TOKEN(STRUCT,       "struct",   NOTHING,       END)         \
    TOKEN(TYPEDEF,      "typedef",  NOTHING,       END)

typedef enum token_kind {
#define TOKEN(id, spelling, infix, applies) TOKEN_##id,
    TOKENS(TOKEN)
#undef TOKEN
    TOKEN_KIND_COUNT
} token_kind;
// clang-format on

typedef struct token_info {
    const char *spelling;
    precedence infix;
    token_kind applies;
} token_info;

extern const token_info token_table[TOKEN_KIND_COUNT];

typedef struct literal {
    scalar value;
    gpuc_dtype dtype;
    bool is_adaptive; // written like 0.5: a float, but held as a double in case it meets one
} literal;

typedef struct token {
    token_kind kind;
    position at;
    const char *start; // in the source
    int length;
    literal number;
} token;

typedef enum lexing {
    LEX_C,
    LEX_SCRIPT,  // the GPU.js form
    LEX_LOOSELY, // the same, with nothing reported: to tell the forms apart, and to skim GLSL
} lexing;

// The source's tokens, ending in TOKEN_END. What is not a token is reported and left out.
token *lex(compile_job *job, const char *source, int first_line, lexing how);

#endif
