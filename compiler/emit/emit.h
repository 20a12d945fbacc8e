// From a scheduled program to a plan. What this header declares holds for any kind of device: the code itself is
// glsl.h's and spirv.h's business.
#ifndef COMPILER_EMIT_EMIT_H
#define COMPILER_EMIT_EMIT_H

#include "compiler/ir/ir.h"
#include "compiler/plan.h"

// What a launch needs from the host, and the code that is made for it.
typedef struct emitted_launch {
    const ir_node *grid;
    LIST(ir_array *) buffers; // in order of first use
    LIST(uint8_t) accesses;   // launch_access flags for each of them
    LIST(ir_array *) scratch; // tables, and local and shared arrays
    ir_list numbers;          // the host values that it is passed
    ir_node *work;
    launch_code code;
} emitted_launch;

// What happens in the prelude is laid at the kernel's door, since only the user's source can be shown.
static inline position shown_position(const ir_program *program, position at) {
    return at.line > 0 ? at : program->kernel_at;
}

// ---- What a launch uses (survey.c)

// Fills in all that does not depend on the kind of code. Refuses a launch that computes with a type the target lacks.
emitted_launch survey_launch(ir_program *program, const ir_node *grid);

void add_number(ir_program *program, emitted_launch *launch, ir_node *number);

bool target_has_type(const target *limits, gpuc_dtype dtype);

// ---- How long it loops (loop_steps.c)

// A host long: a rough count of loop steps over all of the launch's threads.
ir_node *estimate_work(ir_program *program, const ir_node *grid, int64_t workgroup_size);

// The outermost loop to blame if a thread passes the target's loop budget, or NULL if none can.
const ir_node *find_loop_over_budget(ir_program *program, const ir_node *grid);

// ---- The plan (write_plan.c)

// Appends the plan. Whatever adds guards or sites must have run.
void write_plan(ir_program *program, const kernel_call *call, const emitted_launch *launches, text *out);

#endif
