// Image files. The PNGs are put together here, with no help from libpng. The JPEGs in tests/images/ were written by
// Pillow, and are 32 by 16 pixels in four plain quarters.
#include "tests/samples.h"

#include "support/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// ---- A PNG writer

enum {
    WIDTH = 9,
    HEIGHT = 5,
    GREY = 0,
    RGB = 2,
    PALETTE = 3,
    GREY_ALPHA = 4,
    RGBA = 6,
};

typedef struct png_kind {
    int colour_type, depth;
    bool is_interlaced, has_transparency;
} png_kind;

static int stored_channels(png_kind kind) {
    return (int[]){[GREY] = 1, [RGB] = 3, [PALETTE] = 1, [GREY_ALPHA] = 2, [RGBA] = 4}[kind.colour_type];
}

// The first pixel is all zeros, which is the colour that is made transparent.
static unsigned stored_sample(png_kind kind, int y, int x, int channel) {
    return (unsigned)((y * WIDTH + x) * (7919 + 2 * channel * 1009)) % (1U << kind.depth);
}

static void add_big_endian(text *bytes, uint32_t number) {
    text_append(bytes, (unsigned char[]){number >> 24, number >> 16, number >> 8, number}, 4);
}

static void add_chunk(text *file, const char *type, const void *data, size_t size) {
    add_big_endian(file, (uint32_t)size);
    text_add(file, type);
    text_append(file, data, size);
    uint32_t crc = UINT32_MAX;
    for (size_t i = file->length - size - 4; i < file->length; i++) {
        crc ^= (unsigned char)file->data[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320 : 0);
    }
    add_big_endian(file, ~crc);
}

// A pass is its first column and row, and the steps between them.
static void add_pass(text *rows, png_kind kind, const int pass[4]) {
    for (int y = pass[1]; y < HEIGHT; y += pass[3]) {
        unsigned char row[1 + WIDTH * 8] = {0};
        int bits = 8;
        for (int x = pass[0]; x < WIDTH; x += pass[2])
            for (int channel = 0; channel < stored_channels(kind); channel++)
                for (int bit = kind.depth - 1; bit >= 0; bit--, bits++)
                    row[bits / 8] |= (stored_sample(kind, y, x, channel) >> bit & 1) << (7 - bits % 8);
        text_append(rows, row, (size_t)(bits + 7) / 8);
    }
}

// The rows go in one block that is not compressed.
static void add_pixels(text *file, png_kind kind) {
    static const int adam7[][4] = {{0, 0, 8, 8}, {4, 0, 8, 8}, {0, 4, 4, 8}, {2, 0, 4, 4},
                                   {0, 2, 2, 4}, {1, 0, 2, 2}, {0, 1, 1, 2}};
    text rows = {0}, stream = {0};
    for (int i = 0; i < (kind.is_interlaced ? 7 : 1); i++)
        add_pass(&rows, kind, kind.is_interlaced ? adam7[i] : (const int[]){0, 0, 1, 1});
    size_t size = rows.length;
    text_append(&stream, (unsigned char[]){0x78, 1, 1, size, size >> 8, ~size, ~size >> 8}, 7);
    text_append(&stream, rows.data, size);
    uint32_t low = 1, high = 0;
    for (size_t i = 0; i < size; i++) {
        low = (low + (unsigned char)rows.data[i]) % 65521;
        high = (high + low) % 65521;
    }
    add_big_endian(&stream, high << 16 | low);
    add_chunk(file, "IDAT", stream.data, stream.length);
    text_free(&rows);
    text_free(&stream);
}

static unsigned char palette_sample(unsigned index, int channel) {
    return (unsigned char)(index * 3 + 50 * (unsigned)channel);
}

// The header may claim a height of its own.
static const char *png_file(png_kind kind, uint32_t height) {
    text file = {0};
    text_add(&file, "\x89PNG\r\n\x1A\n");
    add_chunk(&file, "IHDR",
              (unsigned char[]){0, 0, 0, WIDTH, height >> 24, height >> 16, height >> 8, height, kind.depth,
                                kind.colour_type, 0, 0, kind.is_interlaced},
              13);
    unsigned char palette[3 * 256];
    for (unsigned i = 0; i < sizeof palette; i++)
        palette[i] = palette_sample(i / 3, (int)i % 3);
    if (kind.colour_type == PALETTE)
        add_chunk(&file, "PLTE", palette, 3U << kind.depth);
    if (kind.has_transparency)
        add_chunk(&file, "tRNS", (char[6]){0}, kind.colour_type == PALETTE ? 1 : 2 * (size_t)stored_channels(kind));
    add_pixels(&file, kind);
    add_chunk(&file, "IEND", NULL, 0);
    const char *path = test_file("picture.png", file.data, file.length);
    text_free(&file);
    return path;
}

