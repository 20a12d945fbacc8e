#include "runtime/cpu/team.h"

#include "runtime/cpu/processor.h"
#include "support/clock.h"
#include "support/memory.h"
#include "support/thread.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

enum {
    SPIN_MICROSECONDS = 200, // a few times what it costs to sleep and be woken
    PAUSES_BETWEEN_CLOCKS = 32,
    PIECES_IN_STRETCH = 32, // no piece is a larger part of a stretch than this, as items may differ widely in cost
    PIECES_IN_REST = 4,     // nor of what is left of it, so that members finish together
    APART_BYTES = 128,      // what different threads write is kept this far apart: processors fetch lines in pairs
    GATE_OPEN = 1 << 30,
};

// Where one thread waits for others to ring.
typedef struct doorbell {
    atomic_bool has_rung, is_asleep;
    sem_t wake;
} doorbell;

typedef struct member {
    char gap[APART_BYTES];
    _Atomic uint64_t stretch; // its end above its first item
    doorbell bell;
    team *team;
    pthread_t thread;
} member;

struct team {
    int size, started; // both count the caller
    pid_t process;     // in which the threads exist
    atomic_bool is_closing;

    // Only a member that has passed the gate reads the task. The gate counts those inside, plus GATE_OPEN.
    team_task task;
    uint32_t largest_piece;
    atomic_int gate;

    member members[];
};

// ---- Waiting

static void ring(doorbell *bell) {
    bell->has_rung = true;
    if (bell->is_asleep && atomic_exchange(&bell->is_asleep, false))
        sem_post(&bell->wake);
}

static void wait_for_ring(doorbell *bell) {
    for (double end = clock_milliseconds() + SPIN_MICROSECONDS / 1e3; !bell->has_rung && clock_milliseconds() < end;)
        for (int i = 0; i < PAUSES_BETWEEN_CLOCKS && !bell->has_rung; i++)
            processor_pause();
    while (!bell->has_rung) {
        bell->is_asleep = true;
        if (!bell->has_rung)
            sem_wait(&bell->wake);
        bell->is_asleep = false;
    }
    bell->has_rung = false;
}

// ---- Sharing a task

static uint64_t stretch_of(uint64_t first, uint64_t end) {
    return end << 32 | first;
}

static uint32_t piece_size(const team *self, uint32_t left) {
    uint32_t size = left / PIECES_IN_REST < self->largest_piece ? left / PIECES_IN_REST : self->largest_piece;
    size = size > self->task.grain ? size : self->task.grain;
    return size < left ? size : left;
}

static void use_up_stretch(team *self, int worker, int owner) {
    _Atomic uint64_t *shared = &self->members[owner].stretch;
    for (;;) {
        uint64_t stretch = *shared;
        uint32_t first = (uint32_t)stretch;
        uint32_t end = (uint32_t)(stretch >> 32);
        if (first == end)
            return;
        uint32_t size = piece_size(self, end - first);
        uint32_t piece = worker == owner ? first : end - size;
        uint64_t rest = worker == owner ? stretch_of(first + size, end) : stretch_of(first, piece);
        if (atomic_compare_exchange_weak(shared, &stretch, rest))
            self->task.run(self->task.state, worker, piece, piece + size);
    }
}

static void work(team *self, int worker) {
    for (int i = 0; i < self->task.members; i++)
        use_up_stretch(self, worker, (worker + i) % self->task.members);
}

// ---- The other members

static bool pass_gate(team *self) {
    int gate = self->gate;
    while (gate & GATE_OPEN)
        if (atomic_compare_exchange_weak(&self->gate, &gate, gate + 1))
            return true;
    return false;
}

static void *serve(void *state) {
    member *own = state;
    team *self = own->team;
    processor_enter_kernels();
    while (!self->is_closing) {
        if (pass_gate(self)) {
            work(self, (int)(own - self->members));
            if (--self->gate == 0)
                ring(&self->members[0].bell);
        }
        if (!self->is_closing)
            wait_for_ring(&own->bell);
    }
    return NULL;
}

static void start_members(team *self, int wanted) {
    while (self->started < wanted &&
           thread_start(&self->members[self->started].thread, NULL, serve, &self->members[self->started]))
        self->started++;
}

// Leaves the team with no threads but the caller's, which is how a forked child finds it.
static void begin_in_this_process(team *self) {
    self->process = getpid();
    self->started = 1;
    self->gate = 0;
    memset(self->members, 0, (size_t)self->size * sizeof(member));
    for (int i = 0; i < self->size; i++) {
        self->members[i].team = self;
        sem_init(&self->members[i].bell.wake, 0, 0);
    }
}

// ---- The caller

team *team_create(int size) {
    team *self = memory_allocate(1, sizeof *self + (size_t)size * sizeof(member) + APART_BYTES);
    if (!self)
        return NULL;
    self->size = size;
    begin_in_this_process(self);
    return self;
}

void team_destroy(team *self) {
    if (!self)
        return;
    if (self->process != getpid())
        begin_in_this_process(self);
    self->is_closing = true;
    for (int i = 1; i < self->started; i++)
        ring(&self->members[i].bell);
    for (int i = 1; i < self->started; i++)
        pthread_join(self->members[i].thread, NULL);
    for (int i = 0; i < self->size; i++)
        sem_destroy(&self->members[i].bell.wake);
    memory_free(self);
}

static void share(team *self, const team_task *task) {
    if (self->process != getpid())
        begin_in_this_process(self);
    uint64_t members = (uint64_t)task->members;
    self->task = *task;
    self->largest_piece = (uint32_t)(task->count / members / PIECES_IN_STRETCH);
    for (uint64_t i = 0; i < members; i++)
        atomic_store_explicit(&self->members[i].stretch,
                              stretch_of(task->count * i / members, task->count * (i + 1) / members),
                              memory_order_relaxed);
    self->gate = GATE_OPEN;
    for (int i = 1; i < task->members && i < self->started; i++)
        ring(&self->members[i].bell);
    if (self->started < task->members)
        start_members(self, task->members);
    work(self, 0);
    if (atomic_fetch_sub(&self->gate, GATE_OPEN) == GATE_OPEN)
        return;
    int could_cancel; // the others are still using this thread's stack
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &could_cancel);
    wait_for_ring(&self->members[0].bell);
    pthread_setcancelstate(could_cancel, NULL);
}

void team_run(team *self, const team_task *task) {
    uint64_t callers_mode = processor_enter_kernels();
    if (task->members == 1)
        task->run(task->state, 0, 0, task->count);
    else
        share(self, task);
    processor_leave_kernels(callers_mode);
}
