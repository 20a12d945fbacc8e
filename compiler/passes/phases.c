// On a processor, runs a workgroup that the kernel chose as one vector of lanes, which takes its threads a *chunk* at a
// time. The body is split at its barriers into *phases*, and every chunk finishes one before any starts the next.
//
//   workgroup (t) in [256] { x = load a[t]; s[t] = x; barrier; out[t] = x + s[255 - t] }
//   =>
//   workgroup (lane) in [16] {
//       for c from 0 to 16 { t = 16 c + lane; x = load a[t]; kept[c] = x; s[t] = x }
//       for c from 0 to 16 { t = 16 c + lane; out[t] = kept[c] + s[255 - t] }
//   }
//
// A value that cannot differ between threads is *steady*, and is computed once, outside the phases. Any other that a
// later phase needs is computed again there if that is cheap, and otherwise kept in a local array, its *home*.
//
// A branch or a loop that holds a barrier stays around the phases, and goes the way of thread 0. So threads arrive
// together even if a race has made them disagree. A chunk is a subgroup, whose operations become shuffles.
#include "compiler/passes/passes.h"

enum {
    CHEAP = 16, // operations that are worth repeating in place of a store and a load
    COSTLY = CHEAP + 1,
};

typedef struct fact {
    bool holds_barrier;
    int cost;       // of computing it from the thread's index and steady values, of which it is one if this is 0
    ir_array *home; // if a phase needs that
    int phase;      // the latest that has a copy of it
} fact;

typedef struct splitter {
    ir_program *program;
    ir_copier copier;
    const ir_node *workgroup;
    int64_t size, width, chunks;
    fact *facts;        // by id
    ir_array **widened; // by the id of a local array: its replacement, with a first axis for the chunk
    ir_node *lane;

    // While a phase is open.
    int phase;
    ir_node *chunk, *loop, *branch;
    ir_node *proof; // that the thread exists, where the last chunk is not full
} splitter;

static bool is_outside(const splitter *self, const ir_node *value) {
    return value->region->depth <= self->workgroup->region->depth;
}

static int cost_of(const splitter *self, const ir_node *value) {
    return is_outside(self, value) ? 0 : self->facts[value->id].cost;
}

static bool is_steady(const splitter *self, const ir_node *value) {
    return cost_of(self, value) == 0;
}

// ---- What is steady, and what is cheap

static void find_barriers(splitter *self) {
    IR_WALK (node, self->workgroup)
        for (const ir_node *around = node; node->op == IR_BARRIER && self->chunks > 1 && around != self->workgroup;
             around = around->region->owner)
            self->facts[around->id].holds_barrier = true;
}

static int cost_of_value(const splitter *self, const ir_node *node) {
    int cost = 0;
    for (int i = 0; i < node->operands.count; i++)
        cost += cost_of(self, ir_operand(node, i));
    if (cost == 0 && (ir_ops[node->op].flags & PURE))
        return 0;
    bool divides_slowly = (node->op == IR_DIV || node->op == IR_REM) && ir_operand(node, 1)->op != IR_CONSTANT;
    return ir_computes(node->op) && !divides_slowly && cost < CHEAP ? cost + 1 : COSTLY;
}

static bool raise_cost(splitter *self, const ir_node *value, int cost) {
    bool rises = cost > self->facts[value->id].cost;
    self->facts[value->id].cost = rises ? cost : self->facts[value->id].cost;
    return rises;
}

// Gives whether any rose. Carried values start out steady, so this is repeated until none does.
static bool find_costs(splitter *self, const ir_region *region) {
    bool has_risen = false;
    IR_EACH (node, region) {
        const ir_control *control = node->control;
        bool is_around = control && self->facts[node->id].holds_barrier;
        has_risen |= raise_cost(self, node, cost_of_value(self, node));
        has_risen |= is_around && find_costs(self, control->body);
        has_risen |= is_around && control->otherwise && find_costs(self, control->otherwise);
        for (int i = 0; control && i < control->results.count; i++) {
            const ir_node *other = control->otherwise ? control->otherwise->yields.items[i] : ir_initial(node, i);
            if (is_around && is_steady(self, other) && is_steady(self, ir_yield(node, i)))
                continue;
            has_risen |= raise_cost(self, control->results.items[i], COSTLY);
            has_risen |= ir_is_loop(node) && raise_cost(self, control->carried.items[i], COSTLY);
        }
    }
    return has_risen;
}

// ---- Homes

static ir_array *new_home(splitter *self, gpuc_dtype type) {
    ir_program *program = self->program;
    return ir_new_array(program, ARRAY_LOCAL, "kept", type, ir_list_of(program, ir_int(program, self->chunks)));
}

static ir_array *home_of(splitter *self, const ir_node *value) {
    fact *known = &self->facts[value->id];
    known->home = known->home ? known->home : new_home(self, value->type);
    return known->home;
}

