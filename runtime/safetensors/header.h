// Reading a header, none of which is trusted. Messages leave out the file's name.
#ifndef RUNTIME_SAFETENSORS_HEADER_H
#define RUNTIME_SAFETENSORS_HEADER_H

#include "runtime/safetensors/format.h"

// Its strings belong to the header's JSON.
typedef struct stored_tensor {
    const char *name, *type_name;
    gpuc_dtype dtype; // GPUC_DTYPE_AUTO for a type that gpuc lacks
    gpuc_shape shape; // the rank may be past GPUC_MAX_RANK
    uint64_t begin, end;
} stored_tensor;

// Starts zeroed. Once it is read, each tensor's bytes lie within the data, and are as many as its shape needs.
typedef struct stored_header {
    json_t *json;
    const json_t *metadata; // of strings, or NULL
    stored_tensor *tensors; // in the header's order
    size_t count;
    const unsigned char *data;
} stored_header;

// The header must be freed even if this fails.
gpuc_status header_read(const void *bytes, size_t size, stored_header *header);
void header_free(stored_header *header);

// A shape from a JSON array of whole numbers that are not negative.
bool header_read_shape(const json_t *sizes, gpuc_shape *shape);

#endif
