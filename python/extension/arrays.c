// Tensors over the memory of NumPy arrays, and arrays over the memory of tensors. Each keeps the other alive.
#include "python/extension/binding.h"

#include <dlpack/dlpack.h>

// The places of the first and the last element in memory, counted in elements from the one at index 0.
typedef struct span {
    int64_t first, last;
} span;

static span span_of(const gpuc_shape *shape, const int64_t *strides) {
    span reach = {0, 0};
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t distance = (shape->sizes[axis] - 1) * strides[axis];
        *(distance < 0 ? &reach.first : &reach.last) += distance;
    }
    return reach;
}

// ---- In

static void drop_array(void *array) {
    Py_DECREF((PyObject *)array);
}

// The library calls this without the GIL.
static void return_array(void *state) {
    chore *loan = state;
    loan->next = loan->context->returned;
    loan->context->returned = loan;
}

static gpuc_tensor *wrap_memory(context_object *context, PyObject *array, gpuc_dtype dtype, gpuc_shape shape,
                                void *data, bool is_read_only) {
    chore *loan = malloc(sizeof *loan);
    if (!loan)
        return (void *)PyErr_NoMemory();
    *loan = (chore){.context = context, .finish = drop_array, .subject = array};
    const gpuc_wrap_options *options =
        GPUC_OPTIONS(gpuc_wrap_options, .release = return_array, .state = loan, .read_only = is_read_only);
    Py_INCREF(array);
    // Any device but the processor uploads the elements.
    context->is_busy = true;
    PyThreadState *thread = context->is_cpu ? NULL : PyEval_SaveThread();
    gpuc_tensor *tensor = gpuc_wrap_host(context->pointer, dtype, shape, data, options);
    if (thread)
        PyEval_RestoreThread(thread);
    context->is_busy = false;
    if (tensor)
        return tensor;
    free(loan);
    Py_DECREF(array);
    return (void *)raise_last_error();
}

static bool are_plain_bools(const unsigned char *bytes, int64_t count) {
    unsigned char bits = 0;
    for (int64_t i = 0; i < count; i++)
        bits |= bytes[i];
    return bits <= 1;
}

static gpuc_tensor *wrap_view(context_object *context, PyObject *array, gpuc_dtype dtype, const Py_buffer *view) {
    gpuc_shape shape = {.rank = view->ndim};
    int64_t strides[GPUC_MAX_RANK];
    bool is_aligned = (uintptr_t)view->buf % (size_t)view->itemsize == 0;
    for (int axis = 0; axis < shape.rank && axis < GPUC_MAX_RANK; axis++) {
        shape.sizes[axis] = view->shape[axis];
        strides[axis] = view->strides[axis] / view->itemsize;
        is_aligned = is_aligned && view->strides[axis] % view->itemsize == 0;
    }
    if (view->len == 0 || shape.rank > GPUC_MAX_RANK)
        return wrap_memory(context, array, dtype, shape, NULL, view->readonly);

    // An upload should not carry much more than the elements.
    span reach = span_of(&shape, strides);
    int64_t length = reach.last - reach.first + 1;
    bool is_contiguous = PyBuffer_IsContiguous(view, 'C');
    bool is_sparse = length > (context->is_cpu ? INT32_MAX : 2 * (view->len / view->itemsize));
    unsigned char *start = (unsigned char *)view->buf + reach.first * view->itemsize;
    if (!is_aligned || (is_sparse && !is_contiguous) || (dtype == GPUC_BOOL && !are_plain_bools(start, length)))
        return NULL;
    if (is_contiguous)
        return wrap_memory(context, array, dtype, shape, start, view->readonly);
    gpuc_tensor *whole = wrap_memory(context, array, dtype, GPUC_SHAPE(length), start, view->readonly);
    gpuc_tensor *tensor = whole ? gpuc_view(whole, shape, strides, -reach.first) : NULL;
    return whole && !tensor ? (void *)raise_last_error() : tensor;
}

// The reference to the array keeps its memory, so the buffer need not be held as well.
gpuc_tensor *wrap_array(context_object *context, PyObject *array) {
    PyObject *dtype = PyObject_GetAttr(array, python.dtype);
    PyObject *name = dtype ? PyDict_GetItemWithError(python.dtype_names, dtype) : NULL;
    Py_XDECREF(dtype);
    Py_buffer view;
    if (!name || PyObject_GetBuffer(array, &view, PyBUF_STRIDES) < 0)
        return NULL;
    gpuc_tensor *tensor = wrap_view(context, array, gpuc_dtype_from_name(PyUnicode_AsUTF8AndSize(name, NULL)), &view);
    PyBuffer_Release(&view);
    return tensor;
}

PyObject *module_wrap(PyObject *module, PyObject *arguments) {
    (void)module;
    context_object *context;
    PyObject *array;
    if (!PyArg_ParseTuple(arguments, "O!O!", python.context, &context, python.ndarray, &array) ||
        !context_enter(context))
        return NULL;
    gpuc_scope scope = gpuc_scope_begin(context->pointer);
    gpuc_tensor *tensor = scope.context ? wrap_array(context, array) : (void *)PyErr_NoMemory();
    PyObject *result = tensor             ? handle_new(context, &tensor_type, gpuc_retain(tensor), true)
                       : PyErr_Occurred() ? NULL
                                          : Py_NewRef(Py_None);
    gpuc_scope_end(scope);
    return context_leave(context, result);
}

