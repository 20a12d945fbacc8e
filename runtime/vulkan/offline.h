// A device that builds pipelines and runs nothing, for a driver that compiles for a GPU which is not there.
#ifndef RUNTIME_VULKAN_OFFLINE_H
#define RUNTIME_VULKAN_OFFLINE_H

#include "runtime/device.h"

// The same operations, less all that need memory or a queue. Launches are dropped, and so a read fails.
device_operations vulkan_offline(device_operations online);

#endif
