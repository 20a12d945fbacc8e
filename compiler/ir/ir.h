// The intermediate representation: typed, structured and in SSA form. docs/architecture.md has a worked example.
//
// A program is a host region and a list of launches. The host region holds every value that depends only on the call's
// numbers (its *slots*: sizes, strides and scalars), and is evaluated before each call. A launch is a parallel loop.
//
//   Unscheduled   There is one launch, tagged `threads`. Its body maps an index to the value that it yields.
//   Scheduled     Launches store to arrays, and their loops are tagged for the parts of a device.
//
// Nodes are never edited. A pass copies a launch through the builder, which simplifies, shares and places each value.
#ifndef COMPILER_IR_IR_H
#define COMPILER_IR_IR_H

#include "compiler/ir/ops.h"
#include "compiler/job.h"
#include "compiler/target.h"
#include "support/packing.h"

typedef struct ir_node ir_node;
typedef LIST(ir_node *) ir_list;

typedef enum ir_array_kind {
    ARRAY_INPUT,     // a tensor of the call
    ARRAY_RESULT,    // only stored to
    ARRAY_OUT,       // a tensor of the call that a void kernel reads and changes
    ARRAY_TEMPORARY, // stored by one launch and loaded by later ones
    ARRAY_PRINTS,    // the call's launch_prints, as uints
    ARRAY_TABLE,     // constants
    ARRAY_LOCAL,     // one thread's scratch
    ARRAY_SHARED,    // one workgroup's scratch
} ir_array_kind;

// How a quantised input is stored, as support/packing.h describes. It is an array of floats until the unpack pass.
typedef struct ir_packing {
    gpuc_quant_format format;
    ir_node *group, *code_words, *scale_count; // host ints
} ir_packing;

// The sizes, strides and offset are host ints that count elements.
typedef struct ir_array {
    ir_array_kind kind;
    int id;
    const char *name;
    gpuc_dtype dtype;
    ir_list sizes, strides;
    ir_node *offset;
    int input;              // which of the call's inputs or results it is
    bool is_image;          // of a result
    bool is_steady;         // of an input, as in input_type
    const scalar *contents; // of a table
    ir_packing packing;     // of an input
} ir_array;

typedef enum ir_tag {
    TAG_THREADS,   // independent, and not yet assigned
    TAG_GRID,      // a workgroup for each index
    TAG_WORKGROUP, // a thread for each index; they may share arrays and barriers
    TAG_UNROLLED,  // a copy of the body for each index, all in one thread and in step
} ir_tag;

typedef struct ir_region {
    ir_node *first, *last;
    ir_list yields;
    ir_node *owner;           // NULL for the host region
    struct ir_region *parent; // the region that holds the owner
    int depth;
    bool is_open; // the builder is inside it
} ir_region;

// The operands, and the meaning, of the nodes that do more than compute:
//
//   load      guard, indexes...              The element, or 0 unless the guard holds. The array never changes.
//                                            A uint that is loaded from halves is the element's bits.
//   read      guard, indexes...              The same from memory that changes, in order with stores and barriers.
//   store     guard, indexes..., value
//   atomic    guard, indexes..., value, old  Combines the element with the value by the operation `number`, and gives
//                                            what it held, or 0 unless the guard holds. IR_SELECT replaces it, and
//                                            IR_EQ does so if its bits are those of `old`, which the others ignore.
//   prefetch  guard, indexes..., distance    A hint about the element that far on, which may be outside the array.
//   fault     failed, thread, index, size    Reports its site if `failed` holds.
//   print     thread, words...               Reports its site with these uints, as compiler/print_format.h says.
//   native    numbers...                     Component `number % 4` of what the native function `number / 4` gives.
//   barrier                                  Waits for the workgroup, whose stores it then sees. All must arrive.
//   proof                                    True. What uses it stays in the branch whose condition it stands for.
//   exchange  value, distance                That of lane (own ^ distance), where lanes run in step.
//   first     value                          Likewise, that of lane 0.
//   reduce    value, width                   The operation `number` over a subgroup: `width` neighbouring threads,
//                                            which is a constant power of two. The whole workgroup must arrive.
//   scan      value, width                   Likewise, over the subgroup's threads up to and including this one.
//   shuffle   value, lane, width             Likewise, the value of the subgroup's thread `lane`, which is in range.
//   if        condition                      The results are what the branch that is taken yields.
//   for       start, end, step, initials...  for (index = start; index < end; index += step) carried = yields
//   while     initials...                    while (carried[0]) carried = yields
//   parallel  extents...                     The body for each index, in any order. No extent is negative.
//
// Matrices are not values, but variables that the threads of a subgroup hold between them. The whole workgroup must
// arrive at these, and the threads of a subgroup must have the same operands.
//
//   matrix_load      true, line, word   Sets the matrix `number` from lines of a shared array of uints, each of
//                                       which is two halves.
//   matrix_store     true, line, word   Copies it to a shared array of floats. Both start on multiples of four
//                                       words.
//   matrix_multiply  left, right        Adds to it the product of the matrices that have these constant numbers.
//
// An access has an index for each axis until the address pass, and one offset after it.
enum {
    FOR_START,
    FOR_END,
    FOR_STEP,
    FOR_BOUND_COUNT
};
enum {
    FAULT_FAILED,
    FAULT_THREAD,
    FAULT_INDEX,
    FAULT_SIZE
};

