// Creating kernels, their settings, and matching a call's arguments to them.
#include "tests/samples.h"

#include <string.h>

static const char digits[] = "float digits(float a, float b, float c) { return 100 * a + 10 * b + c; }";

TEST(a_kernel_lists_its_parameters) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int pick(double table[], auto i) { return table[i]; }");
    CHECK(strcmp(gpuc_kernel_name(kernel), "pick") == 0 && gpuc_parameter_count(kernel) == 2);
    CHECK(strcmp(gpuc_parameter_name(kernel, 0), "table") == 0 && strcmp(gpuc_parameter_name(kernel, 1), "i") == 0);
    CHECK(gpuc_parameter_dtype(kernel, 0) == GPUC_F64 && gpuc_parameter_dtype(kernel, 1) == GPUC_DTYPE_AUTO);
    CHECK_ERROR(!gpuc_parameter_name(kernel, 2), GPUC_ERROR_INVALID_ARGUMENT, "no parameter 2");
    CHECK_ERROR(!gpuc_parameter_dtype(kernel, -1), GPUC_ERROR_INVALID_ARGUMENT, "no parameter -1");
    gpuc_destroy_kernel(kernel);
}

TEST(named_arguments_go_first_and_the_others_fill_the_rest) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, digits);
    CHECK_VALUES(gpuc_call(kernel, 1.0, 2.0, 3.0), 123);
    CHECK_VALUES(gpuc_call(kernel, GPUC_NAMED("c", 1.0), GPUC_NAMED("a", 2.0), GPUC_NAMED("b", 3.0)), 231);
    CHECK_VALUES(gpuc_call(kernel, 1.0, 2.0, GPUC_NAMED("a", 3.0)), 312);
    CHECK_VALUES(gpuc_call(kernel, 1.0, GPUC_NAMED("b", 2.0), 3.0), 123);
    gpuc_destroy_kernel(kernel);
}

TEST(arguments_mix_numbers_and_tensors) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, digits);
    CHECK_VALUES(gpuc_call(kernel, FLOATS(1, 2), (bool)true, -3), 107, 207);
    CHECK_VALUES(gpuc_call(kernel, 0, 0, INT64_C(1) << 40), 0x1p40);
    gpuc_tensor *reversed = gpuc_view(FLOATS(1, 2), GPUC_SHAPE(2, 1), (int64_t[]){-1, 0}, 1);
    CHECK_VALUES(gpuc_call(kernel, reversed, FLOATS(3, 4), 0.5), 230.5, 240.5, 130.5, 140.5);
    gpuc_destroy_kernel(kernel);
}

TEST(wrong_arguments_are_refused_with_the_parameters_listed) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, digits);
    gpuc_status invalid = GPUC_ERROR_INVALID_ARGUMENT;
    CHECK_ERROR(!gpuc_call(kernel, 1, 2), invalid, "takes 3 arguments, but was given 2");
    CHECK_ERROR(!gpuc_call(kernel, 1, 2, 3, 4), invalid, "digits(a, b, c)");
    CHECK_ERROR(!gpuc_call(kernel, 1, 2, GPUC_NAMED("d", 3)), invalid, "no parameter named 'd'\n    hint: call it as");
    CHECK_ERROR(!gpuc_call(kernel, GPUC_NAMED("b", 1), 2, GPUC_NAMED("b", 3)), invalid, "'b' twice");
    CHECK_ERROR(!gpuc_call(kernel, 1, GPUC_NONE, 3), invalid, "'b' is GPUC_NONE");
    CHECK_ERROR(!gpuc_call(kernel, 1, 2, gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(2))), invalid,
                "'c' is a placeholder");
    CHECK_ERROR(!gpuc_call(kernel, ((gpuc_value){.kind = 9}), 2, 3), invalid, "'a' is not a value");
    CHECK_ERROR(!gpuc_invoke(kernel, NULL, 3, NULL), invalid, "array is NULL");
    CHECK_VALUES(gpuc_call(kernel, 1.0, 2.0, 3.0), 123);
    gpuc_destroy_kernel(kernel);
}

TEST(the_output_is_set_x_first_or_in_tensor_order) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int f() { return 10 * this.thread.y + this.thread.x; }");
    CHECK_OK(gpuc_set_output(kernel, 3, 2));
    gpuc_tensor *wide = gpuc_call(kernel);
    CHECK_OK(gpuc_set_shape(kernel, GPUC_SHAPE(3, 2)));
    CHECK_ERROR(gpuc_set_output(kernel, 1, -1), GPUC_ERROR_INVALID_SHAPE, "negative");
    gpuc_tensor *tall = gpuc_call(kernel);
    CHECK_TYPE(wide, GPUC_I32, GPUC_SHAPE(2, 3));
    CHECK_TYPE(tall, GPUC_I32, GPUC_SHAPE(3, 2));
    CHECK_VALUES(wide, 0, 1, 2, 10, 11, 12);
    CHECK_VALUES(tall, 0, 1, 10, 11, 20, 21);
    gpuc_destroy_kernel(kernel);
}

