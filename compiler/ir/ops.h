// The table of operations, which the checker, the folder, the verifier and the emitters share.
#ifndef COMPILER_IR_OPS_H
#define COMPILER_IR_OPS_H

#include "support/dtype.h"

// What an operation takes and gives. Those above TAKES_OTHER compute on operands that all have one type.
typedef enum ir_signature {
    TAKES_NUMBERS,  // integers or floats, to the same
    TAKES_INTEGERS, // to the same
    TAKES_BITS,     // integers or bools, to the same
    TAKES_FLOATS,   // to the same
    TESTS_ANY,      // anything, to bool
    TESTS_NUMBERS,  // to bool
    TESTS_FLOATS,   // to bool
    TAKES_OTHER,    // the verifier has its rule
} ir_signature;

typedef enum ir_flag {
    PURE = 1 << 0, // defined for any operands and free of effects, so it may be moved, shared or dropped
    COMMUTES = 1 << 1,
    EFFECT = 1 << 2,  // it must run, in order
    CONTROL = 1 << 3, // it holds regions
} ir_flag;

// Integers wrap. Four operations are narrower than the language's, which lowering builds from them: DIV and REM need an
// integer divisor other than 0 and -1, a shift count must be below the width, and CONVERT gives an unspecified integer
// for a float outside its range. ir.h describes the operations that have no GLSL here.
//
// In GLSL, $0 is an operand, $t the result's type and $u the unsigned type as wide as the operands.
// clang-format off
#define IR_OPS(OP)                                                                                                     \
    /* id         spelling    arity signature       flags            GLSL for integers  floats                 bools */ \
    OP(ADD,       "add",       2, TAKES_NUMBERS,  PURE | COMMUTES, "$0 + $1",           "$0 + $1",             NULL)   \
    OP(SUB,       "sub",       2, TAKES_NUMBERS,  PURE,            "$0 - $1",           "$0 - $1",             NULL)   \
    OP(MUL,       "mul",       2, TAKES_NUMBERS,  PURE | COMMUTES, "$0 * $1",           "$0 * $1",             NULL)   \
    OP(DIV,       "div",       2, TAKES_NUMBERS,  PURE,            "$0 / $1",           "$0 / $1",             NULL)   \
    OP(REM,       "rem",       2, TAKES_INTEGERS, PURE,            "$0 - $0 / $1 * $1", NULL,                  NULL)   \
    OP(NEG,       "neg",       1, TAKES_NUMBERS,  PURE,            "-$0",               "-$0",                 NULL)   \
    OP(ABS,       "abs",       1, TAKES_NUMBERS,  PURE,            "abs($0)",           "abs($0)",             NULL)   \
    OP(MIN,       "min",       2, TAKES_NUMBERS,  PURE,            "min($0, $1)",                                      \
                                                                   "mix(mix($1, $0, $0 < $1), $0, isnan($0))", NULL)   \
    OP(MAX,       "max",       2, TAKES_NUMBERS,  PURE,            "max($0, $1)",                                      \
                                                                   "mix(mix($1, $0, $0 > $1), $0, isnan($0))", NULL)   \
    OP(FMIN,      "fmin",      2, TAKES_FLOATS,   PURE,            NULL,                                               \
                                                                   "mix(mix($1, $0, $0 < $1), $0, isnan($1))", NULL)   \
    OP(FMAX,      "fmax",      2, TAKES_FLOATS,   PURE,            NULL,                                               \
                                                                   "mix(mix($1, $0, $0 > $1), $0, isnan($1))", NULL)   \
    OP(FMA,       "fma",       3, TAKES_FLOATS,   PURE,            NULL,                "fma($0, $1, $2)",     NULL)   \
    OP(SQRT,      "sqrt",      1, TAKES_FLOATS,   PURE,            NULL,                "sqrt($0)",            NULL)   \
    OP(FLOOR,     "floor",     1, TAKES_FLOATS,   PURE,            NULL,                "floor($0)",           NULL)   \
    OP(CEIL,      "ceil",      1, TAKES_FLOATS,   PURE,            NULL,                "ceil($0)",            NULL)   \
    OP(TRUNC,     "trunc",     1, TAKES_FLOATS,   PURE,            NULL,                "trunc($0)",           NULL)   \
    OP(RINT,      "rint",      1, TAKES_FLOATS,   PURE,            NULL,                "roundEven($0)",       NULL)   \
    OP(ISNAN,     "isnan",     1, TESTS_FLOATS,   PURE,            NULL,                "isnan($0)",           NULL)   \
    OP(AND,       "and",       2, TAKES_BITS,     PURE | COMMUTES, "$0 & $1",           NULL,            "$0 && $1")   \
    OP(OR,        "or",        2, TAKES_BITS,     PURE | COMMUTES, "$0 | $1",           NULL,            "$0 || $1")   \
    OP(XOR,       "xor",       2, TAKES_BITS,     PURE | COMMUTES, "$0 ^ $1",           NULL,            "$0 != $1")   \
    OP(NOT,       "not",       1, TAKES_BITS,     PURE,            "~$0",               NULL,            "!$0")        \
    OP(SHL,       "shl",       2, TAKES_INTEGERS, PURE,            "$0 << $1",          NULL,                  NULL)   \
    OP(SHR,       "shr",       2, TAKES_INTEGERS, PURE,            "$0 >> $1",          NULL,                  NULL)   \
    OP(EQ,        "eq",        2, TESTS_ANY,      PURE | COMMUTES, "$0 == $1",          "$0 == $1",      "$0 == $1")   \
    OP(NE,        "ne",        2, TESTS_ANY,      PURE | COMMUTES, "$0 != $1",          "$0 != $1",      "$0 != $1")   \
    OP(LT,        "lt",        2, TESTS_NUMBERS,  PURE,            "$0 < $1",           "$0 < $1",             NULL)   \
    OP(LE,        "le",        2, TESTS_NUMBERS,  PURE,            "$0 <= $1",          "$0 <= $1",            NULL)   \
    /* The guard of one axis of an access: 0 <= index < size. */                                                       \
    OP(INSIDE,    "inside",    2, TESTS_NUMBERS,  PURE,            "$u($0) < $u($1)",   NULL,                  NULL)   \
    OP(SELECT,    "select",    3, TAKES_OTHER,    PURE,            NULL,                NULL,     "mix($2, $1, $0)")   \
    OP(CONVERT,   "convert",   1, TAKES_OTHER,    PURE,            "$t($0)",            "$t($0)",        "$t($0)")     \
    OP(BITCAST,   "bitcast",   1, TAKES_OTHER,    PURE,            NULL,                NULL,                  NULL)   \
    OP(CONSTANT,  "constant",  0, TAKES_OTHER,    PURE,            NULL,                NULL,                  NULL)   \
    OP(SLOT,      "slot",      0, TAKES_OTHER,    PURE,            NULL,                NULL,                  NULL)   \
    OP(INDEX,     "index",     0, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(CARRIED,   "carried",   0, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(PROOF,     "proof",     0, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(RESULT,    "result",    1, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(LOAD,      "load",     -1, TAKES_OTHER,    PURE,            NULL,                NULL,                  NULL)   \
    OP(READ,      "read",     -1, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(STORE,     "store",    -1, TAKES_OTHER,    EFFECT,          NULL,                NULL,                  NULL)   \
    OP(ATOMIC,    "atomic",   -1, TAKES_OTHER,    EFFECT,          NULL,                NULL,                  NULL)   \
    OP(PREFETCH,  "prefetch", -1, TAKES_OTHER,    EFFECT,          NULL,                NULL,                  NULL)   \
    OP(FAULT,     "fault",     4, TAKES_OTHER,    EFFECT,          NULL,                NULL,                  NULL)   \
    OP(PRINT,     "print",    -1, TAKES_OTHER,    EFFECT,          NULL,                NULL,                  NULL)   \
    OP(NATIVE,    "native",   -1, TAKES_OTHER,    PURE,            NULL,                NULL,                  NULL)   \
    OP(BARRIER,   "barrier",   0, TAKES_OTHER,    EFFECT,          NULL,                NULL,                  NULL)   \
    OP(EXCHANGE,  "exchange",  2, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(FIRST_LANE, "first",    1, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(REDUCE,    "reduce",    2, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(SCAN,      "scan",      2, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(SHUFFLE,   "shuffle",   3, TAKES_OTHER,    0,               NULL,                NULL,                  NULL)   \
    OP(MATRIX_LOAD,     "matrix_load",    -1, TAKES_OTHER, EFFECT, NULL,                NULL,                  NULL)   \
    OP(MATRIX_STORE,    "matrix_store",   -1, TAKES_OTHER, EFFECT, NULL,                NULL,                  NULL)   \
    OP(MATRIX_MULTIPLY, "matrix_multiply", 2, TAKES_OTHER, EFFECT, NULL,                NULL,                  NULL)   \
    OP(IF,        "if",        1, TAKES_OTHER,    CONTROL,         NULL,                NULL,                  NULL)   \
    OP(FOR,       "for",      -1, TAKES_OTHER,    CONTROL,         NULL,                NULL,                  NULL)   \
    OP(WHILE,     "while",    -1, TAKES_OTHER,    CONTROL,         NULL,                NULL,                  NULL)   \
    OP(PARALLEL,  "parallel", -1, TAKES_OTHER,    CONTROL,         NULL,                NULL,                  NULL)

typedef enum ir_op {
#define OP(id, ...) IR_##id,
    IR_OPS(OP)
#undef OP
} ir_op;
// clang-format on

enum {
    IR_OP_COUNT = IR_PARALLEL + 1
};

typedef struct ir_op_info {
    const char *spelling;
    int arity; // -1 if it varies
    ir_signature signature;
    unsigned flags;
    const char *glsl_integer, *glsl_float, *glsl_bool; // chosen by the first operand's type
} ir_op_info;

extern const ir_op_info ir_ops[IR_OP_COUNT];

// Whether the operation computes a value from its operands alone, so that ir_fold() can.
static inline bool ir_computes(ir_op op) {
    return op <= IR_BITCAST;
}

static inline bool ir_is_subgroup_op(ir_op op) {
    return op == IR_REDUCE || op == IR_SCAN || op == IR_SHUFFLE;
}

static inline bool ir_is_matrix_op(ir_op op) {
    return op == IR_MATRIX_LOAD || op == IR_MATRIX_STORE || op == IR_MATRIX_MULTIPLY;
}

static inline bool ir_gives_bool(ir_signature signature) {
    return signature == TESTS_ANY || signature == TESTS_NUMBERS || signature == TESTS_FLOATS;
}

bool ir_signature_accepts(ir_signature signature, gpuc_dtype operand_type);

// Evaluates an operation on the host. It never traps, whatever the operands.
scalar ir_fold(ir_op op, gpuc_dtype type, gpuc_dtype first_operand_type, const scalar operands[3]);

#endif
