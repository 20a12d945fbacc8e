// The programs and kernels in examples/, and the weighted average at its full size.
#include "tests/samples.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char average_file[] = "examples/weighted_average.gpuc";

enum {
    MANY_ROWS = 1 << 25
};

static int occurrences(const char *part, const char *whole) {
    int count = 0;
    for (const char *found = strstr(whole, part); found; found = strstr(found + 1, part))
        count++;
    return count;
}

static const char *check_example(const char *command, int checks) {
    command_result result = run_command("$GPUC_BUILD/examples/%s", command);
    CHECK_THAT(result.status == 0 && occurrences(" ok\n", result.out) == checks, "%s%s", result.out, result.err);
    CHECK(strstr(result.out, gpuc_device(gpu)->name));
    CHECK((strstr(result.out, "a GPU\n") == NULL) == (on_cpu() || gpuc_device(gpu)->kind == GPUC_DEVICE_SOFTWARE));
    return result.out;
}

// ---- The weighted average

TEST(the_weighted_average_example_gives_23_every_way) {
    CHECK(occurrences(" 23.0000", check_example("weighted_average 100003", 8)) == 5);
}

static gpuc_tensor *sums(const char *name, int threads, gpuc_tensor *values, gpuc_tensor *weights) {
    gpuc_kernel *kernel = gpuc_load_kernel(gpu, average_file, name);
    gpuc_set_constant(kernel, "len", gpuc_tensor_count(values));
    gpuc_set_constant(kernel, "threads", threads);
    if (threads > 0)
        gpuc_set_output(kernel, threads);
    gpuc_tensor *result = gpuc_call(kernel, values, weights);
    CHECK_OK(gpuc_sync(gpu));
    gpuc_destroy_kernel(kernel);
    return result;
}

TEST(each_shape_of_the_average_gives_its_sums) {
    gpuc_tensor *values = FLOATS(10, 20, 30);
    gpuc_tensor *weights = FLOATS(2, 3, 5);
    CHECK_VALUES(sums("weighted_sum", 0, values, weights), 230);
    CHECK_VALUES(sums("weight_sum", 0, values, weights), 10);
    CHECK_VALUES(sums("both_sums", 2, values, weights), 230, 10, 230, 10);
    CHECK_VALUES(sums("chunk_sums", 4, values, weights), 20, 2, 60, 3, 150, 5, 0, 0);
}

TEST(one_plain_loop_is_accurate_on_many_rows) {
    sample values = random_sample(GPUC_SHAPE(MANY_ROWS), ROW_MAJOR, 0, 1);
    sample weights = random_sample(GPUC_SHAPE(MANY_ROWS), ROW_MAJOR, 0, 1);
    double total = 0, weight = 0;
    for (size_t i = 0; i < MANY_ROWS; i++) {
        total += (double)values.at[i] * weights.at[i];
        weight += weights.at[i];
    }
    CHECK_CLOSE(sums("both_sums", 1, values.tensor, weights.tensor), ((double[]){total, weight}), 2, 5e-6);

    CHECK_OK(gpuc_save_npy(values.tensor, test_path("v.npy")));
    CHECK_OK(gpuc_save_npy(weights.tensor, test_path("w.npy")));
    command_result result =
        run_command("$GPUC_BUILD/gpuc run -e 'sum(v * w) / sum(w)' %s %s", test_path("v.npy"), test_path("w.npy"));
    double printed = strtod(result.out + strspn(result.out, "["), NULL);
    CHECK_THAT(result.status == 0 && fabs(printed - total / weight) <= 1e-5, "expected %.9g, but got %s%s",
               total / weight, result.out, result.err);
    remove(test_path("v.npy"));
    remove(test_path("w.npy"));
}

// Every sum here is a small whole number, so it is exact, and a single lost or repeated row shows.
TEST(the_chunks_lose_no_row) {
    enum {
        ROWS = MANY_ROWS + 1
    };
    float *values = test_memory(ROWS, sizeof(float));
    float *weights = test_memory(ROWS, sizeof(float));
    for (size_t i = 0; i < ROWS; i++)
        weights[i] = 1;
    values[ROWS - 1] = 7;
    int threads = gpuc_device(gpu)->max_workgroup_size;
    gpuc_tensor *result = sums("chunk_sums", threads, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(ROWS), values),
                               gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(ROWS), weights));
    double *parts = test_memory(2 * (size_t)threads, sizeof(double));
    CHECK_OK(gpuc_read(result, GPUC_F64, parts, 2 * (size_t)threads));
    double total = 0, weight = 0;
    for (int i = 0; i < threads; i++) {
        total += parts[2 * i];
        weight += parts[2 * i + 1];
    }
    CHECK_THAT(total == 7 && weight == ROWS, "the sums are %.0f and %.0f", total, weight);
}

// ---- The matrix product and the digits

TEST(the_matmul_example_is_right_at_an_odd_size) {
    check_example("matmul 77", 2);
}

TEST_ONCE(an_example_runs_on_both_devices_unless_one_is_named) {
    if (!test_needs_program("cc"))
        return;
    set_variable("GPUC_DEVICE", NULL);
    command_result result = run_command("$GPUC_BUILD/examples/matmul 5");
    CHECK_THAT(result.status == 0 && occurrences(" ok\n", result.out) == 4 && occurrences(" cpu ", result.out) == 3 &&
                   occurrences(" vulkan:", result.out) == 3,
               "%s%s", result.out, result.err);
}

static double number_after(const char *label, const char *report) {
    const char *found = strstr(report, label);
    return found ? strtod(found + strlen(label), NULL) : NAN;
}

TEST(the_digits_match_their_labels_and_pytorch) {
    const char *report = check_example("digits", 3);
    CHECK(number_after("PyTorch  error", report) <= 1e-4);
    CHECK(number_after("right (", report) >= 95);
}

TEST_ONCE(the_digits_example_fails_when_a_weight_is_wrong) {
    const char *root = test_path("copy");
    CHECK(run_command("mkdir -p %s/examples && cp -r examples/digits %s/examples", root, root).status == 0);
    const char *path = test_format("%s/examples/digits/dense_bias.npy", root);
    CHECK_OK(gpuc_save_npy(gpuc_add(gpuc_load_npy(gpu, path), FLOATS(1e-3F)), path));
    command_result result = run_command("digits=$(realpath $GPUC_BUILD/examples/digits) && cd %s && $digits", root);
    CHECK_THAT(result.status == 1 && occurrences("FAILED", result.out) == 1, "%s%s", result.out, result.err);
}
