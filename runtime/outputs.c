#include "runtime/outputs.h"

#include "runtime/tensor.h"
#include "support/memory.h"

#include <string.h>

struct call_outputs {
    shared_source *source;
    gpuc_tensor tensors[]; // each holds its storage, but is in no scope
};

// Most calls have only a result, which needs no list.
gpuc_status outputs_attach(gpuc_tensor *result, shared_source *source, gpuc_tensor *const *outputs) {
    int count = source->parsed->output_count;
    result->is_result = true;
    if (count == 1 && source->parsed->result_count == 1)
        return GPUC_OK;
    call_outputs *kept = memory_allocate(1, sizeof *kept + (size_t)count * sizeof(gpuc_tensor));
    if (!kept)
        return GPUC_ERROR_OUT_OF_MEMORY;
    kept->source = source;
    source->references++;
    for (int i = 0; i < count; i++) {
        kept->tensors[i] = *outputs[i];
        outputs[i]->storage->references++;
    }
    result->outputs = kept;
    return GPUC_OK;
}

void outputs_free(call_outputs *outputs) {
    for (int i = 0; i < outputs->source->parsed->output_count; i++)
        tensor_release_storage(&outputs->tensors[i]);
    source_release(outputs->source);
    memory_free(outputs);
}

int outputs_find(const kernel_source *source, const char *name) {
    for (int i = 0; i < source->output_count; i++)
        if (strcmp(source->output_names[i], name) == 0)
            return i;
    text names = {0};
    for (int i = 0; i < source->output_count; i++)
        text_add_item(&names, source->output_names[i]);
    if (!names.failed)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "%s has no output named '%s'; it has %s", source->name, name,
             text_string(&names));
    text_free(&names);
    return -1;
}

gpuc_tensor *gpuc_named_output(gpuc_tensor *result, const char *name) {
    if (!result) {
        fail_propagated();
    } else if (!name) {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "an output's name is NULL");
    } else if (!result->is_result) {
        fail(GPUC_ERROR_INVALID_ARGUMENT,
             "this tensor has no output '%s', as it is not the handle that a call returned", name);
    } else if (result->outputs) {
        int index = outputs_find(result->outputs->source->parsed, name);
        return index < 0 ? NULL : tensor_share(&result->outputs->tensors[index]);
    } else if (strcmp(name, "result") == 0) {
        return tensor_share(result);
    } else {
        fail(GPUC_ERROR_INVALID_ARGUMENT, "the call has no output named '%s', only 'result', as its kernel has no map",
             name);
    }
    return NULL;
}
