// What compiling does to a trace, what a run then costs, and what a graph tells of itself.
#include "runtime/context.h"
#include "runtime/vulkan/vulkan.h"
#include "tests/graph_checks.h"

#include <string.h>

// y = (1 + steps) x
static gpuc_graph *chain(int steps, const gpuc_graph_options *options) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = vector_input(graph, "x");
    gpuc_tensor *sum = x;
    for (int i = 0; i < steps; i++)
        sum = gpuc_add(sum, x);
    gpuc_graph_output(graph, "y", sum);
    gpuc_graph_compile(graph, options);
    return graph;
}

// ---- Less work

TEST(dead_calls_are_dropped_and_constant_ones_run_once) {
    gpuc_tensor *ones = vector(1, 1, 1, 1);
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = vector_input(graph, "x");
    gpuc_exp(gpuc_add(x, x));
    finish(graph, gpuc_add(x, gpuc_add(gpuc_add(ones, vector(1, 2, 3, 4)), ones)));
    const gpuc_graph_stats *stats = gpuc_get_graph_stats(graph);
    CHECK(stats && stats->calls == 5 && stats->launches == 1 && stats->constant_bytes == 16 && !stats->arena_bytes);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == before + 3 * 16); // its input, its output and that constant
    CHECK_OK(gpuc_run(graph, ones));
    CHECK_VALUES(result_of(graph), 4, 5, 6, 7);
    gpuc_destroy_graph(graph);
}

TEST(a_constant_that_is_read_between_two_writes_is_not_folded_to_its_last_value) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *changing = gpuc_clone(vector(1, 2, 3, 4));
    gpuc_tensor *early = gpuc_add(vector_input(graph, "x"), changing);
    gpuc_copy(vector(10, 20, 30, 40), changing);
    finish(graph, gpuc_add(early, changing));
    CHECK_OK(gpuc_run(graph, vector(100, 100, 100, 100)));
    CHECK_VALUES(result_of(graph), 111, 122, 133, 144);
    gpuc_destroy_graph(graph);
}

TEST(a_fault_among_the_constants_fails_the_compilation) {
    gpuc_kernel *checked = gpuc_create_kernel(gpu, "float f(float x) { assert(x > 0, \"not positive\"); return x; }");
    gpuc_tensor *bad = vector(1, 1, 0, 1);
    for (int attempt = 0; attempt < 2; attempt++) {
        gpuc_graph *graph = gpuc_trace_begin(gpu);
        gpuc_graph_output(graph, "y", gpuc_add(vector_input(graph, "x"), gpuc_call(checked, bad)));
        CHECK_ERROR(gpuc_graph_compile(graph, UNFUSED), GPUC_ERROR_ASSERTION, "not positive, in thread x = 2");
    }
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_call(checked, vector_input(graph, "x"));
    CHECK_OK(gpuc_graph_compile(graph, UNFUSED));
    for (int run = 0; run < 30; run++)
        CHECK_OK(gpuc_run(graph, run == 3 ? bad : vector(1, 1, 1, 1)));
    gpuc_destroy_graph(graph);
    gpuc_destroy_kernel(checked);
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_ASSERTION, "not positive, in thread x = 2");
}

TEST(a_broadcast_is_not_written_out_for_good) {
    gpuc_shape large = GPUC_SHAPE(1 << 17, 4);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *spread = gpuc_clone(gpuc_broadcast_to(vector(1, 2, 3, 4), large));
    finish(graph, gpuc_add(vector_input(graph, "x"), gpuc_view(spread, GPUC_SHAPE(4), NULL, 0)));
    CHECK(launches_in(graph) == 2 && gpuc_get_graph_stats(graph)->constant_bytes == 0);
    gpuc_destroy_graph(graph);
}

