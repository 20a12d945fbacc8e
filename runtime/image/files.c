// Image files to tensors and back.
#include "runtime/image/picture.h"
#include "runtime/tensor_file.h"
#include "support/dtype.h"
#include "support/file.h"
#include "support/memory.h"

#include <math.h>

// ---- Loading

// A file is known by its first bytes, as a photo from the web often has the wrong extension.
static gpuc_status decode(reader file, picture *image) {
    reader start = file;
    if (reader_accept(&start, "\x89PNG"))
        return decode_png(file, image);
    if (reader_accept(&start, "\xFF\xD8\xFF"))
        return decode_jpeg(file, image);
    return fail(GPUC_ERROR_FILE_FORMAT, "%s",
                file.left == 0 ? "the file is empty" : "it holds neither PNG nor JPEG data; convert it to one of them");
}

static gpuc_tensor *load_bytes(gpuc_context *context, unsigned char *bytes, size_t size) {
    picture image = {0};
    gpuc_tensor *marked = NULL;
    if (decode(reader_over(bytes, size), &image) == GPUC_OK && picture_set_upright(&image) == GPUC_OK) {
        gpuc_shape shape = GPUC_SHAPE((int64_t)image.height, (int64_t)image.width, (int64_t)image.channels);
        gpuc_tensor *plain = gpuc_from_host(context, GPUC_U8, shape, image.bytes);
        marked = gpuc_as_image(plain);
        gpuc_release(plain);
    }
    memory_free(image.bytes);
    return marked;
}

gpuc_tensor *gpuc_load_image(gpuc_context *context, const char *path) {
    return load_tensor_file("gpuc_load_image", context, path, load_bytes);
}

// ---- Saving

static gpuc_status describe_picture(const gpuc_tensor *tensor, picture *image) {
    gpuc_shape shape = gpuc_tensor_shape(tensor);
    int first = shape.rank == 4 && shape.sizes[0] == 1;
    int64_t channels = shape.rank == 2 ? 1 : shape.sizes[first + 2];
    if (shape.rank < 2 || shape.rank > first + 3 || channels > 4 || gpuc_tensor_count(tensor) == 0) {
        fail(GPUC_ERROR_INVALID_SHAPE,
             "a PNG holds [height, width] or [height, width, 1 to 4 channels], and the tensor is %s",
             shape_text(shape).chars);
        return GPUC_ERROR_INVALID_SHAPE;
    }
    *image = (picture){
        .height = (size_t)shape.sizes[first], .width = (size_t)shape.sizes[first + 1], .channels = (size_t)channels};
    return picture_allocate(image);
}

// Floats run from 0 to 1 and are clamped, as on a canvas, with NaN giving 0. An integer has to fit as it is.
static gpuc_status quantise(const float *samples, size_t count, gpuc_dtype dtype, unsigned char *bytes) {
    bool is_integer = dtype_is_integer(dtype);
    for (size_t i = 0; i < count; i++) {
        if (is_integer && (samples[i] < 0 || samples[i] > 255))
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "a PNG holds integers from 0 to 255, and element %zu is %.9g", i,
                        samples[i]);
        bytes[i] = (unsigned char)(is_integer ? samples[i] : fmin(fmax(samples[i], 0), 1) * 255 + 0.5);
    }
    return GPUC_OK;
}

static gpuc_status read_samples(gpuc_tensor *tensor, unsigned char *bytes) {
    size_t count = gpuc_tensor_count(tensor);
    if (gpuc_tensor_dtype(tensor) == GPUC_U8)
        return gpuc_read(tensor, GPUC_U8, bytes, count);
    float *samples = memory_allocate(count, sizeof(float));
    gpuc_status status = samples ? gpuc_read(tensor, GPUC_F32, samples, count) : GPUC_ERROR_OUT_OF_MEMORY;
    if (status == GPUC_OK)
        status = quantise(samples, count, gpuc_tensor_dtype(tensor), bytes);
    memory_free(samples);
    return status;
}

gpuc_status gpuc_save_png(gpuc_tensor *tensor, const char *path) {
    picture image = {0};
    text file = {0};
    gpuc_status status = check_tensor_to_save("gpuc_save_png", tensor, path);
    if (status == GPUC_OK)
        status = describe_picture(tensor, &image);
    if (status == GPUC_OK)
        status = read_samples(tensor, image.bytes);
    if (status == GPUC_OK)
        status = encode_png(&image, &file);
    if (status == GPUC_OK)
        status = file_replace(path, &(file_piece){file.data, file.length}, 1, FILE_FOR_USER);
    text_free(&file);
    memory_free(image.bytes);
    return status;
}
