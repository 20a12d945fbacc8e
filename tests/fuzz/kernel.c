// Kernel sources in both forms, from the lexer to a plan that is loaded and bound.
//
// An input is a source, and then perhaps a form feed and native functions. Its arguments are guessed from its text.
// Marks anywhere in it, such as /*@gpu*/, choose the target, the sizes and the settings.
#include "tests/fuzz/fuzzer.h"

#include "runtime/context.h"
#include "runtime/kernel.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

// ---- Arguments

static bool is_in_name(char character) {
    return isalnum((unsigned char)character) || character == '_';
}

// The sizes in the brackets at `next`: a number as it is written, and `usual` for all else.
static gpuc_shape read_brackets(const char *next, int64_t usual) {
    gpuc_shape shape = {0};
    for (int depth = 0; *next && (depth > 0 || (*next == '[' && shape.rank < GPUC_MAX_RANK - 1)); next++) {
        if (depth == 0)
            shape.sizes[shape.rank++] = next[1] > '0' && next[1] <= '9' ? strtol(next + 1, NULL, 10) : usual;
        depth += (*next == '[') - (*next == ']');
    }
    return shape;
}

// As many axes as the name ever has brackets, and one more if it is declared as a vector.
static gpuc_shape guess_shape(const char *source, const char *name, int64_t usual) {
    gpuc_shape shape = {0};
    int components = 0;
    for (const char *use = strstr(source, name); use; use = strstr(use + 1, name)) {
        const char *end = use + strlen(name);
        if (use - source < 3 || is_in_name(use[-1]) || is_in_name(*end))
            continue;
        gpuc_shape written = read_brackets(end, usual);
        shape = written.rank > shape.rank ? written : shape;
        if (isalpha((unsigned char)use[-3]) && strchr("234", use[-2]) && use[-1] == ' ')
            components = use[-2] - '0';
    }
    if (components > 0)
        shape.sizes[shape.rank++] = components;
    return shape;
}

static int64_t usual_size(const char *source) {
    return strstr(source, "@huge") ? 5000 : strstr(source, "@large") ? 96 : strstr(source, "@empty") ? 0 : 5;
}

static gpuc_value guess_value(const char *source, const char *name, gpuc_dtype dtype) {
    gpuc_shape shape = guess_shape(source, name, usual_size(source));
    if (!dtype)
        dtype = strstr(source, "@half") ? GPUC_F16 : strstr(source, "@whole") ? GPUC_I32 : GPUC_F32;
    if (shape.rank == 0 && !strstr(source, "@tensors"))
        return dtype == GPUC_BOOL ? gpuc_bool_value(true) : dtype == GPUC_F32 ? GPUC_VALUE(2.5) : GPUC_VALUE(3);
    if (shape.rank == 0)
        shape = GPUC_SHAPE(usual_size(source));
    if (strstr(source, "@image"))
        return GPUC_VALUE(gpuc_as_image(blank_tensor(GPUC_U8, GPUC_SHAPE(5, 5, 4))));
    return GPUC_VALUE(blank_tensor(dtype, shape));
}

// ---- Calls

static bool call(gpuc_kernel *kernel, const char *source, const gpuc_value *arguments) {
    size_t count = (size_t)gpuc_parameter_count(kernel);
    if (!strstr(source, "@list"))
        return accepted(gpuc_invoke(kernel, arguments, count, NULL));
    bool exports = gpu->device->target.instructions != INSTRUCTIONS_NONE && usual_size(source) < 10;
    gpuc_code **listing = gpuc_emit(kernel, arguments, count, NULL, exports ? GPUC_CODE_C : GPUC_CODE_IR);
    gpuc_free(listing);
    return accepted(listing);
}

static void try_kernel(gpuc_kernel *kernel, const char *source) {
    const kernel_source *parsed = kernel->source->parsed;
    gpuc_value arguments[MAX_PARAMETERS];
    for (int i = 0; i < parsed->parameter_count; i++)
        arguments[i] = guess_value(source, parsed->input_names[i], parsed->parameter_types[i]);
    for (int i = 0; i < parsed->constant_count; i++) {
        const char *name = parsed->input_names[parsed->parameter_count + i];
        gpuc_set_constant_value(kernel, name, guess_value(source, name, GPUC_DTYPE_AUTO));
    }
    gpuc_set_checks(kernel, strstr(source, "@checks"));
    gpuc_set_loop_limit(kernel, strstr(source, "@limit") ? 1000 : 0);
    if (call(kernel, source, arguments) || gpuc_last_error()->code == GPUC_ERROR_COMPILE)
        return;
    int64_t size = usual_size(source);
    gpuc_set_shape(kernel, strstr(source, "thread.y") ? GPUC_SHAPE(size, size) : GPUC_SHAPE(size));
    call(kernel, source, arguments);
}

