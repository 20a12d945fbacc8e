// A loop that is stopped, by the limit that its kernel was given or by a driver, is a fault and never a wrong number.
#include "tests/emit_checks.h"

#include "runtime/context.h"

#include <string.h>

// ---- A kernel's own limit

// Each makes as many trips as its argument says, and gives that number.
static const char *const loops[] = {
    "int f(int n) { int trips = 0;\n for (int i = 0; i < n; i++) trips += i >= 0; return trips; }",
    "int f(int n[1]) { int trips = 0;\n for (int i = 5; i < 5 + n[0]; i++) trips += i >= 0; return trips; }",
    "int f(int n) { float trips = 0;\n while (trips != n) trips++; return trips; }",
};

TEST(a_loop_may_reach_its_limit_and_not_pass_it) {
    for (size_t i = 0; i < COUNT_OF(loops); i++) {
        gpuc_kernel *kernel = gpuc_create_kernel(gpu, loops[i]);
        CHECK_OK(gpuc_set_loop_limit(kernel, 20));
        for (int32_t trips = 20; trips <= 21; trips++) {
            gpuc_tensor *made = i == 1 ? gpuc_call(kernel, gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(1), &trips))
                                       : gpuc_call(kernel, trips);
            if (trips == 20)
                CHECK_VALUES(made, 20);
            else if (CHECK_ERROR(gpuc_sync(gpu) != GPUC_OK, GPUC_ERROR_LOOP_LIMIT, "20"))
                CHECK(gpuc_last_error()->line == 2);
        }
        gpuc_destroy_kernel(kernel);
    }
}

TEST_ONCE(a_loop_that_is_known_to_keep_within_its_limit_is_untouched) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, loops[0]);
    gpuc_set_loop_limit(kernel, 100);
    for (int trips = 100; trips <= 101; trips++) {
        const char *code = emitted(kernel, (gpuc_value[]){GPUC_VALUE(trips)}, 1, GPUC_CODE_IR);
        CHECK((strstr(code, "fault") != NULL) == (trips > 100));
    }
    gpuc_destroy_kernel(kernel);
}

TEST_ONCE(a_loop_that_nothing_uses_is_still_limited) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float spin(float x) { while (x > 0) x *= 1; return 0; }");
    CHECK_OK(gpuc_set_loop_limit(kernel, 50));
    CHECK_ERROR(read_all(gpuc_call(kernel, 1.5)), GPUC_ERROR_LOOP_LIMIT, "limit of 50 trips");
    gpuc_destroy_kernel(kernel);
}

TEST_ONCE(a_loop_limit_is_a_fault_of_its_own) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int halvings(int x) {\n"
                                                  "    int count = 0;\n"
                                                  "    for (; x != 1; x /= 2) count++;\n"
                                                  "    return count;\n"
                                                  "}");
    CHECK_OK(gpuc_set_loop_limit(kernel, 3));
    CHECK_ERROR(gpuc_set_loop_limit(kernel, -1), GPUC_ERROR_INVALID_ARGUMENT, "or 0 for none");
    CHECK_ERROR(gpuc_set_loop_limit(kernel, INT64_C(1) << 32), GPUC_ERROR_INVALID_ARGUMENT, "4294967296");
    CHECK_VALUES(gpuc_call(kernel, INTS(2, 8)), 1, 3);
    gpuc_tensor *longer = INTS(2, 16);
    CHECK_ERROR(read_all(gpuc_call(kernel, longer)), GPUC_ERROR_LOOP_LIMIT, "the kernel's loop limit of 3 trips");
    CHECK(gpuc_last_error()->line == 3);
    CHECK_OK(gpuc_set_loop_limit(kernel, 0));
    CHECK_VALUES(gpuc_call(kernel, longer), 1, 4);
    gpuc_destroy_kernel(kernel);
}

// ---- A driver's budget

// The result is right, or else the failure names the loop. Only a driver with a budget may fail.
static void check_not_cut_short(gpuc_tensor *result, double expected, int line) {
    double last[64];
    gpuc_status status = gpuc_read(result, GPUC_F64, last, COUNT_OF(last));
    if (status == GPUC_OK) {
        CHECK(last[gpuc_tensor_count(result) - 1] == expected);
        return;
    }
    CHECK_ERROR(gpu->device->target.loop_budget > 0, GPUC_ERROR_LOOP_LIMIT, "loop");
    CHECK(gpuc_last_error()->line == line);
}

