// Lowers statements. The IR has no jumps, so a jump sets a flag, and what follows it runs only if no flag is set. Most
// of the flags fold away. Every loop becomes a `while`, and the counting pass finds those that count.
#include "compiler/lower/numbers.h"

// ---- Jumps

enum {
    JUMP_KINDS = 4
};

static cell *jump_flag(const lowerer *self, int kind) {
    const jumps *jumping = &self->frame->jumping;
    return (cell *[JUMP_KINDS]){jumping->returned, jumping->broke, jumping->continued, jumping->left_switch}[kind];
}

static ir_node *is_running(lowerer *self) {
    ir_node *is_jumping = ir_bool(self->program, false);
    for (int kind = 0; kind < JUMP_KINDS; kind++)
        if (jump_flag(self, kind))
            is_jumping = ir_binary(self->program, IR_OR, is_jumping, jump_flag(self, kind)->held);
    return ir_unary(self->program, IR_NOT, is_jumping);
}

static void clear_jumps(lowerer *self) {
    for (int kind = 0; kind < JUMP_KINDS; kind++)
        if (jump_flag(self, kind))
            set_cell(self, jump_flag(self, kind), ir_bool(self->program, false));
}

// Opens a branch that is taken if no jump is under way and `also` holds.
static void open_if_running(lowerer *self, branch *opened, ir_node *also) {
    open_branch(self, opened, ir_binary(self->program, IR_AND, is_running(self), also));
    clear_jumps(self);
}

static void jump(lowerer *self, cell *flag) {
    set_cell(self, flag, ir_bool(self->program, true));
}

// The first return gives the result its size. A loop around it needed those cells already, so lowering starts again.
static void return_array(lowerer *self, const term *returned) {
    frame *current = self->frame;
    place array = lower_place(self, returned);
    bool is_script = current->callee->source->is_script;
    if (!is_script)
        array = place_read_as(self, array, current->callee->stored_result);
    if (!current->result.cells) {
        lesson *learnt = lesson_at(self, current->callee, 0);
        learn_sizes(self, learnt, &array, returned->at);
        learnt->element = is_script ? GPUC_DTYPE_AUTO : current->callee->result.element;
        current->result = place_as_learnt(self, current->callee->source->name, learnt);
        for (int i = 0; i < place_cell_count(&current->result); i++)
            current->result.cells[i].depth = current->depth;
        self->has_learnt |= current->jumping.broke != NULL;
        learnt->is_sized = current->jumping.broke != NULL && place_cell_count(&current->result) > 0;
    }
    if (place_cell_count(&current->result) == 0 && !self->has_learnt)
        job_refuse(self->job, GPUC_ERROR_COMPILE, returned->at, "a returned array needs at least one element");
    copy_array(self, &current->result, array, returned->at);
}

static void lower_return(lowerer *self, const term *returned) {
    if (returned && returned->type.rank > 0)
        return_array(self, returned);
    else if (returned)
        write_place(self, &self->frame->result, lower_value(self, returned));
    jump(self, self->frame->jumping.returned);
}

// ---- Blocks and branches

// After a statement that may jump, the rest of the block is in a branch. The next such branch follows that one rather
// than nest in it, unless a variable was declared there. Each that is open counts toward the limit of depth.
static void lower_block(lowerer *self, const step *block) {
    LIST(branch *) opened = {0};
    int depth = self->depth;
    bool has_declared = false;
    for (int i = 0; i < block->children.count && !ir_is(is_running(self), false); i++) {
        if (!ir_is(is_running(self), true)) {
            if (opened.count > 0 && !has_declared)
                close_branch(self, opened.items[--opened.count]);
            branch *rest = NEW(self->job, branch);
            open_if_running(self, rest, ir_bool(self->program, true));
            PUSH(self->job, opened, rest);
            self->depth = depth + opened.count;
            has_declared = false;
        }
        lower_step(self, block->children.items[i]);
        has_declared |= block->children.items[i]->kind == STATEMENT_DECLARATION;
    }
    while (opened.count > 0)
        close_branch(self, opened.items[--opened.count]);
    self->depth = depth;
}

static void lower_if(lowerer *self, const step *source) {
    ir_node *condition = lower_value(self, source->value).parts[0];
    if (condition->op == IR_CONSTANT) {
        lower_step(self, ir_is(condition, true) ? source->body : source->otherwise);
        return;
    }
    branch choice;
    move_to(self, source->at);
    open_branch(self, &choice, condition);
    lower_step(self, source->body);
    open_otherwise(self, &choice);
    lower_step(self, source->otherwise);
    close_branch(self, &choice);
}

static ir_node *matches_label(lowerer *self, ir_node *subject, const term *label) {
    ir_node *wanted = lower_value(self, label).parts[0];
    if (self->frame->callee->source->is_script)
        return compare_numbers(self, IR_EQ, number_of(subject), number_of(wanted));
    return ir_binary(self->program, IR_EQ, subject, wanted);
}

