// Gives each call a variant with its sizes baked in: from another call, another graph, the disk cache or the compiler.
//
// Calls that have the same key in the cache are a *group*, and its first call is compiled for them all. Its plan's
// guards may refuse some of the others, which are then a group of the next round.
#include "runtime/graph/graph.h"
#include "runtime/graph/workers.h"
#include "runtime/obtain.h"
#include "support/memory.h"

#include <stdlib.h>
#include <string.h>

// An unrolled loop makes many calls that differ only in an offset or a number. Past this many, those are not baked.
enum {
    MOST_BAKED_ALIKE = 4
};

typedef struct waiting_call {
    graph_call *call;
    cache_key family; // its key if no offset or number were baked
    cache_key key;
    int group_size; // if it is the first of a group
} waiting_call;

typedef struct variant_hunt {
    gpuc_graph *graph;
    const gpuc_graph_options *options;
    waiting_call *waiting;
    compile_task *tasks;
    int count;
    size_t done, total; // groups
} variant_hunt;

static int compare_keys(const cache_key *a, const cache_key *b) {
    if (a->high != b->high)
        return a->high < b->high ? -1 : 1;
    return (a->low > b->low) - (a->low < b->low);
}

static int compare_waiting(const void *left, const void *right) {
    const waiting_call *a = left;
    const waiting_call *b = right;
    int order = compare_keys(&a->family, &b->family);
    order = order ? order : compare_keys(&a->key, &b->key);
    return order ? order : (a->call > b->call) - (a->call < b->call);
}

static cache_key key_of(const variant_hunt *self, const graph_call *call, const bool *is_changing) {
    kernel_call asked = call->call;
    asked.is_changing = is_changing;
    return cache_key_for(call->source->parsed, &asked, self->graph->context->device);
}

// ---- Leaving offsets and numbers to run time

// Gives the slot after theirs.
static int mark_positions(const input_type *types, int count, int slot, bool *is_marked) {
    for (int i = 0; i < count; slot += input_slot_count(types[i++]))
        if (types[i].kind != INPUT_MISSING)
            is_marked[slot + 2 * types[i].rank] = true;
    return slot;
}

static cache_key family_of(const variant_hunt *self, const graph_call *call) {
    const call_signature *signature = &call->call.signature;
    bool is_marked[MAX_SLOTS];
    for (int i = 0; i < call->call.slot_count; i++)
        is_marked[i] = call->call.is_changing && call->call.is_changing[i];
    int slot = mark_positions(signature->inputs, signature->input_count, 0, is_marked);
    mark_positions(signature->destinations, MAX_RESULTS, slot + signature->output_rank, is_marked);
    return key_of(self, call, is_marked);
}

static gpuc_status loosen_family(const variant_hunt *self, waiting_call *family, int count) {
    const kernel_call *first = &family->call->call;
    bool *is_changing = recording_allocate(&self->graph->traced, (size_t)first->slot_count, sizeof(bool));
    if (!is_changing)
        return GPUC_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < count; i++) {
        const kernel_call *call = &family[i].call->call;
        for (int slot = 0; slot < call->slot_count; slot++)
            is_changing[slot] |=
                call->slots[slot].bits != first->slots[slot].bits || (call->is_changing && call->is_changing[slot]);
    }
    cache_key key = key_of(self, family->call, is_changing);
    for (int i = 0; i < count; i++) {
        family[i].call->call.is_changing = is_changing;
        family[i].key = key;
    }
    return GPUC_OK;
}

static gpuc_status loosen_families(const variant_hunt *self) {
    waiting_call *waiting = self->waiting;
    for (int first = 0, end = 0; first < self->count; first = end) {
        int keys = 1;
        for (end++; end < self->count && compare_keys(&waiting[end].family, &waiting[first].family) == 0; end++)
            keys += compare_keys(&waiting[end].key, &waiting[end - 1].key) != 0;
        if (keys > MOST_BAKED_ALIKE && loosen_family(self, waiting + first, end - first) != GPUC_OK)
            return fail_propagated();
    }
    return GPUC_OK;
}

// ---- Serving a group

static void report_progress(const variant_hunt *self) {
    if (self->options->progress)
        self->options->progress(self->done, self->total, self->options->progress_state);
}

