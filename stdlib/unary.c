// Functions of one element, and the activations.
#include "stdlib/each.h"
#include "stdlib/types.h"

extern const char embedded_unary[];

typedef enum unary_typing {
    KEEPS_TYPE,
    KEEPS_NUMBER, // the same, and it refuses bool
    KEEPS_BITS,   // the same, and it refuses floats
    ROUNDS,       // the same, and it leaves integers as they are
    GIVES_FLOAT,
    GIVES_BOOL,
} unary_typing;

typedef struct unary_function {
    const char *name;
    kernel_name kernel;
    unary_typing typing;
} unary_function;

#define FUNCTION(name, typing) \
    { #name, {embedded_unary, "unary.gpuc", "each_" #name }, (typing) }

static gpuc_tensor *apply(unary_function function, gpuc_tensor *x, double alpha, double beta) {
    gpuc_dtype dtype = gpuc_tensor_dtype(x);
    if (function.typing == KEEPS_NUMBER && dtype == GPUC_BOOL)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "x is bool; it must hold numbers");
    if (function.typing == KEEPS_BITS && dtype_is_float(dtype))
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "x is %s; it must hold integers or bools", gpuc_dtype_name(dtype));
    if (function.typing == KEEPS_BITS && dtype == GPUC_BOOL)
        function.kernel = KERNEL(unary, each_logical_not);
    if (function.typing == ROUNDS && !dtype_is_float(dtype))
        return converted(x, dtype);
    dtype = function.typing == GIVES_FLOAT ? float_type(dtype) : function.typing == GIVES_BOOL ? GPUC_BOOL : dtype;
    gpuc_value constants[] = {GPUC_NAMED("alpha", alpha), GPUC_NAMED("beta", beta)};
    return call_for_each((each_call){function.kernel, dtype, NULL, constants, COUNT_OF(constants)},
                         ARGUMENTS(GPUC_VALUE(x)));
}

static gpuc_tensor *unary(unary_function function, gpuc_tensor *x, double alpha, double beta) {
    operation call;
    if (!OPERATION_BEGIN(&call, function.name, OPERAND(x)))
        return NULL;
    return operation_end(&call, apply(function, x, alpha, beta));
}

// ---- The table. Each row defines gpuc_NAME(), which runs the kernel each_NAME().

// NOLINTBEGIN(bugprone-macro-parentheses): these define functions
#define WITH_NO_PARAMETER(name, typing)                                \
    gpuc_tensor *gpuc_##name(gpuc_tensor *x) {                         \
        return unary((unary_function)FUNCTION(name, typing), x, 0, 0); \
    }

#define WITH_ALPHA(name, typing)                                           \
    gpuc_tensor *gpuc_##name(gpuc_tensor *x, double alpha) {               \
        return unary((unary_function)FUNCTION(name, typing), x, alpha, 0); \
    }

#define WITH_ALPHA_AND_BETA(name, typing)                                     \
    gpuc_tensor *gpuc_##name(gpuc_tensor *x, double alpha, double beta) {     \
        return unary((unary_function)FUNCTION(name, typing), x, alpha, beta); \
    }
// NOLINTEND(bugprone-macro-parentheses)

