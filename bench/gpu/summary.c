#include "bench/gpu/summary.h"

#include "bench/vulkan/cases.h"
#include "bench/vulkan/report.h"

#include <jansson.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const table results = {"Times in ms. The rate and the shares are for the untuned kernel, then the tuned one.",
                              {{"Case", -16},
                               {"gpuc", 8},
                               {"Tuned", 8},
                               {"PyTorch", 8},
                               {"Rate", 21},
                               {"Of PyTorch", 11},
                               {"Of copy", 11},
                               {"Target", -15},
                               {"Verdict", -7}}};

// Each gives 0 or "" for what is missing.
static double number_in(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static const char *string_in(const json_t *object, const char *key) {
    const char *string = json_string_value(json_object_get(object, key));
    return string ? string : "";
}

static json_t *variant_of(const json_t *entry, const char *variant) {
    return json_object_get(json_object_get(entry, "variants"), variant);
}

static json_t *case_in(const json_t *report, const char *name) {
    const json_t *cases = json_object_get(report, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++)
        if (strcmp(string_in(json_array_get(cases, i), "name"), name) == 0)
            return json_array_get(cases, i);
    return NULL;
}

// ---- Joining the files

static const char *path_in(const char *folder, const char *name) {
    static char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return path;
}

// A line that names no case adds to the report itself.
static void add_measurement(json_t *report, json_t *line) {
    json_t *entry = case_in(report, string_in(line, "case"));
    if (!entry) {
        json_object_update(report, line);
        return;
    }
    if (!json_object_get(entry, "variants"))
        json_object_set_new(entry, "variants", json_object());
    json_object_set(json_object_get(entry, "variants"), string_in(line, "variant"), line);
    json_object_del(line, "case");
    json_object_del(line, "variant");
}

// Lines that are not JSON are passed over, as drivers may print too.
static void add_measurements(json_t *report, const char *path) {
    FILE *file = fopen(path, "r");
    char *characters = NULL;
    for (size_t capacity = 0; file && getline(&characters, &capacity, file) > 0;) {
        json_t *line = json_loads(characters, 0, NULL);
        if (json_is_object(line))
            add_measurement(report, line);
        json_decref(line);
    }
    free(characters);
    if (file)
        fclose(file);
}

// ---- The table

// Calls in a millisecond, or 0 if it has no time.
static double speed_of(const json_t *entry, const char *variant) {
    double milliseconds = number_in(variant_of(entry, variant), "ms");
    return milliseconds > 0 ? 1 / milliseconds : 0;
}

// The fastest of all the copies, in bytes read and written in a millisecond.
static double copy_rate(const json_t *report, const char **fastest) {
    static const char *const variants[] = {"shader", "pytorch", "auto", "tune"};
    const json_t *copy = case_in(report, "copy");
    *fastest = variants[0];
    for (size_t i = 1; i < sizeof variants / sizeof *variants; i++)
        if (speed_of(copy, variants[i]) > speed_of(copy, *fastest))
            *fastest = variants[i];
    return speed_of(copy, *fastest) * number_in(copy, "bytes");
}

static label time_of(const json_t *entry, const char *variant) {
    const json_t *measured = variant_of(entry, variant);
    label text = {"-"};
    if (json_object_get(measured, "ms"))
        snprintf(text.chars, sizeof text.chars, "%.4g", number_in(measured, "ms"));
    else if (measured)
        snprintf(text.chars, sizeof text.chars, "%s", string_in(measured, "failure"));
    return text;
}

// The untuned and the tuned speed, each multiplied by `scale`.
static label both_speeds(const json_t *entry, double scale, const char *unit) {
    label text = {""};
    for (int is_tuned = 0; is_tuned < 2 && scale > 0; is_tuned++) {
        double value = speed_of(entry, is_tuned ? "tune" : "auto") * scale;
        size_t used = strlen(text.chars);
        const char *after = is_tuned ? unit : " ";
        if (value > 0)
            snprintf(text.chars + used, sizeof text.chars - used, "%.*f%s", value < 10 ? 2 : 0, value, after);
        else
            snprintf(text.chars + used, sizeof text.chars - used, "-%s", after);
    }
    return text;
}

static const char *verdict_of(const json_t *entry, double scale, double target) {
    if (scale == 0 || fmax(speed_of(entry, "auto"), speed_of(entry, "tune")) == 0)
        return "not measured";
    if (speed_of(entry, "auto") * scale >= target)
        return "met";
    return speed_of(entry, "tune") * scale >= target ? "met when tuned" : "missed";
}

// The targets are a GPU's, so a software driver is not judged.
static void print_case(json_t *entry, double copy_bytes_per_ms, bool is_gpu) {
    double operations = number_in(entry, "operations");
    double to_pytorch = number_in(variant_of(entry, "pytorch"), "ms");
    double to_copy = operations == 0 && copy_bytes_per_ms > 0 ? number_in(entry, "bytes") / copy_bytes_per_ms : 0;
    bool is_against_copy = number_in(entry, "target_of_copy") > 0;
    double least = number_in(entry, is_against_copy ? "target_of_copy" : "target_of_pytorch");
    label target = {""};
    if (is_gpu && least > 0) {
        snprintf(target.chars, sizeof target.chars, "%.2f of %s", least, is_against_copy ? "copy" : "PyTorch");
        const char *verdict = verdict_of(entry, is_against_copy ? to_copy : to_pytorch, least);
        json_object_set_new(entry, "verdict", json_string(verdict));
    }
    label rate = operations > 0 ? both_speeds(entry, operations * 1e-6, " GFLOP/s")
                                : both_speeds(entry, number_in(entry, "bytes") * 1e-6, " GB/s");
    report_row(&results, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s", string_in(entry, "name"), time_of(entry, "auto").chars,
               time_of(entry, "tune").chars, time_of(entry, "pytorch").chars, rate.chars,
               both_speeds(entry, to_pytorch, "").chars, both_speeds(entry, to_copy, "").chars, target.chars,
               string_in(entry, "verdict"));
}

// Tuning that the time limit stopped is no fault of the kernel's.
static bool has_failed(const json_t *entry) {
    const char *tuning = string_in(variant_of(entry, "tune"), "failure");
    return *string_in(variant_of(entry, "auto"), "failure") || (*tuning && strcmp(tuning, "no time") != 0);
}

static bool print_tests(const json_t *tests) {
    if (!tests) {
        puts("Tests: not run.");
        return true;
    }
    printf("Tests: %.0f passed, %.0f skipped, %.0f failed, %.0f not run.\n", number_in(tests, "passed"),
           number_in(tests, "skipped"), number_in(tests, "failed"), number_in(tests, "not_run"));
    return number_in(tests, "failed") + number_in(tests, "not_run") == 0;
}

static bool print_report(json_t *report) {
    bool is_gpu = json_is_true(json_object_get(report, "is_gpu"));
    const char *copier;
    double copy_bytes_per_ms = copy_rate(report, &copier);
    bool is_right = true;
    const json_t *cases = json_object_get(report, "cases");
    for (size_t i = 0; i < json_array_size(cases); i++) {
        print_case(json_array_get(cases, i), copy_bytes_per_ms, is_gpu);
        is_right &= !has_failed(json_array_get(cases, i));
    }
    printf("\ngpuc %s on %s.\n", string_in(report, "version"), string_in(report, "device"));
    if (!is_gpu)
        puts("This is a software driver that runs on the processor. These are not GPU times.");
    printf("PyTorch: %s.\n", *string_in(report, "pytorch") ? string_in(report, "pytorch") : "not run");
    if (copy_bytes_per_ms > 0) {
        printf("Copy bandwidth: %.4g GB/s read and written, by the fastest copy (%s).\n", copy_bytes_per_ms * 1e-6,
               copier);
        json_object_set_new(report, "copy_gigabytes_per_second", json_real(copy_bytes_per_ms * 1e-6));
    }
    return print_tests(json_object_get(report, "tests")) && is_right;
}

int summarise(const char *folder) {
    json_error_t error;
    json_t *report = json_load_file(path_in(folder, "device.json"), 0, &error);
    if (!report) {
        fprintf(stderr, "bench-gpu: %s\n", error.text);
        return EXIT_FAILURE;
    }
    add_measurements(report, path_in(folder, "measurements.jsonl"));
    json_object_set_new(report, "tests", json_load_file(path_in(folder, "tests.json"), 0, NULL));
    bool is_good = print_report(report);
    const char *path = path_in(folder, "report.json");
    if (json_dump_file(report, path, JSON_INDENT(1) | JSON_REAL_PRECISION(6)) != 0) {
        perror(path);
        is_good = false;
    }
    json_decref(report);
    return is_good ? EXIT_SUCCESS : EXIT_FAILURE;
}