typedef struct ir_control {
    ir_region *body, *otherwise;
    // The first two belong to the body, and the results to the region around it, but none is linked in.
    ir_list indexes, carried, results;
    ir_tag tag;
    ir_node *expected_trips; // a host estimate, from the pass that made the loop; or NULL
    int node_count;          // of a finished launch
    bool is_limited;         // a loop of the user's, in a call that has a loop limit
} ir_control;

struct ir_node {
    ir_op op;
    gpuc_dtype type; // GPUC_DTYPE_AUTO if it has no value
    int id;          // dense within the host region, or within a finished launch
    int number;      // which slot, index, carried value, result or fault site it is
    position at;
    ir_list operands;
    ir_region *region;
    ir_node *next;
    ir_array *array;
    ir_control *control;

    // For host nodes.
    scalar value;   // in the call that is being compiled for
    ir_node *baked; // what the bake pass replaced it with
    bool is_guard;

    struct range *range; // of a value in a launch, once it has been asked for
    bool is_live;
    ir_node *same_hash;
};

// Where a fault can arise, and what to call it.
typedef struct ir_site {
    gpuc_status status; // GPUC_OK for a print
    position at;
    const char *subject; // the array that was indexed, the assertion's message, or the print's format
} ir_site;

// A user's function in GLSL. A call's operands are the components of its arguments, in order.
typedef struct ir_native {
    const char *name;
    const char *glsl; // the whole source that defines it, which other natives may share
    position at;      // where that source begins
    int parameter_count;
    const int *widths; // of each parameter
    int result_width;
} ir_native;

typedef enum matrix_role {
    MATRIX_LEFT,
    MATRIX_RIGHT,
    MATRIX_SUM, // it starts at zero
} matrix_role;

// A cooperative matrix, whose shape and type the target gives for its role.
typedef struct ir_matrix {
    matrix_role role;
    bool is_transposed; // the lines that it is loaded from are its columns
} ir_matrix;

typedef struct ir_program {
    compile_job *job;
    const target *target;
    const char *name;
    position kernel_at;

    ir_region host;
    int host_count;
    const bool *is_changing; // as in kernel_call
    bool is_exported;        // likewise
    uint32_t loop_limit;     // as in call_signature
    ir_list guards;          // host bools that must hold for this program to serve a call
    ir_list launches;
    LIST(ir_array *) arrays;
    LIST(ir_site) sites;
    LIST(ir_native) natives;
    LIST(ir_matrix) matrices;
    LIST(ir_array *) results; // none for a void kernel. An unscheduled launch yields the elements of each in turn.
    ir_list threads;          // the extents of the output, less any axes that a returned array adds
    bool is_authored;         // the kernel chose its own workgroups, so it is lowered straight to the scheduled level
    bool has_addresses;

    // The builder.
    ir_region *current;
    position at; // given to new nodes
    ir_node **buckets;
    int bucket_count, shared_count, built_count;
} ir_program;

// ---- Questions

// The nodes directly in a region, and all those inside a control node, each before its own contents.
#define IR_EACH(node, region) \
    for (ir_node *node = (region)->first; node; node = node->next) // NOLINT(bugprone-macro-parentheses)
#define IR_WALK(node, root) \
    for (ir_node *node = ir_walk(root, root); node; node = ir_walk(node, root)) // NOLINT(bugprone-macro-parentheses)
ir_node *ir_walk(const ir_node *node, const ir_node *root);

static inline ir_node *ir_operand(const ir_node *node, int which) {
    return node->operands.items[which];
}

static inline bool ir_on_host(const ir_node *node) {
    return !node->region->owner && !node->control;
}

