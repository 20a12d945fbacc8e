// The passes, each described at the top of its file. schedule.c has their order.
#ifndef COMPILER_PASSES_PASSES_H
#define COMPILER_PASSES_PASSES_H

#include "compiler/analysis/dependence.h"
#include "compiler/ir/copy.h"

// Each new launch costs a copy of the old one, so this keeps compile time in proportion to the source.
enum {
    MOST_LAUNCHES = 48
};

void store_results(ir_program *program);
void count_loops(ir_program *program);
void limit_loops(ir_program *program);
void unroll_loops(ir_program *program);
void unroll_inner_loops(ir_program *program);
void unroll_tiled_loops(ir_program *program);
void divide_axes(ir_program *program);
void drop_idle_guards(ir_program *program);
void hoist_shared_loops(ir_program *program);
void split_reductions(ir_program *program);
void share_reductions(ir_program *program);
void sum_in_blocks(ir_program *program);
void bake_slots(ir_program *program);
void pad_operands(ir_program *program);
void vectorise_outputs(ir_program *program);
void stage_operands(ir_program *program);
void prefetch_streams(ir_program *program);
void stage_products(ir_program *program);
void stage_transposes(ir_program *program);
void tile_outputs(ir_program *program);
void make_runs(ir_program *program);
void jam_tiles(ir_program *program);
void unroll_streams(ir_program *program);
void fetch_panels_ahead(ir_program *program);
void peel_interior(ir_program *program);
void assign_grid(ir_program *program);
void split_phases(ir_program *program);
void compute_addresses(ir_program *program);
void unpack_loads(ir_program *program);

// What share_reductions() would do, for the passes that prepare its work: how many threads it would give to one loop,
// and to each index of a launch.
int lanes_for_loop(ir_program *program, const dependence *known, const ir_node *loop);
int lanes_for_launch(ir_program *program, const ir_node *launch);

// How long the piece of `total` that begins at `first` is, if all but the last have `length`.
ir_node *length_of_piece(ir_program *program, ir_node *total, ir_node *first, ir_node *length);

// Where a block of `size` begins along an axis, if the last one is moved back to end at the edge.
ir_node *block_start(ir_program *program, ir_node *block, ir_node *size, ir_node *extent);

#endif
