// Tracing and running: inputs, outputs, state, what is frozen, and traces inside traces.
#define FINISHING (tests_everything() ? NULL : UNFUSED) // each fused group costs a compile
#include "tests/graph_checks.h"

#include <string.h>

// ---- Inputs and outputs

TEST(a_graph_runs_on_new_inputs_by_name_or_in_order) {
    uint64_t launches = gpuc_get_stats(gpu)->launches;
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *a = vector_input(graph, "a");
    gpuc_tensor *sum = gpuc_add(gpuc_add(a, a), vector_input(graph, "b"));
    CHECK(gpuc_is_tracing(gpu) && gpuc_is_traced(sum) && !gpuc_is_empty(sum) && gpuc_tensor_count(sum) == 4);
    finish(graph, sum);
    CHECK(!gpuc_is_tracing(gpu) && gpuc_get_stats(gpu)->launches == launches);
    CHECK_ERROR(read_all(result_of(graph)), INVALID, "a graph that has not run");
    CHECK_OK(gpuc_run(graph, vector(1, 2, 3, 4), vector(10, 10, 10, 10)));
    CHECK_VALUES(gpuc_graph_result(graph, "y"), 12, 14, 16, 18);
    CHECK_OK(gpuc_run(graph, vector(1, 2, 3, 4), GPUC_NAMED("a", vector(10, 10, 10, 10))));
    CHECK_VALUES(result_of(graph), 21, 22, 23, 24);
    CHECK(strcmp(gpuc_graph_input_port(graph, 1)->name, "b") == 0 && !gpuc_graph_input_port(graph, 2));
    CHECK(gpuc_graph_output_port(graph, 0)->shape.sizes[0] == 4 && !gpuc_graph_output_port(graph, 1));
    gpuc_destroy_graph(graph);
}

TEST(a_wrong_input_is_refused_and_the_graph_still_runs) {
    gpuc_tensor *x = vector(1, 2, 3, 4);
    gpuc_graph *graph = adding(x);
    CHECK_ERROR(gpuc_run(graph, gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(5))), GPUC_ERROR_INVALID_SHAPE,
                "input 'x' is f32 [4], but was given f32 [5]");
    CHECK_ERROR(gpuc_run(graph, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(4))), INVALID, "but was given i32 [4]");
    CHECK_ERROR(gpuc_run(graph, 1), GPUC_ERROR_INVALID_SHAPE, "but was given a number");
    CHECK_ERROR(gpuc_run(graph), INVALID, "takes 1 input, but was given 0\n    hint: its inputs are x f32 [4]");
    CHECK_ERROR(gpuc_run(graph, GPUC_NAMED("z", x)), INVALID, "no input named 'z'");
    CHECK_ERROR(gpuc_run(graph, GPUC_NONE), INVALID, "is GPUC_NONE");
    CHECK_ERROR(gpuc_run(graph, gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(4))), INVALID, "is a placeholder");
    CHECK_ERROR(!gpuc_graph_result(graph, "z"), INVALID, "no output named 'z'; it has y");
    CHECK_ERROR(gpuc_graph_compile(graph, NULL), INVALID, "trace has ended");
    CHECK_OK(gpuc_run(graph, x));
    CHECK_VALUES(result_of(graph), 2, 4, 6, 8);
    gpuc_destroy_graph(graph);
}

TEST(a_number_is_an_input_if_its_type_can_hold_it) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    finish(graph, gpuc_graph_input(graph, "n", GPUC_U32, GPUC_SHAPE()));
    CHECK_OK(gpuc_run(graph, 4000000000));
    CHECK(gpuc_item(result_of(graph)) == 4000000000);
    CHECK_ERROR(gpuc_run(graph, -1), INVALID, "is u32, which cannot hold -1");
    CHECK_ERROR(gpuc_run(graph, 2.5), INVALID, "cannot hold 2.5");
    gpuc_destroy_graph(graph);
}

TEST(an_input_may_be_any_view) {
    gpuc_tensor *eight = FLOATS(0, 1, 2, 3, 4, 5, 6, 7);
    gpuc_graph *graph = adding(vector(10, 10, 10, 10));
    CHECK_OK(gpuc_run(graph, gpuc_view(eight, GPUC_SHAPE(4), NULL, 3)));
    CHECK_VALUES(result_of(graph), 13, 14, 15, 16);
    CHECK_OK(gpuc_run(graph, gpuc_view(eight, GPUC_SHAPE(4), (int64_t[]){-2}, 7)));
    CHECK_VALUES(result_of(graph), 17, 15, 13, 11);
    gpuc_destroy_graph(graph);
}

