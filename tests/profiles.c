// The times of launches, as records, as a table and as a trace.
#include "tests/harness.h"

#include "runtime/context.h"

#include <jansson.h>
#include <string.h>

static size_t count_of(gpuc_launch_time *const *list) {
    size_t count = 0;
    while (list && list[count])
        count++;
    return count;
}

static void check_trace(gpuc_launch_time *const *launches) {
    CHECK_ERROR(gpuc_save_trace(gpu, test_path("absent/trace.json")), GPUC_ERROR_IO, "trace.json");
    CHECK_OK(gpuc_save_trace(gpu, test_path("trace.json")));
    json_t *trace = json_load_file(test_path("trace.json"), 0, NULL);
    json_t *events = json_object_get(trace, "traceEvents");
    CHECK(json_array_size(events) == 1 + count_of(launches));
    for (size_t i = 0; launches[i]; i++) {
        const char *name = "";
        double microseconds = -1;
        CHECK(json_unpack(json_array_get(events, 1 + i), "{s:s, s:F}", "name", &name, "dur", &microseconds) == 0);
        double error = microseconds - 1e3 * launches[i]->duration_ms;
        CHECK(strcmp(name, launches[i]->kernel) == 0 && error > -0.001 && error < 0.001);
    }
    json_decref(trace);
}

TEST(a_profile_has_each_launch_of_the_calls_made_while_it_was_on) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "float total(float a[n]) {\n"
                                                  "    float sum = 0;\n"
                                                  "    for (int i = 0; i < n; i++) sum += a[i];\n"
                                                  "    return sum;\n"
                                                  "}");
    gpuc_tensor *x = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1 << 20));
    CHECK_OK(gpuc_set_profiling(gpu, true));
    gpuc_call(kernel, x);
    CHECK_OK(gpuc_set_profiling(gpu, true));
    gpuc_stats before = *gpuc_get_stats(gpu);
    for (int i = 0; i < 3; i++)
        gpuc_call(kernel, x);
    size_t count = gpuc_get_stats(gpu)->launches - before.launches;
    CHECK_OK(gpuc_set_profiling(gpu, false));
    gpuc_call(kernel, x);
    gpuc_destroy_kernel(kernel);

    gpuc_launch_time **launches = gpuc_get_profile(gpu);
    size_t each = count / 3;
    if (!CHECK(each >= 2 && count_of(launches) == count))
        return;
    for (size_t i = 0; i < count; i++) {
        const gpuc_launch_time *launch = launches[i];
        CHECK(strcmp(launch->kernel, "total") == 0 && launch->call == before.calls + i / each && launch->groups > 0);
        CHECK(launch->launch == (int)(i % each) && launch->launch_count == (int)each);
        CHECK(launch->start_ms >= 0 && launch->duration_ms >= 0);
    }
    check_trace(launches);
    gpuc_free(launches);
}

// A device whose launches take 1, 2, 3... ms, and which counts its waits.
static struct {
    const device_operations *real;
    int launches, waits;
} slowing;

static gpuc_status launch_slower(device *self, const device_launch *launch) {
    (void)self;
    slowing.launches++;
    *launch->times = (launch_times){500, 500 + slowing.launches};
    return GPUC_OK;
}

static gpuc_status count_wait(device *self) {
    slowing.waits++;
    return slowing.real->wait(self);
}

TEST_ONCE(the_table_sums_each_kind_of_launch_and_profiling_never_waits) {
    gpuc_kernel *first = gpuc_create_kernel(gpu, "int first() { return 1; }");
    gpuc_kernel *second = gpuc_create_kernel(gpu, "int the_second() { return 2; }");
    CHECK_OK(gpuc_set_profiling(gpu, true));
    slowing.real = gpu->device->operations;
    device_operations operations = *slowing.real;
    operations.launch = launch_slower;
    operations.wait = count_wait;
    gpu->device->operations = &operations;
    gpuc_kernel *order[] = {second, first, second, first, second, second};
    for (size_t i = 0; i < COUNT_OF(order); i++)
        gpuc_call(order[i]);
    gpu->profile.launches += MAX_PROFILED_LAUNCHES;
    gpu->device->operations = slowing.real;
    gpuc_call(first);
    gpu->profile.launches -= MAX_PROFILED_LAUNCHES;
    CHECK(slowing.waits == 0);

    char *table = gpuc_format_profile(gpu);
    const char *rows[] = {"\nthe_second    1/1            1 ", " 4      15.000   71.4%      4.0000      6.0000\nfirst ",
                          " 2       6.000   28.6%      3.0000      4.0000\ntotal ",
                          " 6      21.000\n1 later launches were not timed"};
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        CHECK_THAT(table && strstr(table, rows[i]), "%s", table);
    gpuc_free(table);
    CHECK_OK(gpuc_set_profiling(gpu, false));
    gpuc_destroy_kernel(first);
    gpuc_destroy_kernel(second);
}
