// The two histograms of histogram.gpuc, each checked against plain C.
//
// Usage, from the root of the repository: histogram [COUNT]
#include "demo.h"

enum {
    BINS = 256
};

static bool count_bytes(gpuc_context *gpu, const char *title, const char *name, const uint8_t *bytes, int count,
                        const int *expected) {
    gpuc_scope scope = gpuc_scope_begin(gpu);
    gpuc_kernel *kernel = gpuc_load_kernel(gpu, "examples/histogram.gpuc", name);
    gpuc_tensor *values = gpuc_from_host(gpu, GPUC_U8, GPUC_SHAPE(count), bytes);
    require(gpuc_call(kernel, values, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(BINS)))); // the first call compiles
    gpuc_tensor *bins = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(BINS));
    require(gpuc_sync(gpu) == GPUC_OK);

    int found[BINS];
    double start = now_ms();
    require(gpuc_call(kernel, values, bins) && gpuc_read(bins, GPUC_I32, found, BINS) == GPUC_OK);
    double milliseconds = now_ms() - start;
    int wrong = 0;
    for (int bin = 0; bin < BINS; bin++)
        wrong += found[bin] != expected[bin];
    label(title, gpu);
    printf("%9.2f ms  ", milliseconds);
    gpuc_destroy_kernel(kernel);
    gpuc_scope_end(scope);
    return verdict(wrong, 0);
}

int main(int argc, char **argv) {
    int count = size_argument(argc, argv, 1 << 22, 1 << 27);
    device_set devices = open_devices("Histogram");
    float *uniform = seeded_floats((size_t)count, 1);
    uint8_t *bytes = allocate((size_t)count, 1);
    for (int i = 0; i < count; i++)
        bytes[i] = (uint8_t)(BINS * uniform[i] * uniform[i]);

    printf("  %d bytes\n", count);
    int expected[BINS] = {0};
    double start = now_ms();
    for (int i = 0; i < count; i++)
        expected[bytes[i]]++;
    label("plain C", NULL);
    printf("%9.2f ms\n", now_ms() - start);

    bool passed = true;
    for (int i = 0; i < devices.count; i++) {
        passed &= count_bytes(devices.contexts[i], "plain", "plain_histogram", bytes, count, expected);
        passed &= count_bytes(devices.contexts[i], "workgroups", "histogram", bytes, count, expected);
    }
    free(bytes);
    free(uniform);
    close_devices(devices);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
