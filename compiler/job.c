#include "compiler/job.h"

#include "support/float_mode.h"

#include <stdlib.h>
#include <string.h>

void *job_allocate(compile_job *self, size_t count, size_t size) {
    void *memory = arena_allocate(&self->memory, count, size);
    if (!memory)
        job_abandon(self, GPUC_ERROR_OUT_OF_MEMORY);
    return memory;
}

void *job_grow(compile_job *self, void *items, int count, int *capacity, size_t size) {
    if (count < *capacity)
        return items;
    *capacity = 2 * count + 2;
    void *grown = job_allocate(self, (size_t)*capacity, size);
    return count > 0 ? memcpy(grown, items, (size_t)count * size) : grown;
}

char *job_copy(compile_job *self, const void *bytes, size_t size) {
    return memcpy(job_allocate(self, size + 1, 1), bytes, size);
}

PRINTF_LIKE(2, 0) static const char *format_list(compile_job *self, const char *format, va_list arguments) {
    char formatted[1024];
    format_portably(formatted, sizeof formatted, format, arguments);
    return job_copy(self, formatted, strlen(formatted));
}

#define FORMAT_ARGUMENTS(self, format, result)           \
    do {                                                 \
        va_list arguments;                               \
        va_start(arguments, format);                     \
        (result) = format_list(self, format, arguments); \
        va_end(arguments);                               \
    } while (0)

const char *job_format(compile_job *self, const char *format, ...) {
    const char *result;
    FORMAT_ARGUMENTS(self, format, result);
    return result;
}

const char *job_take_scratch(compile_job *self) {
    if (self->scratch.failed)
        job_abandon(self, GPUC_ERROR_OUT_OF_MEMORY);
    const char *taken = job_copy(self, text_string(&self->scratch), self->scratch.length);
    text_free(&self->scratch);
    return taken;
}

// ---- Showing diagnostics

static bool continues_character(char byte) {
    return (byte & 0xC0) == 0x80;
}

static const char *skip_characters(const char *next, const char *end, int count) {
    for (; count > 0 && next < end; count--)
        do
            next++;
        while (next < end && continues_character(*next));
    return next;
}

// Shows a window of the line, because minified or generated source can be one very long line.
static void render_excerpt(text *out, const char *source, position at) {
    enum {
        BEFORE = 100,
        AFTER = 60
    };
    const char *line = strncmp(source, "\xEF\xBB\xBF", 3) == 0 ? source + 3 : source;
    for (int number = 1; number < at.line && *line; number++) {
        line += strcspn(line, "\r\n");
        line += line[0] == '\r' && line[1] == '\n' ? 2 : line[0] != '\0';
    }
    const char *line_end = line + strcspn(line, "\r\n");
    const char *start = skip_characters(line, line_end, at.column - BEFORE);
    const char *caret = skip_characters(line, line_end, at.column - 1);
    const char *end = skip_characters(caret, line_end, AFTER);
    text_format(out, "\n    %.*s\n    ", (int)(end - start), start);
    for (const char *next = start; next < caret; next++)
        if (!continues_character(*next))
            text_add(out, *next == '\t' ? "\t" : " ");
    text_add(out, "^");
}

void render_diagnostic(text *out, const source_text *sources, const diagnostic *report) {
    source_line line = source_find_line(sources, report->at.line);
    position at = {line.number, report->at.column};
    if (at.line != 0)
        text_format(out, "%s:%d:%d: %s: ", at.line > 0 ? line.source->file : "<prelude>", abs(at.line), at.column,
                    report->is_error ? "error" : "warning");
    text_add(out, report->message);
    if (at.line > 0)
        render_excerpt(out, line.source->text, at);
    if (report->hint)
        text_format(out, "\n    hint: %s", report->hint);
}

static int compare_places(const void *left, const void *right) {
    position a = ((const diagnostic *)left)->at;
    position b = ((const diagnostic *)right)->at;
    return a.line != b.line ? a.line - b.line : a.column - b.column;
}

