#include "resnet.h"

enum {
    STAGES = 4,
    STEM_CHANNELS = 64,
    MOST_BLOCKS = 100,
};

typedef struct architecture {
    const char *name;
    int blocks[STAGES], channels[STAGES];
} architecture;

static const architecture architectures[] = {
    {"resnet18", {2, 2, 2, 2}, {64, 128, 256, 512}},
    {"resnet34", {3, 4, 6, 3}, {64, 128, 256, 512}},
};

static architecture architecture_named(const checkpoint *files, const char *wanted) {
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++)
        if (strcmp(architectures[i].name, wanted) == 0)
            return architectures[i];
    stop("%s/config.json: the architecture is '%s', but must be resnet18 or resnet34", files->folder, wanted);
}

// As in timm, `model_args` overrides the sizes that the name stands for.
static architecture read_architecture(const checkpoint *files) {
    architecture sizes = architecture_named(files, text_setting(files, "architecture"));
    for (int stage = 0; stage < STAGES; stage++) {
        if (setting(files, "model_args.layers"))
            sizes.blocks[stage] = whole_setting(files, named("model_args.layers.%d", stage).text, 0, MOST_BLOCKS);
        if (setting(files, "model_args.channels"))
            sizes.channels[stage] = size_setting(files, named("model_args.channels.%d", stage).text);
    }
    return sizes;
}

static int64_t channels_of(const gpuc_tensor *x) {
    require(x != NULL);
    return gpuc_tensor_shape(x).sizes[1];
}

static gpuc_tensor *convolve(checkpoint *files, name at, gpuc_tensor *x, int channels, int size, int stride) {
    gpuc_tensor *w = load_weight(files, named("%s.weight", at.text), GPUC_SHAPE(channels, channels_of(x), size, size));
    int pad = size / 2;
    return gpuc_conv2d(x, w, GPUC_NONE, GPUC_CONV(.stride = {stride, stride}, .pad = {pad, pad, pad, pad}));
}

static gpuc_tensor *normalise(checkpoint *files, name at, gpuc_tensor *x) {
    gpuc_shape each_channel = GPUC_SHAPE(channels_of(x));
    gpuc_tensor *mean = load_weight(files, named("%s.running_mean", at.text), each_channel);
    gpuc_tensor *variance = load_weight(files, named("%s.running_var", at.text), each_channel);
    gpuc_tensor *scale = load_weight(files, named("%s.weight", at.text), each_channel);
    gpuc_tensor *bias = load_weight(files, named("%s.bias", at.text), each_channel);
    return gpuc_batch_norm(x, mean, variance, scale, bias, 1, 1e-5);
}

// Two convolutions, added to their input. The graph fuses each with all that follows it, up to the next.
static gpuc_tensor *residual_block(checkpoint *files, name at, gpuc_tensor *x, int channels, int stride) {
    gpuc_tensor *y = convolve(files, named("%s.conv1", at.text), x, channels, 3, stride);
    y = gpuc_relu(normalise(files, named("%s.bn1", at.text), y));
    y = convolve(files, named("%s.conv2", at.text), y, channels, 3, 1);
    y = normalise(files, named("%s.bn2", at.text), y);
    if (stride != 1 || channels != channels_of(x)) {
        x = convolve(files, named("%s.downsample.0", at.text), x, channels, 1, stride);
        x = normalise(files, named("%s.downsample.1", at.text), x);
    }
    return gpuc_relu(gpuc_add(y, x));
}

// The shapes are those of ResNet-18.
gpuc_tensor *resnet(checkpoint *files, gpuc_tensor *images) {
    architecture sizes = read_architecture(files);
    int classes = size_setting(files, "num_classes");

    gpuc_tensor *x = convolve(files, named("conv1"), images, STEM_CHANNELS, 7, 2); // [N, 64, 112, 112]
    x = gpuc_relu(normalise(files, named("bn1"), x));
    x = gpuc_max_pool2d(x, 3, 3, GPUC_POOL(.stride = {2, 2}, .pad = {1, 1, 1, 1})); // [N, 64, 56, 56]
    for (int stage = 0; stage < STAGES; stage++) {
        for (int block = 0; block < sizes.blocks[stage]; block++) {
            int stride = stage > 0 && block == 0 ? 2 : 1;
            x = residual_block(files, named("layer%d.%d", stage + 1, block), x, sizes.channels[stage], stride);
        }
    }
    x = gpuc_mean(x, GPUC_AXES(2, 3), NULL); // [N, 512], from [N, 512, 7, 7]

    gpuc_tensor *w = load_weight(files, named("fc.weight"), GPUC_SHAPE(classes, channels_of(x)));
    return gpuc_linear(x, w, load_weight(files, named("fc.bias"), GPUC_SHAPE(classes)));
}
