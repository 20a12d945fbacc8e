// Turns the messages of a model into graphs: resolves names to slots, inlines functions, and makes constants of
// initializers and Constant nodes.
#include "stdlib/onnx/loader.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    NEWEST_OPSET = 29,
    MAX_NESTING = 64,    // of subgraphs and calls
    MAX_ATTRIBUTES = 64, // of a node, which are searched one by one
    MAX_OPSETS = 1024,   // likewise, of a model or a function

    // Functions that call functions make a small file into a graph of any size. A step is a node, or an item of one.
    MAX_STEPS = 1 << 22,
    STEPS_OF_NODE = 12,
};

typedef struct binding {
    const char *name;
    onnx_slot *slot; // NULL for a function's input that the call leaves out
} binding;

// A graph that is being built, with its nodes in the order of the file.
typedef struct draft {
    onnx_graph *graph;
    onnx_node *first, **last;
    size_t count;
} draft;

// The names of a graph or of one call of a function.
typedef struct scope {
    draft *into;
    binding *bindings; // sorted, once they are all there
    size_t count;
    const struct scope *outer; // a subgraph sees the names around it, and a function does not
    int depth;

    // Inside a function.
    const Wire__Function *function;
    const Wire__Node *call;
    const struct scope *caller;
} scope;

static bool add_nodes(onnx_loader *loader, const scope *names, Wire__Node *const *nodes, size_t count);
static onnx_graph *build_graph(onnx_loader *loader, const Wire__Graph *source, const scope *outer);

static bool take_steps(onnx_loader *loader, size_t count) {
    loader->steps += count;
    return loader->steps <= MAX_STEPS ||
           REJECT(GPUC_ERROR_UNSUPPORTED,
                  "with its functions inlined, the model is larger than the limit of about %d nodes",
                  MAX_STEPS / (STEPS_OF_NODE + 4));
}

// ---- Names

static onnx_slot *new_slot(onnx_loader *loader, onnx_graph *graph, const char *name) {
    onnx_slot *slot = loader_allocate(loader, 1, sizeof *slot);
    if (!slot || !(slot->name = loader_copy(loader, name)))
        return NULL;
    slot->graph = graph;
    slot->next = graph->slots;
    return graph->slots = slot;
}

static int compare_bindings(const void *a, const void *b) {
    return strcmp(((const binding *)a)->name, ((const binding *)b)->name);
}

static binding *find_here(const scope *names, const char *name) {
    return bsearch(&(binding){.name = name}, names->bindings, names->count, sizeof(binding), compare_bindings);
}

static bool find_slot(const scope *names, const char *name, onnx_slot **slot) {
    for (; names; names = names->outer) {
        const binding *found = find_here(names, name);
        if (found) {
            *slot = found->slot;
            return true;
        }
    }
    return INCONSISTENT("nothing gives the value '%s'", name);
}

static bool find_slots(onnx_loader *loader, const scope *names, char *const *list, size_t count, onnx_slots *found) {
    *found = (onnx_slots){count, loader_allocate(loader, count, sizeof *found->at)};
    for (size_t i = 0; found->at && i < count; i++)
        if (*list[i] && !find_slot(names, list[i], &found->at[i]))
            return false;
    return found->at != NULL;
}

// Makes room for the nodes' outputs and for `others`.
static bool open_scope(onnx_loader *loader, scope *names, Wire__Node *const *nodes, size_t count, size_t others) {
    if (names->depth > MAX_NESTING)
        return INCONSISTENT("it is nested too deeply: its subgraphs and functions pass %d levels", MAX_NESTING);
    for (size_t i = 0; i < count; i++)
        others += nodes[i]->n_outputs;
    return take_steps(loader, others + count * STEPS_OF_NODE) &&
           (names->bindings = arena_allocate(&loader->scratch, others, sizeof(binding)));
}

static bool declare(onnx_loader *loader, scope *names, const char *name) {
    onnx_slot *slot = new_slot(loader, names->into->graph, name);
    names->bindings[names->count++] = (binding){name, slot};
    return slot != NULL;
}

static bool sort_names(scope *names) {
    qsort(names->bindings, names->count, sizeof(binding), compare_bindings);
    for (size_t i = 1; i < names->count; i++)
        if (compare_bindings(&names->bindings[i - 1], &names->bindings[i]) == 0)
            return INCONSISTENT("two things give the value '%s'", names->bindings[i].name);
    return true;
}

