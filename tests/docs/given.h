// What the manual's fragments of C may take for granted. A page's .given file adds variables of its own.
#include <gpuc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static gpuc_context *gpu;

#define RANDOM(...) gpuc_random_uniform(gpu, GPUC_F32, GPUC_SHAPE(__VA_ARGS__), 0, 1)
#define KERNEL(source) gpuc_create_kernel(gpu, source)

// No call so far may have failed.
static inline void check(const char *place) {
    if (gpu)
        gpuc_sync(gpu);
    if (gpuc_last_error()->code == GPUC_OK)
        return;
    fprintf(stderr, "%s: %s\n", place, gpuc_last_error()->message);
    exit(1);
}

#define gpuc_close(context) (gpuc_close(context), gpu = NULL)
