// Makes two axes of one that the kernel itself divides into rows and columns, so that later passes can see which work
// ignores which. It changes no result.
//
//   threads (i) in [m n] { a[i / n] * b[i % n] }   =>   threads (r, c) in [m, n] { i = r n + c; a[r] * b[c] }
#include "compiler/passes/passes.h"

enum {
    SHORTEST_ROW = 16, // a shorter one would part threads that are better side by side
    MOST_AXES = GPUC_MAX_RANK + 2,
};

typedef struct division {
    const ir_node *index;
    ir_node *divisor, *row, *column;
} division;

static bool divides_index(const ir_node *node, const ir_node *launch) {
    return (node->op == IR_DIV || node->op == IR_REM) && ir_operand(node, 0)->op == IR_INDEX &&
           ir_operand(node, 0)->region->owner == launch && ir_on_host(ir_operand(node, 1));
}

static bool is_same_division(const ir_node *node, const ir_node *dividing) {
    return (node->op == IR_DIV || node->op == IR_REM) && ir_operand(node, 0) == ir_operand(dividing, 0) &&
           ir_operand(node, 1) == ir_operand(dividing, 1);
}

// Whether the loops' loads each use both the row and the column or neither, as those of a convolution's pixels do. Then
// a tile gains nothing from two axes, and wastes less at the end of one. A row that is near in memory is worth having
// apart all the same, for the lanes to run along.
static bool is_better_whole(ir_program *program, const ir_node *launch, const ir_node *dividing) {
    enum {
        ROW = 1,
        COLUMN = 2
    };
    uint8_t *uses = NEW_ARRAY(program->job, uint8_t, launch->control->node_count);
    bool is_used = false;
    dependence known = find_dependence(program, launch);
    IR_WALK (node, launch) {
        for (int i = 0; i < node->operands.count; i++)
            uses[node->id] |= ir_on_host(ir_operand(node, i)) ? 0 : uses[ir_operand(node, i)->id];
        if (is_same_division(node, dividing))
            uses[node->id] = node->op == IR_DIV ? ROW : COLUMN;
        if (node->op != IR_LOAD || !ir_innermost_loop(node) || !uses[node->id])
            continue;
        if (uses[node->id] != (ROW | COLUMN) || is_nearby_along(program, &known, node, ir_operand(dividing, 0)))
            return false;
        is_used = true;
    }
    return is_used && ir_operand(dividing, 0)->number < launch->operands.count - 1;
}

static const ir_node *find_division(ir_program *program, const ir_node *launch) {
    IR_WALK (node, launch) {
        if (!divides_index(node, launch) || is_better_whole(program, launch, node))
            continue;
        ir_node *divisor = ir_operand(node, 1);
        ir_node *extent = ir_operand(launch, ir_operand(node, 0)->number);
        ir_node *is_long = ir_binary(program, IR_LE, ir_int(program, SHORTEST_ROW), divisor);
        ir_node *is_even = ir_with(program, IR_EQ, ir_binary(program, IR_REM, extent, divisor), 0);
        ir_node *has_rows = ir_binary(program, IR_AND, is_even, ir_binary(program, IR_LT, divisor, extent));
        if (ir_decide(program, ir_binary(program, IR_AND, is_long, has_rows)))
            return node;
    }
    return NULL;
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    const division *self = copier->state;
    bool matches = (node->op == IR_DIV || node->op == IR_REM) && ir_operand(node, 0) == self->index &&
                   ir_operand(node, 1) == self->divisor;
    if (matches)
        ir_map(copier, node, node->op == IR_DIV ? self->row : self->column);
    return matches;
}

static ir_node *divide_axis(ir_program *program, const ir_node *launch, division *self) {
    int axis = self->index->number;
    ir_list extents = ir_new_list(program, launch->operands.count + 1);
    for (int i = 0; i < launch->operands.count; i++)
        extents.items[i + (i > axis)] = ir_operand(launch, i);
    extents.items[axis] = ir_binary(program, IR_DIV, extents.items[axis], self->divisor);
    extents.items[axis + 1] = self->divisor;
    ir_node *divided = ir_open_parallel(program, TAG_THREADS, extents);
    ir_list indexes = ir_indexes(program, divided);
    self->row = indexes.items[axis];
    self->column = indexes.items[axis + 1];

    ir_copier copier = ir_new_copier(program, launch, rewrite, self);
    for (int i = 0; i < launch->operands.count; i++)
        ir_map(&copier, launch->control->indexes.items[i], indexes.items[i + (i > axis)]);
    ir_map(&copier, self->index,
           ir_binary(program, IR_ADD, ir_binary(program, IR_MUL, self->row, self->divisor), self->column));
    ir_copy_region(&copier, ir_body(launch));
    return ir_close_parallel(program, divided);
}

static ir_node *divide_launch(ir_program *program, ir_node *launch) {
    while (launch->operands.count < MOST_AXES) {
        const ir_node *found = find_division(program, launch);
        if (!found)
            break;
        launch =
            divide_axis(program, launch, &(division){.index = ir_operand(found, 0), .divisor = ir_operand(found, 1)});
    }
    return launch;
}

void divide_axes(ir_program *program) {
    ir_replace_launches(program, divide_launch);
}
