// Atomics. Only a buffer is seen by other threads of the processor, so only there do they take atomic instructions.
//
// Those are slow, so a small array that the launch does nothing but accumulate into, such as a histogram, gets a
// *tally*: a private copy that starts from the operation's identity, and joins the array once the groups have run.
#include "compiler/analysis/reduction.h"
#include "compiler/emit/c_writer.h"

enum {
    MOST_UNROLLED = 6, // vectors of atomics in a launch
    SMALL_TALLY = 1 << 10,
    LARGEST_TALLY = 1 << 16,
    WORK_FOR_AN_ELEMENT = 64, // of a tally that is not small, which is cleared and flushed for each piece of a launch
};

static const char *manner_of(gpuc_dtype type, ir_op op) {
    bool has_instruction = op == IR_ADD || op == IR_AND || op == IR_OR || op == IR_XOR;
    return has_instruction && dtype_is_integer(type) ? "by_fetching" : "by_swapping";
}

static bool accumulates(const ir_node *access) {
    return access->op == IR_ATOMIC && access->number != IR_SELECT && access->number != IR_EQ;
}

// ---- Tallies

static void mark_used(bool *is_used, ir_list values) {
    for (int i = 0; i < values.count; i++)
        if (!ir_on_host(values.items[i]))
            is_used[values.items[i]->id] = true;
}

static const bool *find_used(compile_job *job, const ir_node *grid) {
    bool *is_used = NEW_ARRAY(job, bool, grid->control->node_count);
    IR_WALK (node, grid) {
        mark_used(is_used, node->operands);
        if (node->control)
            mark_used(is_used, ir_body(node)->yields);
        if (node->control && node->control->otherwise)
            mark_used(is_used, node->control->otherwise->yields);
    }
    return is_used;
}

// One of the array's accesses, if they all accumulate in the same way and none looks at what was there.
static const ir_node *only_accumulation(const ir_node *grid, const ir_array *array, const bool *is_used) {
    const ir_node *found = NULL;
    IR_WALK (node, grid) {
        if (node->array != array)
            continue;
        if (!accumulates(node) || is_used[node->id] || (found && found->number != node->number))
            return NULL;
        found = node;
    }
    return found;
}

static bool is_worth_a_tally(c_writer *self, ir_node *elements) {
    ir_program *program = self->program;
    ir_node *affordable = ir_with(program, IR_DIV, self->launch->work, WORK_FOR_AN_ELEMENT);
    ir_node *most = ir_with(program, IR_MIN, ir_with(program, IR_MAX, affordable, SMALL_TALLY), LARGEST_TALLY);
    return ir_decide(program, ir_binary(program, IR_LE, elements, most));
}

void c_choose_tallies(c_writer *self) {
    ir_program *program = self->program;
    const bool *is_used = find_used(self->job, self->launch->grid);
    for (int i = 0; i < self->launch->buffers.count; i++) {
        const ir_array *array = self->launch->buffers.items[i];
        const ir_node *atomic = array->kind == ARRAY_OUT ? only_accumulation(self->launch->grid, array, is_used) : NULL;
        ir_node *elements = atomic ? c_storage_elements(self, array) : NULL;
        if (!atomic || !is_worth_a_tally(self, elements))
            continue;
        PUSH(self->job, self->tallies,
             (c_tally){.array = array,
                       .op = (ir_op)atomic->number,
                       .name = job_format(self->job, "%s_tally", c_array_name(self, array)),
                       .count = ir_convert(program, GPUC_I32, elements),
                       .capacity = elements->op == IR_CONSTANT ? elements->value.integer : LARGEST_TALLY});
    }
}

static const char *identity_of(c_writer *self, const c_tally *tally) {
    return c_scalar(self, fold_identity(self->program, tally->op, tally->array->dtype));
}

void c_clear_tallies(c_writer *self) {
    for (int i = 0; i < self->tallies.count; i++) {
        const c_tally *tally = &self->tallies.items[i];
        c_line(self, "clear_tally(%s, %s, %s);", tally->name, c_scalar(self, tally->count), identity_of(self, tally));
    }
}

