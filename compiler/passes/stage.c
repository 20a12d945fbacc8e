// On a processor, copies an operand that many workgroups will read into a panel, in the order in which they read it.
// Their loads are then whole vectors, one after another, however the operand was strided. It changes no result.
//
//   threads (b, y) { workgroup (lane) { for k { ... w[64 b + lane, k] ... } } }
//   =>
//   threads (b, k, lane) { panel[b, k, lane] = w[64 b + lane, k] }
//   threads (b, y) { workgroup (lane) { for k { ... panel[b, k, lane] ... } } }
#include "compiler/analysis/cost.h"
#include "compiler/passes/outline.h"

// How many times an operand must be read for a copy to pay, if it has to be gathered, and if it merely jumps from row
// to row, which costs cache sets and pages. The copy of a graph's weights is made only once, and so pays as soon.
enum {
    GATHERED_READS = 3,
    JUMPING_READS = 48,
    FEWEST_JUMPS = 64
};

static bool jumps(ir_program *program, const outline *planned, const ir_node *loop, const ir_node *workgroup) {
    ir_node *stride = stride_along(program, planned->known, planned->moved, ir_counter(loop));
    ir_node *trips = known_trips(program, loop);
    return stride && trips && ir_exceeds(program, trips, FEWEST_JUMPS - 1) &&
           ir_exceeds(program, ir_unary(program, IR_ABS, stride), 2 * ir_operand(workgroup, 0)->value.integer);
}

static bool choose(ir_program *program, outline *planned) {
    const ir_node *load = planned->moved;
    const ir_node *loop = ir_innermost_loop(load);
    const ir_node *workgroup = ir_find_parallel(planned->known->launch, TAG_WORKGROUP);
    if (!loop || loop->op != IR_FOR || !workgroup || !depends_on(planned->known, load, ir_counter(workgroup)) ||
        ir_is(planned->repeats, 1) || !may_be_staged(program, planned->known, load))
        return false;
    bool is_gathered = !is_adjacent_along(program, planned->known, load, ir_counter(workgroup));
    if (!is_gathered && !jumps(program, planned, loop, workgroup))
        return false;
    ir_node *room = room_for_copy(program);
    int reads =
        is_gathered || (load->array->is_steady && !load->array->packing.format) ? GATHERED_READS : JUMPING_READS;
    planned->name = "panel";
    return ir_exceeds(program, planned->repeats, reads - 1) &&
           ir_decide(program, ir_binary(program, IR_LE, planned->threads, room));
}

void stage_operands(ir_program *program) {
    if (program->target->vector_width)
        outline_each(program, OUTLINE_LOADS, choose, NULL);
}
