// The compiler's entry points. Each runs one job: parse and check for a source; check, lower, schedule and emit for a
// call.
#include "compiler/compiler.h"

#include "compiler/analysis/cost.h"
#include "compiler/analysis/describe.h"
#include "compiler/emit/c.h"
#include "compiler/emit/c_export.h"
#include "compiler/emit/glsl.h"
#include "compiler/emit/native.h"
#include "compiler/emit/spirv.h"
#include "compiler/fuse/fuse.h"
#include "compiler/lower/lower.h"
#include "compiler/parsed_source.h"
#include "compiler/passes/schedule.h"

#include <string.h>

extern const char embedded_prelude[], embedded_build_id[];

struct compiler {
    const module *prelude;
    arena prelude_memory;
    spirv_tools spirv;
};

compiler *compiler_create(void) {
    return memory_allocate(1, sizeof(compiler));
}

void compiler_destroy(compiler *self) {
    if (!self)
        return;
    spirv_tools_free(&self->spirv);
    arena_free(&self->prelude_memory);
    memory_free(self);
}

const char *compiler_build_id(void) {
    return embedded_build_id;
}

bool compiler_can_build_native(void) {
    return native_has_compiler();
}

// ---- The prelude

static void parse_prelude(compile_job *job, void *state) {
    *(const module **)state = parse(job, embedded_prelude, -1);
}

static gpuc_status prepare_prelude(compiler *self) {
    if (self->prelude)
        return GPUC_OK;
    const module *prelude = NULL;
    compile_job job = {.source = {.file = "<prelude>", .text = embedded_prelude}};
    if (job_run(&job, parse_prelude, &prelude) != GPUC_OK) {
        arena_free(&job.memory);
        return job.status;
    }
    self->prelude = prelude;
    self->prelude_memory = job.memory;
    return GPUC_OK;
}

// ---- Sources

static gpuc_status check_length(const source_text *source) {
    if (strnlen(source->text, MAX_SOURCE_BYTES + 1) <= MAX_SOURCE_BYTES)
        return GPUC_OK;
    return fail(GPUC_ERROR_COMPILE, "%s is longer than the limit of %d bytes", source->file, MAX_SOURCE_BYTES);
}

typedef struct parse_request {
    const compiler *owner;
    const kernel_request *kernel;
    parsed_source *parsed;
} parse_request;

static void parse_source(compile_job *job, void *state) {
    parse_request *request = state;
    request->parsed = parse_kernel(job, request->owner->prelude, request->kernel);
}

kernel_source *compiler_parse_kernel(compiler *self, const kernel_request *request) {
    compile_job job = {.source = *request->sources};
    parse_request parsing = {.owner = self, .kernel = request};
    if (check_length(request->sources) != GPUC_OK || prepare_prelude(self) != GPUC_OK ||
        job_run(&job, parse_source, &parsing) != GPUC_OK) {
        arena_free(&job.memory);
        return NULL;
    }
    parsing.parsed->memory = job.memory;
    return &parsing.parsed->facts;
}

kernel_source *compiler_parse(compiler *self, const char *source, const char *file, const char *name) {
    source_text only = {.file = file ? file : "<source>", .text = source};
    return compiler_parse_kernel(self, &(kernel_request){.sources = &only, .name = name});
}

typedef struct fuse_request {
    const fusion *calls;
    parsed_source *fused;
} fuse_request;

static void fuse_sources(compile_job *job, void *state) {
    fuse_request *request = state;
    request->fused = make_fused_source(job, request->calls);
}

kernel_source *compiler_fuse(const fusion *request) {
    compile_job job = {.source = *request->members[request->leader].source->sources};
    fuse_request fusing = {.calls = request};
    if (job_run(&job, fuse_sources, &fusing) != GPUC_OK) {
        arena_free(&job.memory);
        return NULL;
    }
    fusing.fused->memory = job.memory;
    return &fusing.fused->facts;
}

// `state` is the tools that compile GLSL, or NULL if the target runs none.
static void check_helpers(compile_job *job, void *state) {
    module_add_helpers(job, NEW(job, module), parse_helpers(job, &job->source));
    if (job->source.is_native && state && job->error_count == 0)
        spirv_check_native(state, job, job->source.text, 1);
}

gpuc_status compiler_check_helpers(compiler *self, const source_text *helpers, const target *limits) {
    compile_job job = {.source = {.file = helpers->file, .text = helpers->text, .is_native = helpers->is_native}};
    gpuc_status status = check_length(helpers);
    if (status == GPUC_OK)
        status = job_run(&job, check_helpers, limits->instructions == INSTRUCTIONS_NONE ? &self->spirv : NULL);
    arena_free(&job.memory);
    return status;
}

