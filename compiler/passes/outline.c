#include "compiler/passes/outline.h"

#include "compiler/analysis/cost.h"
#include "compiler/analysis/range.h"

// ---- Planning

static ir_list with_item(ir_program *program, ir_list list, ir_node *item, bool goes_last) {
    ir_list only = ir_list_of(program, item);
    return goes_last ? ir_join(program, list, only) : ir_join(program, only, list);
}

// Axes come from the inside out. Lanes go last, so that they lie side by side.
static void add_axis(ir_program *program, outline *self, ir_node *index, ir_node *extent, bool is_lane) {
    if (depends_on(self->known, self->moved, index)) {
        self->indexes = with_item(program, self->indexes, index, is_lane);
        self->extents = with_item(program, self->extents, extent, is_lane);
    } else {
        self->repeats = cost_times(program, self->repeats, extent);
    }
}

// The new launch repeats a branch around a loop if it has all that the condition needs. It takes any other regardless.
// A load is safe anywhere, and the guards after it may rest on the range of its type, so all its values are stored.
static bool keeps_branch(const outline *self, const ir_node *branch) {
    sources condition = sources_of(self->known, ir_operand(branch, 0));
    return self->moved->control && !(condition & ~sources_of(self->known, self->moved));
}

// The extent of an axis for this loop's counter, or NULL. A load can be guarded, so for one it is enough that the loop
// has a limit, and an end that the new launch can compute.
static ir_node *counter_extent(ir_program *program, const outline *self, const ir_node *loop) {
    if (loop->op != IR_FOR || !ir_is(ir_operand(loop, FOR_START), 0) || !ir_is(ir_operand(loop, FOR_STEP), 1) ||
        ir_counter(loop)->type != GPUC_I32)
        return NULL;
    ir_node *end = ir_operand(loop, FOR_END);
    if (ir_on_host(end))
        return ir_with(program, IR_MAX, end, 0);
    bool is_guarded =
        self->moved->op == IR_LOAD && !(sources_of(self->known, end) & ~sources_of(self->known, self->moved));
    ir_node *limit = is_guarded ? range_of(program, end).high : NULL;
    return limit ? ir_convert(program, GPUC_I32, ir_with(program, IR_MAX, limit, 0)) : NULL;
}

static bool plan_outline(ir_program *program, const dependence *known, ir_node *moved, outline *self) {
    *self = (outline){.known = known, .moved = moved, .repeats = ir_number(program, GPUC_I64, 1), .state = self->state};
    bool may_run_needlessly = false;
    for (const ir_node *around = moved->region->owner; around != known->launch; around = around->region->owner) {
        if (around->op == IR_IF) {
            may_run_needlessly |= !keeps_branch(self, around);
        } else if (ir_is_parallel(around, TAG_WORKGROUP)) {
            add_axis(program, self, ir_counter(around), ir_operand(around, 0), true);
        } else if (around->op == IR_PARALLEL || depends_on(known, moved, around)) {
            return false;
        } else {
            bool uses_counter = around->op == IR_FOR && depends_on(known, moved, ir_counter(around));
            ir_node *extent = counter_extent(program, self, around);
            if (uses_counter && !extent)
                return false;
            may_run_needlessly |= !uses_counter;
            if (extent)
                add_axis(program, self, ir_counter(around), extent, false);
        }
    }
    for (int axis = known->launch->operands.count - 1; axis >= 0; axis--)
        add_axis(program, self, known->launch->control->indexes.items[axis], ir_operand(known->launch, axis), false);
    self->threads = cost_of_extents(program, self->extents);
    return !(sources_of(known, moved) & (may_run_needlessly || !moved->control ? FROM_FLAGS : FROM_MEMORY));
}

static ir_list values_of(ir_program *program, ir_node *node) {
    return node->control ? node->control->results : ir_list_of(program, node);
}

// ---- The new launch
//
// It is a copy of the old one without its effects, so pruning leaves only what the moved node needs. Nothing that is
// left uses the indexes and results that are given zeros here.

typedef struct producer {
    outline *planned;
    ir_list indexes;     // of the new launch
    ir_node *is_reached; // whether the loops around this point go as far as those
} producer;

static void map_indexes(ir_copier *copier, ir_list originals) {
    const producer *self = copier->state;
    ir_list kept = self->planned->indexes;
    ir_map_to_zeros(copier, originals);
    for (int i = 0; i < kept.count; i++)
        ir_map(copier, kept.items[i], self->indexes.items[i + (self->planned->parts != NULL)]);
}

static ir_list all_extents(ir_program *program, const outline *self) {
    return self->parts ? ir_join(program, ir_list_of(program, self->parts), self->extents) : self->extents;
}

static bool copy_load_if_reached(ir_copier *copier, ir_node *node) {
    if (node->op == IR_LOAD)
        ir_copy_access_if(copier, node, ((producer *)copier->state)->is_reached);
    return node->op == IR_LOAD;
}

