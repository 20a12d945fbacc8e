// A kernel: a parsed source, its settings and its variants.
#ifndef RUNTIME_KERNEL_H
#define RUNTIME_KERNEL_H

#include "runtime/specialise.h"

struct gpuc_kernel {
    gpuc_context *context;
    gpuc_kernel *next, **link; // in one of the context's lists; `link` is what points to this kernel
    const char *embedded;      // the static source of a library kernel
    shared_source *source;
    variant_family *families;
    uint64_t family_key; // of the next call; see library_for_layer()

    uint16_t passes_off;
    bool checks, has_output, is_tuned;
    gpuc_dtype result_type;
    uint32_t loop_limit;
    gpuc_shape output;
    struct kernel_constant {
        bool is_set;
        gpuc_value value; // a tensor is the kernel's own handle, or NULL if a failure flowed into it
    } constants[];        // those that the source reads
};

// Which of the kernel's constants has this name, or -1 if it reads none that does.
int kernel_find_constant(const gpuc_kernel *kernel, const char *name);

// Checks an argument or a constant, which `role` and `name` describe.
gpuc_status kernel_check_value(const gpuc_kernel *kernel, gpuc_value value, const char *role, const char *name);

// GPUC_DTYPE_AUTO always passes.
gpuc_status kernel_check_result_type(const gpuc_kernel *kernel, gpuc_dtype dtype);

#endif
