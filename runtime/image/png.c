// PNG through libpng, which reports a failure by a long jump. The samples are taken as stored, with no gamma applied.
#include "runtime/image/picture.h"
#include "support/lazy_library.h"
#include "support/memory.h"

#include <png.h>
#include <setjmp.h>
#include <string.h>

// clang-format off
#define LIBPNG_FUNCTIONS(F)                                                                                    \
    F(png_create_info_struct) F(png_get_error_ptr) F(png_get_io_ptr) F(png_set_user_limits)                    \
    F(png_create_read_struct_2) F(png_set_read_fn) F(png_read_info) F(png_get_image_width)                     \
    F(png_get_image_height) F(png_get_channels) F(png_get_eXIf_1) F(png_set_expand) F(png_set_scale_16)        \
    F(png_set_interlace_handling) F(png_read_update_info) F(png_read_row) F(png_read_end)                      \
    F(png_destroy_read_struct) F(png_create_write_struct_2) F(png_set_write_fn) F(png_set_IHDR)                \
    F(png_write_info) F(png_write_row) F(png_write_end) F(png_destroy_write_struct)
// clang-format on

static struct { LIBPNG_FUNCTIONS(LAZY_POINTER) } libpng;

#define FUNCTION_ROW(name) {#name, &libpng.name},
static const lazy_function functions[] = {LIBPNG_FUNCTIONS(FUNCTION_ROW)};

static lazy_library library = {
    .format = "PNG",
    .project = "libpng",
    .file = "libpng16.so." LAZY_STRING(PNG_LIBPNG_VER_SONUM),
    .functions = functions,
    .function_count = COUNT_OF(functions),
};

typedef struct session {
    png_structp png;
    png_infop info;
    jmp_buf escape;
    bool lacked_memory;
    gpuc_status status;
} session;

static void on_error(png_structp png, const char *message) {
    session *self = libpng.png_get_error_ptr(png);
    self->status = self->lacked_memory ? GPUC_ERROR_OUT_OF_MEMORY
                                       : fail(GPUC_ERROR_FILE_FORMAT, "the PNG data is damaged: %s", message);
    longjmp(self->escape, 1);
}

// Warnings are about chunks that do not bear on the pixels.
static void on_warning(png_structp png, const char *message) {
    (void)png, (void)message;
}

static void *on_allocate(png_structp png, png_alloc_size_t size) {
    void *memory = memory_allocate(size, 1);
    session *self = libpng.png_get_error_ptr(png);
    if (!memory && self)
        self->lacked_memory = true;
    return memory;
}

static void on_free(png_structp png, void *memory) {
    (void)png;
    memory_free(memory);
}

// ---- Reading

static void on_read(png_structp png, unsigned char *out, size_t size) {
    const void *bytes = reader_take(libpng.png_get_io_ptr(png), size, 1);
    if (!bytes) {
        session *self = libpng.png_get_error_ptr(png);
        self->status = fail(GPUC_ERROR_FILE_FORMAT, "the file is truncated");
        longjmp(self->escape, 1);
    }
    memcpy(out, bytes, size);
}

static int read_orientation(const session *self) {
    png_uint_32 size;
    unsigned char *block;
    return libpng.png_get_eXIf_1(self->png, self->info, &size, &block) ? exif_orientation(reader_over(block, size)) : 0;
}

static gpuc_status read_picture(session *self, reader *file, picture *image) {
    if (setjmp(self->escape))
        return self->status;
    libpng.png_set_read_fn(self->png, file, on_read);
    libpng.png_set_user_limits(self->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); // ours is on the area
    libpng.png_read_info(self->png, self->info);
    image->width = libpng.png_get_image_width(self->png, self->info);
    image->height = libpng.png_get_image_height(self->png, self->info);
    gpuc_status status = picture_check_size(image); // before libpng makes room for rows
    if (status != GPUC_OK)
        return status;
    libpng.png_set_expand(self->png); // palettes, samples of under 8 bits, and a transparent colour
    libpng.png_set_scale_16(self->png);
    int passes = libpng.png_set_interlace_handling(self->png);
    libpng.png_read_update_info(self->png, self->info);
    image->channels = libpng.png_get_channels(self->png, self->info);
    status = picture_allocate(image);
    if (status != GPUC_OK)
        return status;
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < image->height; y++)
            libpng.png_read_row(self->png, image->bytes + y * image->width * image->channels, NULL);
    libpng.png_read_end(self->png, self->info);
    image->orientation = read_orientation(self);
    return GPUC_OK;
}

gpuc_status decode_png(reader file, picture *image) {
    gpuc_status status = lazy_library_load(&library);
    if (status != GPUC_OK)
        return status;
    session self = {0};
    self.png =
        libpng.png_create_read_struct_2(PNG_LIBPNG_VER_STRING, &self, on_error, on_warning, NULL, on_allocate, on_free);
    self.info = libpng.png_create_info_struct(self.png);
    status = self.info ? read_picture(&self, &file, image) : GPUC_ERROR_OUT_OF_MEMORY;
    libpng.png_destroy_read_struct(&self.png, &self.info, NULL);
    return self.lacked_memory ? GPUC_ERROR_OUT_OF_MEMORY : status; // libpng skips a chunk that it has no room for
}

// ---- Writing

static void on_write(png_structp png, unsigned char *bytes, size_t size) {
    text_append(libpng.png_get_io_ptr(png), bytes, size);
}

static void on_flush(png_structp png) {
    (void)png;
}

static gpuc_status write_picture(session *self, const picture *image, text *file) {
    static const int colour_types[] = {[1] = PNG_COLOR_TYPE_GRAY,
                                       [2] = PNG_COLOR_TYPE_GRAY_ALPHA,
                                       [3] = PNG_COLOR_TYPE_RGB,
                                       [4] = PNG_COLOR_TYPE_RGBA};
    if (setjmp(self->escape))
        return self->status;
    libpng.png_set_write_fn(self->png, file, on_write, on_flush);
    libpng.png_set_user_limits(self->png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
    libpng.png_set_IHDR(self->png, self->info, (png_uint_32)image->width, (png_uint_32)image->height, 8,
                        colour_types[image->channels], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                        PNG_FILTER_TYPE_DEFAULT);
    libpng.png_write_info(self->png, self->info);
    for (size_t y = 0; y < image->height; y++)
        libpng.png_write_row(self->png, image->bytes + y * image->width * image->channels);
    libpng.png_write_end(self->png, NULL);
    return file->failed ? GPUC_ERROR_OUT_OF_MEMORY : GPUC_OK;
}

gpuc_status encode_png(const picture *image, text *file) {
    gpuc_status status = lazy_library_load(&library);
    if (status != GPUC_OK)
        return status;
    session self = {0};
    self.png = libpng.png_create_write_struct_2(PNG_LIBPNG_VER_STRING, &self, on_error, on_warning, NULL, on_allocate,
                                                on_free);
    self.info = libpng.png_create_info_struct(self.png);
    status = self.info ? write_picture(&self, image, file) : GPUC_ERROR_OUT_OF_MEMORY;
    libpng.png_destroy_write_struct(&self.png, &self.info);
    return status;
}
