// What the C emitter's files share.
//
// A workgroup runs in step, as the lanes of one or more vectors, its *parts*. A uniform value is one scalar, `v7`. So
// is a linear one, which holds its first lane. A varying one is a vector for each part, `v7_0`, `v7_1` and so on, and
// each statement is written for all the parts in turn, so that their chains of work overlap. Where lanes take different
// paths, every path is run under a mask. The names of types and functions are those of compiler/simd/.
#ifndef COMPILER_EMIT_C_WRITER_H
#define COMPILER_EMIT_C_WRITER_H

#include "compiler/analysis/variance.h"
#include "compiler/emit/c.h"

// A thread's private totals for an array, as c_atomics.c describes.
typedef struct c_tally {
    const ir_array *array;
    ir_op op;
    const char *name;
    ir_node *count;   // a host int
    int64_t capacity; // which that never passes
} c_tally;

typedef struct c_writer {
    ir_program *program;
    compile_job *job;
    emitted_launch *launch;
    const variance *variances;
    bool *is_written;          // by id, for accesses that are written with another
    const ir_node **cursor_of; // by the id of a load, the one whose pointer it uses, as c_cursors.c describes
    ir_node ***put_off;        // by the id of a store, those that are written in its place
    LIST(c_tally) tallies;
    bool is_exported; // the code cannot count on the C compiler's options
    int width, parts;
    const char *mask; // which lanes are active, without the part's suffix; NULL if all are
    int indent;
    int line; // of the kernel's source
} c_writer;

#define EACH_PART(part, self) for (int part = 0; part < (self)->parts; part++) // NOLINT(bugprone-macro-parentheses)

static inline variance_kind c_kind(const c_writer *self, const ir_node *node) {
    return variance_of(self->variances, node).kind;
}

static inline bool c_is_true(const ir_node *condition) {
    return ir_is(condition, true) || condition->op == IR_PROOF;
}

// A vector of 64-bit lanes fills two registers, and gcc would keep a variable of that type in memory.
static inline bool c_is_in_halves(const ir_node *node) {
    return dtypes[node->type].size == 8 && (node->op == IR_CARRIED || node->op == IR_RESULT);
}

static inline const char *c_type(gpuc_dtype dtype) {
    return dtypes[dtype].name;
}

// A launch as a function with the parameters of gpuc_run(), which takes the struct that follows.
typedef struct c_function {
    const char *text;
    int64_t scratch_bytes;
} c_function;

extern const char c_launch_struct[];

// c.c
c_function c_function_for_launch(ir_program *program, emitted_launch *launch, const char *name, bool is_exported);
void c_line(c_writer *self, const char *format, ...) PRINTF_LIKE(2, 3);
const char *c_array_name(c_writer *self, const ir_array *array);

// c_values.c
const char *c_literal(c_writer *self, gpuc_dtype dtype, scalar value);
const char *c_scalar(c_writer *self, const ir_node *node); // of a uniform value, or of a linear one's first lane
const char *c_vector(c_writer *self, const ir_node *node, int part);
const char *c_scalar_value(c_writer *self, const ir_node *node); // how a uniform value is computed
void c_write_computation(c_writer *self, const ir_node *node);

// With one of C's operators, such that integers wrap. `form` is "v" for vectors, and otherwise empty.
const char *c_arithmetic(c_writer *self, const char *form, gpuc_dtype type, const char *a, const char *sign,
                         const char *b);

// Which lanes are active and have `condition`, which may be NULL; and whether there are any, in any part.
const char *c_active(c_writer *self, const ir_node *condition, int part);
const char *c_any_active(c_writer *self, const ir_node *condition);

// c_atomics.c
void c_choose_tallies(c_writer *self);
void c_clear_tallies(c_writer *self);
void c_flush_tallies(c_writer *self);
void c_write_atomic(c_writer *self, const ir_node *atomic);

// c_cursors.c
void c_declare_cursors(c_writer *self, const ir_node *loop);
void c_write_cursor_load(c_writer *self, const ir_node *load);

// c_memory.c
bool c_is_adjacent(c_writer *self, const ir_node *offset);
ir_node *c_storage_elements(c_writer *self, const ir_array *array); // a host long
void c_write_load(c_writer *self, const ir_node *load);
void c_write_prefetch(c_writer *self, const ir_node *prefetch);
void c_write_store(c_writer *self, const ir_node *store);

// c_statements.c
void c_write_region(c_writer *self, const ir_region *region);

#endif
