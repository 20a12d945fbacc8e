// The ONNX operators that work element by element.
#include "stdlib/onnx/layers.h"

#include <math.h>

// The library would promote operands of different types, where ONNX takes them for a broken model.
static bool share_a_type(const onnx_node *node, size_t first) {
    for (size_t i = first + 1; i < onnx_input_count(node); i++) {
        if (onnx_has_input(node, i) && onnx_input_dtype(node, i) != onnx_input_dtype(node, first)) {
            fail(GPUC_ERROR_INVALID_ARGUMENT, "input %zu is %s and input %zu is %s; they must have one type", first,
                 gpuc_dtype_name(onnx_input_dtype(node, first)), i, gpuc_dtype_name(onnx_input_dtype(node, i)));
            return false;
        }
    }
    return true;
}

// For a formula of several steps, so that a half is rounded only at its end.
static gpuc_tensor *widened_input(onnx_node *node, size_t index) {
    return as_dtype(onnx_input(node, index), dtypes[onnx_input_dtype(node, index)].computed_as);
}

// ---- One operand

static gpuc_tensor *unary(onnx_node *node) {
    return as_first_input(node, onnx_row(node)->with.unary(onnx_input(node, 0)));
}

static gpuc_tensor *predicate(onnx_node *node) {
    return onnx_row(node)->with.unary(onnx_input(node, 0));
}

static gpuc_tensor *is_inf(onnx_node *node) {
    gpuc_tensor *x = onnx_input(node, 0);
    bool positive = onnx_int(node, "detect_positive", 1) != 0;
    bool negative = onnx_int(node, "detect_negative", 1) != 0;
    if (positive == negative)
        return gpuc_logical_and(gpuc_isinf(x), positive);
    return gpuc_equal(x, positive ? INFINITY : -INFINITY);
}

static gpuc_tensor *cast(onnx_node *node) {
    return as_dtype(onnx_input(node, 0), onnx_dtype(node, onnx_int(node, "to", 0)));
}

static gpuc_tensor *cast_like(onnx_node *node) {
    return as_dtype(onnx_input(node, 0), onnx_input_dtype(node, 1));
}

static gpuc_tensor *identity(onnx_node *node) {
    return onnx_input(node, 0);
}

static gpuc_tensor *dropout(onnx_node *node) {
    if (onnx_input_int(node, 2, 0) != 0 && onnx_input_real(node, 1, 0.5) != 0)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "training_mode is not supported, unless the ratio is 0");
    if (onnx_wants_output(node, 1)) {
        gpuc_dtype dtype = onnx_opset(node) >= 10 ? GPUC_BOOL : onnx_input_dtype(node, 0);
        onnx_set_output(node, 1, gpuc_ones(onnx_context(node), dtype, onnx_input_shape(node, 0)));
    }
    return onnx_input(node, 0);
}

// ---- Activations

// The attributes that give gpuc_activation() its alpha and beta, with their defaults.
typedef struct activation_row {
    gpuc_activation_kind kind;
    double alpha;
    const char *beta_name;
    double beta;
} activation_row;

static const activation_row elu = {GPUC_ACTIVATION_ELU, 1, "beta", 0};
static const activation_row hard_sigmoid = {GPUC_ACTIVATION_HARD_SIGMOID, 0.2, "beta", 0.5};
static const activation_row leaky_relu = {GPUC_ACTIVATION_LEAKY_RELU, 0.01, "beta", 0};
static const activation_row selu = {GPUC_ACTIVATION_SELU, 1.6732632423543772, "gamma", 1.0507009873554805};
static const activation_row softplus = {GPUC_ACTIVATION_SOFTPLUS, 1, "beta", 1};
static const activation_row thresholded_relu = {GPUC_ACTIVATION_THRESHOLDED_RELU, 1, "beta", 0};

static gpuc_tensor *activation(onnx_node *node) {
    const activation_row *row = onnx_row(node)->with.data;
    return gpuc_activation(row->kind, onnx_input(node, 0), onnx_real(node, "alpha", row->alpha),
                           onnx_real(node, row->beta_name, row->beta));
}

static gpuc_tensor *celu(onnx_node *node) {
    return gpuc_celu(onnx_input(node, 0), onnx_real(node, "alpha", 1));
}

static gpuc_tensor *shrink(onnx_node *node) {
    gpuc_tensor *x = onnx_input(node, 0);
    x = dtype_is_float(onnx_input_dtype(node, 0)) ? x : as_dtype(x, widest_float(onnx_context(node)));
    return as_first_input(node, gpuc_shrink(x, onnx_real(node, "lambd", 0.5), onnx_real(node, "bias", 0)));
}

// With a second input, these two are the gate of a gated linear unit.
static gpuc_tensor *gating(onnx_node *node, gpuc_tensor *gate) {
    return as_first_input(node, onnx_has_input(node, 1) ? gpuc_mul(gate, widened_input(node, 1)) : gate);
}

static gpuc_tensor *gelu(onnx_node *node) {
    gpuc_tensor *x = widened_input(node, 0);
    return gating(node, onnx_choice(node, "approximate") == 0 ? gpuc_gelu(x) : gpuc_gelu_tanh(x));
}

