#include "runtime/kernel.h"

#include "runtime/library.h"
#include "runtime/tensor.h"
#include "runtime/value.h"
#include "support/file.h"
#include "support/memory.h"

#include <inttypes.h>
#include <string.h>

// ---- Creating and destroying

// It takes over `parsed`, and passes a NULL on.
static gpuc_kernel *create(gpuc_context *context, gpuc_kernel **list, kernel_source *parsed) {
    shared_source *shared = source_share(parsed);
    if (!shared)
        return NULL;
    size_t constant_bytes = (size_t)shared->parsed->constant_count * sizeof(struct kernel_constant);
    gpuc_kernel *kernel = memory_allocate(1, sizeof *kernel + constant_bytes);
    if (!kernel) {
        source_release(shared);
        return NULL;
    }
    *kernel = (gpuc_kernel){
        .context = context, .next = *list, .link = list, .source = shared, .is_tuned = context->tunes_by_default};
    if (kernel->next)
        kernel->next->link = &kernel->next;
    *list = kernel;
    return kernel;
}

// The kernel's own source hides its options' helpers, which hide the context's.
static kernel_source *parse_with_helpers(gpuc_context *context, const char *source,
                                         const gpuc_kernel_options *options) {
    source_text own[] = {{.file = "<native functions>", .text = options->native_functions, .is_native = true},
                         {.file = "<functions>", .text = options->functions}};
    const source_text *helpers = context->functions.newest;
    for (size_t i = 0; i < COUNT_OF(own); i++) {
        if (!own[i].text)
            continue;
        if (compiler_check_helpers(context->compiler, &own[i], &context->device->target) != GPUC_OK)
            return NULL;
        own[i].next = helpers;
        helpers = &own[i];
    }
    source_text sources = {.file = options->file ? options->file : "<source>", .text = source, .next = helpers};
    return compiler_parse_kernel(context->compiler, &(kernel_request){&sources, options->name, options->map});
}

gpuc_kernel *gpuc_create_kernel_with(gpuc_context *context, const char *source, const gpuc_kernel_options *options) {
    gpuc_kernel_options chosen;
    if (!context)
        fail_propagated();
    else if (!source)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "a kernel's source is NULL");
    else if (read_options("gpuc_kernel_options", options, &chosen, sizeof chosen) == GPUC_OK)
        return create(context, &context->kernels, parse_with_helpers(context, source, &chosen));
    return NULL;
}

gpuc_kernel *gpuc_create_kernel(gpuc_context *context, const char *source) {
    return gpuc_create_kernel_with(context, source, NULL);
}

// A zero byte would end the source early without a word.
static gpuc_status read_source(const char *path, text *source) {
    if (!path)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the path of a kernel's source is NULL");
    gpuc_status status = file_read(path, MAX_SOURCE_BYTES, source);
    if (status != GPUC_OK)
        return status;
    const char *bytes = text_string(source);
    if (strncmp(bytes, "\xFF\xFE", 2) == 0 || strncmp(bytes, "\xFE\xFF", 2) == 0)
        return fail(GPUC_ERROR_FILE_FORMAT, "%s is UTF-16 text; save it as UTF-8", path);
    if (strlen(bytes) < source->length)
        return fail(GPUC_ERROR_FILE_FORMAT, "%s is not UTF-8 text: it has a zero byte at offset %zu", path,
                    strlen(bytes));
    return GPUC_OK;
}

gpuc_kernel *gpuc_load_kernel(gpuc_context *context, const char *path, const char *name) {
    if (!context) {
        fail_propagated();
        return NULL;
    }
    text source = {0};
    gpuc_kernel *kernel = NULL;
    if (read_source(path, &source) == GPUC_OK)
        kernel = gpuc_create_kernel_with(context, text_string(&source),
                                         GPUC_OPTIONS(gpuc_kernel_options, .name = name, .file = path));
    text_free(&source);
    return kernel;
}

