// What the benchmark prints: tables, as plain text or Markdown, and a count of the targets met.
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "bench/vulkan/timing.h"

#include <gpuc.h>

typedef struct column {
    const char *heading;
    int width; // negative to align left
} column;

typedef struct table {
    const char *title;
    column columns[12]; // the last has no heading
} table;

void report_begin(const gpuc_device_info *device, bool as_markdown);

// Tabs separate the cells. A table's headings come before its first row.
__attribute__((format(printf, 2, 3))) void report_row(const table *into, const char *format, ...);

// Each counts one target, and gives the words for its outcome.
const char *judge(bool is_met);
const char *judge_at_least(spread ratio, double target);
const char *judge_at_most(spread ratio, double target);

// Reports a wrong result in place of a row.
void report_wrong(const char *name, const char *variant, double error);

// Prints the counts, and gives the exit status: a failure if a result was wrong.
int report_end(void);

// These end the program if they fail; the first prints gpuc's last error.
_Noreturn void give_up(void);
void *allocate(size_t count, size_t size);

static inline void require(bool succeeded) {
    if (!succeeded)
        give_up();
}

#endif
