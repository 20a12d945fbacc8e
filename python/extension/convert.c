// Python objects to C values and back, for each kind of type in binding.h.
#include "python/extension/binding.h"

#define AT(type, place) (*(type *)(place))

// ---- What lasts as long as a call

// Takes over the reference, and gives a borrowed one.
static PyObject *keep(call *current, PyObject *object) {
    if (object && !current->kept)
        current->kept = PyList_New(0);
    bool is_kept = object && current->kept && PyList_Append(current->kept, object) == 0;
    Py_XDECREF(object);
    return is_kept ? object : NULL;
}

void *call_allocate(call *current, size_t bytes) {
    size_t words = (bytes + sizeof(uint64_t) - 1) / sizeof(uint64_t);
    if (words <= SCRATCH_WORDS - current->scratch_used) {
        current->scratch_used += words;
        return memset(current->scratch + current->scratch_used - words, 0, bytes);
    }
    PyObject *memory = keep(current, PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)bytes));
    return memory ? memset(PyByteArray_AsString(memory), 0, bytes) : NULL;
}

// Another thread could change a list while the library runs.
static PyObject *as_tuple(call *current, PyObject *sequence) {
    return PyTuple_CheckExact(sequence) ? sequence : keep(current, PySequence_Tuple(sequence));
}

static bool refuse(const call *current, PyObject *exception, const c_member *member, const char *wanted,
                   PyObject *given) {
    PyErr_Format(exception, "%s: %s must be %s, not %.80R", current->function->method.ml_name, member->name, wanted,
                 given);
    return false;
}

// ---- Numbers and text

static bool integer_to_c(call *current, const c_member *member, PyObject *object, char *place) {
    PyObject *number = PyNumber_Index(object);
    if (!number)
        return refuse(current, PyExc_TypeError, member, "a whole number", object);
    bool is_signed = member->type->kind == KIND_SIGNED;
    uint64_t bits = is_signed ? (uint64_t)PyLong_AsLongLong(number) : PyLong_AsUnsignedLongLong(number);
    Py_DECREF(number);
    bool is_narrow = member->type->size == sizeof(uint32_t);
    if (PyErr_Occurred() || (is_narrow && bits != (is_signed ? (uint64_t)(int32_t)bits : (uint32_t)bits)))
        return refuse(current, PyExc_OverflowError, member, "within the range of its type", object);
    if (is_narrow)
        AT(uint32_t, place) = (uint32_t)bits;
    else
        AT(uint64_t, place) = bits;
    return true;
}

static bool enum_to_c(call *current, const c_member *member, PyObject *object, char *place) {
    char choices[512] = "one of";
    for (const c_member *constant = member->type->members; constant->name; constant++) {
        if (PyUnicode_Check(object) && PyUnicode_CompareWithASCIIString(object, constant->name) == 0) {
            AT(int, place) = (int)constant->offset;
            return true;
        }
    }
    for (const c_member *constant = member->type->members; constant->name; constant++) {
        size_t used = strlen(choices);
        snprintf(choices + used, sizeof choices - used, "%s '%s'", constant == member->type->members ? "" : ",",
                 constant->name);
    }
    return refuse(current, PyExc_ValueError, member, choices, object);
}

static bool string_to_c(call *current, const c_member *member, PyObject *object, const char **place) {
    if (object == Py_None)
        return true;
    Py_ssize_t size;
    if (PyBytes_Check(object)) {
        *place = PyBytes_AsString(object);
        size = PyBytes_Size(object);
    } else if (PyUnicode_Check(object)) {
        *place = PyUnicode_AsUTF8AndSize(object, &size);
    } else {
        return refuse(current, PyExc_TypeError, member, "a string", object);
    }
    return *place &&
           (strlen(*place) == (size_t)size || refuse(current, PyExc_ValueError, member, "free of NULs", object));
}

// A rank past the limit is kept, for the library to report.
static bool shape_to_c(call *current, const c_member *member, PyObject *object, int *rank, int64_t *sizes) {
    static const c_type size_type = {.kind = KIND_SIGNED, .size = sizeof(int64_t)};
    if (PyLong_Check(object) || PyObject_TypeCheck(object, python.numpy_scalar)) {
        *rank = 1;
        return integer_to_c(current, &(c_member){.name = member->name, .type = &size_type}, object, (char *)sizes);
    }
    PyObject *items = as_tuple(current, object);
    if (!items)
        return refuse(current, PyExc_TypeError, member, "whole numbers", object);
    *rank = (int)Py_MIN(PyTuple_Size(items), INT_MAX);
    for (int axis = 0; axis < *rank && axis < GPUC_MAX_RANK; axis++)
        if (!integer_to_c(current, &(c_member){.name = member->name, .type = &size_type}, PyTuple_GetItem(items, axis),
                          (char *)&sizes[axis]))
            return false;
    return true;
}