static ir_node *read_home(splitter *self, ir_array *home, ir_node *chunk) {
    return ir_load(self->program, home, home->dtype, ir_bool(self->program, true), ir_list_of(self->program, chunk));
}

static ir_node *read_first_thread(splitter *self, ir_array *home) {
    return ir_across_lanes(self->program, IR_FIRST_LANE, read_home(self, home, ir_int(self->program, 0)), NULL);
}

static void write_home(splitter *self, ir_array *home, ir_node *value) {
    ir_store(self->program, home, ir_bool(self->program, true), ir_list_of(self->program, self->chunk),
             ir_copy_of(&self->copier, value));
}

// ---- Phases

static ir_node *first_of_chunk(const splitter *self) {
    return ir_with(self->program, IR_MUL, self->chunk, self->width);
}

static void open_phase(splitter *self) {
    ir_program *program = self->program;
    if (self->chunk)
        return;
    self->loop = self->chunks > 1 ? ir_open_count(program, ir_int(program, self->chunks), (ir_list){0}) : NULL;
    self->chunk = self->loop ? ir_counter(self->loop) : ir_int(program, 0);
    ir_node *thread = ir_binary(program, IR_ADD, first_of_chunk(self), self->lane);
    ir_map(&self->copier, ir_counter(self->workgroup), thread);
    self->facts[ir_counter(self->workgroup)->id].phase = ++self->phase;
    if (self->size % self->width != 0) {
        self->branch = ir_open_if(program, ir_with(program, IR_LT, thread, self->size));
        self->proof = ir_proof(program);
    }
}

static void close_phase(splitter *self) {
    if (self->branch)
        ir_close_if(self->program, self->branch, (ir_list){0}, (ir_list){0});
    if (self->loop)
        ir_close_loop(self->program, self->loop, (ir_list){0});
    self->chunk = self->loop = self->branch = self->proof = NULL;
}

// Gives the open phase a copy of each value, but for those that are inside `user`.
static void bring(splitter *self, ir_list values, const ir_node *user) {
    for (int i = 0; i < values.count; i++) {
        ir_node *value = values.items[i];
        if (is_steady(self, value) || self->facts[value->id].phase == self->phase ||
            (user && value->region->depth > user->region->depth))
            continue;
        self->facts[value->id].phase = self->phase;
        if (cost_of(self, value) == COSTLY) {
            ir_map(&self->copier, value, read_home(self, home_of(self, value), self->chunk));
        } else {
            bring(self, value->operands, NULL);
            ir_copy_node(&self->copier, value);
        }
    }
}

static void bring_all_for(splitter *self, const ir_node *node, const ir_node *user) {
    bring(self, node->operands, user);
    if (node->control)
        bring(self, ir_body(node)->yields, user);
    if (node->control && node->control->otherwise)
        bring(self, node->control->otherwise->yields, user);
}

static void copy_in_phase(splitter *self, ir_node *node) {
    open_phase(self);
    bring_all_for(self, node, node);
    for (ir_node *inner = node->control ? ir_walk(node, node) : NULL; inner; inner = ir_walk(inner, node))
        bring_all_for(self, inner, node);
    ir_copy_node(&self->copier, node);
    ir_list made = node->control ? node->control->results : ir_list_of(self->program, node);
    for (int i = 0; i < made.count; i++) {
        fact *known = &self->facts[made.items[i]->id];
        known->phase = self->phase;
        if (known->home)
            write_home(self, known->home, made.items[i]);
    }
}

// Stores the values of the variables that are not steady, and gives those of the others. All are read first.
static ir_list assign(splitter *self, ir_list variables, ir_list values) {
    ir_list steady = {0};
    for (int i = 0; i < variables.count; i++) {
        if (is_steady(self, variables.items[i])) {
            PUSH(self->program->job, steady, ir_copy_of(&self->copier, values.items[i]));
        } else if (variables.items[i] != values.items[i]) {
            open_phase(self);
            bring(self, ir_list_of(self->program, values.items[i]), NULL);
        }
    }
    for (int i = 0; i < variables.count; i++)
        if (!is_steady(self, variables.items[i]) && variables.items[i] != values.items[i])
            write_home(self, home_of(self, variables.items[i]), values.items[i]);
    close_phase(self);
    return steady;
}

static void map_steady(splitter *self, ir_list variables, ir_node **copies) {
    for (int i = 0; i < variables.count; i++)
        if (is_steady(self, variables.items[i]))
            ir_map(&self->copier, variables.items[i], *copies++);
}

// ---- Control around phases

static void split_region(splitter *self, const ir_region *region);

