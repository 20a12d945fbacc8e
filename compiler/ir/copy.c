#include "compiler/ir/copy.h"

ir_copier ir_new_copier(ir_program *program, const ir_node *launch, ir_rewriter *rewrite, void *state) {
    int count = launch->control->node_count;
    return (ir_copier){program, count, ir_new_list(program, count).items, rewrite, state};
}

ir_copier *ir_fork_copier(const ir_copier *copier) {
    ir_copier *fork = NEW(copier->program->job, ir_copier);
    ir_list copies = ir_duplicate(copier->program, (ir_list){.items = copier->copies, .count = copier->node_count});
    *fork = (ir_copier){.program = copier->program, .node_count = copies.count, .copies = copies.items};
    return fork;
}

void ir_map(ir_copier *copier, const ir_node *original, ir_node *copy) {
    copier->copies[original->id] = copy;
}

void ir_map_list(ir_copier *copier, ir_list originals, ir_list copies) {
    for (int i = 0; i < originals.count; i++)
        ir_map(copier, originals.items[i], copies.items[i]);
}

void ir_map_to_zeros(ir_copier *copier, ir_list originals) {
    for (int i = 0; i < originals.count; i++)
        ir_map(copier, originals.items[i], ir_number(copier->program, originals.items[i]->type, 0));
}

ir_node *ir_copy_of(const ir_copier *copier, ir_node *original) {
    if (ir_on_host(original))
        return ir_baked(original);
    REQUIRE(copier->program->job, copier->copies[original->id]);
    return copier->copies[original->id];
}

ir_list ir_copies_of(const ir_copier *copier, ir_list originals) {
    ir_list copies = ir_new_list(copier->program, originals.count);
    for (int i = 0; i < originals.count; i++)
        copies.items[i] = ir_copy_of(copier, originals.items[i]);
    return copies;
}

ir_list ir_copy_region(ir_copier *copier, const ir_region *region) {
    IR_EACH (node, region)
        ir_copy_node(copier, node);
    return ir_copies_of(copier, region->yields);
}

ir_list ir_copy_step(ir_copier *copier, const ir_node *loop, ir_node *counter, ir_list carried) {
    if (loop->op == IR_FOR)
        ir_map(copier, ir_counter(loop), counter);
    ir_map_list(copier, loop->control->carried, carried);
    return ir_copy_region(copier, ir_body(loop));
}

static ir_list copy_if(ir_copier *copier, const ir_node *node) {
    ir_program *program = copier->program;
    ir_node *condition = ir_copy_of(copier, ir_operand(node, 0));
    if (condition->op == IR_CONSTANT)
        return ir_copy_region(copier, ir_is(condition, true) ? node->control->body : node->control->otherwise);
    ir_node *branch = ir_open_if(program, condition);
    ir_list then_yields = ir_copy_region(copier, node->control->body);
    ir_open_else(program, branch);
    return ir_close_if(program, branch, then_yields, ir_copy_region(copier, node->control->otherwise));
}

static ir_list copy_loop(ir_copier *copier, const ir_node *node) {
    ir_program *program = copier->program;
    ir_list initials = ir_copies_of(copier, ir_initials(node));
    ir_node **bounds = ir_copies_of(copier, node->operands).items;
    ir_node *enters =
        node->op == IR_FOR ? ir_binary(program, IR_LT, bounds[FOR_START], bounds[FOR_END]) : initials.items[0];
    if (ir_is(enters, false))
        return initials;
    ir_node *loop = node->op == IR_FOR
                        ? ir_open_for(program, bounds[FOR_START], bounds[FOR_END], bounds[FOR_STEP], initials)
                        : ir_open_while(program, initials);
    loop->control->is_limited = node->control->is_limited;
    if (node->control->expected_trips)
        loop->control->expected_trips = ir_copy_of(copier, node->control->expected_trips);
    ir_list carried = ir_new_list(program, initials.count);
    for (int i = 0; i < carried.count; i++) {
        bool never_changes =
            ir_yield(node, i) == node->control->carried.items[i] || ir_yield(node, i) == ir_initial(node, i);
        carried.items[i] = never_changes ? initials.items[i] : loop->control->carried.items[i];
    }
    return ir_close_loop(program, loop,
                         ir_copy_step(copier, node, node->op == IR_FOR ? ir_counter(loop) : NULL, carried));
}

static ir_node *copy_parallel(ir_copier *copier, const ir_node *node) {
    ir_node *parallel = ir_open_parallel(copier->program, node->control->tag, ir_copies_of(copier, node->operands));
    ir_map_list(copier, node->control->indexes, ir_indexes(copier->program, parallel));
    ir_body(parallel)->yields = ir_copy_region(copier, ir_body(node));
    return ir_close_parallel(copier->program, parallel);
}

