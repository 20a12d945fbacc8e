#include "tests/harness.h"

#include "runtime/vulkan/vulkan.h"
#include "support/clock.h"
#include "support/file.h"
#include "support/process.h"
#include "tests/runner.h"

#include <CUnit/CUnit.h>
#include <glob.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum {
    MAX_TESTS = 1024,
    MAX_VARIABLES = 64,
};

// Suites whose names begin so run on one device. Those that depend on neither go with Vulkan, which compiles sooner.
static const struct {
    const char *prefix;
    test_devices device;
} single_suites[] = {
    {"cpu_", ON_CPU},
    {"simd", ON_CPU},
    {"vulkan_", ON_VULKAN},
    {"suballocator", ON_VULKAN},
    {"schedule_choices", ON_VULKAN},
    {"plan", ON_VULKAN},
    {"header", ON_VULKAN},
    {"npy", ON_VULKAN},
};

gpuc_context *gpu;

static test_entry tests[MAX_TESTS];
static size_t test_count;

static const char *root;

// What belongs to the test that is running.
static struct {
    test_outcome *outcome;
    gpuc_scope scope;
    long validation_messages;
    uint64_t random;
    void **allocations;
    size_t allocation_count;
    struct variable {
        const char *name, *old_value;
    } variables[MAX_VARIABLES];
    size_t variable_count;
} current;

void register_test(const char *file, const char *name, unsigned devices, void (*run)(void)) {
    if (test_count == MAX_TESTS)
        abort();
    test_entry *test = &tests[test_count++];
    *test = (test_entry){.name = name, .devices = devices, .run = run};
    const char *base = strrchr(file, '/') + 1;
    snprintf(test->suite, sizeof test->suite, "%.*s", (int)strcspn(base, "."), base);
    for (size_t i = 0; i < COUNT_OF(single_suites); i++)
        if (strncmp(test->suite, single_suites[i].prefix, strlen(single_suites[i].prefix)) == 0)
            test->devices &= single_suites[i].device;
}

const test_entry *registered_tests(size_t *count) {
    *count = test_count;
    return tests;
}

void *test_memory(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    current.allocations = realloc(current.allocations, (current.allocation_count + 1) * sizeof(void *));
    if (!memory || !current.allocations)
        abort();
    return current.allocations[current.allocation_count++] = memory;
}

static char *take_text(text *buffer) {
    char *copy = memcpy(test_memory(buffer->length, 1), text_string(buffer), buffer->length);
    text_free(buffer);
    return copy;
}

#define FORMATTED(format, result)                     \
    do {                                              \
        text buffer = {0};                            \
        va_list arguments;                            \
        va_start(arguments, format);                  \
        text_format_list(&buffer, format, arguments); \
        va_end(arguments);                            \
        (result) = take_text(&buffer);                \
    } while (0)

const char *test_format(const char *format, ...) {
    const char *string;
    FORMATTED(format, string);
    return string;
}

const char *test_path(const char *name) {
    const char *folder = test_format("%s/%s", root, current.outcome->test->name);
    mkdir(folder, 0700);
    return test_format("%s/%s", folder, name);
}

int occurrences(const char *whole, const char *part) {
    int count = 0;
    for (; (whole = strstr(whole, part)); whole++)
        count++;
    return count;
}

const char *test_file(const char *name, const void *bytes, size_t size) {
    const char *path = test_path(name);
    CHECK_OK(file_replace(path, &(file_piece){bytes, size}, 1, FILE_FOR_CACHE));
    return path;
}

const char *text_file(const char *name, const char *contents) {
    return test_file(name, contents, strlen(contents));
}

whole_file contents_of(const char *path) {
    text contents = {0};
    CHECK_OK(file_read(path, SIZE_MAX, &contents));
    size_t size = contents.length;
    return (whole_file){take_text(&contents), size};
}

file_list files_matching(const char *pattern) {
    glob_t found = {0};
    glob(pattern, 0, NULL, &found);
    file_list list = {test_memory(found.gl_pathc, sizeof *list.paths), found.gl_pathc};
    for (size_t i = 0; i < list.count; i++)
        list.paths[i] = test_format("%s", found.gl_pathv[i]);
    globfree(&found);
    return list;
}

