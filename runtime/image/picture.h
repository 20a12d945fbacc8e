// Pixels on the host, and the codecs that read and write them. Their messages leave out the file's name.
#ifndef RUNTIME_IMAGE_PICTURE_H
#define RUNTIME_IMAGE_PICTURE_H

#include "support/reader.h"
#include "support/text.h"

enum {
    MAX_PICTURE_PIXELS = 1 << 28
};

// Rows from the top down, with no gaps between them.
typedef struct picture {
    size_t height, width, channels;
    unsigned char *bytes; // for memory_free(), also after a failure
    int orientation;      // EXIF's code for how the rows are to be shown; 0 if the file has none
} picture;

// Both take a picture whose sizes are set, and refuse one that is past the limit.
gpuc_status picture_check_size(const picture *image);
gpuc_status picture_allocate(picture *image);

// The orientation that an EXIF block gives, from 1 to 8, or else 0. The block begins with its TIFF header.
int exif_orientation(reader block);

// Mirrors and turns the pixels as their orientation says.
gpuc_status picture_set_upright(picture *image);

gpuc_status decode_png(reader file, picture *image);
gpuc_status encode_png(const picture *image, text *file);
gpuc_status decode_jpeg(reader file, picture *image);

#endif
