// Each limit of the language is met by a source that works, and passed by one that is refused with the limit's number.
#include "tests/limits.h"

#include <string.h>

static gpuc_tensor *run(const char *source) {
    return run_in(gpu, source);
}

// gcc takes many seconds to optimise hundreds of branches or dozens of loops, so on the processor it is not asked to.
static void check_unoptimised(const char *source, double first, double second) {
    set_variable("GPUC_CPU", "debug");
    gpuc_context *context = gpuc_open(NULL);
    CHECK_VALUES(run_in(context, source), first, second);
    gpuc_close(context);
}

#define CHECK_REFUSED(source, limit) CHECK_ERROR(!run(source), GPUC_ERROR_COMPILE, naming(limit))

static const char *nested(const char *open, const char *inside, const char *close, int depth) {
    return test_format("%s%s%s", repeated(open, depth), inside, repeated(close, depth));
}

static const char *with_body(const char *body) {
    return test_format("int f(int x) { %s return x; }", body);
}

TEST(nesting_is_limited) {
    CHECK_VALUES(run(nested("(", "x", ")", MAX_NESTING - 1)), 1, 2);
    CHECK_REFUSED(nested("(", "x", ")", MAX_NESTING), MAX_NESTING);
    CHECK_VALUES(run(with_body(nested("if (x++) {", "x = -x;", "}", 120))), -121, -122);
    check_unoptimised(with_body(test_format("%s x = 0;", repeated("if (x == @ + 1) x = 7; else ", 240))), 0, 7);
    static const char *const shapes[][3] = {
        {"(", "x;", ""},
        {"{", "", "}"},
        {"- ", "x;", ""},
        {"(int)", "x;", ""},
        {"abs(", "x", ")"},
        {"x[", "0", "]"},
        {"x = ", "1;", ""},
        {"x ? 1 : ", "0;", ""},
        {"if (x) ", ";", ""},
        {"for (;;) ", ";", ""},
        {"do ", ";", ""},
        {"switch (x) { case 1: ", "", "}"},
        {"if (x) ; else ", ";", ""},
    };
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        CHECK_REFUSED(with_body(nested(shapes[i][0], shapes[i][1], shapes[i][2], 20000)), MAX_NESTING);
    CHECK_REFUSED(with_body(test_format("int a[1] = %s;", nested("{", "1", "}", 20000))), MAX_NESTING);
}

static const char *chain_of_helpers(const char *link, int length) {
    return test_format("int f0(int x) { return x; } %s", repeated(link, length));
}

TEST(depth_is_limited) {
    CHECK_VALUES(run(test_format("x%s", repeated(" + x", 990))), 991, 1982);
    CHECK_REFUSED(test_format("x%s", repeated(" + x", 100000)), MAX_TREE_DEPTH);
    CHECK_REFUSED(test_format("x%s", repeated(".x", 100000)), MAX_TREE_DEPTH);
    CHECK_VALUES(run(chain_of_helpers("int f@(int x) { return f#(x) + 1; }", 150)), 151, 152);
    CHECK_REFUSED(chain_of_helpers("int f@(int x) { return f#(x) + 1; }", 10000), MAX_TREE_DEPTH);
    CHECK_REFUSED(
        test_format("%s const int c10000 = 1; int f(int x) { return c0; }", repeated("const int c# = c@;", 10000)),
        MAX_TREE_DEPTH);
}

TEST(nesting_of_loops_is_limited) {
    const char *loop = "for (int i = 0; i * i < x; i += 2) {";
    check_unoptimised(with_body(test_format("int n = 0; %s x += n;", nested(loop, "n += 5;", "}", MAX_CONTROL_DEPTH))),
                      6, 7);
    CHECK_REFUSED(with_body(test_format("int n = 0; %s x += n;", nested(loop, "n += 5;", "}", MAX_CONTROL_DEPTH + 1))),
                  MAX_CONTROL_DEPTH);
}

TEST(long_flat_kernels_are_not_deep) {
    CHECK_VALUES(run(with_body(repeated("if (x == -@) return 0; int y# = x; x = y# + 1;", 300))), 301, 302);
    CHECK_VALUES(run(with_body(test_format("switch (x) { %s }", repeated("case #: x = -#; break;", 300)))), -1, -2);
    CHECK_VALUES(run(test_format("const int t[] = {%s}; int f(int x) { return t[8191 * x]; }",
                                 repeated("@,", MAX_LOCAL_ELEMENTS))),
                 8192, 16383);
}

TEST(helpers_that_double_are_refused_without_hanging) {
    CHECK_VALUES(run(chain_of_helpers("int f@(int x) { return f#(x) + f#(x); }", 10)), 1024, 2048);
    CHECK_REFUSED(chain_of_helpers("int f@(int x) { return f#(f#(x)); }", 60), MAX_INLINED_SIZE);
    CHECK_ERROR(!run(chain_of_helpers("int f@(int x) { return f#(f#(x * x + 1) * x); }", 60)), GPUC_ERROR_COMPILE,
                "larger than the limit");
}

