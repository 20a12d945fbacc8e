// Which of the scheduler's passes changed a specimen, so that a run shows what it has tested.
#ifndef TESTS_RANDOM_PASSES_H
#define TESTS_RANDOM_PASSES_H

#include <stdbool.h>

// These are about the compiles since the last forget_changes().
void forget_changes(void);
bool was_changed_by(const char *pass);
void count_changes(int programs);

void print_change_counts(void);

#endif