TEST(an_output_may_be_a_view_an_input_a_constant_empty_or_marked_twice) {
    gpuc_tensor *constant = vector(5, 6, 7, 8);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = vector_input(graph, "x");
    gpuc_tensor *none = gpuc_graph_input(graph, "none", GPUC_F32, GPUC_SHAPE(0));
    gpuc_tensor *sum = gpuc_add(x, constant);
    gpuc_graph_output(graph, "reversed", gpuc_view(sum, GPUC_SHAPE(4), (int64_t[]){-1}, 3));
    gpuc_graph_output(graph, "input", x);
    gpuc_graph_output(graph, "constant", constant);
    gpuc_graph_output(graph, "empty", gpuc_add(none, none));
    gpuc_graph_output(graph, "again", sum);
    finish(graph, sum);
    CHECK_OK(gpuc_run(graph, vector(1, 2, 3, 4), gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(0))));
    CHECK_VALUES(gpuc_graph_result(graph, "reversed"), 12, 10, 8, 6);
    CHECK(gpuc_is_contiguous(gpuc_graph_result(graph, "reversed")));
    CHECK_VALUES(gpuc_graph_result(graph, "input"), 1, 2, 3, 4);
    CHECK_VALUES(gpuc_graph_result(graph, "constant"), 5, 6, 7, 8);
    CHECK_OK(gpuc_read(gpuc_graph_result(graph, "empty"), GPUC_F32, NULL, 0));
    CHECK_VALUES(gpuc_graph_result(graph, "again"), 6, 8, 10, 12);
    CHECK_VALUES(gpuc_graph_result(graph, "y"), 6, 8, 10, 12);
    gpuc_destroy_graph(graph);
}

TEST(outputs_may_be_fed_back_even_crosswise) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *a = vector_input(graph, "a");
    gpuc_tensor *b = vector_input(graph, "b");
    gpuc_graph_output(graph, "sum", gpuc_add(a, b));
    finish(graph, b);
    gpuc_tensor *older = vector(0, 0, 0, 0);
    gpuc_tensor *newer = vector(1, 2, 3, 4);
    for (int i = 0; i < 20; i++) {
        gpuc_scope step = gpuc_scope_begin(gpu);
        CHECK_OK(gpuc_run(graph, older, newer));
        gpuc_assign(&older, gpuc_graph_result(graph, "y"));
        gpuc_assign(&newer, gpuc_graph_result(graph, "sum"));
        gpuc_scope_end(step);
    }
    gpuc_release(newer);
    CHECK_VALUES(result_of(graph), 10946, 2 * 10946, 3 * 10946, 4 * 10946); // Fibonacci's 21st
    gpuc_tensor *kept = gpuc_retain(result_of(graph));
    gpuc_destroy_graph(graph);
    CHECK_VALUES(kept, 10946, 2 * 10946, 3 * 10946, 4 * 10946);
}

TEST(a_traced_tensor_cannot_be_read_or_used_outside_its_trace) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = gpuc_keep(vector_input(graph, "x"));
    CHECK_ERROR(read_all(x), INVALID, "is traced, so it has a shape but no elements");
    CHECK_ERROR(!gpuc_tensor_data(x), INVALID, "gpuc_tensor_data: the tensor is traced");
    CHECK_ERROR(gpuc_save_npy(x, test_path("x.npy")), INVALID, "is traced");
    CHECK_ERROR(gpuc_allocate(x, NULL), INVALID, "has storage");
    char *shown = gpuc_tensor_to_string(x);
    CHECK(shown && strstr(shown, "(traced)"));
    gpuc_free(shown);
    CHECK_OK(gpuc_trace_pause(gpu));
    CHECK_ERROR(!gpuc_add(x, x), INVALID, "a trace that is paused");
    CHECK_VALUES(gpuc_add(vector(1, 2, 3, 4), vector(1, 1, 1, 1)), 2, 3, 4, 5);
    CHECK_OK(gpuc_trace_resume(gpu));
    CHECK_ERROR(gpuc_trace_resume(gpu), INVALID, "not paused");
    gpuc_graph *inner = gpuc_trace_begin(gpu);
    CHECK_ERROR(!gpuc_add(x, x), INVALID, "a trace around this one");
    gpuc_destroy_graph(graph);
    CHECK(!gpuc_is_tracing(gpu));
    CHECK_ERROR(gpuc_graph_compile(inner, NULL), INVALID, "the trace around this one ended");
    CHECK_ERROR(!gpuc_add(x, x), INVALID, "a trace that has ended");
    CHECK_ERROR(!gpuc_clone(x), INVALID, "a trace that has ended");
    CHECK_ERROR(gpuc_fill(x, 0), INVALID, "a trace that has ended");
    gpuc_destroy_graph(inner);
}

