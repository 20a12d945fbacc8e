// Tensors whose elements lie in another file. A model comes from anywhere, so it may name only files that are in its
// own folder, or in the root that the caller names, once all links are followed. If the model is itself a link, the
// folder that it really lies in is its own too: that is how the Hugging Face cache stores one.
#include "stdlib/onnx/loader.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct path {
    char chars[PATH_MAX];
} path;

static path folder_of(const char *file) {
    path folder = {"."};
    const char *slash = strrchr(file, '/');
    if (slash)
        snprintf(folder.chars, sizeof folder.chars, "%.*s", slash == file ? 1 : (int)(slash - file), file);
    return folder;
}

// `file` has no links in it.
static bool lies_within(const char *file, const char *folder) {
    path real;
    if (!realpath(folder, real.chars))
        return false;
    size_t length = strcmp(real.chars, "/") == 0 ? 0 : strlen(real.chars);
    return strncmp(file, real.chars, length) == 0 && file[length] == '/';
}

static bool is_allowed(const external_files *files, const char *file) {
    path model;
    if (files->root && lies_within(file, files->root))
        return true;
    return files->model_path &&
           (lies_within(file, folder_of(files->model_path).chars) ||
            (realpath(files->model_path, model.chars) && lies_within(file, folder_of(model.chars).chars)));
}

static bool climbs(const char *location) {
    for (const char *dots = location; (dots = strstr(dots, "..")); dots++)
        if ((dots == location || dots[-1] == '/') && (dots[2] == '/' || dots[2] == '\0'))
            return true;
    return false;
}

static bool resolve(const external_files *files, const char *location, path *real) {
    if (!files->root && !files->model_path)
        return REJECT(GPUC_ERROR_INVALID_ARGUMENT, "a model that comes as bytes has no folder; set data_root");
    if (*location == '/' || climbs(location))
        return INCONSISTENT("that is outside the model's folder");
    path joined, folder = files->root ? (path){""} : folder_of(files->model_path);
    int length = snprintf(joined.chars, PATH_MAX, "%s/%s", files->root ? files->root : folder.chars, location);
    if (length >= PATH_MAX)
        return INCONSISTENT("that path is too long");
    if (!realpath(joined.chars, real->chars))
        return REJECT(GPUC_ERROR_IO, "cannot read %s: %s", joined.chars, strerror(errno));
    if (!is_allowed(files, real->chars))
        return INCONSISTENT("that leads outside the model's folder");
    struct stat found;
    return (stat(real->chars, &found) == 0 && S_ISREG(found.st_mode)) || INCONSISTENT("that is not a regular file");
}

void external_close(external_files *files) {
    file_view_close(&files->view);
    files->view = (file_view){0};
    files->location = NULL;
}

static bool open_location(external_files *files, const char *location) {
    if (files->location && strcmp(files->location, location) == 0)
        return true;
    external_close(files);
    path real;
    if (!resolve(files, location, &real) || file_view_open(real.chars, &files->view) != GPUC_OK ||
        !wire_check_download(files->view.bytes, files->view.size))
        return false;
    files->location = location;
    return true;
}

static const char *entry(const Wire__Tensor *tensor, const char *key) {
    for (size_t i = 0; i < tensor->n_external; i++)
        if (strcmp(tensor->external[i]->key, key) == 0)
            return tensor->external[i]->value;
    return NULL;
}

static bool read_number(const Wire__Tensor *tensor, const char *key, uint64_t *number) {
    const char *digits = entry(tensor, key);
    if (!digits)
        return true;
    if (!*digits || strlen(digits) > 18 || digits[strspn(digits, "0123456789")])
        return INCONSISTENT("its %s is '%s', which is no number of bytes", key, digits);
    *number = strtoull(digits, NULL, 10);
    return true;
}

static bool find_bytes(external_files *files, const Wire__Tensor *tensor, size_t size, uint64_t *offset) {
    uint64_t length = size;
    if (!read_number(tensor, "offset", offset) || !read_number(tensor, "length", &length) ||
        !open_location(files, entry(tensor, "location")))
        return false;
    if (length != size)
        return INCONSISTENT("its length is %" PRIu64 " bytes, but its shape needs %zu", length, size);
    if (*offset > files->view.size || size > files->view.size - *offset)
        return INCONSISTENT("that is truncated: it has %zu bytes, and the tensor ends at %" PRIu64, files->view.size,
                            *offset + size);
    return true;
}

const void *external_bytes(external_files *files, const Wire__Tensor *tensor, size_t size) {
    const char *location = entry(tensor, "location");
    uint64_t offset = 0;
    if (!location || !*location)
        fail(GPUC_ERROR_FILE_FORMAT, "its data is external, but has no location");
    else if (!find_bytes(files, tensor, size, &offset))
        fail(gpuc_last_error()->code, "its data is in '%s': %s", location, gpuc_last_error()->message);
    else
        return size > 0 ? (const char *)files->view.bytes + offset : "";
    return NULL;
}
