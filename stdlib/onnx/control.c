// If, Loop and Scan. Where the host knows the way, a trace takes in the branch or the unrolled trips. Otherwise the
// node is blocked, and runs outside any trace, with stages of its own for its subgraph.
#include "runtime/context.h"
#include "stdlib/onnx/model.h"
#include "stdlib/shapes.h"

#include <inttypes.h>

// Past this many nodes from loops in one trace, replaying a body's graph for each trip is the better way.
enum {
    MAX_UNROLLED_NODES = 1024
};

static const onnx_graph *subgraph(const onnx_node *node, const char *name, size_t inputs, size_t outputs) {
    const onnx_graph *graph = onnx_find_attribute(node, name)->graph;
    if (!graph)
        fail(GPUC_ERROR_FILE_FORMAT, "the attribute '%s' must be a graph", name);
    else if (graph->inputs.count != inputs || graph->outputs.count != outputs)
        fail(GPUC_ERROR_FILE_FORMAT, "its %s has %zu inputs and %zu outputs, but must have %zu and %zu", name,
             graph->inputs.count, graph->outputs.count, inputs, outputs);
    else
        return graph;
    return NULL;
}

static bool give_output(const onnx_node *node, size_t index, const onnx_value *value) {
    return !onnx_wants_output(node, index) || onnx_value_copy(&node->outputs.at[index]->value, value);
}

static onnx_outcome read_condition(onnx_value *condition, bool *holds) {
    if (onnx_value_count(condition) != 1)
        return onnx_done_if(REJECT(GPUC_ERROR_INVALID_SHAPE, "its condition is %s, but must be one value",
                                   shape_text(condition->shape).chars));
    onnx_outcome outcome = onnx_value_fetch(condition);
    *holds = outcome == ONNX_DONE && scalar_convert(*condition->numbers, condition->dtype, GPUC_BOOL).integer;
    return outcome;
}

// ---- If

onnx_outcome onnx_run_if(onnx_node *node) {
    bool holds = false;
    if (read_condition(onnx_input_value(node, 0), &holds) != ONNX_DONE)
        return ONNX_FAILED;
    const onnx_graph *branch = subgraph(node, holds ? "then_branch" : "else_branch", 0, node->outputs.count);
    if (!branch)
        return ONNX_FAILED;
    onnx_outcome outcome = onnx_evaluate(node->model, branch);
    for (size_t i = 0; outcome == ONNX_DONE && i < branch->outputs.count; i++)
        outcome = onnx_done_if(give_output(node, i, onnx_slot_value(branch->outputs.at[i])));
    onnx_clear_slots(branch, 0);
    return outcome;
}

// ---- What Loop and Scan share

// A body's first outputs are carried into its next trip, and the rest are stacked.
typedef struct loop {
    onnx_node *node;
    const onnx_graph *body;
    size_t first_input; // of the body, that is carried
    size_t carried_count, stacked_count;
    onnx_value *carried;
    gpuc_tensor **stacked; // a row of `capacity` for each output, which the node's scope owns
    size_t trips, capacity;
} loop;

static bool loop_begin(loop *state, onnx_node *node, const onnx_graph *body, size_t first_input, size_t carried) {
    *state = (loop){node, body, first_input, carried, .stacked_count = body->outputs.count - carried};
    return (state->carried = memory_allocate(carried + 1, sizeof *state->carried)) != NULL;
}

static void loop_end(loop *state) {
    for (size_t i = 0; state->carried && i < state->carried_count; i++)
        onnx_value_clear(&state->carried[i]);
    memory_free(state->carried);
    memory_free(state->stacked);
    onnx_clear_slots(state->body, 0);
}

static bool carry_in(loop *state, size_t index, size_t input) {
    const onnx_value *value = onnx_input_value(state->node, input);
    return value ? onnx_value_copy(&state->carried[index], value) : INCONSISTENT("input %zu is missing", input);
}

