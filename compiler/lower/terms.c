// Lowers terms. Operands are evaluated from left to right.
#include "compiler/lower/numbers.h"

// What the prelude computes is blamed on the call to it.
void move_to(lowerer *self, position at) {
    if (at.line > 0)
        self->program->at = at;
}

// The caller leaves by decrementing the depth.
void enter_term(lowerer *self, position at) {
    move_to(self, at);
    at = self->program->at;
    if (++self->depth > MAX_TREE_DEPTH)
        job_refuse(self->job, GPUC_ERROR_COMPILE, at,
                   "counting helpers, chained operators and early exits, this is nested more than the limit of %d "
                   "levels deep",
                   MAX_TREE_DEPTH);
    if (++self->size > MAX_INLINED_SIZE)
        job_refuse(self->job, GPUC_ERROR_COMPILE, at,
                   "with its helpers inlined%s, the kernel is larger than the limit of %d terms",
                   self->is_repeated ? ", and read again each time that a loop proves to carry a wider kind of number"
                                     : "",
                   MAX_INLINED_SIZE);
    if (self->program->built_count > MAX_INSTRUCTIONS)
        job_refuse(self->job, GPUC_ERROR_COMPILE, at,
                   "with its helpers inlined, the kernel is larger than the limit of %d instructions",
                   MAX_INSTRUCTIONS);
}

value operand_value(lowerer *self, const term *source, int which) {
    value lowered = lower_value(self, source->operands.items[which]);
    move_to(self, source->at);
    return lowered;
}

ir_node *operand_number(lowerer *self, const term *source, int which) {
    ir_node *only = operand_value(self, source, which).parts[0];
    REQUIRE(self->job, only);
    return only;
}

// ---- Axes

// A negative axis counts from the end.
static value pick_axis(lowerer *self, ir_list choices, ir_node *axis, int unused) {
    ir_program *program = self->program;
    ir_node *picked = ir_int(program, unused);
    for (int i = 0; i < choices.count; i++) {
        ir_node *from_end = ir_with(program, IR_EQ, axis, i - choices.count);
        ir_node *matches = ir_binary(program, IR_OR, ir_with(program, IR_EQ, axis, i), from_end);
        picked = ir_select(program, matches, choices.items[i], picked);
    }
    return scalar_value(picked);
}

static value lower_axis_fact(lowerer *self, const term *source) {
    ir_node *axis = operand_number(self, source, 0);
    if (self->undecided)
        return scalar_value(self->undecided);
    return pick_axis(self, self->axes[source->axis_fact], axis, source->axis_fact >= AXIS_OUTPUT);
}

// a[0].length is the same for every row, so its index is no fault even if there are none.
static value lower_array_size(lowerer *self, const term *source) {
    bool checks = self->checks;
    self->checks = false;
    place array = lower_place(self, source->operands.items[0]);
    self->checks = checks;
    return pick_axis(self, place_sizes(self, &array), operand_number(self, source, 1), 1);
}

// ---- Reading and assigning

static value read_term(lowerer *self, const term *source) {
    place element = lower_place(self, source);
    return source->type.rank > 0 || source->type.is_void ? (value){0} : read_place(self, &element);
}

static value lower_at(lowerer *self, const term *source) {
    int last = source->operands.count - 1;
    place element = lower_place(self, source->operands.items[0]);
    for (int i = 1; i < last; i++)
        element = index_place(self, element, operand_number(self, source, i), false);
    value fallback = operand_value(self, source, last);
    value read = read_place(self, &element);
    for (int i = 0; i < read.width; i++)
        read.parts[i] = ir_select(self->program, element.inside, read.parts[i], fallback.parts[i]);
    return read;
}

static value swizzled(const term *swizzle, value vector) {
    value picked = {.width = swizzle->type.width};
    for (int i = 0; i < picked.width; i++)
        picked.parts[i] = vector.parts[swizzle->components[i]];
    return picked;
}

static value lower_assignment(lowerer *self, const term *source) {
    const term *left = source->operands.items[0];
    bool is_swizzle = left->kind == TERM_SWIZZLE;
    place element = lower_place(self, is_swizzle ? left->operands.items[0] : left);
    value outer = self->assigned;
    value old = is_swizzle ? swizzled(left, read_place(self, &element)) : read_place(self, &element);
    self->assigned = old;
    value written = operand_value(self, source, 1);
    self->assigned = outer;
    for (int i = 0; i < written.width; i++)
        write_component(self, &element, is_swizzle ? left->components[i] : i, written.parts[i]);
    return source->gives_old_value ? old : written;
}

// ---- Computing

static value lower_converted(lowerer *self, const term *source) {
    value given = operand_value(self, source, 0);
    value converted = {.width = source->type.width};
    for (int i = 0; i < converted.width; i++)
        converted.parts[i] =
            i < given.width ? lower_conversion(self, given.parts[i], source->dtype) : converted.parts[0];
    return converted;
}

