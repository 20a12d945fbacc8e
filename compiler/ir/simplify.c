// Local rewrites that the builder applies to each new value. All are exact: none changes a float's bits.
//
// The builder has already folded constants, and has put the steadier operand of a commuting operation last.
#include "compiler/ir/ir.h"

static bool is_negation_of(const ir_node *a, const ir_node *b) {
    return (a->op == IR_NOT && ir_operand(a, 0) == b) || (b->op == IR_NOT && ir_operand(b, 0) == a);
}

static ir_node *simplify_logic(ir_program *program, ir_op op, ir_node *a, ir_node *b) {
    if (op != IR_AND && op != IR_OR)
        return a == b ? ir_bool(program, op == IR_EQ) : NULL;
    bool absorbing = op == IR_OR;
    if (ir_is(b, absorbing) || is_negation_of(a, b))
        return ir_bool(program, absorbing);
    return a == b || ir_is(b, !absorbing) ? a : NULL;
}

static ir_node *simplify_sum(ir_program *program, ir_node *a, ir_node *b) {
    if (ir_is(b, 0))
        return a;
    // (x + p) + q is x + (p + q), which leaves the host to add p and q. On the host itself, only constants gain.
    ir_node *inner = a->op == IR_ADD ? ir_operand(a, 1) : NULL;
    bool gains = inner && (ir_on_host(a) ? inner->op == IR_CONSTANT && b->op == IR_CONSTANT
                                         : ir_on_host(inner) && ir_on_host(b));
    return gains ? ir_binary(program, IR_ADD, ir_operand(a, 0), ir_binary(program, IR_ADD, inner, b)) : NULL;
}

static ir_node *simplify_difference(ir_program *program, ir_node *a, ir_node *b) {
    if (a == b)
        return ir_number(program, a->type, 0);
    if (a->op == IR_ADD && ir_operand(a, 0) == b)
        return ir_operand(a, 1);
    if (b->op == IR_CONSTANT || (ir_on_host(b) && !ir_on_host(a)))
        return ir_binary(program, IR_ADD, a, ir_unary(program, IR_NEG, b));
    return NULL;
}

static bool adds_host_value(const ir_node *node) {
    return node->op == IR_ADD && !ir_on_host(node) && ir_on_host(ir_operand(node, 1));
}

// Moves the host's part of an offset outward, so that neighbouring accesses differ in nothing else. It waits for the
// address pass, as the analyses before that know an index best in the form in which it was written.
static ir_node *lift_host_part(ir_program *program, ir_op op, ir_node *a, ir_node *b) {
    if (op == IR_MUL && adds_host_value(a) && ir_on_host(b))
        return ir_binary(program, IR_ADD, ir_binary(program, op, ir_operand(a, 0), b),
                         ir_binary(program, op, ir_operand(a, 1), b));
    if (op != IR_ADD || ir_on_host(b) || !(adds_host_value(a) || adds_host_value(b)))
        return NULL;
    ir_node *sum = adds_host_value(a) ? a : b;
    ir_node *varying = ir_binary(program, op, sum == a ? ir_operand(a, 0) : a, sum == a ? b : ir_operand(b, 0));
    return ir_binary(program, op, varying, ir_operand(sum, 1));
}

static ir_node *simplify_integer(ir_program *program, ir_op op, ir_node *a, ir_node *b) {
    ir_node *lifted = program->has_addresses ? lift_host_part(program, op, a, b) : NULL;
    if (lifted)
        return lifted;
    if (op == IR_ADD)
        return simplify_sum(program, a, b);
    if (op == IR_SUB)
        return simplify_difference(program, a, b);
    if (op == IR_ABS && !dtype_is_signed(a->type))
        return a;
    if (!b)
        return NULL;
    bool keeps_first = ((op == IR_MUL || op == IR_DIV) && ir_is(b, 1)) ||
                       ((op == IR_OR || op == IR_XOR || op == IR_SHL || op == IR_SHR) && ir_is(b, 0)) ||
                       ((op == IR_MIN || op == IR_MAX || op == IR_AND || op == IR_OR) && a == b);
    if (keeps_first)
        return a;
    bool is_zero = ((op == IR_MUL || op == IR_AND) && ir_is(b, 0)) || (op == IR_REM && ir_is(b, 1)) ||
                   ((op == IR_DIV || op == IR_REM) && ir_is(a, 0));
    if (is_zero)
        return ir_number(program, a->type, 0);
    if (ir_gives_bool(ir_ops[op].signature) && a == b)
        return ir_bool(program, op == IR_EQ || op == IR_LE);
    return op == IR_INSIDE && ir_is(b, 0) ? ir_bool(program, false) : NULL;
}

