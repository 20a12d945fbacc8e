// The window that a node's attributes slide over one, two or three sides.
#ifndef STDLIB_ONNX_WINDOWS_H
#define STDLIB_ONNX_WINDOWS_H

#include "stdlib/onnx/layers.h"
#include "stdlib/windows.h"

#define WINDOW_ATTRIBUTES "auto_pad=NOTSET|VALID|SAME_UPPER|SAME_LOWER dilations pads strides "
#define CONV_ATTRIBUTES WINDOW_ATTRIBUTES "group kernel_shape"

enum {
    MAX_SIDES = 3
};

// In the order of WINDOW_ATTRIBUTES.
typedef enum auto_pad {
    PAD_AS_GIVEN,
    PAD_VALID,
    PAD_SAME_UPPER,
    PAD_SAME_LOWER,
} auto_pad;

// The sides that an input has are the last ones here. The others have one element and one tap.
typedef struct windows {
    int first;
    int64_t sizes[MAX_SIDES];
    int64_t extra[MAX_SIDES]; // at the end of a transposed convolution's result
    slide along[MAX_SIDES];
    auto_pad padding;
    bool ceil_mode, count_padding;
} windows;

// The lists of an operator's options.
#define FOR_IMAGES(w, field) (w).along[1].field, (w).along[2].field
#define FOR_VOLUMES(w, field) (w).along[0].field, FOR_IMAGES(w, field)
#define MOVES(w, each) \
    .stride = {each(w, stride)}, .dilation = {each(w, dilation)}, .pad = {each(w, before), each(w, after)}

// Reads `lists` numbers for each side, if the attribute is there.
bool onnx_read_sides(onnx_node *node, const char *name, int first, size_t lists, int64_t (*numbers)[MAX_SIDES]);

// For a window of `taps` over one to three `sizes`. Padding that the node leaves to a rule is still 0.
bool onnx_read_window_moves(onnx_node *node, gpuc_shape sizes, gpuc_shape taps, windows *found);

// The same for x [N, C, ...]. `w` gives the window's size, or is GPUC_NONE.
bool onnx_read_windows(onnx_node *node, const gpuc_tensor *x, const gpuc_tensor *w, windows *found);

// Gives each end half. The rule says which of them gets an odd one.
void onnx_share_padding(slide *along, int64_t total, auto_pad padding);

// onnx_read_windows(), with the padding that gives one window for each stride, if the node asks for that.
bool onnx_read_padded_windows(onnx_node *node, const gpuc_tensor *x, const gpuc_tensor *w, windows *found);

// A sequence is an image of one row.
gpuc_tensor *onnx_as_images(gpuc_tensor *x);

gpuc_tensor *onnx_from_images(gpuc_tensor *result, const windows *moves);

// The convolution that the attributes describe, in map_convolutions.c.
gpuc_tensor *onnx_convolve(onnx_node *node, gpuc_tensor *x, gpuc_tensor *w, gpuc_tensor *bias);

#endif
