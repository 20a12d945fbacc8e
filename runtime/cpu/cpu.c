#include "runtime/cpu/cpu.h"

#include "runtime/cpu/buffers.h"
#include "runtime/cpu/processor.h"
#include "runtime/cpu/program.h"
#include "runtime/cpu/team.h"
#include "support/clock.h"
#include "support/error.h"
#include "support/memory.h"

#include <pthread.h>
#include <string.h>

// Both count a launch's work, in which one step of a whole vector counts once for each lane.
enum {
    WORK_FOR_A_THREAD = 16 << 10, // with less than this each, threads lose more in meeting than they gain
    WORK_FOR_A_PIECE = 4 << 10,
};

typedef struct cpu_device {
    device base;
    processor processor;
    buffer_pool buffers;
    team *team;
    cpu_buffer *scratch; // a part for each thread, large enough for any program that has been loaded
    uint64_t scratch_stride;
} cpu_device;

static cpu_device *cpu_device_of(device *opened) {
    return (cpu_device *)opened;
}

static char *bytes_of(device_buffer *buffer) {
    return ((cpu_buffer *)buffer)->bytes;
}

// ---- Buffers

static device_buffer *allocate(device *opened, uint64_t size) {
    buffer_pool *pool = &cpu_device_of(opened)->buffers;
    cpu_buffer *buffer = buffer_take(pool, size);
    opened->reserved_bytes = pool->used_bytes + pool->idle_bytes;
    return (device_buffer *)buffer;
}

static void release(device *opened, device_buffer *buffer) {
    buffer_pool *pool = &cpu_device_of(opened)->buffers;
    buffer_give_back(pool, (cpu_buffer *)buffer);
    opened->reserved_bytes = pool->used_bytes + pool->idle_bytes;
}

static void trim(device *opened) {
    buffer_pool *pool = &cpu_device_of(opened)->buffers;
    buffer_pool_trim(pool);
    opened->reserved_bytes = pool->used_bytes;
}

static device_buffer *wrap(device *opened, void *bytes) {
    (void)opened;
    return (device_buffer *)buffer_wrap(bytes);
}

static void *host_address(device *opened, device_buffer *buffer) {
    (void)opened;
    return bytes_of(buffer);
}

// The caller's bytes may be those of a buffer.
static gpuc_status write_bytes(device *opened, device_buffer *buffer, uint64_t offset, const void *bytes, size_t size) {
    (void)opened;
    if (size > 0)
        memmove(bytes_of(buffer) + offset, bytes, size);
    return GPUC_OK;
}

static gpuc_status read_bytes(device *opened, device_buffer *buffer, uint64_t offset, void *bytes, size_t size) {
    (void)opened;
    if (size > 0)
        memmove(bytes, bytes_of(buffer) + offset, size);
    return GPUC_OK;
}

static gpuc_status copy_bytes(device *opened, device_binding from, device_buffer *to) {
    return read_bytes(opened, from.buffer, from.offset, bytes_of(to), from.size);
}

// ---- Programs

// A page between the threads' parts keeps one's prefetcher from taking lines that the next is writing.
static bool reserve_scratch(cpu_device *self, uint64_t bytes) {
    enum {
        PAGE_BYTES = 4096
    };
    uint64_t stride = bytes == 0 ? 0 : (bytes / PAGE_BYTES + 2) * PAGE_BYTES;
    if (self->scratch && stride <= self->scratch_stride)
        return true;
    device_buffer *larger = allocate(&self->base, stride * (uint64_t)self->processor.threads);
    if (!larger)
        return false;
    if (self->scratch)
        release(&self->base, (device_buffer *)self->scratch);
    self->scratch = (cpu_buffer *)larger;
    self->scratch_stride = stride;
    return true;
}

static device_program *load(device *opened, const launch_code *code, const char *name) {
    cpu_program *program = program_load(code, name, opened->target.features & TARGET_DEBUG_INFO);
    if (program && !reserve_scratch(cpu_device_of(opened), program->scratch_bytes)) {
        program_unload(program);
        return NULL;
    }
    return (device_program *)program;
}

static void unload(device *opened, device_program *program) {
    (void)opened;
    program_unload((cpu_program *)program);
}

// ---- Launches

typedef struct running_launch {
    const cpu_device *device;
    const device_launch *request;
    void *const *buffers;
    pthread_mutex_t fault_lock;
    uint32_t fault_group; // the first group of the piece whose fault is recorded
} running_launch;

// One call of a program, for a range of groups.
typedef struct running_piece {
    native_launch native;
    bool has_fault;
    struct launch_fault fault;
} running_piece;

static void note_fault(const native_launch *native, int32_t site, int32_t thread, int32_t index, int32_t size) {
    running_piece *piece = (running_piece *)native;
    if (!piece->has_fault || (uint32_t)thread < piece->fault.thread)
        piece->fault = (struct launch_fault){(uint32_t)site, (uint32_t)thread, index, size};
    piece->has_fault = true;
}

