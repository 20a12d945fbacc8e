// Jansson allocates for itself, as its hook is one for the whole process. It reports most failures to do so as mistakes
// in the text, or with no reason, so only errno tells them apart.
#ifndef SUPPORT_JSON_H
#define SUPPORT_JSON_H

#include <errno.h>
#include <jansson.h>
#include <stdbool.h>

// After one of these gives NULL, json_lacked_memory() says whether that was why. `error` may be NULL.
static inline json_t *json_parse(const void *bytes, size_t size, json_error_t *error) {
    errno = 0;
    return json_loadb(bytes, size, JSON_REJECT_DUPLICATES, error);
}

static inline json_t *json_from_utf8(const char *string) {
    errno = 0;
    return json_string(string);
}

static inline bool json_lacked_memory(void) {
    return errno == ENOMEM;
}

#endif
