#include "bench/vulkan/cases.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

size_t element_count(gpuc_shape shape) {
    size_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++)
        count *= (size_t)shape.sizes[axis];
    return count;
}

label sizes_of(const bench_case *spec) {
    label text = {""};
    const gpuc_shape *shapes = spec->input_count ? spec->inputs : &spec->output;
    for (size_t i = 0; i < (spec->input_count ? spec->input_count : 1); i++) {
        for (int axis = 0; axis < shapes[i].rank; axis++) {
            size_t used = strlen(text.chars);
            const char *separator = axis > 0 ? "x" : used > 0 ? ", " : "";
            snprintf(text.chars + used, sizeof text.chars - used, "%s%" PRId64, separator, shapes[i].sizes[axis]);
        }
    }
    return text;
}

// ---- References

#define FOR(index, count) for (int64_t index = 0; (index) < (count); (index)++) // NOLINT(bugprone-macro-parentheses)

// An element of a matrix, or 0 outside it.
static double at(operand matrix, int64_t row, int64_t column) {
    int64_t rows = matrix.shape.sizes[0];
    int64_t columns = matrix.shape.sizes[1];
    return row >= 0 && row < rows && column >= 0 && column < columns ? matrix.values[row * columns + column] : 0;
}

// One matrix from a stack of them.
static operand plane(operand stack, int64_t index) {
    const int64_t *last = stack.shape.sizes + stack.shape.rank - 2;
    return (operand){{2, {last[0], last[1]}}, stack.values + index * last[0] * last[1]};
}

static void matmul(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0])
        FOR (i, in[0].shape.sizes[1])
            FOR (x, shape.sizes[1])
                out[y * shape.sizes[1] + x] += at(in[0], y, i) * at(in[1], i, x);
}

static void matmul_transposed(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0])
        FOR (x, shape.sizes[1])
            FOR (i, in[0].shape.sizes[1])
                out[y * shape.sizes[1] + x] += at(in[0], y, i) * at(in[1], x, i);
}

static void distances(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0])
        FOR (x, shape.sizes[1])
            FOR (i, in[0].shape.sizes[1])
                out[y * shape.sizes[1] + x] += pow(at(in[0], y, i) - at(in[1], x, i), 2);
}

static void min_plus(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0]) {
        FOR (i, in[0].shape.sizes[1]) {
            FOR (x, shape.sizes[1]) {
                double route = at(in[0], y, i) + at(in[1], i, x);
                if (i == 0 || route < out[y * shape.sizes[1] + x])
                    out[y * shape.sizes[1] + x] = route;
            }
        }
    }
}

static void matvec(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0])
        FOR (i, in[0].shape.sizes[1])
            out[y] += at(in[0], y, i) * in[1].values[i];
}

static void add_filtered(operand image, operand filter, double *out) {
    int64_t size = filter.shape.sizes[0];
    FOR (y, image.shape.sizes[0])
        FOR (x, image.shape.sizes[1])
            FOR (i, size)
                FOR (j, size)
                    out[y * image.shape.sizes[1] + x] +=
                        at(image, y + i - size / 2, x + j - size / 2) * at(filter, i, j);
}

static void convolution(const operand *in, gpuc_shape shape, double *out) {
    int64_t channels = in[0].shape.sizes[0];
    FOR (z, shape.sizes[0])
        FOR (c, channels)
            add_filtered(plane(in[0], c), plane(in[1], z * channels + c), out + z * shape.sizes[1] * shape.sizes[2]);
}

static void blur(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0])
        FOR (x, shape.sizes[1])
            FOR (i, 5)
                FOR (j, 5)
                    out[y * shape.sizes[1] + x] += at(in[0], y + i - 2, x + j - 2) / 25;
}

static void nbody(const operand *in, gpuc_shape shape, double *out) {
    FOR (body, shape.sizes[0]) {
        FOR (other, shape.sizes[0]) {
            double squared = 0.01;
            FOR (axis, 3)
                squared += pow(at(in[0], other, axis) - at(in[0], body, axis), 2);
            double strength = at(in[0], other, 3) / (squared * sqrt(squared));
            FOR (axis, 3)
                out[3 * body + axis] += (at(in[0], other, axis) - at(in[0], body, axis)) * strength;
        }
    }
}

