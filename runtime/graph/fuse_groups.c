// Lists what a group computes, reads and stores, and makes the one call that does it all.
#include "runtime/graph/fuse_groups.h"

#include "runtime/context.h"
#include "support/memory.h"

#include <string.h>

enum {
    MOST_INPUTS = MAX_PARAMETERS,
    SPARE_BINDINGS = 2, // for the fault record, the parameters, or a temporary of the schedule
    MOST_FUSED_SLOTS = (MOST_INPUTS + MAX_RESULTS) * (2 * GPUC_MAX_RANK + 1 + PACKING_SLOTS) + RANDOM_KEY_SLOTS,
};

int fusable_producer(const fuser *self, int call, int input) {
    const graph_call *consumer = &self->trace->calls[call];
    const graph_view *view = &consumer->inputs[input];
    int maker = input >= DESCRIBED_INPUTS || view->buffer == NO_BUFFER ? NO_CALL : self->buffers[view->buffer].maker;
    if (maker == NO_CALL)
        return NO_CALL;
    const graph_call *producer = &self->trace->calls[maker];
    const call_facts *before = &self->calls[maker], *after = &self->calls[call];
    bool can_fuse = before->is_fusable && after->is_fusable && before->epoch == after->epoch &&
                    before->is_folded == after->is_folded && producer->results->dtype == view->dtype &&
                    !consumer->call.signature.inputs[input].quant_format &&
                    producer->call.signature.passes_off == consumer->call.signature.passes_off;
    return can_fuse ? maker : NO_CALL;
}

// ---- The roster

typedef struct operand_place {
    int call, input;
} operand_place;

// The counts go on past the room that there is, which is how a group is found not to fit.
typedef struct roster {
    const fuser *owner;
    int leader;
    int members[MOST_MEMBERS]; // each after those that it reads
    operand_place inputs[MOST_INPUTS];
    int member_count, input_count, tensor_count, stored_count, fault_count, draw_count;
} roster;

static int find_member(const roster *self, int call) {
    for (int i = 0; i < self->member_count && i < MOST_MEMBERS; i++)
        if (self->members[i] == call)
            return i;
    return NOT_LINKED;
}

// The call that makes an input, if it is a member.
static int member_behind(const roster *self, int call, int input) {
    int producer = fusable_producer(self->owner, call, input);
    int group = producer == NO_CALL ? NO_CALL : self->owner->calls[producer].leader;
    return group != NO_CALL && (group == self->leader || self->owner->calls[group].is_dissolved) ? producer : NO_CALL;
}

static bool is_same_tensor(const graph_call *a, int a_input, const graph_call *b, int b_input) {
    const graph_view *first = &a->inputs[a_input], *second = &b->inputs[b_input];
    size_t rank = (size_t)first->layout.shape.rank;
    return first->buffer != NO_BUFFER && first->buffer == second->buffer &&
           memcmp(&a->call.signature.inputs[a_input], &b->call.signature.inputs[b_input], sizeof(input_type)) == 0 &&
           shapes_are_equal(&first->layout.shape, &second->layout.shape) &&
           memcmp(first->layout.strides, second->layout.strides, rank * sizeof(int64_t)) == 0 &&
           first->layout.offset == second->layout.offset;
}

static int find_input(const roster *self, int call, int input) {
    const graph_call *calls = self->owner->trace->calls;
    for (int i = 0; i < self->input_count && i < MOST_INPUTS; i++) {
        operand_place known = self->inputs[i];
        if ((known.call == call && known.input == input) ||
            is_same_tensor(&calls[known.call], known.input, &calls[call], input))
            return i;
    }
    return NOT_LINKED;
}

static bool is_stored(const roster *self, int call) {
    const fuser *owner = self->owner;
    int result = owner->trace->calls[call].results->buffer;
    bool is_wanted = owner->trace->buffers[result].role != BUFFER_TEMPORARY || !owner->buffers[result].uses;
    for (const buffer_use *use = owner->buffers[result].uses; use; use = use->next)
        is_wanted |= owner->calls[use->call].leader != self->leader;
    return is_wanted && owner->calls[call].leader == self->leader;
}

static void add_input(roster *self, int call, int input) {
    input_type type = self->owner->trace->calls[call].call.signature.inputs[input];
    if (type.kind == INPUT_MISSING || find_input(self, call, input) != NOT_LINKED)
        return;
    if (self->input_count < MOST_INPUTS)
        self->inputs[self->input_count] = (operand_place){call, input};
    self->input_count++;
    self->tensor_count += type.kind != INPUT_TENSOR ? 0 : type.quant_format ? 2 : 1;
}

static void add_member(roster *self, int index) {
    const graph_call *call = &self->owner->trace->calls[index];
    if (self->member_count > MOST_MEMBERS || find_member(self, index) != NOT_LINKED)
        return;
    for (int i = 0; i < call->call.signature.input_count; i++) {
        int producer = member_behind(self, index, i);
        if (producer == NO_CALL)
            add_input(self, index, i);
        else
            add_member(self, producer);
    }
    if (self->member_count < MOST_MEMBERS)
        self->members[self->member_count] = index;
    self->member_count++;
    self->stored_count += is_stored(self, index);
    self->fault_count += call->traits.may_fault;
    self->draw_count += call->draw != NO_DRAW;
}

static roster list_group(const fuser *owner, int leader) {
    roster listed = {.owner = owner, .leader = leader};
    for (int call = leader; call != NO_CALL; call = owner->calls[call].next)
        add_member(&listed, call);
    return listed;
}

