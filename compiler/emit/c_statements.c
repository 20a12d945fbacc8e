// Branches, loops and faults. Those that all lanes go through together are C's own. The others run under a mask, for as
// long as any lane is in it.
#include "compiler/emit/c_writer.h"

// ---- Variables: carried values and results

static int vector_count(const c_writer *self, const ir_node *variable) {
    return c_kind(self, variable) == VARYING ? self->parts : 0;
}

static void set_part(c_writer *self, const char *declarator, const ir_node *variable, int part, const char *value) {
    int id = variable->id;
    const char *type = c_type(variable->type);
    if (c_is_in_halves(variable))
        c_line(self, "v%d_%d_low = HALF(%s, %s, 0), v%d_%d_high = HALF(%s, %s, 1);", id, part, type, value, id, part,
               type, value);
    else
        c_line(self, "%sv%d_%d = %s;", declarator, id, part, value);
}

static void declare(c_writer *self, const ir_node *variable, const ir_node *initial) {
    const char *type = c_type(variable->type);
    if (c_kind(self, variable) != VARYING)
        c_line(self, "%s v%d = %s;", type, variable->id, c_scalar(self, initial));
    for (int part = 0; part < vector_count(self, variable); part++) {
        if (c_is_in_halves(variable))
            c_line(self, "h%s v%d_%d_low, v%d_%d_high;", type, variable->id, part, variable->id, part);
        set_part(self, c_is_in_halves(variable) ? "" : job_format(self->job, "v%s ", type), variable, part,
                 c_vector(self, initial, part));
    }
}

static void declare_all(c_writer *self, ir_list variables, ir_list initials) {
    for (int i = 0; i < variables.count; i++)
        declare(self, variables.items[i], initials.items[i]);
}

// A lane that has failed a loop's test stays out of its mask, so the test itself needs no masking.
static bool is_test(const ir_node *variable) {
    return variable->op == IR_CARRIED && variable->number == 0 && variable->region->owner->op == IR_WHILE;
}

// All are read before any is written. If `is_masked`, the lanes that are not active keep what they had.
static void assign_all(c_writer *self, ir_list variables, ir_list values, bool is_masked) {
    for (int i = 0; i < variables.count; i++) {
        const ir_node *variable = variables.items[i];
        const char *type = c_type(variable->type);
        if (c_kind(self, variable) != VARYING)
            c_line(self, "%s next%d = %s;", type, variable->id, c_scalar(self, values.items[i]));
        for (int part = 0; part < vector_count(self, variable); part++) {
            const char *next = c_vector(self, values.items[i], part);
            if (is_masked && !is_test(variable))
                next = job_format(self->job, "select_v%s(%s_%d, %s, %s)", type, self->mask, part, next,
                                  c_vector(self, variable, part));
            c_line(self, "v%s next%d_%d = %s;", type, variable->id, part, next);
        }
    }
    for (int i = 0; i < variables.count; i++) {
        const ir_node *variable = variables.items[i];
        if (c_kind(self, variable) != VARYING)
            c_line(self, "v%d = next%d;", variable->id, variable->id);
        for (int part = 0; part < vector_count(self, variable); part++)
            set_part(self, "", variable, part, job_format(self->job, "next%d_%d", variable->id, part));
    }
}

// The rest of a block that has been opened.
static void finish_block(c_writer *self, const ir_region *region, ir_list variables) {
    const ir_node *owner = region->owner;
    self->indent++;
    c_write_region(self, region);
    self->line = owner->at.line;
    assign_all(self, variables, region->yields, c_kind(self, owner) == VARYING);
    self->indent--;
    c_line(self, "}");
}

// ---- Branches

static void write_side(c_writer *self, const ir_node *branch, bool is_taken) {
    const ir_region *region = is_taken ? ir_body(branch) : branch->control->otherwise;
    const ir_node *condition = ir_operand(branch, 0);
    const char *outer = self->mask;
    if (!region->first && region->yields.count == 0)
        return;
    if (c_kind(self, branch) == UNIFORM) {
        c_line(self, "if (%s%s) {", is_taken ? "" : "!", c_scalar(self, condition));
    } else {
        const char *mask = job_format(self->job, "%s%d", is_taken ? "then" : "otherwise", branch->id);
        EACH_PART (part, self) {
            const char *lanes = c_vector(self, condition, part);
            lanes = is_taken ? lanes : job_format(self->job, "not_vbool(%s)", lanes);
            lanes = outer ? job_format(self->job, "and_vbool(%s_%d, %s)", outer, part, lanes) : lanes;
            c_line(self, "vbool %s_%d = %s;", mask, part, lanes);
        }
        self->mask = mask;
        c_line(self, "if (%s) {", c_any_active(self, NULL));
    }
    finish_block(self, region, branch->control->results);
    self->mask = outer;
}