static gpuc_tensor *swish(onnx_node *node) {
    gpuc_tensor *x = widened_input(node, 0);
    double alpha = onnx_real(node, "alpha", 1);
    return gating(node, alpha == 1 ? gpuc_silu(x) : gpuc_mul(x, gpuc_sigmoid(gpuc_mul(x, alpha))));
}

// ---- Several operands

static gpuc_tensor *combine(onnx_node *node, gpuc_elementwise_kind kind) {
    if (!share_a_type(node, 0))
        return NULL;
    gpuc_tensor *result = onnx_input(node, 0);
    for (size_t i = 1; i < onnx_input_count(node); i++)
        result = gpuc_elementwise(kind, GPUC_VALUE(result), GPUC_VALUE(onnx_input(node, i)));
    return result;
}

static gpuc_tensor *combining(onnx_node *node) {
    return combine(node, (gpuc_elementwise_kind)onnx_row(node)->with.kind);
}

static gpuc_tensor *divide(onnx_node *node) {
    return combine(node, dtype_is_float(onnx_input_dtype(node, 0)) ? GPUC_ELEMENTWISE_DIV : GPUC_ELEMENTWISE_TRUNC_DIV);
}

static gpuc_tensor *mod(onnx_node *node) {
    return combine(node, onnx_int(node, "fmod", 0) ? GPUC_ELEMENTWISE_FMOD : GPUC_ELEMENTWISE_REMAINDER);
}

static gpuc_tensor *bit_shift(onnx_node *node) {
    return combine(node, onnx_choice(node, "direction") ? GPUC_ELEMENTWISE_RIGHT_SHIFT : GPUC_ELEMENTWISE_LEFT_SHIFT);
}

static gpuc_tensor *mean(onnx_node *node) {
    if (!share_a_type(node, 0))
        return NULL;
    gpuc_tensor *total = widened_input(node, 0);
    for (size_t i = 1; i < onnx_input_count(node); i++)
        total = gpuc_add(total, widened_input(node, i));
    return as_first_input(node, gpuc_div(total, (double)onnx_input_count(node)));
}

// Whether an input is one known number, which cannot add axes to the first input.
static bool is_number(const onnx_node *node, size_t index) {
    gpuc_shape shape = onnx_input_shape(node, index);
    bool is_single = shape.rank <= onnx_input_shape(node, 0).rank;
    for (int axis = 0; axis < shape.rank; axis++)
        is_single &= shape.sizes[axis] == 1;
    return is_single && onnx_is_known(node, index);
}

// The result has the type of the base, whatever that of the exponent is. As a number, 2 or 3 makes multiplications.
static gpuc_tensor *power(onnx_node *node) {
    gpuc_dtype base = onnx_input_dtype(node, 0);
    if (dtype_is_float(base) && is_number(node, 1))
        return gpuc_pow(onnx_input(node, 0), onnx_input_real(node, 1, 1));
    bool needs_floats = !dtype_is_float(base) && dtype_is_float(onnx_input_dtype(node, 1));
    gpuc_dtype dtype = needs_floats ? widest_float(onnx_context(node)) : dtypes[base].computed_as;
    return as_first_input(node, gpuc_pow(as_dtype(onnx_input(node, 0), dtype), as_dtype(onnx_input(node, 1), dtype)));
}

static gpuc_tensor *where(onnx_node *node) {
    return share_a_type(node, 1) ? gpuc_where(onnx_input(node, 0), onnx_input(node, 1), onnx_input(node, 2)) : NULL;
}

// A double holds every float, but not every integer.
static gpuc_value bound(onnx_node *node, size_t index) {
    if (dtype_is_float(onnx_input_dtype(node, 0)) && is_number(node, index))
        return GPUC_VALUE(onnx_input_real(node, index, 0));
    return GPUC_VALUE(onnx_input(node, index));
}

static gpuc_tensor *clip(onnx_node *node) {
    gpuc_tensor *x = onnx_input(node, 0);
    if (!share_a_type(node, 0))
        return NULL;
    if (onnx_has_input(node, 2))
        return onnx_has_input(node, 1) ? gpuc_clamp(x, bound(node, 1), bound(node, 2))
                                       : gpuc_minimum(x, bound(node, 2));
    return onnx_has_input(node, 1) ? gpuc_maximum(x, bound(node, 1)) : x;
}

static gpuc_tensor *clip_by_attributes(onnx_node *node) {
    return as_first_input(
        node, gpuc_clamp(onnx_input(node, 0), onnx_real(node, "min", -INFINITY), onnx_real(node, "max", INFINITY)));
}

// ---- The table

// Before opset 7, `broadcast` allowed what is now the rule. The `axis` that went with it is refused.
// clang-format off
#define UNARY(name, function)   {(name), unary, .with.unary = (function)}
#define BINARY(name, operation) {(name), combining, .inputs = {2, 2}, .attributes = "broadcast", .with.kind = GPUC_ELEMENTWISE_##operation}
#define VARIADIC(name, operation) {(name), combining, .inputs = {1, MANY}, .with.kind = GPUC_ELEMENTWISE_##operation}

