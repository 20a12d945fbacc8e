// What the parts of the GLSL emitter share. Statements go to the job's scratch text; expressions are short strings in
// its arena.
#ifndef COMPILER_EMIT_GLSL_WRITER_H
#define COMPILER_EMIT_GLSL_WRITER_H

#include "compiler/analysis/runs.h"
#include "compiler/emit/glsl.h"

// The extensions and functions that a shader may need, in the order in which they are written.
typedef enum glsl_need {
    NEED_LONG,
    NEED_8_BIT_STORAGE,
    NEED_16_BIT_STORAGE,
    NEED_ADDRESSES,
    NEED_LOOP_ATTRIBUTES,
    NEED_FLOAT_ATOMICS,
    NEED_SUBGROUPS,
    NEED_MATRICES,
    NEED_INTRINSICS,
    NEED_SPECIAL_FLOATS, // which needs those
    NEED_FAULT,
    NEED_ADVANCE,
    NEED_OPAQUE_ONE,
    NEED_OPAQUE_FLOATS,
    NEED_OPAQUE_DOUBLES,
    NEED_DIVIDE_FLOATS,
    NEED_DIVIDE_DOUBLES,
    NEED_ROUND_DOUBLES,
    NEED_FROM_HALF,
    NEED_TO_HALF,
    NEED_TO_BFLOAT16,
    NEED_FROM_DOUBLE,
    NEED_FROM_ULONG,
    NEED_FROM_LONG,
    NEED_COUNT,
    NEED_FIRST_FUNCTION = NEED_FAULT,
} glsl_need;

typedef struct glsl_array {
    const char *name;
    bool is_buffer, is_by_address;
    bool holds_bits;     // its floats are declared as uints, which can be compared and swapped
    bool is_coherent;    // a buffer through which threads may see each other's stores
    bool holds_vectors;  // a shared array that is declared as vectors of four
    unsigned run_words;  // the sizes of a buffer's runs, which are powers of two, as flags
    bool is_passed;      // a table whose elements are among the parameters
    uint32_t first_word; // of those
} glsl_array;

typedef struct glsl_native glsl_native;

typedef struct glsl_writer {
    compile_job *job;
    ir_program *program;
    emitted_launch *launch;
    glsl_array *arrays;      // by id
    const access_run **runs; // by id
    glsl_native *natives;    // as the program has them
    bool has_coherent_buffer;
    int canary_site;   // -1 if no loop can pass the target's budget
    int named_numbers; // the launch's first numbers, which are not the elements of tables
    int indent;
    bool needs[NEED_COUNT];
} glsl_writer;

// ---- glsl_values.c

void glsl_line(glsl_writer *self, const char *format, ...) PRINTF_LIKE(2, 3);
const char *glsl_type(glsl_writer *self, gpuc_dtype type);
const char *glsl_vector_type(glsl_writer *self, gpuc_dtype type, int width); // of 32-bit types
const char *glsl_literal(glsl_writer *self, gpuc_dtype type, scalar value);
bool glsl_literal_is_constant(gpuc_dtype type, scalar value); // to GLSL, which does not fold a bit cast
const char *glsl_value(glsl_writer *self, const ir_node *node);
const char *glsl_operand(glsl_writer *self, const ir_node *node, int which);
const char *glsl_computation(glsl_writer *self, const ir_node *node);

// A pattern as ops.h has them, with these operands and the node's types.
const char *glsl_fill(glsl_writer *self, const char *pattern, const ir_node *node, const char *const *operands);

// A value of this type from one word, or from a uvec2 of two.
const char *glsl_from_words(glsl_writer *self, gpuc_dtype type, const char *words);

// Declares a variable. `initial` may be NULL.
void glsl_declare(glsl_writer *self, gpuc_dtype type, const char *name, const char *initial);

// ---- glsl_memory.c

void glsl_study_arrays(glsl_writer *self);
int glsl_scratch_length(glsl_writer *self, const ir_array *array);
void glsl_declare_arrays(glsl_writer *self);
const char *glsl_unit_at(glsl_writer *self, const ir_array *array, const char *offset);
const char *glsl_load(glsl_writer *self, const ir_node *load);
void glsl_store(glsl_writer *self, const ir_node *store);
bool glsl_store_loops(const glsl_writer *self, const ir_node *store);

// A unit of this size in the declaration of a buffer whose name has this ending.
const char *glsl_buffer_at(glsl_writer *self, const ir_array *array, const char *ending, const char *index, int bytes);

// Between a narrow element and a uint whose low bits stand for it. In decoding, the others are zero.
const char *glsl_decode_narrow(glsl_writer *self, const ir_node *load, const char *bits);
const char *glsl_encode_narrow(glsl_writer *self, const ir_array *array, const char *value);

// ---- glsl_runs.c

const char *glsl_load_from_run(glsl_writer *self, const access_run *run, const ir_node *load);
const char *glsl_component_of(glsl_writer *self, const ir_node *access); // in a shared array that holds vectors
void glsl_store_run(glsl_writer *self, const access_run *run);

// ---- glsl_matrices.c

void glsl_declare_matrices(glsl_writer *self);
void glsl_matrix_operation(glsl_writer *self, const ir_node *node);

// ---- glsl_atomics.c

bool glsl_atomic_needs_bits(const target *limits, const ir_node *atomic);
bool glsl_atomic_loops(const glsl_writer *self, const ir_node *atomic);
void glsl_atomic(glsl_writer *self, const ir_node *atomic); // assigns its variable

// Replaces a word atomically with `wanted`, an expression in `held`. The statement `step`, if any, precedes each try.
void glsl_swap_until_done(glsl_writer *self, const char *word, const char *step, const char *wanted);

// ---- glsl_subgroups.c

const char *glsl_thread_index(glsl_writer *self);
const char *glsl_across_subgroup(glsl_writer *self, const ir_node *node);

// ---- glsl_natives.c

void glsl_study_natives(glsl_writer *self);
bool glsl_native_loops(const glsl_writer *self, const ir_node *call);
const char *glsl_call_native(glsl_writer *self, const ir_node *call);

// Both come after the calls have been written. The definitions end the shader.
void glsl_declare_natives(glsl_writer *self);
void glsl_define_natives(glsl_writer *self);

// ---- glsl_statements.c

void glsl_statements(glsl_writer *self, const ir_region *region);

// ---- glsl_support.c

void glsl_write_needs(glsl_writer *self, glsl_need first, glsl_need end);

#endif
