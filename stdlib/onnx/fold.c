// The table of folders, and those that compute.
#include "stdlib/onnx/fold.h"

#include "stdlib/onnx/ranges.h"

#include <math.h>
#include <string.h>

folded fold_output(const onnx_node *node, gpuc_dtype dtype, gpuc_shape shape) {
    int64_t count = 1;
    for (int axis = 0; axis < shape.rank; axis++) {
        if (shape.sizes[axis] < 0 || shape.sizes[axis] > ONNX_SMALL)
            return (folded){0};
        count *= shape.sizes[axis];
    }
    if (count > ONNX_SMALL || node->model->failure != GPUC_OK)
        return (folded){0};
    scalar *numbers = onnx_value_make(&node->outputs.at[0]->value, dtype, shape);
    return (folded){numbers, numbers ? (size_t)count : 0, .ran_out = !numbers};
}

scalar fold_element(const onnx_value *value, const gpuc_shape *shape, size_t index) {
    size_t place = 0, stride = 1;
    for (int back = 1; back <= value->shape.rank; back++) {
        size_t size = (size_t)shape->sizes[shape->rank - back],
               own = (size_t)value->shape.sizes[value->shape.rank - back];
        place += own == 1 ? 0 : index % size * stride;
        index /= size;
        stride *= own;
    }
    return value->numbers[place];
}

// ---- Element by element

typedef enum arithmetic {
    ADD,
    SUB,
    MUL,
    DIV,
    MOD,
    MIN,
    MAX,
    NEG,
    ABS,
    FLOOR,
    CEIL,
    SQRT,
    AND, // from here on, the result is bool
    OR,
    NOT,
    EQUAL,
    LESS,
    AT_MOST,
    GREATER,
    AT_LEAST,
} arithmetic;

// Integers wrap. A divisor is never 0.
static int64_t on_integers(arithmetic kind, int64_t a, int64_t b) {
    uint64_t x = (uint64_t)a, y = (uint64_t)b;
    // clang-format off
    switch (kind) {
    case ADD:      return (int64_t)(x + y);
    case SUB:      return (int64_t)(x - y);
    case MUL:      return (int64_t)(x * y);
    case DIV:      return b == -1 ? (int64_t)-x : a / b;
    case MOD:      return b == -1 ? 0 : a % b != 0 && (a < 0) != (b < 0) ? a % b + b : a % b;
    case MIN:      return a < b ? a : b;
    case MAX:      return a > b ? a : b;
    case NEG:      return (int64_t)-x;
    case ABS:      return a < 0 ? (int64_t)-x : a;
    case AND:      return a && b;
    case OR:       return a || b;
    case NOT:      return !a;
    case EQUAL:    return a == b;
    case LESS:     return a < b;
    case AT_MOST:  return a <= b;
    case GREATER:  return a > b;
    case AT_LEAST: return a >= b;
    case FLOOR: case CEIL: case SQRT: break;
    }
    // clang-format on
    return a;
}

static double on_reals(arithmetic kind, double a, double b) {
    // clang-format off
    switch (kind) {
    case ADD:      return a + b;
    case SUB:      return a - b;
    case MUL:      return a * b;
    case DIV:      return a / b;
    case MIN:      return a < b || isnan(a) ? a : b;
    case MAX:      return a > b || isnan(a) ? a : b;
    case NEG:      return -a;
    case ABS:      return fabs(a);
    case FLOOR:    return floor(a);
    case CEIL:     return ceil(a);
    case SQRT:     return sqrt(a);
    case EQUAL:    return a == b;
    case LESS:     return a < b;
    case AT_MOST:  return a <= b;
    case GREATER:  return a > b;
    case AT_LEAST: return a >= b;
    case MOD: case AND: case OR: case NOT: break;
    }
    // clang-format on
    return a;
}

static bool is_plain(onnx_node *node, arithmetic kind, const onnx_value *a, const onnx_value *b) {
    if (!b || node->inputs.count > 2 || node->opset < 7 || a->dtype != b->dtype || a->dtype == GPUC_U64)
        return false;
    if (kind == AND || kind == OR || kind == NOT)
        return a->dtype == GPUC_BOOL;
    if (dtype_is_float(a->dtype))
        return kind != MOD;
    for (size_t i = 0; (kind == DIV || kind == MOD) && i < onnx_value_count(b); i++)
        if (b->numbers[i].integer == 0)
            return false;
    return kind != FLOOR && kind != CEIL && kind != SQRT && (kind != MOD || !onnx_int(node, "fmod", 0));
}

static bool fold_arithmetic(onnx_node *node, int kind) {
    const onnx_value *a = onnx_input_value(node, 0), *b = onnx_input_value(node, node->inputs.count - 1);
    gpuc_shape shape = a->shape;
    if (!is_plain(node, (arithmetic)kind, a, b) || shape_broadcast(&shape, &b->shape) != 0)
        return DECLINED;
    gpuc_dtype dtype = kind >= AND ? GPUC_BOOL : a->dtype;
    folded out = fold_output(node, dtype, shape);
    for (size_t i = 0; i < out.count; i++) {
        scalar x = fold_element(a, &shape, i), y = fold_element(b, &shape, i);
        if (dtype_is_float(a->dtype))
            out.numbers[i] =
                scalar_convert((scalar){.real = on_reals((arithmetic)kind, x.real, y.real)}, GPUC_F64, dtype);
        else
            out.numbers[i] =
                scalar_convert((scalar){on_integers((arithmetic)kind, x.integer, y.integer)}, GPUC_I64, dtype);
    }
    return !out.ran_out;
}