static bool make_room_for_trip(loop *state) {
    if (state->trips < state->capacity || state->stacked_count == 0)
        return true;
    size_t capacity = 2 * state->capacity + 8;
    gpuc_tensor **stacked = memory_allocate(capacity, state->stacked_count * sizeof *stacked);
    for (size_t i = 0; stacked && i < state->stacked_count; i++)
        for (size_t trip = 0; trip < state->trips; trip++)
            stacked[i * capacity + trip] = state->stacked[i * state->capacity + trip];
    memory_free(state->stacked);
    state->stacked = stacked;
    state->capacity = capacity;
    return stacked != NULL;
}

// A new handle on elements that will last: the next trip overwrites the results of the body's graphs.
static gpuc_tensor *lasting(const gpuc_onnx *model, onnx_value *value) {
    gpuc_tensor *tensor = onnx_value_upload(value, model->context);
    return model->is_eager || gpuc_is_tracing(model->context) ? gpuc_reshape(tensor, value->shape) : gpuc_clone(tensor);
}

static bool take_outputs(loop *state) {
    const gpuc_onnx *model = state->node->model;
    onnx_slot *const *outputs = state->body->outputs.at;
    for (size_t i = 0; i < state->carried_count; i++) {
        onnx_value *value = onnx_slot_value(outputs[i]);
        if (!(value->numbers ? onnx_value_copy_numbers(&state->carried[i], value)
                             : onnx_value_hold(&state->carried[i], lasting(model, value))))
            return false;
    }
    for (size_t i = 0; i < state->stacked_count; i++) {
        gpuc_tensor *element = gpuc_keep(lasting(model, onnx_slot_value(outputs[state->carried_count + i])));
        if (!(state->stacked[i * state->capacity + state->trips] = element))
            return false;
    }
    return true;
}

// The body has its inputs, other than those that are carried.
static onnx_outcome make_trip(loop *state) {
    gpuc_onnx *model = state->node->model;
    if (context_check_interrupt(model->context) != GPUC_OK)
        return ONNX_FAILED;
    if (gpuc_is_tracing(model->context) && (model->unrolled_nodes += state->body->node_count + 1) > MAX_UNROLLED_NODES)
        return ONNX_BLOCKED;
    for (size_t i = 0; i < state->carried_count; i++)
        if (!onnx_value_copy(&state->body->inputs.at[state->first_input + i]->value, &state->carried[i]))
            return ONNX_FAILED;
    gpuc_scope scope = gpuc_scope_begin(model->context);
    onnx_outcome outcome = make_room_for_trip(state) ? onnx_evaluate(model, state->body) : ONNX_FAILED;
    if (outcome == ONNX_DONE)
        outcome = onnx_done_if(take_outputs(state));
    gpuc_scope_end(scope);
    onnx_clear_slots(state->body, 0);
    state->trips++;
    return outcome;
}

static bool add_stacked_axis(gpuc_shape *shape, int64_t *axis, int64_t size) {
    if (shape->rank == GPUC_MAX_RANK || *axis < -shape->rank - 1 || *axis > shape->rank)
        return REJECT(GPUC_ERROR_INVALID_SHAPE, "outputs of %s cannot be stacked along axis %" PRId64,
                      shape_text(*shape).chars, *axis);
    *axis += *axis < 0 ? shape->rank + 1 : 0;
    *shape = insert_axis(*shape, (int)*axis, size);
    return true;
}

// With no trips, only the body's declaration tells what the output is like.
static gpuc_tensor *stack_nothing(const loop *state, const gpuc_onnx_port *port, int64_t axis) {
    gpuc_shape shape = port->shape.rank < 0 ? GPUC_SHAPE() : port->shape;
    for (int i = 0; i < shape.rank; i++)
        shape.sizes[i] = shape.sizes[i] < 0 ? 0 : shape.sizes[i];
    if (!port->dtype)
        return REFUSE(GPUC_ERROR_FILE_FORMAT, "it makes no trips, and its body gives '%s' no type", port->name);
    return add_stacked_axis(&shape, &axis, 0) ? gpuc_zeros(onnx_context(state->node), port->dtype, shape) : NULL;
}

