// What the compiler is told of a call. Its *signature* is the part that generated code always depends on. Its *slots*
// are its numbers, which a plan takes at run time unless it has guarded them.
#ifndef COMPILER_CALL_H
#define COMPILER_CALL_H

#include "compiler/user_limits.h"
#include "support/dtype.h"

// The inputs are the kernel's parameters, and then the constants that it reads.
enum {
    RANDOM_KEY_SLOTS = 2,
    PACKING_SLOTS = 3,
    MAX_INPUTS = MAX_PARAMETERS + MAX_CONSTANTS,
    MAX_SLOTS = (MAX_INPUTS + MAX_RESULTS) * (2 * GPUC_MAX_RANK + 1 + PACKING_SLOTS) + GPUC_MAX_RANK + RANDOM_KEY_SLOTS,
};

typedef enum input_kind {
    INPUT_MISSING, // a constant that was not set
    INPUT_NUMBER,  // of type bool, f64, or the first of i32, i64 and u64 that holds it
    INPUT_TENSOR,
} input_kind;

typedef struct input_type {
    uint8_t kind, dtype, rank;
    uint8_t is_image : 1;
    uint8_t is_steady : 1; // a launch that reads only such tensors will run once, however often the call does
    uint8_t quant_format : 6;
} input_type;

// Signatures are compared and hashed as bytes, so this has no padding, and what is unused is zero.
typedef struct call_signature {
    uint32_t loop_limit; // 0 for none
    uint16_t passes_off; // as schedule_parse() gives it
    uint8_t checks;
    uint8_t result_type;
    uint8_t has_output, output_rank; // whether the host set the shape
    uint8_t input_count;
    uint8_t is_tuned; // the plan is the autotuner's choice, which makes no difference to the compiler
    input_type destinations[MAX_RESULTS]; // for each result, a tensor if the host chose its layout
    input_type inputs[MAX_INPUTS];
} call_signature;

// The slots hold each input in turn, the sizes of the output if the host set it, each destination, and lastly two u32s
// of a key if the kernel draws random numbers. A number is one slot. A tensor is its sizes, its strides and its offset,
// all i32. An axis of size 1 has the stride that it would have in row-major order, and an empty tensor has strides and
// an offset of 0. A quantised tensor adds its group, its count of code words and its count of scales.
static inline int input_slot_count(input_type input) {
    return input.kind == INPUT_TENSOR ? 2 * input.rank + 1 + (input.quant_format ? PACKING_SLOTS : 0)
                                      : input.kind == INPUT_NUMBER;
}

static inline int slots_before(const input_type *inputs, int count) {
    int slots = 0;
    for (int i = 0; i < count; i++)
        slots += input_slot_count(inputs[i]);
    return slots;
}

typedef struct kernel_call {
    call_signature signature;
    int slot_count;
    const scalar *slots;
    const bool *is_changing; // for each slot, that it must not be baked in; NULL if any may be
    bool is_exported;        // there will be no other variant, so the code should serve all the numbers that it can
} kernel_call;

#endif
