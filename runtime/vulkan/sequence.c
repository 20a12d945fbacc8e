// A sequence is a few secondary command buffers, its *parts*, each within one submission's budget of work. Inside it a
// barrier stands only between launches whose ranges of memory conflict. To the queue each part is one command, and the
// whole uses every buffer that any launch does.
#include "runtime/vulkan/sequence.h"

#include "runtime/vulkan/backend.h"
#include "runtime/vulkan/dispatch.h"
#include "runtime/vulkan/transfer.h"

_Static_assert(sizeof(launch_faults) % VULKAN_ALIGNMENT == 0, "fault records can be bound where they lie in an array");
_Static_assert(DEVICE_OFFSET_STEP % VULKAN_ALIGNMENT == 0, "every offset can be bound");

typedef struct sequence_part {
    VkCommandBuffer commands;
    device_program *program; // its first, for the message if the device is lost
    uint64_t work;
} sequence_part;

typedef struct piece_use {
    block_piece *piece;
    unsigned access;
} piece_use;

struct device_sequence {
    VkCommandPool command_pool;
    VkDescriptorPool descriptor_pool;
    block_piece *records; // the fault records, and then the parameter buffers
    uint64_t fault_bytes;
    sequence_part *parts;
    piece_use *uses;
    size_t part_count, use_count;
    uint64_t last_command; // of its latest replay
};

// What the launches need in all.
typedef struct sequence_needs {
    uint64_t fault_bytes, parameter_bytes;
    uint32_t slices, descriptors;
    size_t buffers;
} sequence_needs;

typedef struct recorder {
    vulkan_device *device;
    device_sequence *sequence;
    launch_place place;             // of the next launch
    const device_launch *unordered; // the first launch since the last barrier
} recorder;

// ---- Making room

static sequence_needs count_needs(const vulkan_device *self, const device_launch *launches, size_t count) {
    sequence_needs needs = {0};
    for (const device_launch *launch = launches; launch < launches + count; launch++) {
        needs.fault_bytes += launch->program->reports_faults ? sizeof(launch_faults) : 0;
        needs.parameter_bytes += parameter_room(launch->program);
        needs.buffers += launch->program->buffer_count;
        for (launch_slice part = {.launch = launch}; vulkan_next_slice(self, &part); needs.slices++)
            needs.descriptors += launch->program->binding_count;
    }
    return needs;
}

static gpuc_status make_room(vulkan_device *self, device_sequence *sequence, sequence_needs needs) {
    sequence->fault_bytes = needs.fault_bytes;
    sequence->parts = memory_allocate(needs.slices, sizeof(sequence_part));
    sequence->uses = memory_allocate(needs.buffers + 1, sizeof(piece_use));
    if (!sequence->parts || !sequence->uses)
        return GPUC_ERROR_OUT_OF_MEMORY;
    sequence->records = vulkan_piece_of(vulkan_allocate(&self->base, needs.fault_bytes + needs.parameter_bytes));
    if (!sequence->records)
        return fail_propagated();
    VkCommandPoolCreateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                        .queueFamilyIndex = self->adapter.queue_family};
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, needs.descriptors + 1}; // which may not be 0
    VkDescriptorPoolCreateInfo descriptors = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                              .maxSets = needs.slices,
                                              .poolSizeCount = 1,
                                              .pPoolSizes = &size};
    VkResult result = VULKAN_CREATE(self, vkCreateCommandPool, &commands, &sequence->command_pool);
    if (result == VK_SUCCESS)
        result = VULKAN_CREATE(self, vkCreateDescriptorPool, &descriptors, &sequence->descriptor_pool);
    return vulkan_check(result, GPUC_ERROR_OUT_OF_MEMORY, "make room for a graph's commands");
}

