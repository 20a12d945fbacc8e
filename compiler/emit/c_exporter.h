// What the files that export C share. The text that is the same in every exported file is in compiler/standalone/.
#ifndef COMPILER_EMIT_C_EXPORTER_H
#define COMPILER_EMIT_C_EXPORTER_H

#include "compiler/emit/c_export.h"
#include "compiler/emit/c_writer.h"

// A parameter of the exported function.
typedef struct exported_parameter {
    const char *name, *identifier; // as the kernel knows it, and in C
    gpuc_dtype dtype;
    gpuc_shape shape;
    bool is_number, is_read, is_written;
    bool is_guarded; // a number for some of whose values the plan is not right

    int input;              // or -1
    const ir_array *result; // or NULL
    int first_slot, slot_count;
    const void *sample; // its elements in the call that was given, or NULL
} exported_parameter;

typedef struct exporter {
    c_writer writer; // for the host's values, which it collects as the numbers of a launch
    ir_program *program;
    compile_job *job;
    const char *name; // of the function
    LIST(exported_parameter) parameters;
    emitted_launch *launches;
    c_function *functions; // for each launch
    bool *can_change;      // by host id, whether it depends on a parameter
} exporter;

// c_export.c
const char *export_join(compile_job *job, const char *list, const char *separator, const char *item);
const char *export_string(compile_job *job, const char *string); // as a literal
const char *export_type(const exported_parameter *parameter);    // of an element, in standard C
const char *export_prototype(const exporter *self);

// c_export_call.c
void export_find_parameters(exporter *self, const kernel_source *source, const kernel_call *call,
                            const void *const *samples);

// c_export_host.c: the table of sites and the function itself. It notes which parameters are guarded.
const char *export_function(exporter *self, const kernel_call *call);

// c_export_main.c
const char *export_main(exporter *self);

#endif
