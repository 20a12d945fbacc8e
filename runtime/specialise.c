#include "runtime/specialise.h"

#include "runtime/context.h"
#include "runtime/kernel.h"
#include "runtime/obtain.h"
#include "support/memory.h"

#include <string.h>

// What one kernel keeps. Beyond these the least recently used goes, and can come back from the disk cache.
enum {
    MAX_FAMILIES = 64,
    MAX_LIBRARY_FAMILIES = 512, // enough for the layers of a large model
    MAX_VARIANTS_IN_FAMILY = 32,
};

struct variant_family {
    variant_family *next;
    call_signature signature;
    uint64_t key;
    variant *baked, *general; // the first variant, and the list of the others
    const variant *latest;
    bool *has_differed;   // for each slot, whether any variant was made for another value than the first was
    scalar first_slots[]; // followed by what has_differed points to
};

// ---- Freeing

static void release_variants(variant *first) {
    while (first) {
        variant *next = first->next;
        variant_release(first);
        first = next;
    }
}

void families_free(variant_family *families) {
    while (families) {
        variant_family *next = families->next;
        variant_release(families->baked);
        release_variants(families->general);
        memory_free(families);
        families = next;
    }
}

static void drop_the_least_used(variant_family *families, int most_families) {
    variant **kept_variant = &families->general;
    for (int i = 0; i < MAX_VARIANTS_IN_FAMILY && *kept_variant; i++)
        kept_variant = &(*kept_variant)->next;
    release_variants(*kept_variant);
    *kept_variant = NULL;

    variant_family **kept_family = &families;
    for (int i = 0; i < most_families && *kept_family; i++)
        kept_family = &(*kept_family)->next;
    families_free(*kept_family);
    *kept_family = NULL;
}

// ---- Finding. What is found moves to the front of its list.

static variant_family *find_family(variant_family **families, const call_signature *signature, uint64_t key) {
    size_t used = offsetof(call_signature, inputs) + signature->input_count * sizeof(input_type);
    for (variant_family **link = families; *link; link = &(*link)->next) {
        variant_family *found = *link;
        if (found->key != key || memcmp(&found->signature, signature, used) != 0)
            continue;
        *link = found->next;
        found->next = *families;
        *families = found;
        return found;
    }
    return NULL;
}

// A general variant may serve the baked one's calls too, but more slowly.
static variant *find_variant(variant_family *family, const kernel_call *call) {
    if (variant_serves(family->baked, call))
        return family->baked;
    for (variant **link = &family->general; *link; link = &(*link)->next) {
        variant *found = *link;
        if (!variant_serves(found, call))
            continue;
        *link = found->next;
        found->next = family->general;
        family->general = found;
        return found;
    }
    return NULL;
}

const variant *families_latest(const variant_family *families) {
    return families ? families->latest : NULL;
}

// ---- Adding. A call that fails teaches its kernel nothing.

static variant *add_family(gpuc_kernel *kernel, const bound_call *bound) {
    const kernel_call *call = &bound->call;
    size_t count = (size_t)call->slot_count;
    variant_family *family = memory_allocate(1, sizeof *family + count * (sizeof(scalar) + sizeof(bool)));
    variant *baked = family ? obtain_variant(kernel->context, kernel->source, call, bound) : NULL;
    if (!baked) {
        memory_free(family);
        return NULL;
    }
    family->next = kernel->families;
    family->signature = call->signature;
    family->key = kernel->family_key;
    family->baked = baked;
    family->has_differed = (bool *)(family->first_slots + count);
    if (call->is_changing)
        memcpy(family->has_differed, call->is_changing, count * sizeof(bool));
    memcpy(family->first_slots, call->slots, count * sizeof(scalar));
    kernel->families = family;
    return baked;
}

static variant *add_general_variant(gpuc_kernel *kernel, variant_family *family, const bound_call *bound) {
    const kernel_call *call = &bound->call;
    bool is_changing[MAX_SLOTS];
    for (int i = 0; i < call->slot_count; i++)
        is_changing[i] = family->has_differed[i] || call->slots[i].bits != family->first_slots[i].bits;
    kernel_call request = *call;
    request.is_changing = is_changing;
    variant *added = obtain_variant(kernel->context, kernel->source, &request, bound);
    if (!added)
        return NULL;
    memcpy(family->has_differed, is_changing, (size_t)call->slot_count * sizeof(bool));
    added->next = family->general;
    family->general = added;
    return added;
}

variant *specialise(gpuc_kernel *kernel, const bound_call *bound) {
    const kernel_call *call = &bound->call;
    variant_family *family = find_family(&kernel->families, &call->signature, kernel->family_key);
    variant *chosen = family ? find_variant(family, call) : NULL;
    if (!chosen) {
        chosen = family ? add_general_variant(kernel, family, bound) : add_family(kernel, bound);
        if (!chosen)
            return NULL;
        drop_the_least_used(kernel->families, kernel->embedded ? MAX_LIBRARY_FAMILIES : MAX_FAMILIES);
    }
    kernel->families->latest = chosen;
    return chosen;
}
