// Opening safetensors, and making tensors of them. A file is mapped, and stays so while any tensor lies in it.
#include "runtime/safetensors/header.h"
#include "runtime/tensor_memory.h"
#include "support/file.h"
#include "support/json.h"
#include "support/memory.h"

#include <stdatomic.h>
#include <string.h>

struct gpuc_safetensors {
    atomic_size_t references; // the caller's, and one for each tensor that lies in the file
    char *path;               // NULL for memory
    file_view file;
    stored_header header;
};

static void release_stored(void *state) {
    gpuc_safetensors *stored = state;
    if (--stored->references > 0)
        return;
    file_view_close(&stored->file);
    memory_free(stored->path);
    memory_free(stored);
}

static const char *origin_of(const gpuc_safetensors *stored) {
    return stored->path ? stored->path : "the safetensors in memory";
}

// ---- Opening

void gpuc_close_safetensors(gpuc_safetensors *stored) {
    if (!stored)
        return;
    header_free(&stored->header);
    release_stored(stored);
}

static gpuc_safetensors *new_stored(void) {
    gpuc_safetensors *stored = memory_allocate(1, sizeof *stored);
    if (stored)
        stored->references = 1;
    return stored;
}

static gpuc_safetensors *with_header(gpuc_safetensors *stored, const void *bytes, size_t size) {
    if (header_read(bytes, size, &stored->header) == GPUC_OK)
        return stored;
    fail_within("cannot load %s", origin_of(stored));
    gpuc_close_safetensors(stored);
    return NULL;
}

gpuc_safetensors *gpuc_open_safetensors(const char *path) {
    if (!path) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_open_safetensors: the path is NULL");
        return NULL;
    }
    gpuc_safetensors *stored = new_stored();
    if (!stored)
        return NULL;
    stored->path = memory_copy_string(path);
    if (stored->path && file_view_open(path, &stored->file) == GPUC_OK)
        return with_header(stored, stored->file.bytes, stored->file.size);
    gpuc_close_safetensors(stored);
    return NULL;
}

gpuc_safetensors *gpuc_parse_safetensors(const void *bytes, size_t size) {
    if (!bytes) {
        fail_propagated();
        return NULL;
    }
    gpuc_safetensors *stored = new_stored();
    return stored ? with_header(stored, bytes, size) : NULL;
}

// ---- Questions

size_t gpuc_safetensors_count(const gpuc_safetensors *stored) {
    return stored ? stored->header.count : 0;
}

const char *gpuc_safetensors_name(const gpuc_safetensors *stored, size_t index) {
    return index < gpuc_safetensors_count(stored) ? stored->header.tensors[index].name : NULL;
}

const char *gpuc_safetensors_metadata(const gpuc_safetensors *stored, const char *key) {
    return stored && key ? json_string_value(json_object_get(stored->header.metadata, key)) : NULL;
}

// ---- Loading. These leave the tensor's name and the file's out of their messages.

static const stored_tensor *find_entry(const gpuc_safetensors *stored, const char *name, const char *suffix) {
    size_t length = strlen(name);
    for (size_t i = 0; i < stored->header.count; i++) {
        const stored_tensor *entry = &stored->header.tensors[i];
        if (strncmp(entry->name, name, length) == 0 && strcmp(entry->name + length, suffix) == 0)
            return entry;
    }
    return NULL;
}

// A bool is copied, as a byte of it may be neither 0 nor 1.
static gpuc_tensor *load_elements(gpuc_context *context, const gpuc_safetensors *stored, const stored_tensor *entry) {
    if (!entry->dtype || entry->shape.rank > GPUC_MAX_RANK) {
        fail(GPUC_ERROR_UNSUPPORTED, "it is %.40s of rank %d, and gpuc has no such %s", entry->type_name,
             entry->shape.rank, entry->dtype ? "rank" : "type");
        return NULL;
    }
    bool is_mapped = stored->path && !stored->file.copy.data;
    void *elements = (void *)(stored->header.data + entry->begin);
    gpuc_tensor *tensor = stored->path && entry->dtype != GPUC_BOOL
                              ? tensor_over_host(context, entry->dtype, entry->shape, elements, GPUC_MEMORY_MAPPED)
                              : gpuc_from_host(context, entry->dtype, entry->shape, elements);
    if (gpuc_tensor_memory(tensor) == GPUC_MEMORY_MAPPED) {
        gpuc_safetensors *shared = (gpuc_safetensors *)stored;
        shared->references++;
        tensor->storage->release = release_stored;
        tensor->storage->release_state = shared;
        tensor->storage->is_file_backed = is_mapped;
    } else if (tensor && is_mapped) {
        file_rest(elements, gpuc_tensor_bytes(tensor));
    }
    if (tensor)
        tensor->storage->is_read_only = stored->path != NULL;
    return tensor;
}

