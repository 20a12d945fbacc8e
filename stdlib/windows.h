// The shape rule of a window that slides over images. Kernels see [N, C, H, W], and channels-last tensors reach them as
// views.
#ifndef STDLIB_WINDOWS_H
#define STDLIB_WINDOWS_H

#include "stdlib/layer.h"

// Kernels index with int. Under this limit, no sum of a position and a window's span can overflow.
#define MAX_EXTENT (INT64_C(1) << 30)

// How a window moves along one axis.
typedef struct slide {
    const char *axis;
    int64_t taps, stride, dilation, before, after;
} slide;

typedef struct window {
    slide down, across;
} window;

// A stride or a dilation of 0 means 1.
window make_window(const int64_t taps[2], const int64_t stride[2], const int64_t dilation[2], const int64_t pad[4]);

// What a kernel takes after its own parameters.
#define WINDOW_ARGUMENTS(moves)                                                                            \
    GPUC_VALUE((moves).down.stride), GPUC_VALUE((moves).across.stride), GPUC_VALUE((moves).down.dilation), \
        GPUC_VALUE((moves).across.dilation), GPUC_VALUE((moves).down.before), GPUC_VALUE((moves).across.before)

// Fails unless its numbers are in range, after which reach_of() cannot overflow.
gpuc_status check_slide(slide along);
int64_t reach_of(slide along);

// Replaces `*size`, a size of x, with the number of places that the window takes along it.
gpuc_status count_places(const gpuc_tensor *x, slide along, bool ceil_mode, int64_t *size);

// Fails if a window could hold only padding.
gpuc_status check_pool_padding(slide along);

// Turns the [N, C, H, W] shape of x into that of the result. `x` is for messages.
bool slide_window(const gpuc_tensor *x, window moves, bool ceil_mode, gpuc_shape *shape);

// The first refuses any rank but 4.
gpuc_tensor *to_channels_first(gpuc_tensor *x, bool channels_last);
gpuc_tensor *from_channels_first(gpuc_tensor *result, bool channels_last);

// call_layer() for a kernel that treats each channel of its first argument alone. The kernel sees those images and its
// result as [N, outer, H, W, inner]. One of the two is C and the other 1, so that the result is stored as the images
// are.
gpuc_tensor *call_on_channels(kernel_name kernel, gpuc_dtype result_type, gpuc_shape shape, gpuc_value *arguments,
                              size_t count);

#endif