bool group_fits(const fuser *self, int leader) {
    const target *limits = &self->trace->context->device->target;
    roster listed = list_group(self, leader);
    int bindings = listed.tensor_count + listed.stored_count + SPARE_BINDINGS;
    return listed.member_count <= MOST_MEMBERS && listed.input_count <= MOST_INPUTS &&
           listed.stored_count <= MAX_RESULTS && listed.fault_count <= 1 && listed.draw_count <= 1 &&
           ((limits->features & TARGET_ADDRESSES) || bindings <= (int)limits->max_bindings);
}

// ---- The call

typedef struct draft {
    graph_call made;
    graph_view inputs[MOST_INPUTS], results[MAX_RESULTS];
    scalar slots[MOST_FUSED_SLOTS];
    bool is_changing[MOST_FUSED_SLOTS];
    fusion_member members[MOST_MEMBERS];
    fusion_link links[MOST_MEMBERS][MAX_INPUTS];
    text label;
} draft;

static void add_slots(draft *self, const kernel_call *call, int first, int count) {
    for (int slot = first; slot < first + count; slot++) {
        self->is_changing[self->made.call.slot_count] = call->is_changing && call->is_changing[slot];
        self->slots[self->made.call.slot_count++] = call->slots[slot];
    }
}

static void draft_inputs(draft *self, const roster *listed) {
    self->made.call.signature.input_count = (uint8_t)listed->input_count;
    for (int i = 0; i < listed->input_count; i++) {
        const graph_call *reader = &listed->owner->trace->calls[listed->inputs[i].call];
        const input_type *types = reader->call.signature.inputs;
        int input = listed->inputs[i].input;
        self->inputs[i] = reader->inputs[input];
        self->made.call.signature.inputs[i] = types[input];
        add_slots(self, &reader->call, slots_before(types, input), input_slot_count(types[input]));
    }
}

// The result keeps its place in memory, and is seen from the leader's threads.
static void draft_result(draft *self, int number, graph_view result, const gpuc_shape *shape, const int64_t *strides) {
    result.layout = layout_make(shape, strides, 0);
    self->results[number] = result;
    self->made.call.signature.destinations[number] =
        (input_type){.kind = INPUT_TENSOR, .dtype = (uint8_t)result.dtype, .rank = (uint8_t)shape->rank};
    self->made.call.slot_count += layout_to_slots(&result.layout, self->slots + self->made.call.slot_count);
}

static void draft_member(draft *self, const roster *listed, int number) {
    int index = listed->members[number];
    const graph_call *call = &listed->owner->trace->calls[index];
    const call_facts *facts = &listed->owner->calls[index];
    fusion_member *member = &self->members[number];
    *member = (fusion_member){.source = call->source->parsed,
                              .call = call->call,
                              .links = self->links[number],
                              .is_in_step = facts->leader == listed->leader,
                              .is_stored = is_stored(listed, index),
                              .may_fault = call->traits.may_fault};
    if (member->is_in_step)
        memcpy(member->strides, facts->strides, sizeof member->strides);
    for (int i = 0; i < call->call.signature.input_count; i++) {
        int producer = member_behind(listed, index, i);
        self->links[number][i] = producer == NO_CALL ? (fusion_link){find_input(listed, index, i), NOT_LINKED}
                                                     : (fusion_link){NOT_LINKED, find_member(listed, producer)};
    }
    self->made.traits.may_fault |= call->traits.may_fault;
    text_format(&self->label, "%s%s", number > 0 ? " + " : "", call->label);
}

static void draft_call(draft *self, const roster *listed) {
    const graph_call *calls = listed->owner->trace->calls, *leader = &calls[listed->leader];
    self->made = (graph_call){.inputs = self->inputs, .results = self->results, .draw = NO_DRAW};
    self->made.call = (kernel_call){.slots = self->slots, .is_changing = self->is_changing};
    self->made.call.signature.loop_limit = leader->call.signature.loop_limit;
    self->made.call.signature.passes_off = leader->call.signature.passes_off;
    draft_inputs(self, listed);
    const graph_call *drawer = NULL;
    for (int i = 0, stored = 0; i < listed->member_count; i++) {
        const graph_call *call = &calls[listed->members[i]];
        draft_member(self, listed, i);
        if (self->members[i].is_stored)
            draft_result(self, stored++, *call->results, &leader->results->layout.shape, self->members[i].strides);
        drawer = call->draw != NO_DRAW ? call : drawer;
    }
    if (drawer) {
        add_slots(self, &drawer->call, drawer->call.slot_count - RANDOM_KEY_SLOTS, RANDOM_KEY_SLOTS);
        self->made.draw = drawer->draw;
    }
    self->made.label = text_string(&self->label);
}

gpuc_status group_make_call(const fuser *self, int leader, graph_call *made) {
    draft *drafted = memory_allocate(1, sizeof *drafted);
    if (!drafted)
        return GPUC_ERROR_OUT_OF_MEMORY;
    roster listed = list_group(self, leader);
    draft_call(drafted, &listed);
    fusion request = {drafted->members, listed.member_count, find_member(&listed, leader), listed.input_count,
                      drafted->made.label};
    drafted->made.source = drafted->label.failed ? NULL : source_share(compiler_fuse(&request));
    gpuc_status status =
        drafted->made.source ? recording_copy_call(self->trace, &drafted->made, made) : fail_propagated();
    source_release(drafted->made.source);
    text_free(&drafted->label);
    memory_free(drafted);
    return status;
}