static int steps_to_escape(double real, double imaginary) {
    int steps = 0;
    for (double x = 0, y = 0; steps < 256 && x * x + y * y <= 4; steps++) {
        double next = x * x - y * y + real;
        y = 2 * x * y + imaginary;
        x = next;
    }
    return steps;
}

static void mandelbrot(const operand *in, gpuc_shape shape, double *out) {
    (void)in;
    FOR (y, shape.sizes[0])
        FOR (x, shape.sizes[1])
            *out++ = steps_to_escape(3 * (double)x / (double)shape.sizes[1] - 2,
                                     3 * (double)y / (double)shape.sizes[0] - 1.5);
}

static void softmax(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0]) {
        double sum = 0;
        FOR (x, shape.sizes[1])
            sum += exp(at(in[0], y, x));
        FOR (x, shape.sizes[1])
            *out++ = exp(at(in[0], y, x)) / sum;
    }
}

static void layer_norm(const operand *in, gpuc_shape shape, double *out) {
    int64_t length = shape.sizes[1];
    FOR (y, shape.sizes[0]) {
        double mean = 0, variance = 0;
        FOR (x, length)
            mean += at(in[0], y, x) / (double)length;
        FOR (x, length)
            variance += pow(at(in[0], y, x) - mean, 2) / (double)length;
        FOR (x, length)
            *out++ = (at(in[0], y, x) - mean) / sqrt(variance + 1e-5) * in[1].values[x] + in[2].values[x];
    }
}

static void total(const operand *in, gpuc_shape shape, double *out) {
    (void)shape;
    FOR (i, in[0].shape.sizes[0])
        *out += in[0].values[i];
}

static void copy(const operand *in, gpuc_shape shape, double *out) {
    FOR (i, shape.sizes[0])
        out[i] = in[0].values[i];
}

static void column_sums(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, in[0].shape.sizes[0])
        FOR (x, shape.sizes[0])
            out[x] += at(in[0], y, x);
}

static void row_sums(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0])
        FOR (x, in[0].shape.sizes[1])
            out[y] += at(in[0], y, x);
}

static void transpose(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0])
        FOR (x, shape.sizes[1])
            *out++ = at(in[0], x, y);
}

static void weighted_average(const operand *in, gpuc_shape shape, double *out) {
    (void)shape;
    double weight = 0;
    FOR (i, in[0].shape.sizes[0]) {
        *out += (double)in[0].values[i] * in[1].values[i];
        weight += in[1].values[i];
    }
    *out /= weight;
}

static void saxpy(const operand *in, gpuc_shape shape, double *out) {
    FOR (i, shape.sizes[0])
        out[i] = (double)in[0].values[0] * in[1].values[i] + in[2].values[i];
}

static void gradient(const operand *in, gpuc_shape shape, double *out) {
    FOR (y, shape.sizes[0])
        FOR (x, shape.sizes[1])
            *out++ = at(in[0], y, x + 1) + at(in[0], y + 1, x) - 2 * at(in[0], y, x);
}

// ---- The table

// Each size keeps a thread's loops, as written, within the 65,535 steps that some software drivers allow.
// clang-format off
#define KERNEL(name) #name, name

