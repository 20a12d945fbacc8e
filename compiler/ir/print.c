// Prints a program. Host values are h0, h1, ...; a launch's own are v0, v1, ...; constants stand where they are used.
#include "compiler/ir/ir.h"

#include <inttypes.h>

static const char *const tag_names[] = {"threads", "grid", "workgroup", "unrolled"};
static const char *const array_kind_names[] = {"input",  "result", "out",   "temporary",
                                               "prints", "table",  "local", "shared"};

static void print_value(text *out, const ir_node *node) {
    if (node->op != IR_CONSTANT)
        text_format(out, "%c%d", ir_on_host(node) ? 'h' : 'v', node->id);
    else if (node->type == GPUC_BOOL)
        text_add(out, node->value.bits ? "true" : "false");
    else if (dtype_is_float(node->type))
        text_format(out, "%.*g", node->type == GPUC_F32 ? 9 : 17, node->value.real);
    else if (dtype_is_signed(node->type))
        text_format(out, "%" PRId64, node->value.integer);
    else
        text_format(out, "%" PRIu64, node->value.bits);
}

static void print_list(text *out, const char *before, ir_list values, const char *after) {
    text_add(out, before);
    for (int i = 0; i < values.count; i++) {
        text_add(out, i > 0 ? ", " : "");
        print_value(out, values.items[i]);
    }
    text_add(out, after);
}

static void print_one(text *out, const char *before, const ir_node *value) {
    text_add(out, before);
    print_value(out, value);
}

static void print_node(text *out, const ir_node *node, int indent);

static void print_region(text *out, const ir_region *region, int indent) {
    text_add(out, " {\n");
    IR_EACH (node, region)
        print_node(out, node, indent + 4);
    if (region->yields.count > 0) {
        text_format(out, "%*s", indent + 4, "");
        print_list(out, "yield ", region->yields, "\n");
    }
    text_format(out, "%*s}", indent, "");
}

static void print_control(text *out, const ir_node *node, int indent) {
    const ir_control *control = node->control;
    if (control->results.count > 0)
        print_list(out, "", control->results, " = ");
    text_add(out, node->op == IR_PARALLEL ? tag_names[control->tag] : ir_ops[node->op].spelling);
    if (node->op == IR_PARALLEL) {
        print_list(out, " (", control->indexes, ")");
        print_list(out, " in [", node->operands, "]");
    } else if (node->op == IR_IF) {
        print_one(out, " ", ir_operand(node, 0));
    } else if (node->op == IR_FOR) {
        print_one(out, " ", ir_counter(node));
        print_one(out, " from ", ir_operand(node, FOR_START));
        print_one(out, " to ", ir_operand(node, FOR_END));
        print_one(out, " by ", ir_operand(node, FOR_STEP));
    }
    for (int i = 0; i < control->carried.count; i++) {
        print_one(out, i == 0 ? " carrying " : ", ", control->carried.items[i]);
        print_one(out, " = ", ir_initial(node, i));
    }
    print_region(out, control->body, indent);
    if (control->otherwise && (control->otherwise->first || control->results.count > 0)) {
        text_add(out, " else");
        print_region(out, control->otherwise, indent);
    }
    text_add(out, "\n");
}

static void print_node(text *out, const ir_node *node, int indent) {
    text_format(out, "%*s", indent, "");
    if (node->control) {
        print_control(out, node, indent);
        return;
    }
    if (node->type != GPUC_DTYPE_AUTO) {
        print_value(out, node);
        text_format(out, ": %s = ", dtypes[node->type].name);
    }
    text_add(out, ir_ops[node->op].spelling);
    if (node->op == IR_SLOT || node->op == IR_FAULT || node->op == IR_PRINT || node->op == IR_NATIVE ||
        ir_is_matrix_op(node->op))
        text_format(out, " #%d", node->number);
    else if (node->op == IR_ATOMIC || node->op == IR_REDUCE || node->op == IR_SCAN)
        text_format(out, " %s", ir_ops[node->number].spelling);
    if (node->array) {
        text_format(out, " %s.%d", node->array->name, node->array->id);
        print_list(out, "[", ir_access_indexes(node), "]");
        for (int i = 1 + ir_access_indexes(node).count; i < node->operands.count; i++)
            print_one(out, node->op == IR_STORE ? " = " : node->op == IR_PREFETCH ? " + " : ", ", ir_operand(node, i));
        if (!ir_is(ir_operand(node, 0), true))
            print_one(out, " if ", ir_operand(node, 0));
    } else if (node->operands.count > 0) {
        print_list(out, " ", node->operands, "");
    }
    if (!ir_on_host(node) && node->at.line > 0)
        text_format(out, "  ; %d:%d", node->at.line, node->at.column);
    text_add(out, "\n");
}

static void use(bool *used, ir_list values) {
    for (int i = 0; i < values.count; i++)
        if (ir_on_host(values.items[i]))
            used[values.items[i]->id] = true;
}

// The host region is never pruned, as any pass may come back for a value. This finds the part that matters.
static bool *used_host_values(const ir_program *program) {
    bool *used = NEW_ARRAY(program->job, bool, program->host_count);
    use(used, program->guards);
    for (int i = 0; i < program->arrays.count; i++) {
        ir_array *array = program->arrays.items[i];
        use(used, array->sizes);
        use(used, array->strides);
        used[array->offset->id] = true;
    }
    for (int i = 0; i < program->launches.count; i++) {
        const ir_node *launch = program->launches.items[i];
        for (const ir_node *node = launch; node; node = ir_walk(node, launch)) {
            use(used, node->operands);
            if (node->control)
                use(used, ir_body(node)->yields);
            if (node->control && node->control->otherwise)
                use(used, node->control->otherwise->yields);
        }
    }
    const ir_node **by_id = NEW_ARRAY(program->job, const ir_node *, program->host_count);
    IR_EACH (node, &program->host)
        by_id[node->id] = node;
    for (int id = program->host_count - 1; id >= 0; id--)
        if (used[id])
            use(used, by_id[id]->operands);
    return used;
}

void ir_print(const ir_program *program, text *out) {
    const bool *used = used_host_values(program);
    text_format(out, "kernel %s\nhost {\n", program->name);
    IR_EACH (node, &program->host)
        if (used[node->id] && node->op != IR_CONSTANT)
            print_node(out, node, 4);
    if (program->guards.count > 0)
        print_list(out, "    guard ", program->guards, "\n");
    text_add(out, "}\n");
    for (int i = 0; i < program->arrays.count; i++) {
        const ir_array *array = program->arrays.items[i];
        text_format(out, "%s %s.%d: %s", array_kind_names[array->kind], array->name, array->id,
                    array->packing.format ? quant_formats[array->packing.format].name : dtypes[array->dtype].name);
        print_list(out, "[", array->sizes, "]");
        if (array->kind == ARRAY_INPUT || array->kind == ARRAY_OUT) {
            print_list(out, " strides [", array->strides, "]");
            print_one(out, " offset ", array->offset);
        }
        text_add(out, "\n");
    }
    for (int i = 0; i < program->launches.count; i++)
        print_node(out, program->launches.items[i], 0);
}
