// The layout of an exported file: its manual, the SIMD support, the launches, the function that runs them, and main().
#include "compiler/emit/c_exporter.h"

#include <inttypes.h>
#include <string.h>

extern const char embedded_simd[], embedded_standalone_preamble[], embedded_standalone_launches[],
    embedded_standalone_prints[], embedded_standalone_program[];

static const char *const standard_types[DTYPE_COUNT] = {
    [GPUC_F32] = "float",    [GPUC_F16] = "uint16_t", [GPUC_BF16] = "uint16_t", [GPUC_F64] = "double",
    [GPUC_I64] = "int64_t",  [GPUC_I32] = "int32_t",  [GPUC_I16] = "int16_t",   [GPUC_I8] = "int8_t",
    [GPUC_U64] = "uint64_t", [GPUC_U32] = "uint32_t", [GPUC_U16] = "uint16_t",  [GPUC_U8] = "uint8_t",
    [GPUC_BOOL] = "uint8_t",
};

const char *export_type(const exported_parameter *parameter) {
    return standard_types[parameter->dtype];
}

// An empty list takes no separator. Unlike job_format(), this has no limit on length.
const char *export_join(compile_job *job, const char *list, const char *separator, const char *item) {
    char *joined = NEW_ARRAY(job, char, strlen(list) + strlen(separator) + strlen(item) + 1);
    stpcpy(stpcpy(stpcpy(joined, list), *list ? separator : ""), item);
    return joined;
}

// It is safe in a comment too. A question mark could begin a trigraph.
const char *export_string(compile_job *job, const char *string) {
    char *literal = NEW_ARRAY(job, char, 4 * strlen(string) + 3);
    char *next = literal;
    *next++ = '"';
    for (const unsigned char *byte = (const unsigned char *)string; *byte; byte++) {
        bool is_escaped = strchr("\"\\?\n", *byte) != NULL;
        if (!is_escaped && (*byte < ' ' || *byte > '~')) {
            next = stpcpy(next, job_format(job, "\\%03o", *byte));
            continue;
        }
        if (is_escaped)
            *next++ = '\\';
        *next++ = (char)(*byte == '\n' ? 'n' : *byte);
    }
    *next = '"';
    return literal;
}

const char *export_prototype(const exporter *self) {
    compile_job *job = self->job;
    const char *list = self->parameters.count > 0 ? "" : "void";
    for (int i = 0; i < self->parameters.count; i++) {
        const exported_parameter *parameter = &self->parameters.items[i];
        const char *qualifier = parameter->is_number || parameter->is_written ? "" : "const ";
        list = export_join(job, list, ", ",
                           job_format(job, "%s%s %s%s", qualifier, export_type(parameter),
                                      parameter->is_number ? "" : "*", parameter->identifier));
    }
    return export_join(job, job_format(job, "const char *%s(", self->name), list, ")");
}

// ---- The manual

static const char *describe_parameter(compile_job *job, const exported_parameter *parameter) {
    if (parameter->is_number && parameter->input < 0)
        return "any number; each gives other random numbers";
    if (parameter->is_number)
        return parameter->is_guarded ? "a number; one that needs other code than the exported one did is refused"
                                     : "a number";
    const char *use = !parameter->is_written ? "read" : parameter->is_read ? "read and changed" : "filled";
    return job_format(job, "%s%s, %s", c_type(parameter->dtype), shape_text(parameter->shape).chars, use);
}

static void write_manual(exporter *self) {
    text *out = &self->job->scratch;
    uint32_t width = self->program->target->vector_width;
    text_format(out,
                "// A kernel of %s, exported by gpuc " GPUC_VERSION ". It needs no library but C's own.\n"
                "//\n"
                "//   cc FILE.c -lm                              a program: a.out [[NAME=]NUMBERS | [NAME=]FILE]...\n"
                "//   cc -O2 -march=native -fopenmp FILE.c -lm   the same at full speed, on every core\n"
                "//   cc -DGPUC_NO_MAIN -c FILE.c                the function alone, for a program of your own\n"
                "//\n"
                "// It builds with gcc 12 or later, or clang. It runs on any processor, and was tuned for %s.\n"
                "#include <stdint.h>\n\n"
                "// Arrays are contiguous and in row-major order, and one that is written may overlap no other.\n//\n",
                export_string(self->job, self->job->source.file),
                width == 16  ? "AVX-512"
                : width == 8 ? "AVX2"
                             : "SSE4.2 and NEON");
    int longest = 0;
    for (int i = 0; i < self->parameters.count; i++) {
        int length = (int)strlen(self->parameters.items[i].identifier);
        longest = length > longest ? length : longest;
    }
    for (int i = 0; i < self->parameters.count; i++)
        text_format(out, "//   %-*s   %s\n", longest, self->parameters.items[i].identifier,
                    describe_parameter(self->job, &self->parameters.items[i]));
    text_format(out,
                "//\n"
                "// Returns NULL, or else a message that lasts until this thread's next call. Several threads may call "
                "it at once.\n%s;\n\n",
                export_prototype(self));
}

// ---- The file

static bool has_prints(const ir_program *program) {
    for (int i = 0; i < program->arrays.count; i++)
        if (program->arrays.items[i]->kind == ARRAY_PRINTS)
            return true;
    return false;
}

static void write_launches(exporter *self) {
    ir_program *program = self->program;
    self->launches = NEW_ARRAY(self->job, emitted_launch, program->launches.count);
    self->functions = NEW_ARRAY(self->job, c_function, program->launches.count);
    for (int i = 0; i < program->launches.count; i++) {
        self->launches[i] = survey_launch(program, program->launches.items[i]);
        self->functions[i] =
            c_function_for_launch(program, &self->launches[i], job_format(self->job, "launch_%d", i + 1), true);
    }
}

const char *c_export(ir_program *program, const kernel_source *source, const kernel_call *call,
                     const void *const *samples) {
    compile_job *job = program->job;
    exporter self = {.program = program, .job = job};
    self.writer = (c_writer){
        .program = program, .job = job, .launch = NEW(job, emitted_launch), .is_exported = true, .indent = 1};
    export_find_parameters(&self, source, call, samples);
    write_launches(&self);
    const char *function = export_function(&self, call);
    const char *program_entry = export_main(&self);

    text *out = &job->scratch;
    write_manual(&self);
    text_format(out, "#define WIDTH %" PRIu32 " // lanes in a vector\n\n%s\n%s\n%s\n%s\n",
                program->target->vector_width, embedded_standalone_preamble, embedded_simd, c_launch_struct,
                embedded_standalone_launches);
    if (has_prints(program))
        text_format(out, "%s\n", embedded_standalone_prints);
    text_add(out, "// ---- The kernel\n\n");
    for (int i = 0; i < program->launches.count; i++)
        text_format(out, "%s\n", self.functions[i].text);
    text_format(out, "%s\n#ifndef GPUC_NO_MAIN\n\n%s\n%s\n#endif\n", function, embedded_standalone_program,
                program_entry);
    return job_take_scratch(job);
}