// Takes the codes, and releases them.
static gpuc_tensor *assemble_quantized(gpuc_tensor *codes, const gpuc_safetensors *stored, const char *name,
                                       const char *description) {
    json_t *parsed = json_parse(description, strlen(description), NULL);
    if (!parsed && json_lacked_memory()) {
        gpuc_release(codes);
        fail_without_json_memory();
        return NULL;
    }
    const char *format;
    json_int_t group;
    int axis;
    json_t *sizes;
    gpuc_shape shape;
    const stored_tensor *entry = find_entry(stored, name, SCALES_SUFFIX);
    gpuc_tensor *scales = NULL;
    if (json_unpack(parsed, "{ss sI si so}", "format", &format, "group", &group, "axis", &axis, "shape", &sizes) != 0 ||
        !header_read_shape(sizes, &shape) || !gpuc_quant_format_from_name(format))
        fail(GPUC_ERROR_FILE_FORMAT, "it is marked as quantised, but in no way that gpuc knows: %.200s", description);
    else if (!entry)
        fail(GPUC_ERROR_FILE_FORMAT, "it is quantised, but its scales are missing");
    else
        scales = load_elements(codes->context, stored, entry);
    gpuc_tensor *tensor =
        scales ? gpuc_from_quantized(codes, scales, shape, gpuc_quant_format_from_name(format), group, axis) : NULL;
    gpuc_release(codes);
    gpuc_release(scales);
    json_decref(parsed);
    return tensor;
}

typedef struct tensor_notes {
    const char *format, *image, *quantized; // each may be NULL
} tensor_notes;

static bool find_note(const gpuc_safetensors *stored, const char *prefix, const char *name, const char **note) {
    text key = {0};
    text_format(&key, "%s%s", prefix, name);
    bool has_key = !key.failed;
    *note = has_key ? gpuc_safetensors_metadata(stored, key.data) : NULL;
    text_free(&key);
    return has_key;
}

static gpuc_status label(gpuc_tensor *tensor, const char *name, const tensor_notes *notes) {
    tensor->is_image = notes->image && strcmp(notes->image, "true") == 0;
    if (tensor->is_image && !shape_is_of_image(&tensor->layout.shape))
        return fail(GPUC_ERROR_FILE_FORMAT, "it is marked as an image, but its shape is %s",
                    shape_text(tensor->layout.shape).chars);
    gpuc_status status = gpuc_set_tensor_format(tensor, notes->format);
    return status == GPUC_OK ? gpuc_set_tensor_name(tensor, name) : status;
}

static gpuc_tensor *load_entry(gpuc_context *context, const gpuc_safetensors *stored, const stored_tensor *entry) {
    tensor_notes notes;
    if (!find_note(stored, FORMAT_KEY, entry->name, &notes.format) ||
        !find_note(stored, IMAGE_KEY, entry->name, &notes.image) ||
        !find_note(stored, QUANTIZED_KEY, entry->name, &notes.quantized))
        return NULL;
    gpuc_tensor *tensor = load_elements(context, stored, entry);
    if (tensor && notes.quantized)
        tensor = assemble_quantized(tensor, stored, entry->name, notes.quantized);
    if (tensor && label(tensor, entry->name, &notes) == GPUC_OK)
        return tensor;
    gpuc_release(tensor);
    return NULL;
}

// A quantised tensor and its scales count as one.
static const stored_tensor *find_only_entry(const gpuc_safetensors *stored) {
    const stored_tensor *first = stored->header.tensors;
    const char *quantized = NULL;
    if (stored->header.count == 2 && !find_note(stored, QUANTIZED_KEY, first->name, &quantized))
        return NULL;
    if (stored->header.count == 1 || quantized)
        return first;
    fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has %zu tensors, so the one to load needs a name", origin_of(stored),
         stored->header.count);
    return NULL;
}

gpuc_tensor *gpuc_load_tensor(gpuc_context *context, const gpuc_safetensors *stored, const char *name) {
    if (!context || !stored) {
        fail_propagated();
        return NULL;
    }
    const stored_tensor *entry = name ? find_entry(stored, name, "") : find_only_entry(stored);
    if (!entry && name)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has no tensor named '%s' among its %zu", origin_of(stored), name,
             stored->header.count);
    gpuc_tensor *tensor = entry ? load_entry(context, stored, entry) : NULL;
    if (entry && !tensor) {
        // Whatever was passed on was the file's, and not the caller's.
        gpuc_status code = gpuc_last_error()->code;
        fail(code == GPUC_ERROR_INVALID_ARGUMENT || code == GPUC_ERROR_INVALID_SHAPE ? GPUC_ERROR_FILE_FORMAT : code,
             "cannot load '%.200s' from %s: %s", entry->name, origin_of(stored), gpuc_last_error()->message);
    }
    return tensor;
}
