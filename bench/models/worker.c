// gpuc's side of `make bench-models`, which runs the code of classify and generate in a process of its own.
//
// It saves the logits for its input, and prints how long it took to get them from nothing. Then for each line that it
// reads it times one round. Each answer is a line of JSON.
#include "examples/models/resnet.h"
#include "examples/models/sampler.h"
#include "examples/models/transformer.h"

static const char usage[] = "usage: bench-models-worker classify FOLDER IMAGES.npy LOGITS.npy RUNS\n"
                            "       bench-models-worker generate FOLDER PROMPT.npy LOGITS.npy TOKENS stored|FORMAT\n"
                            "The line `profile` also prints the time of each kernel on standard error.\n";

typedef struct task {
    gpuc_context *gpu;
    const char *folder, *logits_path;
    gpuc_tensor *input;
    int steps;
    double start_ms;
} task;

static void answer(json_t *line, double milliseconds) {
    json_object_set_new(line, "seconds", json_real(milliseconds / 1e3));
    json_dumpf(line, stdout, 0);
    putchar('\n');
    fflush(stdout);
    json_decref(line);
}

static void answer_ready(const task *given, const float *logits, size_t count) {
    double milliseconds = now_ms() - given->start_ms;
    gpuc_tensor *saved = gpuc_from_host(given->gpu, GPUC_F32, GPUC_SHAPE(count), logits);
    require(gpuc_save_npy(saved, given->logits_path) == GPUC_OK);
    const gpuc_device_info *device = gpuc_device(given->gpu);
    answer(json_pack("{ss sb}", "device", device->name, "is_software", device->kind == GPUC_DEVICE_SOFTWARE),
           milliseconds);
}

// Waits until another round is asked for.
static bool next_round(gpuc_context *gpu) {
    static bool is_profiled;
    if (is_profiled) {
        char *profile = gpuc_format_profile(gpu);
        require(profile != NULL);
        fputs(profile, stderr);
        gpuc_free(profile);
    }
    char line[16];
    if (!fgets(line, sizeof line, stdin))
        return false;
    is_profiled = strcmp(line, "profile\n") == 0;
    require(gpuc_set_profiling(gpu, is_profiled) == GPUC_OK);
    return true;
}

static void classify(gpuc_graph *graph, gpuc_tensor *images, float *logits, size_t count) {
    require(gpuc_run(graph, images) == GPUC_OK &&
            gpuc_read(gpuc_graph_result(graph, "logits"), GPUC_F32, logits, count) == GPUC_OK);
}

static void time_classifying(const task *given) {
    checkpoint files = open_checkpoint(given->gpu, given->folder);
    gpuc_graph *graph = gpuc_trace_begin(given->gpu);
    gpuc_tensor *images = gpuc_graph_input(graph, "images", GPUC_F32, gpuc_tensor_shape(given->input));
    gpuc_graph_output(graph, "logits", resnet(&files, images));
    close_checkpoint(&files);
    require(gpuc_graph_compile(graph, NULL) == GPUC_OK);
    size_t count = gpuc_tensor_count(gpuc_graph_result(graph, "logits"));
    float *logits = allocate(count, sizeof(float));
    classify(graph, given->input, logits, count);
    answer_ready(given, logits, count);

    while (next_round(given->gpu)) {
        classify(graph, given->input, logits, count); // warms the caches
        double start = now_ms();
        for (int run = 0; run < given->steps; run++)
            classify(graph, given->input, logits, count);
        answer(json_pack("{sI}", "launches", (json_int_t)gpuc_get_graph_stats(graph)->launches),
               (now_ms() - start) / given->steps);
    }
    free(logits);
}

// Each round goes back to the prompt's last token, and decodes greedily from there.
static void time_generating(const task *given, const char *format) {
    weight_format held = {gpuc_quant_format_from_name(format), DEFAULT_GROUP};
    if (held.codes == GPUC_QUANT_NONE && strcmp(format, "stored") != 0)
        stop("'%s' is no format", format);
    size_t count = gpuc_tensor_count(given->input);
    int32_t *prompt = allocate(count, sizeof *prompt);
    require(gpuc_read(given->input, GPUC_I32, prompt, count) == GPUC_OK);
    transformer *model = load_transformer(given->gpu, given->folder, held);
    make_room(model, count + given->steps);
    answer_ready(given, feed(model, prompt, count), model->vocabulary);

    while (next_round(given->gpu)) {
        json_t *tokens = json_array();
        int32_t token = prompt[count - 1];
        model->length = (int)count - 1;
        double start = now_ms();
        for (int i = 0; i < given->steps; i++) {
            token = likeliest(feed(model, &token, 1), model->vocabulary);
            json_array_append_new(tokens, json_integer(token));
        }
        answer(json_pack("{so sI}", "tokens", tokens, "weight_bytes", (json_int_t)model->weight_bytes),
               (now_ms() - start) / given->steps);
    }
    destroy_transformer(model);
    free(prompt);
}

int main(int argc, char **argv) {
    bool classifies = argc == 6 && strcmp(argv[1], "classify") == 0;
    if (!classifies && !(argc == 7 && strcmp(argv[1], "generate") == 0)) {
        fputs(usage, stderr);
        return 2;
    }
    task given = {.folder = argv[2], .logits_path = argv[4], .steps = count_argument(argv[5], 1, 1 << 20)};
    given.start_ms = now_ms();
    given.gpu = gpuc_open(NULL);
    given.input = gpuc_load_npy(given.gpu, argv[3]);
    require(gpuc_tensor_count(given.input) > 0);
    if (classifies)
        time_classifying(&given);
    else
        time_generating(&given, argv[6]);
    gpuc_close(given.gpu);
    return EXIT_SUCCESS;
}
