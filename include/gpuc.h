// gpuc: write the plain kernel, get the tuned one. The manual for this header is docs/c-api.md.
//
// Errors.    A failing call returns NULL or a status, and gpuc_last_error() says why. NULL always means failure, and
//            flows through later calls without replacing the error that caused it.
// Ownership. A new tensor belongs to the innermost scope, or to the caller if there is none. gpuc_close() frees
//            everything that was made in its context.
// Threads.   A context, with its kernels and tensors, is used by one thread at a time. Contexts are independent.
// Growth.    An option struct begins with its size, grows at the end, and treats zero as the default. A struct that the
//            library returns by pointer grows at the end. The others never change, and enumerations keep their numbers.
#ifndef GPUC_H
#define GPUC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPUC_VERSION "0.1.0"
#define GPUC_MAX_RANK 8

#if defined(__GNUC__)
#define GPUC_API __attribute__((visibility("default")))
#else
#define GPUC_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

typedef struct gpuc_context gpuc_context;
typedef struct gpuc_kernel gpuc_kernel;
typedef struct gpuc_tensor gpuc_tensor;

// The version of the library that is running, which may be later than GPUC_VERSION.
GPUC_API const char *gpuc_version(void);

// Frees a list or a string that the library returned for it.
GPUC_API void gpuc_free(void *memory);

// Frees something of the caller's that the library was given to keep. It must not use the context.
typedef void gpuc_release_handler(void *state);

// ---- Errors ---------------------------------------------------------------------------------------------------------

typedef enum gpuc_status {
    GPUC_OK = 0,
    GPUC_ERROR_INVALID_ARGUMENT = 1,
    GPUC_ERROR_INVALID_SHAPE = 2,
    GPUC_ERROR_BUFFER_SIZE = 3,
    GPUC_ERROR_INDEX_OUT_OF_RANGE = 4,
    GPUC_ERROR_COMPILE = 5,
    GPUC_ERROR_UNSUPPORTED = 6,
    GPUC_ERROR_FILE_FORMAT = 7,
    GPUC_ERROR_IO = 8,
    GPUC_ERROR_OUT_OF_MEMORY = 9,
    GPUC_ERROR_VULKAN_NOT_SUPPORTED = 10,
    GPUC_ERROR_DEVICE_INIT = 11,
    GPUC_ERROR_DEVICE_LOST = 12,
    GPUC_ERROR_ASSERTION = 13,   // an assert() in a kernel failed, or gpuc_allclose() did
    GPUC_ERROR_LOOP_LIMIT = 14,  // a loop was stopped before its end
    GPUC_ERROR_INTERNAL = 15,    // a bug in gpuc
    GPUC_ERROR_INTERRUPTED = 16, // the interrupt handler asked for it
} gpuc_status;

typedef struct gpuc_error {
    gpuc_status code;
    const char *message;
    int line, column; // where in a kernel's source, counting from 1; otherwise 0
    const char *file; // which source that is; otherwise NULL
} gpuc_error;

// This thread's latest failure, valid until its next one. Never NULL; the code is GPUC_OK before any failure.
GPUC_API const gpuc_error *gpuc_last_error(void);

// A status in words, such as "invalid shape".
GPUC_API const char *gpuc_status_name(gpuc_status status);

// ---- Devices and contexts -------------------------------------------------------------------------------------------

typedef enum gpuc_device_kind {
    GPUC_DEVICE_DISCRETE_GPU = 1,
    GPUC_DEVICE_INTEGRATED_GPU = 2,
    GPUC_DEVICE_VIRTUAL_GPU = 3,
    GPUC_DEVICE_SOFTWARE = 4, // a Vulkan driver that runs on the processor
    GPUC_DEVICE_CPU = 5,      // the processor itself, running native code
} gpuc_device_kind;

typedef struct gpuc_device_info {
    const char *id;   // what gpuc_open() takes, such as "vulkan:0"
    const char *name; // the name of the hardware or the driver
    gpuc_device_kind kind;
    int max_workgroup_size; // threads in its largest workgroup
    uint64_t memory_bytes;
    bool has_double, has_long;
} gpuc_device_info;

