// What fusion knows of a recording. fuse.c chooses the groups, and fuse_groups.c makes a call of each.
//
// A *group* is a leader and the later calls that run in step with it. It runs where the last of those stood. A group
// that is *dissolved* does not run at all: each of its calls is inlined wherever its result is read.
#ifndef RUNTIME_GRAPH_FUSE_GROUPS_H
#define RUNTIME_GRAPH_FUSE_GROUPS_H

#include "runtime/graph/recording.h"

enum {
    NO_CALL = -1,
    MOST_MEMBERS = 48,
};

typedef struct buffer_use {
    int call, operand;
    const struct buffer_use *next;
} buffer_use;

typedef struct buffer_facts {
    int maker;              // the call whose new result it is, or NO_CALL
    const buffer_use *uses; // all others, whether they read or write
    bool is_steady;         // it is the same in every run
} buffer_facts;

typedef struct call_facts {
    bool is_fusable;
    bool is_folded; // it runs only once, when the graph is compiled
    int epoch;      // how many calls before it write into an existing tensor

    int leader, next;               // in its group
    int64_t strides[GPUC_MAX_RANK]; // as in fusion_member

    // For a leader.
    int last;
    int size; // in operations, counting what is inlined
    bool is_closed, is_dissolved;
} call_facts;

typedef struct fuser {
    recording *trace;
    arena memory;
    call_facts *calls;
    buffer_facts *buffers;
} fuser;

// The call that makes one of a call's inputs, if the two could be fused at all, and otherwise NO_CALL.
int fusable_producer(const fuser *self, int call, int input);

// Whether one call can do all that the group now has to.
bool group_fits(const fuser *self, int leader);

// Gives a copy in the recording's memory, as recording_copy_call() does.
gpuc_status group_make_call(const fuser *self, int leader, graph_call *made);

#endif
