// The macros as C++11 has them, and options without GPUC_OPTIONS.
#include "expect.h"

int main() {
    gpuc_context *gpu = gpuc_open(nullptr);
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f(float x[], float scale, bool on, int n) {"
                                                  "    return on ? x[this.thread.x] * scale + n + this.constants.c : 0;"
                                                  "}");
    EXPECT_OK(gpuc_set_output(kernel, 2));
    EXPECT_OK(gpuc_set_constant(kernel, "c", 0.5F));
    gpuc_tensor *x = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(2));
    EXPECT_OK(gpuc_fill(x, 2));

    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *input = gpuc_graph_input(graph, "x", GPUC_F32, GPUC_SHAPE(2));
    gpuc_tensor *each = gpuc_call(kernel, gpuc_clamp(gpuc_sub(5, input), 0, 4.0), GPUC_NAMED("n", 4U), 2.5, true);
    gpuc_reduce_options options = {};
    options.size = sizeof options;
    options.keep_dims = true;
    EXPECT_OK(gpuc_graph_output(graph, "y", gpuc_sum(each, GPUC_ALL_AXES, &options)));
    EXPECT_OK(gpuc_graph_compile(graph, nullptr));
    EXPECT_OK(gpuc_run(graph, x));
    EXPECT(gpuc_tensor_shape(gpuc_graph_result(graph, "y")).rank == 1);
    EXPECT_VALUES(gpuc_graph_result(graph, "y"), 24);
    gpuc_close(gpu);
}
