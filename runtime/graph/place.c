// Gives each buffer that the steps use its memory. Temporaries share one arena: the largest is placed first, and each
// goes to the lowest offset at which it meets none whose life overlaps its own. That takes time as the square of their
// number, so in a very long graph the smaller ones take turns in rooms above the others.
#include "runtime/graph/graph.h"
#include "support/memory.h"

#include <stdlib.h>

// A processor confuses addresses that agree in their low 12 bits, so large neighbours are kept out of step.
enum {
    SMALLEST_STAGGERED = 32 << 10,
    STAGGER_BYTES = 3 * DEVICE_OFFSET_STEP,
};

enum {
    MOST_FITTED = 2048, // which take a few milliseconds
    SIZE_CLASSES = 64,
};

typedef struct tenant {
    int first, last; // the steps that use it; `last` is negative if none does
    uint64_t size, offset;
    struct tenant *next; // the next higher that has been fitted, or the next whose room is vacant
} tenant;

static void find_lifetimes(const gpuc_graph *graph, tenant *tenants) {
    for (int i = 0; i < graph->traced.buffer_count; i++) {
        uint64_t bytes = device_binding_size(graph->traced.buffers[i].bytes);
        uint64_t rounded = (bytes + DEVICE_OFFSET_STEP - 1) / DEVICE_OFFSET_STEP * DEVICE_OFFSET_STEP;
        tenants[i] = (tenant){.last = -1, .size = rounded + (bytes < SMALLEST_STAGGERED ? 0 : STAGGER_BYTES)};
    }
    for (int number = 0; number < graph->step_count; number++) {
        const graph_step *step = &graph->steps[number];
        for (uint32_t i = 0; i < step->code->buffer_count; i++) {
            if (step->buffers[i] == NO_BUFFER)
                continue;
            tenant *user = &tenants[step->buffers[i]];
            user->first = user->last < 0 ? number : user->first;
            user->last = number;
        }
    }
}

// ---- The arena

static int compare_sizes(const void *left, const void *right) {
    const tenant *a = *(tenant *const *)left;
    const tenant *b = *(tenant *const *)right;
    return a->size != b->size ? (a->size < b->size ? 1 : -1) : (a > b) - (a < b);
}

static void move_in(tenant **lowest, tenant *added) {
    for (const tenant *other = *lowest; other && other->offset < added->offset + added->size; other = other->next)
        if (other->first <= added->last && added->first <= other->last && other->offset + other->size > added->offset)
            added->offset = other->offset + other->size;
    tenant **link = lowest;
    while (*link && (*link)->offset < added->offset)
        link = &(*link)->next;
    added->next = *link;
    *link = added;
}

// Gives the end of the highest.
static uint64_t fit_together(tenant **order, size_t count) {
    tenant *lowest = NULL;
    uint64_t end = 0;
    for (size_t i = 0; i < count; i++) {
        move_in(&lowest, order[i]);
        if (order[i]->offset + order[i]->size > end)
            end = order[i]->offset + order[i]->size;
    }
    return end;
}

// Tenants whose sizes have the same highest bit have rooms of one size.
typedef struct size_class {
    uint64_t room_bytes;
    tenant *departed;
} size_class;

static size_class *class_of(size_class *classes, const tenant *member) {
    for (uint64_t size = member->size; size > 1; size /= 2)
        classes++;
    return classes;
}

static int compare_arrivals(const void *left, const void *right) {
    const tenant *a = *(tenant *const *)left;
    const tenant *b = *(tenant *const *)right;
    return a->first != b->first ? a->first - b->first : (a > b) - (a < b);
}

static int compare_departures(const void *left, const void *right) {
    const tenant *a = *(tenant *const *)left;
    const tenant *b = *(tenant *const *)right;
    return a->last != b->last ? a->last - b->last : (a > b) - (a < b);
}

// Each takes a room that another has left, or else a new one at `end`. Gives the new end.
static uint64_t lodge_in_turn(tenant **arriving, tenant **leaving, size_t count, uint64_t end) {
    size_class classes[SIZE_CLASSES] = {0};
    for (size_t i = 0; i < count; i++) {
        size_class *own = class_of(classes, arriving[i]);
        own->room_bytes = arriving[i]->size > own->room_bytes ? arriving[i]->size : own->room_bytes;
        leaving[i] = arriving[i];
    }
    qsort(arriving, count, sizeof(tenant *), compare_arrivals);
    qsort(leaving, count, sizeof(tenant *), compare_departures);
    for (size_t i = 0; i < count; i++) {
        for (; (*leaving)->last < arriving[i]->first; leaving++) {
            size_class *vacant = class_of(classes, *leaving);
            (*leaving)->next = vacant->departed;
            vacant->departed = *leaving;
        }
        size_class *own = class_of(classes, arriving[i]);
        arriving[i]->offset = own->departed ? own->departed->offset : end;
        if (own->departed)
            own->departed = own->departed->next;
        else
            end += own->room_bytes;
    }
    return end;
}

