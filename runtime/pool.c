// A program's loop asks for the same sizes each time round, so an idle buffer serves only its own size, and the
// counters are exact. Work takes effect in order on a device, so a buffer can be reused while queued calls need it.
#include "runtime/pool.h"

#include "runtime/context.h"
#include "support/memory.h"

#include <inttypes.h>
#include <string.h>

// Past this many the oldest goes back to the device, whose allocator also reuses memory.
enum {
    MAX_IDLE_BUFFERS = 256
};

struct gpuc_memory_pool {
    gpuc_context *context;
    device *device;
    gpuc_memory_pool *next; // in the context's list
    size_t buffers_out;
    gpuc_memory_pool_stats stats, snapshot;
    int idle_count;
    struct idle_buffer {
        device_buffer *buffer;
        uint64_t bytes;
    } idle[MAX_IDLE_BUFFERS]; // the oldest first
};

gpuc_context *pool_context(const gpuc_memory_pool *pool) {
    return pool->context;
}

// ---- Buffers

static device_buffer *remove_idle(gpuc_memory_pool *pool, int index) {
    struct idle_buffer removed = pool->idle[index];
    memmove(pool->idle + index, pool->idle + index + 1, (size_t)(--pool->idle_count - index) * sizeof removed);
    pool->stats.idle_bytes -= removed.bytes;
    return removed.buffer;
}

static void free_oldest(gpuc_memory_pool *pool) {
    pool->device->operations->release(pool->device, remove_idle(pool, 0));
}

static void free_idle(gpuc_memory_pool *pool) {
    while (pool->idle_count > 0)
        free_oldest(pool);
}

static bool has_room(const gpuc_memory_pool *pool, uint64_t bytes) {
    return pool->stats.limit_bytes == 0 || pool->stats.used_bytes + bytes <= pool->stats.limit_bytes;
}

static void make_room(gpuc_memory_pool *pool, uint64_t bytes) {
    while (pool->idle_count > 0 && !has_room(pool, pool->stats.idle_bytes + bytes))
        free_oldest(pool);
}

static device_buffer *find_buffer(gpuc_memory_pool *pool, uint64_t bytes) {
    for (int i = pool->idle_count - 1; i >= 0; i--) {
        if (pool->idle[i].bytes == bytes) {
            pool->stats.reuses++;
            return remove_idle(pool, i);
        }
    }
    make_room(pool, bytes);
    if (pool->idle_count > 0) {
        bool was_muted = mute_errors(true);
        device_buffer *buffer = pool->device->operations->allocate(pool->device, bytes);
        mute_errors(was_muted);
        if (buffer)
            return buffer;
        free_idle(pool);
    }
    return pool->device->operations->allocate(pool->device, bytes);
}

device_buffer *pool_take(gpuc_memory_pool *pool, uint64_t bytes) {
    gpuc_memory_pool_stats *stats = &pool->stats;
    if (!has_room(pool, bytes)) {
        fail(GPUC_ERROR_OUT_OF_MEMORY,
             "the memory pool cannot give %" PRIu64 " bytes: %" PRIu64 " of its limit of %" PRIu64 " are in use", bytes,
             stats->used_bytes, stats->limit_bytes);
        return NULL;
    }
    device_buffer *buffer = find_buffer(pool, bytes);
    if (!buffer)
        return NULL;
    pool->buffers_out++;
    stats->allocations++;
    stats->used_bytes += bytes;
    if (stats->used_bytes > stats->peak_bytes)
        stats->peak_bytes = stats->used_bytes;
    return buffer;
}

static void free_if_finished(gpuc_memory_pool *pool) {
    if (pool->context)
        return;
    free_idle(pool);
    if (pool->buffers_out == 0)
        memory_free(pool);
}

void pool_give_back(gpuc_memory_pool *pool, device_buffer *buffer, uint64_t bytes) {
    if (pool->idle_count == MAX_IDLE_BUFFERS)
        free_oldest(pool);
    pool->idle[pool->idle_count++] = (struct idle_buffer){buffer, bytes};
    pool->buffers_out--;
    pool->stats.used_bytes -= bytes;
    pool->stats.idle_bytes += bytes;
    free_if_finished(pool);
}

// ---- The public functions

gpuc_memory_pool *gpuc_create_memory_pool(gpuc_context *context, uint64_t limit_bytes) {
    if (!context) {
        fail_propagated();
        return NULL;
    }
    gpuc_memory_pool *pool = memory_allocate(1, sizeof *pool);
    if (!pool)
        return NULL;
    pool->context = context;
    pool->device = context->device;
    pool->stats.limit_bytes = limit_bytes;
    pool->next = context->pools;
    context->pools = pool;
    return pool;
}

void gpuc_destroy_memory_pool(gpuc_memory_pool *pool) {
    if (!pool)
        return;
    gpuc_memory_pool **link = &pool->context->pools;
    while (*link != pool)
        link = &(*link)->next;
    *link = pool->next;
    if (pool->context->pool_in_use == pool)
        pool->context->pool_in_use = NULL;
    pool->context = NULL;
    free_if_finished(pool);
}

gpuc_status gpuc_set_memory_pool_limit(gpuc_memory_pool *pool, uint64_t limit_bytes) {
    if (!pool)
        return fail_propagated();
    if (limit_bytes > 0 && limit_bytes < pool->stats.used_bytes)
        return fail(GPUC_ERROR_INVALID_ARGUMENT,
                    "a memory pool cannot be limited to %" PRIu64 " bytes while its tensors hold %" PRIu64, limit_bytes,
                    pool->stats.used_bytes);
    pool->stats.limit_bytes = limit_bytes;
    make_room(pool, 0);
    return GPUC_OK;
}

gpuc_status gpuc_trim_memory_pool(gpuc_memory_pool *pool) {
    if (!pool)
        return fail_propagated();
    free_idle(pool);
    return GPUC_OK;
}

gpuc_status gpuc_use_memory_pool(gpuc_memory_pool *pool) {
    if (!pool)
        return fail_propagated();
    pool->context->pool_in_use = pool;
    return GPUC_OK;
}

gpuc_status gpuc_stop_using_memory_pool(gpuc_context *context) {
    if (!context)
        return fail_propagated();
    context->pool_in_use = NULL;
    return GPUC_OK;
}

const gpuc_memory_pool_stats *gpuc_get_memory_pool_stats(gpuc_memory_pool *pool) {
    if (!pool) {
        fail_propagated();
        return NULL;
    }
    pool->snapshot = pool->stats;
    return &pool->snapshot;
}
