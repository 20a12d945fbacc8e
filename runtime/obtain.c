#include "runtime/obtain.h"

#include "runtime/context.h"
#include "runtime/tune.h"
#include "support/clock.h"

#include <stdio.h>
#include <string.h>

typedef struct variant_search {
    gpuc_context *context;
    shared_source *source;
    const kernel_call *call;
    const bound_call *bound;
    variant *found;
} variant_search;

// Code that does not load is neither taken from the cache nor put in it.
static cache_verdict try_plan(const void *bytes, size_t size, void *state) {
    variant_search *search = state;
    variant *loaded = variant_create(search->source, plan_load(bytes, size, search->call), search->context->device);
    if (!loaded)
        return CACHE_UNUSABLE;
    if (!variant_serves(loaded, search->call)) {
        variant_release(loaded);
        return CACHE_FOR_OTHER_CALLS;
    }
    if (variant_load_programs(loaded) != GPUC_OK) {
        variant_release(loaded);
        return CACHE_UNUSABLE;
    }
    search->found = loaded;
    return CACHE_TAKEN;
}

static void keep(variant_search *search, const cache_key *key, text *bytes) {
    compiled_variant best = {search->found, *bytes};
    if (!search->call->signature.is_tuned || tune(search->context, search->call, search->bound, &best))
        cache_store(&search->context->cache, key, best.bytes.data, best.bytes.length);
    search->found = best.loaded;
    *bytes = best.bytes;
}

static void take_plan(variant_search *search, const cache_key *key, text *bytes) {
    const char *name = search->source->parsed->name;
    cache_verdict verdict = try_plan(bytes->data, bytes->length, search);
    if (verdict == CACHE_TAKEN)
        keep(search, key, bytes);
    else if (verdict == CACHE_FOR_OTHER_CALLS)
        fail(GPUC_ERROR_INTERNAL, "the plan for '%s' refuses the call that it was compiled for", name);
    else if (gpuc_last_error()->code == GPUC_ERROR_FILE_FORMAT)
        fail(GPUC_ERROR_INTERNAL, "the plan for '%s' does not load: %s", name, gpuc_last_error()->message);
}

static void compile(variant_search *search, const cache_key *key) {
    gpuc_context *context = search->context;
    const kernel_source *source = search->source->parsed;
    text bytes = {0};
    if (compiler_compile(context->compiler, source, search->call, &context->device->target, &bytes) == GPUC_OK)
        take_plan(search, key, &bytes);
    text_free(&bytes);
}

// Returns whether it was in the cache.
static bool find_or_compile(variant_search *search) {
    gpuc_context *context = search->context;
    cache_key key = cache_key_for(search->source->parsed, search->call, context->device);
    bool was_cached = cache_find(&context->cache, &key, try_plan, search);
    if (!was_cached)
        compile(search, &key);
    return was_cached;
}

// A plan keeps neither its IR nor its source text, so they are generated again.
static void print_code(const variant_search *search, gpuc_code_format format) {
    gpuc_context *context = search->context;
    bool was_muted = mute_errors(true);
    gpuc_code **pieces =
        compiler_emit(context->compiler, search->source->parsed, search->call, &context->device->target, format);
    mute_errors(was_muted);
    for (size_t i = 0; pieces && pieces[i]; i++)
        fprintf(stderr, "%s\n", pieces[i]->data);
    gpuc_free(pieces);
}

static void describe(const variant_search *search, bool was_cached, double milliseconds) {
    debug_level level = search->context->debug;
    if (level >= DEBUG_TIMES)
        fprintf(stderr, "gpuc: %s: %s in %.3f ms\n", search->source->parsed->name,
                was_cached ? "loaded from the cache" : "compiled", milliseconds);
    if (level >= DEBUG_SCHEDULE)
        print_code(search, GPUC_CODE_IR);
    if (level >= DEBUG_CODE)
        print_code(search, search->context->device->info.kind == GPUC_DEVICE_CPU ? GPUC_CODE_C : GPUC_CODE_GLSL);
}

static variant *count_found(const variant_search *search, bool was_cached, double start) {
    if (!search->found)
        return NULL;
    gpuc_context *context = search->context;
    double milliseconds = clock_milliseconds() - start;
    context->stats.compile_ms += milliseconds;
    context->stats.cache_loads += was_cached;
    context->stats.compiles += !was_cached;
    describe(search, was_cached, milliseconds);
    return search->found;
}

variant *obtain_variant(gpuc_context *context, shared_source *source, const kernel_call *call,
                        const bound_call *bound) {
    double start = clock_milliseconds();
    variant_search search = {context, source, call, bound, NULL};
    target assumed = context->device->target;
    bool was_cached = find_or_compile(&search);
    // A device tests some of its features when code first needs them, and withdraws those that fail.
    if (!search.found && memcmp(&assumed, &context->device->target, sizeof assumed) != 0)
        was_cached = find_or_compile(&search);
    return count_found(&search, was_cached, start);
}

variant *obtain_cached(gpuc_context *context, shared_source *source, const kernel_call *call, cache_key *key) {
    double start = clock_milliseconds();
    variant_search search = {context, source, call, NULL, NULL};
    cache_find(&context->cache, key, try_plan, &search);
    return count_found(&search, true, start);
}

variant *obtain_compiled(gpuc_context *context, shared_source *source, const kernel_call *call, const cache_key *key,
                         text *bytes, double milliseconds) {
    double start = clock_milliseconds() - milliseconds;
    variant_search search = {context, source, call, NULL, NULL};
    take_plan(&search, key, bytes);
    return count_found(&search, false, start);
}
