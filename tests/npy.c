// Reading and writing .npy files. The files are spelled out here byte by byte, or were written by NumPy.
#include "tests/samples.h"

#include "support/text.h"

#include <string.h>

static const char numpy_file[] = "examples/digits/conv1_bias.npy";

static const char *npy_file(int version, const char *header, const void *data, size_t size) {
    text bytes = {0};
    text_append(&bytes, (char[]){'\x93', 'N', 'U', 'M', 'P', 'Y', (char)version, 0}, 8);
    text_append(&bytes, (unsigned char[]){strlen(header) & 0xFF, strlen(header) >> 8, 0, 0}, version == 1 ? 2 : 4);
    text_add(&bytes, header);
    text_append(&bytes, data, size);
    const char *path = test_file("array.npy", bytes.data, bytes.length);
    text_free(&bytes);
    return path;
}

static const char *header_for(const char *type, const char *shape) {
    return test_format("{'descr': '%s', 'fortran_order': False, 'shape': %s, }\n", type, shape);
}

static gpuc_tensor *load(const char *header, const void *data, size_t size) {
    return gpuc_load_npy(gpu, npy_file(1, header, data, size));
}

// Two elements of each type, most significant byte first.
static const struct {
    const char *code;
    gpuc_dtype dtype;
    const char *bytes;
    double values[2];
} types[] = {
    {"f2", GPUC_F16, "\x3E\x00\xC1\x00", {1.5, -2.5}},
    {"f4", GPUC_F32, "\x3F\xC0\0\0\xC0\x20\0\0", {1.5, -2.5}},
    {"f8", GPUC_F64, "\x3F\xB9\x99\x99\x99\x99\x99\x9A\xC0\x04\0\0\0\0\0\0", {0.1, -2.5}},
    {"i1", GPUC_I8, "\x7F\x80", {127, -128}},
    {"i2", GPUC_I16, "\x01\x02\xFF\xFE", {258, -2}},
    {"i4", GPUC_I32, "\x01\x02\x03\x04\xFF\xFF\xFF\xFE", {0x01020304, -2}},
    {"i8", GPUC_I64, "\0\0\x01\x02\x03\x04\x05\x06\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFE", {0x010203040506, -2}},
    {"u1", GPUC_U8, "\x01\xFF", {1, 255}},
    {"u2", GPUC_U16, "\x01\x02\xFF\xFE", {258, 65534}},
    {"u4", GPUC_U32, "\x01\x02\x03\x04\xFF\xFF\xFF\xFE", {0x01020304, 0xFFFFFFFE}},
    {"u8", GPUC_U64, "\0\0\x01\x02\x03\x04\x05\x06\x80\0\0\0\0\0\0\0", {0x010203040506, 0x1p63}},
    {"b1", GPUC_BOOL, "\0\x02", {0, 1}},
};

TEST(every_type_loads_in_both_byte_orders_and_saves) {
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        size_t size = gpuc_dtype_size(types[t].dtype);
        char reversed[16];
        for (size_t i = 0; i < 2 * size; i++)
            reversed[i] = types[t].bytes[i / size * size + size - 1 - i % size];
        gpuc_tensor *big = load(header_for(test_format(">%s", types[t].code), "(2,)"), types[t].bytes, 2 * size);
        gpuc_tensor *little = load(header_for(test_format("<%s", types[t].code), "(2,)"), reversed, 2 * size);
        CHECK_OK(gpuc_save_npy(big, test_path("saved.npy")));
        gpuc_tensor *all[] = {big, little, gpuc_load_npy(gpu, test_path("saved.npy"))};
        for (size_t i = 0; i < COUNT_OF(all); i++) {
            CHECK_TYPE(all[i], types[t].dtype, GPUC_SHAPE(2));
            CHECK_CLOSE(all[i], types[t].values, 2, 0);
        }
    }
}

