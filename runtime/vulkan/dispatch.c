// A launch is divided twice: into slices that each fit one submission's budget of work, and a slice into dispatches
// that each fit the device's limit on workgroups. Nearly every launch is one slice of one dispatch. Workgroups are
// independent, so no barrier separates the parts.
#include "runtime/vulkan/dispatch.h"

#include "runtime/vulkan/backend.h"
#include "support/clock.h"

#include <string.h>

// ---- Arguments

// In a batch's records, a slice has its fault record and then its parameters, each only if the program does.
static uint64_t fault_bytes(const device_program *program) {
    return program->reports_faults ? aligned_size(sizeof(launch_faults)) : 0;
}

static uint64_t record_bytes(const device_program *program) {
    return fault_bytes(program) + parameter_room(program);
}

void vulkan_write_parameters(const device_launch *launch, uint32_t *words) {
    const device_program *program = launch->program;
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        if (!(program->accesses[i] & LAUNCH_BY_ADDRESS))
            continue;
        const block_piece *piece = vulkan_piece_of(launch->bindings[i].buffer);
        VkDeviceAddress address = vulkan_block_of(piece)->address + piece->offset + launch->bindings[i].offset;
        *words++ = (uint32_t)address;
        *words++ = (uint32_t)(address >> 32);
    }
    if (program->number_words > 0)
        memcpy(words, launch->numbers, program->number_words * sizeof *words);
}

static void push_parameters(vulkan_device *self, VkCommandBuffer commands, const device_launch *launch) {
    const device_program *program = launch->program;
    if (program->parameters_in_buffer || program->parameter_bytes == 0)
        return;
    uint32_t words[VULKAN_MAX_PUSH_BYTES / sizeof(uint32_t)];
    vulkan_write_parameters(launch, words);
    self->api.vkCmdPushConstants(commands, program->layout, VK_SHADER_STAGE_COMPUTE_BIT, sizeof(uint32_t),
                                 program->parameter_bytes, words);
}

typedef struct descriptor_list {
    VkDescriptorSet set;
    uint32_t count;
    VkDescriptorBufferInfo ranges[VULKAN_MAX_BINDINGS];
    VkWriteDescriptorSet writes[VULKAN_MAX_BINDINGS];
} descriptor_list;

static void add_descriptor(descriptor_list *list, uint32_t binding, const vulkan_block *block, uint64_t offset,
                           uint64_t size) {
    list->ranges[list->count] = (VkDescriptorBufferInfo){block->buffer, offset, size};
    list->writes[list->count] = (VkWriteDescriptorSet){.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                                       .dstSet = list->set,
                                                       .dstBinding = binding,
                                                       .descriptorCount = 1,
                                                       .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                                       .pBufferInfo = &list->ranges[list->count]};
    list->count++;
}

static VkResult bind_buffers(vulkan_device *self, const launch_place *place, const device_launch *launch) {
    const device_program *program = launch->program;
    VkDescriptorSetAllocateInfo info = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                        .descriptorPool = place->descriptors,
                                        .descriptorSetCount = 1,
                                        .pSetLayouts = &program->set_layout};
    descriptor_list list; // too large to zero for every launch
    list.count = 0;
    VkResult result = self->api.vkAllocateDescriptorSets(self->handle, &info, &list.set);
    if (result != VK_SUCCESS)
        return result;
    if (program->reports_faults)
        add_descriptor(&list, LAUNCH_FAULT_BINDING, place->records, place->faults_at, sizeof(launch_faults));
    if (program->parameters_in_buffer)
        add_descriptor(&list, LAUNCH_PARAMETER_BINDING, place->records, place->parameters_at, program->parameter_bytes);
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const block_piece *piece = vulkan_piece_of(launch->bindings[i].buffer);
        if (!(program->accesses[i] & LAUNCH_BY_ADDRESS))
            add_descriptor(&list, LAUNCH_FIRST_BINDING + i, vulkan_block_of(piece),
                           piece->offset + launch->bindings[i].offset, launch->bindings[i].size);
    }
    self->api.vkUpdateDescriptorSets(self->handle, list.count, list.writes, 0, NULL);
    self->api.vkCmdBindDescriptorSets(place->commands, VK_PIPELINE_BIND_POINT_COMPUTE, program->layout, 0, 1, &list.set,
                                      0, NULL);
    return VK_SUCCESS;
}

VkResult vulkan_record_arguments(vulkan_device *self, const launch_place *place, const device_launch *launch) {
    push_parameters(self, place->commands, launch);
    return launch->program->binding_count > 0 ? bind_buffers(self, place, launch) : VK_SUCCESS;
}

static VkResult pass_arguments(vulkan_device *self, vulkan_batch *batch, const device_launch *launch) {
    uint64_t start = batch->used.record_bytes;
    launch_place place = {batch->command_buffer, batch->descriptor_pool, &batch->records, start,
                          start + fault_bytes(launch->program)};
    memset(batch->records.bytes + start, 0, fault_bytes(launch->program));
    if (launch->program->parameters_in_buffer)
        vulkan_write_parameters(launch, (uint32_t *)(batch->records.bytes + place.parameters_at));
    return vulkan_record_arguments(self, &place, launch);
}

