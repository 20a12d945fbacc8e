// Turns the words after `run`, `compile` or `infer` into a request. Whatever is refused here is wrong usage.
#include "cli/cli.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_BENCH_RUNS = 10 * 1000 * 1000,
    FOR_KERNELS = COMMAND_RUN | COMMAND_COMPILE,
    FOR_RUNS = COMMAND_RUN | COMMAND_INFER,
    FOR_ALL = FOR_KERNELS | COMMAND_INFER,
};

typedef enum option_id {
    OPTION_SOURCE,
    OPTION_KERNEL,
    OPTION_FUNCTIONS,
    OPTION_NATIVE_FUNCTIONS,
    OPTION_MAP,
    OPTION_OUTPUT,
    OPTION_SHAPE,
    OPTION_RESULT_TYPE,
    OPTION_CONST,
    OPTION_SEED,
    OPTION_LOOP_LIMIT,
    OPTION_STEPS,
    OPTION_FEED,
    OPTION_DELIMITER,
    OPTION_DECIMAL,
    OPTION_ROWS,
    OPTION_MISSING,
    OPTION_DEVICE,
    OPTION_SCHEDULE,
    OPTION_CHECK,
    OPTION_DESTINATION,
    OPTION_BENCH,
    OPTION_PROFILE,
    OPTION_TRACE,
    OPTION_EMIT,
    OPTION_DATA_ROOT,
    OPTION_HELP,
} option_id;

typedef struct option {
    const char *name;
    option_id id;
    unsigned commands;
    const char *operand; // what it takes, for messages; NULL if it takes nothing
} option;

// clang-format off
static const option options[] = {
    {"-e",                 OPTION_SOURCE,           FOR_KERNELS,     "a kernel or an expression"},
    {"--kernel",           OPTION_KERNEL,           FOR_KERNELS,     "a function's name"},
    {"--functions",        OPTION_FUNCTIONS,        FOR_KERNELS,     "a file of helpers"},
    {"--native-functions", OPTION_NATIVE_FUNCTIONS, FOR_KERNELS,     "a file of GLSL functions"},
    {"--map",              OPTION_MAP,              FOR_KERNELS,     "helpers' names, as in add,product=multiply"},
    {"--output",           OPTION_OUTPUT,           FOR_KERNELS,     "one to three sizes, as X[,Y[,Z]]"},
    {"--shape",            OPTION_SHAPE,            FOR_KERNELS,     "up to eight sizes, as D0,D1,..."},
    {"--result-type",      OPTION_RESULT_TYPE,      FOR_KERNELS,     "an element type, such as i32 or f64"},
    {"--const",            OPTION_CONST,            FOR_KERNELS,     "NAME=ARG"},
    {"--seed",             OPTION_SEED,             FOR_ALL,         "a whole number of up to 64 bits"},
    {"--loop-limit",       OPTION_LOOP_LIMIT,       FOR_KERNELS,     "a number of trips, or 0 for no limit"},
    {"--steps",            OPTION_STEPS,            COMMAND_RUN,     "a number of calls from 1 up"},
    {"--feed",             OPTION_FEED,             COMMAND_RUN,     "a parameter's name"},
    {"--delimiter",        OPTION_DELIMITER,        FOR_ALL,         "tab, space or one punctuation mark"},
    {"--decimal",          OPTION_DECIMAL,          FOR_ALL,         "a point or a comma"},
    {"--rows",             OPTION_ROWS,             FOR_ALL,         "row numbers, as FIRST-LAST, FIRST- or -LAST"},
    {"--missing",          OPTION_MISSING,          FOR_ALL,         "a number, or NaN"},
    {"--device",           OPTION_DEVICE,           FOR_ALL,         "auto, cpu, vulkan or vulkan:N"},
    {"--schedule",         OPTION_SCHEDULE,         FOR_KERNELS,     "auto, none, tune or passes to switch off"},
    {"--check",            OPTION_CHECK,            FOR_KERNELS,     NULL},
    {"-o",                 OPTION_DESTINATION,      FOR_ALL,         "a file's name, or for 'infer' a folder's"},
    {"--bench",            OPTION_BENCH,            FOR_RUNS,        "a number of runs from 1 to 10000000"},
    {"--profile",          OPTION_PROFILE,          FOR_RUNS,        NULL},
    {"--trace",            OPTION_TRACE,            FOR_RUNS,        "a file's name"},
    {"--emit",             OPTION_EMIT,             COMMAND_COMPILE, "ir, c, glsl, spirv or spirv-asm"},
    {"--data-root",        OPTION_DATA_ROOT,        COMMAND_INFER,   "a folder"},
    {"--help",             OPTION_HELP,             FOR_ALL,         NULL},
    {"-h",                 OPTION_HELP,             FOR_ALL,         NULL},
};
// clang-format on

