#include "runtime/safetensors/header.h"

#include "support/dtype.h"
#include "support/json.h"
#include "support/memory.h"
#include "support/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// ---- One tensor

static bool is_natural(const json_t *number) {
    return json_is_integer(number) && json_integer_value(number) >= 0;
}

bool header_read_shape(const json_t *sizes, gpuc_shape *shape) {
    *shape = (gpuc_shape){.rank = (int)json_array_size(sizes)};
    for (size_t axis = 0; axis < json_array_size(sizes); axis++) {
        if (!is_natural(json_array_get(sizes, axis)))
            return false;
        if (axis < GPUC_MAX_RANK)
            shape->sizes[axis] = json_integer_value(json_array_get(sizes, axis));
    }
    return json_is_array(sizes);
}

static gpuc_dtype dtype_named(const char *name) {
    for (int dtype = GPUC_F32; dtype < DTYPE_COUNT; dtype++)
        if (strcmp(name, dtypes[dtype].safetensors) == 0)
            return (gpuc_dtype)dtype;
    return GPUC_DTYPE_AUTO;
}

// A tensor of a type or a rank that gpuc lacks is refused only if it is loaded.
static gpuc_status check_size(const stored_tensor *tensor) {
    if (!tensor->dtype || tensor->shape.rank > GPUC_MAX_RANK)
        return GPUC_OK;
    uint64_t needed = gpuc_dtype_size(tensor->dtype);
    for (int axis = 0; axis < tensor->shape.rank; axis++)
        if (__builtin_mul_overflow(needed, (uint64_t)tensor->shape.sizes[axis], &needed))
            return fail(GPUC_ERROR_FILE_FORMAT, "the shape %s of '%.200s' is too large for 64 bits",
                        shape_text(tensor->shape).chars, tensor->name);
    if (needed == tensor->end - tensor->begin)
        return GPUC_OK;
    return fail(GPUC_ERROR_FILE_FORMAT, "'%.200s' is %s %s, which takes %" PRIu64 " bytes, but it is given %" PRIu64,
                tensor->name, tensor->type_name, shape_text(tensor->shape).chars, needed, tensor->end - tensor->begin);
}

static gpuc_status read_entry(const char *name, const json_t *entry, stored_tensor *tensor) {
    const json_t *offsets = json_object_get(entry, "data_offsets");
    *tensor = (stored_tensor){.name = name,
                              .type_name = json_string_value(json_object_get(entry, "dtype")),
                              .begin = (uint64_t)json_integer_value(json_array_get(offsets, 0)),
                              .end = (uint64_t)json_integer_value(json_array_get(offsets, 1))};
    if (!tensor->type_name)
        return fail(GPUC_ERROR_FILE_FORMAT, "'%.200s' has no \"dtype\"", name);
    if (!header_read_shape(json_object_get(entry, "shape"), &tensor->shape))
        return fail(GPUC_ERROR_FILE_FORMAT, "'%.200s' has no \"shape\" that is a list of sizes", name);
    if (json_array_size(offsets) != 2 || !is_natural(json_array_get(offsets, 0)) ||
        !is_natural(json_array_get(offsets, 1)) || tensor->end < tensor->begin)
        return fail(GPUC_ERROR_FILE_FORMAT, "'%.200s' has no \"data_offsets\" that are a beginning and an end", name);
    tensor->dtype = dtype_named(tensor->type_name);
    return check_size(tensor);
}

// ---- All of them

static int compare_places(const void *left, const void *right) {
    const stored_tensor *a = *(const stored_tensor *const *)left;
    const stored_tensor *b = *(const stored_tensor *const *)right;
    return a->begin != b->begin ? (a->begin > b->begin ? 1 : -1) : (a->end > b->end) - (a->end < b->end);
}

static gpuc_status check_places(const stored_tensor **sorted, size_t count, uint64_t data_size) {
    uint64_t end = 0;
    for (size_t i = 0; i < count; end = sorted[i++]->end)
        if (sorted[i]->begin != end)
            return fail(GPUC_ERROR_FILE_FORMAT, "'%.200s' begins at byte %" PRIu64 " of the data, not %" PRIu64 ", %s",
                        sorted[i]->name, sorted[i]->begin, end,
                        sorted[i]->begin < end ? "so it overlaps another" : "which leaves a gap");
    if (end == data_size)
        return GPUC_OK;
    return fail(GPUC_ERROR_FILE_FORMAT,
                "it is %s: its tensors take %" PRIu64 " bytes, and %" PRIu64 " follow the header",
                end > data_size ? "truncated" : "too long", end, data_size);
}

