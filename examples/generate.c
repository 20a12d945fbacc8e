// Continues a text with a pretrained GPT-2 or Llama, a token at a time. The manual is docs/models.md.
#include "models/sampler.h"
#include "models/terminal.h"
#include "models/transformer.h"

#include <errno.h>
#include <getopt.h>
#include <limits.h>

static const char usage[] =
    "Usage: generate [OPTION]... PROMPT\n"
    "  --model FOLDER     by default build/models/gpt2\n"
    "  --weights FORMAT   fp16, fp8, fp4, int8 or int4; by default as the file has them\n"
    "  --group N          how many weights share a scale; by default 32\n"
    "  --tokens N         the most to generate; by default 100\n"
    "  --temperature T    above 0 samples; by default 0, which takes the likeliest token\n"
    "  --top-p P          samples among the tokens that have so much probability; by default 0.9\n"
    "  --seed N           for sampling; by default from the clock\n"
    "  --chat             asks PROMPT of a model that was tuned on ChatML\n"
    "  --endless          goes on past the model's end of text\n"
    "  --ids              PROMPT is token ids\n"
    "  --print-ids        prints token ids\n"
    "  --perplexity       PROMPT is a file, whose text is scored instead\n"
    "  --logits FILE.npy  also save the logits that follow the prompt\n"
    "  --launches         also list the launches of the last graph that ran\n";

enum {
    SCORED_WINDOW = 1024 // a text is scored in pieces of so many tokens, if the context holds them
};

// ---- Arguments

typedef struct request {
    const char *prompt, *model, *logits;
    weight_format format;
    sampler rule;
    int tokens;
    int is_chat, is_endless, reads_ids, prints_ids, scores, lists_launches;
} request;

static _Noreturn void refuse(const char *text, const char *expected) {
    fprintf(stderr, "'%s' is not %s\n", text, expected);
    exit(2);
}

static double real_argument(const char *text, double most) {
    char *end;
    double value = strtod(text, &end);
    if (end == text || *end != '\0' || !(value >= 0 && value <= most))
        refuse(text, named("a number from 0 to %g", most).text);
    return value;
}

static gpuc_quant_format format_argument(const char *text) {
    if (gpuc_quant_format_from_name(text) == GPUC_QUANT_NONE)
        refuse(text, "fp16, fp8, fp4, int8 or int4");
    return gpuc_quant_format_from_name(text);
}

static void take_option(request *asked, int letter, const char *text) {
    if (letter == 'm')
        asked->model = text;
    else if (letter == 'w')
        asked->format.codes = format_argument(text);
    else if (letter == 'g')
        asked->format.group = count_argument(text, 1, INT_MAX);
    else if (letter == 'n')
        asked->tokens = count_argument(text, 0, INT_MAX);
    else if (letter == 't')
        asked->rule.temperature = real_argument(text, 100);
    else if (letter == 'p')
        asked->rule.top_p = real_argument(text, 1);
    else if (letter == 's')
        asked->rule.seed = count_argument(text, 0, INT_MAX);
    else if (letter == 'o')
        asked->logits = text;
    else if (letter != 0)
        explain_usage(usage, letter == 'h');
}

