// A call's outputs, printed or saved. A new kind of file is a row of the table here.
#include "cli/cli.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool save_npy(gpuc_tensor *tensor, const char *path) {
    return gpuc_save_npy(tensor, path) == GPUC_OK || report_last_error();
}

// An expression such as 255 - x gives floats on the scale of bytes, which would come out as a white picture. A filter
// that only overshoots stays well below the bound.
static void warn_of_byte_scale(gpuc_tensor *tensor) {
    const float bound = 8;
    size_t count = gpuc_tensor_count(tensor);
    float *samples = strchr(gpuc_dtype_name(gpuc_tensor_dtype(tensor)), 'f') ? calloc(count, sizeof(float)) : NULL;
    float highest = 0;
    if (samples && gpuc_read(tensor, GPUC_F32, samples, count) == GPUC_OK)
        for (size_t i = 0; i < count; i++)
            highest = fmaxf(highest, samples[i]);
    if (highest > bound)
        warn("the result reaches %g, and in a PNG a float of 1 is already white; divide by 255, or pass "
             "--result-type u8",
             highest);
    free(samples);
}

static bool save_png(gpuc_tensor *tensor, const char *path) {
    if (gpuc_save_png(tensor, path) != GPUC_OK)
        return report_last_error();
    warn_of_byte_scale(tensor);
    return true;
}

static bool print_json(gpuc_tensor *tensor, FILE *stream) {
    if (!write_json(tensor, stream))
        return false;
    fputc('\n', stream);
    return true;
}

static bool save_json(gpuc_tensor *tensor, const char *path) {
    draft file;
    return draft_open(&file, path) && draft_close(&file, print_json(tensor, file.stream));
}

static bool save_table(gpuc_tensor *tensor, const char *path) {
    char delimiter = strcasecmp(extension_of(path), ".tsv") == 0 ? '\t' : ',';
    draft file;
    return draft_open(&file, path) && draft_close(&file, write_table(tensor, delimiter, file.stream));
}

typedef bool saver(gpuc_tensor *tensor, const char *path);

static saver *saver_for(const char *path) {
    static const struct {
        const char *extension;
        saver *save;
    } formats[] = {
        {".npy", save_npy}, {".json", save_json}, {".csv", save_table}, {".tsv", save_table}, {".png", save_png}};
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcasecmp(extension_of(path), formats[i].extension) == 0)
            return formats[i].save;
    return NULL;
}

bool check_result_path(const char *path) {
    return saver_for(path) || report("-o needs a .npy, .json, .csv, .tsv or .png file, not '%s'", path);
}

// An output's name is an identifier, so it needs no escapes.
bool print_outputs(const gpuc_kernel *kernel, gpuc_tensor *result) {
    int count = gpuc_output_count(kernel);
    if (count == 1)
        return print_json(result, stdout);
    putchar('{');
    for (int i = 0; i < count; i++) {
        const char *name = gpuc_output_name(kernel, i);
        gpuc_tensor *output = gpuc_named_output(result, name);
        printf("%s\"%s\": ", i > 0 ? ", " : "", name);
        if (!(output ? write_json(output, stdout) : report_last_error()))
            return false;
    }
    puts("}");
    return true;
}

// The first output takes the path itself, and the others go to "out.NAME.npy".
bool save_outputs(const gpuc_kernel *kernel, gpuc_tensor *result, const char *path) {
    int count = gpuc_output_count(kernel);
    if (count == 0)
        return report("the kernel has no output to write to %s", path);
    bool saved = true;
    for (int i = 0; saved && i < count; i++) {
        const char *name = gpuc_output_name(kernel, i);
        gpuc_tensor *output = gpuc_named_output(result, name);
        char *infixed = path_with_infix(path, name);
        const char *own_path = i == 0 ? path : infixed;
        saved = (output || report_last_error()) && own_path && saver_for(path)(output, own_path);
        if (saved && count > 1)
            fprintf(stderr, "wrote '%s' to %s\n", name, own_path);
        free(infixed);
    }
    return saved;
}
