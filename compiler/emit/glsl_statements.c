// The body of a launch in GLSL. Each value is a variable that is assigned once, except those that loops carry.
#include "compiler/emit/glsl_writer.h"

static void define(glsl_writer *self, const ir_node *node, const char *initial) {
    glsl_declare(self, node->type, glsl_value(self, node), initial);
}

static void close_block(glsl_writer *self) {
    self->indent--;
    glsl_line(self, "}");
}

// Whether this yield is another of the variables, which might be assigned before it is read.
static bool is_other_variable(const ir_region *region, int which) {
    const ir_node *value = region->yields.items[which];
    return value->op == IR_CARRIED && value->region == region && value->number != which;
}

// Writes a region inside braces that the caller opened, and assigns its yields to the variables, all at once.
static void write_body(glsl_writer *self, const ir_region *region, ir_list variables) {
    self->indent++;
    glsl_statements(self, region);
    const char **values = NEW_ARRAY(self->job, const char *, variables.count);
    for (int i = 0; i < variables.count; i++) {
        values[i] = glsl_value(self, region->yields.items[i]);
        if (!is_other_variable(region, i))
            continue;
        const char *copy = job_format(self->job, "next_%s", glsl_value(self, variables.items[i]));
        glsl_declare(self, variables.items[i]->type, copy, values[i]);
        values[i] = copy;
    }
    for (int i = 0; i < variables.count; i++)
        if (region->yields.items[i] != variables.items[i])
            glsl_line(self, "%s = %s;", glsl_value(self, variables.items[i]), values[i]);
}

static void write_if(glsl_writer *self, const ir_node *branch) {
    const ir_control *control = branch->control;
    for (int i = 0; i < control->results.count; i++)
        define(self, control->results.items[i], NULL);
    glsl_line(self, "if (%s) {", glsl_operand(self, branch, 0));
    write_body(self, control->body, control->results);
    if (control->otherwise->first || control->results.count > 0) {
        self->indent--;
        glsl_line(self, "} else {");
        write_body(self, control->otherwise, control->results);
    }
    close_block(self);
}

static void write_loop(glsl_writer *self, const ir_node *loop) {
    ir_list carried = loop->control->carried;
    for (int i = 0; i < carried.count; i++)
        define(self, carried.items[i], glsl_value(self, ir_initial(loop, i)));
    if (loop->op == IR_FOR) {
        const char *counter = glsl_value(self, ir_counter(loop));
        glsl_line(self, "for (%s %s = %s; %s < %s; %s += %s) {", glsl_type(self, ir_counter(loop)->type), counter,
                  glsl_operand(self, loop, FOR_START), counter, glsl_operand(self, loop, FOR_END), counter,
                  glsl_operand(self, loop, FOR_STEP));
    } else {
        // A driver that could tell that a loop never ends would drop all that follows it, the canary included.
        glsl_line(self, "while (%s%s) {", glsl_value(self, carried.items[0]),
                  self->canary_site >= 0 ? " && canary_laps > 0" : "");
    }
    write_body(self, ir_body(loop), carried);
    close_block(self);
}

static void write_parallel(glsl_writer *self, const ir_node *workgroup) {
    REQUIRE(self->job, ir_is_parallel(workgroup, TAG_WORKGROUP) && workgroup->operands.count == 1);
    define(self, ir_counter(workgroup), glsl_thread_index(self));
    glsl_statements(self, ir_body(workgroup));
}

static void write_fault(glsl_writer *self, const ir_node *fault) {
    self->needs[NEED_FAULT] = true;
    glsl_line(self, "fault(%d, int(%s), int(%s), int(%s));", fault->number, glsl_operand(self, fault, FAULT_THREAD),
              glsl_operand(self, fault, FAULT_INDEX), glsl_operand(self, fault, FAULT_SIZE));
}

// A store, an atomic or a fault happens only if its first operand holds. The last store of a run makes them all.
static void write_guarded(glsl_writer *self, const ir_node *node) {
    if (self->runs[node->id] && self->runs[node->id]->leader != node)
        return;
    bool is_certain = ir_is(ir_operand(node, 0), true);
    if (node->op == IR_ATOMIC)
        define(self, node, glsl_literal(self, node->type, (scalar){0}));
    if (!is_certain) {
        glsl_line(self, "if (%s) {", glsl_operand(self, node, 0));
        self->indent++;
    }
    if (node->op == IR_STORE)
        glsl_store(self, node);
    else if (node->op == IR_ATOMIC)
        glsl_atomic(self, node);
    else
        write_fault(self, node);
    if (!is_certain)
        close_block(self);
}

void glsl_statements(glsl_writer *self, const ir_region *region) {
    IR_EACH (node, region) {
        if (ir_computes(node->op))
            define(self, node, glsl_computation(self, node));
        else if (node->op == IR_LOAD || node->op == IR_READ)
            define(self, node, glsl_load(self, node));
        else if (ir_is_subgroup_op(node->op))
            define(self, node, glsl_across_subgroup(self, node));
        else if (ir_is_matrix_op(node->op))
            glsl_matrix_operation(self, node);
        else if (node->op == IR_NATIVE)
            define(self, node, glsl_call_native(self, node));
        else if (node->op == IR_STORE || node->op == IR_ATOMIC || node->op == IR_FAULT)
            write_guarded(self, node);
        else if (node->op == IR_BARRIER)
            glsl_line(self, "%sbarrier();", self->has_coherent_buffer ? "groupMemoryBarrier(); " : "");
        else if (node->op == IR_IF)
            write_if(self, node);
        else if (ir_is_loop(node))
            write_loop(self, node);
        else
            write_parallel(self, node);
    }
}
