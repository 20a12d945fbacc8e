// What the files of the gpuc command share. The command is a client of the public API, with its own copy of
// support/reader.c, and its manual is docs/command-line.md. A function here that returns false has already told the
// user why.
#ifndef CLI_CLI_H
#define CLI_CLI_H

#include <gpuc.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

// ---- report.c: messages on standard error

// Both return false, so that a caller can return what they do.
bool report(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool report_last_error(void);

void warn(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Zeroed memory for free(), or NULL after a report.
void *allocate(size_t count, size_t size);

// ---- options.c: the words after `run`, `compile` or `infer`

typedef enum command_kind {
    COMMAND_RUN = 1 << 0,
    COMMAND_COMPILE = 1 << 1,
    COMMAND_INFER = 1 << 2,
} command_kind;

// [NAME=]ARG, as typed.
typedef struct binding {
    const char *name; // NULL if it has none
    const char *text;
} binding;

typedef struct binding_list {
    binding *items;
    size_t count;
} binding_list;

// How to read tables. Zero leaves each to the evidence in the file.
typedef struct table_options {
    char delimiter, decimal;
    size_t first_row, last_row; // `first_row` is set whenever the user chose rows
    bool has_missing;
    double missing; // stands for an empty cell
} table_options;

// What the user asked for. The strings point into the command line.
typedef struct request {
    command_kind command;
    const char *file, *source; // exactly one is set
    const char *kernel_name, *map, *device, *schedule;
    binding_list arguments, constants, functions, native_functions;
    table_options tables;
    bool has_output, has_shape;
    gpuc_shape sizes; // those of --output or of --shape
    gpuc_dtype result_type;
    bool checks, has_seed, profiles, wants_help;
    uint64_t seed, loop_limit;
    uint64_t steps, bench_runs; // 0 if not given
    const char *fed_parameter;
    const char *destination, *trace, *data_root;
    gpuc_code_format code_format;
} request;

// Fills in a request whose `command` is set and whose lists have room for `count` items. It cuts NAME=ARG in place.
bool parse_request(char **words, int count, request *asked);

// Reads "D0,D1,..." and returns what follows it, or NULL if the sizes are too many or too large.
const char *parse_sizes(const char *text, gpuc_shape *shape);

bool is_delimiter(char character);

// ---- results.c: a call's outputs, printed as JSON or saved by the extension of a path

bool check_result_path(const char *path);
bool print_outputs(const gpuc_kernel *kernel, gpuc_tensor *result);
bool save_outputs(const gpuc_kernel *kernel, gpuc_tensor *result, const char *path);

// ---- tensor_text.c. A failed write stays in the stream's error flag, for whoever closes it.

bool write_json(gpuc_tensor *tensor, FILE *stream);
bool write_table(gpuc_tensor *tensor, char delimiter, FILE *stream);

// ---- files.c and encoding.c

// `bytes` is followed by a zero byte, and is for free(), also after a failure.
typedef struct file_contents {
    char *bytes;
    size_t size;
} file_contents;

// The path "-" is standard input.
const char *file_name_of(const char *path);
bool read_whole_file(const char *path, size_t limit, file_contents *file);

// Replaces the bytes with UTF-8 that has no byte-order mark and no zero byte.
bool decode_text(file_contents *file, const char *name);

// Where a path's extension begins, at its dot; or the path's end if it has none.
const char *extension_of(const char *path);

// "out.npy" with the infix "1" is "out.1.npy", for free(). NULL after a report.
char *path_with_infix(const char *path, const char *infix);

// A file being written, which takes the place of any old one only once it is complete.
typedef struct draft {
    FILE *stream;
    const char *path;
    char *target, *temporary; // both NULL for a pipe or a device, which is written in place
} draft;

bool draft_open(draft *file, const char *path);
bool draft_close(draft *file, bool complete);

// ---- job.c, arguments.c, run.c, compile.c and infer.c: the commands

// A request with its device open, its kernel set up and its arguments on the device.
typedef struct job {
    const request *asked;
    gpuc_context *gpu;
    gpuc_kernel *kernel;
    gpuc_value *arguments; // each named after its parameter, if it has one
    size_t argument_count;
} job;

// End a job whether or not it began well.
bool job_begin(job *work, const request *asked);
void job_end(job *work);
void job_print_warnings(const job *work);
void print_device(const gpuc_context *gpu);

// Sets the constants and the arguments of a job that has its kernel.
bool load_inputs(job *work);

bool run_kernel(const job *work);
bool compile_kernel(const job *work);
bool infer_model(const request *asked);

// ---- timing.c: --bench, --profile and --trace

bool print_benchmark(const job *work, gpuc_timed_function *call, void *state);

// Starting again discards the times so far.
bool start_profile(const job *work);
bool show_profile(const job *work);

#endif
