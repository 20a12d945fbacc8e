// On a GPU, passes a square of elements through shared memory where a launch reads along one axis and stores along
// another, so that neighbouring threads touch neighbouring memory both times. It changes no result.
//
//   threads (y, x) { result[y, x] = a[x, y] }
//   =>
//   threads (by, bx) { workgroup (j, i) {
//       square[j, i] = a[32 bx + j, 32 by + i]; barrier; result[32 by + j, 32 bx + i] = square[i, j]
//   } }
#include "compiler/analysis/axes.h"
#include "compiler/analysis/cost.h"
#include "compiler/analysis/recompute.h"
#include "compiler/passes/mask.h"

enum {
    SIDE = 32,
    PITCH = SIDE + 1, // so that a column lies in 32 different banks
    SHORTEST_AXIS = 12,
    LARGEST_BODY = 256, // nodes
};

typedef struct transposer {
    ir_program *program;
    dependence known;
    int read_axis, stored_axis;
    ir_list loads;
    ir_array **squares; // for each load, by id

    ir_copier copier;                    // with the other axes mapped
    ir_node *read_start, *stored_start;  // of the workgroup's square
    ir_node *along, *across, *is_wanted; // a thread's place in that, with `along` running fastest
} transposer;

// ---- Choosing

static int adjacent_axis(const transposer *self, const ir_node *access) {
    for (int axis = self->known.launch->operands.count - 1; axis >= 0; axis--)
        if ((axis_bit(&self->known, axis) & self->known.axes) &&
            is_adjacent_along(self->program, &self->known, access, axis_index(&self->known, axis)))
            return axis;
    return -1;
}

static void note_load(transposer *self, ir_node *load) {
    const ir_node *stored = axis_index(&self->known, self->stored_axis);
    if (!depends_on(&self->known, load, stored) || is_nearby_along(self->program, &self->known, load, stored))
        return;
    int axis = adjacent_axis(self, load);
    if (axis >= 0 && (self->loads.count == 0 || axis == self->read_axis)) {
        self->read_axis = axis;
        PUSH(self->program->job, self->loads, load);
    }
}

static bool is_long(const transposer *self, int axis) {
    return ir_exceeds(self->program, ir_operand(self->known.launch, axis), SHORTEST_AXIS - 1);
}

static bool choose(transposer *self) {
    const ir_node *launch = self->known.launch;
    const ir_node *store = NULL;
    IR_WALK (node, launch) {
        if ((node->control && node->op != IR_IF) || (node->array && node->array->kind == ARRAY_LOCAL))
            return false;
        store = !store && node->op == IR_STORE ? node : store;
    }
    self->stored_axis = store && size_inside(launch) <= LARGEST_BODY ? adjacent_axis(self, store) : -1;
    if (self->stored_axis < 0)
        return false;
    const bool *recomputable = find_recomputable(self->program, launch);
    IR_WALK (node, launch)
        if (node->op == IR_LOAD && is_recomputable(recomputable, node))
            note_load(self, node);
    int64_t bytes = 0;
    for (int i = 0; i < self->loads.count; i++)
        bytes += (int64_t)SIDE * PITCH * scratch_bytes(self->loads.items[i]->type);
    return bytes > 0 && bytes <= self->program->target->shared_bytes && is_long(self, self->read_axis) &&
           is_long(self, self->stored_axis);
}

// ---- Rewriting

// A place past the edge repeats the last, and is not wanted.
static void map_axis(transposer *self, ir_copier *copier, int axis, ir_node *place) {
    ir_program *program = self->program;
    ir_node *extent = ir_operand(self->known.launch, axis);
    if (!ir_is(ir_with(program, IR_REM, extent, SIDE), 0)) {
        self->is_wanted = ir_binary(program, IR_AND, self->is_wanted, ir_binary(program, IR_LT, place, extent));
        place = ir_binary(program, IR_MIN, place, ir_with(program, IR_SUB, extent, 1));
    }
    ir_map(copier, axis_index(&self->known, axis), place);
}

