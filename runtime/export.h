// Exporting a call as C.
#ifndef RUNTIME_EXPORT_H
#define RUNTIME_EXPORT_H

#include "runtime/arguments.h"

// What gpuc_emit() returns for GPUC_CODE_C.
gpuc_code **export_call(const gpuc_kernel *kernel, const bound_call *bound);

#endif