static bool declare_outputs(onnx_loader *loader, scope *names, Wire__Node *const *nodes, size_t count) {
    for (size_t i = 0; i < count; i++)
        for (size_t k = 0; k < nodes[i]->n_outputs; k++)
            if (*nodes[i]->outputs[k] && !declare(loader, names, nodes[i]->outputs[k]))
                return false;
    return sort_names(names);
}

// ---- Attributes

static const Wire__Attribute *find_attribute(Wire__Attribute *const *attributes, size_t count, const char *name) {
    for (size_t i = 0; i < count && i < MAX_ATTRIBUTES; i++)
        if (strcmp(attributes[i]->name, name) == 0)
            return attributes[i];
    return NULL;
}

// Follows references out through the calls, and leaves `names` at the scope that the value was written in. NULL if a
// call leaves the attribute out.
static const Wire__Attribute *follow_references(const scope **names, const Wire__Attribute *attribute) {
    if (!*attribute->reference)
        return attribute;
    const scope *here = *names;
    if (!here->function)
        return NULL;
    const Wire__Attribute *given =
        find_attribute(here->call->attributes, here->call->n_attributes, attribute->reference);
    *names = here->caller;
    if (given && (given = follow_references(names, given)))
        return given;
    *names = here;
    return find_attribute(here->function->defaults, here->function->n_defaults, attribute->reference);
}

static bool copy_ints(onnx_loader *loader, const int64_t *ints, size_t count, onnx_attribute *attribute) {
    attribute->ints = loader_allocate(loader, attribute->count = count, sizeof *attribute->ints);
    for (size_t i = 0; attribute->ints && i < count; i++)
        attribute->ints[i] = ints[i];
    return attribute->ints != NULL;
}

static bool copy_reals(onnx_loader *loader, const float *reals, size_t count, onnx_attribute *attribute) {
    attribute->reals = loader_allocate(loader, attribute->count = count, sizeof *attribute->reals);
    for (size_t i = 0; attribute->reals && i < count; i++)
        attribute->reals[i] = reals[i];
    return attribute->reals != NULL;
}

static bool copy_strings(onnx_loader *loader, char *const *strings, size_t count, onnx_attribute *attribute) {
    attribute->strings = loader_allocate(loader, attribute->count = count, sizeof *attribute->strings);
    for (size_t i = 0; attribute->strings && i < count; i++)
        if (!(attribute->strings[i] = loader_copy(loader, strings[i])))
            return false;
    return attribute->strings != NULL;
}

static bool read_attribute(onnx_loader *loader, const scope *names, const Wire__Attribute *source,
                           onnx_attribute *attribute) {
    attribute->kind = (onnx_attribute_kind)source->type;
    switch (attribute->kind) {
    case ATTRIBUTE_REAL:
        return copy_reals(loader, &source->real, 1, attribute);
    case ATTRIBUTE_INT:
        return copy_ints(loader, &source->integer, 1, attribute);
    case ATTRIBUTE_STRING:
        return copy_strings(loader, &source->string, 1, attribute);
    case ATTRIBUTE_REALS:
        return copy_reals(loader, source->reals, source->n_reals, attribute);
    case ATTRIBUTE_INTS:
        return copy_ints(loader, source->integers, source->n_integers, attribute);
    case ATTRIBUTE_STRINGS:
        return copy_strings(loader, source->strings, source->n_strings, attribute);
    case ATTRIBUTE_TENSOR:
        if (!source->tensor)
            break;
        attribute->tensor = new_slot(loader, names->into->graph, attribute->name);
        return attribute->tensor && onnx_read_constant(loader, source->tensor, attribute->tensor);
    case ATTRIBUTE_GRAPH:
        if (!source->graph)
            break;
        return (attribute->graph = build_graph(loader, source->graph, names)) != NULL;
    }
    return source->type > ATTRIBUTE_STRINGS
               ? loader_lacks(loader, "the attribute %s, of type %" PRId32, attribute->name, source->type)
               : INCONSISTENT("the attribute '%s' has no value", attribute->name);
}

static bool read_attributes(onnx_loader *loader, const scope *names, const Wire__Node *source, onnx_node *node) {
    if (source->n_attributes > MAX_ATTRIBUTES)
        return INCONSISTENT("it has more than %d attributes", MAX_ATTRIBUTES);
    if (!(node->attributes = loader_allocate(loader, source->n_attributes, sizeof *node->attributes)))
        return false;
    for (size_t i = 0; i < source->n_attributes; i++) {
        const scope *written_in = names;
        const char *name = source->attributes[i]->name;
        const Wire__Attribute *value = follow_references(&written_in, source->attributes[i]);
        if (!value)
            continue;
        if (onnx_find_attribute(node, name))
            return INCONSISTENT("it has the attribute '%s' twice", name);
        scope around = *written_in;
        around.depth = names->depth;
        onnx_attribute *attribute = &node->attributes[node->attribute_count++];
        if (!take_steps(loader, 1 + value->n_integers + value->n_reals + value->n_strings) ||
            !(attribute->name = loader_copy(loader, name)) || !read_attribute(loader, &around, value, attribute))
            return false;
    }
    return true;
}

