// The module, and the one routine that calls each function of the library.
#include "python/extension/binding.h"

python_names python;

// ---- Calls

static context_object *context_of(PyObject *object) {
    if (PyObject_TypeCheck(object, python.handle))
        return ((handle_object *)object)->context;
    return PyObject_TypeCheck(object, python.context) ? (context_object *)object : NULL;
}

// That of the first argument that has one, which may be in a tuple.
static context_object *find_context(PyObject *const *arguments, Py_ssize_t count) {
    context_object *context = NULL;
    for (Py_ssize_t i = 0; i < count && !context; i++) {
        context = context_of(arguments[i]);
        for (Py_ssize_t j = 0; !context && PyTuple_CheckExact(arguments[i]) && j < PyTuple_Size(arguments[i]); j++)
            context = context_of(PyTuple_GetItem(arguments[i], j));
    }
    return context;
}

static bool fill_frame(call *current, PyObject *const *arguments, Py_ssize_t count, char *frame) {
    const c_member *parameter = current->function->parameters;
    Py_ssize_t used = 0;
    for (; parameter->name; parameter++) {
        bool is_out = parameter->type->kind == KIND_OUT;
        if (!is_out && used == count)
            break;
        if (!to_c(current, parameter, is_out ? NULL : arguments[used++], frame))
            return false;
    }
    if (!parameter->name && used == count)
        return true;
    PyErr_Format(PyExc_TypeError, "%s does not take %zd arguments", current->function->method.ml_name, count);
    return false;
}

static void run(const call *current, char *frame) {
    if (current->context)
        current->context->is_busy = true;
    PyThreadState *thread = current->function->is_question ? NULL : PyEval_SaveThread();
    current->function->call(frame);
    if (thread)
        PyEval_RestoreThread(thread);
    if (current->context)
        current->context->is_busy = false;
}

// What it returns, or a tuple of that and what it wrote to its `out` parameters.
static PyObject *results(call *current, const char *frame) {
    const c_function *function = current->function;
    PyObject *result = function->result.type ? to_python(current, &function->result, frame) : Py_NewRef(Py_None);
    for (const c_member *parameter = function->parameters; result && parameter->name; parameter++) {
        if (parameter->type->kind != KIND_OUT)
            continue;
        PyObject *earlier = PyTuple_CheckExact(result) ? result : Py_BuildValue("(N)", result);
        PyObject *added = earlier ? Py_BuildValue("(N)", to_python(current, parameter, frame)) : NULL;
        result = added ? PySequence_Concat(earlier, added) : NULL;
        Py_XDECREF(earlier);
        Py_XDECREF(added);
    }
    return result;
}

// The scope releases the tensors that stood for arrays, and hands the results over, even from inside a trace.
static PyObject *call_in_scope(call *current, PyObject *const *arguments, Py_ssize_t count) {
    gpuc_scope scope = {0};
    if (current->function->has_tensors) {
        scope = gpuc_scope_begin(current->context->pointer);
        if (!scope.context)
            return PyErr_NoMemory();
    }
    char *frame = call_allocate(current, current->function->frame_size);
    PyObject *result = NULL;
    if (frame && fill_frame(current, arguments, count, frame)) {
        run(current, frame);
        result = results(current, frame);
    }
    gpuc_scope_end(scope);
    Py_XDECREF(current->kept);
    return result;
}

static bool needs_context(const c_function *function) {
    const c_type *first = function->parameters->type;
    return function->has_tensors || (first && first->kind == KIND_CONTEXT);
}

PyObject *call_function(PyObject *capsule, PyObject *const *arguments, Py_ssize_t count) {
    call current; // its scratch is too large to zero for every call
    current.function = PyCapsule_GetPointer(capsule, NULL);
    current.context = find_context(arguments, count);
    current.kept = NULL;
    current.scratch_used = 0;
    if (current.context)
        return context_enter(current.context)
                   ? context_leave(current.context, call_in_scope(&current, arguments, count))
                   : NULL;
    if (needs_context(current.function))
        return PyErr_Format(PyExc_TypeError, "%s needs a gpuc.Tensor, to know its device; make one with GPU.asarray()",
                            current.function->method.ml_name);
    return call_in_scope(&current, arguments, count);
}

// ---- The module

static PyObject *module_connect(PyObject *module, PyObject *arguments) {
    (void)module;
    if (!PyArg_ParseTuple(arguments, "O!O!O!OO!O!", &PyType_Type, &python.tensor, &PyType_Type, &python.ndarray,
                          &PyType_Type, &python.numpy_scalar, &python.make_error, &PyDict_Type, &python.dtypes,
                          &PyDict_Type, &python.dtype_names))
        return NULL;
    Py_INCREF(arguments); // for good, as objects may be dropped while the interpreter ends
    return Py_NewRef(Py_None);
}

static bool intern(const char *text, PyObject **name) {
    *name = PyUnicode_InternFromString(text);
    return *name != NULL;
}

static bool add_type(PyObject *module, PyType_Spec *spec, PyTypeObject **type) {
    *type = (PyTypeObject *)PyType_FromSpec(spec);
    return *type && PyModule_AddType(module, *type) == 0;
}

static bool add_function(PyObject *module, c_function *function) {
    PyObject *capsule = PyCapsule_New(function, NULL, NULL);
    PyObject *callable = capsule ? PyCFunction_New(&function->method, capsule) : NULL;
    bool is_added = callable && PyModule_AddObjectRef(module, function->method.ml_name, callable) == 0;
    Py_XDECREF(callable);
    Py_XDECREF(capsule);
    return is_added;
}

static PyMethodDef methods[] = {
    {"connect", module_connect, METH_VARARGS, NULL}, {"wrap", module_wrap, METH_VARARGS, NULL},
    {"share", module_share, METH_O, NULL},           {"strides", module_strides, METH_O, NULL},
    {"relabel", module_relabel, METH_VARARGS, NULL}, {0},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "gpuc._library", .m_size = -1, .m_methods = methods};

PyMODINIT_FUNC PyInit__library(void) { // NOLINT(bugprone-reserved-identifier): Python chooses the name
    PyObject *module = PyModule_Create(&definition);
    bool is_ready = module && intern("dtype", &python.dtype) && intern("item", &python.item) &&
                    intern("asarray", &python.asarray) && add_type(module, &context_spec, &python.context) &&
                    add_type(module, &handle_spec, &python.handle) && add_type(module, &memory_spec, &python.memory);
    for (c_function *function = functions; is_ready && function->method.ml_name; function++)
        is_ready = add_function(module, function);
    if (!is_ready)
        Py_CLEAR(module);
    return module;
}
