// Makes a specimen from a seed: its family, its sizes, its settings and its programs.
#include "tests/random/generator.h"

#include <math.h>
#include <string.h>

// In loop steps, of all of a specimen's threads.
enum {
    USUAL_WORK = 1 << 18,
    LARGE_WORK = 3 << 19,
    MOST_TRIPS = 20000, // of one thread in all its programs, which keeps within lavapipe's budget
    WIDEST_WORKGROUP = 128,
};

// clang-format off
static const family families[] = {
    //          weight batch ranks     x     y   z   long short window
    {"arithmetic",  5, 16, 1, 2, {   40,    6,  1,     1, 6, 3}, "",           REUSE_BY_CHANCE,  0, false},
    {"control",     6, 12, 1, 3, {   40,    6,  3,     1, 6, 3}, "",           REUSE_BY_CHANCE,  2, false},
    {"elements",    4,  4, 2, 3, {  600,  400,  4,     1, 4, 3}, "",           REUSE_NOTHING,    0, false},
    {"maps",        3,  2, 1, 1, {90000,    1,  1,     1, 4, 3}, "",           REUSE_NOTHING,    0, false},
    {"stencil",     2,  3, 1, 3, {  300,  120,  3,     1, 4, 5}, "W WW",       REUSE_NOTHING,    0, false},
    {"total",       3,  4, 1, 2, {    4,    3,  1, 60000, 5, 3}, "L L LS SL",  REUSE_NOTHING,    1, false},
    {"reduction",   3,  4, 1, 2, {  700,   12,  1,  3000, 6, 3}, "L L L LS",   REUSE_NOTHING,    1, false},
    {"rows",        2,  3, 2, 3, {  100, 2500,  3,   700, 6, 3}, "L L SL",     REUSE_ALONG_ROWS, 1, false},
    {"product",     4,  2, 2, 3, {  300,   70,  3,   400, 4, 3}, "L L L SL",   REUSE_AS_PRODUCT, 0, false},
    {"panels",      1,  1, 2, 2, {  600,   12,  1,   400, 4, 3}, "L",          REUSE_AS_PRODUCT, 0, false},
    {"convolution", 2,  2, 3, 3, {   50,   12, 40,     1, 6, 3}, "SW SWW WWS", REUSE_AS_PRODUCT, 0, false},
    {"workgroup",   2,  4, 1, 2, {  300,    3,  1,     1, 6, 3}, "",           REUSE_NOTHING,    2, true},
};
// clang-format on

static const family *pick_family(generator *self) {
    int total = 0;
    for (size_t i = 0; i < COUNT_OF(families); i++)
        total += families[i].weight;
    const family *picked = families;
    for (int left = roll(self, total); left >= picked->weight; picked++)
        left -= picked->weight;
    return picked;
}

// ---- Sizes

// Large ones are the likeliest.
static int pick_size(generator *self, int largest) {
    int most = largest >> (one_in(self, 3) ? roll(self, 6) : 0);
    return most > 1 ? roll_between(self, most / 3 + 1, most) : 1;
}

static double trips_of(const specimen *made, const char *letters) {
    double trips = 1;
    for (; is_loop(*letters); letters++)
        trips *= made->extents[extent_of(*letters)];
    return trips;
}

static const char *pick_nest(generator *self) {
    const char *all = self->family->loops, *letters = all + roll(self, (int)strlen(all) + 1);
    while (letters > all && letters[-1] != ' ')
        letters--;
    return letters;
}

static void choose_sizes(generator *self, const char *nest) {
    specimen *made = self->made;
    for (int i = 0; i < EXTENT_COUNT; i++)
        made->extents[i] = i <= ALONG_Z && i >= made->rank ? 1 : pick_size(self, self->family->largest[i]);
    bool is_large = one_in(self, self->family->reuse == REUSE_AS_PRODUCT ? 2 : 8);
    double work = (double)(is_large ? LARGE_WORK : USUAL_WORK) / made->program_count;
    while ((double)threads_in(made, 0) * trips_of(made, nest) > work) {
        int *size = &made->extents[roll(self, LONG_LOOP + 1)];
        *size -= *size > 8 || one_in(self, 8) ? *size / 3 : 0;
    }
    for (int i = 0; i <= LONG_LOOP; i++) {
        int multiple = one_in(self, 2) ? 4 : 32;
        if (made->extents[i] > multiple && one_in(self, 2))
            made->extents[i] -= made->extents[i] % multiple;
    }
    self->most_trips = fmin(work / (double)threads_in(made, 0), (double)MOST_TRIPS / made->program_count);
}

// ---- Programs

static node *thread_indexes(generator *self) {
    static const char *const letters[] = {"x", "y", "z"};
    const specimen *made = self->made;
    const char *size = extent_value(self, ALONG_X)->pattern, *lines = "";
    const char *flat[] = {spelled(self, "this.thread.x %% %s", size),
                          spelled(self, "%s(this.thread.x / %s)", made->is_script ? "Math.floor" : "", size),
                          "this.thread.y"};
    for (int axis = made->rank - 1; axis >= 0; axis--) {
        const char *value = made->is_flat ? flat[axis] : spelled(self, "this.thread.%s", letters[axis]);
        lines = spelled(self, "%s%s %s = %s;\n", lines, declarer(self, INT), letters[axis], value);
        double bound = made->extents[axis] + (made->is_flat ? 0 : made->workgroup_size);
        add_name(self, (name){NAME_INDEX, letters[axis], INT, bound, (extent)axis, 0});
    }
    return LINES(self, lines, NULL);
}

// Now and then it has statements inside.
static node *main_reduction(generator *self, const char *nest, unsigned hidden) {
    self->at.hidden = hidden;
    self->at.is_calm = !oddly(self, 3 * self->made->program_count);
    node *lines = reduction(self, nest);
    self->at.hidden = 0;
    self->at.is_calm = false;
    return lines;
}

