// Functions of several elements, whose operands are tensors or numbers.
#include "stdlib/each.h"
#include "stdlib/shapes.h"
#include "stdlib/types.h"

extern const char embedded_binary[];

// ---- Operands

typedef struct term {
    const char *name;
    gpuc_value value;
} term;

#define TERM(value) ((term){#value, GPUC_VALUE(value)})

enum {
    MAX_TERMS = 3
};

static bool begin_with_terms(operation *call, const char *name, const term *terms, size_t count) {
    operand tensors[MAX_TERMS];
    size_t tensor_count = 0;
    for (size_t i = 0; i < count; i++)
        if (terms[i].value.kind == GPUC_VALUE_TENSOR)
            tensors[tensor_count++] = (operand){terms[i].name, terms[i].value.as.tensor, false};
    if (tensor_count == 0) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%s: no operand is a tensor", name);
        return false;
    }
    if (!operation_begin(call, name, tensors, tensor_count))
        return false;
    gpuc_status status = GPUC_OK;
    for (size_t i = 0; i < count; i++)
        if ((unsigned)terms[i].value.kind > GPUC_VALUE_UINT)
            status = fail(GPUC_ERROR_INVALID_ARGUMENT, "%s is not a value; make one with GPUC_VALUE()", terms[i].name);
    for (size_t second = 1; second < tensor_count; second++)
        for (size_t first = 0; first < second && status == GPUC_OK; first++)
            status = broadcast_shapes(tensors[first], tensors[second], &(gpuc_shape){0});
    if (status != GPUC_OK)
        operation_end(call, NULL);
    return status == GPUC_OK;
}

#define BEGIN_WITH_TERMS(call, name, ...) \
    begin_with_terms((call), (name), (term[]){__VA_ARGS__}, COUNT_OF(((term[]){__VA_ARGS__})))

// Only a tensor of rank 0 can be wider than an integer result. It wraps to that type first, as in PyTorch.
static gpuc_tensor *tensor_brought_to(gpuc_tensor *tensor, gpuc_dtype dtype) {
    bool wraps = dtype != GPUC_DTYPE_AUTO && dtype_is_integer(dtype) && gpuc_tensor_shape(tensor).rank == 0;
    return wraps ? as_dtype(tensor, dtype) : computed_as(tensor, dtype);
}

// A number for a half keeps the digits of a float, as the result is rounded only once.
static gpuc_value brought_to(const operation *call, gpuc_value value, gpuc_dtype dtype) {
    if (value.kind == GPUC_VALUE_TENSOR)
        return GPUC_VALUE(tensor_brought_to(value.as.tensor, dtype));
    return number_as(call->scope.context, value, dtype_is_float(dtype) ? dtypes[dtype].computed_as : dtype);
}

// Both sides are rounded alike, so that a half made from 0.1 equals 0.1. A number need not fit a narrow integer.
static gpuc_value compared_as(const operation *call, gpuc_value value, gpuc_dtype dtype) {
    if (value.kind == GPUC_VALUE_TENSOR)
        return dtype_is_float(dtype) ? GPUC_VALUE(as_dtype(value.as.tensor, dtype)) : brought_to(call, value, dtype);
    return number_as(call->scope.context, value, dtype_is_float(dtype) ? dtype : dtypes[dtype].computed_as);
}

// ---- Two operands

typedef enum binary_typing {
    PROMOTES,
    PROMOTES_NUMBERS,  // the same, and it refuses two bools
    PROMOTES_BITS,     // the same, and it refuses floats
    PROMOTES_INTEGERS, // the same, and it refuses both
    GIVES_FLOAT,
    COMPARES,
    TAKES_TRUTHS,
} binary_typing;

typedef struct binary_function {
    gpuc_elementwise_kind kind;
    binary_typing typing;
    const char *name, *kernel;
    const char *integer_kernel; // if integers need one of their own
} binary_function;

