#include "support/text.h"

#include "support/memory.h"

#include <inttypes.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Makes room for `count` more bytes and a terminating zero.
static bool reserve(text *buffer, size_t count) {
    if (buffer->failed || count < buffer->capacity - buffer->length)
        return !buffer->failed;
    size_t capacity = count > SIZE_MAX / 4 ? SIZE_MAX : 2 * buffer->length + count + 64;
    char *data = memory_resize(buffer->data, capacity, 1);
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void text_append(text *buffer, const void *bytes, size_t count) {
    if (!reserve(buffer, count))
        return;
    if (count > 0)
        memcpy(buffer->data + buffer->length, bytes, count);
    buffer->length += count;
    buffer->data[buffer->length] = '\0';
}

void text_add(text *buffer, const char *string) {
    text_append(buffer, string, strlen(string));
}

void text_format_list(text *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    size_t count = (size_t)format_portably(NULL, 0, format, arguments);
    if (reserve(buffer, count)) {
        format_portably(buffer->data + buffer->length, count + 1, format, again);
        buffer->length += count;
    }
    va_end(again);
}

void text_format(text *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    text_format_list(buffer, format, arguments);
    va_end(arguments);
}

const char *text_string(const text *buffer) {
    return buffer->data ? buffer->data : "";
}

void text_free(text *buffer) {
    memory_free(buffer->data);
    *buffer = (text){0};
}

void text_add_item(text *list, const char *name) {
    text_format(list, "%s%s", list->length > 0 ? ", " : "", name);
}

char *text_take(text *buffer) {
    if (buffer->failed)
        text_free(buffer);
    char *data = buffer->data;
    *buffer = (text){0};
    return data;
}

// The C library keeps the "C" locale as a static object, so asking for it allocates nothing.
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    freelocale(uselocale(previous));
}

int format_portably(char *out, size_t capacity, const char *format, va_list arguments) {
    locale_t previous = enter_c_locale();
    int count = vsnprintf(out, capacity, format, arguments);
    leave_c_locale(previous);
    return count;
}

double parse_portably(const char *digits) {
    locale_t previous = enter_c_locale();
    double number = strtod(digits, NULL);
    leave_c_locale(previous);
    return number;
}

shape_string shape_text(gpuc_shape shape) {
    shape_string string = {"["};
    size_t length = 1;
    for (int axis = 0; axis < shape.rank && axis < GPUC_MAX_RANK; axis++)
        length += (size_t)snprintf(string.chars + length, sizeof string.chars - length, "%s%" PRId64, axis ? ", " : "",
                                   shape.sizes[axis]);
    string.chars[length] = ']';
    return string;
}
