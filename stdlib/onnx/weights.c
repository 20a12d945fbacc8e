// Tensors as ONNX stores them: a model's constants, and .pb files. Raw elements go from the file to the device in one
// copy.
#include "runtime/tensor_file.h"
#include "stdlib/onnx/loader.h"

enum {
    LOCATION_EXTERNAL = 1
};

typedef struct stored_tensor {
    const Wire__Tensor *source;
    gpuc_dtype dtype;
    gpuc_shape shape;
    size_t count;
} stored_tensor;

static bool describe(const Wire__Tensor *source, stored_tensor *stored) {
    *stored = (stored_tensor){source, onnx_type_dtype(source->element_type),
                              gpuc_make_shape((int)source->n_sizes, source->sizes), 0};
    if (!onnx_type_name(source->element_type))
        return INCONSISTENT("it has no known element type");
    if (!stored->dtype)
        return REJECT(GPUC_ERROR_UNSUPPORTED, "the type %s is not supported", onnx_type_name(source->element_type));
    if (shape_check(&stored->shape) != GPUC_OK)
        return false;
    stored->count = (size_t)shape_count(&stored->shape);
    return true;
}

// The list that holds elements which are not raw. Every type of under 32 bits has an int32 for each element's bits.
static file_piece listed_elements(const stored_tensor *stored, size_t *width) {
    const Wire__Tensor *source = stored->source;
    *width = sizeof(int64_t);
    if (stored->dtype == GPUC_F64)
        return (file_piece){source->doubles, source->n_doubles};
    if (stored->dtype == GPUC_I64)
        return (file_piece){source->int64s, source->n_int64s};
    if (stored->dtype == GPUC_U32 || stored->dtype == GPUC_U64)
        return (file_piece){source->uint64s, source->n_uint64s};
    *width = sizeof(int32_t);
    if (stored->dtype == GPUC_F32)
        return (file_piece){source->floats, source->n_floats};
    return (file_piece){source->int32s, source->n_int32s};
}

// Row-major elements, which need not be aligned; or NULL.
static const void *find_elements(const stored_tensor *stored, external_files *files, arena *scratch) {
    size_t size = gpuc_dtype_size(stored->dtype), width = 1;
    if (stored->source->location == LOCATION_EXTERNAL)
        return external_bytes(files, stored->source, stored->count * size);
    bool is_raw = stored->source->has_raw;
    file_piece given = is_raw ? wire_raw_bytes(stored->source) : listed_elements(stored, &width);
    size_t needed = is_raw ? stored->count * size : stored->count;
    if (given.size != needed) {
        fail(GPUC_ERROR_FILE_FORMAT, "it is %s%s, which needs %zu %s, but it has %zu", gpuc_dtype_name(stored->dtype),
             shape_text(stored->shape).chars, needed, is_raw ? "bytes" : "elements", given.size);
        return NULL;
    }
    if (needed > 0 && (is_raw || width == size))
        return given.bytes;
    char *narrowed = arena_allocate(scratch, stored->count, size);
    for (size_t i = 0; narrowed && i < stored->count; i++)
        memcpy(narrowed + i * size, (const char *)given.bytes + i * width, size);
    return narrowed;
}

static bool keep_elements(gpuc_context *context, const stored_tensor *stored, const char *elements, onnx_value *value) {
    if (stored->count > ONNX_SMALL)
        return onnx_value_hold(value, gpuc_from_host(context, stored->dtype, stored->shape, elements));
    size_t size = gpuc_dtype_size(stored->dtype);
    scalar *numbers = onnx_value_make(value, stored->dtype, stored->shape);
    for (size_t i = 0; numbers && i < stored->count; i++)
        numbers[i] = scalar_load(elements + i * size, stored->dtype);
    return numbers != NULL;
}

static bool read_constant(onnx_loader *loader, const Wire__Tensor *source, onnx_value *value) {
    gpuc_onnx *model = loader->model;
    if (source->element_type > 0 && !onnx_type_dtype(source->element_type))
        return loader_lacks_type(loader, source->element_type);
    if (source->n_sizes > GPUC_MAX_RANK)
        return loader_lacks(loader, "a tensor of rank %zu", source->n_sizes);
    stored_tensor stored;
    if (!describe(source, &stored))
        return false;
    model->info.weight_bytes += stored.count * gpuc_dtype_size(stored.dtype);
    if (model->is_description && source->location == LOCATION_EXTERNAL)
        return true;
    const void *elements = find_elements(&stored, &loader->files, &loader->scratch);
    if (!elements || model->is_description || model->unsupported_count > 0)
        return elements != NULL;
    if (model->info.weight_bytes > gpuc_device(model->context)->memory_bytes)
        return REJECT(GPUC_ERROR_OUT_OF_MEMORY, "the weights up to it are larger than the device's memory");
    return keep_elements(model->context, &stored, elements, value);
}

bool onnx_read_constant(onnx_loader *loader, const Wire__Tensor *source, onnx_slot *slot) {
    return read_constant(loader, source, &slot->constant) ||
           REJECT(gpuc_last_error()->code, "the tensor '%s': %s", slot->name, gpuc_last_error()->message);
}

static gpuc_tensor *decode_tensor(gpuc_context *context, unsigned char *bytes, size_t size) {
    arena scratch = {0};
    gpuc_tensor *tensor = NULL;
    stored_tensor stored;
    const Wire__Tensor *source = wire_unpack(&wire__tensor__descriptor, bytes, size, &scratch);
    if (source && source->location == LOCATION_EXTERNAL) {
        fail(GPUC_ERROR_UNSUPPORTED, "its data is in another file, which only a model's tensors may be");
    } else if (source && describe(source, &stored)) {
        const void *elements = find_elements(&stored, NULL, &scratch);
        tensor = elements ? gpuc_from_host(context, stored.dtype, stored.shape, elements) : NULL;
    }
    if (tensor && gpuc_set_tensor_name(tensor, source->name) != GPUC_OK) {
        gpuc_release(tensor);
        tensor = NULL;
    }
    arena_free(&scratch);
    return tensor;
}

gpuc_tensor *gpuc_load_onnx_tensor(gpuc_context *context, const char *path) {
    return load_tensor_file("gpuc_load_onnx_tensor", context, path, decode_tensor);
}
