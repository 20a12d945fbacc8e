// Builds the one launch of a fused call, by copying each member's body to where its value is wanted.
//
//   threads (y, x) { yield for k { a[y, k] * b[k, x] } }     threads (i) { yield max(product[i] + other[i], 0) }
//   =>
//   threads (y, x) { p = for k { a[y, k] * b[k, x] }; yield max(p + other[y, x], 0) }
//
// A member yields a value that is already rounded to its result's type, so nothing is gained or lost by not storing it.
#include "compiler/fuse/fuse.h"
#include "compiler/fuse/sums.h"
#include "compiler/ir/copy.h"

// One copy of a member's body. An inlined member's thread is in range only where the guard holds.
typedef struct evaluation {
    struct inliner *owner;
    const lowered_member *member;
    const index_sum *thread; // by axis
    ir_list indexes;         // the same
    ir_node *guard, *value;
    const ir_region *region;
} evaluation;

typedef struct inliner {
    ir_program *program;
    const lowered_member *members;
    gpuc_shape shape; // of the leader
    ir_list thread;
    LIST(evaluation) evaluations;
} inliner;

static ir_node *evaluate(inliner *self, const lowered_member *member, index_sum element, ir_node *guard);

static bool are_same(ir_list a, ir_list b) {
    for (int i = 0; i < a.count && a.count == b.count; i++)
        if (a.items[i] != b.items[i])
            return false;
    return a.count == b.count;
}

// ---- Loads of another member's result

static index_sum element_loaded(ir_copier *copier, const ir_node *load) {
    const evaluation *self = copier->state;
    const ir_array *view = load->array;
    ir_list indexes = ir_access_indexes(load);
    index_sum element = {.offset = view->offset->value.integer};
    for (int axis = 0; axis < indexes.count; axis++) {
        ir_node *index = indexes.items[axis];
        int64_t stride = view->strides.items[axis]->value.integer;
        if (index->op == IR_INDEX && index->region->owner == self->member->launch)
            sum_add_sum(copier->program, &element, &self->thread[index->number], stride);
        else
            sum_add_term(copier->program, &element, ir_copy_of(copier, index), view->sizes.items[axis]->value.integer,
                         stride);
    }
    return element;
}

static ir_node *value_in_step(const inliner *self, const lowered_member *member) {
    for (int i = 0; i < self->evaluations.count; i++)
        if (self->evaluations.items[i].member == member)
            return self->evaluations.items[i].value;
    UNREACHABLE(self->program->job);
}

static ir_node *load_from_member(ir_copier *copier, const ir_node *load) {
    ir_program *program = copier->program;
    const evaluation *self = copier->state;
    const lowered_member *producer = &self->owner->members[self->member->given->links[load->array->input].member];
    ir_node *guard = ir_copy_of(copier, ir_operand(load, 0));
    ir_node *value = producer->given->is_in_step ? value_in_step(self->owner, producer)
                                                 : evaluate(self->owner, producer, element_loaded(copier, load),
                                                            ir_binary(program, IR_AND, guard, self->guard));
    return ir_select(program, guard, ir_convert(program, load->type, value), ir_number(program, load->type, 0));
}

// ---- Loads of an input

// The elements of `original` that the fused threads read, as an array with an axis for each of theirs.
static ir_array *view_for_threads(const inliner *self, const ir_array *original, const int64_t *strides,
                                  ir_node *offset) {
    ir_program *program = self->program;
    ir_list sizes = ir_new_list(program, self->shape.rank), steps = ir_new_list(program, self->shape.rank);
    for (int axis = 0; axis < self->shape.rank; axis++) {
        sizes.items[axis] = ir_int(program, strides[axis] != 0 ? self->shape.sizes[axis] : 1);
        steps.items[axis] = ir_int(program, strides[axis]);
    }
    for (int i = 0; i < program->arrays.count; i++) {
        ir_array *array = program->arrays.items[i];
        if (array->kind == ARRAY_INPUT && array->input == original->input && array->offset == offset &&
            are_same(array->sizes, sizes) && are_same(array->strides, steps))
            return array;
    }
    ir_array *view = ir_new_array(program, ARRAY_INPUT, original->name, original->dtype, sizes);
    view->strides = steps;
    view->offset = offset;
    view->input = original->input;
    return view;
}

// Guards the host values in a member's index, which its description has taken for constants.
static void pin_index(ir_program *program, const ir_node *index) {
    if (ir_on_host(index))
        ir_decide_value(program, index->baked);
    for (int i = 0; !ir_on_host(index) && i < index->operands.count; i++)
        pin_index(program, ir_operand(index, i));
}

// All that decides where the load falls, but for the tensor's offset, which often changes from call to call.
static void pin_load(ir_program *program, const ir_node *load) {
    ir_list indexes = ir_access_indexes(load);
    for (int axis = 0; axis < indexes.count; axis++) {
        pin_index(program, indexes.items[axis]);
        pin_index(program, load->array->sizes.items[axis]);
        pin_index(program, load->array->strides.items[axis]);
    }
}

