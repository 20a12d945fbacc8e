// Whole jobs with their Nth request failing. Each must give the right answer or the fault's error, work when it is run
// again, and leave nothing behind. `make test` takes a few N of each job, and `make test-faults` takes every one.
#include "tests/harness.h"
#include "tests/injector.h"
#include "tests/whole_jobs.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define JOBS(...) ((const whole_job *const[]){__VA_ARGS__, NULL})
#define STATUS(name) (1U << GPUC_ERROR_##name)

typedef struct sweep {
    fault_kind kind;
    bool is_lasting;
    unsigned errors; // a bit for each status that the job may end with
    bool is_cold;    // each round begins with an empty cache
    int samples;     // how many N of each job `make test` takes, which may be none
} sweep;

static bool takes_every_fault(void) {
    return getenv("GPUC_TEST_EVERY_FAULT") != NULL;
}

static size_t count_files(const char *pattern) {
    return files_matching(pattern).count;
}

static void change_files(const char *pattern, int (*action)(const char *path)) {
    file_list found = files_matching(pattern);
    for (size_t i = 0; i < found.count; i++)
        CHECK(action(found.paths[i]) == 0);
}

// What a round must give back. A driver opens files when it likes, so descriptors are counted only on `cpu`.
typedef struct holdings {
    long allocations, mappings;
    size_t descriptors, temporaries, drafts;
} holdings;

static holdings count_holdings(void) {
    return (holdings){memory_live_allocations(), injector_live_mappings(),
                      on_cpu() ? count_files("/proc/self/fd/*") : 0, count_files(test_path("temporary/*")),
                      count_files(test_path("*.part")) + count_files(test_path("cache/*.part"))};
}

static workspace prepare(bool is_cold) {
    mkdir(test_path("temporary"), S_IRWXU);
    set_variable("TMPDIR", test_path("temporary"));
    set_variable("GPUC_CACHE_DIR", test_path(is_cold ? "cache" : "../warm"));
    return (workspace){.folder = prepare_job_folder()};
}

// ---- One round

static gpuc_status open_and_run(const whole_job *job, workspace *place) {
    if (!place->context && (place->context = gpuc_open(NULL)))
        injector_watch(place->context);
    return run_whole_job(job, place);
}

// Gives how many bytes tensors were left holding.
static uint64_t close_workspace(workspace *place) {
    clear_workspace(place);
    uint64_t bytes = place->context ? gpuc_get_stats(place->context)->tensor_bytes : 0;
    gpuc_close(place->context);
    place->context = NULL;
    return bytes;
}

static bool is_lost(const workspace *place) {
    return place->context && gpuc_sync(place->context) == GPUC_ERROR_DEVICE_LOST;
}

static bool has_cached_without_trials(const workspace *place) {
    return count_files(test_path("cache/*")) > 0 && gpuc_get_stats(place->context)->tuning_trials == 0;
}

typedef struct round_result {
    long requests; // that the job made before it ended
    bool has_failed, has_cached_untuned;
} round_result;

static round_result run_round(const sweep *plan, const whole_job *job, workspace *place, long allowed) {
    const char *round = test_format("%s, after %ld requests", job->name, allowed);
    if (plan->is_cold) {
        change_files(test_path("cache/*"), remove);
        rmdir(test_path("cache"));
    }
    holdings before = count_holdings();
    fail(GPUC_OK, "no error");
    injector_start((fault){plan->kind, allowed, plan->is_lasting});
    gpuc_status status = open_and_run(job, place);
    long requests = injector_stop();
    bool is_explained = requests > allowed && (plan->errors >> status & 1) && gpuc_last_error()->code == status;
    CHECK_THAT(status == GPUC_OK || is_explained, "%s: %s: %s", round, gpuc_status_name(status),
               gpuc_last_error()->message);
    bool has_cached_untuned = job == &tuning_job && has_cached_without_trials(place);
    if ((plan->errors & STATUS(DEVICE_LOST)) && is_lost(place)) {
        CHECK_THAT(run_whole_job(job, place) == GPUC_ERROR_DEVICE_LOST, "%s: the loss was forgotten", round);
        CHECK_THAT(close_workspace(place) == 0, "%s: a tensor has leaked", round);
    }
    CHECK_THAT(open_and_run(job, place) == GPUC_OK, "%s: the next run: %s", round, gpuc_last_error()->message);
    CHECK_THAT(close_workspace(place) == 0, "%s: a tensor has leaked", round);
    holdings after = count_holdings();
    CHECK_THAT(memcmp(&before, &after, sizeof before) == 0,
               "%s: it left %ld allocations, %ld mappings, %zu descriptors, %zu temporary files and %zu drafts", round,
               after.allocations - before.allocations, after.mappings - before.mappings,
               after.descriptors - before.descriptors, after.temporaries - before.temporaries,
               after.drafts - before.drafts);
    return (round_result){requests, status != GPUC_OK, has_cached_untuned};
}