static void check_png(png_kind kind) {
    int colours = kind.colour_type == PALETTE ? 3 : stored_channels(kind);
    double expected[HEIGHT * WIDTH * 4];
    size_t count = 0;
    for (int pixel = 0; pixel < HEIGHT * WIDTH; pixel++) {
        bool is_clear = true;
        for (int channel = 0; channel < colours; channel++) {
            unsigned stored = stored_sample(kind, pixel / WIDTH, pixel % WIDTH, channel % stored_channels(kind));
            is_clear &= stored == 0;
            expected[count++] = kind.colour_type == PALETTE ? palette_sample(stored, channel)
                                                            : round(stored * 255.0 / ((1 << kind.depth) - 1));
        }
        if (kind.has_transparency)
            expected[count++] = is_clear ? 0 : 255;
    }
    gpuc_tensor *image = gpuc_load_image(gpu, png_file(kind, HEIGHT));
    CHECK_THAT(gpuc_is_image(image) &&
                   CHECK_TYPE(image, GPUC_U8, GPUC_SHAPE(HEIGHT, WIDTH, colours + kind.has_transparency)) &&
                   CHECK_CLOSE(image, expected, count, 0),
               "colour type %d, depth %d", kind.colour_type, kind.depth);
}

CPU_TEST(every_kind_of_png_loads) {
    static const int kinds[][2] = {{GREY, 1},    {GREY, 2},       {GREY, 4},        {GREY, 8},    {GREY, 16},
                                   {PALETTE, 1}, {PALETTE, 2},    {PALETTE, 4},     {PALETTE, 8}, {RGB, 8},
                                   {RGB, 16},    {GREY_ALPHA, 8}, {GREY_ALPHA, 16}, {RGBA, 8},    {RGBA, 16}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        for (int options = 0; options < (kinds[i][0] < GREY_ALPHA ? 4 : 2); options++)
            check_png((png_kind){kinds[i][0], kinds[i][1], options & 1, options & 2});
}

// ---- JPEG

static const int quarters[4][3] = {{200, 30, 40}, {20, 180, 60}, {30, 50, 220}, {240, 230, 90}};

// `order` says which quarter is shown at the top left, the top right, the bottom left and the bottom right.
static void check_quarters(const char *path, int height, int channels, const char *order) {
    int width = 32 * 16 / height;
    gpuc_tensor *image = gpuc_load_image(gpu, path);
    unsigned char found[32 * 16 * 3];
    if (!CHECK_TYPE(image, GPUC_U8, GPUC_SHAPE(height, width, channels)) ||
        !CHECK_OK(gpuc_read(image, GPUC_U8, found, sizeof found)))
        return;
    int worst = 0;
    for (int i = 0; i < height * width * channels; i++) {
        int pixel = i / channels;
        int quarter = order[2 * (pixel / width >= height / 2) + (pixel % width >= width / 2)] - '0';
        int error = abs(found[i] - quarters[quarter][i % channels]);
        worst = error > worst ? error : worst;
    }
    CHECK_THAT(worst <= 2, "%s, in the order %s, is off by %d", path, order, worst);
}

CPU_TEST(every_kind_of_jpeg_loads) {
    check_quarters("tests/images/baseline.jpg", 16, 3, "0123");
    check_quarters("tests/images/progressive.jpg", 16, 3, "0123");
    check_quarters("tests/images/cmyk.jpg", 16, 3, "0123");
    check_quarters("tests/images/grey.jpg", 16, 1, "0123");
}

CPU_TEST(a_photo_is_turned_as_its_exif_says) {
    static const char *const orders[] = {"0123", "0123", "1032", "3210", "2301",
                                         "0213", "2031", "3120", "1302", "0123"};
    whole_file plain = contents_of("tests/images/baseline.jpg");
    for (int code = 0; code < (int)COUNT_OF(orders); code++) {
        const unsigned char little[] = {'I', 'I', 42, 0, 8, 0, 0, 0, 1, 0, 0x12, 1, 3, 0, 1, 0, 0, 0, code, 0, 0, 0};
        const unsigned char big[] = {'M', 'M', 0, 42, 0, 0, 0, 8, 0, 1, 1, 0x12, 0, 3, 0, 0, 0, 1, 0, code, 0, 0};
        text file = {0};
        text_append(&file, (unsigned char[]){0xFF, 0xD8, 0xFF, 0xE1, 0, 8 + sizeof big, 'E', 'x', 'i', 'f', 0, 0}, 12);
        text_append(&file, code % 2 ? little : big, sizeof big);
        text_append(&file, plain.bytes + 2, plain.size - 2);
        check_quarters(test_file("misnamed.png", file.data, file.length), code >= 5 && code <= 8 ? 32 : 16, 3,
                       orders[code]);
        text_free(&file);
    }
}

// ---- Failures

CPU_TEST(a_file_that_is_cut_short_or_damaged_is_refused) {
    const char *paths[] = {png_file((png_kind){.colour_type = RGB, .depth = 8}, HEIGHT), "tests/images/baseline.jpg",
                           "tests/images/progressive.jpg"};
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        whole_file whole = contents_of(paths[i]);
        for (size_t size = 8; size + 2 < whole.size; size += 17)
            CHECK_ERROR(!gpuc_load_image(gpu, test_file("cut", whole.bytes, size)), GPUC_ERROR_FILE_FORMAT,
                        "truncated");
        whole.bytes[i == 0 ? whole.size - 30 : 3] ^= 0x21;
        CHECK_ERROR(!gpuc_load_image(gpu, test_file("bad", whole.bytes, whole.size)), GPUC_ERROR_FILE_FORMAT,
                    "damaged");
    }
    CHECK_ERROR(!gpuc_load_image(gpu, png_file((png_kind){.colour_type = RGB, .depth = 8}, 1 << 30)),
                GPUC_ERROR_UNSUPPORTED, "9 by 1073741824 pixels, and the limit is 268435456");
    CHECK_ERROR(!gpuc_load_image(gpu, test_file("a.png", "GIF89a", 6)), GPUC_ERROR_FILE_FORMAT, "neither PNG nor JPEG");
    CHECK_ERROR(!gpuc_load_image(gpu, test_file("a.png", "", 0)), GPUC_ERROR_FILE_FORMAT, "a.png: the file is empty");
    CHECK_ERROR(!gpuc_load_image(gpu, "absent.png"), GPUC_ERROR_IO, "cannot read absent.png");
}

