#include "runtime/prints.h"

#include "compiler/print_format.h"
#include "runtime/context.h"
#include "support/memory.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// A call's text is handed over in pieces of about this size, each ending where a print does.
enum {
    PIECE_BYTES = 64 << 10
};

// The start of a launch_prints.
typedef struct print_counts {
    uint32_t used, lost;
} print_counts;

_Static_assert(sizeof(print_counts) == offsetof(launch_prints, words), "the counts come before the words");

device_buffer *prints_begin(print_queue *queue, variant *called) {
    device *owner = called->device;
    device_buffer *records = owner->operations->allocate(owner, sizeof(launch_prints));
    if (!records)
        return NULL;
    if (owner->operations->write(owner, records, 0, &(print_counts){0}, sizeof(print_counts)) != GPUC_OK) {
        owner->operations->release(owner, records);
        return NULL;
    }
    called->references++;
    queue->pending[queue->count++] = (struct printing_call){called, records};
    return records;
}

// ---- Delivering

typedef struct delivery {
    const print_queue *queue;
    const struct printing_call *call;
    print_counts counts;
    uint32_t *words;
    uint32_t word_count;
    bool is_mid_line;
} delivery;

static void hand_over(const print_queue *queue, const char *printed) {
    if (queue->handler) {
        bool was_muted = mute_errors(false); // it may use another context
        queue->handler(printed, queue->state);
        mute_errors(was_muted);
    } else {
        fputs(printed, stdout);
        fflush(stdout);
    }
}

// The last record may end past the capacity.
static bool fetch_words(delivery *self) {
    device *owner = self->call->called->device;
    if (owner->operations->read(owner, self->call->records, 0, &self->counts, sizeof self->counts) != GPUC_OK)
        return false;
    uint32_t room = (sizeof(launch_prints) - sizeof(print_counts)) / sizeof(uint32_t);
    self->word_count = self->counts.used < room ? self->counts.used : room;
    self->words = memory_allocate(self->word_count, sizeof(uint32_t));
    return self->words && owner->operations->read(owner, self->call->records, sizeof(print_counts), self->words,
                                                  self->word_count * sizeof(uint32_t)) == GPUC_OK;
}

static bool is_sound(const delivery *self, uint32_t start) {
    const plan *compiled = self->call->called->plan;
    const uint32_t *record = self->words + start;
    return self->word_count - start >= PRINT_HEADER_WORDS &&
           record[PRINT_WORD_COUNT] <= self->word_count - start - PRINT_HEADER_WORDS &&
           record[PRINT_SITE] < compiled->site_count && compiled->sites[record[PRINT_SITE]].status == GPUC_OK;
}

static int compare_keys(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

// A record's key is its thread above its place, which puts the records in the order in which they are shown.
static bool sort_records(const delivery *self, uint64_t *keys, size_t *count) {
    for (uint32_t start = 0; start < self->word_count && start < LAUNCH_PRINT_CAPACITY;) {
        if (!is_sound(self, start))
            return false;
        keys[(*count)++] = (uint64_t)self->words[start + PRINT_THREAD] << 32 | start;
        start += PRINT_HEADER_WORDS + self->words[start + PRINT_WORD_COUNT];
    }
    qsort(keys, *count, sizeof *keys, compare_keys);
    return true;
}

static bool show_records(delivery *self, const uint64_t *keys, size_t count) {
    const plan_site *sites = self->call->called->plan->sites;
    text piece = {0};
    for (size_t i = 0; i < count && !piece.failed; i++) {
        const uint32_t *record = self->words + (uint32_t)keys[i];
        print_format(&piece, sites[record[PRINT_SITE]].subject, record + PRINT_HEADER_WORDS, record[PRINT_WORD_COUNT]);
        if (piece.failed || piece.length == 0 || (piece.length < PIECE_BYTES && i + 1 < count))
            continue;
        hand_over(self->queue, piece.data);
        self->is_mid_line = piece.data[piece.length - 1] != '\n';
        text_free(&piece);
    }
    bool is_whole = !piece.failed;
    text_free(&piece);
    return is_whole;
}

// It allocates nothing, as memory may be what was lacking.
static void report_loss(const delivery *self, bool is_whole) {
    char line[256];
    const char *start = self->is_mid_line ? "\n" : "";
    const char *name = self->call->called->source->parsed->name;
    if (is_whole)
        snprintf(line, sizeof line, "%sgpuc: %.100s printed too much in one call; %" PRIu32 " print%s left out\n",
                 start, name, self->counts.lost, self->counts.lost == 1 ? " was" : "s were");
    else
        snprintf(line, sizeof line, "%sgpuc: what %.100s printed was lost, as the device failed or memory ran out\n",
                 start, name);
    hand_over(self->queue, line);
}

static void deliver(const print_queue *queue, const struct printing_call *call, bool has_finished) {
    delivery self = {.queue = queue, .call = call};
    uint64_t *keys = NULL;
    size_t count = 0;
    if (has_finished && fetch_words(&self))
        keys = memory_allocate(self.word_count / PRINT_HEADER_WORDS, sizeof *keys);
    bool is_whole = keys && sort_records(&self, keys, &count) && show_records(&self, keys, count);
    if (!is_whole || self.counts.lost > 0)
        report_loss(&self, is_whole);
    memory_free(keys);
    memory_free(self.words);
}

// A loss is told in the text, and is no failure of whatever happened to wait.
void prints_deliver(print_queue *queue, bool has_finished) {
    for (size_t i = 0; i < queue->count; i++) {
        const struct printing_call *call = &queue->pending[i];
        bool was_muted = mute_errors(true);
        deliver(queue, call, has_finished);
        mute_errors(was_muted);
        call->called->device->operations->release(call->called->device, call->records);
        variant_release(call->called);
    }
    queue->count = 0;
}

// The old handler gets the text of the calls so far, so that its state may be freed once this returns.
gpuc_status gpuc_set_print_handler(gpuc_context *context, gpuc_print_handler *handler, void *state) {
    if (!context)
        return fail_propagated();
    gpuc_status status = context->prints.count > 0 ? context_wait(context) : GPUC_OK;
    context->prints.handler = handler;
    context->prints.state = state;
    return status;
}
