// The keys that calls draw random numbers from.
#include "tests/harness.h"

#include "runtime/arguments.h"

#include <string.h>

static uint64_t next_key(const gpuc_kernel *kernel) {
    bound_call bound;
    if (!CHECK_OK(arguments_bind(kernel, NULL, 0, NULL, &bound)))
        return 0;
    const scalar *key = bound.slots + bound.call.slot_count - RANDOM_KEY_SLOTS;
    return key[0].bits | key[1].bits << 32;
}

// The expected keys are the first outputs of the reference SplitMix64 for the seed 1234567.
TEST_ONCE(each_call_that_draws_takes_the_next_key_and_no_new_variant) {
    gpuc_kernel *draws = gpuc_create_kernel(gpu, "float f() shape(4) { return random(); }");
    gpuc_kernel *plain = gpuc_create_kernel(gpu, "1");
    CHECK(gpuc_call(plain) != NULL);
    gpuc_stats before = *gpuc_get_stats(gpu);
    CHECK_OK(gpuc_set_random_seed(gpu, 1234567));
    CHECK(next_key(draws) == UINT64_C(6457827717110365317));
    float drawn[3][4];
    CHECK_OK(gpuc_read(gpuc_call(draws), GPUC_F32, drawn[0], 4));
    CHECK(gpuc_call(plain) && !gpuc_call(draws, 1) && next_key(draws) == UINT64_C(3203168211198807973));
    CHECK_OK(gpuc_read(gpuc_call(draws), GPUC_F32, drawn[1], 4));
    CHECK(gpuc_get_random_seed(gpu) == 1234567 && gpuc_set_random_seed(gpu, 1234567) == GPUC_OK);
    CHECK_OK(gpuc_read(gpuc_call(draws), GPUC_F32, drawn[2], 4));
    for (int i = 0; i < 4; i++)
        CHECK(drawn[0][i] != drawn[1][i] && drawn[0][i] == drawn[2][i]);
    const gpuc_stats *after = gpuc_get_stats(gpu);
    CHECK(after->compiles + after->cache_loads == before.compiles + before.cache_loads + 1);
    gpuc_destroy_kernel(draws);
    gpuc_destroy_kernel(plain);
}

TEST_ONCE(contexts_start_with_different_seeds) {
    gpuc_context *first = gpuc_open("cpu");
    uint64_t seed = gpuc_get_random_seed(first);
    gpuc_close(first);
    gpuc_context *second = gpuc_open("cpu");
    CHECK(second && gpuc_get_random_seed(second) != seed);
    gpuc_close(second);
}
