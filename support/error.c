#include "support/error.h"

#include "support/text.h"

#include <stdio.h>
#include <string.h>

// Reporting an error must not allocate, as the error may be that there is no memory.
enum {
    MESSAGE_CAPACITY = 12 * 1024,
    FILE_NAME_CAPACITY = 4096,
};

static _Thread_local char message[MESSAGE_CAPACITY];
static _Thread_local char file_name[FILE_NAME_CAPACITY];
static _Thread_local gpuc_error last_error;
static _Thread_local bool is_muted;
static _Thread_local gpuc_status muted_code;

const gpuc_error *gpuc_last_error(void) {
    last_error.message = message;
    return &last_error;
}

gpuc_status fail(gpuc_status code, const char *format, ...) {
    if (is_muted)
        return muted_code = code;
    char formatted[MESSAGE_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    format_portably(formatted, sizeof formatted, format, arguments);
    va_end(arguments);
    memcpy(message, formatted, strlen(formatted) + 1);
    last_error = (gpuc_error){.code = code};
    return code;
}

gpuc_status fail_within(const char *format, ...) {
    if (is_muted)
        return muted_code;
    char prefix[FILE_NAME_CAPACITY];
    va_list arguments;
    va_start(arguments, format);
    format_portably(prefix, sizeof prefix, format, arguments);
    va_end(arguments);
    fail_propagated();
    gpuc_error cause = last_error;
    fail(cause.code, "%s: %s", prefix, message);
    last_error = cause;
    return cause.code;
}

void fail_locate(const char *file, int line, int column) {
    if (is_muted)
        return;
    snprintf(file_name, sizeof file_name, "%s", file);
    last_error.file = file_name;
    last_error.line = line;
    last_error.column = column;
}

gpuc_status fail_propagated(void) {
    if (is_muted && muted_code != GPUC_OK)
        return muted_code;
    if (last_error.code != GPUC_OK)
        return last_error.code;
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "an argument is NULL; for an operand that is absent, pass GPUC_NONE");
}

bool mute_errors(bool muted) {
    bool was_muted = is_muted;
    is_muted = muted;
    if (muted && !was_muted)
        muted_code = GPUC_OK;
    return was_muted;
}

gpuc_status muted_failure(void) {
    return muted_code;
}

gpuc_status read_options(const char *type_name, const void *given, void *options, size_t size) {
    enum {
        LARGEST_PLAUSIBLE_SIZE = 4096
    };
    memset(options, 0, size);
    if (!given)
        return GPUC_OK;
    size_t given_size = *(const size_t *)given;
    if (given_size < sizeof(size_t) || given_size > LARGEST_PLAUSIBLE_SIZE)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has size %zu; set .size to sizeof(%s)", type_name, given_size,
                    type_name);
    for (size_t i = size; i < given_size; i++)
        if (((const char *)given)[i] != 0)
            return fail(GPUC_ERROR_UNSUPPORTED, "%s sets an option that gpuc %s does not have", type_name,
                        GPUC_VERSION);
    memcpy(options, given, given_size < size ? given_size : size);
    return GPUC_OK;
}

const char *gpuc_status_name(gpuc_status status) {
    static const char *const names[] = {
        [GPUC_OK] = "ok",
        [GPUC_ERROR_INVALID_ARGUMENT] = "invalid argument",
        [GPUC_ERROR_INVALID_SHAPE] = "invalid shape",
        [GPUC_ERROR_BUFFER_SIZE] = "buffer size",
        [GPUC_ERROR_INDEX_OUT_OF_RANGE] = "index out of range",
        [GPUC_ERROR_COMPILE] = "compile error",
        [GPUC_ERROR_UNSUPPORTED] = "unsupported",
        [GPUC_ERROR_FILE_FORMAT] = "file format",
        [GPUC_ERROR_IO] = "input or output",
        [GPUC_ERROR_OUT_OF_MEMORY] = "out of memory",
        [GPUC_ERROR_VULKAN_NOT_SUPPORTED] = "Vulkan not supported",
        [GPUC_ERROR_DEVICE_INIT] = "device initialisation",
        [GPUC_ERROR_DEVICE_LOST] = "device lost",
        [GPUC_ERROR_ASSERTION] = "assertion failed",
        [GPUC_ERROR_LOOP_LIMIT] = "loop limit",
        [GPUC_ERROR_INTERNAL] = "internal error",
        [GPUC_ERROR_INTERRUPTED] = "interrupted",
    };
    return (size_t)status < sizeof names / sizeof names[0] ? names[status] : "unknown status";
}
