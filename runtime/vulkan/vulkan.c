// Choosing, opening and closing a device.
#include "runtime/vulkan/vulkan.h"

#include "runtime/vulkan/backend.h"
#include "runtime/vulkan/dispatch.h"
#include "runtime/vulkan/features.h"
#include "runtime/vulkan/offline.h"
#include "runtime/vulkan/sequence.h"
#include "runtime/vulkan/transfer.h"
#include "support/text.h"

static void close_device(device *opened) {
    vulkan_device *self = vulkan_device_of(opened);
    if (self->handle) {
        vulkan_queue_destroy(self);
        vulkan_heap_destroy(self);
        self->api.vkDestroyDevice(self->handle, NULL);
    }
    vulkan_instance_destroy(&self->instance);
    memory_free(self);
}

static gpuc_status wait_for_device(device *opened) {
    vulkan_device *self = vulkan_device_of(opened);
    gpuc_status status = vulkan_queue_drain(self);
    vulkan_heap_trim(self);
    return status;
}

static const device_operations operations = {
    .close = close_device,
    .allocate = vulkan_allocate,
    .release = vulkan_release,
    .host_address = vulkan_host_address,
    .write = vulkan_write,
    .read = vulkan_read,
    .copy = vulkan_copy,
    .load = vulkan_load,
    .unload = vulkan_unload,
    .launch = vulkan_launch,
    .record = vulkan_record,
    .replay = vulkan_replay,
    .forget = vulkan_forget,
    .wait = wait_for_device,
    .list_tunings = vulkan_list_tunings,
};

// The kinds of device are numbered from the best to the worst. Among equals, the loader's order stands.
static int best_index(const vulkan_adapter *adapters, uint32_t count) {
    uint32_t best = 0;
    for (uint32_t i = 1; i < count; i++)
        if (adapters[i].kind < adapters[best].kind)
            best = i;
    return (int)best;
}

static gpuc_status fail_no_such_index(int index, const vulkan_adapter *adapters, uint32_t count) {
    text names = {0};
    for (uint32_t i = 0; i < count; i++)
        text_format(&names, "\n    %s  %s", adapters[i].id, adapters[i].properties.deviceName);
    fail(GPUC_ERROR_DEVICE_INIT, "there is no device vulkan:%d; the Vulkan devices are:%s", index, text_string(&names));
    text_free(&names);
    return GPUC_ERROR_DEVICE_INIT;
}

static gpuc_status choose_adapter(vulkan_device *self, int index) {
    uint32_t count;
    vulkan_adapter *adapters = vulkan_find_adapters(&self->instance, &count);
    if (!adapters)
        return fail_propagated();
    if (index == VULKAN_BEST_DEVICE)
        index = best_index(adapters, count);
    gpuc_status status = GPUC_OK;
    if (index >= 0 && (uint32_t)index < count)
        self->adapter = adapters[index];
    else
        status = fail_no_such_index(index, adapters, count);
    memory_free(adapters);
    return status;
}

static gpuc_status start_device(vulkan_device *self) {
    if ((self->instance.settings & VULKAN_STATISTICS) && !(self->adapter.features & VULKAN_HAS_STATISTICS))
        return fail(GPUC_ERROR_UNSUPPORTED, "GPUC_VULKAN asks for statistics, but the driver of %s gives none",
                    self->adapter.properties.deviceName);
    VkDevice handle;
    gpuc_status status = vulkan_adapter_open(&self->instance, &self->adapter, &handle);
    if (status != GPUC_OK)
        return status;
    bool is_offline = self->instance.settings & VULKAN_COMPILE_ONLY;
    self->operations = is_offline ? vulkan_offline(operations) : operations;
    self->base = (device){&self->operations, vulkan_adapter_info(&self->adapter), self->adapter.target, 0};
    self->handle = handle;
    vulkan_load_device_table(&self->api, self->instance.handle, handle);
    return is_offline ? GPUC_OK : vulkan_queue_create(self);
}

device *vulkan_open(int index) {
    vulkan_device *self = memory_allocate(1, sizeof *self);
    if (!self)
        return NULL;
    if (vulkan_instance_create(&self->instance) == GPUC_OK && choose_adapter(self, index) == GPUC_OK &&
        start_device(self) == GPUC_OK)
        return &self->base;
    close_device(&self->base);
    return NULL;
}

gpuc_status vulkan_list(void (*visit)(const gpuc_device_info *info, void *state), void *state) {
    vulkan_instance instance;
    uint32_t count = 0;
    vulkan_adapter *adapters =
        vulkan_instance_create(&instance) == GPUC_OK ? vulkan_find_adapters(&instance, &count) : NULL;
    gpuc_status status = adapters ? GPUC_OK : fail_propagated();
    for (uint32_t i = 0; adapters && i < count; i++) {
        gpuc_device_info info = vulkan_adapter_info(&adapters[i]);
        visit(&info, state);
    }
    memory_free(adapters);
    vulkan_instance_destroy(&instance);
    return status;
}

vulkan_counters vulkan_get_counters(const device *opened) {
    return ((const vulkan_device *)opened)->counters;
}
