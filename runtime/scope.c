#include "runtime/scope.h"

#include "runtime/tensor.h"
#include "support/memory.h"

// ---- The lists

static void link_tensor(gpuc_tensor *tensor, size_t depth) {
    struct open_scope *owner = &tensor->context->scopes.open[depth];
    tensor->place = (scope_place){.depth = depth, .older = owner->newest};
    if (owner->newest)
        owner->newest->place.newer = tensor;
    owner->newest = tensor;
}

void scope_disown(gpuc_tensor *tensor) {
    scope_place place = tensor->place;
    if (place.older)
        place.older->place.newer = place.newer;
    if (place.newer)
        place.newer->place.older = place.older;
    else
        tensor->context->scopes.open[place.depth].newest = place.older;
}

void scope_adopt(gpuc_tensor *tensor) {
    link_tensor(tensor, tensor->context->scopes.count - 1);
}

void scope_move(gpuc_tensor *tensor, size_t depth) {
    scope_disown(tensor);
    link_tensor(tensor, depth);
}

// ---- The stack

static bool push_scope(scope_stack *scopes) {
    struct open_scope *open = memory_with_room(scopes->open, scopes->count, &scopes->capacity, sizeof *open);
    if (!open)
        return false;
    scopes->open = open;
    open[scopes->count++] = (struct open_scope){.id = scopes->next_id++};
    return true;
}

// An owner lets a tensor go. One that is retained or lent passes to the caller.
static void let_go(gpuc_tensor *tensor) {
    if (tensor && (tensor->retains > 0 || tensor->is_lent))
        scope_move(tensor, SCOPE_OF_CALLER);
    gpuc_release(tensor);
}

static void pop_scopes(scope_stack *scopes, size_t remaining) {
    for (; scopes->count > remaining; scopes->count--)
        while (scopes->open[scopes->count - 1].newest)
            let_go(scopes->open[scopes->count - 1].newest);
}

gpuc_status scopes_open(scope_stack *scopes) {
    return push_scope(scopes) ? GPUC_OK : GPUC_ERROR_OUT_OF_MEMORY;
}

void scopes_close(scope_stack *scopes) {
    pop_scopes(scopes, 0);
    memory_free(scopes->open);
}

// ---- The public functions

// A scope that could not begin owns nothing, so what is made in it lives longer than it would have, and never less.
gpuc_scope gpuc_scope_begin(gpuc_context *context) {
    if (!context || !push_scope(&context->scopes))
        return (gpuc_scope){0};
    return (gpuc_scope){context, context->scopes.next_id - 1};
}

void gpuc_scope_end(gpuc_scope scope) {
    if (!scope.context)
        return;
    scope_stack *scopes = &scope.context->scopes;
    size_t depth = scopes->count - 1;
    while (scopes->open[depth].id > scope.id)
        depth--;
    if (depth != SCOPE_OF_CALLER && scopes->open[depth].id == scope.id)
        pop_scopes(scopes, depth);
}

gpuc_tensor *gpuc_keep(gpuc_tensor *tensor) {
    if (!tensor)
        fail_propagated();
    else if (tensor->place.depth != SCOPE_OF_CALLER)
        scope_move(tensor, tensor->place.depth - 1);
    return tensor;
}

gpuc_tensor *gpuc_retain(gpuc_tensor *tensor) {
    if (!tensor)
        fail_propagated();
    else if (tensor != GPUC_NONE)
        tensor->retains++;
    return tensor;
}

gpuc_status gpuc_assign(gpuc_tensor **state, gpuc_tensor *next) {
    if (!next)
        return fail_propagated();
    if (!state)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_assign needs the address of a tensor, but was given NULL");
    gpuc_tensor *old = *state;
    if (old == next)
        return GPUC_OK;
    if (!old || old == GPUC_NONE || next == GPUC_NONE)
        gpuc_keep(next);
    else if (old->context == next->context)
        scope_move(next, old->place.depth);
    else
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the state and its next value belong to different contexts");
    let_go(old);
    *state = next;
    return GPUC_OK;
}
