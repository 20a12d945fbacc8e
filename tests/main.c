// The test runner. A pass is a device with its settings, and a job is one suite in one pass. Each job has a process,
// a context and a cache of its own, so what it finds does not depend on which jobs ran before it.
#include "tests/runner.h"

#include "runtime/cpu/processor.h"
#include "support/clock.h"
#include "support/file.h"
#include "support/process.h"
#include "support/quota.h"
#include "tests/harness.h"

#include <ftw.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static const char usage[] = "usage: tests [OPTION]... [SUITE | TEST]...\n"
                            "  --jobs N      how many suites run at once; 0 runs them in this process, for a debugger\n"
                            "  --seconds N   stop after so long; what was not run makes the run fail\n"
                            "  --json FILE   write each test's verdict and time\n"
                            "$GPUC_DEVICE chooses one device instead of both.\n";

typedef struct pass {
    const char *title, *device;
    const char *variable, *value; // what else it sets
    const char *const *selection; // NULL for any test
} pass;

// What depends most on the width of a vector and on the C compiler.
static const char *const compact[] = {
    "same_as_c",
    "every_type_goes_in_and_out",
    "every_half_survives_both_ways",
    "a_product_is_right_at_sizes_that_no_tile_divides",
    "the_outputs_of_a_tile_may_take_different_paths",
    "a_split_choice_breaks_ties_as_the_loop_would",
    "the_fault_is_the_lowest_threads_first_however_work_is_shared",
    "the_digits_match_their_labels_and_pytorch",
    NULL,
};

static const pass usual_passes[] = {
    {"cpu", "cpu", NULL, NULL, NULL},
    {"vulkan", "vulkan", NULL, NULL, NULL},
    {"cpu, portable", "cpu", "GPUC_CPU", "portable", compact},
    {"cpu, sse", "cpu", "GPUC_CPU", "sse", compact},
    {"cpu, avx2", "cpu", "GPUC_CPU", "avx2", compact},
    {"cpu, clang", "cpu", "GPUC_CC", "clang", compact},
};

// These start first, so that the processors finish together.
static const char *const long_suites[] = {
    "math",   "language", "gpujs",      "schedule_results",   "same_as_c",      "examples",
    "models", "variants", "workgroups", "workgroups_sharing", "layers_windows", "operators",
    "cli",    "emit",     NULL};

typedef struct job {
    const pass *within;
    test_outcome *outcomes;
    size_t count;
    pid_t process; // 0 until it starts
    FILE *output;
} job;

static struct {
    long processes, seconds;
    const char *json_path;
    const char *const *names;
    double deadline_ms;
    char folder[PATH_MAX / 2];
    test_outcome *outcomes;
    job *jobs;
    size_t outcome_count, job_count;
} run;

// ---- Choosing the jobs

static bool is_among(const test_entry *test, const char *const *names) {
    for (; *names; names++)
        if (strcmp(*names, test->suite) == 0 || strcmp(*names, test->name) == 0)
            return true;
    return false;
}

static void add_jobs(const pass *within) {
    size_t count;
    const test_entry *tests = registered_tests(&count);
    const char *const *names = within->selection ? within->selection : run.names;
    unsigned device = strcmp(within->device, "cpu") == 0 ? ON_CPU : ON_VULKAN;
    job *last = NULL;
    for (const test_entry *test = tests; test < tests + count; test++) {
        if (!(test->devices & device) || (names[0] && !is_among(test, names)))
            continue;
        test_outcome *outcome = &run.outcomes[run.outcome_count++];
        *outcome = (test_outcome){.pass = within->title, .test = test};
        if (!last || strcmp(last->outcomes->test->suite, test->suite) != 0) {
            last = &run.jobs[run.job_count++];
            *last = (job){.within = within, .outcomes = outcome};
        }
        last->count++;
    }
}

static void *shared_memory(size_t size) {
    FILE *file = tmpfile();
    void *memory = MAP_FAILED;
    if (file && ftruncate(fileno(file), (off_t)size) == 0)
        memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    if (memory == MAP_FAILED) {
        perror("tests");
        exit(EXIT_FAILURE);
    }
    fclose(file);
    return memory;
}

static void choose_jobs(void) {
    size_t count;
    registered_tests(&count);
    run.outcomes = shared_memory(count * COUNT_OF(usual_passes) * sizeof *run.outcomes);
    run.jobs = shared_memory(count * COUNT_OF(usual_passes) * sizeof *run.jobs);
    static pass only;
    only.title = only.device = getenv("GPUC_DEVICE");
    if (only.device && *only.device) {
        add_jobs(&only);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(usual_passes); i++)
        if (!usual_passes[i].selection || (!run.names[0] && run.processes > 0))
            add_jobs(&usual_passes[i]);
}

// NULL once all have started.
static job *next_job(void) {
    for (const char *const *suite = long_suites;; suite++) {
        for (job *each = run.jobs; each < run.jobs + run.job_count; each++)
            if (!each->process && (!*suite || strcmp(*suite, each->outcomes->test->suite) == 0))
                return each;
        if (!*suite)
            return NULL;
    }
}

// ---- Running them

static bool is_possible(void) {
    processor described;
    char path[PATH_MAX];
    return processor_describe(&described) == GPUC_OK && (!getenv("GPUC_CC") || process_find(getenv("GPUC_CC"), path));
}

static bool run_job(const job *chosen) {
    const pass *within = chosen->within;
    setenv("GPUC_DEVICE", within->device, 1);
    if (within->variable)
        setenv(within->variable, within->value, 1);
    if (within->variable && !is_possible()) {
        for (size_t i = 0; i < chosen->count; i++)
            outcome_add(&chosen->outcomes[i], TEST_SKIPPED, "this machine cannot run the pass");
        return true;
    }
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%td", run.folder, chosen->outcomes - run.outcomes);
    return mkdir(folder, 0700) == 0 && run_tests(chosen->outcomes, chosen->count, folder);
}

