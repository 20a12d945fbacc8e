#include "runtime/tensor_file.h"

#include "support/file.h"

gpuc_tensor *load_tensor_file(const char *caller, gpuc_context *context, const char *path, tensor_decoder *decode) {
    if (!context) {
        fail_propagated();
        return NULL;
    }
    if (!path) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: the path is NULL", caller);
        return NULL;
    }
    // Memory follows the bytes that are really there, never what a header claims.
    text contents = {0};
    gpuc_tensor *tensor = NULL;
    if (file_read(path, gpuc_device(context)->memory_bytes, &contents) == GPUC_OK) {
        tensor = decode(context, (unsigned char *)contents.data, contents.length);
        if (!tensor)
            fail_within("cannot load %s", path);
    }
    text_free(&contents);
    return tensor;
}

gpuc_status check_tensor_to_save(const char *caller, const gpuc_tensor *tensor, const char *path) {
    if (!tensor)
        return fail_propagated();
    if (tensor == GPUC_NONE || !path)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: %s", caller,
                    path ? "the tensor is GPUC_NONE" : "the path is NULL");
    return GPUC_OK;
}
