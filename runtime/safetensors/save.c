// Writing safetensors. The widest types come first, and the header is padded with spaces, so that every tensor is
// aligned for its elements with no gap, and can be used where it lies.
#include "runtime/safetensors/format.h"
#include "runtime/tensor.h"
#include "support/file.h"
#include "support/json.h"
#include "support/memory.h"

#include <string.h>

enum {
    DATA_ALIGNMENT = 64
};

// What has an entry in the header: a tensor, or the codes or the scales of a quantised one.
typedef struct part {
    gpuc_tensor *tensor; // a handle of its own
    json_t *entry;       // which the header owns
    uint64_t begin;
} part;

typedef struct archive {
    json_t *header, *metadata;
    part *parts;
    size_t count;
    uint64_t data_size;
} archive;

// ---- The header

static json_t *json_shape(gpuc_shape shape) {
    json_t *sizes = json_array();
    for (int axis = 0; sizes && axis < shape.rank; axis++) {
        if (json_array_append_new(sizes, json_integer(shape.sizes[axis])) != 0) {
            json_decref(sizes);
            return NULL;
        }
    }
    return sizes;
}

// The value is taken over, even if this fails. The key is valid UTF-8.
static gpuc_status add_member(json_t *object, const char *key_start, const char *key_end, json_t *value) {
    text key = {0};
    text_format(&key, "%s%s", key_start, key_end);
    gpuc_status status = key.failed ? GPUC_ERROR_OUT_OF_MEMORY : GPUC_OK;
    if (status == GPUC_OK && (json_object_get(object, text_string(&key)) || strcmp(text_string(&key), METADATA) == 0))
        status = fail(GPUC_ERROR_INVALID_ARGUMENT, "the name '%s' is taken; each tensor to save needs its own",
                      text_string(&key));
    if (status == GPUC_OK && json_object_set(object, text_string(&key), value) != 0)
        status = fail_without_json_memory();
    json_decref(value);
    text_free(&key);
    return status;
}

// The handle is taken over.
static gpuc_status add_part(archive *self, const char *name, const char *suffix, gpuc_tensor *tensor) {
    if (!tensor)
        return fail_propagated();
    json_t *entry =
        json_pack("{ss so}", "dtype", dtypes[tensor->dtype].safetensors, "shape", json_shape(tensor->layout.shape));
    self->parts[self->count++] = (part){.tensor = tensor, .entry = entry};
    return add_member(self->header, name, suffix, entry);
}

static json_t *describe_quantized(const gpuc_tensor *tensor) {
    json_t *fields = json_pack("{ss sI si so}", "format", gpuc_quant_format_name(gpuc_quantized_format(tensor)),
                               "group", (json_int_t)gpuc_quantized_group(tensor), "axis", gpuc_quantized_axis(tensor),
                               "shape", json_shape(tensor->layout.shape));
    char description[512];
    size_t length = fields ? json_dumpb(fields, description, sizeof description, JSON_COMPACT) : 0;
    json_decref(fields);
    return length > 0 ? json_stringn(description, length) : NULL;
}

static gpuc_status add_quantized(archive *self, const char *name, gpuc_tensor *tensor) {
    gpuc_status status = add_part(self, name, "", gpuc_quantized_codes(tensor));
    if (status == GPUC_OK)
        status = add_part(self, name, SCALES_SUFFIX, gpuc_quantized_scales(tensor));
    return status == GPUC_OK ? add_member(self->metadata, QUANTIZED_KEY, name, describe_quantized(tensor)) : status;
}

static gpuc_status add_tensor(archive *self, gpuc_tensor *tensor, size_t index) {
    char number[24];
    snprintf(number, sizeof number, "%zu", index);
    const char *name = *gpuc_tensor_name(tensor) ? gpuc_tensor_name(tensor) : number;
    json_t *checked = json_from_utf8(name);
    if (!checked && json_lacked_memory())
        return fail_without_json_memory();
    if (!checked)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the name of tensor %zu is not UTF-8", index);
    json_decref(checked);
    gpuc_status status = gpuc_quantized_axis(tensor) >= 0 ? add_quantized(self, name, tensor)
                                                          : add_part(self, name, "", tensor_share(tensor));
    if (status == GPUC_OK && *tensor->format)
        status = add_member(self->metadata, FORMAT_KEY, name, json_string(tensor->format));
    if (status == GPUC_OK && tensor->is_image)
        status = add_member(self->metadata, IMAGE_KEY, name, json_string("true"));
    return status;
}

