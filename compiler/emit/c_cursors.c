// A scalar that a loop loads from one place after another gets a pointer of its own, set before the loop. If its guard
// is the same in every trip and fails, that points at zeros, so the loop itself tests nothing and works out no address.
//
//   for (c...) { v = inside ? a[start + c] : 0; }   =>   p = inside ? a + start : zeros; for (c...) { v = p[c]; }
#include "compiler/analysis/cost.h"
#include "compiler/analysis/range.h"
#include "compiler/emit/c_writer.h"

typedef struct cursor {
    ir_node *start, *offset; // what the loop does not change, and the host's part
    ir_node *step;           // a host int, or NULL if it is 1
} cursor;

static bool is_steady(const ir_node *value, const ir_node *loop) {
    return ir_on_host(value) || !ir_is_inside(value, loop);
}

static bool find_step(const ir_node *term, const ir_node *loop, cursor *found) {
    bool is_scaled = term->op == IR_MUL && ir_operand(term, 0) == ir_counter(loop) && ir_on_host(ir_operand(term, 1));
    found->step = is_scaled ? ir_operand(term, 1) : NULL;
    return is_scaled || term == ir_counter(loop);
}

static bool find_cursor(c_writer *self, const ir_node *load, cursor *found) {
    const ir_node *loop = load->region->owner;
    if (load->op != IR_LOAD || c_kind(self, load) != UNIFORM || !is_steady(ir_operand(load, 0), loop))
        return false;
    offset_form form = split_offset(self->program, ir_operand(load, 1));
    if (!form.base || form.base->op != IR_ADD)
        return false;
    int moving = is_steady(ir_operand(form.base, 0), loop);
    *found = (cursor){ir_operand(form.base, !moving), form.offset, NULL};
    return is_steady(found->start, loop) && c_kind(self, found->start) == UNIFORM &&
           find_step(ir_operand(form.base, moving), loop, found);
}

// Where every load has one start, the C compiler does as well by itself.
static bool has_other_start(c_writer *self, const ir_node *load, const cursor *own) {
    cursor other;
    IR_EACH (node, load->region)
        if (node->array == load->array && find_cursor(self, node, &other) && other.start != own->start)
            return true;
    return false;
}

// An earlier load without a guard, from which this one is a fixed distance; or else the load itself.
static const ir_node *first_with_start(c_writer *self, const ir_node *load, const cursor *own) {
    cursor other;
    for (const ir_node *node = load->region->first; node != load; node = node->next)
        if (self->cursor_of[node->id] == node && node->array == load->array && c_is_true(ir_operand(node, 0)) &&
            find_cursor(self, node, &other) && other.start == own->start && other.step == own->step)
            return node;
    return load;
}

static bool can_read_zeros(const ir_node *loop, const cursor *own) {
    const ir_node *end = ir_operand(loop, FOR_END);
    return !own->step && end->op == IR_CONSTANT && end->value.integer > 0 && end->value.integer <= LONGEST_ZERO_RUN;
}

// A load that is made at all is in range in every trip, so its offset does not wrap on the way.
static void declare_cursor(c_writer *self, const ir_node *load, const cursor *own) {
    const ir_node *guard = ir_operand(load, 0);
    const char *type = c_type(load->array->dtype);
    const char *offset = c_arithmetic(self, "", GPUC_I32, c_scalar(self, own->start), "+", c_scalar(self, own->offset));
    const char *start = job_format(self->job, "%s + (%s)", c_array_name(self, load->array), offset);
    if (!c_is_true(guard))
        start = job_format(self->job, "%s ? %s : zeros%d", c_scalar(self, guard), start, load->region->owner->id);
    c_line(self, "const %s_element *p%d = %s;", type, load->id, start);
    c_line(self, "conceal(p%d);", load->id);
}

// The zeros are declared for the first guarded load, and serve those of its type.
void c_declare_cursors(c_writer *self, const ir_node *loop) {
    if (loop->op != IR_FOR || c_kind(self, loop) != UNIFORM || self->mask || !ir_is(ir_operand(loop, FOR_START), 0))
        return;
    const ir_array *zeroed = NULL;
    IR_EACH (load, ir_body(loop)) {
        cursor own;
        if (!find_cursor(self, load, &own))
            continue;
        if (c_is_true(ir_operand(load, 0))) {
            self->cursor_of[load->id] = has_other_start(self, load, &own) ? first_with_start(self, load, &own) : NULL;
        } else if (can_read_zeros(loop, &own) && (!zeroed || zeroed->dtype == load->array->dtype)) {
            if (!zeroed)
                c_line(self, "static const %s_element zeros%d[%s] = {0};", c_type(load->array->dtype), loop->id,
                       c_scalar(self, ir_operand(loop, FOR_END)));
            zeroed = load->array;
            self->cursor_of[load->id] = load;
        }
        if (self->cursor_of[load->id] == load)
            declare_cursor(self, load, &own);
    }
}

void c_write_cursor_load(c_writer *self, const ir_node *load) {
    const ir_node *holder = self->cursor_of[load->id];
    cursor own, held;
    REQUIRE(self->job, find_cursor(self, load, &own) && find_cursor(self, holder, &held));
    c_line(self, "%s v%d = load_%s(p%d + %s + (long)%s * %s);", c_type(load->type), load->id,
           c_type(load->array->dtype), holder->id,
           c_scalar(self, ir_binary(self->program, IR_SUB, own.offset, held.offset)),
           c_scalar(self, ir_counter(load->region->owner)), own.step ? c_scalar(self, own.step) : "1");
}
