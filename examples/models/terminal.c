#include "terminal.h"

#include "../demo.h"

#include <unistd.h>

static void draw_bar(size_t done, size_t total, void *state) {
    (void)state;
    static const char full[] = "########################################";
    const int width = sizeof full - 1;
    if (done < total)
        fprintf(stderr, "\rCompiling [%-*.*s] %zu/%zu", width, (int)(width * done / total), full, done, total);
    else
        fputs("\r\033[K", stderr);
}

const gpuc_graph_options *with_progress_bar(void) {
    static const gpuc_graph_options options = {.size = sizeof options, .progress = draw_bar};
    return isatty(STDERR_FILENO) ? &options : NULL;
}

void print_launches(const gpuc_graph *graph) {
    char *text = gpuc_graph_to_string(graph);
    require(text != NULL);
    fputs(text, stderr);
    gpuc_free(text);
}

void explain_usage(const char *usage, bool was_asked) {
    fputs(usage, was_asked ? stdout : stderr);
    exit(was_asked ? EXIT_SUCCESS : 2);
}