static double scrambled(int steps) {
    uint32_t state = 1;
    for (int i = 0; i < steps; i++)
        state = state * 1664525U + 1013904223U;
    return state;
}

TEST(a_long_loop_is_never_cut_short_in_silence) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "uint scramble(int steps) {\n"
                                                  "    uint state = 1;\n"
                                                  "    for (int i = 0; i < steps; i++)\n"
                                                  "        state = state * 1664525u + 1013904223u;\n"
                                                  "    return state;\n"
                                                  "}");
    CHECK_CLOSE(gpuc_call(kernel, 60000), (double[]){scrambled(60000)}, 1, 0);
    for (int steps = 65528; steps < 65540; steps++)
        check_not_cut_short(gpuc_call(kernel, steps), scrambled(steps), 3);

    // Only the last of the threads runs long.
    int32_t steps[37] = {[36] = 200000};
    check_not_cut_short(gpuc_call(kernel, gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(37), steps)), scrambled(200000), 3);
    steps[36] = 60000;
    uint32_t states[37];
    CHECK_OK(gpuc_read(gpuc_call(kernel, gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(37), steps)), GPUC_U32, states, 37));
    CHECK(states[0] == 1 && states[36] == scrambled(60000));
    gpuc_destroy_kernel(kernel);
}

TEST(nested_loops_share_the_budget) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "uint scramble(int side) {\n"
                                                  "    uint state = 1;\n"
                                                  "    for (int i = 0; i < 3; i++) state *= state;\n"
                                                  "    for (int i = 0; i < side; i++)\n"
                                                  "        for (int j = 0; j < side; j++)\n"
                                                  "            state = state * 1664525u + 1013904223u;\n"
                                                  "    return state;\n"
                                                  "}");
    CHECK_CLOSE(gpuc_call(kernel, 250), (double[]){scrambled(250 * 250)}, 1, 0);
    for (int side = 253; side < 258; side++)
        check_not_cut_short(gpuc_call(kernel, side), scrambled(side * side), 4);
    gpuc_destroy_kernel(kernel);
}

VULKAN_TEST(an_endless_loop_is_reported_by_a_driver_that_stops_it) {
    if (!test_needs(gpu->device->target.loop_budget > 0, "a driver that stops loops"))
        return;
    gpuc_tensor *result = run(gpu, "uint f(uint x) { while (x + 1u != x) x = x * 3u + 1u; return x; }",
                              counting_as(gpu, GPUC_I32, GPUC_SHAPE(2)));
    CHECK_ERROR(gpuc_read(result, GPUC_U32, (uint32_t[2]){0}, 2) != GPUC_OK, GPUC_ERROR_LOOP_LIMIT, "loop");
}

VULKAN_TEST(loops_that_are_known_to_be_short_need_no_canary) {
    static const char source[] = "float total(float x[n]) { float sum = 0; for (int i = 0; i < n; i++) sum += x[i]; "
                                 "return sum; }";
    CHECK(!strstr(glsl_of(gpu, source, gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(1000))), "canary"));
    CHECK(!strstr(glsl_of(gpu, source, gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(33554433))), "canary"));
}

// Each step needs the one before, so no pass can share the loop out.
TEST(a_loop_that_the_driver_stops_never_gives_a_number) {
    enum {
        STEPS = 200000
    };
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "uint scramble(uint x, int steps) {\n"
                                                  "    for (int i = 0; i < steps; i++) x = x * x + i;\n"
                                                  "    return x;\n"
                                                  "}");
    uint32_t expected = 3;
    for (uint32_t i = 0; i < STEPS; i++)
        expected = expected * expected + i;
    uint32_t actual = 0;
    gpuc_tensor *steps = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(), &(int32_t){STEPS});
    gpuc_status status = gpuc_read(gpuc_call(kernel, 3, steps), GPUC_U32, &actual, 1);
    uint32_t budget = gpu->device->target.loop_budget;
    if (budget == 0 || status == GPUC_OK)
        CHECK(status == GPUC_OK && actual == expected);
    else
        CHECK_ERROR(actual == 0, GPUC_ERROR_LOOP_LIMIT,
                    test_format("after %u steps, so the result was discarded", budget));
    gpuc_destroy_kernel(kernel);
}