void vulkan_forget(device *opened, device_sequence *sequence) {
    vulkan_device *self = vulkan_device_of(opened);
    bool was_muted = mute_errors(true);
    vulkan_queue_wait(self, sequence->last_command);
    mute_errors(was_muted);
    self->api.vkDestroyCommandPool(self->handle, sequence->command_pool, NULL);
    self->api.vkDestroyDescriptorPool(self->handle, sequence->descriptor_pool, NULL);
    if (sequence->records)
        vulkan_release(opened, (device_buffer *)sequence->records);
    memory_free(sequence->parts);
    memory_free(sequence->uses);
    memory_free(sequence);
}

// ---- Hazards

static void note_use(device_sequence *sequence, block_piece *piece, unsigned access) {
    size_t index = 0;
    while (index < sequence->use_count && sequence->uses[index].piece != piece)
        index++;
    sequence->use_count += index == sequence->use_count;
    sequence->uses[index].piece = piece;
    sequence->uses[index].access |= access;
}

static bool bindings_overlap(device_binding a, device_binding b) {
    return a.buffer == b.buffer && a.offset < b.offset + b.size && b.offset < a.offset + a.size;
}

static bool launches_conflict(const device_launch *a, const device_launch *b) {
    for (uint32_t i = 0; i < a->program->buffer_count; i++)
        for (uint32_t j = 0; j < b->program->buffer_count; j++)
            if (((a->program->accesses[i] | b->program->accesses[j]) & LAUNCH_WRITES) &&
                bindings_overlap(a->bindings[i], b->bindings[j]))
                return true;
    return false;
}

static void order_launch(recorder *self, const device_launch *launch) {
    for (const device_launch *earlier = self->unordered; earlier < launch; earlier++) {
        if (launches_conflict(earlier, launch)) {
            vulkan_record_barrier(self->device, self->place.commands);
            self->unordered = launch;
            return;
        }
    }
}

// ---- Recording

static VkResult end_part(const recorder *self) {
    return self->place.commands ? self->device->api.vkEndCommandBuffer(self->place.commands) : VK_SUCCESS;
}

// The first clears the fault records.
static VkResult begin_part(recorder *self, device_program *program) {
    vulkan_device *owner = self->device;
    device_sequence *sequence = self->sequence;
    VkCommandBufferInheritanceInfo inherited = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_INHERITANCE_INFO};
    VkCommandBufferBeginInfo info = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                     .flags = VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT,
                                     .pInheritanceInfo = &inherited};
    VkResult result = end_part(self);
    if (result == VK_SUCCESS)
        result = vulkan_allocate_commands(owner, sequence->command_pool, VK_COMMAND_BUFFER_LEVEL_SECONDARY,
                                          &self->place.commands);
    if (result == VK_SUCCESS)
        result = owner->api.vkBeginCommandBuffer(self->place.commands, &info);
    if (result != VK_SUCCESS)
        return result;
    sequence->parts[sequence->part_count++] = (sequence_part){self->place.commands, program, 0};
    if (sequence->part_count == 1 && sequence->fault_bytes > 0) {
        owner->api.vkCmdFillBuffer(self->place.commands, self->place.records->buffer, sequence->records->offset,
                                   sequence->fault_bytes, 0);
        vulkan_record_barrier(owner, self->place.commands);
    }
    return VK_SUCCESS;
}

static VkResult record_slice(recorder *self, launch_slice part) {
    device_sequence *sequence = self->sequence;
    bool has_room = sequence->part_count > 0 && sequence->parts[sequence->part_count - 1].work + slice_work(part) <=
                                                    self->device->adapter.submission_work;
    VkResult result = has_room ? VK_SUCCESS : begin_part(self, part.launch->program);
    if (result == VK_SUCCESS)
        result = vulkan_record_arguments(self->device, &self->place, part.launch);
    if (result != VK_SUCCESS)
        return result;
    if (part.first_group == 0)
        order_launch(self, part.launch);
    vulkan_record_dispatches(self->device, self->place.commands, part);
    sequence->parts[sequence->part_count - 1].work += slice_work(part);
    return VK_SUCCESS;
}

