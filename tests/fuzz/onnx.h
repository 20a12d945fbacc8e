// The parts of the ONNX fuzzer.
#ifndef TESTS_FUZZ_ONNX_H
#define TESTS_FUZZ_ONNX_H

#include "tests/fuzz/fuzzer.h"
#include "tests/onnx_writer.h"

// Frees all that onnx_writer.h has made.
void forget_pieces(void);

// One of a message's fields that have this number, or any if it is 0. With none, it is an empty one at the end.
typedef struct field {
    int number;
    piece before, whole, contents, after;
} field;

field random_field(mutation *how, piece message, int number);

void mutate_model(mutation *how, text *input);
void make_model_seeds(void);

#endif