// Indexed by the leader's own axes, it hides from the scheduler neither which of them it ignores nor which lie as one.
static ir_node *load_in_step(const evaluation *self, const ir_node *load, const ir_array *array) {
    const inliner *owner = self->owner;
    ir_program *program = owner->program;
    const fusion_member *given = self->member->given;
    int input = load->array->input;
    const input_traits *traits = input < DESCRIBED_INPUTS ? &self->member->description.traits.inputs[input] : NULL;
    int64_t strides[GPUC_MAX_RANK];
    if (!given->is_in_step || are_same(self->indexes, owner->thread) || array->packing.format || !traits ||
        !traits->follows_threads || !digits_map_strides(&traits->places, &owner->shape, given->strides, strides))
        return NULL;
    pin_load(program, load);
    ir_node *offset = ir_with(program, IR_ADD, array->offset, traits->places.offset - array->offset->value.integer);
    ir_list indexes = ir_new_list(program, owner->shape.rank);
    for (int axis = 0; axis < indexes.count; axis++)
        indexes.items[axis] = strides[axis] != 0 ? owner->thread.items[axis] : ir_int(program, 0);
    return ir_load(program, view_for_threads(owner, array, strides, offset), load->type, ir_bool(program, true),
                   indexes);
}

// ---- Members

static bool rewrite(ir_copier *copier, ir_node *node) {
    const evaluation *self = copier->state;
    ir_node moved = *node;
    moved.at = copier->program->at = fused_position(self->member, node->at);
    moved.number += node->op == IR_FAULT ? self->member->sites_before : 0;
    moved.array = node->array ? self->member->arrays[node->array->id] : NULL;
    ir_node *loaded = NULL;
    if (node->array && node->array->kind == ARRAY_INPUT)
        loaded = moved.array ? load_in_step(self, node, moved.array) : load_from_member(copier, node);
    if (loaded)
        ir_map(copier, node, loaded);
    else if (node->op == IR_LOAD)
        ir_copy_access_if(copier, &moved, self->guard);
    else
        ir_copy_as_is(copier, &moved);
    return true;
}

// Without the search for an earlier copy, each diamond of inlined members would double the time that this takes.
static ir_node *evaluate(inliner *self, const lowered_member *member, index_sum element, ir_node *guard) {
    ir_program *program = self->program;
    const gpuc_shape *shape = &member->description.results[0].shape;
    evaluation made = {
        self, member,          sum_unflatten(program, element, shape), ir_new_list(program, shape->rank), guard,
        NULL, program->current};
    for (int axis = 0; axis < shape->rank; axis++)
        made.indexes.items[axis] = sum_value(program, &made.thread[axis]);
    for (int i = 0; i < self->evaluations.count; i++) {
        const evaluation *earlier = &self->evaluations.items[i];
        if (earlier->member == member && earlier->guard == guard && earlier->region->is_open &&
            are_same(earlier->indexes, made.indexes))
            return earlier->value;
    }
    ir_copier copier = ir_new_copier(program, member->launch, rewrite, &made);
    ir_map_list(&copier, member->launch->control->indexes, made.indexes);
    made.value = ir_copy_region(&copier, ir_body(member->launch)).items[0];
    PUSH(program->job, self->evaluations, made);
    return made.value;
}

static ir_node *run_in_step(inliner *self, const lowered_member *member) {
    index_sum element = {0};
    for (int axis = 0; axis < self->shape.rank; axis++)
        sum_add_term(self->program, &element, self->thread.items[axis], self->shape.sizes[axis],
                     member->given->strides[axis]);
    return evaluate(self, member, element, ir_bool(self->program, true));
}

// ---- The launch

static void add_result(ir_program *program, const kernel_call *call, ir_list sizes) {
    const call_signature *signature = &call->signature;
    int number = program->results.count;
    ir_array *result = ir_new_array(program, ARRAY_RESULT, "result", signature->destinations[number].dtype, sizes);
    int slot = slots_before(signature->inputs, signature->input_count) + slots_before(signature->destinations, number) +
               sizes.count;
    for (int axis = 0; axis < sizes.count; axis++, slot++)
        result->strides.items[axis] = ir_slot(program, GPUC_I32, slot, call->slots[slot]);
    result->offset = ir_slot(program, GPUC_I32, slot, call->slots[slot]);
    result->input = number;
    PUSH(program->job, program->results, result);
}

ir_program *lower_fused(compile_job *job, const target *limits, const module *prelude, const parsed_source *source,
                        const kernel_call *call) {
    const fusion *fused = source->fused;
    ir_program *program = ir_new_program(job, limits, fused->name, (position){0});
    inliner self = {.program = program, .members = lower_members(program, prelude, fused, call)};
    const lowered_member *leader = &self.members[fused->leader];
    program->at = program->kernel_at = fused_position(leader, leader->launch->at);
    program->threads = leader->threads;
    ir_copier host = ir_new_copier(program, leader->launch, NULL, NULL);
    ir_node *launch = ir_open_parallel(program, TAG_THREADS, ir_copies_of(&host, leader->launch->operands));
    self.shape = leader->description.results[0].shape;
    self.thread = ir_indexes(program, launch);
    for (int i = 0; i < fused->member_count; i++) {
        const lowered_member *member = &self.members[i];
        ir_node *value = member->given->is_in_step ? run_in_step(&self, member) : NULL;
        if (member->given->is_stored) {
            add_result(program, call, leader->threads);
            PUSH(job, ir_body(launch)->yields, value);
        }
        if (member->given->may_fault) // its faults name its own threads
            program->threads = member->threads;
    }
    PUSH(job, program->launches, ir_close_parallel(program, launch));
    ir_verify(program, "fusion");
    return program;
}
