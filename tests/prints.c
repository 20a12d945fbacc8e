// What kernels print: its format, its order, and when it arrives.
#include "tests/harness.h"

#include "compiler/print_format.h"
#include "runtime/context.h"

#include <fenv.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void check_format(const char *format, uint64_t bits, const char *expected) {
    text out = {0};
    print_format(&out, format, (uint32_t[]){(uint32_t)bits, (uint32_t)(bits >> 32)}, 2);
    CHECK_THAT(strcmp(text_string(&out), expected) == 0, "%s gave '%s', not '%s'", format, text_string(&out), expected);
    text_free(&out);
}

static uint64_t single(float number) {
    return scalar_encode((scalar){.real = number}, GPUC_F32);
}

static uint64_t wide(double number) {
    return scalar_encode((scalar){.real = number}, GPUC_F64);
}

// "%v" and "%w" are as JavaScript's console.log() would print the number.
TEST_ONCE(each_conversion_prints_as_its_language_would) {
    const struct {
        const char *format;
        uint64_t bits;
        const char *expected;
    } cases[] = {
        {"%d%% %u", 0xFFFFFFFEFFFFFFFF, "-1% 4294967294"},
        {"[%+05d|%-#6x]", 0xFF0000002A, "[+0042|0xff  ]"},
        {"%ld", UINT64_C(1) << 63, "-9223372036854775808"},
        {"%lX %d", 0xABCDEF0123, "ABCDEF0123 0"},
        {"%3c%c.", 'a', "  a."},
        {"%b %-6b.", 1, "true false ."},
        {"%8.3f", single(-2.5F), "  -2.500"},
        {"%.0f", single(2.5F), "2"},
        {"%.17lg", wide(0.1), "0.10000000000000001"},
        {"%e", 0xFFC00000, "nan"},
        {"%v", single(0.1F), "0.1"},
        {"%v", single(1 / 3.0F), "0.33333334"},
        {"%v", single(-1234.5F), "-1234.5"},
        {"%v", single(1e20F), "100000000000000000000"},
        {"%v", single(1e21F), "1e+21"},
        {"%v", single(1.5e-6F), "0.0000015"},
        {"%v", single(1.5e-7F), "1.5e-7"},
        {"%v %v", single(-0.0F), "-0 0"},
        {"%v %v", single(-INFINITY) | UINT64_C(0xFFC00000) << 32, "-Infinity NaN"},
        {"%lv", wide(0.1 + 0.2), "0.30000000000000004"},
        {"%lv", wide(-1.7976931348623157e308), "-1.7976931348623157e+308"},
        {"%w", 16777217 | single(16777216.0F) << 32, "16777217"},
        {"%w", (uint32_t)-3 | single(-3) << 32, "-3"},
        {"%w", 5 | single(0x1p40F) << 32, "1099511627781"},
        {"%n%s%", 0, ""},
    };
    fesetround(FE_UPWARD);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        check_format(cases[i].format, cases[i].bits, cases[i].expected);
    fesetround(FE_TONEAREST);
}

static void collect(const char *printed, void *state) {
    text_add(state, printed);
}

static void check_printed(text *printed, const char *expected) {
    CHECK_THAT(strcmp(text_string(printed), expected) == 0, "printed '%.300s'", text_string(printed));
    text_free(printed);
}

static gpuc_kernel *counter(gpuc_context *context) {
    return gpuc_create_kernel(context, "int count(int times[n]) shape(n) {\n"
                                       "    int x = this.thread.x;\n"
                                       "    for (int i = 0; i < times[x]; i++) printf(\"%d.%d \", x, i);\n"
                                       "    if (x % 50 == 1) printf(\"!\");\n"
                                       "    assert(times[x] >= 0, \"negative\");\n"
                                       "    return x;\n"
                                       "}");
}

