// Checks a program's invariants: each value is defined before its uses and in a region around them, types agree, and
// each kind of array and parallel loop is used as ir.h says. It runs after every pass.
#include "compiler/ir/ir.h"

typedef struct verifier {
    ir_program *program;
    const char *stage;
    const ir_node **visible; // by id
    int node_count;          // 0 for the host region
    const ir_node *node;
} verifier;

#define VERIFY(self, condition) ((condition) ? (void)0 : reject((self), #condition, __LINE__))

noreturn static void reject(verifier *self, const char *rule, int line) {
    compile_job *job = self->program->job;
    const char *what = job_format(job, "after %s, %s v%d breaks the rule %s", self->stage,
                                  ir_ops[self->node->op].spelling, self->node->id, rule);
    job_broken(job, what, __FILE__, line);
}

static void verify_uses(verifier *self, ir_list values) {
    for (int i = 0; i < values.count; i++) {
        const ir_node *value = values.items[i];
        VERIFY(self, value->type != GPUC_DTYPE_AUTO && dtypes[value->type].computed_as == value->type);
        VERIFY(self, ir_on_host(value) || (value->id < self->node_count && self->visible[value->id] == value));
    }
}

static void verify_same_types(verifier *self, ir_list a, ir_list b) {
    VERIFY(self, a.count == b.count);
    for (int i = 0; i < a.count; i++)
        VERIFY(self, a.items[i]->type == b.items[i]->type);
}

static void verify_all_of_type(verifier *self, ir_list values, int first, gpuc_dtype type) {
    for (int i = first; i < values.count; i++)
        VERIFY(self, values.items[i]->type == type);
}

static void verify_computation(verifier *self, const ir_node *node) {
    ir_signature signature = ir_ops[node->op].signature;
    gpuc_dtype first = ir_operand(node, 0)->type;
    if (node->op == IR_SELECT) {
        VERIFY(self, first == GPUC_BOOL);
        verify_all_of_type(self, node->operands, 1, node->type);
    } else if (node->op == IR_BITCAST) {
        VERIFY(self,
               dtypes[first].size == dtypes[node->type].size && dtype_is_float(first) != dtype_is_float(node->type));
    } else if (signature != TAKES_OTHER) {
        VERIFY(self,
               ir_signature_accepts(signature, first) && node->type == (ir_gives_bool(signature) ? GPUC_BOOL : first));
        verify_all_of_type(self, node->operands, 0, first);
    }
}

static void verify_access(verifier *self, const ir_node *node) {
    const ir_array *array = node->array;
    ir_list indexes = ir_access_indexes(node);
    VERIFY(self, ir_operand(node, 0)->type == GPUC_BOOL);
    VERIFY(self, indexes.count == (self->program->has_addresses ? 1 : array->sizes.count));
    verify_all_of_type(self, indexes, 0, GPUC_I32);
    if (node->op == IR_STORE || node->op == IR_ATOMIC) {
        VERIFY(self, array->kind != ARRAY_INPUT && array->kind != ARRAY_TABLE);
        VERIFY(self, ir_operand(node, indexes.count + 1)->type == dtypes[array->dtype].computed_as);
    } else if (ir_is_matrix_op(node->op)) {
        VERIFY(self, array->kind == ARRAY_SHARED && array->sizes.count == 2);
    } else if (node->op != IR_PREFETCH) {
        VERIFY(self, (node->op == IR_READ) == ir_array_changes(array));
        VERIFY(self, array->kind != ARRAY_RESULT);
    }
}

static void set_visible(verifier *self, ir_list values, bool visible) {
    for (int i = 0; i < values.count; i++)
        self->visible[values.items[i]->id] = visible ? values.items[i] : NULL;
}

static void verify_node(verifier *self, const ir_node *node);

