#include "checkpoint.h"

#include <errno.h>
#include <stdarg.h>

enum {
    LARGEST_SIZE = 1 << 24
};

void stop(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fflush(stdout);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

name named(const char *format, ...) {
    name made;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(made.text, sizeof made.text, format, arguments);
    va_end(arguments);
    if (length < 0 || (size_t)length >= sizeof made.text)
        stop("the name '%.60s...' is too long", made.text);
    return made;
}

json_t *read_json(name path) {
    FILE *file = fopen(path.text, "rb");
    if (!file && (errno == ENOENT || errno == ENOTDIR))
        return NULL;
    if (!file)
        stop("%s: %s", path.text, strerror(errno));
    char mark[4] = "";
    if (!fgets(mark, sizeof mark, file) || strcmp(mark, "\xEF\xBB\xBF") != 0) // editors on Windows may add it
        rewind(file);
    json_error_t error;
    json_t *contents = json_loadf(file, 0, &error);
    fclose(file);
    if (!contents)
        stop("%s:%d: it is not JSON in UTF-8: %s", path.text, error.line, error.text);
    return contents;
}

checkpoint open_checkpoint(gpuc_context *gpu, const char *folder) {
    name path = named("%s/config.json", folder);
    checkpoint files = {.gpu = gpu, .folder = folder, .config = read_json(path)};
    if (!files.config)
        stop("there is no %s; `make models` downloads the models, and --model names another folder", path.text);
    files.stored = gpuc_open_safetensors(named("%s/model.safetensors", folder).text);
    require(files.stored != NULL);
    return files;
}

void close_checkpoint(checkpoint *files) {
    json_decref(files->config);
    gpuc_close_safetensors(files->stored);
}

// ---- Settings

const json_t *setting(const checkpoint *files, const char *key) {
    const json_t *found = files->config;
    while (found && *key) {
        size_t length = strcspn(key, ".");
        found =
            json_is_array(found) ? json_array_get(found, strtoul(key, NULL, 10)) : json_object_getn(found, key, length);
        key += length + (key[length] == '.');
    }
    return json_is_null(found) ? NULL : found;
}

const char *text_setting(const checkpoint *files, const char *key) {
    const char *text = json_string_value(setting(files, key));
    if (!text)
        stop("%s/config.json: '%s' must be a string", files->folder, key);
    return text;
}

int whole_setting(const checkpoint *files, const char *key, int least, int most) {
    const json_t *value = setting(files, key);
    if (!json_is_integer(value) || json_integer_value(value) < least || json_integer_value(value) > most)
        stop("%s/config.json: '%s' must be a whole number from %d to %d", files->folder, key, least, most);
    return (int)json_integer_value(value);
}

int size_setting(const checkpoint *files, const char *key) {
    return whole_setting(files, key, 1, LARGEST_SIZE);
}

double real_setting(const checkpoint *files, const char *key, double least, double most) {
    const json_t *value = setting(files, key);
    if (!json_is_number(value) || json_number_value(value) < least || json_number_value(value) > most)
        stop("%s/config.json: '%s' must be a number from %g to %g", files->folder, key, least, most);
    return json_number_value(value);
}

void expect_setting(const checkpoint *files, const char *key, const char *expected) {
    json_t *wanted = json_loads(expected, JSON_DECODE_ANY, NULL);
    bool differs = setting(files, key) && !json_equal(setting(files, key), wanted);
    json_decref(wanted);
    if (differs)
        stop("%s/config.json: only models whose '%s' is %s are supported", files->folder, key, expected);
}

// ---- Weights

bool has_weight(const checkpoint *files, name which) {
    for (size_t i = 0; i < gpuc_safetensors_count(files->stored); i++)
        if (strcmp(gpuc_safetensors_name(files->stored, i), which.text) == 0)
            return true;
    return false;
}

static name shape_in_words(gpuc_shape shape) {
    name sizes = {""};
    for (int axis = 0; axis < shape.rank; axis++)
        sizes = named("%s%s%lld", sizes.text, axis > 0 ? ", " : "", (long long)shape.sizes[axis]);
    return named("[%s]", sizes.text);
}

static gpuc_tensor *checked_weight(const checkpoint *files, name which, gpuc_shape shape) {
    if (!has_weight(files, which))
        stop("%s/model.safetensors has no weight '%s'", files->folder, which.text);
    gpuc_tensor *weight = gpuc_load_tensor(files->gpu, files->stored, which.text);
    require(weight != NULL);
    name found = shape_in_words(gpuc_tensor_shape(weight)), expected = shape_in_words(shape);
    if (strcmp(found.text, expected.text) != 0)
        stop("%s/model.safetensors: '%s' is %s, but config.json calls for %s", files->folder, which.text, found.text,
             expected.text);
    gpuc_dtype type = gpuc_tensor_dtype(weight);
    if (type != GPUC_F32 && type != GPUC_F16 && type != GPUC_BF16)
        stop("%s/model.safetensors: '%s' is %s, but must be f32, f16 or bf16", files->folder, which.text,
             gpuc_dtype_name(type));
    return weight;
}

gpuc_tensor *load_weight(checkpoint *files, name which, gpuc_shape shape) {
    gpuc_tensor *weight = checked_weight(files, which, shape);
    files->bytes += gpuc_tensor_bytes(weight);
    return weight;
}

static size_t bytes_of(gpuc_tensor *matrix) {
    if (gpuc_quantized_format(matrix) == GPUC_QUANT_NONE)
        return gpuc_tensor_bytes(matrix);
    return gpuc_tensor_bytes(gpuc_quantized_codes(matrix)) + gpuc_tensor_bytes(gpuc_quantized_scales(matrix));
}

// Each row is contiguous, which is how a product with one vector reads memory fastest. Halves have range enough for one
// scale to serve a whole matrix.
static gpuc_tensor *load_rows(checkpoint *files, name which, gpuc_shape stored, bool transposes,
                              gpuc_quant_format codes) {
    gpuc_scope scope = gpuc_scope_begin(files->gpu);
    gpuc_tensor *matrix = checked_weight(files, which, stored);
    if (transposes)
        matrix = gpuc_transpose(matrix, 0, 1);
    if (codes == GPUC_QUANT_NONE)
        matrix = gpuc_contiguous(matrix);
    else
        matrix = gpuc_quantize(matrix, codes, codes == GPUC_QUANT_FP16 ? 0 : files->format.group, -1);
    require(gpuc_keep(matrix) != NULL);
    files->bytes += bytes_of(matrix);
    gpuc_scope_end(scope);
    return matrix;
}

gpuc_tensor *load_matrix(checkpoint *files, name which, int outputs, int inputs) {
    return load_rows(files, which, GPUC_SHAPE(outputs, inputs), false, files->format.codes);
}

gpuc_tensor *load_transposed_matrix(checkpoint *files, name which, int outputs, int inputs) {
    return load_rows(files, which, GPUC_SHAPE(inputs, outputs), true, files->format.codes);
}

gpuc_tensor *load_token_table(checkpoint *files, name which, int vocabulary, int width) {
    gpuc_quant_format codes = files->format.codes;
    bool is_fine = codes == GPUC_QUANT_NONE || codes == GPUC_QUANT_FP16;
    return load_rows(files, which, GPUC_SHAPE(vocabulary, width), false, is_fine ? codes : GPUC_QUANT_INT8);
}
