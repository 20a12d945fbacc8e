// Handles and storage that pass between graphs and traces keep the meaning that they have when calls run at once.
#include "tests/graph_checks.h"

TEST(a_result_from_before_its_graph_ran_inside_a_trace_is_refused) {
    gpuc_graph *inner = adding(vector(1, 1, 1, 1));
    gpuc_tensor *early = result_of(inner);
    CHECK_OK(gpuc_run(inner, vector(1, 2, 3, 4)));
    gpuc_graph *outer = gpuc_trace_begin(gpu);
    CHECK_OK(gpuc_run(inner, gpuc_add(vector_input(outer, "x"), early)));
    CHECK_ERROR(!gpuc_add(early, early), INVALID, "from before that ran inside the trace");
    CHECK_ERROR(read_all(early), INVALID, "from before that ran inside the trace");
    finish(outer, result_of(inner));
    CHECK_OK(gpuc_run(outer, early));
    CHECK_VALUES(result_of(outer), 5, 7, 9, 11);
    gpuc_destroy_graph(outer);
    gpuc_destroy_graph(inner);
}

TEST(two_names_for_one_output_still_overlap_inside_a_trace) {
    enum {
        COUNT = 256 // more than a vector, or all would be read before any was written
    };
    gpuc_graph *inner = gpuc_trace_begin(gpu);
    gpuc_tensor *copy = gpuc_clone(gpuc_graph_input(inner, "x", GPUC_F32, GPUC_SHAPE(COUNT)));
    gpuc_graph_output(inner, "same", copy);
    finish(inner, copy);
    gpuc_graph *outer = gpuc_trace_begin(gpu);
    gpuc_run(inner, gpuc_graph_input(outer, "x", GPUC_F32, GPUC_SHAPE(COUNT)));
    gpuc_copy(gpuc_flip(gpuc_graph_result(inner, "same"), GPUC_AXES(0)), gpuc_graph_result(inner, "y"));
    finish(outer, gpuc_graph_result(inner, "y"));
    CHECK_OK(gpuc_run(outer, gpuc_arange(gpu, GPUC_F32, 0, COUNT, 1)));
    CHECK_VALUES(gpuc_slice_axis(result_of(outer), 0, COUNT - 4, COUNT), 3, 2, 1, 0);
    gpuc_destroy_graph(outer);
    gpuc_destroy_graph(inner);
}

// With so many values of k the outer graph does not bake it, and its plan reads w.
TEST(a_call_joins_a_trace_without_a_constant_that_its_plan_never_read) {
    gpuc_kernel *step = gpuc_create_kernel(gpu, "float f(float x, float w, int k) { return k == 0 ? x : x + k * w; }");
    gpuc_tensor *w = vector(1, 2, 3, 4);
    gpuc_graph *inner = gpuc_trace_begin(gpu);
    finish(inner, gpuc_call(step, vector_input(inner, "x"), w, 0));
    gpuc_graph *outer = gpuc_trace_begin(gpu);
    gpuc_run(inner, vector_input(outer, "x"));
    gpuc_tensor *x = result_of(inner);
    for (int k = 1; k <= 6; k++)
        x = gpuc_call(step, x, w, k);
    finish(outer, x);
    CHECK_OK(gpuc_run(outer, vector(100, 100, 100, 100)));
    CHECK_VALUES(result_of(outer), 121, 142, 163, 184);
    gpuc_destroy_graph(outer);
    gpuc_destroy_graph(inner);
    gpuc_destroy_kernel(step);
}

TEST(a_result_cannot_be_given_other_storage) {
    gpuc_tensor *ones = vector(1, 1, 1, 1);
    gpuc_graph *graph = adding(ones);
    CHECK_ERROR(gpuc_share_storage(result_of(graph), ones), INVALID, "the graph owns the handle");
    CHECK_ERROR(gpuc_redescribe(result_of(graph), GPUC_I32, GPUC_SHAPE(2)), INVALID, "the graph owns the handle");
    CHECK_ERROR(gpuc_deallocate(result_of(graph)), INVALID, "the graph owns the handle");
    CHECK_ERROR(gpuc_clear(result_of(graph)), INVALID, "the graph owns the handle");
    CHECK_OK(gpuc_run(graph, ones));
    CHECK_VALUES(result_of(graph), 2, 2, 2, 2);
    gpuc_destroy_graph(graph);
}

TEST(a_run_mends_spoiled_state_only_if_it_replaces_it) {
    gpuc_kernel *positive = gpuc_create_kernel(gpu, "float f(float x) { assert(x > 0); return x; }");
    for (int accumulates = 0; accumulates < 2; accumulates++) {
        gpuc_tensor *state = vector(0, 0, 0, 0);
        gpuc_graph *graph = gpuc_trace_begin(gpu);
        gpuc_tensor *x = gpuc_call(positive, vector_input(graph, "x"));
        gpuc_graph_state(graph, state);
        gpuc_copy(accumulates ? gpuc_add(x, state) : x, state);
        finish(graph, x);
        CHECK_OK(gpuc_run(graph, vector(1, -2, 3, 4)));
        CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_ASSERTION, "x > 0");
        CHECK_OK(gpuc_run(graph, vector(1, 2, 3, 4)));
        if (accumulates)
            CHECK_ERROR(read_all(state), GPUC_ERROR_ASSERTION, "x > 0");
        else
            CHECK_VALUES(state, 1, 2, 3, 4);
        gpuc_destroy_graph(graph);
    }
    gpuc_destroy_kernel(positive);
}

static gpuc_status build_store(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *state) {
    return gpuc_copy(inputs[count - 1], gpuc_graph_state(graph, state));
}

TEST_ONCE(a_function_that_fails_inside_a_trace_fails_the_trace) {
    gpuc_function *store = gpuc_create_function(gpu, build_store, gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(5)), NULL);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_value x = GPUC_VALUE(vector_input(graph, "x"));
    gpuc_function_run(store, &x, 1, NULL);
    CHECK_ERROR(gpuc_graph_compile(graph, NULL), GPUC_ERROR_INVALID_SHAPE, "the destination is f32 [5]");
    gpuc_destroy_graph(graph);
    gpuc_destroy_function(store);
}

TEST_ONCE(a_tensor_that_has_been_state_is_no_longer_its_traces_own) {
    gpuc_graph *outer = gpuc_trace_begin(gpu);
    gpuc_tensor *x = vector_input(outer, "x");
    gpuc_tensor *made = vector(1, 2, 3, 4);
    gpuc_graph *inner = gpuc_trace_begin(gpu);
    gpuc_graph_state(inner, made);
    CHECK_OK(gpuc_graph_compile(inner, NULL));
    CHECK(gpuc_add(x, made));
    gpuc_destroy_graph(inner);
    CHECK_ERROR(gpuc_copy(x, made), INVALID, "declare it with gpuc_graph_state()");
    gpuc_destroy_graph(outer);
}