// Closes the phase, and gives what the value is in thread 0.
static ir_node *agree_on(splitter *self, ir_node *value) {
    ir_array *home = is_steady(self, value) ? NULL : new_home(self, value->type);
    if (home) {
        open_phase(self);
        bring(self, ir_list_of(self->program, value), NULL);
        write_home(self, home, value);
    }
    close_phase(self);
    return home ? read_first_thread(self, home) : ir_copy_of(&self->copier, value);
}

static ir_list split_side(splitter *self, const ir_region *side, ir_list variables) {
    split_region(self, side);
    return assign(self, variables, side->yields);
}

static void split_branch(splitter *self, const ir_node *node) {
    ir_list results = node->control->results;
    ir_node *branch = ir_open_if(self->program, agree_on(self, ir_operand(node, 0)));
    ir_list then_yields = split_side(self, node->control->body, results);
    ir_open_else(self->program, branch);
    ir_list else_yields = split_side(self, node->control->otherwise, results);
    map_steady(self, results, ir_close_if(self->program, branch, then_yields, else_yields).items);
}

// A `while` whose test is not steady carries thread 0's in front of the steady values.
static ir_list with_test(splitter *self, const ir_node *loop, ir_list steady) {
    const ir_node *test = loop->op == IR_WHILE ? loop->control->carried.items[0] : NULL;
    if (!test || is_steady(self, test))
        return steady;
    return ir_join(self->program, ir_list_of(self->program, read_first_thread(self, home_of(self, test))), steady);
}

static ir_node *open_loop(splitter *self, const ir_node *node, ir_list initials) {
    if (node->op == IR_WHILE)
        return ir_open_while(self->program, initials);
    ir_node *bounds[FOR_BOUND_COUNT];
    for (int i = 0; i < FOR_BOUND_COUNT; i++)
        bounds[i] = agree_on(self, ir_operand(node, i));
    ir_node *loop = ir_open_for(self->program, bounds[FOR_START], bounds[FOR_END], bounds[FOR_STEP], initials);
    ir_map(&self->copier, ir_counter(node), ir_counter(loop));
    return loop;
}

static void split_loop(splitter *self, const ir_node *node) {
    const ir_control *control = node->control;
    ir_list steady = assign(self, control->carried, ir_initials(node));
    ir_node *loop = open_loop(self, node, with_test(self, node, steady));
    int tests = loop->control->carried.count - steady.count;
    if (steady.count > 0)
        map_steady(self, control->carried, loop->control->carried.items + tests);
    ir_list yields = with_test(self, node, split_side(self, control->body, control->carried));
    ir_list results = ir_close_loop(self->program, loop, yields);
    map_steady(self, control->results, results.items + tests);
    for (int i = 0; i < control->results.count; i++)
        self->facts[control->results.items[i]->id].home = self->facts[control->carried.items[i]->id].home;
}

// It begins with no phase open. A steady value is pure and uses no other kind, so it can come before its phase.
static void split_region(splitter *self, const ir_region *region) {
    for (ir_node *first = region->first, *end; first; first = end ? end->next : NULL) {
        for (end = first; end && !self->facts[end->id].holds_barrier; end = end->next)
            if (is_steady(self, end))
                ir_copy_node(&self->copier, end);
        for (ir_node *node = first; node != end; node = node->next)
            if (!is_steady(self, node))
                copy_in_phase(self, node);
        self->program->at = end ? end->at : self->program->at;
        if (end && end->op == IR_IF)
            split_branch(self, end);
        else if (end && ir_is_loop(end))
            split_loop(self, end);
        else if (end)
            close_phase(self);
    }
}

// ---- Inside a phase

// A divisor that is a multiple of the width leaves the quotient the same in all lanes and the remainders adjacent, as
// in the rows of a workgroup that has two axes.
static ir_node *divide_thread(splitter *self, const ir_node *node) {
    ir_program *program = self->program;
    bool is_quotient = node->op == IR_DIV || node->op == IR_SHR;
    if ((!is_quotient && node->op != IR_REM && node->op != IR_AND) ||
        ir_operand(node, 0) != ir_counter(self->workgroup) || ir_operand(node, 1)->op != IR_CONSTANT)
        return NULL;
    int64_t constant = ir_operand(node, 1)->value.integer;
    int64_t divisor = node->op == IR_SHR ? 1LL << (constant & 31) : constant + (node->op == IR_AND);
    if (divisor <= 0 || divisor % self->width != 0)
        return NULL;
    ir_node *first = ir_binary(program, node->op, first_of_chunk(self), ir_operand(node, 1));
    return is_quotient ? first : ir_binary(program, IR_ADD, first, self->lane);
}