TEST(quantised_weights_are_not_unpacked_for_good) {
    gpuc_tensor *weights = gpuc_quantize(vector(7, -7, 0, 1), GPUC_QUANT_INT4, 0, 0);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    CHECK_VALUES(weights, 7, -7, 0, 1);
    gpuc_graph_output(graph, "packed", gpuc_quantize(vector_input(graph, "x"), GPUC_QUANT_INT4, 0, 0));
    finish(graph, gpuc_neg(gpuc_dequantize(weights, GPUC_F32)));
    CHECK(gpuc_run(graph, weights) == GPUC_OK && gpuc_get_graph_stats(graph)->constant_bytes == 0);
    CHECK_VALUES(gpuc_graph_result(graph, "y"), -7, 7, 0, -1);
    CHECK_VALUES(gpuc_graph_result(graph, "packed"), 7, -7, 0, 1);
    gpuc_destroy_graph(graph);
}

static gpuc_graph *multiplying_twice(gpuc_tensor *weights) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = gpuc_graph_input(graph, "x", GPUC_F32, GPUC_SHAPE(256, 256));
    return finish(graph, gpuc_linear(gpuc_linear(x, weights, GPUC_NONE), weights, GPUC_NONE));
}

CPU_TEST(weights_are_packed_once_for_all_calls_and_graphs_and_then_let_go) {
    const uint64_t matrix = sizeof(float[256][256]);
    gpuc_tensor *x = random_sample(GPUC_SHAPE(256, 256), -1, 1).tensor;
    gpuc_tensor *weights = random_sample(GPUC_SHAPE(256, 256), -1, 1).tensor;
    gpuc_tensor *expected = gpuc_linear(gpuc_linear(x, weights, GPUC_NONE), weights, GPUC_NONE);
    gpuc_graph *first = multiplying_twice(weights);
    CHECK(launches_in(first) == 2 && gpuc_get_graph_stats(first)->constant_bytes == matrix);
    uint64_t launches = gpuc_get_stats(gpu)->launches;
    gpuc_graph *second = multiplying_twice(weights);
    CHECK(gpuc_get_stats(gpu)->launches == launches);
    uint64_t held = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_release(weights);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == held - matrix);
    gpuc_destroy_graph(first);

    gpuc_graph *outer = gpuc_trace_begin(gpu);
    gpuc_run(second, gpuc_graph_input(outer, "x", GPUC_F32, GPUC_SHAPE(256, 256)));
    gpuc_graph_output(outer, "y", result_of(second));
    CHECK_OK(gpuc_graph_compile(outer, NULL));
    gpuc_destroy_graph(second);
    CHECK(gpuc_run(outer, x) == GPUC_OK && launches_in(outer) == 2);
    CHECK(gpuc_allclose(result_of(outer), expected, 0, 0, NULL));
    gpuc_destroy_graph(outer);
}

TEST(temporaries_share_memory_and_equal_calls_a_kernel) {
    const gpuc_stats before = *gpuc_get_stats(gpu);
    gpuc_graph *graph = chain(50, UNFUSED);
    const gpuc_stats *after = gpuc_get_stats(gpu);
    CHECK(after->compiles + after->cache_loads <= before.compiles + before.cache_loads + 1);
    CHECK(launches_in(graph) == 50 && gpuc_get_graph_stats(graph)->arena_bytes == 2 * DEVICE_OFFSET_STEP);
    CHECK_OK(gpuc_run(graph, vector(1, 2, 3, 4)));
    CHECK_VALUES(result_of(graph), 51, 102, 153, 204);
    gpuc_destroy_graph(graph);
}

// Each value is the difference of the two before it, so from 1 and 2 they are back at those every six steps.
static gpuc_tensor *long_recurrence(gpuc_tensor *x) {
    gpuc_tensor *older = x, *newer = gpuc_add(x, x);
    for (int i = 0; i < 6 * 400; i++) {
        gpuc_tensor *next = gpuc_sub(newer, older);
        older = newer;
        newer = next;
    }
    return newer;
}

