// A specimen as text: for gpuc, for the oracle, and as a test.
#include "support/dtype.h"
#include "tests/random/specimen.h"

#include <inttypes.h>
#include <string.h>

// ---- Trees

static void print_tree(const node *tree, bool is_plain, text *out) {
    for (const char *next = is_plain && tree->plain ? tree->plain : tree->pattern; *next; next++) {
        if (*next == '$')
            print_tree(tree->parts[*++next - '0'], is_plain, out);
        else
            text_append(out, next, 1);
    }
}

static void print_body(const program *one, bool is_plain, text *out) {
    text_add(out, " {\n");
    print_tree(one->body, is_plain, out);
    text_add(out, "return ");
    print_tree(one->result, is_plain, out);
    text_add(out, ";\n}\n");
}

static void add_indented(const text *lines, text *out) {
    int depth = 0;
    for (const char *line = text_string(lines), *end; (end = strchr(line, '\n')); line = end + 1) {
        depth -= *line == '}';
        text_format(out, "%*s%.*s\n", 4 * depth, "", (int)(end - line), line);
        depth += end > line && end[-1] == '{';
    }
}

static void widen_floats(text *lines) {
    text wide = {0};
    const char *rest = text_string(lines);
    for (const char *found; (found = strstr(rest, "float")); rest = found + strlen("float"))
        text_format(&wide, "%.*sdouble", (int)(found - rest), rest);
    text_add(&wide, rest);
    text_free(lines);
    *lines = wide;
}

static bool loads_from(const node *tree, int which) {
    bool found = tree->pattern[0] == 'a' && tree->pattern[1] == '0' + which;
    for (int i = 0; i < MOST_PARTS && !found; i++)
        found = tree->parts[i] && loads_from(tree->parts[i], which);
    return found;
}

bool uses_input(const specimen *self, int which) {
    for (int i = 0; i < self->program_count; i++)
        if (loads_from(self->programs[i].body, which) || loads_from(self->programs[i].result, which))
            return true;
    return false;
}

// ---- The kernel

static const char *spelling_of(node_type type) {
    return type == INT ? "int" : "float";
}

static const char *declarer_of(const specimen *self, node_type type) {
    return self->is_script ? "function" : spelling_of(type);
}

static void print_parameters(const specimen *self, bool has_types, text *out) {
    for (int i = 0; i < self->input_count; i++) {
        const input *array = &self->inputs[i];
        if (uses_input(self, i) && has_types)
            text_format(out, "%s a%d%.*s, ", spelling_of(array->type), i, 2 * array->rank, "[][][][]");
        else if (uses_input(self, i))
            text_format(out, "a%d, ", i);
    }
    for (int i = 0; i < EXTENT_COUNT; i++)
        text_format(out, "%s%sn%d", i ? ", " : "", has_types ? "int " : "", i);
}

static void print_head(const specimen *self, node_type type, const char *name, int number, text *out) {
    text_format(out, "%s %s%d(", declarer_of(self, type), name, number);
    print_parameters(self, !self->is_script, out);
    text_add(out, ")");
}

static void print_call(const specimen *self, int number, const char *before, const char *after, text *out) {
    text_format(out, "%sp%d(", before, number);
    print_parameters(self, false, out);
    text_format(out, ")%s;\n", after);
}

// The others' values are outputs by way of the kernel's map.
static void print_returning_kernel(const specimen *self, text *out) {
    print_head(self, self->programs[0].type, "batch_of_", self->program_count, out);
    text_add(out, " {\n");
    for (int i = self->program_count - 1; i >= 0; i--)
        print_call(self, i, i ? "" : "return ", "", out);
    text_add(out, "}\n");
}

static void print_delivery(const specimen *self, int number, int rank, text *out) {
    static const char indexes[] = "[this.thread.z][this.thread.y][this.thread.x]";
    const char *place = indexes + (3 - rank) * (sizeof indexes / 3);
    text before = {0};
    if (self->delivery == PRINTED)
        text_format(&before, "printf(\"%d %s\\n\", ", number, self->programs[number].type == INT ? "%d" : "%.0f");
    else if (self->delivery == ADDED)
        text_format(&before, "r%d%s += ", number, place);
    else
        text_format(&before, "atomic_add(r%d%s, ", number, place);
    print_call(self, number, text_string(&before), self->delivery == ADDED ? "" : ")", out);
    text_free(&before);
}

