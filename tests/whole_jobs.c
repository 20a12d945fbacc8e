#include "tests/whole_jobs.h"

#include "runtime/context.h"
#include "tests/onnx_writer.h"
#include "tests/paths.h"

#include <string.h>

#define FLOATS(self, shape, ...) gpuc_from_host((self)->context, GPUC_F32, (shape), (float[]){__VA_ARGS__})
#define HOLDS(tensor, ...) holds((tensor), (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__})))
#define OK(status) ((status) == GPUC_OK)

static bool is_right(bool condition, const char *what) {
    return condition || OK(fail(GPUC_ERROR_ASSERTION, "%s is wrong", what));
}

static bool holds(gpuc_tensor *tensor, const double *expected, size_t count) {
    double actual[16];
    if (!OK(gpuc_read(tensor, GPUC_F64, actual, COUNT_OF(actual))))
        return false;
    bool is_same = gpuc_tensor_count(tensor) == count;
    for (size_t i = 0; i < count && is_same; i++)
        is_same = actual[i] == expected[i];
    return is_right(is_same, "a tensor");
}

// It frees the string.
static bool mentions(char *string, const char *fragment) {
    bool has_it = string && is_right(strstr(string, fragment), "a text");
    gpuc_free(string);
    return has_it;
}

// ---- Devices and kernels

// A fault must not make the list shorter than it was the first time.
static bool list_devices(workspace *self) {
    gpuc_device_info **devices = gpuc_list_devices();
    size_t count = 0;
    while (devices && devices[count])
        count++;
    self->device_count = self->device_count ? self->device_count : count;
    bool is_done = devices && is_right(count > 0 && count == self->device_count, "the number of devices");
    gpuc_free(devices);
    return is_done;
}

static void ignore_text(const char *printed, void *state) {
    (void)printed, (void)state;
}

// It has a constant, an assertion, a print, a destination that overlaps an input, and a profile.
static bool call_a_kernel(workspace *self) {
    static const char source[] = "float pick(float x[n], bool on[n]) shape(n) {\n"
                                 "    assert(x[this.thread.x] > 0, \"not positive\");\n"
                                 "    printf(\"%d\", this.thread.x);\n"
                                 "    return on[this.thread.x] ? x[n - 1 - this.thread.x] * this.constants.c[0] : 1;\n"
                                 "}";
    gpuc_context *context = self->context;
    self->kernel = self->kernel ? self->kernel : gpuc_create_kernel(context, source);
    gpuc_tensor *x = FLOATS(self, GPUC_SHAPE(3), 1, 2, 3);
    gpuc_tensor *on = gpuc_from_host(context, GPUC_BOOL, GPUC_SHAPE(3), (bool[]){true, false, true});
    gpuc_value arguments[] = {GPUC_VALUE(x), GPUC_VALUE(on)};
    const gpuc_call_options *into_x =
        GPUC_OPTIONS(gpuc_call_options, .destinations = arguments, .destination_count = 1);
    return OK(gpuc_set_constant(self->kernel, "c", FLOATS(self, GPUC_SHAPE(1), 10))) &&
           OK(gpuc_set_print_handler(context, ignore_text, NULL)) && OK(gpuc_set_profiling(context, true)) &&
           HOLDS(gpuc_invoke(self->kernel, arguments, 2, into_x), 30, 1, 10) &&
           mentions(gpuc_format_profile(context), "pick") &&
           OK(gpuc_save_trace(context, path_in(self->folder, "trace.json").chars)) &&
           OK(gpuc_set_profiling(context, false));
}

static bool emits(gpuc_kernel *kernel, gpuc_tensor *x) {
    bool is_cpu = gpuc_device(gpuc_tensor_context(x))->kind == GPUC_DEVICE_CPU;
    gpuc_code_format format = is_cpu ? GPUC_CODE_C : GPUC_CODE_SPIRV_ASM;
    gpuc_code **pieces = gpuc_emit(kernel, (gpuc_value[]){GPUC_VALUE(x)}, 1, NULL, format);
    bool is_done = pieces && is_right(strstr(pieces[0]->data, "main"), "the code");
    gpuc_free(pieces);
    return is_done;
}