// ---- Tensors and other handles

static bool handle_to_c(call *current, const c_member *member, const c_type *type, PyObject *object, void **place) {
    const handle_object *handle = (const handle_object *)object;
    if (!PyObject_TypeCheck(object, python.handle) || handle->type != type)
        return refuse(current, PyExc_TypeError, member, type->name, object);
    if (handle->context && handle->context != current->context) {
        PyErr_Format(PyExc_ValueError, "%s: its arguments belong to different GPUs; move a tensor with to()",
                     current->function->method.ml_name);
        return false;
    }
    *place = handle->pointer;
    return true;
}

// A plain array is used where it lies, except by a trace, which would keep it. The package converts anything else.
static bool tensor_to_c(call *current, const c_member *member, PyObject *object, gpuc_tensor **place) {
    if (object == Py_None) {
        *place = GPUC_NONE;
        return true;
    }
    if (Py_TYPE(object) == python.ndarray && !gpuc_is_tracing(current->context->pointer)) {
        *place = wrap_array(current->context, object);
        if (*place || PyErr_Occurred())
            return *place != NULL;
    }
    if (!PyObject_TypeCheck(object, python.handle))
        object = keep(current, PyObject_CallMethodObjArgs((PyObject *)current->context, python.asarray, object, NULL));
    return object && handle_to_c(current, member, &tensor_type, object, (void **)place);
}

static bool whole_value_to_c(PyObject *number, gpuc_value *value) {
    int overflow;
    *value = gpuc_int_value(PyLong_AsLongLongAndOverflow(number, &overflow));
    if (overflow)
        *value = overflow > 0 ? gpuc_uint_value(PyLong_AsUnsignedLongLong(number))
                              : gpuc_int_value(PyLong_AsLongLong(number));
    return !PyErr_Occurred();
}

static bool value_to_c(call *current, const c_member *member, PyObject *object, gpuc_value *value) {
    PyObject *name = Py_None;
    if (PyDict_CheckExact(object) && PyDict_Size(object) == 1)
        PyDict_Next(object, &(Py_ssize_t){0}, &name, &object);
    if (PyObject_TypeCheck(object, python.numpy_scalar))
        object = keep(current, PyObject_CallMethodObjArgs(object, python.item, NULL));
    if (!object)
        return false;
    bool is_converted = true;
    if (PyBool_Check(object))
        *value = gpuc_bool_value(object == Py_True);
    else if (PyFloat_Check(object))
        *value = gpuc_float_value(PyFloat_AsDouble(object));
    else if (PyLong_Check(object))
        is_converted = whole_value_to_c(object, value);
    else
        is_converted = tensor_to_c(current, member, object, &value->as.tensor);
    return is_converted && string_to_c(current, member, name, &value->name);
}

// ---- Structs, lists and callbacks

static bool record_to_c(call *current, const c_member *member, PyObject *object, char *place) {
    if (!PyDict_Check(object))
        return refuse(current, PyExc_TypeError, member, "a dict", object);
    if (member->type->has_size)
        AT(size_t, place) = member->type->size;
    Py_ssize_t found = 0;
    for (const c_member *field = member->type->members; field->name; field++) {
        PyObject *given = PyDict_GetItemString(object, field->name);
        if (given && !to_c(current, field, given, place))
            return false;
        found += given != NULL;
    }
    return found == PyDict_Size(object) || refuse(current, PyExc_TypeError, member, member->type->name, object);
}

static bool elements_to_c(call *current, const c_member *member, PyObject *items, char *place) {
    c_member element = {.name = member->name, .type = member->type->element};
    for (Py_ssize_t i = 0; i < PyTuple_Size(items); i++, element.offset += element.type->size)
        if (!to_c(current, &element, PyTuple_GetItem(items, i), place))
            return false;
    return true;
}

static bool array_to_c(call *current, const c_member *member, PyObject *object, char *place) {
    PyObject *items = as_tuple(current, object);
    if (items && (size_t)PyTuple_Size(items) * member->type->element->size > member->type->size)
        return refuse(current, PyExc_ValueError, member, "shorter", object);
    return items && elements_to_c(current, member, items, place);
}

