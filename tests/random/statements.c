// Statements: variables, branches, jumps, local arrays and helpers. Each maker gives NULL where it does not fit.
#include "tests/random/generator.h"

#include <math.h>
#include <string.h>

enum {
    DEEPEST = 3,
    LARGEST_REAL = 1 << 17 // of a float variable
};

// ---- Variables

node *variable(generator *self, node_type type) {
    double bound = type == INT ? LARGEST_INT : LARGEST_REAL;
    node *value = fitted(self, expression(self, type, 2), bound);
    const char *spelling = fresh_name(self, "v");
    add_name(self, (name){NAME_VARIABLE, spelling, type, bound, 0, 0});
    return LINES(self, spelled(self, "%s %s = $0;\n", declarer(self, type), spelling), value);
}

static node *declaration(generator *self) {
    node_type type = pick_type(self);
    if (one_in(self, 2))
        return variable(self, type);
    node *value = expression(self, type, 2);
    const char *spelling = fresh_name(self, "c");
    add_name(self, (name){NAME_VALUE, spelling, type, value->bound, 0, 0});
    return LINES(self, spelled(self, "%s %s = $0;\n", declarer(self, type), spelling), value);
}

// Mixes in the old value, and the names from the `first` on.
static node *change(generator *self, const name *changed, int first) {
    node *value = gathered(self, expression(self, changed->type, 1), first);
    if (changed->type == INT && one_in(self, 3))
        return LINES(self, spelled(self, "%s ^= $0;\n", changed->spelling), value);
    value = fitted(self, combined(self, "+", value, value_of(self, changed)), changed->bound);
    return LINES(self, spelled(self, "%s = $0;\n", changed->spelling), value);
}

static node *assignment(generator *self) {
    const name *changed = pick_name(self, 1 << NAME_VARIABLE, STATEMENT);
    return changed ? change(self, changed, self->at.name_count) : NULL;
}

node *block(generator *self) {
    scope outside = self->at;
    const name *changed = pick_name(self, 1 << NAME_VARIABLE, STATEMENT);
    node *lines = statements(self, roll(self, self->at.depth > 1 ? 2 : 3));
    if (changed)
        lines = then(self, lines, change(self, changed, outside.name_count));
    self->at = outside;
    return lines;
}

// ---- Local arrays

// One of more than 16 numbers lives in memory.
static node *local_array(generator *self) {
    name array = {NAME_ARRAY, fresh_name(self, "t"), pick_type(self), LOCAL_ARRAY_BOUND, 0, 0};
    array.length = one_in(self, 4) ? 32 : 4;
    node *first = fitted(self, expression(self, array.type, 1), array.bound);
    node *second = fitted(self, expression(self, array.type, 1), array.bound);
    add_name(self, array);
    const char *pattern = spelled(self, "%s @[%d] = {$0, $1};\n", declarer(self, array.type), array.length);
    if (self->made->is_script)
        pattern = spelled(self, "const @ = new %sArray(%d);\n@[0] = $0;\n@[1] = $1;\n",
                          array.type == INT ? "Int32" : "Float32", array.length);
    return LINES(self, filled(self, pattern, '@', array.spelling), first, second);
}

static node *local_store(generator *self) {
    const name *array = pick_name(self, 1 << NAME_ARRAY, STATEMENT);
    if (!array)
        return NULL;
    node *index = expression(self, INT, 1);
    node *value = fitted(self, expression(self, array->type, 1), array->bound);
    return LINES(self, spelled(self, "%s[$0 & %d] = $1;\n", array->spelling, array->length - 1), index, value);
}

// ---- Control

static node *branch_side(generator *self) {
    scope outside = self->at;
    self->at.depth++;
    self->at.is_uniform = false;
    node *side = block(self);
    self->at = outside;
    return side;
}

static node *branch(generator *self) {
    if (self->at.depth >= DEEPEST)
        return NULL;
    node *condition = expression(self, BOOL, 2);
    node *taken = branch_side(self);
    if (one_in(self, 2))
        return LINES(self, "if ($0) {\n$1}\n", condition, taken);
    return LINES(self, "if ($0) {\n$1} else {\n$2}\n", condition, taken, branch_side(self));
}

static node *choice(generator *self) {
    if (self->at.depth > 1 || !one_in(self, 3))
        return NULL;
    node *parts[MOST_PARTS] = {expression(self, INT, 1)};
    for (int i = 1; i < MOST_PARTS; i++)
        parts[i] = branch_side(self);
    const char *pattern = "switch ($0 & 3) {\ncase 0: {\n$1}\ncase 2: {\n$2break;\n}\ndefault: {\n$3}\n}\n";
    return new_node(self, STATEMENT, 0, pattern, parts);
}

static node *jump(generator *self) {
    if (!self->at.may_break)
        return NULL;
    const char *pattern = self->at.may_continue && one_in(self, 2) ? "if ($0) continue;\n" : "if ($0) break;\n";
    return LINES(self, pattern, expression(self, BOOL, 1));
}

// Most threads carry on, or the rest of the program would go untested.
static node *early_return(generator *self) {
    if (!self->at.returns)
        return NULL;
    node *rare = expression(self, INT, 1);
    node *value = fitted(self, expression(self, self->at.returns, 1), LARGEST_REAL);
    return LINES(self, "if (($0 & 7) == 3) return $1;\n", rare, value);
}

static node *loop(generator *self) {
    const int *extents = self->made->extents;
    double trips = self->at.trips * fmax(extents[SHORT_LOOP], extents[WINDOW]);
    if (self->at.depth >= DEEPEST || !self->at.may_load || trips > self->most_trips)
        return NULL;
    return one_in(self, 2) ? short_loop(self) : reduction(self, one_in(self, 2) ? "S" : "W");
}

// ---- Helpers

static node *helper(generator *self) {
    if (self->at.depth > 0 || !self->at.may_load)
        return NULL;
    generator inner = *self;
    name made = {NAME_HELPER,
                 spelled(self, "h%llu_%d", (unsigned long long)self->made->seed, inner.serial++),
                 pick_type(&inner),
                 LARGEST_REAL,
                 0,
                 0};
    inner.at = (scope){.depth = 1, .trips = 1, .returns = made.type};
    add_name(&inner, (name){NAME_VARIABLE, "whole", INT, LARGEST_INT, 0, 0});
    add_name(&inner, (name){NAME_VARIABLE, "real", FLOAT, LARGEST_REAL, 0, 0});
    node *body = statements(&inner, 2);
    node *result = fitted(&inner, gathered(&inner, expression(&inner, made.type, 1), 0), made.bound);
    self->dice = inner.dice;
    self->serial = inner.serial;

    const char *head = self->made->is_script
                           ? spelled(self, "function %s(whole, real)", made.spelling)
                           : spelled(self, "%s %s(int whole, float real)", declarer(self, made.type), made.spelling);
    self->helpers =
        then(self, self->helpers, LINES(self, spelled(self, "%s {\n$0return $1;\n}\n", head), body, result));
    add_name(self, made);
    return declaration(self);
}

static node *together(generator *self) {
    return self->at.is_uniform ? collective(self) : NULL;
}

node *statements(generator *self, int count) {
    static node *(*const makers[])(generator *) = {
        declaration, declaration, assignment,   local_array, local_store, local_store, branch, branch,   choice,
        jump,        jump,        early_return, loop,        loop,        loop,        helper, together, together,
    };
    node *lines = LINES(self, "", NULL);
    while (count > 0) {
        node *made = PICK(self, makers)(self);
        count -= made != NULL;
        lines = made ? then(self, lines, made) : lines;
    }
    return lines;
}
