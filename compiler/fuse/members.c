// Lowers each member of a fused call just as it would be alone, and brings all but its launch into the fused program.
// Its slots become those of the fused call, so its sizes stay as symbolic as they were, and it is scheduled as before.
#include "compiler/analysis/describe.h"
#include "compiler/fuse/fuse.h"
#include "compiler/lower/lower.h"

enum {
    NO_SLOT = -1
};

typedef struct importer {
    ir_program *program;
    const module *prelude;
    const kernel_call *call;
    ir_array **inputs; // the fused call's, each made for the first member that reads it
} importer;

// For each of the member's slots, which of the fused call's it is.
static int *link_slots(const importer *self, const fusion_member *member) {
    int count = member->call.slot_count;
    int *linked = NEW_ARRAY(self->program->job, int, count + 1);
    for (int slot = 0; slot < count; slot++) {
        bool is_key = member->source->draws_random && slot >= count - RANDOM_KEY_SLOTS;
        linked[slot] = is_key ? self->call->slot_count - count + slot : NO_SLOT;
    }
    const call_signature *own = &member->call.signature;
    for (int i = 0, slot = 0; i < own->input_count; slot += input_slot_count(own->inputs[i++])) {
        int input = member->links[i].input;
        int first = input == NOT_LINKED ? 0 : slots_before(self->call->signature.inputs, input);
        for (int j = 0; input != NOT_LINKED && j < input_slot_count(own->inputs[i]); j++)
            linked[slot + j] = first + j;
    }
    return linked;
}

// Its warnings were given when its kernel was made.
static ir_program *lower_alone(const importer *self, const fusion_member *member, const int *linked) {
    compile_job *job = self->program->job;
    kernel_call call = member->call;
    scalar *slots = NEW_ARRAY(job, scalar, call.slot_count + 1);
    for (int slot = 0; slot < call.slot_count; slot++)
        slots[slot] = linked[slot] == NO_SLOT ? call.slots[slot] : self->call->slots[linked[slot]];
    call.slots = slots;

    source_text all = job->source;
    kernel_request parsing = {.sources = member->source->sources, .name = member->source->name};
    check_request request = parse_kernel(job, self->prelude, &parsing)->request;
    request.signature = &call.signature;
    const checked_kernel *checked = check(job, &request);
    job_stop_on_errors(job);
    ir_program *own = lower(job, self->program->target, checked, &call);
    job_stop_on_errors(job);
    REQUIRE(job, own->launches.count == 1);
    job->source = all;
    job->diagnostics.count = 0;
    return own;
}

static ir_node *import_value(ir_program *program, const ir_node *node, const int *linked) {
    if (node->op == IR_SLOT && linked[node->number] != NO_SLOT)
        return ir_slot(program, node->type, linked[node->number], node->value);
    if (!ir_computes(node->op))
        return ir_constant(program, node->type, node->value);
    ir_node *operands[3] = {0};
    for (int i = 0; i < node->operands.count; i++)
        operands[i] = ir_operand(node, i)->baked;
    return ir_compute(program, node->op, node->type, operands[0], operands[1], operands[2]);
}

static ir_list imported(ir_program *program, ir_list values) {
    ir_list copies = ir_new_list(program, values.count);
    for (int i = 0; i < values.count; i++)
        copies.items[i] = values.items[i]->baked;
    return copies;
}

static ir_array *copy_array(ir_program *program, const ir_array *own) {
    ir_array *copy = ir_new_array(program, own->kind, own->name, own->dtype, imported(program, own->sizes));
    copy->strides = imported(program, own->strides);
    copy->offset = own->offset->baked;
    copy->is_steady = own->is_steady;
    copy->contents = own->contents;
    if (own->packing.format)
        copy->packing = (ir_packing){own->packing.format, own->packing.group->baked, own->packing.code_words->baked,
                                     own->packing.scale_count->baked};
    return copy;
}

static ir_array *import_array(const importer *self, const fusion_member *member, const ir_array *own) {
    if (own->kind != ARRAY_INPUT)
        return own->kind == ARRAY_RESULT ? NULL : copy_array(self->program, own);
    int input = member->links[own->input].input;
    if (input == NOT_LINKED)
        return NULL;
    if (!self->inputs[input]) {
        self->inputs[input] = copy_array(self->program, own);
        self->inputs[input]->input = input;
    }
    return self->inputs[input];
}

static lowered_member import_member(const importer *self, const fusion_member *given, int lines_before) {
    ir_program *program = self->program;
    const int *linked = link_slots(self, given);
    ir_program *own = lower_alone(self, given, linked);
    lowered_member member = {.given = given,
                             .launch = own->launches.items[0],
                             .lines_before = lines_before,
                             .sites_before = program->sites.count,
                             .arrays = NEW_ARRAY(program->job, ir_array *, own->arrays.count)};
    describe_program(own, &member.description);
    IR_EACH (node, &own->host)
        node->baked = import_value(program, node, linked);
    for (int i = 0; i < own->guards.count; i++)
        ir_assume(program, own->guards.items[i]->baked);
    for (int i = 0; i < own->arrays.count; i++)
        member.arrays[i] = import_array(self, given, own->arrays.items[i]);
    for (int i = 0; i < own->sites.count; i++) {
        ir_site site = own->sites.items[i];
        ir_new_site(program, site.status, fused_position(&member, site.at.line > 0 ? site.at : own->kernel_at),
                    site.subject);
    }
    member.threads = imported(program, own->threads);
    for (int axis = 0; axis < member.threads.count; axis++) // the members are joined for these shapes alone
        ir_decide_value(program, member.threads.items[axis]);
    return member;
}

lowered_member *lower_members(ir_program *program, const module *prelude, const fusion *fused,
                              const kernel_call *call) {
    importer self = {program, prelude, call, NEW_ARRAY(program->job, ir_array *, fused->input_count + 1)};
    lowered_member *members = NEW_ARRAY(program->job, lowered_member, fused->member_count);
    for (int i = 0, lines = 0; i < fused->member_count; lines += lines_in(fused->members[i++].source->sources))
        members[i] = import_member(&self, &fused->members[i], lines);
    return members;
}
