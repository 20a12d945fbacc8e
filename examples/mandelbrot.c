// Draws the Mandelbrot set with the GPU.js kernel in mandelbrot.js, and saves it as a PNG.
//
// Usage, from the root of the repository: mandelbrot OUT.png [WIDTH]
#include "demo.h"

int main(int argc, char **argv) {
    const char *path = picture_argument(argc, argv, "WIDTH");
    int width = count_argument(argc > 2 ? argv[2] : "1024", 2, 16384);
    gpuc_context *gpu = gpuc_open(NULL);
    gpuc_kernel *mandelbrot = gpuc_load_kernel(gpu, "examples/mandelbrot.js", NULL);
    gpuc_set_output(mandelbrot, width, width * 3 / 4);
    gpuc_set_constant(mandelbrot, "iterations", 200);
    save_picture(gpuc_call(mandelbrot, -0.7, 0.1, 3.4), path);
    gpuc_close(gpu);
    return EXIT_SUCCESS;
}
