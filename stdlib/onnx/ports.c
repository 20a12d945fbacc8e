// What a graph declares of its inputs and outputs.
#include "stdlib/onnx/loader.h"

#include <inttypes.h>

// The kind of a value that is not a tensor, or NULL.
static const char *other_kind(const Wire__Type *type) {
    if (type->sequence)
        return "sequence";
    if (type->map)
        return "map";
    if (type->maybe)
        return "optional";
    return type->sparse_tensor ? "sparse tensor" : NULL;
}

// Exporters write a size that varies as a name, as nothing, or as -1.
static bool read_shape(onnx_loader *loader, const Wire__Shape *shape, gpuc_onnx_port *port, text *description) {
    if (!shape || shape->n_sizes > GPUC_MAX_RANK) {
        text_add(description, "[...]");
        return !shape || loader_lacks(loader, "a tensor of rank %zu", shape->n_sizes);
    }
    port->shape.rank = (int)shape->n_sizes;
    text_add(description, "[");
    for (size_t axis = 0; axis < shape->n_sizes; axis++) {
        const Wire__Size *size = shape->sizes[axis];
        bool is_fixed = size->has_value && size->value >= 0;
        port->shape.sizes[axis] = is_fixed ? size->value : -1;
        if (!is_fixed && *size->name && !(port->size_names[axis] = loader_copy(loader, size->name)))
            return false;
        text_add(description, axis > 0 ? ", " : "");
        if (is_fixed)
            text_format(description, "%" PRId64, size->value);
        else
            text_add(description, *size->name ? size->name : "?");
    }
    text_add(description, "]");
    return true;
}

static bool read_type(onnx_loader *loader, const Wire__Type *type, gpuc_onnx_port *port, text *description) {
    if (type && other_kind(type)) {
        text_add(description, other_kind(type));
        return loader_lacks(loader, "the type %s", other_kind(type));
    }
    const Wire__TensorType *tensor = type ? type->tensor : NULL;
    int64_t number = tensor ? tensor->element_type : 0;
    port->dtype = onnx_type_dtype(number);
    const char *name = port->dtype ? gpuc_dtype_name(port->dtype) : onnx_type_name(number);
    text_add(description, name ? name : "?");
    return (port->dtype || number == 0 || loader_lacks_type(loader, number)) &&
           read_shape(loader, tensor ? tensor->shape : NULL, port, description);
}

bool onnx_read_port(onnx_loader *loader, const Wire__Port *source, gpuc_onnx_port *port) {
    *port = (gpuc_onnx_port){.name = loader_copy(loader, source->name), .shape.rank = -1};
    text description = {0};
    if (port->name && read_type(loader, source->type, port, &description) && !description.failed)
        port->description = loader_copy(loader, text_string(&description));
    text_free(&description);
    return port->description != NULL;
}

const gpuc_onnx_port *gpuc_onnx_input_port(const gpuc_onnx *model, size_t index) {
    return model && index < model->main->inputs.count ? &model->main->input_ports[index] : NULL;
}

const gpuc_onnx_port *gpuc_onnx_output_port(const gpuc_onnx *model, size_t index) {
    return model && index < model->main->outputs.count ? &model->main->output_ports[index] : NULL;
}
