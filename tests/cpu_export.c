// Kernels exported as C, built and run with no gpuc library.
#include "tests/harness.h"

#include <string.h>

// Gives the path of the file. `arguments` are those of `gpuc compile`, after the source.
static const char *export(const char *name, const char *source, const char *arguments) {
    const char *kernel = text_file(test_format("%s.gpuc", name), source);
    const char *path = test_path(test_format("%s.c", name));
    command_result made = run_command("$GPUC_BUILD/gpuc compile '%s' %s --emit c -o '%s'", kernel, arguments, path);
    CHECK_THAT(made.status == 0, "%s", made.err);
    return path;
}

static const char *build(const char *compiler, const char *files) {
    const char *program = test_path("program");
    command_result built = run_command("%s %s -lm -o '%s'", compiler, files, program);
    CHECK_THAT(built.status == 0 && !strstr(built.err, "warning"), "%s: %s", compiler, built.err);
    return program;
}

// Through the C API. It destroys the kernel.
static const char *build_call(gpuc_kernel *kernel, gpuc_tensor *only) {
    gpuc_value argument = GPUC_VALUE(only);
    gpuc_code **code = gpuc_emit(kernel, &argument, 1, NULL, GPUC_CODE_C);
    const char *path = CHECK(code && code[0] && !code[1]) ? test_file("call.c", code[0]->data, code[0]->size) : "";
    gpuc_free(code);
    gpuc_destroy_kernel(kernel);
    return build("cc", path);
}

static void check_prints(const char *program, const char *arguments, const char *expected) {
    command_result run = run_command("'%s' %s", program, arguments);
    CHECK_THAT(run.status == 0 && strcmp(run.out, expected) == 0, "%s gave %s%s", arguments, run.out, run.err);
}

static void check_fails(const char *program, const char *arguments, int status, const char *fragment) {
    command_result run = run_command("'%s' %s", program, arguments);
    CHECK_THAT(run.status == status && !*run.out && strstr(run.err, fragment), "%s gave %d: %s%s", arguments,
               run.status, run.out, run.err);
}

// ---- The function

static void check_caller(const char *compiler) {
    const char *matmul = export("matmul",
                                "float matmul(float a[m][k], float b[k][n]) shape(m, n) {\n"
                                "    float sum = 0;\n"
                                "    for (int i = 0; i < k; i++) sum += a[this.thread.y][i] * b[i][this.thread.x];\n"
                                "    return sum;\n"
                                "}",
                                "'f32[37,150]' 'f32[150,83]'");
    const char *average = export("average",
                                 "float average(float values[n], float weights[n]) {\n"
                                 "    float total = 0, weight = 0;\n"
                                 "    for (int i = 0; i < n; i++) {\n"
                                 "        total += values[i] * weights[i];\n"
                                 "        weight += weights[i];\n"
                                 "    }\n"
                                 "    return total / weight;\n"
                                 "}",
                                 "'f32[300007]' 'f32[300007]'");
    const char *look_up = export("look_up", "int look_up(int table[], int i, int scale) { return table[i] * scale; }",
                                 "'i32[3]' 'i32[50000]' 1 --check");
    CHECK_THAT(run_command("grep -q launch_2 '%s'", average).status == 0, "the sum was not split");

    const char *files =
        test_format("-DGPUC_NO_MAIN tests/cpu_export/caller.c '%s' '%s' '%s'", matmul, average, look_up);
    check_prints(build(compiler, files), "",
                 test_format("right\nright\n%s:1:58: error: index -1 is out of range for 'table' on an axis of size 3, "
                             "in thread x = 12345\n",
                             test_path("look_up.gpuc")));
}

TEST(exported_kernels_link_into_one_program_with_no_options) {
    if (test_needs_program("clang"))
        check_caller("clang -Wall -Wextra");
}

TEST(exported_kernels_run_optimised_on_threads) {
    set_variable("OMP_NUM_THREADS", "3");
    if (test_needs_program("gcc"))
        check_caller("gcc -Wall -Wextra -O2 -march=native -fopenmp");
}

// ---- The program