// ---- From a call to a scheduled program

typedef struct call_request {
    compiler *owner;
    const parsed_source *source;
    const kernel_call *call;
    const target *limits;
    text *plan_bytes;              // for compiler_compile()
    gpuc_code_format format;       // for compiler_emit()
    const void *const *samples;    // for compiler_export()
    call_description *description; // for compiler_describe()
    gpuc_code **listing;
} call_request;

static const checked_kernel *check_for_call(compile_job *job, const call_request *request) {
    const parsed_source *source = request->source;
    const call_signature *signature = &request->call->signature;
    REQUIRE(job, signature->input_count == source->facts.parameter_count + source->facts.constant_count);
    check_request for_call = source->request;
    for_call.signature = signature;
    const checked_kernel *checked = check(job, &for_call);
    job_stop_on_errors(job);
    REQUIRE(job, checked->constants.count == source->facts.constant_count);
    REQUIRE(job, source->facts.draws_random || !checked->draws_random);
    return checked;
}

// A call's warnings include those of its source.
static ir_program *lowered_program(compile_job *job, const call_request *request) {
    if (request->source->fused)
        return lower_fused(job, request->limits, request->owner->prelude, request->source, request->call);
    for (int i = 0; i < request->source->warning_count; i++)
        PUSH(job, job->diagnostics, request->source->warnings[i]);
    ir_program *program = lower(job, request->limits, check_for_call(job, request), request->call);
    job_stop_on_errors(job);
    REQUIRE(job, program->results.count == request->source->facts.result_count);
    return program;
}

static ir_program *scheduled_program(compile_job *job, const call_request *request) {
    ir_program *program = lowered_program(job, request);
    schedule(program, request->call);
    return program;
}

static gpuc_status run_for_call(call_request *request, void (*work)(compile_job *job, void *state)) {
    compile_job job = {.source = *request->source->facts.sources};
    gpuc_status status = prepare_prelude(request->owner);
    if (status == GPUC_OK)
        status = job_run(&job, work, request);
    arena_free(&job.memory);
    return status;
}

// ---- Descriptions

static void describe_call(compile_job *job, void *state) {
    const call_request *request = state;
    ir_program *program = lowered_program(job, request);
    simplify_for_call(program, request->call);
    describe_program(program, request->description);
}

gpuc_status compiler_describe(compiler *self, const kernel_source *source, const kernel_call *call,
                              const target *limits, call_description *description) {
    call_request request = {self, (const parsed_source *)source, call, limits, .description = description};
    return run_for_call(&request, describe_call);
}

// ---- Plans

// Judged before scheduling, so that no tile or unrolled loop of an ordinary kernel makes it so.
static bool is_huge_launch(const ir_node *launch) {
    enum {
        HUGE_SIZE = 4096, // about thirty calls of sin() or pow()
        ACCESS_SIZE = 8,  // as a gather or a masked store may be code for each lane
    };
    int size = ACCESS_SIZE * ir_body(launch)->yields.count;
    IR_WALK (node, launch)
        size += node->array ? ACCESS_SIZE : size_of_node(node);
    return size > HUGE_SIZE;
}

static bool is_native(const call_request *request) {
    return request->limits->instructions != INSTRUCTIONS_NONE;
}

static gpuc_code *compile_shaders(compile_job *job, spirv_tools *tools, const char *const *texts, int count) {
    gpuc_code *modules = NEW_ARRAY(job, gpuc_code, count);
    for (int i = 0; i < count; i++)
        modules[i] = spirv_compile(tools, job, texts[i]);
    return modules;
}

static void compile_plan(compile_job *job, void *state) {
    call_request *request = state;
    ir_program *program = lowered_program(job, request);
    bool is_huge = program->launches.count > 0 && is_huge_launch(program->launches.items[0]);
    schedule(program, request->call);
    int count = program->launches.count;
    emitted_launch *launches = NEW_ARRAY(job, emitted_launch, count);
    const char **texts = NEW_ARRAY(job, const char *, count);
    for (int i = 0; i < count; i++) {
        launches[i] = survey_launch(program, program->launches.items[i]);
        texts[i] = is_native(request) ? c_for_launch(program, &launches[i]) : glsl_for_launch(program, &launches[i]);
    }
    const gpuc_code *built = is_native(request) ? native_compile(job, request->limits, texts, count, is_huge)
                                                : compile_shaders(job, &request->owner->spirv, texts, count);
    for (int i = 0; i < count; i++) {
        launches[i].code.code = built[i].data;
        launches[i].code.code_size = built[i].size;
    }
    write_plan(program, request->call, launches, request->plan_bytes);
}

