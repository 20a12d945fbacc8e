// Makes the copies of an `unrolled` loop's body. Copies that agree on a loop's bounds, or on a branch's
// condition, go through it together, and the builder shares every value that they have in common.
//
//   unrolled (i) in [2] { s = for k { a[k] * b[k, i] } }   =>   s0, s1 = for k { v = a[k]; v * b[k, 0], v * b[k, 1] }
#include "compiler/passes/jam.h"

ir_list crew_copies_of(crew members, ir_list originals) {
    ir_list all = ir_new_list(members.program, members.count * originals.count);
    for (int member = 0; member < members.count; member++)
        for (int i = 0; i < originals.count; i++)
            all.items[member * originals.count + i] = ir_copy_of(members.items[member], originals.items[i]);
    return all;
}

void crew_map(crew members, ir_list originals, ir_list copies) {
    for (int i = 0; i < copies.count; i++)
        ir_map(members.items[i / originals.count], originals.items[i % originals.count], copies.items[i]);
}

static ir_list jam_for(crew members, const ir_node *node) {
    ir_program *program = members.program;
    ir_node **bounds = ir_copies_of(members.items[0], node->operands).items;
    ir_list initials = crew_copies_of(members, ir_initials(node));
    ir_node *loop = ir_open_for(program, bounds[FOR_START], bounds[FOR_END], bounds[FOR_STEP], initials);
    for (int i = 0; i < members.count; i++)
        ir_map(members.items[i], ir_counter(node), ir_counter(loop));
    crew_map(members, node->control->carried, loop->control->carried);
    return ir_close_loop(program, loop, jam_region(members, ir_body(node)));
}

static ir_list jam_if(crew members, const ir_node *node) {
    ir_program *program = members.program;
    ir_node *branch = ir_open_if(program, ir_copy_of(members.items[0], ir_operand(node, 0)));
    ir_list then_yields = jam_region(members, ir_body(node));
    ir_open_else(program, branch);
    return ir_close_if(program, branch, then_yields, jam_region(members, node->control->otherwise));
}

static void jam_workgroup(crew members, const ir_node *node) {
    ir_program *program = members.program;
    ir_node *workgroup = ir_open_parallel(program, TAG_WORKGROUP, node->operands);
    for (int i = 0; i < members.count; i++)
        ir_map(members.items[i], ir_counter(node), ir_counter(workgroup));
    jam_region(members, ir_body(node));
    ir_close_parallel(program, workgroup);
}

static bool take_same_path(const ir_copier *a, const ir_copier *b, const ir_node *node) {
    for (int i = 0; i < node->operands.count - node->control->carried.count; i++)
        if (ir_copy_of(a, ir_operand(node, i)) != ir_copy_of(b, ir_operand(node, i)))
            return false;
    return true;
}

static void jam_control(crew members, const ir_node *node) {
    ir_program *program = members.program;
    while (members.count > 0) {
        crew together = {.program = program, .guide = members.guide};
        crew others = {.program = program, .guide = members.guide};
        PUSH(program->job, together, members.items[0]);
        for (int i = 1; i < members.count; i++) {
            crew *joined = take_same_path(members.items[0], members.items[i], node) ? &together : &others;
            PUSH(program->job, *joined, members.items[i]);
        }
        program->at = node->at;
        crew_map(together, node->control->results,
                 node->op == IR_FOR ? jam_for(together, node) : jam_if(together, node));
        members = others;
    }
}

static bool is_guided(crew members, const ir_node *node) {
    return members.guide && members.guide->stops_at(members.guide->state, node);
}

// Between control nodes each copy is finished before the next begins, so that few values are live at once.
ir_list jam_region(crew members, const ir_region *region) {
    for (ir_node *first = region->first; first;) {
        ir_node *joint = first;
        while (joint && (!joint->control || joint->op == IR_WHILE) && !is_guided(members, joint))
            joint = joint->next;
        for (int i = 0; i < members.count; i++)
            for (ir_node *node = first; node && node != joint; node = node->next)
                ir_copy_node(members.items[i], node);
        if (joint && is_guided(members, joint))
            members.guide->take_over(members.guide->state, members, joint);
        else if (joint && joint->op == IR_PARALLEL)
            jam_workgroup(members, joint);
        else if (joint)
            jam_control(members, joint);
        first = joint ? joint->next : NULL;
    }
    return crew_copies_of(members, region->yields);
}

// The values that outputs share along one axis are all live while the other goes round, so in a processor's few
// registers the longer axis must be the outer.
static ir_list nth_output(ir_program *program, const ir_node *tile, int number) {
    ir_list sides = tile->operands;
    int longest = 0;
    for (int axis = 0; axis < sides.count && program->target->vector_width && ir_holds_loop(tile); axis++)
        longest = sides.items[axis]->value.integer > sides.items[longest]->value.integer ? axis : longest;
    if (longest == 0)
        return ir_unflatten(program, ir_int(program, number), sides);
    int64_t others = ir_product(program, sides)->value.integer / sides.items[longest]->value.integer;
    sides = ir_duplicate(program, sides);
    sides.items[longest] = ir_int(program, 1);
    ir_list indexes = ir_unflatten(program, ir_int(program, number % others), sides);
    indexes.items[longest] = ir_int(program, number / others);
    return indexes;
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    if (!ir_is_parallel(node, TAG_UNROLLED))
        return false;
    crew members = {.program = program};
    for (int i = 0; i < ir_product(program, node->operands)->value.integer; i++) {
        ir_copier *member = ir_fork_copier(copier);
        ir_map_list(member, node->control->indexes, nth_output(program, node, i));
        PUSH(program->job, members, member);
    }
    jam_region(members, ir_body(node));
    return true;
}

static ir_node *jam_launch(ir_program *program, ir_node *launch) {
    return ir_find_parallel(launch, TAG_UNROLLED) ? ir_rewrite_launch(program, launch, rewrite, NULL) : launch;
}

void jam_tiles(ir_program *program) {
    ir_replace_launches(program, jam_launch);
}