// A host value as it stands once the bake pass has run.
static inline ir_node *ir_baked(ir_node *host) {
    return host->baked ? host->baked : host;
}

static inline bool ir_is_loop(const ir_node *node) {
    return node->op == IR_FOR || node->op == IR_WHILE;
}

static inline bool ir_is_parallel(const ir_node *node, ir_tag tag) {
    return node->op == IR_PARALLEL && node->control->tag == tag;
}

static inline ir_region *ir_body(const ir_node *node) {
    return node->control->body;
}

static inline ir_node *ir_counter(const ir_node *loop) {
    return loop->control->indexes.items[0];
}

static inline ir_node *ir_initial(const ir_node *loop, int which) {
    return ir_operand(loop, (loop->op == IR_FOR ? FOR_BOUND_COUNT : 0) + which);
}

static inline ir_node *ir_yield(const ir_node *node, int which) {
    return ir_body(node)->yields.items[which];
}

// Whether it is this integer or bool constant.
static inline bool ir_is(const ir_node *node, int64_t integer) {
    return node->op == IR_CONSTANT && !dtype_is_float(node->type) && node->value.integer == integer;
}

// Whether its elements may change while a launch reads them.
static inline bool ir_array_changes(const ir_array *array) {
    return array->kind == ARRAY_LOCAL || array->kind == ARRAY_SHARED || array->kind == ARRAY_OUT ||
           array->kind == ARRAY_PRINTS;
}

// Whether it is the device's memory, which the host passes to a launch.
static inline bool ir_array_is_buffer(const ir_array *array) {
    return array->kind != ARRAY_TABLE && array->kind != ARRAY_LOCAL && array->kind != ARRAY_SHARED;
}

ir_list ir_initials(const ir_node *loop);
ir_list ir_access_indexes(const ir_node *access);
bool ir_has_host_bounds(const ir_node *loop);
bool ir_contains(const ir_node *control, ir_op op);
int ir_carried_words(const ir_node *control);          // of 32 bits, leaving out bools
const ir_node *ir_innermost_loop(const ir_node *node); // around it, or NULL
bool ir_holds_loop(const ir_node *control);
bool ir_is_inside(const ir_node *node, const ir_node *control);
ir_node *ir_find_parallel(const ir_node *launch, ir_tag tag);        // the first inside it, or NULL
int64_t ir_shared_bytes(ir_program *program, const ir_node *launch); // in the shared arrays that it uses

// A host long: the bytes from the start of the array's storage to the end of its furthest element.
ir_node *array_bytes(ir_program *program, const ir_array *array);

// ---- Building values (build.c, simplify.c)

ir_program *ir_new_program(compile_job *job, const target *limits, const char *name, position kernel_at);

ir_node *ir_constant(ir_program *program, gpuc_dtype type, scalar value);
ir_node *ir_number(ir_program *program, gpuc_dtype type, int64_t whole); // of any type, float or bool too
ir_node *ir_int(ir_program *program, int64_t whole);
ir_node *ir_bool(ir_program *program, bool truth);
ir_node *ir_slot(ir_program *program, gpuc_dtype type, int number, scalar value);

// Any operation that computes. Operands past its arity are NULL.
ir_node *ir_compute(ir_program *program, ir_op op, gpuc_dtype type, ir_node *a, ir_node *b, ir_node *c);
ir_node *ir_unary(ir_program *program, ir_op op, ir_node *a);
ir_node *ir_binary(ir_program *program, ir_op op, ir_node *a, ir_node *b);
ir_node *ir_with(ir_program *program, ir_op op, ir_node *a, int64_t whole); // the second operand is a constant
ir_node *ir_select(ir_program *program, ir_node *condition, ir_node *then, ir_node *otherwise);
ir_node *ir_convert(ir_program *program, gpuc_dtype type, ir_node *a);
ir_node *ir_wide(ir_program *program, ir_node *a);                  // to long
ir_node *ir_divide_up(ir_program *program, ir_node *a, ir_node *b); // a >= 0 and b > 0
ir_node *ir_product(ir_program *program, ir_list sizes);            // a long that stops growing past any real count
ir_list ir_unflatten(ir_program *program, ir_node *flat, ir_list sizes); // row-major
ir_node *ir_flatten(ir_program *program, ir_list indexes, ir_list sizes);

// An equal value that is simpler, or NULL.
ir_node *ir_simplify(ir_program *program, ir_op op, gpuc_dtype type, ir_node *a, ir_node *b, ir_node *c);

