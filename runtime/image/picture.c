#include "runtime/image/picture.h"

#include "support/memory.h"

#include <string.h>

gpuc_status picture_check_size(const picture *image) {
    if ((uint64_t)image->width * image->height > MAX_PICTURE_PIXELS)
        return fail(GPUC_ERROR_UNSUPPORTED, "it is %zu by %zu pixels, and the limit is %d pixels in all", image->width,
                    image->height, MAX_PICTURE_PIXELS);
    return GPUC_OK;
}

gpuc_status picture_allocate(picture *image) {
    gpuc_status status = picture_check_size(image);
    if (status != GPUC_OK)
        return status;
    image->bytes = memory_allocate(image->width * image->height, image->channels);
    return image->bytes ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
}

static uint32_t tiff_number(reader *input, size_t size, bool big_endian) {
    uint32_t number = (uint32_t)reader_unsigned(input, size);
    return big_endian ? __builtin_bswap32(number) >> (32 - 8 * size) : number;
}

// The header points to a directory of entries, each a tag, a type, a count and four bytes of value.
int exif_orientation(reader block) {
    enum {
        TIFF_MAGIC = 42,
        ORIENTATION_TAG = 0x112,
    };
    reader header = block;
    bool big_endian = reader_accept(&header, "MM");
    if ((!big_endian && !reader_accept(&header, "II")) || tiff_number(&header, 2, big_endian) != TIFF_MAGIC)
        return 0;
    reader_take(&block, tiff_number(&header, 4, big_endian), 1);
    for (uint32_t entries = tiff_number(&block, 2, big_endian); entries > 0 && !block.failed; entries--) {
        uint32_t tag = tiff_number(&block, 2, big_endian);
        reader_take(&block, 6, 1);
        uint32_t value = tiff_number(&block, 2, big_endian);
        reader_take(&block, 2, 1);
        if (tag == ORIENTATION_TAG)
            return value <= 8 ? (int)value : 0;
    }
    return 0;
}

gpuc_status picture_set_upright(picture *image) {
    // Whether a shown row is a stored column, and whether the stored rows and the stored columns run backwards.
    static const struct {
        bool transposed, rows_reversed, columns_reversed;
    } orientations[] = {
        [2] = {false, false, true}, [3] = {false, true, true}, [4] = {false, true, false}, [5] = {true, false, false},
        [6] = {true, true, false},  [7] = {true, true, true},  [8] = {true, false, true},
    };
    if (image->orientation <= 1)
        return GPUC_OK;
    bool transposed = orientations[image->orientation].transposed;
    picture shown = {.height = transposed ? image->width : image->height,
                     .width = transposed ? image->height : image->width,
                     .channels = image->channels};
    gpuc_status status = picture_allocate(&shown);
    if (status != GPUC_OK)
        return status;
    for (size_t y = 0; y < image->height; y++) {
        size_t row = orientations[image->orientation].rows_reversed ? image->height - 1 - y : y;
        for (size_t x = 0; x < image->width; x++) {
            size_t column = orientations[image->orientation].columns_reversed ? image->width - 1 - x : x;
            memcpy(shown.bytes + (transposed ? x * shown.width + y : y * shown.width + x) * shown.channels,
                   image->bytes + (row * image->width + column) * shown.channels, shown.channels);
        }
    }
    memory_free(image->bytes);
    *image = shown;
    return GPUC_OK;
}
