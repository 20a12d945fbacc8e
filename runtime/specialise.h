// Choosing the variant that serves a call, and deciding how special a new one should be.
//
// A kernel's variants are grouped into families by signature. A family's first variant has every size, stride and
// whole number baked in, which is the fastest code for a program whose shapes never change. After that, any slot that
// has been seen to differ between calls is left to run time, for good. The scheduler has up to seven ways to treat one
// changing length, so a second baked variant would break the promise of at most eight in all. A library
// kernel serves every layer of a model, so its families are also told apart by a key that its operator gives.
#ifndef RUNTIME_SPECIALISE_H
#define RUNTIME_SPECIALISE_H

#include "runtime/arguments.h"
#include "runtime/variant.h"

// Families, and the general variants within each, are listed from the most recently used.
typedef struct variant_family variant_family;

// A variant that serves the call, with the call's values in place. It lasts until the kernel's next call.
variant *specialise(gpuc_kernel *kernel, const bound_call *bound);

// The variant that served last, or NULL.
const variant *families_latest(const variant_family *families);

void families_free(variant_family *families);

#endif
