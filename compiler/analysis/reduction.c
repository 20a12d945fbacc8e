#include "compiler/analysis/reduction.h"

#include <math.h>

// ---- Folds
//
// Each carried value is followed forward through the body. It stays a fold if all that happens to it is one operation
// with other values, and being passed along.

enum {
    NOBODY = -1
};

typedef struct tracer {
    const ir_node *loop;
    accumulator *accumulators;
    int *holders; // by id, the accumulator that a value is a state of, plus 1
    bool has_effects;
} tracer;

static int holder_of(const tracer *self, const ir_node *node) {
    return ir_on_host(node) ? NOBODY : self->holders[node->id] - 1;
}

static void disqualify(tracer *self, int holder) {
    if (holder != NOBODY)
        self->accumulators[holder].is_fold = false;
}

// Where two paths meet, both must bring the same accumulator.
static int meet(tracer *self, const ir_node *a, const ir_node *b) {
    if (holder_of(self, a) == holder_of(self, b))
        return holder_of(self, a);
    disqualify(self, holder_of(self, a));
    disqualify(self, holder_of(self, b));
    return NOBODY;
}

// What the node folds into this operand, or IR_SELECT if it does not.
static ir_op fold_at(const ir_node *node, int operand) {
    ir_op op = node->op;
    if ((op == IR_SUB && operand == 0) || (op == IR_FMA && operand == 2))
        return IR_ADD;
    bool is_associative = op == IR_ADD || op == IR_MUL || op == IR_MIN || op == IR_MAX || op == IR_FMIN ||
                          op == IR_FMAX || op == IR_AND || op == IR_OR || op == IR_XOR;
    return is_associative ? op : IR_SELECT;
}

static int trace_computation(tracer *self, const ir_node *node) {
    if (node->op == IR_SELECT) {
        disqualify(self, holder_of(self, ir_operand(node, 0)));
        return meet(self, ir_operand(node, 1), ir_operand(node, 2));
    }
    int found = NOBODY;
    for (int i = 0; i < node->operands.count; i++) {
        int holder = holder_of(self, ir_operand(node, i));
        if (holder == NOBODY)
            continue;
        accumulator *folded = &self->accumulators[holder];
        ir_op op = fold_at(node, i);
        if (op == IR_SELECT || found != NOBODY || (folded->op != IR_SELECT && folded->op != op)) {
            disqualify(self, holder);
            disqualify(self, found);
        }
        folded->op = op;
        found = holder;
    }
    return found;
}

static void trace_region(tracer *self, const ir_region *region);

static void trace_control(tracer *self, const ir_node *node) {
    const ir_control *control = node->control;
    int own_operands = node->operands.count - control->carried.count + (node->op == IR_WHILE);
    for (int i = 0; i < own_operands; i++)
        disqualify(self, holder_of(self, ir_operand(node, i)));
    for (int i = 0; i < control->carried.count; i++)
        self->holders[control->carried.items[i]->id] = holder_of(self, ir_initial(node, i)) + 1;
    trace_region(self, control->body);
    if (control->otherwise)
        trace_region(self, control->otherwise);
    for (int i = 0; i < control->results.count; i++) {
        const ir_node *other = control->otherwise ? control->otherwise->yields.items[i] : control->carried.items[i];
        self->holders[control->results.items[i]->id] = meet(self, ir_yield(node, i), other) + 1;
    }
}

static void trace_region(tracer *self, const ir_region *region) {
    IR_EACH (node, region) {
        self->has_effects |= !node->control && !(ir_ops[node->op].flags & PURE) && node->op != IR_FAULT;
        if (node->control)
            trace_control(self, node);
        else
            self->holders[node->id] = trace_computation(self, node) + 1;
    }
}

static void find_folds(tracer *self) {
    ir_list carried = self->loop->control->carried;
    for (int i = 0; i < carried.count; i++) {
        self->accumulators[i] = (accumulator){.is_fold = true, .op = IR_SELECT};
        self->holders[carried.items[i]->id] = i + 1;
    }
    trace_region(self, ir_body(self->loop));
    for (int i = 0; i < carried.count; i++)
        if (meet(self, carried.items[i], ir_yield(self->loop, i)) != i || self->accumulators[i].op == IR_SELECT)
            disqualify(self, i);
}