// The GPU.js form, with a helper whose value is an output too.
static bool call_a_script(workspace *self) {
    const gpuc_kernel_options *options =
        GPUC_OPTIONS(gpuc_kernel_options, .functions = "function twice(a) { return 2 * a; }", .map = "twice");
    if (!self->kernel)
        self->kernel =
            gpuc_create_kernel_with(self->context, "function (x) { return twice(x[this.thread.x]) + 1; }", options);
    gpuc_tensor *x = FLOATS(self, GPUC_SHAPE(2), 1, 2);
    gpuc_tensor *result = OK(gpuc_set_output(self->kernel, 2)) ? gpuc_call(self->kernel, x) : NULL;
    return HOLDS(result, 3, 5) && HOLDS(gpuc_named_output(result, "twice"), 2, 4) && emits(self->kernel, x);
}

static int list_one_tuning(const device *self, target candidates[DEVICE_MAX_TUNINGS]) {
    candidates[0] = self->target;
    candidates[0].max_workgroup_size = candidates[0].workgroup_size /= 2;
    candidates[0].lanes = (candidates[0].lanes + 1) / 2;
    return 1;
}

// One rival takes the autotuner down every path, for a small part of the compiling.
static bool tune_a_kernel(workspace *self) {
    static const char source[] = "void count(float x[m][n], out float totals[m]) shape(m) {\n"
                                 "    float total = 0;\n"
                                 "    for (int i = 0; i < n; i++) total += x[this.thread.x][i] + 1;\n"
                                 "    totals[this.thread.x] += total;\n"
                                 "}";
    device *owner = self->context->device;
    const device_operations *usual = owner->operations;
    device_operations brief = *usual;
    brief.list_tunings = list_one_tuning;
    owner->operations = &brief;
    self->kernel = self->kernel ? self->kernel : gpuc_create_kernel(self->context, source);
    gpuc_tensor *x = gpuc_zeros(self->context, GPUC_F32, GPUC_SHAPE(300, 256));
    gpuc_tensor *totals = gpuc_zeros(self->context, GPUC_F32, GPUC_SHAPE(300));
    gpuc_tensor *y = OK(gpuc_set_schedule(self->kernel, "tune")) ? gpuc_call(self->kernel, x, totals) : NULL;
    owner->operations = usual;
    return HOLDS(gpuc_view(y, GPUC_SHAPE(2), NULL, 298), 256, 256);
}

// ---- Operators and graphs

// These have several operands, several results, or a wait in the middle. The pool's second buffer is a mapping on
// `cpu`.
static bool call_operators(workspace *self) {
    gpuc_memory_pool *pool = gpuc_create_memory_pool(self->context, 0);
    gpuc_tensor *x = OK(gpuc_use_memory_pool(pool)) ? FLOATS(self, GPUC_SHAPE(2, 2), 1, 2, 3, 4) : NULL;
    gpuc_release(gpuc_clone(x));
    gpuc_tensor *large = gpuc_zeros(self->context, GPUC_U8, GPUC_SHAPE(1 << 20));
    gpuc_tensor *product = gpuc_matmul(x, x, GPUC_NONE, NULL);
    gpuc_tensor *places = NULL;
    bool is_done = large && HOLDS(product, 7, 10, 15, 22) &&
                   HOLDS(gpuc_topk(product, 1, 1, &places, GPUC_TOPK(.index_type = GPUC_I32)), 10, 22) &&
                   HOLDS(places, 1, 1) &&
                   HOLDS(gpuc_concat((gpuc_tensor *[]){x, product}, 2, 0), 1, 2, 3, 4, 7, 10, 15, 22);
    gpuc_destroy_memory_pool(pool);
    return is_done;
}

static gpuc_graph *trace_two_kernels(workspace *self) {
    gpuc_graph *graph = gpuc_trace_begin(self->context);
    gpuc_tensor *x = gpuc_graph_input(graph, "x", GPUC_F32, GPUC_SHAPE(2));
    gpuc_graph_output(graph, "y", gpuc_relu(gpuc_neg(x)));
    if (OK(gpuc_graph_compile(graph, GPUC_OPTIONS(gpuc_graph_options, .no_fusion = true))))
        return graph;
    gpuc_destroy_graph(graph);
    return NULL;
}

// The least that is compiled on worker threads.
static bool run_a_graph(workspace *self) {
    self->graph = self->graph ? self->graph : trace_two_kernels(self);
    return OK(gpuc_run(self->graph, FLOATS(self, GPUC_SHAPE(2), -1, 2))) &&
           HOLDS(gpuc_graph_result(self->graph, "y"), 1, 0) && mentions(gpuc_graph_to_string(self->graph), "relu");
}

