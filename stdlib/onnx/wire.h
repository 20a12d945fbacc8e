// ONNX's bytes as structs, through protobuf-c and onnx.proto.
#ifndef STDLIB_ONNX_WIRE_H
#define STDLIB_ONNX_WIRE_H

#include "support/arena.h"
#include "support/file.h"

#include <onnx.pb-c.h>

// The message lies in `pool`, and refers to `bytes`. NULL if they are not such a message.
void *wire_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size, arena *pool);

// Where a tensor's raw elements lie among the bytes that were unpacked. They are never copied.
file_piece wire_raw_bytes(const Wire__Tensor *tensor);

// Fails if the bytes are one of the things that a download leaves in place of a file, such as a Git LFS pointer.
bool wire_check_download(const void *bytes, size_t size);

#endif
