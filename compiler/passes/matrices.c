// Runs a sum of products of halves on the target's matrix units. Products of halves are exact in a float, and the units
// add them as floats, so this only reorders the sum.
//
//   threads (y, x) { sum = for i { sum + a[y, i] * b[i, x] }; ... }
//   =>
//   threads (tiles) { workgroup {
//       for each stage of steps { copy a's and b's parts to shared panels; each subgroup multiplies its matrices }
//       for each matrix of sums { pass it through shared memory; for each of its elements { ... } } } }
//
// The factors may be indexed in any way. The axes that only one of them depends on are the rows or the columns, and
// each index of the others has workgroups of its own.
#include "compiler/analysis/product.h"
#include "compiler/passes/features.h"

enum {
    RUN = 8,             // halves that a thread copies together, which are 16 bytes
    PANEL_PADDING = RUN, // so that a matrix's rows fall in different banks
    SUM_PADDING = 4,
    DEPTHS_PER_STAGE = 2,

    // In loop steps. A longer sum should be taken in blocks, and sooner where there are few outputs to split it among.
    LONGEST_SUM = 65536,
    LONGEST_SUM_OF_FEW = 4096,

    MOST_COPIED_NODES = 256, // of a launch, if each thread is to finish a run of outputs in straight code
    MOST_MATRICES = 4,       // along one side of a subgroup's part
};

// How a workgroup's tile is divided, by side: among its subgroups, and each part into matrices.
typedef struct layout {
    int subgroups[PRODUCT_SIDES], matrices[PRODUCT_SIDES];
} layout;

// From the largest down. With 16 x 16 matrices, the first is 128 x 128 and takes 64 accumulators in each thread.
static const layout layouts[] = {{{2, 4}, {4, 2}}, {{2, 2}, {2, 2}}, {{2, 2}, {1, 1}}};

// One factor's part of a tile. Its panel has lines that run the way the factor lies in memory, two halves to a word.
typedef struct panel {
    int unit;            // a matrix's size on this side
    int width;           // the tile's
    bool is_along_steps; // whether a line is one row or column, rather than one step
    int line_length, lines;
    ir_array *words;
    ir_node *start, *own_start; // of the tile, and within it of this thread's subgroup
    int matrices[MOST_MATRICES];
} panel;

typedef struct tiler {
    ir_program *program;
    const product *found;
    const layout *chosen;
    int depth, stage_steps, threads;
    panel panels[PRODUCT_SIDES];
    int sums[MOST_MATRICES][MOST_MATRICES];
    ir_list batch; // the indexes of the other axes
    ir_node *thread, *subgroup;
} tiler;

static bool is_multiple(ir_program *program, ir_node *size, int of) {
    return ir_assume(program, ir_with(program, IR_EQ, ir_with(program, IR_REM, size, of), 0));
}

// Loads leave the branches around them, so even a position that will be discarded must be inside.
static ir_node *clamped(ir_program *program, ir_node *first, ir_node *extent, int length) {
    return ir_binary(program, IR_MIN, first, ir_with(program, IR_SUB, extent, length));
}

// ---- Choosing

static void apply_layout(tiler *self, const layout *chosen) {
    const target *limits = self->program->target;
    self->chosen = chosen;
    self->threads = chosen->subgroups[PRODUCT_ROWS] * chosen->subgroups[PRODUCT_COLUMNS] * (int)limits->subgroup_size;
    for (int side = 0; side < PRODUCT_SIDES; side++) {
        panel *own = &self->panels[side];
        own->unit = (int)(side == PRODUCT_ROWS ? limits->matrix_rows : limits->matrix_columns);
        own->width = own->unit * chosen->subgroups[side] * chosen->matrices[side];
        own->is_along_steps = self->found->factors[side].is_along_steps;
        own->line_length = own->is_along_steps ? self->stage_steps : own->width;
        own->lines = own->is_along_steps ? own->width : self->stage_steps;
    }
}

static int runs_per_thread(const tiler *self, const panel *own) {
    return own->lines * own->line_length / RUN / self->threads;
}

