// The cpu device's settings, threads, floating-point mode and memory.
#include "tests/harness.h"

#include "runtime/context.h"
#include "runtime/cpu/buffers.h"
#include "runtime/cpu/team.h"
#include "support/quota.h"

#include <fenv.h>
#include <float.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MANY = 1 << 20 // elements that are worth several threads
};

// ---- Settings

TEST(each_instruction_set_has_its_own_cache_entries) {
    static const char *const sets[] = {"portable", "sse", "avx2", "avx512", "neon"};
    static const uint32_t widths[] = {4, 4, 8, 16, 4};
    size_t opened = 0;
    for (size_t i = 0; i < COUNT_OF(sets); i++) {
        set_variable("GPUC_CPU", sets[i]);
        gpuc_context *context = gpuc_open("cpu");
        if (!context) {
            CHECK_ERROR(i > 0, GPUC_ERROR_UNSUPPORTED, test_format("asks for %s, but this processor has no", sets[i]));
            continue;
        }
        opened++;
        CHECK(context->device->target.vector_width == widths[i]);
        CHECK_VALUES(gpuc_call(gpuc_create_kernel(context, "x * 13"), 2), 26);
        CHECK(gpuc_get_stats(context)->compiles == 1);
        gpuc_close(context);
    }
    CHECK(opened < COUNT_OF(sets)); // no processor has both AVX and NEON
}

TEST(mistaken_settings_are_refused) {
    static const char *const counts[] = {"0", "-1", "two", "2x", "1025"};
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        set_variable("GPUC_THREADS", counts[i]);
        CHECK_ERROR(!gpuc_open("cpu"), GPUC_ERROR_INVALID_ARGUMENT, test_format("GPUC_THREADS is '%s'", counts[i]));
    }
    set_variable("GPUC_CPU", "debug,mmx");
    CHECK_ERROR(!gpuc_open("cpu"), GPUC_ERROR_INVALID_ARGUMENT, "unknown setting 'mmx'; the settings are portable");
}

// Makes a root for quota.h, with this list of groups and these files in sys/fs/cgroup.
static const char *control_groups(const char *name, const char *list, const char *files) {
    const char *root = test_path(name);
    CHECK(run_command("mkdir -p %s/proc/self %s/sys/fs/cgroup && cd %s && printf '%s' >proc/self/cgroup && "
                      "cd sys/fs/cgroup && %s",
                      root, root, root, list, files)
              .status == 0);
    return root;
}

TEST(control_groups_limit_threads_and_memory) {
    int processors = quota_processors(test_path("no groups"));
    uint64_t memory = quota_memory(test_path("no groups"));
    const char *root = control_groups("parent", "0::/a/b\\n",
                                      "mkdir -p a/b && echo max 100000 >a/b/cpu.max && echo 50000 100000 >a/cpu.max && "
                                      "echo 9000 >a/b/memory.max && echo 8000 >memory.max");
    CHECK(quota_processors(root) == 1 && quota_memory(root) == 8000);
    root = control_groups("first_version", "4:memory:/m\\n2:cpu,cpuacct:/hidden\\n",
                          "mkdir -p memory/m cpu,cpuacct && echo 7000 >memory/m/memory.limit_in_bytes && "
                          "cd cpu,cpuacct && echo 1000 >cpu.cfs_quota_us && echo 1000 >cpu.cfs_period_us");
    CHECK(quota_processors(root) == 1 && quota_memory(root) == 7000);
    root = control_groups("fraction", "0::/\\n", "echo 150000 100000 >cpu.max && echo max >memory.max");
    CHECK(quota_processors(root) == (processors > 1 ? 2 : 1) && quota_memory(root) == memory);
    CHECK(strstr(
        run_command("GPUC_THREADS= taskset -c $(taskset -cp $$ | grep -o '[0-9]*$') $GPUC_BUILD/gpuc devices").out,
        ", 1 thread)"));
}

// ---- Threads

typedef struct tally {
    unsigned char *visits;
    atomic_int pieces, busy[8];
    atomic_bool has_clash;
} tally;

static void visit(void *state, int member, uint32_t first, uint32_t end) {
    tally *counts = state;
    if (counts->busy[member]++ > 0)
        counts->has_clash = true;
    for (uint32_t i = first; i < end; i++)
        counts->visits[i]++;
    counts->pieces++;
    counts->busy[member]--;
}

