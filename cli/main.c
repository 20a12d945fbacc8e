// The gpuc command: picks the subcommand and turns its outcome into the exit status.
#include "cli/cli.h"

#include <errno.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>

enum {
    EXIT_USAGE = 2
};

static const char usage[] =
    "Usage: gpuc run     (FILE | -e SOURCE) [[NAME=]ARG...] [OPTION...]\n"
    "       gpuc compile (FILE | -e SOURCE) [[NAME=]ARG...] [OPTION...] --emit FORMAT\n"
    "       gpuc infer   MODEL.onnx [[NAME=]ARG...] [OPTION...]\n"
    "       gpuc devices\n"
    "       gpuc --help | --version\n"
    "\n"
    "`run` calls a kernel and prints its result as JSON. `compile` shows the code that the call would run.\n"
    "`infer` runs an ONNX model, or with no inputs describes it. It takes ONNX's .pb files too.\n"
    "\n"
    "An ARG is a JSON literal, such as -3, true or [[1,2],[3,4]]; a .npy, .json, .jsonl, .csv, .tsv, .png or .jpg\n"
    "file, or - for standard input; or a column or a field, as sales.csv:price. A whole table gives its columns\n"
    "to the parameters that have their names. A type such as f32[512,512] serves `compile`, and gives an `out`\n"
    "parameter zeros.\n"
    "\n"
    "The kernel:\n"
    "  -e SOURCE                the kernel or expression itself, instead of a FILE\n"
    "  --kernel NAME            which function of the source to call; by default the last\n"
    "  --functions FILE         adds helpers; may be repeated\n"
    "  --native-functions FILE  adds GLSL functions, for Vulkan; may be repeated\n"
    "  --map NAME,...           helpers whose values are outputs too\n"
    "\n"
    "The call:\n"
    "  --output X[,Y[,Z]]       the result's sizes, last axis first, as in GPU.js\n"
    "  --shape D0,D1,...        the result's sizes, first axis first\n"
    "  --result-type TYPE       the result's element type, such as i32\n"
    "  --const NAME=ARG         sets this.constants.NAME; may be repeated\n"
    "  --seed N                 makes random numbers repeatable\n"
    "  --steps N                for `run`: makes N calls, and feeds each result to the next\n"
    "  --feed NAME              the parameter that takes it; by default the first that is given an array\n"
    "  --check                  makes an index out of range an error instead of a read of 0\n"
    "  --loop-limit TRIPS       makes a longer loop an error\n"
    "  --device DEVICE          auto, cpu, vulkan or vulkan:N; by default $GPUC_DEVICE, or else auto\n"
    "  --schedule PASSES        auto, none, tune, or passes to switch off, such as no-tile,no-split\n"
    "\n"
    "Tables, where the file leaves a doubt:\n"
    "  --delimiter MARK         what parts the cells, such as ';', tab or space\n"
    "  --decimal MARK           the decimal mark, a point or a comma\n"
    "  --rows FIRST-LAST        the rows that hold data, as a spreadsheet numbers them; either may be left out\n"
    "  --missing NUMBER         what an empty cell stands for, such as 0 or NaN\n"
    "\n"
    "What comes out:\n"
    "  -o FILE                  writes a file instead of printing; for `run`, .npy, .json, .csv, .tsv or .png\n"
    "  --bench RUNS             for `run`: prints the times of that many calls instead of the result\n"
    "  --profile                for `run`: prints the time of each launch on standard error\n"
    "  --trace FILE             for `run`: writes those times as a Chrome trace\n"
    "  --emit FORMAT            for `compile`: ir; c, for cpu; or glsl, spirv or spirv-asm, for Vulkan\n"
    "\n"
    "For `infer`, with --device, --seed, --bench, --profile, --trace and the options for tables:\n"
    "  -o DIR                   writes output_0.npy, output_1.npy and so on there instead of printing\n"
    "  --data-root DIR          where the model's external data is; by default its own folder\n"
    "\n"
    "Examples:\n"
    "  gpuc run -e 'sum(price * units) / sum(units)' sales.csv\n"
    "  gpuc run matmul.gpuc a.npy b.npy -o c.npy\n"
    "  gpuc compile matmul.gpuc 'f32[512,512]' 'f32[512,512]' --emit glsl\n"
    "  gpuc infer resnet.onnx image.npy -o results\n";

