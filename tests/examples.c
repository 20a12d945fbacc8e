// The programs and kernels in examples/, and the weighted average at its full size.
#include "tests/samples.h"

#include <complex.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char average_file[] = "examples/weighted_average.gpuc";

enum {
    MANY_ROWS = 1 << 25
};

static const char *check_example(const char *command, int checks) {
    command_result result = run_command("$GPUC_BUILD/examples/%s", command);
    CHECK_THAT(result.status == 0 && occurrences(result.out, " ok\n") == checks, "%s%s", result.out, result.err);
    CHECK(strstr(result.out, gpuc_device(gpu)->name));
    CHECK((strstr(result.out, "a GPU\n") == NULL) == (on_cpu() || gpuc_device(gpu)->kind == GPUC_DEVICE_SOFTWARE));
    return result.out;
}

// ---- The weighted average

TEST(the_weighted_average_example_gives_23_every_way) {
    CHECK(occurrences(check_example("weighted_average 100003", 8), " 23.0000") == 5);
}

static gpuc_tensor *sums(const char *name, int threads, gpuc_tensor *values, gpuc_tensor *weights) {
    gpuc_kernel *kernel = gpuc_load_kernel(gpu, average_file, name);
    gpuc_set_constant(kernel, "len", gpuc_tensor_count(values));
    gpuc_set_constant(kernel, "threads", threads);
    if (threads > 0)
        gpuc_set_output(kernel, threads);
    gpuc_tensor *result = gpuc_call(kernel, values, weights);
    CHECK_OK(gpuc_sync(gpu));
    gpuc_destroy_kernel(kernel);
    return result;
}

TEST(each_shape_of_the_average_gives_its_sums) {
    gpuc_tensor *values = FLOATS(10, 20, 30);
    gpuc_tensor *weights = FLOATS(2, 3, 5);
    CHECK_VALUES(sums("weighted_sum", 0, values, weights), 230);
    CHECK_VALUES(sums("weight_sum", 0, values, weights), 10);
    CHECK_VALUES(sums("both_sums", 2, values, weights), 230, 10, 230, 10);
    CHECK_VALUES(sums("chunk_sums", 4, values, weights), 20, 2, 60, 3, 150, 5, 0, 0);
}

TEST(one_plain_loop_is_accurate_on_many_rows) {
    sample values = random_sample(GPUC_SHAPE(MANY_ROWS), 0, 1);
    sample weights = random_sample(GPUC_SHAPE(MANY_ROWS), 0, 1);
    double total = 0, weight = 0;
    for (size_t i = 0; i < MANY_ROWS; i++) {
        total += (double)values.at[i] * weights.at[i];
        weight += weights.at[i];
    }
    CHECK_CLOSE(sums("both_sums", 1, values.tensor, weights.tensor), ((double[]){total, weight}), 2, 5e-6);

    CHECK_OK(gpuc_save_npy(values.tensor, test_path("v.npy")));
    CHECK_OK(gpuc_save_npy(weights.tensor, test_path("w.npy")));
    command_result result =
        run_command("$GPUC_BUILD/gpuc run -e 'sum(v * w) / sum(w)' %s %s", test_path("v.npy"), test_path("w.npy"));
    double printed = strtod(result.out + strspn(result.out, "["), NULL);
    CHECK_THAT(result.status == 0 && fabs(printed - total / weight) <= 1e-5, "expected %.9g, but got %s%s",
               total / weight, result.out, result.err);
    remove(test_path("v.npy"));
    remove(test_path("w.npy"));
}

// Every sum here is a small whole number, so it is exact, and a single lost or repeated row shows.
TEST(the_chunks_lose_no_row) {
    enum {
        ROWS = MANY_ROWS + 1
    };
    float *values = test_memory(ROWS, sizeof(float));
    float *weights = test_memory(ROWS, sizeof(float));
    for (size_t i = 0; i < ROWS; i++)
        weights[i] = 1;
    values[ROWS - 1] = 7;
    int threads = gpuc_device(gpu)->max_workgroup_size;
    gpuc_tensor *result = sums("chunk_sums", threads, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(ROWS), values),
                               gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(ROWS), weights));
    double *parts = test_memory(2 * (size_t)threads, sizeof(double));
    CHECK_OK(gpuc_read(result, GPUC_F64, parts, 2 * (size_t)threads));
    double total = 0, weight = 0;
    for (int i = 0; i < threads; i++) {
        total += parts[2 * i];
        weight += parts[2 * i + 1];
    }
    CHECK_THAT(total == 7 && weight == ROWS, "the sums are %.0f and %.0f", total, weight);
}

