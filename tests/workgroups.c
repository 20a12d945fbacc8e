// Void kernels: out arrays and atomics, what is refused, and the examples that use them.
#include "tests/workgroups.h"
#include "tests/layer_cases.h"

#include <math.h>
#include <string.h>

// ---- Out arrays

TEST(a_scatter_keeps_what_it_does_not_write) {
    enum {
        COUNT = 101,
        PLACES = 150
    };
    const float *values = random_floats(COUNT, 1, 2);
    int places[COUNT];
    double expected[PLACES];
    double once[COUNT];
    for (int i = 0; i < PLACES; i++)
        expected[i] = i;
    for (int i = 0; i < COUNT; i++) {
        places[i] = i * 37 % 211 - 20;
        once[i] = 1;
        if (places[i] >= 0 && places[i] < PLACES)
            expected[places[i]] = values[i];
    }
    gpuc_tensor *to = counting(GPUC_SHAPE(PLACES));
    gpuc_tensor *visits = gpuc_zeros(gpu, GPUC_U8, GPUC_SHAPE(COUNT));
    CHECK(gpuc_call(kernel_named("scatter"), gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(COUNT), values),
                    ints_of(places, COUNT), to, visits));
    CHECK_CLOSE(to, expected, PLACES, 0);
    CHECK_CLOSE(visits, once, COUNT, 0);
}

TEST(each_element_is_updated_in_place_exactly_once) {
    enum {
        ROWS = 7,
        COLUMNS = 83
    };
    gpuc_kernel *step = kernel_named("step_in_place");
    for (layout stored = ROW_MAJOR; stored <= SCATTERED; stored++) {
        known grid = random_known(GPUC_F32, GPUC_SHAPE(ROWS, COLUMNS), stored, 0);
        double expected[ROWS * COLUMNS];
        for (size_t i = 0; i < grid.count; i++)
            expected[i] = 2 * (2.0 * grid.at[i] + 0.5) + 3;
        CHECK(gpuc_call(step, grid.tensor, 0.5) && gpuc_call(step, grid.tensor, 3.0));
        CHECK_CLOSE(grid.tensor, expected, grid.count, 1e-6);
    }
}

// ---- Atomics

enum {
    BINS = 4,
    FOLDED = 40009, // enough for the cpu device to use its threads
    MAKES_NAN = 0x300000,
};

// In the order of fold_apart()'s parameters.
typedef struct folds {
    double ints[6][BINS], uints[2][BINS], floats[3][BINS];
} folds;

static void fold_in(folds *all, int x) {
    int bin = x >> 20 & 3;
    all->ints[0][bin] = (int)((unsigned)(int)all->ints[0][bin] + (unsigned)x);
    all->ints[1][bin] = fmin(all->ints[1][bin], x);
    all->ints[2][bin] = fmax(all->ints[2][bin], x);
    all->ints[3][bin] = (int)all->ints[3][bin] & x;
    all->ints[4][bin] = (int)all->ints[4][bin] | (x & 0x7FF000);
    all->ints[5][bin] = (int)all->ints[5][bin] ^ x;
    all->uints[0][bin] = fmin(all->uints[0][bin], (unsigned)x);
    all->uints[1][bin] = fmax(all->uints[1][bin], (unsigned)x);
    int small = x >> 28;
    all->floats[0][bin] += small;
    all->floats[1][bin] = fmin(all->floats[1][bin], (float)x);
    all->floats[2][bin] = x == MAKES_NAN || isnan(all->floats[2][bin]) ? NAN : fmax(all->floats[2][bin], (float)x);
}

static gpuc_tensor *row(gpuc_tensor *table, int which) {
    return gpuc_view(table, GPUC_SHAPE(BINS), NULL, (int64_t)which * BINS);
}

static void check_folds(const char *name, int count) {
    int i[6][BINS] = {{3, 3, 3, 3}, {3, 3, 3, 3}, {3, 3, 3, 3}, {-1, -1, -1, -1}, {3, 3, 3, 3}, {3, 3, 3, 3}};
    unsigned u[2][BINS] = {{3, UINT32_MAX, UINT32_MAX, UINT32_MAX}, {3, 3, 3, UINT32_MAX}};
    float f[3][BINS] = {{3, 3, 3, 3}, {3, 3, 3, -1e10F}, {1e10F, 3, 3, 3}};
    folds expected;
    for (int kind = 0; kind < 6; kind++) {
        for (int bin = 0; bin < BINS; bin++) {
            expected.ints[kind][bin] = i[kind][bin];
            expected.uints[kind % 2][bin] = u[kind % 2][bin];
            expected.floats[kind % 3][bin] = f[kind % 3][bin];
        }
    }
    int *numbers = random_ints(count, -2e9F, 2e9F);
    numbers[count / 2] = MAKES_NAN;
    for (int k = 0; k < count; k++)
        fold_in(&expected, numbers[k]);

    gpuc_tensor *x = ints_of(numbers, count);
    gpuc_tensor *ints = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(6, BINS), i);
    gpuc_tensor *uints = gpuc_from_host(gpu, GPUC_U32, GPUC_SHAPE(2, BINS), u);
    gpuc_tensor *floats = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(3, BINS), f);
    if (strcmp(name, "fold_apart") == 0)
        CHECK(gpuc_call(kernel_named(name), x, row(ints, 0), row(ints, 1), row(ints, 2), row(ints, 3), row(ints, 4),
                        row(ints, 5), row(uints, 0), row(uints, 1), row(floats, 0), row(floats, 1), row(floats, 2)));
    else
        CHECK(gpuc_call(kernel_named(name), x, ints, uints, floats));
    CHECK_CLOSE(ints, (const double *)&expected.ints, sizeof i / sizeof(int), 0);
    CHECK_CLOSE(uints, (const double *)&expected.uints, sizeof u / sizeof(int), 0);
    CHECK_CLOSE(floats, (const double *)&expected.floats, sizeof f / sizeof(int), 0);
}

