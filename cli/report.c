// Messages on standard error.
#include "cli/cli.h"

#include <stdarg.h>
#include <stdlib.h>

__attribute__((format(printf, 2, 0))) static void say(const char *prefix, const char *format, va_list arguments) {
    fputs(prefix, stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
}

bool report(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("gpuc: ", format, arguments);
    va_end(arguments);
    return false;
}

void warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    say("gpuc: warning: ", format, arguments);
    va_end(arguments);
}

// A message about a source begins with its place, where editors look for it, so it gets no prefix.
bool report_last_error(void) {
    const gpuc_error *error = gpuc_last_error();
    fprintf(stderr, "%s%s\n", error->line > 0 ? "" : "gpuc: ", error->message);
    return false;
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count > 0 ? count : 1, size);
    if (!memory)
        report("out of memory for %zu items of %zu bytes", count, size);
    return memory;
}