// It takes over the variant, and passes a NULL on.
static gpuc_status serve_group(variant_hunt *self, const waiting_call *group, variant *found) {
    gpuc_status status = found ? GPUC_OK : fail_propagated();
    for (int i = 0; i < group->group_size && status == GPUC_OK; i++) {
        graph_call *call = group[i].call;
        if (!variant_serves(found, &call->call))
            continue;
        call->compiled = recording_copy(&self->graph->traced, &(compiled_call){.chosen = found, .key = group->key}, 1,
                                        sizeof(compiled_call));
        found->references += call->compiled != NULL;
        status = call->compiled ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
    }
    variant_release(found);
    if (status != GPUC_OK)
        return status;
    self->done++;
    report_progress(self);
    return context_check_interrupt(self->graph->context);
}

static variant *find_in_graphs(const gpuc_context *context, const waiting_call *wanted) {
    for (const resident *each = context->graphs; each; each = each->next) {
        const recording *traced = &((const gpuc_graph *)each)->traced;
        for (int i = 0; i < traced->call_count; i++) {
            const compiled_call *compiled = traced->calls[i].compiled;
            if (compiled && compare_keys(&compiled->key, &wanted->key) == 0 &&
                variant_serves(compiled->chosen, &wanted->call->call)) {
                compiled->chosen->references++;
                return compiled->chosen;
            }
        }
    }
    return NULL;
}

// What another thread failed at is tried again on this one, which gets the message, and sees the device as it now is.
static gpuc_status take_task(compile_task *task, void *state) {
    variant_hunt *self = state;
    gpuc_context *context = self->graph->context;
    const waiting_call *group = task->owner;
    shared_source *source = group->call->source;
    variant *found = NULL;
    if (task->is_compiled)
        found = obtain_compiled(context, source, task->call, &group->key, &task->plan_bytes, task->milliseconds);
    text_free(&task->plan_bytes);
    return serve_group(self, group, found ? found : obtain_variant(context, source, task->call, NULL));
}

// ---- Rounds

static void form_groups(variant_hunt *self) {
    waiting_call *waiting = self->waiting;
    for (int first = 0, end = 0; first < self->count; first = end) {
        while (end < self->count && compare_keys(&waiting[end].key, &waiting[first].key) == 0)
            end++;
        waiting[first].group_size = end - first;
        self->total++;
    }
}

static gpuc_status serve_round(variant_hunt *self) {
    gpuc_context *context = self->graph->context;
    gpuc_status status = GPUC_OK;
    int task_count = 0;
    for (waiting_call *group = self->waiting; group < self->waiting + self->count && status == GPUC_OK;
         group += group->group_size) {
        graph_call *call = group->call;
        variant *found = find_in_graphs(context, group);
        if (found || (found = obtain_cached(context, call->source, &call->call, &group->key)))
            status = serve_group(self, group, found);
        else
            self->tasks[task_count++] =
                (compile_task){.source = call->source->parsed, .call = &call->call, .owner = group};
    }
    if (status == GPUC_OK)
        status = workers_compile(self->tasks, task_count, &context->device->target, take_task, self);
    for (int i = 0; i < task_count; i++)
        text_free(&self->tasks[i].plan_bytes);
    return status;
}

static void forget_the_served(variant_hunt *self) {
    int kept = 0;
    for (int i = 0; i < self->count; i++)
        if (!self->waiting[i].call->compiled)
            self->waiting[kept++] = self->waiting[i];
    self->count = kept;
}

static gpuc_status hunt(variant_hunt *self) {
    const recording *traced = &self->graph->traced;
    for (graph_call *call = traced->calls; call < traced->calls + traced->call_count; call++)
        if (!call->compiled)
            self->waiting[self->count++] = (waiting_call){
                .call = call, .family = family_of(self, call), .key = key_of(self, call, call->call.is_changing)};
    qsort(self->waiting, (size_t)self->count, sizeof(waiting_call), compare_waiting);
    gpuc_status status = loosen_families(self);
    for (; self->count > 0 && status == GPUC_OK; forget_the_served(self)) {
        form_groups(self);
        report_progress(self);
        status = serve_round(self);
    }
    return status;
}

gpuc_status find_variants(gpuc_graph *graph, const gpuc_graph_options *options) {
    size_t most = (size_t)graph->traced.call_count;
    variant_hunt self = {.graph = graph,
                         .options = options,
                         .waiting = memory_allocate(most, sizeof(waiting_call)),
                         .tasks = memory_allocate(most, sizeof(compile_task))};
    gpuc_status status = self.waiting && self.tasks ? hunt(&self) : GPUC_ERROR_OUT_OF_MEMORY;
    memory_free(self.waiting);
    memory_free(self.tasks);
    return status;
}