void c_flush_tallies(c_writer *self) {
    for (int i = 0; i < self->tallies.count; i++) {
        const c_tally *tally = &self->tallies.items[i];
        c_line(self, "flush_tally(%s, %s, %s, %s, %s, %s, %s);", manner_of(tally->array->dtype, tally->op),
               c_type(tally->array->dtype), ir_ops[tally->op].spelling, c_array_name(self, tally->array), tally->name,
               c_scalar(self, tally->count), identity_of(self, tally));
    }
}

// ---- One atomic

enum {
    GUARD,
    OFFSET,
    VALUE,
    OLD
};

typedef struct update {
    const ir_node *node;
    const char *memory;
    bool is_alone; // no other thread of the processor uses that memory
} update;

static update update_of(c_writer *self, const ir_node *atomic) {
    for (int i = 0; i < self->tallies.count; i++)
        if (self->tallies.items[i].array == atomic->array)
            return (update){atomic, self->tallies.items[i].name, true};
    return (update){atomic, c_array_name(self, atomic->array), !ir_array_is_buffer(atomic->array)};
}

// Lanes with adjacent elements cannot collide.
static void write_adjacent(c_writer *self, update of, int part) {
    const char *type = c_type(of.node->type);
    const char *held = c_vector(self, of.node, part);
    const char *active = c_active(self, ir_operand(of.node, GUARD), part);
    const char *place = job_format(self->job, "%s + %s + %d", of.memory, c_scalar(self, ir_operand(of.node, OFFSET)),
                                   part * self->width);
    c_line(self, "v%s %s = masked_load_v%s(%s, %s);", type, held, type, place, active);
    c_line(self, "masked_store_v%s(%s, combine(v%s, %s, %s, %s), %s);", type, place, type,
           ir_ops[of.node->number].spelling, held, c_vector(self, ir_operand(of.node, VALUE), part), active);
}

// An atomic instruction takes far longer than a step of the loop round it, and each copy takes time to compile.
static bool is_unrolled(const c_writer *self, update of) {
    int vectors = 0;
    IR_WALK (node, self->launch->grid)
        vectors += node->op == IR_ATOMIC ? self->parts : 0;
    return of.is_alone && vectors <= MOST_UNROLLED;
}

static const char *in_lane(c_writer *self, const ir_node *value, int part) {
    return c_kind(self, value) == UNIFORM ? c_scalar(self, value)
                                          : job_format(self->job, "%s[lane]", c_vector(self, value, part));
}

static void write_by_lanes(c_writer *self, update of, int part) {
    const ir_node *atomic = of.node;
    const ir_node *offset = ir_operand(atomic, OFFSET);
    const char *type = c_type(atomic->type);
    const char *held = c_vector(self, atomic, part);
    const char *manner = of.is_alone ? "alone" : manner_of(atomic->type, (ir_op)atomic->number);
    const ir_node *value = ir_operand(atomic, VALUE);
    const char *active = c_active(self, ir_operand(atomic, GUARD), part);
    if (c_kind(self, offset) == UNIFORM && atomic->number == IR_ADD && dtype_is_integer(atomic->type))
        c_line(self, "v%s %s = add_together(%s, %s, %s + %s, %s, %s);", type, held, manner, type, of.memory,
               c_scalar(self, offset), c_vector(self, value, part), active);
    else
        c_line(self, "v%s %s = update_lanes(%s, %s, %s, %s, %s, %s, %s, %s, %d);", type, held, manner, type,
               ir_ops[atomic->number].spelling, of.memory, c_vector(self, offset, part), in_lane(self, value, part),
               in_lane(self, ir_operand(atomic, OLD), part), active, is_unrolled(self, of));
}

void c_write_atomic(c_writer *self, const ir_node *atomic) {
    REQUIRE(self->job, c_kind(self, atomic) == VARYING && atomic->array->kind != ARRAY_LOCAL);
    update of = update_of(self, atomic);
    bool is_adjacent = of.is_alone && accumulates(atomic) && c_is_adjacent(self, ir_operand(atomic, OFFSET));
    EACH_PART (part, self) {
        if (is_adjacent)
            write_adjacent(self, of, part);
        else
            write_by_lanes(self, of, part);
    }
}
