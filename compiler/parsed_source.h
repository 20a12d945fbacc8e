// What the compiler keeps of a kernel between its creation and its calls.
#ifndef COMPILER_PARSED_SOURCE_H
#define COMPILER_PARSED_SOURCE_H

#include "compiler/check/tree.h"
#include "compiler/compiler.h"

// All of it, this struct included, lives in `memory`.
typedef struct parsed_source {
    kernel_source facts;
    arena memory;
    check_request request; // lacking only a call's signature
    bool was_named;        // the request named the kernel, and did not leave it to be the last function
    const diagnostic *warnings;
    int warning_count;
    const fusion *fused; // if it stands for several calls, and then it has no request
} parsed_source;

// The job's source is the request's. The caller gives the result the job's arena once the job has ended.
parsed_source *parse_kernel(compile_job *job, const module *prelude, const kernel_request *request);

// A copy in the job's arena, with its lines numbered.
const source_text *copy_sources(compile_job *job, const source_text *given);

// Parses one of the job's sources that holds helpers.
const module *parse_helpers(compile_job *job, const source_text *source);

#endif