// ---- Constants

static bool add_constant(onnx_loader *loader, const scope *names, const Wire__Node *source) {
    enum {
        FLOAT = 1,
        INT64 = 7
    };
    const Wire__Attribute *given = NULL;
    onnx_slot *slot = source->n_outputs == 1 && *source->outputs[0] ? find_here(names, source->outputs[0])->slot : NULL;
    if (!slot || source->n_attributes != 1 || !(given = follow_references(&names, source->attributes[0])))
        return INCONSISTENT("the Constant '%s' must have one attribute and one output", source->name);
    if (given->type == ATTRIBUTE_TENSOR && given->tensor)
        return onnx_read_constant(loader, given->tensor, slot);
    bool is_list = given->type == ATTRIBUTE_REALS || given->type == ATTRIBUTE_INTS;
    bool is_real = given->type == ATTRIBUTE_REALS || given->type == ATTRIBUTE_REAL;
    if (!is_list && !is_real && given->type != ATTRIBUTE_INT)
        return loader_lacks(loader, "Constant with the attribute %s", source->attributes[0]->name);
    Wire__Attribute numbers = *given;
    int64_t count = is_list ? (int64_t)(is_real ? given->n_reals : given->n_integers) : 1;
    Wire__Tensor tensor = {.n_sizes = is_list, .sizes = &count, .element_type = is_real ? FLOAT : INT64};
    tensor.n_floats = tensor.n_int64s = (size_t)count;
    tensor.floats = is_list ? numbers.reals : &numbers.real;
    tensor.int64s = is_list ? numbers.integers : &numbers.integer;
    return onnx_read_constant(loader, &tensor, slot);
}

// ---- Functions

static int compare_functions(const void *a, const void *b) {
    const Wire__Function *first = *(Wire__Function *const *)a, *second = *(Wire__Function *const *)b;
    int order = strcmp(first->name, second->name);
    order = order ? order : strcmp(first->domain, second->domain);
    return order ? order : strcmp(first->overload, second->overload);
}

static const Wire__Function *find_function(const Wire__Model *model, const Wire__Node *call) {
    const Wire__Function *key =
        &(Wire__Function){.name = call->op_type, .domain = call->domain, .overload = call->overload};
    Wire__Function **found =
        model->n_functions ? bsearch(&key, model->functions, model->n_functions, sizeof key, compare_functions) : NULL;
    return found ? *found : NULL;
}

// The function's inputs stand for the call's slots, and its nodes give the call's outputs.
static bool inline_call(onnx_loader *loader, const scope *caller, const Wire__Node *call,
                        const Wire__Function *function) {
    for (const scope *within = caller; within->function; within = within->caller)
        if (within->function == function)
            return INCONSISTENT("it is cyclic: the function '%s' calls itself", function->name);
    if (call->n_inputs > function->n_inputs || call->n_outputs > function->n_outputs)
        return INCONSISTENT("a call of '%s' has more inputs or outputs than that function", function->name);
    scope names = {caller->into, .depth = caller->depth + 1, .function = function, .call = call, .caller = caller};
    if (!open_scope(loader, &names, function->nodes, function->n_nodes, function->n_inputs))
        return false;
    for (size_t i = 0; i < function->n_inputs; i++) {
        binding *input = &names.bindings[names.count++];
        input->name = function->inputs[i];
        if (i < call->n_inputs && *call->inputs[i] && !find_slot(caller, call->inputs[i], &input->slot))
            return false;
    }
    const onnx_slot *newest = names.into->graph->slots;
    uint64_t own = ++loader->model->marks;
    if (!declare_outputs(loader, &names, function->nodes, function->n_nodes))
        return false;
    for (onnx_slot *slot = names.into->graph->slots; slot != newest; slot = slot->next)
        slot->mark = own;
    for (size_t i = 0; i < call->n_outputs; i++) {
        binding *output = find_here(&names, function->outputs[i]);
        if (!output || !output->slot || output->slot->mark != own)
            return INCONSISTENT("no node of the function '%s' gives its output '%s'", function->name,
                                function->outputs[i]);
        if (*call->outputs[i])
            output->slot = find_here(caller, call->outputs[i])->slot;
    }
    return add_nodes(loader, &names, function->nodes, function->n_nodes);
}

