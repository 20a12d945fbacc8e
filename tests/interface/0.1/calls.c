// gpuc.h and macros.h: contexts, kernels in each form, calls, errors and scopes.
#include "expect.h"

static gpuc_context *gpu;
static gpuc_tensor *square;

static void the_c_form(void) {
    gpuc_kernel *matmul = gpuc_load_kernel(gpu, "kernels.gpuc", "matmul");
    EXPECT(gpuc_parameter_count(matmul) == 2 && strcmp(gpuc_parameter_name(matmul, 1), "b") == 0);
    EXPECT_OK(gpuc_set_profiling(gpu, true));
    EXPECT_VALUES(gpuc_call(matmul, square, square), 7, 10, 15, 22);
    gpuc_launch_time **times = gpuc_get_profile(gpu);
    EXPECT(times && strcmp(times[0]->kernel, "matmul") == 0);
    gpuc_free(times);

    gpuc_value arguments[] = {GPUC_NAMED("b", square), GPUC_VALUE(square)};
    gpuc_code **code = gpuc_emit(matmul, arguments, 2, NULL, GPUC_CODE_IR);
    EXPECT(code && code[0]->size == strlen(code[0]->data) && !code[1]);
    gpuc_free(code);
    gpuc_destroy_kernel(matmul);

    gpuc_tensor *values = gpuc_from_host(gpu, GPUC_U8, GPUC_SHAPE(5), (uint8_t[]){3, 0, 3, 1, 3});
    gpuc_kernel *histogram = gpuc_load_kernel(gpu, "kernels.gpuc", "histogram");
    EXPECT_VALUES(gpuc_call(histogram, values, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(4))), 1, 1, 0, 3);
}

static void the_gpujs_form(void) {
    EXPECT_OK(gpuc_add_functions(gpu, "function add(a, b) { return a + b; }", "helpers.js"));
    gpuc_kernel *kernel = gpuc_create_kernel_with(
        gpu, "function(a, by) { return add(a[this.thread.y][this.thread.x], this.constants.c) / by; }",
        GPUC_OPTIONS(gpuc_kernel_options, .map = "sum=add"));
    EXPECT_OK(gpuc_set_output(kernel, 2, 1));
    EXPECT_OK(gpuc_set_constant(kernel, "c", 10));
    gpuc_tensor *result = gpuc_call(kernel, square, 2);
    EXPECT_VALUES(result, 5.5, 6);
    EXPECT_VALUES(gpuc_named_output(result, "sum"), 11, 12);
}

static void the_expression_form(void) {
    gpuc_kernel *halve = gpuc_create_kernel(gpu, "x / 2");
    gpuc_tensor *state = NULL;
    gpuc_scope scope = gpuc_scope_begin(gpu);
    EXPECT_OK(gpuc_assign(&state, gpuc_call(halve, square)));
    gpuc_scope_end(scope);
    gpuc_value itself = GPUC_VALUE(state);
    gpuc_invoke(halve, &itself, 1, GPUC_OPTIONS(gpuc_call_options, .destinations = &itself, .destination_count = 1));
    EXPECT_VALUES(state, 0.25, 0.5, 0.75, 1);
    gpuc_release(state);
}

static void keep_text(const char *text, void *kept) {
    strncat(kept, text, 15 - strlen(kept));
}

static void errors_and_prints(void) {
    EXPECT(!gpuc_call(gpuc_create_kernel(gpu, "float f(float x) { return y; }"), square));
    const gpuc_error *error = gpuc_last_error();
    EXPECT(error->code == GPUC_ERROR_COMPILE && error->line == 1 && error->column == 27);

    static char printed[16];
    EXPECT_OK(gpuc_set_print_handler(gpu, keep_text, printed));
    gpuc_kernel *past = gpuc_create_kernel(gpu, "float f(float a[], int i) { printf(\"at %d\", i); return a[i]; }");
    EXPECT_OK(gpuc_set_checks(past, true));
    EXPECT(gpuc_call(past, square, 4) && gpuc_sync(gpu) == GPUC_ERROR_INDEX_OUT_OF_RANGE);
    EXPECT(strcmp(printed, "at 4") == 0);
}

int main(void) {
    gpu = gpuc_open_with(GPUC_OPTIONS(gpuc_context_options, .cache_dir = ""));
    gpuc_device_info **devices = gpuc_list_devices();
    size_t place = 0;
    while (gpu && devices[place] && strcmp(devices[place]->id, gpuc_device(gpu)->id) != 0)
        place++;
    EXPECT(gpu && devices[place]);
    gpuc_free(devices);

    square = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2, 2), (float[]){1, 2, 3, 4});
    the_c_form();
    the_gpujs_form();
    the_expression_form();
    errors_and_prints();
    EXPECT(gpuc_get_stats(gpu)->calls >= 6);
    gpuc_close(gpu);
}
