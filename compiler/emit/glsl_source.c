// GLSL is read only as far as to tell which words declare what. Whether it is valid is left to its compiler.
#include "compiler/emit/glsl_source.h"

#include "compiler/names.h"

#include <string.h>

typedef enum word_role {
    ROLE_NONE,
    ROLE_GLOBAL, // it declares a name at the top level, or in a block of the shader's interface
    ROLE_FIELD,  // it declares or selects a struct's field, or is a swizzle
    ROLE_MACRO,  // it is defined as one
} word_role;

// A name, a number or one other character.
typedef struct word {
    const char *start, *text;
    position at;
    bool is_name, is_in_directive;
    bool begins_variable; // it is the first of a declaration of global variables that lacks `const`
    word_role role;
} word;

struct glsl_source {
    compile_job *job;
    const char *text;
    int first_line;
    LIST(word) words;
    LIST(word *) code; // those outside directives, and then an empty one
    name_table renamed;
};

static bool is(const word *which, const char *spelling) {
    return strcmp(which->text, spelling) == 0;
}

static bool begins_with(const word *which, const char *prefix) {
    return strncmp(which->text, prefix, strlen(prefix)) == 0;
}

// ---- Words

static size_t line_break_length(const char *next) {
    return next[0] == '\r' && next[1] == '\n' ? 2 : next[0] == '\r' || next[0] == '\n';
}

// The length of the comment, blank or joined line break that starts here, or 0.
static size_t gap_length(const char *next) {
    if (next[0] == '/' && next[1] == '/')
        return strcspn(next, "\r\n");
    if (next[0] == '/' && next[1] == '*') {
        const char *end = strstr(next + 2, "*/");
        return end ? (size_t)(end + 2 - next) : strlen(next);
    }
    return next[0] == '\\' && line_break_length(next + 1) ? 1 + line_break_length(next + 1) : strspn(next, " \t\v\f");
}

static position position_after(position at, const char *next, size_t length) {
    for (size_t i = 0; i < length; i++) {
        if (line_break_length(next + i) == 1)
            at = (position){at.line + 1, 1};
        else if ((next[i] & 0xC0) != 0x80)
            at.column++;
    }
    return at;
}

