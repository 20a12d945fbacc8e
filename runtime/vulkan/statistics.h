// What a driver says of the machine code that it made: registers, spills, shared memory and the like.
#ifndef RUNTIME_VULKAN_STATISTICS_H
#define RUNTIME_VULKAN_STATISTICS_H

#include "runtime/vulkan/block.h"
#include "runtime/vulkan/program.h"

// Prints one line on stderr, for a pipeline that was made to capture its statistics.
void vulkan_print_statistics(vulkan_device *self, const device_program *program);

#endif