// clang-format off
#define BINARY_FUNCTIONS(ROW)                                                 \
    ROW(SUM,           add,           PROMOTES,          NULL)                \
    ROW(PROD,          mul,           PROMOTES,          NULL)                \
    ROW(MAX,           maximum,       PROMOTES,          NULL)                \
    ROW(MIN,           minimum,       PROMOTES,          NULL)                \
    ROW(SUB,           sub,           PROMOTES_NUMBERS,  NULL)                \
    ROW(DIV,           div,           GIVES_FLOAT,       NULL)                \
    ROW(POW,           pow,           PROMOTES_NUMBERS,  "integer_pow")       \
    ROW(FLOOR_DIV,     floor_div,     PROMOTES_NUMBERS,  "integer_floor_div") \
    ROW(AND,           logical_and,   TAKES_TRUTHS,      NULL)                \
    ROW(OR,            logical_or,    TAKES_TRUTHS,      NULL)                \
    ROW(XOR,           logical_xor,   TAKES_TRUTHS,      NULL)                \
    ROW(EQUAL,         equal,         COMPARES,          NULL)                \
    ROW(GREATER,       greater,       COMPARES,          NULL)                \
    ROW(LESS,          less,          COMPARES,          NULL)                \
    ROW(NOT_EQUAL,     not_equal,     COMPARES,          NULL)                \
    ROW(GREATER_EQUAL, greater_equal, COMPARES,          NULL)                \
    ROW(LESS_EQUAL,    less_equal,    COMPARES,          NULL)                \
    ROW(TRUNC_DIV,     trunc_div,     PROMOTES_NUMBERS,  "each_div")          \
    ROW(REMAINDER,     remainder,     PROMOTES_NUMBERS,  "integer_remainder") \
    ROW(FMOD,          fmod,          PROMOTES_NUMBERS,  "integer_fmod")      \
    ROW(ATAN2,         atan2,         GIVES_FLOAT,       NULL)                \
    ROW(PRELU,         prelu,         PROMOTES_NUMBERS,  NULL)                \
    ROW(BITWISE_AND,   bitwise_and,   PROMOTES_BITS,     NULL)                \
    ROW(BITWISE_OR,    bitwise_or,    PROMOTES_BITS,     NULL)                \
    ROW(BITWISE_XOR,   bitwise_xor,   PROMOTES_BITS,     NULL)                \
    ROW(LEFT_SHIFT,    left_shift,    PROMOTES_INTEGERS, NULL)                \
    ROW(RIGHT_SHIFT,   right_shift,   PROMOTES_INTEGERS, NULL)
// clang-format on

