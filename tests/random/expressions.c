// Values, each with a bound that keeps it exact.
#include "tests/random/generator.h"

#include <math.h>
#include <string.h>

// How a result's bound follows from its operands'.
typedef enum bound_rule {
    SUM,
    PRODUCT,
    FIRST,
    LARGEST,
    BITS,
    ANY,
} bound_rule;

typedef struct operation {
    node_type type, operands[3];
    bound_rule rule;
    const char *in_c, *in_script; // NULL if that form lacks it
    const char *in_plain_c;       // if C leaves some case undefined
} operation;

#define BOTH(pattern) pattern, pattern, NULL

// clang-format off
static const operation operations[] = {
    {INT,   {INT, INT},           SUM,     BOTH("($0 + $1)")},
    {INT,   {INT, INT},           SUM,     BOTH("($0 - $1)")},
    {INT,   {INT, INT},           PRODUCT, BOTH("($0 * $1)")},
    {INT,   {INT},                SUM,     BOTH("(- $0)")},
    {INT,   {INT, INT},           BITS,    BOTH("($0 & $1)")},
    {INT,   {INT, INT},           BITS,    BOTH("($0 | $1)")},
    {INT,   {INT, INT},           BITS,    BOTH("($0 ^ $1)")},
    {INT,   {INT},                BITS,    BOTH("(~$0)")},
    {INT,   {INT},                FIRST,   BOTH("($0 % 5)")},
    {INT,   {INT},                FIRST,   BOTH("($0 % 16)")},
    {INT,   {INT},                FIRST,   BOTH("($0 >> 2)")},
    {INT,   {BOOL, INT, INT},     LARGEST, BOTH("($0 ? $1 : $2)")},
    {INT,   {BOOL},               FIRST,   "(int)$0", "($0 ? 1 : 0)", NULL},
    {INT,   {INT},                FIRST,   "($0 / 3)", "Math.floor($0 / 3)", NULL},
    {INT,   {INT},                FIRST,   "($0 / 8)", "Math.ceil($0 / 8)", NULL},
    {INT,   {INT, INT},           FIRST,   "($0 / $1)", "(Math.trunc($0 / $1) | 0)", "QUOTIENT($0, $1)"},
    {INT,   {INT, INT},           FIRST,   "($0 % $1)", "($0 % $1 | 0)", "REMAINDER($0, $1)"},
    {INT,   {INT, INT},           ANY,     "($0 << $1)", "($0 << $1)", "(int)((uint)$0 << ($1 & 31))"},
    {INT,   {INT, INT},           FIRST,   "($0 >> $1)", "($0 >> $1)", "($0 >> ($1 & 31))"},
    {INT,   {INT, INT},           LARGEST, "min($0, $1)", "Math.min($0, $1)", NULL},
    {INT,   {INT, INT},           LARGEST, "max($0, $1)", "Math.max($0, $1)", NULL},
    {INT,   {INT},                SUM,     "abs($0)", "Math.abs($0)", "magnitude($0)"},
    {INT,   {INT, INT},           ANY,     "($0 * 1103515245 + $1)", "(Math.imul($0, 1103515245) + $1 | 0)", NULL},
    {INT,   {INT, INT},           ANY,     NULL, "($0 >>> $1 | 0)", NULL},
    {INT,   {INT},                ANY,     "(int)($0 * 16807L % 2147483647)", "($0 * 16807 % 2147483647)", NULL},
    {INT,   {FLOAT},              FIRST,   "(int)$0", "($0 | 0)", "saturated($0)"},
    {INT,   {UINT},               ANY,     "(int)$0", NULL, NULL},
    {INT,   {LONG},               ANY,     "(int)($0 >> 7)", NULL, NULL},
    {INT,   {INT},                ANY,     "(int)(int8_t)$0", "($0 << 24 >> 24)", NULL},
    {FLOAT, {FLOAT, FLOAT},       SUM,     BOTH("($0 + $1)")},
    {FLOAT, {FLOAT, FLOAT},       SUM,     BOTH("($0 - $1)")},
    {FLOAT, {FLOAT, FLOAT},       PRODUCT, BOTH("($0 * $1)")},
    {FLOAT, {FLOAT},              FIRST,   BOTH("(- $0)")},
    {FLOAT, {BOOL, FLOAT, FLOAT}, LARGEST, BOTH("($0 ? $1 : $2)")},
    {FLOAT, {FLOAT, FLOAT},       LARGEST, "min($0, $1)", "Math.min($0, $1)", NULL},
    {FLOAT, {FLOAT, FLOAT},       LARGEST, "fmaxf($0, $1)", "Math.max($0, $1)", NULL},
    {FLOAT, {FLOAT},              FIRST,   "fabsf($0)", "Math.abs($0)", NULL},
    {FLOAT, {FLOAT},              FIRST,   "floorf($0 * 0.25f)", "Math.floor($0 * 0.25)", NULL},
    {FLOAT, {FLOAT},              FIRST,   "roundf($0 * 0.5f)", "Math.round($0 * 0.5)", NULL},
    {FLOAT, {INT},                FIRST,   "(float)$0", "$0", NULL},
    {BOOL,  {INT, INT},           ANY,     BOTH("($0 < $1)")},
    {BOOL,  {INT, INT},           ANY,     BOTH("($0 >= $1)")},
    {BOOL,  {INT, INT},           ANY,     BOTH("($0 != $1)")},
    {BOOL,  {INT},                ANY,     BOTH("(($0 & 3) == 1)")},
    {BOOL,  {FLOAT, FLOAT},       ANY,     BOTH("($0 > $1)")},
    {BOOL,  {FLOAT, FLOAT},       ANY,     BOTH("($0 <= $1)")},
    {BOOL,  {BOOL, BOOL},         ANY,     BOTH("($0 && $1)")},
    {BOOL,  {BOOL, BOOL},         ANY,     BOTH("($0 || $1)")},
    {BOOL,  {BOOL},               ANY,     BOTH("(!$0)")},
    {BOOL,  {UINT, UINT},         ANY,     "($0 < $1)", NULL, NULL},
    {UINT,  {INT},                ANY,     "(uint)$0", NULL, NULL},
    {UINT,  {UINT, UINT},         ANY,     "($0 - $1)", NULL, NULL},
    {UINT,  {UINT},               ANY,     "($0 * 2654435761u >> 9)", NULL, NULL},
    {UINT,  {UINT},               ANY,     "($0 % 7u)", NULL, NULL},
    {UINT,  {UINT, UINT},         ANY,     "($0 / $1)", NULL, "QUOTIENT($0, $1)"},
    {UINT,  {UINT, UINT},         ANY,     "min($0, $1)", NULL, NULL},
    {LONG,  {INT},                ANY,     "(long)$0", NULL, NULL},
    {LONG,  {UINT},               ANY,     "(long)$0", NULL, NULL},
    {LONG,  {LONG, LONG},         ANY,     "($0 * $1)", NULL, NULL},
    {LONG,  {LONG, LONG},         ANY,     "($0 - $1)", NULL, NULL},
    {LONG,  {LONG},               ANY,     "($0 / 10)", NULL, NULL},
};
// clang-format on