TEST(a_trace_that_failed_keeps_its_first_error) {
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = vector_input(graph, "x");
    gpuc_graph_output(graph, "y", gpuc_add(x, gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(3))));
    gpuc_open("a later failure");
    CHECK_ERROR(gpuc_graph_compile(graph, NULL), GPUC_ERROR_INVALID_SHAPE, "add: ");
    CHECK(!gpuc_is_tracing(gpu));
    CHECK_ERROR(gpuc_run(graph, vector(1, 2, 3, 4)), GPUC_ERROR_INVALID_SHAPE, "add: ");
    gpuc_destroy_graph(graph);
}

// ---- Writing

TEST(state_is_updated_in_place_and_read_as_it_is) {
    gpuc_tensor *total = vector(0, 0, 0, 0);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *before = gpuc_clone(total);
    gpuc_graph_state(graph, total);
    CHECK_OK(gpuc_copy(gpuc_add(total, vector_input(graph, "x")), total));
    CHECK_ERROR(read_all(total), INVALID, "is state of the graph");
    finish(graph, before);
    gpuc_tensor *x = vector(1, 2, 3, 4);
    CHECK(gpuc_run(graph, x) == GPUC_OK && gpuc_run(graph, x) == GPUC_OK && gpuc_run(graph, total) == GPUC_OK);
    CHECK_VALUES(result_of(graph), 2, 4, 6, 8);
    CHECK_VALUES(total, 4, 8, 12, 16);
    // An eager call that steps into its own input must leave the state its buffer.
    gpuc_kernel *twice = gpuc_create_kernel(gpu, "2 * x");
    gpuc_value state = GPUC_VALUE(total);
    gpuc_invoke(twice, &state, 1, GPUC_OPTIONS(gpuc_call_options, .destinations = &state, .destination_count = 1));
    CHECK_OK(gpuc_run(graph, x));
    CHECK_VALUES(total, 9, 18, 27, 36);
    gpuc_destroy_kernel(twice);
    gpuc_destroy_graph(graph);
}

TEST(a_write_that_a_trace_refuses_fails_the_graph) {
    gpuc_tensor *outside = vector(1, 2, 3, 4);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    CHECK_ERROR(gpuc_fill(outside, 0), INVALID, "declare it with gpuc_graph_state()");
    CHECK_ERROR(gpuc_graph_compile(graph, NULL), INVALID, "gpuc_fill cannot write into the tensor f32 [4]");
    gpuc_destroy_graph(graph);
    graph = gpuc_trace_begin(gpu);
    gpuc_copy(outside, vector_input(graph, "x"));
    CHECK_ERROR(gpuc_graph_compile(graph, NULL), INVALID, "'x', which is an input of the graph");
    CHECK_VALUES(outside, 1, 2, 3, 4);
    gpuc_destroy_graph(graph);
}

