// A prefix sum of any length, and the stream compaction of compaction.gpuc that is built on it, checked against plain
// C.
//
// Usage, from the root of the repository: compaction [COUNT]
#include "demo.h"
#include "prefix_sum.h"

static const float limit = 0.3F;

static gpuc_tensor *keep_small(gpuc_context *gpu, gpuc_tensor *values) {
    gpuc_kernel *mark = gpuc_load_kernel(gpu, "examples/compaction.gpuc", "mark");
    gpuc_kernel *compact = gpuc_load_kernel(gpu, "examples/compaction.gpuc", "compact");

    gpuc_tensor *places = gpuc_call(mark, values, limit);
    int count;
    require(gpuc_read(prefix_sum(load_summer(gpu), places), GPUC_I32, &count, 1) == GPUC_OK);
    gpuc_tensor *kept = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(count));
    require(gpuc_call(compact, values, limit, places, kept));
    return kept;
}

static bool check_on(gpuc_context *gpu, const float *values, size_t count) {
    gpuc_tensor *kept = keep_small(gpu, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(count), values));
    float *found = allocate(count, sizeof(float));
    require(gpuc_read(kept, GPUC_F32, found, count) == GPUC_OK);

    size_t next = 0;
    int wrong = 0;
    for (size_t i = 0; i < count; i++)
        if (values[i] < limit)
            wrong += found[next++] != values[i];
    free(found);
    label("compacted", gpu);
    printf("%9zu kept  ", gpuc_tensor_count(kept));
    return verdict(wrong + (next != gpuc_tensor_count(kept)), 0);
}

int main(int argc, char **argv) {
    size_t count = (size_t)size_argument(argc, argv, 1000003, 1 << 25);
    device_set devices = open_devices("Prefix sum and stream compaction");
    float *values = seeded_floats(count, 1);
    printf("  those of %zu numbers that are below %g\n", count, limit);
    bool passed = true;
    for (int i = 0; i < devices.count; i++)
        passed &= check_on(devices.contexts[i], values, count);
    free(values);
    close_devices(devices); // and with them, their kernels and tensors
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