static void feed_source(const text *input) {
    char *source = input->data, *native = strchr(source, '\f');
    if (native)
        *native++ = '\0';
    target own = gpu->device->target;
    gpu->device->target = strstr(source, "@gpu") ? large_gpu : strstr(source, "@least") ? least_gpu : own;
    gpuc_kernel *kernel =
        gpuc_create_kernel_with(gpu, source, GPUC_OPTIONS(gpuc_kernel_options, .native_functions = native));
    if (accepted(kernel))
        try_kernel(kernel, source);
    gpuc_destroy_kernel(kernel);
    gpu->device->target = own;
}

// ---- Seeds

static void add_source(const char *source, size_t length) {
    static const char *const marks[] = {"",        "@gpu @large",   "@large",         "@least @checks",
                                        "@list",   "@gpu @huge",    "@huge @tensors", "@gpu @half @large",
                                        "@checks", "@limit @whole", "@gpu @list"};
    static size_t turn;
    text seed = {0};
    text_format(&seed, "%.*s\n// %s", (int)length, source, marks[turn++ % COUNT_OF(marks)]);
    add_seed(seed.data, seed.length);
    text_free(&seed);
}

// Each case of a test, and each function of a file, without the comments that would soak up most changes.
static void add_paragraphs(const char *path, const text *contents) {
    const char *divider = strstr(contents->data, "\n//= ") ? "//= " : strstr(path, "examples") ? "\f" : "\n";
    text source = {0};
    for (const char *line = contents->data, *end; (end = strchr(line, '\n')); line = end + 1) {
        if (strncmp(line + strspn(line, " "), "//", 2) != 0 && *line != '\n')
            text_append(&source, line, (size_t)(end + 1 - line));
        if (source.length > 0 && (!end[1] || strncmp(end + 1, divider, strlen(divider)) == 0)) {
            add_source(source.data, source.length);
            source.length = 0;
        }
    }
    text_free(&source);
}

static void add_scripts(const char *path, const text *contents) {
    (void)path;
    for (const char *line = contents->data, *end; (end = strchr(line, '\n')); line = end + 1) {
        json_t *script = json_loadb(line, (size_t)(end - line), 0, NULL);
        const json_t *source = json_object_get(script, "source");
        add_source(json_string_value(source), json_string_length(source));
        json_decref(script);
    }
}

static void make_seeds(void) {
    static const char native[] = "float f(float x) { return g(x) + h(float3(x, 1, 2)).y; } // @gpu\f"
                                 "#define SCALE 3.0\nstruct Pair { float r, b; };\nfloat r = 1.0, q[2] = float[](1.0, "
                                 "2.0);\nfloat g(in float x) { for (;;) return Pair(x, r).b * SCALE; } /* g */\n"
                                 "highp vec2 h(const vec3 v) { return v.xy / q[1]; }\n";
    static const char refused[] = "float f(float x) { return g(x); } // @gpu\f#extension all : warn\n"
                                  "float g(float x) { return gl_LocalInvocationIndex + 'x'; }\nfloat h(float x);\n";
    add_seed(native, strlen(native));
    add_seed(refused, strlen(refused));
    for_each_file("tests/language/*.gpuc", add_paragraphs);
    for_each_file("examples/*.js", add_paragraphs);
    for_each_file("examples/*.gpuc", add_paragraphs);
    if (!wants_every_seed())
        return;
    for_each_file("tests/gpujs/cases.jsonl", add_scripts);
    for_each_file("tests/same_as_c/*.gpuc", add_paragraphs);
    for_each_file("tests/workgroups/*.gpuc", add_paragraphs);
    for_each_file("stdlib/kernels/*.gpuc", add_paragraphs);
}

const fuzzer kernel_fuzzer = {
    "kernel", make_seeds, feed_source, mutate_text,
    "/*@gpu*/ /*@least*/ /*@large*/ /*@huge*/ /*@empty*/ /*@half*/ /*@whole*/ /*@tensors*/ /*@image*/ /*@checks*/ "
    "/*@limit*/ /*@list*/ float double half int uint long ulong short uchar bool void auto float2 float4 int3 const "
    "out "
    "shared if else for while do switch case default break; continue; return function let var => shape workgroup "
    "this.thread.x this.thread.y this.output.x this.constants.c this.color barrier(); assert printf sum min max abs "
    "Math.floor Math.pow Math.random() .length .shape .xy true false NaN Infinity [...] [] [0] () {} + - * / % ** << "
    ">> >>> & | ^ && || ! ~ ++ -- += *= %= = == === != < <= ? : , ; 0.5 1e39 0x80000000 1u 1l \"%d\" \"%.3f\" 'a'"};
