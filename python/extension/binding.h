// gpuc._library, the extension under the Python package. It uses Python's stable ABI and gpuc's public API alone.
//
// generate.py describes each function that the package calls, and the types that it takes, in the tables below. One
// routine, in module.c, makes every call from them: it locks the context, converts the arguments, lets go of the GIL,
// and converts the result.
#ifndef PYTHON_BINDING_H
#define PYTHON_BINDING_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include <gpuc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// ---- What the headers declare

typedef enum c_kind {
    KIND_STATUS, // None, or an exception
    KIND_BOOL,
    KIND_SIGNED,
    KIND_UNSIGNED,
    KIND_DOUBLE,
    KIND_ENUM,   // the name of a member, such as "reflect"
    KIND_STRING, // str, or None for NULL
    KIND_TEXT,   // a string that the caller frees
    KIND_SHAPE,  // a tuple of numbers
    KIND_SIZES,  // the same, as a pointer to them
    KIND_AXES,   // the same, or None for all axes
    KIND_VALUE,  // a number or a tensor, or {name: either}
    KIND_CONTEXT,
    KIND_TENSOR,   // a Tensor or an array, or None for GPUC_NONE
    KIND_HANDLE,   // any other object of the library
    KIND_RECORD,   // a dict of its members
    KIND_POINTER,  // to one element, or None
    KIND_ARRAY,    // of a fixed number of elements
    KIND_SEQUENCE, // a pointer to elements, whose partner is their count
    KIND_BUFFER,   // a pointer to bytes, whose partner, if it has one, is their count
    KIND_LIST,     // pointers up to a NULL, which the caller frees
    KIND_OUT,      // a place for a second result
    KIND_PROGRESS, // a callback, whose partner is its state
} c_kind;

typedef struct c_type c_type;

// A struct's field, a function's parameter or an enumeration's constant, whose value stands in `offset`.
typedef struct c_member {
    const char *name;
    const c_type *type;
    size_t offset, partner;
} c_member;

struct c_type {
    c_kind kind;
    const char *name;
    size_t size;
    const c_type *element;
    const c_member *members; // up to one with no name
    bool has_size;           // it is a record that begins with its own size
    void (*destroy)(void *); // of a handle
};

// A *frame* is a struct of a function's parameters and its result.
typedef struct c_function {
    PyMethodDef method;
    void (*call)(void *frame);
    size_t frame_size;
    const c_member *parameters;
    c_member result;  // has no type if it is void
    bool is_question; // it is too quick to let go of the GIL for
    bool has_tensors; // it runs in a scope of its own
    bool creates;     // the caller owns the handle that it returns
} c_function;

extern c_function functions[]; // up to one with no name
extern const c_type error_type, tensor_type;

// ---- Objects (objects.c)

// Something to do once the library is not running: to destroy an object, or to drop an array that it has returned.
typedef struct chore {
    struct chore *next;
    struct context_object *context;
    void (*finish)(void *);
    void *subject;
} chore;

// The lock guards the library's context, `returned` and `printed`. The GIL guards the rest.
typedef struct context_object {
    PyObject ob_base;
    gpuc_context *pointer;
    PyObject *lock, *acquire, *release; // a threading.RLock, and its methods
    bool is_cpu, is_closed;
    bool is_busy;     // the library is running, so a callback may not enter it
    Py_ssize_t users; // calls in progress and arrays over its memory, which put off the end of a closed context
    chore *dropped, *returned;
    char *printed;
    size_t printed_size;
    double polled_at;    // in seconds, for signals
    PyObject *raised[3]; // what a callback raised: its type, value and traceback
} context_object;

typedef struct handle_object {
    PyObject ob_base;
    context_object *context; // NULL for what belongs to none
    const c_type *type;
    void *pointer;
    bool is_owned;
    PyObject *needs; // what it was made from and may still point to, such as a model's kernels
} handle_object;

// The extension's own classes, and what the package gives it.
typedef struct python_names {
    PyTypeObject *context, *handle, *memory, *tensor, *ndarray, *numpy_scalar;
    PyObject *make_error;             // from a gpuc_error as a dict
    PyObject *dtypes, *dtype_names;   // dicts from names such as "f32" to NumPy's types, and back
    PyObject *dtype, *item, *asarray; // the names of attributes, interned
} python_names;

extern python_names python;
extern PyType_Spec context_spec, handle_spec, memory_spec;

// Takes the lock, or raises.
bool context_enter(context_object *context);

// Gives it back, delivers what kernels printed, and passes `result` on, unless that or a callback raised.
PyObject *context_leave(context_object *context, PyObject *result);

// Destroys what was dropped, unless another thread or a callback is in the way. The next call does so then.
void context_tidy(context_object *context);

// Keeps the exception that a callback has raised for context_leave().
void context_hold_exception(context_object *context);

// An owned pointer is destroyed even if this fails.
PyObject *handle_new(context_object *context, const c_type *type, void *pointer, bool is_owned);

// Raises this thread's last error, and returns NULL.
PyObject *raise_last_error(void);

// ---- Conversions (convert.c)

enum {
    SCRATCH_WORDS = 256
};

typedef struct call {
    context_object *context;
    const c_function *function;
    PyObject *kept;      // a list of what the arguments point into, or NULL
    size_t scratch_used; // in words
    uint64_t scratch[SCRATCH_WORDS];
} call;

// Zeroed memory that lasts as long as the call.
void *call_allocate(call *current, size_t bytes);

// Each takes the start of the frame or the struct that has the member.
bool to_c(call *current, const c_member *member, PyObject *object, char *base);
PyObject *to_python(call *current, const c_member *member, const char *base);

// ---- Arrays (arrays.c)

// A tensor in the innermost scope, over a NumPy array's elements. Gives NULL with no exception if they must be copied
// into a plainer form first.
gpuc_tensor *wrap_array(context_object *context, PyObject *array);

// The module's functions that no header declares. core.pyi describes them.
PyObject *module_wrap(PyObject *module, PyObject *arguments);
PyObject *module_share(PyObject *module, PyObject *tensor);
PyObject *module_strides(PyObject *module, PyObject *tensor);
PyObject *module_relabel(PyObject *module, PyObject *arguments);

PyObject *numbers_to_python(const int64_t *numbers, int count, int64_t scale);

// ---- Calls (module.c)

PyObject *call_function(PyObject *capsule, PyObject *const *arguments, Py_ssize_t count);

#endif
