// Checks operators, assignments and casts.
#include "compiler/check/checker.h"

void enter_depth(checker *self, position at) {
    if (++self->depth > MAX_TREE_DEPTH)
        job_refuse(self->job, GPUC_ERROR_COMPILE, at,
                   "counting helpers and chained operators, this is nested more than the limit of %d levels deep",
                   MAX_TREE_DEPTH);
}

term_list check_operands(checker *self, const expression *source, int first) {
    term_list operands = {0};
    for (int i = first; i < source->operands.count; i++) {
        term *operand = check_expression(self, source->operands.items[i]);
        PUSH(self->job, operands, operand);
    }
    return operands;
}

// Converts the operands to the one type that the operation computes in.
term *check_operation(checker *self, ir_op op, term_list operands, const char *spelling, const expression *source) {
    ir_signature signature = ir_ops[op].signature;
    type common;
    if (!common_type(self, operands, source, &common))
        return unknown_term(self, source);
    if ((op == IR_SHL || op == IR_SHR) && !dtype_is_float(common.element))
        common.element = operands.items[0]->type.element;
    if (!dtype_is_float(common.element) && (signature == TAKES_FLOATS || signature == TESTS_FLOATS))
        common.element = GPUC_F32;
    else if (common.element == GPUC_BOOL && (op == IR_NOT || !ir_signature_accepts(signature, GPUC_BOOL)))
        common.element = GPUC_I32;
    if (!ir_signature_accepts(signature, common.element)) {
        report_error(self->job, source->at, "'%s' takes integers, and is given %s", spelling, type_text(self, common));
        if (op == IR_REM || op == IR_XOR)
            report_hint(self->job, op == IR_REM ? "for floats, write fmod(x, y)" : "for a power, write pow(x, y)");
        return unknown_term(self, source);
    }
    type result = number_type(ir_gives_bool(signature) ? GPUC_BOOL : common.element, common.width);
    term *operation = new_term(self, TERM_OPERATION, result, source);
    operation->op = op;
    for (int i = 0; i < operands.count; i++)
        with_operands(self, operation, convert(self, operands.items[i], common.element, common.width), NULL);
    return operation;
}

static term *check_arithmetic(checker *self, token_kind symbol, term *left, term *right, const expression *source) {
    static const struct {
        ir_op op;
        bool is_swapped;
    } meanings[TOKEN_KIND_COUNT] = {
        [TOKEN_PLUS] = {IR_ADD, false},        [TOKEN_MINUS] = {IR_SUB, false},   [TOKEN_STAR] = {IR_MUL, false},
        [TOKEN_SLASH] = {IR_DIV, false},       [TOKEN_PERCENT] = {IR_REM, false}, [TOKEN_AMPERSAND] = {IR_AND, false},
        [TOKEN_BAR] = {IR_OR, false},          [TOKEN_CARET] = {IR_XOR, false},   [TOKEN_SHIFT_LEFT] = {IR_SHL, false},
        [TOKEN_SHIFT_RIGHT] = {IR_SHR, false}, [TOKEN_EQUAL] = {IR_EQ, false},    [TOKEN_NOT_EQUAL] = {IR_NE, false},
        [TOKEN_LESS] = {IR_LT, false},         [TOKEN_AT_MOST] = {IR_LE, false},  [TOKEN_GREATER] = {IR_LT, true},
        [TOKEN_AT_LEAST] = {IR_LE, true},
    };
    term_list operands = {(term *[]){left, right}, 2, 2};
    term *operation = check_operation(self, meanings[symbol].op, operands, token_table[symbol].spelling, source);
    operation->is_swapped = meanings[symbol].is_swapped;
    return operation;
}

// ---- Assignment

static bool has_repeats(const term *swizzle) {
    for (int i = 0; i < swizzle->type.width; i++)
        for (int j = 0; j < i; j++)
            if (swizzle->components[i] == swizzle->components[j])
                return true;
    return false;
}

static const term *root_of(const term *target) {
    const term *root = target->kind == TERM_SWIZZLE && !has_repeats(target) ? target->operands.items[0] : target;
    while (root->kind == TERM_INDEX)
        root = root->operands.items[0];
    return root;
}

variable *variable_behind(const term *part) {
    const term *root = root_of(part);
    return root->kind == TERM_VARIABLE ? root->variable : NULL;
}