static void print_void_kernel(const specimen *self, text *out) {
    int rank = shape_in(self, 0).rank;
    text_add(out, "void batch(");
    print_parameters(self, true, out);
    for (int i = 0; i < self->program_count; i++)
        text_format(out, ", out %s r%d%.*s", spelling_of(self->programs[i].type), i, 2 * rank, "[][][]");
    text_add(out, ")");
    if (self->workgroup_size)
        text_format(out, " workgroup(%d)", self->workgroup_size);
    text_add(out, " {\n");
    for (int i = 0; i < self->program_count; i++)
        print_delivery(self, i, rank, out);
    text_add(out, "}\n");
}

void print_kernel(const specimen *self, text *out) {
    text lines = {0};
    for (int i = 0; i < self->program_count; i++) {
        print_tree(self->programs[i].helpers, false, &lines);
        print_head(self, self->programs[i].type, "p", i, &lines);
        print_body(&self->programs[i], false, &lines);
    }
    if (self->delivery != RETURNED)
        print_void_kernel(self, &lines);
    else if (self->program_count > 1)
        print_returning_kernel(self, &lines);
    if (self->is_double)
        widen_floats(&lines);
    add_indented(&lines, out);
    text_free(&lines);
}

// ---- For the oracle

void print_for_oracle(const specimen *self, text *out) {
    for (int i = 0; i < self->program_count; i++) {
        print_tree(self->programs[i].helpers, true, out);
        text_format(out, "%s s%" PRIu64 "_p%d()", declarer_of(self, self->programs[i].type), self->seed, i);
        print_body(&self->programs[i], true, out);
    }
}

// ---- As a test

enum {
    MOST_LISTED = 1024
};

static void print_sizes(const int64_t *sizes, int count, text *out) {
    for (int i = 0; i < count; i++)
        text_format(out, "%s%" PRId64, i ? ", " : "(", sizes[i]);
    text_add(out, ")");
}

static void print_input(const input *array, view seen, text *out) {
    text_format(out, " %s%s[", array->is_quantised ? "quantised " : "", dtypes[array->stored_as].name);
    for (int64_t i = 0; i < seen.stored && i < MOST_LISTED; i++)
        text_format(out, "%s%.0f", i ? ", " : "", stored_element(array, i));
    text_add(out, seen.stored > MOST_LISTED ? ", ...]@" : "]@");
    print_sizes(seen.shape.sizes, array->rank, out);
    print_sizes(seen.strides, array->rank, out);
    text_format(out, "%" PRId64, seen.offset);
}

static void print_results(gpuc_shape shape, int axis, const double **next, text *out) {
    if (axis == shape.rank) {
        text_format(out, "%.0f", *(*next)++);
        return;
    }
    for (int64_t i = 0; i < shape.sizes[axis]; i++) {
        text_add(out, i ? ", " : "[");
        print_results(shape, axis + 1, next, out);
    }
    text_add(out, "]");
}

void print_case(const specimen *self, int call, const double *expected, text *out) {
    gpuc_shape shape = shape_in(self, call);
    text_format(out, "//= A random program of the %s family\n", self->family);
    print_kernel(self, out);
    text_add(out, "//! call");
    for (int i = 0; i < self->input_count; i++)
        if (uses_input(self, i))
            print_input(&self->inputs[i], view_in(self, call, &self->inputs[i]), out);
    for (int i = 0; i < EXTENT_COUNT; i++)
        text_format(out, " %d", extent_in(self, call, (extent)i));
    for (int i = 0; i < self->program_count && self->delivery != RETURNED; i++) {
        text_format(out, " %s", dtypes[output_dtype(self, i)].name);
        print_sizes(shape.sizes, shape.rank, out);
    }
    text_add(out, " --shape=");
    print_sizes(shape.sizes, shape.rank, out);
    if (expected && threads_in(self, call) <= MOST_LISTED) {
        text_format(out, "\n//! gives %s", dtypes[output_dtype(self, 0)].name);
        print_results(shape, 0, &expected, out);
    }
    text_add(out, "\n");
}
