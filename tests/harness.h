// What every test file uses. Tests run from the root of the repository, with the Vulkan validation layer on.
#ifndef TESTS_HARNESS_H
#define TESTS_HARNESS_H

#include "support/error.h"
#include "support/memory.h"

#include <gpuc.h>

typedef enum test_devices {
    ON_CPU = 1 << 0,
    ON_VULKAN = 1 << 1,
} test_devices;

// Defines and registers a test. Its suite is its file's name. It runs inside a scope on `gpu`, and fails if the
// validation layer reports anything meanwhile. It runs on each device that harness.c gives its suite.
#define TEST_ON(devices, name)                                            \
    static void name(void);                                               \
    __attribute__((constructor)) static void register_test_##name(void) { \
        register_test(__FILE__, #name, (devices), name);                  \
    }                                                                     \
    static void name(void)

#define TEST(name) TEST_ON(ON_CPU | ON_VULKAN, name)
#define CPU_TEST(name) TEST_ON(ON_CPU, name)
#define VULKAN_TEST(name) TEST_ON(ON_VULKAN, name)
#define TEST_ONCE(name) TEST_ON(ON_VULKAN, name) // for what does not depend on the device

// Each returns whether it held, and the test carries on either way.
#define CHECK(condition) check_that((condition), __FILE__, __LINE__, "%s", #condition)
#define CHECK_THAT(condition, ...) check_that((condition), __FILE__, __LINE__, __VA_ARGS__)
#define CHECK_OK(status) check_ok((status), __FILE__, __LINE__)

// `failed` holds, and the last error has this code and a message that contains `fragment`.
#define CHECK_ERROR(failed, code, fragment) check_error((failed), (code), (fragment), __FILE__, __LINE__)

// The tensor has `count` elements, each within tolerance * max(1, |expected|). NaN matches NaN.
#define CHECK_CLOSE(tensor, expected, count, tolerance) \
    check_close((tensor), (expected), (count), (tolerance), __FILE__, __LINE__)
#define CHECK_VALUES(tensor, ...) \
    CHECK_CLOSE((tensor), ((const double[]){__VA_ARGS__}), COUNT_OF(((const double[]){__VA_ARGS__})), 1e-6)

// A test that leaves out anything says so, and then counts as skipped, unless it fails. It carries on either way.
void test_skip(const char *format, ...) PRINTF_LIKE(1, 2);

// These return whether the test has what it needs, and report a skip if not: test_needs(info->has_double, "double").
bool test_needs(bool condition, const char *what);
bool test_needs_program(const char *name);

// Reports a skip of `what` if `status` is the refusal of a type that the device of `gpu` lacks. CHECK_OK, CHECK_ERROR,
// CHECK_CLOSE and CHECK_VALUES do this themselves, and then return false.
bool skipped_for_a_type(gpuc_status status, const char *what);

// The context that a suite's tests share.
extern gpuc_context *gpu;

// Whether that is "cpu".
bool on_cpu(void);

// Opens another context, which the caller closes: on Vulkan with these comma-separated GPUC_VULKAN settings as well,
// or on the same device as `gpu` if there are none.
gpuc_context *open_with_settings(const char *settings);

// The same on the device of `gpu`, with this folder as its cache.
gpuc_context *open_with_cache(const char *folder);

// Sets an environment variable, or unsets it if `value` is NULL, until the test ends.
void set_variable(const char *name, const char *value);

// Memory and paths that last until the test ends. The memory is zeroed, and the path is in a fresh folder.
void *test_memory(size_t count, size_t size);
const char *test_format(const char *format, ...) PRINTF_LIKE(1, 2);
const char *test_path(const char *name);
const char *test_file(const char *name, const void *bytes, size_t size); // writes it, and gives its path
const char *text_file(const char *name, const char *contents);

typedef struct whole_file {
    char *bytes; // with a zero after them
    size_t size;
} whole_file;

typedef struct file_list {
    const char **paths;
    size_t count;
} file_list;

// These last until the test ends too. A file that cannot be read fails the test, and is empty.
whole_file contents_of(const char *path);
file_list files_matching(const char *pattern);

int occurrences(const char *whole, const char *part); // they may overlap

// Seeded numbers in [low, high), the same in every run of a test.
float *random_floats(size_t count, float low, float high);

// Runs a shell command, in which $GPUC_BUILD is the build folder. It fails the test if it logs a validation message.
typedef struct command_result {
    int status;
    const char *out, *err;
} command_result;

command_result run_command(const char *format, ...) PRINTF_LIKE(1, 2);

void register_test(const char *file, const char *name, unsigned devices, void (*run)(void));
bool check_that(bool held, const char *file, int line, const char *format, ...) PRINTF_LIKE(4, 5);
bool check_ok(gpuc_status status, const char *file, int line);
bool check_error(bool failed, gpuc_status code, const char *fragment, const char *file, int line);
bool check_close(gpuc_tensor *tensor, const double *expected, size_t count, double tolerance, const char *file,
                 int line);

#endif