static bool sequence_to_c(call *current, const c_member *member, PyObject *object, void **place, size_t *count) {
    PyObject *items = as_tuple(current, object);
    *count = items ? (size_t)PyTuple_Size(items) : 0;
    *place = items ? call_allocate(current, *count * member->type->element->size) : NULL;
    return *place && elements_to_c(current, member, items, *place);
}

static bool pointer_to_c(call *current, const c_member *member, PyObject *object, void **place) {
    if (object == Py_None)
        return true;
    *place = call_allocate(current, member->type->element->size);
    return *place && to_c(current, &(c_member){.name = member->name, .type = member->type->element}, object, *place);
}

// The package passes only bytes and its own arrays, whose memory stays put while they are held.
static bool buffer_to_c(PyObject *object, void **place, size_t *count) {
    Py_buffer view;
    if (PyObject_GetBuffer(object, &view, PyBUF_C_CONTIGUOUS) < 0)
        return false;
    *place = view.buf;
    *count = (size_t)(view.len / view.itemsize);
    PyBuffer_Release(&view);
    return true;
}

// The state is a handle that stands for the context, and needs the callable.
static void report_progress(size_t done, size_t total, void *state) {
    const handle_object *listener = state;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!listener->context->raised[0]) {
        PyObject *result = PyObject_CallFunction(listener->needs, "nn", (Py_ssize_t)done, (Py_ssize_t)total);
        if (!result)
            context_hold_exception(listener->context);
        Py_XDECREF(result);
    }
    PyGILState_Release(gil);
}

static bool progress_to_c(call *current, const c_member *member, PyObject *object, char *base) {
    if (object == Py_None)
        return true;
    handle_object *listener = (handle_object *)keep(current, handle_new(current->context, member->type, NULL, false));
    if (!listener)
        return false;
    listener->needs = Py_NewRef(object);
    AT(gpuc_progress_handler *, base + member->offset) = report_progress;
    AT(void *, base + member->partner) = listener;
    return true;
}

bool to_c(call *current, const c_member *member, PyObject *object, char *base) {
    void *place = base + member->offset;
    gpuc_shape *shape = place;
    gpuc_axes *axes = place;
    switch (member->type->kind) {
    case KIND_BOOL:
        AT(bool, place) = PyObject_IsTrue(object) > 0;
        return !PyErr_Occurred();
    case KIND_SIGNED:
    case KIND_UNSIGNED:
        return integer_to_c(current, member, object, place);
    case KIND_DOUBLE:
        AT(double, place) = PyFloat_AsDouble(object);
        return !PyErr_Occurred() || refuse(current, PyExc_TypeError, member, "a number", object);
    case KIND_ENUM:
        return enum_to_c(current, member, object, place);
    case KIND_STRING:
        return string_to_c(current, member, object, place);
    case KIND_SHAPE:
        return shape_to_c(current, member, object, &shape->rank, shape->sizes);
    case KIND_SIZES:
        AT(void *, place) = call_allocate(current, sizeof shape->sizes);
        return AT(void *, place) && shape_to_c(current, member, object, &(int){0}, AT(void *, place));
    case KIND_AXES:
        axes->all = object == Py_None;
        return axes->all || shape_to_c(current, member, object, &axes->count, axes->list);
    case KIND_VALUE:
        return value_to_c(current, member, object, place);
    case KIND_CONTEXT:
        AT(gpuc_context *, place) = current->context->pointer;
        return object == (PyObject *)current->context || refuse(current, PyExc_TypeError, member, "a GPU", object);
    case KIND_TENSOR:
        return tensor_to_c(current, member, object, place);
    case KIND_HANDLE:
        return handle_to_c(current, member, member->type, object, place);
    case KIND_RECORD:
        return record_to_c(current, member, object, place);
    case KIND_POINTER:
        return pointer_to_c(current, member, object, place);
    case KIND_ARRAY:
        return array_to_c(current, member, object, place);
    case KIND_SEQUENCE:
        return sequence_to_c(current, member, object, place, (void *)(base + member->partner));
    case KIND_BUFFER:
        return buffer_to_c(object, place, member->partner ? (void *)(base + member->partner) : &(size_t){0});
    case KIND_OUT:
        AT(void *, place) = call_allocate(current, member->type->element->size);
        return AT(void *, place) != NULL;
    case KIND_PROGRESS:
        return progress_to_c(current, member, object, base);
    case KIND_STATUS:
    case KIND_TEXT:
    case KIND_LIST:
        break;
    }
    PyErr_Format(PyExc_SystemError, "%s cannot be an argument", member->type->name);
    return false;
}

// ---- To Python

PyObject *numbers_to_python(const int64_t *numbers, int count, int64_t scale) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i] * scale);
        if (!number || PyTuple_SetItem(tuple, i, number) < 0)
            Py_CLEAR(tuple);
    }
    return tuple;
}