static bool fold_where(onnx_node *node, int kind) {
    (void)kind;
    const onnx_value *test = onnx_input_value(node, 0), *a = onnx_input_value(node, 1), *b = onnx_input_value(node, 2);
    gpuc_shape shape = test->shape;
    if (test->dtype != GPUC_BOOL || a->dtype != b->dtype || shape_broadcast(&shape, &a->shape) != 0 ||
        shape_broadcast(&shape, &b->shape) != 0)
        return DECLINED;
    folded out = fold_output(node, a->dtype, shape);
    for (size_t i = 0; i < out.count; i++)
        out.numbers[i] = fold_element(fold_element(test, &shape, i).integer ? a : b, &shape, i);
    return !out.ran_out;
}

// `kind` says whether the type is that of a second input.
static bool fold_cast(onnx_node *node, int kind) {
    const onnx_value *x = onnx_input_value(node, 0);
    gpuc_dtype dtype = kind ? onnx_input_dtype(node, 1) : onnx_type_dtype(onnx_int(node, "to", 0));
    if (!dtype)
        return DECLINED;
    folded out = fold_output(node, dtype, x->shape);
    for (size_t i = 0; i < out.count; i++)
        out.numbers[i] = scalar_convert(x->numbers[i], x->dtype, dtype);
    return !out.ran_out;
}

// ---- Lists

static bool fold_range(onnx_node *node, int kind) {
    (void)kind;
    gpuc_dtype dtype = onnx_input_dtype(node, 0);
    if (!dtype_is_signed(dtype) || onnx_input_dtype(node, 1) != dtype || onnx_input_dtype(node, 2) != dtype)
        return DECLINED;
    int64_t start = onnx_input_int(node, 0, 0), limit = onnx_input_int(node, 1, 0), step = onnx_input_int(node, 2, 0);
    if (step == 0)
        return DECLINED;
    folded out = fold_output(node, dtype, GPUC_SHAPE((int64_t)onnx_range_count(start, limit, step)));
    for (size_t i = 0; i < out.count; i++)
        out.numbers[i].bits = (uint64_t)start + i * (uint64_t)step;
    return !out.ran_out;
}

// The product of a list of sizes.
static bool fold_product(onnx_node *node, int kind) {
    (void)kind;
    const onnx_value *x = onnx_input_value(node, 0);
    onnx_ints axes = onnx_attribute_or_input(node, "axes", 1);
    bool is_whole = axes.count == 0 ? !onnx_int(node, "noop_with_empty_axes", 0)
                                    : axes.count == 1 && (axes.at[0] == 0 || axes.at[0] == -1);
    if (x->dtype != GPUC_I64 || x->shape.rank != 1 || !is_whole)
        return DECLINED;
    uint64_t product = 1;
    for (size_t i = 0; i < onnx_value_count(x); i++)
        product *= x->numbers[i].bits;
    folded out = fold_output(node, GPUC_I64, onnx_int(node, "keepdims", 1) ? GPUC_SHAPE(1) : GPUC_SHAPE());
    if (out.numbers)
        out.numbers->bits = product;
    return !out.ran_out;
}

// ---- The table

static const onnx_fold folds[] = {
    {"Abs", fold_arithmetic, ABS},
    {"Add", fold_arithmetic, ADD},
    {"And", fold_arithmetic, AND},
    {"Cast", fold_cast, false},
    {"CastLike", fold_cast, true},
    {"Ceil", fold_arithmetic, CEIL},
    {"Concat", fold_concat, 0},
    {"ConstantOfShape", fold_constant_of_shape, 0},
    {"Div", fold_arithmetic, DIV},
    {"Equal", fold_arithmetic, EQUAL},
    {"Expand", fold_expand, 0},
    {"Floor", fold_arithmetic, FLOOR},
    {"Gather", fold_gather, 0},
    {"Greater", fold_arithmetic, GREATER},
    {"GreaterOrEqual", fold_arithmetic, AT_LEAST},
    {"Identity", fold_copy, 0},
    {"Less", fold_arithmetic, LESS},
    {"LessOrEqual", fold_arithmetic, AT_MOST},
    {"Max", fold_arithmetic, MAX},
    {"Min", fold_arithmetic, MIN},
    {"Mod", fold_arithmetic, MOD},
    {"Mul", fold_arithmetic, MUL},
    {"Neg", fold_arithmetic, NEG},
    {"Not", fold_arithmetic, NOT},
    {"Or", fold_arithmetic, OR},
    {"Range", fold_range, 0},
    {"ReduceProd", fold_product, 0},
    {"Reshape", fold_reshape, 0},
    {"Slice", fold_slice, 0},
    {"Sqrt", fold_arithmetic, SQRT},
    {"Squeeze", fold_squeeze, 0},
    {"Sub", fold_arithmetic, SUB},
    {"Transpose", fold_transpose, 0},
    {"Unsqueeze", fold_unsqueeze, 0},
    {"Where", fold_where, 0},
};

const onnx_fold *onnx_find_fold(const char *name) {
    for (size_t i = 0; i < COUNT_OF(folds); i++)
        if (strcmp(folds[i].name, name) == 0)
            return &folds[i];
    return NULL;
}