static gpuc_status place_parts(archive *self) {
    for (size_t size = sizeof(uint64_t); size > 0; size /= 2) {
        for (part *each = self->parts; each < self->parts + self->count; each++) {
            if (gpuc_dtype_size(each->tensor->dtype) != size)
                continue;
            each->begin = self->data_size;
            self->data_size += gpuc_tensor_count(each->tensor) * size;
            json_t *offsets = json_pack("[II]", (json_int_t)each->begin, (json_int_t)self->data_size);
            if (json_object_set_new(each->entry, "data_offsets", offsets) != 0)
                return fail_without_json_memory();
        }
    }
    return GPUC_OK;
}

static gpuc_status describe(archive *self, gpuc_tensor *const *tensors, size_t count) {
    self->parts = memory_allocate(count, 2 * sizeof(part));
    self->header = json_object();
    self->metadata = json_object();
    gpuc_status status = self->parts && self->header && self->metadata ? GPUC_OK : fail_without_json_memory();
    for (size_t i = 0; i < count && status == GPUC_OK; i++)
        status = add_tensor(self, tensors[i], i);
    if (status == GPUC_OK && json_object_size(self->metadata) > 0 &&
        json_object_set(self->header, METADATA, self->metadata) != 0)
        status = fail_without_json_memory();
    return status == GPUC_OK ? place_parts(self) : status;
}

// ---- The bytes

static gpuc_status write_contents(const archive *self, char *bytes, size_t data_start) {
    uint64_t length = data_start - LENGTH_BYTES;
    memcpy(bytes, &length, LENGTH_BYTES);
    memset(bytes + LENGTH_BYTES, ' ', length);
    gpuc_status status =
        json_dumpb(self->header, bytes + LENGTH_BYTES, length, JSON_COMPACT) > 0 ? GPUC_OK : fail_without_json_memory();
    for (const part *each = self->parts; each < self->parts + self->count && status == GPUC_OK; each++)
        status = gpuc_read(each->tensor, each->tensor->dtype, bytes + data_start + each->begin,
                           gpuc_tensor_count(each->tensor));
    return status;
}

static void *to_bytes(const archive *self, size_t *size) {
    size_t length = json_dumpb(self->header, NULL, 0, JSON_COMPACT);
    size_t data_start = (LENGTH_BYTES + length + DATA_ALIGNMENT - 1) / DATA_ALIGNMENT * DATA_ALIGNMENT;
    char *bytes = NULL;
    if (length == 0)
        fail_without_json_memory();
    else if (data_start - LENGTH_BYTES > MAX_HEADER_BYTES)
        fail(GPUC_ERROR_UNSUPPORTED, "the header would take %zu bytes, which is past the limit of %d", length,
             MAX_HEADER_BYTES);
    else
        bytes = memory_allocate_unset(data_start + self->data_size);
    if (!bytes || write_contents(self, bytes, data_start) != GPUC_OK) {
        memory_free(bytes);
        return NULL;
    }
    *size = data_start + self->data_size;
    return bytes;
}

// An earlier failure comes first, so that its message is the one that stands.
static gpuc_status check_tensors(const char *caller, gpuc_tensor *const *tensors, size_t count) {
    if (!tensors && count > 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the list of %zu tensors is NULL", caller, count);
    for (size_t i = 0; i < count; i++)
        if (!tensors[i])
            return fail_propagated();
    gpuc_status status = GPUC_OK;
    for (size_t i = 0; i < count && status == GPUC_OK; i++)
        status = tensor_check_stored(caller, tensors[i]);
    return status;
}

static void *serialize(gpuc_tensor *const *tensors, size_t count, size_t *size) {
    archive self = {0};
    void *bytes = describe(&self, tensors, count) == GPUC_OK ? to_bytes(&self, size) : NULL;
    for (size_t i = 0; i < self.count; i++)
        gpuc_release(self.parts[i].tensor);
    memory_free(self.parts);
    json_decref(self.header);
    json_decref(self.metadata);
    return bytes;
}

void *gpuc_serialize_safetensors(gpuc_tensor *const *tensors, size_t count, size_t *size) {
    if (size)
        *size = 0;
    if (check_tensors("gpuc_serialize_safetensors", tensors, count) != GPUC_OK)
        return NULL;
    if (!size)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_serialize_safetensors: the place for the size is NULL");
    return size ? serialize(tensors, count, size) : NULL;
}

gpuc_status gpuc_save_safetensors(gpuc_tensor *const *tensors, size_t count, const char *path) {
    gpuc_status status = check_tensors("gpuc_save_safetensors", tensors, count);
    if (status != GPUC_OK)
        return status;
    if (!path)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_save_safetensors: the path is NULL");
    size_t size = 0;
    void *bytes = serialize(tensors, count, &size);
    status = bytes ? file_replace(path, &(file_piece){bytes, size}, 1, FILE_FOR_USER) : fail_propagated();
    memory_free(bytes);
    return status;
}
