// What the harness, the runner in main.c and its summary need of each other.
#ifndef TESTS_RUNNER_H
#define TESTS_RUNNER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct test_entry {
    char suite[64];
    const char *name;
    unsigned devices;
    void (*run)(void);
} test_entry;

// Every test, in the order of registration, which keeps a suite together.
const test_entry *registered_tests(size_t *count);

typedef enum test_verdict {
    TEST_NOT_RUN,
    TEST_RUNNING,
    TEST_PASSED,
    TEST_SKIPPED, // wholly or in part
    TEST_FAILED,
} test_verdict;

// One test in one pass. These lie in memory that the runner shares with the processes that run the tests.
typedef struct test_outcome {
    const char *pass;
    const test_entry *test;
    test_verdict verdict;
    double seconds;
    char reasons[2048]; // for its failure, or else for its skips, a line each
} test_outcome;

// Adds a reason, unless it is there already. A failure outranks skips, and replaces their reasons.
void outcome_add(test_outcome *outcome, test_verdict verdict, const char *reason);

// Runs the tests on $GPUC_DEVICE, with their files under `folder`. Returns false if something other than a test went
// wrong, such as a leak.
bool run_tests(test_outcome *outcomes, size_t count, const char *folder);

// ---- The summary

// As in "12 passed, 1 skipped, 0 failed".
void print_counts(const test_outcome *outcomes, size_t count);

// Names each test that did not pass, with its reasons, and then counts each pass. Returns whether none failed and all
// were run.
bool print_summary(const test_outcome *outcomes, size_t count);
bool write_summary(const test_outcome *outcomes, size_t count, const char *json_path);

#endif