// ---- Nodes

// 0 if the list does not have the domain.
static int64_t find_opset(Wire__Opset *const *opsets, size_t count, const char *domain) {
    for (size_t i = 0; i < count; i++)
        if (onnx_is_own_domain(domain) ? onnx_is_own_domain(opsets[i]->domain) : !strcmp(opsets[i]->domain, domain))
            return opsets[i]->version;
    return 0;
}

static bool read_opset(onnx_loader *loader, const scope *names, const char *domain, onnx_node *node) {
    if (loader->source->n_opsets > MAX_OPSETS || (names->function && names->function->n_opsets > MAX_OPSETS))
        return INCONSISTENT("its model or its function imports more than %d opsets", MAX_OPSETS);
    int64_t opset = names->function ? find_opset(names->function->opsets, names->function->n_opsets, domain) : 0;
    opset = opset ? opset : find_opset(loader->source->opsets, loader->source->n_opsets, domain);
    node->opset = opset < 1 ? 1 : opset > INT32_MAX ? INT32_MAX : (int)opset;
    if (!onnx_is_own_domain(domain))
        return true;
    if (opset < 1)
        return INCONSISTENT("the model does not say which opset it uses, so it may be truncated");
    return opset <= NEWEST_OPSET || loader_lacks(loader, "opset %" PRId64 ", which is past %d", opset, NEWEST_OPSET);
}

static const char *full_name(onnx_loader *loader, const Wire__Node *source) {
    text name = {0};
    if (!onnx_is_own_domain(source->domain))
        text_format(&name, "%s.", source->domain);
    text_add(&name, source->op_type);
    const char *copy = name.failed ? NULL : loader_copy(loader, text_string(&name));
    text_free(&name);
    return copy;
}

static bool add_node(onnx_loader *loader, const scope *names, const Wire__Node *source, gpuc_kernel *kernel) {
    onnx_node *node = loader_allocate(loader, 1, sizeof *node);
    if (!node || !(node->name = loader_copy(loader, source->name)) || !(node->operation = full_name(loader, source)) ||
        !find_slots(loader, names, source->outputs, source->n_outputs, &node->outputs))
        return false;
    node->model = loader->model;
    node->kernel = kernel;
    if (!take_steps(loader, source->n_inputs) ||
        !find_slots(loader, names, source->inputs, source->n_inputs, &node->inputs))
        return onnx_blame(node);
    while (node->inputs.count > 0 && !node->inputs.at[node->inputs.count - 1])
        node->inputs.count--;
    for (size_t i = 0; i < node->outputs.count; i++)
        if (node->outputs.at[i])
            node->outputs.at[i]->producer = node;
    if (!read_opset(loader, names, source->domain, node) || !read_attributes(loader, names, source, node) ||
        !onnx_choose_row(loader, node))
        return onnx_blame(node);
    draft *into = names->into;
    *into->last = node;
    into->last = &node->next;
    into->count++;
    return true;
}

static bool add_nodes(onnx_loader *loader, const scope *names, Wire__Node *const *nodes, size_t count) {
    bool added = true;
    for (size_t i = 0; added && i < count; i++) {
        const Wire__Node *source = nodes[i];
        gpuc_kernel *kernel = onnx_find_custom(loader, source->domain, source->op_type);
        const Wire__Function *function = kernel ? NULL : find_function(loader->source, source);
        loader->model->info.nodes += !function;
        if (!*source->op_type)
            added = INCONSISTENT("the node '%s' has no operator", source->name);
        else if (function)
            added = inline_call(loader, names, source, function);
        else if (onnx_is_own_domain(source->domain) && strcmp(source->op_type, "Constant") == 0)
            added = add_constant(loader, names, source);
        else
            added = add_node(loader, names, source, kernel);
    }
    return added;
}

// ---- Graphs

