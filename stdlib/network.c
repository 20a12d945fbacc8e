// A network's list of layers.
#include "stdlib/network.h"

#include "runtime/tensor.h"
#include "support/memory.h"

#include <stdio.h>
#include <string.h>

static void destroy_resident(resident *self) {
    gpuc_destroy_network((gpuc_network *)self);
}

gpuc_network *gpuc_create_network(gpuc_context *context) {
    if (!context) {
        fail_propagated();
        return NULL;
    }
    gpuc_network *network = memory_allocate(1, sizeof *network);
    if (!network)
        return NULL;
    network->context = context;
    network->resident.destroy = destroy_resident;
    library_adopt(context, &network->resident);
    return network;
}

static void destroy_layer(gpuc_layer *layer) {
    if (tensor_is_present(layer->settings.weights))
        gpuc_release(layer->settings.weights);
    if (tensor_is_present(layer->settings.bias))
        gpuc_release(layer->settings.bias);
    memory_free(layer->name);
    memory_free(layer);
}

void gpuc_destroy_network(gpuc_network *network) {
    if (!network)
        return;
    resident_leave(&network->resident);
    for (size_t i = 0; i < network->layer_count; i++)
        destroy_layer(network->layers[i]);
    memory_free(network->layers);
    memory_free(network);
}

gpuc_status network_refuse(gpuc_network *network, gpuc_status status) {
    if (network && network->refused == GPUC_OK) {
        network->refused = status;
        snprintf(network->refusal, sizeof network->refusal, "%s", gpuc_last_error()->message);
    }
    return status;
}

// ---- Questions

gpuc_layer *network_layer_named(const gpuc_network *network, const char *name) {
    for (size_t i = 0; name && i < network->layer_count; i++)
        if (strcmp(network->layers[i]->name, name) == 0)
            return network->layers[i];
    return NULL;
}

size_t gpuc_network_layer_count(const gpuc_network *network) {
    return network ? network->layer_count : 0;
}

gpuc_layer *gpuc_network_layer(gpuc_network *network, size_t index) {
    if (!network)
        fail_propagated();
    else if (index >= network->layer_count)
        fail(GPUC_ERROR_INDEX_OUT_OF_RANGE, "the network has %zu layers, so no layer %zu", network->layer_count, index);
    else
        return network->layers[index];
    return NULL;
}

gpuc_layer *gpuc_network_find_layer(gpuc_network *network, const char *name) {
    gpuc_layer *found = network ? network_layer_named(network, name) : NULL;
    if (!network)
        fail_propagated();
    else if (!found)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the network has no layer named '%s'", name ? name : "");
    return found;
}

const char *gpuc_layer_name(const gpuc_layer *layer) {
    return layer ? layer->name : "";
}

// ---- Adding

static gpuc_status check_layer(const gpuc_network *network, const char *name, gpuc_layer *const *operands, size_t count,
                               const layer_settings *settings) {
    for (size_t i = 0; i < count; i++) {
        if (!operands || !operands[i])
            return fail_propagated();
        if (operands[i]->network != network)
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "layer '%s': its operand '%s' belongs to another network", name,
                        operands[i]->name);
    }
    const gpuc_tensor *held[] = {settings->weights, settings->bias};
    for (size_t i = 0; i < COUNT_OF(held); i++)
        if (tensor_is_present(held[i]) && gpuc_tensor_context(held[i]) != network->context)
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "layer '%s': a tensor belongs to another context", name);
    if (network_layer_named(network, name))
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the network already has a layer named '%s'", name);
    return GPUC_OK;
}

static bool make_room(gpuc_network *network) {
    gpuc_layer **layers =
        memory_with_room(network->layers, network->layer_count, &network->layer_capacity, sizeof *layers);
    if (layers)
        network->layers = layers;
    return layers;
}

static gpuc_layer *new_layer(gpuc_network *network, const char *name, gpuc_layer *const *operands, size_t count) {
    gpuc_layer *layer = make_room(network) ? memory_allocate(1, sizeof *layer + count * sizeof *operands) : NULL;
    char *copy = layer ? memory_copy_string(name) : NULL;
    if (!copy) {
        memory_free(layer);
        return NULL;
    }
    *layer = (gpuc_layer){.network = network, .name = copy, .index = network->layer_count, .operand_count = count};
    for (size_t i = 0; i < count; i++)
        layer->operands[i] = operands[i];
    return network->layers[network->layer_count++] = layer;
}

gpuc_layer *network_add(gpuc_network *network, const layer_kind *kind, const char *name, gpuc_layer *const *operands,
                        size_t count, layer_settings settings) {
    if (!network) {
        fail_propagated();
        return NULL;
    }
    char made_up[64];
    for (size_t number = network->layer_count; !name; number++) {
        snprintf(made_up, sizeof made_up, "%s_%zu", kind->name, number);
        name = network_layer_named(network, made_up) ? NULL : made_up;
    }
    gpuc_status status = check_layer(network, name, operands, count, &settings);
    gpuc_layer *layer = status == GPUC_OK ? new_layer(network, name, operands, count) : NULL;
    if (!layer) {
        network_refuse(network, status == GPUC_OK ? GPUC_ERROR_OUT_OF_MEMORY : status);
        return NULL;
    }
    layer->kind = kind;
    layer->settings = settings;
    if (tensor_is_present(settings.weights))
        gpuc_retain(settings.weights);
    if (tensor_is_present(settings.bias))
        gpuc_retain(settings.bias);
    return layer;
}

gpuc_status gpuc_network_mark_output(gpuc_network *network, gpuc_layer *layer) {
    if (!network || !layer)
        return network_refuse(network, fail_propagated());
    if (layer->network != network)
        return network_refuse(
            network, fail(GPUC_ERROR_INVALID_ARGUMENT, "the output '%s' belongs to another network", layer->name));
    if (layer->output_number == 0)
        layer->output_number = ++network->output_count;
    return GPUC_OK;
}
