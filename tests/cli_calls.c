// The command's options for helpers, several outputs, steps, prints, images and profiles.
#include "tests/cli_checks.h"

#include <jansson.h>

CPU_TEST(helpers_come_from_files_and_a_map_gives_several_outputs) {
    const char *call = test_format("run -e 'float f(float a) { return twice(a) + next(a); }' [1,2] --functions %s "
                                   "--functions %s --map twice,after=next",
                                   text_file("a.gpuc", "float twice(float x) { return 2 * x; }"),
                                   text_file("b.gpuc", "float next(float x) { return x + 1; }"));
    check_prints((example){call, "{\"result\": [4, 7], \"twice\": [2, 4], \"after\": [2, 3]}"});
    check_prints((example){test_format("%s -o %s && cd %s && cat out.csv out.twice.csv out.after.csv", call,
                                       test_path("out.csv"), test_path("")),
                           "4\n7\n2\n4\n2\n3"});
}

TEST(native_functions_run_on_vulkan_alone) {
    const char *call = test_format("run -e 'half_of(x)' [3] --native-functions %s",
                                   text_file("a.glsl", "float half_of(float x) { return ldexp(x, -1); }"));
    if (on_cpu())
        check_fails(1, (example){call, "Vulkan"});
    else
        check_prints((example){call, "[1.5]"});
}

CPU_TEST(a_seed_repeats_the_random_numbers) {
    const char *call = GPUC "run -e 'float f() { return random(); }' --output 4 --seed";
    const char *first = run_command("%s 18446744073709551615", call).out;
    CHECK(*first == '[' && strcmp(first, run_command("%s 18446744073709551615", call).out) == 0);
    const char *other = run_command("%s 0", call).out;
    CHECK(*other == '[' && strcmp(first, other) != 0);
}

CPU_TEST(the_result_type_and_the_loop_limit_are_set) {
    check_prints((example){"run -e 'x * 100' [1.5,3] --result-type u8", "[150, 255]"});
    check_fails(
        1, (example){"run -e 'float f(float x) { while (x > 1) x *= 0.99; return x; }' [9] --loop-limit 50", "50"});
}

TEST(steps_feed_a_result_back_or_repeat_on_out_arrays) {
    check_prints((example){"run -e 'k * x + y' 2 [1.0,2] [0.0,1] --steps 10", "[1024, 3071]"});
    check_prints((example){"run -e 'k * x + y' 2 [1.0,2] [0.0,1] --steps 10 --feed y", "[20, 41]"});
    check_fails(1, (example){"run -e 'k * x' 2 [1] --steps 2 --feed k", "--feed names 'k'"});
    const char *kernel =
        text_file("count.gpuc", "void count(int values[n], out uint bins[3], out int last[1]) shape(n) {\n"
                                "    atomic_add(bins[values[this.thread.x]], 1u);\n"
                                "    atomic_max(last[0], this.thread.x);\n"
                                "}\n");
    check_prints((example){test_format("run %s [0,2,2] 'u32[3]' 'i32[1]' --steps 2", kernel),
                           "{\"bins\": [2, 0, 4], \"last\": [2]}"});
    check_prints((example){test_format("run %s [0,2,2] [5,5,5] [9]", kernel), "{\"bins\": [6, 5, 7], \"last\": [9]}"});
}

CPU_TEST(prints_and_profiles_leave_standard_output_as_json) {
    const char *trace = test_path("trace.json");
    const char *messages = check_prints((example){
        test_format("run -e 'int echo(int a) { printf(\"a is %%d\\n\", a); return a; }' [7] --profile --trace %s",
                    trace),
        "[7]"});
    CHECK_THAT(strstr(messages, "a is 7\n") && strstr(messages, "echo"), "%s", messages);
    json_t *document = json_load_file(trace, 0, NULL);
    CHECK(json_array_size(json_object_get(document, "traceEvents")) > 0);
    json_decref(document);
}

CPU_TEST(images_go_in_and_out) {
    const char *path = test_path("out.png");
    const char *messages =
        check_prints((example){test_format("run -e '255 - x' [[0,55,254]] -o %s && echo", path), ""});
    CHECK_THAT(strstr(messages, "the result reaches 255"), "%s", messages);
    CHECK(run_command(GPUC "run -e '255 - x' [[0,55,254]] --result-type u8 -o %s", path).status == 0);
    check_prints((example){test_format("run -e x %s", path), "[[[255], [200], [1]]]"});
    command_result piped = run_command("cat %s | " GPUC "run -e x -", path);
    CHECK_THAT(strcmp(piped.out, "[[[255], [200], [1]]]\n") == 0, "%s%s", piped.out, piped.err);
}
