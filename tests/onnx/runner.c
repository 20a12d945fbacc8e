// Runs ONNX test cases on $GPUC_DEVICE, and fails if one gives a wrong answer, another error than a refusal, or a
// crash.
#include "tests/onnx_cases.h"

#include "support/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] =
    "Usage: onnx-runner [OPTION...] FOLDER...\n"
    "  --passing FILE  the cases that must pass; without it, any may be refused\n"
    "  --all           every case must pass\n"
    "  --excused FILE  the cases that may fail, as their expected values are wrong\n"
    "  --least COUNT   only counts: the run fails if fewer pass, whatever becomes of the others\n"
    "  --eager         runs with no graphs\n"
    "  --quiet         prints only what is not as it should be\n";

typedef enum verdict {
    PASSED,
    REFUSED,
    EXCUSED,
    FAILED,
    VERDICT_COUNT,
} verdict;

typedef struct settings {
    text passing, excused; // a name on each line
    bool all_must_pass, is_eager, is_quiet;
    long least;
} settings;

static const char *name_of(const char *folder) {
    const char *slash = strrchr(folder, '/');
    return slash ? slash + 1 : folder;
}

static bool lists(const text *list, const char *name) {
    const char *start = text_string(list);
    size_t length = strlen(name);
    for (const char *found = start; length > 0 && (found = strstr(found, name)); found++)
        if ((found == start || found[-1] == '\n') && strchr(" \n", found[length]))
            return true;
    return false;
}

static verdict judge(gpuc_context *context, const settings *chosen, const char *folder) {
    static const char *const words[] = {"pass", "refused", "excused", "FAILED"};
    const char *name = name_of(folder);
    gpuc_status status = run_onnx_case(context, folder, GPUC_OPTIONS(gpuc_onnx_options, .eager = chosen->is_eager));
    bool must_pass = chosen->all_must_pass || lists(&chosen->passing, name);
    verdict found = status == GPUC_OK                  ? PASSED
                    : must_pass                        ? FAILED
                    : status == GPUC_ERROR_UNSUPPORTED ? REFUSED
                    : lists(&chosen->excused, name)    ? EXCUSED
                                                       : FAILED;
    if (found == PASSED && !must_pass && chosen->passing.length > 0)
        printf("pass    %s, which the list of those that pass should gain\n", name);
    else if (found == FAILED || !chosen->is_quiet)
        printf("%-7s %s%s%s\n", words[found], name, found ? ": " : "", found ? gpuc_last_error()->message : "");
    fflush(stdout);
    return found;
}

// Writes a byte for each verdict.
static void run_cases(const settings *chosen, char **folders, int count, int verdicts) {
    gpuc_context *context = gpuc_open(NULL);
    if (!context)
        fprintf(stderr, "%s\n", gpuc_last_error()->message);
    for (int i = 0; context && i < count; i++)
        file_write_all(verdicts, &(char){(char)judge(context, chosen, folders[i])}, 1);
    gpuc_close(context);
    exit(context ? EXIT_SUCCESS : EXIT_FAILURE);
}

// The cases run in a process of their own, so that a crash loses only one. Returns how many are done with.
static int run_until_crash(const settings *chosen, char **folders, int count, int *totals) {
    int ends[2], done = 0, status = 0;
    pid_t child = pipe(ends) == 0 ? fork() : -1;
    if (child < 0) {
        perror("onnx-runner");
        exit(EXIT_FAILURE);
    }
    if (child == 0)
        run_cases(chosen, folders, count, ends[1]);
    close(ends[1]);
    for (unsigned char found; done < count && read(ends[0], &found, 1) == 1; done++)
        totals[found]++;
    close(ends[0]);
    waitpid(child, &status, 0);
    if (status == 0)
        return count;
    printf("FAILED  %s: the process ended with status %#x\n", done < count ? name_of(folders[done]) : "closing",
           status);
    fflush(stdout);
    totals[FAILED]++;
    return done == 0 && WIFEXITED(status) ? count : done + 1;
}

// Returns where the folders begin, or `count` if the words are wrong.
static int parse_options(char **words, int count, settings *chosen) {
    int next = 1;
    for (; next < count && words[next][0] == '-'; next++) {
        const char *word = words[next];
        text *list = !strcmp(word, "--passing")   ? &chosen->passing
                     : !strcmp(word, "--excused") ? &chosen->excused
                                                  : NULL;
        bool *flag = !strcmp(word, "--all")     ? &chosen->all_must_pass
                     : !strcmp(word, "--eager") ? &chosen->is_eager
                     : !strcmp(word, "--quiet") ? &chosen->is_quiet
                                                : NULL;
        if (flag)
            *flag = true;
        else if (!strcmp(word, "--least") && next + 1 < count)
            chosen->least = strtol(words[++next], NULL, 10);
        else if (!list || ++next == count || file_read(words[next], SIZE_MAX, list) != GPUC_OK)
            return count;
    }
    return next;
}

int main(int argc, char **argv) {
    static settings chosen;
    int first = parse_options(argv, argc, &chosen), totals[VERDICT_COUNT] = {0};
    if (first == argc) {
        fputs(usage, stderr);
        return 2;
    }
    for (int next = first; next < argc;)
        next += run_until_crash(&chosen, argv + next, argc - next, totals);
    printf("%d of %d pass; %d are refused, %d excused, and %d FAIL\n", totals[PASSED], argc - first, totals[REFUSED],
           totals[EXCUSED], totals[FAILED]);
    return chosen.least > 0 ? totals[PASSED] < chosen.least : totals[FAILED] > 0;
}
