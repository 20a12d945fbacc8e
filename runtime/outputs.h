// The outputs of a call, which the handle that it returned keeps for gpuc_named_output().
#ifndef RUNTIME_OUTPUTS_H
#define RUNTIME_OUTPUTS_H

#include "runtime/variant.h"

typedef struct call_outputs call_outputs;

// `outputs` has a tensor for each of the source's, the first of which is `result`. The others' handles are not kept.
gpuc_status outputs_attach(gpuc_tensor *result, shared_source *source, gpuc_tensor *const *outputs);

void outputs_free(call_outputs *outputs);

// Which of the source's outputs has this name. If none does, it sets the last error and gives -1.
int outputs_find(const kernel_source *source, const char *name);

#endif
