// Runs random programs with gpuc, and compares what they give with what C and Node.js give. See docs/trust.md.
#include "tests/random/devices.h"
#include "tests/random/oracle.h"
#include "tests/random/passes.h"

#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const char usage[] = "usage: random-programs [-n PROGRAMS] [-s SEED] [-p PASS] [-k] [-v]\n"
                            "  -p  runs only the kernels that this pass changes\n"
                            "  -k  keeps going after a failure, and does not shrink it\n"
                            "  -v  prints each kernel\n";

enum {
    LARGEST_GROUP = 64, // of specimens that go to the oracle together
    MOST_ROWS = 64,
};

typedef struct options {
    long programs;
    uint64_t seed;
    const char *pass;
    bool keeps_going, is_verbose;
} options;

// ---- What was run

static struct row {
    const char *name;
    long programs, kernels;
} rows[MOST_ROWS];

static const char agreed[] = "agreed", cut_short[] = "left out: too long for the driver";

// An empty one, if nothing has been counted under that name.
static struct row *find_row(const char *name) {
    struct row *found = rows;
    while (found->name && strcmp(found->name, name) != 0)
        found++;
    return found;
}

static void count_under(const char *name, const specimen *one) {
    struct row *found = find_row(name);
    *found = (struct row){name, found->programs + one->program_count, found->kernels + 1};
}

static bool has_special_values(const specimen *one) {
    for (int i = 0; i < one->input_count; i++)
        if (one->inputs[i].special_every)
            return true;
    return false;
}

static void count_specimen(const specimen *one) {
    count_under(agreed, one);
    count_under(place_name(one->place), one);
    count_under(one->is_script ? "form: GPU.js" : "form: C", one);
    count_under(one->program_count > 1 ? "kernel: shared" : "kernel: its own", one);
    count_under(strcmp(one->schedule, "auto") == 0 ? "passes: all on" : "passes: some off", one);
    count_under(one->call_count > 1 ? "sizes: changing" : "sizes: fixed", one);
    count_under(one->has_destinations ? "destinations: given" : "destinations: none", one);
    count_under(one->is_double ? "floats: double" : "floats: single", one);
    count_under(has_special_values(one) ? "inputs: some NaN or infinite" : "inputs: finite", one);
    count_under(one->family, one);
    count_changes(one->program_count);
}

static int compare_rows(const void *left, const void *right) {
    return strcmp(((const struct row *)left)->name, ((const struct row *)right)->name);
}

static void print_counts(void) {
    size_t count = 0;
    while (rows[count].name)
        count++;
    qsort(rows, count, sizeof *rows, compare_rows);
    printf("  %-38s %8s %8s\n", "", "programs", "kernels");
    for (size_t i = 0; i < count; i++)
        printf("  %-38s %8ld %8ld\n", rows[i].name, rows[i].programs, rows[i].kernels);
    print_change_counts();
}

// About one kernel in 500 is too long for lavapipe. Many more would be loops that the compiler has made endless.
static bool has_compared_enough(void) {
    long compared = find_row(agreed)->kernels, excused = find_row(cut_short)->kernels;
    if (compared > 0 && excused <= 2 + compared / 50)
        return true;
    printf("FAILED: %ld kernels were compared, and the driver cut %ld short\n", compared, excused);
    return false;
}

// ---- One specimen

typedef struct verdict {
    gpuc_status status;
    bool differs;
    int call, program;
    size_t thread;
    double actual;
    const double *expected; // that call's and that program's
} verdict;

static char crash_notice[64];

static void report_crash(int signal_number) {
    ssize_t written = write(STDERR_FILENO, crash_notice, strlen(crash_notice));
    (void)written;
    raise(signal_number);
}

static verdict judge(const specimen *one, const double *expected) {
    snprintf(crash_notice, sizeof crash_notice, "FAILED seed %" PRIu64 ": it crashed\n", one->seed);
    double *results = needed(calloc(result_count(one), sizeof(double)));
    verdict found = {.status = run_specimen(one, results)};
    const double *actual = results;
    for (int call = 0; call < one->call_count && found.status == GPUC_OK; call++) {
        size_t threads = threads_in(one, call);
        for (int number = 0; number < one->program_count; number++, actual += threads, expected += threads)
            for (size_t i = 0; i < threads && !found.differs; i++)
                if (actual[i] != expected[i] && !(isnan(actual[i]) && isnan(expected[i])))
                    found = (verdict){GPUC_OK, true, call, number, i, actual[i], expected};
    }
    free(results);
    return found;
}

static void print_verdict(const specimen *one, const verdict *found) {
    printf("FAILED seed %" PRIu64 " on %s, with the schedule %s and the loop limit %d: ", one->seed,
           place_name(one->place), one->schedule, one->loop_limit);
    if (found->differs)
        printf("in call %d, p%d gives %.9g at element %zu, and should give %.0f\n", found->call + 1, found->program,
               found->actual, found->thread, found->expected[found->thread]);
    else
        printf("%s\n", gpuc_last_error()->message);
}