float *random_floats(size_t count, float low, float high) {
    float *numbers = test_memory(count, sizeof(float));
    for (size_t i = 0; i < count; i++) {
        current.random = current.random * 6364136223846793005U + 1442695040888963407U;
        numbers[i] = low + (high - low) * (float)(current.random >> 40) * 0x1p-24F;
    }
    return numbers;
}

command_result run_command(const char *format, ...) {
    const char *command;
    FORMATTED(format, command);
    const char *out = test_path("stdout");
    const char *err = test_path("stderr");
    int status = system(test_format("(%s) </dev/null >%s 2>%s", command, out, err));
    command_result result = {WIFEXITED(status) ? WEXITSTATUS(status) : -1, contents_of(out).bytes,
                             contents_of(err).bytes};
    CHECK_THAT(!strstr(result.err, "vulkan validation") && !strstr(result.err, "Sanitizer"), "%s: %s", command,
               result.err);
    return result;
}

static void assign_variable(const char *name, const char *value) {
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}

void set_variable(const char *name, const char *value) {
    if (current.variable_count == MAX_VARIABLES)
        abort();
    current.variables[current.variable_count++] =
        (struct variable){name, getenv(name) ? test_format("%s", getenv(name)) : NULL};
    assign_variable(name, value);
}

bool on_cpu(void) {
    return gpuc_device(gpu)->kind == GPUC_DEVICE_CPU;
}

gpuc_context *open_with_settings(const char *settings) {
    const char *usual = test_format("%s", getenv("GPUC_VULKAN"));
    setenv("GPUC_VULKAN", test_format("%s,%s", usual, settings), 1);
    gpuc_context *context = gpuc_open(*settings && on_cpu() ? "vulkan" : NULL);
    setenv("GPUC_VULKAN", usual, 1);
    CHECK_THAT(context != NULL, "%s", gpuc_last_error()->message);
    return context;
}

gpuc_context *open_with_cache(const char *folder) {
    return gpuc_open_with(GPUC_OPTIONS(gpuc_context_options, .cache_dir = folder));
}

void test_skip(const char *format, ...) {
    const char *reason;
    FORMATTED(format, reason);
    outcome_add(current.outcome, TEST_SKIPPED, reason);
}

bool test_needs(bool condition, const char *what) {
    if (!condition)
        test_skip("it needs %s", what);
    return condition;
}

bool test_needs_program(const char *name) {
    char path[PATH_MAX];
    return test_needs(process_find(name, path), test_format("the program %s", name));
}

bool skipped_for_a_type(gpuc_status status, const char *what) {
    const char *message = gpuc_last_error()->message;
    const gpuc_device_info *info = gpuc_device(gpu);
    bool lacks_double = !info->has_double && strstr(message, "the device has no 64-bit floats");
    bool lacks_long = !info->has_long && strstr(message, "the device has no 64-bit integers");
    if (status != GPUC_ERROR_UNSUPPORTED || !(lacks_double || lacks_long))
        return false;
    test_skip("%s needs %s, which the device lacks", what, lacks_double ? "double" : "long");
    return true;
}

bool check_that(bool held, const char *file, int line, const char *format, ...) {
    const char *message = "";
    if (!held) {
        FORMATTED(format, message);
        printf("%s:%d: in %s: %s\n", file, line, current.outcome->test->name, message);
        outcome_add(current.outcome, TEST_FAILED, test_format("%s:%d: %s", file, line, message));
    }
    return CU_assertImplementation(held, (unsigned)line, message, file, "", CU_FALSE);
}

bool check_ok(gpuc_status status, const char *file, int line) {
    if (status != GPUC_OK && skipped_for_a_type(status, test_format("%s:%d", file, line)))
        return false;
    return check_that(status == GPUC_OK, file, line, "%s", gpuc_last_error()->message);
}

