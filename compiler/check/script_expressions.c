// Checks the operators of the GPU.js form.
#include "compiler/check/checker.h"

term *script_number(checker *self, double value, const expression *source) {
    term *made = new_term(self, TERM_NUMBER, script_type(0), source);
    made->value.real = value;
    return made;
}

// `second` may be NULL.
term *script_term(checker *self, script_op script, ir_op op, term *first, term *second, const expression *source) {
    is_number(self, first);
    if (second)
        is_number(self, second);
    if (script == SCRIPT_REMAINDER || script == SCRIPT_POWER) {
        prepare_service(self, script == SCRIPT_POWER ? SERVICE_POWER : SERVICE_REMAINDER);
        prepare_service(self, script == SCRIPT_POWER ? SERVICE_WRAPPING_POWER : SERVICE_WHOLE_REMAINDER);
    }
    term *made = with_operands(self, new_term(self, TERM_SCRIPT, script_type(0), source), first, second);
    made->script = script;
    made->op = op;
    return made;
}

// A number or an array for the C form.
term *stored_as(checker *self, term *value, gpuc_dtype dtype) {
    prepare_rounding(self, dtype);
    term *made = with_operands(self, new_term(self, TERM_SCRIPT, number_type(dtype, 1), value->source), value, NULL);
    made->type.rank = value->type.rank;
    made->script = SCRIPT_STORE;
    made->stored_as = dtype;
    return made;
}

// A vector becomes an array, and what has no value gives 0.
term *adopt(checker *self, term *value) {
    if (is_unknown(value->type))
        return value;
    type adopted = script_type(value->type.rank + (value->type.width > 1));
    return with_operands(self, new_term(self, TERM_ADOPT, adopted, value->source), value, NULL);
}

// ---- Conditions

// Minified code writes statements as `a && b` and `a ? b : c`, where b may assign an array that nothing goes on to use.
static term *as_statement(checker *self, term *value) {
    if (value->kind != TERM_ASSIGN && value->kind != TERM_UNPACK && value->kind != TERM_SEQUENCE)
        return value;
    if (value->type.rank == 0)
        return value;
    return with_operands(self, new_term(self, TERM_SEQUENCE, script_type(0), value->source), value,
                         script_number(self, 1, value->source));
}

static term *choice_of(checker *self, term *condition, term *then, term *otherwise, const expression *source) {
    if (then->type.rank != otherwise->type.rank || (then->kind == TERM_ASSIGN && otherwise->kind == TERM_ASSIGN)) {
        then = as_statement(self, then);
        otherwise = as_statement(self, otherwise);
    }
    type common = is_unknown(then->type) || is_unknown(otherwise->type) ? (type){0} : script_type(then->type.rank);
    if (!is_unknown(common) && then->type.rank != otherwise->type.rank) {
        report_error(self->job, source->at, "both sides of a choice must be numbers, or arrays with as many axes");
        return unknown_term(self, source);
    }
    term *choice = with_operands(self, new_term(self, TERM_CHOICE, common, source), condition, NULL);
    choice->chooses_number = true;
    return with_operands(self, choice, then, otherwise);
}

// Where only its truth matters, `a && b` is C's.
term *script_condition(checker *self, term *value) {
    if (value->kind != TERM_EITHER) {
        is_number(self, value);
        return stored_as(self, value, GPUC_BOOL);
    }
    bool is_or = value->wanted_truth;
    term *first = script_condition(self, value->operands.items[0]);
    term *second = script_condition(self, value->operands.items[1]);
    term *decided = literal_term(self, (literal){{is_or}, GPUC_BOOL, false}, value->source);
    term *choice = with_operands(self, new_term(self, TERM_CHOICE, decided->type, value->source), first, NULL);
    return with_operands(self, choice, is_or ? decided : second, is_or ? second : decided);
}

// ---- Operators