static bool fails_likewise(const specimen *one, void *state) {
    const verdict *first = state;
    text log = {0};
    double *expected = ask_oracle(one, 1, one->is_script, &log);
    verdict found = expected ? judge(one, expected) : (verdict){0};
    free(expected);
    text_free(&log);
    return found.differs == first->differs && found.status == first->status;
}

static void print_shrunk(specimen *one, verdict first) {
    shrink(one, fails_likewise, &first);
    text report = {0};
    double *expected = ask_oracle(one, 1, one->is_script, &report);
    if (expected) {
        verdict found = judge(one, expected);
        print_verdict(one, &found);
        print_case(one, found.call, found.expected, &report);
    }
    fputs(text_string(&report), stdout);
    text_free(&report);
    free(expected);
}

// Only a driver that cuts long loops short, or that lacks a type, may refuse a program.
static bool check_specimen(specimen *one, const double *expected, const options *chosen) {
    if (chosen->is_verbose) {
        text source = {0};
        print_kernel(one, &source);
        printf("// Seed %" PRIu64 ", %s, on %s\n%s\n", one->seed, one->family, place_name(one->place), source.data);
        text_free(&source);
    }
    forget_changes();
    verdict found = judge(one, expected);
    if (found.status == GPUC_OK && !found.differs) {
        count_specimen(one);
        return true;
    }
    if (found.status == GPUC_ERROR_LOOP_LIMIT && strstr(gpuc_last_error()->message, "driver")) {
        count_under(cut_short, one);
        return true;
    }
    if (found.status == GPUC_ERROR_UNSUPPORTED && strstr(gpuc_last_error()->message, "no 64-bit integers")) {
        count_under("left out: the device lacks long", one);
        return true;
    }
    print_verdict(one, &found);
    if (!chosen->keeps_going)
        print_shrunk(one, found);
    return false;
}

// ---- Many

static bool is_wanted(const specimen *one, const options *chosen) {
    if (!place_is_wanted(one->place))
        return false;
    if (!oracle_is_installed(one->is_script)) {
        count_under(one->is_script ? "left out: there is no node" : "left out: there is no cc", one);
        return false;
    }
    forget_changes();
    return !chosen->pass || schedule_specimen(one) != GPUC_OK || was_changed_by(chosen->pass);
}

// Takes seeds until it has `most` specimens, or enough programs have gone by.
static int fill_group(specimen *group, int most, options *chosen) {
    int count = 0;
    while (count < most && chosen->programs > 0) {
        specimen *one = &group[count];
        *one = generate(chosen->seed++, PLACE_COUNT);
        chosen->programs -= one->program_count;
        if (is_wanted(one, chosen))
            group[count++].subgroup_size = subgroup_size_of(one);
        else
            arena_free(&one->memory);
    }
    return count;
}

static int count_failures(specimen *group, int count, const options *chosen) {
    text log = {0};
    double *by_form[] = {ask_oracle(group, count, false, &log), ask_oracle(group, count, true, &log)};
    const double *next[] = {by_form[0], by_form[1]};
    int failures = !by_form[0] || !by_form[1];
    if (failures)
        printf("FAILED: the oracle cannot run the seeds from %" PRIu64 "\n%s", group[0].seed, text_string(&log));
    for (int i = 0; i < count && next[0] && next[1] && (!failures || chosen->keeps_going); i++) {
        const double *expected = next[group[i].is_script];
        next[group[i].is_script] += result_count(&group[i]);
        failures += !check_specimen(&group[i], expected, chosen);
    }
    free(by_form[0]);
    free(by_form[1]);
    text_free(&log);
    return failures;
}

static bool parse_options(int count, char **words, options *chosen) {
    for (int letter; (letter = getopt(count, words, "n:s:p:kv")) != -1;) {
        chosen->programs = letter == 'n' ? strtol(optarg, NULL, 10) : chosen->programs;
        chosen->seed = letter == 's' ? strtoull(optarg, NULL, 10) : chosen->seed;
        chosen->pass = letter == 'p' ? optarg : chosen->pass;
        chosen->keeps_going |= letter == 'k';
        chosen->is_verbose |= letter == 'v';
        if (letter == '?')
            return false;
    }
    return optind == count && chosen->programs > 0;
}

int main(int count, char **words) {
    options chosen = {.programs = 1000, .seed = 1};
    if (!parse_options(count, words, &chosen)) {
        fputs(usage, stderr);
        return 2;
    }
    setvbuf(stdout, NULL, _IOLBF, 0);
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = report_crash, .sa_flags = (int)SA_RESETHAND}, NULL);

    static specimen group[LARGEST_GROUP];
    uint64_t first_seed = chosen.seed;
    int failures = 0;
    while (chosen.programs > 0 && (!failures || chosen.keeps_going)) {
        int size = fill_group(group, chosen.pass ? 4 : LARGEST_GROUP, &chosen);
        failures += count_failures(group, size, &chosen);
        for (int i = 0; i < size; i++)
            arena_free(&group[i].memory);
    }
    close_places();
    failures += !failures && !has_compared_enough();
    print_counts();
    printf("seeds %" PRIu64 " to %" PRIu64 ": %d failed\n", first_seed, chosen.seed - 1, failures);
    return failures > 0;
}