CPU_TEST(thousands_of_temporaries_of_several_sizes_share_memory) {
    static const struct {
        const char *input, *output;
        int64_t length;
    } chains[] = {{"a", "p", 8}, {"b", "q", 190}, {"c", "r", 128}};
    gpuc_value values[COUNT_OF(chains)];
    for (size_t i = 0; i < COUNT_OF(chains); i++)
        values[i] = GPUC_VALUE(counting(GPUC_SHAPE(chains[i].length)));
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    for (size_t i = 0; i < COUNT_OF(chains); i++) {
        gpuc_tensor *x = gpuc_graph_input(graph, chains[i].input, GPUC_F32, GPUC_SHAPE(chains[i].length));
        gpuc_graph_output(graph, chains[i].output, long_recurrence(x));
    }
    CHECK_OK(gpuc_graph_compile(graph, UNFUSED));
    CHECK_OK(gpuc_graph_run(graph, values, COUNT_OF(values)));
    for (size_t i = 0; i < COUNT_OF(chains); i++) {
        double *doubled = test_memory((size_t)chains[i].length, sizeof(double));
        for (int j = 0; j < chains[i].length; j++)
            doubled[j] = 2 * j;
        gpuc_tensor *expected = gpuc_from_host(gpu, GPUC_F64, GPUC_SHAPE(chains[i].length), doubled);
        CHECK(gpuc_allclose(gpuc_graph_result(graph, chains[i].output), expected, 0, 0, NULL));
    }
    // Three are alive at once. Those of 768 bytes are fitted first, and share rooms with those of 512 after that.
    CHECK(gpuc_get_graph_stats(graph)->arena_bytes == 3 * (768 + 768 + 256));
    gpuc_destroy_graph(graph);
}

TEST(an_unrolled_loop_over_slices_needs_few_kernels) {
    float rows[40][4];
    for (int i = 0; i < 40 * 4; i++)
        rows[i / 4][i % 4] = (float)i;
    uint64_t compiles = gpuc_get_stats(gpu)->compiles;
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = gpuc_graph_input(graph, "x", GPUC_F32, GPUC_SHAPE(40, 4));
    gpuc_tensor *sum = vector(0, 0, 0, 0);
    for (int64_t row = 0; row < 40; row++)
        sum = gpuc_add(sum, gpuc_view(x, GPUC_SHAPE(4), NULL, 4 * row));
    finish(graph, sum);
    CHECK_OK(gpuc_run(graph, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(40, 4), rows)));
    CHECK_VALUES(result_of(graph), 3120, 3160, 3200, 3240);
    CHECK(gpuc_get_stats(gpu)->compiles <= compiles + 2);
    gpuc_destroy_graph(graph);
}

// ---- Runs

TEST(a_run_allocates_nothing_and_compiles_nothing) {
    gpuc_kernel *step = gpuc_create_kernel(gpu, "float step(float x, int n) {"
                                                "    assert(n >= 0);"
                                                "    return x + n + floor(random());"
                                                "}");
    gpuc_tensor *total = vector(0, 0, 0, 0);
    gpuc_tensor *x = vector(0, 1, 2, 3);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *traced = vector_input(graph, "x");
    gpuc_tensor *next = gpuc_call(step, traced, gpuc_graph_input(graph, "n", GPUC_I32, GPUC_SHAPE()));
    gpuc_copy(gpuc_add(gpuc_graph_state(graph, total), next), total);
    finish(graph, next);
    gpuc_stats before = *gpuc_get_stats(gpu);
    memory_fail_after(0);
    gpuc_status status = gpuc_run(graph, x, 0);
    for (int run = 1; run < 100 && status == GPUC_OK; run++)
        status = gpuc_run(graph, result_of(graph), run % 2);
    CHECK(memory_fail_after(-1) && status == GPUC_OK);
    const gpuc_stats *after = gpuc_get_stats(gpu);
    CHECK(after->compiles == before.compiles && after->cache_loads == before.cache_loads);
    CHECK(after->tensor_bytes == before.tensor_bytes && after->launches == before.launches + 100 * launches_in(graph));
    CHECK_VALUES(result_of(graph), 50, 51, 52, 53);
    CHECK_VALUES(total, 2500, 2600, 2700, 2800);
    gpuc_destroy_graph(graph);
    gpuc_destroy_kernel(step);
}

