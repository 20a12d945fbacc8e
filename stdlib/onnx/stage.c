// A stage is a stretch of nodes that is traced into one graph. It begins at a node and goes on until one is blocked,
// so most models are a single stage. It is a gpuc_function of the values that are live at its beginning: those that the
// host needs are its key, and the others are its inputs. A graph remembers how its stage ended, so a run that finds its
// graph visits no node.
#include "stdlib/onnx/model.h"

#include <stdio.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

// A trace costs far more than a run. So where the shapes keep changing, as after NonMaxSuppression or with a cache of
// keys that grows, a stage stops tracing them at first sight, and calls its operators directly until a shape recurs.
enum {
    FREE_TRACES = 4,
    SIGHTINGS_TO_TRACE = 3,
    REMEMBERED = 32,
};

// What only may lead to a shape joins the key if it looks like one. Anything else is more likely to be data.
enum {
    LONGEST_SHAPE = 2 * GPUC_MAX_RANK
};

typedef struct sighting {
    uint64_t hash, when;
    int count;
} sighting;

struct onnx_stage {
    onnx_stage *next; // of its model
    gpuc_onnx *model;
    const onnx_graph *graph;
    size_t start;
    onnx_slots live;
    gpuc_function *function;

    // Room for a run, with an item for each live slot.
    gpuc_value *inputs;
    onnx_value *set_aside;
    text key;

    sighting sightings[REMEMBERED];
    uint64_t runs, traces;
    const gpuc_graph *latest;
    uint64_t latest_run; // of the model
};

// What a graph's stage leaves for the nodes after it.
typedef struct ending {
    size_t place, count;
    struct {
        onnx_slot *slot;
        onnx_value known;    // with numbers alone; or else
        gpuc_tensor *result; // the graph's, from its first run on
    } values[];
} ending;

typedef struct output_name {
    char chars[24];
} output_name;

static output_name name_output(size_t index) {
    output_name name;
    snprintf(name.chars, sizeof name.chars, "%zu", index);
    return name;
}

static bool is_in_key(const onnx_slot *slot, const onnx_value *value) {
    bool is_like_shape =
        !dtype_is_float(value->dtype) && value->shape.rank <= 1 && onnx_value_count(value) <= LONGEST_SHAPE;
    return slot->host_need == HOST_NEEDS || (slot->host_need == HOST_MAY_FOLD && is_like_shape);
}

// ---- Tracing

static void free_ending(void *state) {
    ending *end = state;
    for (size_t i = 0; i < end->count; i++)
        onnx_value_clear(&end->values[i].known);
    memory_free(end);
}

static bool is_left(const onnx_stage *stage, const onnx_slot *slot, size_t place) {
    return slot->born > stage->start && slot->born <= place && slot->dies > place;
}

static bool record_ending(const onnx_stage *stage, gpuc_graph *graph, size_t place) {
    size_t count = 0;
    for (const onnx_slot *slot = stage->graph->slots; slot; slot = slot->next)
        count += is_left(stage, slot, place);
    ending *end = memory_allocate(1, sizeof *end + count * sizeof *end->values);
    if (!end || gpuc_set_graph_data(graph, end, free_ending) != GPUC_OK) {
        memory_free(end);
        return false;
    }
    end->place = place;
    for (onnx_slot *slot = stage->graph->slots; slot; slot = slot->next) {
        if (!is_left(stage, slot, place))
            continue;
        size_t index = end->count++;
        end->values[index].slot = slot;
        if (slot->value.numbers ? !onnx_value_copy_numbers(&end->values[index].known, &slot->value)
                                : gpuc_graph_output(graph, name_output(index).chars, slot->value.tensor) != GPUC_OK)
            return false;
    }
    return true;
}

// Gives the live slots the values that the trace sees, in place of this run's.
static bool substitute(onnx_stage *stage, gpuc_tensor *const *inputs) {
    bool done = true;
    for (size_t i = 0; i < stage->live.count; i++) {
        onnx_slot *slot = stage->live.at[i];
        const onnx_value real = stage->set_aside[i] = slot->value;
        slot->value = (onnx_value){0};
        if (done && real.dtype)
            done = is_in_key(slot, &real) ? onnx_value_copy_numbers(&slot->value, &real)
                                          : onnx_value_hold(&slot->value, *inputs++);
    }
    return done;
}

static void restore(const onnx_stage *stage) {
    onnx_clear_slots(stage->graph, stage->start + 1);
    for (size_t i = 0; i < stage->live.count; i++) {
        onnx_value_clear(&stage->live.at[i]->value);
        stage->live.at[i]->value = stage->set_aside[i];
    }
}

static gpuc_status trace_stage(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *state) {
    (void)count;
    onnx_stage *stage = state;
    size_t place = stage->start;
    stage->traces++;
    stage->model->unrolled_nodes = 0;
    bool is_traced = substitute(stage, inputs) &&
                     onnx_interpret(stage->graph, &place, stage->graph->node_count) != ONNX_FAILED &&
                     record_ending(stage, graph, place);
    restore(stage);
    return is_traced ? GPUC_OK : gpuc_last_error()->code;
}

// ---- Running

