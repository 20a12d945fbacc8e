// What is worked out once about a graph: the order of its nodes, how long its values live, and which of them the host
// needs.
#include "stdlib/onnx/model.h"

#include <stdint.h>

// ---- Order

static bool list_reads(gpuc_onnx *model, onnx_node *node) {
    size_t most = node->inputs.count;
    for (size_t i = 0; i < node->attribute_count; i++)
        most += node->attributes[i].graph ? node->attributes[i].graph->captures.count : 0;
    onnx_slots *reads = &node->reads;
    if (!(reads->at = arena_allocate(&model->memory, most, sizeof *reads->at)))
        return false;
    for (size_t i = 0; i < node->inputs.count; i++)
        if (node->inputs.at[i])
            reads->at[reads->count++] = node->inputs.at[i];
    for (size_t i = 0; i < node->attribute_count; i++)
        for (size_t k = 0; node->attributes[i].graph && k < node->attributes[i].graph->captures.count; k++)
            reads->at[reads->count++] = node->attributes[i].graph->captures.at[k];
    return true;
}

#define PLACED SIZE_MAX

// Places a node after all that it depends on, by a depth-first search, so a file that is in order stays so. While a
// node is on the stack, `visited` is one more than the number of its reads that have been followed.
static bool place(onnx_graph *graph, onnx_node *root, onnx_node **stack) {
    size_t depth = 0;
    stack[depth++] = root;
    root->visited = 1;
    while (depth > 0) {
        onnx_node *node = stack[depth - 1];
        if (node->visited > node->reads.count) {
            node->visited = PLACED;
            graph->nodes[graph->node_count++] = stack[--depth];
            continue;
        }
        const onnx_slot *read = node->reads.at[node->visited++ - 1];
        onnx_node *producer = read->graph == graph ? read->producer : NULL;
        if (!producer || producer->visited == PLACED)
            continue;
        if (producer->visited > 0)
            return INCONSISTENT("it is cyclic: the value '%s' depends on itself", read->name);
        producer->visited = 1;
        stack[depth++] = producer;
    }
    return true;
}

static bool sort_nodes(gpuc_onnx *model, onnx_graph *graph, onnx_node *first, size_t count) {
    onnx_node **stack = memory_allocate(count + 1, sizeof *stack);
    bool sorted = stack && (graph->nodes = arena_allocate(&model->memory, count, sizeof *graph->nodes));
    for (onnx_node *node = first; sorted && node; node = node->next)
        sorted = list_reads(model, node);
    for (onnx_node *node = first; sorted && node; node = node->next)
        sorted = node->visited == PLACED || place(graph, node, stack);
    memory_free(stack);
    return sorted;
}

// ---- Lifetimes

static void keep_until(const onnx_graph *graph, onnx_slots slots, size_t dies) {
    for (size_t i = 0; i < slots.count; i++)
        if (slots.at[i]->graph == graph && slots.at[i]->dies < dies)
            slots.at[i]->dies = dies;
}

static bool is_needed(const onnx_node *node) {
    for (size_t i = 0; i < node->outputs.count; i++)
        if (onnx_wants_output(node, i))
            return true;
    return false;
}

static void drop_unneeded(onnx_graph *graph) {
    keep_until(graph, graph->outputs, SIZE_MAX);
    for (size_t i = graph->node_count; i-- > 0;)
        if (is_needed(graph->nodes[i]))
            keep_until(graph, graph->nodes[i]->reads, 1);
    size_t kept = 0;
    for (size_t i = 0; i < graph->node_count; i++)
        if (is_needed(graph->nodes[i]))
            graph->nodes[kept++] = graph->nodes[i];
    graph->node_count = kept;
}

static void find_lifetimes(const onnx_graph *graph) {
    for (size_t i = 0; i < graph->node_count; i++) {
        const onnx_node *node = graph->nodes[i];
        keep_until(graph, node->reads, i + 1);
        for (size_t k = 0; k < node->outputs.count; k++)
            if (node->outputs.at[k])
                node->outputs.at[k]->born = i + 1;
    }
}

