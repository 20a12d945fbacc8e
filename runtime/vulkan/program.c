#include "runtime/vulkan/program.h"

#include "runtime/vulkan/backend.h"
#include "runtime/vulkan/features.h"
#include "runtime/vulkan/matrices.h"
#include "runtime/vulkan/statistics.h"

#include <string.h>

static device_program *describe(const launch_code *code, const char *name) {
    size_t name_size = strlen(name) + 1;
    device_program *program = memory_allocate(1, sizeof *program + name_size);
    if (!program)
        return NULL;
    memcpy(program->name, name, name_size);
    program->references = 1;
    program->workgroup_size = code->workgroup_size;
    program->buffer_count = code->buffer_count;
    program->number_words = code->number_words;
    program->reports_faults = code->reports_faults;
    program->parameter_bytes = code->number_words * sizeof(uint32_t);
    for (uint32_t i = 0; i < code->buffer_count; i++) {
        program->accesses[i] = code->accesses[i];
        if (code->accesses[i] & LAUNCH_BY_ADDRESS)
            program->parameter_bytes += sizeof(VkDeviceAddress);
        else
            program->binding_count++;
    }
    program->parameters_in_buffer = code->parameters_in_buffer && program->parameter_bytes > 0;
    program->binding_count += program->reports_faults + program->parameters_in_buffer;
    return program;
}

static uint32_t push_bytes_of(const device_program *program) {
    return sizeof(uint32_t) + (program->parameters_in_buffer ? 0 : program->parameter_bytes);
}

// Software drivers enforce no limit, and none knows of those that the settings force, so a mistake by the compiler
// would otherwise show only on someone's GPU.
static gpuc_status check_limits(const vulkan_device *self, const device_program *program) {
    const target *allowed = &self->base.target;
    const struct {
        const char *what;
        uint64_t needed, limit;
    } limits[] = {
        {"threads in a workgroup", program->workgroup_size, allowed->max_workgroup_size},
        {"bindings", program->binding_count, allowed->max_bindings},
        {"bytes of push constants", push_bytes_of(program), allowed->push_bytes},
        {"bytes of parameters", program->parameter_bytes,
         VULKAN_BATCH_RECORD_BYTES - aligned_size(sizeof(launch_faults))},
    };
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (limits[i].needed > limits[i].limit)
            return fail(GPUC_ERROR_INTERNAL, "the code for '%s' needs %" PRIu64 " %s, but the device allows %" PRIu64,
                        program->name, limits[i].needed, limits[i].what, limits[i].limit);
    return GPUC_OK;
}

static bool has_binding(const device_program *program, uint32_t binding) {
    if (binding == LAUNCH_FAULT_BINDING)
        return program->reports_faults;
    if (binding == LAUNCH_PARAMETER_BINDING)
        return program->parameters_in_buffer;
    return !(program->accesses[binding - LAUNCH_FIRST_BINDING] & LAUNCH_BY_ADDRESS);
}

static VkResult create_layouts(vulkan_device *self, device_program *program) {
    VkDescriptorSetLayoutBinding bindings[VULKAN_MAX_BINDINGS];
    VkDescriptorSetLayoutCreateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .pBindings = bindings};
    for (uint32_t binding = 0; binding < LAUNCH_FIRST_BINDING + program->buffer_count; binding++)
        if (has_binding(program, binding))
            bindings[set.bindingCount++] =
                (VkDescriptorSetLayoutBinding){.binding = binding,
                                               .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                               .descriptorCount = 1,
                                               .stageFlags = VK_SHADER_STAGE_COMPUTE_BIT};
    VkResult result = VULKAN_CREATE(self, vkCreateDescriptorSetLayout, &set, &program->set_layout);
    if (result != VK_SUCCESS)
        return result;
    VkPushConstantRange pushed = {.stageFlags = VK_SHADER_STAGE_COMPUTE_BIT, .size = push_bytes_of(program)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &program->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &pushed};
    return VULKAN_CREATE(self, vkCreatePipelineLayout, &layout, &program->layout);
}

static VkResult create_pipeline(vulkan_device *self, device_program *program, const launch_code *code) {
    VkShaderModuleCreateInfo shader = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = code->code_size, .pCode = code->code};
    VkComputePipelineCreateInfo info = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                                  .pName = "main"},
                                        .layout = program->layout};
    VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT subgroup = {
        .sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
        .requiredSubgroupSize = self->base.target.subgroup_size};
    if (code->needs & LAUNCH_SUBGROUPS) {
        info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
        info.stage.pNext = self->adapter.features & VULKAN_HAS_CHOICE_OF_SUBGROUPS ? &subgroup : NULL;
    }
    if (self->adapter.features & VULKAN_HAS_STATISTICS)
        info.flags = VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR;
    VkResult result = VULKAN_CREATE(self, vkCreateShaderModule, &shader, &info.stage.module);
    if (result != VK_SUCCESS)
        return result;
    result = self->api.vkCreateComputePipelines(self->handle, VK_NULL_HANDLE, 1, &info, NULL, &program->pipeline);
    self->api.vkDestroyShaderModule(self->handle, info.stage.module, NULL);
    if (result == VK_SUCCESS && (self->adapter.features & VULKAN_HAS_STATISTICS))
        vulkan_print_statistics(self, program);
    return result;
}

static gpuc_status build(vulkan_device *self, device_program *program, const launch_code *code) {
    VkResult result = create_layouts(self, program);
    if (result == VK_SUCCESS)
        result = create_pipeline(self, program, code);
    gpuc_status status = vulkan_check(result, GPUC_ERROR_UNSUPPORTED, "build a pipeline");
    return status == GPUC_OK ? GPUC_OK : fail_within("%s", program->name);
}

device_program *vulkan_load(device *opened, const launch_code *code, const char *name) {
    vulkan_device *self = vulkan_device_of(opened);
    if ((code->needs & LAUNCH_MATRICES) && vulkan_trust_matrices(self) != GPUC_OK)
        return NULL;
    device_program *program = vulkan_queue_status(self) == GPUC_OK ? describe(code, name) : NULL;
    if (!program)
        return NULL;
    if (check_limits(self, program) == GPUC_OK && build(self, program, code) == GPUC_OK)
        return program;
    vulkan_unload(opened, program);
    return NULL;
}

void vulkan_unload(device *opened, device_program *program) {
    vulkan_device *self = vulkan_device_of(opened);
    if (--program->references > 0)
        return;
    self->api.vkDestroyPipeline(self->handle, program->pipeline, NULL);
    self->api.vkDestroyPipelineLayout(self->handle, program->layout, NULL);
    self->api.vkDestroyDescriptorSetLayout(self->handle, program->set_layout, NULL);
    memory_free(program);
}
