// The autotuner, on a device that really runs its launches but says how long they took from a script.
#include "tests/harness.h"

#include "runtime/context.h"

// The programs in the order in which they are loaded.
enum {
    UNTUNED,
    SLOWER,
    WRONG, // and fastest: it does nothing
    FASTER,
    PROGRAM_COUNT
};

static struct {
    const device_operations *real;
    device_operations operations;
    device_program *programs[PROGRAM_COUNT];
    uint32_t sizes[PROGRAM_COUNT];
    int loaded, latest, timed;
} script;

static int list_tunings(const device *self, target candidates[DEVICE_MAX_TUNINGS]) {
    static const uint32_t shifts[] = {0, 2, 3, 3, 4};
    for (size_t i = 0; i < COUNT_OF(shifts); i++) {
        candidates[i] = self->target;
        candidates[i].workgroup_size >>= shifts[i];
    }
    return COUNT_OF(shifts);
}

static device_program *load(device *self, const launch_code *code, const char *name) {
    if (!CHECK(script.loaded < PROGRAM_COUNT))
        return NULL;
    script.sizes[script.loaded] = code->workgroup_size;
    return script.programs[script.loaded++] = script.real->load(self, code, name);
}

static gpuc_status launch(device *self, const device_launch *request) {
    static const double milliseconds[] = {[UNTUNED] = 10, [SLOWER] = 30, [WRONG] = 1, [FASTER] = 8};
    script.latest = 0;
    while (script.programs[script.latest] != request->program)
        script.latest++;
    device_launch untimed = *request;
    untimed.times = NULL;
    if (request->times)
        *request->times = (launch_times){0, milliseconds[script.latest]};
    script.timed += request->times != NULL;
    return script.latest == WRONG ? GPUC_OK : script.real->launch(self, &untimed);
}

static gpuc_context *open_scripted(void) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    target *limits = &context->device->target; // so that on any GPU a launch has the workgroup size that is asked for
    limits->max_workgroup_size = 128;
    limits->workgroup_size = 64;
    script.real = context->device->operations;
    script.operations = *script.real;
    script.operations.list_tunings = list_tunings;
    script.operations.load = load;
    script.operations.launch = launch;
    context->device->operations = &script.operations;
    script.loaded = script.timed = 0;
    return context;
}

enum {
    COUNT = 5000
};

static void check_all(gpuc_tensor *tensor, double expected) {
    double *all = test_memory(COUNT, sizeof *all);
    for (int i = 0; i < COUNT; i++)
        all[i] = expected;
    CHECK_CLOSE(tensor, all, COUNT, 0);
}

static gpuc_kernel *tuned(gpuc_context *context, const char *source) {
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    CHECK_OK(gpuc_set_schedule(kernel, "tune"));
    return kernel;
}

TEST_ONCE(the_fastest_right_candidate_wins_and_is_remembered) {
    const char *source = "void bump(out float a[n]) shape(n) { a[this.thread.x] += 1; }";
    gpuc_context *context = open_scripted();
    check_all(gpuc_call(tuned(context, source), gpuc_zeros(context, GPUC_F32, GPUC_SHAPE(COUNT))), 1);
    const gpuc_stats *stats = gpuc_get_stats(context);
    CHECK(script.loaded == PROGRAM_COUNT && script.latest == FASTER);
    CHECK(stats->tuning_trials == 3 && stats->tuning_rejects == 1 && stats->compiles == 1 && stats->launches == 1);
    CHECK(stats->tensor_bytes == COUNT * sizeof(float));
    uint32_t winner = script.sizes[FASTER];
    gpuc_close(context);

    set_variable("GPUC_TUNE", "1");
    context = open_scripted();
    check_all(gpuc_call(gpuc_create_kernel(context, source), gpuc_zeros(context, GPUC_F32, GPUC_SHAPE(COUNT))), 1);
    CHECK(script.loaded == 1 && script.timed == 0 && script.sizes[0] == winner);
    CHECK(gpuc_get_stats(context)->compiles == 0);
    gpuc_close(context);
}

TEST_ONCE(trials_leave_a_destination_alone_and_a_call_that_faults_teaches_nothing) {
    const char *source = "float f(float x) { assert(x == 0, \"not zero\"); return x + 1; }";
    for (int is_faulty = 1; is_faulty >= 0; is_faulty--) {
        gpuc_context *context = open_scripted();
        float *numbers = test_memory(COUNT, sizeof *numbers);
        numbers[7] = (float)is_faulty;
        gpuc_value x = GPUC_VALUE(gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(COUNT), numbers));
        gpuc_invoke(tuned(context, source), &x, 1,
                    GPUC_OPTIONS(gpuc_call_options, .destinations = &x, .destination_count = 1));
        CHECK(script.latest == (is_faulty ? UNTUNED : FASTER));
        if (is_faulty)
            CHECK_ERROR(gpuc_sync(context), GPUC_ERROR_ASSERTION, "x = 7");
        else
            check_all(x.as.tensor, 1);
        gpuc_close(context);
    }
}