TEST(a_tensor_made_in_a_trace_starts_afresh_on_each_run) {
    gpuc_kernel *bump = gpuc_create_kernel(gpu, "void bump(float x[n], out float y[]) shape(n) {"
                                                "    y[this.thread.x] += x[this.thread.x];"
                                                "}");
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *x = vector_input(graph, "x");
    gpuc_tensor *zeros = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(4));
    gpuc_tensor *hundreds = vector(0, 0, 0, 0);
    gpuc_tensor *while_zero = gpuc_add(x, hundreds);
    CHECK(gpuc_fill(hundreds, 100) == GPUC_OK && !gpuc_is_traced(hundreds));
    CHECK(gpuc_call(bump, x, zeros) && gpuc_call(bump, x, hundreds) && gpuc_is_traced(hundreds));
    gpuc_destroy_kernel(bump);
    CHECK_OK(gpuc_write(gpuc_view(zeros, GPUC_SHAPE(1), NULL, 2), GPUC_F32, &(float){-1}, 1));
    gpuc_graph_output(graph, "zeros", zeros);
    gpuc_graph_output(graph, "while_zero", while_zero);
    finish(graph, hundreds);
    for (int run = 0; run < 2; run++) {
        CHECK_OK(gpuc_run(graph, vector(1, 2, 3, 4)));
        CHECK_VALUES(gpuc_graph_result(graph, "zeros"), 1, 2, -1, 4);
        CHECK_VALUES(gpuc_graph_result(graph, "while_zero"), 1, 2, 3, 4);
        CHECK_VALUES(gpuc_graph_result(graph, "y"), 101, 102, 103, 104);
    }
    gpuc_destroy_graph(graph);
}

// ---- Freezing

TEST(a_captured_tensor_is_frozen_without_a_copy_until_it_is_written) {
    gpuc_tensor *weights = vector(1, 2, 3, 4);
    gpuc_tensor *zeros = vector(0, 0, 0, 0);
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    gpuc_graph *first = adding(weights);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == before + 2 * 16); // its input and its output
    CHECK_OK(gpuc_fill(gpuc_view(weights, GPUC_SHAPE(2), NULL, 0), 9));
    gpuc_graph *second = adding(weights);
    CHECK_OK(gpuc_copy(zeros, weights));
    CHECK(gpuc_run(first, zeros) == GPUC_OK && gpuc_run(second, zeros) == GPUC_OK);
    CHECK_VALUES(result_of(first), 1, 2, 3, 4);
    CHECK_VALUES(result_of(second), 9, 9, 3, 4);
    CHECK_VALUES(weights, 0, 0, 0, 0);
    gpuc_destroy_graph(first);
    gpuc_destroy_graph(second);
    CHECK(gpuc_get_stats(gpu)->tensor_bytes == before);
}

TEST(the_hosts_memory_and_another_graphs_result_are_frozen_too) {
    float host[] = {1, 2, 3, 4};
    gpuc_tensor *wrapped = gpuc_wrap_host(gpu, GPUC_F32, GPUC_SHAPE(4), host, NULL);
    gpuc_graph *first = adding(wrapped);
    host[0] = 100;
    gpuc_release(wrapped);
    CHECK_OK(gpuc_run(first, vector(0, 0, 0, 0)));
    gpuc_graph *second = adding(result_of(first));
    CHECK_OK(gpuc_run(first, vector(10, 10, 10, 10)));
    gpuc_graph *third = adding(result_of(first));
    CHECK(gpuc_run(second, vector(0, 0, 0, 0)) == GPUC_OK && gpuc_run(third, vector(0, 0, 0, 0)) == GPUC_OK);
    CHECK_VALUES(result_of(second), 1, 2, 3, 4);
    CHECK_VALUES(result_of(third), 11, 12, 13, 14);
    gpuc_destroy_graph(first);
    gpuc_destroy_graph(second);
    gpuc_destroy_graph(third);
}

// ---- Faults, prints and random numbers

TEST(a_run_faults_prints_and_draws_as_its_calls_would) {
    gpuc_kernel *noisy = gpuc_create_kernel(gpu, "float noisy(float x) {\n"
                                                 "    assert(x >= 0, \"negative\");\n"
                                                 "    if (x == 7) printf(\"seven \");\n"
                                                 "    return x + random();\n"
                                                 "}");
    const char *printed = "";
    gpuc_set_print_handler(gpu, append_printed, &printed);
    gpuc_tensor *x = vector(7, 0, 0, 0);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *traced = vector_input(graph, "x");
    gpuc_call(noisy, traced);
    finish(graph, gpuc_add(gpuc_call(noisy, traced), traced));
    gpuc_set_random_seed(gpu, 5);
    gpuc_tensor *eager[3];
    for (size_t i = 0; i < COUNT_OF(eager); i++)
        eager[i] = gpuc_call(noisy, x) ? gpuc_add(gpuc_call(noisy, x), x) : NULL;
    gpuc_set_random_seed(gpu, 5);
    for (size_t i = 0; i < COUNT_OF(eager); i++)
        CHECK(gpuc_run(graph, x) == GPUC_OK && gpuc_allclose(result_of(graph), eager[i], 0, 0, NULL));
    for (int i = 0; i < 20; i++)
        CHECK_OK(gpuc_run(graph, x));
    CHECK(gpuc_sync(gpu) == GPUC_OK && strlen(printed) == (6 + 6 + 40) * strlen("seven "));

    CHECK_OK(gpuc_run(graph, vector(0, 0, -1, 0)));
    gpuc_tensor *derived = gpuc_add(result_of(graph), x);
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_ASSERTION,
                "<source>:2:5: error: assertion failed: negative, in thread x = 2");
    CHECK_OK(gpuc_run(graph, x));
    CHECK_OK(read_all(result_of(graph)));
    CHECK_OK(gpuc_run(graph, derived));
    CHECK_ERROR(read_all(result_of(graph)), GPUC_ERROR_ASSERTION, "negative");
    gpuc_set_print_handler(gpu, NULL, NULL);
    gpuc_destroy_graph(graph);
    gpuc_destroy_kernel(noisy);
}