static void verify_region(verifier *self, const ir_node *owner, const ir_region *region) {
    IR_EACH (node, region) {
        VERIFY(self, node->region == region);
        verify_node(self, node);
    }
    self->node = owner;
    VERIFY(self,
           region->owner == owner && region->parent == owner->region && region->depth == region->parent->depth + 1);
    verify_uses(self, region->yields);
    if (owner->op != IR_PARALLEL)
        verify_same_types(self, region->yields, owner->control->results);
    IR_EACH (node, region) {
        self->visible[node->id] = NULL;
        if (node->control)
            set_visible(self, node->control->results, false);
    }
}

static void verify_control(verifier *self, const ir_node *node) {
    const ir_control *control = node->control;
    if (node->op == IR_PARALLEL) {
        verify_same_types(self, node->operands, control->indexes);
        bool is_fixed = control->tag == TAG_WORKGROUP || control->tag == TAG_UNROLLED;
        for (int i = 0; i < node->operands.count; i++)
            VERIFY(self, is_fixed ? ir_operand(node, i)->op == IR_CONSTANT : ir_on_host(ir_operand(node, i)));
    } else if (node->op == IR_FOR) {
        VERIFY(self, dtype_is_integer(ir_counter(node)->type));
        verify_all_of_type(self, (ir_list){node->operands.items, FOR_BOUND_COUNT, 0}, 0, ir_counter(node)->type);
    } else {
        VERIFY(self, ir_operand(node, 0)->type == GPUC_BOOL);
    }
    if (ir_is_loop(node)) {
        verify_same_types(self, ir_initials(node), control->carried);
        verify_same_types(self, control->carried, control->results);
    }
    set_visible(self, control->indexes, true);
    set_visible(self, control->carried, true);
    verify_region(self, node, control->body);
    if (node->op == IR_IF)
        verify_region(self, node, control->otherwise);
    set_visible(self, control->indexes, false);
    set_visible(self, control->carried, false);
    set_visible(self, control->results, true);
}

// Every thread of the workgroup must arrive, which whoever builds one inside a branch or a loop has to see to.
static void verify_barrier(verifier *self, const ir_node *node) {
    const ir_node *owner = node->region->owner;
    while (owner->op != IR_PARALLEL)
        owner = owner->region->owner;
    VERIFY(self, ir_is_parallel(owner, TAG_WORKGROUP));
}

static void verify_node(verifier *self, const ir_node *node) {
    self->node = node;
    VERIFY(self, node->id < self->node_count);
    VERIFY(self, ir_ops[node->op].arity < 0 || ir_ops[node->op].arity == node->operands.count);
    verify_uses(self, node->operands);
    if (ir_computes(node->op))
        verify_computation(self, node);
    else if (node->array)
        verify_access(self, node);
    else if (node->control)
        verify_control(self, node);
    else if (node->op == IR_BARRIER || node->op == IR_EXCHANGE || node->op == IR_FIRST_LANE ||
             ir_is_subgroup_op(node->op) || node->op == IR_MATRIX_MULTIPLY)
        verify_barrier(self, node);
    else if (node->op == IR_PRINT)
        verify_all_of_type(self, node->operands, 1, GPUC_U32);
    else if (node->op != IR_PROOF && node->op != IR_NATIVE)
        VERIFY(self, node->op == IR_FAULT && ir_operand(node, FAULT_FAILED)->type == GPUC_BOOL);
    self->visible[node->id] = node;
}

void ir_verify(ir_program *program, const char *stage) {
    verifier self = {.program = program, .stage = stage, .visible = &(const ir_node *){NULL}};
    IR_EACH (node, &program->host) {
        self.node = node;
        VERIFY(&self, node->op == IR_CONSTANT || node->op == IR_SLOT || ir_computes(node->op));
        verify_uses(&self, node->operands);
        if (ir_computes(node->op))
            verify_computation(&self, node);
    }
    for (int i = 0; i < program->launches.count; i++) {
        const ir_node *launch = self.node = program->launches.items[i];
        VERIFY(&self, ir_is_parallel(launch, TAG_THREADS) || ir_is_parallel(launch, TAG_GRID));
        self.node_count = launch->control->node_count;
        self.visible = NEW_ARRAY(program->job, const ir_node *, self.node_count);
        verify_node(&self, launch);
    }
}