static node *write_body(generator *self, const char *nest, unsigned hidden, bool has_statements) {
    const family *bias = self->family;
    node *lines = thread_indexes(self);
    if (has_statements)
        lines = then(self, lines, variable(self, bias->has_workgroups ? INT : pick_type(self)));
    if (is_loop(*nest)) {
        if (has_statements && one_in(self, 2))
            lines = then(self, lines, statements(self, 1));
        lines = then(self, lines, main_reduction(self, nest, hidden));
        if (oddly(self, 5))
            lines = then(self, lines, main_reduction(self, nest, one_in(self, 2) ? hidden : 0));
    }
    if (bias->has_workgroups)
        lines = then(self, lines, collective(self));
    if (has_statements)
        lines = then(self, lines, statements(self, 1 + roll(self, bias->statements ? bias->statements : 1)));
    return lines;
}

// One with no body to speak of is all in its result.
static program write_program(generator *self, const char *nest, unsigned hidden) {
    const family *bias = self->family;
    program made = {.type = pick_type(self)};
    self->helpers = LINES(self, "", NULL);
    self->at = (scope){.trips = 1, .may_load = true, .is_uniform = bias->has_workgroups};
    self->at.returns = bias->has_workgroups ? STATEMENT : made.type;
    bool has_statements = bias->statements > 1 || oddly(self, (bias->statements ? 1 : 3) * self->made->program_count);
    made.body = write_body(self, nest, hidden, has_statements);

    self->at.is_calm = !has_statements && bias->reuse != REUSE_BY_CHANCE && !one_in(self, 6);
    int depth = is_loop(*nest) || has_statements ? 0 : self->at.is_calm ? 2 : 3;
    made.result = gathered(self, expression(self, made.type, depth), 0);
    made.result = self->made->is_script ? fitted(self, made.result, LARGEST_FLOAT) : made.result;
    made.helpers = self->helpers;
    return made;
}

// ---- Settings

static void choose_form(generator *self) {
    static const int workgroup_sizes[] = {1, 6, 12, 16, 24, 32, 33, 64, 96, WIDEST_WORKGROUP};
    static const int special_spacings[] = {7, 61, 499, 4999};
    specimen *made = self->made;
    const family *bias = self->family;
    made->family = bias->name;
    made->program_count = one_in(self, bias->batch > 4 ? 8 : 3) ? 1 : bias->batch;
    made->rank = roll_between(self, bias->lowest_rank, bias->highest_rank);
    made->is_script = !bias->has_workgroups && one_in(self, 3);
    made->is_flat = !bias->has_workgroups && made->rank > 1 && one_in(self, 6);
    made->workgroup_size = bias->has_workgroups ? PICK(self, workgroup_sizes) : 0;
    if (bias->has_workgroups || (!made->is_script && one_in(self, 5)))
        made->delivery = one_in(self, 3) ? ADDED_ATOMICALLY : ADDED;
    made->call_count = one_in(self, 10) ? MOST_CALLS : 1;
    self->has_literal_sizes = made->call_count == 1 && one_in(self, 4);
    self->has_transposes = one_in(self, 2);
    self->has_halves = bias->reuse == REUSE_AS_PRODUCT && one_in(self, 3);
    made->is_double = !made->is_script && made->delivery != ADDED_ATOMICALLY && one_in(self, 6);
    self->special_every = one_in(self, 4) ? PICK(self, special_spacings) : 0;
    self->tameness = bias->reuse != REUSE_BY_CHANCE && one_in(self, 2) ? 12 : 1;
}

static const char *pick_schedule(generator *self) {
    static const char *const switches[] = {"no-bounds", "no-hoist", "no-split", "no-tile",
                                           "no-unroll", "no-lanes", "no-stage"};
    if (!one_in(self, 3))
        return "auto";
    if (one_in(self, 8))
        return "none";
    const char *schedule = PICK(self, switches);
    while (one_in(self, 3))
        schedule = spelled(self, "%s,%s", schedule, PICK(self, switches));
    return schedule;
}

// A product's sides ignore different axes. A convolution's filters lie along z.
static unsigned choose_reuse(generator *self) {
    bool is_convolution = strchr(self->family->loops, 'W');
    self->sides[0] = 1U << (is_convolution ? ALONG_Z : ALONG_Y);
    self->sides[1] = 1U << ALONG_X | (is_convolution ? 1U << ALONG_Y : (unsigned)roll(self, 2) << ALONG_Z);
    return self->family->reuse != REUSE_ALONG_ROWS ? 0 : 1U << (one_in(self, 4) ? ALONG_Y : ALONG_X);
}

specimen generate(uint64_t seed, int place_count) {
    specimen made = {.seed = seed};
    generator self = {.made = &made, .dice = seed * UINT64_C(0xd1342543de82ef95)};
    made.place = roll(&self, place_count);
    self.family = pick_family(&self);
    choose_form(&self);
    made.schedule = pick_schedule(&self);
    const char *nest = pick_nest(&self);
    choose_sizes(&self, nest);
    unsigned hidden = choose_reuse(&self);
    for (int i = 0; i < made.program_count; i++)
        made.programs[i] = write_program(&self, nest, hidden);

    if (made.delivery == ADDED && !made.workgroup_size && result_count(&made) < 10000 && one_in(&self, 3))
        made.delivery = PRINTED;
    made.has_destinations = made.delivery == RETURNED && one_in(&self, 3);
    if (!made.workgroup_size && one_in(&self, 8))
        made.loop_limit = self.longest_loop; // which is reached, and must not be a fault
    return made;
}
