#include "runtime/vulkan/matrices.h"

#include "compiler/emit/spirv.h"
#include "runtime/vulkan/backend.h"
#include "runtime/vulkan/dispatch.h"
#include "runtime/vulkan/transfer.h"

enum {
    SMALLEST_SIZE = 8,
    LARGEST_SIZE = 16,
};

// ---- The shape

#ifdef VK_KHR_cooperative_matrix

static bool is_usable(const VkCooperativeMatrixPropertiesKHR *shape) {
    return shape->AType == VK_COMPONENT_TYPE_FLOAT16_KHR && shape->BType == VK_COMPONENT_TYPE_FLOAT16_KHR &&
           shape->CType == VK_COMPONENT_TYPE_FLOAT32_KHR && shape->ResultType == VK_COMPONENT_TYPE_FLOAT32_KHR &&
           shape->scope == VK_SCOPE_SUBGROUP_KHR && !shape->saturatingAccumulation && shape->NSize == shape->MSize &&
           shape->KSize == shape->MSize && (shape->MSize == SMALLEST_SIZE || shape->MSize == LARGEST_SIZE);
}

// The side of the largest square shape, or 0.
static uint32_t best_size(const vulkan_instance *instance, VkPhysicalDevice handle) {
    VkPhysicalDeviceCooperativeMatrixPropertiesKHR matrices = {
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    vulkan_get_properties(instance, handle, &matrices);
    VkCooperativeMatrixPropertiesKHR shapes[128];
    uint32_t count = COUNT_OF(shapes);
    for (uint32_t i = 0; i < count; i++)
        shapes[i] = (VkCooperativeMatrixPropertiesKHR){.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_KHR};
    if (!(matrices.cooperativeMatrixSupportedStages & VK_SHADER_STAGE_COMPUTE_BIT) ||
        instance->api.vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR(handle, &count, shapes) < VK_SUCCESS)
        return 0;
    uint32_t best = 0;
    for (uint32_t i = 0; i < count; i++)
        if (is_usable(&shapes[i]) && shapes[i].MSize > best)
            best = shapes[i].MSize;
    return best;
}

#else

static uint32_t best_size(const vulkan_instance *instance, VkPhysicalDevice handle) {
    (void)instance, (void)handle;
    return 0;
}

#endif

static void set_size(target *limits, uint32_t size) {
    limits->matrix_rows = limits->matrix_columns = limits->matrix_depth = size;
}

// A software driver only emulates them, which is of use just for testing.
void vulkan_find_matrix_shape(const vulkan_instance *instance, vulkan_adapter *adapter) {
    bool has_units = adapter->kind != GPUC_DEVICE_SOFTWARE || (instance->settings & VULKAN_GPU_SCHEDULES);
    if (has_units && adapter->target.subgroup_size > 0 && (adapter->target.features & TARGET_SHARED_VECTORS) &&
        spirv_knows_matrices())
        set_size(&adapter->target, best_size(instance, adapter->handle));
}

// ---- The trial

// It moves matrices as generated code does, in both layouts. Its sums are odd and past 2,048, so halves cannot hold
// them.
static const char trial_source[] =
    "#extension GL_KHR_cooperative_matrix : require\n"
    "#extension GL_KHR_memory_scope_semantics : require\n"
    "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require\n"
    "#define MATRIX(type, use) coopmat<type, gl_ScopeSubgroup, SIZE, SIZE, use>\n"
    "layout(local_size_x = LANES) in;\n"
    "layout(binding = BINDING, std430) writeonly buffer block { vec4 results[]; };\n"
    "shared uvec4 halves[SIZE * SIZE / 8];\n"
    "shared vec4 sums[SIZE * SIZE / 4];\n"
    "void main() {\n"
    "    for (uint i = gl_LocalInvocationID.x; i < SIZE * SIZE / 2; i += LANES)\n"
    "        halves[i / 4][i % 4] = packHalf2x16(vec2(2 * i + 1, 2 * i + 2));\n"
    "    barrier();\n"
    "    MATRIX(float, gl_MatrixUseAccumulator) sum = MATRIX(float, gl_MatrixUseAccumulator)(START);\n"
    "    MATRIX(float16_t, gl_MatrixUseA) left;\n"
    "    MATRIX(float16_t, gl_MatrixUseB) right;\n"
    "    coopMatLoad(left, halves, 0, SIZE / 8, gl_CooperativeMatrixLayoutRowMajor);\n"
    "    coopMatLoad(right, halves, 0, SIZE / 8, gl_CooperativeMatrixLayoutRowMajor);\n"
    "    sum = coopMatMulAdd(left, right, sum);\n"
    "    coopMatLoad(left, halves, 0, SIZE / 8, gl_CooperativeMatrixLayoutColumnMajor);\n"
    "    sum = coopMatMulAdd(left, right, sum);\n"
    "    coopMatLoad(right, halves, 0, SIZE / 8, gl_CooperativeMatrixLayoutColumnMajor);\n"
    "    sum = coopMatMulAdd(left, right, sum);\n"
    "    coopMatStore(sum, sums, 0, SIZE / 4, gl_CooperativeMatrixLayoutRowMajor);\n"
    "    barrier();\n"
    "    for (uint i = gl_LocalInvocationID.x; i < SIZE * SIZE / 4; i += LANES)\n"
    "        results[i] = sums[i];\n"
    "}\n";

static bool are_right(const float *sums, int size) {
    for (int row = 0; row < size; row++) {
        for (int column = 0; column < size; column++) {
            int expected = 0;
            for (int i = 0; i < size; i++) {
                int left = row * size + i + 1;
                int left_transposed = i * size + row + 1;
                expected +=
                    (left + left_transposed) * (i * size + column + 1) + left_transposed * (column * size + i + 1);
            }
            if (sums[row * size + column] != (float)expected)
                return false;
        }
    }
    return true;
}

typedef struct trial {
    vulkan_device *owner;
    spirv_tools tools;
    device_program *program;
} trial;

static void load_trial(compile_job *job, void *state) {
    trial *self = state;
    const target *limits = &self->owner->base.target;
    text_format(&job->scratch,
                "#version 450\n#define SIZE %u\n#define LANES %u\n#define BINDING %d\n#define START %d.0\n%s",
                limits->matrix_rows, limits->subgroup_size, LAUNCH_FIRST_BINDING,
                (self->owner->instance.settings & VULKAN_WRONG_MATRICES) != 0, trial_source);
    gpuc_code module = spirv_compile(&self->tools, job, job_take_scratch(job));
    launch_code code = {.code = module.data,
                        .code_size = module.size,
                        .workgroup_size = limits->subgroup_size,
                        .buffer_count = 1,
                        .accesses = (const uint8_t[]){LAUNCH_WRITES},
                        .needs = LAUNCH_SUBGROUPS};
    self->program = vulkan_load(&self->owner->base, &code, "the trial of cooperative matrices");
    if (!self->program)
        job_abandon(job, fail_propagated());
}

static gpuc_status run_trial(device *opened, device_program *program, float *sums, size_t bytes) {
    device_binding binding = {vulkan_allocate(opened, bytes), bytes, 0};
    if (!binding.buffer)
        return fail_propagated();
    gpuc_status status = vulkan_launch(opened, &(device_launch){.program = program, .groups = 1, .bindings = &binding});
    if (status == GPUC_OK)
        status = vulkan_read(opened, binding.buffer, 0, sums, bytes);
    vulkan_release(opened, binding.buffer);
    return status;
}

static gpuc_status try_matrices(vulkan_device *self) {
    float sums[LARGEST_SIZE * LARGEST_SIZE] = {0};
    trial made = {.owner = self};
    compile_job job = {.source = {.file = "<trial>", .text = trial_source}};
    gpuc_status status = job_run(&job, load_trial, &made);
    arena_free(&job.memory);
    spirv_tools_free(&made.tools);
    if (status != GPUC_OK)
        return status;
    status = run_trial(&self->base, made.program, sums, sizeof sums);
    vulkan_unload(&self->base, made.program);
    if (status == GPUC_OK && !are_right(sums, (int)self->base.target.matrix_rows))
        return fail(GPUC_ERROR_UNSUPPORTED, "%s multiplies cooperative matrices wrongly", self->base.info.name);
    return status;
}

// Running out of memory says nothing of the driver, so the trial is then left for the next time.
gpuc_status vulkan_trust_matrices(vulkan_device *self) {
    if (self->trusts_matrices || (self->instance.settings & VULKAN_COMPILE_ONLY))
        return GPUC_OK;
    gpuc_status status = try_matrices(self);
    self->trusts_matrices = status == GPUC_OK;
    if (status != GPUC_OK && status != GPUC_ERROR_OUT_OF_MEMORY) {
        set_size(&self->base.target, 0);
        set_size(&self->adapter.target, 0);
    }
    return status;
}
