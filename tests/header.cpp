// A C++ client of every macro that C++ has. tests/header.c builds and runs it.
#include <gpuc.h>

#include <cstdio>

int main() {
    gpuc_context *gpu = gpuc_open(nullptr);
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float f(float x[], float scale, bool on, int n) {"
                                                  "    return on ? x[this.thread.x] * scale + n + this.constants.c : 0;"
                                                  "}");
    gpuc_set_output(kernel, 2);
    gpuc_set_constant(kernel, "c", 0.5F);
    const float numbers[] = {2, -7};
    gpuc_tensor *x = gpuc_clamp(gpuc_sub(3, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2), numbers)), 0, 2.0);
    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_graph_output(graph, "y", gpuc_graph_input(graph, "x", GPUC_F32, GPUC_SHAPE(2)));
    gpuc_graph_compile(graph, nullptr);
    gpuc_run(graph, GPUC_NAMED("x", x));
    x = gpuc_graph_result(graph, "y");
    float out[2];
    gpuc_status status = gpuc_read(gpuc_call(kernel, x, GPUC_NAMED("n", sizeof(float)), 2.5, true), GPUC_F32, out, 2);
    if (status == GPUC_OK)
        std::printf("%g %g\n", out[0], out[1]);
    else
        std::fprintf(stderr, "%s\n", gpuc_last_error()->message);
    gpuc_close(gpu);
    return status == GPUC_OK && GPUC_SHAPE().rank == 0 ? 0 : 1;
}
