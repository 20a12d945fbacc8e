// What all fuzzers share: their seeds, a context, a scratch folder and the judgement of failures.
#include "tests/fuzz/fuzzer.h"

#include "support/scratch.h"
#include "tests/paths.h"

#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_SEEDS = 8192,
    MAX_SEED_BYTES = 1 << 20,
    INPUTS_FOR_A_CONTEXT = 256, // opening one costs more than most inputs do
    MOST_ELEMENTS_READ = 1 << 16,
};

static const fuzzer *const fuzzers[] = {&kernel_fuzzer,    &table_fuzzer, &npy_fuzzer,  &safetensors_fuzzer,
                                        &tokenizer_fuzzer, &onnx_fuzzer,  &cache_fuzzer};

gpuc_context *gpu;

static struct {
    const fuzzer *chosen;
    bool is_quick;
    file_piece seeds[MAX_SEEDS];
    size_t seed_count, inputs;
    long allocations; // before the context was opened
    char folder[PATH_MAX / 2];
} run;

// ---- Judging

void give_up(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

bool accepted(bool succeeded) {
    const gpuc_error *error = gpuc_last_error();
    require(succeeded || (error->code != GPUC_OK && *error->message), "a failure left no error");
    require(succeeded || error->code != GPUC_ERROR_INTERNAL, "%s", error->message);
    return succeeded;
}

void examine(gpuc_tensor *tensor) {
    static double elements[MOST_ELEMENTS_READ];
    if (accepted(tensor) && gpuc_tensor_count(tensor) <= COUNT_OF(elements))
        require(gpuc_read(tensor, GPUC_F64, elements, COUNT_OF(elements)) == GPUC_OK, "a tensor cannot be read: %s",
                gpuc_last_error()->message);
}

gpuc_tensor *blank_tensor(gpuc_dtype dtype, gpuc_shape shape) {
    gpuc_tensor *tensor = gpuc_placeholder(gpu, dtype, shape);
    return gpuc_allocate(tensor, NULL) == GPUC_OK ? tensor : NULL;
}

// ---- Files

const char *scratch_path(const char *name) {
    static joined_path path;
    path = path_in(run.folder, name);
    return path.chars;
}

const char *scratch_file(const char *name, const text *contents) {
    const char *path = scratch_path(name);
    remove(path); // a file system may flush a file that is truncated and written again
    FILE *file = fopen(path, "wb");
    require(file && fwrite(text_string(contents), 1, contents->length, file) == contents->length && fclose(file) == 0,
            "cannot write %s", path);
    return path;
}

static void remove_folder(void) {
    scratch_remove_folder(run.folder);
}

void for_each_file(const char *pattern, void (*visit)(const char *path, const text *contents)) {
    glob_t found;
    if (glob(pattern, 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++) {
        text contents = {0};
        require(file_read(found.gl_pathv[i], MAX_SEED_BYTES, &contents) == GPUC_OK, "cannot read a seed");
        visit(found.gl_pathv[i], &contents);
        text_free(&contents);
    }
    globfree(&found);
}

// ---- Seeds

bool wants_every_seed(void) {
    return !run.is_quick;
}

void add_seed(const void *bytes, size_t size) {
    void *copy = malloc(size + 1);
    require(copy && run.seed_count < MAX_SEEDS, "there is no room for another seed");
    run.seeds[run.seed_count++] = (file_piece){memcpy(copy, bytes, size), size};
}

void add_seed_file(const char *path, const text *contents) {
    (void)path;
    add_seed(text_string(contents), contents->length);
}

file_piece seed_at(size_t index) {
    return index < run.seed_count ? run.seeds[index] : (file_piece){0};
}

// ---- Feeding

static void open_context(void) {
    run.allocations = memory_live_allocations();
    gpu = open_inert(run.chosen == &cache_fuzzer ? run.folder : "");
    require(gpu, "%s", gpuc_last_error()->message);
}

void check_for_leaks(void) {
    if (!gpu)
        return;
    gpuc_close(gpu);
    gpu = NULL;
    require(memory_live_allocations() == run.allocations, "%ld allocations have leaked",
            memory_live_allocations() - run.allocations);
}

void begin_fuzzing(const char *name, bool is_quick) {
    for (size_t i = 0; i < COUNT_OF(fuzzers); i++)
        if (strcmp(fuzzers[i]->name, name) == 0)
            run.chosen = fuzzers[i];
    require(run.chosen, "there is no fuzzer '%s'", name);
    run.is_quick = is_quick;
    snprintf(run.folder, sizeof run.folder, "%.1000s/gpuc-fuzz-XXXXXX", temporary_folder());
    require(mkdtemp(run.folder) && atexit(remove_folder) == 0, "cannot make %s", run.folder);

    open_context();
    run.chosen->make_seeds();
    require(run.seed_count > 0, "there are no seeds; run this from the root of the repository");
    char pattern[PATH_MAX];
    snprintf(pattern, sizeof pattern, "tests/fuzz/inputs/%s/*", name);
    for_each_file(pattern, add_seed_file);
    check_for_leaks();
}

// The copy has no room to spare, so that ASan sees a read past its terminating zero.
void feed(file_piece input) {
    if (!gpu)
        open_context();
    text copy = {.data = memory_allocate(input.size + 1, 1), .length = input.size};
    memcpy(copy.data, input.bytes, input.size);
    fail(GPUC_OK, "%s", "");
    gpuc_scope scope = gpuc_scope_begin(gpu);
    run.chosen->feed(&copy);
    gpuc_scope_end(scope);
    text_free(&copy);
    if (++run.inputs % INPUTS_FOR_A_CONTEXT == 0)
        check_for_leaks();
}

void mutate(text *input, uint64_t random) {
    mutation how = {.random = random, .words = run.chosen->words};
    how.donor = run.seeds[random_below(&how, run.seed_count)];
    run.chosen->mutate(&how, input);
}