TEST(text_comes_at_the_next_wait_by_call_then_thread_then_program) {
    enum {
        THREADS = 203
    };
    int32_t times[THREADS];
    text expected = {0};
    for (int x = 0; x < THREADS; x++) {
        times[x] = x % 4;
        for (int i = 0; i < times[x]; i++)
            text_format(&expected, "%d.%d ", x, i);
        text_add(&expected, x % 50 == 1 ? "!" : "");
    }
    text printed = {0};
    CHECK_OK(gpuc_set_print_handler(gpu, collect, &printed));
    gpuc_kernel *kernel = counter(gpu);
    gpuc_tensor *unrelated = gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(THREADS), times);
    gpuc_call(kernel, unrelated);
    gpuc_call(kernel, gpuc_from_host(gpu, GPUC_I32, GPUC_SHAPE(THREADS), (int32_t[THREADS]){2}));
    gpuc_destroy_kernel(kernel);
    CHECK(printed.length == 0);
    CHECK_OK(gpuc_read(unrelated, GPUC_I32, times, THREADS));
    text_add(&expected, "0.0 0.1 !!!!!");
    check_printed(&printed, expected.data);
    text_free(&expected);
    CHECK_OK(gpuc_set_print_handler(gpu, NULL, NULL));
}

TEST_ONCE(an_escape_is_read_or_else_warned_of) {
    text printed = {0};
    CHECK_OK(gpuc_set_print_handler(gpu, collect, &printed));
    gpuc_kernel *known = gpuc_create_kernel(gpu, "int f() { printf(\"a\\r\\t\\\\\\\"\\n\"); return 1; }");
    CHECK_VALUES(gpuc_call(known), 1);
    check_printed(&printed, "a\r\t\\\"\n");
    CHECK(strcmp(gpuc_kernel_warnings(known), "") == 0);
    CHECK_OK(gpuc_set_print_handler(gpu, NULL, NULL));

    gpuc_kernel *octal = gpuc_create_kernel(gpu, "int f() { printf(\"\\033[1m\"); return 1; }");
    CHECK(strstr(gpuc_kernel_warnings(octal), "1:18: warning: kernels have no escape \\0"));
    gpuc_kernel *in_template = gpuc_create_kernel(gpu, "() => { console.log(`caf\\u00e9`); return 1; }");
    CHECK(strstr(gpuc_kernel_warnings(in_template), "1:21: warning: kernels have no escape \\u"));
}

TEST_ONCE(text_is_never_lost_in_silence) {
    text printed = {0};
    gpuc_context *context = gpuc_open(NULL);
    CHECK_OK(gpuc_set_print_handler(context, collect, &printed));
    gpuc_kernel *kernel = counter(context);
    gpuc_call(kernel, gpuc_from_host(context, GPUC_I32, GPUC_SHAPE(2), (int32_t[]){1, -1}));
    CHECK_ERROR(gpuc_sync(context), GPUC_ERROR_ASSERTION, "negative");
    check_printed(&printed, "0.0 !");

    gpuc_tensor *quiet = gpuc_zeros(context, GPUC_I32, GPUC_SHAPE(2));
    gpuc_call(kernel, quiet);
    memory_fail_after(0);
    CHECK(gpuc_sync(context) == GPUC_OK && !memory_fail_after(-1));
    CHECK(strstr(text_string(&printed), "gpuc: what count printed was lost"));
    text_free(&printed);

    for (int i = 0; i < MAX_PENDING_PRINTERS + 3; i++)
        gpuc_call(kernel, quiet);
    CHECK(printed.length == MAX_PENDING_PRINTERS);
    gpuc_close(context);
    CHECK(printed.length == MAX_PENDING_PRINTERS + 3);
    text_free(&printed);
}

TEST_ONCE(a_last_line_counts_the_prints_that_did_not_fit) {
    enum {
        THREADS = 100000
    };
    text printed = {0};
    CHECK_OK(gpuc_set_print_handler(gpu, collect, &printed));
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "int chatter() { printf(\"%c\", 120); return 0; }");
    CHECK_OK(gpuc_set_output(kernel, THREADS));
    CHECK(gpuc_call(kernel) != NULL);
    CHECK_OK(gpuc_set_print_handler(gpu, NULL, NULL));
    size_t shown = strspn(text_string(&printed), "x");
    const char *last =
        test_format("\ngpuc: chatter printed too much in one call; %zu prints were left out\n", THREADS - shown);
    CHECK_THAT(shown > THREADS / 2 && strcmp(text_string(&printed) + shown, last) == 0, "%zu, then %.200s", shown,
               text_string(&printed) + shown);
    text_free(&printed);
    gpuc_destroy_kernel(kernel);
}
