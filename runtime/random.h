// The keys from which kernels draw random numbers. Each call that draws has its own, so that no two repeat each other.
#ifndef RUNTIME_RANDOM_H
#define RUNTIME_RANDOM_H

#include "compiler/call.h"

typedef struct random_keys {
    uint64_t seed;
    uint64_t used; // since the seed was set
} random_keys;

// With a seed that no other context, here or in another process, is likely to have.
void random_keys_open(random_keys *keys);

// The key for the next call. It stays the next until `used` grows.
uint64_t random_next_key(const random_keys *keys);

// A key as a call's slots have it.
static inline void random_key_to_slots(uint64_t key, scalar slots[RANDOM_KEY_SLOTS]) {
    slots[0].integer = (uint32_t)key;
    slots[1].integer = (int64_t)(key >> 32);
}

#endif
