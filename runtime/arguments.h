// From what a caller passes to what the compiler is told: arguments are matched to parameters, joined by the constants,
// the destinations and the settings, and written out as a signature and slots.
#ifndef RUNTIME_ARGUMENTS_H
#define RUNTIME_ARGUMENTS_H

#include "compiler/call.h"

// It is large, so only the parts that a call uses are ever written.
typedef struct bound_call {
    kernel_call call;
    gpuc_tensor *tensors[MAX_INPUTS]; // for each input; NULL unless it is a tensor
    bool is_in_place;                 // it has destinations or `out` tensors

    // For each result, or NULL. The launches write a stand-in, if there is one, in place of the destination.
    gpuc_tensor *destinations[MAX_RESULTS], *stand_ins[MAX_RESULTS];

    scalar slots[MAX_SLOTS];
    bool is_changing[MAX_SLOTS];
} bound_call;

// Takes the parameters of gpuc_invoke(). Whether the kernel can take such inputs is for the compiler to say.
gpuc_status arguments_bind(const gpuc_kernel *kernel, const gpuc_value *arguments, size_t count,
                           const gpuc_call_options *options, bound_call *bound);

// The new tensor has the type, the shape and the image mark of the one whose place it takes.
void arguments_replace_input(bound_call *bound, int input, gpuc_tensor *tensor);
void arguments_set_stand_in(bound_call *bound, int result, gpuc_tensor *tensor);

#endif
