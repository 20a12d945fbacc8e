#define _GNU_SOURCE // NOLINT: for sched_getaffinity()
#include "support/quota.h"

#include <limits.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// ---- Control groups

// The positive number that is word `word` of a file. "max", -1 and a missing file all give NaN, which fmin() ignores.
static double read_number(const char *folder, const char *name, int word) {
    char path[PATH_MAX];
    char line[64];
    FILE *file = snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
    if (!file)
        return NAN;
    char *next = fgets(line, sizeof line, file);
    fclose(file);
    long long number = 0;
    for (int i = 0; next && i <= word; i++)
        number = strtoll(next, &next, 10);
    return number > 0 ? (double)number : NAN;
}

// Each reads both versions of the interface.
static double processors_of_group(const char *folder) {
    return fmin(read_number(folder, "cpu.max", 0) / read_number(folder, "cpu.max", 1),
                read_number(folder, "cpu.cfs_quota_us", 0) / read_number(folder, "cpu.cfs_period_us", 0));
}

static double memory_of_group(const char *folder) {
    return fmin(read_number(folder, "memory.max", 0), read_number(folder, "memory.limit_in_bytes", 0));
}

// A group is held to its ancestors' limits too. A container may see only the topmost folder, which is then its own.
static double lowest_along(const char *root, const char *controllers, char *group, double (*limit_of)(const char *)) {
    double lowest = INFINITY;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        char folder[PATH_MAX];
        *end = '\0';
        if (snprintf(folder, sizeof folder, "%s/sys/fs/cgroup/%s%s", root, controllers, group) < PATH_MAX)
            lowest = fmin(lowest, limit_of(folder));
    }
    return lowest;
}

// Each line of the list is "number:controllers:group". Version 2 names no controllers.
static double lowest_limit(const char *root, const char *controller, double (*limit_of)(const char *)) {
    char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *list = fopen(line, "re");
    double lowest = INFINITY;
    while (list && fgets(line, sizeof line, list)) {
        char *controllers = strchr(line, ':');
        char *group = controllers ? strchr(++controllers, ':') : NULL;
        if (!group)
            continue;
        *group++ = '\0';
        if (!*controllers || strstr(controllers, controller))
            lowest = fmin(lowest, lowest_along(root, controllers, group, limit_of));
    }
    if (list)
        fclose(list);
    return lowest;
}

// ---- The answers

int quota_processors(const char *root) {
    cpu_set_t mask;
    long allowed = sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
    return (int)fmax(1, fmin((double)allowed, ceil(lowest_limit(root, "cpu", processors_of_group))));
}

uint64_t quota_memory(const char *root) {
    double installed = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return (uint64_t)fmin(installed, lowest_limit(root, "memory", memory_of_group));
}