ir_list ir_new_list(ir_program *program, int count);
ir_list ir_list_of(ir_program *program, ir_node *only);
ir_list ir_pair_of(ir_program *program, ir_node *first, ir_node *second);
ir_list ir_duplicate(ir_program *program, ir_list list); // which can be changed on its own
ir_list ir_join(ir_program *program, ir_list first, ir_list second);

// ---- Specialising
//
// The compiler never reads a host value, except through these. Each answers for the call being compiled, and adds a
// guard, so that the program serves only the calls that would get the same answer.

bool ir_decide(ir_program *program, ir_node *condition);
bool ir_exceeds(ir_program *program, ir_node *count, int64_t limit);
int64_t ir_decide_value(ir_program *program, ir_node *integer);

// Adds a guard only if the condition holds, for when the code written otherwise is right either way. It must not steer
// anything that changes a result's bits.
bool ir_assume(ir_program *program, ir_node *condition);

// ---- Building memory and effects

ir_array *ir_new_array(ir_program *program, ir_array_kind kind, const char *name, gpuc_dtype dtype, ir_list sizes);
ir_node *ir_load(ir_program *program, ir_array *array, gpuc_dtype type, ir_node *guard, ir_list indexes);
void ir_store(ir_program *program, ir_array *array, ir_node *guard, ir_list indexes, ir_node *value);
void ir_prefetch(ir_program *program, ir_array *array, ir_list indexes, ir_node *distance);
void ir_fault(ir_program *program, int site, ir_node *failed, ir_node *thread, ir_node *index, ir_node *size);
ir_node *ir_atomic(ir_program *program, ir_array *array, ir_op op, ir_node *guard, ir_list indexes, ir_node *value,
                   ir_node *old);
void ir_print_words(ir_program *program, int site, ir_list thread_and_words);
ir_node *ir_call_native(ir_program *program, int number, gpuc_dtype type, ir_list numbers);
ir_node *ir_across_subgroup(ir_program *program, ir_op op, ir_op combines, ir_list operands); // reduce, scan or shuffle
int ir_new_matrix(ir_program *program, matrix_role role, bool is_transposed);
void ir_move_matrix(ir_program *program, ir_op op, int matrix, ir_array *array, ir_list indexes); // load or store
void ir_multiply_matrices(ir_program *program, int sum, int left, int right);
ir_node *ir_proof(ir_program *program);
void ir_barrier(ir_program *program);
ir_node *ir_across_lanes(ir_program *program, ir_op op, ir_node *value, ir_node *distance); // exchange or first
int ir_new_site(ir_program *program, gpuc_status status, position at, const char *subject);

// ---- Building control (control.c)
//
// Opening a node moves the builder into its body. Closing it gives the values to use for its results.

ir_node *ir_open_if(ir_program *program, ir_node *condition);
void ir_open_else(ir_program *program, ir_node *branch);
void ir_switch_side(ir_program *program, ir_node *branch); // once both sides exist, to add to the other
ir_list ir_close_if(ir_program *program, ir_node *branch, ir_list then_yields, ir_list else_yields);

ir_node *ir_open_for(ir_program *program, ir_node *start, ir_node *end, ir_node *step, ir_list initials);
ir_node *ir_open_count(ir_program *program, ir_node *count, ir_list initials); // from 0 by 1
ir_node *ir_open_while(ir_program *program, ir_list initials);
ir_list ir_close_loop(ir_program *program, ir_node *loop, ir_list yields);

// How many trips a `for` with these operands makes, and its counter in one of them. The count is unsigned unless the
// loop starts from 0, as it may not fit otherwise.
ir_node *ir_trip_count(ir_program *program, ir_list bounds);
ir_node *ir_counter_at(ir_program *program, ir_list bounds, ir_node *trip);

// A parallel loop that is opened in the host region is a launch, and closing it finishes it.
ir_node *ir_open_parallel(ir_program *program, ir_tag tag, ir_list extents);
ir_list ir_indexes(ir_program *program, const ir_node *parallel); // with 0 for any axis of size 1
ir_node *ir_close_parallel(ir_program *program, ir_node *parallel);

// For control.c: a node that is in no region yet, and putting one at the end of a region.
ir_node *ir_new_node(ir_program *program, ir_op op, gpuc_dtype type, ir_list operands);
void ir_append(ir_region *region, ir_node *node);

// Removes what nothing uses from a launch, and numbers the rest (prune.c).
void ir_prune(ir_program *program, ir_node *launch);

// ---- Looking at it

void ir_print(const ir_program *program, text *out);

// Abandons the job if the program is malformed. `stage` names what made it.
void ir_verify(ir_program *program, const char *stage);

#endif
