// Fusion, which inlines the unscheduled IR of several calls into one launch. compiler/fusion.h has the terms.
#ifndef COMPILER_FUSE_FUSE_H
#define COMPILER_FUSE_FUSE_H

#include "compiler/ir/ir.h"
#include "compiler/parsed_source.h"

// Its texts are those of each member in turn. Nothing is parsed until it is lowered, as a cached plan needs no more.
parsed_source *make_fused_source(compile_job *job, const fusion *request);

ir_program *lower_fused(compile_job *job, const target *limits, const module *prelude, const parsed_source *source,
                        const kernel_call *call);

// ---- For the files of this folder

// One member, lowered on its own. Each of its host values is `baked` to the same value in the fused program.
typedef struct lowered_member {
    const fusion_member *given;
    const ir_node *launch;
    ir_list threads; // the fused program's values
    call_description description;
    int lines_before, sites_before;
    ir_array **arrays; // by its own id, the fused program's; NULL for another member's result
} lowered_member;

// Adds their host values, guards, sites and arrays to the program.
lowered_member *lower_members(ir_program *program, const module *prelude, const fusion *fused, const kernel_call *call);

// The prelude's lines are the same for all.
static inline position fused_position(const lowered_member *member, position own) {
    return (position){own.line > 0 ? own.line + member->lines_before : own.line, own.column};
}

// How many lines the positions in a chain of sources may count.
int lines_in(const source_text *chain);

#endif