// ---- Launching

void vulkan_record_dispatches(vulkan_device *self, VkCommandBuffer commands, launch_slice part) {
    const device_launch *launch = part.launch;
    uint32_t end = part.first_group + part.groups;
    self->api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, launch->program->pipeline);
    for (uint32_t first = part.first_group; first < end;) {
        uint32_t groups = (uint32_t)smaller_of(end - first, self->adapter.max_groups);
        self->api.vkCmdPushConstants(commands, launch->program->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof first,
                                     &first);
        self->api.vkCmdDispatch(commands, groups, 1, 1);
        self->counters.dispatches++;
        first += groups;
    }
}

static gpuc_status record_slice(vulkan_device *self, launch_slice part, uint64_t conflict) {
    const device_launch *launch = part.launch;
    device_program *program = launch->program;
    vulkan_room room = {
        .descriptors = program->binding_count, .record_bytes = record_bytes(program), .work = slice_work(part)};
    vulkan_batch *batch = vulkan_queue_reserve(self, room);
    if (!batch)
        return fail_propagated();
    VkResult result = pass_arguments(self, batch, launch);
    if (result != VK_SUCCESS)
        return vulkan_queue_check(self, result);
    vulkan_queue_order_after(self, conflict);
    launch_times *times = self->adapter.timestamp_bits > 0 ? launch->times : NULL;
    result = times ? vulkan_start_timer(self, batch) : VK_SUCCESS;
    if (result != VK_SUCCESS)
        return vulkan_queue_check(self, result);
    vulkan_record_dispatches(self, batch->command_buffer, part);
    if (times)
        vulkan_stop_timer(self, batch);
    vulkan_queue_commit(self, room,
                        (vulkan_command){.program = program,
                                         .destination = program->reports_faults ? launch->faults : NULL,
                                         .offset = batch->used.record_bytes,
                                         .size = sizeof(launch_faults),
                                         .times = times,
                                         .begins_launch = part.first_group == 0});
    return GPUC_OK;
}

// A slice is never too small to fill the device, as it would then take no less time than a larger one.
static uint64_t groups_per_slice(const vulkan_device *self, const device_launch *launch) {
    uint64_t within_budget = self->adapter.submission_work / larger_of(launch->work / launch->groups, 1);
    uint64_t to_fill_device = self->base.target.busy_threads / launch->program->workgroup_size;
    return larger_of(within_budget, larger_of(to_fill_device, 1));
}

bool vulkan_next_slice(const vulkan_device *self, launch_slice *part) {
    part->first_group += part->groups;
    part->groups = (uint32_t)smaller_of(part->launch->groups - part->first_group, groups_per_slice(self, part->launch));
    return part->groups > 0;
}

gpuc_status vulkan_check_bindings(const vulkan_device *self, const device_launch *launch) {
    const device_program *program = launch->program;
    for (uint32_t i = 0; i < program->buffer_count; i++)
        if (!(program->accesses[i] & LAUNCH_BY_ADDRESS) && launch->bindings[i].size > self->base.target.binding_bytes)
            return fail(GPUC_ERROR_INTERNAL, "the code for '%s' binds %" PRIu64 " bytes, but the device allows %u",
                        program->name, launch->bindings[i].size, self->base.target.binding_bytes);
    return GPUC_OK;
}

static gpuc_status record_launch(vulkan_device *self, const device_launch *launch) {
    const device_program *program = launch->program;
    uint64_t conflict = 0;
    for (uint32_t i = 0; i < program->buffer_count; i++) {
        const block_piece *piece = vulkan_piece_of(launch->bindings[i].buffer);
        conflict = larger_of(conflict, vulkan_last_conflict(piece, program->accesses[i]));
    }
    gpuc_status status = vulkan_check_bindings(self, launch);
    for (launch_slice part = {.launch = launch}; status == GPUC_OK && vulkan_next_slice(self, &part);)
        status = record_slice(self, part, conflict);
    for (uint32_t i = 0; i < program->buffer_count && status == GPUC_OK; i++)
        vulkan_queue_mark(self, vulkan_piece_of(launch->bindings[i].buffer), program->accesses[i]);
    return status;
}

// Where the queue has no timestamps, the launch runs alone by the host's clock, and its time includes the submission.
static gpuc_status run_timed_by_host(vulkan_device *self, const device_launch *launch) {
    gpuc_status status = vulkan_queue_drain(self);
    launch->times->start_ms = clock_milliseconds();
    if (status == GPUC_OK)
        status = record_launch(self, launch);
    if (status == GPUC_OK)
        status = vulkan_queue_drain(self);
    launch->times->end_ms = clock_milliseconds();
    return status;
}

gpuc_status vulkan_launch(device *opened, const device_launch *launch) {
    vulkan_device *self = vulkan_device_of(opened);
    if (launch->times && self->adapter.timestamp_bits == 0)
        return run_timed_by_host(self, launch);
    gpuc_status status = record_launch(self, launch);
    return status == GPUC_OK ? vulkan_queue_keep_busy(self) : status;
}