static value lower_each_component(lowerer *self, const term *source) {
    value operands[3] = {{0}};
    for (int i = 0; i < source->operands.count; i++)
        operands[i] = operand_value(self, source, i);
    value result = {.width = source->type.width};
    for (int i = 0; i < result.width; i++) {
        ir_node *parts[] = {operands[0].parts[i], operands[1].parts[i], operands[2].parts[i]};
        result.parts[i] = lower_operation(self, source, parts);
    }
    return result;
}

static value lower_fold(lowerer *self, const term *source) {
    value vector = operand_value(self, source, 0);
    for (int i = 1; i < vector.width; i++)
        vector.parts[0] = ir_binary(self->program, source->op, vector.parts[0], vector.parts[i]);
    return scalar_value(vector.parts[0]);
}

static value lower_join(lowerer *self, const term *source) {
    value joined = {0};
    for (int i = 0; i < source->operands.count; i++) {
        value part = operand_value(self, source, i);
        for (int j = 0; j < part.width; j++)
            joined.parts[joined.width++] = part.parts[j];
    }
    return joined;
}

static value lower_choice(lowerer *self, const term *source) {
    ir_node *condition = operand_number(self, source, 0);
    if (condition->op == IR_CONSTANT)
        return operand_value(self, source, ir_is(condition, true) ? 1 : 2);
    place chosen =
        source->chooses_number ? place_of_number(self, "", NULL) : place_in_cells(self, "", source->type, (ir_list){0});
    branch choice;
    open_branch(self, &choice, condition);
    write_place(self, &chosen, operand_value(self, source, 1));
    open_otherwise(self, &choice);
    write_place(self, &chosen, operand_value(self, source, 2));
    close_branch(self, &choice);
    return read_place(self, &chosen);
}

static ir_node *lower_either(lowerer *self, const term *source) {
    place chosen = place_of_number(self, "", operand_number(self, source, 0));
    ir_node *truth = truth_of(self, number_of(chosen.cells->held));
    ir_node *goes_on = source->wanted_truth ? ir_unary(self->program, IR_NOT, truth) : truth;
    if (goes_on->op == IR_CONSTANT)
        return ir_is(goes_on, true) ? operand_number(self, source, 1) : chosen.cells->held;
    branch second;
    open_branch(self, &second, goes_on);
    set_cell(self, chosen.cells, operand_number(self, source, 1));
    close_branch(self, &second);
    return chosen.cells->held;
}

static ir_node *lower_adopted_number(lowerer *self, const term *source) {
    const term *foreign = source->operands.items[0];
    if (foreign->kind == TERM_CONSTANT) {
        place constant = adopt_place(self, lower_place(self, foreign));
        return read_place(self, &constant).parts[0];
    }
    value given = operand_value(self, source, 0);
    return given.width > 0 ? handle_of(self, adopted_number(self, given.parts[0])) : ir_int(self->program, 0);
}

static value lower_sequence(lowerer *self, const term *source) {
    operand_value(self, source, 0);
    return source->operands.count > 1 ? operand_value(self, source, 1) : (value){0};
}

// sum() and mean() are one loop over the broadcast shape of the arguments that they read.
static value lower_reduction(lowerer *self, const term *source) {
    ir_program *program = self->program;
    ir_list sizes = broadcast_arguments(self, source->variables, &(bool){false});
    ir_node *count = ir_product(program, sizes);
    if (ir_exceeds(program, count, MAX_ELEMENTS))
        job_refuse(self->job, GPUC_ERROR_INVALID_SHAPE, source->at,
                   "this runs over %s, which is more than the limit of %d elements", sizes_text(self, sizes),
                   MAX_ELEMENTS);
    count = ir_convert(program, GPUC_I32, count);
    ir_list zeros = ir_new_list(program, source->type.width);
    for (int i = 0; i < zeros.count; i++)
        zeros.items[i] = ir_number(program, source->type.element, 0);

    place *outer = self->frame->variables;
    size_t bytes = (size_t)self->frame->callee->variable_count * sizeof(place);
    self->frame->variables = (place *)job_copy(self->job, outer, bytes);
    ir_node *loop = ir_open_count(program, count, zeros);
    ir_list indexes = ir_unflatten(program, ir_counter(loop), sizes);
    for (int i = 0; i < source->variables.count; i++)
        bind_broadcast(self, source->variables.items[i], indexes, sizes);
    value total = operand_value(self, source, 0);
    for (int i = 0; i < total.width; i++)
        total.parts[i] = ir_binary(program, IR_ADD, loop->control->carried.items[i], total.parts[i]);
    ir_list sums = ir_close_loop(program, loop, (ir_list){.items = total.parts, .count = total.width});
    self->frame->variables = outer;

    ir_node *divisor = ir_convert(program, source->type.element, count);
    for (int i = 0; i < total.width; i++)
        total.parts[i] = source->is_mean ? ir_binary(program, IR_DIV, sums.items[i], divisor) : sums.items[i];
    return total;
}

