// A profile as a list, as a table and as a Chrome trace.
#include "runtime/context.h"
#include "support/file.h"
#include "support/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

// ---- The list

// One allocation holds the list, its items and the kernels' names. Launches of one kernel in a row share a name.
static gpuc_launch_time **allocate_list(const launch_profile *profile, gpuc_launch_time **items, char **names) {
    size_t name_bytes = 0;
    for (const profiled_call *call = profile->oldest; call; call = call->next)
        name_bytes += strlen(call->source->parsed->name) + 1;
    size_t address_room = (profile->launches + 1) * sizeof(uint64_t); // which aligns the items
    void *memory = memory_allocate(address_room + profile->launches * sizeof **items + name_bytes, 1);
    if (memory) {
        *items = (gpuc_launch_time *)((char *)memory + address_room);
        *names = (char *)(*items + profile->launches);
    }
    return memory;
}

static gpuc_launch_time time_of(const profiled_call *call, uint32_t launch, const char *name) {
    return (gpuc_launch_time){.kernel = name,
                              .call = call->number,
                              .launch = (int)launch,
                              .launch_count = (int)call->launch_count,
                              .groups = call->sizes[launch].groups,
                              .workgroup_size = call->sizes[launch].workgroup_size,
                              .start_ms = call->times[launch].start_ms,
                              .duration_ms = call->times[launch].end_ms - call->times[launch].start_ms};
}

static void start_at_zero(gpuc_launch_time *items, size_t count) {
    double origin = count > 0 ? items[0].start_ms : 0;
    for (size_t i = 0; i < count; i++)
        origin = items[i].start_ms < origin ? items[i].start_ms : origin;
    for (size_t i = 0; i < count; i++)
        items[i].start_ms -= origin;
}

gpuc_launch_time **gpuc_get_profile(gpuc_context *context) {
    if ((context ? context_wait(context) : fail_propagated()) != GPUC_OK || !context)
        return NULL;
    gpuc_launch_time *items = NULL;
    char *names = NULL;
    gpuc_launch_time **list = allocate_list(&context->profile, &items, &names);
    size_t count = 0;
    for (const profiled_call *call = context->profile.oldest; list && call; call = call->next) {
        size_t size = strlen(call->source->parsed->name) + 1;
        memcpy(names, call->source->parsed->name, size);
        for (uint32_t i = 0; i < call->launch_count; i++) {
            if (call->sizes[i].groups == 0)
                continue;
            items[count] = time_of(call, i, names);
            list[count] = &items[count];
            count++;
        }
        names += size;
    }
    start_at_zero(items, count);
    return list;
}

// ---- The table, with a row for each kernel's name, launch and size

typedef struct table_row {
    const gpuc_launch_time *first;
    size_t runs;
    double total_ms, median_ms, most_ms;
} table_row;

static int compare_numbers(double a, double b) {
    return (a > b) - (a < b);
}

static int compare_kinds(const gpuc_launch_time *a, const gpuc_launch_time *b) {
    int orders[] = {strcmp(a->kernel, b->kernel), a->launch_count - b->launch_count, a->launch - b->launch,
                    compare_numbers(a->groups, b->groups), compare_numbers(a->workgroup_size, b->workgroup_size)};
    size_t deciding = 0;
    while (deciding + 1 < COUNT_OF(orders) && orders[deciding] == 0)
        deciding++;
    return orders[deciding];
}

static int compare_launches(const void *left, const void *right) {
    const gpuc_launch_time *a = *(gpuc_launch_time *const *)left;
    const gpuc_launch_time *b = *(gpuc_launch_time *const *)right;
    int order = compare_kinds(a, b);
    return order ? order : compare_numbers(a->duration_ms, b->duration_ms);
}

static int compare_rows(const void *left, const void *right) {
    const table_row *a = left;
    const table_row *b = right;
    int order = compare_numbers(b->total_ms, a->total_ms);
    return order ? order : compare_kinds(a->first, b->first);
}

// The launches are sorted, and the row is for the kind of the first.
static table_row row_of(gpuc_launch_time *const *launches) {
    table_row row = {.first = launches[0]};
    for (; launches[row.runs] && compare_kinds(launches[row.runs], row.first) == 0; row.runs++)
        row.total_ms += launches[row.runs]->duration_ms;
    row.median_ms = (launches[(row.runs - 1) / 2]->duration_ms + launches[row.runs / 2]->duration_ms) / 2;
    row.most_ms = launches[row.runs - 1]->duration_ms;
    return row;
}