// Also notes that it is assigned.
bool is_assignable(checker *self, const term *target) {
    const term *root = root_of(target);
    variable *assigned = variable_behind(target);
    if (is_unknown(root->type))
        return false;
    if (!assigned) {
        report_error(self->job, target->at, "'%s' cannot be assigned to", source_excerpt(self->job, target->source));
    } else if (assigned->is_parameter && assigned->type.rank > 0 && !assigned->is_out) {
        report_error(self->job, target->at, "the array '%s' is read-only", assigned->name);
        report_hint(self->job, "return the value; or, in a helper or a void kernel, declare the parameter out");
    } else if (is_in_expression_form(self)) {
        report_error(self->job, target->at, "an expression cannot assign to '%s'", assigned->name);
        report_hint(self->job, "its value is the result, so write only what would follow the '='");
    } else if (assigned->is_const) {
        report_error(self->job, target->at, "'%s' is constant", assigned->name);
    } else {
        note_assignment(self, assigned);
        return true;
    }
    return false;
}

// `x += y` is `x = x + y` with the place found once, and `x++` is `x += 1` that gives the old value.
static term *check_assignment(checker *self, const expression *source) {
    term *target = check_expression(self, source->operands.items[0]);
    term *value = source->operands.count > 1 ? check_expression(self, source->operands.items[1])
                                             : literal_term(self, (literal){{1}, GPUC_I32, false}, source);
    if (!is_assignable(self, target) || !is_number(self, target))
        return unknown_term(self, source);
    token_kind applies = token_table[source->symbol].applies;
    if (applies != TOKEN_END)
        value =
            check_arithmetic(self, applies, new_term(self, TERM_CURRENT, target->type, target->source), value, source);
    term *assignment = new_term(self, TERM_ASSIGN, target->type, source);
    assignment->gives_old_value = source->kind == EXPRESSION_POSTFIX;
    const variable *assigned = variable_behind(target);
    gpuc_dtype held = assigned->is_parameter ? assigned->declared : target->type.element;
    return with_operands(self, assignment, target, convert(self, value, held, target->type.width));
}

// ---- Operators

static term *choice_term(checker *self, term *condition, term *then, term *otherwise, const expression *source) {
    type common;
    condition = as_condition(self, condition);
    if (!common_type(self, (term_list){(term *[]){then, otherwise}, 2, 2}, source, &common))
        return unknown_term(self, source);
    if (then->type.is_adaptive && otherwise->type.is_adaptive) {
        common = then->type;
    } else {
        then = convert(self, then, common.element, common.width);
        otherwise = convert(self, otherwise, common.element, common.width);
    }
    term *choice = with_operands(self, new_term(self, TERM_CHOICE, common, source), condition, NULL);
    return with_operands(self, choice, then, otherwise);
}

static term *check_choice(checker *self, const expression *source) {
    term *condition = check_expression(self, source->operands.items[0]);
    term *then = check_expression(self, source->operands.items[1]);
    return choice_term(self, condition, then, check_expression(self, source->operands.items[2]), source);
}

static void warn_of_chained_comparison(checker *self, const expression *source) {
    const expression *left = source->operands.items[0];
    if (token_table[source->symbol].infix != BINDS_ORDER || left->kind != EXPRESSION_INFIX ||
        token_table[left->symbol].infix != BINDS_ORDER || left->is_bracketed)
        return;
    report_warning(self->job, source->at, "this compares the result of '%s', which is 0 or 1",
                   source_excerpt(self->job, left));
    report_hint(self->job, "write a < b && b < c for a < b < c");
}

static term *check_infix(checker *self, const expression *source) {
    if (token_table[source->symbol].infix == BINDS_ASSIGNMENT)
        return check_assignment(self, source);
    term *left = check_expression(self, source->operands.items[0]);
    term *right = check_expression(self, source->operands.items[1]);
    if (source->symbol == TOKEN_COMMA) {
        if (right->type.rank > 0 || right->type.is_adaptive)
            right = convert(self, right, settled(right->type).element, right->type.width);
        return with_operands(self, new_term(self, TERM_SEQUENCE, right->type, source), left, right);
    }
    warn_of_chained_comparison(self, source);
    if (source->symbol != TOKEN_AND && source->symbol != TOKEN_OR)
        return check_arithmetic(self, source->symbol, left, right, source);
    bool is_or = source->symbol == TOKEN_OR;
    term *decided = literal_term(self, (literal){{is_or}, GPUC_BOOL, false}, source);
    right = as_condition(self, right);
    return choice_term(self, left, is_or ? decided : right, is_or ? right : decided, source);
}

