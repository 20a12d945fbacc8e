// Finishes a launch: removes the nodes, results and carried values that no effect depends on, and numbers the rest.
#include "compiler/ir/ir.h"

typedef struct pruner {
    compile_job *job;
    ir_list pending;
    int next_id;
} pruner;

static void mark(pruner *self, ir_node *node) {
    if (node->is_live || ir_on_host(node))
        return;
    node->is_live = true;
    PUSH(self->job, self->pending, node);
}

static void mark_needs(pruner *self, const ir_node *node) {
    ir_node *owner = node->region->owner;
    if (owner)
        mark(self, owner);
    int own_operands = node->operands.count - (ir_is_loop(node) ? node->control->carried.count : 0);
    for (int i = 0; i < own_operands; i++)
        mark(self, ir_operand(node, i));
    if (node->op == IR_WHILE) {
        mark(self, node->control->carried.items[0]);
    } else if (node->op == IR_CARRIED && owner) {
        mark(self, ir_initial(owner, node->number));
        mark(self, ir_yield(owner, node->number));
    } else if (node->op == IR_RESULT) {
        const ir_control *control = ir_operand(node, 0)->control;
        mark(self, (control->otherwise ? control->otherwise->yields : control->carried).items[node->number]);
        mark(self, control->body->yields.items[node->number]);
    }
}

// Keeps the items, from `first` on, whose counterparts in `deciders` are live.
static void keep_live(ir_list *list, int first, ir_list deciders) {
    list->count = first;
    for (int i = 0; i < deciders.count; i++)
        if (deciders.items[i]->is_live)
            list->items[list->count++] = list->items[first + i];
}

static void drop_dead_values(ir_node *node) {
    ir_control *control = node->control;
    if (node->op == IR_IF) {
        keep_live(&control->body->yields, 0, control->results);
        keep_live(&control->otherwise->yields, 0, control->results);
        keep_live(&control->results, 0, control->results);
    } else if (ir_is_loop(node)) {
        keep_live(&node->operands, node->operands.count - control->carried.count, control->carried);
        keep_live(&control->body->yields, 0, control->carried);
        keep_live(&control->results, 0, control->carried);
        keep_live(&control->carried, 0, control->carried);
    }
}

static void number_list(pruner *self, ir_list values) {
    for (int i = 0; i < values.count; i++) {
        values.items[i]->number = i;
        values.items[i]->id = self->next_id++;
    }
}

static void sweep_node(pruner *self, ir_node *node);

static void sweep_region(pruner *self, ir_region *region) {
    ir_node *node = region->first;
    region->first = region->last = NULL;
    for (ir_node *next; node; node = next) {
        next = node->next;
        if (node->is_live) {
            ir_append(region, node);
            sweep_node(self, node);
        }
    }
}

static void sweep_node(pruner *self, ir_node *node) {
    node->id = self->next_id++;
    if (!node->control)
        return;
    drop_dead_values(node);
    number_list(self, node->control->results);
    number_list(self, node->control->indexes);
    number_list(self, node->control->carried);
    sweep_region(self, node->control->body);
    if (node->control->otherwise)
        sweep_region(self, node->control->otherwise);
}

void ir_prune(ir_program *program, ir_node *launch) {
    pruner self = {.job = program->job};
    IR_WALK (node, launch)
        if ((ir_ops[node->op].flags & EFFECT) || (node->control && node->control->is_limited)) // which may yet fault
            mark(&self, node);
    for (int i = 0; i < ir_body(launch)->yields.count; i++)
        mark(&self, ir_yield(launch, i));
    while (self.pending.count > 0)
        mark_needs(&self, self.pending.items[--self.pending.count]);
    sweep_node(&self, launch);
    launch->control->node_count = self.next_id;
}
