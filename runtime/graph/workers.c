#include "runtime/graph/workers.h"

#include "support/clock.h"
#include "support/memory.h"
#include "support/quota.h"
#include "support/thread.h"

#include <pthread.h>

enum {
    MAX_WORKERS = 16,
    STACK_BYTES = 8 << 20, // what the compiler's limits on nesting assume
};

typedef struct crew {
    compile_task *tasks;
    target limits; // a copy, as a device may withdraw a feature meanwhile
    pthread_mutex_t lock;
    pthread_cond_t has_news;
    int count, taken; // the lock guards these, and the list
    compile_task *finished;
} crew;

static compile_task *next_task(crew *self, compile_task *done) {
    pthread_mutex_lock(&self->lock);
    if (done) {
        done->next_finished = self->finished;
        self->finished = done;
        pthread_cond_signal(&self->has_news);
    }
    compile_task *task = self->taken < self->count ? &self->tasks[self->taken++] : NULL;
    pthread_mutex_unlock(&self->lock);
    return task;
}

static void *work(void *state) {
    crew *self = state;
    compiler *own = compiler_create();
    for (compile_task *task = next_task(self, NULL); task; task = next_task(self, task))
        task->is_compiled =
            own && compiler_compile(own, task->source, task->call, &self->limits, &task->plan_bytes) == GPUC_OK;
    compiler_destroy(own);
    return NULL;
}

// Returns how many it started.
static int start_workers(crew *self, pthread_t *threads) {
    int wanted = self->count > 1 ? quota_processors("") : 1;
    wanted = wanted < self->count ? wanted : self->count;
    wanted = wanted < MAX_WORKERS ? wanted : MAX_WORKERS;
    pthread_attr_t attributes;
    if (wanted < 2 || pthread_attr_init(&attributes) != 0)
        return 0;
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    int started = 0;
    while (started < wanted && thread_start(&threads[started], &attributes, work, self))
        started++;
    pthread_attr_destroy(&attributes);
    return started;
}

static compile_task *wait_for_task(crew *self) {
    double start = clock_milliseconds();
    pthread_mutex_lock(&self->lock);
    while (!self->finished)
        pthread_cond_wait(&self->has_news, &self->lock);
    compile_task *task = self->finished;
    self->finished = task->next_finished;
    pthread_mutex_unlock(&self->lock);
    task->milliseconds = clock_milliseconds() - start;
    return task;
}

gpuc_status workers_compile(compile_task *tasks, int count, const target *limits,
                            gpuc_status (*take)(compile_task *task, void *state), void *state) {
    crew self = {tasks, *limits, PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, count, 0, NULL};
    pthread_t threads[MAX_WORKERS];
    int started = start_workers(&self, threads);
    gpuc_status status = GPUC_OK;
    for (int i = 0; i < count && status == GPUC_OK; i++)
        status = take(started > 0 ? wait_for_task(&self) : &tasks[i], state);
    pthread_mutex_lock(&self.lock);
    self.count = 0;
    pthread_mutex_unlock(&self.lock);
    for (int i = 0; i < started; i++)
        pthread_join(threads[i], NULL);
    return status;
}
