// Recording launches.
#ifndef RUNTIME_VULKAN_DISPATCH_H
#define RUNTIME_VULKAN_DISPATCH_H

#include "runtime/device.h"
#include "runtime/vulkan/block.h"
#include "runtime/vulkan/bytes.h"
#include "runtime/vulkan/program.h"

gpuc_status vulkan_launch(device *opened, const device_launch *launch);

// ---- The parts of that, which a sequence needs too

// Some consecutive workgroups of a launch, which go in one submission.
typedef struct launch_slice {
    const device_launch *launch;
    uint32_t first_group, groups;
} launch_slice;

// Where a launch is recorded, and where its fault record and its parameters are if it has them.
typedef struct launch_place {
    VkCommandBuffer commands;
    VkDescriptorPool descriptors;
    const vulkan_block *records;
    uint64_t faults_at, parameters_at;
} launch_place;

static inline uint64_t parameter_room(const device_program *program) {
    return program->parameters_in_buffer ? aligned_size(program->parameter_bytes) : 0;
}

static inline uint64_t slice_work(launch_slice part) {
    return part.launch->work / part.launch->groups * part.groups;
}

// Steps on from a slice, or from one of no groups to the first. Returns whether there is another.
bool vulkan_next_slice(const vulkan_device *self, launch_slice *part);

gpuc_status vulkan_check_bindings(const vulkan_device *self, const device_launch *launch);
void vulkan_write_parameters(const device_launch *launch, uint32_t *words);
VkResult vulkan_record_arguments(vulkan_device *self, const launch_place *place, const device_launch *launch);
void vulkan_record_dispatches(vulkan_device *self, VkCommandBuffer commands, launch_slice part);

#endif
