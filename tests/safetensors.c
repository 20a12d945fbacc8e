// Safetensors both ways. tests/safetensors/README.md says where the recorded files came from.
#include "tests/harness.h"

#include <signal.h>
#include <string.h>
#include <sys/resource.h>

static gpuc_tensor *labelled(gpuc_tensor *tensor, const char *name, const char *format) {
    CHECK(gpuc_set_tensor_name(tensor, name) == GPUC_OK && gpuc_set_tensor_format(tensor, format) == GPUC_OK);
    return tensor;
}

static gpuc_tensor *holding(gpuc_dtype dtype, gpuc_shape shape, const double *numbers) {
    gpuc_tensor *tensor = gpuc_zeros(gpu, dtype, shape);
    CHECK_OK(gpuc_write(tensor, GPUC_F64, numbers, gpuc_tensor_count(tensor)));
    return tensor;
}

// A header and then `data_size` bytes that count up from 1.
static const char *file_with(const char *header, size_t data_size) {
    uint64_t length = strlen(header);
    char *bytes = test_memory(8 + length + data_size, 1);
    memcpy(bytes, &length, 8);
    stpncpy(bytes + 8, header, length);
    for (size_t i = 0; i < data_size; i++)
        bytes[8 + length + i] = (char)(i + 1);
    return test_file("made.safetensors", bytes, 8 + length + data_size);
}

static gpuc_tensor *load_from(const char *path, const char *name) {
    gpuc_safetensors *stored = gpuc_open_safetensors(path);
    gpuc_tensor *tensor = gpuc_load_tensor(gpu, stored, name);
    gpuc_close_safetensors(stored);
    return tensor;
}

TEST(the_safetensors_package_s_file_loads_with_no_copy) {
    gpuc_safetensors *stored = gpuc_open_safetensors("tests/safetensors/from_pytorch.safetensors");
    CHECK(gpuc_safetensors_count(stored) == 16 && gpuc_safetensors_name(stored, 15) &&
          !gpuc_safetensors_name(stored, 16));
    CHECK(strcmp(gpuc_safetensors_metadata(stored, "format"), "pt") == 0 && !gpuc_safetensors_metadata(stored, "x"));
    uint64_t before = gpuc_get_stats(gpu)->tensor_bytes;
    for (gpuc_dtype dtype = GPUC_F32; dtype < GPUC_BOOL; dtype++) {
        gpuc_tensor *tensor = gpuc_load_tensor(gpu, stored, gpuc_dtype_name(dtype));
        CHECK(gpuc_tensor_dtype(tensor) == dtype && gpuc_tensor_shape(tensor).sizes[1] == 3);
        CHECK(gpuc_is_read_only(tensor) && (gpuc_tensor_memory(tensor) == GPUC_MEMORY_MAPPED) == on_cpu());
        CHECK_VALUES(tensor, 0, 1, 2, 3, 4, 100);
    }
    CHECK(!on_cpu() || gpuc_get_stats(gpu)->tensor_bytes == before);
    CHECK_VALUES(gpuc_load_tensor(gpu, stored, "bool"), 0, 1, 1, 1, 1, 1);
    CHECK(gpuc_item(gpuc_load_tensor(gpu, stored, "scalar")) == -2.5);
    CHECK(gpuc_is_empty(gpuc_load_tensor(gpu, stored, "empty")));
    CHECK_ERROR(!gpuc_load_tensor(gpu, stored, "f8"), GPUC_ERROR_UNSUPPORTED, "F8_E4M3");
    CHECK_ERROR(!gpuc_load_tensor(gpu, stored, "f3"), GPUC_ERROR_INVALID_ARGUMENT, "no tensor named 'f3'");
    CHECK_ERROR(!gpuc_load_tensor(gpu, stored, NULL), GPUC_ERROR_INVALID_ARGUMENT, "has 16 tensors");
    gpuc_tensor *halves = gpuc_load_tensor(gpu, stored, "bf16");
    gpuc_close_safetensors(stored);
    CHECK_VALUES(gpuc_add(halves, halves), 0, 2, 4, 6, 8, 200);
    CHECK_ERROR(gpuc_fill(halves, 0), GPUC_ERROR_INVALID_ARGUMENT, "read-only");
}