// Every usable device, in a NULL-terminated list for gpuc_free(): those of Vulkan, if any, and then "cpu".
GPUC_API gpuc_device_info **gpuc_list_devices(void);

typedef struct gpuc_context_options {
    size_t size;
    const char *device;    // as for gpuc_open()
    const char *cache_dir; // "" for no disk cache; by default $GPUC_CACHE_DIR, else the user's cache folder
} gpuc_context_options;

// Opens "auto", "cpu", "vulkan" or "vulkan:N". NULL means $GPUC_DEVICE, or else "auto". That is a GPU if there is one,
// and otherwise "cpu", or a software Vulkan driver if there is no C compiler for "cpu" to use.
GPUC_API gpuc_context *gpuc_open(const char *name);
GPUC_API gpuc_context *gpuc_open_with(const gpuc_context_options *options);
GPUC_API void gpuc_close(gpuc_context *context);
GPUC_API const gpuc_device_info *gpuc_device(const gpuc_context *context);

// Waits for every queued call, and reports the first fault among them.
GPUC_API gpuc_status gpuc_sync(gpuc_context *context);

typedef struct gpuc_stats {
    uint64_t calls, launches;
    uint64_t compiles;       // kernel variants compiled from source
    uint64_t cache_loads;    // kernel variants found in the disk cache instead
    double compile_ms;       // time spent on both
    uint64_t tensor_bytes;   // device memory that tensors hold
    uint64_t reserved_bytes; // device memory taken from the driver or the system
    uint64_t tuning_trials;  // schedules that the autotuner has run
    uint64_t tuning_rejects; // those among them whose results were not the untuned one's
} gpuc_stats;

// The context's counters as of this call.
GPUC_API const gpuc_stats *gpuc_get_stats(gpuc_context *context);

// Restarts the numbers that kernels draw with random() and Math.random(). A seed gives the same on every device. A new
// context has a seed of its own.
GPUC_API gpuc_status gpuc_set_random_seed(gpuc_context *context, uint64_t seed);
GPUC_API uint64_t gpuc_get_random_seed(const gpuc_context *context);

// Receives what kernels print, at the next read or wait. It must not use the context. NULL prints on standard output.
typedef void gpuc_print_handler(const char *text, void *state);
GPUC_API gpuc_status gpuc_set_print_handler(gpuc_context *context, gpuc_print_handler *handler, void *state);

// ---- Tensors --------------------------------------------------------------------------------------------------------

typedef enum gpuc_dtype {
    GPUC_DTYPE_AUTO = 0, // in options, the default; from a question about NULL, no type
    GPUC_F32 = 1,
    GPUC_F16 = 2,
    GPUC_BF16 = 3,
    GPUC_F64 = 4,
    GPUC_I64 = 5,
    GPUC_I32 = 6,
    GPUC_I16 = 7,
    GPUC_I8 = 8,
    GPUC_U64 = 9,
    GPUC_U32 = 10,
    GPUC_U16 = 11,
    GPUC_U8 = 12,
    GPUC_BOOL = 13, // one byte, 0 or 1
} gpuc_dtype;

GPUC_API const char *gpuc_dtype_name(gpuc_dtype dtype);     // "f32"; NULL if it is no type
GPUC_API gpuc_dtype gpuc_dtype_from_name(const char *name); // GPUC_DTYPE_AUTO if it is no type
GPUC_API size_t gpuc_dtype_size(gpuc_dtype dtype);          // bytes per element; 0 if it is no type

// Sizes in tensor order, outermost first. Write one as GPUC_SHAPE(2, 3); GPUC_SHAPE() has rank 0.
typedef struct gpuc_shape {
    int rank;
    int64_t sizes[GPUC_MAX_RANK];
} gpuc_shape;

GPUC_API gpuc_shape gpuc_make_shape(int rank, const int64_t *sizes);

// Copies row-major elements of type `dtype` to the device. It is done with `data` when it returns.
GPUC_API gpuc_tensor *gpuc_from_host(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape, const void *data);

GPUC_API gpuc_tensor *gpuc_zeros(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape);