// ---- Graphs inside traces, and functions

TEST(a_graph_that_runs_inside_a_trace_joins_it) {
    gpuc_tensor *count = vector(0, 0, 0, 0);
    gpuc_graph *outer = gpuc_trace_begin(gpu);
    gpuc_graph *inner = gpuc_trace_begin(gpu);
    gpuc_copy(gpuc_add(gpuc_graph_state(inner, count), vector(1, 1, 1, 1)), count);
    finish(inner, gpuc_add(vector_input(inner, "x"), gpuc_add(vector(1, 2, 3, 4), vector(1, 2, 3, 4))));
    CHECK_OK(gpuc_run(inner, vector_input(outer, "x")));
    gpuc_tensor *once = result_of(inner);
    CHECK_OK(gpuc_run(inner, once));
    gpuc_tensor *sum = gpuc_add(once, result_of(inner));
    gpuc_destroy_graph(inner);
    finish(outer, sum);
    CHECK_VALUES(count, 0, 0, 0, 0);
    CHECK_OK(gpuc_run(outer, vector(100, 100, 100, 100)));
    CHECK_VALUES(result_of(outer), 206, 212, 218, 224);
    CHECK_VALUES(count, 2, 2, 2, 2);
    gpuc_destroy_graph(outer);
}

TEST(one_graphs_state_and_anothers_constant_stay_apart) {
    gpuc_tensor *weights = vector(1, 2, 3, 4);
    gpuc_graph *frozen = adding(weights);
    gpuc_graph *outer = gpuc_trace_begin(gpu);
    gpuc_run(frozen, vector_input(outer, "x"));
    gpuc_graph_state(outer, weights);
    gpuc_graph *inner = gpuc_trace_begin(gpu);
    CHECK_ERROR(!gpuc_add(weights, weights), INVALID, "is state of a trace around this one");
    gpuc_destroy_graph(inner);
    finish(outer, gpuc_add(result_of(frozen), weights));
    CHECK(gpuc_fill(weights, 100) == GPUC_OK && gpuc_run(outer, vector(10, 10, 10, 10)) == GPUC_OK);
    CHECK_VALUES(result_of(outer), 111, 112, 113, 114);
    gpuc_destroy_graph(outer);
    gpuc_destroy_graph(frozen);
}

static gpuc_status build_sum(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *builds) {
    ++*(int *)builds;
    return gpuc_graph_output(graph, "y", gpuc_add(inputs[0], inputs[count - 1]));
}

static gpuc_tensor *apply(gpuc_function *function, gpuc_value a, gpuc_value b, const char *key) {
    return result_of(gpuc_function_run(function, (gpuc_value[]){a, b}, 2,
                                       GPUC_OPTIONS(gpuc_function_call_options, .key = key, .key_size = strlen(key))));
}

