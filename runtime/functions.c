#include "runtime/functions.h"

#include "runtime/context.h"
#include "support/memory.h"

#include <string.h>

// One allocation holds the struct and both of its strings.
static source_text *copy_source(const source_text *given) {
    size_t text_size = strlen(given->text) + 1;
    size_t file_size = strlen(given->file) + 1;
    source_text *copy = memory_allocate(1, sizeof *copy + text_size + file_size);
    if (!copy)
        return NULL;
    char *strings = (char *)(copy + 1);
    copy->text = memcpy(strings, given->text, text_size);
    copy->file = memcpy(strings + text_size, given->file, file_size);
    copy->is_native = given->is_native;
    return copy;
}

// A source that is added again hides all of its earlier copy, which therefore goes.
static void remove_copy(added_functions *functions, const source_text *given) {
    for (source_text *newer = functions->newest; newer->next; newer = (source_text *)newer->next) {
        source_text *older = (source_text *)newer->next;
        if (older->is_native == given->is_native && strcmp(older->text, given->text) == 0) {
            functions->bytes -= strlen(older->text);
            newer->next = older->next;
            memory_free(older);
            return;
        }
    }
}

static gpuc_status add(gpuc_context *context, const source_text *given) {
    if (!context)
        return fail_propagated();
    if (!given->text)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "the source of the functions to add is NULL");
    gpuc_status status = compiler_check_helpers(context->compiler, given, &context->device->target);
    if (status != GPUC_OK)
        return status;
    added_functions *functions = &context->functions;
    size_t bytes = functions->bytes + strlen(given->text);
    if (bytes > MAX_ADDED_BYTES)
        return fail(GPUC_ERROR_COMPILE, "with %s, the functions added to this context pass the limit of %d bytes",
                    given->file, MAX_ADDED_BYTES);
    source_text *added = copy_source(given);
    if (!added)
        return GPUC_ERROR_OUT_OF_MEMORY;
    added->next = functions->newest;
    *functions = (added_functions){added, bytes};
    remove_copy(functions, given);
    return GPUC_OK;
}

gpuc_status gpuc_add_functions(gpuc_context *context, const char *source, const char *file) {
    return add(context, &(source_text){.file = file ? file : "<functions>", .text = source});
}

gpuc_status gpuc_add_native_functions(gpuc_context *context, const char *glsl, const char *file) {
    return add(context, &(source_text){.file = file ? file : "<native functions>", .text = glsl, .is_native = true});
}

void functions_close(added_functions *functions) {
    while (functions->newest) {
        source_text *closed = functions->newest;
        functions->newest = (source_text *)closed->next;
        memory_free(closed);
    }
}
