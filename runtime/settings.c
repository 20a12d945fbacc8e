#include "runtime/settings.h"

#include "support/text.h"

#include <stdlib.h>
#include <string.h>

static unsigned flag_named(const char *item, size_t length, const known_setting *known, size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strlen(known[i].name) == length && memcmp(known[i].name, item, length) == 0)
            return known[i].flag;
    return 0;
}

// Adds the known settings to the last error.
static gpuc_status list_settings(const known_setting *known, size_t count) {
    text names = {0};
    for (size_t i = 0; i < count; i++)
        text_add_item(&names, known[i].name);
    if (!names.failed)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%s; the settings are %s", gpuc_last_error()->message, text_string(&names));
    text_free(&names);
    return GPUC_ERROR_INVALID_ARGUMENT;
}

gpuc_status settings_read(const char *variable, const known_setting *known, size_t count, unsigned *flags) {
    *flags = 0;
    const char *item = getenv(variable);
    while (item && *item) {
        size_t length = strcspn(item, ",");
        unsigned flag = flag_named(item, length, known, count);
        if (length > 0 && !flag) {
            fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has an unknown setting '%.*s'", variable, (int)length, item);
            return list_settings(known, count);
        }
        *flags |= flag;
        item += length + (item[length] == ',');
    }
    return GPUC_OK;
}
