// Cells, and the branches that merge them. Every change is logged, so that a branch costs only what it assigns.
#include "compiler/lower/numbers.h"

cell *new_cells(lowerer *self, gpuc_dtype element, int count) {
    cell *cells = NEW_ARRAY(self->job, cell, count);
    ir_node *zero = ir_number(self->program, element ? element : GPUC_BOOL, 0);
    for (int i = 0; i < count; i++)
        cells[i] = (cell){.held = zero, .holds_number = !element, .depth = self->program->current->depth};
    return cells;
}

void set_cell(lowerer *self, cell *changed, ir_node *held) {
    if (changed->held != held && changed->depth < self->program->current->depth)
        PUSH(self->job, self->changes, (change){changed, changed->held});
    changed->held = held;
}

void open_branch(lowerer *self, branch *opened, ir_node *condition) {
    *opened = (branch){.node = ir_open_if(self->program, condition), .first_change = self->changes.count};
}

// Adds the cells from outside the branch that this side changed.
static void list_changed_cells(lowerer *self, branch *opened) {
    for (int i = opened->first_change; i < self->changes.count; i++)
        self->changes.items[i].changed->listing = NULL;
    for (int i = 0; i < opened->merged.count; i++)
        opened->merged.items[i]->listing = opened;
    for (int i = opened->first_change; i < self->changes.count; i++) {
        change made = self->changes.items[i];
        if (made.changed->listing == opened || made.changed->depth > opened->node->region->depth)
            continue;
        made.changed->listing = opened;
        PUSH(self->job, opened->merged, made.changed);
        PUSH(self->job, opened->then_yields, made.before);
    }
}

// Gives what this side left in the merged cells, and undoes its changes.
static ir_list leave_side(lowerer *self, branch *opened) {
    list_changed_cells(self, opened);
    ir_list yields = ir_new_list(self->program, opened->merged.count);
    for (int i = 0; i < yields.count; i++)
        yields.items[i] = opened->merged.items[i]->held;
    while (self->changes.count > opened->first_change) {
        change undone = self->changes.items[--self->changes.count];
        undone.changed->held = undone.before;
    }
    return yields;
}

void open_otherwise(lowerer *self, branch *opened) {
    opened->then_yields = leave_side(self, opened);
    ir_open_else(self->program, opened->node);
}

// Numbers of the GPU.js form are taken apart, on their own side of the branch.
static ir_list parts_of(lowerer *self, const branch *opened, ir_list held, const number_kind *kinds) {
    ir_list parts = {0};
    for (int i = 0; i < held.count; i++) {
        if (opened->merged.items[i]->holds_number)
            add_parts(self, &parts, number_of(held.items[i]), kinds[i]);
        else
            PUSH(self->job, parts, held.items[i]);
    }
    return parts;
}

static number_kind meet(lowerer *self, ir_node **then, ir_node **otherwise) {
    number first = as_partner(self, number_of(*then), number_of(*otherwise));
    number second = as_partner(self, number_of(*otherwise), first);
    *then = handle_of(self, first);
    *otherwise = handle_of(self, second);
    return joint_kind(first, second);
}

void close_branch(lowerer *self, branch *opened) {
    ir_program *program = self->program;
    if (!opened->node->control->otherwise)
        open_otherwise(self, opened);
    ir_list else_yields = leave_side(self, opened);
    number_kind *kinds = NEW_ARRAY(self->job, number_kind, else_yields.count); // any other cell has one part
    for (int i = 0; i < else_yields.count; i++)
        if (opened->merged.items[i]->holds_number)
            kinds[i] = meet(self, &opened->then_yields.items[i], &else_yields.items[i]);
    ir_list else_parts = parts_of(self, opened, else_yields, kinds);
    ir_switch_side(program, opened->node);
    ir_list then_parts = parts_of(self, opened, opened->then_yields, kinds);
    ir_switch_side(program, opened->node);
    ir_list results = ir_close_if(program, opened->node, then_parts, else_parts);
    for (int i = 0; i < else_yields.count; i++)
        set_cell(self, opened->merged.items[i], handle_of(self, take_parts(&results, kinds[i])));
}

bool abandon_branch(lowerer *self, branch *opened) {
    bool has_changes = leave_side(self, opened).count > 0;
    ir_close_if(self->program, opened->node, (ir_list){0}, (ir_list){0});
    return has_changes;
}
