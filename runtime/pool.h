// Memory pools: a budget over the device's allocator, and the buffers that were last given back.
#ifndef RUNTIME_POOL_H
#define RUNTIME_POOL_H

#include "runtime/device.h"

// A buffer keeps its pool's record alive, even if the pool is destroyed. `bytes` is the same both ways.
device_buffer *pool_take(gpuc_memory_pool *pool, uint64_t bytes);
void pool_give_back(gpuc_memory_pool *pool, device_buffer *buffer, uint64_t bytes);

// NULL once it is destroyed.
gpuc_context *pool_context(const gpuc_memory_pool *pool);

#endif
