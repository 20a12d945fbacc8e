// NumPy's files.
#include "tests/fuzz/fuzzer.h"

#include "support/dtype.h"

#include <string.h>

enum {
    VERSION_OFFSET = 6,
    LENGTH_OFFSET = 8,
};

static void feed_array(const text *input) {
    examine(gpuc_load_npy(gpu, scratch_file("array.npy", input)));
}

static void mutate_array(mutation *how, text *input) {
    bool is_first_version = input->length > VERSION_OFFSET && input->data[VERSION_OFFSET] == 1;
    mutate_header(how, input, LENGTH_OFFSET, is_first_version ? 2 : 4);
}

static void make_seeds(void) {
    static const char second_version[] = "\x93NUMPY\2\0\x3B\0\0\0"
                                         "{'descr': '>i2', 'fortran_order': True, 'shape': (2, 1, 2)}abcdefgh";
    add_seed(second_version, sizeof second_version - 1);
    const gpuc_shape shapes[] = {GPUC_SHAPE(), GPUC_SHAPE(3), GPUC_SHAPE(2, 0, 3), GPUC_SHAPE(1, 2, 1, 1, 1, 1, 1, 2)};
    for (int dtype = GPUC_F32; dtype < DTYPE_COUNT; dtype++) {
        gpuc_tensor *tensor = gpuc_from_host(gpu, dtype, shapes[dtype % COUNT_OF(shapes)], (double[4]){0});
        if (gpuc_save_npy(tensor, scratch_path("seed.npy")) == GPUC_OK)
            for_each_file(scratch_path("seed.npy"), add_seed_file);
    }
    for_each_file("examples/digits/*_bias.npy", add_seed_file);
}

const fuzzer npy_fuzzer = {
    "npy", make_seeds, feed_array, mutate_array,
    "descr fortran_order shape True False f2 f4 f8 i1 i8 u2 b1 c8 O U3 M8 V2 < > | = ' \" L , 0, "
    "() (0,) [('a','<f4')]"};