// ---- Sweeps

// glslang builds its tables again whenever no context has them, which would take most of each round's time.
static void keep_the_shader_compiler_ready(void) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "1");
    gpuc_free(gpuc_emit(kernel, NULL, 0, NULL, GPUC_CODE_SPIRV));
    gpuc_destroy_kernel(kernel);
}

static void run_sweep(sweep plan, const whole_job *const *jobs) {
    long samples = takes_every_fault() ? LONG_MAX : plan.samples;
    if (samples == 0)
        return;
    workspace place = prepare(plan.is_cold);
    if (!on_cpu()) {
        keep_the_shader_compiler_ready();
        injector_enter_vulkan();
    }
    long failures = 0;
    for (; *jobs; jobs++) {
        if (!plan.is_cold)
            run_round(&plan, *jobs, &place, LONG_MAX);
        round_result clean = run_round(&plan, *jobs, &place, LONG_MAX);
        CHECK_THAT(clean.requests > 0, "%s makes no such request", (*jobs)->name);
        long stride = clean.requests <= samples ? 1 : clean.requests / samples;
        for (long allowed = stride / 2; allowed < clean.requests; allowed += stride) {
            round_result faulty = run_round(&plan, *jobs, &place, allowed);
            failures += faulty.has_failed;
            // With some of a driver's settings the rival is the same plan, so even a clean round has no trial.
            CHECK_THAT(!faulty.has_cached_untuned || clean.has_cached_untuned,
                       "after %ld requests it cached an untuned plan", allowed);
        }
    }
    CHECK_THAT(failures > 0 || !plan.errors, "no fault made a job fail");
}

#define DEVICE_JOBS \
    &kernel_job, &operators_job, &graph_job, &function_job, &network_job, &onnx_job, &tensor_files_job, &image_job

TEST(any_host_allocation_may_fail) {
    run_sweep((sweep){FAULT_HOST_MEMORY, .errors = STATUS(OUT_OF_MEMORY), .samples = on_cpu() ? 10 : 3},
              JOBS(DEVICE_JOBS));
    run_sweep((sweep){FAULT_HOST_MEMORY, .errors = STATUS(OUT_OF_MEMORY)}, JOBS(&quantized_job));
}

CPU_TEST(any_host_allocation_may_fail_where_no_kernel_runs) {
    run_sweep((sweep){FAULT_HOST_MEMORY, .errors = STATUS(OUT_OF_MEMORY), .samples = 50},
              JOBS(&listing_job, &image_job, &tokenizer_job));
}

TEST(any_host_allocation_may_fail_while_compiling) {
    run_sweep((sweep){FAULT_HOST_MEMORY, .errors = STATUS(OUT_OF_MEMORY), .is_cold = true, .samples = 1},
              JOBS(&script_job, &tuning_job, &graph_job));
}

CPU_TEST(host_memory_may_run_out_for_good) {
    run_sweep((sweep){FAULT_HOST_MEMORY, .is_lasting = true, .errors = STATUS(OUT_OF_MEMORY), .samples = 2},
              JOBS(DEVICE_JOBS));
}

TEST(any_device_allocation_may_fail) {
    run_sweep((sweep){FAULT_DEVICE_MEMORY, .errors = STATUS(OUT_OF_MEMORY), .samples = 1}, JOBS(DEVICE_JOBS));
    run_sweep((sweep){FAULT_DEVICE_MEMORY, .errors = STATUS(OUT_OF_MEMORY), .is_cold = true}, JOBS(&tuning_job));
}

