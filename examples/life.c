// Plays the Game of Life with the GPU.js kernels in life.js, and saves the last generation as a PNG. The board stays in
// one tensor on the device, and nothing is read back until the picture is saved.
//
// Usage, from the root of the repository: life OUT.png [GENERATIONS]
#include "demo.h"

enum {
    WIDTH = 120,
    HEIGHT = 90,
    ZOOM = 6,
};

// Seven cells, known as the acorn, that keep growing for thousands of generations.
static gpuc_tensor *plant_acorn(gpuc_context *gpu) {
    static const int acorn[][2] = {{0, 0}, {1, 0}, {4, 0}, {5, 0}, {6, 0}, {3, 1}, {1, 2}};
    static float cells[HEIGHT][WIDTH];
    for (size_t i = 0; i < sizeof acorn / sizeof acorn[0]; i++)
        cells[HEIGHT / 2 + acorn[i][1]][WIDTH / 2 + acorn[i][0]] = 1;
    return gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(HEIGHT, WIDTH), cells);
}

int main(int argc, char **argv) {
    const char *path = picture_argument(argc, argv, "GENERATIONS");
    int generations = count_argument(argc > 2 ? argv[2] : "800", 0, 1 << 30);
    gpuc_context *gpu = gpuc_open(NULL);
    gpuc_value board = GPUC_VALUE(plant_acorn(gpu));

    // A call acts as if it read its inputs before writing its result, so the board can be both.
    gpuc_kernel *step = gpuc_load_kernel(gpu, "examples/life.js", "step");
    gpuc_set_output(step, WIDTH, HEIGHT);
    const gpuc_call_options *in_place = GPUC_OPTIONS(gpuc_call_options, .destinations = &board, .destination_count = 1);
    for (int i = 0; i < generations; i++) {
        gpuc_tensor *same_board = gpuc_invoke(step, &board, 1, in_place);
        require(same_board != NULL);
        gpuc_release(same_board);
    }

    gpuc_kernel *paint = gpuc_load_kernel(gpu, "examples/life.js", "paint");
    gpuc_set_output(paint, WIDTH * ZOOM, HEIGHT * ZOOM);
    gpuc_set_constant(paint, "zoom", ZOOM);
    save_picture(gpuc_call(paint, board), path);
    gpuc_close(gpu);
    return EXIT_SUCCESS;
}
