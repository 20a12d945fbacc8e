// Cache entries. An input is a number that chooses a call and a target, and then a plan without its two digests. Those
// are put right, as is the entry's, so that the plan's reader and the runtime behind it see all the damage.
#include "tests/fuzz/fuzzer.h"

#include "compiler/plan_format.h"
#include "runtime/context.h"
#include "runtime/kernel.h"
#include "runtime/obtain.h"

#include <string.h>

enum {
    DIGEST_BYTES = 2 * PLAN_WIDE_BYTES
};

// Between them their plans have several launches, temporaries, `out` tensors, prints, faults and numbers of each kind.
static const char *const sources[] = {
    "float f(float x[n], double s) shape(n) { return x[this.thread.x + 1] * s; }",
    "float f(float x[n], double s) { float t = 0; for (int i = 0; i < n; i++) t += x[i]; return t / (s * s); }",
    "void f(out float x[n], long s) shape(n) { assert(s % n > 1, \"low\"); x[this.thread.x] = s >> 2; }",
    "int2 f(float x, int s) { printf(\"%g of %d\\n\", x, s); return int2(s, x); }",
    "float f(float x[n], float s) { float t = s; for (int i = 0; i < n; i++) t = max(t, x[i]); return t; }",
};

static const target *const targets[] = {NULL, &large_gpu, &least_gpu}; // the first is the processor

typedef struct prepared_call {
    target own; // the device's, which it gets back afterwards
    gpuc_kernel *kernel;
    gpuc_value arguments[2];
    bound_call bound;
} prepared_call;

static void prepare(prepared_call *call, size_t choice) {
    const target *chosen = targets[choice / COUNT_OF(sources) % COUNT_OF(targets)];
    call->own = gpu->device->target;
    gpu->device->target = chosen ? *chosen : call->own;
    call->kernel = gpuc_create_kernel(gpu, sources[choice % COUNT_OF(sources)]);
    call->arguments[0] = GPUC_VALUE(blank_tensor(GPUC_F32, GPUC_SHAPE(100000)));
    call->arguments[1] = GPUC_VALUE(3);
    gpuc_set_checks(call->kernel, true);
    require(arguments_bind(call->kernel, call->arguments, 2, NULL, &call->bound) == GPUC_OK, "%s",
            gpuc_last_error()->message);
}

static void finish(prepared_call *call) {
    gpuc_destroy_kernel(call->kernel);
    gpu->device->target = call->own;
}

static void write_digest(char *place, uint64_t digest) {
    for (int i = 0; i < PLAN_WIDE_BYTES; i++)
        place[i] = (char)(digest >> 8 * i);
}

static void store(const prepared_call *call, const cache_key *key, const char *body, size_t size) {
    text bytes = {0};
    text_append(&bytes, (char[DIGEST_BYTES]){0}, DIGEST_BYTES);
    text_append(&bytes, body, size);
    write_digest(bytes.data + PLAN_WIDE_BYTES, plan_digest(&call->bound.call.signature, sizeof(call_signature)));
    write_digest(bytes.data, plan_digest(bytes.data + PLAN_WIDE_BYTES, bytes.length - PLAN_WIDE_BYTES));
    cache_store(&gpu->cache, key, bytes.data, bytes.length);
    text_free(&bytes);
}

// A plan that is forged as well as this may be blamed on gpuc, so any error will do.
static void feed_entry(const text *input) {
    static prepared_call call;
    if (input->length < PLAN_WIDE_BYTES)
        return;
    prepare(&call, (unsigned char)input->data[0]);
    cache_key key = cache_key_for(call.kernel->source->parsed, &call.bound.call, gpu->device);
    key.vacancy = 0;
    store(&call, &key, input->data + PLAN_WIDE_BYTES, input->length - PLAN_WIDE_BYTES);
    variant *found = obtain_cached(gpu, call.kernel->source, &call.bound.call, &key);
    gpuc_tensor *result = found ? gpuc_invoke(call.kernel, call.arguments, 2, NULL) : NULL;
    if (result && gpuc_tensor_count(result) < 1000)
        gpuc_free(gpuc_tensor_to_string(result));
    gpuc_sync(gpu);
    variant_release(found);
    finish(&call);
}

// With no slot baked in, a plan has more arithmetic.
static gpuc_status compile_plan(size_t choice, text *bytes) {
    static prepared_call call;
    prepare(&call, choice);
    memset(call.bound.is_changing, true, sizeof call.bound.is_changing);
    call.bound.call.is_changing = call.bound.is_changing;
    gpuc_status status =
        compiler_compile(gpu->compiler, call.kernel->source->parsed, &call.bound.call, &gpu->device->target, bytes);
    finish(&call);
    return status;
}

// The least GPU lacks the types of some of the sources.
static void make_seeds(void) {
    for (size_t choice = 0; choice < COUNT_OF(sources) * COUNT_OF(targets); choice++) {
        text bytes = {0};
        gpuc_status status = compile_plan(choice, &bytes);
        if (status == GPUC_ERROR_UNSUPPORTED && targets[choice / COUNT_OF(sources)] == &least_gpu)
            continue;
        require(status == GPUC_OK, "%s", gpuc_last_error()->message);
        splice(&bytes, 0, DIGEST_BYTES, (file_piece){(char[PLAN_WIDE_BYTES]){(char)choice}, PLAN_WIDE_BYTES});
        add_seed(bytes.data, bytes.length);
        uint64_t loads = gpuc_get_stats(gpu)->cache_loads;
        feed_entry(&bytes);
        require(gpuc_get_stats(gpu)->cache_loads == loads + 2, "a sound entry does not reach the call");
        text_free(&bytes);
    }
}

const fuzzer cache_fuzzer = {"cache", make_seeds, feed_entry, mutate_bytes, ""};
