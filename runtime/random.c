#include "runtime/random.h"

#include "runtime/context.h"

#include <time.h>
#include <unistd.h>

// Output `number`, counting from 1, of Steele, Lea and Flood's generator.
static uint64_t splitmix64(uint64_t seed, uint64_t number) {
    uint64_t mixed = seed + number * UINT64_C(0x9E3779B97F4A7C15);
    mixed = (mixed ^ (mixed >> 30)) * UINT64_C(0xBF58476D1CE4E5B9);
    mixed = (mixed ^ (mixed >> 27)) * UINT64_C(0x94D049BB133111EB);
    return mixed ^ (mixed >> 31);
}

void random_keys_open(random_keys *keys) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t moment = splitmix64((uint64_t)now.tv_sec, (uint64_t)now.tv_nsec);
    *keys = (random_keys){.seed = splitmix64(splitmix64(moment, (uint64_t)getpid()), (uintptr_t)keys)};
}

uint64_t random_next_key(const random_keys *keys) {
    return splitmix64(keys->seed, keys->used + 1);
}

gpuc_status gpuc_set_random_seed(gpuc_context *context, uint64_t seed) {
    if (!context)
        return fail_propagated();
    context->random = (random_keys){.seed = seed};
    return GPUC_OK;
}

uint64_t gpuc_get_random_seed(const gpuc_context *context) {
    return context ? context->random.seed : 0;
}
