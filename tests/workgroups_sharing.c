// Threads that work together: barriers, shared arrays and subgroups, against plain C that runs each step for all of
// them.
#include "tests/workgroups.h"

#include <string.h>

// ---- Barriers

enum {
    MOST_THREADS = 1024
};

static void from_neighbours(const unsigned *x, int size, unsigned *got) {
    for (int t = 0; t < size; t++)
        got[t] = x[(t + 1) % size];
}

static void relay_in_plain_c(unsigned *x, int size, int group, int rounds) {
    unsigned got[MOST_THREADS];
    unsigned history[MOST_THREADS][4] = {{0}};
    for (int i = 0; i < rounds; i++) {
        from_neighbours(x, size, got);
        for (int t = 0; t < size; t++) {
            x[t] = (i + group) % 2 == 0 ? 3 * x[t] + got[t] : x[t] - (unsigned)i;
            history[t][x[t] & 3] += (unsigned)i + 1;
        }
    }
    for (unsigned budget = x[0] & 3; budget > 0; budget--) {
        from_neighbours(x, size, got);
        for (int t = 0; t < size; t++)
            x[t] ^= (unsigned)((int)got[t] >> 1);
    }
    for (int t = 0; t < size; t++)
        x[t] += history[t][t & 3];
}

// The last workgroup is not full.
static void check_relay(int size) {
    enum {
        GROUPS = 6
    };
    static const int rounds[GROUPS] = {5, 0, 1, 4, 3, 6};
    int count = GROUPS * size - size / 2;
    int *numbers = test_memory((size_t)GROUPS * (size_t)size, sizeof(int));
    memcpy(numbers, random_ints(count, -1e6F, 1e6F), (size_t)count * sizeof(int));
    gpuc_tensor *tensor = ints_of(numbers, count);
    gpuc_kernel *kernel = kernel_named("relay");
    gpuc_set_constant(kernel, "size", size);
    CHECK(gpuc_call(kernel, tensor, ints_of(rounds, GROUPS)));
    for (int group = 0; group < GROUPS; group++)
        relay_in_plain_c((unsigned *)numbers + (ptrdiff_t)group * size, size, group, rounds[group]);
    CHECK_THAT(memcmp(read_ints(tensor, count), numbers, (size_t)count * sizeof(int)) == 0, "in workgroups of %d",
               size);
}

TEST(barriers_hold_in_loops_branches_and_helpers_at_any_size) {
    int largest = gpuc_device(gpu)->max_workgroup_size;
    check_relay(1);
    check_relay(3);
    check_relay(101);
    check_relay(largest < MOST_THREADS ? largest : MOST_THREADS);
}

TEST(a_kernel_that_races_ends_and_stays_inside_its_arrays) {
    gpuc_tensor *all = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(72));
    gpuc_tensor *finished = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(1));
    CHECK(gpuc_call(kernel_named("race"), gpuc_view(all, GPUC_SHAPE(8), NULL, 32), finished));
    CHECK_VALUES(finished, 6400);
    const int *cells = read_ints(all, 72);
    int strays = 0;
    for (int i = 0; i < 32; i++)
        strays += cells[i] != 0 || cells[40 + i] != 0;
    CHECK(strays == 0);
}

// ---- Several axes

TEST(a_matmul_in_shared_tiles_is_right_at_the_edges) {
    enum {
        M = 19,
        K = 37,
        N = 41
    };
    sample a = random_sample(GPUC_SHAPE(M, K), -1, 1);
    sample b = random_sample(GPUC_SHAPE(K, N), -1, 1);
    double expected[M * N] = {0};
    for (int i = 0; i < M * N; i++)
        for (int k = 0; k < K; k++)
            expected[i] += (double)a.at[i / N * K + k] * b.at[k * N + i % N];
    gpuc_tensor *c = gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(M, N));
    CHECK(gpuc_call(kernel_named("tiled_matmul"), a.tensor, b.tensor, c));
    CHECK_CLOSE(c, expected, COUNT_OF(expected), 1e-5);
}