// ---- Out

// The base of an array. While it lives, its context keeps its memory even if it is closed.
typedef struct memory_object {
    PyObject ob_base;
    handle_object *tensor;
    void *start;
    Py_ssize_t size;
    bool is_read_only;
} memory_object;

static int memory_get_buffer(PyObject *self, Py_buffer *view, int flags) {
    const memory_object *memory = (const memory_object *)self;
    return PyBuffer_FillInfo(view, self, memory->start, memory->size, memory->is_read_only, flags);
}

static void memory_dealloc(PyObject *self) {
    handle_object *tensor = ((memory_object *)self)->tensor;
    if (--tensor->context->users == 0 && tensor->context->is_closed)
        context_tidy(tensor->context);
    Py_DECREF((PyObject *)tensor);
    PyObject_Free(self);
    Py_DECREF((PyObject *)python.memory);
}

PyType_Spec memory_spec = {
    .name = "gpuc._library.Memory",
    .basicsize = sizeof(memory_object),
    .flags = Py_TPFLAGS_DEFAULT | Py_TPFLAGS_DISALLOW_INSTANTIATION,
    .slots = (PyType_Slot[]){{Py_tp_dealloc, memory_dealloc}, {Py_bf_getbuffer, memory_get_buffer}, {0}},
};

static bool repeats_elements(const gpuc_shape *shape, const int64_t *strides) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (strides[axis] == 0 && shape->sizes[axis] > 1)
            return true;
    return false;
}

static PyObject *array_over(handle_object *handle) {
    gpuc_tensor *tensor = handle->pointer;
    char *data = gpuc_tensor_data(tensor);
    memory_object *memory = data ? PyObject_New(memory_object, python.memory) : (void *)raise_last_error();
    if (!memory)
        return NULL;
    gpuc_shape shape = gpuc_tensor_shape(tensor);
    const int64_t *strides = gpuc_tensor_strides(tensor);
    int64_t size = (int64_t)gpuc_dtype_size(gpuc_tensor_dtype(tensor));
    span reach = span_of(&shape, strides);
    memory->tensor = (handle_object *)Py_NewRef((PyObject *)handle);
    memory->start = data + reach.first * size;
    memory->size = (reach.last - reach.first + 1) * size;
    memory->is_read_only = gpuc_is_read_only(tensor) || repeats_elements(&shape, strides);
    handle->context->users++;

    PyObject *dtype = PyMapping_GetItemString(python.dtypes, gpuc_dtype_name(gpuc_tensor_dtype(tensor)));
    return PyObject_CallFunction((PyObject *)python.ndarray, "NNNLN", numbers_to_python(shape.sizes, shape.rank, 1),
                                 dtype, memory, -(long long)reach.first * size,
                                 numbers_to_python(strides, shape.rank, size));
}

static handle_object *enter_tensor(PyObject *object) {
    if (!PyObject_TypeCheck(object, python.tensor))
        return (void *)PyErr_Format(PyExc_TypeError, "%.80R is not a tensor", object);
    return context_enter(((handle_object *)object)->context) ? (handle_object *)object : NULL;
}

PyObject *module_share(PyObject *module, PyObject *tensor) {
    (void)module;
    handle_object *handle = enter_tensor(tensor);
    if (!handle)
        return NULL;
    bool can_share = handle->context->is_cpu && !gpuc_is_empty(handle->pointer) && !gpuc_is_traced(handle->pointer) &&
                     gpuc_quantized_format(handle->pointer) == GPUC_QUANT_NONE;
    return context_leave(handle->context, can_share ? array_over(handle) : Py_NewRef(Py_None));
}

PyObject *module_strides(PyObject *module, PyObject *tensor) {
    (void)module;
    handle_object *handle = enter_tensor(tensor);
    if (!handle)
        return NULL;
    int rank = gpuc_tensor_shape(handle->pointer).rank;
    return context_leave(handle->context, numbers_to_python(gpuc_tensor_strides(handle->pointer), rank, 1));
}

// ---- DLPack

PyObject *module_relabel(PyObject *module, PyObject *arguments) {
    (void)module;
    PyObject *capsule;
    int to_bfloat;
    DLManagedTensor *managed =
        PyArg_ParseTuple(arguments, "Op", &capsule, &to_bfloat) ? PyCapsule_GetPointer(capsule, "dltensor") : NULL;
    if (!managed)
        return NULL;
    DLDataType *dtype = &managed->dl_tensor.dtype;
    if (dtype->bits != 16 || dtype->code != (to_bfloat ? kDLUInt : kDLBfloat))
        return Py_NewRef(Py_False);
    dtype->code = to_bfloat ? kDLBfloat : kDLUInt;
    return Py_NewRef(Py_True);
}
