#include "tests/random/devices.h"

#include "support/dtype.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A place that is here twice is chosen twice as often.
static const struct {
    const char *name, *device, *variable, *settings;
} places[PLACE_COUNT] = {
    {"cpu", "cpu", "GPUC_CPU", NULL},
    {"cpu", "cpu", "GPUC_CPU", NULL},
    {"cpu", "cpu", "GPUC_CPU", NULL},
    {"cpu, portable", "cpu", "GPUC_CPU", "portable"},
    {"vulkan", "vulkan", "GPUC_VULKAN", NULL},
    {"vulkan, gpu-schedules", "vulkan", "GPUC_VULKAN", "gpu-schedules"},
    {"vulkan, gpu-schedules", "vulkan", "GPUC_VULKAN", "gpu-schedules"},
    {"vulkan, gpu-schedules,small-limits", "vulkan", "GPUC_VULKAN", "gpu-schedules,small-limits"},
};

enum {
    QUANTISED_GROUP = 32,
    MOAT = 64, // zeros after an out array or a destination, where a store past its end would show
};

static gpuc_context *contexts[PLACE_COUNT];

// ---- Places

const char *place_name(int place) {
    return places[place].name;
}

bool place_is_wanted(int place) {
    const char *wanted = getenv("GPUC_DEVICE");
    return !wanted || !*wanted || strncmp(wanted, places[place].device, strlen(places[place].device)) == 0;
}

// The place's settings go after the user's.
static gpuc_context *open_place(int place) {
    const char *variable = places[place].variable, *given = getenv(variable), *named = getenv("GPUC_DEVICE");
    text before = {0}, both = {0};
    text_add(&before, given ? given : "");
    text_format(&both, "%s%s%s", text_string(&before), before.length ? "," : "", places[place].settings);
    if (places[place].settings)
        setenv(variable, text_string(&both), 1);
    const char *device = named && *named ? named : places[place].device;
    gpuc_context *context = gpuc_open_with(&(gpuc_context_options){sizeof(gpuc_context_options), device, ""});
    setenv(variable, text_string(&before), 1);
    text_free(&before);
    text_free(&both);
    return context;
}

static gpuc_context *context_at(int place) {
    while (place > 0 && strcmp(places[place - 1].name, places[place].name) == 0)
        place--;
    if (!contexts[place])
        contexts[place] = open_place(place);
    return contexts[place];
}

void close_places(void) {
    for (int i = 0; i < PLACE_COUNT; i++)
        gpuc_close(contexts[i]);
}

int subgroup_size_of(const specimen *self) {
    static const char probe[] = "void probe(out int size[]) shape(1) workgroup(32) { size[0] = this.subgroup.size; }";
    static int widest[PLACE_COUNT];
    if (self->workgroup_size && !widest[self->place]) {
        gpuc_context *context = context_at(self->place);
        gpuc_scope scope = gpuc_scope_begin(context);
        gpuc_kernel *kernel = gpuc_create_kernel(context, probe);
        widest[self->place] = 1;
        gpuc_read(gpuc_call(kernel, gpuc_zeros(context, GPUC_I32, GPUC_SHAPE(1))), GPUC_I32, &widest[self->place], 1);
        gpuc_destroy_kernel(kernel);
        gpuc_scope_end(scope);
    }
    int divisor = self->workgroup_size & -self->workgroup_size;
    return divisor < widest[self->place] ? divisor : widest[self->place];
}

// ---- Arguments

// Every other group has a scale of one half.
static gpuc_tensor *quantised_storage(gpuc_context *context, const input *array, int64_t count) {
    int64_t groups = (count + QUANTISED_GROUP - 1) / QUANTISED_GROUP;
    int8_t *codes = needed(malloc((size_t)count));
    float *scales = needed(malloc((size_t)groups * sizeof(float)));
    for (int64_t i = 0; i < count; i++) {
        int factor = 1 + (int)(i / QUANTISED_GROUP % 2);
        codes[i] = (int8_t)(factor * (int)stored_element(array, i));
        scales[i / QUANTISED_GROUP] = 1.0F / (float)factor;
    }
    gpuc_tensor *storage = gpuc_from_quantized(gpuc_from_host(context, GPUC_U8, GPUC_SHAPE(count), codes),
                                               gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(groups), scales),
                                               GPUC_SHAPE(count), GPUC_QUANT_INT8, QUANTISED_GROUP, 0);
    free(codes);
    free(scales);
    return storage;
}

static gpuc_tensor *plain_storage(gpuc_context *context, const input *array, int64_t count) {
    size_t size = (size_t)dtypes[array->stored_as].size;
    char *bytes = needed(malloc((size_t)count * size));
    for (int64_t i = 0; i < count; i++)
        element_convert(&(float){stored_element(array, i)}, GPUC_F32, bytes + (size_t)i * size, array->stored_as);
    gpuc_tensor *storage = gpuc_from_host(context, array->stored_as, GPUC_SHAPE(count), bytes);
    free(bytes);
    return storage;
}

static gpuc_tensor *moated_output(gpuc_context *context, const specimen *self, int call, int number) {
    gpuc_shape shape = GPUC_SHAPE((int64_t)threads_in(self, call) + MOAT);
    gpuc_tensor *storage = gpuc_zeros(context, output_dtype(self, number), shape);
    return gpuc_view(storage, shape_in(self, call), NULL, 0);
}

typedef struct arguments {
    gpuc_value values[MOST_INPUTS + EXTENT_COUNT + MOST_PROGRAMS], destinations[MOST_PROGRAMS];
    size_t count, destination_count;
} arguments;