// Groups that share one thread's loop take its steps in order, so the fault that is kept does not depend on timing.
static void record_fault(running_launch *launch, struct launch_fault fault, uint32_t first_group) {
    launch_faults *record = launch->request->faults;
    struct launch_fault *kept = &record->entries[0];
    pthread_mutex_lock(&launch->fault_lock);
    if (record->count == 0 || fault.thread < kept->thread ||
        (fault.thread == kept->thread && first_group < launch->fault_group)) {
        record->count = 1;
        *kept = fault;
        launch->fault_group = first_group;
    }
    pthread_mutex_unlock(&launch->fault_lock);
}

static void run_piece(void *state, int member, uint32_t first_group, uint32_t end_group) {
    running_launch *launch = state;
    running_piece piece = {.native = {launch->buffers, launch->request->numbers, note_fault}};
    char *scratch = launch->device->scratch->bytes + (uint64_t)member * launch->device->scratch_stride;
    ((const cpu_program *)launch->request->program)->run(&piece.native, scratch, first_group, end_group);
    if (piece.has_fault)
        record_fault(launch, piece.fault, first_group);
}

static uint64_t smaller(uint64_t a, uint64_t b) {
    return a < b ? a : b;
}

// Under a debugger threads run in order, on the caller's.
static team_task divide(const cpu_device *self, running_launch *launch) {
    uint32_t groups = launch->request->groups;
    uint64_t work = launch->request->work;
    team_task task = {.run = run_piece, .state = launch, .count = groups, .grain = 1, .members = 1};
    if (work < 2 * (uint64_t)WORK_FOR_A_THREAD || (self->base.target.features & TARGET_DEBUG_INFO))
        return task;
    task.members = (int)smaller(smaller(work / WORK_FOR_A_THREAD, groups), (uint64_t)self->processor.threads);
    task.grain += (uint32_t)((uint64_t)groups * WORK_FOR_A_PIECE / work);
    return task;
}

static gpuc_status launch(device *opened, const device_launch *request) {
    cpu_device *self = cpu_device_of(opened);
    void *buffers[LAUNCH_MAX_BUFFERS];
    for (uint32_t i = 0; i < ((const cpu_program *)request->program)->buffer_count; i++)
        buffers[i] = bytes_of(request->bindings[i].buffer) + request->bindings[i].offset;
    running_launch running = {self, request, buffers, PTHREAD_MUTEX_INITIALIZER, 0};
    team_task task = divide(self, &running);
    double start = request->times ? clock_milliseconds() : 0;
    team_run(self->team, &task);
    if (request->times)
        *request->times = (launch_times){start, clock_milliseconds()};
    return GPUC_OK;
}

static gpuc_status wait_for_nothing(device *opened) {
    (void)opened;
    return GPUC_OK;
}

// ---- Tuning

// Each changes one figure. The usual tile takes three quarters of the registers, and the largest all but four.
static int list_tunings(const device *opened, target candidates[DEVICE_MAX_TUNINGS]) {
    enum {
        COUNT = 6
    };
    const target *usual = &opened->target;
    for (int i = 0; i < COUNT; i++)
        candidates[i] = *usual;
    candidates[0].tile_values = usual->tile_values / 2;
    candidates[1].tile_values = usual->tile_values / 3 * 4 - 4;
    candidates[2].lanes = usual->lanes / 2;
    candidates[3].lanes = usual->lanes * 2;
    candidates[4].busy_threads = usual->busy_threads / 4;
    candidates[5].busy_threads = usual->busy_threads * 4;
    return COUNT;
}

// ---- Opening and closing

static void close_device(device *opened) {
    cpu_device *self = cpu_device_of(opened);
    team_destroy(self->team);
    if (self->scratch)
        buffer_give_back(&self->buffers, self->scratch);
    buffer_pool_trim(&self->buffers);
    memory_free(self);
}

static const device_operations operations = {
    .close = close_device,
    .allocate = allocate,
    .release = release,
    .trim = trim,
    .wrap = wrap,
    .host_address = host_address,
    .write = write_bytes,
    .read = read_bytes,
    .copy = copy_bytes,
    .load = load,
    .unload = unload,
    .launch = launch,
    .wait = wait_for_nothing,
    .list_tunings = list_tunings,
};

static gpuc_device_info info_of(const processor *described) {
    return (gpuc_device_info){.id = "cpu",
                              .name = described->name,
                              .kind = GPUC_DEVICE_CPU,
                              .max_workgroup_size = (int)described->target.max_workgroup_size,
                              .memory_bytes = described->memory_bytes,
                              .has_double = true,
                              .has_long = true};
}

device *cpu_open(void) {
    cpu_device *self = memory_allocate(1, sizeof *self);
    if (self && processor_describe(&self->processor) == GPUC_OK)
        self->team = team_create(self->processor.threads);
    if (!self || !self->team) {
        memory_free(self);
        return NULL;
    }
    self->base = (device){&operations, info_of(&self->processor), self->processor.target, 0};
    buffer_pool_open(&self->buffers, self->processor.memory_bytes);
    return &self->base;
}

gpuc_status cpu_list(void (*visit)(const gpuc_device_info *info, void *state), void *state) {
    processor described;
    gpuc_status status = processor_describe(&described);
    if (status == GPUC_OK) {
        gpuc_device_info info = info_of(&described);
        visit(&info, state);
    }
    return status;
}
