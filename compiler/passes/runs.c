// On Vulkan, gives each thread a run of neighbouring outputs where all its memory is contiguous, so that one access can
// move 16 bytes. It changes no result.
//
//   threads (x) in [n] { result[x] = a[x] }
//   =>
//   threads (r) in [n / 4] { if the run is whole { result[4 r + i] = a[4 r + i], four times } else { one at a time } }
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/passes/jam.h"

enum {
    LARGEST_BODY = 2048 // nodes in a whole run
};

static bool suits_runs(ir_program *program, const dependence *known, const ir_node *node, const ir_node *index) {
    if (node->op == IR_WHILE || node->op == IR_PARALLEL || node->op == IR_ATOMIC)
        return false;
    if (node->op == IR_FOR)
        return !depends_on(known, ir_operand(node, FOR_START), index) &&
               !depends_on(known, ir_operand(node, FOR_END), index);
    if (node->op == IR_IF)
        return !ir_holds_loop(node) || !depends_on(known, ir_operand(node, 0), index);
    if (!node->array || node->array->kind == ARRAY_TABLE)
        return true;
    return node->array->kind != ARRAY_LOCAL &&
           (!depends_on(known, node, index) || is_adjacent_along(program, known, node, index));
}

// Narrow elements go twice as many to a run.
static int choose_run(ir_program *program, const dependence *known, const ir_node *index) {
    int widest = 0;
    IR_WALK (node, known->launch) {
        if (!suits_runs(program, known, node, index))
            return 1;
        if (node->array && depends_on(known, node, index) && dtypes[node->array->dtype].size > widest)
            widest = dtypes[node->array->dtype].size;
    }
    int run = (int)program->target->run_length * (widest < 4 ? 2 : 1);
    return widest > 0 && run * size_inside(known->launch) <= LARGEST_BODY ? run : 1;
}

// The members meet at each store, so that a run's reads come before its stores even where it is updated in place.
static bool is_store(const void *state, const ir_node *node) {
    (void)state;
    return node->op == IR_STORE;
}

static void store_together(void *state, crew members, ir_node *store) {
    (void)state;
    for (int i = 0; i < members.count; i++)
        ir_copy_node(members.items[i], store);
}

static ir_copier *copier_at(const ir_copier *outer, axis_set along, ir_node *place) {
    ir_copier *copier = ir_fork_copier(outer);
    ir_map_list(copier, along.indexes, ir_unflatten(outer->program, place, along.extents));
    return copier;
}

static void copy_run(const ir_copier *outer, const ir_node *launch, axis_set along, ir_node *first, int run) {
    ir_program *program = outer->program;
    crew members = {.program = program, .guide = &(crew_guide){is_store, store_together, NULL}};
    for (int i = 0; i < run; i++)
        PUSH(program->job, members, copier_at(outer, along, ir_with(program, IR_ADD, first, i)));
    jam_region(members, ir_body(launch));
}

static void copy_run_or_rest(const ir_copier *outer, const ir_node *launch, axis_set along, ir_node *first, int run) {
    ir_program *program = outer->program;
    ir_node *left =
        ir_binary(program, IR_SUB, ir_convert(program, GPUC_I32, ir_product(program, along.extents)), first);
    ir_node *branch = ir_open_if(program, ir_binary(program, IR_LE, ir_int(program, run), left));
    copy_run(outer, launch, along, first, run);
    ir_open_else(program, branch);
    ir_node *rest = ir_open_count(program, ir_with(program, IR_MIN, left, run), (ir_list){0});
    ir_copy_region(copier_at(outer, along, ir_binary(program, IR_ADD, first, ir_counter(rest))), ir_body(launch));
    ir_close_loop(program, rest, (ir_list){0});
    ir_close_if(program, branch, (ir_list){0}, (ir_list){0});
}

static ir_node *apply_runs(ir_program *program, const dependence *known, merged_axes merged, int run, bool is_even) {
    axis_set others = axes_among(program, known, known->axes & ~merged.bits);
    PUSH(program->job, others.extents, ir_divide_up(program, merged.extent, ir_int(program, run)));
    ir_node *runs = ir_open_parallel(program, TAG_THREADS, others.extents);
    ir_list indexes = ir_indexes(program, runs);
    ir_copier copier = ir_new_copier(program, known->launch, NULL, NULL);
    ir_map_to_zeros(&copier, known->launch->control->indexes);
    ir_map_list(&copier, others.indexes, indexes);
    (is_even ? copy_run : copy_run_or_rest)(&copier, known->launch, axes_among(program, known, merged.bits),
                                            ir_with(program, IR_MUL, indexes.items[indexes.count - 1], run), run);
    return ir_close_parallel(program, runs);
}

// Rows of an odd length would not be aligned, and a loop is too much code to have twice.
static ir_node *make_runs_in_launch(ir_program *program, ir_node *launch) {
    dependence known = find_dependence(program, launch);
    int last = last_axis(&known);
    int run = last < 0 ? 1 : choose_run(program, &known, axis_index(&known, last));
    if (run == 1 || !ir_exceeds(program, cost_of_extents(program, launch->operands), program->target->busy_threads - 1))
        return launch;
    merged_axes merged = widest_ending_at(program, &known, last);
    ir_node *is_even = ir_with(program, IR_EQ, ir_with(program, IR_REM, merged.extent, run), 0);
    if (merged.bits == known.axes && !ir_holds_loop(launch))
        return apply_runs(program, &known, merged, run, ir_is(is_even, true));
    return ir_assume(program, is_even) ? apply_runs(program, &known, merged, run, true) : launch;
}

void make_runs(ir_program *program) {
    if (program->target->run_length > 1)
        ir_replace_launches(program, make_runs_in_launch);
}
