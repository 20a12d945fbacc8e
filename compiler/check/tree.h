// The checked tree. Names are resolved, every term has a type, conversions are explicit and sugar is gone. A function
// appears once for each set of argument types that it is called with, which is how `auto` works.
#ifndef COMPILER_CHECK_TREE_H
#define COMPILER_CHECK_TREE_H

#include "compiler/call.h"
#include "compiler/ir/ops.h"
#include "compiler/syntax/ast.h"

// An array's sizes are not part of its type. The zeroed type is unknown: it awaits a call, or follows an error.
typedef struct type {
    gpuc_dtype element; // one that is computed with, never one for storage
    int width;          // 1, or 2 to 4 for a vector
    int rank;
    bool is_adaptive; // held as a double, but a float to everything except a double
    bool is_void;
} type;

typedef struct term term;
typedef struct instance instance;
typedef LIST(term *) term_list;

typedef struct variable variable;
typedef LIST(variable *) variable_list;

// One axis of a declaration: it names the size, or gives it, or does neither.
typedef struct dimension {
    variable *named;
    term *size;
} dimension;

struct variable {
    const char *name;
    position at;
    type type;
    int index; // among its function's variables, or among the globals
    bool is_global, is_const, is_parameter, is_out, is_shared;
    gpuc_dtype declared; // what a parameter is converted to on the way in, which may be a type for storage
    bool has_leading_axes;
    LIST(dimension) dimensions;
    bool sets_output; // a scalar parameter of the kernel that broadcasts over the output when it is given an array

    const instance *owner;

    // In the GPU.js form. An array is another name for its initial value, unless `is_reassigned` holds of either.
    bool is_script;
    bool is_reassigned; // it, or a row of it, is given another array
    int last_write;     // to an element, as a count of terms; 0 if there is none

    // The checker's own.
    variable *hidden;
    int scope_depth, loop_depth, last_assigning_loop;
    variable *aliased;       // the array that it may be a name for a part of
    bool is_returned;        // it, or a part of it
    bool is_unset;           // it has been neither given a value nor read, so its type is open
    const char *path;        // what it stands for instead of a value, such as "this.thread" or "Math.floor"
    struct closure *closure; // likewise, a function
};

// What a thread knows of its place, along each axis of the output.
typedef enum axis_fact {
    AXIS_THREAD,
    AXIS_LOCAL,
    AXIS_GROUP,
    AXIS_OUTPUT, // from here on they are sizes
    AXIS_GROUP_SIZE,
    AXIS_GROUP_COUNT,
    AXIS_FACT_COUNT
} axis_fact;

typedef enum subgroup_fact {
    SUBGROUP_SIZE,
    SUBGROUP_LANE,
    SUBGROUP_INDEX,
    SUBGROUP_COUNT,
} subgroup_fact;

typedef enum subgroup_action {
    SUBGROUP_REDUCES,
    SUBGROUP_SCANS,
    SUBGROUP_SCANS_BEFORE,
    SUBGROUP_SHUFFLES,
    SUBGROUP_VOTES,
} subgroup_action;

// What the GPU.js form does to its numbers, with JavaScript's meaning. Some also have an IR operation.
typedef enum script_op {
    SCRIPT_ARITHMETIC, // add, sub, mul, neg or abs
    SCRIPT_DIVIDE,
    SCRIPT_REMAINDER,
    SCRIPT_POWER,
    SCRIPT_EXTREME, // min or max
    SCRIPT_COMPARE,
    SCRIPT_BITWISE, // on the low 32 bits; mul is Math.imul
    SCRIPT_ZERO_FILL,
    SCRIPT_ROUND, // floor, ceil or trunc; rint is Math.round
    SCRIPT_SQRT,
    SCRIPT_SIGN,
    SCRIPT_INDEX, // to an int, which is out of range if no int is that number
    SCRIPT_STORE, // to `stored_as`, as a typed array would hold it
} script_op;