static void store_values(ir_copier *copier) {
    ir_program *program = copier->program;
    const producer *self = copier->state;
    outline *planned = self->planned;
    ir_copier inner = *copier;
    inner.rewrite = copy_load_if_reached;
    if (!planned->parts)
        ir_copy_node(&inner, planned->moved);
    ir_list values = planned->parts ? planned->produce(&inner, planned, self->indexes.items[0])
                                    : ir_copies_of(&inner, values_of(program, planned->moved));
    for (int i = 0; i < values.count; i++) {
        ir_array *temporary =
            ir_new_array(program, ARRAY_TEMPORARY, planned->name, values.items[i]->type, all_extents(program, planned));
        ir_store(program, temporary, ir_bool(program, true), self->indexes, values.items[i]);
        PUSH(program->job, planned->temporaries, temporary);
    }
}

// Copies what is inside a node, once and without the node.
static void pass_through(ir_copier *copier, const ir_node *node) {
    producer *self = copier->state;
    map_indexes(copier, node->control->indexes);
    ir_map_to_zeros(copier, node->control->carried);
    if (node->op == IR_FOR && !ir_has_host_bounds(node) &&
        depends_on(self->planned->known, self->planned->moved, ir_counter(node))) {
        ir_node *is_before_end = ir_binary(copier->program, IR_LT, ir_copy_of(copier, ir_counter(node)),
                                           ir_copy_of(copier, ir_operand(node, FOR_END)));
        self->is_reached = ir_binary(copier->program, IR_AND, self->is_reached, is_before_end);
    }
    ir_copy_region(copier, ir_body(node));
    if (node->control->otherwise)
        ir_copy_region(copier, node->control->otherwise);
}

static bool rewrite_producer(ir_copier *copier, ir_node *node) {
    const outline *planned = ((producer *)copier->state)->planned;
    if (node == planned->moved)
        store_values(copier);
    else if (node->control && ir_is_inside(planned->moved, node) && !(node->op == IR_IF && keeps_branch(planned, node)))
        pass_through(copier, node);
    else if (node->op != IR_ATOMIC)
        return (ir_ops[node->op].flags & EFFECT) || node->op == IR_PARALLEL || copy_load_if_reached(copier, node);
    ir_map_to_zeros(copier, values_of(copier->program, node));
    return true;
}

static ir_node *build_producer(ir_program *program, outline *planned) {
    const ir_node *launch = planned->known->launch;
    program->at = planned->moved->at;
    ir_node *made = ir_open_parallel(program, TAG_THREADS, all_extents(program, planned));
    producer self = {planned, ir_indexes(program, made), ir_bool(program, true)};
    ir_copier copier = ir_new_copier(program, launch, rewrite_producer, &self);
    map_indexes(&copier, launch->control->indexes);
    ir_copy_region(&copier, ir_body(launch));
    return ir_close_parallel(program, made);
}

// ---- The old launch

ir_list load_outlined(ir_copier *copier, const outline *self, ir_node *part) {
    ir_program *program = copier->program;
    ir_list indexes = ir_copies_of(copier, self->indexes);
    indexes = part ? ir_join(program, ir_list_of(program, part), indexes) : indexes;
    ir_list values = ir_new_list(program, self->temporaries.count);
    for (int i = 0; i < values.count; i++) {
        ir_array *temporary = self->temporaries.items[i];
        values.items[i] = ir_load(program, temporary, temporary->dtype, ir_bool(program, true), indexes);
    }
    return values;
}

static bool rewrite_consumer(ir_copier *copier, ir_node *node) {
    const outline *planned = copier->state;
    if (node != planned->moved)
        return false;
    ir_list values = planned->parts ? planned->consume(copier, planned) : load_outlined(copier, planned, NULL);
    ir_map_list(copier, values_of(copier->program, node), values);
    return true;
}

static bool choose_node(ir_program *program, const dependence *known, outline_kind kind, outline_chooser *choose,
                        outline *planned) {
    if (kind == OUTLINE_LOOPS && ir_find_parallel(known->launch, TAG_WORKGROUP))
        return false;
    IR_WALK (node, known->launch) {
        bool is_wanted =
            kind == OUTLINE_LOOPS ? ir_is_loop(node) : node->op == IR_LOAD && node->array->kind == ARRAY_INPUT;
        if (is_wanted && plan_outline(program, known, node, planned) && choose(program, planned))
            return true;
    }
    return false;
}

void outline_each(ir_program *program, outline_kind kind, outline_chooser *choose, const void *state) {
    ir_list *launches = &program->launches;
    for (int i = 0; i < launches->count && launches->count < MOST_LAUNCHES;) {
        dependence known = find_dependence(program, launches->items[i]);
        outline planned = {.state = state};
        if (!choose_node(program, &known, kind, choose, &planned)) {
            i++;
            continue;
        }
        PUSH(program->job, *launches, NULL);
        for (int later = launches->count - 1; later > i + 1; later--)
            launches->items[later] = launches->items[later - 1];
        launches->items[i] = build_producer(program, &planned);
        launches->items[i + 1] = ir_rewrite_launch(program, known.launch, rewrite_consumer, &planned);
    }
}
