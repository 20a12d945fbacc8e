// A codec's shared library is loaded at its first use, so that a program with no image files runs without it.
#ifndef RUNTIME_IMAGE_CODEC_LIBRARY_H
#define RUNTIME_IMAGE_CODEC_LIBRARY_H

#include <gpuc.h>

// A codec lists its functions once, and makes of that list both a struct of pointers and a table of these.
typedef struct codec_function {
    const char *name;
    void *pointer; // where its address goes
} codec_function;

#define CODEC_POINTER(name) __typeof__(name) *(name);

#define CODEC_QUOTE(word) #word
#define CODEC_STRING(macro) CODEC_QUOTE(macro)

typedef struct codec_library {
    const char *format, *project; // for messages
    const char *file;             // of the version whose headers gpuc was built with
    const codec_function *functions;
    size_t function_count;
    bool is_loaded;
} codec_library;

// Fills in the library's pointers, unless that is done. Any thread may call it.
gpuc_status codec_library_load(codec_library *library);

#endif