static ir_copier *copier_at(transposer *self, ir_node *read_place, ir_node *stored_place) {
    ir_program *program = self->program;
    ir_copier *copier = ir_fork_copier(&self->copier);
    self->is_wanted = ir_bool(program, true);
    map_axis(self, copier, self->read_axis, ir_binary(program, IR_ADD, self->read_start, read_place));
    map_axis(self, copier, self->stored_axis, ir_binary(program, IR_ADD, self->stored_start, stored_place));
    return copier;
}

static void fill_squares(transposer *self) {
    ir_program *program = self->program;
    ir_copier *copier = copier_at(self, self->along, self->across);
    for (int i = 0; i < self->loads.count; i++)
        ir_store(program, self->squares[self->loads.items[i]->id], ir_bool(program, true),
                 ir_pair_of(program, self->across, self->along), recompute(copier, self->loads.items[i]));
}

static bool rewrite(ir_copier *copier, ir_node *node) {
    ir_program *program = copier->program;
    const transposer *self = copier->state;
    if (!self->squares[node->id])
        return copy_masked(copier, node, self->is_wanted);
    ir_map(copier, node,
           ir_load(program, self->squares[node->id], node->type, ir_bool(program, true),
                   ir_pair_of(program, self->along, self->across)));
    return true;
}

static void compute_outputs(transposer *self) {
    ir_copier *copier = copier_at(self, self->across, self->along);
    copier->rewrite = rewrite;
    copier->state = self;
    ir_copy_region(copier, ir_body(self->known.launch));
}

// The workgroup covers a few rows of the square at a time.
static void cover_square(transposer *self, const ir_node *workgroup, void (*visit)(transposer *self)) {
    ir_program *program = self->program;
    int64_t rows = ir_operand(workgroup, 0)->value.integer / SIDE;
    self->along = ir_with(program, IR_AND, ir_counter(workgroup), SIDE - 1);
    for (int64_t row = 0; row < SIDE; row += rows) {
        self->across = ir_with(program, IR_ADD, ir_with(program, IR_DIV, ir_counter(workgroup), SIDE), row);
        visit(self);
    }
}

static ir_node *transpose_launch(ir_program *program, ir_node *launch) {
    transposer self = {.program = program, .known = find_dependence(program, launch)};
    if (!choose(&self))
        return launch;
    self.squares = NEW_ARRAY(program->job, ir_array *, launch->control->node_count);
    for (int i = 0; i < self.loads.count; i++)
        self.squares[self.loads.items[i]->id] =
            ir_new_array(program, ARRAY_SHARED, "square", self.loads.items[i]->type,
                         ir_pair_of(program, ir_int(program, SIDE), ir_int(program, PITCH)));
    ir_list extents = ir_duplicate(program, launch->operands);
    extents.items[self.read_axis] = ir_divide_up(program, extents.items[self.read_axis], ir_int(program, SIDE));
    extents.items[self.stored_axis] = ir_divide_up(program, extents.items[self.stored_axis], ir_int(program, SIDE));
    ir_node *squares = ir_open_parallel(program, TAG_THREADS, extents);
    ir_list indexes = ir_indexes(program, squares);
    self.copier = ir_new_copier(program, launch, NULL, NULL);
    ir_map_list(&self.copier, launch->control->indexes, indexes);
    self.read_start = ir_with(program, IR_MUL, indexes.items[self.read_axis], SIDE);
    self.stored_start = ir_with(program, IR_MUL, indexes.items[self.stored_axis], SIDE);

    ir_node *size = ir_int(program, program->target->workgroup_size);
    ir_node *workgroup = ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, size));
    cover_square(&self, workgroup, fill_squares);
    ir_barrier(program);
    cover_square(&self, workgroup, compute_outputs);
    ir_close_parallel(program, workgroup);
    return ir_close_parallel(program, squares);
}

void stage_transposes(ir_program *program) {
    if (program->target->staged_steps && program->target->workgroup_size >= SIDE)
        ir_replace_launches(program, transpose_launch);
}
