// `gpuc compile`: prints or writes the code that a call would run, which is one piece for each launch.
#include "cli/cli.h"

#include <stdlib.h>
#include <unistd.h>

static bool write_piece(const gpuc_code *piece, const char *path) {
    draft file;
    if (!draft_open(&file, path))
        return false;
    fwrite(piece->data, 1, piece->size, file.stream);
    return draft_close(&file, true);
}

// A shader's file holds one launch, so those after the first go to "out.1.spv", "out.2.spv" and so on.
static bool write_pieces(gpuc_code **pieces, size_t count, const char *path) {
    bool written = true;
    for (size_t i = 0; written && i < count; i++) {
        char number[24];
        snprintf(number, sizeof number, "%zu", i);
        char *numbered = path_with_infix(path, number);
        const char *name = i == 0 ? path : numbered;
        written = name && write_piece(pieces[i], name);
        if (written && count > 1)
            fprintf(stderr, "wrote launch %zu of %zu to %s\n", i + 1, count, name);
        free(numbered);
    }
    return written;
}

static bool print_pieces(gpuc_code **pieces, size_t count, gpuc_code_format format) {
    if (format == GPUC_CODE_SPIRV && isatty(STDOUT_FILENO))
        return report("SPIR-V is binary; write it with -o FILE, or read it with --emit spirv-asm");
    if (format == GPUC_CODE_SPIRV && count > 1)
        return report("this call runs %zu launches, each a SPIR-V module of its own; write them with -o FILE", count);
    const char *comment = format == GPUC_CODE_SPIRV_ASM ? ";" : "//";
    for (size_t i = 0; i < count; i++) {
        if (count > 1)
            printf("%s%s launch %zu of %zu\n", i > 0 ? "\n" : "", comment, i + 1, count);
        fwrite(pieces[i]->data, 1, pieces[i]->size, stdout);
    }
    return true;
}

bool compile_kernel(const job *work) {
    const request *asked = work->asked;
    gpuc_code **pieces = gpuc_emit(work->kernel, work->arguments, work->argument_count, NULL, asked->code_format);
    job_print_warnings(work);
    if (!pieces)
        return report_last_error();
    size_t count = 0;
    while (pieces[count])
        count++;
    bool done;
    if (count == 0)
        done = report("this call launches nothing, so it has no code");
    else if (asked->destination)
        done = write_pieces(pieces, count, asked->destination);
    else
        done = print_pieces(pieces, count, asked->code_format);
    gpuc_free(pieces);
    return done;
}
