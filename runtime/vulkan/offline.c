#include "runtime/vulkan/offline.h"

#include "support/error.h"
#include "support/memory.h"

static device_buffer *allocate_nothing(device *self, uint64_t size) {
    (void)self, (void)size;
    return memory_allocate(1, 1);
}

static void release_nothing(device *self, device_buffer *buffer) {
    (void)self;
    memory_free(buffer);
}

static void *have_no_address(device *self, device_buffer *buffer) {
    (void)self, (void)buffer;
    return NULL;
}

static gpuc_status write_nothing(device *self, device_buffer *buffer, uint64_t offset, const void *bytes, size_t size) {
    (void)self, (void)buffer, (void)offset, (void)bytes, (void)size;
    return GPUC_OK;
}

static gpuc_status refuse_read(device *self, device_buffer *buffer, uint64_t offset, void *bytes, size_t size) {
    (void)self, (void)buffer, (void)offset, (void)bytes, (void)size;
    return fail(GPUC_ERROR_UNSUPPORTED, "there is nothing to read, as GPUC_VULKAN has the setting compile-only");
}

static gpuc_status copy_nothing(device *self, device_binding from, device_buffer *to) {
    (void)self, (void)from, (void)to;
    return GPUC_OK;
}

static gpuc_status launch_nothing(device *self, const device_launch *launch) {
    (void)self, (void)launch;
    return GPUC_OK;
}

device_operations vulkan_offline(device_operations online) {
    online.allocate = allocate_nothing;
    online.release = release_nothing;
    online.host_address = have_no_address;
    online.write = write_nothing;
    online.read = refuse_read;
    online.copy = copy_nothing;
    online.launch = launch_nothing;
    online.record = NULL;
    return online;
}
