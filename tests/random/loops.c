// Loops in each of the ways that they can be written, and what they accumulate.
#include "tests/random/generator.h"

#include <math.h>
#include <string.h>

// In these patterns # is the counter, @ an accumulator, and ` the word that declares it.

// $0 is the body, $1 the extent and $2 an int that may differ between threads. None makes more trips than the extent,
// or than one.
typedef struct loop_form {
    const char *pattern;
    bool may_continue;
} loop_form;

static const loop_form plain_loop = {"for (` # = 0; # < $1; #++) {\n$0}\n", true};

// clang-format off
static const loop_form loop_forms[] = {
    {"for (` # = 1; # <= $1; #++) {\n$0}\n", true},
    {"for (` # = $1 - 1; # >= 0; #--) {\n$0}\n", true},
    {"for (` # = $1; # > 0; # -= 2) {\n$0}\n", true},
    {"for (` # = 1; # < $1; # += 3) {\n$0}\n", true},
    {"for (` # = 0; # != $1; #++) {\n$0}\n", true},
    {"for (` # = 0; # + 1 < $1; # += 2) {\n$0}\n", true},
    {"for (` # = 1; # < $1; # *= 2) {\n$0}\n", true},
    {"{\n` # = 0;\nwhile (# < $1) {\n$0#++;\n}\n}\n", false},
    {"{\n` # = -1;\nwhile (++# < $1) {\n$0}\n}\n", true},
    {"{\n` # = 0;\ndo {\n$0} while (++# < $1);\n}\n", true},
};

static const loop_form divergent_loops[] = {
    {"for (` # = 0; # < $1 && # < $2; #++) {\n$0}\n", true},
    {"for (` # = $2 & 3; # < $1; #++) {\n$0}\n", true},
    {"for (` # = 0; # < $1 - ($2 & 7); #++) {\n$0}\n", true},
    {"for (` # = $2 & 1; # < $1; # += 2) {\n$0}\n", true},
    // Ranges overestimate its trips, so a loop limit that it just reaches is tested at run time.
    {"for (` # = 0; # < $1 + ($2 & 3) - ($2 & 7); #++) {\n$0}\n", true},
};
// clang-format on

typedef enum growth {
    ADDS,    // so its terms are kept small enough
    CHOOSES, // one of its terms
    WRAPS,
} growth;

typedef struct fold {
    node_type type; // STATEMENT for both INT and FLOAT
    growth growth;
    const char *in_c, *in_script; // with the term as $0, and a condition as $1
} fold;

static const fold plain_sum = {STATEMENT, ADDS, "@ += $0;\n", NULL};

// Those that mention @_at also have that int. The last three are not reductions.
static const fold folds[] = {
    {STATEMENT, ADDS, "@ -= $0;\n", NULL},
    {STATEMENT, ADDS, "@ = $0 + @;\n", NULL},
    {STATEMENT, ADDS, "if ($1) @ += $0;\n", NULL},
    {STATEMENT, CHOOSES, "@ = max(@, $0);\n", "@ = Math.max(@, $0);\n"},
    {STATEMENT, CHOOSES, "if ($1) @ = min(@, $0);\n", "if ($1) @ = Math.min(@, $0);\n"},
    {STATEMENT, CHOOSES, "{\n` @_next = $0;\nif (@_next > @) {\n@ = @_next;\n@_at = #;\n}\n}\n", NULL},
    {STATEMENT, CHOOSES, "{\n` @_next = $0;\nif (@_next <= @) {\n@ = @_next;\n@_at = #;\n}\n}\n", NULL},
    {INT, WRAPS, "@ += $0;\n", "@ = @ + $0 | 0;\n"},
    {INT, WRAPS, "@ *= $0 | 1;\n", "@ = Math.imul(@, $0 | 1);\n"},
    {INT, WRAPS, "@ ^= $0;\n", NULL},
    {INT, WRAPS, "@ |= 1 << ($0 & 15);\n", NULL},
    {INT, WRAPS, "@ = @ * 31 + $0;\n", "@ = @ * 31 + $0 | 0;\n"},
    {STATEMENT, ADDS, "@ += $0;\nif (@ > 20) @_at++;\n", NULL},
    {STATEMENT, CHOOSES, "if ($1) @ = $0;\n", NULL},
};

enum {
    MOST_ACCUMULATORS = 2,
    LARGEST_START = 1000
};

typedef struct accumulator {
    const fold *fold;
    name total;
} accumulator;

typedef struct nest {
    accumulator accumulators[MOST_ACCUMULATORS];
    int count, first_name;
    double outer_trips;
} nest;

// ---- Loops

bool is_loop(char letter) {
    return letter != ' ' && letter != '\0';
}

extent extent_of(char letter) {
    return letter == 'L' ? LONG_LOOP : letter == 'S' ? SHORT_LOOP : WINDOW;
}

