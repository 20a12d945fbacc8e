// One run of the compiler: its memory, its diagnostics and its way out.
//
// Everything that a job allocates lives in its arena, so nothing is freed piecemeal and a job can be abandoned from any
// depth. That is how running out of memory, or past a limit, reaches the caller without a check at each step.
#ifndef COMPILER_JOB_H
#define COMPILER_JOB_H

#include "compiler/source_text.h"
#include "compiler/user_limits.h"
#include "support/arena.h"
#include "support/memory.h"
#include "support/text.h"

#include <setjmp.h>
#include <stdnoreturn.h>

// Lines and columns count from 1, and columns count characters. Line 0 is nowhere; negative lines are the prelude's.
typedef struct position {
    int line, column;
} position;

// A growing array in a job's arena. The item given to PUSH must not itself push to the same list.
#define LIST(type)           \
    struct {                 \
        type *items;         \
        int count, capacity; \
    }

#define PUSH(job, list, ...)                                                                              \
    ((list).items = job_grow((job), (list).items, (list).count, &(list).capacity, sizeof(*(list).items)), \
     (list).items[(list).count++] = (__VA_ARGS__))

#define NEW(job, type) ((type *)job_allocate((job), 1, sizeof(type)))
#define NEW_ARRAY(job, type, count) ((type *)job_allocate((job), (size_t)(count), sizeof(type)))

typedef struct diagnostic {
    position at;
    bool is_error;
    const char *message, *hint;
} diagnostic;

typedef struct compile_job {
    arena memory;
    source_text source;
    LIST(diagnostic) diagnostics;
    int error_count;
    diagnostic *latest; // where a hint goes; NULL if the last report was a repeat
    text scratch;       // for whatever is being written; freed when the job ends
    gpuc_status status;
    jmp_buf escape;
} compile_job;

// Runs `work`, and turns any errors that it reports into the last error. The arena outlives it: the caller frees that.
gpuc_status job_run(compile_job *self, void (*work)(compile_job *self, void *state), void *state);

void *job_allocate(compile_job *self, size_t count, size_t size);
void *job_grow(compile_job *self, void *items, int count, int *capacity, size_t size);
char *job_copy(compile_job *self, const void *bytes, size_t size); // with a terminating zero
const char *job_format(compile_job *self, const char *format, ...) PRINTF_LIKE(2, 3);

// Moves what was written to `scratch` into the arena.
const char *job_take_scratch(compile_job *self);

// The job carries on after these, so that all of a source's errors come at once. A hint joins the latest report.
void report_error(compile_job *self, position at, const char *format, ...) PRINTF_LIKE(3, 4);
void report_warning(compile_job *self, position at, const char *format, ...) PRINTF_LIKE(3, 4);
void report_hint(compile_job *self, const char *format, ...) PRINTF_LIKE(2, 3);
void job_stop_on_errors(compile_job *self);
noreturn void job_stop_with(compile_job *self, gpuc_status status); // for errors that are not the source's

// These abandon the job. A refusal that has a position shows that line of the source.
noreturn void job_refuse(compile_job *self, gpuc_status status, position at, const char *format, ...) PRINTF_LIKE(4, 5);
noreturn void job_abandon(compile_job *self, gpuc_status status); // the last error is already set

// Guards an invariant of the compiler. A broken one is an error to the caller, as the library never aborts.
#define REQUIRE(job, condition) ((condition) ? (void)0 : job_broken((job), #condition, __FILE__, __LINE__))
#define UNREACHABLE(job) job_broken((job), "unreachable", __FILE__, __LINE__)
noreturn void job_broken(compile_job *self, const char *what, const char *file, int line);

// The job's warnings, as they are shown to the user.
const char *job_warnings(compile_job *self);

// Appends "file:line:column: error: message", the source line, a caret and any hint.
void render_diagnostic(text *out, const source_text *sources, const diagnostic *report);

#endif