// A tensor with a type and a shape but no storage, which is all that gpuc_emit() needs. gpuc_allocate() gives it some.
GPUC_API gpuc_tensor *gpuc_placeholder(gpuc_context *context, gpuc_dtype dtype, gpuc_shape shape);

// Another view of a tensor's storage. `strides` and `offset` count elements, the offset from the tensor's first one.
// Strides may be zero or negative; NULL means row-major.
GPUC_API gpuc_tensor *gpuc_view(gpuc_tensor *tensor, gpuc_shape shape, const int64_t *strides, int64_t offset);

// Waits, then gives all the elements in row-major order, converted to `dtype`. `capacity` counts elements.
GPUC_API gpuc_status gpuc_read(gpuc_tensor *tensor, gpuc_dtype dtype, void *out, size_t capacity);

GPUC_API gpuc_context *gpuc_tensor_context(const gpuc_tensor *tensor);
GPUC_API gpuc_dtype gpuc_tensor_dtype(const gpuc_tensor *tensor);
GPUC_API gpuc_shape gpuc_tensor_shape(const gpuc_tensor *tensor);       // rank -1 for NULL
GPUC_API const int64_t *gpuc_tensor_strides(const gpuc_tensor *tensor); // in elements; lives as long as the tensor
GPUC_API size_t gpuc_tensor_count(const gpuc_tensor *tensor);
GPUC_API bool gpuc_is_contiguous(const gpuc_tensor *tensor);

// NumPy's .npy format. A save that fails leaves any old file intact.
GPUC_API gpuc_tensor *gpuc_load_npy(gpuc_context *context, const char *path);
GPUC_API gpuc_status gpuc_save_npy(gpuc_tensor *tensor, const char *path);

// An image is a tensor [H, W, C] or [N, H, W, C], top row first, with a mark on it. C is 1 for grey, 2 for grey and
// alpha, 3 for RGB or 4 for RGBA. A kernel in the GPU.js form sees one as rows of pixels, bottom row first; to all else
// it is a plain tensor. gpuc_as_image() gives a marked view. Files are PNG or JPEG going in, as u8, and PNG going out.
GPUC_API gpuc_tensor *gpuc_as_image(gpuc_tensor *tensor);
GPUC_API bool gpuc_is_image(const gpuc_tensor *tensor);
GPUC_API gpuc_tensor *gpuc_load_image(gpuc_context *context, const char *path);
GPUC_API gpuc_status gpuc_save_png(gpuc_tensor *tensor, const char *path);

// An optional operand that is absent, such as a bias. NULL cannot say that, because NULL is a failure.
GPUC_API gpuc_tensor *gpuc_none(void);
#define GPUC_NONE (gpuc_none())

// ---- Ownership ------------------------------------------------------------------------------------------------------

typedef struct gpuc_scope {
    gpuc_context *context;
    uint64_t id;
} gpuc_scope;

// Ending a scope releases its tensors, and ends any scopes still open inside it. Ending it again does nothing.
GPUC_API gpuc_scope gpuc_scope_begin(gpuc_context *context);
GPUC_API void gpuc_scope_end(gpuc_scope scope);

// Moves a tensor out of its scope into the one around that, or to the caller. Returns the tensor.
GPUC_API gpuc_tensor *gpuc_keep(gpuc_tensor *tensor);

// Releases a tensor now, whoever owns it, or else undoes one gpuc_retain(). Its views and queued calls keep the storage
// that they need.
GPUC_API void gpuc_release(gpuc_tensor *tensor);

// Carries a value through a loop: `next` takes the place and the owner of `*state`, which is released. If `*state` is
// NULL, `next` is kept. If `next` is NULL, `*state` stays as it is.
GPUC_API gpuc_status gpuc_assign(gpuc_tensor **state, gpuc_tensor *next);

// ---- Values ---------------------------------------------------------------------------------------------------------

typedef enum gpuc_value_kind {
    GPUC_VALUE_TENSOR = 0,
    GPUC_VALUE_INT = 1,
    GPUC_VALUE_FLOAT = 2,
    GPUC_VALUE_BOOL = 3,
    GPUC_VALUE_UINT = 4,
} gpuc_value_kind;