// The threads [3, 4, 7] are rounded up to [4, 6, 10].
TEST(each_thread_knows_its_place_and_its_workgroup) {
    double expected[4 * 6 * 10 * 4];
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        int z = (int)i / 240;
        int y = (int)i / 40 % 6;
        int x = (int)i / 4 % 10;
        const int facts[] = {100 * (z % 2) + 10 * (y % 3) + x % 5, 100 * (z / 2) + 10 * (y / 3) + x / 5, 235, 222};
        expected[i] = facts[i % 4];
    }
    gpuc_tensor *places = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(4, 6, 10, 4));
    CHECK(gpuc_call(kernel_named("whereabouts"), places));
    CHECK_CLOSE(places, expected, COUNT_OF(expected), 0);
}

// ---- Subgroups

enum {
    FOLDS = 7, // each of which gives a total, an inclusive scan and an exclusive one
    ANSWERS = 3 * FOLDS + 7,
};

static unsigned fold_lanes(int which, const int *x, int count) {
    unsigned all[FOLDS] = {0, 1, INT32_MAX, 0, UINT32_MAX, 0, 0};
    for (int i = 0; i < count; i++) {
        unsigned next = (unsigned)x[i];
        all[0] += next;
        all[1] *= next;
        all[2] = x[i] < (int)all[2] ? next : all[2];
        all[3] = next > all[3] ? next : all[3];
        all[4] &= next;
        all[5] |= next;
        all[6] ^= next;
    }
    return all[which];
}

// `x` holds the subgroup's numbers.
static void across_in_plain_c(const int *x, int width, int local, int size, unsigned answers[ANSWERS]) {
    int lane = local % width;
    unsigned *next = answers;
    for (int which = 0; which < FOLDS; which++) {
        *next++ = fold_lanes(which, x, width);
        *next++ = fold_lanes(which, x, lane + 1);
        *next++ = fold_lanes(which, x, lane);
    }
    answers[5] = fold_lanes(6, x, lane) & 1 ? UINT32_MAX : 1;
    unsigned ballot = 0;
    unsigned votes = 2;
    for (int i = 0; i < width; i++) {
        ballot |= (unsigned)(x[i] > 0) << i;
        votes = (votes | (x[i] > 80)) & (x[i] < 80 ? 3 : 1);
    }
    *next++ = answers[0];
    *next++ = (unsigned)x[x[lane] & (width - 1)];
    *next++ = (unsigned)x[1 % width];
    *next++ = ballot;
    *next++ = votes;
    *next++ = (unsigned)(lane + 100 * (local / width));
    *next = (unsigned)(width + 100 * (size / width));
}

static void check_subgroups(int size, int narrowest) {
    int count = 3 * size;
    const int *x = random_ints(count, -100, 100);
    gpuc_kernel *kernel = kernel_named("across");
    gpuc_set_constant(kernel, "size", size);
    gpuc_tensor *tensor = gpuc_zeros(gpu, GPUC_I32, GPUC_SHAPE(count, ANSWERS));
    CHECK(gpuc_call(kernel, ints_of(x, count), tensor));
    const int *got = read_ints(tensor, count * ANSWERS);
    int width = got[ANSWERS - 1] % 100;
    if (!CHECK(width >= narrowest && width <= 32 && size % width == 0))
        return;
    for (int t = 0; t < count; t++) {
        unsigned expected[ANSWERS];
        across_in_plain_c(x + t - t % width, width, t % size, size, expected);
        for (int i = 0; i < ANSWERS; i++, got++)
            if (!CHECK_THAT(*got == (int)expected[i], "answer %d of thread %d is %d, not %d", i, t, *got,
                            (int)expected[i]))
                return;
    }
}

TEST(subgroups_of_the_device_fold_scan_and_shuffle) {
    check_subgroups(64, 4);
}

TEST(subgroups_that_a_workgroup_narrows_do_too) {
    check_subgroups(22, 2);
}