// ---- The pictures

typedef struct drawing {
    int height, width, channels;
    const unsigned char *bytes;
} drawing;

// It has no pixels if the file is not of this size.
static drawing load_drawing(const char *path, int height, int width, int channels) {
    gpuc_tensor *image = gpuc_load_image(gpu, path);
    size_t count = gpuc_tensor_count(image);
    unsigned char *bytes = test_memory(count + 1, 1);
    if (!CHECK_TYPE(image, GPUC_U8, GPUC_SHAPE(height, width, channels)) ||
        !CHECK_OK(gpuc_read(image, GPUC_U8, bytes, count)))
        return (drawing){0};
    return (drawing){height, width, channels, bytes};
}

static drawing draw(const char *program, const char *argument, int height, int width) {
    command_result result = run_command("$GPUC_BUILD/examples/%s %s %s", program, test_path("out.png"), argument);
    CHECK_THAT(result.status == 0 && strstr(result.out, gpuc_device(gpu)->name), "%s%s", result.out, result.err);
    return load_drawing(test_path("out.png"), height, width, 4);
}

// As in the kernels, y runs upward.
static const unsigned char *pixel_at(drawing image, int x, int y) {
    return image.bytes + ((image.height - 1 - y) * image.width + x) * image.channels;
}

static bool has_colour(const unsigned char *pixel, const double colour[3], double tolerance) {
    for (int i = 0; i < 3; i++)
        if (fabs(pixel[i] - 255 * fmin(fmax(colour[i], 0), 1)) > tolerance)
            return false;
    return pixel[3] == 255;
}

static double brightness_at(drawing photo, int x, int y) {
    const unsigned char *pixel =
        pixel_at(photo, (int)fmin(fmax(x, 0), photo.width - 1), (int)fmin(fmax(y, 0), photo.height - 1));
    return (0.299 * pixel[0] + 0.587 * pixel[1] + 0.114 * pixel[2]) / 255;
}

TEST(the_photo_filter_matches_plain_c) {
    drawing photo = load_drawing("examples/cat.jpg", 300, 451, 3);
    drawing print = draw("photo_filter", "", 300, 451);
    int wrong = 0;
    for (int y = 0; y < print.height && photo.bytes; y++) {
        for (int x = 0; x < print.width; x++) {
            double around = brightness_at(photo, x - 1, y) + brightness_at(photo, x + 1, y) +
                            brightness_at(photo, x, y - 1) + brightness_at(photo, x, y + 1);
            double distance = hypot((double)x / print.width - 0.5, (double)y / print.height - 0.5);
            double light = (3 * brightness_at(photo, x, y) - around / 2) * (1.3 - 2 * distance * distance);
            wrong += !has_colour(pixel_at(print, x, y), (double[]){light, 0.85 * light, 0.62 * light}, 0.51);
        }
    }
    CHECK_THAT(wrong == 0, "%d pixels are wrong", wrong);
}

// Close to the edge of the set an orbit is chaotic, and floats and doubles part ways. So the points that escape late
// are not compared, and one that never does may be among them.
TEST(the_mandelbrot_set_matches_plain_c) {
    drawing picture = draw("mandelbrot", "160", 120, 160);
    int wrong = 0, inside = 0, black = 0;
    for (int pixel = 0; pixel < picture.height * picture.width; pixel++) {
        int x = pixel % 160, y = pixel / 160, count = 0;
        double complex c = -0.7 + 0.1 * I + ((x - 80) + (y - 60) * I) * 3.4 / 160, z = 0;
        for (; count < 200 && cabs(z) < 16; count++)
            z = z * z + c;
        double phase = count < 200 ? sqrt(count + 3 - log2(log2(cabs(z)))) : 0;
        double colour[] = {(1 + cos(phase + 1.3)) / 2, (1 + cos(phase + 1.9)) / 2, (1 + cos(phase + 2.5)) / 2};
        wrong += count < 30 && !has_colour(pixel_at(picture, x, y), colour, 1);
        inside += count == 200;
        black += count == 200 && has_colour(pixel_at(picture, x, y), (double[]){0, 0, 0}, 0);
    }
    CHECK_THAT(wrong == 0 && inside > 3000 && black >= inside - 10, "%d are wrong, and %d of %d inside are black",
               wrong, black, inside);
}

