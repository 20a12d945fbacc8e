#include "tests/onnx_cases.h"

#include "support/error.h"
#include "tests/paths.h"

#include <jansson.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_INPUTS = 256
};

typedef struct tolerance {
    double relative, absolute;
} tolerance;

static tolerance tolerance_of(const char *folder) {
    tolerance allowed = {1e-3, 1e-7};
    json_t *data = json_load_file(path_in(folder, "data.json").chars, 0, NULL);
    if (data)
        json_unpack(data, "{s?F s?F}", "rtol", &allowed.relative, "atol", &allowed.absolute);
    json_decref(data);
    return allowed;
}

// Returns whether there is such a file.
static bool find_tensor(const char *folder, int set, const char *kind, size_t index, joined_path *file) {
    snprintf(file->chars, sizeof file->chars, "%s/test_data_set_%d/%s_%zu.pb", folder, set, kind, index);
    return access(file->chars, R_OK) == 0;
}

// Before NumPy had a bfloat16, the suite stored one as a uint16.
static gpuc_tensor *load_for(gpuc_context *context, const char *file, const gpuc_onnx_port *port) {
    gpuc_tensor *tensor = gpuc_load_onnx_tensor(context, file);
    bool is_disguised = port && port->dtype == GPUC_BF16 && gpuc_tensor_dtype(tensor) == GPUC_U16;
    return is_disguised ? gpuc_view_as(tensor, GPUC_BF16, gpuc_tensor_shape(tensor)) : tensor;
}

static gpuc_status check_output(const char *name, gpuc_tensor *actual, gpuc_tensor *expected, tolerance allowed) {
    if (!gpuc_allclose(actual, expected, allowed.relative, allowed.absolute, NULL)) {
        gpuc_status code = gpuc_last_error()->code;
        return fail(code == GPUC_ERROR_INVALID_SHAPE ? GPUC_ERROR_ASSERTION : code, "output '%s': %s", name,
                    gpuc_last_error()->message);
    }
    if (gpuc_tensor_dtype(actual) != gpuc_tensor_dtype(expected))
        return fail(GPUC_ERROR_ASSERTION, "output '%s' is %s, not %s", name, gpuc_dtype_name(gpuc_tensor_dtype(actual)),
                    gpuc_dtype_name(gpuc_tensor_dtype(expected)));
    return GPUC_OK;
}

static gpuc_status run_set(gpuc_context *context, gpuc_onnx *model, const char *folder, int set) {
    gpuc_value inputs[MAX_INPUTS];
    joined_path file;
    size_t count = 0;
    for (; count < MAX_INPUTS && find_tensor(folder, set, "input", count, &file); count++)
        inputs[count] = gpuc_tensor_value(load_for(context, file.chars, gpuc_onnx_input_port(model, count)));
    gpuc_status status = gpuc_onnx_run(model, inputs, count);
    const gpuc_onnx_port *port;
    for (size_t i = 0; status == GPUC_OK && (port = gpuc_onnx_output_port(model, i)); i++) {
        find_tensor(folder, set, "output", i, &file);
        gpuc_tensor *expected = load_for(context, file.chars, port);
        status = check_output(port->name, gpuc_onnx_result(model, port->name), expected, tolerance_of(folder));
    }
    return status;
}

gpuc_status run_onnx_case(gpuc_context *context, const char *folder, const gpuc_onnx_options *options) {
    joined_path file = path_in(folder, "model.onnx");
    gpuc_onnx *model = gpuc_load_onnx(context, file.chars, options);
    gpuc_status status = model ? GPUC_OK : gpuc_last_error()->code;
    for (int set = 0; status == GPUC_OK && (set == 0 || find_tensor(folder, set, "output", 0, &file)); set++) {
        gpuc_scope scope = gpuc_scope_begin(context);
        status = run_set(context, model, folder, set);
        gpuc_scope_end(scope);
    }
    gpuc_destroy_onnx(model);
    return status;
}
