// The gpuc command, run as a user runs it.
#include "tests/cli_checks.h"

#include <jansson.h>

// ---- run

TEST(run_prints_the_result_as_json) {
    static const example examples[] = {
        {"run -e 'sum(v * w) / sum(w)' w=[2,3,5] v=[10,20,30]", "[23]"},
        {"run examples/matmul.gpuc [[1,2],[3,4]] [[5,6,7],[8,9,0.5]]", "[[21, 24, 8], [47, 54, 23]]"},
        {"run examples/weighted_average.gpuc --kernel both_sums [10,20,30] [2,3,5] --const len=3 --output 1",
         "[[230, 10]]"},
        {"run -e 'int f(int a) { return a + 10 * this.thread.y + this.thread.x; }' -3 --output=3,2 --schedule none",
         "[[-3, -2, -1], [7, 8, 9]]"},
        {"run -e 'bool f(bool on) { return on && this.thread[0] == 1; }' true --shape 2,1", "[[false], [true]]"},
        {"run -e x '[0.1, 16777216, 1e-7, 3.4028235e38, -0.0, NaN, -Infinity]'",
         "[0.1, 16777216, 1e-07, 3.4028235e+38, -0.0, NaN, -Infinity]"},
        {"run -e x [[],[]]", "[[], []]"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check_prints(examples[i]);
}

// 1 + 1e-9 is 1 in a float, and not in a double.
TEST(json_fractions_are_floats_unless_the_kernel_says_otherwise) {
    check_prints(
        (example){"run -e 'auto f(auto a) { return a + this.constants.b[0]; }' [1.0] --const b=[1e-9]", "[1]"});
    if (test_needs(gpuc_device(gpu)->has_double, "double")) {
        check_prints((example){"run -e 'double f(double a) { return a + 0.2; }' [1.000000001]", "[1.200000001]"});
        check_prints((example){"run -e 'int f(auto a, int b) { return a > 1 ? -1 : b; }' [16777217.0] a=[1.000000001]",
                               "[16777217]"});
    }
    if (test_needs(gpuc_device(gpu)->has_long, "long"))
        check_prints((example){"run -e 'auto f(auto a) { return a + 1; }' [9007199254740992]", "[9007199254740993]"});
}

TEST_ONCE(run_reads_and_writes_files) {
    const char *json = text_file("a b.JSON", "\xEF\xBB\xBF[\r\n  [1, 2],\r\n  [3, 4.5]\r\n]\r\n");
    CHECK_OK(gpuc_save_npy(VECTOR(GPUC_F64, double, 10, 20), test_path("b.npy")));
    const char *call = test_format(GPUC "run -e 'a + b' '%s' b=%s -o", json, test_path("b.npy"));
    command_result result = run_command("%s %s", call, test_path("c.npy"));
    CHECK_THAT(result.status == 0 && *result.out == '\0', "%s", result.err);
    CHECK(strstr(result.err, gpuc_device(gpu)->name));
    gpuc_tensor *saved = gpuc_load_npy(gpu, test_path("c.npy"));
    CHECK_TYPE(saved, GPUC_F32, GPUC_SHAPE(2, 2));
    CHECK_VALUES(saved, 11, 22, 13, 24.5);
    result = run_command("%s %s && cat %s", call, test_path("c.json"), test_path("c.json"));
    CHECK(strcmp(result.out, "[[11, 22], [13, 24.5]]\n") == 0);
    result = run_command(GPUC "run -e 'a + b' '%s' %s >/dev/full", json, test_path("b.npy"));
    CHECK(result.status == 1 && strstr(result.err, "cannot write to standard output"));
}

TEST(check_reports_where_an_index_is_out_of_range) {
    const char *kernel = text_file("shift.gpuc", "float shift(float a[n]) shape(n) {\n"
                                                 "    return a[this.thread.x + 5 * (this.thread.x / 2)];\n"
                                                 "}\n");
    check_prints((example){test_format("run %s [1,2,3]", kernel), "[1, 2, 0]"});
    const char *old = text_file("old.json", "[9]");
    command_result result = run_command(GPUC "run %s [1,2,3] --check -o %s", kernel, old);
    CHECK(result.status == 1);
    const char *parts[] = {"shift.gpuc:2:", "index 7", "size 3", "thread", "return a[this.thread.x + 5"};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        CHECK_THAT(strstr(result.err, parts[i]), "no \"%s\" in: %s", parts[i], result.err);
    CHECK(strcmp(run_command("cat %s", old).out, "[9]") == 0);
}

TEST_ONCE(warnings_go_to_standard_error) {
    command_result result = run_command(GPUC "run -e 'float f(int a) { return ceil(a / 2); }' [3]");
    CHECK(result.status == 0 && strcmp(result.out, "[1]\n") == 0);
    CHECK_THAT(strstr(result.err, "warning"), "%s", result.err);
}

TEST(bench_prints_one_object_and_still_writes_the_result) {
    command_result result = run_command(GPUC "run -e 'a * 2' [1,2] --bench 5 -o %s", test_path("out.npy"));
    json_t *summary = json_loads(result.out, 0, NULL);
    const char *device = "";
    int runs = 0;
    double compile_ms, mean, median, deviation, p95, p99, least, most;
    if (CHECK(json_unpack(summary, "{ss si sF sF sF sF sF sF sF sF !}", "device", &device, "runs", &runs, "compile_ms",
                          &compile_ms, "mean", &mean, "median", &median, "std_dev", &deviation, "p95", &p95, "p99",
                          &p99, "min", &least, "max", &most) == 0)) {
        CHECK(strcmp(device, gpuc_device(gpu)->name) == 0 && runs == 5);
        CHECK(0 < least && least <= median && median <= p95 && p95 <= p99 && p99 <= most);
        CHECK(least <= mean && mean <= most && deviation <= most - least && compile_ms > 0);
    }
    json_decref(summary);
    CHECK_VALUES(gpuc_load_npy(gpu, test_path("out.npy")), 2, 4);
}

// ---- compile and devices

TEST_ONCE(compile_emits_each_format) {
    static const example formats[] = {
        {"glsl", "#version"}, {"spirv-asm", "OpEntryPoint"}, {"ir", "load"}, {"c", "run_expression("}};
    const char *call = GPUC "compile -e 'a * b' 'f32[64, 3]' b=2.5 --emit";
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        command_result result = run_command("%s %s", call, formats[i].words);
        CHECK_THAT(result.status == 0 && strstr(result.out, formats[i].expected), "%s%s", result.out, result.err);
    }
    const char *path = test_path("out.spv");
    if (test_needs_program("spirv-val"))
        CHECK(run_command("%s spirv -o %s && spirv-val --target-env vulkan1.2 %s", call, path, path).status == 0);
}

TEST_ONCE(a_format_takes_its_own_device_unless_another_is_named) {
    set_variable("GPUC_DEVICE", "cpu");
    CHECK(strstr(run_command(GPUC "compile -e x 'f32[3]' --emit glsl").out, "#version"));
    check_fails(1, (example){"compile -e x 'f32[3]' --emit glsl --device cpu", "use the device 'vulkan'"});
    check_fails(1, (example){"compile -e x 'f32[3]' --emit c --device vulkan", "use the device 'cpu'"});
}

TEST_ONCE(compile_writes_a_file_for_each_launch) {
    const char *call = GPUC "compile -e 'sum(a)' 'f32[33554432]' --emit spirv";
    command_result result = run_command("%s", call);
    CHECK_THAT(result.status == 1 && strstr(result.err, "-o FILE"), "%s", result.err);
    if (!test_needs_program("spirv-val"))
        return;
    result = run_command("%s -o %s && spirv-val --target-env vulkan1.2 %s", call, test_path("sum.spv"),
                         test_path("sum.1.spv"));
    CHECK_THAT(result.status == 0 && strstr(result.err, "wrote launch 2 of"), "%s", result.err);
}

TEST(devices_lists_the_one_in_use) {
    const gpuc_device_info *device = gpuc_device(gpu);
    command_result result = run_command(GPUC "devices | grep '^%s '", device->id);
    CHECK(result.status == 0 && strstr(result.out, device->name));
    CHECK((strstr(result.out, "software driver") != NULL) == (device->kind == GPUC_DEVICE_SOFTWARE));
}

TEST_ONCE(without_a_vulkan_driver_there_is_still_the_processor) {
    set_variable("VK_DRIVER_FILES", test_path("absent.json"));
    set_variable("VK_ICD_FILENAMES", test_path("absent.json"));
    set_variable("GPUC_VULKAN", NULL);
    set_variable("GPUC_DEVICE", NULL);
    command_result result = run_command(GPUC "devices");
    CHECK_THAT(result.status == 0 && strstr(result.out, "cpu ") == result.out && !*result.err, "%s", result.err);
    check_fails(1, (example){"run -e x 1 --device vulkan", "no Vulkan driver"});
    if (!test_needs_program("cc"))
        return;
    check_prints((example){"run -e 'x + 1' [1]", "[2]"});
    set_variable("GPUC_CC", test_path("absent"));
    check_prints((example){"run -e 'x + 1' [1]", "[2]"});
    check_fails(1, (example){"run -e 'x + 1.25' [1]", "needs a C compiler"});
}

// ---- Failures

TEST_ONCE(help_and_version_succeed) {
    check_prints((example){"--version", "gpuc " GPUC_VERSION});
    command_result result = run_command(GPUC "run --help");
    CHECK(result.status == 0 && strstr(result.out, "Usage: gpuc run"));
}

TEST_ONCE(wrong_usage_has_status_2) {
    static const example examples[] = {
        {"", "Usage:"},
        {"frobnicate", "unknown command 'frobnicate'"},
        {"devices all", "takes no arguments"},
        {"run", "no kernel was given"},
        {"run -e", "-e needs a kernel or an expression"},
        {"run -e x 1 --fast", "unknown option '--fast'"},
        {"run -e x 1 --emit glsl", "an option of 'compile'"},
        {"run -e x 1 --check=yes", "takes no value"},
        {"run -e x 1 --output 1,2,3,4", "one to three sizes"},
        {"run -e x 1 --output 512x512", "not '512x512'"},
        {"run -e x 1 --shape -1", "up to eight sizes"},
        {"run -e x 1 --shape 99999999999999999999", "up to eight sizes"},
        {"run -e x 1 --output 1 --shape 1", "give one of them"},
        {"run -e x 1 --const 3", "NAME=ARG"},
        {"run -e x 1 --bench 0", "a number of runs"},
        {"run -e x 1 -o out.txt", "a .npy, .json, .csv, .tsv or .png file"},
        {"run -e x 1 --result-type int", "such as i32"},
        {"run -e x 1 --seed -1", "a whole number"},
        {"run -e x 1 --feed x", "--feed needs --steps"},
        {"run -e x 1 --rows 5-2", "FIRST-LAST"},
        {"run -e x 1 --delimiter ab", "one punctuation mark"},
        {"compile -e x 1", "needs --emit"},
        {"compile -e x 1 --emit ptx", "not 'ptx'"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check_fails(2, examples[i]);
}

TEST_ONCE(bad_kernels_and_calls_have_status_1) {
    static const example examples[] = {
        {"run absent.gpuc", "cannot read absent.gpuc"},
        {"run -e 'float f(float a) { return b; }' 1", "\n<command line>:1:27: error:"},
        {"run examples/matmul.gpuc [[1]]", "takes 2 arguments"},
        {"run examples/matmul.gpuc [[1,2]] [[1,2]]", "[1, 2]"},
        {"run examples/weighted_average.gpuc --kernel weight_sum [1] [1]", "len"},
        {"run -e x 1 --device vulkan:99", "vulkan:99"},
        {"run -e x 1 --schedule fast", "fast"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check_fails(1, examples[i]);
}

TEST_ONCE(bad_arguments_have_status_1) {
    static const example examples[] = {
        {"[1,2", "invalid JSON at line 1, column 4"},
        {"[[1,2],[3]]", "ragged: element [1] has length 1, but element [0] has length 2"},
        {"[1,null]", "element [1] is null"},
        {"'[1,\"2\"]'", "element [1] is the string \"2\""},
        {"'[{\"value\":10,\"weight\":2}]'", "pass each field as its own array"},
        {"[[[[[[[[[1]]]]]]]]]", "limit of 8"},
        {"sales.xlsx", "neither a JSON literal nor a file that exists"},
        {"[1,1e39]", "element [1], 1e+39, does not fit the type f32"},
        {"absent.json", "cannot read absent.json"},
        {"'f32[3]'", "only 'compile' takes"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check_fails(1, (example){test_format("run -e x %s", examples[i].words), examples[i].expected});
    check_fails(1, (example){test_format("run -e x %s", text_file("blank.json", "\n")), "blank.json is empty"});
    check_fails(1, (example){test_format("run -e x %s", test_file("cut.npy", "\x93NUMPY\1\0v\0{", 11)), "truncated"});
}