static onnx_stage *create_stage(gpuc_onnx *model, const onnx_graph *graph, size_t start) {
    onnx_stage *stage = arena_allocate(&model->memory, 1, sizeof *stage);
    if (!stage)
        return NULL;
    *stage = (onnx_stage){.model = model, .graph = graph, .start = start};
    if (!onnx_find_live_slots(model, graph, start, &stage->live) ||
        !(stage->inputs = arena_allocate(&model->memory, stage->live.count, sizeof *stage->inputs)) ||
        !(stage->set_aside = arena_allocate(&model->memory, stage->live.count, sizeof *stage->set_aside)) ||
        !(stage->function = gpuc_create_function(model->context, trace_stage, stage,
                                                 GPUC_OPTIONS(gpuc_function_options, .graph = &model->graph_options))))
        return NULL;
    onnx_stage **last = &model->stages;
    while (*last)
        last = &(*last)->next;
    return *last = stage;
}

void onnx_destroy_stages(gpuc_onnx *model) {
    for (onnx_stage *stage = model->stages; stage; stage = stage->next) {
        gpuc_destroy_function(stage->function);
        text_free(&stage->key);
    }
}

// Fills in the key and the inputs. A live slot has no value if it is an input that is left to its default.
static bool bind_live_values(onnx_stage *stage, size_t *count) {
    if (stage->key.failed)
        text_free(&stage->key);
    stage->key.length = 0;
    for (size_t i = 0; i < stage->live.count; i++) {
        onnx_slot *slot = stage->live.at[i];
        onnx_value *value = &slot->value;
        text_append(&stage->key, (char[]){(char)value->dtype, (char)value->shape.rank}, 2);
        text_append(&stage->key, value->shape.sizes, (size_t)value->shape.rank * sizeof(int64_t));
        if (value->dtype && is_in_key(slot, value)) {
            if (onnx_value_fetch(value) != ONNX_DONE)
                return false;
            text_append(&stage->key, value->numbers, onnx_value_count(value) * sizeof(scalar));
        } else if (value->dtype) {
            if (!onnx_value_upload(value, stage->model->context))
                return false;
            stage->inputs[(*count)++] = gpuc_tensor_value(value->tensor);
        }
    }
    return !stage->key.failed;
}

static bool is_worth_a_graph(onnx_stage *stage) {
    uint64_t hash = XXH3_64bits(text_string(&stage->key), stage->key.length);
    sighting *found = stage->sightings;
    for (sighting *other = found; other < stage->sightings + REMEMBERED && found->hash != hash; other++)
        if (other->hash == hash || other->when < found->when)
            found = other;
    if (found->hash != hash)
        *found = (sighting){hash, .count = stage->traces < FREE_TRACES ? SIGHTINGS_TO_TRACE : 0};
    found->when = ++stage->runs;
    found->count += found->count < SIGHTINGS_TO_TRACE;
    return found->count == SIGHTINGS_TO_TRACE;
}

static bool run_graph(onnx_stage *stage, size_t count, size_t *place) {
    stage->latest = NULL;
    gpuc_graph *graph = gpuc_function_run(
        stage->function, stage->inputs, count,
        GPUC_OPTIONS(gpuc_function_call_options, .key = stage->key.data, .key_size = stage->key.length));
    if (!graph)
        return false;
    ending *end = gpuc_graph_data(graph);
    stage->latest = end->place > stage->start ? graph : NULL;
    stage->latest_run = stage->model->runs;
    for (size_t i = 0; i < end->count; i++) {
        onnx_value *value = &end->values[i].slot->value;
        const onnx_value *known = &end->values[i].known;
        if (!known->numbers && !end->values[i].result)
            end->values[i].result = gpuc_graph_result(graph, name_output(i).chars);
        if (!(known->numbers ? onnx_value_copy(value, known) : onnx_value_hold(value, end->values[i].result)))
            return false;
    }
    *place = end->place;
    onnx_clear_dead(stage->graph, stage->live, *place);
    return true;
}

static bool run_directly(const onnx_graph *graph, size_t *place) {
    size_t end = *place;
    while (end < graph->node_count && !graph->nodes[end]->is_untraced)
        end++;
    return onnx_interpret(graph, place, end) == ONNX_DONE;
}

static bool run_stage(gpuc_onnx *model, const onnx_graph *graph, size_t *place) {
    size_t start = *place, count = 0;
    onnx_node *first = graph->nodes[start];
    if (first->is_untraced)
        return onnx_interpret(graph, place, start + 1) == ONNX_DONE;
    if (!first->stage && !(first->stage = create_stage(model, graph, start)))
        return false;
    gpuc_scope scope = gpuc_scope_begin(model->context);
    bool has_run =
        bind_live_values(first->stage, &count) &&
        (is_worth_a_graph(first->stage) ? run_graph(first->stage, count, place) : run_directly(graph, place));
    gpuc_scope_end(scope);
    // The host had all that came before it, so it is a branch or a loop that is blocked from within.
    first->is_untraced = has_run && *place == start;
    return has_run;
}

onnx_outcome onnx_evaluate(gpuc_onnx *model, const onnx_graph *graph) {
    size_t place = 0;
    if (model->is_eager || gpuc_is_tracing(model->context))
        return onnx_interpret(graph, &place, graph->node_count);
    while (place < graph->node_count) {
        if (!run_stage(model, graph, &place))
            return ONNX_FAILED;
        model->has_several_stages |= place < graph->node_count || graph != model->main;
    }
    return ONNX_DONE;
}

const gpuc_graph *gpuc_onnx_graph(const gpuc_onnx *model, size_t index) {
    for (const onnx_stage *stage = model ? model->stages : NULL; stage; stage = stage->next)
        if (stage->latest && stage->latest_run == model->runs && index-- == 0)
            return stage->latest;
    return NULL;
}