const char *parse_sizes(const char *text, gpuc_shape *shape) {
    *shape = (gpuc_shape){0};
    const char *end = text;
    for (const char *next = text + strspn(text, " "); isdigit((unsigned char)*next); next += strspn(next, " ")) {
        char *after;
        errno = 0;
        long long size = strtoll(next, &after, 10);
        if (errno != 0 || shape->rank == GPUC_MAX_RANK)
            return NULL;
        shape->sizes[shape->rank++] = size;
        end = after + strspn(after, " ");
        if (*end != ',')
            break;
        next = end + 1;
    }
    return end;
}

static bool parse_size_list(const char *text, int fewest, int most, gpuc_shape *sizes) {
    const char *rest = parse_sizes(text, sizes);
    return rest && *rest == '\0' && sizes->rank >= fewest && sizes->rank <= most;
}

// Reads the digits at *text, if there are any, and moves past them.
static bool take_count(const char **text, uint64_t lowest, uint64_t highest, uint64_t *count) {
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    errno = 0;
    *count = strtoull(*text, &end, 10);
    *text = end;
    return errno == 0 && *count >= lowest && *count <= highest;
}

static bool parse_count(const char *text, uint64_t lowest, uint64_t highest, uint64_t *count) {
    return take_count(&text, lowest, highest, count) && *text == '\0';
}

static bool parse_rows(const char *text, table_options *tables) {
    uint64_t first = 1;
    uint64_t last = 0;
    if ((*text != '-' && !take_count(&text, 1, SIZE_MAX, &first)) || *text++ != '-')
        return false;
    if (*text != '\0' && !parse_count(text, first, SIZE_MAX, &last))
        return false;
    tables->first_row = first;
    tables->last_row = last;
    return true;
}

bool is_delimiter(char character) {
    return character == '\t' || character == ' ' || (ispunct((unsigned char)character) && !strchr("\".+-", character));
}

static bool parse_delimiter(const char *text, char *delimiter) {
    if (strcmp(text, "tab") == 0 || strcmp(text, "\\t") == 0)
        text = "\t";
    else if (strcmp(text, "space") == 0)
        text = " ";
    *delimiter = *text;
    return is_delimiter(*text) && text[1] == '\0';
}

static bool parse_missing(const char *text, table_options *tables) {
    char *end;
    tables->has_missing = true;
    tables->missing = strtod(text, &end);
    return end != text && *end == '\0';
}

static bool parse_code_format(const char *text, gpuc_code_format *format) {
    static const char *const names[] = {
        [GPUC_CODE_IR] = "ir",       [GPUC_CODE_GLSL] = "glsl",
        [GPUC_CODE_SPIRV] = "spirv", [GPUC_CODE_SPIRV_ASM] = "spirv-asm",
        [GPUC_CODE_C] = "c",
    };
    for (size_t i = GPUC_CODE_IR; i < COUNT_OF(names); i++) {
        if (strcmp(text, names[i]) == 0) {
            *format = (gpuc_code_format)i;
            return true;
        }
    }
    return false;
}

// Only an identifier before the "=" is a name, so "./a=b.npy" is a file.
static binding split_binding(char *word) {
    char *end = word;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    if (end == word || *end != '=' || isdigit((unsigned char)*word))
        return (binding){.text = word};
    *end = '\0';
    return (binding){.name = word, .text = end + 1};
}

static bool set_text(const char **setting, const char *operand) {
    *setting = operand;
    return *operand != '\0';
}

static bool add_path(binding_list *paths, const char *operand) {
    return set_text(&paths->items[paths->count++].text, operand);
}