static term *check_operator(checker *self, token_kind symbol, term *left, term *right, const expression *source) {
    // clang-format off
    static const struct {
        script_op script;
        ir_op op;
        bool is_swapped;
    } meanings[TOKEN_KIND_COUNT] = {
        [TOKEN_PLUS]      = {SCRIPT_ARITHMETIC, IR_ADD, false}, [TOKEN_AMPERSAND]   = {SCRIPT_BITWISE, IR_AND, false},
        [TOKEN_MINUS]     = {SCRIPT_ARITHMETIC, IR_SUB, false}, [TOKEN_BAR]         = {SCRIPT_BITWISE, IR_OR,  false},
        [TOKEN_STAR]      = {SCRIPT_ARITHMETIC, IR_MUL, false}, [TOKEN_CARET]       = {SCRIPT_BITWISE, IR_XOR, false},
        [TOKEN_SLASH]     = {SCRIPT_DIVIDE,     IR_DIV, false}, [TOKEN_SHIFT_LEFT]  = {SCRIPT_BITWISE, IR_SHL, false},
        [TOKEN_PERCENT]   = {SCRIPT_REMAINDER,  IR_REM, false}, [TOKEN_SHIFT_RIGHT] = {SCRIPT_BITWISE, IR_SHR, false},
        [TOKEN_POWER]     = {SCRIPT_POWER,      IR_MUL, false}, [TOKEN_LESS]        = {SCRIPT_COMPARE, IR_LT,  false},
        [TOKEN_ZERO_FILL] = {SCRIPT_ZERO_FILL,  IR_SHR, false}, [TOKEN_AT_MOST]     = {SCRIPT_COMPARE, IR_LE,  false},
        [TOKEN_EQUAL]     = {SCRIPT_COMPARE,    IR_EQ,  false}, [TOKEN_GREATER]     = {SCRIPT_COMPARE, IR_LT,  true},
        [TOKEN_NOT_EQUAL] = {SCRIPT_COMPARE,    IR_NE,  false}, [TOKEN_AT_LEAST]    = {SCRIPT_COMPARE, IR_LE,  true},
    };
    // clang-format on
    term *operation = script_term(self, meanings[symbol].script, meanings[symbol].op, left, right, source);
    operation->is_swapped = meanings[symbol].is_swapped;
    return operation;
}

// A variable that has no value yet may still become an array, so naming it here is no reading.
term *check_destination(checker *self, const expression *source) {
    variable *named = source->kind == EXPRESSION_NAME ? find_script_variable(self, source->name) : NULL;
    bool is_unset = named && named->is_unset;
    term *destination = check_expression(self, source);
    if (named)
        named->is_unset = is_unset;
    return destination;
}

// [a, b] = value. A hole is an operand that is no assignment.
static term *check_unpacking(checker *self, const expression *pattern, term *array, const expression *source) {
    term *unpacking = with_operands(self, new_term(self, TERM_UNPACK, array->type, source), array, NULL);
    type element = is_unknown(array->type) || array->type.rank == 0 ? (type){0} : script_type(array->type.rank - 1);
    if (!is_unknown(array->type) && array->type.rank == 0)
        report_error(self->job, array->at, "'%s' is a number and cannot be unpacked",
                     source_excerpt(self->job, array->source));
    for (int i = 0; i < pattern->operands.count; i++) {
        const expression *part = pattern->operands.items[i];
        term *current = new_term(self, TERM_UNPACKED, element, part);
        if (part->kind == EXPRESSION_ARRAY)
            current = check_unpacking(self, part, current, part);
        else if (part->kind != EXPRESSION_UNDEFINED)
            current = assign_in_script(self, check_destination(self, part), current, part);
        with_operands(self, unpacking, current, NULL);
    }
    return unpacking;
}

static term *check_assignment(checker *self, const expression *source) {
    const expression *left = source->operands.items[0];
    token_kind applies = token_table[source->symbol].applies;
    if (left->kind == EXPRESSION_ARRAY && applies == TOKEN_END)
        return check_unpacking(self, left, check_expression(self, source->operands.items[1]), source);
    term *destination = applies == TOKEN_END ? check_destination(self, left) : check_expression(self, left);
    term *value =
        source->operands.count > 1 ? check_expression(self, source->operands.items[1]) : script_number(self, 1, source);
    if (applies != TOKEN_END && (is_unknown(destination->type) || is_number(self, destination)))
        value = check_operator(self, applies, new_term(self, TERM_CURRENT, script_type(0), left), value, source);
    term *assignment = assign_in_script(self, destination, value, source);
    assignment->gives_old_value = source->kind == EXPRESSION_POSTFIX;
    return assignment;
}

static term *check_either(checker *self, term *left, term *right, const expression *source) {
    right = as_statement(self, right);
    is_number(self, left);
    is_number(self, right);
    term *either = with_operands(self, new_term(self, TERM_EITHER, script_type(0), source), left, right);
    either->wanted_truth = source->symbol == TOKEN_OR;
    return either;
}

static term *check_infix(checker *self, const expression *source) {
    if (token_table[source->symbol].infix == BINDS_ASSIGNMENT)
        return check_assignment(self, source);
    term *left = check_expression(self, source->operands.items[0]);
    term *right = check_expression(self, source->operands.items[1]);
    if (source->symbol == TOKEN_COMMA)
        return with_operands(self, new_term(self, TERM_SEQUENCE, right->type, source), left, right);
    if (source->symbol == TOKEN_AND || source->symbol == TOKEN_OR)
        return check_either(self, left, right, source);
    return check_operator(self, source->symbol, left, right, source);
}

