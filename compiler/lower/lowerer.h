// What lowering's files share.
//
// Lowering runs the checked tree symbolically. A variable is a set of cells, each holding the IR value that it has at
// this point, so SSA form falls out: a branch merges the cells that either side changed, and a loop carries them.
#ifndef COMPILER_LOWER_LOWERER_H
#define COMPILER_LOWER_LOWERER_H

#include "compiler/lower/lower.h"

// A scalar or a vector.
typedef struct value {
    int width;
    ir_node *parts[4];
} value;

// What is known of a number of the GPU.js form; see numbers.h. Each kind can hold those before it, floats roughly.
typedef enum number_kind {
    NUMBER_TRUTH,   // a bool
    NUMBER_INT,     // an int
    NUMBER_WHOLE,   // its low 32 bits, and a float that estimates it
    NUMBER_ROUNDED, // the same, but it may be infinite or NaN, and then those bits mean nothing
    NUMBER_FLOAT,
    NUMBER_MIXED, // a float, and the low 32 bits that it has lost if it is a large whole number
} number_kind;

typedef struct cell {
    ir_node *held;
    bool holds_number;            // of the GPU.js form, so that `held` is a handle
    int depth;                    // of the region that it belongs to
    const struct branch *listing; // the branch that has most recently listed it for merging
} cell;

typedef struct change {
    cell *changed;
    ir_node *before;
} change;

typedef struct branch {
    ir_node *node;
    int first_change;
    LIST(cell *) merged;
    ir_list then_yields;
} branch;

// What earlier rounds of lowering found out about one spot in the inlined kernel. It starts zeroed.
typedef struct lesson {
    // Of an array that needs its room before it first gets a value.
    bool is_sized;
    gpuc_shape shape;
    gpuc_dtype element, stored_as;

    // Of a number that a loop carries, or the numbers in an array.
    number_kind kind;
    bool is_unbounded;
} lesson;

// A variable or an input, or the part of one that some indexes have picked.
typedef struct place {
    const char *name;
    ir_array *array; // where it lives: here, or else in `cells`, row-major
    cell *cells;
    ir_list sizes;   // of every axis, and lastly a vector's width
    ir_list indexes; // for the first axes
    ir_node *inside; // whether those are in range
    int width;
    bool is_flat;                 // the next index runs over all the remaining axes
    LIST(gpuc_dtype) conversions; // what an element passes through as it is read

    // In the GPU.js form.
    bool holds_numbers, is_image;
    gpuc_dtype stored_as; // if it is a typed array
    number_kind kind;     // of a local array in memory, which is in `reals` too if that kind has two parts
    ir_array *reals;
    lesson *learnt, *unsized; // about that kind; and about its size, while that is not known
} place;

typedef struct carried_cell carried_cell;
typedef LIST(carried_cell) carried_list;

enum {
    MOST_CELLS = 16 // in an array; a larger one is in memory
};

// Bool cells that say which jump is under way. Those that do not apply are NULL.
typedef struct jumps {
    cell *returned, *broke, *continued, *left_switch;
} jumps;

// One inlined call.
typedef struct frame {
    const instance *callee;
    struct frame *caller;
    uint64_t path; // tells this inlining from others, and is the same in every round
    place *variables;
    place result; // has no cells until the first return, if it is an array of a size not yet learnt
    int depth;
    jumps jumping;
} frame;

// A number or a tensor of the call.
typedef struct input {
    ir_node *number;
    ir_array *tensor;
} input;

typedef struct lowerer {
    compile_job *job;
    ir_program *program;
    const checked_kernel *checked;
    input *inputs;

    const call_signature *signature;
    ir_array *destinations[MAX_RESULTS]; // the layouts that the host chose
    ir_node *random_key[RANDOM_KEY_SLOTS];

    ir_list axes[AXIS_FACT_COUNT];
    ir_node *thread_number; // row-major
    ir_node *local_number;  // likewise, within the workgroup
    int workgroup_size, subgroup_size;
    int64_t shared_bytes;
    ir_node *undecided; // stands for all of those while the output's shape is being worked out
    int leading_rank;   // how many of the thread's axes [...] follows
    bool checks;

    frame *frame;
    place *globals;
    value assigned; // what the target of the innermost assignment holds
    place unpacked; // the element that the innermost unpacking has reached
    LIST(change) changes;
    int depth, size;

    // What any call may change, so every loop carries it. Those that the kernel does not need have no cells.
    place drawn, color, mapped[MAX_RESULTS];

    name_table *lessons;
    bool is_repeated; // an earlier round was thrown away
    bool has_learnt;  // so this one will be
    LIST(lesson *) to_be_mixed;
    int estimates_tested;       // of those that may have drifted
    const struct drift *drifts; // of the loops that have closed
} lowerer;

static inline value scalar_value(ir_node *only) {
    return (value){1, {only}};
}

// lessons.c
lesson *lesson_at(lowerer *self, const void *spot, int part);
place place_as_learnt(lowerer *self, const char *name, const lesson *learnt);
void learn_sizes(lowerer *self, lesson *learnt, const place *example, position at);

// cells.c
cell *new_cells(lowerer *self, gpuc_dtype element, int count); // holding 0; of no type for the GPU.js form
void set_cell(lowerer *self, cell *changed, ir_node *held);
void open_branch(lowerer *self, branch *opened, ir_node *condition);
void open_otherwise(lowerer *self, branch *opened);
void close_branch(lowerer *self, branch *opened);
bool abandon_branch(lowerer *self, branch *opened); // undoes what it changed, and says whether it changed any cell

