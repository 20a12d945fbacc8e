// Drops the guards that ranges prove idle. The proof is on the host, so it costs a call nothing per element.
//
//   threads (x) in [n] { load a[x] if inside(x, m) }   =>   guard n <= m; threads (x) in [n] { load a[x] }
//
// Proofs that depend on the call are taken all or none for each axis. Otherwise a window sliding over a length that
// keeps changing would want a plan for each of its taps.
#include "compiler/analysis/range.h"
#include "compiler/passes/passes.h"

typedef struct prover {
    ir_node **proofs;      // by id, the host bool under which a guard is idle
    ir_node **axis_proofs; // by the id of a host size, all of those for that axis that are not constants
} prover;

static ir_node *proof_of(ir_program *program, const ir_node *guard) {
    range index = range_of(program, ir_operand(guard, 0));
    if (!index.low)
        return ir_bool(program, false);
    ir_node *above = ir_binary(program, IR_LE, ir_number(program, GPUC_I64, 0), index.low);
    return ir_binary(program, IR_AND, above,
                     ir_binary(program, IR_LT, index.high, ir_wide(program, ir_operand(guard, 1))));
}

// Which values a number has a say in that an exported function takes at each call. That function has no other plan to
// turn to, so it keeps their guards.
typedef struct freedom {
    bool *of_host, *of_launch; // by id
} freedom;

static bool any_is_free(freedom found, ir_list values) {
    for (int i = 0; i < values.count; i++)
        if ((ir_on_host(values.items[i]) ? found.of_host : found.of_launch)[values.items[i]->id])
            return true;
    return false;
}

static freedom find_freedom(ir_program *program, const ir_node *launch) {
    freedom found = {NEW_ARRAY(program->job, bool, program->host_count),
                     NEW_ARRAY(program->job, bool, launch->control->node_count)};
    if (!program->is_exported)
        return found;
    IR_EACH (node, &program->host)
        found.of_host[node->id] =
            node->op == IR_SLOT ? program->is_changing[node->number] : any_is_free(found, node->operands);
    IR_WALK (node, launch) {
        if (node->op == IR_FOR)
            found.of_launch[ir_counter(node)->id] =
                any_is_free(found, (ir_list){.items = node->operands.items, .count = FOR_BOUND_COUNT});
        found.of_launch[node->id] = any_is_free(found, node->operands);
    }
    return found;
}

// A quotient that can have only one value, such as a channel's group when there is one group, depends on nothing.
static bool fold_quotient(ir_copier *copier, ir_node *quotient) {
    range values = range_of(copier->program, quotient);
    if (!values.low || values.low != values.high)
        return false;
    ir_map(copier, quotient, ir_convert(copier->program, quotient->type, values.low));
    return true;
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    const prover *self = copier->state;
    if (node->op != IR_INSIDE)
        return node->op == IR_DIV && fold_quotient(copier, node);
    ir_node *proof = self->proofs[node->id];
    if (!ir_decide(copier->program, proof->op == IR_CONSTANT ? proof : self->axis_proofs[ir_operand(node, 1)->id]))
        return false;
    ir_map(copier, node, ir_bool(copier->program, true));
    return true;
}

static ir_node *drop_in_launch(ir_program *program, ir_node *launch) {
    prover self = {ir_new_list(program, launch->control->node_count).items,
                   ir_new_list(program, program->host_count).items};
    freedom free_values = find_freedom(program, launch);
    IR_WALK (node, launch) {
        if (node->op != IR_INSIDE)
            continue;
        REQUIRE(program->job, ir_on_host(ir_operand(node, 1)));
        ir_node *proof = self.proofs[node->id] =
            free_values.of_launch[node->id] ? ir_bool(program, false) : proof_of(program, node);
        ir_node **all = &self.axis_proofs[ir_operand(node, 1)->id];
        if (proof->op != IR_CONSTANT)
            *all = *all ? ir_binary(program, IR_AND, *all, proof) : proof;
    }
    return ir_rewrite_launch(program, launch, rewrite, &self);
}

void drop_idle_guards(ir_program *program) {
    ir_replace_launches(program, drop_in_launch);
}
