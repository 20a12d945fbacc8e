// What the examples share: their arguments, opening the devices, a clock, seeded numbers, and the verdict on a result.
#ifndef EXAMPLES_DEMO_H
#define EXAMPLES_DEMO_H

#include <gpuc.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// A failure flows through later calls as NULL, so one test at the end of a chain finds it.
static inline void require(bool succeeded) {
    if (!succeeded) {
        fprintf(stderr, "%s\n", gpuc_last_error()->message);
        exit(EXIT_FAILURE);
    }
}

static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count, size);
    if (!memory) {
        fprintf(stderr, "out of memory for %zu items of %zu bytes\n", count, size);
        exit(EXIT_FAILURE);
    }
    return memory;
}

static inline int count_argument(const char *text, int fewest, int most) {
    char *end;
    long count = strtol(text, &end, 10);
    if (end == text || *end != '\0' || count < fewest || count > most) {
        fprintf(stderr, "'%s' is not a number from %d to %d\n", text, fewest, most);
        exit(2);
    }
    return (int)count;
}

// The example's only argument, or `fallback` if it has none.
static inline int size_argument(int argc, char **argv, int fallback, int most) {
    if (argc > 2) {
        fprintf(stderr, "Usage: %s [SIZE]\n", argv[0]);
        exit(2);
    }
    return argc > 1 ? count_argument(argv[1], 1, most) : fallback;
}

// Where an example that draws is to save its picture. One more argument may follow, which `optional` names.
static inline const char *picture_argument(int argc, char **argv, const char *optional) {
    const char *extension = argc > 1 ? strrchr(argv[1], '.') : NULL;
    if (argc > 3 || !extension || strcmp(extension, ".png") != 0) {
        fprintf(stderr, "Usage: %s OUT.png [%s]\n", argv[0], optional);
        exit(2);
    }
    return argv[1];
}

static inline void save_picture(gpuc_tensor *picture, const char *path) {
    require(gpuc_save_png(picture, path) == GPUC_OK);
    printf("Drew %s on %s\n", path, gpuc_device(gpuc_tensor_context(picture))->name);
}

enum {
    MAX_DEVICES = 2
};

typedef struct device_set {
    gpuc_context *contexts[MAX_DEVICES];
    int count;
} device_set;

static inline void add_device(device_set *set, gpuc_context *context) {
    require(context != NULL);
    const gpuc_device_info *device = gpuc_device(context);
    const char *kind = device->kind == GPUC_DEVICE_CPU        ? "native code"
                       : device->kind == GPUC_DEVICE_SOFTWARE ? "a software Vulkan driver that runs on the processor"
                                                              : "a GPU";
    printf("  %-9s %s, %s\n", device->id, device->name, kind);
    set->contexts[set->count++] = context;
}

// The device that GPUC_DEVICE names, or else the processor and the best of Vulkan's, if there are any.
static inline device_set open_devices(const char *title) {
    printf("%s\n", title);
    device_set set = {0};
    const char *named = getenv("GPUC_DEVICE");
    if (named && *named) {
        add_device(&set, gpuc_open(named));
        return set;
    }
    add_device(&set, gpuc_open("cpu"));
    gpuc_context *vulkan = gpuc_open("vulkan");
    if (vulkan || gpuc_last_error()->code != GPUC_ERROR_VULKAN_NOT_SUPPORTED)
        add_device(&set, vulkan);
    return set;
}

static inline void close_devices(device_set set) {
    for (int i = 0; i < set.count; i++)
        gpuc_close(set.contexts[i]);
}

// Begins a line of the report. `gpu` is NULL for plain C.
static inline void label(const char *name, const gpuc_context *gpu) {
    printf("    %-12s %-9s", name, gpu ? gpuc_device(gpu)->id : "");
}

static inline double now_ms(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// Numbers in [0, 1) for free(), the same on every machine.
static inline float *seeded_floats(size_t count, uint64_t seed) {
    float *numbers = allocate(count, sizeof(float));
    for (size_t i = 0; i < count; i++) {
        seed = seed * 6364136223846793005U + 1442695040888963407U;
        numbers[i] = (float)(seed >> 40) * 0x1p-24F;
    }
    return numbers;
}

// The larger of two errors. Unlike fmax(), it keeps a NaN.
static inline double worse(double error, double other) {
    return isnan(error) || error > other ? error : other;
}

// Ends a line of the report, and returns whether the error is small enough. NaN is not.
static inline bool verdict(double error, double tolerance) {
    bool passed = error <= tolerance;
    printf("error %.1e  %s\n", error, passed ? "ok" : "FAILED");
    return passed;
}

#endif