WITH_NO_PARAMETER(neg, KEEPS_NUMBER)
WITH_NO_PARAMETER(abs, KEEPS_TYPE)
WITH_NO_PARAMETER(sign, KEEPS_TYPE)
WITH_NO_PARAMETER(floor, ROUNDS)
WITH_NO_PARAMETER(ceil, ROUNDS)
WITH_NO_PARAMETER(trunc, ROUNDS)
WITH_NO_PARAMETER(round, ROUNDS)
WITH_NO_PARAMETER(reciprocal, GIVES_FLOAT)
WITH_NO_PARAMETER(sqrt, GIVES_FLOAT)
WITH_NO_PARAMETER(rsqrt, GIVES_FLOAT)
WITH_NO_PARAMETER(exp, GIVES_FLOAT)
WITH_NO_PARAMETER(expm1, GIVES_FLOAT)
WITH_NO_PARAMETER(log, GIVES_FLOAT)
WITH_NO_PARAMETER(log1p, GIVES_FLOAT)
WITH_NO_PARAMETER(log2, GIVES_FLOAT)
WITH_NO_PARAMETER(log10, GIVES_FLOAT)
WITH_NO_PARAMETER(sin, GIVES_FLOAT)
WITH_NO_PARAMETER(cos, GIVES_FLOAT)
WITH_NO_PARAMETER(tan, GIVES_FLOAT)
WITH_NO_PARAMETER(asin, GIVES_FLOAT)
WITH_NO_PARAMETER(acos, GIVES_FLOAT)
WITH_NO_PARAMETER(atan, GIVES_FLOAT)
WITH_NO_PARAMETER(sinh, GIVES_FLOAT)
WITH_NO_PARAMETER(cosh, GIVES_FLOAT)
WITH_NO_PARAMETER(tanh, GIVES_FLOAT)
WITH_NO_PARAMETER(asinh, GIVES_FLOAT)
WITH_NO_PARAMETER(acosh, GIVES_FLOAT)
WITH_NO_PARAMETER(atanh, GIVES_FLOAT)
WITH_NO_PARAMETER(erf, GIVES_FLOAT)
WITH_NO_PARAMETER(isnan, GIVES_BOOL)
WITH_NO_PARAMETER(isinf, GIVES_BOOL)
WITH_NO_PARAMETER(isfinite, GIVES_BOOL)
WITH_NO_PARAMETER(logical_not, GIVES_BOOL)
WITH_NO_PARAMETER(bitwise_not, KEEPS_BITS)
WITH_NO_PARAMETER(relu, KEEPS_TYPE)
WITH_NO_PARAMETER(sigmoid, GIVES_FLOAT)
WITH_NO_PARAMETER(silu, GIVES_FLOAT)
WITH_NO_PARAMETER(gelu, GIVES_FLOAT)
WITH_NO_PARAMETER(gelu_tanh, GIVES_FLOAT)
WITH_NO_PARAMETER(softsign, GIVES_FLOAT)
WITH_NO_PARAMETER(hard_swish, GIVES_FLOAT)
WITH_NO_PARAMETER(mish, GIVES_FLOAT)
WITH_ALPHA(leaky_relu, GIVES_FLOAT)
WITH_ALPHA(thresholded_relu, GIVES_FLOAT)
WITH_ALPHA(elu, GIVES_FLOAT)
WITH_ALPHA(celu, GIVES_FLOAT)
WITH_ALPHA_AND_BETA(selu, GIVES_FLOAT)
WITH_ALPHA_AND_BETA(softplus, GIVES_FLOAT)
WITH_ALPHA_AND_BETA(hard_sigmoid, GIVES_FLOAT)
WITH_ALPHA_AND_BETA(scaled_tanh, GIVES_FLOAT)
WITH_ALPHA_AND_BETA(shrink, GIVES_FLOAT)

// ---- By number

gpuc_tensor *gpuc_activation(gpuc_activation_kind kind, gpuc_tensor *x, double alpha, double beta) {
    static const unary_function activations[] = {
        [GPUC_ACTIVATION_RELU] = FUNCTION(relu, KEEPS_TYPE),
        [GPUC_ACTIVATION_SIGMOID] = FUNCTION(sigmoid, GIVES_FLOAT),
        [GPUC_ACTIVATION_TANH] = FUNCTION(tanh, GIVES_FLOAT),
        [GPUC_ACTIVATION_LEAKY_RELU] = FUNCTION(leaky_relu, GIVES_FLOAT),
        [GPUC_ACTIVATION_ELU] = FUNCTION(elu, GIVES_FLOAT),
        [GPUC_ACTIVATION_SELU] = FUNCTION(selu, GIVES_FLOAT),
        [GPUC_ACTIVATION_SOFTSIGN] = FUNCTION(softsign, GIVES_FLOAT),
        [GPUC_ACTIVATION_SOFTPLUS] = FUNCTION(softplus, GIVES_FLOAT),
        [GPUC_ACTIVATION_CLIP] = FUNCTION(clip, GIVES_FLOAT),
        [GPUC_ACTIVATION_HARD_SIGMOID] = FUNCTION(hard_sigmoid, GIVES_FLOAT),
        [GPUC_ACTIVATION_SCALED_TANH] = FUNCTION(scaled_tanh, GIVES_FLOAT),
        [GPUC_ACTIVATION_THRESHOLDED_RELU] = FUNCTION(thresholded_relu, GIVES_FLOAT),
    };
    if ((unsigned)kind < COUNT_OF(activations))
        return unary(activations[kind], x, alpha, beta);
    if (x)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "activation: the kind is %d; it must be from 0 to %zu", (int)kind,
             COUNT_OF(activations) - 1);
    return NULL;
}

// ---- Conversion

gpuc_tensor *gpuc_cast(gpuc_tensor *x, gpuc_dtype dtype) {
    operation call;
    if (!OPERATION_BEGIN(&call, "cast", OPERAND(x)))
        return NULL;
    return operation_end(&call, dtype_check(dtype) == GPUC_OK ? converted(x, dtype) : NULL);
}
