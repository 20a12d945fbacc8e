// The scheduler does what it is for. These tests read the plans that it makes, and run nothing.
#include "tests/samples.h"

#include <string.h>

static const char product[] =
    "float product(float a[m][k], float b[k][n]) shape(m, n) { float sum = 0;"
    "for (int i = 0; i < k; i++) sum += a[this.thread.y][i] * b[i][this.thread.x]; return sum; }";

static const char centred[] = "float centred(float a[m][n], float b[][]) shape(m, n) { float top = 0;"
                              "for (int i = 0; i < n; i++) top = max(top, a[this.thread.y][i]);"
                              "return b[this.thread.y][this.thread.x] - top; }";

static const char row_sums[] = "float row_sums(float a[m][n], float b[][]) shape(m) { float sum = 0;"
                               "for (int i = 0; i < n; i++) sum += a[this.thread.x][i]; return sum; }";

static const char column_sums[] = "float column_sums(float a[m][n], float b[][]) shape(n) { float sum = 0;"
                                  "for (int i = 0; i < m; i++) sum += a[i][this.thread.x]; return sum; }";

// The IR for a call on two [rows, columns] tensors. It closes the context.
static const char *plan_on(gpuc_context *context, const char *source, const char *schedule, int rows, int columns) {
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    gpuc_set_schedule(kernel, schedule);
    gpuc_value tensor = GPUC_VALUE(gpuc_placeholder(context, GPUC_F32, GPUC_SHAPE(rows, columns)));
    const char *plan = emitted(kernel, (gpuc_value[]){tensor, tensor}, 2, GPUC_CODE_IR);
    gpuc_close(context);
    return plan;
}

// The settings fix the tuning, whatever the machine is, and replace any that shrink its limits.
static const char *plan_for(const char *source, const char *schedule, int rows, int columns) {
    set_variable("GPUC_VULKAN", "validate");
    return plan_on(open_with_settings("gpu-schedules"), source, schedule, rows, columns);
}

static const char *processor_plan_for(const char *source, const char *schedule, int rows, int columns) {
    set_variable("GPUC_CPU", "portable");
    return plan_on(gpuc_open("cpu"), source, schedule, rows, columns);
}

static int launches_in(const char *plan) {
    return occurrences(plan, "\ngrid ");
}

TEST(bounds_drops_the_guards_that_are_idle_and_no_others) {
    static const char shifted[] =
        "float shifted(float a[m][n], float b[][]) shape(m, n) {"
        "return a[this.thread.y][this.thread.x + 1] + b[m - 1 - this.thread.y][this.thread.x / 2]; }";
    CHECK(occurrences(plan_for(shifted, "auto", 512, 1024), "inside") == 1);
    CHECK(occurrences(plan_for(shifted, "no-bounds", 512, 1024), "inside") == 4);
}

TEST(a_processor_pads_a_window_that_many_outputs_read) {
    static const char window[] =
        "float window(float a[m][n], float b[][]) shape(m, n) { float sum = 0;"
        "for (int i = 0; i < 19; i++) sum += a[this.thread.y][i] * b[0][this.thread.x + i - 3]; return sum; }";
    CHECK(strstr(processor_plan_for(window, "auto", 33, 70), "temporary padded") != NULL);
    CHECK(strstr(processor_plan_for(window, "auto", 2, 70), "temporary padded") == NULL);
}

TEST(an_elementwise_kernel_divides_nothing) {
    const char *plan = plan_for("a * b", "auto", 777, 999);
    CHECK(occurrences(plan, "load") > 0 && occurrences(plan, "div") == 0 && occurrences(plan, "rem") == 0);
}

TEST(a_gpu_gives_a_thread_four_neighbours_once_there_are_threads_enough) {
    CHECK(occurrences(plan_for("a * b", "auto", 776, 999), "store") == 4);
    CHECK(occurrences(plan_for("a * b", "no-lanes", 776, 999), "store") == 1);
    CHECK(occurrences(plan_for("a * b", "auto", 8, 999), "store") == 1);
}