const onnx_mapping onnx_elements_mappings[] = {
    UNARY("Abs",        gpuc_abs),
    UNARY("Acos",       gpuc_acos),
    UNARY("Acosh",      gpuc_acosh),
    UNARY("Asin",       gpuc_asin),
    UNARY("Asinh",      gpuc_asinh),
    UNARY("Atan",       gpuc_atan),
    UNARY("Atanh",      gpuc_atanh),
    UNARY("BitwiseNot", gpuc_bitwise_not),
    UNARY("Ceil",       gpuc_ceil),
    UNARY("Cos",        gpuc_cos),
    UNARY("Cosh",       gpuc_cosh),
    UNARY("Erf",        gpuc_erf),
    UNARY("Exp",        gpuc_exp),
    UNARY("Expm1",      gpuc_expm1),
    UNARY("Floor",      gpuc_floor),
    UNARY("HardSwish",  gpuc_hard_swish),
    UNARY("Log",        gpuc_log),
    UNARY("Log1p",      gpuc_log1p),
    UNARY("Mish",       gpuc_mish),
    UNARY("Neg",        gpuc_neg),
    UNARY("Reciprocal", gpuc_reciprocal),
    UNARY("Relu",       gpuc_relu),
    UNARY("Round",      gpuc_round),
    UNARY("Sigmoid",    gpuc_sigmoid),
    UNARY("Sign",       gpuc_sign),
    UNARY("Sin",        gpuc_sin),
    UNARY("Sinh",       gpuc_sinh),
    UNARY("Softsign",   gpuc_softsign),
    UNARY("Sqrt",       gpuc_sqrt),
    UNARY("Tan",        gpuc_tan),
    UNARY("Tanh",       gpuc_tanh),

    {"IsInf", is_inf,    .attributes = "detect_negative detect_positive"},
    {"IsNaN", predicate, .with.unary = gpuc_isnan},
    {"Not",   predicate, .with.unary = gpuc_logical_not},

    // `saturate` and `round_mode` concern only the 8-bit floats.
    {"Cast",     cast,      .since = 6, .attributes = "to! saturate round_mode"},
    {"CastLike", cast_like, .inputs = {2, 2}, .attributes = "saturate round_mode"},
    {"Dropout",  dropout,   .since = 7, .inputs = {1, 3}, .outputs = 2, .host = HOST(1) | HOST(2), .attributes = "ratio seed"},
    {"Identity", .handler = identity},

    {"Celu",            celu,       .attributes = "alpha"},
    {"Elu",             activation, .attributes = "alpha", .with.data = &elu},
    {"GeGLU",           gelu,       .inputs = {2, 2}, .attributes = "approximate=none|tanh"},
    {"Gelu",            gelu,       .attributes = "approximate=none|tanh"},
    {"HardSigmoid",     activation, .attributes = "alpha beta", .with.data = &hard_sigmoid},
    {"LeakyRelu",       activation, .attributes = "alpha", .with.data = &leaky_relu},
    {"PRelu",           combining,  .since = 7, .inputs = {2, 2}, .with.kind = GPUC_ELEMENTWISE_PRELU},
    {"Selu",            activation, .attributes = "alpha gamma", .with.data = &selu},
    {"Shrink",          shrink,     .attributes = "bias lambd"},
    {"Softplus",        activation, .with.data = &softplus},
    {"SwiGLU",          swish,      .inputs = {2, 2}, .attributes = "alpha"},
    {"Swish",           swish,      .attributes = "alpha"},
    {"ThresholdedRelu", activation, .attributes = "alpha", .with.data = &thresholded_relu},

    BINARY("Add",            SUM),
    BINARY("And",            AND),
    BINARY("BitwiseAnd",     BITWISE_AND),
    BINARY("BitwiseOr",      BITWISE_OR),
    BINARY("BitwiseXor",     BITWISE_XOR),
    BINARY("Equal",          EQUAL),
    BINARY("Greater",        GREATER),
    BINARY("GreaterOrEqual", GREATER_EQUAL),
    BINARY("Less",           LESS),
    BINARY("LessOrEqual",    LESS_EQUAL),
    BINARY("Mul",            PROD),
    BINARY("Or",             OR),
    BINARY("Sub",            SUB),
    BINARY("Xor",            XOR),

    VARIADIC("Max", MAX),
    VARIADIC("Min", MIN),
    VARIADIC("Sum", SUM),

    {"BitShift", bit_shift,          .inputs = {2, 2}, .attributes = "direction!=LEFT|RIGHT"},
    {"Clip",     clip_by_attributes, .until = 10, .attributes = "min max"},
    {"Clip",     clip,               .since = 11, .inputs = {1, 3}},
    {"Div",      divide,             .inputs = {2, 2}, .attributes = "broadcast"},
    {"Mean",     mean,               .inputs = {1, MANY}},
    {"Mod",      mod,                .inputs = {2, 2}, .attributes = "fmod=0|1"},
    {"Pow",      power,              .inputs = {2, 2}, .attributes = "broadcast"},
    {"Where",    where,              .inputs = {3, 3}},
    {0},
};
// clang-format on