static gpuc_status make_arena(gpuc_graph *graph, tenant *tenants) {
    tenant **order = memory_allocate(2 * (size_t)graph->traced.buffer_count, sizeof(tenant *));
    if (!order)
        return GPUC_ERROR_OUT_OF_MEMORY;
    size_t count = 0;
    for (int i = 0; i < graph->traced.buffer_count; i++)
        if (graph->traced.buffers[i].role == BUFFER_TEMPORARY && tenants[i].last >= 0)
            order[count++] = &tenants[i];
    qsort(order, count, sizeof(tenant *), compare_sizes);
    size_t fitted = count < MOST_FITTED ? count : MOST_FITTED;
    graph->stats.arena_bytes =
        lodge_in_turn(order + fitted, order + count, count - fitted, fit_together(order, fitted));
    memory_free(order);
    graph->arena = storage_allocate(graph->context, NULL, graph->stats.arena_bytes);
    return graph->arena ? GPUC_OK : fail_propagated();
}

// ---- Inputs and outputs

static gpuc_status allocate_ports(gpuc_graph *graph, const tenant *tenants) {
    for (int i = 0; i < graph->traced.buffer_count; i++) {
        graph_buffer *buffer = &graph->traced.buffers[i];
        if (buffer->role != BUFFER_OUTPUT && (buffer->role != BUFFER_INPUT || tenants[i].last < 0))
            continue;
        buffer->storage = storage_allocate(graph->context, NULL, buffer->bytes);
        if (!buffer->storage)
            return fail_propagated();
        if (buffer->role == BUFFER_OUTPUT) {
            buffer->storage->pins++;
            buffer->storage->made_in = 0;
            buffer->storage->outcome = outcome_hold(graph->context->faults.unwritten);
        }
    }
    for (const graph_output *output = graph->outputs; output; output = output->next) {
        tensor_release_storage(output->tensor);
        output->tensor->storage = graph->traced.buffers[output->buffer].storage;
        output->tensor->storage->references++;
    }
    return GPUC_OK;
}

static gpuc_status note_use(gpuc_graph *graph, int buffer, device_binding *binding) {
    graph_input *input = graph->inputs;
    while (input->buffer != buffer)
        input = input->next;
    input_use *use = recording_allocate(&graph->traced, 1, sizeof *use);
    if (!use)
        return GPUC_ERROR_OUT_OF_MEMORY;
    *use = (input_use){binding, input->uses};
    input->uses = use;
    return GPUC_OK;
}

static gpuc_status bind_step(gpuc_graph *graph, const graph_step *step, const tenant *tenants) {
    for (uint32_t i = 0; i < step->code->buffer_count; i++) {
        if (step->buffers[i] == NO_BUFFER)
            continue;
        const graph_buffer *buffer = &graph->traced.buffers[step->buffers[i]];
        step->bindings[i].buffer = (buffer->role == BUFFER_TEMPORARY ? graph->arena : buffer->storage)->buffer;
        step->bindings[i].offset = tenants[step->buffers[i]].offset;
        if (buffer->role == BUFFER_INPUT && note_use(graph, step->buffers[i], &step->bindings[i]) != GPUC_OK)
            return fail_propagated();
    }
    return GPUC_OK;
}

gpuc_status place_buffers(gpuc_graph *graph) {
    tenant *tenants = memory_allocate((size_t)graph->traced.buffer_count, sizeof *tenants);
    if (!tenants)
        return GPUC_ERROR_OUT_OF_MEMORY;
    find_lifetimes(graph, tenants);
    gpuc_status status = make_arena(graph, tenants);
    if (status == GPUC_OK)
        status = allocate_ports(graph, tenants);
    for (int i = 0; i < graph->step_count && status == GPUC_OK; i++)
        status = bind_step(graph, &graph->steps[i], tenants);
    memory_free(tenants);
    return status;
}
