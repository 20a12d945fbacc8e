// What `run` and `compile` both begin with: the device, the kernel with its settings, and the arguments.
#include "cli/cli.h"

#include <stdlib.h>
#include <string.h>

// The library has the exact limit. This one only stops an endless file.
enum {
    MAX_SOURCE_FILE_BYTES = 64 << 20
};

static bool read_source(const char *path, file_contents *source) {
    return read_whole_file(path, MAX_SOURCE_FILE_BYTES, source) && decode_text(source, file_name_of(path));
}

static bool add_files(gpuc_context *gpu, const binding_list *paths,
                      gpuc_status (*add)(gpuc_context *context, const char *source, const char *file)) {
    bool added = true;
    for (size_t i = 0; added && i < paths->count; i++) {
        const char *path = paths->items[i].text;
        file_contents source;
        added = read_source(path, &source) &&
                (add(gpu, source.bytes, file_name_of(path)) == GPUC_OK || report_last_error());
        free(source.bytes);
    }
    return added;
}

// Standard output is kept for the result.
static void print_on_standard_error(const char *text, void *state) {
    (void)state;
    fputs(text, stderr);
}

static bool prepare_context(gpuc_context *gpu, const request *asked) {
    gpuc_status status = gpuc_set_print_handler(gpu, print_on_standard_error, NULL);
    if (status == GPUC_OK && asked->has_seed)
        status = gpuc_set_random_seed(gpu, asked->seed);
    return (status == GPUC_OK || report_last_error()) && add_files(gpu, &asked->functions, gpuc_add_functions) &&
           add_files(gpu, &asked->native_functions, gpuc_add_native_functions);
}

static bool create_kernel(job *work) {
    const request *asked = work->asked;
    file_contents source = {0};
    if (!asked->file || read_source(asked->file, &source)) {
        const char *file = asked->file ? file_name_of(asked->file) : "<command line>";
        work->kernel = gpuc_create_kernel_with(
            work->gpu, asked->file ? source.bytes : asked->source,
            GPUC_OPTIONS(gpuc_kernel_options, .name = asked->kernel_name, .file = file, .map = asked->map));
        if (!work->kernel)
            report_last_error();
    }
    free(source.bytes);
    return work->kernel != NULL;
}

static bool apply_settings(gpuc_kernel *kernel, const request *asked) {
    gpuc_status status = gpuc_set_checks(kernel, asked->checks);
    if (status == GPUC_OK)
        status = gpuc_set_result_type(kernel, asked->result_type);
    if (status == GPUC_OK)
        status = gpuc_set_loop_limit(kernel, (int64_t)asked->loop_limit);
    if (status == GPUC_OK && asked->schedule)
        status = gpuc_set_schedule(kernel, asked->schedule);
    if (status == GPUC_OK && asked->has_output)
        status = gpuc_set_output_sizes(kernel, asked->sizes);
    if (status == GPUC_OK && asked->has_shape)
        status = gpuc_set_shape(kernel, asked->sizes);
    return status == GPUC_OK || report_last_error();
}

// Code of one kind of device is asked of such a device, unless --device says otherwise. NULL leaves it to gpuc_open().
static const char *device_for(const request *asked) {
    if (asked->device || asked->command != COMMAND_COMPILE || asked->code_format == GPUC_CODE_IR)
        return asked->device;
    if (asked->code_format == GPUC_CODE_C)
        return "cpu";
    const char *usual = getenv("GPUC_DEVICE");
    return usual && strncmp(usual, "vulkan", strlen("vulkan")) == 0 ? NULL : "vulkan";
}

void print_device(const gpuc_context *gpu) {
    const gpuc_device_info *device = gpuc_device(gpu);
    fprintf(stderr, "device: %s%s\n", device->name, device->kind == GPUC_DEVICE_SOFTWARE ? ", a software driver" : "");
}

bool job_begin(job *work, const request *asked) {
    *work = (job){.asked = asked, .gpu = gpuc_open(device_for(asked))};
    if (!work->gpu)
        return report_last_error();
    print_device(work->gpu);
    return prepare_context(work->gpu, asked) && create_kernel(work) && apply_settings(work->kernel, asked) &&
           load_inputs(work);
}

void job_end(job *work) {
    free(work->arguments);
    gpuc_close(work->gpu);
}

void job_print_warnings(const job *work) {
    const char *warnings = gpuc_kernel_warnings(work->kernel);
    if (*warnings)
        fprintf(stderr, "%s%s", warnings, warnings[strlen(warnings) - 1] == '\n' ? "" : "\n");
}