static const double weights[] = {-7, -3, 0, 1, 8, 14, 2, -4, 0.5, -3.5, 1, 0, 0, 0, 0, 0};

static void check_samples(gpuc_safetensors *stored) {
    gpuc_tensor *features = gpuc_load_tensor(gpu, stored, "größe/\"x\"");
    CHECK_VALUES(features, -7, 0, -3, 1);
    CHECK(gpuc_tensor_dtype(features) == GPUC_BF16 && strcmp(gpuc_tensor_format(features), "NC") == 0);
    CHECK(strcmp(gpuc_tensor_name(features), "größe/\"x\"") == 0 && !gpuc_is_image(features));
    CHECK(gpuc_is_image(gpuc_load_tensor(gpu, stored, "photo")) && gpuc_item(gpuc_load_tensor(gpu, stored, "2")) == -7);
    gpuc_tensor *packed = gpuc_load_tensor(gpu, stored, "w");
    CHECK(gpuc_quantized_format(packed) == GPUC_QUANT_INT4 && gpuc_quantized_group(packed) == 4);
    CHECK_CLOSE(packed, weights, COUNT_OF(weights), 0);
    gpuc_close_safetensors(stored);
}

TEST(what_is_written_today_is_what_the_first_release_wrote) {
    const char *recorded = "tests/safetensors/from_gpuc_0.1.safetensors";
    gpuc_tensor *square = holding(GPUC_BF16, GPUC_SHAPE(2, 2), weights);
    gpuc_tensor *tensors[] = {
        labelled(gpuc_as_image(holding(GPUC_U8, GPUC_SHAPE(1, 1, 3), weights + 3)), "photo", "HWC"),
        labelled(gpuc_view(square, GPUC_SHAPE(2, 2), (int64_t[]){1, 2}, 0), "größe/\"x\"", "NC"),
        holding(GPUC_I64, GPUC_SHAPE(), weights),
        labelled(gpuc_quantize(holding(GPUC_F32, GPUC_SHAPE(2, 8), weights), GPUC_QUANT_INT4, 4, 1), "w", NULL),
    };
    const char *path = test_path("samples.safetensors");
    CHECK_OK(gpuc_save_safetensors(tensors, COUNT_OF(tensors), path));
    CHECK(run_command("cmp %s %s", path, recorded).status == 0);
    check_samples(gpuc_open_safetensors(recorded));
    size_t size;
    void *bytes = gpuc_serialize_safetensors(tensors, COUNT_OF(tensors), &size);
    check_samples(gpuc_parse_safetensors(bytes, size));
    for (size_t shorter = 0; shorter < size; shorter++)
        CHECK_ERROR(!gpuc_parse_safetensors(bytes, shorter), GPUC_ERROR_FILE_FORMAT, "in memory");
    gpuc_free(bytes);
}

TEST(elements_that_are_not_aligned_or_not_bools_are_copied) {
    gpuc_tensor *odd =
        load_from(file_with("{\"x\":{\"dtype\":\"U16\", \"shape\":[2],\"data_offsets\":[0,4]}}", 4), NULL);
    CHECK_VALUES(odd, 0x0201, 0x0403);
    CHECK(gpuc_tensor_memory(odd) == GPUC_MEMORY_DEVICE && gpuc_is_read_only(odd));
    uint8_t bytes[2];
    gpuc_tensor *flags =
        load_from(file_with("{\"x\":{\"dtype\":\"BOOL\",\"shape\":[2],\"data_offsets\":[0,2]}}", 2), "x");
    CHECK(gpuc_read(flags, GPUC_BOOL, bytes, 2) == GPUC_OK && bytes[1] == 1);
}

#define ENTRY(name, shape, offsets) "\"" name "\":{\"dtype\":\"U8\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
#define NOTED(key, value) "{" ENTRY("x", "[4]", "[0,4]") ",\"__metadata__\":{\"" key "\":" value "}}"