// An initializer that is listed among the inputs too is that input's default.
static bool declare_graph(onnx_loader *loader, scope *names, const Wire__Graph *source) {
    size_t others = source->n_inputs + source->n_initializers + source->n_sparse_initializers;
    if (!open_scope(loader, names, source->nodes, source->n_nodes, others))
        return false;
    for (size_t i = 0; i < source->n_initializers; i++)
        if (!declare(loader, names, source->initializers[i]->name))
            return false;
    for (size_t i = 0; i < source->n_sparse_initializers; i++) {
        const Wire__Tensor *values = source->sparse_initializers[i]->values;
        if (!loader_lacks(loader, "the type sparse tensor") || (values && !declare(loader, names, values->name)))
            return false;
    }
    if (!sort_names(names))
        return false;
    const scope constants = *names;
    for (size_t i = 0; i < source->n_inputs; i++) {
        if (find_here(&constants, source->inputs[i]->name))
            continue;
        if (!declare(loader, names, source->inputs[i]->name))
            return false;
        names->into->graph->slots->is_input = true;
    }
    return declare_outputs(loader, names, source->nodes, source->n_nodes);
}

static bool allocate_ports(onnx_loader *loader, size_t count, onnx_slots *slots, gpuc_onnx_port **ports) {
    return take_steps(loader, count) && (slots->at = loader_allocate(loader, count, sizeof *slots->at)) &&
           (*ports = loader_allocate(loader, count, sizeof **ports));
}

static bool add_inputs(onnx_loader *loader, const scope *names, const Wire__Graph *source, bool optional) {
    onnx_graph *graph = names->into->graph;
    for (size_t i = 0; i < source->n_inputs; i++) {
        onnx_slot *slot = find_here(names, source->inputs[i]->name)->slot;
        if (slot->is_input == optional)
            continue;
        gpuc_onnx_port *port = &graph->input_ports[graph->inputs.count];
        if (!onnx_read_port(loader, source->inputs[i], port))
            return false;
        port->optional = optional;
        slot->is_input = true;
        graph->inputs.at[graph->inputs.count++] = slot;
    }
    return true;
}

static bool add_ports(onnx_loader *loader, const scope *names, const Wire__Graph *source) {
    // Before version 4 of the format, every initializer had to be listed as an input.
    bool has_defaults = !names->outer && loader->source->ir_version >= 4;
    onnx_graph *graph = names->into->graph;
    if (!allocate_ports(loader, source->n_inputs, &graph->inputs, &graph->input_ports) ||
        !allocate_ports(loader, source->n_outputs, &graph->outputs, &graph->output_ports) ||
        !add_inputs(loader, names, source, false) || (has_defaults && !add_inputs(loader, names, source, true)))
        return false;
    for (size_t i = 0; i < source->n_outputs; i++) {
        if (!onnx_read_port(loader, source->outputs[i], &graph->output_ports[i]) ||
            !find_slot(names, source->outputs[i]->name, &graph->outputs.at[i]))
            return false;
        if (!graph->outputs.at[i])
            return INCONSISTENT("the output '%s' is an input that was left out", source->outputs[i]->name);
        graph->outputs.count++;
    }
    return true;
}

static onnx_graph *build_graph(onnx_loader *loader, const Wire__Graph *source, const scope *outer) {
    gpuc_onnx *model = loader->model;
    draft into = {.graph = loader_allocate(loader, 1, sizeof(onnx_graph)), .last = &into.first};
    if (!into.graph)
        return NULL;
    into.graph->next = model->graphs;
    model->graphs = into.graph;
    scope names = {.into = &into};
    if (outer)
        names = (scope){&into, .outer = outer, .depth = outer->depth + 1, outer->function, outer->call, outer->caller};
    if (!declare_graph(loader, &names, source) || !add_ports(loader, &names, source) ||
        !add_nodes(loader, &names, source->nodes, source->n_nodes) ||
        !onnx_order(model, into.graph, into.first, into.count))
        return NULL;
    // The weights come last, so that a model which cannot run is refused before they are uploaded.
    for (size_t i = 0; i < source->n_initializers; i++)
        if (!onnx_read_constant(loader, source->initializers[i],
                                find_here(&names, source->initializers[i]->name)->slot))
            return NULL;
    return into.graph;
}

bool onnx_build(onnx_loader *loader) {
    Wire__Model *source = loader->source;
    gpuc_onnx *model = loader->model;
    if (!source->graph)
        return INCONSISTENT("it has no graph, so it is truncated or is not an ONNX model");
    if (source->graph->n_outputs == 0)
        return INCONSISTENT("its graph has no outputs");
    if (source->n_functions > 0)
        qsort(source->functions, source->n_functions, sizeof *source->functions, compare_functions);
    model->info.opset = find_opset(source->opsets, source->n_opsets, "");
    model->main = build_graph(loader, source->graph, NULL);
    if (model->main && model->unsupported_count == 0)
        onnx_find_host_needs(model);
    return model->main != NULL;
}
