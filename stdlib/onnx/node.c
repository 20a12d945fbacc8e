// The accessors of node.h.
#include "stdlib/onnx/model.h"

#include <inttypes.h>
#include <string.h>

// ---- Failures

// Keeps the last error, if it is the node's first.
static void remember_failure(onnx_node *node) {
    gpuc_onnx *model = node->model;
    if (model->failure != GPUC_OK)
        return;
    model->failure = gpuc_last_error()->code;
    text_add(&model->failure_message, gpuc_last_error()->message);
}

#define FAIL_NODE(node, ...) (fail(__VA_ARGS__), remember_failure(node))

bool onnx_end_accesses(gpuc_onnx *model) {
    bool succeeded = model->failure == GPUC_OK;
    if (model->failure_message.failed)
        fail(GPUC_ERROR_OUT_OF_MEMORY, "out of memory");
    else if (!succeeded)
        fail(model->failure, "%s", text_string(&model->failure_message));
    model->failure = GPUC_OK;
    text_free(&model->failure_message);
    arena_free(&model->scratch);
    return succeeded;
}

bool onnx_blame(const onnx_node *node) {
    const gpuc_error *error = gpuc_last_error();
    const onnx_slot *output = node->outputs.count > 0 ? node->outputs.at[0] : NULL;
    if (*node->name || !output)
        return REJECT(error->code, "%s '%s': %s", node->operation, node->name, error->message);
    return REJECT(error->code, "%s, which gives '%s': %s", node->operation, output->name, error->message);
}

// ---- The node

gpuc_context *onnx_context(const onnx_node *node) {
    return node->model->context;
}

const onnx_mapping *onnx_row(const onnx_node *node) {
    return node->row;
}

int onnx_opset(const onnx_node *node) {
    return node->opset;
}

gpuc_dtype onnx_dtype(onnx_node *node, int64_t number) {
    if (!onnx_type_name(number))
        FAIL_NODE(node, GPUC_ERROR_UNSUPPORTED, "the element type %" PRId64 " is not known", number);
    else if (!onnx_type_dtype(number))
        FAIL_NODE(node, GPUC_ERROR_UNSUPPORTED, "the type %s is not supported", onnx_type_name(number));
    return onnx_type_dtype(number);
}

// ---- Lists

void *onnx_allocate(onnx_node *node, size_t count, size_t size) {
    void *memory = arena_allocate(&node->model->scratch, count, size);
    if (!memory)
        remember_failure(node);
    return memory;
}

gpuc_shape onnx_as_shape(onnx_node *node, onnx_ints list) {
    if (list.count <= GPUC_MAX_RANK)
        return gpuc_make_shape((int)list.count, list.at);
    FAIL_NODE(node, GPUC_ERROR_UNSUPPORTED, "a list has a number for %zu axes, and a tensor has at most %d", list.count,
              GPUC_MAX_RANK);
    return (gpuc_shape){0};
}

gpuc_axes onnx_as_axes(onnx_node *node, onnx_ints list) {
    return gpuc_private_axes(false, onnx_as_shape(node, list));
}

// ---- Inputs

size_t onnx_input_count(const onnx_node *node) {
    return node->inputs.count;
}

bool onnx_has_input(const onnx_node *node, size_t index) {
    return index < node->inputs.count && node->inputs.at[index];
}

onnx_value *onnx_input_value(const onnx_node *node, size_t index) {
    return onnx_has_input(node, index) ? onnx_slot_value(node->inputs.at[index]) : NULL;
}

static gpuc_tensor *tensor_of(onnx_node *node, onnx_value *value) {
    gpuc_tensor *tensor = value ? onnx_value_upload(value, onnx_context(node)) : GPUC_NONE;
    if (!tensor)
        remember_failure(node);
    return tensor;
}

gpuc_tensor *onnx_input(onnx_node *node, size_t index) {
    return tensor_of(node, onnx_input_value(node, index));
}

gpuc_tensor *const *onnx_inputs(onnx_node *node) {
    gpuc_tensor **tensors = onnx_allocate(node, node->inputs.count, sizeof *tensors);
    for (size_t i = 0; tensors && i < node->inputs.count; i++)
        tensors[i] = onnx_input(node, i);
    return tensors;
}

gpuc_dtype onnx_input_dtype(const onnx_node *node, size_t index) {
    return onnx_has_input(node, index) ? onnx_input_value(node, index)->dtype : GPUC_DTYPE_AUTO;
}

gpuc_shape onnx_input_shape(const onnx_node *node, size_t index) {
    return onnx_has_input(node, index) ? onnx_input_value(node, index)->shape : (gpuc_shape){0};
}

bool onnx_is_known(const onnx_node *node, size_t index) {
    return onnx_has_input(node, index) && onnx_input_value(node, index)->numbers;
}

// An array of int64_t or of double, or NULL.
static void *convert_input(onnx_node *node, size_t index, gpuc_dtype dtype, size_t *count) {
    const onnx_value *value = onnx_input_value(node, index);
    if (!value)
        return NULL;
    if (!value->numbers) {
        FAIL_NODE(node, GPUC_ERROR_INTERNAL, "the host does not know input %zu", index);
        return NULL;
    }
    scalar *numbers = onnx_allocate(node, onnx_value_count(value), sizeof *numbers);
    *count = numbers ? onnx_value_count(value) : 0;
    for (size_t i = 0; i < *count; i++)
        numbers[i] = scalar_convert(value->numbers[i], value->dtype, dtype);
    return numbers;
}

