// Runs the GPU.js kernel in photo_filter.js over a PNG or JPEG photo, and saves the result as a PNG.
//
// Usage, from the root of the repository: photo_filter OUT.png [PHOTO]
#include "demo.h"

int main(int argc, char **argv) {
    const char *path = picture_argument(argc, argv, "PHOTO");
    gpuc_context *gpu = gpuc_open(NULL);
    gpuc_tensor *photo = gpuc_load_image(gpu, argc > 2 ? argv[2] : "examples/cat.jpg"); // [height, width, channels]
    gpuc_shape size = gpuc_tensor_shape(photo);
    require(photo != NULL);

    static const float sharpen[3][3] = {{0, -0.5F, 0}, {-0.5F, 3, -0.5F}, {0, -0.5F, 0}};
    gpuc_kernel *filter = gpuc_load_kernel(gpu, "examples/photo_filter.js", NULL);
    gpuc_set_output(filter, size.sizes[1], size.sizes[0]);
    save_picture(gpuc_call(filter, photo, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(3, 3), sharpen)), path);
    gpuc_close(gpu);
    return EXIT_SUCCESS;
}