typedef enum term_kind {
    TERM_UNKNOWN, // never reaches lowering
    TERM_LITERAL,
    TERM_VARIABLE,
    TERM_CONSTANT, // this.constants, by number
    TERM_AXIS,     // this.thread[axis] or the like, where a negative axis counts from the end
    TERM_SUBGROUP_FACT,
    TERM_SIZE,      // array, axis
    TERM_INDEX,     // array or vector, index
    TERM_AT,        // array, indexes..., fallback
    TERM_SWIZZLE,   // vector
    TERM_CONVERT,   // to `dtype`, and from a scalar to each component
    TERM_OPERATION, // `op` on each component, with the language's meaning
    TERM_FOLD,      // `op` across one vector's components
    TERM_JOIN,      // the operands' components, in order
    TERM_BRACES,    // an array's initialiser
    TERM_CHOICE,    // condition, then, otherwise
    TERM_ASSIGN,    // target, value
    TERM_CURRENT,   // what the target of the innermost assignment holds
    TERM_SEQUENCE,  // first, second
    TERM_CALL,      // on each component, if the arguments are vectors and the parameters are not
    TERM_REDUCE,    // sum() or mean() over the elements of `variables`
    TERM_ASSERT,    // condition
    TERM_PRINT,     // numbers..., for the format `message`
    TERM_RANDOM,
    TERM_COLOR, // red, green, blue and alpha, as floats and vectors of them
    TERM_BARRIER,
    TERM_ATOMIC,   // element, value; or element, expected, value
    TERM_SUBGROUP, // value, and perhaps a lane

    // In the GPU.js form alone.
    TERM_NUMBER,   // a literal
    TERM_SCRIPT,   // `script` on one or two numbers
    TERM_EITHER,   // first, second: the first if its truth is `wanted_truth`, and otherwise the second
    TERM_ADOPT,    // a value or an array of the host or the C form, as this form sees it
    TERM_VECTOR,   // an array, as a vector of the C form
    TERM_LIST,     // [operands]
    TERM_FILLED,   // size, value: a new array that holds `dtype`, or any number if that is none
    TERM_COPY,     // array: likewise
    TERM_UNPACK,   // array, and for each element what to do with it
    TERM_UNPACKED, // that element
    TERM_LOG,      // numbers, arrays and texts
    TERM_TEXT,     // `message`
} term_kind;

struct term {
    term_kind kind;
    type type;
    position at;
    const expression *source;
    term_list operands;
    union {
        scalar value;
        variable *variable;
        int constant;
        int components[4];
        gpuc_dtype dtype;
        struct {
            ir_op op;
            bool is_swapped; // a > b is b < a, but a is still evaluated first
            subgroup_action action;
            script_op script;
            gpuc_dtype stored_as;
        };
        axis_fact axis_fact;
        subgroup_fact subgroup_fact;
        bool gives_old_value, wanted_truth;
        bool chooses_number; // of the GPU.js form
        instance *callee;
        struct {
            variable_list variables;
            bool is_mean;
        };
        const char *message;
    };
};

typedef struct step step;

// A statement. Its parts are as in the syntax tree, except that a declaration has one variable.
struct step {
    statement_kind kind;
    position at;
    term *value, *advance;
    variable *variable;
    LIST(step *) children;
    step *body, *otherwise;
    bool tests_last;

    // For a loop: what it assigns of the variables outside it, and whether it returns.
    variable_list assigned;
    bool returns;
};

struct instance {
    const function *source;
    variable_list parameters;
    int variable_count;
    type result;
    gpuc_dtype stored_result; // as declared
    term_list shape, workgroup;
    step *body;
    instance *sibling;             // of the same function
    variable_list assigns_outside; // variables of the functions around it
};

typedef struct constant_use {
    const char *name;
    position at;
    type type;
} constant_use;

typedef LIST(constant_use) constant_list;

// A helper whose last value in each thread is a result too.
typedef struct mapped_result {
    const char *name;
    const function *helper;
} mapped_result;

typedef LIST(mapped_result) kernel_map;

typedef enum service {
    SERVICE_ROUND_TO_HALF,
    SERVICE_ROUND_TO_BFLOAT16,
    SERVICE_RANDOM,
    SERVICE_REMAINDER,
    SERVICE_WHOLE_REMAINDER,
    SERVICE_POWER,
    SERVICE_WRAPPING_POWER,
    SERVICE_COUNT
} service;

typedef struct checked_kernel {
    instance *kernel;
    LIST(step *) globals; // those that are used, each after those that it uses
    int global_variable_count;
    constant_list constants;
    kernel_map map;

    // Where it first does each of these; line 0 if it never does.
    position reads_thread_at, needs_workgroup_at, paints_at;
    bool draws_random;

    // The functions of the prelude that lowering may call.
    instance *services[SERVICE_COUNT];
} checked_kernel;

typedef struct check_request {
    const module *user, *prelude;
    const function *kernel;
    kernel_map map;

    // For a call: its signature, and the constants that a check without one collected. That check covers the whole
    // source, as far as it can.
    const call_signature *signature;
    constant_list constants;
} check_request;

// Reports errors and carries on; the tree is fit to lower only if there were none, and only if it is for a call.
checked_kernel *check(compile_job *job, const check_request *request);

// The variable that a term is a part of, or NULL.
variable *variable_behind(const term *part);

// An expression's text, shortened for a message.
const char *source_excerpt(compile_job *job, const expression *source);

#endif