// JavaScript computes a label only if none before it has matched.
static ir_node *is_first_match(lowerer *self, ir_node *subject, const term *label, ir_node *is_matched) {
    if (!self->frame->callee->source->is_script || label->kind == TERM_NUMBER)
        return matches_label(self, subject, label);
    cell *matches = new_cells(self, GPUC_BOOL, 1);
    branch reached;
    open_branch(self, &reached, ir_unary(self->program, IR_NOT, is_matched));
    set_cell(self, matches, matches_label(self, subject, label));
    close_branch(self, &reached);
    return matches->held;
}

// Whether each case is the one to start at.
static ir_list match_cases(lowerer *self, const step *source) {
    ir_program *program = self->program;
    ir_node *subject = lower_value(self, source->value).parts[0];
    ir_list matches = ir_new_list(program, source->children.count);
    ir_node *is_matched = ir_bool(program, false);
    for (int i = 0; i < matches.count; i++) {
        const term *label = source->children.items[i]->value;
        matches.items[i] = label ? is_first_match(self, subject, label, is_matched) : NULL;
        is_matched = label ? ir_binary(program, IR_OR, is_matched, matches.items[i]) : is_matched;
    }
    for (int i = 0; i < matches.count; i++)
        if (!matches.items[i])
            matches.items[i] = ir_unary(program, IR_NOT, is_matched);
    return matches;
}

static void lower_switch(lowerer *self, const step *source) {
    ir_list matches = match_cases(self, source);
    cell *outer = self->frame->jumping.left_switch;
    self->frame->jumping.left_switch = new_cells(self, GPUC_BOOL, 1);
    ir_node *has_started = ir_bool(self->program, false);
    for (int i = 0; i < matches.count; i++) {
        has_started = ir_binary(self->program, IR_OR, has_started, matches.items[i]);
        branch group;
        open_if_running(self, &group, has_started);
        lower_block(self, source->children.items[i]);
        close_branch(self, &group);
    }
    self->frame->jumping.left_switch = outer;
}

// ---- Loops

static carried_list carried_cells(lowerer *self, const step *loop, cell *goes_on) {
    carried_list cells = {0};
    carry_cells(self, &cells, &(place){.cells = goes_on});
    for (int i = 0; i < loop->assigned.count; i++)
        carry_cells(self, &cells, place_of(self, loop->assigned.items[i]));
    if (loop->returns) {
        carry_cells(self, &cells, &(place){.cells = self->frame->jumping.returned});
        carry_cells(self, &cells, &self->frame->result);
    }
    carry_cells(self, &cells, &self->drawn);
    carry_cells(self, &cells, &self->color);
    for (int i = 0; i < self->checked->map.count; i++)
        carry_cells(self, &cells, &self->mapped[i]);
    return cells;
}

static ir_node *lower_test(lowerer *self, const step *loop) {
    return loop->value ? lower_value(self, loop->value).parts[0] : ir_bool(self->program, true);
}

// The body, and then, unless it left the loop, the advance and the next test.
static void lower_iteration(lowerer *self, const step *loop, cell *goes_on, carried_list cells) {
    jumps outer = self->frame->jumping;
    cell *flags = new_cells(self, GPUC_BOOL, 2);
    self->frame->jumping = (jumps){.returned = outer.returned, .broke = &flags[0], .continued = &flags[1]};
    clear_jumps(self);
    lower_step(self, loop->body);
    self->frame->jumping.continued = NULL;
    set_cell(self, goes_on, ir_bool(self->program, false));
    branch next;
    open_if_running(self, &next, ir_bool(self->program, true));
    if (loop->advance)
        lower_value(self, loop->advance);
    set_cell(self, goes_on, lower_test(self, loop));
    note_onward(cells);
    close_branch(self, &next);
    self->frame->jumping = outer;
}

static void lower_loop(lowerer *self, const step *source) {
    cell *goes_on = new_cells(self, GPUC_BOOL, 1);
    carried_list cells = carried_cells(self, source, goes_on);
    prepare_carrying(self, source, cells);
    goes_on->held = source->tests_last ? ir_bool(self->program, true) : lower_test(self, source);
    move_to(self, source->at);
    ir_node *loop = open_carrying(self, source, cells);
    loop->control->is_limited = self->signature->loop_limit > 0;
    int tested = self->estimates_tested;
    lower_iteration(self, source, goes_on, cells);
    close_carrying(self, loop, cells, self->estimates_tested > tested);
}

void lower_step(lowerer *self, const step *source) {
    if (!source)
        return;
    enter_term(self, source->at);
    const jumps *jumping = &self->frame->jumping;
    switch (source->kind) {
    case STATEMENT_BLOCK:
    case STATEMENT_CASE:
        lower_block(self, source);
        break;
    case STATEMENT_DECLARATION:
        lower_declaration(self, source);
        break;
    case STATEMENT_EXPRESSION:
        lower_value(self, source->value);
        break;
    case STATEMENT_IF:
        lower_if(self, source);
        break;
    case STATEMENT_LOOP:
        lower_loop(self, source);
        break;
    case STATEMENT_SWITCH:
        lower_switch(self, source);
        break;
    case STATEMENT_BREAK:
        jump(self, jumping->left_switch ? jumping->left_switch : jumping->broke);
        break;
    case STATEMENT_CONTINUE:
        jump(self, jumping->continued);
        break;
    case STATEMENT_RETURN:
        lower_return(self, source->value);
        break;
    }
    self->depth--;
}
