// The tensor object, included by gpuc.h. The manual for this header is docs/tensors.md.
//
// A function here that changes a tensor's description or storage changes that one handle, and never its views. One that
// is refused changes nothing. A question about NULL or GPUC_NONE gives false, 0, NULL or "".
#ifndef GPUC_TENSORS_H
#define GPUC_TENSORS_H

#ifdef __cplusplus
extern "C" {
#endif

// ---- Description ----------------------------------------------------------------------------------------------------

// A name is any text. A format has a different capital letter for each axis, as in "NCHW". NULL or "" means none. Both
// are copied, and what a question gives lives until the next change.
GPUC_API gpuc_status gpuc_set_tensor_name(gpuc_tensor *tensor, const char *name);
GPUC_API gpuc_status gpuc_set_tensor_format(gpuc_tensor *tensor, const char *format);
GPUC_API const char *gpuc_tensor_name(const gpuc_tensor *tensor);
GPUC_API const char *gpuc_tensor_format(const gpuc_tensor *tensor);

// The size of the axis that has this letter in the format, such as 'N', 'C', 'D', 'H' or 'W'; -1 if none has.
GPUC_API int64_t gpuc_tensor_extent(const gpuc_tensor *tensor, char letter);

GPUC_API size_t gpuc_tensor_bytes(const gpuc_tensor *tensor);    // its count times its element's size
GPUC_API size_t gpuc_tensor_capacity(const gpuc_tensor *tensor); // bytes from its first element to its storage's end

GPUC_API bool gpuc_is_empty(const gpuc_tensor *tensor); // it has no elements, or no storage
GPUC_API bool gpuc_same_device(const gpuc_tensor *a, const gpuc_tensor *b);
GPUC_API bool gpuc_same_description(const gpuc_tensor *a, const gpuc_tensor *b); // type, format, shape and strides

// ---- Memory pools ---------------------------------------------------------------------------------------------------

// A pool keeps the buffers of its released tensors for its next ones, and never holds more than its limit, if that is
// not 0. It belongs to its context. Its tensors may outlive it.
typedef struct gpuc_memory_pool gpuc_memory_pool;

GPUC_API gpuc_memory_pool *gpuc_create_memory_pool(gpuc_context *context, uint64_t limit_bytes);
GPUC_API void gpuc_destroy_memory_pool(gpuc_memory_pool *pool);
GPUC_API gpuc_status gpuc_set_memory_pool_limit(gpuc_memory_pool *pool, uint64_t limit_bytes);
GPUC_API gpuc_status gpuc_trim_memory_pool(gpuc_memory_pool *pool); // gives its idle buffers back

// From now on, or until the next gpuc_stop_using_memory_pool(), new tensors come from it, the results of calls
// included.
GPUC_API gpuc_status gpuc_use_memory_pool(gpuc_memory_pool *pool);
GPUC_API gpuc_status gpuc_stop_using_memory_pool(gpuc_context *context);

typedef struct gpuc_memory_pool_stats {
    uint64_t limit_bytes;
    uint64_t used_bytes, peak_bytes; // that tensors hold now, and the most that they have held
    uint64_t idle_bytes;             // kept for reuse
    uint64_t allocations, reuses;    // buffers given out, and those among them that were idle
} gpuc_memory_pool_stats;

// The pool's counters as of this call.
GPUC_API const gpuc_memory_pool_stats *gpuc_get_memory_pool_stats(gpuc_memory_pool *pool);

// ---- Storage --------------------------------------------------------------------------------------------------------

typedef struct gpuc_storage_options {
    size_t size;
    gpuc_memory_pool *pool;
    size_t alignment; // of gpuc_tensor_data(): a power of two up to 2 MiB; it is always at least 64
    size_t capacity;  // bytes to reserve, if that is more than the tensor needs
} gpuc_storage_options;

// gpuc_zeros() with options, and the same storage for a placeholder, which becomes row-major.
GPUC_API gpuc_tensor *gpuc_zeros_with(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape,
                                      const gpuc_storage_options *options);
GPUC_API gpuc_status gpuc_allocate(gpuc_tensor *placeholder, const gpuc_storage_options *options);

// Both make it a placeholder. Clearing also leaves it with the shape [0], no name and no format.
GPUC_API gpuc_status gpuc_deallocate(gpuc_tensor *tensor);
GPUC_API gpuc_status gpuc_clear(gpuc_tensor *tensor);

// These lay a row-major tensor over bytes that exist, from the first element of the tensor that has them and within its
// capacity. They give a new handle, a new type and shape to an old handle, and new storage to an old handle.
GPUC_API gpuc_tensor *gpuc_view_as(gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape);
GPUC_API gpuc_status gpuc_redescribe(gpuc_tensor *tensor, gpuc_dtype dtype, gpuc_shape shape);
GPUC_API gpuc_status gpuc_share_storage(gpuc_tensor *tensor, gpuc_tensor *source);

typedef struct gpuc_wrap_options {
    size_t size;
    bool read_only;
    gpuc_release_handler *release; // called once when nothing needs the tensor's storage, but not if wrapping fails
    void *state;
} gpuc_wrap_options;

// A tensor over the caller's row-major elements. "cpu" uses them where they lie; Vulkan copies them, once.
GPUC_API gpuc_tensor *gpuc_wrap_host(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, void *data,
                                     const gpuc_wrap_options *options);

typedef enum gpuc_memory_kind {
    GPUC_MEMORY_NONE = 0, // a placeholder
    GPUC_MEMORY_DEVICE = 1,
    GPUC_MEMORY_POOLED = 2,
    GPUC_MEMORY_EXTERNAL = 3, // the caller's own
    GPUC_MEMORY_MAPPED = 4,   // a file's
} gpuc_memory_kind;

GPUC_API gpuc_memory_kind gpuc_tensor_memory(const gpuc_tensor *tensor);
GPUC_API gpuc_memory_pool *gpuc_tensor_pool(const gpuc_tensor *tensor);
GPUC_API const void *gpuc_tensor_buffer(const gpuc_tensor *tensor); // equal for tensors of one storage; only compare it
GPUC_API bool gpuc_is_external(const gpuc_tensor *tensor);          // its memory is the caller's or a file's
GPUC_API bool gpuc_is_pooled(const gpuc_tensor *tensor);
GPUC_API bool gpuc_is_read_only(const gpuc_tensor *tensor);
GPUC_API bool gpuc_same_pool(const gpuc_tensor *a, const gpuc_tensor *b); // false if they have none

// Waits, and gives the address of its first element, which holds as long as its storage. It fails with
// GPUC_ERROR_UNSUPPORTED if the host cannot reach the device's memory.
GPUC_API void *gpuc_tensor_data(gpuc_tensor *tensor);

// ---- Data -----------------------------------------------------------------------------------------------------------

// These take their turn among the queued calls, and write through any view that does not repeat its elements. Numbers
// are converted as gpuc_read() converts them. gpuc_fill(tensor, number) is a macro over the first.
GPUC_API gpuc_status gpuc_fill_value(gpuc_tensor *tensor, gpuc_value number);
GPUC_API gpuc_status gpuc_write(gpuc_tensor *tensor, gpuc_dtype dtype, const void *data, size_t count);

// Between tensors of one type and shape, which may overlap, or belong to different contexts.
GPUC_API gpuc_status gpuc_copy(gpuc_tensor *from, gpuc_tensor *to);

// A row-major copy with the same name and format, in the tensor's own context or in another.
GPUC_API gpuc_tensor *gpuc_clone(gpuc_tensor *tensor);
GPUC_API gpuc_tensor *gpuc_to_device(gpuc_tensor *tensor, gpuc_context *context);

// gpuc_read() of the element at an index such as GPUC_INDEX(0, -1), where a negative number counts from the end.
GPUC_API gpuc_status gpuc_read_element(gpuc_tensor *tensor, gpuc_shape index, gpuc_dtype dtype, void *out);

// The only element of a tensor, or NaN on failure.
GPUC_API double gpuc_item(gpuc_tensor *tensor);

// Its description and its elements, abbreviated past 1,000: as text for gpuc_free(), or on standard output.
GPUC_API char *gpuc_tensor_to_string(gpuc_tensor *tensor);
GPUC_API gpuc_status gpuc_print_tensor(gpuc_tensor *tensor);

// Makes the handle last until one more gpuc_release(), even if its scope ends first. Returns the tensor.
GPUC_API gpuc_tensor *gpuc_retain(gpuc_tensor *tensor);

// ---- Safetensors ----------------------------------------------------------------------------------------------------

// Named tensors in a file or in memory. It belongs to no context, and any threads may share it.
typedef struct gpuc_safetensors gpuc_safetensors;

// Both check the whole header. Memory must stay as it is until it is closed. Tensors outlive the closing.
GPUC_API gpuc_safetensors *gpuc_open_safetensors(const char *path);
GPUC_API gpuc_safetensors *gpuc_parse_safetensors(const void *bytes, size_t size);
GPUC_API void gpuc_close_safetensors(gpuc_safetensors *stored);

GPUC_API size_t gpuc_safetensors_count(const gpuc_safetensors *stored);
GPUC_API const char *gpuc_safetensors_name(const gpuc_safetensors *stored, size_t index);        // NULL past the last
GPUC_API const char *gpuc_safetensors_metadata(const gpuc_safetensors *stored, const char *key); // NULL if absent

// The tensor of that name, or for NULL the only one. One from a file is read-only, and on "cpu" is not copied.
GPUC_API gpuc_tensor *gpuc_load_tensor(gpuc_context *context, const gpuc_safetensors *stored, const char *name);

// Each is stored under its name, or else under its place in the list. A save that fails leaves any old file intact.
// Serialising gives the same bytes, for gpuc_free().
GPUC_API gpuc_status gpuc_save_safetensors(gpuc_tensor *const *tensors, size_t count, const char *path);
GPUC_API void *gpuc_serialize_safetensors(gpuc_tensor *const *tensors, size_t count, size_t *size);

#ifdef __cplusplus
}
#endif

#define GPUC_INDEX(...) GPUC_SHAPE(__VA_ARGS__)
#define gpuc_fill(tensor, number) gpuc_fill_value((tensor), GPUC_VALUE(number))

#endif
