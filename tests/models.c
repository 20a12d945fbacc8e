// classify and generate, on the tiny seeded models in tests/models/. record.py there made them, and what is expected.
#include "tests/specimens.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char resnet[] = "tests/models/resnet", gpt2[] = "tests/models/gpt2", llama[] = "tests/models/llama";

static command_result run_example(const char *program, const char *model, const char *arguments) {
    return run_command("$GPUC_BUILD/examples/%s --model %s %s", program, model, arguments);
}

static command_result generate(const char *model, const char *arguments) {
    command_result result = run_example("generate", model, arguments);
    CHECK_THAT(result.status == 0, "%s: %s", arguments, result.err);
    return result;
}

// A string or a number of expected.json, as text.
static const char *recorded(const char *model, const char *key) {
    json_t *all = json_load_file(test_format("%s/expected.json", model), 0, NULL);
    const json_t *value = json_object_get(all, key);
    CHECK(value != NULL);
    const char *text = json_is_string(value) ? test_format("%s", json_string_value(value))
                                             : test_format("%.9g", json_number_value(value));
    json_decref(all);
    return text;
}

static bool has_recorded_logits(const char *model) {
    gpuc_tensor *expected = gpuc_load_npy(gpu, test_format("%s/logits.npy", model));
    return gpuc_allclose(gpuc_load_npy(gpu, test_path("logits.npy")), expected, 0, 1e-4, NULL);
}

static command_result continue_prompt(const char *model, const char *options) {
    return generate(model,
                    test_format("%s --logits %s '%s'", options, test_path("logits.npy"), recorded(model, "prompt")));
}

static size_t count_ids(const char *printed) {
    size_t count = 0;
    for (; *printed; printed++)
        count += *printed == ' ';
    return count;
}

// ---- Results

TEST(a_resnet_sees_in_a_photo_what_pytorch_sees) {
    command_result result =
        run_example("classify", resnet, test_format("--logits %s examples/cat.jpg", test_path("logits.npy")));
    CHECK_THAT(result.status == 0 && strcmp(result.out, run_command("cat %s/top_five.txt", resnet).out) == 0, "%s%s",
               result.out, result.err);
    CHECK_THAT(has_recorded_logits(resnet), "%s", gpuc_last_error()->message);
}

// The prompt is more than one batch, and less than two. A software driver is slow, so it goes far only when asked.
static void check_greedy_tokens(const char *model) {
    int count = on_cpu() || tests_everything() ? 500 : 32;
    command_result result = continue_prompt(model, test_format("--print-ids --tokens %d", count));
    const char *expected = test_format("%s ", recorded(model, "greedy"));
    CHECK_THAT(strncmp(result.out, expected, strlen(expected)) == 0, "expected %s\nbut got %s", expected, result.out);
    CHECK_THAT(has_recorded_logits(model), "%s", gpuc_last_error()->message);
    CHECK_THAT(strstr(result.err, test_format(" %d made ", count)) && strstr(result.err, ", and 0 since"), "%s",
               result.err);
}

TEST(gpt2_gives_pytorchs_tokens_and_compiles_only_for_the_first) {
    check_greedy_tokens(gpt2);
}

TEST(llama_gives_pytorchs_tokens_and_compiles_only_for_the_first) {
    check_greedy_tokens(llama);
}

CPU_TEST(the_perplexity_is_pytorchs) {
    const char *out = generate(gpt2, test_format("--perplexity %s", text_file("text", recorded(gpt2, "prompt")))).out;
    double found = strtod(out + strcspn(out, " "), NULL), expected = strtod(recorded(gpt2, "perplexity"), NULL);
    CHECK_THAT(fabs(found / expected - 1) <= 1e-4, "expected %g, but got %s", expected, out);
}

// Logits that still matched to the last digits would show that a format was not used. A short prompt needs only one
// graph, and only the first format is tried unless all are asked for.
CPU_TEST(each_weight_format_stays_near_the_logits) {
    static const struct {
        const char *name;
        double tolerance;
    } formats[] = {{"int8", 0.1}, {"fp16", 0.01}, {"fp8", 0.5}, {"int4", 1.5}, {"fp4", 1.5}};
    const char *path = test_path("logits.npy");
    generate(gpt2, test_format("--tokens 0 --logits %s fox", path));
    gpuc_tensor *exact = gpuc_load_npy(gpu, path);
    for (size_t i = 0; i < (tests_everything() ? COUNT_OF(formats) : 1); i++) {
        generate(gpt2, test_format("--tokens 0 --weights %s --logits %s fox", formats[i].name, path));
        gpuc_tensor *rounded = gpuc_load_npy(gpu, path);
        CHECK_THAT(gpuc_allclose(rounded, exact, 0, formats[i].tolerance, NULL), "%s: %s", formats[i].name,
                   gpuc_last_error()->message);
        CHECK(!gpuc_allclose(rounded, exact, 0, 1e-5, NULL));
    }
}

// ---- Text and sampling

CPU_TEST(characters_that_span_tokens_are_printed_whole) {
    CHECK(strcmp(continue_prompt(gpt2, "--tokens 0").out, test_format("%s\n", recorded(gpt2, "prompt"))) == 0);
}

