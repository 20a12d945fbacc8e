// Atomics, subgroups and out arrays, by the device's own instructions and by each way of doing without them.
#include "tests/harness.h"

#include "runtime/context.h"

#include <math.h>

static gpuc_tensor *zeros(gpuc_context *context, gpuc_dtype dtype, int64_t count) {
    return gpuc_zeros(context, dtype, GPUC_SHAPE(count));
}

// ---- Atomics

// The second call adds to what the first left, with nothing but the queue between them.
static void check_float_atomics(const char *settings) {
    enum {
        COUNT = 700,
        BINS = 1100, // past a small binding
    };
    static const char source[] =
        "void tally(float x[n], out float sums[], out float ends[5]) shape(n) workgroup(64) {\n"
        "    shared float parts[3];\n"
        "    int i = this.thread.x;\n"
        "    if (i < n) {\n"
        "        atomic_add(parts[i % 3], x[i]);\n"
        "        atomic_min(ends[0], x[i]);\n"
        "        atomic_max(ends[1], x[i]);\n"
        "        atomic_max(ends[2], i == 333 ? NAN : x[i]);\n"
        "        if (atomic_compare_exchange(ends[3], 0.0, 2.5) == 0) atomic_add(ends[4], 1.0);\n"
        "    }\n"
        "    barrier();\n"
        "    if (this.local.x < 3) atomic_add(sums[500 * this.local.x], parts[this.local.x]);\n"
        "}";
    float *x = test_memory(COUNT, sizeof *x);
    double *expected = test_memory(BINS, sizeof *expected);
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)(i * 37 % 101 - 40);
        expected[500 * (i % 3)] += 2 * x[i];
    }
    gpuc_context *context = open_with_settings(settings);
    gpuc_kernel *tally = gpuc_create_kernel(context, source);
    gpuc_tensor *sums = zeros(context, GPUC_F32, BINS);
    gpuc_tensor *ends = zeros(context, GPUC_F32, 5);
    for (int i = 0; i < 2; i++)
        gpuc_call(tally, gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(COUNT), x), sums, ends);
    CHECK_CLOSE(sums, expected, BINS, 0);
    CHECK_VALUES(ends, -40, 60, NAN, 2.5, 1);
    gpuc_close(context);
}

TEST(float_atomics_work_with_and_without_instructions) {
    check_float_atomics("");
    check_float_atomics("small-bindings");
    check_float_atomics("no-float-atomics,small-bindings");
}

// The kernel's own loop is within the budget, but every lane must take its turn at the word in each step.
TEST(a_swap_that_the_driver_cuts_short_is_a_fault) {
    gpuc_context *context = open_with_settings("no-float-atomics");
    gpuc_kernel *kernel = gpuc_create_kernel(context, "void add(out float total[1]) shape(8) {\n"
                                                      "    for (int i = 0; i < 30000; i++) atomic_add(total[0], 1.0);\n"
                                                      "}");
    gpuc_tensor *total = gpuc_call(kernel, zeros(context, GPUC_F32, 1));
    if (context && context->device->target.loop_budget > 0)
        CHECK_ERROR(gpuc_sync(context) != GPUC_OK, GPUC_ERROR_LOOP_LIMIT, ":2:");
    else
        CHECK_VALUES(total, 240000);
    gpuc_close(context);
}

// ---- Out arrays

// Each byte is raced for by threads whose values have no bit in common. The halves are a view with gaps.
static void check_narrow_out_arrays(const char *settings) {
    enum {
        COUNT = 4200
    };
    static const char source[] = "void update(out uint8_t won[], out half x[n]) shape(n) workgroup(32) {\n"
                                 "    won[this.thread.x / 8] = 1 << this.thread.x % 8;\n"
                                 "    x[this.thread.x] += this.local.x;\n"
                                 "    barrier();\n"
                                 "    float other = x[this.thread.x ^ 7];\n"
                                 "    barrier();\n"
                                 "    x[this.thread.x] = other + 1;\n"
                                 "}";
    gpuc_context *context = open_with_settings(settings);
    gpuc_tensor *won = zeros(context, GPUC_U8, COUNT / 8);
    gpuc_tensor *halves = zeros(context, GPUC_F16, 3 * COUNT);
    gpuc_call(gpuc_create_kernel(context, source), won, gpuc_view(halves, GPUC_SHAPE(COUNT), (int64_t[]){3}, 1));
    double *expected = test_memory(3 * COUNT, sizeof *expected);
    for (int i = 0; i < COUNT; i++)
        expected[3 * i + 1] = (i ^ 7) % 32 + 1;
    CHECK_CLOSE(halves, expected, 3 * COUNT, 0);
    uint8_t bytes[COUNT / 8];
    int good = 0;
    if (CHECK_OK(gpuc_read(won, GPUC_U8, bytes, COUNT / 8)))
        for (int i = 0; i < COUNT / 8; i++)
            good += __builtin_popcount(bytes[i]) == 1;
    CHECK(good == COUNT / 8);
    gpuc_close(context);
}

