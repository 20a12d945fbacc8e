// The candidates run in rounds, each once a round, so that a device whose clock is still rising favours none of them.
// A candidate's time is its best.
#include "runtime/tune.h"

#include "runtime/context.h"
#include "runtime/trial.h"
#include "support/clock.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

enum {
    FEWEST_ROUNDS = 3,
    MOST_ROUNDS = 30,
    ENOUGH_MS = 250, // no more rounds start once they have taken this long
};

static const double hopeless = 2; // from the second round on, a candidate this many times the leader's time drops out
static const double decisive = 0.97; // a smaller gain on the untuned time may be noise

typedef struct candidate {
    compiled_variant compiled;
    bool is_running;
    double best_ms;
} candidate;

// The first candidate is the untuned one.
typedef struct contest {
    gpuc_context *context;
    shared_source *source;
    const kernel_call *call;
    candidate candidates[1 + DEVICE_MAX_TUNINGS];
    int count;
    bool is_cut_short;
} contest;

// ---- Entering

static bool launches_alike(const variant *a, const variant *b, uint32_t index) {
    const plan_launch *first = &a->plan->launches[index];
    const plan_launch *second = &b->plan->launches[index];
    return variant_value(a, first->groups) == variant_value(b, second->groups) &&
           first->code.code_size == second->code.code_size &&
           memcmp(first->code.code, second->code.code, first->code.code_size) == 0;
}

static bool is_repeat(const contest *self, const variant *added) {
    for (int i = 0; i < self->count; i++) {
        const variant *other = self->candidates[i].compiled.loaded;
        bool is_same = other && other->plan->launch_count == added->plan->launch_count;
        for (uint32_t launch = 0; is_same && launch < added->plan->launch_count; launch++)
            is_same = launches_alike(other, added, launch);
        if (is_same)
            return true;
    }
    return false;
}

static void discard(compiled_variant *compiled) {
    variant_release(compiled->loaded);
    text_free(&compiled->bytes);
}

// Whether a failure says nothing of the tuning that met it.
static bool is_mishap(gpuc_status status) {
    return status == GPUC_ERROR_OUT_OF_MEMORY || status == GPUC_ERROR_IO || status == GPUC_ERROR_DEVICE_LOST;
}

// A tuning that the compiler or the driver refuses is simply no candidate.
static void enter(contest *self, const target *tuning) {
    gpuc_context *context = self->context;
    shared_source *source = self->source;
    compiled_variant added = {0};
    if (compiler_compile(context->compiler, source->parsed, self->call, tuning, &added.bytes) == GPUC_OK)
        added.loaded =
            variant_create(source, plan_load(added.bytes.data, added.bytes.length, self->call), context->device);
    if (added.loaded && variant_serves(added.loaded, self->call) && !is_repeat(self, added.loaded) &&
        variant_load_programs(added.loaded) == GPUC_OK)
        self->candidates[self->count++] = (candidate){added, true, INFINITY};
    else
        discard(&added);
    self->is_cut_short |= is_mishap(muted_failure());
}

// ---- Racing

static void check_candidates(contest *self, trial_bench *bench) {
    for (int i = 1; i < self->count; i++) {
        trial_verdict verdict = trial_check(bench, self->candidates[i].compiled.loaded);
        self->candidates[i].is_running = verdict == TRIAL_AGREES;
        self->is_cut_short |= verdict == TRIAL_FAILED;
        self->context->stats.tuning_trials++;
        self->context->stats.tuning_rejects += verdict == TRIAL_DIFFERS;
    }
}

static int leader_of(const contest *self) {
    int leader = 0;
    for (int i = 1; i < self->count; i++)
        if (self->candidates[i].best_ms < self->candidates[leader].best_ms)
            leader = i;
    return leader;
}

// Gives how many are still running.
static int run_round(contest *self, trial_bench *bench, bool drops_the_hopeless) {
    int running = 0;
    for (candidate *each = self->candidates; each < self->candidates + self->count; each++) {
        double milliseconds = INFINITY;
        if (each->is_running && !trial_time(bench, each->compiled.loaded, &milliseconds))
            self->is_cut_short = true;
        each->best_ms = fmin(each->best_ms, milliseconds);
    }
    double limit = hopeless * self->candidates[leader_of(self)].best_ms;
    for (candidate *each = self->candidates; each < self->candidates + self->count; each++) {
        each->is_running &= !drops_the_hopeless || each->best_ms <= limit;
        running += each->is_running;
    }
    return running;
}

static int race(contest *self, trial_bench *bench) {
    check_candidates(self, bench);
    double start = clock_milliseconds();
    for (int round = 0; round < MOST_ROUNDS && !self->is_cut_short; round++)
        if (run_round(self, bench, round > 0) < 2 ||
            (round + 1 >= FEWEST_ROUNDS && clock_milliseconds() - start > ENOUGH_MS))
            break;
    int leader = leader_of(self);
    return !self->is_cut_short && self->candidates[leader].best_ms < decisive * self->candidates[0].best_ms ? leader
                                                                                                            : 0;
}

static void describe(const contest *self, int winner) {
    fprintf(stderr, "gpuc: %s: tuned among %d schedules, from %.3f ms to %.3f ms\n", self->source->parsed->name,
            self->count, self->candidates[0].best_ms, self->candidates[winner].best_ms);
}

// A kernel that prints spends its time on that, whatever its schedule.
bool tune(gpuc_context *context, const kernel_call *call, const bound_call *bound, compiled_variant *best) {
    const device *owner = context->device;
    if (!owner->operations->list_tunings || best->loaded->prints)
        return true;
    contest self = {.context = context,
                    .source = best->loaded->source,
                    .call = call,
                    .candidates = {{*best, true, INFINITY}},
                    .count = 1};
    target tunings[DEVICE_MAX_TUNINGS];
    int tuning_count = owner->operations->list_tunings(owner, tunings);
    bool was_muted = mute_errors(true);
    for (int i = 0; i < tuning_count && !self.is_cut_short; i++)
        enter(&self, &tunings[i]);
    trial_bench *bench = self.count > 1 ? trial_open(context, bound, best->loaded) : NULL;
    self.is_cut_short |= self.count > 1 && !bench;
    int winner = bench ? race(&self, bench) : 0;
    if (bench && context->debug >= DEBUG_TIMES)
        describe(&self, winner);
    trial_close(bench);
    mute_errors(was_muted);
    *best = self.candidates[winner].compiled;
    for (int i = 0; i < self.count; i++)
        if (i != winner)
            discard(&self.candidates[i].compiled);
    return !self.is_cut_short;
}
