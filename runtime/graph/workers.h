// Threads that compile calls while the context's own thread loads what they have finished.
#ifndef RUNTIME_GRAPH_WORKERS_H
#define RUNTIME_GRAPH_WORKERS_H

#include "compiler/compiler.h"

typedef struct compile_task {
    const kernel_source *source;
    const kernel_call *call;
    void *owner; // the caller's

    // What came of it. The caller frees the plan. A failure's message is lost with its thread.
    bool is_compiled;
    text plan_bytes;
    double milliseconds; // since the task before it was handed back
    struct compile_task *next_finished;
} compile_task;

// Hands each task to `take` on this thread, in any order, until that fails. Where threads would not help or cannot be
// started, the tasks are handed back uncompiled.
gpuc_status workers_compile(compile_task *tasks, int count, const target *limits,
                            gpuc_status (*take)(compile_task *task, void *state), void *state);

#endif
