#include "runtime/freeze.h"

#include "runtime/pool.h"
#include "runtime/storage.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

identity identity_mix(identity before, const void *bytes, size_t size) {
    XXH128_hash_t added = XXH3_128bits(bytes, size);
    uint64_t words[] = {before.high, before.low, added.high64, added.low64};
    XXH128_hash_t mixed = XXH3_128bits(words, sizeof words);
    return (identity){mixed.high64, mixed.low64};
}

static bool has_identity(const tensor_storage *storage) {
    return !identities_are_equal(storage->freeze.contents, (identity){0});
}

// ---- The table

static tensor_storage *find(const gpuc_context *context, identity contents) {
    tensor_storage *found = context->frozen.newest[contents.low % FROZEN_BUCKETS];
    while (found && !identities_are_equal(found->freeze.contents, contents))
        found = found->freeze.next;
    return found;
}

tensor_storage *frozen_find(const gpuc_context *context, identity contents) {
    tensor_storage *found = find(context, contents);
    if (found)
        found->references++;
    return found;
}

void frozen_add(gpuc_context *context, tensor_storage *storage, identity contents) {
    storage_freeze *freeze = &storage->freeze;
    storage->is_read_only = true;
    freeze->contents = contents;
    freeze->link = &context->frozen.newest[contents.low % FROZEN_BUCKETS];
    freeze->next = *freeze->link;
    if (freeze->next)
        freeze->next->freeze.link = &freeze->next;
    *freeze->link = storage;
}

void frozen_forget(gpuc_context *context, tensor_storage *storage) {
    storage_freeze *freeze = &storage->freeze;
    *freeze->link = freeze->next;
    if (freeze->next)
        freeze->next->freeze.link = freeze->link;
    if (freeze->lender) {
        storage->buffer = NULL;
        storage_release(context, freeze->lender);
    }
}

// ---- Freezing

static gpuc_status copy_contents(gpuc_context *context, const tensor_storage *from, device_buffer *to) {
    return context->device->operations->copy(context->device,
                                             (device_binding){.buffer = from->buffer, .size = from->bytes}, to);
}

static tensor_storage *new_copy(gpuc_context *context, const tensor_storage *storage) {
    tensor_storage *copy = storage_allocate(context, NULL, storage->bytes);
    if (!copy || copy_contents(context, storage, copy->buffer) == GPUC_OK)
        return copy;
    storage_release(context, copy);
    return NULL;
}

static tensor_storage *new_twin(tensor_storage *storage) {
    tensor_storage *twin = storage_for_placeholder(storage->bytes);
    if (!twin)
        return NULL;
    twin->buffer = storage->buffer;
    twin->kind = storage->kind;
    twin->freeze.lender = storage;
    storage->references++;
    return twin;
}

// The host may change memory whose address it knows at any time, so only the bytes can say what that holds.
static gpuc_status identify(gpuc_context *context, tensor_storage *storage) {
    if (storage->host && !storage->is_read_only) {
        if (context_wait(context) != GPUC_OK)
            return fail_propagated();
        storage->freeze.contents = identity_mix((identity){0, (uintptr_t)storage->host}, storage->host, storage->bytes);
    } else if (!has_identity(storage)) {
        storage->freeze.contents = (identity){0, ++context->frozen.identities_given};
    }
    return GPUC_OK;
}

tensor_storage *storage_frozen(gpuc_context *context, tensor_storage *storage) {
    if (identify(context, storage) != GPUC_OK)
        return NULL;
    if (storage->is_read_only) {
        storage->references++;
        return storage;
    }
    tensor_storage *frozen = frozen_find(context, storage->freeze.contents);
    if (frozen)
        return frozen;
    frozen = storage->host || storage->pins ? new_copy(context, storage) : new_twin(storage);
    if (frozen)
        frozen_add(context, frozen, storage->freeze.contents);
    return frozen;
}

// ---- Thawing

static tensor_storage *twin_of(const gpuc_context *context, const tensor_storage *storage) {
    tensor_storage *twin = has_identity(storage) ? find(context, storage->freeze.contents) : NULL;
    return twin && twin->freeze.lender == storage ? twin : NULL;
}

// Whoever writes the storage holds it too, so it outlasts this.
static void end_loan(tensor_storage *twin) {
    tensor_storage *lender = twin->freeze.lender;
    twin->pool = lender->pool;
    twin->allocated = lender->allocated;
    twin->freeze.lender = NULL;
    lender->references--;
}

void storage_give_up_buffer(gpuc_context *context, tensor_storage *storage) {
    end_loan(twin_of(context, storage));
    storage->buffer = NULL;
    storage->pool = NULL;
    storage->allocated = 0;
    storage->freeze.contents = (identity){0};
}

static gpuc_status take_own_buffer(gpuc_context *context, tensor_storage *storage, tensor_storage *twin) {
    gpuc_memory_pool *pool = storage->pool && pool_context(storage->pool) ? storage->pool : NULL;
    tensor_storage *fresh = storage_allocate(context, pool, storage->allocated);
    if (!fresh)
        return fail_propagated();
    gpuc_status status = copy_contents(context, storage, fresh->buffer);
    if (status == GPUC_OK) {
        end_loan(twin);
        storage->buffer = fresh->buffer;
        storage->pool = pool;
        *fresh = (tensor_storage){.references = 1};
    }
    storage_release(context, fresh);
    return status;
}

gpuc_status storage_thaw(gpuc_context *context, tensor_storage *storage) {
    tensor_storage *twin = twin_of(context, storage);
    if (twin && take_own_buffer(context, storage, twin) != GPUC_OK)
        return fail_propagated();
    storage_note_change(storage);
    return GPUC_OK;
}