#define TABLE_ROW(kind, name, typing, integer_kernel) \
    {GPUC_ELEMENTWISE_##kind, (typing), #name, "each_" #name, (integer_kernel)},
static const binary_function functions[] = {BINARY_FUNCTIONS(TABLE_ROW)};

// The brackets keep the macro of the same name away.
#define DEFINITION(kind, name, typing, integer_kernel)                                  \
    gpuc_tensor *(gpuc_##name)(gpuc_tensor * a, gpuc_tensor * b) {                      \
        return gpuc_elementwise(GPUC_ELEMENTWISE_##kind, GPUC_VALUE(a), GPUC_VALUE(b)); \
    }
BINARY_FUNCTIONS(DEFINITION)

// An integer is baked into the code and a float is not, so this makes multiplications of a square and a cube.
static gpuc_value as_exponent(gpuc_value value) {
    bool is_small = value.kind == GPUC_VALUE_FLOAT && (value.as.real == 2 || value.as.real == 3);
    return is_small ? GPUC_VALUE((int)value.as.real) : value;
}

static gpuc_tensor *combine(const operation *call, binary_function function, gpuc_value a, gpuc_value b) {
    kernel_name kernel = {embedded_binary, "binary.gpuc", function.kernel};
    if (function.typing == TAKES_TRUTHS)
        return CALL_FOR_EACH(kernel, GPUC_BOOL, a, b);
    gpuc_dtype dtype = function.typing == GIVES_FLOAT ? promote_to_float(ARGUMENTS(a, b)) : promote(ARGUMENTS(a, b));
    if (dtype == GPUC_DTYPE_AUTO)
        return NULL;
    if (function.typing == COMPARES)
        return CALL_FOR_EACH(kernel, GPUC_BOOL, compared_as(call, a, dtype), compared_as(call, b, dtype));
    if ((function.typing == PROMOTES_NUMBERS || function.typing == PROMOTES_INTEGERS) && dtype == GPUC_BOOL)
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "a and b are both bool; one of them must hold numbers");
    if ((function.typing == PROMOTES_BITS || function.typing == PROMOTES_INTEGERS) && dtype_is_float(dtype))
        return REFUSE(GPUC_ERROR_UNSUPPORTED, "an operand is %s; both must hold integers", gpuc_dtype_name(dtype));
    if (function.integer_kernel && !dtype_is_float(dtype))
        kernel.function = function.integer_kernel;
    b = brought_to(call, b, dtype);
    if (function.kind == GPUC_ELEMENTWISE_POW && b.kind == GPUC_VALUE_FLOAT && b.as.real == 0.5)
        return CALL_FOR_EACH(KERNEL(binary, each_half_power), dtype, brought_to(call, a, dtype));
    b = function.kind == GPUC_ELEMENTWISE_POW ? as_exponent(b) : b;
    return CALL_FOR_EACH(kernel, dtype, brought_to(call, a, dtype), b);
}

// A kernel would take a value's name for that of a parameter.
static gpuc_value unnamed(gpuc_value value) {
    return gpuc_named_value(NULL, value);
}

gpuc_tensor *gpuc_elementwise(gpuc_elementwise_kind kind, gpuc_value a, gpuc_value b) {
    const binary_function *function = NULL;
    for (size_t i = 0; !function && i < COUNT_OF(functions); i++)
        function = functions[i].kind == kind ? &functions[i] : NULL;
    operation call;
    if (!BEGIN_WITH_TERMS(&call, function ? function->name : "elementwise", TERM(a), TERM(b)))
        return NULL;
    if (!function)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the kind is %d; it must be from 0 to %d, or from %d to %d", (int)kind,
             GPUC_ELEMENTWISE_LESS, GPUC_ELEMENTWISE_NOT_EQUAL, (int)functions[COUNT_OF(functions) - 1].kind);
    return operation_end(&call, function ? combine(&call, *function, unnamed(a), unnamed(b)) : NULL);
}

// ---- Three operands

gpuc_tensor *gpuc_where_values(gpuc_tensor *condition, gpuc_value a, gpuc_value b) {
    operation call;
    if (!BEGIN_WITH_TERMS(&call, "where", TERM(condition), TERM(a), TERM(b)))
        return NULL;
    gpuc_dtype dtype = promote(ARGUMENTS(a, b));
    return operation_end(&call, CALL_FOR_EACH(KERNEL(binary, each_where), dtype, GPUC_VALUE(condition),
                                              brought_to(&call, a, dtype), brought_to(&call, b, dtype)));
}

gpuc_tensor *gpuc_clamp_values(gpuc_tensor *x, gpuc_value low, gpuc_value high) {
    operation call;
    if (!BEGIN_WITH_TERMS(&call, "clamp", TERM(x), TERM(low), TERM(high)))
        return NULL;
    gpuc_dtype dtype = promote(ARGUMENTS(GPUC_VALUE(x), low, high));
    return operation_end(&call,
                         CALL_FOR_EACH(KERNEL(binary, each_clamp), dtype, GPUC_VALUE(tensor_brought_to(x, dtype)),
                                       brought_to(&call, low, dtype), brought_to(&call, high, dtype)));
}

gpuc_tensor *(gpuc_where)(gpuc_tensor *condition, gpuc_tensor *a, gpuc_tensor *b) {
    return gpuc_where(condition, a, b);
}

gpuc_tensor *(gpuc_clamp)(gpuc_tensor *x, gpuc_tensor *low, gpuc_tensor *high) {
    return gpuc_clamp(x, low, high);
}
