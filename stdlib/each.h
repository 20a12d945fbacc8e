// Calls a kernel of scalars for each element of its operands. The operands' axes are put in the order in which the
// largest is stored, and merged where all can follow, so that the rank seldom makes a new variant.
#ifndef STDLIB_EACH_H
#define STDLIB_EACH_H

#include "stdlib/operation.h"
#include "stdlib/walk.h"

enum {
    MAX_EACH_ARGUMENTS = MAX_WALKERS - 1 // the other is a destination
};

typedef struct each_call {
    kernel_name kernel;
    gpuc_dtype result_type;
    gpuc_tensor *destination;    // if there is one, it gives the type, the shape and the order instead
    const gpuc_value *constants; // each with its name
    size_t constant_count;
} each_call;

// Some of the arguments are tensors, which are known to broadcast together. NULL flows through. The result is stored in
// the axis order of the largest.
gpuc_tensor *call_for_each(each_call call, const gpuc_value *arguments, size_t count);
#define CALL_FOR_EACH(name, dtype, ...) \
    call_for_each((each_call){.kernel = (name), .result_type = (dtype)}, ARGUMENTS(__VA_ARGS__))

#endif