enum {
    BOARD_WIDTH = 120,
    BOARD_HEIGHT = 90,
};

typedef struct board {
    bool cells[BOARD_HEIGHT][BOARD_WIDTH];
} board;

static board next_generation(const board *now) {
    unsigned char block[BOARD_HEIGHT][BOARD_WIDTH] = {0}; // the live cells among nine
    for (int y = 0; y < BOARD_HEIGHT; y++)
        for (int x = 0; x < BOARD_WIDTH; x++)
            for (int i = 0; i < 9 && now->cells[y][x]; i++)
                block[(y + i / 3 + BOARD_HEIGHT - 1) % BOARD_HEIGHT][(x + i % 3 + BOARD_WIDTH - 1) % BOARD_WIDTH]++;
    board next;
    for (int y = 0; y < BOARD_HEIGHT; y++)
        for (int x = 0; x < BOARD_WIDTH; x++)
            next.cells[y][x] = block[y][x] == 3 || (block[y][x] == 4 && now->cells[y][x]);
    return next;
}

TEST(the_game_of_life_matches_plain_c) {
    static const char *const acorn[] = {"##..###", "...#...", ".#....."};
    board life = {0};
    for (int i = 0; i < 3 * 7; i++)
        life.cells[BOARD_HEIGHT / 2 + i / 7][BOARD_WIDTH / 2 + i % 7] = acorn[i / 7][i % 7] == '#';
    for (int generation = 0; generation < 150; generation++)
        life = next_generation(&life);
    drawing picture = draw("life", "150", 6 * BOARD_HEIGHT, 6 * BOARD_WIDTH);
    int wrong = 0, alive = 0;
    for (int y = 0; y < picture.height / 6; y++) {
        for (int x = 0; x < BOARD_WIDTH; x++) {
            alive += life.cells[y][x];
            wrong += life.cells[y][x] != (pixel_at(picture, 6 * x + 3, 6 * y + 3)[0] == 255);
        }
    }
    CHECK_THAT(wrong == 0 && alive > 50, "%d cells are wrong, and %d are alive", wrong, alive);
}

// ---- The matrix product and the digits

TEST(the_matmul_example_is_right_at_an_odd_size) {
    check_example("matmul 77", 2);
}

TEST_ONCE(an_example_runs_on_both_devices_unless_one_is_named) {
    if (!test_needs_program("cc"))
        return;
    set_variable("GPUC_DEVICE", NULL);
    command_result result = run_command("$GPUC_BUILD/examples/matmul 5");
    CHECK_THAT(result.status == 0 && occurrences(result.out, " ok\n") == 4 && occurrences(result.out, " cpu ") == 3 &&
                   occurrences(result.out, " vulkan:") == 3,
               "%s%s", result.out, result.err);
}

static double number_after(const char *label, const char *report) {
    const char *found = strstr(report, label);
    return found ? strtod(found + strlen(label), NULL) : NAN;
}

TEST(the_digits_match_their_labels_and_pytorch) {
    const char *report = check_example("digits", 3);
    CHECK(number_after("PyTorch  error", report) <= 1e-4);
    CHECK(number_after("right (", report) >= 95);
}

TEST_ONCE(the_digits_example_fails_when_a_weight_is_wrong) {
    const char *root = test_path("copy");
    CHECK(run_command("mkdir -p %s/examples && cp -r examples/digits %s/examples", root, root).status == 0);
    const char *path = test_format("%s/examples/digits/dense_bias.npy", root);
    CHECK_OK(gpuc_save_npy(gpuc_add(gpuc_load_npy(gpu, path), FLOATS(1e-3F)), path));
    command_result result = run_command("digits=$(realpath $GPUC_BUILD/examples/digits) && cd %s && $digits", root);
    CHECK_THAT(result.status == 1 && occurrences(result.out, "FAILED") == 1, "%s%s", result.out, result.err);
}