static int wrong_usage(void) {
    fputs("Try 'gpuc --help'.\n", stderr);
    return EXIT_USAGE;
}

static int show_help(void) {
    fputs(usage, stdout);
    return EXIT_SUCCESS;
}

static int show_version(void) {
    printf("gpuc %s\n", gpuc_version());
    return EXIT_SUCCESS;
}

static const char *kind_name(gpuc_device_kind kind) {
    switch (kind) {
    case GPUC_DEVICE_DISCRETE_GPU:
        return "discrete GPU";
    case GPUC_DEVICE_INTEGRATED_GPU:
        return "integrated GPU";
    case GPUC_DEVICE_VIRTUAL_GPU:
        return "virtual GPU";
    case GPUC_DEVICE_SOFTWARE:
        return "software driver";
    case GPUC_DEVICE_CPU:
        return "processor";
    }
    return "device";
}

static int show_devices(void) {
    gpuc_device_info **devices = gpuc_list_devices();
    if (!devices) {
        report_last_error();
        return EXIT_FAILURE;
    }
    for (size_t i = 0; devices[i]; i++) {
        const gpuc_device_info *device = devices[i];
        printf("%-9s %s: %s, %.1f GiB, workgroups of up to %d threads%s%s\n", device->id, device->name,
               kind_name(device->kind), (double)device->memory_bytes / (1 << 30), device->max_workgroup_size,
               device->has_double ? "" : ", no double", device->has_long ? "" : ", no long");
    }
    gpuc_free(devices);
    return EXIT_SUCCESS;
}

static int carry_out(const request *asked) {
    if (asked->command == COMMAND_INFER)
        return infer_model(asked) ? EXIT_SUCCESS : EXIT_FAILURE;
    job work;
    bool done = job_begin(&work, asked) && (asked->command == COMMAND_RUN ? run_kernel(&work) : compile_kernel(&work));
    job_end(&work);
    return done ? EXIT_SUCCESS : EXIT_FAILURE;
}

static int serve_command(command_kind command, char **words, int count) {
    binding *room = allocate(4 * (size_t)count, sizeof(binding));
    if (!room)
        return EXIT_FAILURE;
    request asked = {.command = command,
                     .arguments.items = room,
                     .constants.items = room + count,
                     .functions.items = room + 2 * count,
                     .native_functions.items = room + 3 * count};
    int status;
    if (!parse_request(words, count, &asked))
        status = wrong_usage();
    else
        status = asked.wants_help ? show_help() : carry_out(&asked);
    free(room);
    return status;
}

static int dispatch(const char *command, char **words, int count) {
    static const struct {
        const char *name;
        int (*show)(void);
    } questions[] = {
        {"devices", show_devices}, {"--version", show_version}, {"--help", show_help},
        {"-h", show_help},         {"help", show_help},
    };
    if (strcmp(command, "run") == 0)
        return serve_command(COMMAND_RUN, words, count);
    if (strcmp(command, "compile") == 0)
        return serve_command(COMMAND_COMPILE, words, count);
    if (strcmp(command, "infer") == 0)
        return serve_command(COMMAND_INFER, words, count);
    for (size_t i = 0; i < COUNT_OF(questions); i++) {
        if (strcmp(command, questions[i].name) != 0)
            continue;
        if (count == 0)
            return questions[i].show();
        if (strcmp(words[0], "--help") == 0)
            return show_help();
        report("'%s' takes no arguments", command);
        return wrong_usage();
    }
    report("unknown command '%s'; the commands are run, compile, infer and devices", command);
    return wrong_usage();
}

int main(int argc, char **argv) {
    if (argc < 2) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    setlocale(LC_CTYPE, "C.UTF-8"); // for the letter case of columns' names
    int status = dispatch(argv[1], argv + 2, argc - 2);
    // Output is buffered, so a full disk may show only now.
    if (fflush(stdout) != 0 || ferror(stdout)) {
        report("cannot write to standard output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