TEST(atomics_of_several_kinds_fold_into_one_array) {
    check_folds("fold", FOLDED);
}

// On the processor these are tallied apart by each thread.
TEST(atomics_of_one_kind_fold_into_each_array) {
    check_folds("fold_apart", FOLDED);
}

TEST(atomics_fold_into_shared_arrays) {
    check_folds("fold_shared", 1009);
}

// Whether every step-th number from `first` on, with `last` after them, is 0, 1, 2 and so on in some order.
static bool are_turns(const int *numbers, int count, int first, int step, int last) {
    bool *is_seen = test_memory((size_t)count + 1, sizeof(bool));
    int seen = 0;
    for (int i = first; i < count + step; i += step, seen++) {
        int turn = i < count ? numbers[i] : last;
        if (turn < 0 || turn > count || is_seen[turn])
            return false;
        is_seen[turn] = true;
    }
    return memchr(is_seen, false, (size_t)seen) == NULL;
}

TEST(an_atomic_gives_what_the_element_held) {
    enum {
        COUNT = 40009
    };
    gpuc_tensor *got_tensor = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(5, COUNT));
    gpuc_tensor *cell_tensor = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(5));
    gpuc_tensor *baton = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1));
    CHECK(gpuc_call(kernel_named("take_turns"), got_tensor, cell_tensor, baton));
    const int(*got)[COUNT] = (const int(*)[COUNT])read_ints(got_tensor, 5 * COUNT);
    const int *cells = read_ints(cell_tensor, 5);
    CHECK(cells[0] == COUNT && are_turns(got[0], COUNT, 0, 1, cells[0]));
    CHECK(are_turns(got[1], COUNT, 0, 6, cells[1]) && are_turns(got[1], COUNT, 3, 6, cells[2]));
    CHECK(are_turns(got[2], COUNT, 0, 1, cells[3]));
    CHECK(are_turns(got[4], COUNT, 0, 1, *read_ints(baton, 1)));
    int wrong = 0;
    for (int x = 0; x < COUNT; x++)
        wrong += got[3][x] != (x + 1 == cells[4] ? 0 : cells[4]);
    CHECK(cells[4] > 0 && wrong == 0);
}

// ---- Places that do not exist

static gpuc_tensor *reach(gpuc_kernel *kernel, gpuc_tensor *cells, int shared, int out, int both) {
    gpuc_tensor *got = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(3));
    CHECK(gpuc_call(kernel, VECTOR(GPUC_I32, int, shared, out, both), cells, got));
    return got;
}

TEST(an_access_outside_is_dropped_or_with_checks_a_fault) {
    gpuc_kernel *kernel = kernel_named("reach");
    gpuc_tensor *all = VECTOR(GPUC_I32, int, 1, 1, 1, 1, 1, 1);
    gpuc_tensor *cells = gpuc_view(all, GPUC_SHAPE(4), NULL, 1);
    CHECK_VALUES(reach(kernel, cells, 4, 4, 4), 0, 0, 0);
    CHECK_VALUES(reach(kernel, cells, -1, -1, -1), 0, 0, 0);
    CHECK_VALUES(reach(kernel, cells, INT32_MAX, INT32_MIN, 1 << 30), 0, 0, 0);
    CHECK_VALUES(reach(kernel, cells, 3, 0, 3), 1, 11, 12);
    CHECK_VALUES(all, 1, 6, 1, 1, 9, 1);

    gpuc_set_checks(kernel, true);
    CHECK_VALUES(reach(kernel, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(4)), 3, 0, 3), 0, 11, 12);
    reach(kernel, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(4)), 4, 0, 0);
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_INDEX_OUT_OF_RANGE, "index 4 is out of range for 'inner'");
    reach(kernel, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(4)), 0, -1, 0);
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_INDEX_OUT_OF_RANGE, "index -1 is out of range for 'cells'");
    reach(kernel, gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(4)), 0, 0, 9);
    CHECK_ERROR(gpuc_sync(gpu), GPUC_ERROR_INDEX_OUT_OF_RANGE, "index 9 is out of range for 'inner'");
}

