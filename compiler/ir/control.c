// Builds branches and loops.
//
// A control node joins its region when it closes, so any value that left it meanwhile comes before it.
#include "compiler/ir/ir.h"

// A branch with no more pure values than this becomes selects. Bools are free, so that which guards the bounds pass
// dropped makes no difference.
enum {
    CHEAP_BRANCH = 24
};

// So does any pure branch at this depth, as in a long chain of else-ifs, because drivers limit nesting.
enum {
    DEEP_BRANCH = 32
};

static ir_region *open_region(ir_program *program, ir_node *owner) {
    ir_region *region = NEW(program->job, ir_region);
    *region = (ir_region){.owner = owner, .parent = owner->region, .depth = owner->region->depth + 1, .is_open = true};
    program->current = region;
    return region;
}

static void close_region(ir_program *program) {
    program->current->is_open = false;
    program->at = program->current->owner->at;
    program->current = program->current->parent;
}

static ir_node *open_control(ir_program *program, ir_op op, ir_list operands) {
    ir_node *node = ir_new_node(program, op, GPUC_DTYPE_AUTO, operands);
    node->control = NEW(program->job, ir_control);
    node->control->body = open_region(program, node);
    return node;
}

static ir_node *add_value(ir_program *program, ir_list *list, ir_op op, gpuc_dtype type, ir_list operands) {
    ir_node *value = ir_new_node(program, op, type, operands);
    value->number = list->count;
    PUSH(program->job, *list, value);
    return value;
}

static ir_node *add_result(ir_program *program, ir_node *node, gpuc_dtype type) {
    return add_value(program, &node->control->results, IR_RESULT, type, (ir_list){&node, 1, 1});
}

// ---- Branches

ir_node *ir_open_if(ir_program *program, ir_node *condition) {
    return open_control(program, IR_IF, (ir_list){&condition, 1, 1});
}

void ir_open_else(ir_program *program, ir_node *branch) {
    close_region(program);
    branch->control->otherwise = open_region(program, branch);
}

void ir_switch_side(ir_program *program, ir_node *branch) {
    ir_region *other = program->current == ir_body(branch) ? branch->control->otherwise : ir_body(branch);
    program->current->is_open = false;
    program->current = other;
    other->is_open = true;
}

static bool is_cheap(const ir_node *branch) {
    int cost = 0;
    IR_WALK (node, branch) {
        cost += node->type != GPUC_BOOL;
        bool may_run_anyway = (ir_ops[node->op].flags & PURE) && node->op != IR_NATIVE;
        if (!may_run_anyway || (cost > CHEAP_BRANCH && branch->region->depth < DEEP_BRANCH))
            return false;
    }
    return true;
}

static void move_out(ir_region *region) {
    for (ir_node *node = region->first, *next; node; node = next) {
        next = node->next;
        ir_append(region->parent, node);
    }
}

ir_list ir_close_if(ir_program *program, ir_node *branch, ir_list then_yields, ir_list else_yields) {
    ir_control *control = branch->control;
    if (!control->otherwise)
        ir_open_else(program, branch);
    close_region(program);
    if (is_cheap(branch)) {
        move_out(control->body);
        move_out(control->otherwise);
    } else {
        ir_append(program->current, branch);
    }
    ir_list results = ir_new_list(program, then_yields.count);
    for (int i = 0; i < results.count; i++) {
        ir_node *then = then_yields.items[i];
        ir_node *otherwise = else_yields.items[i];
        if (then->region != control->body && otherwise->region != control->otherwise) {
            results.items[i] = ir_select(program, ir_operand(branch, 0), then, otherwise);
        } else {
            PUSH(program->job, control->body->yields, then);
            PUSH(program->job, control->otherwise->yields, otherwise);
            results.items[i] = add_result(program, branch, then->type);
        }
    }
    return results;
}

// ---- Loops