// Returns whether the operand is one that the option takes, and leaves the report to its caller.
static bool apply_option(option_id id, char *operand, request *asked) {
    switch (id) {
    case OPTION_SOURCE:
        asked->source = operand;
        return true;
    case OPTION_KERNEL:
        return set_text(&asked->kernel_name, operand);
    case OPTION_FUNCTIONS:
        return add_path(&asked->functions, operand);
    case OPTION_NATIVE_FUNCTIONS:
        return add_path(&asked->native_functions, operand);
    case OPTION_MAP:
        return set_text(&asked->map, operand);
    case OPTION_OUTPUT:
        return asked->has_output = parse_size_list(operand, 1, 3, &asked->sizes);
    case OPTION_SHAPE:
        return asked->has_shape = parse_size_list(operand, 0, GPUC_MAX_RANK, &asked->sizes);
    case OPTION_RESULT_TYPE:
        return (asked->result_type = gpuc_dtype_from_name(operand)) != GPUC_DTYPE_AUTO;
    case OPTION_CONST:
        asked->constants.items[asked->constants.count] = split_binding(operand);
        return asked->constants.items[asked->constants.count++].name != NULL;
    case OPTION_SEED:
        return asked->has_seed = parse_count(operand, 0, UINT64_MAX, &asked->seed);
    case OPTION_LOOP_LIMIT:
        return parse_count(operand, 0, INT64_MAX, &asked->loop_limit);
    case OPTION_STEPS:
        return parse_count(operand, 1, UINT64_MAX, &asked->steps);
    case OPTION_FEED:
        return set_text(&asked->fed_parameter, operand);
    case OPTION_DELIMITER:
        return parse_delimiter(operand, &asked->tables.delimiter);
    case OPTION_DECIMAL:
        asked->tables.decimal = *operand;
        return strcmp(operand, ".") == 0 || strcmp(operand, ",") == 0;
    case OPTION_ROWS:
        return parse_rows(operand, &asked->tables);
    case OPTION_MISSING:
        return parse_missing(operand, &asked->tables);
    case OPTION_DEVICE:
        asked->device = operand;
        return true;
    case OPTION_SCHEDULE:
        asked->schedule = operand;
        return true;
    case OPTION_CHECK:
        return asked->checks = true;
    case OPTION_DESTINATION:
        return set_text(&asked->destination, operand);
    case OPTION_BENCH:
        return parse_count(operand, 1, MAX_BENCH_RUNS, &asked->bench_runs);
    case OPTION_PROFILE:
        return asked->profiles = true;
    case OPTION_TRACE:
        return set_text(&asked->trace, operand);
    case OPTION_EMIT:
        return parse_code_format(operand, &asked->code_format);
    case OPTION_DATA_ROOT:
        return set_text(&asked->data_root, operand);
    case OPTION_HELP:
        return asked->wants_help = true;
    }
    return false;
}

static const option *find_option(const char *word, size_t length) {
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (strlen(options[i].name) == length && strncmp(word, options[i].name, length) == 0)
            return &options[i];
    return NULL;
}

// Takes the option at words[*next], with its operand, which follows either an "=" or as the next word.
static bool parse_option(char **words, int count, int *next, request *asked) {
    char *word = words[(*next)++];
    size_t length = strcspn(word, "=");
    const option *found = find_option(word, length);
    if (!found)
        return report("unknown option '%.*s'", (int)length, word);
    if (!(found->commands & asked->command))
        return report("%s is an option of '%s'", found->name,
                      found->commands & COMMAND_RUN       ? "run"
                      : found->commands & COMMAND_COMPILE ? "compile"
                                                          : "infer");
    char *operand = word + length;
    if (*operand == '=' && !found->operand)
        return report("%s takes no value", found->name);
    if (*operand == '=')
        operand++;
    else if (found->operand && *next == count)
        return report("%s needs %s", found->name, found->operand);
    else if (found->operand)
        operand = words[(*next)++];
    return apply_option(found->id, operand, asked) ||
           report("%s needs %s, not '%s'", found->name, found->operand, operand);
}

// "-3", "-Infinity", "-" and "-:price" are arguments.
static bool is_option(const char *word) {
    return word[0] == '-' && (word[1] == '-' || islower((unsigned char)word[1]));
}

// The first plain word is the source's file, unless -e gave the source, which may come later.
static void sort_plain_words(char **words, int count, request *asked) {
    for (int i = 0; i < count; i++) {
        if (i == 0 && !asked->source)
            asked->file = words[i];
        else if (asked->command == COMMAND_INFER) // where only the model can tell what is a name
            asked->arguments.items[asked->arguments.count++].text = words[i];
        else
            asked->arguments.items[asked->arguments.count++] = split_binding(words[i]);
    }
}

static bool check_request(const request *asked) {
    if (asked->command == COMMAND_INFER)
        return asked->file || report("no model was given; name its .onnx file");
    if (!asked->file && !asked->source)
        return report("no kernel was given; name its file, or pass its source after -e");
    if (asked->has_output && asked->has_shape)
        return report("--output and --shape both set the result's sizes; give one of them");
    if (asked->fed_parameter && asked->steps == 0)
        return report("--feed needs --steps, with the number of calls");
    if (asked->command == COMMAND_COMPILE)
        return asked->code_format != 0 || report("'compile' needs --emit with ir, c, glsl, spirv or spirv-asm");
    return !asked->destination || check_result_path(asked->destination);
}

bool parse_request(char **words, int count, request *asked) {
    int plain_count = 0; // plain words gather at the front of `words`
    bool options_ended = false;
    for (int next = 0; next < count && !asked->wants_help;) {
        if (options_ended || !is_option(words[next])) {
            words[plain_count++] = words[next++];
        } else if (strcmp(words[next], "--") == 0) {
            options_ended = true;
            next++;
        } else if (!parse_option(words, count, &next, asked)) {
            return false;
        }
    }
    sort_plain_words(words, plain_count, asked);
    return asked->wants_help || check_request(asked);
}