// Lists what is read from node `start` on and `chosen` accepts, each once. It only counts if the list has no room yet.
typedef bool slot_filter(const onnx_slot *slot, const onnx_graph *graph, size_t start);

static void gather(gpuc_onnx *model, const onnx_graph *graph, size_t start, slot_filter *chosen, onnx_slots *list) {
    uint64_t mark = ++model->marks;
    list->count = 0;
    for (size_t i = start; i <= graph->node_count; i++) {
        onnx_slots reads = i < graph->node_count ? graph->nodes[i]->reads : graph->outputs;
        for (size_t k = 0; k < reads.count; k++) {
            if (reads.at[k]->mark == mark || !chosen(reads.at[k], graph, start))
                continue;
            reads.at[k]->mark = mark;
            if (list->at)
                list->at[list->count] = reads.at[k];
            list->count++;
        }
    }
}

static bool list_slots(gpuc_onnx *model, const onnx_graph *graph, size_t start, slot_filter *chosen, onnx_slots *list) {
    *list = (onnx_slots){0};
    gather(model, graph, start, chosen, list);
    if (!(list->at = arena_allocate(&model->memory, list->count, sizeof *list->at)))
        return false;
    gather(model, graph, start, chosen, list);
    return true;
}

static bool is_captured(const onnx_slot *slot, const onnx_graph *graph, size_t start) {
    (void)start;
    return slot->graph != graph;
}

static bool is_live(const onnx_slot *slot, const onnx_graph *graph, size_t start) {
    return !onnx_slot_is_fixed(slot) && (slot->graph != graph || slot->born <= start);
}

bool onnx_find_live_slots(gpuc_onnx *model, const onnx_graph *graph, size_t start, onnx_slots *live) {
    return list_slots(model, graph, start, is_live, live);
}

bool onnx_order(gpuc_onnx *model, onnx_graph *graph, onnx_node *first, size_t count) {
    if (!sort_nodes(model, graph, first, count))
        return false;
    drop_unneeded(graph);
    find_lifetimes(graph);
    return list_slots(model, graph, 0, is_captured, &graph->captures);
}

// ---- What the host needs

static bool is_wanted(onnx_slots slots, size_t index) {
    return index < slots.count && slots.at[index] && slots.at[index]->host_need != HOST_NEVER;
}

static void want(onnx_slots slots, size_t index, onnx_host_need need) {
    if (index < slots.count && slots.at[index] && slots.at[index]->host_need < need)
        slots.at[index]->host_need = need;
}

static void trace_needs_back(const onnx_graph *graph);

// A Loop's body gives its condition first, and has two inputs before the values that it carries.
static void trace_needs_through(const onnx_node *node, const onnx_graph *body) {
    size_t shift = node->run == onnx_run_loop;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (is_wanted(node->outputs, i))
            want(body->outputs, i + shift, HOST_MAY_FOLD);
    if (node->run == onnx_run_loop)
        want(body->outputs, 0, HOST_MAY_FOLD);
    trace_needs_back(body);
    for (size_t i = shift; i < body->inputs.count; i++) {
        if (!is_wanted(body->inputs, i))
            continue;
        want(node->inputs, i, HOST_MAY_FOLD);
        want(body->outputs, i - shift, HOST_MAY_FOLD);
    }
}

static void trace_needs_back(const onnx_graph *graph) {
    for (size_t place = graph->node_count; place-- > 0;) {
        const onnx_node *node = graph->nodes[place];
        for (size_t i = 0; i < node->inputs.count; i++) {
            if (i < 32 && (node->row->host & HOST(i)))
                want(node->inputs, i, HOST_NEEDS);
            else if (node->fold && is_wanted(node->outputs, 0))
                want(node->inputs, i, HOST_MAY_FOLD);
        }
        for (size_t i = 0; i < node->attribute_count; i++)
            if (node->attributes[i].graph)
                trace_needs_through(node, node->attributes[i].graph);
    }
}

// A need travels once around a loop in each pass. One that is missed costs only a wait for the device.
void onnx_find_host_needs(gpuc_onnx *model) {
    for (int pass = 0; pass < 3; pass++)
        trace_needs_back(model->main);
}