static void write_branch(c_writer *self, const ir_node *branch) {
    ir_list results = branch->control->results;
    for (int i = 0; i < results.count; i++)
        declare(self, results.items[i], ir_number(self->program, results.items[i]->type, 0));
    write_side(self, branch, true);
    write_side(self, branch, false);
}

// ---- Loops

static const char *increase(c_writer *self, const char *form, const ir_node *counter, const char *name,
                            const char *step) {
    return job_format(self->job, "%s = %s", name, c_arithmetic(self, form, counter->type, name, "+", step));
}

// The last clause of C's `for`.
static const char *advance_of(c_writer *self, const ir_node *loop) {
    if (loop->op == IR_WHILE)
        return "";
    const ir_node *counter = ir_counter(loop);
    const ir_node *step = ir_operand(loop, FOR_STEP);
    if (c_kind(self, counter) != VARYING)
        return increase(self, "", counter, c_scalar(self, counter), c_scalar(self, step));
    const char *advance = "";
    EACH_PART (part, self)
        advance = job_format(self->job, "%s%s%s", advance, part > 0 ? ", " : "",
                             increase(self, "v", counter, c_vector(self, counter, part), c_vector(self, step, part)));
    return advance;
}

static const char *lanes_going_on(c_writer *self, const ir_node *loop, int part) {
    if (loop->op == IR_WHILE)
        return c_vector(self, loop->control->carried.items[0], part);
    return job_format(self->job, "lt_v%s(%s, %s)", c_type(ir_counter(loop)->type),
                      c_vector(self, ir_counter(loop), part), c_vector(self, ir_operand(loop, FOR_END), part));
}

static void open_masked_loop(c_writer *self, const ir_node *loop) {
    const char *mask = job_format(self->job, "looping%d", loop->id);
    EACH_PART (part, self)
        c_line(self, "vbool %s_%d = %s;", mask, part, c_active(self, NULL, part));
    self->mask = mask;
    c_line(self, "for (;; %s) {", advance_of(self, loop));
    EACH_PART (part, self)
        c_line(self, "    %s_%d = and_vbool(%s_%d, %s);", mask, part, mask, part, lanes_going_on(self, loop, part));
    c_line(self, "    if (!%s) break;", c_any_active(self, NULL));
}

static void write_loop(c_writer *self, const ir_node *loop) {
    const ir_control *control = loop->control;
    const char *outer = self->mask;
    declare_all(self, control->carried, ir_initials(loop));
    if (loop->op == IR_FOR)
        declare(self, ir_counter(loop), ir_operand(loop, FOR_START));
    c_declare_cursors(self, loop);
    if (c_kind(self, loop) == VARYING)
        open_masked_loop(self, loop);
    else if (loop->op == IR_FOR)
        c_line(self, "for (; v%d < %s; %s) {", ir_counter(loop)->id, c_scalar(self, ir_operand(loop, FOR_END)),
               advance_of(self, loop));
    else
        c_line(self, "while (v%d) {", control->carried.items[0]->id);
    finish_block(self, control->body, control->carried);
    self->mask = outer;
    declare_all(self, control->results, control->carried);
}

// ---- The rest

static const char *lane_of(c_writer *self, const ir_node *fault, int operand, int part) {
    return job_format(self->job, "lane_vi32(%s, lane)", c_vector(self, ir_operand(fault, operand), part));
}

static void write_fault(c_writer *self, const ir_node *fault) {
    EACH_PART (part, self) {
        const char *failed = c_active(self, ir_operand(fault, FAULT_FAILED), part);
        c_line(self, "for (int lane = 0; any_lane(%s) && lane < WIDTH; lane++)", failed);
        c_line(self, "    if (lane_vbool(%s, lane)) call->fault(call, %d, %s, %s, %s);", failed, fault->number,
               lane_of(self, fault, FAULT_THREAD, part), lane_of(self, fault, FAULT_INDEX, part),
               lane_of(self, fault, FAULT_SIZE, part));
    }
}

// A barrier needs no code, as the lanes are in step.
void c_write_region(c_writer *self, const ir_region *region) {
    IR_EACH (node, region) {
        self->line = node->at.line;
        if (node->op == IR_PARALLEL) {
            c_line(self, "i32 v%d = 0;", ir_counter(node)->id);
            c_write_region(self, ir_body(node));
        } else if (node->op == IR_IF) {
            write_branch(self, node);
        } else if (node->control) {
            write_loop(self, node);
        } else if (node->op == IR_STORE) {
            c_write_store(self, node);
        } else if (node->op == IR_ATOMIC) {
            c_write_atomic(self, node);
        } else if (node->op == IR_PREFETCH) {
            c_write_prefetch(self, node);
        } else if (self->cursor_of[node->id]) {
            c_write_cursor_load(self, node);
        } else if (node->array) {
            c_write_load(self, node);
        } else if (node->op == IR_FAULT) {
            write_fault(self, node);
        } else if (node->op != IR_BARRIER) {
            c_write_computation(self, node);
        }
    }
}
