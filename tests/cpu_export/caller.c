// A user's program that links three exported kernels, and checks them against plain C.
#include <math.h>
#include <stdint.h>
#include <stdio.h>

const char *run_matmul(const float *in_a, const float *in_b, float *out_result);
const char *run_average(const float *in_values, const float *in_weights, float *out_result);
const char *run_look_up(const int32_t *in_table, const int32_t *in_indexes, int32_t in_scale, int32_t *out_result);

enum {
    M = 37,
    K = 150,
    N = 83,
    ROWS = 300007,
    LOOKUPS = 50000,
};

static float a[M][K], b[K][N], product[M][N], values[ROWS], weights[ROWS];
static int32_t indexes[LOOKUPS], found[LOOKUPS];

static void fill(float *numbers, int count) {
    static uint32_t state = 1;
    for (int i = 0; i < count; i++) {
        state = state * 1664525U + 1013904223U;
        numbers[i] = (float)(state >> 8) * 0x1p-24F;
    }
}

static const char *check_matmul(void) {
    fill(a[0], M * K);
    fill(b[0], K * N);
    const char *error = run_matmul(a[0], b[0], product[0]);
    for (int i = 0; i < M * N && !error; i++) {
        double sum = 0;
        for (int k = 0; k < K; k++)
            sum += (double)a[i / N][k] * b[k][i % N];
        error = fabs(product[i / N][i % N] - sum) <= 1e-5 * sum ? NULL : "the product is wrong";
    }
    return error;
}

static const char *check_average(void) {
    fill(values, ROWS);
    fill(weights, ROWS);
    double total = 0;
    double weight = 0;
    for (int i = 0; i < ROWS; i++) {
        total += (double)values[i] * weights[i];
        weight += weights[i];
    }
    float average = 0;
    const char *error = run_average(values, weights, &average);
    return error || fabs(average - total / weight) <= 1e-6 ? error : "the average is wrong";
}

// The products wrap, and the second call has two bad indexes.
static const char *check_look_up(void) {
    static const int32_t table[3] = {5, -7, 2000000000};
    for (int i = 0; i < LOOKUPS; i++)
        indexes[i] = i % 3;
    const char *error = run_look_up(table, indexes, 3, found);
    for (int i = 0; i < LOOKUPS && !error; i++)
        error = found[i] == (int32_t)((uint32_t)table[i % 3] * 3U) ? NULL : "a look-up is wrong";
    indexes[40000] = 8;
    indexes[12345] = -1;
    return error ? error : run_look_up(table, indexes, 1, found);
}

int main(void) {
    const char *(*const checks[])(void) = {check_matmul, check_average, check_look_up};
    for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
        const char *message = checks[i]();
        puts(message ? message : "right");
    }
    return 0;
}
