// Users' functions in GLSL, inside gpuc's own shaders.
#include "tests/samples.h"

#include "runtime/context.h"
#include "support/text.h"

static gpuc_kernel *kernel_with(gpuc_context *context, const char *source, const char *glsl) {
    return gpuc_create_kernel_with(context, source, GPUC_OPTIONS(gpuc_kernel_options, .native_functions = glsl));
}

// With a GPU's schedules the shader has its own `divide`, and with checks a `fault`. Both sources have `r` and `Pair`.
TEST(native_names_and_macros_clash_with_nothing) {
    static const char older[] = "#define SCALE 3.0\n"
                                "const float r = 10.0;\n"
                                "struct Pair { float r, b; };\n"
                                "float v1(float x) { Pair p = Pair(x, r); return p.r * SCALE + p.b; }\n";
    static const char newer[] = "#define SCALE 2.0\n"
                                "#define int oops\n"
                                "float r = 100.0, parameters[2] = float[](1.0, 2.0);\n"
                                "struct Pair { vec3 r; };\n"
                                "float max(float a, float b, float c) { return max(a, max(b, c)); }\n"
                                "float main() { return parameters[1]; } // divide(\n"
                                "vec2 divide(vec3 v, float by) { return vec2(Pair(v).r.r * SCALE, r) / by; }\n"
                                "float fault(float native0) { return max(native0, main(), 0.0); }";
    gpuc_context *context = open_with_settings("gpu-schedules");
    CHECK_OK(gpuc_add_native_functions(context, older, NULL));
    gpuc_kernel *kernel = kernel_with(context,
                                      "float4 all(float x[n], int at[n]) shape(n) {\n"
                                      "    float own = x[at[this.thread.x]];\n"
                                      "    float2 parts = divide(float3(own, 0, 0), 4.0);\n"
                                      "    return float4(parts.x, parts.y / own, v1(own), fault(own));\n"
                                      "}",
                                      newer);
    CHECK_OK(gpuc_set_checks(kernel, true));
    CHECK_VALUES(gpuc_call(kernel, gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 5}),
                           gpuc_from_host(context, GPUC_I32, GPUC_SHAPE(2), (int32_t[]){1, 0})),
                 2.5, 5, 25, 5, 0.5, 25, 13, 2);
    gpuc_close(context);
}

TEST(a_native_loop_is_never_cut_short_in_silence) {
    gpuc_kernel *kernel = kernel_with(gpu, "int walk(int n) { return steps(n); }",
                                      "int steps(int n) {\n"
                                      "    int x = 0;\n"
                                      "    for (int i = 0; i < n; i++) x = (5 * x + 1) % 1000003;\n"
                                      "    return x;\n"
                                      "}");
    CHECK_VALUES(gpuc_call(kernel, VECTOR(GPUC_I32, int32_t, 3)), 31);
    gpuc_tensor *far = gpuc_call(kernel, VECTOR(GPUC_I32, int32_t, 70000));
    int expected = 0;
    for (int i = 0; i < 70000; i++)
        expected = (5 * expected + 1) % 1000003;
    if (gpu->device->target.loop_budget > 0)
        CHECK_ERROR(gpuc_sync(gpu) != GPUC_OK, GPUC_ERROR_LOOP_LIMIT, "a loop ran too long");
    else
        CHECK_CLOSE(far, (double[]){expected}, 1, 0);
    gpuc_destroy_kernel(kernel);
}

TEST(native_mistakes_point_at_the_users_line) {
    static const struct {
        const char *glsl, *message;
    } cases[] = {
        {"/* one\r\ntwo */\r\nfloat f(float x) { return x + typo; }", "own.glsl:3:31: error: 'typo' : undeclared"},
        {"float seed = 1.0;\nfloat f(float x) {\n    return seed += x;\n}", "global variables are constants"},
        {"float f(float x) {\n    return x + float(gl_LocalInvocationIndex);\n}", "own.glsl:2:22: error: a native"},
        {"layout(binding = 2) buffer b { float all[]; };\nfloat f(float x) { return x; }", "cannot use 'layout'"},
        {"#version 300 es\nfloat f(float x) { return x; }", "own.glsl:1:2: error: native functions are plain GLSL"},
        {"float g(float x);\nfloat f(float x) { return g(x); }", "own.glsl:1:7: error: 'g' is declared, but"},
        {"float f(float x) { return f(x); }", "ecursion"},
        {"float f(float x) {\n    return x\n}", "own.glsl:3:1: error: syntax error"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CHECK_ERROR(gpuc_add_native_functions(gpu, cases[i].glsl, "own.glsl") != GPUC_OK, GPUC_ERROR_COMPILE,
                    cases[i].message);
    text chain = {0};
    text_add(&chain, "float f(float x) { return x");
    for (int i = 0; i < 200000; i++)
        text_add(&chain, "+x");
    text_add(&chain, "; }");
    CHECK_ERROR(gpuc_add_native_functions(gpu, text_string(&chain), NULL) != GPUC_OK, GPUC_ERROR_COMPILE,
                "1000 operators");
    text_free(&chain);
}
