// Launches that are recorded once, and queued many times.
#ifndef RUNTIME_VULKAN_SEQUENCE_H
#define RUNTIME_VULKAN_SEQUENCE_H

#include "runtime/device.h"

device_sequence *vulkan_record(device *opened, const device_launch *launches, size_t count);
gpuc_status vulkan_replay(device *opened, device_sequence *sequence, launch_faults *faults);
void vulkan_forget(device *opened, device_sequence *sequence);

#endif