TEST_ONCE(early_exits_before_declarations_count_as_depth) {
    const char *piece = "if (x == -@) return 0; int y# = x;";
    CHECK_VALUES(run(with_body(repeated(piece, MAX_TREE_DEPTH - 10))), 1, 2);
    CHECK_REFUSED(with_body(repeated(piece, MAX_TREE_DEPTH)), MAX_TREE_DEPTH);
}

// Nothing uses what these compute, so it is dropped once it has been counted.
CPU_TEST(instructions_and_terms_are_limited) {
    CHECK_VALUES(run(with_body(test_format("int y = x; %s", repeated("y *= x;", MAX_INSTRUCTIONS - 100)))), 1, 2);
    CHECK_REFUSED(with_body(test_format("int y = x; %s", repeated("y *= x;", MAX_INSTRUCTIONS))), MAX_INSTRUCTIONS);
    const char *helper = test_format("int g(int x) { %s return x; }", repeated("x;", 5000)); // two terms each
    CHECK_VALUES(run(test_format("%s %s", helper, with_body(repeated("g(x);", 99)))), 1, 2);
    CHECK_REFUSED(test_format("%s %s", helper, with_body(repeated("g(x);", 100))), MAX_INLINED_SIZE);
}

// Each trip hands a fraction to one more variable, so lowering starts again for each.
static const char *handing_on(int count) {
    return test_format("function(a) { %s for (let i = 0; i <= %d; i++) { %s v%d = 0.5; } return v0; }",
                       repeated("let v# = 0;", count + 1), count, repeated("v# = v@;", count), count);
}

CPU_TEST(every_round_of_lowering_counts_toward_the_limit) {
    CHECK_VALUES(run(handing_on(40)), 0.5);
    CHECK_ERROR(!run(handing_on(2000)), GPUC_ERROR_COMPILE,
                "a wider kind of number, the kernel is larger than the limit");
}

static const char *with_array(int length, const char *result) {
    return test_format("auto f(int x) { int a[%d] = {0}; a[%d - x] = x; return %s; }", length, length, result);
}

CPU_TEST(local_and_returned_arrays_are_limited) {
    CHECK_VALUES(run(with_array(MAX_LOCAL_ELEMENTS, "a[16383] + a[16382]")), 1, 2);
    CHECK_REFUSED(with_array(MAX_LOCAL_ELEMENTS + 1, "a[x]"), MAX_LOCAL_ELEMENTS);
    // gcc takes too long over a thousand stores for this to be run.
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, with_array(MAX_RETURNED_ELEMENTS, "a"));
    gpuc_code **listing = gpuc_emit(kernel, (gpuc_value[]){gpuc_int_value(1)}, 1, NULL, GPUC_CODE_IR);
    CHECK_THAT(listing, "%s", gpuc_last_error()->message);
    gpuc_free(listing);
    gpuc_destroy_kernel(kernel);
    CHECK_ERROR(!run(with_array(MAX_RETURNED_ELEMENTS + 1, "a")), GPUC_ERROR_COMPILE, "the limit is 1024 elements");
}

static const char *with_tables(int last_length) {
    return test_format("const int s[] = {%s}; const int t[] = {%s}; int f(int x) { return s[x] + t[x]; }",
                       repeated("#,", MAX_LOCAL_ELEMENTS), repeated("#,", last_length));
}

VULKAN_TEST(the_tables_of_a_shader_are_limited) {
    CHECK_VALUES(run(with_tables(8000)), 2, 4);
    CHECK_ERROR(!run(with_tables(8193)), GPUC_ERROR_UNSUPPORTED, "98304 bytes");
}

static const char *printing(int count) {
    return with_body(test_format("if (x > 2) printf(\"%s\"%s);", repeated("%d", count), repeated(", x", count)));
}

CPU_TEST(numbers_in_a_print_are_limited) {
    check_unoptimised(printing(MAX_PRINTED_WORDS), 1, 2);
    CHECK_REFUSED(printing(MAX_PRINTED_WORDS + 1), MAX_PRINTED_WORDS);
}

// The message of a C compiler that fails shows how it was run.
CPU_TEST(a_huge_kernel_is_optimised_less) {
    const char *large = with_body(test_format("int y = x; %s x = y;", repeated("y += y > #;", 1400)));
    CHECK_VALUES(run(large), 1401, 1402);
    set_variable("GPUC_CC", "false");
    CHECK_ERROR(!run(test_format("%s // again", large)), GPUC_ERROR_COMPILE, " -O1 ");
    CHECK_ERROR(!run("x * 12345"), GPUC_ERROR_COMPILE, " -O2 ");
    CHECK(!strstr(gpuc_last_error()->message, " -O1 "));
}