TEST(a_tile_shares_its_loads) {
    const char *plan = plan_for(product, "no-stage", 2048, 2048);
    CHECK(occurrences(plan, "store") == 64 && occurrences(plan, "load") == 16 && occurrences(plan, "for ") == 1);
    plan = plan_for(product, "none", 2048, 2048);
    CHECK(occurrences(plan, "store") == 1 && occurrences(plan, "load") == 2);
}

TEST(a_flat_output_is_tiled_by_the_rows_that_the_kernel_finds_in_it) {
    static const char flat[] =
        "float flat(float a[m][k], float b[k][n]) shape(m * n) { float sum = 0;"
        "for (int i = 0; i < k; i++) sum += a[this.thread.x / n][i] * b[i][this.thread.x % n]; return sum; }";
    const char *plan = plan_for(flat, "no-stage", 2048, 2048);
    CHECK(occurrences(plan, "store") == 64 && occurrences(plan, "load") == 16);
}

TEST(a_small_output_is_not_tiled) {
    CHECK(occurrences(plan_for(product, "no-stage", 40, 40), "store") == 1);
}

// A thread loads a run of each operand before the loop, and the next two inside it.
TEST(a_gpu_stages_a_large_product_in_blocks_of_128_by_128) {
    const char *plan = plan_for(product, "auto", 4096, 4096);
    CHECK(strstr(plan, " in [1024]") && occurrences(plan, "f32[2, 8, 132]") == 2 && occurrences(plan, "for ") == 1);
    CHECK(occurrences(plan, "store result") == 64 && occurrences(plan, "load") == 16 &&
          occurrences(plan, "fma") == 8 * 64);
}

TEST(a_smaller_product_gets_smaller_blocks) {
    const char *plan = plan_for(product, "auto", 256, 256);
    CHECK(occurrences(plan, "shared") == 2 && occurrences(plan, "store result") < 16);
}

TEST(a_product_keeps_within_the_smallest_limits) {
    const char *plan = plan_on(open_with_settings("gpu-schedules,small-limits"), product, "auto", 4096, 4096);
    CHECK(occurrences(plan, "shared") == 2 && occurrences(plan, "store result") == 64 && !strstr(plan, " in [256]"));
}

TEST(a_deep_product_with_few_outputs_is_split_and_then_staged) {
    static const char gram[] =
        "float gram(float a[k][m], float b[k][n]) shape(m, n) { float sum = 0;"
        "for (int i = 0; i < k; i++) sum += a[i][this.thread.y] * b[i][this.thread.x]; return sum; }";
    const char *plan = plan_for(gram, "auto", 4096, 256);
    CHECK(launches_in(plan) == 2 && occurrences(plan, "shared") == 2);
    CHECK(launches_in(plan_for(gram, "auto", 4096, 2048)) == 1);
}

TEST(a_gpu_transposes_through_shared_memory) {
    static const char turned[] =
        "float turned(float a[m][n], float b[][]) shape(n, m) { return a[this.thread.x][this.thread.y]; }";
    CHECK(occurrences(plan_for(turned, "auto", 500, 700), "f32[32, 33]") == 1);
    CHECK(occurrences(plan_for(turned, "auto", 3, 700), "shared") == 0);
}

// Each lane has 16 elements, which serve both the maximum and the outputs.
TEST(a_row_that_fits_in_registers_is_loaded_once) {
    static const char own[] = "float own(float a[m][n], float b[][]) shape(m, n) { float top = 0;"
                              "for (int i = 0; i < n; i++) top = max(top, a[this.thread.y][i]);"
                              "return a[this.thread.y][this.thread.x] - top; }";
    const char *plan = plan_for(own, "auto", 1000, 4096);
    CHECK(occurrences(plan, "load") == 16 && occurrences(plan, "for ") == 0);
}

TEST(short_rows_go_several_to_a_workgroup) {
    CHECK(occurrences(plan_for(row_sums, "auto", 4000, 100), " in [1000]") == 1);
}

TEST(many_rows_hoist_within_the_launch_and_few_get_their_own) {
    const char *plan = plan_for(centred, "auto", 4096, 2000);
    CHECK(launches_in(plan) == 1 && occurrences(plan, " in [4096]") == 1 && occurrences(plan, "temporary") == 0);
    plan = plan_for(centred, "auto", 3, 200000);
    CHECK(launches_in(plan) == 3 && occurrences(plan, "temporary hoisted") == 1);
    CHECK(occurrences(plan_for(centred, "no-hoist", 3, 200000), "hoisted") == 0);
}