static ir_node *open_loop(ir_program *program, ir_op op, ir_list operands, ir_list initials) {
    for (int i = 0; i < initials.count; i++)
        PUSH(program->job, operands, initials.items[i]);
    ir_node *loop = open_control(program, op, operands);
    for (int i = 0; i < initials.count; i++)
        add_value(program, &loop->control->carried, IR_CARRIED, initials.items[i]->type, (ir_list){0});
    return loop;
}

ir_node *ir_open_for(ir_program *program, ir_node *start, ir_node *end, ir_node *step, ir_list initials) {
    ir_node *bounds[] = {start, end, step};
    ir_node *loop = open_loop(program, IR_FOR, (ir_list){bounds, FOR_BOUND_COUNT, FOR_BOUND_COUNT}, initials);
    add_value(program, &loop->control->indexes, IR_INDEX, start->type, (ir_list){0});
    return loop;
}

ir_node *ir_open_count(ir_program *program, ir_node *count, ir_list initials) {
    return ir_open_for(program, ir_number(program, count->type, 0), count, ir_number(program, count->type, 1),
                       initials);
}

ir_node *ir_open_while(ir_program *program, ir_list initials) {
    return open_loop(program, IR_WHILE, (ir_list){0}, initials);
}

ir_list ir_close_loop(ir_program *program, ir_node *loop, ir_list yields) {
    REQUIRE(program->job, yields.count == loop->control->carried.count);
    close_region(program);
    ir_append(program->current, loop);
    ir_list results = ir_new_list(program, yields.count);
    for (int i = 0; i < yields.count; i++) {
        ir_node *next = yields.items[i];
        PUSH(program->job, ir_body(loop)->yields, next);
        ir_node *result = add_result(program, loop, next->type);
        bool never_changes = next == loop->control->carried.items[i] || next == ir_initial(loop, i);
        results.items[i] = never_changes ? ir_initial(loop, i) : result;
    }
    return results;
}

ir_node *ir_trip_count(ir_program *program, ir_list bounds) {
    ir_node *start = bounds.items[FOR_START];
    ir_node *distance = ir_binary(program, IR_SUB, ir_binary(program, IR_MAX, bounds.items[FOR_END], start), start);
    gpuc_dtype type = ir_is(start, 0) ? start->type : dtypes[start->type].size == 8 ? GPUC_U64 : GPUC_U32;
    return ir_divide_up(program, ir_convert(program, type, distance),
                        ir_convert(program, type, bounds.items[FOR_STEP]));
}

ir_node *ir_counter_at(ir_program *program, ir_list bounds, ir_node *trip) {
    ir_node *step = bounds.items[FOR_STEP];
    ir_node *distance = ir_binary(program, IR_MUL, ir_convert(program, step->type, trip), step);
    return ir_binary(program, IR_ADD, bounds.items[FOR_START], distance);
}

ir_node *ir_open_parallel(ir_program *program, ir_tag tag, ir_list extents) {
    ir_node *parallel = open_control(program, IR_PARALLEL, extents);
    parallel->control->tag = tag;
    for (int i = 0; i < extents.count; i++)
        add_value(program, &parallel->control->indexes, IR_INDEX, GPUC_I32, (ir_list){0});
    return parallel;
}

ir_list ir_indexes(ir_program *program, const ir_node *parallel) {
    ir_list indexes = ir_new_list(program, parallel->operands.count);
    for (int axis = 0; axis < indexes.count; axis++)
        indexes.items[axis] =
            ir_is(ir_operand(parallel, axis), 1) ? ir_int(program, 0) : parallel->control->indexes.items[axis];
    return indexes;
}

ir_node *ir_close_parallel(ir_program *program, ir_node *parallel) {
    REQUIRE(program->job, program->current == ir_body(parallel));
    close_region(program);
    if (program->current == &program->host)
        ir_prune(program, parallel);
    else
        ir_append(program->current, parallel);
    return parallel;
}
