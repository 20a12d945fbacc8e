// Runs nodes one after another. Inside a trace that records their calls, and outside one it queues them.
#include "runtime/context.h"
#include "stdlib/onnx/model.h"
#include "stdlib/shapes.h"

// ---- Operators

static onnx_value *first_output(const onnx_node *node) {
    return onnx_wants_output(node, 0) ? &node->outputs.at[0]->value : NULL;
}

onnx_outcome onnx_run_shape(onnx_node *node) {
    gpuc_shape shape = onnx_input_shape(node, 0);
    int64_t start = clamp_bound(onnx_int(node, "start", 0), shape.rank, 0, shape.rank);
    int64_t end = clamp_bound(onnx_int(node, "end", shape.rank), shape.rank, 0, shape.rank);
    scalar *sizes = onnx_value_make(first_output(node), GPUC_I64, GPUC_SHAPE(end > start ? end - start : 0));
    for (int64_t axis = start; sizes && axis < end; axis++)
        sizes[axis - start].integer = shape.sizes[axis];
    return onnx_done_if(sizes);
}

onnx_outcome onnx_run_size(onnx_node *node) {
    scalar *size = onnx_value_make(first_output(node), GPUC_I64, GPUC_SHAPE());
    if (size)
        size->integer = (int64_t)onnx_value_count(onnx_input_value(node, 0));
    return onnx_done_if(size);
}

static bool can_fold(const onnx_node *node) {
    for (size_t i = 0; node->fold && i < node->inputs.count; i++) {
        const onnx_value *input = onnx_input_value(node, i);
        if (input && (!input->numbers || onnx_value_count(input) > ONNX_SMALL))
            return false;
    }
    return node->fold != NULL;
}

onnx_outcome onnx_run_mapping(onnx_node *node) {
    if (can_fold(node) && !node->fold->fold(node, node->fold->kind))
        return ONNX_FAILED;
    if (node->fold && first_output(node)->dtype)
        return ONNX_DONE;
    gpuc_tensor *result = node->row->handler(node);
    if (result)
        onnx_set_output(node, 0, result);
    return onnx_done_if(result);
}

// ---- Nodes

static onnx_outcome fetch_host_inputs(const onnx_node *node) {
    onnx_outcome outcome = ONNX_DONE;
    for (size_t i = 0; outcome == ONNX_DONE && i < node->inputs.count && i < 32; i++)
        if ((node->row->host & HOST(i)) && onnx_has_input(node, i))
            outcome = onnx_value_fetch(onnx_input_value(node, i));
    return outcome;
}

static bool has_outputs(onnx_node *node) {
    for (size_t i = 0; i < node->outputs.count; i++)
        if (onnx_wants_output(node, i) && !node->outputs.at[i]->value.dtype)
            return REJECT(GPUC_ERROR_UNSUPPORTED, "output %zu is not supported here", i);
    return true;
}

static onnx_outcome run_node(onnx_node *node) {
    gpuc_context *context = onnx_context(node);
    if (context_check_interrupt(context) != GPUC_OK)
        return ONNX_FAILED;
    if (node->is_untraced && gpuc_is_tracing(context))
        return ONNX_BLOCKED;
    gpuc_scope scope = gpuc_scope_begin(context);
    onnx_outcome outcome = fetch_host_inputs(node);
    if (outcome == ONNX_DONE)
        outcome = node->run(node);
    if (!onnx_end_accesses(node->model) || (outcome == ONNX_DONE && !has_outputs(node)))
        outcome = ONNX_FAILED;
    if (outcome == ONNX_FAILED)
        onnx_blame(node);
    gpuc_scope_end(scope);
    return outcome;
}

void onnx_clear_dead(const onnx_graph *graph, onnx_slots slots, size_t place) {
    for (size_t i = 0; i < slots.count; i++)
        if (slots.at[i]->graph == graph && slots.at[i]->dies <= place)
            onnx_value_clear(&slots.at[i]->value);
}

void onnx_clear_slots(const onnx_graph *graph, size_t from) {
    for (onnx_slot *slot = graph->slots; slot; slot = slot->next)
        if (slot->born >= from)
            onnx_value_clear(&slot->value);
}

onnx_outcome onnx_interpret(const onnx_graph *graph, size_t *place, size_t end) {
    while (*place < end) {
        onnx_node *node = graph->nodes[*place];
        onnx_outcome outcome = run_node(node);
        if (outcome != ONNX_DONE)
            return outcome;
        onnx_clear_dead(graph, node->reads, ++*place);
    }
    return ONNX_DONE;
}
