// Leaves the unscheduled level: what a thread yields becomes stores to the result.
//
//   threads (y, x) { yield a, b }   =>   threads (y, x) { result[y, x, 0] = a; result[y, x, 1] = b }
#include "compiler/passes/passes.h"

// Gives how many of the yields it stored.
static int store_result(ir_program *program, ir_array *result, ir_list thread, ir_node *const *yields) {
    ir_list added = {0};
    for (int axis = thread.count; axis < result->sizes.count; axis++)
        PUSH(program->job, added, ir_int(program, ir_decide_value(program, result->sizes.items[axis])));
    int count = (int)ir_decide_value(program, ir_product(program, added));
    for (int i = 0; i < count; i++) {
        ir_list indexes = ir_join(program, thread, ir_unflatten(program, ir_int(program, i), added));
        ir_store(program, result, ir_bool(program, true), indexes, yields[i]);
    }
    return count;
}

static ir_node *store_yields(ir_program *program, ir_node *launch) {
    ir_copier copier = ir_new_copier(program, launch, NULL, NULL);
    ir_node *stored = ir_open_parallel(program, TAG_THREADS, launch->operands);
    ir_list thread = ir_indexes(program, stored);
    ir_map_list(&copier, launch->control->indexes, thread);
    ir_node **yields = ir_copy_region(&copier, ir_body(launch)).items;
    program->at = launch->at;
    for (int i = 0; i < program->results.count; i++)
        yields += store_result(program, program->results.items[i], thread, yields);
    return ir_close_parallel(program, stored);
}

void store_results(ir_program *program) {
    ir_replace_launches(program, store_yields);
}
