// Contexts on separate threads, with one cache between them. `make test-threads` runs this under ThreadSanitizer.
#include "tests/harness.h"
#include "tests/whole_jobs.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum {
    THREAD_COUNT = 4
};

// Threads leave the harness alone, and keep their first failure here.
typedef struct member {
    const char *device;
    workspace place;
    uint64_t compiles, cache_loads;
    char failure[512];
} member;

// A race is seen only if nothing orders its two sides, so the threads begin each step together.
static pthread_barrier_t together;

static void note(member *self, const char *step, bool is_done) {
    if (!is_done && !self->failure[0])
        snprintf(self->failure, sizeof self->failure, "%s on %s: %s", step, self->device, gpuc_last_error()->message);
}

static void run_on_threads(void *(*work)(void *), member *members) {
    pthread_t threads[THREAD_COUNT];
    pthread_barrier_init(&together, NULL, THREAD_COUNT);
    for (int i = 0; i < THREAD_COUNT; i++) {
        members[i] = (member){.device = i % 2 ? "cpu" : "vulkan", .place = members[0].place};
        members[i].place.context = NULL;
    }
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK(pthread_create(&threads[i], NULL, work, &members[i]) == 0);
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK_THAT(pthread_join(threads[i], NULL) == 0 && !members[i].failure[0], "%s", members[i].failure);
    pthread_barrier_destroy(&together);
}

static void *run_every_job(void *state) {
    member *self = state;
    self->place.context = gpuc_open(self->device);
    for (const whole_job *const *job = whole_jobs; *job; job++) {
        pthread_barrier_wait(&together);
        note(self, (*job)->name, run_whole_job(*job, &self->place) == GPUC_OK);
        clear_workspace(&self->place);
    }
    if (self->place.context) {
        self->compiles = gpuc_get_stats(self->place.context)->compiles;
        self->cache_loads = gpuc_get_stats(self->place.context)->cache_loads;
    }
    gpuc_close(self->place.context);
    return NULL;
}

CPU_TEST(contexts_fill_one_cache_together_and_then_read_it) {
    set_variable("GPUC_VULKAN", NULL); // the validation layer's locks would order the threads
    member members[THREAD_COUNT] = {{.place.folder = prepare_job_folder()}};
    run_on_threads(run_every_job, members);
    CHECK(members[0].compiles + members[2].compiles > 0 && members[1].compiles + members[3].compiles > 0);
    run_on_threads(run_every_job, members);
    for (int i = 0; i < THREAD_COUNT; i++)
        CHECK(members[i].compiles == 0 && members[i].cache_loads > 0);
}

// ---- What threads may share

static gpuc_tokenizer *tokenizer;
static gpuc_safetensors *weights;

// The sum is long enough for `cpu` to deal it out to threads of its own.
static void *use_what_is_shared(void *state) {
    member *self = state;
    gpuc_context *context = gpuc_open("cpu");
    pthread_barrier_wait(&together);
    size_t count;
    int32_t *ids = gpuc_tokenize(tokenizer, "one, two", strlen("one, two"), NULL, &count);
    char *decoded = ids ? gpuc_detokenize(tokenizer, ids, count, NULL, NULL) : NULL;
    note(self, "tokens", decoded && strstr(decoded, "one, two"));
    gpuc_tensor *ones = gpuc_broadcast_to(gpuc_load_tensor(context, weights, NULL), GPUC_SHAPE(1 << 22));
    for (int i = 0; i < 10; i++)
        note(self, "a sum", gpuc_item(gpuc_sum(ones, GPUC_ALL_AXES, NULL)) == 1 << 22);
    gpuc_free(decoded);
    gpuc_free(ids);
    gpuc_close(context);
    return NULL;
}

CPU_TEST(threads_share_a_tokenizer_and_a_file_of_weights) {
    gpuc_tensor *one = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(1), &(float){1});
    CHECK_OK(gpuc_save_safetensors(&one, 1, test_path("one.safetensors")));
    weights = gpuc_open_safetensors(test_path("one.safetensors"));
    tokenizer = gpuc_open_tokenizer("tests/tokenizer/byte_level.json");
    set_variable("GPUC_THREADS", "3");
    run_on_threads(use_what_is_shared, (member[THREAD_COUNT]){0});
    gpuc_close_tokenizer(tokenizer);
    gpuc_close_safetensors(weights);
}