// Enters a loop, whose body is yet to be put in its first part.
static node *open_loop(generator *self, extent along, const char **counter) {
    const loop_form *form = oddly(self, 2) ? &PICK(self, loop_forms) : &plain_loop;
    if (oddly(self, self->at.is_calm ? 6 : 3))
        form = &PICK(self, divergent_loops);
    node *size = extent_value(self, along);
    node *other = NULL;
    if (strstr(form->pattern, "$2")) {
        other = value_of(self, pick_name(self, 1 << NAME_INDEX, INT));
        other = one_in(self, 2) ? other : combined(self, "+", other, expression(self, INT, 0));
    }

    *counter = fresh_name(self, "i");
    add_name(self, (name){NAME_INDEX, *counter, INT, size->bound, along, 0});
    self->at.trips *= size->bound;
    self->at.depth++;
    self->at.is_uniform = false;
    self->at.may_break = true;
    self->at.may_continue = form->may_continue;
    self->longest_loop = size->bound > self->longest_loop ? (int)size->bound : self->longest_loop;
    const char *pattern = filled(self, filled(self, form->pattern, '#', *counter), '`', declarer(self, INT));
    return LINES(self, pattern, size, size, other);
}

node *short_loop(generator *self) {
    scope outside = self->at;
    const char *counter;
    node *loop = open_loop(self, one_in(self, 2) ? SHORT_LOOP : WINDOW, &counter);
    loop->parts[0] = block(self);
    self->at = outside;
    return loop;
}

// ---- Reductions

static node *start_accumulator(generator *self, accumulator *made) {
    made->fold = one_in(self, 2) ? &plain_sum : &PICK(self, folds);
    node_type type = made->fold->type ? made->fold->type : one_in(self, 3) ? INT : FLOAT;
    node *start = fitted(self, one_in(self, 4) ? expression(self, type, 0) : literal(self, type), LARGEST_START);
    made->total = (name){NAME_VALUE, fresh_name(self, "s"), type, start->bound, 0, 0};
    const char *pattern = spelled(self, "%s @ = $0;\n", declarer(self, type));
    if (strstr(made->fold->in_c, "@_at"))
        pattern = spelled(self, "%s%s @_at = -1;\n", pattern, declarer(self, INT));
    return LINES(self, filled(self, pattern, '@', made->total.spelling), start);
}

static node *term(generator *self, node_type type) {
    if (self->family->reuse != REUSE_AS_PRODUCT || !self->at.is_calm)
        return self->at.is_calm && one_in(self, 2) ? load(self, type) : expression(self, type, 2);
    static const char *const signs[] = {"*", "*", "*", "-", "+"};
    node *factors[2];
    for (int side = 0; side < 2; side++) {
        self->at.hidden = self->sides[side];
        factors[side] = one_in(self, 5) ? expression(self, type, 1) : load(self, type);
    }
    return combined(self, PICK(self, signs), factors[0], factors[1]);
}

static node *accumulate(generator *self, const nest *around, accumulator *into, const char *counter) {
    const fold *how = into->fold;
    name *total = &into->total;
    double trips = self->at.trips / around->outer_trips;
    node *value = gathered(self, term(self, total->type), around->first_name);
    if (how->growth == ADDS)
        value = fitted(self, value, ((total->type == INT ? LARGEST_INT - 1 : LARGEST_FLOAT) - LARGEST_START) / trips);
    const double bounds[] = {total->bound + trips * value->bound, fmax(total->bound, value->bound), LARGEST_INT};
    total->bound = bounds[how->growth];

    const char *pattern = self->made->is_script && how->in_script ? how->in_script : how->in_c;
    node *condition = strstr(pattern, "$1") ? expression(self, BOOL, 1) : NULL;
    pattern = filled(self, filled(self, pattern, '@', total->spelling), '#', counter);
    return LINES(self, filled(self, pattern, '`', declarer(self, total->type)), value, condition);
}

static node *nested_loops(generator *self, nest *around, const char *letters) {
    const char *counter;
    node *loop = open_loop(self, extent_of(*letters), &counter);
    node *body = self->at.is_calm ? NULL : statements(self, roll(self, 2));
    if (self->at.may_continue && oddly(self, 8))
        body = then(self, body, LINES(self, "if ($0) continue;\n", expression(self, BOOL, 1)));
    if (is_loop(letters[1]))
        body = then(self, body, nested_loops(self, around, letters + 1));
    else
        for (int i = 0; i < around->count; i++)
            body = then(self, body, accumulate(self, around, &around->accumulators[i], counter));
    loop->parts[0] = body;
    return loop;
}

node *reduction(generator *self, const char *letters) {
    nest made = {.count = one_in(self, 4) ? 2 : 1, .first_name = self->at.name_count, .outer_trips = self->at.trips};
    node *lines = NULL;
    for (int i = 0; i < made.count; i++)
        lines = then(self, lines, start_accumulator(self, &made.accumulators[i]));
    scope outside = self->at;
    lines = then(self, lines, nested_loops(self, &made, letters));
    double trips = self->at.trips;
    self->at = outside;
    for (int i = 0; i < made.count; i++) {
        const name *total = &made.accumulators[i].total;
        add_name(self, *total);
        if (strstr(made.accumulators[i].fold->in_c, "@_at"))
            add_name(self, (name){NAME_VALUE, spelled(self, "%s_at", total->spelling), INT, trips + 1, 0, 0});
    }
    return lines;
}
