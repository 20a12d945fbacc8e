#include "compiler/analysis/product.h"

#include "compiler/analysis/dependence.h"
#include "compiler/ir/copy.h"

// ---- Finding

// If a loop only adds a product to its one float, the node whose first two operands are the factors.
static const ir_node *summed_product(const ir_node *loop) {
    if (!ir_has_host_bounds(loop) || ir_counter(loop)->type != GPUC_I32 || loop->control->carried.count != 1 ||
        ir_initial(loop, 0)->type != GPUC_F32)
        return NULL;
    IR_WALK (node, loop)
        if (!(ir_ops[node->op].flags & PURE))
            return NULL;
    const ir_node *sum = loop->control->carried.items[0];
    const ir_node *next = ir_yield(loop, 0);
    if (next->op == IR_FMA && ir_operand(next, 2) == sum)
        return next;
    if (next->op != IR_ADD || (ir_operand(next, 0) != sum && ir_operand(next, 1) != sum))
        return NULL;
    const ir_node *term = ir_operand(next, ir_operand(next, 0) == sum);
    return term->op == IR_MUL ? term : NULL;
}

// Fails unless the load can be made anywhere, from indexes alone.
static bool collect_operands(ir_program *program, const ir_node *launch, factor *own) {
    bool *is_needed = NEW_ARRAY(program->job, bool, launch->control->node_count);
    ir_list pending = ir_duplicate(program, own->load->operands);
    while (pending.count > 0) {
        ir_node *next = pending.items[--pending.count];
        if (ir_on_host(next) || next->op == IR_INDEX || is_needed[next->id])
            continue;
        if (!(ir_ops[next->op].flags & PURE))
            return false;
        is_needed[next->id] = true;
        for (int i = 0; i < next->operands.count; i++)
            PUSH(program->job, pending, ir_operand(next, i));
    }
    IR_WALK (node, launch)
        if (is_needed[node->id])
            PUSH(program->job, own->operands, node);
    return true;
}

static void deal_axes(ir_program *program, const dependence *known, product *found) {
    const ir_node *launch = found->launch;
    int latest = PRODUCT_COLUMNS;
    for (int axis = 0; axis < launch->operands.count; axis++) {
        ir_node *index = launch->control->indexes.items[axis];
        bool moves_rows = depends_on(known, found->factors[PRODUCT_ROWS].load, index);
        axis_set *group = &found->batch;
        if (moves_rows != depends_on(known, found->factors[PRODUCT_COLUMNS].load, index)) {
            latest = moves_rows ? PRODUCT_ROWS : PRODUCT_COLUMNS;
            group = &found->factors[latest].axes;
        }
        PUSH(program->job, group->indexes, index);
        PUSH(program->job, group->extents, ir_operand(launch, axis));
    }
    factor columns = found->factors[latest];
    found->factors[PRODUCT_ROWS] = found->factors[!latest];
    found->factors[PRODUCT_COLUMNS] = columns;
}

static const product *describe(ir_program *program, const ir_node *launch, const ir_node *loop, const ir_node *term) {
    product *found = NEW(program->job, product);
    *found = (product){.launch = launch, .loop = loop};
    for (int side = 0; side < PRODUCT_SIDES; side++) {
        factor *own = &found->factors[side];
        own->load = ir_operand(term, side);
        if (own->load->op != IR_LOAD || own->load->array->dtype != GPUC_F16 || !ir_array_is_buffer(own->load->array) ||
            !collect_operands(program, launch, own))
            return NULL;
    }
    dependence known = find_dependence(program, launch);
    deal_axes(program, &known, found);
    for (factor *own = found->factors; own < found->factors + PRODUCT_SIDES; own++) {
        if (own->axes.indexes.count == 0)
            return NULL;
        own->extent = ir_convert(program, GPUC_I32, ir_product(program, own->axes.extents));
        own->is_along_steps = is_adjacent_along(program, &known, own->load, ir_counter(loop));
    }
    found->steps = ir_convert(program, GPUC_I32, ir_trip_count(program, loop->operands));
    return found;
}

const product *find_product_of_halves(ir_program *program, const ir_node *launch) {
    const product *found = NULL;
    if (ir_contains(launch, IR_PARALLEL))
        return NULL;
    IR_EACH (node, ir_body(launch)) {
        const ir_node *term = found ? NULL : summed_product(node);
        found = term ? describe(program, launch, node, term) : found;
    }
    return found;
}

// ---- Rebuilding

static void map_axes(ir_copier *copier, const axis_set *axes, ir_node *flat) {
    ir_map_list(copier, axes->indexes, ir_unflatten(copier->program, flat, axes->extents));
}

ir_node *load_factor_bits(ir_program *program, const product *found, int side, ir_list batch, ir_node *across,
                          ir_node *step) {
    const factor *own = &found->factors[side];
    ir_copier copier = ir_new_copier(program, found->launch, NULL, NULL);
    ir_map_list(&copier, found->batch.indexes, batch);
    map_axes(&copier, &own->axes, across);
    ir_map(&copier, ir_counter(found->loop), ir_counter_at(program, found->loop->operands, step));
    for (int i = 0; i < own->operands.count; i++)
        ir_copy_node(&copier, own->operands.items[i]);
    program->at = own->load->at;
    return ir_load(program, own->load->array, GPUC_U32, ir_copy_of(&copier, ir_operand(own->load, 0)),
                   ir_copies_of(&copier, ir_access_indexes(own->load)));
}

void finish_with_sum(ir_program *program, const product *found, ir_list batch, ir_node *row, ir_node *column,
                     ir_node *sum) {
    ir_copier copier = ir_new_copier(program, found->launch, NULL, NULL);
    ir_map_list(&copier, found->batch.indexes, batch);
    map_axes(&copier, &found->factors[PRODUCT_ROWS].axes, row);
    map_axes(&copier, &found->factors[PRODUCT_COLUMNS].axes, column);
    IR_EACH (node, ir_body(found->launch)) {
        if (node != found->loop) {
            ir_copy_node(&copier, node);
            continue;
        }
        ir_node *initial = ir_copy_of(&copier, ir_initial(node, 0));
        bool is_zero = initial->op == IR_CONSTANT && initial->value.real == 0;
        ir_map(&copier, node->control->results.items[0], is_zero ? sum : ir_binary(program, IR_ADD, initial, sum));
    }
}
