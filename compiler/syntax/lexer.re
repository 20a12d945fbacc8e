// The lexer. re2c finds where each token ends, and the token table says what it is.
#include "compiler/syntax/token.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

const token_info token_table[TOKEN_KIND_COUNT] = {
#define TOKEN(id, spelling, infix, applies) {spelling, BINDS_##infix, TOKEN_##applies},
    TOKENS(TOKEN)
#undef TOKEN
};

typedef struct lexer {
    compile_job *job;
    const char *start, *end; // of the text just matched
    position at;             // of its start
    int line_step;
    lexing how;
    LIST(token) tokens;
} lexer;

static int matched_length(const lexer *self) {
    return (int)(self->end - self->start);
}

static void add(lexer *self, token_kind kind, literal number) {
    PUSH(self->job, self->tokens, (token){kind, self->at, self->start, matched_length(self), number});
}

static void add_word_or_punctuation(lexer *self) {
    size_t length = (size_t)matched_length(self);
    token_kind kind = TOKEN_NAME;
    int end = self->how == LEX_C ? TOKEN_KIND_COUNT : TOKEN_GOTO;
    for (int candidate = TOKEN_OPEN_PAREN; candidate < end; candidate++) {
        const char *spelling = token_table[candidate].spelling;
        if (spelling[0] == *self->start && strncmp(spelling, self->start, length) == 0 && spelling[length] == '\0')
            kind = (token_kind)candidate;
    }
    add(self, kind, (literal){0});
}

// As in C, the type is the first that holds the value, and only a suffix or another base makes it unsigned.
static void add_integer(lexer *self, int base, int prefix_length) {
    char *suffix;
    errno = 0;
    uint64_t value = strtoull(job_copy(self->job, self->start, (size_t)matched_length(self)) + prefix_length, &suffix, base);
    if (errno == ERANGE)
        report_error(self->job, self->at, "this number does not fit in 64 bits");
    bool is_unsigned = strpbrk(suffix, "uU") != NULL;
    bool is_long = strpbrk(suffix, "lL") != NULL;
    gpuc_dtype dtype = is_unsigned || value > INT64_MAX ? GPUC_U64 : GPUC_I64;
    if (!is_long && !is_unsigned && value <= INT32_MAX)
        dtype = GPUC_I32;
    else if (!is_long && (is_unsigned || base != 10) && value <= UINT32_MAX)
        dtype = GPUC_U32;
    add(self, TOKEN_NUMBER, (literal){{.bits = value}, dtype, false});
}

static void add_real(lexer *self) {
    char last = (char)(self->end[-1] | 0x20);
    scalar value = {.real = parse_portably(job_copy(self->job, self->start, (size_t)matched_length(self)))};
    gpuc_dtype dtype = last == 'f' ? GPUC_F32 : GPUC_F64;
    value = scalar_convert(value, GPUC_F64, dtype);
    if (isinf(value.real))
        report_warning(self->job, self->at, "this number is too large for a %s, and becomes INFINITY", dtypes[dtype].spelling);
    add(self, TOKEN_NUMBER, (literal){value, dtype, last != 'f' && last != 'l'});
}

// JavaScript has one kind of number. A base of 0 is for a decimal one.
static void add_script_number(lexer *self, int base, int prefix_length) {
    char *digits = job_copy(self->job, self->start, (size_t)matched_length(self));
    int count = 0;
    for (const char *next = self->start + prefix_length; next < self->end; next++)
        if (*next != '_')
            digits[count++] = *next;
    digits[count] = '\0';
    double value = base ? 0 : parse_portably(digits);
    for (int i = 0; base && i < count; i++)
        value = value * base + (digits[i] <= '9' ? digits[i] - '0' : (digits[i] | 0x20) - 'a' + 10);
    add(self, TOKEN_NUMBER, (literal){{.real = value}, GPUC_F64, true});
}

static void reject(lexer *self, const char *message) {
    if (self->how != LEX_LOOSELY)
        report_error(self->job, self->at, "%s", message);
}

static void add_malformed_number(lexer *self) {
    reject(self, job_format(self->job, "'%.*s' is not a number", matched_length(self), self->start));
    add(self, TOKEN_NUMBER, (literal){.dtype = GPUC_I32});
}

static void reject_directive(lexer *self) {
    report_error(self->job, self->at, "kernels have no preprocessor");
    report_hint(self->job, "math functions need no #include; for #define, write a file-scope const or a helper");
}

// The nearest token takes its place, so that the parser finds nothing more to report.
static void reject_as(lexer *self, token_kind kind, const char *hint) {
    if (self->how == LEX_LOOSELY)
        return;
    report_error(self->job, self->at, "kernels have no %.*s", matched_length(self), self->start);
    report_hint(self->job, "%s", hint);
    add(self, kind, (literal){.dtype = GPUC_I32});
}

static void reject_character(lexer *self) {
    unsigned char first = (unsigned char)*self->start;
    if (first < ' ' || first == 0x7F || (first >= 0x80 && matched_length(self) == 1))
        reject(self, job_format(self->job, "the byte 0x%02X cannot appear in a kernel", first));
    else
        reject(self, job_format(self->job, "'%.*s' cannot appear in a kernel", matched_length(self), self->start));
}

