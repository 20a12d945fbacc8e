// What the files that write programs share. Each call that rolls the dice is a statement of its own, as C leaves the
// order of arguments open, and a seed must give the same specimen everywhere.
#ifndef TESTS_RANDOM_GENERATOR_H
#define TESTS_RANDOM_GENERATOR_H

#include "tests/random/specimen.h"

#define LARGEST_INT 0x1p31
#define LARGEST_FLOAT 0x1p24

enum {
    MOST_NAMES = 96,
    LOCAL_ARRAY_BOUND = 1000,
};

// Which of the thread's axes the loads of a family's loops ignore.
typedef enum reuse {
    REUSE_NOTHING,
    REUSE_BY_CHANCE,
    REUSE_ALONG_ROWS, // every load of a loop ignores the same axis
    REUSE_AS_PRODUCT, // each ignores either the rows or the columns
} reuse;

// A bias toward some of the scheduler's passes.
typedef struct family {
    const char *name;
    int weight, batch;
    int lowest_rank, highest_rank;
    int largest[EXTENT_COUNT];
    const char *loops; // each program has one of these nests: L is a long loop, S a short one and W a window
    reuse reuse;
    int statements; // the most that a program has beside that
    bool has_workgroups;
} family;

typedef enum name_kind {
    NAME_VALUE,
    NAME_VARIABLE, // may be assigned anything within its bound
    NAME_INDEX,    // runs over its extent
    NAME_ARRAY,
    NAME_HELPER,
} name_kind;

typedef struct name {
    name_kind kind;
    const char *spelling;
    node_type type;
    double bound;
    extent extent; // of an index
    int length;    // of an array, a power of two
} name;

// What holds at one place in a program. A construct saves it, and puts it back at its end.
typedef struct scope {
    int name_count;
    int depth;
    double trips;    // how often one thread may come here
    unsigned hidden; // a bit for each of the thread's axes that loads ignore
    bool is_calm;    // values come from loads alone, which leaves the scheduler most room
    bool is_uniform; // a whole workgroup comes here together
    bool may_break, may_continue, may_load;
    node_type returns; // STATEMENT if there may be no early return
} scope;

typedef struct generator {
    specimen *made;
    const family *family;
    uint64_t dice;
    double most_trips; // for one thread, in one nest of loops
    int longest_loop, serial;
    unsigned sides[2]; // of a product, as in `hidden`
    bool has_literal_sizes, has_transposes;
    bool has_halves;   // all of its floats are stored as f16, as matrix units want them
    int special_every; // as in `input`
    int tameness;      // how many times rarer than usual it makes oddities, any of which may stop a pass
    node *helpers;
    name names[MOST_NAMES];
    scope at;
} generator;

// ---- Dice, nodes and names (tree.c)

int roll(generator *self, int sides);
int roll_between(generator *self, int low, int high);
bool one_in(generator *self, int count);
bool oddly(generator *self, int count); // one in count * tameness
#define PICK(self, array) ((array)[roll((self), (int)COUNT_OF(array))])

const char *spelled(generator *self, const char *format, ...) PRINTF_LIKE(2, 3);

// The pattern with each `mark` replaced.
const char *filled(generator *self, const char *pattern, char mark, const char *replacement);

node *new_node(generator *self, node_type type, double bound, const char *pattern, node *const parts[MOST_PARTS]);
#define VALUE(self, type, bound, pattern, ...) new_node(self, type, bound, pattern, (node *[MOST_PARTS]){__VA_ARGS__})
#define LINES(self, pattern, ...) VALUE(self, STATEMENT, 0, pattern, __VA_ARGS__)
node *then(generator *self, node *first, node *second); // `first` may be NULL

const char *fresh_name(generator *self, const char *stem);
const char *declarer(const generator *self, node_type type); // "int" or "let"
void add_name(generator *self, name added);
const name *pick_name(generator *self, unsigned kinds, node_type type); // a bit for each kind; STATEMENT for any type
node *value_of(generator *self, const name *named);

// ---- Values (expressions.c, loads.c)

node_type pick_type(generator *self);
node *expression(generator *self, node_type type, int depth);
node *literal(generator *self, node_type type);
node *extent_value(generator *self, extent which);
node *load(generator *self, node_type type);

node *fitted(generator *self, node *value, double bound);
node *as_type(generator *self, node *value, node_type type);
node *combined(generator *self, const char *sign, node *left, node *right); // of one type, by +, - or *

// Mixes into `value` every name from the `first` on, so that none of them is dead.
node *gathered(generator *self, node *value, int first);

// ---- Statements (statements.c, loops.c, collectives.c)

node *statements(generator *self, int count);
node *block(generator *self); // which ends by changing a variable from outside it
node *variable(generator *self, node_type type);

// The letters of a nest of loops, as in `family`.
bool is_loop(char letter);
extent extent_of(char letter);

// Such a nest. What it accumulates is in scope afterwards.
node *reduction(generator *self, const char *letters);
node *short_loop(generator *self);

// Something that a workgroup does together.
node *collective(generator *self);

#endif
