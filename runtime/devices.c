#include "runtime/devices.h"

#include "compiler/compiler.h"
#include "runtime/cpu/cpu.h"
#include "runtime/vulkan/settings.h"
#include "runtime/vulkan/vulkan.h"
#include "support/memory.h"
#include "support/text.h"

#include <stdlib.h>
#include <string.h>

// A machine without a working Vulkan has no Vulkan devices, and that is no error. A mistake in GPUC_VULKAN is one.
static gpuc_status visit_vulkan(void (*visit)(const gpuc_device_info *info, void *state), void *state) {
    unsigned settings;
    gpuc_status status = vulkan_read_settings(&settings);
    if (status != GPUC_OK)
        return status;
    bool was_muted = mute_errors(true);
    vulkan_list(visit, state);
    mute_errors(was_muted);
    if (muted_failure() == GPUC_ERROR_OUT_OF_MEMORY)
        return fail(GPUC_ERROR_OUT_OF_MEMORY, "out of host memory while looking for Vulkan devices");
    return GPUC_OK;
}

// ---- Choosing

typedef struct vulkan_census {
    bool has_gpu, has_software;
} vulkan_census;

static void count_device(const gpuc_device_info *info, void *state) {
    vulkan_census *census = state;
    *(info->kind == GPUC_DEVICE_SOFTWARE ? &census->has_software : &census->has_gpu) = true;
}

// With no C compiler the processor runs only what is cached, so then it comes last.
static device *open_best(void) {
    vulkan_census census = {0};
    if (visit_vulkan(count_device, &census) != GPUC_OK)
        return NULL;
    if (census.has_gpu || (census.has_software && !compiler_can_build_native()))
        return vulkan_open(VULKAN_BEST_DEVICE);
    return cpu_open();
}

// Reads "vulkan:N".
static bool parse_vulkan_index(const char *name, int *index) {
    static const char prefix[] = "vulkan:";
    enum {
        MOST_DIGITS = 9
    };
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return false;
    const char *digits = name + strlen(prefix);
    size_t count = strspn(digits, "0123456789");
    if (count == 0 || count > MOST_DIGITS || digits[count] != '\0')
        return false;
    *index = (int)strtol(digits, NULL, 10);
    return true;
}

device *device_open(const char *name) {
    const char *origin = name ? "" : " in GPUC_DEVICE";
    if (!name) {
        const char *setting = getenv("GPUC_DEVICE");
        name = setting && *setting ? setting : "auto";
    }
    if (strcmp(name, "auto") == 0)
        return open_best();
    if (strcmp(name, "cpu") == 0)
        return cpu_open();
    int index = VULKAN_BEST_DEVICE;
    if (strcmp(name, "vulkan") == 0 || parse_vulkan_index(name, &index))
        return vulkan_open(index);
    fail(GPUC_ERROR_INVALID_ARGUMENT, "unknown device '%s'%s; the choices are auto, cpu, vulkan and vulkan:N", name,
         origin);
    return NULL;
}

// ---- Listing

// A back end's strings last only as long as its visit, so they are copied: each device's id, and then its name.
typedef struct device_list {
    text infos, strings;
    size_t count;
} device_list;

static void add_device(const gpuc_device_info *info, void *state) {
    device_list *list = state;
    text_append(&list->infos, info, sizeof *info);
    text_append(&list->strings, info->id, strlen(info->id) + 1);
    text_append(&list->strings, info->name, strlen(info->name) + 1);
    list->count++;
}

// One allocation holds the structs' addresses, the structs and their strings.
static gpuc_device_info **pack(const device_list *list) {
    size_t address_room = (list->count + 1) * sizeof(uint64_t); // which aligns what follows, whatever a pointer's size
    void *memory = memory_allocate(address_room + list->infos.length + list->strings.length, 1);
    if (!memory)
        return NULL;
    gpuc_device_info **addresses = memory;
    gpuc_device_info *infos = memcpy((char *)memory + address_room, text_string(&list->infos), list->infos.length);
    const char *strings = memcpy(infos + list->count, text_string(&list->strings), list->strings.length);
    for (size_t i = 0; i < list->count; i++) {
        addresses[i] = &infos[i];
        infos[i].id = strings;
        infos[i].name = infos[i].id + strlen(infos[i].id) + 1;
        strings = infos[i].name + strlen(infos[i].name) + 1;
    }
    return addresses;
}

gpuc_device_info **gpuc_list_devices(void) {
    device_list list = {0};
    bool listed = visit_vulkan(add_device, &list) == GPUC_OK && cpu_list(add_device, &list) == GPUC_OK &&
                  !list.infos.failed && !list.strings.failed;
    gpuc_device_info **devices = listed ? pack(&list) : NULL;
    text_free(&list.infos);
    text_free(&list.strings);
    return devices;
}