/*!rules:re2c:either_form
    re2c:define:YYCTYPE = "unsigned char";
    re2c:define:YYCURSOR = "self->end";
    re2c:define:YYMARKER = marker;
    re2c:yyfill:enable = 0;

    rest_of_line = [^\x00\r\n]*;
    comment_start = "/" "*" ([^\x00*] | "*"+ [^\x00*/])*;
    string_start = ["] ([^\x00"\\\r\n] | [\\] [^\x00\r\n])*;
    punctuation = [()[\]{};:.,?~] | [-+*/%&|^!=<>] "="? | ("<<" | ">>") "="? | "++" | "--" | "&&" | "||" | "...";

    [\x00]                       { self->end--; return false; }
    [ \t\v\f\r\n]+ | "\xC2\xA0"  { return true; }
    "//" rest_of_line            { return true; }
    comment_start "*"+ "/"       { return true; }
    comment_start "*"*           { reject(self, "this comment never ends"); return true; }
    punctuation                  { add_word_or_punctuation(self); return true; }
    string_start ["]             { add(self, TOKEN_STRING, (literal){0}); return true; }
    string_start                 { reject(self, "this string never ends"); return true; }
    *                            { reject_character(self); return true; }
*/

// Each of these matches one token, comment or run of space, and returns whether there is more.
static bool scan_c(lexer *self) {
    const char *marker = NULL;
    /*!local:re2c
        !use:either_form;

        digits = [0-9]+;
        hex_digits = [0-9a-fA-F]+;
        integer_suffix = ('u' ('l' | 'll')? | ('l' | 'll') 'u'?)?;
        exponent = [+-]? digits;
        fraction = digits "." digits? | "." digits;
        hex_fraction = hex_digits "."? | hex_digits? "." hex_digits;
        real = (fraction ('e' exponent)? | digits 'e' exponent | '0x' hex_fraction 'p' exponent) [fFlL]?;

        "#" rest_of_line                      { reject_directive(self); return true; }
        [a-zA-Z_] [a-zA-Z_0-9]* | "->"        { add_word_or_punctuation(self); return true; }
        "0" [0-7]+ integer_suffix             { add_integer(self, 8, 0); return true; }
        ("0" | [1-9] digits?) integer_suffix  { add_integer(self, 10, 0); return true; }
        '0x' hex_digits integer_suffix        { add_integer(self, 16, 2); return true; }
        '0b' [01]+ integer_suffix             { add_integer(self, 2, 2); return true; }
        real                                  { add_real(self); return true; }
        "."? [0-9] [0-9a-zA-Z_.]*             { add_malformed_number(self); return true; }
        [=!] "=="                             { reject_as(self, TOKEN_EQUAL, "write == or !="); return true; }
        ">>>"                                 { reject_as(self, TOKEN_SHIFT_RIGHT, "write (uint)x >> n"); return true; }
        "'" [\\]? [ -~] "'"                   { reject_as(self, TOKEN_NUMBER, "write the character's code"); return true; }
        [\xC2-\xF4] [\x80-\xBF]{1,3}          { reject_character(self); return true; }
    */
}

// A name may hold any character past Latin-1's signs, except the punctuation and symbols from U+2000 to U+2FFF.
static bool scan_script(lexer *self) {
    const char *marker = NULL;
    /*!local:re2c
        !use:either_form;

        letter = [a-zA-Z_$] | [\xC3-\xE1\xE3-\xF4] [\x80-\xBF]{1,3};
        digits = [0-9]+ ("_" [0-9]+)*;
        decimal = (digits ("." digits?)? | "." digits) ('e' [+-]? digits)?;
        quoted_start = ['] ([^\x00'\\\r\n] | [\\] [^\x00\r\n])*;
        template_start = [`] ([^\x00`\\] | [\\] [^\x00])*;

        letter (letter | [0-9])*                { add_word_or_punctuation(self); return true; }
        ("**" | ">>>") "="? | "=>"              { add_word_or_punctuation(self); return true; }
        "==="                                   { add(self, TOKEN_EQUAL, (literal){0}); return true; }
        "!=="                                   { add(self, TOKEN_NOT_EQUAL, (literal){0}); return true; }
        "0" [0-7]+                              { add_script_number(self, 8, 1); return true; }
        '0o' [0-7] [0-7_]*                      { add_script_number(self, 8, 2); return true; }
        '0x' [0-9a-fA-F] [0-9a-fA-F_]*          { add_script_number(self, 16, 2); return true; }
        '0b' [01] [01_]*                        { add_script_number(self, 2, 2); return true; }
        decimal                                 { add_script_number(self, 0, 0); return true; }
        decimal [a-zA-Z_$] [0-9a-zA-Z_$]*       { add_malformed_number(self); return true; }
        quoted_start ['] | template_start [`]   { add(self, TOKEN_STRING, (literal){0}); return true; }
        quoted_start | template_start           { reject(self, "this string never ends"); return true; }
        "??"                                    { reject_as(self, TOKEN_OR, "no value is ever undefined here; write ||, or leave it out"); return true; }
        ("&&" | "||" | "??") "="                { reject_as(self, TOKEN_ASSIGN, "write it out, as in a = a || b"); return true; }
        "#" rest_of_line                        { reject(self, "kernels have no preprocessor"); return true; }
        [\xC2\xE2] [\x80-\xBF]{1,2}             { reject_character(self); return true; }
    */
}

static void step_past_match(lexer *self) {
    for (; self->start < self->end; self->start++) {
        char byte = *self->start;
        if (byte == '\n' || (byte == '\r' && self->start[1] != '\n'))
            self->at = (position){self->at.line + self->line_step, 1};
        else if ((byte & 0xC0) != 0x80)
            self->at.column++;
    }
}

token *lex(compile_job *job, const char *source, int first_line, lexing how) {
    if (strncmp(source, "\xEF\xBB\xBF", 3) == 0)
        source += 3;
    int line_step = first_line < 0 ? -1 : 1;
    lexer self = {.job = job, .start = source, .end = source, .at = {first_line, 1}, .line_step = line_step, .how = how};
    while (how == LEX_C ? scan_c(&self) : scan_script(&self))
        step_past_match(&self);
    add(&self, TOKEN_END, (literal){0});
    return self.tokens.items;
}