static bool fits_target(const tiler *self) {
    const target *limits = self->program->target;
    uint32_t subgroups = (uint32_t)self->threads / limits->subgroup_size;
    size_t bytes = sizeof(float) * subgroups * limits->matrix_rows * (limits->matrix_columns + SUM_PADDING);
    bool divides = true;
    for (const panel *own = self->panels; own < self->panels + PRODUCT_SIDES; own++) {
        bytes += sizeof(uint16_t) * (size_t)own->lines * (size_t)(own->line_length + PANEL_PADDING);
        divides &= runs_per_thread(self, own) * RUN * self->threads == own->lines * own->line_length;
    }
    return divides && bytes <= limits->shared_bytes && (uint32_t)self->threads <= limits->max_workgroup_size;
}

// The other axes, and then the tiles along each side.
static ir_list count_tiles(const tiler *self) {
    ir_program *program = self->program;
    ir_list counts = ir_duplicate(program, self->found->batch.extents);
    for (int side = 0; side < PRODUCT_SIDES; side++)
        PUSH(program->job, counts,
             ir_divide_up(program, self->found->factors[side].extent, ir_int(program, self->panels[side].width)));
    return counts;
}

// Whether a tile is more than half full, and there are enough of them. The smallest need only be that full.
static bool suits_sizes(const tiler *self, bool is_smallest) {
    ir_program *program = self->program;
    int64_t enough = is_smallest ? 0 : program->target->busy_threads / TARGET_THREADS_IN_CORE;
    ir_node *suits =
        ir_binary(program, IR_LE, ir_number(program, GPUC_I64, enough), ir_product(program, count_tiles(self)));
    for (int side = 0; side < PRODUCT_SIDES; side++) {
        ir_node *least = ir_int(program, self->panels[side].width / 2 + !is_smallest);
        suits = ir_binary(program, IR_AND, suits, ir_binary(program, IR_LE, least, self->found->factors[side].extent));
    }
    return ir_decide(program, suits);
}

static bool choose_layout(tiler *self) {
    ir_program *program = self->program;
    const product *found = self->found;
    ir_node *outputs = ir_product(program, found->launch->operands);
    ir_node *longest = ir_select(program, ir_with(program, IR_LT, outputs, program->target->busy_threads / 4),
                                 ir_int(program, LONGEST_SUM_OF_FEW), ir_int(program, LONGEST_SUM));
    if (!ir_decide(program, ir_binary(program, IR_AND, ir_binary(program, IR_LE, found->steps, longest),
                                      ir_binary(program, IR_LE, ir_int(program, self->depth), found->steps))))
        return false;
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        apply_layout(self, &layouts[i]);
        if (fits_target(self) && suits_sizes(self, i + 1 == COUNT_OF(layouts)))
            return true;
    }
    return false;
}

// ---- Filling the panels

// Where one of a thread's runs lies in a panel.
typedef struct run_place {
    ir_node *line, *run;
} run_place;

static run_place place_of_run(const tiler *self, const panel *own, int which) {
    ir_program *program = self->program;
    int runs_in_line = own->line_length / RUN;
    ir_node *run = ir_with(program, IR_ADD, self->thread, (int64_t)which * self->threads);
    return (run_place){ir_with(program, IR_DIV, run, runs_in_line), ir_with(program, IR_REM, run, runs_in_line)};
}

// A half that has been loaded, and whether it is for a step that the loop has.
typedef struct fetched_half {
    ir_node *bits, *is_wanted;
} fetched_half;

typedef LIST(fetched_half) fetched_halves;