VULKAN_TEST(commands_are_recorded_once_with_barriers_only_between_dependent_launches) {
    vulkan_counters before = vulkan_get_counters(gpu->device);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = vector_input(graph, "x");
    gpuc_tensor *sums[4];
    for (int i = 0; i < 4; i++)
        sums[i] = gpuc_add(x, vector((float)i, 0, 0, 0));
    gpuc_graph_output(graph, "other", gpuc_add(sums[0], sums[1]));
    finish(graph, gpuc_add(sums[2], sums[3]));
    vulkan_counters compiled = vulkan_get_counters(gpu->device);
    CHECK(compiled.dispatches == before.dispatches + 6 && compiled.barriers == before.barriers + 1);
    CHECK(gpuc_run(graph, vector(1, 1, 1, 1)) == GPUC_OK && gpuc_run(graph, result_of(graph)) == GPUC_OK);
    CHECK_VALUES(gpuc_graph_result(graph, "y"), 11, 4, 4, 4);
    CHECK(vulkan_get_counters(gpu->device).dispatches == compiled.dispatches);
    gpuc_destroy_graph(graph);
}

typedef struct watcher {
    size_t reports, done, total;
    int polls_left;
} watcher;

static void watch(size_t done, size_t total, void *state) {
    watcher *self = state;
    CHECK(done >= self->done && done <= total);
    *self = (watcher){self->reports + 1, done, total, self->polls_left};
}

static bool has_run_out(void *state) {
    return ((watcher *)state)->polls_left-- == 0;
}

TEST(compiling_reports_progress_and_may_be_interrupted_as_may_a_run) {
    watcher seen = {.polls_left = -1};
    gpuc_set_interrupt_handler(gpu, has_run_out, &seen);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_graph_output(graph, "y", gpuc_abs(gpuc_neg(vector_input(graph, "x"))));
    CHECK_OK(gpuc_graph_compile(
        graph, GPUC_OPTIONS(gpuc_graph_options, .no_fusion = true, .progress = watch, .progress_state = &seen)));
    CHECK(seen.reports == 3 && seen.done == 2 && seen.total == 2);
    seen.polls_left = 0;
    CHECK_ERROR(gpuc_run(graph, vector(1, 2, 3, 4)), GPUC_ERROR_INTERRUPTED, "interrupted");
    CHECK_OK(gpuc_run(graph, vector(1, -2, 3, -4)));
    CHECK_VALUES(result_of(graph), 1, 2, 3, 4);
    seen.polls_left = 1;
    if (on_cpu()) {
        CHECK_ERROR(gpuc_run(graph, vector(1, 2, 3, 4)), GPUC_ERROR_INTERRUPTED, "interrupted");
        CHECK_ERROR(read_all(result_of(graph)), INVALID, "failed while it was writing");
    }
    gpuc_destroy_graph(graph);
    seen.polls_left = 0;
    graph = chain(1, UNFUSED);
    CHECK_ERROR(!gpuc_get_graph_stats(graph), GPUC_ERROR_INTERRUPTED, "interrupted");
    gpuc_set_interrupt_handler(gpu, NULL, NULL);
    gpuc_destroy_graph(graph);
}

// ---- Looking inside

TEST(a_graph_lists_draws_and_times_its_launches) {
    gpuc_graph *graph = chain(3, NULL);
    char *list = gpuc_graph_to_string(graph);
    CHECK_THAT(list && strstr(list, "3 calls in 1 launch,") && strstr(list, " input  x: f32 [4]\n     1  ") &&
                   strstr(list, "\noutput  y: f32 [4]\n"),
               "%s", list);
    gpuc_free(list);
    gpuc_destroy_graph(graph);

    graph = chain(2, UNFUSED);
    char *dot = gpuc_graph_to_dot(graph);
    CHECK_THAT(dot && strstr(dot, "buffer0 -> launch2;") && strstr(dot, "launch1 -> launch2;") &&
                   strstr(dot, "launch2 -> output0;") && !strstr(dot, "launch1 -> output0;"),
               "%s", dot);
    gpuc_free(dot);
    CHECK(gpuc_set_profiling(gpu, true) == GPUC_OK && gpuc_run(graph, vector(1, 2, 3, 4)) == GPUC_OK);
    CHECK_VALUES(result_of(graph), 3, 6, 9, 12);
    gpuc_destroy_graph(graph);
    gpuc_launch_time **times = gpuc_get_profile(gpu);
    CHECK(times && times[0] && times[1] && !times[2] && times[1]->call == times[0]->call + 1 && times[1]->groups > 0);
    gpuc_free(times);
    gpuc_set_profiling(gpu, false);
}