static gpuc_tensor *stack(const loop *state, size_t index, int64_t axis, bool is_reversed) {
    if (state->trips == 0)
        return stack_nothing(state, &state->body->output_ports[state->carried_count + index], axis);
    gpuc_tensor **elements = state->stacked + index * state->capacity;
    for (size_t trip = 0; trip < state->trips; trip++) {
        gpuc_shape shape = gpuc_tensor_shape(elements[trip]);
        if (!add_stacked_axis(&shape, &axis, 1))
            return NULL;
        elements[trip] = gpuc_reshape(elements[trip], shape);
    }
    for (size_t low = 0, high = state->trips - 1; is_reversed && low < high; low++, high--) {
        gpuc_tensor *first = elements[low];
        elements[low] = elements[high];
        elements[high] = first;
    }
    return gpuc_concat(elements, state->trips, (int)axis);
}

static int64_t item_or_zero(const onnx_node *node, const char *list, size_t index) {
    const onnx_attribute *found = onnx_find_attribute(node, list);
    return found && found->ints && index < found->count ? found->ints[index] : 0;
}

// The node's outputs are those of the body, but for the first `hidden`.
static bool give_outputs(const loop *state, size_t hidden) {
    onnx_node *node = state->node;
    for (size_t i = hidden; i < state->carried_count; i++)
        if (!give_output(node, i - hidden, &state->carried[i]))
            return false;
    for (size_t i = 0, output = state->carried_count - hidden; i < state->stacked_count; i++, output++)
        if (onnx_wants_output(node, output) &&
            !onnx_value_hold(&node->outputs.at[output]->value,
                             stack(state, i, item_or_zero(node, "scan_output_axes", i),
                                   item_or_zero(node, "scan_output_directions", i))))
            return false;
    return true;
}

// ---- Loop

static bool make_number(onnx_value *value, gpuc_dtype dtype, int64_t number) {
    scalar *made = onnx_value_make(value, dtype, GPUC_SHAPE());
    if (made)
        made->integer = number;
    return made != NULL;
}

// The condition is the first value that is carried. If the node is given none, it has no say.
static onnx_outcome goes_on(const loop *state, bool *answer) {
    *answer = true;
    return onnx_has_input(state->node, 1) ? read_condition(&state->carried[0], answer) : ONNX_DONE;
}

static onnx_outcome make_trips(loop *state, int64_t limit) {
    onnx_node *node = state->node;
    bool is_ready = onnx_has_input(node, 1) ? carry_in(state, 0, 1) : make_number(&state->carried[0], GPUC_BOOL, true);
    for (size_t i = 1; is_ready && i < state->carried_count; i++)
        is_ready = carry_in(state, i, i + 1);
    onnx_outcome outcome = onnx_done_if(is_ready);
    bool again = true;
    for (int64_t trip = 0; outcome == ONNX_DONE && trip < limit; trip++) {
        if ((outcome = goes_on(state, &again)) != ONNX_DONE || !again)
            break;
        outcome = make_number(&state->body->inputs.at[0]->value, GPUC_I64, trip) ? make_trip(state) : ONNX_FAILED;
    }
    return outcome == ONNX_DONE ? onnx_done_if(give_outputs(state, 1)) : outcome;
}

onnx_outcome onnx_run_loop(onnx_node *node) {
    size_t carried = node->inputs.count > 2 ? node->inputs.count - 1 : 1;
    int64_t limit = onnx_input_int(node, 0, INT64_MAX);
    if (!onnx_end_accesses(node->model))
        return ONNX_FAILED;
    if (!onnx_has_input(node, 0) && !onnx_has_input(node, 1))
        return onnx_done_if(INCONSISTENT("it has neither a trip count nor a condition, so it would never end"));
    if (node->outputs.count + 1 < carried)
        return onnx_done_if(INCONSISTENT("it has fewer outputs than it carries values"));
    const onnx_graph *body = subgraph(node, "body", carried + 1, node->outputs.count + 1);
    if (!body)
        return ONNX_FAILED;
    loop state;
    onnx_outcome outcome = loop_begin(&state, node, body, 1, carried) ? make_trips(&state, limit) : ONNX_FAILED;
    loop_end(&state);
    return outcome;
}