// Where a line is whole runs, each is moved as one, so that its loads stay neighbours.
static void fetch_run(const tiler *self, int side, run_place place, ir_node *first_step, fetched_halves *halves) {
    ir_program *program = self->program;
    const panel *own = &self->panels[side];
    ir_node *extents[] = {self->found->factors[side].extent, self->found->steps};
    ir_node *starts[] = {own->start, first_step};
    int along = own->is_along_steps;
    bool is_whole = is_multiple(program, extents[along], RUN);
    ir_node *first = ir_binary(program, IR_ADD, starts[along], ir_with(program, IR_MUL, place.run, RUN));
    ir_node *wanted[2];
    ir_node *taken[2];
    wanted[!along] = ir_binary(program, IR_ADD, starts[!along], place.line);
    taken[!along] = clamped(program, wanted[!along], extents[!along], 1);
    for (int i = 0; i < RUN; i++) {
        wanted[along] = ir_with(program, IR_ADD, first, is_whole ? 0 : i);
        taken[along] = ir_with(program, IR_ADD, clamped(program, wanted[along], extents[along], is_whole ? RUN : 1),
                               is_whole ? i : 0);
        fetched_half next = {load_factor_bits(program, self->found, side, self->batch, taken[0], taken[1]),
                             ir_binary(program, IR_LT, wanted[1], extents[1])};
        PUSH(program->job, *halves, next);
    }
}

static fetched_halves fetch_stage(const tiler *self, ir_node *first_step) {
    fetched_halves halves = {0};
    for (int side = 0; side < PRODUCT_SIDES; side++)
        for (int run = 0; run < runs_per_thread(self, &self->panels[side]); run++)
            fetch_run(self, side, place_of_run(self, &self->panels[side], run), first_step, &halves);
    return halves;
}

// Past the last step both factors are zero, so that not even an infinity adds anything.
static ir_list pack_words(ir_program *program, fetched_halves halves) {
    ir_list words = ir_new_list(program, halves.count / 2);
    ir_node *zero = ir_number(program, GPUC_U32, 0);
    for (int i = 0; i < halves.count; i += 2) {
        fetched_half low = halves.items[i];
        fetched_half high = halves.items[i + 1];
        if (high.is_wanted != low.is_wanted)
            high.bits = ir_select(program, high.is_wanted, high.bits, zero);
        ir_node *word = ir_binary(program, IR_OR, low.bits, ir_with(program, IR_SHL, high.bits, 16));
        words.items[i / 2] = ir_select(program, low.is_wanted, word, zero);
    }
    return words;
}

static void fill_panels(const tiler *self, ir_node *const *words) {
    ir_program *program = self->program;
    for (const panel *own = self->panels; own < self->panels + PRODUCT_SIDES; own++) {
        for (int run = 0; run < runs_per_thread(self, own); run++) {
            run_place place = place_of_run(self, own, run);
            ir_node *first = ir_with(program, IR_MUL, place.run, RUN / 2);
            for (int i = 0; i < RUN / 2; i++)
                ir_store(program, own->words, ir_bool(program, true),
                         ir_pair_of(program, place.line, ir_with(program, IR_ADD, first, i)), *words++);
        }
    }
}

// ---- Multiplying

static void load_matrices(const tiler *self, int side, int step) {
    ir_program *program = self->program;
    const panel *own = &self->panels[side];
    for (int i = 0; i < self->chosen->matrices[side]; i++) {
        ir_node *across = ir_with(program, IR_ADD, own->own_start, (int64_t)i * own->unit);
        ir_list corner = own->is_along_steps
                             ? ir_pair_of(program, across, ir_int(program, step / 2))
                             : ir_pair_of(program, ir_int(program, step), ir_with(program, IR_DIV, across, 2));
        ir_move_matrix(program, IR_MATRIX_LOAD, own->matrices[i], own->words, corner);
    }
}

static void multiply_stage(const tiler *self) {
    for (int step = 0; step < self->stage_steps; step += self->depth) {
        for (int side = 0; side < PRODUCT_SIDES; side++)
            load_matrices(self, side, step);
        for (int row = 0; row < self->chosen->matrices[PRODUCT_ROWS]; row++)
            for (int column = 0; column < self->chosen->matrices[PRODUCT_COLUMNS]; column++)
                ir_multiply_matrices(self->program, self->sums[row][column], self->panels[PRODUCT_ROWS].matrices[row],
                                     self->panels[PRODUCT_COLUMNS].matrices[column]);
    }
}

