// The keys from which kernels draw random numbers. Each call that draws has its own, so that no two repeat each other.
#ifndef RUNTIME_RANDOM_H
#define RUNTIME_RANDOM_H

#include <stdint.h>

typedef struct random_keys {
    uint64_t seed;
    uint64_t used; // since the seed was set
} random_keys;

// With a seed that no other context, here or in another process, is likely to have.
void random_keys_open(random_keys *keys);

// The key for the next call. It stays the next until `used` grows.
uint64_t random_next_key(const random_keys *keys);

#endif
