// A model's beginning and end.
#include "stdlib/onnx/loader.h"

#include <inttypes.h>

enum {
    MAX_UNSUPPORTED = 256,
    LONGEST_PHRASE = 200,
};

// Bounds what a small file can cost by inlining long names many times.
#define MAX_STRUCTURE_BYTES ((size_t)1 << 29)

// ---- For the files that load

void *loader_allocate(onnx_loader *loader, size_t count, size_t size) {
    if (loader->model->memory.total <= MAX_STRUCTURE_BYTES)
        return arena_allocate(&loader->model->memory, count, size);
    fail(GPUC_ERROR_UNSUPPORTED, "the model's nodes and names take more than %zu MiB", MAX_STRUCTURE_BYTES >> 20);
    return NULL;
}

const char *loader_copy(onnx_loader *loader, const char *string) {
    size_t size = strlen(string) + 1;
    char *copy = loader_allocate(loader, size, 1);
    return copy ? memcpy(copy, string, size) : NULL;
}

bool loader_lacks(onnx_loader *loader, const char *format, ...) {
    gpuc_onnx *model = loader->model;
    char phrase[LONGEST_PHRASE];
    va_list arguments;
    va_start(arguments, format);
    format_portably(phrase, sizeof phrase, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < model->unsupported_count; i++)
        if (model->unsupported_count == MAX_UNSUPPORTED || strcmp(model->unsupported[i], phrase) == 0)
            return true;
    if (!model->unsupported && !(model->unsupported = loader_allocate(loader, MAX_UNSUPPORTED, sizeof(char *))))
        return false;
    const char *copy = loader_copy(loader, model->unsupported_count + 1 < MAX_UNSUPPORTED ? phrase : "and more");
    if (copy)
        model->unsupported[model->unsupported_count++] = copy;
    return copy != NULL;
}

bool loader_lacks_type(onnx_loader *loader, int64_t number) {
    return onnx_type_name(number) ? loader_lacks(loader, "the type %s", onnx_type_name(number))
                                  : loader_lacks(loader, "the type numbered %" PRId64, number);
}

// ---- Loading

static bool check_support(const gpuc_onnx *model) {
    if (model->unsupported_count == 0 || model->is_description)
        return true;
    text list = {0};
    for (size_t i = 0; i < model->unsupported_count; i++)
        text_format(&list, "%s%s", i > 0 ? "; " : "", model->unsupported[i]);
    if (!list.failed)
        fail(GPUC_ERROR_UNSUPPORTED, "it needs what gpuc does not support: %s", text_string(&list));
    text_free(&list);
    return false;
}

static bool name_producer(onnx_loader *loader) {
    const Wire__Model *source = loader->source;
    text name = {0};
    text_format(&name, "%s%s%s", source->producer_name, *source->producer_version ? " " : "", source->producer_version);
    loader->model->info.producer = name.failed ? NULL : loader_copy(loader, text_string(&name));
    text_free(&name);
    return loader->model->info.producer != NULL;
}

static bool read_model(gpuc_onnx *model, file_piece file, const char *path, const gpuc_onnx_options *options) {
    onnx_loader loader = {
        .model = model, .options = options, .files = {.model_path = path, .root = options->data_root}};
    gpuc_scope scope = gpuc_scope_begin(model->context);
    loader.source = wire_unpack(&wire__model__descriptor, file.bytes, file.size, &loader.scratch);
    bool is_read = loader.source && onnx_build(&loader) && name_producer(&loader) && check_support(model) &&
                   (model->results = loader_allocate(&loader, model->main->outputs.count, sizeof *model->results));
    gpuc_scope_end(scope);
    external_close(&loader.files);
    arena_free(&loader.scratch);
    return is_read ||
           REJECT(gpuc_last_error()->code, "cannot load %s: %s", path ? path : "the model", gpuc_last_error()->message);
}

static bool check_operators(const gpuc_onnx_options *options) {
    if (options->operator_count > 0 && !options->operators)
        return REJECT(GPUC_ERROR_INVALID_ARGUMENT, "the list of %zu custom operators is NULL", options->operator_count);
    for (size_t i = 0; i < options->operator_count; i++) {
        if (!options->operators[i].kernel)
            return fail_propagated() == GPUC_OK;
        if (!options->operators[i].name)
            return REJECT(GPUC_ERROR_INVALID_ARGUMENT, "custom operator %zu has no name", i);
    }
    return true;
}

static void destroy_resident(resident *self) {
    gpuc_destroy_onnx((gpuc_onnx *)self);
}

static gpuc_onnx *load(gpuc_context *context, file_piece file, const char *path, const gpuc_onnx_options *given) {
    gpuc_onnx_options options;
    gpuc_graph_options graph_options;
    if (read_options("gpuc_onnx_options", given, &options, sizeof options) != GPUC_OK ||
        read_options("gpuc_graph_options", options.graph, &graph_options, sizeof graph_options) != GPUC_OK ||
        !check_operators(&options))
        return NULL;
    gpuc_onnx *model = memory_allocate(1, sizeof *model);
    if (!model)
        return NULL;
    graph_options.size = sizeof graph_options;
    *model = (gpuc_onnx){.resident.destroy = destroy_resident,
                         .context = context,
                         .is_description = options.describe_only,
                         .is_eager = options.eager,
                         .graph_options = graph_options};
    library_adopt(context, &model->resident);
    if (read_model(model, file, path, &options))
        return model;
    gpuc_destroy_onnx(model);
    return NULL;
}

gpuc_onnx *gpuc_load_onnx(gpuc_context *context, const char *path, const gpuc_onnx_options *options) {
    file_view view = {0};
    gpuc_onnx *model = NULL;
    if (!context)
        fail_propagated();
    else if (!path)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_load_onnx: the path is NULL");
    else if (file_view_open(path, &view) == GPUC_OK)
        model = load(context, (file_piece){view.bytes, view.size}, path, options);
    file_view_close(&view);
    return model;
}

gpuc_onnx *gpuc_parse_onnx(gpuc_context *context, const void *bytes, size_t size, const gpuc_onnx_options *options) {
    if (!context)
        fail_propagated();
    else if (!bytes && size > 0)
        fail(GPUC_ERROR_INVALID_ARGUMENT, "gpuc_parse_onnx: the bytes are NULL");
    else
        return load(context, (file_piece){bytes, size}, NULL, options);
    return NULL;
}

void gpuc_destroy_onnx(gpuc_onnx *model) {
    if (!model)
        return;
    resident_leave(&model->resident);
    onnx_clear_results(model);
    onnx_destroy_stages(model);
    for (const onnx_graph *graph = model->graphs; graph; graph = graph->next)
        for (onnx_slot *slot = graph->slots; slot; slot = slot->next)
            onnx_value_clear(&slot->constant);
    arena_free(&model->memory);
    memory_free(model);
}

// ---- Describing

const char *gpuc_onnx_unsupported(const gpuc_onnx *model, size_t index) {
    return model && index < model->unsupported_count ? model->unsupported[index] : NULL;
}

const gpuc_onnx_info *gpuc_get_onnx_info(const gpuc_onnx *model) {
    if (!model)
        fail_propagated();
    return model ? &model->info : NULL;
}