// The next stage's halves are on their way while this one's are multiplied.
static void accumulate(const tiler *self) {
    ir_program *program = self->program;
    ir_node *zero = ir_int(program, 0);
    ir_node *loop = ir_open_for(program, zero, self->found->steps, ir_int(program, self->stage_steps),
                                pack_words(program, fetch_stage(self, zero)));
    fill_panels(self, loop->control->carried.items);
    ir_barrier(program);
    fetched_halves next = fetch_stage(self, ir_with(program, IR_ADD, ir_counter(loop), self->stage_steps));
    multiply_stage(self);
    ir_barrier(program);
    ir_close_loop(program, loop, pack_words(program, next));
}

// ---- Finishing

// How many neighbouring outputs a thread finishes together.
static int outputs_per_run(const tiler *self, int per_thread) {
    const product *found = self->found;
    int length = per_thread < RUN ? per_thread : RUN;
    bool is_short = found->launch->control->node_count <= MOST_COPIED_NODES;
    return is_short && is_multiple(self->program, found->factors[PRODUCT_COLUMNS].extent, length) ? length : 1;
}

// The subgroup's threads divide a matrix of sums that lies in `passed`, and whose place in the tile is `corner`.
static void finish_matrix(const tiler *self, ir_array *passed, ir_node *first_line, ir_node *const *corner) {
    ir_program *program = self->program;
    int lanes = (int)program->target->subgroup_size;
    int columns = self->panels[PRODUCT_COLUMNS].unit;
    int per_thread = self->panels[PRODUCT_ROWS].unit * columns / lanes;
    int length = outputs_per_run(self, per_thread);
    ir_node *loop = ir_open_count(program, ir_int(program, per_thread / length), (ir_list){0});
    ir_node *run = ir_binary(program, IR_ADD, ir_with(program, IR_MUL, ir_counter(loop), lanes),
                             ir_with(program, IR_REM, self->thread, lanes));
    ir_node *within[] = {ir_with(program, IR_DIV, run, columns / length),
                         ir_with(program, IR_MUL, ir_with(program, IR_REM, run, columns / length), length)};
    ir_node *place[PRODUCT_SIDES];
    ir_node *is_inside = ir_bool(program, true);
    for (int side = 0; side < PRODUCT_SIDES; side++) {
        ir_node *extent = self->found->factors[side].extent;
        ir_node *wanted = ir_binary(program, IR_ADD, corner[side], within[side]);
        is_inside = ir_binary(program, IR_AND, is_inside, ir_binary(program, IR_INSIDE, wanted, extent));
        place[side] = clamped(program, wanted, extent, side == PRODUCT_COLUMNS ? length : 1);
    }
    ir_node *branch = ir_open_if(program, is_inside);
    for (int i = 0; i < length; i++) {
        ir_list at = ir_pair_of(program, ir_binary(program, IR_ADD, first_line, within[PRODUCT_ROWS]),
                                ir_with(program, IR_ADD, within[PRODUCT_COLUMNS], i));
        finish_with_sum(program, self->found, self->batch, place[PRODUCT_ROWS],
                        ir_with(program, IR_ADD, place[PRODUCT_COLUMNS], i),
                        ir_load(program, passed, GPUC_F32, ir_bool(program, true), at));
    }
    ir_close_if(program, branch, (ir_list){0}, (ir_list){0});
    ir_close_loop(program, loop, (ir_list){0});
}