static gpuc_status check_coverage(const stored_header *header, uint64_t data_size) {
    const stored_tensor **sorted = memory_allocate(header->count, sizeof(stored_tensor *));
    if (!sorted)
        return GPUC_ERROR_OUT_OF_MEMORY;
    for (size_t i = 0; i < header->count; i++)
        sorted[i] = &header->tensors[i];
    qsort(sorted, header->count, sizeof(stored_tensor *), compare_places);
    gpuc_status status = check_places(sorted, header->count, data_size);
    memory_free(sorted);
    return status;
}

static gpuc_status read_metadata(json_t *metadata, stored_header *header) {
    const char *key;
    json_t *value;
    if (!json_is_object(metadata) && !json_is_null(metadata))
        return fail(GPUC_ERROR_FILE_FORMAT, "its \"" METADATA "\" is not an object");
    json_object_foreach(metadata, key, value) {
        if (!json_is_string(value))
            return fail(GPUC_ERROR_FILE_FORMAT, "its metadata for '%.200s' is not a string", key);
    }
    header->metadata = metadata;
    return GPUC_OK;
}

static gpuc_status read_entries(stored_header *header) {
    header->tensors = memory_allocate(json_object_size(header->json), sizeof *header->tensors);
    if (!header->tensors)
        return GPUC_ERROR_OUT_OF_MEMORY;
    const char *name;
    json_t *entry;
    json_object_foreach(header->json, name, entry) {
        gpuc_status status = strcmp(name, METADATA) == 0 ? read_metadata(entry, header)
                                                         : read_entry(name, entry, &header->tensors[header->count++]);
        if (status != GPUC_OK)
            return status;
    }
    return GPUC_OK;
}

// ---- The header

// What people have when they think that they have a model's weights.
static gpuc_status fail_on_other_format(reader input) {
    static const struct {
        const char *start, *message;
    } formats[] = {
        {"version https://git-lfs", "it is a Git LFS pointer; fetch the file itself with `git lfs pull`"},
        {"PK\3\4", "it is a zip archive, as PyTorch's .bin and .pt and NumPy's .npz are; convert it to safetensors"},
        {"\x93NUMPY", "it is a .npy file; use gpuc_load_npy"},
        {"GGUF", "it is a GGUF file; convert it to safetensors"},
    };
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (reader_accept(&input, formats[i].start))
            return fail(GPUC_ERROR_FILE_FORMAT, "%s", formats[i].message);
    return fail(GPUC_ERROR_FILE_FORMAT, "%s",
                input.left == 0 ? "it is empty" : "it is not safetensors, which begin with a length and a JSON object");
}

gpuc_status header_read(const void *bytes, size_t size, stored_header *header) {
    reader input = reader_over(bytes, size);
    uint64_t length = reader_unsigned(&input, LENGTH_BYTES);
    int first = reader_peek(&input);
    if (length >> 32 != 0 || first <= 0 || !strchr("{ \t\r\n", first))
        return fail_on_other_format(reader_over(bytes, size));
    if (length > input.left)
        return fail(GPUC_ERROR_FILE_FORMAT, "it is truncated: its header takes %" PRIu64 " bytes, and %zu are there",
                    length, input.left);
    if (length > MAX_HEADER_BYTES)
        return fail(GPUC_ERROR_UNSUPPORTED, "its header takes %" PRIu64 " bytes, which is past the limit of %d", length,
                    MAX_HEADER_BYTES);
    json_error_t error;
    header->json = json_parse(reader_take(&input, length, 1), length, &error);
    if (!header->json && json_lacked_memory())
        return fail_without_json_memory();
    if (!json_is_object(header->json))
        return fail(GPUC_ERROR_FILE_FORMAT, "its header is not a JSON object%s%s", header->json ? "" : ": ",
                    header->json ? "" : error.text);
    header->data = input.next;
    gpuc_status status = read_entries(header);
    return status == GPUC_OK ? check_coverage(header, input.left) : status;
}

void header_free(stored_header *header) {
    json_decref(header->json);
    memory_free(header->tensors);
    *header = (stored_header){0};
}
