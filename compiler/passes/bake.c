// Makes constants of the call's integers, except those that have been seen to change from call to call.
//
//   h0 = slot; for i from 0 to h0 { ... }   =>   guard h0 == 512; for i from 0 to 512 { ... }
//
// A float slot is never baked: a constant buys them little, and lets a driver change their rounding.
#include "compiler/passes/passes.h"

static void bake_list(ir_list values) {
    for (int i = 0; i < values.count; i++)
        values.items[i] = ir_baked(values.items[i]);
}

static ir_list bake_host_values(ir_program *program) {
    ir_list slots = {0};
    int count = program->host_count;
    for (ir_node *node = program->host.first; node && node->id < count; node = node->next) {
        bool is_changing = node->op == IR_SLOT && program->is_changing && program->is_changing[node->number];
        if (node->op == IR_SLOT && !is_changing && !dtype_is_float(node->type)) {
            node->baked = ir_constant(program, node->type, node->value);
            PUSH(program->job, slots, node);
        } else if (ir_computes(node->op)) {
            ir_node *operands[3] = {0};
            for (int i = 0; i < node->operands.count; i++)
                operands[i] = ir_baked(ir_operand(node, i));
            node->baked = ir_compute(program, node->op, node->type, operands[0], operands[1], operands[2]);
        }
    }
    return slots;
}

void bake_slots(ir_program *program) {
    ir_list slots = bake_host_values(program);
    ir_list guards = program->guards;
    program->guards = (ir_list){0};
    for (int i = 0; i < guards.count; i++)
        guards.items[i]->is_guard = false;
    for (int i = 0; i < slots.count; i++)
        ir_decide_value(program, slots.items[i]);
    for (int i = 0; i < guards.count; i++)
        ir_assume(program, ir_baked(guards.items[i]));
    for (int i = 0; i < program->arrays.count; i++) {
        ir_array *array = program->arrays.items[i];
        bake_list(array->sizes);
        bake_list(array->strides);
        array->offset = ir_baked(array->offset);
    }
    ir_rewrite_launches(program, NULL, NULL);
}
