// Running the gpuc command, for the suites that test it.
#ifndef TESTS_CLI_CHECKS_H
#define TESTS_CLI_CHECKS_H

#include "tests/samples.h"

#include <string.h>

#define GPUC "$GPUC_BUILD/gpuc "

typedef struct example {
    const char *words, *expected;
} example;

// Returns what it wrote on standard error.
static inline const char *check_prints(example given) {
    command_result result = run_command(GPUC "%s", given.words);
    CHECK_THAT(result.status == 0 && strcmp(result.out, test_format("%s\n", given.expected)) == 0,
               "gpuc %s: expected %s, but got status %d and %s%s", given.words, given.expected, result.status,
               result.out, result.err);
    return result.err;
}

static inline void check_fails(int status, example given) {
    command_result result = run_command(GPUC "%s", given.words);
    CHECK_THAT(result.status == status && *result.out == '\0' && strstr(result.err, given.expected),
               "gpuc %s: expected %s, but got status %d and %s%s", given.words, given.expected, result.status,
               result.out, result.err);
}

#endif