static request parse_arguments(int argc, char **argv) {
    request asked = {.model = "build/models/gpt2",
                     .format.group = DEFAULT_GROUP,
                     .rule = {.top_p = 0.9, .seed = (uint64_t)(now_ms() * 1e3)},
                     .tokens = 100};
    const struct option options[] = {{"model", required_argument, NULL, 'm'},
                                     {"weights", required_argument, NULL, 'w'},
                                     {"group", required_argument, NULL, 'g'},
                                     {"tokens", required_argument, NULL, 'n'},
                                     {"temperature", required_argument, NULL, 't'},
                                     {"top-p", required_argument, NULL, 'p'},
                                     {"seed", required_argument, NULL, 's'},
                                     {"logits", required_argument, NULL, 'o'},
                                     {"chat", no_argument, &asked.is_chat, true},
                                     {"endless", no_argument, &asked.is_endless, true},
                                     {"ids", no_argument, &asked.reads_ids, true},
                                     {"print-ids", no_argument, &asked.prints_ids, true},
                                     {"perplexity", no_argument, &asked.scores, true},
                                     {"launches", no_argument, &asked.lists_launches, true},
                                     {"help", no_argument, NULL, 'h'},
                                     {0}};
    for (int letter; (letter = getopt_long(argc, argv, "", options, NULL)) != -1;)
        take_option(&asked, letter, optarg);
    if (optind != argc - 1)
        explain_usage(usage, false);
    if (asked.is_chat + asked.reads_ids + asked.scores > 1)
        explain_usage("--chat, --ids and --perplexity each say what PROMPT is, so give only one.\n", false);
    asked.prompt = argv[optind];
    return asked;
}

// ---- The prompt

typedef struct token_list {
    int32_t *ids;
    size_t count;
} token_list;

static token_list parse_ids(const char *text) {
    static const char gaps[] = " ,\n";
    token_list list = {allocate(strlen(text) + 1, sizeof(int32_t)), 0};
    for (char *end; *(text += strspn(text, gaps)) != '\0'; text = end) {
        long long id = strtoll(text, &end, 10);
        if (end == text || id != (int32_t)id)
            refuse(text, "a list of token ids");
        list.ids[list.count++] = (int32_t)id;
    }
    return list;
}

static token_list encode(const gpuc_tokenizer *tokenizer, const char *text, size_t length) {
    size_t count = 0;
    int32_t *ids = gpuc_tokenize(tokenizer, text, length, NULL, &count);
    require(ids != NULL);
    token_list list = {memcpy(allocate(count + 1, sizeof *ids), ids, count * sizeof *ids), count};
    gpuc_free(ids);
    return list;
}

static token_list encode_question(const gpuc_tokenizer *tokenizer, const char *question) {
    static const char before[] = "<|im_start|>system\nYou are a helpful AI assistant.<|im_end|>\n<|im_start|>user\n";
    static const char after[] = "<|im_end|>\n<|im_start|>assistant\n";
    if (gpuc_token_id(tokenizer, "<|im_start|>") < 0)
        stop("--chat needs a model that has ChatML's token <|im_start|>, such as SmolLM2");
    size_t size = sizeof before + strlen(question) + sizeof after;
    char *text = allocate(size, 1);
    token_list list = encode(tokenizer, text, snprintf(text, size, "%s%s%s", before, question, after));
    free(text);
    return list;
}

static token_list encode_file(const gpuc_tokenizer *tokenizer, const char *path) {
    FILE *file = fopen(path, "rb");
    char *text = NULL;
    size_t capacity = 0;
    errno = file ? 0 : errno;
    ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    if (length < 0 || !feof(file))
        stop("%s: %s", path, errno ? strerror(errno) : "it is empty, or is not text");
    fclose(file);
    token_list list = encode(tokenizer, text, length);
    free(text);
    return list;
}

static token_list read_prompt(const request *asked, const gpuc_tokenizer *tokenizer) {
    token_list prompt = asked->reads_ids ? parse_ids(asked->prompt)
                        : asked->scores  ? encode_file(tokenizer, asked->prompt)
                        : asked->is_chat ? encode_question(tokenizer, asked->prompt)
                                         : encode(tokenizer, asked->prompt, strlen(asked->prompt));
    if (prompt.count == 0)
        stop("the prompt has no tokens");
    return prompt;
}

// ---- Generating

// Without a stream, it prints the id. A token may be part of a character, which the stream holds until it is whole.
static void print_token(gpuc_detokenizer *stream, int32_t token) {
    size_t length = 0;
    const char *text = stream ? gpuc_detokenizer_add(stream, token, &length) : "";
    require(text != NULL);
    if (stream)
        fwrite(text, 1, length, stdout);
    else
        printf("%d ", token);
    fflush(stdout);
}