// A loop picks each matrix in turn, so that the rest of the kernel is not copied for each.
static void finish_tile(const tiler *self) {
    ir_program *program = self->program;
    int rows = self->panels[PRODUCT_ROWS].unit;
    int across = self->chosen->matrices[PRODUCT_COLUMNS];
    int count = self->chosen->matrices[PRODUCT_ROWS] * across;
    int lines = self->threads / (int)program->target->subgroup_size * rows;
    ir_array *passed = ir_new_array(
        program, ARRAY_SHARED, "sums", GPUC_F32,
        ir_pair_of(program, ir_int(program, lines), ir_int(program, self->panels[PRODUCT_COLUMNS].unit + SUM_PADDING)));
    ir_node *first_line = ir_with(program, IR_MUL, self->subgroup, rows);
    ir_node *loop = ir_open_count(program, ir_int(program, count), (ir_list){0});
    for (int i = 0; i < count; i++) {
        ir_node *branch = ir_open_if(program, ir_with(program, IR_EQ, ir_counter(loop), i));
        ir_move_matrix(program, IR_MATRIX_STORE, self->sums[i / across][i % across], passed,
                       ir_pair_of(program, first_line, ir_int(program, 0)));
        ir_close_if(program, branch, (ir_list){0}, (ir_list){0});
    }
    ir_barrier(program);
    ir_node *corner[PRODUCT_SIDES];
    for (int side = 0; side < PRODUCT_SIDES; side++) {
        const panel *own = &self->panels[side];
        ir_node *which = ir_with(program, side == PRODUCT_ROWS ? IR_DIV : IR_REM, ir_counter(loop), across);
        corner[side] = ir_binary(program, IR_ADD, ir_binary(program, IR_ADD, own->start, own->own_start),
                                 ir_with(program, IR_MUL, which, own->unit));
    }
    finish_matrix(self, passed, first_line, corner);
    ir_barrier(program);
    ir_close_loop(program, loop, (ir_list){0});
}

// ---- The launch

static void prepare_panel(tiler *self, int side, ir_node *tile) {
    ir_program *program = self->program;
    panel *own = &self->panels[side];
    own->words = ir_new_array(
        program, ARRAY_SHARED, "panel", GPUC_U32,
        ir_pair_of(program, ir_int(program, own->lines), ir_int(program, (own->line_length + PANEL_PADDING) / 2)));
    own->start = ir_with(program, IR_MUL, tile, own->width);
    ir_node *part = ir_with(program, side == PRODUCT_ROWS ? IR_DIV : IR_REM, self->subgroup,
                            self->chosen->subgroups[PRODUCT_COLUMNS]);
    own->own_start = ir_with(program, IR_MUL, part, (int64_t)own->unit * self->chosen->matrices[side]);
    for (int i = 0; i < self->chosen->matrices[side]; i++)
        own->matrices[i] = ir_new_matrix(program, side == PRODUCT_ROWS ? MATRIX_LEFT : MATRIX_RIGHT,
                                         own->is_along_steps == (side == PRODUCT_COLUMNS));
}

static ir_node *build_launch(tiler *self) {
    ir_program *program = self->program;
    ir_node *launch = ir_open_parallel(program, TAG_THREADS, count_tiles(self));
    self->batch = ir_indexes(program, launch);
    self->batch.count -= PRODUCT_SIDES;
    ir_node *workgroup = ir_open_parallel(program, TAG_WORKGROUP, ir_list_of(program, ir_int(program, self->threads)));
    self->thread = ir_counter(workgroup);
    self->subgroup = ir_with(program, IR_DIV, self->thread, program->target->subgroup_size);
    for (int side = 0; side < PRODUCT_SIDES; side++)
        prepare_panel(self, side, self->batch.items[self->batch.count + side]);
    for (int row = 0; row < self->chosen->matrices[PRODUCT_ROWS]; row++)
        for (int column = 0; column < self->chosen->matrices[PRODUCT_COLUMNS]; column++)
            self->sums[row][column] = ir_new_matrix(program, MATRIX_SUM, false);
    accumulate(self);
    finish_tile(self);
    ir_close_parallel(program, workgroup);
    return ir_close_parallel(program, launch);
}

static ir_node *multiply_in_launch(ir_program *program, ir_node *launch) {
    int depth = (int)program->target->matrix_depth;
    tiler self = {.program = program, .depth = depth, .stage_steps = DEPTHS_PER_STAGE * depth};
    self.found = depth > 0 ? find_product_of_halves(program, launch) : NULL;
    return self.found && choose_layout(&self) ? build_launch(&self) : launch;
}

void multiply_on_matrix_units(ir_program *program) {
    ir_replace_launches(program, multiply_in_launch);
}