TEST(a_function_is_traced_once_for_each_set_of_shapes_and_key) {
    int builds = 0;
    gpuc_function *sum =
        gpuc_create_function(gpu, build_sum, &builds, GPUC_OPTIONS(gpuc_function_options, .max_graphs = 2));
    gpuc_value x = GPUC_VALUE(vector(1, 2, 3, 4));
    CHECK_VALUES(apply(sum, x, x, ""), 2, 4, 6, 8);
    CHECK_VALUES(apply(sum, x, GPUC_VALUE(0.5), ""), 1.5, 2.5, 3.5, 4.5);
    CHECK_VALUES(apply(sum, x, GPUC_VALUE(10.0), ""), 11, 12, 13, 14);
    gpuc_tensor *doubled = apply(sum, x, x, "");
    CHECK(builds == 2 && apply(sum, x, x, "another") && builds == 3);
    CHECK_VALUES(apply(sum, GPUC_VALUE(doubled), GPUC_VALUE(1.0), ""), 3, 5, 7, 9); // whose graph makes way
    CHECK(builds == 4);
    CHECK_ERROR(!apply(sum, x, GPUC_VALUE(gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(3))), ""), GPUC_ERROR_INVALID_SHAPE,
                "add: ");
    CHECK(!gpuc_is_tracing(gpu));

    gpuc_graph *outer = gpuc_trace_begin(gpu);
    gpuc_value traced = GPUC_VALUE(vector_input(outer, "x"));
    finish(outer, apply(sum, GPUC_VALUE(apply(sum, traced, traced, "joined")), x, "joined"));
    CHECK(gpuc_run(outer, x) == GPUC_OK && builds == 6);
    CHECK_VALUES(result_of(outer), 3, 6, 9, 12);
    CHECK_VALUES(apply(sum, x, x, "joined"), 2, 4, 6, 8);
    gpuc_destroy_function(sum);
    gpuc_destroy_graph(outer);
}

// ---- Ending

static void count_release(void *count) {
    ++*(int *)count;
}

static gpuc_status run_a_little_of_everything(gpuc_context *context, int *releases, float *result) {
    int builds = 0;
    gpuc_tensor *x = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(4), (float[]){1, 2, 3, 4});
    gpuc_function *sum = gpuc_create_function(context, build_sum, &builds, NULL);
    gpuc_graph *graph = gpuc_trace_begin(context);
    gpuc_set_graph_data(graph, releases, count_release);
    gpuc_tensor *state = gpuc_graph_state(graph, gpuc_zeros(context, GPUC_F32, GPUC_SHAPE(4)));
    gpuc_value input = GPUC_VALUE(vector_input(graph, "x"));
    gpuc_copy(apply(sum, input, GPUC_VALUE(gpuc_add(x, x)), ""), state);
    gpuc_graph_output(graph, "y", state);
    gpuc_status status = gpuc_graph_compile(graph, FINISHING);
    if (status == GPUC_OK && (status = gpuc_fill(x, 10)) == GPUC_OK && (status = gpuc_run(graph, x)) == GPUC_OK)
        status = gpuc_read(result_of(graph), GPUC_F32, result, 4);
    gpuc_destroy_function(sum);
    gpuc_destroy_graph(graph);
    return status;
}

TEST(any_allocation_may_fail_and_closing_frees_what_is_left) {
    long before = memory_live_allocations();
    gpuc_context *context = gpuc_open(NULL);
    int releases = 0;
    float result[4];
    gpuc_scope first = gpuc_scope_begin(context);
    CHECK(run_a_little_of_everything(context, &releases, result) == GPUC_OK && releases == 1);
    gpuc_scope_end(first);
    for (long allowed = 0, finished = false; !finished; allowed++) {
        gpuc_scope scope = gpuc_scope_begin(context);
        gpuc_open("an error that is not about memory");
        memory_fail_after(allowed);
        gpuc_status status = run_a_little_of_everything(context, &releases, result);
        finished = memory_fail_after(-1);
        CHECK_THAT(status == GPUC_OK ? result[3] == 18 : status == GPUC_ERROR_OUT_OF_MEMORY && !finished,
                   "after %ld allocations: %s", allowed, gpuc_last_error()->message);
        gpuc_scope_end(scope);
        CHECK(gpuc_get_stats(context)->tensor_bytes == 0 && !gpuc_is_tracing(context));
    }
    gpuc_value x = GPUC_VALUE(gpuc_zeros(context, GPUC_F32, GPUC_SHAPE(4)));
    CHECK(apply(gpuc_create_function(context, build_sum, &(int){0}, NULL), x, x, ""));
    CHECK(vector_input(gpuc_trace_begin(context), "x") && gpuc_trace_begin(context));
    gpuc_close(context);
    CHECK(memory_live_allocations() == before);
}
