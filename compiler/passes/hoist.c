// Computes a loop once for all the threads that would get the same answer from it. It changes no result.
//
//   threads (y, x) { total = for i { a[y, i] }; result[y, x] = a[y, x] / total }
//
// If the rows alone fill the device, or are short, the launch runs over rows, and each goes on to its own outputs while
// it is still in the cache:
//
//   threads (y) { total = for i { a[y, i] }; threads (x) { result[y, x] = a[y, x] / total } }
//
// Otherwise, or if some other loop needs every axis, the loop gets a launch of its own. See outline.h.
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/passes/outline.h"

// About the loop steps that one more launch costs.
enum {
    STEPS_WORTH_A_LAUNCH = 1 << 15
};

// A GPU's lanes take so few steps in less time than more launches would, even if they leave most of it idle.
enum {
    BRIEF_STEPS = 128
};

// ---- Within the launch

static bool is_hoisted(const ir_node *node) {
    return node->control && (ir_is_loop(node) || ir_holds_loop(node));
}

// The axes that every one of the launch's loops ignores.
static sources ignored_axes(const dependence *known) {
    sources used = 0;
    bool has_loops = false;
    IR_EACH (node, ir_body(known->launch)) {
        if (node->op == IR_PARALLEL)
            return 0;
        used |= is_hoisted(node) ? sources_of(known, node) : 0;
        has_loops |= is_hoisted(node);
    }
    return has_loops && !(used & FROM_MEMORY) ? known->axes & ~used : 0;
}

// Opens a parallel loop over those of the launch's axes that are in `chosen`.
static ir_node *open_axes(ir_copier *copier, const dependence *known, sources chosen) {
    axis_set axes = axes_among(copier->program, known, chosen);
    copier->program->at = known->launch->at;
    ir_node *opened = ir_open_parallel(copier->program, TAG_THREADS, axes.extents);
    ir_map_list(copier, axes.indexes, opened->control->indexes);
    return opened;
}

// Whatever the loops need is among the nodes that have no effects. Those are copied twice, and shared or pruned.
static ir_node *nest_axes(ir_program *program, const dependence *known, sources inner_axes) {
    const ir_region *body = ir_body(known->launch);
    ir_copier copier = ir_new_copier(program, known->launch, NULL, NULL);
    ir_map_to_zeros(&copier, known->launch->control->indexes);
    ir_node *outer = open_axes(&copier, known, known->axes & ~inner_axes);
    IR_EACH (node, body) {
        bool is_outer = node->control && !(sources_of(known, node) & (inner_axes | FROM_MEMORY));
        if (is_outer || (!node->control && !(ir_ops[node->op].flags & EFFECT)))
            ir_copy_node(&copier, node);
        else if (node->control)
            ir_map_to_zeros(&copier, node->control->results);
        else if (node->op == IR_ATOMIC)
            ir_map(&copier, node, ir_number(program, node->type, 0));
    }
    ir_node *inner = open_axes(&copier, known, inner_axes);
    IR_EACH (node, body)
        if (!node->control || (sources_of(known, node) & (inner_axes | FROM_MEMORY)))
            ir_copy_node(&copier, node);
    ir_close_parallel(program, inner);
    return ir_close_parallel(program, outer);
}

static ir_node *hoist_within(ir_program *program, ir_node *launch) {
    dependence known = find_dependence(program, launch);
    sources ignored = ignored_axes(&known);
    if (!ignored || ignored == known.axes)
        return launch;
    ir_node *nested = nest_axes(program, &known, ignored);
    const target *limits = program->target;
    int lanes = lanes_for_launch(program, nested);
    ir_node *threads = cost_times(program, cost_of_extents(program, nested->operands), ir_int(program, lanes));
    ir_node *is_busy = ir_binary(program, IR_LE, ir_number(program, GPUC_I64, limits->busy_threads), threads);
    ir_node *is_brief = is_gpu(limits) && lanes > 1
                            ? ir_with(program, IR_LE, steps_in(program, nested), (int64_t)BRIEF_STEPS * lanes)
                            : ir_bool(program, false);
    if (!ir_decide(program, ir_binary(program, IR_OR, is_busy, is_brief)))
        return launch;
    bool outruns_driver =
        limits->loop_budget && ir_exceeds(program, steps_in(program, nested), (int64_t)lanes * limits->loop_budget / 2);
    return outruns_driver ? launch : nested;
}

// ---- To a launch of its own

// The temporaries never hold more than the arguments and the result together.
static bool choose(ir_program *program, outline *planned) {
    ir_node *const *steps = planned->state;
    ir_node *stored = cost_times(program, planned->threads, ir_int(program, planned->moved->control->results.count));
    planned->name = "hoisted";
    return !ir_is(planned->repeats, 1) && ir_exceeds(program, *steps, STEPS_WORTH_A_LAUNCH) &&
           ir_exceeds(program, planned->repeats, 1) &&
           ir_decide(program, ir_binary(program, IR_LE, stored, elements_of_call(program)));
}

// Whether launches are worth it is asked of the whole call. Asked of each loop, it would take a plan for each answer.
void hoist_shared_loops(ir_program *program) {
    ir_replace_launches(program, hoist_within);
    ir_node *steps = ir_number(program, GPUC_I64, 0);
    for (int i = 0; i < program->launches.count; i++) {
        const ir_node *launch = program->launches.items[i];
        steps = ir_binary(program, IR_ADD, steps,
                          cost_times(program, cost_of_extents(program, launch->operands), steps_in(program, launch)));
    }
    outline_each(program, OUTLINE_LOOPS, choose, &steps);
}
