// `gpuc infer`: describes an ONNX model, or runs it and prints or saves its outputs.
#include "cli/inputs.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

// ---- Describing

// A model's names are anyone's text, and must not steer the terminal.
static void print_plain(const char *text, int width) {
    for (; *text; text++, width--)
        putchar((unsigned char)*text < ' ' || *text == 0x7f ? '?' : *text);
    printf("%*s", width > 0 ? width : 0, "");
}

typedef const gpuc_onnx_port *port_getter(const gpuc_onnx *model, size_t index);

static void print_ports(const gpuc_onnx *model, const char *heading, port_getter *port_at) {
    const gpuc_onnx_port *port;
    size_t width = 0;
    for (size_t i = 0; (port = port_at(model, i)); i++)
        width = strlen(port->name) > width && strlen(port->name) < 80 ? strlen(port->name) : width;
    printf("%s:%s\n", heading, port_at(model, 0) ? "" : " none");
    for (size_t i = 0; (port = port_at(model, i)); i++) {
        fputs("  ", stdout);
        print_plain(port->name, (int)width);
        fputs("  ", stdout);
        print_plain(port->description, 0);
        puts(port->optional ? ", optional" : "");
    }
}

static void describe(const gpuc_onnx *model) {
    const gpuc_onnx_info *info = gpuc_get_onnx_info(model);
    printf("opset %" PRId64 ", %" PRIu64 " node%s, %.1f MB of weights%s", info->opset, info->nodes,
           info->nodes == 1 ? "" : "s", (double)info->weight_bytes / 1e6, *info->producer ? ", from " : "");
    print_plain(info->producer, 0);
    putchar('\n');
    print_ports(model, "inputs", gpuc_onnx_input_port);
    print_ports(model, "outputs", gpuc_onnx_output_port);
    printf("unsupported:%s\n", gpuc_onnx_unsupported(model, 0) ? "" : " nothing");
    for (size_t i = 0; gpuc_onnx_unsupported(model, i); i++) {
        fputs("  ", stdout);
        print_plain(gpuc_onnx_unsupported(model, i), 0);
        putchar('\n');
    }
}

// ---- Inputs

typedef struct inference {
    job work;
    gpuc_onnx *model;
} inference;

// The input that a word names before an "=". Such a name may hold any character, as in "past.0.key".
static const gpuc_onnx_port *port_named_in(const gpuc_onnx *model, const char *word) {
    const gpuc_onnx_port *port;
    for (size_t i = 0; (port = gpuc_onnx_input_port(model, i)); i++)
        if (strncmp(word, port->name, strlen(port->name)) == 0 && word[strlen(port->name)] == '=')
            return port;
    return NULL;
}

// The next input that no word names.
static const gpuc_onnx_port *next_open_port(const inference *self, size_t *index) {
    const binding_list *words = &self->work.asked->arguments;
    const gpuc_onnx_port *port;
    for (bool is_named = true; is_named;) {
        port = gpuc_onnx_input_port(self->model, (*index)++);
        is_named = false;
        for (size_t i = 0; port && i < words->count; i++)
            is_named |= port_named_in(self->model, words->items[i].text) == port;
    }
    return port;
}

static bool load_input(input_set *inputs, const gpuc_onnx_port *port, const char *text, gpuc_value *value) {
    if (strcasecmp(extension_of(text), ".pb") == 0)
        return give_tensor(gpuc_load_onnx_tensor(inputs->gpu, text), value);
    return load_value(inputs, (recipient){.gpu = inputs->gpu, .declared = port->dtype}, text, value);
}