// arithmetic.c
ir_node *divide_integers(ir_program *program, ir_op op, ir_node *a, ir_node *b);
ir_node *fuse_sum(ir_program *program, const term *sum, ir_node *a, ir_node *b); // NULL if it holds no product
ir_node *lower_operation(lowerer *self, const term *operation, ir_node *const operands[3]);
ir_node *lower_conversion(lowerer *self, ir_node *given, gpuc_dtype to);

// places.c
place place_in_cells(lowerer *self, const char *name, type of, ir_list sizes);
place place_in_array(lowerer *self, ir_array *array, int width);
place place_holding(lowerer *self, const char *name, value held);
place place_of_number(lowerer *self, const char *name, ir_node *handle); // of the GPU.js form; NULL for none yet
place place_read_as(lowerer *self, place whole, gpuc_dtype element);
ir_list place_sizes(lowerer *self, const place *whole); // of the axes that are left
ir_list place_sizes_with_width(lowerer *self, const place *whole);
int place_cell_count(const place *whole);
place index_place(lowerer *self, place whole, ir_node *index, bool may_fault);
ir_node *load_as(lowerer *self, const place *element, ir_list indexes, gpuc_dtype wanted);
value read_place(lowerer *self, const place *element);
void write_component(lowerer *self, const place *element, int component, ir_node *written);
void write_place(lowerer *self, const place *element, value written);
ir_list read_elements(lowerer *self, place array);
void copy_array(lowerer *self, const place *into, place from, position at);

// locals.c
place *place_of(lowerer *self, const variable *named);
void lower_declaration(lowerer *self, const step *declared);
ir_node *lower_size(lowerer *self, const term *size);
ir_array *new_table(lowerer *self, const char *name, gpuc_dtype element, ir_list sizes, ir_list numbers);
ir_array *new_filled_scratch(lowerer *self, const char *name, ir_list sizes, ir_node *filling);
ir_array *new_scratch(lowerer *self, const char *name, gpuc_dtype element, ir_list sizes, ir_list numbers);
place spill_if_large(lowerer *self, place array);

// terms.c
void enter_term(lowerer *self, position at);
void move_to(lowerer *self, position at);
value operand_value(lowerer *self, const term *source, int which);
ir_node *operand_number(lowerer *self, const term *source, int which);
value lower_value(lowerer *self, const term *source);
place lower_place(lowerer *self, const term *source);

// effects.c
void lower_assertion(lowerer *self, const term *source);
void lower_print(lowerer *self, const term *source);
void lower_log(lowerer *self, const term *source);
ir_node *draw_random(lowerer *self);
void lower_color(lowerer *self, const term *source);

// workgroups.c
ir_node *open_workgroups(lowerer *self, ir_list sizes);
ir_node *lower_subgroup_fact(lowerer *self, subgroup_fact fact);
value lower_subgroup(lowerer *self, const term *source);
ir_node *lower_atomic(lowerer *self, const term *source);
place declare_shared(lowerer *self, const variable *declared, ir_list sizes);

// uniformity.c
void require_uniform_barriers(ir_program *program, const ir_node *launch);

// results.c
void require_result_fits(lowerer *self, ir_list sizes);
void begin_results(lowerer *self);
void note_mapped(lowerer *self, const instance *callee, place result);
void yield_results(lowerer *self, ir_node *launch, place returned);

// script_arithmetic.c
ir_node *lower_script_operation(lowerer *self, const term *source);
ir_node *lower_script_index(lowerer *self, const term *source, ir_node *size);

// script_arrays.c
ir_node *load_number(lowerer *self, const place *element, ir_list indexes);
void store_number(lowerer *self, const place *element, ir_list indexes, ir_node *handle);
ir_node *as_typed_element(lowerer *self, ir_node *handle, gpuc_dtype dtype);
place spill_numbers(lowerer *self, place array, bool is_never_written, const void *spot);
place bind_array(lowerer *self, const variable *named, place given, const term *source);
place declare_script_variable(lowerer *self, const variable *named, const term *initial);
place adopt_place(lowerer *self, place whole);
place lower_script_array(lowerer *self, const term *source);
value lower_vector(lowerer *self, const term *source);

// images.c
bool sees_image(const lowerer *self, int which_input);
ir_node *count_from_bottom(ir_program *program, ir_node *row, ir_node *height);
place pixel_at(lowerer *self, place channels);

// meetings.c
void learn_at_end_of_round(lowerer *self);

// carrying.c
void carry_cells(lowerer *self, carried_list *list, const place *held);
void prepare_carrying(lowerer *self, const step *source, carried_list list); // before the first test
ir_node *open_carrying(lowerer *self, const step *source, carried_list list);
void note_onward(carried_list list); // where a trip is sure not to have left the loop
void close_carrying(lowerer *self, ir_node *loop, carried_list list, bool tests_estimates);

// steps.c
void lower_step(lowerer *self, const step *source);

// calls.c
frame *new_frame(lowerer *self, const instance *callee, const term *call);
void bind_sizes(lowerer *self);
place run_frame(lowerer *self);
place lower_call(lowerer *self, const term *call);
value call_service(lowerer *self, service called, ir_node *const *arguments);

// arguments.c
const char *sizes_text(lowerer *self, ir_list sizes);
ir_list broadcast_arguments(lowerer *self, variable_list parameters, bool *has_tensor);
void bind_broadcast(lowerer *self, const variable *parameter, ir_list indexes, ir_list extents);
void bind_arguments(lowerer *self);
place place_of_constant(lowerer *self, int constant);

#endif
