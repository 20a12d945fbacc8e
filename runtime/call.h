// Running a bound call: a variant is chosen, the outputs are made, and its launches are queued.
#ifndef RUNTIME_CALL_H
#define RUNTIME_CALL_H

#include "runtime/arguments.h"

// Gives the handle that the caller gets. Nothing that the launches write may overlap anything else that they use.
// While a trace is recording, the call goes to that instead.
gpuc_tensor *call_queue(gpuc_kernel *kernel, const bound_call *bound);

#endif
