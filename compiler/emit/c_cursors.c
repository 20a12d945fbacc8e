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

static bool find_cursor(c_writer *self, const ir_node *loop, const ir_node *load, cursor *found) {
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

// Loads that differ only by the host's part share one address, which the C compiler sees for itself.
static bool has_other_start(c_writer *self, const ir_node *loop, const ir_node *load, const cursor *own) {
    cursor other;
    IR_EACH (node, ir_body(loop))
        if (node->array == load->array && find_cursor(self, loop, node, &other) && other.start != own->start)
            return true;
    return false;
}

// A load that is made at all is in range in every trip, so its offset does not wrap on the way.
void c_declare_cursors(c_writer *self, const ir_node *loop) {
    if (loop->op != IR_FOR || c_kind(self, loop) != UNIFORM || self->mask || !ir_is(ir_operand(loop, FOR_START), 0))
        return;
    const ir_node *end = ir_operand(loop, FOR_END);
    bool is_short = end->op == IR_CONSTANT && end->value.integer > 0 && end->value.integer <= LONGEST_ZERO_RUN;
    gpuc_dtype zeros_declared = GPUC_DTYPE_AUTO;
    IR_EACH (load, ir_body(loop)) {
        cursor found;
        if (!find_cursor(self, loop, load, &found))
            continue;
        gpuc_dtype stored = load->array->dtype;
        const ir_node *guard = ir_operand(load, 0);
        const char *start = job_format(
            self->job, "%s + (i32)(%s)", c_array_name(self, load->array),
            c_arithmetic(self, "", GPUC_I32, c_scalar(self, found.start), "+", c_scalar(self, found.offset)));
        if (c_is_true(guard) ? !has_other_start(self, loop, load, &found)
                             : found.step || !is_short || (zeros_declared && zeros_declared != stored))
            continue;
        if (!c_is_true(guard)) {
            if (!zeros_declared)
                c_line(self, "static const %s_element zeros%d[%s] = {0};", c_type(stored), loop->id,
                       c_scalar(self, end));
            zeros_declared = stored;
            start = job_format(self->job, "%s ? %s : zeros%d", c_scalar(self, guard), start, loop->id);
        }
        c_line(self, "const %s_element *p%d = %s;", c_type(stored), load->id, start);
        c_line(self, "conceal(p%d);", load->id);
        self->has_cursor[load->id] = true;
    }
}

void c_write_cursor_load(c_writer *self, const ir_node *load) {
    const ir_node *loop = load->region->owner;
    cursor found;
    REQUIRE(self->job, find_cursor(self, loop, load, &found));
    c_line(self, "%s v%d = load_%s(p%d + (long)%s * %s);", c_type(load->type), load->id, c_type(load->array->dtype),
           load->id, c_scalar(self, ir_counter(loop)), found.step ? c_scalar(self, found.step) : "1");
}
