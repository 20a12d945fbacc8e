#include "compiler/fuse/sums.h"

void sum_add_term(ir_program *program, index_sum *sum, ir_node *index, int64_t extent, int64_t weight) {
    if (extent <= 1 || weight == 0 || ir_is(index, 0))
        return;
    if (weight < 0) {
        index = ir_binary(program, IR_SUB, ir_int(program, extent - 1), index);
        sum->offset += (extent - 1) * weight;
        weight = -weight;
    }
    PUSH(program->job, sum->terms, (index_term){0});
    index_term *terms = sum->terms.items;
    int place = sum->terms.count - 1;
    for (; place > 0 && terms[place - 1].weight < weight; place--)
        terms[place] = terms[place - 1];
    terms[place] = (index_term){index, extent, weight};
}

void sum_add_sum(ir_program *program, index_sum *sum, const index_sum *added, int64_t weight) {
    for (int i = 0; i < added->terms.count; i++) {
        index_term term = added->terms.items[i];
        sum_add_term(program, sum, term.index, term.extent, term.weight * weight);
    }
    sum->offset += added->offset * weight;
}

ir_node *sum_value(ir_program *program, const index_sum *sum) {
    ir_node *value = ir_int(program, 0);
    for (int i = 0; i < sum->terms.count; i++)
        value = ir_binary(program, IR_ADD, value,
                          ir_with(program, IR_MUL, sum->terms.items[i].index, sum->terms.items[i].weight));
    return ir_with(program, IR_ADD, value, sum->offset);
}

static int64_t highest(const index_sum *sum) {
    int64_t most = sum->offset;
    for (int i = 0; i < sum->terms.count; i++)
        most += (sum->terms.items[i].extent - 1) * sum->terms.items[i].weight;
    return most;
}

// Replaces a sum with its quotient, and gives its remainder.
static index_sum divide(ir_program *program, index_sum *sum, int64_t divisor) {
    index_sum low = {.offset = (sum->offset % divisor + divisor) % divisor};
    index_sum high = {.offset = (sum->offset - low.offset) / divisor};
    for (int i = 0; i < sum->terms.count; i++) {
        index_term term = sum->terms.items[i];
        int64_t steps = divisor / term.weight;
        if (term.weight % divisor == 0) {
            sum_add_term(program, &high, term.index, term.extent, term.weight / divisor);
        } else if (divisor % term.weight == 0 && term.extent > steps) {
            sum_add_term(program, &low, ir_with(program, IR_REM, term.index, steps), steps, term.weight);
            sum_add_term(program, &high, ir_with(program, IR_DIV, term.index, steps), (term.extent - 1) / steps + 1, 1);
        } else {
            sum_add_term(program, &low, term.index, term.extent, term.weight);
        }
    }
    if (highest(&low) >= divisor) {
        ir_node *carrying = sum_value(program, &low);
        sum_add_term(program, &high, ir_with(program, IR_DIV, carrying, divisor), highest(&low) / divisor + 1, 1);
        low = (index_sum){0};
        sum_add_term(program, &low, ir_with(program, IR_REM, carrying, divisor), divisor, 1);
    }
    *sum = high;
    return low;
}

index_sum *sum_unflatten(ir_program *program, index_sum flat, const gpuc_shape *shape) {
    index_sum *indexes = NEW_ARRAY(program->job, index_sum, shape->rank + 1);
    int first = 0;
    while (first < shape->rank && shape->sizes[first] == 1)
        first++;
    for (int axis = shape->rank - 1; axis > first; axis--)
        indexes[axis] = divide(program, &flat, shape->sizes[axis]);
    indexes[first] = flat;
    return indexes;
}
