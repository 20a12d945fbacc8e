// The compiler's entry points. Each runs one job: parse and check for a source; check, lower, schedule and emit for a
// call.
#include "compiler/compiler.h"

#include "compiler/emit/c.h"
#include "compiler/emit/glsl.h"
#include "compiler/emit/native.h"
#include "compiler/emit/spirv.h"
#include "compiler/lower/lower.h"
#include "compiler/passes/schedule.h"

#include <string.h>

extern const char embedded_prelude[], embedded_build_id[];

struct compiler {
    const module *prelude;
    arena prelude_memory;
    spirv_tools spirv;
};

// All of it, this struct included, lives in `memory`.
typedef struct parsed_source {
    kernel_source facts;
    arena memory;
    const module *user;
    const function *kernel;
    constant_list constants;
    const diagnostic *warnings;
    int warning_count;
} parsed_source;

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

typedef struct parse_request {
    const compiler *owner;
    const char *name;
    parsed_source *parsed;
} parse_request;

static const char *copy_string(compile_job *job, const char *string) {
    return job_copy(job, string, strlen(string));
}

static const function *pick_kernel(compile_job *job, const module *user, const char *name) {
    const function *kernel = name ? names_find(&user->functions_by_name, name) : NULL;
    if (kernel || (!name && user->functions.count > 0))
        return kernel ? kernel : user->functions.items[user->functions.count - 1];
    job_stop_on_errors(job);
    if (user->functions.count == 0)
        job_refuse(job, GPUC_ERROR_COMPILE, (position){0}, "%s has no kernel: it holds no function and no expression",
                   job->source.file);
    for (int i = 0; i < user->functions.count; i++)
        text_format(&job->scratch, "%s%s", i > 0 ? ", " : "", user->functions.items[i]->name);
    job_refuse(job, GPUC_ERROR_INVALID_ARGUMENT, (position){0}, "%s has no function named '%s'; it has %s",
               job->source.file, name, job_take_scratch(job));
}

static const char *const *input_names_of(compile_job *job, const checked_kernel *checked) {
    const variable_list *parameters = &checked->kernel->parameters;
    const char **names = NEW_ARRAY(job, const char *, parameters->count + checked->constants.count);
    for (int i = 0; i < parameters->count; i++)
        names[i] = parameters->items[i]->name;
    for (int i = 0; i < checked->constants.count; i++)
        names[parameters->count + i] = checked->constants.items[i].name;
    return names;
}

static const gpuc_dtype *parameter_types_of(compile_job *job, const checked_kernel *checked) {
    const variable_list *parameters = &checked->kernel->parameters;
    gpuc_dtype *types = NEW_ARRAY(job, gpuc_dtype, parameters->count);
    for (int i = 0; i < parameters->count; i++)
        types[i] = parameters->items[i]->declared;
    return types;
}

static void parse_source(compile_job *job, void *state) {
    parse_request *request = state;
    job->source = (source_text){.file = copy_string(job, job->source.file), .text = copy_string(job, job->source.text)};
    parsed_source *parsed = NEW(job, parsed_source);
    parsed->user = parse(job, job->source.text, 1);
    parsed->kernel = pick_kernel(job, parsed->user, request->name);
    const checked_kernel *checked = check(
        job, &(check_request){.user = parsed->user, .prelude = request->owner->prelude, .kernel = parsed->kernel});
    job_stop_on_errors(job);

    parsed->constants = checked->constants;
    parsed->warnings = job->diagnostics.items;
    parsed->warning_count = job->diagnostics.count;
    parsed->facts = (kernel_source){.text = job->source.text,
                                    .file = job->source.file,
                                    .name = parsed->kernel->name,
                                    .warnings = job_warnings(job),
                                    .parameter_count = checked->kernel->parameters.count,
                                    .constant_count = checked->constants.count,
                                    .input_names = input_names_of(job, checked),
                                    .parameter_types = parameter_types_of(job, checked)};
    request->parsed = parsed;
}