TEST(a_team_runs_every_item_once_in_few_pieces) {
    enum {
        MOST_ITEMS = 50000
    };
    team *crew = team_create(5);
    unsigned char *visits = test_memory(MOST_ITEMS + 1, 1);
    bool held = true;
    for (uint32_t round = 0; round < 600 && held; round++) {
        tally counts = {.visits = memset(visits, 0, MOST_ITEMS + 1)};
        team_task task = {visit, &counts, 1 + round * round * 7919 % (round % 2 ? 9 : MOST_ITEMS), 1 + round % 7,
                          1 + (int)(round % 5)};
        team_run(crew, &task);
        held = !counts.has_clash && counts.pieces <= 80 * task.members && strspn((char *)visits, "\1") == task.count;
        if (round % 100 == 99) // long enough for the members to fall asleep
            nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
    CHECK(held);
    team_destroy(crew);
}

// Whoever has the first item keeps it until all the items of other pieces have been run, or gives up.
static void hold_the_first(void *state, int member, uint32_t first, uint32_t end) {
    (void)member;
    atomic_int *left = state;
    *left -= (int)(end - first);
    for (int tries = 0; first == 0 && *left > 0 && tries < 30000; tries++)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    if (first == 0 && *left > 0)
        *left = INT32_MAX;
}

TEST(a_sleeping_member_wakes_and_takes_over_from_a_slow_one) {
    team *crew = team_create(2);
    for (int round = 0; round < 3; round++) {
        atomic_int left = 1000;
        team_run(crew, &(team_task){hold_the_first, &left, 1000, 1, 2});
        CHECK(left == 0);
        nanosleep(&(struct timespec){.tv_nsec = 5000000}, NULL);
    }
    team_destroy(crew);
}

static gpuc_context *open_with_threads(int count) {
    set_variable("GPUC_THREADS", test_format("%d", count));
    return gpuc_open("cpu");
}

static gpuc_tensor *run_many(gpuc_context *context, const char *source, float x) {
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    gpuc_set_output(kernel, MANY);
    gpuc_tensor *result = gpuc_call(kernel, gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(), &x));
    gpuc_destroy_kernel(kernel);
    return result;
}

static bool counts_up(gpuc_context *context) {
    static float found[MANY];
    bool is_right = gpuc_read(run_many(context, "float f(float x) { return x + this.thread.x; }", 1), GPUC_F32, found,
                              MANY) == GPUC_OK;
    for (int i = 0; i < MANY && is_right; i++)
        is_right = found[i] == (float)(i + 1);
    return is_right;
}

TEST(any_number_of_threads_gives_the_same_bits_from_the_same_code) {
    static const int counts[] = {1, 2, 7};
    const float *numbers = random_floats(MANY, -1, 1);
    float sums[COUNT_OF(counts)];
    for (size_t i = 0; i < COUNT_OF(counts); i++) {
        gpuc_context *context = open_with_threads(counts[i]);
        gpuc_tensor *x = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(MANY), numbers);
        CHECK_OK(gpuc_read(gpuc_call(gpuc_create_kernel(context, "sum(x * x * x)"), x), GPUC_F32, &sums[i], 1));
        CHECK(sums[i] == sums[0] && gpuc_get_stats(context)->compiles == (i == 0));
        gpuc_close(context);
    }
}

TEST(a_forked_child_opens_a_context_and_is_not_hung_by_its_parents) {
    gpuc_context *used = open_with_threads(3);
    gpuc_context *unused = open_with_threads(3);
    CHECK(counts_up(used) && counts_up(unused));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        gpuc_context *own = gpuc_open_with(GPUC_OPTIONS(gpuc_context_options, .device = "cpu", .cache_dir = ""));
        bool is_right = counts_up(own) && counts_up(used);
        gpuc_close(own);
        gpuc_close(used);
        gpuc_close(unused);
        _exit(is_right ? 0 : 1);
    }
    int status = -1;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
    CHECK(counts_up(used));
    gpuc_close(used);
    gpuc_close(unused);
}

