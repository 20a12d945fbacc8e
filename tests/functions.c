// Helpers that are added to a context or to a kernel.
#include "tests/harness.h"

#include <string.h>

static bool is_at(const char *file, int line) {
    const gpuc_error *error = gpuc_last_error();
    return CHECK_THAT(error->file && strcmp(error->file, file) == 0 && error->line == line &&
                          strstr(error->message, test_format("%s:%d:%d: ", file, line, error->column)),
                      "%s:%d: %s", error->file, error->line, error->message);
}

TEST_ONCE(the_nearest_and_newest_definition_is_used_whatever_is_cached) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    CHECK_OK(gpuc_add_functions(context, "const int base = 1000; int a() { return 1; } int b() { return 1; }", NULL));
    CHECK_OK(gpuc_add_functions(context, "int c() { return 1; }", NULL));
    const char *source = "int a() { return 3; } int f() { return base + 100 * a() + 10 * b() + c(); }";
    gpuc_kernel *earlier = gpuc_create_kernel(context, source);
    CHECK_OK(gpuc_add_functions(context, "int c() { return 4; }", NULL));
    CHECK_VALUES(gpuc_call(earlier), 1311);
    CHECK_VALUES(gpuc_call(gpuc_create_kernel(context, source)), 1314);
    const char *own = "int a() { return 2; } int b() { return 2; }";
    CHECK_VALUES(
        gpuc_call(gpuc_create_kernel_with(context, source, GPUC_OPTIONS(gpuc_kernel_options, .functions = own))), 1324);
    CHECK_OK(gpuc_add_functions(context, "int c() { return 1; }", NULL));
    CHECK_VALUES(gpuc_call(gpuc_create_kernel(context, source)), 1311);
    gpuc_close(context);
}

TEST_ONCE(errors_and_faults_name_the_source_that_they_are_in) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    CHECK_ERROR(gpuc_add_functions(context, "\nint f( {", "broken.gpuc"), GPUC_ERROR_COMPILE, "int f( {");
    is_at("broken.gpuc", 2);
    CHECK_ERROR(gpuc_add_functions(context, "a + b", NULL), GPUC_ERROR_COMPILE, "only functions can be added");
    CHECK_ERROR(gpuc_add_functions(context, NULL, NULL), GPUC_ERROR_INVALID_ARGUMENT, "NULL");
    CHECK(!gpuc_last_error()->file);
    CHECK_OK(gpuc_add_functions(context, "\r\n\r\nint check(int x) { assert(x > 0, \"low\"); return x; }", "old.gpuc"));
    CHECK_OK(gpuc_add_functions(context, "int wrong() { return missing; }\n", "new.gpuc"));

    CHECK_ERROR(!gpuc_create_kernel(context, "\n\nwrong()"), GPUC_ERROR_COMPILE, "return missing;");
    is_at("new.gpuc", 1);
    CHECK_ERROR(!gpuc_create_kernel(context, "int f() {\n return 1;\n"), GPUC_ERROR_COMPILE, "<source>:");
    for (int is_cached = 0; is_cached < 2; is_cached++) {
        gpuc_kernel *kernel = gpuc_create_kernel(context, "int f(int x) {\n return check(x);\n}");
        CHECK(kernel && !*gpuc_kernel_warnings(kernel) &&
              gpuc_call(kernel, gpuc_zeros(context, GPUC_I32, GPUC_SHAPE())));
        CHECK_ERROR(gpuc_sync(context), GPUC_ERROR_ASSERTION, "\n    int check(int x) {");
        is_at("old.gpuc", 3);
    }
    CHECK(gpuc_get_stats(context)->cache_loads == 1);
    gpuc_close(context);
}

TEST_ONCE(helpers_of_either_form_serve_a_gpujs_kernel_and_its_map) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    CHECK_ERROR(gpuc_add_functions(context, "function(a) { return a; }", NULL), GPUC_ERROR_COMPILE, "name");
    CHECK_OK(gpuc_add_functions(context, "function half(a) { return a / 2 }", NULL));
    gpuc_kernel *kernel = gpuc_create_kernel_with(
        context, "function(a) { return half(a) + third(a) }",
        GPUC_OPTIONS(gpuc_kernel_options, .functions = "int third(int a) { return a / 3; }", .map = "half,third"));
    CHECK_OK(gpuc_set_output(kernel, 1));
    gpuc_tensor *result = gpuc_call(kernel, 7);
    CHECK_VALUES(result, 5.5);
    CHECK_VALUES(gpuc_named_output(result, "half"), 3.5);
    CHECK_VALUES(gpuc_named_output(result, "third"), 2);
    gpuc_close(context);
}

TEST_ONCE(operators_do_not_see_added_functions) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    CHECK_OK(gpuc_add_functions(context, "auto max(auto a, auto b) { return 77; }", NULL));
    CHECK_VALUES(gpuc_relu(gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2), (float[]){-1, 2})), 0, 2);
    gpuc_close(context);
}

TEST(native_functions_run_on_vulkan_alone) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    const char *mistaken = "float twice(float x) {\n    return y;\n}";
    gpuc_status status = gpuc_add_native_functions(context, mistaken, "twice.glsl");
    if (on_cpu() ? CHECK_OK(status) : CHECK_ERROR(status, GPUC_ERROR_COMPILE, "return y;"))
        CHECK(on_cpu() || is_at("twice.glsl", 2));
    CHECK_OK(gpuc_add_native_functions(context, "float twice(float x) { return 2.0 * x; }", NULL));
    gpuc_tensor *x = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 4});
    gpuc_tensor *doubled = gpuc_call(gpuc_create_kernel(context, "twice(x)"), x);
    if (on_cpu()) {
        CHECK_ERROR(!doubled, GPUC_ERROR_UNSUPPORTED, "twice");
    } else {
        CHECK_VALUES(doubled, 2, 8);
        const char *own = "float twice(float x) { return x * x; }";
        gpuc_kernel *kernel =
            gpuc_create_kernel_with(context, "twice(x)", GPUC_OPTIONS(gpuc_kernel_options, .native_functions = own));
        CHECK_VALUES(gpuc_call(kernel, x), 1, 16);
    }
    gpuc_close(context);
}