// ---- Refusals

#define KERNEL "void k(out int y[n]) shape(n) "
#define DIVERGES GPUC_ERROR_COMPILE, "every thread of the workgroup must reach this"

static const struct {
    const char *source;
    gpuc_status status;
    const char *message;
} refusals[] = {
    {KERNEL "workgroup(64) { if (this.local.x < 3) barrier(); }", DIVERGES},
    {KERNEL "workgroup(64) { for (int i = 0; i < this.local.x; i++) barrier(); }", DIVERGES},
    {KERNEL "workgroup(64) { if (this.thread.x >= n) return; barrier(); }", DIVERGES},
    {KERNEL "workgroup(64) { for (int i = 0; i < n; i++) { if (y[this.thread.x] > i) break; barrier(); } }", DIVERGES},
    {KERNEL "workgroup(64) { if (atomic_add(y[0], 1) > 0) barrier(); }", DIVERGES},
    {KERNEL "workgroup(64) { if (this.local.x > 0) y[0] = subgroup_add(1); }", DIVERGES},
    {"void wait() { barrier(); }" KERNEL "workgroup(64) { if (this.subgroup.index == 0) wait(); }", DIVERGES},
    {KERNEL "{ barrier(); }", GPUC_ERROR_COMPILE, "this needs a workgroup"},
    {KERNEL "{ shared int s[4]; y[0] = s[0]; }", GPUC_ERROR_COMPILE, "this needs a workgroup"},
    {KERNEL "workgroup(0) { y[0] = 1; }", GPUC_ERROR_INVALID_SHAPE, "has 0 threads"},
    {KERNEL "workgroup(5000) { y[0] = 1; }", GPUC_ERROR_UNSUPPORTED, "has 5000 threads, and this device allows"},
    {KERNEL "workgroup(8, 8) { y[0] = 1; }", GPUC_ERROR_INVALID_SHAPE, "has more axes than the threads"},
    {KERNEL "workgroup(64) { shared float a[16000]; shared float b[16000]; y[0] = 1; }", GPUC_ERROR_UNSUPPORTED,
     "the shared arrays take"},
    {KERNEL "{ int own[4]; y[0] = atomic_add(own[0], 1); }", GPUC_ERROR_COMPILE, "an out or a shared array"},
    {KERNEL "workgroup(64) { shared float s[4]; atomic_xor(s[0], 1); }", GPUC_ERROR_COMPILE, "takes int or uint"},
    {"int k(out int y[n]) shape(n) { return 1; }", GPUC_ERROR_COMPILE, "must be void"},
    {"void k(int y[n]) shape(n) { }", GPUC_ERROR_COMPILE, "has no out parameter"},
    {"int k(int y[n]) shape(n) workgroup(64) { return 1; }", GPUC_ERROR_COMPILE, "only a void kernel"},
};

TEST(what_cannot_run_as_a_workgroup_is_refused) {
    gpuc_tensor *y = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(100));
    for (size_t i = 0; i < COUNT_OF(refusals); i++) {
        gpuc_kernel *kernel = gpuc_create_kernel(gpu, refusals[i].source);
        CHECK_THAT(CHECK_ERROR(!gpuc_call(kernel, y), refusals[i].status, refusals[i].message), "%s",
                   refusals[i].source);
        gpuc_destroy_kernel(kernel);
    }
}

TEST(a_workgroup_may_have_nothing_to_do_but_wait) {
    static const char *const sources[] = {
        "void k(out int y[n]) shape(n) workgroup(64) { barrier(); }",
        "void k(out int y[n]) shape(n) workgroup(6) { barrier(); y[n] = 1; }",
        "void k(out int y[n]) shape(n) workgroup(64) { for (int i = 0; i < n; i++) barrier(); }",
        "void k(out int y[n]) shape(n) workgroup(64) { subgroup_add(y[0]); }",
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        gpuc_kernel *kernel = gpuc_create_kernel(gpu, sources[i]);
        gpuc_tensor *y = INTS(4, 5, 6);
        CHECK_THAT(gpuc_call(kernel, y), "%s: %s", sources[i], gpuc_last_error()->message);
        CHECK_VALUES(y, 4, 5, 6);
        gpuc_destroy_kernel(kernel);
    }
}

// ---- The examples, each of which checks itself against plain C

TEST(the_histogram_the_compaction_and_the_sort_are_right) {
    static const char *const commands[] = {"histogram 70001", "compaction 70001", "radix_sort 3001"};
    for (size_t i = 0; i < COUNT_OF(commands); i++) {
        command_result run = run_command("$GPUC_BUILD/examples/%s", commands[i]);
        CHECK_THAT(run.status == 0 && strstr(run.out, " ok\n"), "%s%s", run.out, run.err);
    }
}
