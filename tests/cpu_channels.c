// Elements that are 2, 3 or 4 apart, as an image's are, which the C emitter moves with shuffles.
#include "tests/samples.h"

#include <string.h>

enum {
    PIXELS = 203
};

// Turns each pixel's channels round by one, and takes the channel's number from each.
static void check_channels(const char *type, gpuc_dtype dtype, int channels, const char *mover) {
    int count = PIXELS * channels;
    double *expected = test_memory((size_t)count, sizeof(double));
    uint8_t *bytes = test_memory((size_t)count + 1, 1);
    float *floats = test_memory((size_t)count + 1, sizeof(float));
    for (int i = 0; i <= count; i++)
        floats[i] = bytes[i] = (uint8_t)(4 + i * 37 % 251);
    const char *parts = "";
    for (int channel = 0; channel < channels; channel++) {
        parts =
            test_format("%s pixel[%d] = p[this.thread.x][%d] - %d;", parts, channel, (channel + 1) % channels, channel);
        for (int i = 0; i < PIXELS; i++)
            expected[i * channels + channel] = bytes[1 + i * channels + (channel + 1) % channels] - channel;
    }
    gpuc_kernel *kernel = gpuc_create_kernel(
        gpu, test_format("auto turn(%s p[n][]) shape(n) { float pixel[%d]; %s return pixel; }", type, channels, parts));
    gpuc_set_result_type(kernel, dtype);

    // The pixels start at an odd place, and end where the storage does.
    gpuc_tensor *all = gpuc_from_host(gpu, dtype, GPUC_SHAPE(count + 1), dtype == GPUC_U8 ? (void *)bytes : floats);
    gpuc_value pixels = GPUC_VALUE(gpuc_view(all, GPUC_SHAPE(PIXELS, channels), NULL, 1));
    CHECK_CLOSE(gpuc_invoke(kernel, &pixels, 1, NULL), expected, (size_t)count, 0);
    const char *launch = strstr(emitted(kernel, &pixels, 1, GPUC_CODE_C), "void launch_1");
    CHECK_THAT(launch && strstr(launch, mover) && !strstr(launch, "strided_"), "%d of %s: no %s", channels, type,
               mover);
    gpuc_destroy_kernel(kernel);
}

TEST(channels_of_bytes_and_floats_are_shuffled_into_place) {
    for (int channels = 2; channels <= 4; channels++) {
        check_channels("uint8_t", GPUC_U8, channels, channels == 4 ? "store_four_bytes" : "store_channels");
        check_channels("float", GPUC_F32, channels, "store_channels");
    }
}
