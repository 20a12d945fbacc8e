// Stands in for the C compiler, for shaderc and for the running of launches. All of gpuc's own code is still reached,
// from a source to a launch's bindings, and no input can become machine code.
#include "tests/fuzz/fuzzer.h"

#include "compiler/emit/glsl_source.h"
#include "compiler/emit/native.h"
#include "compiler/emit/spirv.h"
#include "runtime/context.h"

#include <string.h>

enum {
    MEMORY_BYTES = 256 << 20
};

// ---- The tools. These are linked in place of emit/native.c and emit/spirv.c.

static const gpuc_code no_code = {"none", 4};

bool native_has_compiler(void) {
    return true;
}

gpuc_code *native_compile(compile_job *job, const target *limits, const char *const *sources, int count, bool is_huge) {
    (void)limits, (void)sources, (void)is_huge;
    gpuc_code *objects = NEW_ARRAY(job, gpuc_code, count);
    for (int i = 0; i < count; i++)
        objects[i] = no_code;
    return objects;
}

void spirv_tools_free(spirv_tools *tools) {
    (void)tools;
}

bool spirv_knows_matrices(void) {
    return true;
}

gpuc_code spirv_compile(spirv_tools *tools, compile_job *job, const char *glsl) {
    (void)tools, (void)job, (void)glsl;
    return no_code;
}

const char *spirv_disassemble(spirv_tools *tools, compile_job *job, gpuc_code module) {
    (void)tools, (void)job;
    return module.data;
}

// The source stands in for a message about its second line, as it quotes whatever the fuzzer likes.
void spirv_check_native(spirv_tools *tools, compile_job *job, const char *glsl, int first_line) {
    (void)tools;
    glsl_source *source = glsl_source_read(job, glsl, first_line);
    glsl_source_check(source);
    if (strchr(glsl, '\''))
        report_error(job, glsl_source_locate(source, 2, glsl), "this is not valid GLSL");
}

// ---- The device

const target large_gpu = {
    .features = TARGET_DOUBLE | TARGET_LONG | TARGET_NARROW_STORAGE | TARGET_ADDRESSES | TARGET_FUSED_MULTIPLY_ADD |
                TARGET_SPECIAL_FLOATS | TARGET_FLOAT_ATOMICS | TARGET_SHARED_VECTORS,
    .max_workgroup_size = 1024,
    .shared_bytes = 48 << 10,
    .push_bytes = 256,
    .max_bindings = LAUNCH_MAX_BUFFERS,
    .binding_bytes = UINT32_MAX,
    .subgroup_size = 32,
    .matrix_rows = 16,
    .matrix_columns = 16,
    .matrix_depth = 16,
    .workgroup_size = 256,
    .lanes = 256,
    .busy_threads = 65536,
    .tile_values = 64,
    .staged_steps = 8,
    .run_length = 4,
    .loads_ahead = true,
};

const target least_gpu = {
    .max_workgroup_size = 128,
    .shared_bytes = 16 << 10,
    .push_bytes = 128,
    .max_bindings = 4,
    .binding_bytes = 1 << 27,
    .loop_budget = 65535,
    .workgroup_size = 64,
    .lanes = 1,
    .busy_threads = 256,
    .tile_values = 16,
};

static const device_operations *processor;

static device_buffer *allocate_modestly(device *self, uint64_t size) {
    if (size <= MEMORY_BYTES && self->reserved_bytes + size > MEMORY_BYTES)
        processor->trim(self);
    if (size <= MEMORY_BYTES && self->reserved_bytes + size <= MEMORY_BYTES)
        return processor->allocate(self, size);
    fail(GPUC_ERROR_OUT_OF_MEMORY, "out of device memory");
    return NULL;
}

static device_program *load_nothing(device *self, const launch_code *code, const char *name) {
    (void)self, (void)code, (void)name;
    return memory_allocate(1, 1);
}

static void unload_nothing(device *self, device_program *program) {
    (void)self;
    memory_free(program);
}

static gpuc_status launch_nothing(device *self, const device_launch *launch) {
    (void)self, (void)launch;
    return GPUC_OK;
}

gpuc_context *open_inert(const char *cache_folder) {
    static device_operations inert;
    gpuc_context *context =
        gpuc_open_with(GPUC_OPTIONS(gpuc_context_options, .device = "cpu", .cache_dir = cache_folder));
    if (!context)
        return NULL;
    processor = context->device->operations;
    inert = *processor;
    inert.allocate = allocate_modestly;
    inert.load = load_nothing;
    inert.unload = unload_nothing;
    inert.launch = launch_nothing;
    context->device->operations = &inert;
    context->device->info.memory_bytes = MEMORY_BYTES;
    return context;
}
