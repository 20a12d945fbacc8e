// JPEG through libjpeg-turbo, which reports a failure by a long jump, and which has an allocator of its own.
#include "runtime/image/picture.h"
#include "support/lazy_library.h"
#include "support/memory.h"

#include <setjmp.h>
#include <stdio.h> // jpeglib.h needs FILE

#include <jpeglib.h>

#include <jerror.h>

// clang-format off
#define LIBJPEG_FUNCTIONS(F)                                                                                   \
    F(jpeg_std_error) F(jpeg_CreateDecompress) F(jpeg_mem_src) F(jpeg_save_markers) F(jpeg_read_header)        \
    F(jpeg_start_decompress) F(jpeg_read_scanlines) F(jpeg_destroy_decompress)
// clang-format on

static struct { LIBJPEG_FUNCTIONS(LAZY_POINTER) } libjpeg;

#define FUNCTION_ROW(name) {#name, &libjpeg.name},
static const lazy_function functions[] = {LIBJPEG_FUNCTIONS(FUNCTION_ROW)};

static lazy_library library = {
    .format = "JPEG",
    .project = "libjpeg-turbo",
    .file = JPEG_LIB_VERSION < 70   ? "libjpeg.so.62"
            : JPEG_LIB_VERSION < 80 ? "libjpeg.so.7"
            : JPEG_LIB_VERSION < 90 ? "libjpeg.so.8"
                                    : "libjpeg.so.9",
    .functions = functions,
    .function_count = COUNT_OF(functions),
};

enum {
    EXIF_MARKER = JPEG_APP0 + 1,
    MAX_SCANS = 500, // encoders write about ten, and each costs a pass over the whole picture
};

typedef struct session {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    struct jpeg_progress_mgr progress;
    jmp_buf escape;
    gpuc_status status;
} session;

static void on_error(j_common_ptr jpeg) {
    session *self = jpeg->client_data;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JWRN_JPEG_EOF)
        self->status = fail(GPUC_ERROR_FILE_FORMAT, "the file is truncated");
    else if (jpeg->err->msg_code == JERR_OUT_OF_MEMORY)
        self->status = fail(GPUC_ERROR_OUT_OF_MEMORY, "out of memory to decode it");
    else
        self->status = fail(GPUC_ERROR_FILE_FORMAT, "the JPEG data is damaged or of a rare kind: %s", message);
    longjmp(self->escape, 1);
}

// After most warnings the library would make up the missing pixels. These few are quirks of cameras, and lose nothing.
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

static void on_progress(j_common_ptr jpeg) {
    session *self = jpeg->client_data;
    if (self->jpeg.input_scan_number <= MAX_SCANS)
        return;
    self->status = fail(GPUC_ERROR_UNSUPPORTED, "it has more progressive scans than the limit of %d", MAX_SCANS);
    longjmp(self->escape, 1);
}

static int read_orientation(const session *self) {
    for (jpeg_saved_marker_ptr marker = self->jpeg.marker_list; marker; marker = marker->next) {
        reader block = reader_over(marker->data, marker->data_length);
        if (reader_accept(&block, "Exif") && reader_take(&block, 2, 1))
            return exif_orientation(block);
    }
    return 0;
}

// Packs RGB over the four inks, in place. Adobe's files, which are nearly all of them, store how much paper shows.
static void inks_to_rgb(picture *image, bool stores_paper) {
    int flip = stores_paper ? 0 : 255;
    for (size_t pixel = 0; pixel < image->width * image->height; pixel++) {
        const unsigned char *inks = image->bytes + 4 * pixel;
        int white = inks[3] ^ flip;
        for (size_t channel = 0; channel < 3; channel++)
            image->bytes[3 * pixel + channel] = (unsigned char)(((inks[channel] ^ flip) * white + 127) / 255);
    }
    image->channels = 3;
}

static gpuc_status read_picture(session *self, reader file, picture *image) {
    struct jpeg_decompress_struct *jpeg = &self->jpeg;
    if (setjmp(self->escape))
        return self->status;
    libjpeg.jpeg_CreateDecompress(jpeg, JPEG_LIB_VERSION, sizeof *jpeg);
    jpeg->progress = &self->progress;
    libjpeg.jpeg_mem_src(jpeg, file.next, file.left);
    libjpeg.jpeg_save_markers(jpeg, EXIF_MARKER, 0xFFFF);
    libjpeg.jpeg_read_header(jpeg, TRUE);
    if (jpeg->out_color_space == JCS_UNKNOWN)
        return fail(GPUC_ERROR_UNSUPPORTED, "its %d channels are not grey, RGB or CMYK", jpeg->num_components);
    *image = (picture){.height = jpeg->image_height,
                       .width = jpeg->image_width,
                       .channels = (size_t)jpeg->num_components,
                       .orientation = read_orientation(self)};
    gpuc_status status = picture_allocate(image);
    if (status != GPUC_OK)
        return status;
    libjpeg.jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height) {
        JSAMPROW row = image->bytes + jpeg->output_scanline * image->width * image->channels;
        libjpeg.jpeg_read_scanlines(jpeg, &row, 1);
    }
    if (jpeg->out_color_space == JCS_CMYK)
        inks_to_rgb(image, jpeg->saw_Adobe_marker);
    return GPUC_OK;
}

gpuc_status decode_jpeg(reader file, picture *image) {
    gpuc_status status = lazy_library_load(&library);
    if (status != GPUC_OK)
        return status;
    session self = {.progress.progress_monitor = on_progress};
    self.jpeg.client_data = &self;
    self.jpeg.err = libjpeg.jpeg_std_error(&self.errors);
    self.errors.error_exit = on_error;
    self.errors.emit_message = on_message;
    status = read_picture(&self, file, image);
    libjpeg.jpeg_destroy_decompress(&self.jpeg);
    return status;
}