TEST(the_fault_is_the_lowest_threads_first_however_work_is_shared) {
    gpuc_context *context = open_with_threads(4);
    const char *source = "float f(float x) {\n"
                         "    assert(this.thread.x < 200000 * x, \"late\");\n"
                         "    assert(this.thread.x < 199999 * x, \"earliest\");\n"
                         "    assert(this.thread.x < 199999 * x, \"second\");\n"
                         "    return x;\n"
                         "}";
    for (int round = 0; round < 3; round++) {
        CHECK(run_many(context, source, 1) != NULL);
        CHECK_ERROR(gpuc_sync(context), GPUC_ERROR_ASSERTION, "earliest, in thread x = 199999\n");
    }
    gpuc_close(context);
}

#if defined(__x86_64__) || defined(__aarch64__)
// What depends on numbers alone is computed by the host: the first term as the kernel is compiled, the rest at each
// call.
TEST(the_hosts_share_of_a_kernel_has_that_mode_too) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "100 * rint(1.25) + rint(s) + min(1 / (s - 2.25), 10)");
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    gpuc_tensor *result = gpuc_call(kernel, 2.25);
    bool is_restored = fegetround() == FE_UPWARD && !fetestexcept(FE_DIVBYZERO);
    fesetround(FE_TONEAREST);
    CHECK(is_restored);
    CHECK_VALUES(result, 112);
    gpuc_destroy_kernel(kernel);
}

TEST(kernels_have_their_own_floating_point_mode_on_every_thread) {
    gpuc_context *context = open_with_threads(3);
    const char *source = "float f(float x) { return (x * 0.25 != 0) + (1 + x); }";
    double *ones = test_memory(MANY, sizeof *ones);
    for (int i = 0; i < MANY; i++)
        ones[i] = 1;
    gpuc_kernel *kernel = gpuc_create_kernel(context, source);
    gpuc_tensor *least = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(), &(float){FLT_MIN});
    gpuc_set_output(kernel, MANY);
    CHECK_CLOSE(gpuc_call(kernel, least), ones, MANY, 0);

    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    gpuc_tensor *result = gpuc_call(kernel, least);
    bool is_restored = !fetestexcept(FE_UNDERFLOW);
    volatile float small = FLT_MIN;
    volatile float quarter = small * 0.25F;
    volatile float above_one = 1 + small;
    fesetround(FE_TONEAREST);
    CHECK(is_restored && quarter > 0 && above_one > 1);
    CHECK_CLOSE(result, ones, MANY, 0);
    gpuc_close(context);
}
#endif

// ---- Memory

TEST(buffers_are_aligned_padded_and_reused) {
    static const uint64_t sizes[] = {0, 1, 256, 257, 65535, 65536, 1000000, 4 << 20};
    buffer_pool pool;
    buffer_pool_open(&pool, 1 << 30);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        cpu_buffer *buffer = buffer_take(&pool, sizes[i]);
        CHECK((uintptr_t)buffer->bytes % 64 == 0 && buffer->capacity >= sizes[i]);
        CHECK(buffer->capacity <= 256 + sizes[i] + sizes[i] / 4);
        memset(buffer->bytes - 64, 1, buffer->capacity + 128);
        buffer_give_back(&pool, buffer);
        CHECK(buffer_take(&pool, sizes[i]) == buffer);
        buffer_give_back(&pool, buffer);
    }
    buffer_pool_trim(&pool);
}

TEST(large_buffers_do_not_alias_and_idle_ones_are_bounded) {
    enum {
        MEMORY = 256 << 20
    };
    cpu_buffer *buffers[4];
    buffer_pool pool;
    buffer_pool_open(&pool, MEMORY);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        buffers[i] = buffer_take(&pool, 32 << 20);
        for (size_t other = 0; other < i; other++) {
            uintptr_t distance = ((uintptr_t)buffers[i]->bytes - (uintptr_t)buffers[other]->bytes) % 4096;
            CHECK(distance >= 512 && distance <= 4096 - 512);
        }
    }
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        buffer_give_back(&pool, buffers[i]);
    CHECK(pool.used_bytes == 0 && pool.idle_bytes > 0 && pool.idle_bytes <= MEMORY / 4);
    CHECK_ERROR(!buffer_take(&pool, MEMORY + 1), GPUC_ERROR_OUT_OF_MEMORY, "268435457 bytes");
    buffer_pool_trim(&pool);
}
