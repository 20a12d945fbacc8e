// A user's kernel as an operator.
#include "stdlib/onnx/model.h"

#include <string.h>

static bool has_parameter(const gpuc_kernel *kernel, const char *name) {
    for (int i = 0; i < gpuc_parameter_count(kernel); i++)
        if (strcmp(gpuc_parameter_name(kernel, i), name) == 0)
            return true;
    return false;
}

static gpuc_value attribute_value(onnx_node *node, const onnx_attribute *attribute) {
    gpuc_context *context = onnx_context(node);
    gpuc_shape length = GPUC_SHAPE((int64_t)attribute->count);
    switch (attribute->kind) {
    case ATTRIBUTE_REAL:
        return gpuc_float_value(*attribute->reals);
    case ATTRIBUTE_INT:
        return gpuc_int_value(*attribute->ints);
    case ATTRIBUTE_REALS:
        return gpuc_tensor_value(gpuc_from_host(context, GPUC_F64, length, attribute->reals));
    case ATTRIBUTE_INTS:
        return gpuc_tensor_value(gpuc_from_host(context, GPUC_I64, length, attribute->ints));
    case ATTRIBUTE_TENSOR:
        return gpuc_tensor_value(onnx_tensor(node, attribute->name));
    case ATTRIBUTE_STRING:
    case ATTRIBUTE_STRINGS:
    case ATTRIBUTE_GRAPH:
        break;
    }
    return gpuc_tensor_value(REFUSE(GPUC_ERROR_UNSUPPORTED,
                                    "the attribute '%s' is not numeric, so a kernel cannot take it", attribute->name));
}

gpuc_tensor *onnx_call_custom(onnx_node *node) {
    gpuc_kernel *kernel = node->kernel;
    if (node->outputs.count > (size_t)gpuc_output_count(kernel))
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "it has %zu outputs, but the kernel %s has %d", node->outputs.count,
                      gpuc_kernel_name(kernel), gpuc_output_count(kernel));
    gpuc_value *arguments = onnx_allocate(node, node->inputs.count + node->attribute_count, sizeof *arguments);
    gpuc_value *constants = onnx_allocate(node, node->attribute_count, sizeof *constants);
    if (!arguments || !constants)
        return NULL;
    size_t count = 0, constant_count = 0;
    for (; count < node->inputs.count; count++)
        arguments[count] = gpuc_tensor_value(onnx_input(node, count));
    for (size_t i = 0; i < node->attribute_count; i++) {
        const onnx_attribute *attribute = &node->attributes[i];
        gpuc_value *place = has_parameter(kernel, attribute->name) ? &arguments[count++] : &constants[constant_count++];
        *place = gpuc_named_value(attribute->name, attribute_value(node, attribute));
        if (place->kind == GPUC_VALUE_TENSOR && !place->as.tensor)
            return NULL;
    }
    gpuc_tensor *result =
        gpuc_invoke(kernel, arguments, count,
                    GPUC_OPTIONS(gpuc_call_options, .constants = constants, .constant_count = constant_count));
    for (int i = 1; result && (size_t)i < node->outputs.count; i++)
        onnx_set_output(node, (size_t)i, gpuc_named_output(result, gpuc_output_name(kernel, i)));
    return result;
}