static term *check_prefix(checker *self, const expression *source) {
    if (source->symbol == TOKEN_INCREMENT || source->symbol == TOKEN_DECREMENT)
        return check_assignment(self, source);
    term *operand = check_expression(self, source->operands.items[0]);
    if (source->symbol == TOKEN_PLUS)
        return script_term(self, SCRIPT_ARITHMETIC, IR_MUL, operand, script_number(self, 1, source), source);
    if (source->symbol == TOKEN_MINUS)
        return script_term(self, SCRIPT_ARITHMETIC, IR_NEG, operand, NULL, source);
    if (source->symbol == TOKEN_TILDE)
        return script_term(self, SCRIPT_BITWISE, IR_XOR, operand, script_number(self, -1, source), source);
    term *negation = new_term(self, TERM_OPERATION, number_type(GPUC_BOOL, 1), source);
    negation->op = IR_NOT;
    return with_operands(self, negation, script_condition(self, operand), NULL);
}

// ---- Values

static term *check_list(checker *self, const expression *source) {
    term *list = new_term(self, TERM_LIST, script_type(1), source);
    list->operands = check_operands(self, source, 0);
    if (list->operands.count == 0) {
        report_error(self->job, source->at, "an array cannot grow, so this one would stay empty");
        report_hint(self->job, "give it its size, as in new Array(8).fill(0)");
        return unknown_term(self, source);
    }
    for (int i = 0; i < list->operands.count; i++)
        if (is_unknown(list->operands.items[i]->type))
            return unknown_term(self, source);
    list->type.rank = list->operands.items[0]->type.rank + 1;
    for (int i = 0; i < list->operands.count; i++)
        if (list->operands.items[i]->type.rank != list->type.rank - 1)
            report_error(self->job, list->operands.items[i]->at,
                         "an array holds all numbers, or all arrays of one shape");
    if (list->type.rank > GPUC_MAX_RANK)
        job_refuse(self->job, GPUC_ERROR_COMPILE, source->at, "this has more than the limit of %d axes", GPUC_MAX_RANK);
    return list;
}

static term *reject(checker *self, const expression *source, const char *message, const char *hint) {
    report_error(self->job, source->at, "%s", message);
    report_hint(self->job, "%s", hint);
    return unknown_term(self, source);
}

// `void x` is how minified code drops a value.
static term *check_undefined(checker *self, const expression *source) {
    if (source->operands.count == 0)
        return reject(self, source, "no value is undefined in a kernel",
                      "a read outside an array gives 0; compare the index with a.length instead");
    return with_operands(self, new_term(self, TERM_SEQUENCE, script_type(0), source),
                         check_expression(self, source->operands.items[0]), script_number(self, 0, source));
}

term *check_script_expression(checker *self, const expression *source) {
    switch (source->kind) {
    case EXPRESSION_ERROR:
    case EXPRESSION_CAST:
    case EXPRESSION_BRACES:
        break;
    case EXPRESSION_LITERAL:
        return source->number.dtype == GPUC_BOOL ? literal_term(self, source->number, source)
                                                 : script_number(self, source->number.value.real, source);
    case EXPRESSION_STRING:
        return reject(self, source, "kernels have no strings, except to print with console.log()",
                      "use a number for each choice, and pass text as an array of character codes");
    case EXPRESSION_FUNCTION:
        return reject(self, source, "a function cannot be passed or stored",
                      "declare it by name and call it; for map(), forEach() and reduce(), write a for loop");
    case EXPRESSION_UNDEFINED:
        return check_undefined(self, source);
    case EXPRESSION_ARRAY:
        return check_list(self, source);
    case EXPRESSION_THIS:
    case EXPRESSION_NAME:
        return check_script_name(self, source);
    case EXPRESSION_FIELD:
        return check_script_field(self, source);
    case EXPRESSION_INDEX:
        return check_script_index(self, source);
    case EXPRESSION_CALL:
    case EXPRESSION_METHOD:
        return check_script_call(self, source);
    case EXPRESSION_PREFIX:
        return check_prefix(self, source);
    case EXPRESSION_POSTFIX:
        return check_assignment(self, source);
    case EXPRESSION_INFIX:
        return check_infix(self, source);
    case EXPRESSION_CHOICE: {
        term_list parts = check_operands(self, source, 0);
        return choice_of(self, script_condition(self, parts.items[0]), parts.items[1], parts.items[2], source);
    }
    }
    return unknown_term(self, source);
}
