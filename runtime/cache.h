// The disk cache of plans. It is only ever a short cut: a folder that is missing, damaged, full or read-only is no
// error, and leaves the last error alone. Any number of processes may share one.
//
// A plan may hold native code. So a folder or an entry that belongs to another user than root, or that others can write
// to, is treated as if it were missing.
//
// Plans that differ only in their guards share a key, so a key's entries are numbered from 0, as "KEY-N.plan". An entry
// is a digest of its key and its plan, and then the plan.
#ifndef RUNTIME_CACHE_H
#define RUNTIME_CACHE_H

#include "compiler/compiler.h"
#include "runtime/device.h"

// When the entries pass this size, the least recently used are removed until they take three quarters of it.
enum {
    CACHE_LIMIT_BYTES = 128 << 20
};

typedef struct disk_cache {
    char *folder;    // NULL if there is no cache
    uint64_t stores; // by this context
} disk_cache;

typedef struct cache_key {
    uint64_t high, low;
    int vacancy; // the number that a new entry should take, once cache_find() has looked; negative if all are in use
} cache_key;

typedef enum cache_verdict {
    CACHE_TAKEN,
    CACHE_FOR_OTHER_CALLS,
    CACHE_UNUSABLE,
} cache_verdict;

// `folder` is as in gpuc_context_options. Nothing is created until there is something to store.
gpuc_status cache_open(disk_cache *cache, const char *folder);
void cache_close(disk_cache *cache);

// Whether the folder exists but may not be used, as it is not the user's alone.
bool cache_is_refused(const disk_cache *cache);

cache_key cache_key_for(const kernel_source *source, const kernel_call *call, const device *owner);

// Offers each intact plan under the key to `judge`. Returns whether it took one.
bool cache_find(const disk_cache *cache, cache_key *key,
                cache_verdict (*judge)(const void *bytes, size_t size, void *state), void *state);

void cache_store(disk_cache *cache, const cache_key *key, const void *bytes, size_t size);

#endif
