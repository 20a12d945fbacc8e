// Safetensors: the header, and then each tensor, with what gpuc's metadata says of it.
#include "tests/fuzz/fuzzer.h"

#include "runtime/safetensors/format.h"

static void feed_file(const text *input) {
    gpuc_safetensors *stored = gpuc_parse_safetensors(input->data, input->length);
    if (!accepted(stored))
        return;
    for (size_t i = 0; i < gpuc_safetensors_count(stored); i++)
        examine(gpuc_load_tensor(gpu, stored, gpuc_safetensors_name(stored, i)));
    examine(gpuc_load_tensor(gpu, stored, NULL));
    gpuc_close_safetensors(stored);
}

static void mutate_file(mutation *how, text *input) {
    mutate_header(how, input, 0, LENGTH_BYTES);
}

static void make_seeds(void) {
    for_each_file("tests/safetensors/*.safetensors", add_seed_file);
    gpuc_tensor *const tensors[] = {
        gpuc_from_host(gpu, GPUC_BOOL, GPUC_SHAPE(2), (bool[2]){true}),
        gpuc_as_image(gpuc_from_host(gpu, GPUC_U8, GPUC_SHAPE(1, 2, 3), (uint8_t[6]){1})),
        gpuc_from_host(gpu, GPUC_F64, GPUC_SHAPE(2, 0), (double[1]){0}),
    };
    for (size_t i = 0; i < COUNT_OF(tensors); i++) {
        size_t size;
        void *bytes = gpuc_serialize_safetensors(&tensors[i], 1, &size);
        require(bytes, "%s", gpuc_last_error()->message);
        add_seed(bytes, size);
        gpuc_free(bytes);
    }
}

const fuzzer safetensors_fuzzer = {"safetensors", make_seeds, feed_file, mutate_file,
                                   "dtype shape data_offsets " METADATA " " FORMAT_KEY " " IMAGE_KEY " " QUANTIZED_KEY
                                   " " SCALES_SUFFIX
                                   " F64 F32 F16 BF16 F8_E4M3 I64 I32 I8 U8 U32 BOOL C64 format image "
                                   "quantized group axis int4 int8 null true 0, 1, 1.5 [] {} \"\" \\u0000"};