static ir_node *simplify_choice_of_bools(ir_program *program, ir_node *condition, ir_node *then, ir_node *otherwise) {
    if (then->op == IR_CONSTANT || then == condition)
        return ir_is(then, false) ? ir_binary(program, IR_AND, ir_unary(program, IR_NOT, condition), otherwise)
                                  : ir_binary(program, IR_OR, condition, otherwise);
    if (otherwise->op == IR_CONSTANT || otherwise == condition)
        return ir_is(otherwise, true) ? ir_binary(program, IR_OR, ir_unary(program, IR_NOT, condition), then)
                                      : ir_binary(program, IR_AND, condition, then);
    return NULL;
}

static ir_node *simplify_select(ir_program *program, ir_node *condition, ir_node *then, ir_node *otherwise) {
    if (condition->op == IR_CONSTANT || then == otherwise)
        return ir_is(condition, true) ? then : otherwise;
    if (condition->op == IR_NOT)
        return ir_select(program, ir_operand(condition, 0), otherwise, then);
    if (then->op == IR_SELECT && ir_operand(then, 0) == condition)
        return ir_select(program, condition, ir_operand(then, 1), otherwise);
    if (otherwise->op == IR_SELECT && ir_operand(otherwise, 0) == condition)
        return ir_select(program, condition, then, ir_operand(otherwise, 2));
    // A guarded read already gives 0 outside.
    if (then->op == IR_LOAD && ir_operand(then, 0) == condition && otherwise->op == IR_CONSTANT &&
        !otherwise->value.bits)
        return then;
    // Nested conditions on one assignment become one, which is the form that the search for reductions knows.
    if (then->op == IR_SELECT && ir_operand(then, 2) == otherwise)
        return ir_select(program, ir_binary(program, IR_AND, condition, ir_operand(then, 0)), ir_operand(then, 1),
                         otherwise);
    if (otherwise->op == IR_SELECT && ir_operand(otherwise, 2) == then) {
        ir_node *both = ir_binary(program, IR_AND, ir_unary(program, IR_NOT, condition), ir_operand(otherwise, 0));
        return ir_select(program, both, ir_operand(otherwise, 1), then);
    }
    return then->type == GPUC_BOOL ? simplify_choice_of_bools(program, condition, then, otherwise) : NULL;
}

static ir_node *simplify_conversion(ir_program *program, gpuc_dtype type, ir_node *a) {
    if (a->type == type)
        return a;
    if (type == GPUC_BOOL)
        return ir_with(program, IR_NE, a, 0);
    // There and back again loses nothing if the way there was to a type of the same kind that is no narrower.
    bool returns = a->op == IR_CONVERT && ir_operand(a, 0)->type == type;
    bool is_lossless = dtype_is_float(a->type) == dtype_is_float(type) && dtypes[a->type].size >= dtypes[type].size;
    return returns && is_lossless ? ir_operand(a, 0) : NULL;
}

ir_node *ir_simplify(ir_program *program, ir_op op, gpuc_dtype type, ir_node *a, ir_node *b, ir_node *c) {
    if (op == IR_SELECT)
        return simplify_select(program, a, b, c);
    if (op == IR_CONVERT)
        return simplify_conversion(program, type, a);
    if ((op == IR_NOT || op == IR_NEG || op == IR_BITCAST) && a->op == op)
        return ir_operand(a, 0);
    if (op == IR_NE && a->op == IR_CONVERT && ir_operand(a, 0)->type == GPUC_BOOL && ir_is(b, 0))
        return ir_operand(a, 0);
    if (a->type == GPUC_BOOL)
        return simplify_logic(program, op, a, b);
    if (dtype_is_integer(a->type))
        return simplify_integer(program, op, a, b);
    return (op == IR_MUL || op == IR_DIV) && b->op == IR_CONSTANT && b->value.real == 1 ? a : NULL;
}
