// The files in tests/same_as_c/ are both kernels and C. Each function `int name(int x, int y, const int a[])` in them
// is run on the device and as the system's C compiler builds it, for a grid of x and y, and the two must agree exactly.
#include "tests/harness.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

enum {
    ROWS = 29,
    COLUMNS = 35,
    LOWEST = -9, // of x and of y
    TABLE_LENGTH = 64,
};

typedef struct inputs {
    int x[ROWS], y[COLUMNS], a[TABLE_LENGTH];
} inputs;

typedef int c_function(int x, int y, const int a[]);

static void compare(const char *path, const char *name, c_function *reference, const inputs *given) {
    gpuc_kernel *kernel = gpuc_load_kernel(gpu, path, name);
    gpuc_tensor *x = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(ROWS, 1), given->x);
    gpuc_tensor *y = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(COLUMNS), given->y);
    gpuc_tensor *a = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(TABLE_LENGTH), given->a);
    static const char *const schedules[] = {"auto", "none"};
    for (size_t i = 0; i < COUNT_OF(schedules); i++) {
        int actual[ROWS * COLUMNS];
        gpuc_set_schedule(kernel, schedules[i]);
        gpuc_status status = gpuc_read(gpuc_call(kernel, x, y, a), GPUC_I32, actual, COUNT_OF(actual));
        if (skipped_for_a_type(status, name))
            break;
        bool agrees = CHECK_OK(status);
        for (int at = 0; agrees && at < ROWS * COLUMNS; at++) {
            int row = given->x[at / COLUMNS], column = given->y[at % COLUMNS];
            int expected = reference(row, column, given->a);
            agrees = CHECK_THAT(actual[at] == expected, "with schedule %s, %s(%d, %d) is %d, and %d in C", schedules[i],
                                name, row, column, actual[at], expected);
        }
    }
    gpuc_destroy_kernel(kernel);
}

static void *build_as_c(const char *path) {
    const char *library = test_path("reference.so");
    command_result built = run_command("cc -w -shared -fPIC -fwrapv -fsigned-char -include math.h -include stdbool.h "
                                       "-include stdint.h -include stdlib.h -include limits.h -x c %s -lm -o %s",
                                       path, library);
    return CHECK_THAT(built.status == 0, "%s", built.err) ? dlopen(library, RTLD_NOW) : NULL;
}

static void compare_file(const char *path) {
    inputs given;
    const float *random = random_floats(TABLE_LENGTH, -20, 20);
    for (int i = 0; i < TABLE_LENGTH; i++) {
        given.x[i % ROWS] = LOWEST + i % ROWS;
        given.y[i % COLUMNS] = LOWEST + i % COLUMNS;
        given.a[i] = (int)random[i];
    }
    if (!test_needs_program("cc"))
        return;
    void *library = build_as_c(path);
    if (!CHECK(library != NULL))
        return;
    int count = 0;
    for (const char *next = contents_of(path).bytes; (next = strstr(next, "\nint ")); next++, count++) {
        const char *name = test_format("%.*s", (int)strcspn(next + 5, "("), next + 5);
        union {
            void *symbol;
            c_function *function;
        } found = {dlsym(library, name)};
        if (CHECK(found.symbol != NULL))
            compare(path, name, found.function, &given);
    }
    CHECK(count > 0);
    dlclose(library);
}

TEST(statements_mean_what_they_do_in_c) {
    compare_file("tests/same_as_c/statements.gpuc");
}

TEST(operators_and_conversions_mean_what_they_do_in_c) {
    compare_file("tests/same_as_c/operators.gpuc");
}

TEST(arrays_and_helpers_mean_what_they_do_in_c) {
    compare_file("tests/same_as_c/arrays_and_helpers.gpuc");
}