kernel_source *compiler_parse(compiler *self, const char *source, const char *file, const char *name) {
    compile_job job = {.source = {.file = file ? file : "<source>", .text = source}};
    if (strnlen(source, MAX_SOURCE_BYTES + 1) > MAX_SOURCE_BYTES) {
        fail(GPUC_ERROR_COMPILE, "%s is longer than the limit of %d bytes", job.source.file, MAX_SOURCE_BYTES);
        return NULL;
    }
    parse_request request = {.owner = self, .name = name};
    if (prepare_prelude(self) != GPUC_OK || job_run(&job, parse_source, &request) != GPUC_OK) {
        arena_free(&job.memory);
        return NULL;
    }
    request.parsed->memory = job.memory;
    return &request.parsed->facts;
}

void kernel_source_free(kernel_source *source) {
    if (!source)
        return;
    arena memory = ((parsed_source *)source)->memory;
    arena_free(&memory);
}

void kernel_source_point_at(const kernel_source *source, int line, int column, const char *message, text *out) {
    diagnostic report = {.at = {line, column}, .is_error = true, .message = message};
    render_diagnostic(out, &(source_text){.file = source->file, .text = source->text}, &report);
}

// ---- From a call to a scheduled program

typedef struct call_request {
    compiler *owner;
    const parsed_source *source;
    const kernel_call *call;
    const target *limits;
    text *plan_bytes;        // for compiler_compile()
    gpuc_code_format format; // for compiler_emit()
    gpuc_code **listing;
} call_request;

static const checked_kernel *check_for_call(compile_job *job, const call_request *request) {
    const parsed_source *source = request->source;
    const call_signature *signature = &request->call->signature;
    REQUIRE(job, signature->input_count == source->facts.parameter_count + source->facts.constant_count);
    const checked_kernel *checked = check(job, &(check_request){.user = source->user,
                                                                .prelude = request->owner->prelude,
                                                                .kernel = source->kernel,
                                                                .signature = signature,
                                                                .constants = source->constants});
    job_stop_on_errors(job);
    REQUIRE(job, checked->constants.count == source->constants.count);
    return checked;
}

// A call's warnings include those of its source.
static ir_program *scheduled_program(compile_job *job, const call_request *request) {
    for (int i = 0; i < request->source->warning_count; i++)
        PUSH(job, job->diagnostics, request->source->warnings[i]);
    ir_program *program = lower(job, request->limits, check_for_call(job, request), request->call);
    job_stop_on_errors(job);
    schedule(program, request->call);
    return program;
}

static gpuc_status run_for_call(call_request *request, void (*work)(compile_job *job, void *state)) {
    compile_job job = {.source = {.file = request->source->facts.file, .text = request->source->facts.text}};
    gpuc_status status = prepare_prelude(request->owner);
    if (status == GPUC_OK)
        status = job_run(&job, work, request);
    arena_free(&job.memory);
    return status;
}

// ---- Plans

static bool is_native(const call_request *request) {
    return request->limits->instructions != INSTRUCTIONS_NONE;
}

static gpuc_code *compile_shaders(compile_job *job, spirv_tools *tools, const char *const *sources, int count) {
    gpuc_code *modules = NEW_ARRAY(job, gpuc_code, count);
    for (int i = 0; i < count; i++)
        modules[i] = spirv_compile(tools, job, sources[i]);
    return modules;
}

static void compile_plan(compile_job *job, void *state) {
    call_request *request = state;
    ir_program *program = scheduled_program(job, request);
    int count = program->launches.count;
    emitted_launch *launches = NEW_ARRAY(job, emitted_launch, count);
    const char **sources = NEW_ARRAY(job, const char *, count);
    for (int i = 0; i < count; i++) {
        launches[i] = survey_launch(program, program->launches.items[i]);
        sources[i] = is_native(request) ? c_for_launch(program, &launches[i]) : glsl_for_launch(program, &launches[i]);
    }
    const gpuc_code *built = is_native(request) ? native_compile(job, request->limits, sources, count)
                                                : compile_shaders(job, &request->owner->spirv, sources, count);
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