TEST(source_size_is_limited) {
    CHECK_VALUES(run(test_format("x%*s", MAX_SOURCE_BYTES - 1, "")), 1, 2);
    CHECK_REFUSED(test_format("x%*s", MAX_SOURCE_BYTES, ""), MAX_SOURCE_BYTES);
}

TEST(parameters_constants_and_axes_are_limited) {
    gpuc_value arguments[MAX_PARAMETERS];
    gpuc_kernel *kernel =
        gpuc_create_kernel(gpu, test_format("0%s", repeated(" + x# * this.constants.c#", MAX_PARAMETERS)));
    for (int i = 0; i < MAX_PARAMETERS; i++) {
        arguments[i] = gpuc_int_value(i);
        gpuc_set_constant(kernel, test_format("c%d", i), 2);
    }
    CHECK_VALUES(gpuc_invoke(kernel, arguments, MAX_PARAMETERS, NULL), MAX_PARAMETERS * (MAX_PARAMETERS - 1));
    gpuc_destroy_kernel(kernel);
    CHECK_REFUSED(test_format("0%s", repeated(" + x#", MAX_PARAMETERS + 1)), MAX_PARAMETERS);
    CHECK_VALUES(run(test_format("min(x%s)", repeated(", x", MAX_PARAMETERS - 1))), 1, 2);
    CHECK_REFUSED(test_format("min(x%s)", repeated(", x", MAX_PARAMETERS)), MAX_PARAMETERS);
    CHECK_REFUSED(test_format("x%s", repeated(" + this.constants.c#", MAX_CONSTANTS + 1)), MAX_CONSTANTS);
    CHECK_REFUSED(test_format("int f(int x%s) { return x + 1; }", repeated("[]", 40)), GPUC_MAX_RANK);
    CHECK_REFUSED(with_body(test_format("int a%s; x = a;", repeated("[1]", 40))), GPUC_MAX_RANK);
}

VULKAN_TEST(a_type_that_the_device_lacks_is_refused_by_name) {
    gpuc_context *modest = open_with_settings("no-optional-types");
    gpuc_tensor *x = gpuc_from_host(modest, GPUC_F64, GPUC_SHAPE(2), (double[]){1, 2.5});
    CHECK_ERROR(!gpuc_call(gpuc_create_kernel(modest, "x * 0.1L"), x), GPUC_ERROR_UNSUPPORTED, "type double");
    CHECK_ERROR(!gpuc_call(gpuc_create_kernel(modest, "(long)x * 3"), x), GPUC_ERROR_UNSUPPORTED, "type long");
    // Neither a tensor of doubles, nor literals, nor the host's numbers need the type.
    gpuc_kernel *kernel = gpuc_create_kernel(modest, "(x > 2 ? -0.5 : M_PI) * y + this.constants.c");
    gpuc_set_constant(kernel, "c", 0.25);
    CHECK_VALUES(gpuc_call(kernel, x, 2.0), 6.533185307, -0.75);
    gpuc_close(modest);
}

TEST(errors_stop_at_a_limit) {
    CHECK_ERROR(!run(with_body(repeated("x = unknown#;", 10000))), GPUC_ERROR_COMPILE,
                test_format("stopped after %d errors", MAX_ERRORS));
}

// Cutting a sound source short, or one byte out of it, makes nearly every kind of syntax error.
TEST(damaged_sources_fail_cleanly) {
    const char *sound =
        "const int T[2][2] = {{1}, {2, 3}}; auto g(auto v[], int n) { return v.at(n, 0.5e1f); }\n"
        "float2 f(float a[...][n], uint k) shape(..., 2) { float2 v = (float2){1, a[T[k][0]]};\n"
        "for (int i = 0; i < n; i++) switch (i) { case 1: v.yx += g(a, i); default: continue; }\n"
        "do assert(k-- > 0x1, \"k\"); while (!k); if (k) return v; else return this.thread.x ? v : -v; }";
    for (int i = 0; i < (int)strlen(sound); i++) {
        const char *sources[] = {test_format("%.*s", i, sound), test_format("%.*s%s", i, sound, sound + i + 1)};
        for (size_t j = 0; j < COUNT_OF(sources); j++) {
            gpuc_kernel *kernel = gpuc_create_kernel(gpu, sources[j]);
            CHECK_THAT(kernel || gpuc_last_error()->code == GPUC_ERROR_COMPILE, "%s", gpuc_last_error()->message);
            gpuc_destroy_kernel(kernel);
        }
    }
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, sound);
    CHECK(kernel != NULL);
    gpuc_destroy_kernel(kernel);
}
