// What became of the tests, for people and as JSON.
#include "tests/runner.h"

#include <jansson.h>
#include <stdio.h>
#include <string.h>

static const char *const verdict_names[] = {
    [TEST_NOT_RUN] = "not run", [TEST_RUNNING] = "unfinished", [TEST_PASSED] = "passed",
    [TEST_SKIPPED] = "skipped", [TEST_FAILED] = "failed",
};

void outcome_add(test_outcome *outcome, test_verdict verdict, const char *reason) {
    if (verdict < outcome->verdict)
        return;
    if (verdict > outcome->verdict)
        outcome->reasons[0] = '\0';
    outcome->verdict = verdict;
    char line[256];
    snprintf(line, sizeof line, "%.*s", (int)strcspn(reason, "\n"), reason);
    if (strstr(outcome->reasons, line))
        return;
    static const char more[] = "and more";
    size_t used = strlen(outcome->reasons);
    size_t room = sizeof outcome->reasons - used;
    if (room > sizeof line + sizeof more)
        snprintf(outcome->reasons + used, room, "%s\n", line);
    else if (!strstr(outcome->reasons, more))
        snprintf(outcome->reasons + used, room, "%s\n", more);
}

static int count_of(const test_outcome *outcomes, size_t count, test_verdict verdict) {
    int found = 0;
    for (size_t i = 0; i < count; i++)
        found += outcomes[i].verdict == verdict;
    return found;
}

void print_counts(const test_outcome *outcomes, size_t count) {
    printf("%d passed, %d skipped, %d failed", count_of(outcomes, count, TEST_PASSED),
           count_of(outcomes, count, TEST_SKIPPED), count_of(outcomes, count, TEST_FAILED));
    int left = count_of(outcomes, count, TEST_NOT_RUN);
    if (left > 0)
        printf(", %d not run", left);
    printf("\n");
}

static void print_reasons(const test_outcome *outcomes, size_t count, test_verdict verdict, const char *heading) {
    if (count_of(outcomes, count, verdict) > 0)
        printf("\n%s\n", heading);
    for (const test_outcome *each = outcomes; each < outcomes + count; each++) {
        if (each->verdict != verdict)
            continue;
        printf("  %s: %s: %s\n", each->pass, each->test->suite, each->test->name);
        for (const char *line = each->reasons; *line; line = strchr(line, '\n') + 1)
            printf("      %.*s\n", (int)strcspn(line, "\n"), line);
    }
}

bool print_summary(const test_outcome *outcomes, size_t count) {
    print_reasons(outcomes, count, TEST_SKIPPED, "Skipped, wholly or in part:");
    print_reasons(outcomes, count, TEST_FAILED, "FAILED:");
    printf("\n");
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && outcomes[end].pass == outcomes[first].pass)
            end++;
        if (end - first < count) {
            printf("%-14s ", outcomes[first].pass);
            print_counts(outcomes + first, end - first);
        }
    }
    printf("%-14s ", "In all:");
    print_counts(outcomes, count);
    return count_of(outcomes, count, TEST_FAILED) + count_of(outcomes, count, TEST_NOT_RUN) == 0;
}

// A reason may quote bytes that are not UTF-8, or be cut in the middle of a character.
static json_t *printable(const char *reasons) {
    char copy[sizeof(test_outcome){0}.reasons];
    size_t length = 0;
    for (; reasons[length]; length++)
        copy[length] = (char)((unsigned char)reasons[length] < 0x80 ? reasons[length] : '?');
    return json_stringn(copy, length);
}

bool write_summary(const test_outcome *outcomes, size_t count, const char *json_path) {
    json_t *tests = json_array();
    for (const test_outcome *each = outcomes; each < outcomes + count; each++)
        json_array_append_new(tests, json_pack("{ss ss ss ss sf so}", "pass", each->pass, "suite", each->test->suite,
                                               "name", each->test->name, "verdict", verdict_names[each->verdict],
                                               "seconds", each->seconds, "reasons", printable(each->reasons)));
    json_t *summary =
        json_pack("{si si si si so}", "passed", count_of(outcomes, count, TEST_PASSED), "skipped",
                  count_of(outcomes, count, TEST_SKIPPED), "failed", count_of(outcomes, count, TEST_FAILED), "not_run",
                  count_of(outcomes, count, TEST_NOT_RUN), "tests", tests);
    bool is_written = json_dump_file(summary, json_path, JSON_INDENT(1) | JSON_REAL_PRECISION(4)) == 0;
    if (!is_written)
        perror(json_path);
    json_decref(summary);
    return is_written;
}
