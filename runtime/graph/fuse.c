// Chooses which calls to fuse, in two sweeps. In the first, each brief call joins the group of a producer whose result
// it reads one element to a thread. In the second, each group of brief calls is dissolved into its readers, if the work
// that they would repeat costs less than the launch and the memory that it saves.
#include "runtime/graph/fuse.h"

#include "runtime/graph/fuse_groups.h"

// In operations on one element.
enum {
    ROUND_TRIP_COST = 12,  // of storing it and loading it again
    LAUNCH_COST = 1 << 15, // of starting and awaiting a launch
    SCATTERED_COST = 16,   // of a load that may no longer be a whole vector once it is inlined
    LARGEST_GROUP = 2048,
    LARGEST_EPILOGUE = 512, // after a loop, whose tiles would shrink to make room for more
};

// ---- Facts

// A destination is as good as a new result if it is all of a buffer that nothing has touched, in row-major order.
static bool is_new_tensor(const fuser *self, const graph_view *result) {
    const graph_buffer *buffer = &self->trace->buffers[result->buffer];
    const buffer_facts *facts = &self->buffers[result->buffer];
    uint64_t bytes = shape_bytes(&result->layout.shape, result->dtype);
    return buffer->role != BUFFER_STATE && facts->maker == NO_CALL && !facts->uses && result->layout.offset == 0 &&
           layout_is_contiguous(&result->layout) && bytes == buffer->bytes;
}

static bool writes_existing_tensor(const fuser *self, const graph_call *call) {
    const kernel_source *source = call->source->parsed;
    for (int i = 0; i < source->result_count; i++)
        if (call->call.signature.destinations[i].kind == INPUT_TENSOR && !is_new_tensor(self, &call->results[i]))
            return true;
    return source->output_count > source->result_count;
}

static gpuc_status note_uses(fuser *self, int index, bool is_in_place) {
    const graph_call *call = &self->trace->calls[index];
    for (int i = 0; i < call_operand_count(call); i++) {
        if (call_operand(call, i)->buffer == NO_BUFFER)
            continue;
        buffer_facts *buffer = &self->buffers[call_operand(call, i)->buffer];
        if (!is_in_place && call_writes_operand(call, i)) {
            buffer->maker = index;
            continue;
        }
        buffer_use *use = arena_allocate(&self->memory, 1, sizeof *use);
        if (!use)
            return GPUC_ERROR_OUT_OF_MEMORY;
        *use = (buffer_use){index, i, buffer->uses};
        buffer->uses = use;
    }
    return GPUC_OK;
}

static void note_steadiness(fuser *self, int index) {
    const graph_call *call = &self->trace->calls[index];
    bool is_steady = call->draw == NO_DRAW;
    uint64_t bytes[2] = {0}; // read, and written
    for (int i = 0; i < call_operand_count(call); i++) {
        int buffer = call_operand(call, i)->buffer;
        if (buffer == NO_BUFFER)
            continue;
        bytes[call_writes_operand(call, i)] += self->trace->buffers[buffer].bytes;
        if (call_writes_operand(call, i))
            self->buffers[buffer].is_steady = is_steady && self->buffers[buffer].maker == index;
        else
            is_steady &= self->buffers[buffer].is_steady;
    }
    self->calls[index].is_folded = is_steady && is_worth_keeping(bytes[0], bytes[1]);
}

// Tells the scheduler which inputs it can prepare at no cost to a run.
static void mark_steady_inputs(const fuser *self, graph_call *call) {
    for (int i = 0; !call->compiled && i < call->call.signature.input_count; i++)
        if (call->inputs[i].buffer != NO_BUFFER)
            call->call.signature.inputs[i].is_steady = self->buffers[call->inputs[i].buffer].is_steady;
}

static bool can_be_fused(const graph_call *call) {
    return call->traits.is_fusable && !call->compiled && !*call->source->parsed->map;
}

static gpuc_status gather_facts(fuser *self) {
    const recording *trace = self->trace;
    self->calls = arena_allocate(&self->memory, (size_t)trace->call_count + 1, sizeof *self->calls);
    self->buffers = arena_allocate(&self->memory, (size_t)trace->buffer_count + 1, sizeof *self->buffers);
    if (!self->calls || !self->buffers)
        return GPUC_ERROR_OUT_OF_MEMORY;
    for (int i = 0; i < trace->buffer_count; i++)
        self->buffers[i] = (buffer_facts){.maker = NO_CALL, .is_steady = trace->buffers[i].role == BUFFER_CONSTANT};
    for (int i = 0, epoch = 0; i < trace->call_count; i++) {
        const graph_call *call = &trace->calls[i];
        call_facts *facts = &self->calls[i];
        bool is_in_place = writes_existing_tensor(self, call);
        epoch += is_in_place;
        *facts = (call_facts){
            .is_fusable = !is_in_place && can_be_fused(call), .epoch = epoch, .leader = i, .next = NO_CALL, .last = i};
        facts->size = call->traits.size;
        for (int axis = 0; facts->is_fusable && axis < call->results->layout.shape.rank; axis++)
            facts->strides[axis] = call->results->layout.strides[axis];
        if (note_uses(self, i, is_in_place) != GPUC_OK)
            return GPUC_ERROR_OUT_OF_MEMORY;
        mark_steady_inputs(self, &trace->calls[i]);
        note_steadiness(self, i);
    }
    return GPUC_OK;
}

