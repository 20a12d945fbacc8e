// Sorts 32-bit keys with eight passes of radix_sort.gpuc, and checks the order against qsort()'s.
//
// Usage, from the root of the repository: radix_sort [COUNT]
#include "demo.h"
#include "prefix_sum.h"

enum {
    DIGIT_BITS = 4,
    DIGITS = 1 << DIGIT_BITS
};

typedef struct sorter {
    gpuc_kernel *count_digits, *move_keys;
    summer sums;
} sorter;

// The keys go back and forth between two tensors, and an even number of passes leaves them in their own.
static void sort(sorter kernels, gpuc_tensor *keys) {
    gpuc_context *gpu = gpuc_tensor_context(keys);
    gpuc_scope scope = gpuc_scope_begin(gpu);
    gpuc_tensor *both[2] = {keys, gpuc_zeros(gpu, GPUC_U32, gpuc_tensor_shape(keys))};
    gpuc_tensor *starts = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(DIGITS, (gpuc_tensor_count(keys) + BLOCK - 1) / BLOCK));
    for (int pass = 0; pass < 32 / DIGIT_BITS; pass++) {
        gpuc_tensor *from = both[pass % 2];
        require(gpuc_call(kernels.count_digits, from, pass * DIGIT_BITS, starts));
        require(prefix_sum(kernels.sums, starts));
        require(gpuc_call(kernels.move_keys, from, pass * DIGIT_BITS, starts, both[1 - pass % 2]));
    }
    gpuc_scope_end(scope);
}

static bool check_on(gpuc_context *gpu, const uint32_t *keys, const uint32_t *expected, size_t count) {
    sorter kernels = {gpuc_load_kernel(gpu, "examples/radix_sort.gpuc", "count_digits"),
                      gpuc_load_kernel(gpu, "examples/radix_sort.gpuc", "move_keys"), load_summer(gpu)};
    sort(kernels, gpuc_from_host(gpu, GPUC_U32, GPUC_SHAPE(count), keys)); // the first calls compile
    gpuc_tensor *sorted = gpuc_from_host(gpu, GPUC_U32, GPUC_SHAPE(count), keys);
    require(sorted && gpuc_sync(gpu) == GPUC_OK);

    double start = now_ms();
    sort(kernels, sorted);
    require(gpuc_sync(gpu) == GPUC_OK);
    label("radix sort", gpu);
    printf("%9.2f ms  ", now_ms() - start);

    uint32_t *found = allocate(count, sizeof(uint32_t));
    require(gpuc_read(sorted, GPUC_U32, found, count) == GPUC_OK);
    int wrong = 0;
    for (size_t i = 0; i < count; i++)
        wrong += found[i] != expected[i];
    free(found);
    return verdict(wrong, 0);
}

static int compare_keys(const void *first, const void *second) {
    uint32_t a = *(const uint32_t *)first;
    uint32_t b = *(const uint32_t *)second;
    return (a > b) - (a < b);
}

int main(int argc, char **argv) {
    size_t count = (size_t)size_argument(argc, argv, 1000003, 1 << 25);
    device_set devices = open_devices("Radix sort");
    uint32_t *keys = allocate(count, sizeof(uint32_t));
    float *uniform = seeded_floats(count, 1);
    for (size_t i = 0; i < count; i++)
        keys[i] = (uint32_t)(uniform[i] * 0x1p24F) * 2654435761U; // spreads 24 random bits over all 32

    printf("  %zu keys\n", count);
    uint32_t *expected = memcpy(allocate(count, sizeof(uint32_t)), keys, count * sizeof(uint32_t));
    double start = now_ms();
    qsort(expected, count, sizeof(uint32_t), compare_keys);
    label("qsort", NULL);
    printf("%9.2f ms\n", now_ms() - start);

    bool passed = true;
    for (int i = 0; i < devices.count; i++)
        passed &= check_on(devices.contexts[i], keys, expected, count);
    free(expected);
    free(uniform);
    free(keys);
    close_devices(devices); // and with them, their kernels and tensors
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
