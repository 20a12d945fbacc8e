// Jobs that take one part of the library from start to end, as a program would. They are what is run with faults
// injected, and on several threads at once, so they use nothing of the harness. Each has few kernels, and small whole
// numbers whose answers can be worked out on paper.
#ifndef TESTS_WHOLE_JOBS_H
#define TESTS_WHOLE_JOBS_H

#include <gpuc.h>

// A job keeps here what it has managed to make, so a second run finds out whether a failure has spoilt it.
typedef struct workspace {
    const char *folder; // from prepare_job_folder()
    gpuc_context *context;
    size_t device_count; // in the first listing
    gpuc_kernel *kernel;
    gpuc_function *function;
    gpuc_graph *graph;
    gpuc_onnx *model;
    gpuc_tokenizer *tokenizer;
} workspace;

typedef struct whole_job {
    const char *name;
    bool (*run)(workspace *self); // false with the last error set, which is GPUC_ERROR_ASSERTION for a wrong answer
} whole_job;

extern const whole_job listing_job, kernel_job, script_job, tuning_job, operators_job, graph_job, function_job,
    network_job, onnx_job, tensor_files_job, quantized_job, image_job, tokenizer_job;

// All of those, and then NULL.
extern const whole_job *const whole_jobs[];

// Gives a folder of the running test with the files that the jobs read. Any number of workspaces may share it.
const char *prepare_job_folder(void);

// Runs the job in a scope of the workspace's context.
gpuc_status run_whole_job(const whole_job *job, workspace *self);

// Destroys what jobs have kept, and leaves the context open.
void clear_workspace(workspace *self);

#endif
