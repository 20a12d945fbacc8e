// GLSL to SPIR-V with shaderc, and checking and disassembly with SPIRV-Tools.
#ifndef COMPILER_EMIT_SPIRV_H
#define COMPILER_EMIT_SPIRV_H

#include "compiler/job.h"

// Starts zeroed. The tools are made on first use and kept, as shaderc's first run takes a hundred times its later ones.
typedef struct spirv_tools {
    struct shaderc_compiler *shaderc;
    struct shaderc_compile_options *options;
    struct spv_context_t *context;
} spirv_tools;

void spirv_tools_free(spirv_tools *tools);

// Whether the tools that gpuc was linked with are new enough for cooperative matrices.
bool spirv_knows_matrices(void);

// Each gives memory in the job's arena. GLSL that does not make a valid module is our bug, and abandons the job.
gpuc_code spirv_compile(spirv_tools *tools, compile_job *job, const char *glsl);
const char *spirv_disassemble(spirv_tools *tools, compile_job *job, gpuc_code module);

// Compiles a user's source of native functions alone, and reports its errors. The job calls its first line
// `first_line`.
void spirv_check_native(spirv_tools *tools, compile_job *job, const char *glsl, int first_line);

#endif
