// Einstein summation. Operands are multiplied in pairs from the left, each pair by one product of matrices, and a label
// is summed over as soon as nothing later needs it.
#include "stdlib/layer.h"

#include <string.h>

// A label is a letter's place in this list, or one of the first few, which stand for the axes of an ellipsis. An
// implicit result has its labels in this order.
static const char LABELS[] = "........ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

enum {
    LABEL_COUNT = sizeof LABELS - 1,
    MAX_OPERANDS = 32,
};

typedef uint64_t label_set;

typedef struct term {
    gpuc_tensor *tensor;
    gpuc_axes labels; // one for each axis
} term;

typedef struct summation {
    term terms[MAX_OPERANDS];
    gpuc_axes result;
    int64_t sizes[LABEL_COUNT];
    int uses[LABEL_COUNT];
} summation;

static label_set only(int64_t label) {
    return (label_set)1 << label;
}

static label_set set_of(gpuc_axes labels) {
    label_set set = 0;
    for (int i = 0; i < labels.count; i++)
        set |= only(labels.list[i]);
    return set;
}

// ---- The equation

static bool append_label(gpuc_axes *labels, int64_t label) {
    if (labels->count == GPUC_MAX_RANK) {
        fail(GPUC_ERROR_UNSUPPORTED, "a term or a product has more than %d axes", GPUC_MAX_RANK);
        return false;
    }
    labels->list[labels->count++] = label;
    return true;
}

static bool is_letter(char c) {
    return c != '\0' && c != '.' && strchr(LABELS, c);
}

// term := (letter | "...")*, with at most one ellipsis, which stands for `hidden` axes. It gives NULL if it fails.
static const char *read_term(const char *at, int hidden, gpuc_axes *labels) {
    for (bool has_ellipsis = false;; at++) {
        if (is_letter(*at) && !append_label(labels, strchr(LABELS, *at) - LABELS))
            return NULL;
        if (is_letter(*at) || *at == ' ')
            continue;
        if (has_ellipsis || strncmp(at, "...", 3) != 0)
            return at;
        for (int label = GPUC_MAX_RANK - hidden; label < GPUC_MAX_RANK; label++)
            if (!append_label(labels, label))
                return NULL;
        has_ellipsis = true;
        at += 2;
    }
}

// Reads an operand's labels, and notes their sizes. A size of 1 broadcasts.
static const char *read_operand(summation *sum, const char *at, size_t index) {
    term *own = &sum->terms[index];
    gpuc_shape shape = gpuc_tensor_shape(own->tensor);
    gpuc_axes letters = {0};
    if (!read_term(at, 0, &letters) || !(at = read_term(at, shape.rank - letters.count, &own->labels)))
        return NULL;
    if (own->labels.count != shape.rank) {
        fail(GPUC_ERROR_INVALID_SHAPE, "operand %zu is %s, but has %d labels", index, shape_text(shape).chars,
             own->labels.count);
        return NULL;
    }
    for (int axis = 0; axis < shape.rank; axis++) {
        int64_t label = own->labels.list[axis], size = shape.sizes[axis];
        if (sum->uses[label]++ == 0 || sum->sizes[label] == 1)
            sum->sizes[label] = size;
        if (size != 1 && size != sum->sizes[label]) {
            fail(GPUC_ERROR_INVALID_SHAPE, "operand %zu is %s, but '%c' has the size %lld elsewhere", index,
                 shape_text(shape).chars, LABELS[label], (long long)sum->sizes[label]);
            return NULL;
        }
    }
    return at;
}

// Without "->", the result has the ellipsis, and then the letters that are used once.
static const char *read_result(summation *sum, const char *at) {
    int hidden = 0;
    for (int label = 0; label < GPUC_MAX_RANK; label++)
        hidden += sum->uses[label] > 0;
    if (strncmp(at, "->", 2) == 0)
        return read_term(at + 2, hidden, &sum->result);
    for (int label = GPUC_MAX_RANK - hidden; label < LABEL_COUNT; label++)
        if ((label < GPUC_MAX_RANK || sum->uses[label] == 1) && !append_label(&sum->result, label))
            return NULL;
    return at;
}

// equation := term ("," term)* ["->" term]
static gpuc_status read_equation(summation *sum, const char *equation, size_t count) {
    const char *at = read_operand(sum, equation, 0);
    size_t read = 1;
    while (at && read < count && *at == ',')
        at = read_operand(sum, at + 1, read++);
    if (!at || !(at = read_result(sum, at)))
        return gpuc_last_error()->code;
    if (*at != '\0' || read < count)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "\"%s\" is not an equation for %zu operand%s", equation, count,
                    count == 1 ? "" : "s");
    label_set seen = 0;
    for (int i = 0; i < sum->result.count; i++) {
        int64_t label = sum->result.list[i];
        if (sum->uses[label] == 0 || (seen & only(label)))
            return fail(GPUC_ERROR_INVALID_ARGUMENT, "the result's '%c' must come once, and be in an operand",
                        LABELS[label]);
        seen |= only(label);
    }
    return GPUC_OK;
}

