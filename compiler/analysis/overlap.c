// The body is copied for a thread and for its neighbours, into a launch that is thrown away. The builder shares equal
// values, so a load that two threads both make comes out as one node.
#include "compiler/analysis/overlap.h"

#include "compiler/ir/copy.h"

// A processor's cost model was fitted to windows outside loops.
static bool is_looked_into(const ir_program *program, const ir_node *control) {
    return control->op == IR_PARALLEL || (control->op == IR_FOR && !program->target->vector_width);
}

// The state is the value to use for the lane, and for every loop's counter. Guards are left out, as one tap may have
// lost one that the next has.
static bool copy_straight_code(ir_copier *copier, ir_node *node) {
    if (node->control && is_looked_into(copier->program, node)) {
        ir_map(copier, ir_counter(node), ir_convert(copier->program, ir_counter(node)->type, copier->state));
        ir_map_to_zeros(copier, node->control->carried);
        ir_copy_region(copier, ir_body(node));
    }
    if (node->control) {
        ir_map_to_zeros(copier, node->control->results);
    } else if (node->op == IR_INSIDE) {
        ir_map(copier, node, ir_bool(copier->program, true));
    }
    return node->control || node->op == IR_INSIDE;
}

static ir_list loads_of(ir_program *program, const ir_node *launch) {
    ir_list loads = {0};
    IR_WALK (node, launch) {
        const ir_node *around = node->region->owner;
        while (around && is_looked_into(program, around))
            around = around->region->owner;
        if (node->op == IR_LOAD && !around)
            PUSH(program->job, loads, node);
    }
    return loads;
}

// The loads of the thread that is one further along `axis`, or of the thread itself if there is no such axis.
static ir_list loads_beside(ir_program *program, const ir_node *launch, const ir_node *scratch, ir_list loads,
                            int axis) {
    ir_list indexes = scratch->control->indexes;
    ir_copier copier = ir_new_copier(program, launch, copy_straight_code, indexes.items[indexes.count - 1]);
    for (int i = 0; i < launch->operands.count; i++)
        ir_map(&copier, launch->control->indexes.items[i], ir_with(program, IR_ADD, indexes.items[i], i == axis));
    ir_copy_region(&copier, ir_body(launch));
    return ir_copies_of(&copier, loads);
}

const sources *find_overlaps(ir_program *program, const dependence *known) {
    const ir_node *launch = known->launch;
    sources *overlaps = NEW_ARRAY(program->job, sources, launch->control->node_count);
    ir_list loads = loads_of(program, launch);
    ir_list extents = ir_join(program, launch->operands, ir_list_of(program, ir_int(program, 2)));
    ir_node *scratch = ir_open_parallel(program, TAG_THREADS, extents);
    ir_list own = loads_beside(program, launch, scratch, loads, -1);
    for (int axis = 0; axis < launch->operands.count; axis++) {
        ir_list next = loads_beside(program, launch, scratch, loads, axis);
        for (int i = 0; i < loads.count; i++)
            for (int j = 0; j < loads.count; j++)
                if (next.items[i] == own.items[j] &&
                    ir_innermost_loop(loads.items[i]) == ir_innermost_loop(loads.items[j]))
                    overlaps[loads.items[i]->id] |= source_bit(known, launch->control->indexes.items[axis]);
    }
    ir_close_parallel(program, scratch);
    return overlaps;
}
