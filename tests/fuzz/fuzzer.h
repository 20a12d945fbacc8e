// A fuzzer feeds one parser. libfuzzer.c and replay.c are the two programs that drive them, from the repository's root.
#ifndef TESTS_FUZZ_FUZZER_H
#define TESTS_FUZZ_FUZZER_H

#include "compiler/target.h"
#include "support/file.h"
#include "tests/harness.h" // for `gpu`, which fuzzer.c defines

typedef struct mutation {
    uint64_t random;
    const char *words; // the dictionary
    file_piece donor;  // a seed to take parts from
} mutation;

typedef struct fuzzer {
    const char *name;
    void (*make_seeds)(void);
    void (*feed)(const text *input); // aborts if it finds a fault
    void (*mutate)(mutation *how, text *input);
    const char *words; // with a space between one and the next
} fuzzer;

extern const fuzzer kernel_fuzzer, table_fuzzer, npy_fuzzer, safetensors_fuzzer, tokenizer_fuzzer, onnx_fuzzer,
    cache_fuzzer;

// ---- For the two programs (fuzzer.c)

// Chooses the fuzzer, and gathers its seeds with the inputs in tests/fuzz/inputs/NAME. A quick run has fewer.
void begin_fuzzing(const char *name, bool is_quick);

// An empty piece past the last.
file_piece seed_at(size_t index);

void feed(file_piece input);
void mutate(text *input, uint64_t random);

// Closes the context, and checks that nothing has leaked since it was opened. feed() does so now and then.
void check_for_leaks(void);

// ---- For the fuzzers (fuzzer.c)

bool wants_every_seed(void);
void add_seed(const void *bytes, size_t size);
void for_each_file(const char *pattern, void (*visit)(const char *path, const text *contents));
void add_seed_file(const char *path, const text *contents);

// A path in a folder of this process's own. It lasts until the next call of either.
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const text *contents);

_Noreturn void give_up(const char *format, ...) PRINTF_LIKE(1, 2);
#define require(condition, ...) ((condition) ? (void)0 : give_up(__VA_ARGS__))

// Returns `succeeded`. A failure must have left an error that does not blame gpuc.
bool accepted(bool succeeded);

// A tensor whose elements are not set.
gpuc_tensor *blank_tensor(gpuc_dtype dtype, gpuc_shape shape);

// Reads every element of what a loader gave, or else judges its failure.
void examine(gpuc_tensor *tensor);

// ---- inert.c

// A context that compiles and loads plans, but builds no machine code and runs none.
gpuc_context *open_inert(const char *cache_folder);

// Targets that its device can be given in place of its own.
extern const target large_gpu, least_gpu;

// ---- mutate.c

size_t random_below(mutation *how, size_t limit); // 0 if the limit is
file_piece random_word(mutation *how);
int64_t random_extreme(mutation *how);

static inline file_piece piece_of(const text *whole) {
    return (file_piece){text_string(whole), whole->length};
}

// Puts `with`, which may lie inside it, in place of `count` bytes.
void splice(text *input, size_t start, size_t count, file_piece with);

void mutate_bytes(mutation *how, text *input);
void mutate_text(mutation *how, text *input);

// For a file in which `width` bytes at `offset` give the length of a text that follows them.
void mutate_header(mutation *how, text *input, size_t offset, size_t width);

#endif