TEST(a_call_captures_its_settings_and_its_options_come_first) {
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, "float f() { return this.constants.a * this.thread.x + this.constants.b; }");
    CHECK_OK(gpuc_set_output(kernel, 2));
    CHECK_OK(gpuc_set_constant(kernel, "a", 1.5));
    CHECK_OK(gpuc_set_constant(kernel, "unused", 7));
    CHECK_THAT(!gpuc_call(kernel) && strstr(gpuc_last_error()->message, "'b'"), "%s", gpuc_last_error()->message);
    CHECK_OK(gpuc_set_constant(kernel, "b", 10.0));
    gpuc_tensor *first = gpuc_call(kernel);
    CHECK_OK(gpuc_set_constant(kernel, "b", 20.0));
    gpuc_shape shape = GPUC_SHAPE(3);
    gpuc_value constants[] = {GPUC_NAMED("a", 2.0), GPUC_NAMED("unused", 1)};
    gpuc_tensor *overridden = gpuc_invoke(kernel, NULL, 0,
                                          GPUC_OPTIONS(gpuc_call_options, .shape = &shape, .constants = constants,
                                                       .constant_count = 2, .result_type = GPUC_I32));
    CHECK_VALUES(gpuc_call(kernel), 20, 21.5);
    CHECK_VALUES(first, 10, 11.5);
    CHECK_VALUES(overridden, 20, 22, 24);
    CHECK(gpuc_tensor_dtype(overridden) == GPUC_I32);
    gpuc_destroy_kernel(kernel);
}

TEST(bad_options_and_settings_are_refused) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f() { return this.constants.a; }");
    gpuc_status invalid = GPUC_ERROR_INVALID_ARGUMENT;
    gpuc_value constants[] = {GPUC_NAMED("a", 1), GPUC_NAMED("a", 2), GPUC_VALUE(3)};
    CHECK_ERROR(
        !gpuc_invoke(kernel, NULL, 0, GPUC_OPTIONS(gpuc_call_options, .constants = constants, .constant_count = 2)),
        invalid, "'a' twice");
    CHECK_ERROR(
        !gpuc_invoke(kernel, NULL, 0, GPUC_OPTIONS(gpuc_call_options, .constants = constants + 2, .constant_count = 1)),
        invalid, "has no name");
    CHECK_ERROR(!gpuc_invoke(kernel, NULL, 0, GPUC_OPTIONS(gpuc_call_options, .result_type = 77)), invalid, "77");
    CHECK_ERROR(gpuc_set_constant(kernel, NULL, 1), invalid, "name is NULL");
    CHECK_ERROR(gpuc_set_schedule(kernel, "no-such"), invalid, "such");
    CHECK_ERROR(gpuc_set_schedule(kernel, NULL), invalid, "NULL");
    CHECK_ERROR(!gpuc_emit(kernel, NULL, 0, NULL, 0), invalid, "code format");
    gpuc_destroy_kernel(kernel);
}

TEST(a_constant_holds_its_storage_until_it_is_replaced) {
    uint64_t start = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f(int i) { return this.constants.table[i]; }");
    gpuc_scope scope = gpuc_scope_begin(gpu);
    CHECK_OK(gpuc_set_constant(kernel, "table", FLOATS(1, 2)));
    CHECK_OK(gpuc_set_constant(kernel, "table", FLOATS(3, 4)));
    CHECK_OK(gpuc_set_constant(kernel, "unused", FLOATS(5, 6)));
    gpuc_scope_end(scope);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == start + 2 * sizeof(float));
    gpuc_tensor *result = gpuc_call(kernel, 1);
    gpuc_destroy_kernel(kernel);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == start + sizeof(float));
    CHECK_VALUES(result, 4);
}

TEST(a_queued_call_holds_its_arguments) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "x + 1");
    gpuc_tensor *results[8];
    for (int i = 0; i < 8; i++) {
        gpuc_tensor *x = FLOATS((float)i, (float)-i);
        results[i] = gpuc_call(kernel, x);
        gpuc_release(x);
    }
    for (int i = 0; i < 8; i++)
        CHECK_VALUES(results[i], 1 + i, 1 - i);
    gpuc_destroy_kernel(kernel);
}