TEST_ONCE(a_damaged_file_is_refused_with_its_cause) {
    static const struct {
        const char *header, *message;
    } cases[] = {
        {"[]", "not safetensors"},
        {"{\"x\":", "not a JSON object"},
        {"{\"x\":3}", "'x' has no \"dtype\""},
        {"{" ENTRY("x", "[4]", "[0,4]") "," ENTRY("x", "[4]", "[0,4]") "}", "duplicate"},
        {"{" ENTRY("x", "[-4]", "[0,4]") "}", "list of sizes"},
        {"{" ENTRY("x", "[4.0]", "[0,4]") "}", "list of sizes"},
        {"{" ENTRY("x", "4", "[0,4]") "}", "list of sizes"},
        {"{" ENTRY("x", "[4]", "[4,0]") "}", "a beginning and an end"},
        {"{" ENTRY("x", "[4]", "[-4,0]") "}", "a beginning and an end"},
        {"{" ENTRY("x", "[5]", "[0,4]") "}", "takes 5 bytes, but it is given 4"},
        {"{" ENTRY("x", "[4294967296,4294967296]", "[0,0]") "}", "too large for 64 bits"},
        {"{" ENTRY("x", "[1000000000000]", "[0,1000000000000]") "}", "truncated"},
        {"{" ENTRY("x", "[3]", "[0,3]") "}", "too long"},
        {"{" ENTRY("x", "[3]", "[1,4]") "}", "gap"},
        {"{" ENTRY("x", "[4]", "[0,4]") "," ENTRY("y", "[2]", "[2,4]") "}", "overlaps"},
        {NOTED("a", "1"), "not a string"},
        {NOTED("gpuc.format:x", "\"NCHW\""), "NCHW has 4 axes"},
        {NOTED("gpuc.image:x", "\"true\""), "marked as an image"},
        {NOTED("gpuc.quantized:x", "\"int4\""), "no way that gpuc knows"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const char *path = file_with(cases[i].header, 4);
        long before = memory_live_allocations();
        CHECK_ERROR(!load_from(path, "x"), GPUC_ERROR_FILE_FORMAT, cases[i].message);
        CHECK(memory_live_allocations() == before);
    }
    CHECK_ERROR(!load_from(file_with("{" ENTRY("x", "[1,1,1,1,1,1,1,1,4]", "[0,4]") "}", 4), "x"),
                GPUC_ERROR_UNSUPPORTED, "rank 9");
    CHECK_ERROR(!load_from(test_file("a", "version https://git-lfs.", 24), "x"), GPUC_ERROR_FILE_FORMAT, "Git LFS");
    CHECK_ERROR(!load_from(test_file("b", "", 0), "x"), GPUC_ERROR_FILE_FORMAT, "empty");
    CHECK_ERROR(!load_from(test_path("absent"), "x"), GPUC_ERROR_IO, "absent");
}

TEST(a_save_replaces_the_file_whole_or_not_at_all) {
    const char *path = test_path("x.safetensors");
    gpuc_tensor *first = labelled(holding(GPUC_F32, GPUC_SHAPE(), weights), "x", NULL);
    CHECK_OK(gpuc_save_safetensors(&first, 1, path));
    gpuc_tensor *mapped = load_from(path, NULL);
    CHECK_ERROR(gpuc_save_safetensors((gpuc_tensor *[]){first, mapped}, 2, path), GPUC_ERROR_INVALID_ARGUMENT,
                "'x' is taken");
    gpuc_tensor *large = labelled(gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1000)), "__metadata__", NULL);
    CHECK_ERROR(gpuc_save_safetensors(&large, 1, path), GPUC_ERROR_INVALID_ARGUMENT, "is taken");
    CHECK_ERROR(gpuc_save_safetensors((gpuc_tensor *[]){labelled(large, "\xFF", NULL)}, 1, path),
                GPUC_ERROR_INVALID_ARGUMENT, "not UTF-8");
    CHECK_OK(gpuc_set_tensor_name(large, NULL));

    struct rlimit usual; // a disk that fills
    getrlimit(RLIMIT_FSIZE, &usual);
    void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1000, usual.rlim_max});
    gpuc_status status = gpuc_save_safetensors(&large, 1, path);
    setrlimit(RLIMIT_FSIZE, &usual);
    signal(SIGXFSZ, handler);
    CHECK_ERROR(status, GPUC_ERROR_IO, "x.safetensors");
    CHECK(gpuc_item(load_from(path, "x")) == -7 && run_command("ls %s.*", path).status != 0);

    CHECK_OK(gpuc_save_safetensors(&large, 1, path));
    CHECK(gpuc_item(mapped) == -7 && gpuc_tensor_count(load_from(path, "0")) == 1000);
}