// ---- Choices
//
// The nodes that make up a choice are marked. It is one only if nothing else in the loop reads them.

typedef struct matcher {
    const ir_node *loop;
    bool *is_part; // by id
} matcher;

static bool is_part(const matcher *self, const ir_node *node) {
    return !ir_on_host(node) && self->is_part[node->id];
}

static bool is_carried_by(const ir_node *node, const ir_node *loop) {
    return node->op == IR_CARRIED && node->region->owner == loop;
}

// The conjunct of `condition` that compares a carried value, with the path to it marked.
static ir_node *find_comparison(matcher *self, ir_node *condition, int depth) {
    enum {
        DEEPEST_CONDITION = 4
    };
    ir_node *found = NULL;
    if (condition->op == IR_LT || condition->op == IR_LE) {
        bool compares =
            is_carried_by(ir_operand(condition, 0), self->loop) != is_carried_by(ir_operand(condition, 1), self->loop);
        found = compares ? condition : NULL;
    }
    for (int i = 0; condition->op == IR_AND && depth < DEEPEST_CONDITION && !found && i < 2; i++)
        found = find_comparison(self, ir_operand(condition, i), depth + 1);
    if (found)
        self->is_part[condition->id] = true;
    return found;
}

static bool match_choice(matcher *self, int which, accumulator *made) {
    ir_node *carried = self->loop->control->carried.items[which];
    ir_node *next = ir_yield(self->loop, which);
    if (next->op != IR_SELECT || ir_operand(next, 2) != carried)
        return false;
    ir_node *comparison = find_comparison(self, ir_operand(next, 0), 0);
    if (!comparison)
        return false;
    int side = is_carried_by(ir_operand(comparison, 1), self->loop);
    int leader = ir_operand(comparison, side)->number;
    const ir_node *led = ir_yield(self->loop, leader);
    *made = (accumulator){.is_choice = true, .leader = leader, .takes = ir_operand(next, 0), .comparison = comparison};
    self->is_part[carried->id] = self->is_part[next->id] = true;
    return led->op == IR_SELECT && ir_operand(led, 0) == made->takes &&
           ir_operand(led, 1) == ir_operand(comparison, !side);
}

static int count_parts(const matcher *self, ir_list values) {
    int count = 0;
    for (int i = 0; i < values.count; i++)
        count += is_part(self, values.items[i]);
    return count;
}

// A select reads its condition and its old value, and each link of the condition reads one other part.
static bool parts_are_private(const matcher *self) {
    IR_WALK (node, self->loop) {
        int expected = !is_part(self, node) ? 0 : node->op == IR_SELECT ? 2 : 1;
        int found = count_parts(self, node->operands);
        found += node->control ? count_parts(self, ir_body(node)->yields) : 0;
        found += node->control && node->control->otherwise ? count_parts(self, node->control->otherwise->yields) : 0;
        if (found != expected)
            return false;
    }
    return true;
}

reduction find_reduction(ir_program *program, const ir_node *launch, const ir_node *loop) {
    int count = loop->control->carried.count;
    int node_count = launch->control->node_count;
    reduction found = {.loop = loop, .count = count, .partial_count = count};
    found.accumulators = NEW_ARRAY(program->job, accumulator, count);
    tracer folds = {loop, found.accumulators, NEW_ARRAY(program->job, int, node_count), false};
    find_folds(&folds);
    matcher choices = {loop, NEW_ARRAY(program->job, bool, node_count)};
    found.is_whole = loop->op == IR_FOR && count > 0 && !folds.has_effects;
    for (int i = 0; found.is_whole && i < count; i++) {
        accumulator *next = &found.accumulators[i];
        found.is_whole = next->is_fold || match_choice(&choices, i, next);
        if (next->is_choice && next->leader == i)
            next->when = found.partial_count++;
    }
    found.is_whole = found.is_whole && parts_are_private(&choices);
    IR_WALK (node, loop)
        found.checks_indexes |=
            node->op == IR_FAULT && program->sites.items[node->number].status == GPUC_ERROR_INDEX_OUT_OF_RANGE;
    return found;
}

