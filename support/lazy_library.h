// A shared library that is loaded at its first use, so that a program which reads no such files runs without it.
#ifndef SUPPORT_LAZY_LIBRARY_H
#define SUPPORT_LAZY_LIBRARY_H

#include <gpuc.h>

// A client lists the functions once, and makes of that list both a struct of pointers and a table of these.
typedef struct lazy_function {
    const char *name;
    void *pointer; // where its address goes
} lazy_function;

#define LAZY_POINTER(name) __typeof__(name) *(name);

#define LAZY_QUOTE(word) #word
#define LAZY_STRING(macro) LAZY_QUOTE(macro)

typedef struct lazy_library {
    const char *format, *project; // for messages
    const char *file;             // of the version whose headers gpuc was built with
    const lazy_function *functions;
    size_t function_count;
    bool is_loaded;
} lazy_library;

// Fills in the library's pointers, unless that is done. Any thread may call it.
gpuc_status lazy_library_load(lazy_library *library);

#endif
