// The fuzzers under libFuzzer. Time is the processor's, so that a busy machine does not shorten a run or fake a hang.
//
//   GPUC_FUZZER        which fuzzer
//   GPUC_FUZZ_CORPUS   a folder for it to put its seeds in
//   GPUC_FUZZ_SECONDS  when to stop
#include "tests/fuzz/fuzzer.h"

#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>

enum {
    SECONDS_FOR_AN_INPUT = 30
};

int __lsan_do_recoverable_leak_check(void); // NOLINT: its header comes only with the sanitizers
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

static long seconds_allowed;

static void report_hang(int signal_number) {
    (void)signal_number;
    abort();
}

static void write_seeds(const char *folder) {
    file_piece seed;
    for (size_t i = 0; (seed = seed_at(i)).bytes; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/seed-%zu", folder, i);
        require(file_replace(path, &seed, 1, FILE_FOR_CACHE) == GPUC_OK, "cannot write %s", path);
    }
}

// LeakSanitizer also sees what the command and other libraries allocate. It is too slow to ask after each input.
static void finish(void) {
    check_for_leaks();
    require(!__lsan_do_recoverable_leak_check(), "memory has leaked, though perhaps not for the latest input");
    seconds_allowed = LONG_MAX;
    raise(SIGUSR1); // libFuzzer takes this as a request to stop
}

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count, (void)words;
    const char *name = getenv("GPUC_FUZZER"), *corpus = getenv("GPUC_FUZZ_CORPUS");
    const char *seconds = getenv("GPUC_FUZZ_SECONDS");
    require(name, "set GPUC_FUZZER to the name of a fuzzer");
    seconds_allowed = seconds ? strtol(seconds, NULL, 10) : LONG_MAX;
    signal(SIGPROF, report_hang);
    begin_fuzzing(name, false);
    if (corpus)
        write_seeds(corpus);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_FOR_AN_INPUT}, NULL);
    feed((file_piece){data, size});
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    if (clock() / CLOCKS_PER_SEC >= seconds_allowed)
        finish();
    return 0;
}

// One change in four is libFuzzer's own, which knows what the parser has compared the bytes with.
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned random) {
    if (random % 4 == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    text input = {0};
    text_append(&input, data, size);
    mutate(&input, random);
    size = input.length < capacity ? input.length : capacity;
    memcpy(data, text_string(&input), size);
    text_free(&input);
    return size;
}