// A message may quote bytes of a file that are no text.
static PyObject *string_to_python(const char *text) {
    return text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "replace") : Py_NewRef(Py_None);
}

static PyObject *text_to_python(char *text) {
    PyObject *string = text ? string_to_python(text) : raise_last_error();
    gpuc_free(text);
    return string;
}

static PyObject *enum_to_python(const c_type *type, int value) {
    for (const c_member *constant = type->members; constant->name; constant++)
        if ((int)constant->offset == value)
            return PyUnicode_FromString(constant->name);
    return PyErr_Format(PyExc_SystemError, "%d is not a %s", value, type->name);
}

static PyObject *record_to_python(call *current, const c_type *type, const char *place) {
    PyObject *record = PyDict_New();
    for (const c_member *field = type->members; record && field->name; field++) {
        PyObject *value = to_python(current, field, place);
        if (!value || PyDict_SetItemString(record, field->name, value) < 0)
            Py_CLEAR(record);
        Py_XDECREF(value);
    }
    return record;
}

static PyObject *elements_to_python(call *current, const c_type *element, const char *place, size_t count) {
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *item = to_python(current, &(c_member){.type = element}, place + i * element->size);
        if (!item || PyList_SetItem(list, (Py_ssize_t)i, item) < 0)
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *list_to_python(call *current, const c_type *element, void **pointers) {
    if (!pointers)
        return raise_last_error();
    size_t count = 0;
    while (pointers[count])
        count++;
    PyObject *list = elements_to_python(current, element, (const char *)pointers, count);
    gpuc_free(pointers);
    return list;
}

// A tensor is retained, which serves both for a new one, whose scope is about to end, and for one that is only lent.
static PyObject *handle_to_python(call *current, const c_type *type, void *pointer) {
    if (!pointer)
        return raise_last_error();
    if (type == &tensor_type)
        return handle_new(current->context, type, gpuc_retain(pointer), true);
    handle_object *handle = (handle_object *)handle_new(current->context, type, pointer, current->function->creates);
    if (handle)
        handle->needs = Py_XNewRef(current->kept);
    return (PyObject *)handle;
}

PyObject *to_python(call *current, const c_member *member, const char *base) {
    const c_type *type = member->type;
    const void *place = base + member->offset;
    const gpuc_shape *shape = place;
    bool is_narrow = type->size == sizeof(uint32_t);
    switch (type->kind) {
    case KIND_STATUS:
        return AT(const gpuc_status, place) == GPUC_OK ? Py_NewRef(Py_None) : raise_last_error();
    case KIND_BOOL:
        return PyBool_FromLong(AT(const bool, place));
    case KIND_SIGNED:
        return PyLong_FromLongLong(is_narrow ? AT(const int32_t, place) : AT(const int64_t, place));
    case KIND_UNSIGNED:
        return PyLong_FromUnsignedLongLong(is_narrow ? AT(const uint32_t, place) : AT(const uint64_t, place));
    case KIND_DOUBLE:
        return PyFloat_FromDouble(AT(const double, place));
    case KIND_ENUM:
        return enum_to_python(type, AT(const int, place));
    case KIND_STRING:
        return string_to_python(AT(char *const, place));
    case KIND_TEXT:
        return text_to_python(AT(char *const, place));
    case KIND_SHAPE:
        return shape->rank < 0 ? Py_NewRef(Py_None) : numbers_to_python(shape->sizes, shape->rank, 1);
    case KIND_TENSOR:
    case KIND_HANDLE:
        return handle_to_python(current, type, AT(void *const, place));
    case KIND_RECORD:
        return record_to_python(current, type, place);
    case KIND_POINTER:
    case KIND_OUT:
        return AT(char *const, place) ? to_python(current, &(c_member){.type = type->element}, AT(char *const, place))
                                      : Py_NewRef(Py_None);
    case KIND_ARRAY:
        return elements_to_python(current, type->element, place, type->size / type->element->size);
    case KIND_BUFFER:
        return PyBytes_FromStringAndSize(AT(char *const, place), AT(const Py_ssize_t, base + member->partner));
    case KIND_LIST:
        return list_to_python(current, type->element, AT(void **const, place));
    case KIND_SIZES:
    case KIND_AXES:
    case KIND_VALUE:
    case KIND_CONTEXT:
    case KIND_SEQUENCE:
    case KIND_PROGRESS:
        break;
    }
    return PyErr_Format(PyExc_SystemError, "%s cannot be a result", type->name);
}