// ---- Saving

static gpuc_tensor *saved_and_loaded(gpuc_tensor *tensor, gpuc_shape shape) {
    CHECK_OK(gpuc_save_png(gpuc_view(tensor, shape, NULL, 0), test_path("saved.png")));
    return gpuc_load_image(gpu, test_path("saved.png"));
}

TEST(a_png_takes_bytes_as_they_are_and_floats_from_0_to_1) {
    gpuc_tensor *bytes = VECTOR(GPUC_U8, uint8_t, 0, 1, 2, 3, 4, 5, 250, 251, 252, 253, 254, 255);
    for (int channels = 1; channels <= 4; channels++) {
        gpuc_tensor *loaded = saved_and_loaded(bytes, GPUC_SHAPE(1, 12 / channels, 1, channels));
        CHECK_TYPE(loaded, GPUC_U8, GPUC_SHAPE(12 / channels, 1, channels));
        CHECK_VALUES(loaded, 0, 1, 2, 3, 4, 5, 250, 251, 252, 253, 254, 255);
    }
    CHECK_VALUES(saved_and_loaded(FLOATS(-1, 0.25F, 0.5F, 1, INFINITY, NAN), GPUC_SHAPE(2, 3)), 0, 64, 128, 255, 255,
                 0);
    CHECK_VALUES(saved_and_loaded(VECTOR(GPUC_BOOL, bool, true, false), GPUC_SHAPE(1, 2)), 255, 0);
    CHECK_VALUES(saved_and_loaded(VECTOR(GPUC_I32, int32_t, 1, 255), GPUC_SHAPE(1, 2)), 1, 255);
}

CPU_TEST(a_save_that_fails_leaves_the_old_file) {
    const char *path = test_file("old.png", "old", 3);
    CHECK_ERROR(gpuc_save_png(FLOATS(1, 2), path), GPUC_ERROR_INVALID_SHAPE, "the tensor is [2]");
    CHECK_ERROR(gpuc_save_png(counting(GPUC_SHAPE(2, 2, 5)), path), GPUC_ERROR_INVALID_SHAPE, "1 to 4 channels");
    CHECK_ERROR(gpuc_save_png(gpuc_view(VECTOR(GPUC_I32, int32_t, 1, 256), GPUC_SHAPE(1, 2), NULL, 0), path),
                GPUC_ERROR_INVALID_ARGUMENT, "element 1 is 256");
    CHECK(strcmp(run_command("cat %s", path).out, "old") == 0);
}

// The loader finds the broken file first, as it would fail to find any on a machine without the library.
CPU_TEST(only_image_files_need_the_codecs) {
    const char *path = png_file((png_kind){.colour_type = GREY, .depth = 8}, HEIGHT);
    test_file("libpng16.so.16", "", 0);
    command_result result = run_command("LD_LIBRARY_PATH=%s $GPUC_BUILD/gpuc run -e x %s", test_path(""), path);
    CHECK_THAT(result.status == 1 && strstr(result.err, "PNG files need libpng"), "%s", result.err);
}