static bool start(job *chosen) {
    fflush(stdout);
    chosen->output = tmpfile();
    pid_t process = chosen->output ? fork() : -1;
    if (process != 0)
        return (chosen->process = process) > 0;
    dup2(fileno(chosen->output), STDOUT_FILENO);
    dup2(fileno(chosen->output), STDERR_FILENO);
    if (run.seconds > 0)
        alarm((unsigned)fmax(1, (run.deadline_ms - clock_milliseconds()) / 1e3));
    exit(run_job(chosen) ? EXIT_SUCCESS : EXIT_FAILURE);
}

// Blames the test that was running, or else the last. The tests after it become a job of their own.
static void note_bad_end(job *ended, int status) {
    size_t done = 0;
    while (done < ended->count && ended->outcomes[done].verdict != TEST_NOT_RUN)
        done++;
    const char *reason = "its suite ended badly, as the output above tells";
    if (WIFSIGNALED(status))
        reason = WTERMSIG(status) == SIGALRM ? "the time ran out" : strsignal(WTERMSIG(status));
    outcome_add(&ended->outcomes[done > 0 ? done - 1 : 0], TEST_FAILED, reason);
    if (done > 0 && done < ended->count) {
        run.jobs[run.job_count++] =
            (job){.within = ended->within, .outcomes = ended->outcomes + done, .count = ended->count - done};
        ended->count = done;
    }
}

static double seconds_of_ended_jobs(void) {
    struct rusage used;
    getrusage(RUSAGE_CHILDREN, &used);
    return (double)(used.ru_utime.tv_sec + used.ru_stime.tv_sec) +
           (double)(used.ru_utime.tv_usec + used.ru_stime.tv_usec) * 1e-6;
}

// Waits for any job, and prints what it wrote and the processor time that it took.
static void finish_one(void) {
    double seconds_before = seconds_of_ended_jobs();
    int status;
    pid_t process = wait(&status);
    for (job *ended = run.jobs; ended < run.jobs + run.job_count; ended++) {
        if (ended->process != process || !ended->output)
            continue;
        if (status != 0 || ended->outcomes[ended->count - 1].verdict < TEST_PASSED)
            note_bad_end(ended, status);
        rewind(ended->output);
        for (int byte; (byte = getc(ended->output)) != EOF;)
            putchar(byte);
        fclose(ended->output);
        ended->output = NULL;
        printf("%-14s %-22s %5.1f s  ", ended->within->title, ended->outcomes->test->suite,
               seconds_of_ended_jobs() - seconds_before);
        print_counts(ended->outcomes, ended->count);
        fflush(stdout);
    }
}

static void run_in_processes(void) {
    for (long running = 0;;) {
        bool has_time = run.seconds == 0 || clock_milliseconds() < run.deadline_ms - 1e3;
        job *next = running < run.processes && has_time ? next_job() : NULL;
        if (next && start(next)) {
            running++;
        } else if (next) {
            perror("tests");
        } else if (running > 0) {
            finish_one();
            running--;
        } else {
            return;
        }
    }
}

static void run_in_this_process(void) {
    for (job *each = run.jobs; each < run.jobs + run.job_count; each++)
        if (!run_job(each))
            outcome_add(each->outcomes, TEST_FAILED, "its suite ended badly, as the output above tells");
}

// ---- The command

static bool read_number(const char *digits, long *number) {
    char *end;
    *number = strtol(digits, &end, 10);
    return end > digits && !*end && *number >= 0;
}

static bool read_command_line(char **words) {
    run.processes = quota_processors("");
    for (; *words && **words == '-'; words += 2) {
        if (!words[1])
            return false;
        if (strcmp(*words, "--json") == 0)
            run.json_path = words[1];
        else if (!(strcmp(*words, "--jobs") == 0 && read_number(words[1], &run.processes)) &&
                 !(strcmp(*words, "--seconds") == 0 && read_number(words[1], &run.seconds)))
            return false;
    }
    run.names = (const char *const *)words;
    run.deadline_ms = clock_milliseconds() + (double)run.seconds * 1e3;
    return true;
}

// A name that chooses nothing is a slip, which must not pass for a success.
static bool are_names_known(const char *const *names) {
    for (const char *const *name = names; *name; name++) {
        size_t found = 0;
        while (found < run.outcome_count && !is_among(run.outcomes[found].test, (const char *[]){*name, NULL}))
            found++;
        if (found == run.outcome_count) {
            fprintf(stderr, "there is no suite or test '%s' for the chosen devices\n", *name);
            return false;
        }
    }
    return true;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int main(int argc, char **argv) {
    if (argc < 1 || !read_command_line(argv + 1)) {
        fputs(usage, stderr);
        return 2;
    }
    choose_jobs();
    const char *const *last_selection = run.job_count > 0 ? run.jobs[run.job_count - 1].within->selection : NULL;
    if (!are_names_known(run.names) || (last_selection && !are_names_known(last_selection)))
        return 2;
    snprintf(run.folder, sizeof run.folder, "%s/gpuc-tests-XXXXXX", temporary_folder());
    if (!mkdtemp(run.folder)) {
        perror(run.folder);
        return EXIT_FAILURE;
    }
    if (run.processes > 0)
        run_in_processes();
    else
        run_in_this_process();
    nftw(run.folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    bool is_written = !run.json_path || write_summary(run.outcomes, run.outcome_count, run.json_path);
    return print_summary(run.outcomes, run.outcome_count) && is_written ? EXIT_SUCCESS : EXIT_FAILURE;
}