static term *check_prefix(checker *self, const expression *source) {
    if (source->symbol == TOKEN_INCREMENT || source->symbol == TOKEN_DECREMENT)
        return check_assignment(self, source);
    term *operand = check_expression(self, source->operands.items[0]);
    if (!is_number(self, operand))
        return unknown_term(self, source);
    if (source->symbol == TOKEN_PLUS)
        return operand->type.element == GPUC_BOOL ? convert(self, operand, GPUC_I32, operand->type.width) : operand;
    ir_op op = source->symbol == TOKEN_MINUS ? IR_NEG : IR_NOT;
    if (source->symbol == TOKEN_NOT)
        operand = convert(self, operand, GPUC_BOOL, operand->type.width);
    else if (op != IR_NEG || !operand->type.is_adaptive || operand->kind == TERM_CHOICE)
        return check_operation(self, op, (term_list){&operand, 1, 1}, token_table[source->symbol].spelling, source);
    term *operation = with_operands(self, new_term(self, TERM_OPERATION, operand->type, source), operand, NULL);
    operation->op = op;
    return operation;
}

// ---- Making values of a given type

// In braces the components that are left out are 0, as in C.
static term *join_components(checker *self, const expression *source, gpuc_dtype element, int width) {
    term *joined = new_term(self, TERM_JOIN, number_type(element, width), source);
    joined->operands = check_operands(self, source, 0);
    int count = 0;
    bool is_known = element != GPUC_DTYPE_AUTO;
    for (int i = 0; i < joined->operands.count; i++) {
        term **part = &joined->operands.items[i];
        *part = convert(self, *part, element, (*part)->type.width);
        count += (*part)->type.width;
        is_known &= !is_unknown((*part)->type);
    }
    for (; source->kind == EXPRESSION_BRACES && count < width; count++)
        with_operands(self, joined, literal_term(self, (literal){.dtype = joined->type.element}, source), NULL);
    if (is_known && count != width)
        report_error(self->job, source->at, "%s is made of %d, and %d are given", type_text(self, joined->type), width,
                     count);
    return joined;
}

// An initialiser or a cast's operand, which may be in braces.
term *check_value(checker *self, const expression *source, gpuc_dtype element, int width) {
    if (source->kind == EXPRESSION_BRACES)
        return join_components(self, source, element, width);
    return convert(self, check_expression(self, source), element, width);
}

static term *check_cast(checker *self, const expression *source) {
    type_name wanted = source->type;
    if (wanted.element == GPUC_DTYPE_AUTO) {
        term_list operands = check_operands(self, source, 0);
        if (wanted.is_void && operands.count == 1)
            return with_operands(self, new_term(self, TERM_SEQUENCE, (type){.is_void = true}, source),
                                 operands.items[0], NULL);
        report_error(self->job, source->at, "a cast needs a definite type");
        return unknown_term(self, source);
    }
    if (source->operands.count != 1)
        return join_components(self, source, wanted.element, wanted.width);
    // The join hides the operand, so that (int)(a / b) is no longer a bare quotient and (int)x is no place to assign.
    term *value = check_value(self, source->operands.items[0], wanted.element, wanted.width);
    return with_operands(self, new_term(self, TERM_JOIN, number_type(wanted.element, wanted.width), source), value,
                         NULL);
}

static term *check_kind(checker *self, const expression *source) {
    switch (source->kind) {
    case EXPRESSION_ERROR:
    case EXPRESSION_ARRAY:
    case EXPRESSION_FUNCTION:
    case EXPRESSION_UNDEFINED:
        break;
    case EXPRESSION_LITERAL:
        return literal_term(self, source->number, source);
    case EXPRESSION_STRING:
        report_error(self->job, source->at,
                     "a string can only be the message of an assert() or the format of a printf()");
        break;
    case EXPRESSION_THIS:
        report_error(self->job, source->at, "'this' is used only in this.thread, this.output and this.constants");
        break;
    case EXPRESSION_BRACES:
        report_error(self->job, source->at, "these braces are nested deeper than the type has axes");
        break;
    case EXPRESSION_NAME:
        return check_name(self, source);
    case EXPRESSION_FIELD:
        return check_field(self, source);
    case EXPRESSION_INDEX:
        return check_index(self, source);
    case EXPRESSION_CALL:
        return check_call(self, source);
    case EXPRESSION_METHOD:
        return check_method(self, source);
    case EXPRESSION_CAST:
        return check_cast(self, source);
    case EXPRESSION_PREFIX:
        return check_prefix(self, source);
    case EXPRESSION_POSTFIX:
        return check_assignment(self, source);
    case EXPRESSION_INFIX:
        return check_infix(self, source);
    case EXPRESSION_CHOICE:
        return check_choice(self, source);
    }
    return unknown_term(self, source);
}

term *check_expression(checker *self, const expression *source) {
    enter_depth(self, source->at);
    term *checked = self->scope->is_script ? check_script_expression(self, source) : check_kind(self, source);
    self->depth--;
    return checked;
}