CPU_TEST(sampling_follows_its_seed_and_narrows_to_greedy) {
    const char *greedy = generate(gpt2, "--print-ids fox").out;
    const char *sampled = generate(gpt2, "--print-ids --temperature 1 --seed 1 fox").out;
    CHECK(strcmp(sampled, greedy) != 0);
    CHECK(strcmp(sampled, generate(gpt2, "--print-ids --temperature 1 --seed 1 fox").out) == 0);
    CHECK(strcmp(sampled, generate(gpt2, "--print-ids --temperature 1 --seed 2 fox").out) != 0);
    CHECK(strcmp(greedy, generate(gpt2, "--print-ids --temperature 1 --top-p 0 fox").out) == 0);
}

CPU_TEST(generating_stops_when_the_context_is_full) {
    command_result result = generate(gpt2, "--ids --print-ids --tokens 1000 '1 2'");
    CHECK(count_ids(result.out) == 576 + 1 && strstr(result.err, "The context of 576 tokens is full."));
}

// A copy of a model, with its config.json edited by sed.
static const char *edited(const char *model, const char *script) {
    const char *copy = test_path("edited");
    CHECK(
        run_command("rm -rf %s && cp -r %s %s && sed -i '%s' %s/config.json", copy, model, copy, script, copy).status ==
        0);
    return copy;
}

CPU_TEST(generating_stops_before_the_end_of_text) {
    const char *ids = generate(gpt2, "--ids --print-ids --tokens 1 1").out;
    const char *model =
        edited(gpt2, test_format("s/\"eos_token_id\": null/\"eos_token_id\": [999, %ld]/", strtol(ids + 2, NULL, 10)));
    CHECK(count_ids(generate(model, "--ids --print-ids --tokens 5 1").out) == 1);
    CHECK(count_ids(generate(model, "--ids --print-ids --tokens 5 --endless 1").out) == 6);
}

// ---- Errors

static void check_refusal(const char *program, const char *model, const char *arguments, const char *message) {
    command_result result = run_example(program, model, arguments);
    CHECK_THAT(result.status == 1 && strstr(result.err, message) && !*result.out,
               "expected \"%s\", but got %d and %s%s", message, result.status, result.out, result.err);
}

CPU_TEST(a_model_that_does_not_fit_its_settings_is_refused) {
    static const struct {
        const char *model, *script, *message;
    } cases[] = {
        {gpt2, "s/\"n_layer\": 2/\"n_layer\": 3/", "has no weight 'transformer.h.2.ln_1.weight'"},
        {gpt2, "s/\"n_positions\": 576/\"n_positions\": 9/",
         "wpe.weight' is [576, 16], but config.json calls for [9, 16]"},
        {gpt2, "s/\"n_head\": 2/\"n_head\": 0/", "'n_head' must be a whole number from 1"},
        {gpt2, "s/\"n_head\": 2/\"n_head\": 3/", "3 heads do not divide the width 16"},
        {gpt2, "s/gelu_new/relu/", "only models whose 'activation_function' is \"gelu_new\""},
        {gpt2, "s/\"gpt2\"/\"bert\"/", "the model_type is 'bert'"},
        {gpt2, "s/}$//", "config.json:"},
        {llama, "s/\"default\"/\"llama3\"/", "only models whose 'rope_parameters.rope_type'"},
        {resnet, "s/0, 2, 0/0, 3, 0/", "has no weight 'layer2.2.conv1.weight'"},
        {resnet, "s/\"num_classes\": 10/\"num_classes\": 7/",
         "'fc.weight' is [10, 8], but config.json calls for [7, 8]"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_refusal(cases[i].model == resnet ? "classify" : "generate", edited(cases[i].model, cases[i].script),
                      "examples/cat.jpg", cases[i].message);
    check_refusal("generate", test_path("nowhere"), "fox", "`make models` downloads the models");
}

CPU_TEST(labels_are_read_or_refused_but_never_passed_over) {
    const char *copy = edited(resnet, "1s/^/\xEF\xBB\xBF/");
    run_command("sed -i '1s/^/\xEF\xBB\xBF/' %s/labels.json", copy);
    CHECK(strcmp(run_example("classify", copy, "examples/cat.jpg").out,
                 run_command("cat %s/top_five.txt", resnet).out) == 0);
    run_command("sed -i 's/}}/,}}/' %s/labels.json", copy);
    check_refusal("classify", copy, "examples/cat.jpg", "labels.json:1: it is not JSON");
    run_command("echo '[\"a\", \"b\"]' > %s/labels.json", copy);
    check_refusal("classify", copy, "examples/cat.jpg", "labels.json must have the form");
}

CPU_TEST(a_prompt_that_the_model_cannot_take_is_refused) {
    check_refusal("generate", gpt2, "--ids '5 272'",
                  "the token id 272 is out of range: the model's ids are from 0 to 271");
    check_refusal("generate", gpt2, "--ids '5 -1'", "the token id -1 is out of range");
    check_refusal("generate", gpt2, "--ids \"$(yes 7 | head -577)\"", "577 tokens are past the context length of 576");
    check_refusal("generate", gpt2, "''", "the prompt has no tokens");
    check_refusal("generate", gpt2, "--chat fox", "--chat needs a model that has ChatML's token");
    CHECK(run_example("generate", gpt2, "--weights int3 fox").status == 2);
}

CPU_TEST(an_input_of_the_wrong_shape_is_refused) {
    CHECK_OK(gpuc_save_npy(gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1, 24, 24, 3)), test_path("images.npy")));
    check_refusal("classify", resnet, test_path("images.npy"), "[1, 3, 24, 24]");
}