gpuc_kernel *library_kernel(gpuc_context *context, const char *source, const char *file, const char *name) {
    if (!context) {
        fail_propagated();
        return NULL;
    }
    for (gpuc_kernel *kernel = context->library_kernels; kernel; kernel = kernel->next)
        if (kernel->embedded == source && strcmp(gpuc_kernel_name(kernel), name) == 0)
            return kernel;
    gpuc_kernel *kernel =
        create(context, &context->library_kernels, compiler_parse(context->compiler, source, file, name));
    if (kernel)
        kernel->embedded = source;
    return kernel;
}

static void release_constant(const struct kernel_constant *constant) {
    if (constant->is_set && constant->value.kind == GPUC_VALUE_TENSOR)
        gpuc_release(constant->value.as.tensor);
}

void gpuc_destroy_kernel(gpuc_kernel *kernel) {
    if (!kernel)
        return;
    *kernel->link = kernel->next;
    if (kernel->next)
        kernel->next->link = kernel->link;
    for (int i = 0; i < kernel->source->parsed->constant_count; i++)
        release_constant(&kernel->constants[i]);
    families_free(kernel->families);
    source_release(kernel->source);
    memory_free(kernel);
}

// ---- Questions

const char *gpuc_kernel_name(const gpuc_kernel *kernel) {
    return kernel ? kernel->source->parsed->name : NULL;
}

int gpuc_parameter_count(const gpuc_kernel *kernel) {
    return kernel ? kernel->source->parsed->parameter_count : 0;
}

static gpuc_status check_index(const gpuc_kernel *kernel, const char *what, int index, int count) {
    if (!kernel)
        return fail_propagated();
    if (index < 0 || index >= count)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has no %s %d; it has %d, counted from 0", gpuc_kernel_name(kernel),
                    what, index, count);
    return GPUC_OK;
}

static gpuc_status check_parameter(const gpuc_kernel *kernel, int index) {
    return check_index(kernel, "parameter", index, gpuc_parameter_count(kernel));
}

const char *gpuc_parameter_name(const gpuc_kernel *kernel, int index) {
    return check_parameter(kernel, index) == GPUC_OK ? kernel->source->parsed->input_names[index] : NULL;
}

gpuc_dtype gpuc_parameter_dtype(const gpuc_kernel *kernel, int index) {
    return check_parameter(kernel, index) == GPUC_OK ? kernel->source->parsed->parameter_types[index] : GPUC_DTYPE_AUTO;
}

bool gpuc_parameter_is_out(const gpuc_kernel *kernel, int index) {
    return check_parameter(kernel, index) == GPUC_OK && kernel->source->parsed->input_is_out[index];
}

int gpuc_output_count(const gpuc_kernel *kernel) {
    return kernel ? kernel->source->parsed->output_count : 0;
}

const char *gpuc_output_name(const gpuc_kernel *kernel, int index) {
    gpuc_status status = check_index(kernel, "output", index, gpuc_output_count(kernel));
    return status == GPUC_OK ? kernel->source->parsed->output_names[index] : NULL;
}

const char *gpuc_kernel_warnings(const gpuc_kernel *kernel) {
    if (!kernel)
        return "";
    const variant *latest = families_latest(kernel->families);
    return latest ? latest->plan->warnings : kernel->source->parsed->warnings;
}

int kernel_find_constant(const gpuc_kernel *kernel, const char *name) {
    const kernel_source *source = kernel->source->parsed;
    for (int i = 0; i < source->constant_count; i++)
        if (strcmp(source->input_names[source->parameter_count + i], name) == 0)
            return i;
    return -1;
}

gpuc_status kernel_check_value(const gpuc_kernel *kernel, gpuc_value value, const char *role, const char *name) {
    const char *problem = NULL;
    if ((unsigned)value.kind > GPUC_VALUE_UINT)
        problem = "is not a value; make one with GPUC_VALUE()";
    else if (value.kind != GPUC_VALUE_TENSOR)
        return GPUC_OK;
    else if (!value.as.tensor)
        return fail_propagated();
    else if (value.as.tensor == GPUC_NONE)
        problem = "is GPUC_NONE, but a kernel has no optional inputs";
    else if (value.as.tensor->context != kernel->context)
        problem = "belongs to another context";
    if (!problem)
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the %s '%s' %s", gpuc_kernel_name(kernel), role, name, problem);
}

