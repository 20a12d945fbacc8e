// `make test-math`: every math function over a dense sweep, held to the worst error that docs/math.md gives for it.
// $MATH may name some functions, such as "pow Math.pow".
#include "tests/math_comparison.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ROUNDS = 64,
    EXACT_ROUNDS = 4, // such a function goes wrong at special values, or over whole ranges
};

// Counts through all the tables, and gives NULL at their end.
static const function *function_at(size_t place) {
    const function_table tables[] = {functions_of_c, functions_beyond_c, functions_of_script};
    for (size_t i = 0; i < COUNT_OF(tables); place -= tables[i++].count)
        if (place < tables[i].count)
            return &tables[i].rows[place];
    return NULL;
}

static const char *name_of(const function *row) {
    return test_format("%.*s", (int)strcspn(row->call, "("), row->call);
}

// ---- The manual

// The line of a table under this heading that names the function, or NULL.
static const char *find_line(const char *manual, const char *heading, const char *name) {
    const char *section = strstr(manual, heading), *quoted = test_format("`%s`", name);
    for (const char *next = section ? strchr(section, '\n') : NULL; next && next[1] != '#';
         next = strchr(next + 1, '\n')) {
        const char *found = strstr(next, quoted);
        if (next[1] == '|' && found && found < next + 1 + strcspn(next + 1, "\n"))
            return next + 1;
    }
    return NULL;
}

// A function of Math that has no line of its own is held to that of C's.
static const char *line_for(const char *manual, const function *row) {
    const char *heading = row->accuracy == EXACT ? "## Exact functions" : "## Rounded functions", *name = name_of(row);
    const char *line = find_line(manual, heading, name);
    return line || !strchr(name, '.') ? line : find_line(manual, heading, strchr(name, '.') + 1);
}

// The columns are the names, float on cpu and on Vulkan, and double likewise. Gives 0 if the line has no figure there.
static double figure_in(const char *line, const precision *format) {
    for (int column = 1 + 2 * (format == &doubles) + !on_cpu(); column > 0 && *line == '|'; column--)
        line += 1 + strcspn(line + 1, "|\n");
    return *line == '|' ? strtod(line + 1, NULL) : 0;
}

// ---- The sweep

static bool is_chosen(const function *row) {
    const char *names = getenv("MATH");
    return !names || !*names || strstr(test_format(" %s ", names), test_format(" %s ", name_of(row)));
}

static void sweep(const precision *format) {
    const char *manual = contents_of("docs/math.md").bytes;
    int swept = 0;
    const function *row;
    for (size_t i = 0; (row = function_at(i)); i++) {
        if (!is_chosen(row) || !can_run(gpu, row, format))
            continue;
        double worst = compare_with_libm(gpu, row, format, row->accuracy == EXACT ? EXACT_ROUNDS : ROUNDS);
        const char *line = line_for(manual, row);
        swept++;
        if (!CHECK_THAT(line, "docs/math.md has no line for %s", name_of(row)) || row->accuracy == EXACT)
            continue;
        printf("    %-6s %-14s %6.3f ulps\n", format->type, name_of(row), worst);
        CHECK_THAT(worst <= figure_in(line, format), "%s %s is off by %.3f ulps, and docs/math.md says %.1f",
                   format->type, name_of(row), worst, figure_in(line, format));
    }
    if (swept == 0)
        test_skip("no function was swept");
}

TEST(floats_are_as_accurate_as_the_manual_says) {
    sweep(&floats);
}

TEST(doubles_are_as_accurate_as_the_manual_says) {
    sweep(&doubles);
}

// ---- That no function is left out

static bool has_row(const char *name) {
    const char *outermost = test_format("%s(", name), *inner = test_format("(%s(", name);
    const function *row;
    for (size_t i = 0; (row = function_at(i)); i++)
        if (strncmp(row->call, outermost, strlen(outermost)) == 0 || strstr(row->call, inner))
            return true;
    return false;
}

// Each name that the pattern finds in the files has a row, or is the float twin of one that has, as expf is.
static void check_names(const char *pattern, const char *files, const char *prefix) {
    const char *names = run_command("grep -ohP '%s' %s", pattern, files).out;
    CHECK_THAT(*names, "%s has no functions", files);
    for (int length; (length = (int)strcspn(names, "\n")) > 0; names += length + 1) {
        const char *name = test_format("%s%.*s", prefix, length, names);
        bool is_twin = names[length - 1] == 'f' && has_row(test_format("%.*s", length - 1, names));
        CHECK_THAT(has_row(name) || is_twin, "tests/math_functions.c has no row for %s", name);
    }
}

TEST_ONCE(every_function_has_a_row) {
    check_names("^(?!static|const)\\w+ \\K\\w+(?=\\()", "compiler/prelude/*.gpuc", "");
    check_names("^    \\{\"\\K\\w+(?=\", +check_)", "compiler/check/calls.c", "");
    check_names(" MATH\\(\\K(?!name)\\w+|\"Math\\.\\K(?!random)[a-z]\\w+(?=\",)", "compiler/check/script_library.c",
                "Math.");
}
