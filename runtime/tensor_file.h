// What the loaders and savers of all file formats share. `caller` is the public function, for messages.
#ifndef RUNTIME_TENSOR_FILE_H
#define RUNTIME_TENSOR_FILE_H

#include <gpuc.h>

// Makes a tensor of a file's bytes, which it may change. Its messages leave out the file's name.
typedef gpuc_tensor *tensor_decoder(gpuc_context *context, unsigned char *bytes, size_t size);

gpuc_tensor *load_tensor_file(const char *caller, gpuc_context *context, const char *path, tensor_decoder *decode);
gpuc_status check_tensor_to_save(const char *caller, const gpuc_tensor *tensor, const char *path);

#endif
