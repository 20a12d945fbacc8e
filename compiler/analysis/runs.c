// Accesses are sorted so that those which differ only by a constant lie together, and runs are read off that list.
#include "compiler/analysis/runs.h"

#include "compiler/analysis/alignment.h"
#include "compiler/analysis/range.h"

#include <stdlib.h>

enum {
    DEEPEST_SUM = 5 + GPUC_MAX_RANK
};

// What the accesses of a run have in common.
enum {
    KEY_STRETCH, // of code, within which they can move
    KEY_ARRAY,
    KEY_OP,
    KEY_GUARD,
    KEY_VARYING, // the parts of the offset
    KEY_HOST,
    KEY_COUNT
};

typedef struct candidate {
    int key[KEY_COUNT];
    int64_t constant; // the rest of the offset
    ir_node *access;
} candidate;

typedef struct finder {
    ir_program *program;
    LIST(candidate) candidates;
    int stretches;
    alignment aligned;
    const access_run **runs;
} finder;

// ---- Candidates

// Shared memory with runs has no atomics and no stores that overlap, which only the scheduler's own can promise.
static bool may_join_run(ir_program *program, const ir_node *node) {
    const ir_array *array = node->array;
    if ((node->op != IR_LOAD && node->op != IR_READ && node->op != IR_STORE) || dtypes[array->dtype].size > 4)
        return false;
    if (array->kind != ARRAY_SHARED)
        return ir_array_is_buffer(array) && array->kind != ARRAY_PRINTS;
    const ir_node *length = ir_product(program, array->sizes);
    return (program->target->features & TARGET_SHARED_VECTORS) && !program->is_authored && array->dtype != GPUC_BOOL &&
           length->value.integer % SHORTEST_RUN == 0;
}

static ir_node *without_constant(ir_program *program, ir_node *sum, int64_t *constant, int depth) {
    if (sum->op == IR_CONSTANT) {
        *constant += sum->value.integer;
        return ir_int(program, 0);
    }
    if (sum->op != IR_ADD || depth == DEEPEST_SUM)
        return sum;
    ir_node *first = without_constant(program, ir_operand(sum, 0), constant, depth + 1);
    return ir_binary(program, IR_ADD, first, without_constant(program, ir_operand(sum, 1), constant, depth + 1));
}

static int key_of(const ir_node *value) {
    return !value ? 0 : ir_on_host(value) ? -1 - value->id : 1 + value->id;
}

static int compare_keys(const candidate *a, const candidate *b) {
    for (int i = 0; i < KEY_COUNT; i++)
        if (a->key[i] != b->key[i])
            return a->key[i] < b->key[i] ? -1 : 1;
    return 0;
}

static candidate candidate_for(ir_program *program, ir_node *access, int stretch) {
    offset_form offset = split_offset(program, ir_operand(access, 1));
    int64_t constant = 0;
    const ir_node *host = without_constant(program, offset.offset, &constant, 0);
    return (candidate){
        {stretch, access->array->id, (int)access->op, key_of(ir_operand(access, 0)), key_of(offset.base), key_of(host)},
        constant,
        access};
}

static bool follows(const candidate *next, const candidate *first, int distance) {
    return compare_keys(next, first) == 0 && next->constant == first->constant + distance;
}

// An access to shared memory or to an out array can pass only others of its own kind. A thread's stores to an out array
// may overlap, so those join only if they come one after another. Its stores to a result never do.
static void collect(finder *self, const ir_region *region) {
    int whole = ++self->stretches;
    candidate last = {.key[KEY_STRETCH] = ++self->stretches}; // of the accesses whose order matters
    IR_EACH (node, region) {
        const ir_array *array = node->array;
        if (node->control || node->op == IR_BARRIER)
            last.key[KEY_STRETCH] = ++self->stretches;
        if (node->control)
            collect(self, ir_body(node));
        if (node->control && node->control->otherwise)
            collect(self, node->control->otherwise);
        if (!array)
            continue;
        bool is_ordered = array->kind == ARRAY_SHARED || array->kind == ARRAY_OUT;
        candidate next = candidate_for(self->program, node, is_ordered ? last.key[KEY_STRETCH] : whole);
        bool may_overlap = array->kind == ARRAY_OUT && node->op == IR_STORE && !follows(&next, &last, 1);
        if (is_ordered && (next.key[KEY_OP] != last.key[KEY_OP] || may_overlap))
            next.key[KEY_STRETCH] = ++self->stretches;
        last = is_ordered ? next : last;
        if (may_join_run(self->program, node))
            PUSH(self->program->job, self->candidates, next);
    }
}

static int compare_candidates(const void *left, const void *right) {
    const candidate *a = left;
    const candidate *b = right;
    if (compare_keys(a, b) != 0)
        return compare_keys(a, b);
    return a->constant != b->constant ? (a->constant < b->constant ? -1 : 1) : a->access->id - b->access->id;
}

// ---- Runs

// A load whose guard fails reads the start of the array, so there must be a run's worth of that.
static bool starts_run(finder *self, int first, int length) {
    ir_program *program = self->program;
    const candidate *members = self->candidates.items + first;
    for (int i = 1; i < length; i++)
        if (first + i == self->candidates.count || !follows(members + i, members, i))
            return false;
    const ir_node *access = members->access;
    ir_node *proof =
        proof_of_alignment(&self->aligned, trailing_zeros((uint64_t)length, HIGHEST_POWER), ir_operand(access, 1));
    if (!ir_is(ir_operand(access, 0), true) && access->op != IR_STORE) {
        ir_node *needed = ir_number(program, GPUC_I64, (int64_t)length * dtypes[access->array->dtype].size);
        proof =
            ir_binary(program, IR_AND, proof, ir_binary(program, IR_LE, needed, array_bytes(program, access->array)));
    }
    return ir_assume(program, proof);
}

static void make_run(finder *self, int first, int length) {
    access_run *run = NEW(self->program->job, access_run);
    run->accesses = ir_new_list(self->program, length);
    for (int i = 0; i < length; i++) {
        ir_node *access = run->accesses.items[i] = self->candidates.items[first + i].access;
        if (!run->leader || (access->id > run->leader->id) == (access->op == IR_STORE))
            run->leader = access;
        self->runs[access->id] = run;
    }
}

const access_run **find_runs(ir_program *program, const ir_node *launch) {
    int count = launch->control->node_count;
    finder self = {.program = program, .runs = NEW_ARRAY(program->job, const access_run *, count)};
    if (program->target->run_length < SHORTEST_RUN)
        return self.runs;
    self.aligned = new_alignment(program, launch);
    collect(&self, ir_body(launch));
    if (self.candidates.count > 0)
        qsort(self.candidates.items, (size_t)self.candidates.count, sizeof(candidate), compare_candidates);
    for (int first = 0, length; first < self.candidates.count; first += length) {
        length = LONGEST_RUN_BYTES / stored_bytes(self.candidates.items[first].access->array);
        while (length >= SHORTEST_RUN && !starts_run(&self, first, length))
            length /= 2;
        if (length >= SHORTEST_RUN)
            make_run(&self, first, length);
        else
            length = 1;
    }
    return self.runs;
}

int place_in_run(const access_run *run, const ir_node *access) {
    int place = 0;
    while (run->accesses.items[place] != access)
        place++;
    return place;
}