// ---- Scan

// The axis along which the node scans its `index`th sequence, or -1.
static int scanned_axis(const loop *state, size_t index) {
    gpuc_shape shape = onnx_input_shape(state->node, state->carried_count + index);
    int64_t axis = item_or_zero(state->node, "scan_input_axes", index);
    if (axis >= -shape.rank && axis < shape.rank)
        return (int)(axis < 0 ? axis + shape.rank : axis);
    fail(GPUC_ERROR_INVALID_SHAPE, "an input of %s has no axis %" PRId64 " to scan", shape_text(shape).chars, axis);
    return -1;
}

static bool find_length(const loop *state, size_t sequences, int64_t *length) {
    for (size_t i = 0; i < sequences; i++) {
        int axis = scanned_axis(state, i);
        if (axis < 0)
            return false;
        int64_t size = onnx_input_shape(state->node, state->carried_count + i).sizes[axis];
        if (i > 0 && size != *length)
            return REJECT(GPUC_ERROR_INVALID_SHAPE, "it scans inputs of lengths %" PRId64 " and %" PRId64, *length,
                          size);
        *length = size;
    }
    return true;
}

static bool give_element(const loop *state, size_t index, int64_t length) {
    size_t input = state->carried_count + index;
    onnx_value *sequence = onnx_input_value(state->node, input);
    int axis = scanned_axis(state, index);
    int64_t trip = (int64_t)state->trips;
    int64_t place = item_or_zero(state->node, "scan_input_directions", index) ? length - 1 - trip : trip;
    gpuc_shape shape = sequence->shape;
    shape.rank--;
    for (int i = axis; i < shape.rank; i++)
        shape.sizes[i] = shape.sizes[i + 1];
    gpuc_context *context = onnx_context(state->node);
    gpuc_scope scope = gpuc_scope_begin(context);
    gpuc_tensor *element = gpuc_slice_axis(onnx_value_upload(sequence, context), axis, place, place + 1);
    bool is_given = onnx_value_hold(&state->body->inputs.at[input]->value, gpuc_reshape(element, shape));
    gpuc_scope_end(scope);
    return is_given;
}

static onnx_outcome scan(loop *state, size_t sequences) {
    int64_t length = 0;
    bool is_ready = find_length(state, sequences, &length);
    for (size_t i = 0; is_ready && i < state->carried_count; i++)
        is_ready = carry_in(state, i, i);
    onnx_outcome outcome = onnx_done_if(is_ready);
    for (int64_t trip = 0; outcome == ONNX_DONE && trip < length; trip++) {
        for (size_t i = 0; is_ready && i < sequences; i++)
            is_ready = give_element(state, i, length);
        outcome = is_ready ? make_trip(state) : ONNX_FAILED;
    }
    return outcome == ONNX_DONE ? onnx_done_if(give_outputs(state, 0)) : outcome;
}

onnx_outcome onnx_run_scan(onnx_node *node) {
    static const char *const lists[] = {"scan_input_axes", "scan_input_directions", "scan_output_axes",
                                        "scan_output_directions"};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        onnx_int_list(node, lists[i]); // which checks its type
    int64_t sequences = onnx_int(node, "num_scan_inputs", 0);
    if (!onnx_end_accesses(node->model))
        return ONNX_FAILED;
    size_t carried = node->inputs.count - (size_t)sequences;
    if (sequences < 1 || (size_t)sequences > node->inputs.count || carried > node->outputs.count)
        return onnx_done_if(
            INCONSISTENT("num_scan_inputs is %" PRId64 ", which does not fit its inputs and outputs", sequences));
    const onnx_graph *body = subgraph(node, "body", node->inputs.count, node->outputs.count);
    if (!body)
        return ONNX_FAILED;
    loop state;
    onnx_outcome outcome = loop_begin(&state, node, body, 0, carried) ? scan(&state, (size_t)sequences) : ONNX_FAILED;
    loop_end(&state);
    return outcome;
}
