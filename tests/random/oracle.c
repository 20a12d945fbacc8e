#include "tests/random/oracle.h"

#include "support/file.h"
#include "support/process.h"
#include "support/scratch.h"
#include "tests/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Each command runs in a folder that has the files `source` and `pool`, and writes `results`.
static const struct {
    const char *program, *prelude, *command;
} oracles[] = {
    {"cc", "tests/random/preludes/oracle.h",
     "cc -w -pipe -fwrapv -ffp-contract=off -x c source -lm -o oracle && ./oracle pool results"},
    {"node", "tests/random/preludes/oracle.js", "node source pool results"},
};

bool oracle_is_installed(bool is_script) {
    char path[PATH_MAX];
    return process_find(oracles[is_script].program, path);
}

// ---- The text

static void print_view(const specimen *self, int call, int which, text *out) {
    view seen = view_in(self, call, &self->inputs[which]);
    text_format(out,
                self->is_script ? "a%d = {start: %" PRId64 ", specialEvery: %d, sizes: ["
                                : "a%d = (view){%" PRId64 ", %d, {",
                which, self->inputs[which].salt + seen.offset, self->inputs[which].special_every);
    for (int axis = 0; axis < MOST_AXES; axis++)
        text_format(out, "%" PRId64 ", ", axis < seen.shape.rank ? seen.shape.sizes[axis] : 1);
    text_add(out, self->is_script ? "], strides: [" : "}, {");
    for (int axis = 0; axis < MOST_AXES; axis++)
        text_format(out, "%" PRId64 ", ", seen.strides[axis]);
    text_add(out, self->is_script ? "]};\n" : "}};\n");
}

static void print_runs(const specimen *self, int call, text *out) {
    for (int i = 0; i < self->input_count; i++)
        print_view(self, call, i, out);
    for (int i = 0; i < EXTENT_COUNT; i++)
        text_format(out, "n%d = %d;\n", i, extent_in(self, call, (extent)i));
    gpuc_shape shape = shape_in(self, call);
    for (int i = 0; i < self->program_count; i++) {
        text_format(out, self->programs[i].type == INT ? "run(s%" PRIu64 "_p%d, 0" : "run(0, s%" PRIu64 "_p%d",
                    self->seed, i);
        for (int axis = shape.rank - 1; axis >= shape.rank - 3; axis--)
            text_format(out, ", %" PRId64, axis >= 0 ? shape.sizes[axis] : 1);
        text_format(out, ", %d, %d);\n", self->workgroup_size, self->subgroup_size);
    }
}

// Gives how many results it writes.
static size_t print_source(const specimen *specimens, int count, bool is_script, text *out) {
    size_t results = 0;
    text runs = {0};
    for (const specimen *next = specimens; next < specimens + count; next++) {
        if (next->is_script != is_script)
            continue;
        print_for_oracle(next, out);
        for (int call = 0; call < next->call_count; call++)
            print_runs(next, call, &runs);
        results += result_count(next);
    }
    text_format(out, is_script ? "%s" : "static void run_all(void) {\n%s}\n", text_string(&runs));
    text_free(&runs);
    return results;
}

// ---- Running it

static bool write_file(const char *folder, const char *name, const void *bytes, size_t size) {
    return file_replace(path_in(folder, name).chars, &(file_piece){bytes, size}, 1, FILE_FOR_CACHE) == GPUC_OK;
}

static bool run_in(const char *folder, const char *command, const text *source, double *results, size_t count) {
    text line = {0};
    text_format(&line, "cd '%s' && (%s) >log 2>&1", folder, command);
    bool has_run = write_file(folder, "source", source->data, source->length) &&
                   write_file(folder, "pool", element_pool(), POOL_SIZE) && system(text_string(&line)) == 0;
    text_free(&line);
    FILE *file = has_run ? fopen(path_in(folder, "results").chars, "rb") : NULL;
    bool is_whole = file && fread(results, sizeof(double), count, file) == count;
    if (file)
        fclose(file);
    return is_whole;
}

double *ask_oracle(const specimen *specimens, int count, bool is_script, text *log) {
    text source = {0};
    joined_path folder = path_in(temporary_folder(), "gpuc-oracle-XXXXXX");
    if (file_read(oracles[is_script].prelude, SIZE_MAX, &source) != GPUC_OK || !mkdtemp(folder.chars)) {
        text_format(log, "cannot read %s, or cannot make %s\n", oracles[is_script].prelude, folder.chars);
        text_free(&source);
        return NULL;
    }
    size_t wanted = print_source(specimens, count, is_script, &source);
    double *results = needed(calloc(wanted + 1, sizeof(double)));
    if (wanted > 0 && !run_in(folder.chars, oracles[is_script].command, &source, results, wanted)) {
        file_read(path_in(folder.chars, "log").chars, SIZE_MAX, log);
        free(results);
        results = NULL;
    }
    scratch_remove_folder(folder.chars);
    text_free(&source);
    return results;
}
