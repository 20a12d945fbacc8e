// Where a new variant comes from: the disk cache, or else the compiler.
#ifndef RUNTIME_OBTAIN_H
#define RUNTIME_OBTAIN_H

#include "runtime/arguments.h"
#include "runtime/cache.h"
#include "runtime/variant.h"

// A variant that serves the call, ready to launch and with the call's values in place. `call` is the bound one,
// but for which of its slots are changing.
variant *obtain_variant(gpuc_context *context, shared_source *source, const kernel_call *call, const bound_call *bound);

// Its two halves, for a caller that compiles on other threads. The first gives NULL, which is no error, if the cache
// has nothing. The second takes a plan that took so long to compile, for a call that is not tuned.
variant *obtain_cached(gpuc_context *context, shared_source *source, const kernel_call *call, cache_key *key);
variant *obtain_compiled(gpuc_context *context, shared_source *source, const kernel_call *call, const cache_key *key,
                         text *bytes, double milliseconds);

#endif