// ---- Terms

// A view with one axis for each of `labels`, which include all of the term's. A label that it has twice is a diagonal.
static term arranged(const summation *sum, term given, gpuc_axes labels) {
    gpuc_shape shape = {.rank = labels.count}, from = gpuc_tensor_shape(given.tensor);
    int64_t strides[GPUC_MAX_RANK] = {0};
    for (int axis = 0; axis < labels.count; axis++) {
        shape.sizes[axis] = sum->sizes[labels.list[axis]];
        for (int own = 0; own < from.rank; own++)
            if (given.labels.list[own] == labels.list[axis] && from.sizes[own] != 1)
                strides[axis] += gpuc_tensor_strides(given.tensor)[own];
    }
    return (term){gpuc_view(given.tensor, shape, strides, 0), labels};
}

// Appends those of `from` that are in `wanted`, once each. It gives the product of their sizes.
static int64_t take_labels(const summation *sum, gpuc_axes from, label_set wanted, gpuc_axes *labels) {
    int64_t product = 1;
    for (int i = 0; i < from.count; i++) {
        if (wanted & ~set_of(*labels) & only(from.list[i])) {
            labels->list[labels->count++] = from.list[i];
            product *= sum->sizes[from.list[i]];
        }
    }
    return product;
}

// Leaves each needed label once, and sums over the others.
static term reduced(const summation *sum, term given, label_set needed) {
    gpuc_axes kept = {0}, summed = {0};
    take_labels(sum, given.labels, needed, &kept);
    gpuc_axes all = kept;
    take_labels(sum, given.labels, ~needed, &all);
    for (int axis = kept.count; axis < all.count; axis++)
        summed.list[summed.count++] = axis;
    gpuc_tensor *x = arranged(sum, given, all).tensor;
    return (term){summed.count > 0 ? gpuc_sum(x, summed, GPUC_REDUCE(.dtype = gpuc_tensor_dtype(x))) : x, kept};
}

// [batch, rows, inner] times [batch, inner, columns]
static term multiplied(const summation *sum, term a, term b, label_set needed) {
    a = reduced(sum, a, needed | set_of(b.labels));
    b = reduced(sum, b, needed | set_of(a.labels));
    if (!a.tensor || !b.tensor)
        return (term){0};
    label_set shared = set_of(a.labels) & set_of(b.labels);
    gpuc_axes left = {0};
    int64_t batch = take_labels(sum, a.labels, shared & needed, &left);
    gpuc_axes right = left;
    int64_t rows = take_labels(sum, a.labels, ~shared, &left);
    gpuc_axes product = left;
    int64_t inner = take_labels(sum, a.labels, shared, &left);
    take_labels(sum, a.labels, shared, &right);
    int first_column = right.count;
    int64_t columns = take_labels(sum, b.labels, ~shared, &right);
    for (int axis = first_column; axis < right.count; axis++)
        if (!append_label(&product, right.list[axis]))
            return (term){0};
    gpuc_shape shape = {.rank = product.count};
    for (int axis = 0; axis < product.count; axis++)
        shape.sizes[axis] = sum->sizes[product.list[axis]];
    gpuc_tensor *x =
        gpuc_matmul(reshaped(arranged(sum, a, left).tensor, GPUC_SHAPE(batch, rows, inner)),
                    reshaped(arranged(sum, b, right).tensor, GPUC_SHAPE(batch, inner, columns)), GPUC_NONE, NULL);
    return (term){reshaped(x, shape), product};
}

static gpuc_tensor *einsum(summation *sum, const char *equation, size_t count) {
    if (read_equation(sum, equation, count) != GPUC_OK)
        return NULL;
    term total = sum->terms[0];
    for (size_t next = 1; total.tensor && next < count; next++) {
        label_set needed = set_of(sum->result);
        for (size_t later = next + 1; later < count; later++)
            needed |= set_of(sum->terms[later].labels);
        total = multiplied(sum, total, sum->terms[next], needed);
    }
    return arranged(sum, reduced(sum, total, set_of(sum->result)), sum->result).tensor;
}

gpuc_tensor *gpuc_einsum(const char *equation, gpuc_tensor *const *operands, size_t count) {
    if (!equation || !operands || count < 1 || count > MAX_OPERANDS)
        return REFUSE(GPUC_ERROR_INVALID_ARGUMENT, "einsum: it takes an equation and from 1 to %d operands",
                      MAX_OPERANDS);
    summation sum = {0};
    operand given[MAX_OPERANDS];
    for (size_t i = 0; i < count; i++) {
        given[i] = (operand){"an operand", operands[i], false};
        sum.terms[i].tensor = operands[i];
    }
    operation call;
    return operation_begin(&call, "einsum", given, count) ? operation_end(&call, einsum(&sum, equation, count)) : NULL;
}
