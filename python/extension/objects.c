// Contexts and handles. A handle holds its context, so they may be dropped in any order. Dropping never waits: what
// cannot be destroyed at once is left to whichever thread next has the lock.
#include "python/extension/binding.h"

#include <structmember.h>
#include <time.h>

// Taking the GIL to look for a signal can cost a few milliseconds while other threads run.
static const double SECONDS_BETWEEN_POLLS = 0.1;

PyObject *raise_last_error(void) {
    PyObject *fields = to_python(NULL, &(c_member){.type = &error_type}, (const char *)gpuc_last_error());
    PyObject *error = fields ? PyObject_CallFunctionObjArgs(python.make_error, fields, NULL) : NULL;
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(fields);
    return NULL;
}

// ---- Callbacks, which run without the GIL

// Text for which there is no memory is lost.
static void collect_print(const char *text, void *state) {
    context_object *context = state;
    size_t size = strlen(text);
    char *grown = realloc(context->printed, context->printed_size + size + 1);
    if (!grown)
        return;
    memcpy(grown + context->printed_size, text, size + 1);
    context->printed = grown;
    context->printed_size += size;
}

void context_hold_exception(context_object *context) {
    PyErr_Fetch(&context->raised[0], &context->raised[1], &context->raised[2]);
}

static bool is_interrupted(void *state) {
    context_object *context = state;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
    if (!context->raised[0] && now - context->polled_at >= SECONDS_BETWEEN_POLLS) {
        context->polled_at = now;
        PyGILState_STATE gil = PyGILState_Ensure();
        if (PyErr_CheckSignals() < 0)
            context_hold_exception(context);
        PyGILState_Release(gil);
    }
    return context->raised[0] != NULL;
}

// ---- The lock

// In the order in which they were added. Finishing one may add others, and run any Python code.
static void do_chores(chore **list, bool are_needed) {
    chore *oldest = NULL;
    while (*list) {
        chore *newest = *list;
        *list = newest->next;
        newest->next = oldest;
        oldest = newest;
    }
    while (oldest) {
        chore done = *oldest;
        free(oldest);
        oldest = done.next;
        if (are_needed)
            done.finish(done.subject);
    }
}

static void settle(context_object *context) {
    do_chores(&context->dropped, context->pointer != NULL);
    if (context->is_closed && context->users == 0) {
        gpuc_close(context->pointer);
        context->pointer = NULL;
    }
    do_chores(&context->returned, true);
}

static void unlock(context_object *context) {
    Py_XDECREF(PyObject_CallNoArgs(context->release));
}

static bool lock(context_object *context) {
    if (!context->acquire) {
        PyErr_SetString(PyExc_ValueError, "the GPU was never opened");
        return false;
    }
    PyObject *acquired = PyObject_CallNoArgs(context->acquire);
    if (!acquired)
        return false;
    Py_DECREF(acquired);
    if (!context->is_busy)
        return true;
    unlock(context);
    PyErr_SetString(PyExc_RuntimeError, "a progress or signal handler cannot use the GPU that is running it");
    return false;
}

bool context_enter(context_object *context) {
    if (!lock(context))
        return false;
    if (context->is_closed) {
        unlock(context);
        PyErr_SetString(PyExc_ValueError, "the GPU is closed");
        return false;
    }
    context->users++;
    return true;
}

PyObject *context_leave(context_object *context, PyObject *result) {
    PyObject *raised[3];
    if (context->raised[0]) {
        PyErr_Clear();
        memcpy(raised, context->raised, sizeof raised);
        memset(context->raised, 0, sizeof raised);
    } else {
        PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    }
    context->users--;
    settle(context);
    char *printed = context->printed;
    context->printed = NULL;
    context->printed_size = 0;
    unlock(context);
    if (printed) {
        Py_XDECREF(PyObject_CallMethod((PyObject *)context, "_print", "y", printed));
        free(printed);
    }
    if (raised[0])
        PyErr_Restore(raised[0], raised[1], raised[2]);
    if (PyErr_Occurred())
        Py_CLEAR(result);
    return result;
}

void context_tidy(context_object *context) {
    if (context->is_busy)
        return;
    PyObject *raised[3];
    PyErr_Fetch(&raised[0], &raised[1], &raised[2]);
    PyObject *acquired = PyObject_CallFunctionObjArgs(context->acquire, Py_False, NULL);
    if (acquired == Py_True) {
        settle(context);
        unlock(context);
    }
    Py_XDECREF(acquired);
    PyErr_Restore(raised[0], raised[1], raised[2]);
}

// ---- Contexts

