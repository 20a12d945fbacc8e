// What the files that load a model share. A function here that is false or NULL has set the last error.
#ifndef STDLIB_ONNX_LOADER_H
#define STDLIB_ONNX_LOADER_H

#include "stdlib/onnx/model.h"
#include "stdlib/onnx/wire.h"

#include <string.h>

// ---- external.c

// Where tensors may keep their elements, and the file that one last did.
typedef struct external_files {
    const char *model_path; // NULL for a model that came as bytes
    const char *root;       // NULL unless the caller named one
    const char *location;
    file_view view;
} external_files;

// The `size` bytes of a tensor, which last until the next call.
const void *external_bytes(external_files *files, const Wire__Tensor *tensor, size_t size);
void external_close(external_files *files);

// ---- load.c

typedef struct onnx_loader {
    gpuc_onnx *model;
    const gpuc_onnx_options *options;
    Wire__Model *source;
    external_files files;
    arena scratch; // ends with the loading
    size_t steps;
} onnx_loader;

// Both last as long as the model.
void *loader_allocate(onnx_loader *loader, size_t count, size_t size);
const char *loader_copy(onnx_loader *loader, const char *string);

// Notes something that the model needs and gpuc lacks. Loading goes on, so that one message can list it all.
bool loader_lacks(onnx_loader *loader, const char *format, ...) PRINTF_LIKE(2, 3);
bool loader_lacks_type(onnx_loader *loader, int64_t number);

// ---- build.c, rows.c, ports.c and weights.c

bool onnx_build(onnx_loader *loader);

// Finds what runs a node that has its inputs, outputs and attributes, and checks those against it.
bool onnx_choose_row(onnx_loader *loader, onnx_node *node);
gpuc_kernel *onnx_find_custom(const onnx_loader *loader, const char *domain, const char *name);

static inline bool onnx_is_own_domain(const char *domain) {
    return !domain || !*domain || strcmp(domain, "ai.onnx") == 0;
}

bool onnx_read_port(onnx_loader *loader, const Wire__Port *source, gpuc_onnx_port *port);

// Gives a slot its constant.
bool onnx_read_constant(onnx_loader *loader, const Wire__Tensor *source, onnx_slot *slot);

#endif
