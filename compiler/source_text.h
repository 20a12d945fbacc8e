// The texts that make up a kernel: its own source, and then those that were added to it, each hiding the later ones.
// A position counts lines through all of them in turn.
#ifndef COMPILER_SOURCE_TEXT_H
#define COMPILER_SOURCE_TEXT_H

#include <stdbool.h>

typedef struct source_text {
    const char *file, *text;
    bool is_native; // GLSL
    int lines_before;
    const struct source_text *next;
} source_text;

typedef struct source_line {
    const source_text *source;
    int number; // as that source alone counts it
} source_line;

static inline source_line source_find_line(const source_text *chain, int line) {
    while (chain->next && line > chain->next->lines_before)
        chain = chain->next;
    return (source_line){chain, line - chain->lines_before};
}

#endif