// A call that is folded, two that are fused, and state.
static gpuc_status build_step(gpuc_graph *graph, gpuc_tensor *const *inputs, size_t count, void *state) {
    (void)count;
    const workspace *self = state;
    gpuc_trace_pause(self->context);
    gpuc_tensor *latest = gpuc_zeros(self->context, GPUC_F32, GPUC_SHAPE(2));
    gpuc_trace_resume(self->context);
    gpuc_tensor *y = gpuc_relu(gpuc_add(inputs[0], gpuc_neg(FLOATS(self, GPUC_SHAPE(2), 1, 5))));
    gpuc_status status = gpuc_copy(y, gpuc_graph_state(graph, latest));
    return OK(status) ? gpuc_graph_output(graph, "y", latest) : status;
}

static bool run_a_function(workspace *self) {
    self->function = self->function ? self->function : gpuc_create_function(self->context, build_step, self, NULL);
    gpuc_value x = GPUC_VALUE(FLOATS(self, GPUC_SHAPE(2), 3, 4));
    gpuc_graph *graph = gpuc_function_run(self->function, &x, 1, NULL);
    return HOLDS(gpuc_graph_result(graph, "y"), 2, 0) && mentions(gpuc_graph_to_dot(graph), "digraph");
}

static gpuc_graph *build_network(workspace *self) {
    gpuc_network *network = gpuc_create_network(self->context);
    gpuc_layer *x = gpuc_network_add_input(network, "x", GPUC_F32, GPUC_SHAPE(1, 2));
    x = gpuc_network_add_fully_connected(network, NULL, x, FLOATS(self, GPUC_SHAPE(2, 2), 1, 2, 3, -4), GPUC_NONE);
    x = gpuc_network_add_activation(network, "y", x, GPUC_ACTIVATION_RELU);
    bool is_ready = gpuc_layer_shape(x).rank == 2 && OK(gpuc_network_mark_output(network, x));
    gpuc_graph *graph = is_ready ? gpuc_network_build(network, NULL) : NULL;
    gpuc_destroy_network(network);
    return graph;
}

static bool run_a_network(workspace *self) {
    self->graph = self->graph ? self->graph : build_network(self);
    return OK(gpuc_run(self->graph, FLOATS(self, GPUC_SHAPE(1, 2), 1, 2))) &&
           HOLDS(gpuc_graph_result(self->graph, "y"), 5, 0);
}

// ---- ONNX

// It has a function, shape arithmetic, weights in another file, and a branch on data that makes several stages:
// y = x < 0 ? Size(w) : x * w[1]
static piece branching_model(void) {
    piece count = function("my:Count a -> b", FUNCTION_NODE(node_fields("Size a -> b")));
    piece location = external_entry("location", "weights");
    piece weights = message_field(5, JOIN(tensor_header("w", FLOAT, "2"), number_field(14, 1), location));
    piece counted = GRAPH(NODE("my:Count w -> n"), NODE_WITH("Cast n -> m", int_attribute("to", FLOAT)), output("m"));
    piece scaled = GRAPH(NODE("Gather w one -> v"), NODE("Mul x v -> p"), output("p"));
    return JOIN(count, model_of(GRAPH(input("x", FLOAT, ""), weights, INT_CONSTANT("one", "", 1),
                                      FLOAT_CONSTANT("zero", "", 0), NODE("Less x zero -> c"),
                                      NODE_WITH("If c -> y", graph_attribute("then_branch", counted),
                                                graph_attribute("else_branch", scaled)),
                                      output("y"))));
}

static gpuc_tensor *infer(const workspace *self, float x) {
    gpuc_value given = GPUC_VALUE(FLOATS(self, GPUC_SHAPE(), x));
    return OK(gpuc_onnx_run(self->model, &given, 1)) ? gpuc_onnx_result(self->model, "y") : NULL;
}

static bool run_a_model(workspace *self) {
    self->model =
        self->model ? self->model : gpuc_load_onnx(self->context, path_in(self->folder, "model.onnx").chars, NULL);
    return HOLDS(infer(self, 3), 15) && HOLDS(infer(self, -1), 2);
}

// ---- Files

static gpuc_tensor *through_npy(const workspace *self, gpuc_tensor *x) {
    joined_path path = path_in(self->folder, "x.npy");
    return OK(gpuc_save_npy(x, path.chars)) ? gpuc_load_npy(self->context, path.chars) : NULL;
}

static gpuc_tensor *through_safetensors(const workspace *self, gpuc_tensor *x) {
    joined_path path = path_in(self->folder, "x.safetensors");
    bool is_saved = OK(gpuc_set_tensor_name(x, "x")) && OK(gpuc_set_tensor_format(x, "N")) &&
                    OK(gpuc_save_safetensors(&x, 1, path.chars));
    gpuc_safetensors *stored = is_saved ? gpuc_open_safetensors(path.chars) : NULL;
    gpuc_tensor *loaded = gpuc_load_tensor(self->context, stored, "x");
    gpuc_close_safetensors(stored);
    return loaded;
}

