// Frozen storage: the contents of a tensor as they were when a graph captured it.
//
// Freezing copies nothing as a rule. Read-only storage is frozen already. Other storage *lends* its buffer to a frozen
// twin, and if it is ever written, the twin keeps that buffer and the storage gets a copy. Only a buffer that cannot be
// exchanged is copied at once.
//
// Contents have an *identity*, by which the context finds frozen storage that holds them. So graphs share their
// constants, and what they have computed from them.
#ifndef RUNTIME_FREEZE_H
#define RUNTIME_FREEZE_H

#include <gpuc.h>

struct tensor_storage;

// All zero for none.
typedef struct identity {
    uint64_t high, low;
} identity;

// Starts zeroed.
typedef struct storage_freeze {
    identity contents;
    struct tensor_storage *lender;       // held
    struct tensor_storage *next, **link; // in the context's table, if it is there
} storage_freeze;

// With this many, a search stays short even for the largest model that can be loaded.
enum {
    FROZEN_BUCKETS = 4096
};

// Starts zeroed. It holds none of its storage.
typedef struct frozen_table {
    struct tensor_storage *newest[FROZEN_BUCKETS]; // by the low word of the identity
    uint64_t identities_given;
} frozen_table;

static inline bool identities_are_equal(identity a, identity b) {
    return a.high == b.high && a.low == b.low;
}

// The identity of what comes of contents and these bytes.
identity identity_mix(identity before, const void *bytes, size_t size);

// Gives a reference to read-only storage that has an identity and the same contents. Those can be trusted.
struct tensor_storage *storage_frozen(gpuc_context *context, struct tensor_storage *storage);

// Comes before the contents change.
gpuc_status storage_thaw(gpuc_context *context, struct tensor_storage *storage);

// Leaves the buffer to the storage's twin, which exists.
void storage_give_up_buffer(gpuc_context *context, struct tensor_storage *storage);

// Gives a reference, or NULL, which is no error.
struct tensor_storage *frozen_find(const gpuc_context *context, identity contents);

// Freezes storage that nothing else holds, and lets it be found.
void frozen_add(gpuc_context *context, struct tensor_storage *storage, identity contents);

// For storage in the table that is being freed.
void frozen_forget(gpuc_context *context, struct tensor_storage *storage);

#endif
