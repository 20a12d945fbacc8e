// tensors.h, and the files that gpuc 0.1.0 stored.
#include "expect.h"

static gpuc_context *gpu;

static void count_release(void *releases) {
    ++*(int *)releases;
}

static void storage(void) {
    gpuc_memory_pool *pool = gpuc_create_memory_pool(gpu, 0);
    gpuc_tensor *pooled =
        gpuc_zeros_with(gpu, GPUC_I32, GPUC_SHAPE(2), GPUC_OPTIONS(gpuc_storage_options, .pool = pool));
    EXPECT(gpuc_tensor_memory(pooled) == GPUC_MEMORY_POOLED && gpuc_get_memory_pool_stats(pool)->allocations == 1);
    EXPECT_OK(gpuc_fill(pooled, 7));
    EXPECT_VALUES(pooled, 7, 7);

    static int32_t numbers[] = {3, 4};
    static int releases;
    gpuc_tensor *wrapped =
        gpuc_wrap_host(gpu, GPUC_I32, GPUC_SHAPE(2), numbers,
                       GPUC_OPTIONS(gpuc_wrap_options, .release = count_release, .state = &releases));
    EXPECT_OK(gpuc_copy(wrapped, pooled));
    double last = 0;
    EXPECT(gpuc_read_element(pooled, GPUC_INDEX(-1), GPUC_F64, &last) == GPUC_OK && last == 4);
    gpuc_close(gpu);
    EXPECT(releases == 1);
}

static void stored_files(void) {
    gpuc_tensor *array = gpuc_load_npy(gpu, "stored.npy");
    EXPECT(gpuc_tensor_dtype(array) == GPUC_F16 && gpuc_tensor_shape(array).sizes[0] == 2);
    EXPECT_VALUES(array, 1, -2.5, 3, 4);
    EXPECT_VALUES(gpuc_load_image(gpu, "stored.png"), 255, 128, 0, 1, 2, 3);

    gpuc_safetensors *stored = gpuc_open_safetensors("stored.safetensors");
    gpuc_tensor *photo = gpuc_load_tensor(gpu, stored, "photo");
    EXPECT(gpuc_is_image(photo) && gpuc_tensor_extent(photo, 'C') == 3);
    EXPECT_VALUES(photo, 255, 128, 0, 1, 2, 3);
    // Each format holds these exactly, as the row's largest is its own largest code times a power of two.
    const double largest[] = {[GPUC_QUANT_FP16] = 8, 448, 6, 127, 7};
    for (gpuc_quant_format format = GPUC_QUANT_FP16; format <= GPUC_QUANT_INT4; format++) {
        gpuc_tensor *packed = gpuc_load_tensor(gpu, stored, gpuc_quant_format_name(format));
        EXPECT(gpuc_quantized_format(packed) == format && gpuc_quantized_axis(packed) == 1);
        EXPECT_VALUES(packed, largest[format], -1, 2, -largest[format] / 4, 0, 0.75);
    }
    gpuc_close_safetensors(stored);
}

int main(void) {
    gpu = gpuc_open(NULL);
    stored_files();
    storage();
}