onnx_ints onnx_input_ints(onnx_node *node, size_t index) {
    onnx_ints list = {0};
    list.at = convert_input(node, index, GPUC_I64, &list.count);
    return list;
}

onnx_reals onnx_input_reals(onnx_node *node, size_t index) {
    onnx_reals list = {0};
    list.at = convert_input(node, index, GPUC_F64, &list.count);
    return list;
}

static bool is_one_number(onnx_node *node, size_t index, size_t count) {
    if (onnx_has_input(node, index) && count != 1)
        FAIL_NODE(node, GPUC_ERROR_INVALID_SHAPE, "input %zu is %s, but must be one number", index,
                  shape_text(onnx_input_shape(node, index)).chars);
    return count == 1;
}

int64_t onnx_input_int(onnx_node *node, size_t index, int64_t fallback) {
    onnx_ints list = onnx_input_ints(node, index);
    return is_one_number(node, index, list.count) ? list.at[0] : fallback;
}

double onnx_input_real(onnx_node *node, size_t index, double fallback) {
    onnx_reals list = onnx_input_reals(node, index);
    return is_one_number(node, index, list.count) ? list.at[0] : fallback;
}

// ---- Attributes

const onnx_attribute *onnx_find_attribute(const onnx_node *node, const char *name) {
    for (size_t i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

// It is all zeros if the node has no such attribute.
static onnx_attribute attribute_of_kind(onnx_node *node, const char *name, onnx_attribute_kind kind) {
    static const char *const kinds[] = {
        [ATTRIBUTE_REAL] = "a float",        [ATTRIBUTE_INT] = "an int",
        [ATTRIBUTE_STRING] = "a string",     [ATTRIBUTE_TENSOR] = "a tensor",
        [ATTRIBUTE_GRAPH] = "a graph",       [ATTRIBUTE_REALS] = "a list of floats",
        [ATTRIBUTE_INTS] = "a list of ints", [ATTRIBUTE_STRINGS] = "a list of strings",
    };
    const onnx_attribute *found = onnx_find_attribute(node, name);
    if (found && found->kind == kind)
        return *found;
    if (found)
        FAIL_NODE(node, GPUC_ERROR_FILE_FORMAT, "the attribute '%s' is %s, but must be %s", name, kinds[found->kind],
                  kinds[kind]);
    return (onnx_attribute){0};
}

bool onnx_has_attribute(const onnx_node *node, const char *name) {
    return onnx_find_attribute(node, name) != NULL;
}

int64_t onnx_int(onnx_node *node, const char *name, int64_t fallback) {
    const int64_t *number = attribute_of_kind(node, name, ATTRIBUTE_INT).ints;
    return number ? *number : fallback;
}

int onnx_axis(onnx_node *node, const char *name, int fallback) {
    int64_t axis = onnx_int(node, name, fallback);
    if (axis >= -GPUC_MAX_RANK - 1 && axis <= GPUC_MAX_RANK)
        return (int)axis;
    FAIL_NODE(node, GPUC_ERROR_INVALID_SHAPE, "the attribute '%s' is %" PRId64 ", and no tensor has such an axis", name,
              axis);
    return fallback;
}

double onnx_real(onnx_node *node, const char *name, double fallback) {
    const double *number = attribute_of_kind(node, name, ATTRIBUTE_REAL).reals;
    return number ? *number : fallback;
}

const char *onnx_string(onnx_node *node, const char *name, const char *fallback) {
    const char **string = attribute_of_kind(node, name, ATTRIBUTE_STRING).strings;
    return string ? *string : fallback;
}

onnx_ints onnx_int_list(onnx_node *node, const char *name) {
    onnx_attribute list = attribute_of_kind(node, name, ATTRIBUTE_INTS);
    return (onnx_ints){list.count, list.ints};
}

onnx_reals onnx_real_list(onnx_node *node, const char *name) {
    onnx_attribute list = attribute_of_kind(node, name, ATTRIBUTE_REALS);
    return (onnx_reals){list.count, list.reals};
}

onnx_strings onnx_string_list(onnx_node *node, const char *name) {
    onnx_attribute list = attribute_of_kind(node, name, ATTRIBUTE_STRINGS);
    return (onnx_strings){list.count, list.strings};
}

gpuc_tensor *onnx_tensor(onnx_node *node, const char *name) {
    onnx_slot *slot = attribute_of_kind(node, name, ATTRIBUTE_TENSOR).tensor;
    return tensor_of(node, slot ? &slot->constant : NULL);
}

int onnx_choice(onnx_node *node, const char *name) {
    const char *value = onnx_string(node, name, NULL);
    int choice = value ? onnx_find_choice(node->row, name, value) : 0;
    if (choice < 0)
        FAIL_NODE(node, GPUC_ERROR_UNSUPPORTED, "%s=%s is not supported", name, value);
    return choice < 0 ? 0 : choice;
}

onnx_ints onnx_attribute_or_input(onnx_node *node, const char *name, size_t index) {
    return onnx_has_input(node, index) ? onnx_input_ints(node, index) : onnx_int_list(node, name);
}

// ---- Outputs

size_t onnx_output_count(const onnx_node *node) {
    return node->outputs.count;
}

bool onnx_wants_output(const onnx_node *node, size_t index) {
    return index < node->outputs.count && node->outputs.at[index] && node->outputs.at[index]->dies > 0;
}

void onnx_set_output(onnx_node *node, size_t index, gpuc_tensor *tensor) {
    if (tensor != GPUC_NONE && onnx_wants_output(node, index) &&
        !onnx_value_hold(&node->outputs.at[index]->value, tensor))
        remember_failure(node);
}