// An argument or a constant. GPUC_VALUE(x) makes one from a number or a tensor.
typedef struct gpuc_value {
    gpuc_value_kind kind;
    const char *name; // NULL for an argument passed by position
    union {
        gpuc_tensor *tensor;
        int64_t integer;
        uint64_t unsigned_integer;
        double real;
        bool boolean;
    } as;
} gpuc_value;

GPUC_API gpuc_value gpuc_tensor_value(gpuc_tensor *tensor);
GPUC_API gpuc_value gpuc_int_value(int64_t integer);
GPUC_API gpuc_value gpuc_uint_value(uint64_t unsigned_integer); // the same to a kernel, unless it is past INT64_MAX
GPUC_API gpuc_value gpuc_float_value(double real);
GPUC_API gpuc_value gpuc_bool_value(bool boolean);
GPUC_API gpuc_value gpuc_named_value(const char *name, gpuc_value value);

// ---- Kernels --------------------------------------------------------------------------------------------------------

// Adds helpers, in either form of the language, for the kernels that are created afterwards. `file` is what messages
// call the source, and may be NULL. Native functions are pure GLSL, and run only on Vulkan.
GPUC_API gpuc_status gpuc_add_functions(gpuc_context *context, const char *source, const char *file);
GPUC_API gpuc_status gpuc_add_native_functions(gpuc_context *context, const char *glsl, const char *file);

typedef struct gpuc_kernel_options {
    size_t size;
    const char *name;             // which function is the kernel; by default the last
    const char *file;             // what messages call the source
    const char *functions;        // helpers for this kernel alone
    const char *native_functions; // likewise, in GLSL
    const char *map;              // helpers whose values are outputs too, as in "add,product=multiply"
} gpuc_kernel_options;

// Parses and checks a source, and reports all of its errors at once. Code is generated at the first call.
GPUC_API gpuc_kernel *gpuc_create_kernel(gpuc_context *context, const char *source);
GPUC_API gpuc_kernel *gpuc_create_kernel_with(gpuc_context *context, const char *source,
                                              const gpuc_kernel_options *options);
GPUC_API gpuc_kernel *gpuc_load_kernel(gpuc_context *context, const char *path, const char *name);
GPUC_API void gpuc_destroy_kernel(gpuc_kernel *kernel);

GPUC_API const char *gpuc_kernel_name(const gpuc_kernel *kernel);
GPUC_API int gpuc_parameter_count(const gpuc_kernel *kernel);
GPUC_API const char *gpuc_parameter_name(const gpuc_kernel *kernel, int index);
GPUC_API gpuc_dtype gpuc_parameter_dtype(const gpuc_kernel *kernel, int index); // GPUC_DTYPE_AUTO for `auto`
GPUC_API bool gpuc_parameter_is_out(const gpuc_kernel *kernel, int index);

// The names that gpuc_named_output() takes: "result" and then those of the map, or a void kernel's `out` parameters.
GPUC_API int gpuc_output_count(const gpuc_kernel *kernel);
GPUC_API const char *gpuc_output_name(const gpuc_kernel *kernel, int index);

// The source's warnings, or "". Some depend on a call's types, so ask after a call. Valid until the next call.
GPUC_API const char *gpuc_kernel_warnings(const gpuc_kernel *kernel);

// Settings hold until they are changed, and each call captures them. gpuc_set_output(kernel, x[, y[, z]]) and
// gpuc_set_constant(kernel, name, value) are macros over the first two.
GPUC_API gpuc_status gpuc_set_output_sizes(gpuc_kernel *kernel, gpuc_shape x_first);
GPUC_API gpuc_status gpuc_set_constant_value(gpuc_kernel *kernel, const char *name, gpuc_value value);
GPUC_API gpuc_status gpuc_set_shape(gpuc_kernel *kernel, gpuc_shape shape);

// With checks on, an index out of range is a fault instead of a read of 0.
GPUC_API gpuc_status gpuc_set_checks(gpuc_kernel *kernel, bool on);