// ---- Bounds

// A remainder keeps something of every digit, where a clamp would hide a wrong number.
node *fitted(generator *self, node *value, double bound) {
    if (value->bound <= bound)
        return value;
    int modulus = bound > 65521 ? 65521 : bound > 251 ? 251 : (int)bound;
    const char *pattern = value->type == INT      ? "($0 % #)"
                          : self->made->is_script ? "(($0 | 0) % #)"
                                                  : "(float)((int)$0 % #)";
    node *made = VALUE(self, value->type, modulus, filled(self, pattern, '#', spelled(self, "%d", modulus)), value);
    if (value->type == FLOAT && !self->made->is_script)
        made->plain = spelled(self, "(float)(saturated($0) %% %d)", modulus);
    return made;
}

static double bound_by(bound_rule rule, node *const parts[MOST_PARTS]) {
    double sum = 0, product = 1, first = 0, largest = 0;
    for (int i = 0; i < MOST_PARTS && parts[i]; i++) {
        first = i == 0 ? parts[i]->bound : first;
        sum += parts[i]->bound;
        product *= parts[i]->bound;
        largest = fmax(largest, parts[i]->bound);
    }
    const double by_rule[] = {sum, product, first, largest, 2 * largest + 1, INFINITY};
    return by_rule[rule];
}

// JavaScript's whole numbers are exact up to a point, and are then brought back to 32 bits.
static node *applied(generator *self, const operation *row, node *parts[MOST_PARTS]) {
    bool is_script = self->made->is_script, can_grow = row->rule == SUM || row->rule == PRODUCT;
    double exact = row->type == FLOAT ? LARGEST_FLOAT : is_script && can_grow ? 0x1p51 : INFINITY;
    while (parts[0] && bound_by(row->rule, parts) > exact) {
        node **largest = parts;
        for (int i = 1; i < MOST_PARTS && parts[i]; i++)
            largest = parts[i]->bound > (*largest)->bound ? &parts[i] : largest;
        *largest = fitted(self, *largest, (*largest)->bound - 1);
    }
    double bound = row->type == BOOL ? 1 : bound_by(row->rule, parts);
    if (self->special_every && !is_script && row->type == INT && row->operands[0] == FLOAT)
        bound = LARGEST_INT; // which an infinity becomes
    node *made = new_node(self, row->type, bound, is_script ? row->in_script : row->in_c, parts);
    made->plain = is_script ? NULL : row->in_plain_c;
    if (bound < LARGEST_INT)
        return made;
    made->bound = is_script && can_grow ? INFINITY : LARGEST_INT;
    return is_script && can_grow ? VALUE(self, INT, LARGEST_INT, "($0 | 0)", made) : made;
}

