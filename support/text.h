// The one growing buffer for generated text and bytes, and number formatting that ignores the host's locale.
#ifndef SUPPORT_TEXT_H
#define SUPPORT_TEXT_H

#include "support/error.h"

#include <stdarg.h>

// Starts zeroed. Once an allocation fails, `failed` is set and appending does nothing, so a writer checks only once.
typedef struct text {
    char *data;
    size_t length, capacity;
    bool failed;
} text;

void text_append(text *buffer, const void *bytes, size_t count);
void text_add(text *buffer, const char *string);
void text_format(text *buffer, const char *format, ...) PRINTF_LIKE(2, 3);
void text_format_list(text *buffer, const char *format, va_list arguments) PRINTF_LIKE(2, 0);
const char *text_string(const text *buffer); // never NULL
void text_free(text *buffer);

// Adds a name to a list that has commas between them.
void text_add_item(text *list, const char *name);

// Gives up its bytes, for memory_free(), and leaves it zeroed. NULL if it has failed, or was never added to.
char *text_take(text *buffer);

// vsnprintf() and strtod() as they are in the "C" locale.
int format_portably(char *out, size_t capacity, const char *format, va_list arguments) PRINTF_LIKE(3, 0);
double parse_portably(const char *digits);

// A shape as messages show it: "[8, 3]". Use it as shape_text(shape).chars within one expression.
typedef struct shape_string {
    char chars[GPUC_MAX_RANK * 22 + 3];
} shape_string;

shape_string shape_text(gpuc_shape shape);

#endif