static void write_table(text *out, const table_row *rows, size_t count) {
    int width = (int)strlen("kernel");
    table_row all = {0};
    for (size_t i = 0; i < count; i++) {
        int length = (int)strlen(rows[i].first->kernel);
        width = length > width ? length : width;
        all.runs += rows[i].runs;
        all.total_ms += rows[i].total_ms;
    }
    text_format(out, "%-*s  launch      groups  size      runs    total ms   share   median ms      max ms\n", width,
                "kernel");
    for (const table_row *row = rows; row < rows + count; row++) {
        const gpuc_launch_time *kind = row->first;
        text_format(out, "%-*s  %3d/%-2d  %10" PRIu32 "  %4" PRIu32 "  %8zu  %10.3f  %5.1f%%  %10.4f  %10.4f\n", width,
                    kind->kernel, kind->launch + 1, kind->launch_count, kind->groups, kind->workgroup_size, row->runs,
                    row->total_ms, all.total_ms > 0 ? 100 * row->total_ms / all.total_ms : 0, row->median_ms,
                    row->most_ms);
    }
    text_format(out, "%-*s  %34zu  %10.3f\n", width, "total", all.runs, all.total_ms);
}

char *gpuc_format_profile(gpuc_context *context) {
    gpuc_launch_time **launches = gpuc_get_profile(context);
    table_row *rows = launches ? memory_allocate(context->profile.launches, sizeof *rows) : NULL;
    text table = {0};
    if (rows) {
        qsort(launches, context->profile.launches, sizeof *launches, compare_launches);
        size_t count = 0;
        for (size_t done = 0; launches[done]; done += rows[count++].runs)
            rows[count] = row_of(launches + done);
        qsort(rows, count, sizeof *rows, compare_rows);
        write_table(&table, rows, count);
        if (context->profile.launches_left_out > 0)
            text_format(&table, "%" PRIu64 " later launches were not timed, as the profile was full\n",
                        context->profile.launches_left_out);
    }
    memory_free(rows);
    gpuc_free(launches);
    return text_take(&table);
}

// ---- The trace

static void write_json_string(text *out, const char *string) {
    text_add(out, "\"");
    for (; *string; string++) {
        if (*string == '"' || *string == '\\' || (unsigned char)*string < ' ')
            text_format(out, "\\u%04x", (unsigned)*string);
        else
            text_append(out, string, 1);
    }
    text_add(out, "\"");
}

enum {
    MAX_TRACKS = 64
};

// A device may run independent launches together, and viewers want the events of one track not to overlap.
static int choose_track(double *busy_until, const gpuc_launch_time *launch) {
    int track = 0;
    while (track < MAX_TRACKS - 1 && busy_until[track] > launch->start_ms)
        track++;
    busy_until[track] = launch->start_ms + launch->duration_ms;
    return track + 1;
}

static void write_trace(text *out, const gpuc_context *context, gpuc_launch_time *const *launches) {
    text_format(out, "{\"displayTimeUnit\": \"ms\", \"otherData\": {\"launches_left_out\": %" PRIu64 "}, ",
                context->profile.launches_left_out);
    text_add(out, "\"traceEvents\": [\n{\"name\": \"process_name\", \"ph\": \"M\", \"pid\": 1, \"args\": {\"name\": ");
    write_json_string(out, context->device->info.name);
    text_add(out, "}}");
    double busy_until[MAX_TRACKS] = {0};
    for (; *launches; launches++) {
        const gpuc_launch_time *launch = *launches;
        text_add(out, ",\n{\"name\": ");
        write_json_string(out, launch->kernel);
        text_format(out, ", \"ph\": \"X\", \"pid\": 1, \"tid\": %d, \"ts\": %.3f, \"dur\": %.3f, ",
                    choose_track(busy_until, launch), 1e3 * launch->start_ms, 1e3 * launch->duration_ms);
        text_format(out,
                    "\"args\": {\"call\": %" PRIu64 ", \"launch\": \"%d of %d\", \"groups\": %" PRIu32
                    ", \"workgroup_size\": %" PRIu32 "}}",
                    launch->call, launch->launch + 1, launch->launch_count, launch->groups, launch->workgroup_size);
    }
    text_add(out, "\n]}\n");
}

gpuc_status gpuc_save_trace(gpuc_context *context, const char *path) {
    if (context && !path)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the path of the trace is NULL");
    gpuc_launch_time **launches = gpuc_get_profile(context);
    if (!launches)
        return fail_propagated();
    text trace = {0};
    write_trace(&trace, context, launches);
    gpuc_status status = trace.failed ? GPUC_ERROR_OUT_OF_MEMORY
                                      : file_replace(path, &(file_piece){trace.data, trace.length}, 1, FILE_FOR_USER);
    text_free(&trace);
    gpuc_free(launches);
    return status;
}