gpuc_status compiler_compile(compiler *self, const kernel_source *source, const kernel_call *call, const target *limits,
                             text *plan_bytes) {
    call_request request = {self, (const parsed_source *)source, call, limits, .plan_bytes = plan_bytes};
    return run_for_call(&request, compile_plan);
}

// ---- Listings

static gpuc_code code_of(const char *string) {
    return (gpuc_code){string, strlen(string)};
}

static gpuc_code launch_listing(ir_program *program, const call_request *request, const ir_node *grid) {
    emitted_launch launch = survey_launch(program, grid);
    if (request->format == GPUC_CODE_C)
        return code_of(c_for_launch(program, &launch));
    const char *glsl = glsl_for_launch(program, &launch);
    if (request->format == GPUC_CODE_GLSL)
        return code_of(glsl);
    spirv_tools *tools = &request->owner->spirv;
    gpuc_code spirv = spirv_compile(tools, program->job, glsl);
    return request->format == GPUC_CODE_SPIRV ? spirv : code_of(spirv_disassemble(tools, program->job, spirv));
}

// Room for a piece and its terminating zero, such that the next is aligned for SPIR-V's words.
static size_t padded_size(gpuc_code piece) {
    return (piece.size / sizeof(uint32_t) + 1) * sizeof(uint32_t);
}

// One allocation holds the list, its items and their bytes, so that gpuc_free() frees them all.
static gpuc_code **pack_listing(compile_job *job, const gpuc_code *pieces, int count) {
    size_t size = (size_t)(count + 1) * sizeof(gpuc_code *) + (size_t)count * sizeof(gpuc_code);
    for (int i = 0; i < count; i++)
        size += padded_size(pieces[i]);
    gpuc_code **list = memory_allocate(size, 1);
    if (!list)
        job_abandon(job, GPUC_ERROR_OUT_OF_MEMORY);
    gpuc_code *items = (gpuc_code *)(list + count + 1);
    char *bytes = (char *)(items + count);
    for (int i = 0; i < count; bytes += padded_size(pieces[i++])) {
        items[i] = (gpuc_code){memcpy(bytes, pieces[i].data, pieces[i].size), pieces[i].size};
        list[i] = &items[i];
    }
    return list;
}

static void refuse_other_formats(compile_job *job, const call_request *request) {
    if (request->format == GPUC_CODE_C && !is_native(request))
        job_refuse(job, GPUC_ERROR_UNSUPPORTED, (position){0},
                   "a Vulkan device runs no C; use the device 'cpu' for that");
    if (request->format != GPUC_CODE_C && request->format != GPUC_CODE_IR && is_native(request))
        job_refuse(job, GPUC_ERROR_UNSUPPORTED, (position){0},
                   "the cpu device runs no GLSL or SPIR-V; use the device 'vulkan' for those");
}

static void compile_listing(compile_job *job, void *state) {
    call_request *request = state;
    refuse_other_formats(job, request);
    ir_program *program = scheduled_program(job, request);
    LIST(gpuc_code) pieces = {0};
    if (request->format == GPUC_CODE_IR) {
        ir_print(program, &job->scratch);
        PUSH(job, pieces, code_of(job_take_scratch(job)));
    } else {
        for (int i = 0; i < program->launches.count; i++)
            PUSH(job, pieces, launch_listing(program, request, program->launches.items[i]));
    }
    request->listing = pack_listing(job, pieces.items, pieces.count);
}

gpuc_code **compiler_emit(compiler *self, const kernel_source *source, const kernel_call *call, const target *limits,
                          gpuc_code_format format) {
    call_request request = {self, (const parsed_source *)source, call, limits, .format = format};
    return run_for_call(&request, compile_listing) == GPUC_OK ? request.listing : NULL;
}

static void compile_export(compile_job *job, void *state) {
    call_request *request = state;
    const kernel_source *source = &request->source->facts;
    refuse_other_formats(job, request);
    request->call = c_export_call(job, source, request->call);
    gpuc_code file = code_of(c_export(scheduled_program(job, request), source, request->call, request->samples));
    request->listing = pack_listing(job, &file, 1);
}

gpuc_code **compiler_export(compiler *self, const kernel_source *source, const kernel_call *call, const target *limits,
                            const void *const *samples) {
    call_request request = {self, (const parsed_source *)source, call, limits, .format = GPUC_CODE_C};
    request.samples = samples;
    return run_for_call(&request, compile_export) == GPUC_OK ? request.listing : NULL;
}