void ir_copy_access(ir_copier *copier, const ir_node *access, ir_node *guard, ir_list indexes) {
    ir_node *last = ir_operand(access, access->operands.count - 1);
    if (access->op == IR_STORE)
        ir_store(copier->program, access->array, guard, indexes, ir_copy_of(copier, last));
    else if (access->op == IR_ATOMIC)
        ir_map(copier, access,
               ir_atomic(copier->program, access->array, (ir_op)access->number, guard, indexes,
                         ir_copy_of(copier, ir_operand(access, access->operands.count - 2)), ir_copy_of(copier, last)));
    else if (ir_is_matrix_op(access->op))
        ir_move_matrix(copier->program, access->op, access->number, access->array, indexes);
    else if (access->op == IR_PREFETCH)
        ir_prefetch(copier->program, access->array, indexes, ir_copy_of(copier, last));
    else
        ir_map(copier, access, ir_load(copier->program, access->array, access->type, guard, indexes));
}

void ir_copy_access_if(ir_copier *copier, const ir_node *access, ir_node *condition) {
    ir_node *guard = ir_binary(copier->program, IR_AND, ir_copy_of(copier, ir_operand(access, 0)), condition);
    ir_copy_access(copier, access, guard, ir_copies_of(copier, ir_access_indexes(access)));
}

static void copy_simple(ir_copier *copier, const ir_node *node) {
    ir_node *operands[4] = {0};
    for (int i = 0; i < node->operands.count; i++)
        operands[i] = ir_copy_of(copier, ir_operand(node, i));
    if (node->op == IR_FAULT)
        ir_fault(copier->program, node->number, operands[0], operands[1], operands[2], operands[3]);
    else if (node->op == IR_BARRIER)
        ir_barrier(copier->program);
    else if (node->op == IR_MATRIX_MULTIPLY)
        ir_multiply_matrices(copier->program, node->number, (int)ir_operand(node, 0)->value.integer,
                             (int)ir_operand(node, 1)->value.integer);
    else if (node->op == IR_PROOF)
        ir_map(copier, node, ir_proof(copier->program));
    else if (node->op == IR_EXCHANGE || node->op == IR_FIRST_LANE)
        ir_map(copier, node, ir_across_lanes(copier->program, node->op, operands[0], operands[1]));
    else
        ir_map(copier, node, ir_compute(copier->program, node->op, node->type, operands[0], operands[1], operands[2]));
}

static void copy_numbered(ir_copier *copier, const ir_node *node) {
    ir_list operands = ir_copies_of(copier, node->operands);
    if (node->op == IR_PRINT)
        ir_print_words(copier->program, node->number, operands);
    else if (node->op == IR_NATIVE)
        ir_map(copier, node, ir_call_native(copier->program, node->number, node->type, operands));
    else
        ir_map(copier, node, ir_across_subgroup(copier->program, node->op, (ir_op)node->number, operands));
}

void ir_copy_as_is(ir_copier *copier, ir_node *node) {
    copier->program->at = node->at;
    if (node->op == IR_IF)
        ir_map_list(copier, node->control->results, copy_if(copier, node));
    else if (ir_is_loop(node))
        ir_map_list(copier, node->control->results, copy_loop(copier, node));
    else if (node->op == IR_PARALLEL)
        copy_parallel(copier, node);
    else if (node->array)
        ir_copy_access(copier, node, ir_copy_of(copier, ir_operand(node, 0)),
                       ir_copies_of(copier, ir_access_indexes(node)));
    else if (node->op == IR_PRINT || node->op == IR_NATIVE || ir_is_subgroup_op(node->op))
        copy_numbered(copier, node);
    else
        copy_simple(copier, node);
}

void ir_copy_node(ir_copier *copier, ir_node *node) {
    copier->program->at = node->at;
    if (!copier->rewrite || !copier->rewrite(copier, node))
        ir_copy_as_is(copier, node);
}

ir_node *ir_rewrite_launch(ir_program *program, const ir_node *launch, ir_rewriter *rewrite, void *state) {
    ir_copier copier = ir_new_copier(program, launch, rewrite, state);
    program->at = launch->at;
    return copy_parallel(&copier, launch);
}

void ir_rewrite_launches(ir_program *program, ir_rewriter *rewrite, void *state) {
    for (int i = 0; i < program->launches.count; i++)
        program->launches.items[i] = ir_rewrite_launch(program, program->launches.items[i], rewrite, state);
}

void ir_replace_launches(ir_program *program, ir_node *(*replace)(ir_program *program, ir_node *launch)) {
    for (int i = 0; i < program->launches.count; i++) {
        program->at = program->launches.items[i]->at;
        program->launches.items[i] = replace(program, program->launches.items[i]);
    }
}