static arguments arguments_for(gpuc_context *context, const specimen *self, int call) {
    arguments made = {0};
    for (int i = 0; i < self->input_count; i++) {
        if (!uses_input(self, i))
            continue;
        const input *array = &self->inputs[i];
        view seen = view_in(self, call, array);
        gpuc_tensor *storage = (array->is_quantised ? quantised_storage : plain_storage)(context, array, seen.stored);
        made.values[made.count++] = gpuc_tensor_value(gpuc_view(storage, seen.shape, seen.strides, seen.offset));
    }
    for (int i = 0; i < EXTENT_COUNT; i++)
        made.values[made.count++] = gpuc_int_value(extent_in(self, call, (extent)i));
    for (int i = 0; i < self->program_count; i++) {
        if (self->delivery != RETURNED)
            made.values[made.count++] = gpuc_tensor_value(moated_output(context, self, call, i));
        else if (self->has_destinations)
            made.destinations[made.destination_count++] = gpuc_tensor_value(moated_output(context, self, call, i));
    }
    return made;
}

static gpuc_call_options options_for(const arguments *given) {
    return (gpuc_call_options){.size = sizeof(gpuc_call_options),
                               .destinations = given->destinations,
                               .destination_count = given->destination_count};
}

// ---- Calls

static gpuc_kernel *kernel_for(gpuc_context *context, const specimen *self) {
    text source = {0}, map = {0};
    print_kernel(self, &source);
    for (int i = 1; i < self->program_count && self->delivery == RETURNED; i++)
        text_format(&map, "%sp%d", i > 1 ? "," : "", i);
    gpuc_kernel *kernel = gpuc_create_kernel_with(
        context, text_string(&source), &(gpuc_kernel_options){.size = sizeof(gpuc_kernel_options), .map = map.data});
    gpuc_set_schedule(kernel, self->schedule);
    gpuc_set_loop_limit(kernel, self->loop_limit);
    text_free(&source);
    text_free(&map);
    return kernel;
}

gpuc_status schedule_specimen(const specimen *self) {
    gpuc_context *context = context_at(self->place);
    gpuc_scope scope = gpuc_scope_begin(context);
    gpuc_kernel *kernel = kernel_for(context, self);
    arguments given = arguments_for(context, self, 0);
    gpuc_set_shape(kernel, shape_in(self, 0));
    gpuc_call_options options = options_for(&given);
    gpuc_code **plan = gpuc_emit(kernel, given.values, given.count, &options, GPUC_CODE_IR);
    gpuc_status status = plan ? GPUC_OK : gpuc_last_error()->code;
    gpuc_free(plan);
    gpuc_destroy_kernel(kernel);
    gpuc_scope_end(scope);
    return status;
}

static void keep_prints(const char *lines, void *state) {
    text_add(state, lines);
}

// Each thread prints a line for each program, with its number and its value.
static void read_prints(const specimen *self, const char *next, size_t threads, double *results) {
    size_t programs = (size_t)self->program_count;
    for (size_t line = 0; *next; line++) {
        char *end;
        size_t number = strtoul(next, &end, 10) % programs;
        results[number * threads + line / programs % threads] += strtod(end, &end);
        next = end + (*end != '\0');
    }
}

static gpuc_status read_output(const specimen *self, gpuc_tensor *output, size_t threads, double *results) {
    gpuc_status status = gpuc_read(output, GPUC_F64, results, threads);
    if (status != GPUC_OK || (self->delivery == RETURNED && !self->has_destinations))
        return status;
    double moat[MOAT];
    status = gpuc_read(gpuc_view(output, GPUC_SHAPE(MOAT), NULL, (int64_t)threads), GPUC_F64, moat, MOAT);
    for (int i = 0; i < MOAT && status == GPUC_OK; i++)
        if (moat[i] != 0)
            status = fail(GPUC_ERROR_INDEX_OUT_OF_RANGE, "the kernel stored past the end of an output");
    return status;
}

static gpuc_status run_call(gpuc_context *context, gpuc_kernel *kernel, const specimen *self, int call,
                            double *results) {
    size_t threads = threads_in(self, call);
    arguments given = arguments_for(context, self, call);
    text prints = {0};
    gpuc_set_print_handler(context, keep_prints, &prints);
    gpuc_set_shape(kernel, shape_in(self, call));
    gpuc_call_options options = options_for(&given);
    gpuc_tensor *result = gpuc_invoke(kernel, given.values, given.count, &options);
    gpuc_status status = result ? GPUC_OK : gpuc_last_error()->code;
    for (int i = 0; i < self->program_count && status == GPUC_OK; i++)
        status = read_output(self, gpuc_named_output(result, gpuc_output_name(kernel, i)), threads,
                             results + (size_t)i * threads);
    gpuc_set_print_handler(context, NULL, NULL);
    read_prints(self, text_string(&prints), threads, results);
    text_free(&prints);
    return status;
}

gpuc_status run_specimen(const specimen *self, double *results) {
    gpuc_context *context = context_at(self->place);
    gpuc_scope scope = gpuc_scope_begin(context);
    gpuc_kernel *kernel = kernel_for(context, self);
    gpuc_status status = GPUC_OK;
    for (int call = 0; call < self->call_count && status == GPUC_OK; call++) {
        status = run_call(context, kernel, self, call, results);
        results += threads_in(self, call) * (size_t)self->program_count;
    }
    gpuc_destroy_kernel(kernel);
    gpuc_scope_end(scope);
    return status;
}
