// The compiler, as the runtime sees it. A function that fails sets the last error.
#ifndef COMPILER_COMPILER_H
#define COMPILER_COMPILER_H

#include "compiler/description.h"
#include "compiler/fusion.h"
#include "compiler/plan.h"
#include "compiler/source_text.h"
#include "compiler/target.h"
#include "support/text.h"

// What is kept between compilations, each part made on first use. It is used by one thread at a time.
// Threads that each have their own may compile at once, and may share a kernel_source, which nothing changes.
typedef struct compiler compiler;

compiler *compiler_create(void);
void compiler_destroy(compiler *self);

// A digest of the compiler's own source, for cache keys.
const char *compiler_build_id(void);

// Whether the system has the C compiler that a native target needs.
bool compiler_can_build_native(void);

// A source that has been parsed, and checked as far as it can be without a call. It owns all of its strings.
typedef struct kernel_source {
    const source_text *sources;
    const char *name, *map; // a fused source's map is a text that tells how its calls are joined
    const char *warnings;
    bool draws_random;

    // The inputs are the parameters, and then the constants that the kernel reads.
    int parameter_count, constant_count;
    const char *const *input_names;
    const bool *input_is_out;
    const gpuc_dtype *parameter_types; // each one's element type as declared, or GPUC_DTYPE_AUTO

    // The outputs are the results, or else the `out` parameters. There is at least one.
    int result_count, output_count;
    const char *const *output_names;
} kernel_source;

typedef struct kernel_request {
    const source_text *sources; // their lines are yet to be numbered
    const char *name, *map;     // as in gpuc_kernel_options
} kernel_request;

kernel_source *compiler_parse_kernel(compiler *self, const kernel_request *request);

// The same for a source on its own.
kernel_source *compiler_parse(compiler *self, const char *source, const char *file, const char *name);

// A source that stands for several calls, and copies what it needs of them. It serves only the call that fusion.h
// describes.
kernel_source *compiler_fuse(const fusion *request);

// Reports what is wrong with one source of helpers, as far as that can be told without a kernel.
gpuc_status compiler_check_helpers(compiler *self, const source_text *helpers, const target *limits);

void kernel_source_free(kernel_source *source);

// Reads "auto", "none" or "no-tile,no-split".
gpuc_status schedule_parse(const char *schedule, uint16_t *passes_off);

// Tells what a call gives, at a small part of the cost of compiling it. A call that the kernel cannot take fails here.
gpuc_status compiler_describe(compiler *self, const kernel_source *source, const kernel_call *call,
                              const target *limits, call_description *description);

// Appends a plan that serves this call, and whatever others it can. A call that the kernel cannot take fails here.
gpuc_status compiler_compile(compiler *self, const kernel_source *source, const kernel_call *call, const target *limits,
                             text *plan_bytes);

// What gpuc_emit() returns.
gpuc_code **compiler_emit(compiler *self, const kernel_source *source, const kernel_call *call, const target *limits,
                          gpuc_code_format format);

// Likewise for GPUC_CODE_C, as one file that stands alone. `samples` is as in emit/c_export.h.
gpuc_code **compiler_export(compiler *self, const kernel_source *source, const kernel_call *call, const target *limits,
                            const void *const *samples);

// Appends "file:line:column: error: message" with the source line and a caret, for a fault at run time.
void kernel_source_point_at(const kernel_source *source, int line, int column, const char *message, text *out);

#endif