TEST(the_program_runs_on_the_arguments_that_were_given_or_on_others) {
    const char *program = build("cc", export("mix",
                                             "float mix(float x[2][n], uint8_t add[], float scale, int count)\n"
                                             "    shape(2, count) {\n"
                                             "    return x[this.thread.y][this.thread.x] * scale + add[0];\n"
                                             "}",
                                             "'[[0.1, -2], [1e30, 300]]' 'u8[1]' 2 2"));
    check_prints(program, "add=0", "[[0.2, -4], [2e+30, 600]]\n");
    check_prints(program, "'[[1, 2], [3, NaN]]' 255 0.5", "[[255.5, 256], [256.5, NaN]]\n");
    check_prints(program, test_format("scale=-1 add=1 'x=%s'", test_file("x.txt", "1 2\n3 4\n", 8)),
                 "[[0, -1], [-2, -3]]\n");
    check_fails(program, "", 2, "give add=NUMBERS or add=FILE, with 1 of type u8");
    check_fails(program, "add=0 y=1", 2, "there is no argument for 'y=1'");
    check_fails(program, "add=256", 1, "add: '256' is not a number of type u8");
    check_fails(program, "add=0 count=2.5", 1, "count: '2.5' is not a number of type i32");
    check_fails(program, "add=0 x=1,2,3", 1, "x needs 4 numbers, and was given 3");
    check_fails(program, "add=0 x=missing.json", 1, "cannot read missing.json");
    check_fails(program, "add=0 count=3", 1, "run_mix was exported for other numbers");
}

// With 0 the index is known to be in range, and with any other number it is not.
TEST(a_number_that_only_moves_an_index_stays_free) {
    const char *program =
        build("cc", export("shift", "float shift(float a[n], int k) shape(n) { return a[this.thread.x + k]; }",
                           "[1,2,3,4] 0"));
    check_prints(program, "k=-1", "[0, 1, 2, 3]\n");
}

TEST(a_view_is_exported_as_a_contiguous_array) {
    gpuc_tensor *whole = gpuc_from_host(gpu, GPUC_F64, GPUC_SHAPE(7), (double[]){0, 1, 2, 3, 4, 5, 0.1});
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "double halve(double x) { return x / 2; }");
    check_prints(build_call(kernel, gpuc_view(whole, GPUC_SHAPE(3, 2), (int64_t[]){1, 3}, 1)), "",
                 "[[0.5, 2], [1, 2.5], [1.5, 0.05]]\n");
}

TEST(the_program_prints_and_changes_its_out_arrays) {
    const char *source = "void tell(int x[n], out int bins[2], out half y[n]) shape(n) workgroup(20) {\n"
                         "    shared int first;\n"
                         "    int t = this.thread.x;\n"
                         "    if (t == 0) first = x[0];\n"
                         "    barrier();\n"
                         "    if (t >= n) return;\n"
                         "    assert(x[t] != 99, \"no \\\"99\\\"?\");\n"
                         "    atomic_add(bins[x[t] & 1], first);\n"
                         "    y[t] *= 2;\n"
                         "    printf(\"%3d %#x\", x[t], uint(t));\n"
                         "    printf(\" %ld %.2f%%\\n\", long(x[t]) << 40, x[t] / 8.0);\n"
                         "}";
    const char *program = build("cc", export("tell", source, "'[3, -4]' '[10, 20]' 'f16[2]'"));
    check_prints(program, "y=0.5,2049",
                 "  3 0 3298534883328 0.38%\n -4 0x1 -4398046511104 -0.50%\n{\"bins\": [13, 23], \"y\": [1, 4096]}\n");
    command_result failed = run_command("'%s' 1,99", program);
    CHECK_THAT(failed.status == 1 && strstr(failed.err, "assertion failed: no \"99\"?, in thread x = 1"), "%s",
               failed.err);
}

// For a key and a counter of zero, the first word of Threefry-2x32-20 is 0x6B200159, and 0x6B2001 is 7020545.
TEST(the_program_gives_a_map_and_draws_from_its_key) {
    const char *source = "float twice(float x) { return 2 * x; }\n"
                         "int draw(float x) { return twice(x) + random() * 16777216; }";
    gpuc_kernel *kernel = gpuc_create_kernel_with(gpu, source, GPUC_OPTIONS(gpuc_kernel_options, .map = "twice"));
    const char *program = build_call(kernel, gpuc_zeros(gpu, GPUC_F32, GPUC_SHAPE(1)));
    check_prints(program, "random_key=0", "{\"result\": [7020545], \"twice\": [0]}\n");
    command_result other = run_command("'%s' random_key=4294967296", program);
    CHECK(other.status == 0 && strstr(other.out, "result") && !strstr(other.out, "[7020545]"));
}

TEST(the_program_logs_numbers_as_javascript_does) {
    const char *source = "function(a, $k) {\n"
                         "    const x = a[this.thread.x] * $k;\n"
                         "    console.log(x, x > 2, this.thread.x * 1000000007, x * 1e21, x / 1e8);\n"
                         "    return x;\n"
                         "}";
    check_prints(build("cc", export("log", source, "'[0.125, 1]' 4 --output 2")), "",
                 "0.5 false 0 500000000000000000000 5e-9\n4 true 1000000007 4e+21 4e-8\n[0.5, 4]\n");
}