TEST(fortran_order_loads_and_saves_as_the_same_array) {
    const char *header = "{'descr': '|u1', 'fortran_order': True, 'shape': (2, 3, 2), }";
    gpuc_tensor *x = load(header, (uint8_t[]){0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11}, 12);
    CHECK_TYPE(x, GPUC_U8, GPUC_SHAPE(2, 3, 2));
    CHECK_VALUES(x, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    CHECK_OK(gpuc_save_npy(x, test_path("saved.npy")));
    CHECK_VALUES(gpuc_load_npy(gpu, test_path("saved.npy")), 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11);
    CHECK_TYPE(load("{'descr': '|u1', 'fortran_order': True, 'shape': (2, 0, 3)}", "", 0), GPUC_U8,
               GPUC_SHAPE(2, 0, 3));
}

TEST(every_version_and_spelling_of_the_header_loads) {
    for (int version = 1; version <= 3; version++)
        CHECK_VALUES(gpuc_load_npy(gpu, npy_file(version, header_for("|i1", "(2,)"), "\1\2", 2)), 1, 2);
    CHECK_TYPE(load(header_for("|i1", "()"), "\7", 1), GPUC_I8, GPUC_SHAPE());
    CHECK_TYPE(load(header_for("<f4", "(0, 5)"), "", 0), GPUC_F32, GPUC_SHAPE(0, 5));
    CHECK_TYPE(load(header_for("u1", "(1L, 2L)"), "\1\2", 2), GPUC_U8, GPUC_SHAPE(1, 2));
    CHECK_VALUES(load("{\"shape\":(2,),\"fortran_order\":False,\"descr\":\"|u1\"}", "\1\2", 2), 1, 2);
}

TEST(a_saved_file_is_what_numpy_writes) {
    const char *names[] = {"conv1_bias", "conv2_weight", "labels"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *original = test_format("examples/digits/%s.npy", names[i]);
        CHECK_OK(gpuc_save_npy(gpuc_load_npy(gpu, original), test_path("saved.npy")));
        CHECK(run_command("cmp %s %s", original, test_path("saved.npy")).status == 0);
    }
}

TEST(bfloat16_saves_as_float32) {
    CHECK_OK(gpuc_save_npy(VECTOR(GPUC_BF16, uint16_t, 0x3FC0, 0xC020), test_path("saved.npy")));
    gpuc_tensor *x = gpuc_load_npy(gpu, test_path("saved.npy"));
    CHECK_TYPE(x, GPUC_F32, GPUC_SHAPE(2));
    CHECK_VALUES(x, 1.5, -2.5);
}

TEST(a_file_cut_anywhere_is_refused) {
    whole_file whole = contents_of(numpy_file);
    for (size_t length = 0; length < whole.size; length++) {
        const char *cause = length == 0 ? "empty" : length < 6 ? "not a .npy file" : "truncated";
        CHECK_ERROR(!gpuc_load_npy(gpu, test_file("cut.npy", whole.bytes, length)), GPUC_ERROR_FILE_FORMAT, cause);
    }
    CHECK_ERROR(true, GPUC_ERROR_FILE_FORMAT, "cut.npy: the file is truncated: f32 [8] takes 32 bytes, and 31 follow");
}

TEST(a_damaged_header_is_refused_or_changes_nothing) {
    whole_file whole = contents_of(numpy_file);
    for (size_t at = 0; at < 72 && CHECK(at < whole.size); at++) {
        char original = whole.bytes[at];
        for (const char *damage = "\xFF' 9("; *damage; damage++) {
            whole.bytes[at] = *damage;
            gpuc_tensor *x = gpuc_load_npy(gpu, test_file("damaged.npy", whole.bytes, whole.size));
            if (x)
                CHECK_TYPE(x, GPUC_F32, GPUC_SHAPE(8));
            else
                CHECK(strstr(gpuc_last_error()->message, "damaged.npy"));
        }
        whole.bytes[at] = original;
    }
}

TEST(files_that_hold_no_tensor_say_what_they_hold) {
    static const struct {
        const char *type, *shape;
        gpuc_status code;
        const char *cause;
    } cases[] = {
        {"|O", "(1,)", GPUC_ERROR_UNSUPPORTED, "pickled Python objects"},
        {"<U1", "(1,)", GPUC_ERROR_UNSUPPORTED, "strings ('<U1')"},
        {"<c8", "(1,)", GPUC_ERROR_UNSUPPORTED, "complex numbers"},
        {"<M8[ns]", "(1,)", GPUC_ERROR_UNSUPPORTED, "dates"},
        {"<f16", "(1,)", GPUC_ERROR_UNSUPPORTED, "a type that gpuc does not have"},
        {"<f4", "(1, 1, 1, 1, 1, 1, 1, 1, 1)", GPUC_ERROR_UNSUPPORTED, "limit of 8"},
        {"<f4", "(-1,)", GPUC_ERROR_FILE_FORMAT, "malformed"},
        {"<f4", "(1 1)", GPUC_ERROR_FILE_FORMAT, "malformed"},
        {"", "(1,)", GPUC_ERROR_FILE_FORMAT, "malformed"},
        {"<f4", "(99999999999999999999,)", GPUC_ERROR_FILE_FORMAT, "too large"},
        {"<f4", "(4294967296, 4294967296)", GPUC_ERROR_FILE_FORMAT, "too large"},
        {"<f4", "(1000000000000,)", GPUC_ERROR_FILE_FORMAT, "truncated"},
        {"|u1", "(3,)", GPUC_ERROR_FILE_FORMAT, "longer than its array"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_ERROR(!load(header_for(cases[i].type, cases[i].shape), "1234", 4), cases[i].code, cases[i].cause);
    CHECK_ERROR(!load("{'descr': [('value', '<f4')], 'fortran_order': False, 'shape': (1,), }", "1234", 4),
                GPUC_ERROR_UNSUPPORTED, "save each field as its own array");
    CHECK_ERROR(!load("{'descr': '<f4', 'shape': (1,), }", "1234", 4), GPUC_ERROR_FILE_FORMAT, "fortran_order");
    CHECK_ERROR(!gpuc_load_npy(gpu, npy_file(4, "", "", 0)), GPUC_ERROR_UNSUPPORTED, "version 4.0");
    CHECK_ERROR(!gpuc_load_npy(gpu, test_file("zip.npy", "PK\3\4....", 8)), GPUC_ERROR_FILE_FORMAT, ".npz");
    CHECK_ERROR(!gpuc_load_npy(gpu, test_path("absent.npy")), GPUC_ERROR_IO, "absent.npy: No such file");
    CHECK_ERROR(!gpuc_load_npy(gpu, NULL), GPUC_ERROR_INVALID_ARGUMENT, "the path is NULL");
}

TEST(a_failed_save_leaves_the_old_file) {
    const char *path = test_path("kept.npy");
    CHECK_OK(gpuc_save_npy(FLOATS(1, 2), path));
    CHECK(gpuc_save_npy(gpuc_placeholder(gpu, GPUC_F32, GPUC_SHAPE(3)), path) != GPUC_OK);
    CHECK(gpuc_save_npy(NULL, path) != GPUC_OK);
    CHECK_VALUES(gpuc_load_npy(gpu, path), 1, 2);
    CHECK_ERROR(gpuc_save_npy(FLOATS(3), test_path("absent/x.npy")) != GPUC_OK, GPUC_ERROR_IO, "cannot write");
}
