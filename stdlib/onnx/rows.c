// Finds a node's row among the tables, and checks the node against it.
#include "stdlib/onnx/loader.h"

#include <inttypes.h>
#include <stdio.h>

// The operators that work on values rather than on tensors.
static const struct {
    onnx_mapping row;
    onnx_runner *run;
} own_operators[] = {
    {{"Shape", .attributes = "start end"}, onnx_run_shape},
    {{"Size", .attributes = ""}, onnx_run_size},
    {{"If", .outputs = MANY, .host = HOST(0), .attributes = "then_branch! else_branch!"}, onnx_run_if},
    {{"Loop", .inputs = {0, MANY}, .outputs = MANY, .host = HOST(0) | HOST(1), .attributes = "body!"}, onnx_run_loop},
    {{"Scan", .since = 9, .inputs = {1, MANY}, .outputs = MANY,
      .attributes = "body! num_scan_inputs! scan_input_axes scan_input_directions scan_output_axes "
                    "scan_output_directions"},
     onnx_run_scan},
};

static const onnx_mapping *const tables[] = {
#define TABLE(name) onnx_##name##_mappings,
#include "stdlib/onnx/tables.h"
#undef TABLE
    NULL,
};

// ---- A row's list of attributes

typedef struct listed_attribute {
    const char *name;
    size_t length;
    bool is_required;
    const char *choices; // at the "=" before them, or NULL
} listed_attribute;

static bool take_listed(const char **list, listed_attribute *taken) {
    const char *name = *list ? *list + strspn(*list, " ") : "";
    size_t length = strcspn(name, " !=");
    const char *rest = name + length + (name[length] == '!');
    *taken = (listed_attribute){name, length, name[length] == '!', *rest == '=' ? rest : NULL};
    *list = rest + strcspn(rest, " ");
    return length > 0;
}

static bool spells(const char *word, size_t length, const char *string) {
    return strncmp(word, string, length) == 0 && string[length] == '\0';
}

static bool find_listed(const onnx_mapping *row, const char *name, listed_attribute *found) {
    for (const char *list = row->attributes; take_listed(&list, found);)
        if (spells(found->name, found->length, name))
            return true;
    return false;
}

int onnx_find_choice(const onnx_mapping *row, const char *attribute, const char *value) {
    listed_attribute listed;
    const char *next = find_listed(row, attribute, &listed) ? listed.choices : NULL;
    for (int place = 0; next && (*next == '=' || *next == '|'); place++) {
        size_t length = strcspn(++next, "| ");
        if (spells(next, length, value))
            return place;
        next += length;
    }
    return -1;
}

// ---- Checks

static bool check_attribute(onnx_loader *loader, const onnx_node *node, const onnx_attribute *given) {
    listed_attribute listed;
    if (!find_listed(node->row, given->name, &listed))
        return loader_lacks(loader, "%s with the attribute %s", node->operation, given->name);
    if (listed.choices && !given->ints && !given->strings)
        return INCONSISTENT("the attribute '%s' must be an int or a string", given->name);
    for (size_t i = 0; listed.choices && i < given->count; i++) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRId64, given->ints ? given->ints[i] : 0);
        const char *value = given->strings ? given->strings[i] : digits;
        if (onnx_find_choice(node->row, given->name, value) < 0)
            return loader_lacks(loader, "%s with %s=%s", node->operation, given->name, value);
    }
    return true;
}

static bool has_attribute(const onnx_node *node, const listed_attribute *listed) {
    for (size_t i = 0; i < node->attribute_count; i++)
        if (spells(listed->name, listed->length, node->attributes[i].name))
            return true;
    return false;
}

static bool check_attributes(onnx_loader *loader, const onnx_node *node) {
    for (size_t i = 0; i < node->attribute_count; i++)
        if (!check_attribute(loader, node, &node->attributes[i]))
            return false;
    listed_attribute listed;
    for (const char *list = node->row->attributes; take_listed(&list, &listed);)
        if (listed.is_required && !has_attribute(node, &listed))
            return INCONSISTENT("the attribute '%.*s' is missing", (int)listed.length, listed.name);
    return true;
}

static bool check_counts(onnx_loader *loader, const onnx_node *node) {
    const onnx_mapping *row = node->row;
    bool takes_one = row->inputs.most == 0;
    size_t least = takes_one ? 1 : (size_t)row->inputs.least;
    size_t most = takes_one ? 1 : row->inputs.most < 0 ? 0 : (size_t)row->inputs.most;
    for (size_t i = 0; i < least; i++)
        if (!onnx_has_input(node, i))
            return INCONSISTENT("input %zu is missing", i);
    if (node->inputs.count > most)
        return loader_lacks(loader, "%s with %zu inputs", node->operation, node->inputs.count);
    for (size_t i = row->outputs > 0 ? (size_t)row->outputs : 1; i < node->outputs.count; i++)
        if (node->outputs.at[i])
            return loader_lacks(loader, "%s with %zu outputs", node->operation, node->outputs.count);
    return true;
}

// ---- The search

// `is_named` becomes true if the row is the operator's, whatever its opsets.
static bool try_row(onnx_node *node, const onnx_mapping *row, onnx_runner *run, bool *is_named) {
    if (strcmp(row->name, node->operation) != 0)
        return false;
    *is_named = true;
    if (node->opset < row->since || (row->until > 0 && node->opset > row->until))
        return false;
    node->row = row;
    node->run = run;
    node->is_untraced = row->untraced;
    return true;
}

static bool find_row(onnx_node *node, bool *is_named) {
    for (size_t i = 0; i < COUNT_OF(own_operators); i++)
        if (try_row(node, &own_operators[i].row, own_operators[i].run, is_named))
            return true;
    for (const onnx_mapping *const *table = tables; *table; table++)
        for (const onnx_mapping *row = *table; row->name; row++)
            if (try_row(node, row, onnx_run_mapping, is_named))
                return true;
    return false;
}

gpuc_kernel *onnx_find_custom(const onnx_loader *loader, const char *domain, const char *name) {
    for (size_t i = 0; i < loader->options->operator_count; i++) {
        const gpuc_onnx_operator *custom = &loader->options->operators[i];
        bool is_own = onnx_is_own_domain(custom->domain);
        if (strcmp(custom->name, name) == 0 && (is_own ? onnx_is_own_domain(domain) : !strcmp(custom->domain, domain)))
            return custom->kernel;
    }
    return NULL;
}

bool onnx_choose_row(onnx_loader *loader, onnx_node *node) {
    static const onnx_mapping custom = {.name = "", .handler = onnx_call_custom};
    bool is_named = false;
    if (node->kernel) {
        node->row = &custom;
        node->run = onnx_run_mapping;
        return true;
    }
    if (!find_row(node, &is_named))
        return is_named ? loader_lacks(loader, "%s of opset %d", node->operation, node->opset)
                        : loader_lacks(loader, "%s", node->operation);
    node->fold = onnx_find_fold(node->operation);
    return check_counts(loader, node) && check_attributes(loader, node);
}