static const call_traits *traits_of(const fuser *self, int call) {
    return &self->trace->calls[call].traits;
}

static const gpuc_shape *shape_of(const fuser *self, int call) {
    return &self->trace->calls[call].results->layout.shape;
}

// The leader of the group that makes one of a call's inputs, or NO_CALL.
static int group_behind(const fuser *self, int call, int input) {
    int buffer = self->trace->calls[call].inputs[input].buffer;
    int maker = buffer == NO_BUFFER ? NO_CALL : self->buffers[buffer].maker;
    return maker == NO_CALL ? NO_CALL : self->calls[maker].leader;
}

// ---- Consumers into their producers' stores

// Finds the strides at which a call would run in step with a group, so that each thread reads what it has computed.
static bool find_step(const fuser *self, int call, int leader, int64_t *strides) {
    const gpuc_shape *shape = shape_of(self, leader);
    bool is_found = false;
    if (shape_count(shape) != shape_count(shape_of(self, call)))
        return false;
    for (int i = 0; i < self->trace->calls[call].call.signature.input_count; i++) {
        if (group_behind(self, call, i) != leader)
            continue;
        int producer = fusable_producer(self, call, i);
        digit_map to_thread;
        int64_t own[GPUC_MAX_RANK];
        if (producer == NO_CALL || !traits_of(self, call)->inputs[i].follows_threads ||
            !digits_invert(&traits_of(self, call)->inputs[i].places, shape_count(shape), &to_thread) ||
            !digits_map_strides(&to_thread, shape, self->calls[producer].strides, own))
            return false;
        for (int axis = 0; axis < shape->rank; axis++) {
            if (is_found && strides[axis] != own[axis])
                return false;
            strides[axis] = own[axis];
        }
        is_found = true;
    }
    return is_found;
}

static int largest_size(const fuser *self, int leader) {
    return traits_of(self, leader)->is_brief ? LARGEST_GROUP : traits_of(self, leader)->size + LARGEST_EPILOGUE;
}

static bool try_to_join(fuser *self, int call, int leader) {
    call_facts *group = &self->calls[leader], *joiner = &self->calls[call];
    const call_facts alone = *joiner;
    if (!group->is_closed && group->size + joiner->size <= largest_size(self, leader) &&
        find_step(self, call, leader, joiner->strides)) {
        self->calls[group->last].next = call;
        joiner->leader = leader;
        if (group_fits(self, leader)) {
            group->last = call;
            group->size += joiner->size;
            return true;
        }
        self->calls[group->last].next = NO_CALL;
    }
    *joiner = alone;
    return false;
}

// A leader with loops comes first, as a brief one can still be inlined; and then the one whose result is newest.
static int rank_of(const fuser *self, int leader) {
    return self->calls[leader].last + (traits_of(self, leader)->is_brief ? 0 : self->trace->call_count);
}

// A group is closed once its results are wanted outside it, as it can then run no later.
static void join_a_group(fuser *self, int call) {
    int count = self->trace->calls[call].call.signature.input_count;
    bool is_looking = self->calls[call].is_fusable && traits_of(self, call)->is_brief;
    for (;;) {
        int best = NO_CALL;
        for (int i = 0; i < count; i++) {
            int leader = group_behind(self, call, i);
            if (leader != NO_CALL && leader != self->calls[call].leader && !self->calls[leader].is_closed &&
                (best == NO_CALL || rank_of(self, leader) > rank_of(self, best)))
                best = leader;
        }
        if (best == NO_CALL)
            return;
        if (is_looking && try_to_join(self, call, best))
            is_looking = false;
        else
            self->calls[best].is_closed = true;
    }
}

// ---- Producers into their consumers' loads

static int inlined_cost(const fuser *self, int leader) {
    int cost = self->calls[leader].size;
    for (int call = leader; call != NO_CALL; call = self->calls[call].next)
        for (int i = 0; i < DESCRIBED_INPUTS; i++) {
            const input_traits *input = &traits_of(self, call)->inputs[i];
            cost += input->follows_threads ? 0 : SCATTERED_COST * input->loads;
        }
    return cost;
}

// Goes through the uses of a group's results by other groups. It starts with no use.
typedef struct reader_walk {
    const fuser *owner;
    int next_member;
    const buffer_use *use;
} reader_walk;

