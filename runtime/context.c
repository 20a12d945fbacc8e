#include "runtime/context.h"

#include "runtime/devices.h"
#include "runtime/kernel.h"
#include "runtime/library.h"
#include "support/memory.h"

#include <stdio.h>
#include <stdlib.h>

const char *gpuc_version(void) {
    return GPUC_VERSION;
}

static long number_in(const char *variable) {
    const char *setting = getenv(variable);
    return setting ? strtol(setting, NULL, 10) : 0;
}

static debug_level chosen_debug_level(void) {
    long level = number_in("GPUC_DEBUG");
    return level < DEBUG_NOTHING ? DEBUG_NOTHING : level > DEBUG_CODE ? DEBUG_CODE : (debug_level)level;
}

static void describe(const gpuc_context *context) {
    const gpuc_device_info *info = &context->device->info;
    fprintf(stderr, "gpuc: device %s, %s\n", info->id, info->name);
    fprintf(stderr, "gpuc: cache %s%s\n", context->cache.folder ? context->cache.folder : "off",
            cache_is_refused(&context->cache) ? " is not used: it is another user's, or others can write to it" : "");
}

static bool start(gpuc_context *context, const gpuc_context_options *options) {
    context->device = device_open(options->device);
    context->compiler = context->device ? compiler_create() : NULL;
    return context->compiler && cache_open(&context->cache, options->cache_dir) == GPUC_OK &&
           scopes_open(&context->scopes) == GPUC_OK && faults_open(&context->faults) == GPUC_OK;
}

gpuc_context *gpuc_open_with(const gpuc_context_options *options) {
    gpuc_context_options chosen;
    if (read_options("gpuc_context_options", options, &chosen, sizeof chosen) != GPUC_OK)
        return NULL;
    gpuc_context *context = memory_allocate(1, sizeof *context);
    if (!context || !start(context, &chosen)) {
        gpuc_close(context);
        return NULL;
    }
    context->debug = chosen_debug_level();
    context->profile.is_printed = context->debug >= DEBUG_TIMES;
    context->tunes_by_default = number_in("GPUC_TUNE") > 0;
    random_keys_open(&context->random);
    if (context->debug >= DEBUG_DEVICE)
        describe(context);
    return context;
}

gpuc_context *gpuc_open(const char *name) {
    return gpuc_open_with(GPUC_OPTIONS(gpuc_context_options, .device = name));
}

gpuc_status context_wait(gpuc_context *context) {
    gpuc_status status = context->device->operations->wait(context->device);
    faults_settle(&context->faults, status == GPUC_OK);
    prints_deliver(&context->prints, status == GPUC_OK);
    return status;
}

gpuc_status gpuc_set_interrupt_handler(gpuc_context *context, gpuc_interrupt_handler *handler, void *state) {
    if (!context)
        return fail_propagated();
    context->interrupt = handler;
    context->interrupt_state = state;
    return GPUC_OK;
}

gpuc_status context_check_interrupt(const gpuc_context *context) {
    if (context->interrupt && context->interrupt(context->interrupt_state))
        return fail(GPUC_ERROR_INTERRUPTED, "interrupted");
    return GPUC_OK;
}

void library_adopt(gpuc_context *context, resident *adopted) {
    resident_enter(&context->residents, adopted);
}

void gpuc_close(gpuc_context *context) {
    if (!context)
        return;
    if (context_awaits_reports(context) || context->profile.oldest) {
        bool was_muted = mute_errors(true);
        context_wait(context);
        mute_errors(was_muted);
    }
    residents_destroy(&context->residents);
    residents_destroy(&context->graph_functions);
    residents_destroy(&context->graphs);
    faults_close(&context->faults);
    profile_clear(&context->profile);
    functions_close(&context->functions);
    while (context->kernels)
        gpuc_destroy_kernel(context->kernels);
    while (context->library_kernels)
        gpuc_destroy_kernel(context->library_kernels);
    scopes_close(&context->scopes);
    while (context->pools)
        gpuc_destroy_memory_pool(context->pools);
    cache_close(&context->cache);
    if (context->compiler)
        compiler_destroy(context->compiler);
    if (context->device)
        context->device->operations->close(context->device);
    memory_free(context);
}

const gpuc_device_info *gpuc_device(const gpuc_context *context) {
    if (context)
        return &context->device->info;
    fail_propagated();
    return NULL;
}

gpuc_status gpuc_sync(gpuc_context *context) {
    if (!context)
        return fail_propagated();
    gpuc_status status = context_wait(context);
    return status == GPUC_OK ? faults_report(context, NULL) : status;
}

const gpuc_stats *gpuc_get_stats(gpuc_context *context) {
    if (!context) {
        fail_propagated();
        return NULL;
    }
    context->snapshot = context->stats;
    context->snapshot.reserved_bytes = context->device->reserved_bytes;
    return &context->snapshot;
}
