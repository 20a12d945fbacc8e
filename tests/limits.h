// What the suites of limits share.
#ifndef TESTS_LIMITS_H
#define TESTS_LIMITS_H

#include "compiler/user_limits.h"
#include "support/text.h"
#include "tests/harness.h"

// The piece `count` times, with each # in it standing for the count so far and each @ for the next.
static inline const char *repeated(const char *piece, int count) {
    text all = {0};
    for (int i = 0; i < count; i++)
        for (const char *next = piece; *next; next++)
            if (*next == '#' || *next == '@')
                text_format(&all, "%d", i + (*next == '@'));
            else
                text_append(&all, next, 1);
    const char *result = test_format("%s", text_string(&all));
    text_free(&all);
    return result;
}

// Calls a kernel of one argument on the numbers 1 and 2.
static inline gpuc_tensor *run_in(gpuc_context *context, const char *source) {
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    gpuc_tensor *result = gpuc_call(kernel, gpuc_from_host(context, GPUC_I32, GPUC_SHAPE(2), (int[]){1, 2}));
    gpuc_destroy_kernel(kernel);
    return result;
}

// How a refusal names a limit.
static inline const char *naming(int limit) {
    return test_format("limit of %d ", limit);
}

#endif