// The first row that has this type, this operand and `sign` in its spelling.
static const operation *find_operation(node_type type, node_type operand, const char *sign) {
    const operation *row = operations;
    while (row->type != type || row->operands[0] != operand || !row->in_c || !strstr(row->in_c, sign))
        row++;
    return row;
}

node *as_type(generator *self, node *value, node_type type) {
    if (value->type == type)
        return value;
    if (value->type != INT && type != INT)
        value = as_type(self, value, INT);
    return applied(self, find_operation(type, value->type, ""), (node *[MOST_PARTS]){value});
}

node *combined(generator *self, const char *sign, node *left, node *right) {
    return applied(self, find_operation(left->type, left->type, sign), (node *[MOST_PARTS]){left, right});
}

node *gathered(generator *self, node *value, int first) {
    for (int i = first; i < self->at.name_count; i++) {
        const name *next = &self->names[i];
        if (next->kind == NAME_INDEX || next->kind == NAME_HELPER)
            continue;
        node *term = value_of(self, next);
        if (next->kind == NAME_ARRAY)
            term->pattern = spelled(self, "%s[%d]", next->spelling, roll(self, next->length));
        value = combined(self, i % 2 ? "+" : "-", value, as_type(self, term, value->type));
    }
    return value;
}

// ---- Leaves

node_type pick_type(generator *self) {
    return one_in(self, 2) ? INT : FLOAT;
}

node *literal(generator *self, node_type type) {
    static const int edges[] = {31, 32, 255, -256, 65535, 16777217, 1 << 30, INT32_MAX, -INT32_MAX};
    int value = type == INT && one_in(self, 8) ? PICK(self, edges) : roll_between(self, -3, 9);
    const char *digits = spelled(self, "%d%s", value, type == FLOAT && !self->made->is_script ? ".0f" : "");
    return VALUE(self, type, fabs((double)value), value < 0 ? spelled(self, "(%s)", digits) : digits, NULL);
}

node *extent_value(generator *self, extent which) {
    int most = self->made->extents[which];
    return VALUE(self, INT, most, self->has_literal_sizes ? spelled(self, "%d", most) : spelled(self, "n%d", which),
                 NULL);
}

static node *use_of(generator *self, const name *named, int depth) {
    if (named->kind == NAME_ARRAY) {
        node *index = expression(self, INT, depth - 1);
        return VALUE(self, named->type, named->bound, spelled(self, "%s[$0 & %d]", named->spelling, named->length - 1),
                     index);
    }
    if (named->kind != NAME_HELPER)
        return value_of(self, named);
    node *whole = expression(self, INT, depth - 1);
    node *real = fitted(self, expression(self, FLOAT, depth - 1), LOCAL_ARRAY_BOUND);
    return VALUE(self, named->type, named->bound, spelled(self, "%s($0, $1)", named->spelling), whole, real);
}

static node *leaf(generator *self, node_type type, int depth) {
    if (self->at.may_load && (self->at.is_calm ? !one_in(self, 6) : one_in(self, 7)))
        return load(self, type);
    unsigned kinds = 1 << NAME_VALUE | 1 << NAME_VARIABLE | 1 << NAME_INDEX;
    kinds |= depth >= 0 ? 1 << NAME_ARRAY | (self->at.trips < 50) << NAME_HELPER : 0;
    const name *named = self->at.is_calm || one_in(self, 5) ? NULL : pick_name(self, kinds, type);
    if (named)
        return use_of(self, named, depth);
    if (type == INT && self->at.may_load && one_in(self, 3))
        return extent_value(self, (extent)roll(self, EXTENT_COUNT));
    return literal(self, type);
}

// ---- Trees

static bool is_available(const generator *self, const operation *row, node_type type, int depth) {
    bool ends = row->operands[0] == INT || row->operands[0] == FLOAT;
    return row->type == type && (self->made->is_script ? row->in_script : row->in_c) && (depth > 0 || ends);
}

node *expression(generator *self, node_type type, int depth) {
    if ((type == INT || type == FLOAT) && (depth <= 0 || (depth < 3 && one_in(self, 4))))
        return leaf(self, type, depth);
    const operation *row = &PICK(self, operations);
    while (!is_available(self, row, type, depth))
        row = &PICK(self, operations);
    node *parts[MOST_PARTS] = {0};
    for (size_t i = 0; i < COUNT_OF(row->operands) && row->operands[i]; i++)
        parts[i] = expression(self, row->operands[i], depth - 1);
    return applied(self, row, parts);
}
