#include "compiler/passes/mask.h"

#include "compiler/analysis/reduction.h"

static bool uses_out_array(const ir_node *node) {
    return node->array && node->array->kind == ARRAY_OUT && node->op != IR_PREFETCH;
}

bool must_run_once(const ir_node *launch) {
    IR_WALK (node, launch)
        if (node->op == IR_PRINT || uses_out_array(node))
            return true;
    return false;
}

// What a fold starts from has no bearing on its steps, so `sum = y[i]; for (...) sum += ...; y[i] = sum` passes.
static bool steps_use_memory(ir_program *program, const dependence *known, const ir_node *loop) {
    if (!(sources_of(known, loop) & FROM_MEMORY))
        return false;
    if (loop->op == IR_WHILE)
        return true;
    reduction reduced = find_reduction(program, known->launch, loop);
    sources used = sources_of(known, ir_operand(loop, FOR_START)) | sources_of(known, ir_operand(loop, FOR_END));
    for (int i = 0; i < reduced.count; i++)
        used |= reduced.accumulators[i].is_fold ? 0 : sources_of(known, ir_initial(loop, i));
    IR_WALK (node, loop)
        used |= sources_of(known, node);
    return used & FROM_MEMORY;
}

bool loops_bear_masks(ir_program *program, const dependence *known) {
    bool reads = false;
    IR_WALK (node, known->launch)
        reads |= uses_out_array(node) && node->op != IR_STORE;
    IR_WALK (node, known->launch)
        if (reads && ir_is_loop(node) && steps_use_memory(program, known, node))
            return false;
    return true;
}

bool copy_masked(ir_copier *copier, ir_node *node, ir_node *is_wanted) {
    ir_program *program = copier->program;
    if (ir_is(is_wanted, true))
        return false;
    if (node->op == IR_PRINT) {
        ir_node *branch = ir_open_if(program, is_wanted);
        ir_copy_as_is(copier, node);
        ir_close_if(program, branch, (ir_list){0}, (ir_list){0});
    } else if (node->op == IR_FAULT) {
        ir_node **operands = ir_copies_of(copier, node->operands).items;
        ir_fault(program, node->number, ir_binary(program, IR_AND, operands[FAULT_FAILED], is_wanted),
                 operands[FAULT_THREAD], operands[FAULT_INDEX], operands[FAULT_SIZE]);
    } else if (uses_out_array(node) ||
               (node->op == IR_STORE && node->array->kind != ARRAY_LOCAL && node->array->kind != ARRAY_SHARED)) {
        ir_copy_access_if(copier, node, is_wanted);
    } else {
        return false;
    }
    return true;
}
