// Lays a launch's threads out as a flat grid of workgroups, with the last axis running fastest.
//
//   threads (y, x) in [m, n] { ... }
//   =>
//   grid (g) { workgroup (t) in [64] { i = 64 g + t; if i < m n { y = i / n; x = i % n; ... } } }
//
// A launch that already has a workgroup gets one for each index. An inner parallel loop becomes a plain one, or is
// written out.
#include "compiler/analysis/cost.h"
#include "compiler/passes/passes.h"

// Threads with no loop are over so soon that starting a workgroup takes a good part of their time.
static int64_t workgroup_size(const target *limits, const ir_node *launch) {
    enum {
        FOR_BRIEF_THREADS = 256
    };
    bool is_brief = !limits->vector_width && !ir_holds_loop(launch) && !ir_find_parallel(launch, TAG_THREADS) &&
                    !ir_contains(launch, IR_NATIVE);
    return is_brief && limits->max_workgroup_size >= FOR_BRIEF_THREADS ? FOR_BRIEF_THREADS : limits->workgroup_size;
}

static ir_node *count_of(ir_program *program, const ir_node *parallel) {
    return ir_convert(program, GPUC_I32, ir_product(program, parallel->operands));
}

static void copy_body_at(ir_copier *copier, const ir_node *parallel, ir_node *flat) {
    ir_map_list(copier, parallel->control->indexes, ir_unflatten(copier->program, flat, parallel->operands));
    ir_copy_region(copier, ir_body(parallel));
}

// The outputs of a short row then find its elements, and what its unrolled loops made of them, still in registers.
static bool is_written_out(const ir_program *program, const ir_node *parallel, const ir_node *count) {
    enum {
        MOST_COPIES = 16,
        LARGEST_BODY = 64 // nodes
    };
    return program->target->run_length > 1 && count->op == IR_CONSTANT && count->value.integer <= MOST_COPIES &&
           size_inside(parallel) <= LARGEST_BODY;
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    if (!ir_is_parallel(node, TAG_THREADS))
        return false;
    ir_node *count = count_of(program, node);
    if (is_written_out(program, node, count)) {
        for (int i = 0; i < count->value.integer; i++)
            copy_body_at(copier, node, ir_int(program, i));
        return true;
    }
    ir_node *loop = ir_open_count(program, count, (ir_list){0});
    copy_body_at(copier, node, ir_counter(loop));
    ir_close_loop(program, loop, (ir_list){0});
    return true;
}

static ir_node *assign_launch(ir_program *program, ir_node *launch) {
    ir_copier copier = ir_new_copier(program, launch, rewrite, NULL);
    ir_node *count = count_of(program, launch);
    if (ir_find_parallel(launch, TAG_WORKGROUP)) {
        ir_node *grid = ir_open_parallel(program, TAG_GRID, ir_list_of(program, count));
        copy_body_at(&copier, launch, ir_counter(grid));
        return ir_close_parallel(program, grid);
    }
    ir_node *size = ir_int(program, workgroup_size(program->target, launch));
    ir_node *grid = ir_open_parallel(program, TAG_GRID, ir_list_of(program, ir_divide_up(program, count, size)));
    ir_node *workgroup = ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, size));
    ir_node *flat =
        ir_binary(program, IR_ADD, ir_binary(program, IR_MUL, ir_counter(grid), size), ir_counter(workgroup));
    bool is_even = ir_is(ir_binary(program, IR_REM, count, size), 0);
    ir_node *branch = is_even ? NULL : ir_open_if(program, ir_binary(program, IR_INSIDE, flat, count));
    copy_body_at(&copier, launch, flat);
    if (branch)
        ir_close_if(program, branch, (ir_list){0}, (ir_list){0});
    ir_close_parallel(program, workgroup);
    return ir_close_parallel(program, grid);
}

void assign_grid(ir_program *program) {
    ir_replace_launches(program, assign_launch);
}