// ---- Partial results

ir_node *fold_identity(ir_program *program, ir_op op, gpuc_dtype type) {
    if (op == IR_MUL || op == IR_AND)
        return ir_number(program, type, op == IR_MUL ? 1 : -1);
    if (dtype_is_float(type)) {
        double real = op == IR_ADD ? -0.0 : op == IR_MIN ? INFINITY : op == IR_MAX ? -INFINITY : NAN;
        return ir_constant(program, type, (scalar){.real = real});
    }
    if (op == IR_MIN || op == IR_MAX)
        return ir_constant(program, type, op == IR_MIN ? scalar_highest(type) : scalar_lowest(type));
    return ir_number(program, type, 0);
}

// A choice starts from the loop's own initial values, which does no harm however many times it is done.
ir_list start_partial(ir_copier *copier, const reduction *of) {
    ir_list partial = ir_new_list(copier->program, of->partial_count);
    for (int i = 0; i < partial.count; i++) {
        if (i >= of->count)
            partial.items[i] = ir_int(copier->program, -1);
        else if (of->accumulators[i].is_fold)
            partial.items[i] = fold_identity(copier->program, of->accumulators[i].op, ir_initial(of->loop, i)->type);
        else
            partial.items[i] = ir_copy_of(copier, ir_initial(of->loop, i));
    }
    return partial;
}

ir_list step_partial(ir_copier *copier, const reduction *of, ir_node *counter, ir_node *trip, ir_list partial) {
    ir_list next = ir_copy_step(copier, of->loop, counter, partial);
    for (int i = 0; i < of->count; i++) {
        const accumulator *choice = &of->accumulators[i];
        if (!choice->is_choice || choice->leader != i)
            continue;
        ir_node *when =
            ir_select(copier->program, ir_copy_of(copier, choice->takes), trip, partial.items[choice->when]);
        PUSH(copier->program->job, next, when);
    }
    return next;
}

// Whether the loop would replace the leader in `held` with the one in `offered`.
static ir_node *beats(ir_program *program, const reduction *of, int leader, ir_list held, ir_list offered) {
    const ir_node *comparison = of->accumulators[leader].comparison;
    bool holds_first = is_carried_by(ir_operand(comparison, 0), of->loop);
    return ir_binary(program, comparison->op, (holds_first ? held : offered).items[leader],
                     (holds_first ? offered : held).items[leader]);
}

static ir_node *takes_second(ir_program *program, const reduction *of, int leader, ir_list a, ir_list b) {
    int when = of->accumulators[leader].when;
    ir_node *wins = beats(program, of, leader, a, b);
    if (a.count > of->count) {
        ir_node *holds_on = ir_unary(program, IR_NOT, beats(program, of, leader, b, a));
        wins = ir_select(program, ir_binary(program, IR_LT, a.items[when], b.items[when]), wins, holds_on);
    }
    return ir_binary(program, IR_AND, ir_with(program, IR_NE, b.items[when], -1), wins);
}

ir_list merge_partials(ir_program *program, const reduction *of, ir_list a, ir_list b) {
    ir_list merged = ir_new_list(program, a.count);
    for (int i = 0; i < of->count; i++) {
        const accumulator *next = &of->accumulators[i];
        if (next->is_fold) {
            merged.items[i] = ir_binary(program, next->op, a.items[i], b.items[i]);
            continue;
        }
        ir_node *takes = takes_second(program, of, next->leader, a, b);
        merged.items[i] = ir_select(program, takes, b.items[i], a.items[i]);
        if (next->leader == i && a.count > of->count)
            merged.items[next->when] = ir_select(program, takes, b.items[next->when], a.items[next->when]);
    }
    return merged;
}