static int context_init(PyObject *self, PyObject *arguments, PyObject *keywords) {
    (void)keywords;
    context_object *context = (context_object *)self;
    gpuc_context_options options = {.size = sizeof options};
    PyObject *lock;
    Py_ssize_t ignored;
    if (!PyArg_ParseTuple(arguments, "Ozz#", &lock, &options.device, &options.cache_dir, &ignored))
        return -1;
    if (context->lock) {
        PyErr_SetString(PyExc_ValueError, "a GPU can be opened only once");
        return -1;
    }
    context->lock = Py_NewRef(lock);
    PyThreadState *thread = PyEval_SaveThread();
    context->pointer = gpuc_open_with(&options);
    PyEval_RestoreThread(thread);
    if (!context->pointer || gpuc_set_print_handler(context->pointer, collect_print, context) != GPUC_OK ||
        gpuc_set_interrupt_handler(context->pointer, is_interrupted, context) != GPUC_OK) {
        raise_last_error();
        return -1;
    }
    context->is_cpu = gpuc_device(context->pointer)->kind == GPUC_DEVICE_CPU;
    context->release = PyObject_GetAttrString(lock, "release");
    context->acquire = context->release ? PyObject_GetAttrString(lock, "acquire") : NULL;
    return context->acquire ? 0 : -1;
}

static PyObject *context_close(PyObject *self, PyObject *unused) {
    (void)unused;
    context_object *context = (context_object *)self;
    if (!lock(context))
        return NULL;
    context->is_closed = true;
    context->users++;
    return context_leave(context, Py_NewRef(Py_None));
}

static void free_object(PyObject *self) {
    PyTypeObject *type = Py_TYPE(self);
    if (PyType_GetFlags(type) & Py_TPFLAGS_HAVE_GC)
        PyObject_GC_Del(self);
    else
        PyObject_Free(self);
    Py_DECREF(type);
}

// No handle is left, so no other thread can be using it.
static void context_dealloc(PyObject *self) {
    context_object *context = (context_object *)self;
    context->is_closed = true;
    settle(context);
    if (context->printed)
        PySys_FormatStdout("%s", context->printed);
    free(context->printed);
    Py_XDECREF(context->acquire);
    Py_XDECREF(context->release);
    Py_XDECREF(context->lock);
    free_object(self);
}

static PyMethodDef context_methods[] = {{"_close", context_close, METH_NOARGS, NULL}, {0}};

static PyMemberDef context_members[] = {
    {"_lock", T_OBJECT_EX, offsetof(context_object, lock), READONLY, NULL},
    {"_is_closed", T_BOOL, offsetof(context_object, is_closed), READONLY, NULL},
    {0},
};

PyType_Spec context_spec = {
    .name = "gpuc._library.Context",
    .basicsize = sizeof(context_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
    .slots = (PyType_Slot[]){{Py_tp_init, context_init},
                             {Py_tp_dealloc, context_dealloc},
                             {Py_tp_methods, context_methods},
                             {Py_tp_members, context_members},
                             {0}},
};

// ---- Handles

PyObject *handle_new(context_object *context, const c_type *type, void *pointer, bool is_owned) {
    handle_object *handle =
        (handle_object *)PyType_GenericAlloc(type == &tensor_type ? python.tensor : python.handle, 0);
    if (!handle) {
        if (is_owned)
            type->destroy(pointer);
        return NULL;
    }
    handle->context = (context_object *)Py_XNewRef((PyObject *)context);
    handle->type = type;
    handle->pointer = pointer;
    handle->is_owned = is_owned;
    return (PyObject *)handle;
}

// With no memory for a chore, the object lasts until its context closes.
static void drop(const handle_object *handle) {
    context_object *context = handle->context;
    if (!context) {
        handle->type->destroy(handle->pointer);
        return;
    }
    chore *added = malloc(sizeof *added);
    if (!added)
        return;
    *added = (chore){.next = context->dropped, .finish = handle->type->destroy, .subject = handle->pointer};
    context->dropped = added;
    context_tidy(context);
}

static void handle_dealloc(PyObject *self) {
    handle_object *handle = (handle_object *)self;
    PyObject_GC_UnTrack(self);
    if (handle->is_owned)
        drop(handle);
    Py_XDECREF(handle->needs);
    Py_XDECREF((PyObject *)handle->context);
    free_object(self);
}

static int handle_traverse(PyObject *self, visitproc visit, void *arg) {
    handle_object *handle = (handle_object *)self;
    Py_VISIT((PyObject *)Py_TYPE(self));
    Py_VISIT((PyObject *)handle->context);
    Py_VISIT(handle->needs);
    return 0;
}

static PyMemberDef handle_members[] = {
    {"_context", T_OBJECT_EX, offsetof(handle_object, context), READONLY, NULL},
    {0},
};

PyType_Spec handle_spec = {
    .name = "gpuc._library.Handle",
    .basicsize = sizeof(handle_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE | Py_TPFLAGS_HAVE_GC | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots =
        (PyType_Slot[]){
            {Py_tp_dealloc, handle_dealloc}, {Py_tp_traverse, handle_traverse}, {Py_tp_members, handle_members}, {0}},
};