static value lower_kind(lowerer *self, const term *source) {
    if (source->type.rank > 0)
        return read_term(self, source);
    switch (source->kind) {
    case TERM_LITERAL:
        return scalar_value(ir_constant(self->program, source->type.element, source->value));
    case TERM_VARIABLE:
    case TERM_CONSTANT:
    case TERM_INDEX:
    case TERM_CALL:
    case TERM_UNPACKED:
        return read_term(self, source);
    case TERM_AXIS:
        return lower_axis_fact(self, source);
    case TERM_SUBGROUP_FACT:
        return scalar_value(lower_subgroup_fact(self, source->subgroup_fact));
    case TERM_SIZE:
        return lower_array_size(self, source);
    case TERM_AT:
        return lower_at(self, source);
    case TERM_SWIZZLE:
        return swizzled(source, operand_value(self, source, 0));
    case TERM_CONVERT:
        return lower_converted(self, source);
    case TERM_OPERATION:
        return lower_each_component(self, source);
    case TERM_FOLD:
        return lower_fold(self, source);
    case TERM_JOIN:
        return lower_join(self, source);
    case TERM_CHOICE:
        return lower_choice(self, source);
    case TERM_ASSIGN:
        return lower_assignment(self, source);
    case TERM_CURRENT:
        return self->assigned;
    case TERM_SEQUENCE:
        return lower_sequence(self, source);
    case TERM_REDUCE:
        return lower_reduction(self, source);
    case TERM_ASSERT:
        lower_assertion(self, source);
        return (value){0};
    case TERM_PRINT:
        lower_print(self, source);
        return (value){0};
    case TERM_RANDOM:
        return scalar_value(draw_random(self));
    case TERM_COLOR:
        lower_color(self, source);
        return (value){0};
    case TERM_BARRIER:
        ir_barrier(self->program);
        return (value){0};
    case TERM_ATOMIC:
        return scalar_value(lower_atomic(self, source));
    case TERM_SUBGROUP:
        return lower_subgroup(self, source);
    case TERM_NUMBER:
        return scalar_value(handle_of(self, literal_number(self, source->value.real)));
    case TERM_SCRIPT:
        return scalar_value(lower_script_operation(self, source));
    case TERM_EITHER:
        return scalar_value(lower_either(self, source));
    case TERM_ADOPT:
        return scalar_value(lower_adopted_number(self, source));
    case TERM_VECTOR:
        return lower_vector(self, source);
    case TERM_LOG:
        lower_log(self, source);
        return scalar_value(ir_int(self->program, 0));
    case TERM_UNKNOWN:
    case TERM_BRACES:
    case TERM_LIST:
    case TERM_FILLED:
    case TERM_COPY:
    case TERM_UNPACK:
    case TERM_TEXT:
        break;
    }
    UNREACHABLE(self->job);
}

value lower_value(lowerer *self, const term *source) {
    enter_term(self, source->at);
    value lowered = lower_kind(self, source);
    self->depth--;
    return lowered;
}

// ---- Places

static place lower_listed_array(lowerer *self, const term *source) {
    ir_list sizes = ir_list_of(self->program, ir_int(self->program, source->operands.count));
    place listed = place_in_cells(self, "", source->type, sizes);
    for (int i = 0; i < source->operands.count; i++)
        listed.cells[i].held = operand_number(self, source, i);
    return listed;
}

static place lower_indexed(lowerer *self, const term *source) {
    place whole = lower_place(self, source->operands.items[0]);
    const term *index = source->operands.items[1];
    bool is_script = index->kind == TERM_SCRIPT && index->script == SCRIPT_INDEX;
    ir_node *lowered = is_script ? lower_script_index(self, index, place_sizes(self, &whole).items[0])
                                 : lower_value(self, index).parts[0];
    move_to(self, source->at);
    return index_place(self, whole, lowered, true);
}

place lower_place(lowerer *self, const term *source) {
    if (source->kind == TERM_VARIABLE)
        return *place_of(self, source->variable);
    if (source->kind == TERM_CONSTANT)
        return place_of_constant(self, source->constant);
    if (source->kind == TERM_INDEX)
        return lower_indexed(self, source);
    if (source->kind == TERM_CALL)
        return lower_call(self, source);
    if (source->kind == TERM_UNPACKED)
        return self->unpacked;
    if (source->type.rank > 0)
        return source->kind == TERM_JOIN ? lower_listed_array(self, source) : lower_script_array(self, source);
    return place_holding(self, source_excerpt(self->job, source->source), lower_value(self, source));
}
