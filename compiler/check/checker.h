// What the checker's files share.
//
// A term of unknown type fits anywhere and makes whatever holds it unknown. That keeps one mistake from causing many
// errors, and lets a source be checked before the types of `auto` and this.constants are known.
#ifndef COMPILER_CHECK_CHECKER_H
#define COMPILER_CHECK_CHECKER_H

#include "compiler/check/tree.h"

// A loop or a switch that is being checked.
typedef struct enclosing {
    step *step;
    struct enclosing *outer;
    int serial;
    bool is_left; // by a break
} enclosing;

// An array that is given to a variable. JavaScript would share it, so a copy that could be told from that is warned of.
typedef struct array_gift {
    const variable *from, *to;
    position at;
    int from_horizon, to_horizon; // a write after these could come after the gift
    bool is_copy;                 // whether or not either is reassigned
} array_gift;

// The function, or the file-scope constant, that is being checked.
typedef struct function_scope {
    instance *instance;
    bool is_prelude, is_script;
    name_table names;
    name_table reported; // unknown names, each of which is one mistake however often it is used
    variable_list declared;
    int scope_depth, loop_depth;
    enclosing *innermost;
    bool is_reachable;
    LIST(step *) returns;
    term *reduction; // the innermost sum() or mean()
    struct function_scope *caller;
    const struct closure *closure; // if it is declared inside another function
    LIST(array_gift) gifts;
    int outermost_loop_start; // as a count of terms
} function_scope;

// A function inside another. It sees the variables of `scope` down to `depth`.
typedef struct closure {
    const function *source;
    function_scope *scope;
    int depth;
    instance *instances;
} closure;

typedef struct checker {
    compile_job *job;
    const check_request *request;
    checked_kernel *result;
    function_scope *scope;
    name_table instances[2], globals[2]; // the user's, and the prelude's
    int depth, loop_serial, term_count;
} checker;

static inline bool is_in_expression_form(const checker *self) {
    return self->scope->instance->source && self->scope->instance->source->is_expression;
}

// types.c
static inline bool is_unknown(type of) {
    return of.element == GPUC_DTYPE_AUTO && !of.is_void;
}

static inline type number_type(gpuc_dtype element, int width) {
    return (type){.element = dtypes[element].computed_as, .width = width};
}

type settled(type of);
const char *type_text(checker *self, type of);
term *new_term(checker *self, term_kind kind, type of, const expression *source);
term *unknown_term(checker *self, const expression *source);
term *literal_term(checker *self, literal number, const expression *source);
term *int_term(checker *self, int whole, const expression *source);
term *with_operands(checker *self, term *parent, term *first, term *second);
bool is_number(checker *self, const term *value);
bool common_type(checker *self, term_list values, const expression *source, type *common);
bool is_float_by_default(const term *value);
term *convert(checker *self, term *value, gpuc_dtype element, int width);
term *as_condition(checker *self, term *value);
term *as_integer(checker *self, term *value, const char *purpose);

// expressions.c
void enter_depth(checker *self, position at);
term *check_expression(checker *self, const expression *source);
term_list check_operands(checker *self, const expression *source, int first);
term *check_operation(checker *self, ir_op op, term_list operands, const char *spelling, const expression *source);
term *check_value(checker *self, const expression *source, gpuc_dtype element, int width);
bool is_assignable(checker *self, const term *target);

// access.c
term *check_name(checker *self, const expression *source);
term *check_field(checker *self, const expression *source);
term *check_index(checker *self, const expression *source);
term *check_method(checker *self, const expression *source);
void report_unknown(checker *self, const expression *source, const char *what, suggestion search, const char *hint);

// this.c
term *check_member_of_this(checker *self, const char *member, const char *field, term *axis, const expression *source);

// effects.c and workgroups.c. The first two give NULL if the call is to none of their functions.
term *check_effect(checker *self, const expression *source);
term *check_workgroup_call(checker *self, const expression *source);
term *check_assert(checker *self, const expression *source, int first);
term *random_term(checker *self, const expression *source);
term *color_term(checker *self, term_list components, const expression *source);
void note_workgroup_use(checker *self, position at);

// calls.c
bool has_arity(checker *self, const expression *source, int arity);
term *check_call(checker *self, const expression *source);
term *call_function(checker *self, const function *callee, bool is_prelude, term_list arguments,
                    const expression *source);
term *call_prelude(checker *self, const function *named, term_list arguments, const expression *source);

// declarations.c
variable *declare(checker *self, const char *name, position at, type of);
void close_scope(checker *self);
void add_once(checker *self, variable_list *list, variable *added);
void note_assignment(checker *self, variable *assigned);
step *check_declaration(checker *self, const declaration *source);

// statements.c
step *new_step(checker *self, statement_kind kind, position at);
step *check_body(checker *self, const statement *source);

// functions.c
bool has_parameter_types(const instance *made, const type *types, int count);
bool is_recursive(checker *self, const function *source, position at);
variable *add_parameter(checker *self, const char *name, position at, type of, gpuc_dtype declared);
instance *instantiate(checker *self, const function *source, bool is_prelude, const type *parameters, position at);
variable *find_global(checker *self, const char *name, position at);
variable *declare_free_name(checker *self, const expression *source);
instance *check_as_kernel(checker *self, const function *source, const input_type *arguments);
variable *check_global(checker *self, const declaration *source, bool is_prelude, position used_at);

// The GPU.js form has one type of number, and arrays of it. Lowering finds out which numbers are whole.
static inline type script_type(int rank) {
    return (type){.element = GPUC_F32, .width = 1, .rank = rank};
}

// script_names.c
variable *find_script_variable(checker *self, const char *name);
variable *find_variable_or_global(checker *self, const expression *source);
const char *path_of(checker *self, const expression *source);
term *check_script_name(checker *self, const expression *source);
term *check_script_field(checker *self, const expression *source);
term *check_script_index(checker *self, const expression *source);

// script_expressions.c
term *script_number(checker *self, double value, const expression *source);
term *script_term(checker *self, script_op script, ir_op op, term *first, term *second, const expression *source);
term *stored_as(checker *self, term *value, gpuc_dtype dtype);
term *adopt(checker *self, term *value);
term *script_condition(checker *self, term *value);
term *check_destination(checker *self, const expression *source);
term *check_script_expression(checker *self, const expression *source);

// script_variables.c
void declare_inner_functions(checker *self, const statement *block);
step *check_script_declaration(checker *self, const declaration *source);
void note_write(checker *self, variable *array);
term *assign_in_script(checker *self, term *destination, term *value, const expression *source);
void warn_of_copies(checker *self);

// script_functions.c
instance *instantiate_script(checker *self, const function *source, closure *inner, const type *parameters, int count,
                             position at);
term *call_script(checker *self, const function *callee, closure *inner, term_list arguments, const expression *source);
term *check_script_call(checker *self, const expression *source);

// script_library.c
bool is_library_function(const char *path);
term *library_constant(checker *self, const char *path, const expression *source);
term *call_library(checker *self, const char *path, const expression *source);
void suggest_from_library(suggestion *search);

// kernel.c
void prepare_service(checker *self, service wanted);
void prepare_rounding(checker *self, gpuc_dtype element);

#endif