static bool load_model_inputs(inference *self) {
    job *work = &self->work;
    const binding_list *words = &work->asked->arguments;
    input_set inputs = {.asked = work->asked, .gpu = work->gpu};
    bool loaded = (work->arguments = allocate(words->count, sizeof *work->arguments)) != NULL;
    for (size_t i = 0, next = 0; loaded && i < words->count; i++) {
        const char *word = words->items[i].text;
        const gpuc_onnx_port *named = port_named_in(self->model, word),
                             *port = named ? named : next_open_port(self, &next);
        struct stat file;
        if (!named && strchr(word, '=') && stat(word, &file) != 0)
            loaded = report("the model has no input '%.*s'; with no inputs, 'infer' lists them",
                            (int)strcspn(word, "="), word);
        else if (!port)
            loaded = report("the model has no input left for %s", word);
        else if ((loaded =
                      load_input(&inputs, port, named ? word + strlen(port->name) + 1 : word, &work->arguments[i])))
            work->arguments[work->argument_count++].name = port->name;
    }
    inputs_free(&inputs);
    return loaded;
}

// ---- Outputs

static bool print_results(gpuc_onnx *model) {
    if (!gpuc_onnx_output_port(model, 1))
        return write_json(gpuc_onnx_result(model, NULL), stdout) && putchar('\n');
    const gpuc_onnx_port *port;
    for (size_t i = 0; (port = gpuc_onnx_output_port(model, i)); i++) {
        json_t *name = json_string(port->name);
        fputs(i > 0 ? ", " : "{", stdout);
        if (name)
            json_dumpf(name, stdout, JSON_ENCODE_ANY);
        else
            printf("\"output_%zu\"", i);
        json_decref(name);
        fputs(": ", stdout);
        if (!write_json(gpuc_onnx_result(model, port->name), stdout))
            return false;
    }
    puts("}");
    return true;
}

static bool make_folders(const char *folder) {
    char path[PATH_MAX];
    for (size_t length = 1; length <= strlen(folder); length++) {
        snprintf(path, sizeof path, "%.*s", (int)length, folder);
        if (strchr("/", folder[length]) && mkdir(path, 0777) != 0 && errno != EEXIST)
            return report("cannot make the folder %s: %s", path, strerror(errno));
    }
    return true;
}

static bool save_results(gpuc_onnx *model, const char *folder) {
    const gpuc_onnx_port *port;
    for (size_t i = 0; (port = gpuc_onnx_output_port(model, i)); i++) {
        char path[PATH_MAX + 32];
        snprintf(path, sizeof path, "%s/output_%zu.npy", folder, i);
        if (gpuc_save_npy(gpuc_onnx_result(model, port->name), path) != GPUC_OK)
            return report_last_error();
        fprintf(stderr, "wrote '%s' to %s\n", port->name, path);
    }
    return true;
}

// ---- Running

static gpuc_status run_model(void *state) {
    const inference *self = state;
    return gpuc_onnx_run(self->model, self->work.arguments, self->work.argument_count);
}

static bool infer(inference *self) {
    const job *work = &self->work;
    const request *asked = work->asked;
    if (!load_model_inputs(self) || (asked->destination && !make_folders(asked->destination)) || !start_profile(work))
        return false;
    if (run_model(self) != GPUC_OK || gpuc_sync(work->gpu) != GPUC_OK)
        return report_last_error();
    if (asked->destination && !save_results(self->model, asked->destination))
        return false;
    if (asked->bench_runs == 0)
        return (asked->destination || print_results(self->model)) && show_profile(work);
    return start_profile(work) && print_benchmark(work, run_model, self) && show_profile(work);
}

bool infer_model(const request *asked) {
    bool describes = asked->arguments.count == 0 && !asked->destination && asked->bench_runs == 0;
    inference self = {.work = {.asked = asked, .gpu = gpuc_open(asked->device)}};
    if (self.work.gpu && !describes)
        print_device(self.work.gpu);
    self.model =
        gpuc_load_onnx(self.work.gpu, asked->file,
                       GPUC_OPTIONS(gpuc_onnx_options, .data_root = asked->data_root, .describe_only = describes));
    bool done = self.model && (!asked->has_seed || gpuc_set_random_seed(self.work.gpu, asked->seed) == GPUC_OK);
    if (!done)
        report_last_error();
    else if (describes)
        describe(self.model);
    else
        done = infer(&self);
    job_end(&self.work);
    return done;
}
