// Names what is in a photograph, with a pretrained ResNet-18. Resizing and normalising are kernels of our own, in one
// graph with the network. The manual is docs/models.md.
#include "models/photo.h"
#include "models/resnet.h"
#include "models/sampler.h"
#include "models/terminal.h"

#include <getopt.h>

static const char usage[] = "Usage: classify [OPTION]... PHOTO\n"
                            "PHOTO is a JPEG or a PNG, or a .npy file that holds the network's own input.\n"
                            "  --model FOLDER     by default build/models/resnet18\n"
                            "  --logits FILE.npy  also save the logits\n"
                            "  --launches         also list the graph's launches\n";

enum {
    SHOWN = 5
};

typedef struct request {
    const char *photo, *model, *logits;
    bool lists_launches;
} request;

static request parse_arguments(int argc, char **argv) {
    static const struct option options[] = {{"model", required_argument, NULL, 'm'},
                                            {"logits", required_argument, NULL, 'o'},
                                            {"launches", no_argument, NULL, 'l'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    request asked = {.model = "build/models/resnet18"};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        if (letter == 'm')
            asked.model = optarg;
        else if (letter == 'o')
            asked.logits = optarg;
        else if (letter == 'l')
            asked.lists_launches = true;
        else
            explain_usage(usage, letter == 'h');
    }
    if (optind != argc - 1)
        explain_usage(usage, false);
    asked.photo = argv[optind];
    return asked;
}

static gpuc_tensor *load_input(gpuc_context *gpu, const char *path) {
    const char *extension = strrchr(path, '.');
    bool is_array = extension && strcmp(extension, ".npy") == 0;
    gpuc_tensor *input = is_array ? gpuc_load_npy(gpu, path) : gpuc_load_image(gpu, path);
    require(input != NULL);
    return input;
}

static gpuc_graph *compile_classifier(gpuc_context *gpu, const char *folder, const gpuc_tensor *input) {
    checkpoint files = open_checkpoint(gpu, folder);
    photo_recipe recipe = read_photo_recipe(&files);

    gpuc_graph *graph = gpuc_trace_begin(gpu);
    gpuc_tensor *images =
        gpuc_is_image(input)
            ? prepare_photo(&recipe, gpuc_graph_input(graph, "photo", GPUC_U8, gpuc_tensor_shape(input)))
            : gpuc_graph_input(graph, "images", GPUC_F32, GPUC_SHAPE(1, 3, recipe.side, recipe.side));
    gpuc_tensor *logits = resnet(&files, images); // [1, classes]
    gpuc_graph_output(graph, "logits", logits);
    gpuc_graph_output(graph, "chances", gpuc_softmax(logits, -1));
    close_checkpoint(&files);
    require(gpuc_graph_compile(graph, with_progress_bar()) == GPUC_OK);
    return graph;
}

// The labels are the `id2label` of labels.json, if the folder has one. Otherwise classes go by their numbers.
static void print_likeliest(gpuc_tensor *result, const char *folder) {
    int classes = (int)gpuc_tensor_count(result);
    float *chances = allocate(classes, sizeof(float));
    require(gpuc_read(result, GPUC_F32, chances, classes) == GPUC_OK);
    json_t *labels = read_json(named("%s/labels.json", folder));
    if (labels && !json_is_object(json_object_get(labels, "id2label")))
        stop("%s/labels.json must have the form {\"id2label\": {\"0\": \"tench\", ...}}", folder);
    for (int rank = 0; rank < SHOWN && rank < classes; rank++) {
        int best = likeliest(chances, classes);
        const json_t *words = json_object_get(json_object_get(labels, "id2label"), named("%d", best).text);
        printf("%5.1f%%  %s\n", 100 * chances[best],
               json_is_string(words) ? json_string_value(words) : named("class %d", best).text);
        chances[best] = -1;
    }
    json_decref(labels);
    free(chances);
}

int main(int argc, char **argv) {
    request asked = parse_arguments(argc, argv);
    gpuc_context *gpu = gpuc_open(NULL);
    gpuc_tensor *input = load_input(gpu, asked.photo);
    gpuc_graph *graph = compile_classifier(gpu, asked.model, input);
    require(gpuc_run(graph, input) == GPUC_OK);

    print_likeliest(gpuc_graph_result(graph, "chances"), asked.model);
    if (asked.logits)
        require(gpuc_save_npy(gpuc_graph_result(graph, "logits"), asked.logits) == GPUC_OK);
    if (asked.lists_launches)
        print_launches(graph);
    gpuc_close(gpu);
    return EXIT_SUCCESS;
}
