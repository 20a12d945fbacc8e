// What calls give back: kernel maps, result types and images.
#include "tests/samples.h"

#include <string.h>

static const gpuc_status invalid = GPUC_ERROR_INVALID_ARGUMENT;

static const char arithmetic[] = "int add(int a, int b) { return a + b; }\n"
                                 "float2 split(int a) { return float2(a / 2, a % 2); }\n"
                                 "void idle() {}\n"
                                 "int both(int a, int b) {\n"
                                 "    assert(a >= 0, \"negative\");\n"
                                 "    return add(a, b) * (int)split(a).x;\n"
                                 "}";

static gpuc_kernel *mapped(const char *map) {
    return gpuc_create_kernel_with(gpu, arithmetic, GPUC_OPTIONS(gpuc_kernel_options, .map = map));
}

TEST(a_map_gives_named_outputs_that_outlive_the_kernel_and_share_its_faults) {
    uint64_t bytes = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_scope scope = gpuc_scope_begin(gpu);
    gpuc_kernel *kernel = mapped(" add, halves = split ");
    CHECK(gpuc_output_count(kernel) == 3 && strcmp(gpuc_output_name(kernel, 2), "halves") == 0);
    CHECK_ERROR(!gpuc_output_name(kernel, 3), invalid, "has no output 3; it has 3");
    gpuc_tensor *result = gpuc_call(kernel, INTS(4, 7), 10);
    gpuc_tensor *faulty = gpuc_call(kernel, INTS(4, -7), 10);
    gpuc_destroy_kernel(kernel);
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_ASSERTION, "negative");
    CHECK_ERROR(gpuc_read(gpuc_named_output(faulty, "add"), GPUC_I32, (int32_t[2]){0}, 2), GPUC_ERROR_ASSERTION,
                "in thread x = 1");

    CHECK_VALUES(gpuc_named_output(result, "result"), 28, 51);
    CHECK_VALUES(gpuc_named_output(result, "add"), 14, 17);
    CHECK_ERROR(!gpuc_named_output(result, "split"), invalid, "no output named 'split'; it has result, add, halves");
    gpuc_tensor *halves = gpuc_named_output(result, "halves");
    gpuc_release(result);
    CHECK_VALUES(halves, 2, 0, 3, 1);
    CHECK(gpuc_tensor_dtype(halves) == GPUC_F32 && gpuc_tensor_shape(halves).rank == 2);
    CHECK_ERROR(!gpuc_named_output(halves, "add"), invalid, "not the handle that a call returned");
    gpuc_scope_end(scope);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == bytes);
}

TEST_ONCE(kernels_that_differ_only_in_their_maps_share_no_cache_entry) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    const char *source = "int up(int a) { return a + 1; } int down(int a) { return a - 1; }"
                         "int f(int a) { return up(a) * down(a); }";
    const char *maps[] = {"x=up", "x=down"};
    for (int i = 0; i < 2; i++) {
        gpuc_kernel *kernel =
            gpuc_create_kernel_with(context, source, GPUC_OPTIONS(gpuc_kernel_options, .map = maps[i]));
        CHECK_VALUES(gpuc_named_output(gpuc_call(kernel, 5), "x"), 6 - 2 * i);
    }
    gpuc_close(context);
}

TEST_ONCE(a_map_that_makes_no_sense_is_refused) {
    static const char *const cases[][2] = {
        {"splat", "no such helper\n    hint: did you mean 'split'?"},
        {"both", "names the kernel both() itself"},
        {"idle", "is void and so has no value"},
        {"add,add", "two outputs named 'add'"},
        {"result=add", "two outputs named 'result'"},
        {"add,", "is not a list of helpers"},
        {"add split", "is not a list of helpers"},
        {"a=b=add", "is not a list of helpers"},
        {"a=add,b=add,c=add,d=add,e=add,f=add,g=add,h=add,i=add,j=add,k=add,l=add,m=add,n=add,o=add,p=add", "of 15"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_ERROR(!mapped(cases[i][0]), invalid, cases[i][1]);
}

TEST_ONCE(a_result_type_holds_until_it_is_changed_and_a_call_may_override_it) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "x * 2.5");
    CHECK_OK(gpuc_set_result_type(kernel, GPUC_I32));
    CHECK_ERROR(gpuc_set_result_type(kernel, 77), invalid, "77");
    gpuc_tensor *whole = gpuc_call(kernel, 3);
    CHECK(gpuc_tensor_dtype(whole) == GPUC_I32 && gpuc_output_count(kernel) == 1);
    CHECK_VALUES(gpuc_named_output(whole, "result"), 7);
    CHECK_ERROR(!gpuc_named_output(whole, "other"), invalid, "only 'result'");
    gpuc_value three = GPUC_VALUE(3);
    CHECK_VALUES(gpuc_invoke(kernel, &three, 1, GPUC_OPTIONS(gpuc_call_options, .result_type = GPUC_F32)), 7.5);
    gpuc_destroy_kernel(kernel);
}

TEST_ONCE(the_image_mark_belongs_to_a_handle) {
    gpuc_tensor *plain = gpuc_zeros(gpu, GPUC_U8, GPUC_SHAPE(2, 5, 3));
    gpuc_tensor *image = gpuc_as_image(plain);
    CHECK(gpuc_is_image(image) && !gpuc_is_image(plain) && !gpuc_is_image(NULL) && !gpuc_is_image(GPUC_NONE));
    CHECK(!gpuc_is_image(gpuc_view(image, GPUC_SHAPE(2, 5, 3), NULL, 0)));
    CHECK(gpuc_is_image(gpuc_as_image(gpuc_view(image, GPUC_SHAPE(2, 3, 5, 1), NULL, 0))));
    CHECK_ERROR(!gpuc_as_image(gpuc_view(image, GPUC_SHAPE(2, 3, 5), NULL, 0)), GPUC_ERROR_INVALID_SHAPE, "[2, 3, 5]");
    CHECK_ERROR(!gpuc_as_image(gpuc_view(image, GPUC_SHAPE(10, 3), NULL, 0)), GPUC_ERROR_INVALID_SHAPE, "[H, W, C]");

    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "void paint() shape(1, 2) { this.color(1, 0, this.thread.x); }");
    gpuc_tensor *painted = gpuc_call(kernel);
    CHECK(gpuc_is_image(painted) && gpuc_is_image(gpuc_named_output(painted, "result")));
    CHECK_VALUES(painted, 255, 0, 0, 255, 255, 0, 255, 255);
    gpuc_destroy_kernel(kernel);
}