static uint64_t kernels_made(gpuc_context *gpu) {
    return gpuc_get_stats(gpu)->compiles + gpuc_get_stats(gpu)->cache_loads;
}

static void generate(request *asked, transformer *model, gpuc_detokenizer *stream, token_list prompt) {
    double start = now_ms();
    const float *logits = feed(model, prompt.ids, prompt.count);
    double prompt_ms = now_ms() - start;
    uint64_t kernels = kernels_made(model->gpu);
    if (asked->logits)
        require(gpuc_save_npy(gpuc_from_host(model->gpu, GPUC_F32, GPUC_SHAPE(model->vocabulary), logits),
                              asked->logits) == GPUC_OK);
    for (size_t i = 0; i < prompt.count && !asked->is_chat; i++)
        print_token(stream, prompt.ids[i]);

    int made = 0;
    start = now_ms();
    while (made < asked->tokens) {
        int32_t token = sample(&asked->rule, logits, model->vocabulary);
        if (is_end_token(model, token) && !asked->is_endless)
            break;
        print_token(stream, token);
        if (++made == asked->tokens || model->length == model->capacity)
            break;
        logits = feed(model, &token, 1);
    }
    puts(stream ? gpuc_detokenizer_finish(stream, NULL) : "");
    fflush(stdout);

    if (made < asked->tokens && model->length == model->capacity)
        fprintf(stderr, "The context of %d tokens is full.\n", model->capacity);
    int steps = model->length - (int)prompt.count;
    fprintf(stderr, "%s: %zu tokens read in %.0f ms, and %d made at %.1f a second; %llu kernels, and %llu since\n",
            gpuc_device(model->gpu)->id, prompt.count, prompt_ms, made, steps ? steps * 1e3 / (now_ms() - start) : 0,
            (unsigned long long)kernels, (unsigned long long)(kernels_made(model->gpu) - kernels));
}

// Each window starts afresh, so its first token is not predicted.
static void print_perplexity(transformer *model, token_list text) {
    size_t window = model->capacity, predicted = 0;
    double sum = 0;
    for (size_t first = 0; first < text.count; first += window) {
        size_t count = text.count - first < window ? text.count - first : window;
        sum += log_likelihood(model, text.ids + first, count);
        predicted += count - 1;
    }
    if (predicted == 0)
        stop("a perplexity needs two tokens or more");
    printf("perplexity %.3f over %zu tokens, with %.1f MB of weights\n", exp(-sum / (double)predicted), predicted,
           (double)model->weight_bytes / 1e6);
}

int main(int argc, char **argv) {
    request asked = parse_arguments(argc, argv);
    gpuc_context *gpu = gpuc_open(NULL);
    require(gpu != NULL);
    transformer *model = load_transformer(gpu, asked.model, asked.format);
    gpuc_tokenizer *tokenizer = gpuc_open_tokenizer(named("%s/tokenizer.json", asked.model).text);
    gpuc_detokenizer *stream =
        gpuc_create_detokenizer(tokenizer, GPUC_OPTIONS(gpuc_detokenize_options, .skip_missing = true));
    require(stream != NULL);
    token_list prompt = read_prompt(&asked, tokenizer);

    make_room(model, asked.scores ? SCORED_WINDOW : prompt.count + asked.tokens);
    if (asked.scores)
        print_perplexity(model, prompt);
    else
        generate(&asked, model, asked.prints_ids ? NULL : stream, prompt);
    if (asked.lists_launches)
        print_launches(model->last_run);

    free(prompt.ids);
    gpuc_destroy_detokenizer(stream);
    gpuc_close_tokenizer(tokenizer);
    destroy_transformer(model);
    gpuc_close(gpu);
    return EXIT_SUCCESS;
}