const bench_case bench_cases[] = {
    {"matmul",            KERNEL(matmul),            2, {S(512, 512), S(512, 512)},           S(512, 512),   .speedup = 5},
    {"matmul_odd",        KERNEL(matmul),            2, {S(509, 131), S(131, 77)},            S(509, 77),    .speedup = 1},
    {"matmul_half",       "matmul_half", matmul,     2, {S(256, 256), S(256, 256)},           S(256, 256),   .speedup = 1,
     .is_half = true},
    {"matmul_transposed", KERNEL(matmul_transposed), 2, {S(512, 512), S(512, 512)},           S(512, 512),   .speedup = 1},
    {"distances",         KERNEL(distances),         2, {S(1024, 128), S(1024, 128)},         S(1024, 1024), .speedup = 3},
    {"min_plus",          KERNEL(min_plus),          2, {S(512, 512), S(512, 512)},           S(512, 512),   .speedup = 3},
    {"matvec",            KERNEL(matvec),            2, {S(2048, 2048), S(2048)},             S(2048),       .speedup = 1},
    {"convolution",       KERNEL(convolution),       2, {S(32, 56, 56), S(64, 32, 3, 3)},     S(64, 56, 56), .speedup = 1},
    {"blur",              KERNEL(blur),              1, {S(1080, 1920)},                      S(1080, 1920), .speedup = 1},
    {"nbody",             KERNEL(nbody),             1, {S(4096, 4)},                         S(4096, 3),    .speedup = 1},
    {"mandelbrot",        KERNEL(mandelbrot),        0, {NUMBER},                             S(1024, 1024), .speedup = 1,
     .is_chaotic = true},
    {"softmax",           KERNEL(softmax),           1, {S(256, 256)},                        S(256, 256),   .speedup = 1},
    {"layer_norm",        "rephrased/layer_norm", layer_norm,
                                                     3, {S(256, 256), S(256), S(256)},        S(256, 256),   .speedup = 1},
    {"total",             KERNEL(total),             1, {S(60000)},                           S(1),          .speedup = 1},
    {"column_sums",       KERNEL(column_sums),       1, {S(2048, 2048)},                      S(2048),       .speedup = 1},
    {"row_sums",          KERNEL(row_sums),          1, {S(2048, 2048)},                      S(2048),       .speedup = 1},
    {"transpose",         KERNEL(transpose),         1, {S(2048, 2048)},                      S(2048, 2048), .speedup = 1},
    {"weighted_average",  KERNEL(weighted_average),  2, {S(60000), S(60000)},                 S(1),          .speedup = 1},
    {"saxpy",             KERNEL(saxpy),             3, {NUMBER, S(4000000), S(4000000)},     S(4000000),    .speedup = 1,
     .is_handwritten = true},
    {"copy",              KERNEL(copy),              1, {S(4000000)},                         S(4000000),    .speedup = 1},
    {"gradient",          KERNEL(gradient),          1, {S(2000, 2000)},                      S(2000, 2000), .speedup = 1,
     .is_handwritten = true},
    {0},
};

const gpu_case gpu_cases[] = {
    {"matmul",           {S(4096, 4096), S(4096, 4096)},           S(4096, 4096),    .periodic_input = 1, .of_pytorch = 0.7},
    {"matmul_half",      {S(4096, 4096), S(4096, 4096)},           S(4096, 4096),    .periodic_input = 1},
    {"convolution",      {S(128, 224, 224), S(128, 128, 3, 3)},    S(128, 224, 224), .periodic_input = 2},
    {"copy",             {S(1 << 26)},                             S(1 << 26),       .of_copy = 0.85},
    {"saxpy",            {NUMBER, S(1 << 26), S(1 << 26)},         S(1 << 26),       .of_copy = 0.85},
    {"total",            {S(1 << 27)},                             S(1),             .of_copy = 0.85},
    {"weighted_average", {S(1 << 26), S(1 << 26)},                 S(1),             .of_copy = 0.85},
    {"row_sums",         {S(16384, 8192)},                         S(16384),         .of_copy = 0.85},
    {"column_sums",      {S(16384, 8192)},                         S(8192),          .of_copy = 0.85},
    {"softmax",          {S(16384, 4096)},                         S(16384, 4096),   .of_copy = 0.85},
    {"layer_norm",       {S(16384, 4096), S(4096), S(4096)},       S(16384, 4096),   .of_copy = 0.85},
    {"transpose",        {S(8192, 8192)},                          S(8192, 8192),    .of_copy = 0},
    {0},
};
// clang-format on

bench_case at_gpu_size(const gpu_case *large) {
    bench_case spec = *case_named(large->name);
    memcpy(spec.inputs, large->inputs, sizeof spec.inputs);
    spec.output = large->output;
    spec.periodic_input = large->periodic_input;
    return spec;
}

const bench_case *case_named(const char *name) {
    for (const bench_case *entry = bench_cases; entry->name; entry++)
        if (strcmp(entry->name, name) == 0)
            return entry;
    return NULL;
}
