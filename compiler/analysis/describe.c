// A description is of one call alone, so this reads host values freely, as no pass may.
#include "compiler/analysis/describe.h"

static result_description describe_result(const ir_array *result) {
    result_description described = {.dtype = result->dtype, .is_image = result->is_image};
    described.shape.rank = result->sizes.count;
    for (int axis = 0; axis < result->sizes.count; axis++) {
        described.shape.sizes[axis] = result->sizes.items[axis]->value.integer;
        described.strides[axis] = result->strides.items[axis]->value.integer;
    }
    return described;
}

void describe_program(ir_program *program, call_description *description) {
    *description = (call_description){.result_count = program->results.count};
    for (int i = 0; i < program->results.count; i++)
        description->results[i] = describe_result(program->results.items[i]);
    for (int i = 0; i < program->launches.count; i++) {
        description->traits.may_fault |= ir_contains(program->launches.items[i], IR_FAULT);
        description->traits.prints |= ir_contains(program->launches.items[i], IR_PRINT);
    }
}
