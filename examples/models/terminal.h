// What the programs show besides their results.
#ifndef EXAMPLES_TERMINAL_H
#define EXAMPLES_TERMINAL_H

#include <gpuc.h>

// Options that draw a bar on standard error as a graph's kernels are compiled, if that is a terminal.
const gpuc_graph_options *with_progress_bar(void);

void print_launches(const gpuc_graph *graph);

// Ends the program, which has succeeded if the user asked for the text.
_Noreturn void explain_usage(const char *usage, bool was_asked);

#endif