bool check_error(bool failed, gpuc_status code, const char *fragment, const char *file, int line) {
    const gpuc_error *error = gpuc_last_error();
    bool is_expected = failed && error->code == code && strstr(error->message, fragment);
    if (failed && !is_expected && skipped_for_a_type(error->code, test_format("%s:%d", file, line)))
        return false;
    return check_that(is_expected, file, line, "expected %s with \"%s\", but got %s: %s", gpuc_status_name(code),
                      fragment, gpuc_status_name(failed ? error->code : GPUC_OK), failed ? error->message : "");
}

bool check_close(gpuc_tensor *tensor, const double *expected, size_t count, double tolerance, const char *file,
                 int line) {
    size_t found = gpuc_tensor_count(tensor);
    double *actual = test_memory(found, sizeof(double));
    if (!check_ok(gpuc_read(tensor, GPUC_F64, actual, found), file, line) ||
        !check_that(found == count, file, line, "expected %zu elements, but got %zu", count, found))
        return false;
    for (size_t i = 0; i < count; i++) {
        bool same = actual[i] == expected[i] || (isnan(actual[i]) && isnan(expected[i]));
        bool close = isfinite(expected[i]) && fabs(actual[i] - expected[i]) <= tolerance * fmax(1, fabs(expected[i]));
        if (!same && !close)
            return check_that(false, file, line, "element %zu is %.17g, not %.17g", i, actual[i], expected[i]);
    }
    return true;
}

static void begin_test(void) {
    current.scope = gpuc_scope_begin(gpu);
    current.validation_messages = vulkan_validation_messages();
    current.random = 1;
}

static void end_test(void) {
    gpuc_scope_end(current.scope);
    CHECK_OK(gpuc_sync(gpu));
    CHECK(vulkan_validation_messages() == current.validation_messages);
    for (; current.variable_count > 0; current.variable_count--) {
        struct variable changed = current.variables[current.variable_count - 1];
        assign_variable(changed.name, changed.old_value);
    }
    while (current.allocation_count > 0)
        free(current.allocations[--current.allocation_count]);
}

// Gives the run a cache of its own, and adds validation to whatever settings it was started with.
static void prepare_environment(void) {
    char value[PATH_MAX];
    snprintf(value, sizeof value, "%s/cache", root);
    setenv("GPUC_CACHE_DIR", value, 1);
    snprintf(value, sizeof value, "validate,%s", getenv("GPUC_VULKAN") ? getenv("GPUC_VULKAN") : "");
    setenv("GPUC_VULKAN", value, 1);
    setenv("GPUC_BUILD", "build", 0);
}

static void run_one(CU_pSuite suite, test_outcome *outcome) {
    current.outcome = outcome;
    outcome->verdict = TEST_RUNNING;
    double start = clock_milliseconds();
    if (CU_run_test(suite, CU_add_test(suite, outcome->test->name, outcome->test->run)) != CUE_SUCCESS)
        outcome_add(outcome, TEST_FAILED, CU_get_error_msg());
    outcome->seconds = (clock_milliseconds() - start) / 1e3;
    if (outcome->verdict == TEST_RUNNING)
        outcome->verdict = TEST_PASSED;
}

bool run_tests(test_outcome *outcomes, size_t count, const char *folder) {
    setvbuf(stdout, NULL, _IONBF, 0);
    root = folder;
    prepare_environment();
    gpu = gpuc_open(NULL);
    if (!gpu || CU_initialize_registry() != CUE_SUCCESS) {
        fprintf(stderr, "%s\n", gpuc_last_error()->message);
        return false;
    }
    CU_pSuite suite = CU_add_suite_with_setup_and_teardown(outcomes->test->suite, NULL, NULL, begin_test, end_test);
    for (size_t i = 0; i < count; i++)
        run_one(suite, &outcomes[i]);
    gpuc_close(gpu);
    CU_cleanup_registry();
    free(current.allocations);
    current.allocations = NULL;
    bool is_clean = vulkan_validation_messages() == 0 && memory_live_allocations() == 0;
    if (!is_clean)
        printf("%ld validation messages, %ld allocations not freed\n", vulkan_validation_messages(),
               memory_live_allocations());
    return is_clean;
}