static gpuc_status store_parameters(const recorder *self, const device_launch *launch) {
    block_piece *records = self->sequence->records;
    uint32_t *words = memory_allocate(launch->program->parameter_bytes, 1);
    if (!words)
        return GPUC_ERROR_OUT_OF_MEMORY;
    vulkan_write_parameters(launch, words);
    gpuc_status status =
        vulkan_write(&self->device->base, (device_buffer *)records, self->place.parameters_at - records->offset, words,
                     launch->program->parameter_bytes);
    memory_free(words);
    return status;
}

static gpuc_status record_launch(recorder *self, const device_launch *launch) {
    const device_program *program = launch->program;
    if (vulkan_check_bindings(self->device, launch) != GPUC_OK ||
        (program->parameters_in_buffer && store_parameters(self, launch) != GPUC_OK))
        return fail_propagated();
    VkResult result = VK_SUCCESS;
    for (launch_slice part = {.launch = launch}; result == VK_SUCCESS && vulkan_next_slice(self->device, &part);)
        result = record_slice(self, part);
    for (uint32_t i = 0; i < program->buffer_count; i++)
        note_use(self->sequence, vulkan_piece_of(launch->bindings[i].buffer), program->accesses[i]);
    self->place.faults_at += program->reports_faults ? sizeof(launch_faults) : 0;
    self->place.parameters_at += parameter_room(program);
    return vulkan_check(result, GPUC_ERROR_OUT_OF_MEMORY, "record a graph's commands");
}

static gpuc_status record_all(vulkan_device *owner, device_sequence *sequence, const device_launch *launches,
                              size_t count) {
    block_piece *records = sequence->records;
    recorder self = {owner, sequence,
                     .place = {.descriptors = sequence->descriptor_pool,
                               .records = vulkan_block_of(records),
                               .faults_at = records->offset,
                               .parameters_at = records->offset + sequence->fault_bytes},
                     .unordered = launches};
    note_use(sequence, records, sequence->fault_bytes > 0 ? LAUNCH_READS | LAUNCH_WRITES : LAUNCH_READS);
    for (size_t i = 0; i < count; i++)
        if (record_launch(&self, &launches[i]) != GPUC_OK)
            return fail_propagated();
    return vulkan_check(end_part(&self), GPUC_ERROR_OUT_OF_MEMORY, "record a graph's commands");
}

device_sequence *vulkan_record(device *opened, const device_launch *launches, size_t count) {
    vulkan_device *self = vulkan_device_of(opened);
    device_sequence *sequence = memory_allocate(1, sizeof *sequence);
    if (!sequence || (make_room(self, sequence, count_needs(self, launches, count)) == GPUC_OK &&
                      record_all(self, sequence, launches, count) == GPUC_OK))
        return sequence;
    vulkan_forget(opened, sequence);
    return NULL;
}

// ---- Replaying

gpuc_status vulkan_replay(device *opened, device_sequence *sequence, launch_faults *faults) {
    vulkan_device *self = vulkan_device_of(opened);
    uint64_t conflict = 0;
    for (const piece_use *use = sequence->uses; use < sequence->uses + sequence->use_count; use++)
        conflict = larger_of(conflict, vulkan_last_conflict(use->piece, use->access));
    for (const sequence_part *part = sequence->parts; part < sequence->parts + sequence->part_count; part++) {
        vulkan_room room = {.work = part->work};
        vulkan_batch *batch = vulkan_queue_reserve(self, room);
        if (!batch)
            return fail_propagated();
        vulkan_queue_order_after(self, conflict);
        self->api.vkCmdExecuteCommands(batch->command_buffer, 1, &part->commands);
        vulkan_queue_commit(self, room, (vulkan_command){.program = part->program});
        sequence->last_command = self->queue.recorded;
    }
    for (const piece_use *use = sequence->uses; use < sequence->uses + sequence->use_count; use++)
        vulkan_queue_mark(self, use->piece, use->access);
    gpuc_status status = vulkan_read_later(self, sequence->records, 0, faults, sequence->fault_bytes);
    return status == GPUC_OK ? vulkan_queue_keep_busy(self) : status;
}