static bool next_reader(reader_walk *walk, int leader) {
    const fuser *self = walk->owner;
    do {
        walk->use = walk->use ? walk->use->next : NULL;
        for (; !walk->use && walk->next_member != NO_CALL; walk->next_member = self->calls[walk->next_member].next)
            walk->use = self->buffers[self->trace->calls[walk->next_member].results->buffer].uses;
    } while (walk->use && self->calls[walk->use->call].leader == leader);
    return walk->use != NULL;
}

static bool can_dissolve(const fuser *self, int leader) {
    for (int call = leader; call != NO_CALL; call = self->calls[call].next) {
        int result = self->calls[call].is_fusable ? self->trace->calls[call].results->buffer : NO_BUFFER;
        if (result == NO_BUFFER || !traits_of(self, call)->is_brief || traits_of(self, call)->may_fault ||
            self->trace->buffers[result].role != BUFFER_TEMPORARY || !self->buffers[result].uses)
            return false;
        for (const buffer_use *use = self->buffers[result].uses; use; use = use->next)
            if (!self->calls[use->call].is_fusable || fusable_producer(self, use->call, use->operand) != call)
                return false;
    }
    return true;
}

static bool pays_to_dissolve(const fuser *self, int leader) {
    double reads = 0;
    for (reader_walk walk = {self, leader, NULL}; next_reader(&walk, leader);)
        reads += traits_of(self, walk.use->call)->inputs[walk.use->operand].reads;
    double elements = (double)shape_count(shape_of(self, leader));
    return reads * (inlined_cost(self, leader) - 1) <=
           elements * (self->calls[leader].size + ROUND_TRIP_COST) + LAUNCH_COST;
}

// Adds a group's code to that of its readers, or takes it away again.
static void add_to_readers(fuser *self, int leader, int sign) {
    self->calls[leader].is_dissolved = sign > 0;
    for (reader_walk walk = {self, leader, NULL}; next_reader(&walk, leader);) {
        int loads = traits_of(self, walk.use->call)->inputs[walk.use->operand].loads;
        int64_t added = (int64_t)loads * self->calls[leader].size;
        self->calls[self->calls[walk.use->call].leader].size +=
            sign * (int)(added < LARGEST_GROUP ? added : LARGEST_GROUP);
    }
}

static void try_to_dissolve(fuser *self, int leader) {
    if (!can_dissolve(self, leader) || !pays_to_dissolve(self, leader))
        return;
    add_to_readers(self, leader, 1);
    for (reader_walk walk = {self, leader, NULL}; next_reader(&walk, leader);) {
        int reader = self->calls[walk.use->call].leader;
        if (self->calls[reader].size > largest_size(self, reader) || !group_fits(self, reader)) {
            add_to_readers(self, leader, -1);
            return;
        }
    }
}

// ---- Replacing the calls

static bool is_alone(const fuser *self, int leader) {
    for (int i = 0; i < self->trace->calls[leader].call.signature.input_count; i++) {
        int producer = group_behind(self, leader, i);
        if (producer != NO_CALL && self->calls[producer].is_dissolved)
            return false;
    }
    return self->calls[leader].next == NO_CALL && !self->calls[leader].is_dissolved;
}

// A call may be a member of several others, so none is dropped until they have all been made.
static gpuc_status replace_groups(fuser *self) {
    recording *trace = self->trace;
    graph_call *made = arena_allocate(&self->memory, (size_t)trace->call_count + 1, sizeof *made);
    bool *stays = arena_allocate(&self->memory, (size_t)trace->call_count + 1, sizeof *stays);
    if (!made || !stays)
        return GPUC_ERROR_OUT_OF_MEMORY;
    gpuc_status status = GPUC_OK;
    for (int i = 0; i < trace->call_count && status == GPUC_OK; i++) {
        stays[i] = self->calls[i].leader == i && is_alone(self, i);
        if (self->calls[i].leader == i && !stays[i] && !self->calls[i].is_dissolved)
            status = group_make_call(self, i, &made[self->calls[i].last]);
    }
    for (int i = 0; i < trace->call_count; i++) {
        if (stays[i])
            continue;
        recording_drop_call(&trace->calls[i]);
        trace->calls[i] = made[i];
    }
    recording_close_gaps(trace);
    return status;
}

gpuc_status fuse_calls(recording *self) {
    fuser state = {.trace = self};
    gpuc_status status = gather_facts(&state);
    if (status == GPUC_OK) {
        for (int i = 0; i < self->call_count; i++)
            join_a_group(&state, i);
        for (int i = 0; i < self->call_count; i++)
            if (state.calls[state.calls[i].leader].last == i)
                try_to_dissolve(&state, state.calls[i].leader);
        status = replace_groups(&state);
    }
    arena_free(&state.memory);
    return status;
}
