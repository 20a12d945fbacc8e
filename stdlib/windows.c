#include "stdlib/windows.h"

window make_window(const int64_t taps[2], const int64_t stride[2], const int64_t dilation[2], const int64_t pad[4]) {
    return (window){
        .down = {"height", taps[0], or_default(stride[0], 1), or_default(dilation[0], 1), pad[0], pad[2]},
        .across = {"width", taps[1], or_default(stride[1], 1), or_default(dilation[1], 1), pad[1], pad[3]},
    };
}

int64_t reach_of(slide along) {
    return (along.taps - 1) * along.dilation + 1;
}

gpuc_status check_slide(slide along) {
    const struct {
        const char *name;
        int64_t value, least;
    } numbers[] = {
        {"window", along.taps, 1},    {"stride", along.stride, 1}, {"dilation", along.dilation, 1},
        {"padding", along.before, 0}, {"padding", along.after, 0},
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        if (numbers[i].value < numbers[i].least || numbers[i].value > MAX_EXTENT)
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "the %s along the %s is %lld; it must be from %lld to 2^30",
                        numbers[i].name, along.axis, (long long)numbers[i].value, (long long)numbers[i].least);
    return GPUC_OK;
}

gpuc_status count_places(const gpuc_tensor *x, slide along, bool ceil_mode, int64_t *size) {
    gpuc_status status = check_slide(along);
    if (status != GPUC_OK)
        return status;
    if (*size > MAX_EXTENT - along.before - along.after || reach_of(along) > MAX_EXTENT)
        return fail(GPUC_ERROR_UNSUPPORTED, "x is %s, and its padded %s or the window's is past the limit of 2^30",
                    SHAPE_OF(x), along.axis);
    int64_t padded = along.before + *size + along.after;
    int64_t travel = padded - reach_of(along) + (ceil_mode ? along.stride - 1 : 0);
    if (travel < 0)
        return fail(GPUC_ERROR_INVALID_SHAPE, "x is %s, whose %s is %lld with padding, but the window spans %lld",
                    SHAPE_OF(x), along.axis, (long long)padded, (long long)reach_of(along));
    int64_t last = travel / along.stride;
    *size = ceil_mode && last * along.stride >= along.before + *size ? last : last + 1;
    return GPUC_OK;
}

gpuc_status check_pool_padding(slide along) {
    int64_t wider = along.before > along.after ? along.before : along.after;
    if (wider < reach_of(along))
        return GPUC_OK;
    return fail(GPUC_ERROR_INVALID_ARGUMENT,
                "the padding along the %s is %lld and the window spans %lld, so a window could hold only padding",
                along.axis, (long long)wider, (long long)reach_of(along));
}

bool slide_window(const gpuc_tensor *x, window moves, bool ceil_mode, gpuc_shape *shape) {
    return count_places(x, moves.down, ceil_mode, &shape->sizes[2]) == GPUC_OK &&
           count_places(x, moves.across, ceil_mode, &shape->sizes[3]) == GPUC_OK;
}

gpuc_tensor *to_channels_first(gpuc_tensor *x, bool channels_last) {
    if (gpuc_tensor_shape(x).rank != 4)
        return REFUSE(GPUC_ERROR_INVALID_SHAPE, "x is %s; it must be %s", SHAPE_OF(x),
                      channels_last ? "[N, H, W, C]" : "[N, C, H, W]");
    return channels_last ? permuted(x, GPUC_AXES(0, 3, 1, 2)) : x;
}

gpuc_tensor *from_channels_first(gpuc_tensor *result, bool channels_last) {
    return channels_last ? permuted(result, GPUC_AXES(0, 2, 3, 1)) : result;
}

// ---- Kernels that treat each channel alone

gpuc_tensor *call_on_channels(kernel_name kernel, gpuc_dtype result_type, gpuc_shape shape, gpuc_value *arguments,
                              size_t count) {
    gpuc_tensor *images = arguments->as.tensor;
    if (!images)
        return NULL;
    const int64_t *sizes = shape.sizes;
    bool is_inner = sizes[1] > 1 && gpuc_tensor_strides(images)[1] == 1;
    gpuc_tensor *planes = with_axes_swapped(with_new_axis(images, 4), 1, is_inner ? 4 : 1);
    gpuc_shape made = GPUC_SHAPE(sizes[0], is_inner ? 1 : sizes[1], sizes[2], sizes[3], is_inner ? sizes[1] : 1);
    *arguments = GPUC_VALUE(planes);
    gpuc_tensor *result = call_layer(kernel, GPUC_NONE, result_type, &made, arguments, count);
    return reshaped(with_axes_swapped(result, 1, is_inner ? 4 : 1), shape);
}
