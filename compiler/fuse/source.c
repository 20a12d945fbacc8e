// Makes the source that stands for several calls. It holds nothing of the originals, so it may outlive them.
#include "compiler/fuse/fuse.h"

#include <string.h>

static const char *copy_string(compile_job *job, const char *string) {
    return job_copy(job, string, strlen(string));
}

static void *copy_array(compile_job *job, const void *items, int count, size_t size) {
    return count > 0 ? job_copy(job, items, (size_t)count * size) : NULL;
}

int lines_in(const source_text *chain) {
    while (chain->next)
        chain = chain->next;
    return chain->lines_before + (int)strlen(chain->text) + 1;
}

// Appends copies of a chain's links, which share its strings, and gives the place for the next.
static const source_text **append_chain(compile_job *job, const source_text **end, const source_text *chain,
                                        int lines_before) {
    for (; chain; chain = chain->next) {
        source_text *copy = NEW(job, source_text);
        *copy = (source_text){chain->file, chain->text, chain->is_native, chain->lines_before + lines_before, NULL};
        *end = copy;
        end = &copy->next;
    }
    return end;
}

// The copy of a source has only what it takes to parse it again.
static fusion_member copy_member(compile_job *job, fusion_member member) {
    bool was_named = ((const parsed_source *)member.source)->was_named;
    kernel_source *source = NEW(job, kernel_source);
    *source = (kernel_source){.sources = copy_sources(job, member.source->sources),
                              .name = was_named ? copy_string(job, member.source->name) : NULL,
                              .draws_random = member.source->draws_random};
    member.source = source;
    member.call.slots = copy_array(job, member.call.slots, member.call.slot_count, sizeof(scalar));
    member.call.is_changing = NULL;
    member.links = copy_array(job, member.links, member.call.signature.input_count, sizeof(fusion_link));
    return member;
}

// ---- The map, which has all that a plan depends on, but for the texts and the fused call itself

static void write_slots(text *out, const scalar *slots, int count) {
    for (int i = 0; i < count; i++)
        text_format(out, " %lld", (long long)slots[i].integer);
}

static void write_member(text *out, const fusion_member *member) {
    const call_signature *signature = &member->call.signature;
    const scalar *slots = member->call.slots;
    text_format(out, "\n%s at %d: checks %d, limit %u, type %d, step %d, store %d, fault %d; strides",
                member->source->name, lines_in(member->source->sources), signature->checks, signature->loop_limit,
                signature->result_type, member->is_in_step, member->is_stored, member->may_fault);
    for (int axis = 0; axis < GPUC_MAX_RANK; axis++)
        text_format(out, " %lld", (long long)member->strides[axis]);
    for (int i = 0; i < signature->input_count; slots += input_slot_count(signature->inputs[i++])) {
        input_type given = signature->inputs[i];
        fusion_link link = member->links[i];
        text_format(out, "; input %d, member %d, type %d, image %d", link.input, link.member, given.dtype,
                    given.is_image);
        write_slots(out, slots, link.member == NOT_LINKED ? 0 : input_slot_count(given));
    }
    text_format(out, "; output %d", signature->has_output);
    write_slots(out, slots, signature->output_rank + input_slot_count(signature->destinations[0]));
}

static const char *write_map(compile_job *job, const fusion *request) {
    text_format(&job->scratch, "leader %d", request->leader);
    for (int i = 0; i < request->member_count; i++)
        write_member(&job->scratch, &request->members[i]);
    return job_take_scratch(job);
}

// ---- Facts

static void describe_operands(compile_job *job, const fusion *request, kernel_source *facts) {
    const char **inputs = NEW_ARRAY(job, const char *, request->input_count + 1);
    const char **outputs = NEW_ARRAY(job, const char *, request->member_count);
    for (int i = 0; i < request->member_count; i++) {
        const fusion_member *member = &request->members[i];
        for (int input = 0; input < member->call.signature.input_count; input++)
            if (member->links[input].input != NOT_LINKED)
                inputs[member->links[input].input] = copy_string(job, member->source->input_names[input]);
        if (member->is_stored)
            outputs[facts->result_count++] = "result";
        facts->draws_random |= member->source->draws_random;
    }
    facts->parameter_count = request->input_count;
    facts->input_names = inputs;
    facts->input_is_out = NEW_ARRAY(job, bool, request->input_count + 1);
    facts->parameter_types = NEW_ARRAY(job, gpuc_dtype, request->input_count + 1);
    facts->output_count = facts->result_count;
    facts->output_names = outputs;
}

parsed_source *make_fused_source(compile_job *job, const fusion *request) {
    parsed_source *made = NEW(job, parsed_source);
    made->facts =
        (kernel_source){.name = copy_string(job, request->name), .map = write_map(job, request), .warnings = ""};
    describe_operands(job, request, &made->facts);

    fusion_member *members = NEW_ARRAY(job, fusion_member, request->member_count);
    const source_text **end = &made->facts.sources;
    for (int i = 0, lines = 0; i < request->member_count; lines += lines_in(members[i++].source->sources)) {
        members[i] = copy_member(job, request->members[i]);
        end = append_chain(job, end, members[i].source->sources, lines);
    }
    fusion *fused = NEW(job, fusion);
    *fused = (fusion){members, request->member_count, request->leader, request->input_count, made->facts.name};
    made->fused = fused;
    return made;
}