static ir_node *shuffle(splitter *self, ir_node *value, ir_node *lane) {
    ir_program *program = self->program;
    ir_node *operands[] = {ir_convert(program, value->type == GPUC_BOOL ? GPUC_I32 : value->type, value), lane,
                           ir_int(program, self->width)};
    ir_list list = {.items = operands, .count = COUNT_OF(operands)};
    return ir_convert(program, value->type, ir_across_subgroup(program, IR_SHUFFLE, IR_SELECT, list));
}

static ir_node *across_chunk(splitter *self, const ir_node *node) {
    ir_program *program = self->program;
    REQUIRE(program->job, ir_is(ir_operand(node, node->operands.count - 1), self->width));
    ir_node *value = ir_copy_of(&self->copier, ir_operand(node, 0));
    if (node->op == IR_SHUFFLE)
        return shuffle(self, value, ir_copy_of(&self->copier, ir_operand(node, 1)));
    for (int distance = 1; distance < self->width; distance *= 2) {
        ir_node *other = node->op == IR_REDUCE ? ir_across_lanes(program, IR_EXCHANGE, value, ir_int(program, distance))
                                               : shuffle(self, value, ir_with(program, IR_SUB, self->lane, distance));
        ir_node *both = ir_binary(program, (ir_op)node->number, other, value);
        value = node->op == IR_REDUCE ? both
                                      : ir_select(program, ir_with(program, IR_LT, self->lane, distance), value, both);
    }
    return node->op == IR_REDUCE ? ir_across_lanes(program, IR_FIRST_LANE, value, NULL) : value;
}

static void copy_local_access(splitter *self, const ir_node *node) {
    ir_program *program = self->program;
    const ir_array *own = node->array;
    ir_array **wide = &self->widened[own->id];
    if (!*wide)
        *wide = ir_new_array(program, ARRAY_LOCAL, own->name, own->dtype,
                             ir_join(program, ir_list_of(program, ir_int(program, self->chunks)), own->sizes));
    ir_node moved = *node;
    moved.array = *wide;
    ir_copy_access(
        &self->copier, &moved, ir_copy_of(&self->copier, ir_operand(node, 0)),
        ir_join(program, ir_list_of(program, self->chunk), ir_copies_of(&self->copier, ir_access_indexes(node))));
}

static void split_workgroup(splitter *self) {
    ir_program *program = self->program;
    ir_node *vector = ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, ir_int(program, self->width)));
    self->lane = ir_counter(vector);
    split_region(self, ir_body(self->workgroup));
    close_phase(self);
    ir_close_parallel(program, vector);
}

// A load's guard may have been dropped for the threads that exist, so it must stay under the test for those.
static bool rewrite(ir_copier *copier, ir_node *node) {
    splitter *self = copier->state;
    ir_node *replacement = ir_is_subgroup_op(node->op) ? across_chunk(self, node) : divide_thread(self, node);
    if (replacement)
        ir_map(copier, node, replacement);
    else if (node->op == IR_LOAD && self->proof)
        ir_copy_access_if(copier, node, self->proof);
    else if (node->array && node->array->kind == ARRAY_LOCAL && self->widened)
        copy_local_access(self, node);
    else
        return node->op == IR_BARRIER;
    return true;
}

// ---- The launch

static ir_node *build_launch(splitter *self, const ir_node *launch) {
    ir_program *program = self->program;
    self->copier = ir_new_copier(program, launch, rewrite, self);
    program->at = launch->at;
    ir_node *grid = ir_open_parallel(program, launch->control->tag, launch->operands);
    ir_map_list(&self->copier, launch->control->indexes, ir_indexes(program, grid));
    IR_EACH (node, ir_body(launch)) {
        if (node == self->workgroup)
            split_workgroup(self);
        else
            ir_copy_node(&self->copier, node);
    }
    return ir_close_parallel(program, grid);
}

// The launch is built twice, as only then is it known, where a value is made, whether a later phase needs it.
static ir_node *split_launch(ir_program *program, ir_node *launch) {
    splitter self = {.program = program,
                     .workgroup = ir_body(launch)->last,
                     .width = program->target->vector_width,
                     .facts = NEW_ARRAY(program->job, fact, launch->control->node_count)};
    REQUIRE(program->job, self.workgroup && ir_is_parallel(self.workgroup, TAG_WORKGROUP));
    self.size = ir_operand(self.workgroup, 0)->value.integer;
    self.chunks = (self.size + self.width - 1) / self.width;
    if (self.chunks > 1 && ir_contains(launch, IR_BARRIER))
        self.widened = NEW_ARRAY(program->job, ir_array *, program->arrays.count);
    find_barriers(&self);
    self.facts[ir_counter(self.workgroup)->id].cost = 1;
    while (find_costs(&self, ir_body(self.workgroup)))
        continue;
    build_launch(&self, launch);
    return build_launch(&self, launch);
}

void split_phases(ir_program *program) {
    if (program->target->vector_width)
        ir_replace_launches(program, split_launch);
}
