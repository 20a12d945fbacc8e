// A safetensors file is the length of its header in 8 bytes, the header, and then the tensors' bytes with no gaps. The
// header is JSON: {"x": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}, "__metadata__": {"key": "value"}}.
// docs/safetensors.md says what gpuc writes, which every later release must read.
#ifndef RUNTIME_SAFETENSORS_FORMAT_H
#define RUNTIME_SAFETENSORS_FORMAT_H

#include "support/text.h"

#include <jansson.h>

enum {
    LENGTH_BYTES = 8,
    // That is some 100,000 tensors. A parsed header takes many times its own size.
    MAX_HEADER_BYTES = 16 << 20,
};

#define METADATA "__metadata__"

// Each is followed by a tensor's name, to make a key of the metadata.
#define FORMAT_KEY "gpuc.format:"
#define IMAGE_KEY "gpuc.image:"
#define QUANTIZED_KEY "gpuc.quantized:"

// It follows a quantised tensor's name, to make that of its scales.
#define SCALES_SUFFIX ".scales"

// Jansson allocates for itself, as its hook is one for the whole process.
static inline gpuc_status fail_without_json_memory(void) {
    return fail(GPUC_ERROR_OUT_OF_MEMORY, "out of host memory for a safetensors header");
}

#endif