// Work that the driver has refused cannot be made good, so that counts as a loss.
VULKAN_TEST(any_call_of_the_driver_may_fail) {
    unsigned errors = STATUS(OUT_OF_MEMORY) | STATUS(DEVICE_LOST);
    set_variable("GPUC_VULKAN", test_format("%s,non-coherent", getenv("GPUC_VULKAN")));
    run_sweep((sweep){FAULT_DRIVER_MEMORY, .errors = errors, .samples = 1}, JOBS(DEVICE_JOBS));
    run_sweep((sweep){FAULT_DRIVER_MEMORY, .is_lasting = true, .errors = errors}, JOBS(DEVICE_JOBS));
    run_sweep((sweep){FAULT_DRIVER_MEMORY, .errors = errors, .is_cold = true}, JOBS(&tuning_job, &graph_job));
}

VULKAN_TEST(the_device_may_be_lost_at_any_call) {
    sweep loss = {FAULT_DEVICE_LOSS, .is_lasting = true, .errors = STATUS(DEVICE_LOST)};
    run_sweep(loss, JOBS(DEVICE_JOBS));
    set_variable("GPUC_VULKAN", test_format("%s,staging", getenv("GPUC_VULKAN")));
    loss.samples = 3;
    run_sweep(loss, JOBS(&kernel_job, &graph_job, &onnx_job));
    loss.samples = 0;
    run_sweep(loss, JOBS(&operators_job, &function_job, &network_job, &tensor_files_job, &image_job));
    loss.is_cold = true;
    run_sweep(loss, JOBS(&tuning_job));
}

// Vulkan writes nothing but the cache, so there it is never an error. The C compiler of `cpu` needs its files.
TEST(the_disk_may_be_full_at_any_step_of_compiling) {
    sweep full = {FAULT_FULL_DISK, .errors = on_cpu() ? STATUS(IO) : 0, .is_cold = true};
    run_sweep(full, JOBS(&script_job, &tuning_job, &graph_job));
    full.is_lasting = true;
    full.samples = 2;
    run_sweep(full, JOBS(&script_job));
}

CPU_TEST(the_disk_may_be_full_at_any_step_of_saving) {
    run_sweep((sweep){FAULT_FULL_DISK, .errors = STATUS(IO), .samples = 20},
              JOBS(&kernel_job, &tensor_files_job, &image_job));
}

CPU_TEST(the_system_may_refuse_a_descriptor_a_mapping_a_thread_or_a_process) {
    unsigned errors = STATUS(IO) | STATUS(COMPILE) | STATUS(OUT_OF_MEMORY);
    run_sweep((sweep){FAULT_SYSTEM_LIMIT, .errors = errors, .is_cold = true}, JOBS(&script_job, &graph_job));
    run_sweep((sweep){FAULT_SYSTEM_LIMIT, .errors = errors, .samples = 2},
              JOBS(&operators_job, &onnx_job, &tensor_files_job, &image_job, &tokenizer_job));
}

// ---- Dying

// Gives the wait status of a new process that compiles, and is killed at that step if it gets so far.
static int compile_in_a_child(workspace place, long steps) {
    change_files(test_path("cache/*.plan"), remove);
    pid_t child = fork();
    if (child == 0) {
        injector_start((fault){FAULT_DEATH, steps, false});
        _exit((int)open_and_run(&script_job, &place));
    }
    int status = -1;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    return status;
}

static int make_old(const char *path) {
    return utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_sec = 1000}, {.tv_sec = 1000}}, AT_SYMLINK_NOFOLLOW);
}

CPU_TEST(a_process_may_be_killed_at_any_step_and_a_later_one_clears_up) {
    workspace place = prepare(true);
    long stride = takes_every_fault() ? 1 : 6;
    int status;
    for (long steps = stride / 3; WIFSIGNALED(status = compile_in_a_child(place, steps)); steps += stride) {
        CHECK(WTERMSIG(status) == SIGKILL);
        CHECK_THAT(open_and_run(&script_job, &place) == GPUC_OK, "after %ld steps: %s", steps,
                   gpuc_last_error()->message);
        close_workspace(&place);
    }
    holdings left = count_holdings(); // which for all that a process can tell are still in use
    CHECK(status == 0 && left.temporaries >= 2 && left.drafts >= 1);

    test_file("temporary/gpuc-master", "", 0);
    CHECK(symlink(place.folder, test_path("temporary/gpuc-scratch-a1b2c3")) == 0);
    change_files(test_path("temporary/*"), make_old);
    change_files(test_path("cache/*"), make_old);
    make_old(place.folder);
    CHECK(compile_in_a_child(place, LONG_MAX) == 0);
    left = count_holdings();
    CHECK(left.temporaries == 2 && left.drafts == 0 && access(test_path("model.onnx"), F_OK) == 0);
}
