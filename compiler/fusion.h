// Several calls that are to be compiled as one. Each *member* is a fusable call, as compiler/description.h has it.
//
// The fused call has the threads of one member, its *leader*, and so keeps that member's schedule. A member that is *in
// step* runs one of its own threads in each of those. Any other is *inlined*: it is computed wherever it is loaded, so
// it must be brief, and must not fault.
//
// The fused call's inputs are those that the members name. It has a destination of the leader's shape for each member
// that is stored, in order. At most one member may fault, and at most one draws, with the fused call's key.
#ifndef COMPILER_FUSION_H
#define COMPILER_FUSION_H

#include "compiler/call.h"

enum {
    NOT_LINKED = -1
};

// Where one of a member's inputs comes from: an input of the fused call, or a view of an earlier member's result. If
// that member is in step, so is this one, and each thread reads only the element that it has just computed.
typedef struct fusion_link {
    int input, member;
} fusion_link;

typedef struct fusion_member {
    const struct kernel_source *source;
    kernel_call call;
    const fusion_link *links; // for each of its inputs
    bool is_in_step, is_stored, may_fault;
    int64_t strides[GPUC_MAX_RANK]; // if it is in step: how far each of the leader's axes moves through its result
} fusion_member;

typedef struct fusion {
    const fusion_member *members;
    int member_count, leader, input_count;
    const char *name;
} fusion;

#endif
