// Estimates of how much work there is. All are host longs that stop growing at 2^31, so any two can be multiplied.
#ifndef COMPILER_ANALYSIS_COST_H
#define COMPILER_ANALYSIS_COST_H

#include "compiler/analysis/dependence.h"

// On a processor, the longest loop over which a scalar load's guard can be traded for a pointer to zeros.
enum {
    LONGEST_ZERO_RUN = 4096
};

ir_node *cost_times(ir_program *program, ir_node *a, ir_node *b);
ir_node *cost_of_extents(ir_program *program, ir_list extents);
ir_node *elements_of_call(ir_program *program); // in its tensors and its results
ir_node *room_for_copy(ir_program *program);    // the elements that a padded or packed operand may take

// About the most times that a loop goes round, or NULL if there is no telling.
ir_node *known_trips(ir_program *program, const ir_node *loop);

// The loop steps that one thread takes in a node, and in one round of a loop.
ir_node *steps_in(ir_program *program, const ir_node *node);
ir_node *steps_per_trip(ir_program *program, const ir_node *loop);

// The steps that each of a launch's loops may take, if together they are to stay within what the driver bears.
int64_t steps_allowed(const ir_program *program, const ir_node *launch);

// How many operations the code is. A fault or a print counts as many, and so does a native function.
int size_of_node(const ir_node *node);
int size_inside(const ir_node *control);

// What a value takes in shared memory.
static inline int scratch_bytes(gpuc_dtype type) {
    return dtypes[type].size == 8 ? 8 : 4;
}

// Whether the device has many cores whose threads cooperate cheaply, as neither a processor nor a software driver has.
static inline bool is_gpu(const target *limits) {
    return !limits->vector_width && limits->lanes > 1;
}

// Whether only a few of the launch's threads read each of the load's elements, so that it comes mostly from memory.
bool is_little_reused(ir_program *program, const dependence *known, const ir_node *load);

// Whether a processor may copy the load's elements to a panel. That holds them unpacked, so a quantised operand must be
// read often, and not be so large that the copy would undo the saving.
bool may_be_staged(ir_program *program, const dependence *known, const ir_node *load);

#endif