static void find_words(glsl_source *self) {
    position at = {self->first_line, 1};
    bool is_in_directive = false;
    size_t length;
    for (const char *next = self->text; *next; at = position_after(at, next, length), next += length) {
        is_in_directive = *next == '#' || (is_in_directive && !line_break_length(next));
        length = line_break_length(next) + gap_length(next);
        if (length > 0)
            continue;
        length = strspn(next, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_0123456789");
        word found = {
            .start = next, .at = at, .is_name = length > 0 && *next > '9', .is_in_directive = is_in_directive};
        length += length == 0;
        found.text = job_copy(self->job, next, length);
        const word *last = self->words.count > 0 ? &self->words.items[self->words.count - 1] : &found;
        if (found.is_name && is(last, "."))
            found.role = ROLE_FIELD;
        else if (self->words.count > 1 && is(last, "define") && is(last - 1, "#"))
            found.role = ROLE_MACRO;
        PUSH(self->job, self->words, found);
    }
}

// ---- Declarations

static bool opens(const word *which) {
    return which->text[0] && strchr("([{", which->text[0]);
}

// The place of the next word, or of the one after the brackets if this one opens some.
static int place_after(const glsl_source *self, int place) {
    int depth = 0;
    do {
        const word *next = self->code.items[place];
        if (!next->text[0])
            break;
        depth += opens(next) - (strchr(")]}", next->text[0]) != NULL);
        place++;
    } while (depth > 0);
    return place;
}

// A name that is declared follows a type or a comma, and no other name follows it.
static bool is_declared(const glsl_source *self, int place) {
    const word *before = self->code.items[place - 1];
    int after = place + 1;
    while (is(self->code.items[after], "["))
        after = place_after(self, after);
    return self->code.items[place]->is_name && !self->code.items[after]->is_name &&
           (before->is_name || strchr(",]}", before->text[0]));
}

static void mark_declarations(glsl_source *self, int place, int end, word_role role, bool is_top_level);

// Gives the place after the declaration or the function that starts here.
static int mark_declaration(glsl_source *self, int start, int end, word_role role, bool is_top_level) {
    word **code = self->code.items;
    bool is_initialiser = false;
    bool is_constant = false;
    bool is_struct = false;
    for (int place = start; place < end; place = place_after(self, place)) {
        word *next = code[place];
        if (is(next, ";") || (is(next, "{") && place > start && is(code[place - 1], ")")))
            return place_after(self, place);
        is_initialiser = is(next, "=") || (is_initialiser && !is(next, ","));
        is_constant |= is(next, "const");
        is_struct |= is(next, "struct");
        if (is_initialiser || place == start || is(code[start], "precision"))
            continue;
        if (is(next, "{") && is_top_level) {
            mark_declarations(self, place + 1, place_after(self, place), is_struct ? ROLE_FIELD : role, false);
        } else if (is_declared(self, place)) {
            next->role = role;
            code[start]->begins_variable |= is_top_level && !is_constant && !strchr("({", code[place + 1]->text[0]);
        }
    }
    return end;
}

static void mark_declarations(glsl_source *self, int place, int end, word_role role, bool is_top_level) {
    while (place < end)
        place = mark_declaration(self, place, end, role, is_top_level);
}

glsl_source *glsl_source_read(compile_job *job, const char *glsl, int first_line) {
    glsl_source *self = NEW(job, glsl_source);
    *self = (glsl_source){.job = job, .text = glsl, .first_line = first_line};
    if (strncmp(glsl, "\xEF\xBB\xBF", 3) == 0)
        self->text += 3;
    find_words(self);
    for (int i = 0; i < self->words.count; i++)
        if (!self->words.items[i].is_in_directive)
            PUSH(job, self->code, &self->words.items[i]);
    word *last = NEW(job, word);
    last->text = "";
    PUSH(job, self->code, last);
    mark_declarations(self, 0, self->code.count - 1, ROLE_GLOBAL, true);
    return self;
}

// ---- Questions

static bool is_impure(const word *which) {
    static const char *const words[] = {"layout", "uniform", "buffer", "shared", "barrier", "groupMemoryBarrier"};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (is(which, words[i]))
            return true;
    return begins_with(which, "gl_") || begins_with(which, "memoryBarrier");
}

// GLSL's compiler misses a body only once the function is called.
static void require_bodies(const glsl_source *self) {
    name_table defined = {0};
    for (int pass = 0; pass < 2; pass++) {
        for (int i = 0; i + 1 < self->code.count; i++) {
            word *name = self->code.items[i];
            if (name->role != ROLE_GLOBAL || !is(self->code.items[i + 1], "("))
                continue;
            if (pass == 0 && is(self->code.items[place_after(self, i + 1)], "{"))
                names_set(self->job, &defined, name->text, name);
            else if (pass == 1 && !names_find(&defined, name->text))
                report_error(self->job, name->at, "'%s' is declared, but this source does not define it", name->text);
        }
    }
}

// GLSL's compiler recurses along a chain of operators, and would run out of stack.
static void require_short_statements(const glsl_source *self) {
    int operators = 0;
    for (int i = 1; i < self->words.count; i++) {
        const word *next = &self->words.items[i];
        bool is_infix = !strchr("(,={", next[-1].text[0]) && strchr("+-*/%<>&|^=?[", next->text[0]);
        operators = is(next, ";") ? 0 : operators + (is_infix || next->role == ROLE_FIELD);
        if (operators == MAX_TREE_DEPTH + 1) {
            report_error(self->job, next->at, "this statement has more than the limit of %d operators", MAX_TREE_DEPTH);
            return;
        }
    }
}

void glsl_source_check(const glsl_source *self) {
    for (int i = 0; i < self->words.count; i++) {
        const word *next = &self->words.items[i];
        if (i > 0 && is(next - 1, "#") && (is(next, "extension") || is(next, "version") || is(next, "pragma"))) {
            report_error(self->job, next->at, "native functions are plain GLSL 4.50, and take no #%s", next->text);
        } else if (is_impure(next)) {
            report_error(self->job, next->at,
                         "a native function computes only from its arguments, so it cannot use '%s'", next->text);
            report_hint(self->job, "pass what it needs from the kernel");
        }
    }
    require_bodies(self);
    require_short_statements(self);
}

bool glsl_source_has_loop(const glsl_source *self) {
    for (int i = 0; i < self->words.count; i++)
        if (is(&self->words.items[i], "for") || is(&self->words.items[i], "while"))
            return true;
    return false;
}

bool glsl_source_has_double(const glsl_source *self) {
    for (int i = 0; i < self->words.count; i++) {
        const word *next = &self->words.items[i];
        if (is(next, "double") || begins_with(next, "dvec") || begins_with(next, "dmat"))
            return true;
    }
    return false;
}

// A message about the end of the text points at its last word.
position glsl_source_locate(const glsl_source *self, int line, const char *message) {
    position found = {self->first_line, 1};
    int wanted = self->first_line + line - 1;
    for (int i = 0; i < self->words.count && self->words.items[i].at.line <= wanted; i++) {
        const word *next = &self->words.items[i];
        if (next->at.line == wanted && strstr(message, job_format(self->job, "'%s'", next->text)))
            return next->at;
        if (i == 0 || found.line < wanted)
            found = next->at;
    }
    return found;
}

// ---- Pasting

static void rename_clashes(glsl_source *self, const char *shader_text) {
    const glsl_source *shader = glsl_source_read(self->job, shader_text, 1);
    name_table taken = {0};
    for (int i = 0; i < shader->words.count; i++)
        if (shader->words.items[i].role == ROLE_GLOBAL)
            names_set(self->job, &taken, shader->words.items[i].text, &shader->words.items[i]);
    int serial = 0;
    for (int i = 0; i < self->words.count; i++) {
        const char *name = self->words.items[i].text;
        if (self->words.items[i].role != ROLE_GLOBAL || !names_find(&taken, name) || names_find(&self->renamed, name))
            continue;
        const char *fresh;
        do
            fresh = job_format(self->job, "%.64sRenamed%d", name, ++serial);
        while (strstr(shader_text, fresh) || strstr(self->text, fresh));
        names_set(self->job, &self->renamed, name, job_copy(self->job, fresh, strlen(fresh)));
    }
}

const char *glsl_source_name(const glsl_source *self, const char *name) {
    const char *changed = names_find(&self->renamed, name);
    return changed ? changed : name;
}

void glsl_source_paste(glsl_source *self) {
    const char *shader = job_take_scratch(self->job);
    rename_clashes(self, shader);
    text *out = &self->job->scratch;
    text_add(out, shader);
    text_add(out, "\n#line 1\n");
    const char *copied = self->text;
    for (int i = 0; i < self->words.count; i++) {
        const word *next = &self->words.items[i];
        text_append(out, copied, (size_t)(next->start - copied));
        text_add(out, next->begins_variable ? "const " : "");
        text_add(out, next->role == ROLE_FIELD ? next->text : glsl_source_name(self, next->text));
        copied = next->start + strlen(next->text);
    }
    text_add(out, copied);
    text_add(out, "\n\n");
    for (int i = 0; i < self->words.count; i++)
        if (self->words.items[i].role == ROLE_MACRO)
            text_format(out, "#undef %s\n", glsl_source_name(self, self->words.items[i].text));
}