TEST(lanes_share_a_row_and_leave_a_column_alone) {
    CHECK(occurrences(plan_for(row_sums, "auto", 4096, 3000), "shared lanes") > 0);
    CHECK(occurrences(plan_for(column_sums, "auto", 3000, 4096), "barrier") == 0);
}

TEST(a_long_loop_with_few_outputs_takes_more_launches) {
    CHECK(launches_in(plan_for(row_sums, "auto", 2, 1000000)) == 2);
    CHECK(launches_in(plan_for(row_sums, "no-split", 2, 1000000)) == 1);
    CHECK(launches_in(plan_for(row_sums, "auto", 2, 1000)) == 1);
}

TEST(a_loop_with_more_trips_than_an_int_counts_is_left_whole) {
    static const char wide[] =
        "long wide(float a[][], float b[][]) { long sum = 0;"
        "for (int r = 0; r < 2; r++) for (int i = r - 2000000000; i < 2000000000; i++) sum += i & 1;"
        "return sum; }";
    CHECK(launches_in(processor_plan_for(wide, "auto", 1, 1)) == 1);
}

TEST(a_loop_that_is_no_reduction_is_left_whole) {
    static const char horner[] = "float horner(float a[m][n], float b[][]) { float sum = 0;"
                                 "for (int i = 0; i < n; i++) sum = sum * 0.5 + a[0][i]; return sum; }";
    const char *plan = plan_for(horner, "auto", 1, 1000000);
    CHECK(launches_in(plan) == 1 && occurrences(plan, "for ") == 1 && occurrences(plan, "barrier") == 0);
}

static const char box[] =
    "float box(float a[m][n], float b[][]) shape(m, n) { float sum = 0;"
    "for (int i = -1; i <= 1; i++) for (int j = -1; j <= 1; j++) sum += a[this.thread.y + i][this.thread.x + j];"
    "return sum; }";

TEST(a_tile_shares_the_rows_of_a_window) {
    const char *plan = plan_for(box, "auto", 2048, 2048);
    CHECK(occurrences(plan, "store") > 1 && occurrences(plan, "load") < 7 * occurrences(plan, "store"));
}

TEST(a_processor_packs_an_operand_that_many_rows_read) {
    CHECK(occurrences(processor_plan_for(product, "auto", 500, 500), "temporary panel") == 1);
    CHECK(occurrences(processor_plan_for(product, "no-stage", 500, 500), "panel") == 0);
    CHECK(occurrences(processor_plan_for(column_sums, "auto", 500, 500), "panel") == 0);
}

TEST(a_processor_combines_its_lanes_in_registers) {
    const char *plan = processor_plan_for(row_sums, "auto", 500, 3000);
    CHECK(occurrences(plan, "exchange") > 0 && occurrences(plan, "shared") == 0);
}

TEST(a_processor_sums_long_rows_in_bands) {
    CHECK(launches_in(processor_plan_for(column_sums, "auto", 3000, 3000)) == 2);
    CHECK(launches_in(processor_plan_for(column_sums, "auto", 300, 3000)) == 1);
}

TEST(a_processor_tests_the_interior_of_a_window_once) {
    CHECK(occurrences(processor_plan_for(box, "auto", 500, 500), "proof") == 1);
    CHECK(occurrences(processor_plan_for(box, "auto", 500, 8), "proof") == 0);
}

TEST(a_processor_vectorises_an_update_in_place) {
    static const char doubled[] = "void doubled(float a, out float b) { b += 2 * a; }";
    CHECK(occurrences(processor_plan_for(doubled, "auto", 77, 99), " in [16]") == 1);
}

TEST(an_unknown_schedule_is_refused) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "a + 1");
    static const char *const wrong[] = {"", "fast", "no-til", "no-tile,", "no-tile,none", "no-tiles"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK_ERROR(gpuc_set_schedule(kernel, wrong[i]) != GPUC_OK, GPUC_ERROR_INVALID_ARGUMENT, "no-split");
    gpuc_destroy_kernel(kernel);
}