gpuc_status kernel_check_result_type(const gpuc_kernel *kernel, gpuc_dtype dtype) {
    if (dtype == GPUC_DTYPE_AUTO)
        return GPUC_OK;
    if (kernel->source->parsed->result_count == 0)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s is void, so it has no result to give a type to",
                    gpuc_kernel_name(kernel));
    return dtype_check(dtype);
}

// ---- Settings

gpuc_status gpuc_set_shape(gpuc_kernel *kernel, gpuc_shape shape) {
    if (!kernel)
        return fail_propagated();
    gpuc_status status = shape_check(&shape);
    if (status == GPUC_OK) {
        kernel->output = shape;
        kernel->has_output = true;
    }
    return status;
}

gpuc_status gpuc_set_output_sizes(gpuc_kernel *kernel, gpuc_shape x_first) {
    gpuc_shape shape = x_first;
    for (int axis = 0; shape.rank <= GPUC_MAX_RANK && axis < shape.rank; axis++)
        shape.sizes[axis] = x_first.sizes[shape.rank - 1 - axis];
    return gpuc_set_shape(kernel, shape);
}

// A NULL tensor is stored like any other, so that it flows into later calls and they do not run with the old value.
gpuc_status gpuc_set_constant_value(gpuc_kernel *kernel, const char *name, gpuc_value value) {
    if (!kernel)
        return fail_propagated();
    if (!name)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: a constant's name is NULL", gpuc_kernel_name(kernel));
    gpuc_status status = kernel_check_value(kernel, value, "constant", name);
    int index = kernel_find_constant(kernel, name);
    if (index < 0 || (status != GPUC_OK && !value_is_failure(value)))
        return status;
    if (status == GPUC_OK && value.kind == GPUC_VALUE_TENSOR) {
        value.as.tensor = tensor_hold(value.as.tensor);
        status = value.as.tensor ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
    }
    release_constant(&kernel->constants[index]);
    kernel->constants[index] = (struct kernel_constant){true, gpuc_named_value(NULL, value)};
    return status;
}

gpuc_status gpuc_set_checks(gpuc_kernel *kernel, bool on) {
    if (!kernel)
        return fail_propagated();
    kernel->checks = on;
    return GPUC_OK;
}

gpuc_status gpuc_set_result_type(gpuc_kernel *kernel, gpuc_dtype dtype) {
    if (!kernel)
        return fail_propagated();
    gpuc_status status = kernel_check_result_type(kernel, dtype);
    if (status == GPUC_OK)
        kernel->result_type = dtype;
    return status;
}

gpuc_status gpuc_set_loop_limit(gpuc_kernel *kernel, int64_t trips) {
    if (!kernel)
        return fail_propagated();
    if (trips < 0 || trips > INT32_MAX)
        return fail(GPUC_ERROR_INVALID_ARGUMENT,
                    "%s: the loop limit is %" PRId64 "; it must be from 1 to %" PRId32 ", or 0 for none",
                    gpuc_kernel_name(kernel), trips, INT32_MAX);
    kernel->loop_limit = (uint32_t)trips;
    return GPUC_OK;
}

gpuc_status gpuc_set_schedule(gpuc_kernel *kernel, const char *schedule) {
    if (!kernel)
        return fail_propagated();
    if (!schedule)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the schedule is NULL; the default is \"auto\"");
    uint16_t passes_off = 0;
    bool is_tuned = strcmp(schedule, "tune") == 0;
    gpuc_status status = is_tuned ? GPUC_OK : schedule_parse(schedule, &passes_off);
    if (status != GPUC_OK)
        return status;
    kernel->passes_off = passes_off;
    kernel->is_tuned = is_tuned || (passes_off == 0 && kernel->context->tunes_by_default);
    return GPUC_OK;
}

gpuc_kernel *library_for_layer(gpuc_kernel *kernel, uint64_t key) {
    if (kernel)
        kernel->family_key = key;
    return kernel;
}
