// Runs the kernels of tests/gpujs/cases.jsonl, whose answers come from GPU.js and from JavaScript.
#include "support/text.h"
#include "tests/harness.h"

#include <jansson.h>
#include <math.h>
#include <string.h>

enum {
    MOST_NUMBERS = 1024,
    MOST_ARGUMENTS = 8,
    CASE_COUNT = 136,
};

typedef struct nested_array {
    gpuc_shape shape;
    double *numbers;
    size_t count;
    bool is_whole;
} nested_array;

static void gather(const json_t *value, nested_array *array) {
    for (size_t i = 0; i < json_array_size(value); i++)
        gather(json_array_get(value, i), array);
    if (!json_is_array(value) && CHECK(array->count < MOST_NUMBERS)) {
        array->numbers[array->count++] = json_number_value(value);
        array->is_whole &= json_is_integer(value);
    }
}

static nested_array read_array(const json_t *value) {
    nested_array array = {.numbers = test_memory(MOST_NUMBERS, sizeof(double)), .is_whole = true};
    gather(value, &array);
    for (; json_is_array(value); value = json_array_get(value, 0))
        array.shape.sizes[array.shape.rank++] = (int64_t)json_array_size(value);
    return array;
}

// GPU.js would upload every array as floats. JavaScript cannot tell, so ints must do as well.
static gpuc_value value_of(const json_t *value, bool uses_ints) {
    if (json_is_boolean(value))
        return gpuc_bool_value(json_is_true(value));
    if (json_is_number(value))
        return json_is_integer(value) && uses_ints ? gpuc_int_value(json_integer_value(value))
                                                   : gpuc_float_value(json_number_value(value));
    nested_array array = read_array(value);
    float *floats = test_memory(array.count, sizeof *floats);
    int32_t *ints = test_memory(array.count, sizeof *ints);
    for (size_t i = 0; i < array.count; i++) {
        floats[i] = (float)array.numbers[i];
        ints[i] = array.is_whole ? (int32_t)array.numbers[i] : 0;
    }
    return gpuc_tensor_value(uses_ints && array.is_whole ? gpuc_from_host(gpu, GPUC_I32, array.shape, ints)
                                                         : gpuc_from_host(gpu, GPUC_F32, array.shape, floats));
}

static gpuc_tensor *call_case(gpuc_kernel *kernel, const json_t *row, bool uses_ints) {
    nested_array output = read_array(json_object_get(row, "output"));
    gpuc_shape sizes = {.rank = (int)output.count};
    for (size_t i = 0; i < output.count; i++)
        sizes.sizes[i] = (int64_t)output.numbers[i];
    gpuc_set_output_sizes(kernel, sizes);
    const char *name;
    const json_t *constant;
    json_object_foreach(json_object_get(row, "constants"), name, constant) {
        gpuc_set_constant(kernel, name, value_of(constant, uses_ints));
    }
    const json_t *given = json_object_get(row, "args");
    gpuc_value arguments[MOST_ARGUMENTS];
    size_t count = 0;
    for (; count < json_array_size(given) && count < MOST_ARGUMENTS; count++)
        arguments[count] = value_of(json_array_get(given, count), uses_ints);
    return gpuc_invoke(kernel, arguments, count, NULL);
}

static void compare(gpuc_tensor *result, const json_t *row, const char *title) {
    const char *group = json_string_value(json_object_get(row, "group"));
    bool is_exact = strcmp(group, "bitwise") == 0 || strcmp(group, "int32") == 0;
    nested_array expected = read_array(json_object_get(row, "expect"));
    float *found = test_memory(MOST_NUMBERS, sizeof *found);
    if (!CHECK_THAT(gpuc_read(result, GPUC_F32, found, MOST_NUMBERS) == GPUC_OK, "%s: %s", title,
                    gpuc_last_error()->message))
        return;
    const char *shape = test_format("%s", shape_text(gpuc_tensor_shape(result)).chars);
    if (!CHECK_THAT(strcmp(shape, shape_text(expected.shape).chars) == 0, "%s: the shape is %s", title, shape))
        return;
    for (size_t i = 0; i < expected.count; i++) {
        double wanted = (float)expected.numbers[i];
        if (!CHECK_THAT(fabs(found[i] - wanted) <= (is_exact ? 0 : 1e-4 * fabs(wanted) + 1e-6),
                        "%s: element %zu is %.9g, not %.9g", title, i, found[i], wanted))
            return;
    }
}

// Both schedules meet both ways of passing whole numbers, in alternate cases.
static void run_case(const json_t *row, int number) {
    const char *name = json_string_value(json_object_get(row, "name"));
    gpuc_scope scope = gpuc_scope_begin(gpu);
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, json_string_value(json_object_get(row, "source")));
    for (int run = 0; run < 2; run++) {
        const char *schedule = run == 0 ? "auto" : "none";
        bool uses_ints = (number + run) % 2 == 0;
        gpuc_set_schedule(kernel, schedule);
        compare(call_case(kernel, row, uses_ints), row,
                test_format("%s (%s, %s)", name, schedule, uses_ints ? "ints" : "floats"));
    }
    bool falls_through = strcmp(name, "switch-bodies-fall-through") == 0;
    CHECK_THAT((*gpuc_kernel_warnings(kernel) != '\0') == falls_through, "%s warns: %s", name,
               gpuc_kernel_warnings(kernel));
    gpuc_destroy_kernel(kernel);
    gpuc_scope_end(scope);
}

TEST(kernels_give_what_javascript_gives) {
    int count = 0;
    for (const char *next = contents_of("tests/gpujs/cases.jsonl").bytes; *next; next += strspn(next, "\r\n")) {
        size_t length = strcspn(next, "\r\n");
        json_t *row = json_loadb(next, length, 0, NULL);
        if (CHECK(row != NULL))
            run_case(row, count++);
        json_decref(row);
        next += length;
    }
    CHECK(count == CASE_COUNT);
}