// Writes the errors, or else the warnings, to `scratch` in source order. Returns where the first one is.
static position render_all(compile_job *self, bool errors) {
    position first = {0};
    text_free(&self->scratch);
    if (self->diagnostics.count > 0)
        qsort(self->diagnostics.items, (size_t)self->diagnostics.count, sizeof(diagnostic), compare_places);
    for (int i = 0; i < self->diagnostics.count; i++) {
        const diagnostic *report = &self->diagnostics.items[i];
        if (report->is_error != errors)
            continue;
        if (self->scratch.length > 0)
            text_add(&self->scratch, "\n");
        else
            first = report->at;
        render_diagnostic(&self->scratch, &self->source, report);
    }
    return first;
}

const char *job_warnings(compile_job *self) {
    render_all(self, false);
    return job_take_scratch(self);
}

// ---- Reporting and stopping

noreturn void job_abandon(compile_job *self, gpuc_status status) {
    self->status = status;
    longjmp(self->escape, 1);
}

noreturn void job_stop_with(compile_job *self, gpuc_status status) {
    position first = render_all(self, true);
    if (self->error_count == MAX_ERRORS)
        text_format(&self->scratch, "\nstopped after %d errors", MAX_ERRORS);
    if (self->scratch.failed)
        job_abandon(self, GPUC_ERROR_OUT_OF_MEMORY);
    fail(status, "%s", self->scratch.data);
    source_line line = source_find_line(&self->source, first.line);
    if (first.line > 0)
        fail_locate(line.source->file, line.number, first.column);
    job_abandon(self, status);
}

void job_stop_on_errors(compile_job *self) {
    if (self->error_count > 0)
        job_stop_with(self, GPUC_ERROR_COMPILE);
}

// A helper is checked once for each set of argument types, so one place can be reported several times.
static void report(compile_job *self, diagnostic added) {
    if (self->error_count == MAX_ERRORS)
        job_stop_on_errors(self);
    self->latest = NULL;
    if (!added.is_error && self->diagnostics.count >= MAX_ERRORS)
        return;
    for (int i = 0; i < self->diagnostics.count; i++)
        if (self->diagnostics.items[i].is_error == added.is_error &&
            !compare_places(&self->diagnostics.items[i], &added))
            return;
    PUSH(self, self->diagnostics, added);
    self->latest = &self->diagnostics.items[self->diagnostics.count - 1];
    self->error_count += added.is_error;
}

void report_error(compile_job *self, position at, const char *format, ...) {
    diagnostic added = {.at = at, .is_error = true};
    FORMAT_ARGUMENTS(self, format, added.message);
    report(self, added);
}

void report_warning(compile_job *self, position at, const char *format, ...) {
    diagnostic added = {.at = at};
    FORMAT_ARGUMENTS(self, format, added.message);
    report(self, added);
}

void report_hint(compile_job *self, const char *format, ...) {
    if (self->latest)
        FORMAT_ARGUMENTS(self, format, self->latest->hint);
}

noreturn void job_refuse(compile_job *self, gpuc_status status, position at, const char *format, ...) {
    diagnostic added = {.at = at, .is_error = true};
    FORMAT_ARGUMENTS(self, format, added.message);
    report(self, added);
    job_stop_with(self, status);
}

noreturn void job_broken(compile_job *self, const char *what, const char *file, int line) {
    job_abandon(self, fail(GPUC_ERROR_INTERNAL, "a bug in gpuc stopped it from compiling %s: %s (%s:%d)",
                           self->source.file, what, file, line));
}

gpuc_status job_run(compile_job *self, void (*work)(compile_job *self, void *state), void *state) {
    fenv_t callers;
    enter_default_float_mode(&callers);
    self->status = GPUC_OK;
    if (setjmp(self->escape) == 0) {
        work(self, state);
        job_stop_on_errors(self);
    }
    text_free(&self->scratch);
    restore_float_mode(&callers);
    return self->status;
}