TEST(empty_arguments_give_an_empty_result_or_an_empty_sum) {
    gpuc_tensor *empty = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(0, 3), NULL);
    gpuc_kernel *each = gpuc_create_kernel(gpu, "x + 1");
    gpuc_kernel *total = gpuc_create_kernel(gpu, "sum(x) + 1");
    gpuc_stats before = *gpuc_get_stats(gpu);
    CHECK_TYPE(gpuc_call(each, empty), GPUC_F32, GPUC_SHAPE(0, 3));
    CHECK(gpuc_get_stats(gpu)->calls == before.calls + 1 && gpuc_get_stats(gpu)->launches == before.launches);
    CHECK_VALUES(gpuc_call(total, empty), 1);
    CHECK(gpuc_get_stats(gpu)->launches > before.launches);
    gpuc_destroy_kernel(each);
    gpuc_destroy_kernel(total);
}

TEST(a_kernel_is_loaded_from_a_file_by_name) {
    const char source[] = "int one() { return 1; }\nint two() { return 2; }\n";
    const char *path = text_file("two.gpuc", source);
    gpuc_kernel *first = gpuc_load_kernel(gpu, path, "one");
    gpuc_kernel *last = gpuc_load_kernel(gpu, path, NULL);
    CHECK_VALUES(gpuc_call(first), 1);
    CHECK_VALUES(gpuc_call(last), 2);
    gpuc_destroy_kernel(first);
    gpuc_destroy_kernel(last);
}

TEST(a_file_that_is_not_a_source_is_refused) {
    CHECK_ERROR(!gpuc_load_kernel(gpu, test_path("absent.gpuc"), NULL), GPUC_ERROR_IO, "absent.gpuc");
    CHECK_ERROR(!gpuc_load_kernel(gpu, test_file("a", "x + 1\0 + y", 10), NULL), GPUC_ERROR_FILE_FORMAT,
                "zero byte at offset 5");
    CHECK_ERROR(!gpuc_load_kernel(gpu, test_file("b", "\xFF\xFEx\0", 4), NULL), GPUC_ERROR_FILE_FORMAT, "UTF-16");
    CHECK_ERROR(!gpuc_load_kernel(gpu, test_file("c", "\xFE\xFF\0x", 4), NULL), GPUC_ERROR_FILE_FORMAT, "UTF-16");
    CHECK_ERROR(!gpuc_load_kernel(gpu, test_file("bad.gpuc", "\nx + )", 6), NULL), GPUC_ERROR_COMPILE, "bad.gpuc:2:5");
    CHECK(gpuc_last_error()->line == 2 && gpuc_last_error()->column == 5);
    CHECK_ERROR(!gpuc_load_kernel(gpu, NULL, NULL), GPUC_ERROR_INVALID_ARGUMENT, "path");
    CHECK_ERROR(!gpuc_create_kernel(gpu, NULL), GPUC_ERROR_INVALID_ARGUMENT, "source is NULL");
}

TEST(warnings_follow_the_types_of_the_latest_call) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float ratio(auto a, auto b) { return a / b; }");
    CHECK_VALUES(gpuc_call(kernel, 1, 2), 0);
    CHECK(strstr(gpuc_kernel_warnings(kernel), "warning") != NULL);
    CHECK_VALUES(gpuc_call(kernel, 1.0, 2.0), 0.5);
    CHECK_THAT(!*gpuc_kernel_warnings(kernel), "%s", gpuc_kernel_warnings(kernel));
    gpuc_destroy_kernel(kernel);
}

TEST(an_unsigned_number_is_passed_exactly) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int f(auto x) { return x % 1000 - 1000; }");
    CHECK_VALUES(gpuc_call(kernel, (size_t)7), -993);
    for (uint64_t below = 0; below < 3 && test_needs(gpuc_device(gpu)->has_long, "long"); below++)
        CHECK_VALUES(gpuc_call(kernel, UINT64_MAX - below), -385.0 - (double)below);
    gpuc_destroy_kernel(kernel);
    kernel = gpuc_create_kernel(gpu, "int f(int x) { return x; }");
    CHECK_ERROR(!gpuc_call(kernel, UINT64_MAX), GPUC_ERROR_INVALID_ARGUMENT, "cannot hold");
    gpuc_destroy_kernel(kernel);
}

TEST(emitting_takes_placeholders_and_runs_nothing) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "x + 1");
    gpuc_value x = GPUC_VALUE(gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(1000, 1000)));
    uint64_t launches = gpuc_get_stats(gpu)->launches;
    gpuc_code **code = gpuc_emit(kernel, &x, 1, NULL, on_cpu() ? GPUC_CODE_C : GPUC_CODE_SPIRV);
    const char *only = code && code[0] && !code[1] ? code[0]->data : NULL;
    CHECK(only && (on_cpu() ? strstr(only, "int main(") != NULL : memcmp(only, &(uint32_t){0x07230203}, 4) == 0));
    CHECK(gpuc_get_stats(gpu)->launches == launches);
    gpuc_free(code);
    gpuc_destroy_kernel(kernel);
}
