// The tools' results are not the arena's, so each goes to the job's scratch text, which cannot abandon the job, and is
// released before anything that can.
#include "compiler/emit/spirv.h"

#include "compiler/emit/glsl_source.h"

#include <shaderc/shaderc.h>
#include <spirv-tools/libspirv.h>
#include <stdlib.h>
#include <string.h>

void spirv_tools_free(spirv_tools *tools) {
    if (tools->context)
        spvContextDestroy(tools->context);
    if (tools->options)
        shaderc_compile_options_release(tools->options);
    if (tools->shaderc)
        shaderc_compiler_release(tools->shaderc);
    *tools = (spirv_tools){0};
}

// shaderc tells no version, but comes with SPIRV-Tools, which has one such as "v2024.1". Both learnt them during 2023.
bool spirv_knows_matrices(void) {
    const char *version = spvSoftwareVersionString();
    return strtol(version + (version[0] == 'v'), NULL, 10) >= 2024;
}

noreturn static void run_out_of_memory(compile_job *job) {
    job_abandon(job, fail(GPUC_ERROR_OUT_OF_MEMORY, "out of memory in the shader compiler"));
}

// The scratch text holds the tool's complaint.
noreturn static void blame_ourselves(compile_job *job, const char *complaint) {
    job_abandon(job, fail(GPUC_ERROR_INTERNAL, "a bug in gpuc stopped it from compiling %s: %s: %.1000s",
                          job->source.file, complaint, text_string(&job->scratch)));
}

static void prepare(spirv_tools *tools, compile_job *job) {
    if (tools->shaderc)
        return;
    tools->shaderc = shaderc_compiler_initialize();
    tools->options = shaderc_compile_options_initialize();
    tools->context = spvContextCreate(SPV_ENV_VULKAN_1_1);
    if (!tools->shaderc || !tools->options || !tools->context) {
        spirv_tools_free(tools);
        run_out_of_memory(job);
    }
    shaderc_compile_options_set_target_env(tools->options, shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_1);
    // The IR's builder has already simplified the code, and the driver optimises it again.
    shaderc_compile_options_set_optimization_level(tools->options, shaderc_optimization_level_zero);
}

static const uint32_t *words_of(gpuc_code module) {
    return (const void *)module.data;
}

// GLSL can ask for special values to be preserved in only one width of float. If it has asked for floats, and the
// module uses doubles, this asks for those too as it copies the module.
static void copy_module(text *out, const uint32_t *words, size_t count) {
    enum {
        HEADER_WORDS = 5,
        CAPABILITY = 2 << 16 | 17, // an instruction's first word holds its length and its opcode
        EXECUTION_MODE = 4 << 16 | 16,
        FLOAT_64 = 10,
        SIGNED_ZERO_INF_NAN_PRESERVE = 4461,
    };
    bool has_doubles = false;
    size_t copied = 0;
    for (size_t at = HEADER_WORDS; at < count && copied == 0; at += words[at] >> 16) {
        has_doubles |= words[at] == CAPABILITY && words[at + 1] == FLOAT_64;
        if (has_doubles && words[at] == EXECUTION_MODE && words[at + 2] == SIGNED_ZERO_INF_NAN_PRESERVE) {
            const uint32_t width = 64;
            text_append(out, words, (at + 3) * sizeof *words);
            text_append(out, &width, sizeof width);
            copied = at;
        }
    }
    text_append(out, words + copied, (count - copied) * sizeof *words);
}

static void validate(spirv_tools *tools, compile_job *job, gpuc_code module) {
    spv_diagnostic complaint = NULL;
    spv_result_t result =
        spvValidateBinary(tools->context, words_of(module), module.size / sizeof(uint32_t), &complaint);
    if (result != SPV_SUCCESS && complaint)
        text_add(&job->scratch, complaint->error);
    spvDiagnosticDestroy(complaint);
    if (result != SPV_SUCCESS)
        blame_ourselves(job, "its SPIR-V is invalid");
}

// Leaves the module in the scratch text, or else the compiler's messages.
static bool compile_to_scratch(spirv_tools *tools, compile_job *job, const char *glsl) {
    prepare(tools, job);
    shaderc_compilation_result_t result = shaderc_compile_into_spv(
        tools->shaderc, glsl, strlen(glsl), shaderc_compute_shader, "glsl", "main", tools->options);
    if (!result)
        run_out_of_memory(job);
    bool compiled = shaderc_result_get_compilation_status(result) == shaderc_compilation_status_success;
    if (compiled)
        copy_module(&job->scratch, (const void *)shaderc_result_get_bytes(result),
                    shaderc_result_get_length(result) / sizeof(uint32_t));
    else
        text_add(&job->scratch, shaderc_result_get_error_message(result));
    shaderc_result_release(result);
    return compiled;
}

gpuc_code spirv_compile(spirv_tools *tools, compile_job *job, const char *glsl) {
    if (!compile_to_scratch(tools, job, glsl))
        blame_ourselves(job, "its GLSL was rejected");
    gpuc_code module = {.size = job->scratch.length};
    module.data = job_take_scratch(job);
    validate(tools, job, module);
    return module;
}

const char *spirv_disassemble(spirv_tools *tools, compile_job *job, gpuc_code module) {
    prepare(tools, job);
    spv_text listing = NULL;
    uint32_t style = SPV_BINARY_TO_TEXT_OPTION_INDENT | SPV_BINARY_TO_TEXT_OPTION_FRIENDLY_NAMES;
    if (spvBinaryToText(tools->context, words_of(module), module.size / sizeof(uint32_t), style, &listing, NULL) !=
        SPV_SUCCESS)
        blame_ourselves(job, "its SPIR-V cannot be disassembled");
    text_append(&job->scratch, listing->str, listing->length);
    spvTextDestroy(listing);
    return job_take_scratch(job);
}

// A message is a line such as "glsl:3: error: 'x' : undeclared identifier", and the last few only sum up the others.
static void report_messages(compile_job *job, const glsl_source *source, const char *messages) {
    static const char marker[] = "error: ";
    int earlier_errors = job->error_count;
    for (size_t length; *messages; messages += length + (messages[length] != '\0')) {
        length = strcspn(messages, "\n");
        const char *line = job_copy(job, messages, length);
        const char *message = strstr(line, marker);
        if (!message || (job->error_count > earlier_errors && strstr(line, "compilation terminated")))
            continue;
        message += strlen(marker);
        message += strncmp(message, "'' : ", strlen("'' : ")) == 0 ? strspn(message, "' :") : 0;
        int number = (int)(strtol(line + strcspn(line, ":") + 1, NULL, 10) % MAX_SOURCE_BYTES);
        report_error(job, glsl_source_locate(source, number, message), "%s", message);
        if (strstr(message, "const"))
            report_hint(job, "native functions are pure, so their global variables are constants");
    }
    if (job->error_count == earlier_errors)
        report_error(job, glsl_source_locate(source, 1, ""), "this is not valid GLSL");
}

void spirv_check_native(spirv_tools *tools, compile_job *job, const char *glsl, int first_line) {
    glsl_source *source = glsl_source_read(job, glsl, first_line);
    int earlier_errors = job->error_count;
    glsl_source_check(source);
    if (job->error_count > earlier_errors)
        return;
    text_add(&job->scratch, "#version 450\nvoid main() {}\n");
    glsl_source_paste(source);
    bool compiled = compile_to_scratch(tools, job, job_take_scratch(job));
    const char *output = job_take_scratch(job);
    if (!compiled)
        report_messages(job, source, output);
}