// The element type of the result. GPUC_DTYPE_AUTO leaves it to the kernel.
GPUC_API gpuc_status gpuc_set_result_type(gpuc_kernel *kernel, gpuc_dtype dtype);

// A loop that would make more than this many trips is a fault. 0, the default, means no limit.
GPUC_API gpuc_status gpuc_set_loop_limit(gpuc_kernel *kernel, int64_t trips);

// "auto", "none", passes to switch off, as in "no-tile,no-split", or "tune", which times several schedules once.
GPUC_API gpuc_status gpuc_set_schedule(gpuc_kernel *kernel, const char *schedule);

// What one call sets, ahead of the kernel's settings.
typedef struct gpuc_call_options {
    size_t size;
    const gpuc_shape *shape;
    gpuc_dtype result_type;
    const gpuc_value *constants; // each with its name
    size_t constant_count;
    const gpuc_value *destinations; // existing tensors to write outputs into, by name or in order
    size_t destination_count;
} gpuc_call_options;

// Queues a call and returns its result, which stays on the device. Named arguments go to their parameters, and the
// others fill the rest in order. `options` may be NULL. gpuc_call(kernel, ...) is a macro over this. A call that writes
// into existing tensors acts as if it read its inputs first, and returns a new handle on its first output.
GPUC_API gpuc_tensor *gpuc_invoke(gpuc_kernel *kernel, const gpuc_value *arguments, size_t count,
                                  const gpuc_call_options *options);

// A new handle on one of the outputs of the call that returned `result`.
GPUC_API gpuc_tensor *gpuc_named_output(gpuc_tensor *result, const char *name);

typedef enum gpuc_code_format {
    GPUC_CODE_IR = 1, // the scheduled plan
    GPUC_CODE_GLSL = 2,
    GPUC_CODE_SPIRV = 3,
    GPUC_CODE_SPIRV_ASM = 4,
    GPUC_CODE_C = 5, // for "cpu", as the three before it are for Vulkan
} gpuc_code_format;

typedef struct gpuc_code {
    const char *data; // followed by a zero byte that `size` does not count
    size_t size;
} gpuc_code;

// The code that such a call would run, in a NULL-terminated list for gpuc_free(): one piece for GPUC_CODE_IR,
// one for GPUC_CODE_C, which is a whole program that needs no library, and otherwise one for each launch.
GPUC_API gpuc_code **gpuc_emit(gpuc_kernel *kernel, const gpuc_value *arguments, size_t count,
                               const gpuc_call_options *options, gpuc_code_format format);

// ---- Profiling ------------------------------------------------------------------------------------------------------

// While it is on, the device times each launch. Switching it on discards the times so far, and switching it off keeps
// them. The three functions after it wait for the device, and leave any fault to the next read or gpuc_sync().
GPUC_API gpuc_status gpuc_set_profiling(gpuc_context *context, bool on);

typedef struct gpuc_launch_time {
    const char *kernel;
    uint64_t call;            // how many calls of the context came before its own
    int launch, launch_count; // which of that call's launches it is, counting from 0
    uint32_t groups, workgroup_size;
    double start_ms, duration_ms; // the profile's first launch starts at 0
} gpuc_launch_time;

// Each launch in the order of its call, in a NULL-terminated list for gpuc_free().
GPUC_API gpuc_launch_time **gpuc_get_profile(gpuc_context *context);

// A table of the time that each kernel's launches took, as text for gpuc_free().
GPUC_API char *gpuc_format_profile(gpuc_context *context);

// Writes a Chrome trace, which Perfetto also opens. A save that fails leaves any old file intact.
GPUC_API gpuc_status gpuc_save_trace(gpuc_context *context, const char *path);

#ifdef __cplusplus
}
#endif

#include "gpuc/graphs.h"
#include "gpuc/layers.h"
#include "gpuc/macros.h"
#include "gpuc/network.h"
#include "gpuc/onnx.h"
#include "gpuc/operators.h"
#include "gpuc/quantize.h"
#include "gpuc/tensors.h"
#include "gpuc/tokenizer.h"
#include "gpuc/utilities.h"

#endif