static bool save_and_load_tensors(workspace *self) {
    static float numbers[] = {4, 5};
    gpuc_tensor *x = gpuc_placeholder(self->context, GPUC_F32, GPUC_SHAPE(2));
    return OK(gpuc_allocate(x, NULL)) &&
           OK(gpuc_copy(gpuc_wrap_host(self->context, GPUC_F32, GPUC_SHAPE(2), numbers, NULL), x)) &&
           mentions(gpuc_tensor_to_string(gpuc_clone(through_safetensors(self, through_npy(self, x)))), "[4, 5]");
}

// With 127 the largest, the codes are the numbers themselves.
static bool save_and_load_quantized(workspace *self) {
    gpuc_tensor *packed = gpuc_quantize(FLOATS(self, GPUC_SHAPE(2), 127, -3), GPUC_QUANT_INT8, 0, 0);
    return HOLDS(gpuc_dequantize(through_safetensors(self, packed), GPUC_F32), 127, -3);
}

static bool save_and_load_an_image(workspace *self) {
    joined_path path = path_in(self->folder, "copy.png");
    gpuc_tensor *original = gpuc_load_image(self->context, "tests/images/cmyk.jpg");
    return OK(gpuc_save_png(original, path.chars)) &&
           gpuc_allclose(gpuc_load_image(self->context, path.chars), original, 0, 0, NULL);
}

static bool survives_tokens(const gpuc_tokenizer *tokenizer) {
    const char *original = "It's 12 o'clock<mask>\xE4\xB8\x96";
    size_t count;
    int32_t *ids = gpuc_tokenize(tokenizer, original, strlen(original), NULL, &count);
    bool is_done = ids && mentions(gpuc_detokenize(tokenizer, ids, count, NULL, NULL), original);
    gpuc_free(ids);
    return is_done;
}

static bool tokenize(workspace *self) {
    self->tokenizer = self->tokenizer ? self->tokenizer : gpuc_open_tokenizer("tests/tokenizer/byte_level.json");
    gpuc_tokenizer *other =
        survives_tokens(self->tokenizer) ? gpuc_open_tokenizer("tests/tokenizer/metaspace.json") : NULL;
    bool is_done = survives_tokens(other);
    gpuc_close_tokenizer(other);
    return is_done;
}

// ---- The jobs

const whole_job listing_job = {"listing", list_devices};
const whole_job kernel_job = {"kernel", call_a_kernel};
const whole_job script_job = {"script", call_a_script};
const whole_job tuning_job = {"tuning", tune_a_kernel};
const whole_job operators_job = {"operators", call_operators};
const whole_job graph_job = {"graph", run_a_graph};
const whole_job function_job = {"function", run_a_function};
const whole_job network_job = {"network", run_a_network};
const whole_job onnx_job = {"ONNX", run_a_model};
const whole_job tensor_files_job = {"tensor files", save_and_load_tensors};
const whole_job quantized_job = {"quantized", save_and_load_quantized};
const whole_job image_job = {"image", save_and_load_an_image};
const whole_job tokenizer_job = {"tokenizer", tokenize};

const whole_job *const whole_jobs[] = {&listing_job,   &kernel_job,   &script_job,    &tuning_job, &operators_job,
                                       &graph_job,     &function_job, &network_job,   &onnx_job,   &tensor_files_job,
                                       &quantized_job, &image_job,    &tokenizer_job, NULL};

const char *prepare_job_folder(void) {
    piece model = branching_model();
    test_file("model.onnx", model.bytes, model.size);
    test_file("weights", (float[]){4, 5}, 2 * sizeof(float));
    return test_path(".");
}

gpuc_status run_whole_job(const whole_job *job, workspace *self) {
    gpuc_scope scope = gpuc_scope_begin(self->context);
    gpuc_status status = self->context && job->run(self) ? GPUC_OK : fail_propagated();
    gpuc_scope_end(scope);
    return status;
}

void clear_workspace(workspace *self) {
    gpuc_destroy_kernel(self->kernel);
    gpuc_destroy_function(self->function);
    gpuc_destroy_graph(self->graph);
    gpuc_destroy_onnx(self->model);
    gpuc_close_tokenizer(self->tokenizer);
    *self = (workspace){.folder = self->folder, .context = self->context, .device_count = self->device_count};
}
