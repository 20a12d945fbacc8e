// Paths for code that cannot use the harness: on other threads, under injected faults, or in programs of their own.
#ifndef TESTS_PATHS_H
#define TESTS_PATHS_H

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct joined_path {
    char chars[PATH_MAX];
} joined_path;

// Use it as path_in(folder, name).chars within one expression.
static inline joined_path path_in(const char *folder, const char *name) {
    joined_path path;
    if (snprintf(path.chars, sizeof path.chars, "%s/%s", folder, name) >= (int)sizeof path.chars)
        abort();
    return path;
}

#endif
