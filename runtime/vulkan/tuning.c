// What gpuc believes of a device beyond what its driver reports: how to schedule for it, what else is worth trying,
// and where its driver misbehaves.
#include "runtime/vulkan/adapter.h"

#include "support/memory.h"

#include <string.h>

typedef struct tuning {
    uint32_t features;

    // As in `target`, before the device's limits cap them.
    uint32_t workgroup_size, lanes, busy_threads, tile_values, staged_steps, run_length, loads_ahead;

    // Operating systems reset a GPU that spends about two seconds on one submission. This many loop steps should take
    // a small part of that even when each step waits for memory.
    uint64_t submission_work;
} tuning;

// A workgroup of 256 is a whole number of subgroups on every GPU, and leaves room for several on one core. A hundred or
// so cores with a few workgroups each make the device busy. 64 accumulators are an 8 x 8 tile, which with its operands
// and the next 8 steps' loads leaves two such workgroups a core's registers. Division is an approximate reciprocal and
// a multiplication.
static const tuning discrete_gpu = {
    .features = TARGET_FUSED_MULTIPLY_ADD,
    .workgroup_size = 256,
    .lanes = 256,
    .busy_threads = 65536,
    .tile_values = 64,
    .staged_steps = 8,
    .run_length = 4,
    .loads_ahead = true,
    .submission_work = UINT64_C(1) << 33,
};

// Fewer cores, on slower memory. Some give a thread only half as many registers.
static const tuning integrated_gpu = {
    .features = TARGET_FUSED_MULTIPLY_ADD,
    .workgroup_size = 256,
    .lanes = 256,
    .busy_threads = 16384,
    .tile_values = 32,
    .staged_steps = 8,
    .run_length = 4,
    .loads_ahead = true,
    .submission_work = UINT64_C(1) << 30,
};

// A processor core runs a workgroup as a loop over vectors, so a few small workgroups fill the machine. A barrier
// suspends each of those vectors in turn, which costs more than sharing a loop saves. Each lane of a load is a branch
// of its own, which costs far more than an accumulator that has no register, so loads are wide and tiles are large. The
// driver's fma() may round twice.
static const tuning software = {
    .features = TARGET_EXACT_DIVISION,
    .workgroup_size = 64,
    .lanes = 1,
    .busy_threads = 256,
    .tile_values = 256,
    .run_length = 4,
    .submission_work = UINT64_C(1) << 32,
};

static const tuning *const tunings[] = {
    [GPUC_DEVICE_DISCRETE_GPU] = &discrete_gpu,
    [GPUC_DEVICE_INTEGRATED_GPU] = &integrated_gpu,
    [GPUC_DEVICE_VIRTUAL_GPU] = &discrete_gpu,
    [GPUC_DEVICE_SOFTWARE] = &software,
};

// llvmpipe 22.3 ends a thread's loops after 65,535 steps and reports success. Version 26.2 does not, and those between
// are assumed to.
static uint32_t loop_budget_of(const VkPhysicalDeviceProperties *properties) {
    bool limited =
        strstr(properties->deviceName, "llvmpipe") && properties->driverVersion < VK_MAKE_API_VERSION(0, 26, 2, 0);
    return limited ? 65535 : 0;
}

static uint32_t halved_to_fit(uint32_t size, uint32_t limit) {
    while (size > limit)
        size /= 2;
    return size;
}

void vulkan_adapter_tune(vulkan_adapter *adapter, unsigned settings) {
    const tuning *chosen = settings & VULKAN_GPU_SCHEDULES ? &discrete_gpu : tunings[adapter->kind];
    adapter->target.loop_budget = loop_budget_of(&adapter->properties);
    adapter->target.features |= chosen->features;
    adapter->target.workgroup_size = halved_to_fit(chosen->workgroup_size, adapter->target.max_workgroup_size);
    adapter->target.lanes = halved_to_fit(chosen->lanes, adapter->target.max_workgroup_size);
    bool knows_cores = adapter->core_count > 0 && !(settings & VULKAN_GPU_SCHEDULES);
    adapter->target.busy_threads = knows_cores ? adapter->core_count * TARGET_THREADS_IN_CORE : chosen->busy_threads;
    adapter->target.tile_values = chosen->tile_values;
    adapter->target.staged_steps = chosen->staged_steps;
    adapter->target.run_length = chosen->run_length;
    adapter->target.loads_ahead = chosen->loads_ahead;
    adapter->submission_work = chosen->submission_work;
}

// ---- Candidates for the autotuner

// A change to the device's own tuning. The fields that are doubled or halved say by how many powers of two.
typedef struct variation {
    int workgroup_size, lanes, busy_threads, tile_values, staged_steps;
    bool flips_staging, flips_runs, flips_loading_ahead, drops_matrices;
} variation;

static const variation variations[] = {
    {.staged_steps = 1},
    {.staged_steps = 1, .flips_loading_ahead = true},
    {.flips_loading_ahead = true},
    {.flips_staging = true},
    {.flips_runs = true},
    {.drops_matrices = true}, // some drivers only emulate them
    {.tile_values = -1},
    {.tile_values = -1, .staged_steps = 1},
    {.tile_values = -2},
    {.tile_values = 1},
    {.workgroup_size = -1},
    {.workgroup_size = -2},
    {.workgroup_size = 1},
    {.lanes = -1},
    {.lanes = -3},
    {.lanes = 1},
    {.lanes = 2},
    {.busy_threads = -2},
    {.busy_threads = 2},
};

static uint32_t scaled(uint32_t value, int doublings) {
    uint32_t changed = doublings < 0 ? value >> -doublings : value << doublings;
    return changed > 0 ? changed : value;
}

static target varied(target own, const variation *change) {
    own.workgroup_size = halved_to_fit(scaled(own.workgroup_size, change->workgroup_size), own.max_workgroup_size);
    own.lanes = own.lanes > 1 ? halved_to_fit(scaled(own.lanes, change->lanes), own.max_workgroup_size) : 1;
    own.busy_threads = scaled(own.busy_threads, change->busy_threads);
    own.tile_values = scaled(own.tile_values, change->tile_values);
    own.staged_steps = scaled(own.staged_steps, change->staged_steps);
    if (change->flips_staging)
        own.staged_steps = own.staged_steps ? 0 : discrete_gpu.staged_steps;
    if (change->flips_runs)
        own.run_length = own.run_length > 1 ? 1 : discrete_gpu.run_length;
    if (change->drops_matrices)
        own.matrix_rows = own.matrix_columns = own.matrix_depth = 0;
    own.loads_ahead ^= change->flips_loading_ahead;
    return own;
}

int vulkan_list_tunings(const device *self, target candidates[DEVICE_MAX_TUNINGS]) {
    _Static_assert(COUNT_OF(variations) <= DEVICE_MAX_TUNINGS, "too many variations");
    int count = 0;
    for (size_t i = 0; i < COUNT_OF(variations); i++) {
        candidates[count] = varied(self->target, &variations[i]);
        count += memcmp(&candidates[count], &self->target, sizeof(target)) != 0;
    }
    return count;
}
