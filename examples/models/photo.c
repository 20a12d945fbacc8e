#include "photo.h"

extern const char embedded_example_photo[];

photo_recipe read_photo_recipe(const checkpoint *files) {
    expect_setting(files, "pretrained_cfg.interpolation", "\"bicubic\"");
    expect_setting(files, "pretrained_cfg.crop_mode", "\"center\"");
    photo_recipe recipe = {.side = whole_setting(files, "pretrained_cfg.input_size.1", 1, 4096),
                           .crop = real_setting(files, "pretrained_cfg.crop_pct", 0.1, 1)};
    for (int colour = 0; colour < 3; colour++) {
        recipe.mean[colour] = (float)real_setting(files, named("pretrained_cfg.mean.%d", colour).text, 0, 1);
        recipe.deviation[colour] = (float)real_setting(files, named("pretrained_cfg.std.%d", colour).text, 1e-3, 1);
    }
    return recipe;
}

static gpuc_kernel *photo_kernel(gpuc_context *gpu, const char *which) {
    return gpuc_create_kernel_with(gpu, embedded_example_photo,
                                   GPUC_OPTIONS(gpuc_kernel_options, .name = which, .file = "photo.gpuc"));
}

// A view with three channels: grey is repeated, and alpha is left out.
static gpuc_tensor *as_colour(gpuc_tensor *photo) {
    const gpuc_shape shape = gpuc_tensor_shape(photo);
    return gpuc_slice(photo, GPUC_SHAPE(0, 0, 0), GPUC_SHAPE(shape.sizes[0], shape.sizes[1], 3),
                      GPUC_SHAPE(1, 1, shape.sizes[2] >= 3));
}

// Scales the first axis as the shorter side is scaled, keeps its middle, and makes it the second axis.
static gpuc_tensor *resize_and_turn(gpuc_kernel *resize, const photo_recipe *recipe, gpuc_tensor *x, int64_t shorter) {
    int64_t size = (int64_t)(recipe->side / recipe->crop) * gpuc_tensor_shape(x).sizes[0] / shorter;
    int64_t first = llrint((double)(size - recipe->side) / 2); // halves go to even, as in Python
    return gpuc_transpose(gpuc_call(resize, x, size, first, recipe->side), 0, 1);
}

gpuc_tensor *prepare_photo(const photo_recipe *recipe, gpuc_tensor *photo) {
    gpuc_context *gpu = gpuc_tensor_context(photo);
    gpuc_kernel *resize = photo_kernel(gpu, "resize"), *normalise = photo_kernel(gpu, "normalise");
    gpuc_tensor *mean = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(3), recipe->mean);
    gpuc_tensor *deviation = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(3), recipe->deviation);
    const gpuc_shape shape = gpuc_tensor_shape(photo);
    int64_t shorter = shape.sizes[0] < shape.sizes[1] ? shape.sizes[0] : shape.sizes[1];

    gpuc_tensor *x = as_colour(photo);               // [H, W, 3]
    x = resize_and_turn(resize, recipe, x, shorter); // [W, side, 3]
    x = resize_and_turn(resize, recipe, x, shorter); // [side, side, 3]
    x = gpuc_call(normalise, x, mean, deviation);
    x = gpuc_permute(x, GPUC_AXES(2, 0, 1)); // [3, side, side]
    return gpuc_reshape(x, GPUC_SHAPE(1, 3, recipe->side, recipe->side));
}