TEST(narrow_out_arrays_change_in_place) {
    check_narrow_out_arrays("");
    check_narrow_out_arrays("no-optional-types,small-bindings");
}

// The count is read while other threads are still adding to it, so each may see another number.
TEST(a_race_cannot_part_a_workgroup_at_a_barrier) {
    enum {
        SIZE = 64
    };
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, "void race(out int y[]) shape(64) workgroup(64) {\n"
                                "    shared int count[3];\n"
                                "    int laps = 0;\n"
                                "    atomic_add(count[0], 1);\n"
                                "    if (count[0] > 40) { barrier(); laps = atomic_or(count[0], 0); }\n"
                                "    atomic_add(count[1], 1);\n"
                                "    int end = count[1];\n"
                                "    for (int i = 0; i < end; i++) { barrier(); laps += 100; }\n"
                                "    do { barrier(); atomic_add(count[2], 1); laps++; }\n"
                                "    while (count[2] < 100);\n"
                                "    y[this.thread.x] = laps;\n"
                                "}");
    int32_t laps[SIZE];
    int agreeing = 0;
    if (CHECK_OK(gpuc_read(gpuc_call(kernel, zeros(gpu, GPUC_I32, SIZE)), GPUC_I32, laps, SIZE)))
        for (int i = 0; i < SIZE; i++)
            agreeing += laps[i] == laps[0] && laps[i] >= 102;
    CHECK(agreeing == SIZE);
    gpuc_destroy_kernel(kernel);
}

// ---- Subgroups

enum {
    THREADS = 192,
    COLUMNS = 8,
};

static void expect_subgroups(const float *x, int width, double *expected) {
    for (int i = 0; i < THREADS; i++) {
        double *row = expected + i * COLUMNS;
        int first = i - i % width;
        row[0] = width;
        row[2] = row[3] = -INFINITY;
        for (int other = first; other < first + width; other++) {
            double spoiled = other == 69 ? NAN : x[other];
            row[1] += x[other];
            row[2] = isnan(spoiled) || spoiled > row[2] ? spoiled : row[2];
            row[3] = other <= i ? row[2] : row[3];
            row[4] += other < i ? x[other] : 0;
            row[6] += x[other] > 0;
            row[7] = row[7] || x[other] > 45;
        }
        row[5] = x[first + (i + 3) % width];
    }
}

static void check_subgroups(const char *settings, int workgroup) {
    static const char source[] = "void across(float x[n], out float y[n][8]) shape(n) workgroup(%d) {\n"
                                 "    int i = this.thread.x;\n"
                                 "    float own = x[i], spoiled = i == 69 ? NAN : own;\n"
                                 "    y[i][0] = this.subgroup.size;\n"
                                 "    y[i][1] = subgroup_add(own);\n"
                                 "    y[i][2] = subgroup_max(spoiled);\n"
                                 "    y[i][3] = subgroup_inclusive_max(spoiled);\n"
                                 "    y[i][4] = subgroup_exclusive_add((int)own);\n"
                                 "    y[i][5] = subgroup_shuffle(own, (i + 3) %% this.subgroup.size);\n"
                                 "    y[i][6] = popcount(subgroup_ballot(own > 0));\n"
                                 "    y[i][7] = subgroup_any(own > 45);\n"
                                 "}";
    gpuc_context *context = open_with_settings(settings);
    if (!context)
        return;
    int width = context->device->target.subgroup_size ? (int)context->device->target.subgroup_size : 32;
    while (workgroup % width != 0)
        width /= 2;
    float x[THREADS];
    for (int i = 0; i < THREADS; i++)
        x[i] = (float)(i * 37 % 101 - 50);
    double *expected = test_memory(THREADS * COLUMNS, sizeof *expected);
    expect_subgroups(x, width, expected);
    gpuc_tensor *y = gpuc_call(gpuc_create_kernel(context, test_format(source, workgroup)),
                               gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(THREADS), x),
                               gpuc_zeros(context, GPUC_F32, GPUC_SHAPE(THREADS, COLUMNS)));
    CHECK_CLOSE(y, expected, THREADS * COLUMNS, 0);
    gpuc_close(context);
}

TEST(subgroups_work_directly_and_through_shared_memory) {
    check_subgroups("", 96);
    check_subgroups("", 6);
    check_subgroups("no-subgroups", 64);
}

TEST(subgroups_through_shared_memory_count_against_its_limit) {
    gpuc_context *context = open_with_settings("small-limits");
    gpuc_kernel *kernel = gpuc_create_kernel(context, "void full(out int y[]) shape(64) workgroup(64) {\n"
                                                      "    shared int all[4096];\n"
                                                      "    y[this.thread.x] = subgroup_add(all[y[this.thread.x]]);\n"
                                                      "}");
    CHECK_ERROR(!gpuc_call(kernel, zeros(context, GPUC_I32, 64)), GPUC_ERROR_UNSUPPORTED, "16640 bytes");
    gpuc_close(context);
}
