// The C compiler that the cpu device runs: missing, failing, out of room, and started from an awkward host.
#include "tests/harness.h"

#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define GPUC "$GPUC_BUILD/gpuc "

// Gives the test a temporary folder of its own, whose name a shell would take apart.
static const char *use_own_temporary_folder(void) {
    const char *folder = test_path("it's a $folder; *");
    CHECK(mkdir(folder, 0700) == 0);
    set_variable("TMPDIR", folder);
    return folder;
}

// Only an empty folder can be removed.
#define CHECK_NOTHING_IS_LEFT(folder) CHECK(rmdir(folder) == 0)

static void use_script_as_compiler(const char *script) {
    const char *path = text_file("compiler", test_format("#!/bin/sh\n%s\n", script));
    CHECK(chmod(path, 0700) == 0);
    set_variable("GPUC_CC", path);
}

// The factor makes a source that no earlier test has cached.
static gpuc_tensor *scale_by(int factor) {
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, test_format("x * %d + 0.5", factor));
    gpuc_tensor *result = gpuc_call(kernel, gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2}));
    gpuc_destroy_kernel(kernel);
    return result;
}

TEST(with_no_compiler_only_cached_kernels_run) {
    CHECK_VALUES(scale_by(1), 1.5, 2.5);
    set_variable("PATH", test_path("nowhere"));
    set_variable("GPUC_CC", NULL);
    CHECK_VALUES(scale_by(1), 1.5, 2.5);
    CHECK_ERROR(!scale_by(2), GPUC_ERROR_UNSUPPORTED, "no cc, gcc or clang in PATH\n    hint:");
    set_variable("GPUC_CC", "gcc -O3");
    CHECK_ERROR(!scale_by(2), GPUC_ERROR_UNSUPPORTED, "GPUC_CC names 'gcc -O3'");
}

TEST(code_that_does_not_load_is_not_cached) {
    use_script_as_compiler("for last; do :; done; printf '\\177ELF, and no more of it' >\"$last\"");
    CHECK(!scale_by(77));
    set_variable("GPUC_CC", NULL);
    CHECK_VALUES(scale_by(77), 77.5, 154.5);
}

TEST(a_failing_compiler_is_quoted_and_the_next_call_tries_again) {
    static const struct {
        const char *script, *expected;
    } failures[] = {
        {"echo first words; echo second words >&2; exit 3", "| first words\n    | second words\n    hint:"},
        {"exit 3", "failed with status 3\n    ran: /"},
        {"seq 100000; exit 1", "| 8\n    hint:"},
        {": >\"$TMPDIR/its own file\"; kill -9 $$", "killed by signal 9"},
        {"exit 0", "made no shared object\n"},
        {"for last; do :; done; echo nonsense >\"$last\"", "made no shared object\n"},
    };
    const char *folder = use_own_temporary_folder();
    for (size_t i = 0; i < COUNT_OF(failures); i++) {
        use_script_as_compiler(failures[i].script);
        CHECK_ERROR(!scale_by(3), GPUC_ERROR_COMPILE, failures[i].expected);
    }
    const char *no_program = test_file("no_program", "text", 4);
    CHECK(chmod(no_program, 0700) == 0);
    set_variable("GPUC_CC", no_program);
    CHECK_ERROR(!scale_by(3), GPUC_ERROR_COMPILE, "cannot start the C compiler");
    set_variable("GPUC_CC", NULL);
    CHECK_VALUES(scale_by(3), 3.5, 6.5);
    CHECK_NOTHING_IS_LEFT(folder);
}

// Each of the two compilers waits for the other to have started.
TEST(the_launches_of_a_plan_are_built_at_once) {
    const char *folder = use_own_temporary_folder();
    use_script_as_compiler("touch \"$TMPDIR/$$.started\"\n"
                           "for try in $(seq 600); do\n"
                           "    [ \"$(ls \"$TMPDIR\" | grep -c started)\" -ge 2 ] && echo together && exit 1\n"
                           "    sleep 0.05\n"
                           "done");
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "sum(x) + 4");
    gpuc_tensor *one = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(), &(float){1});
    CHECK_ERROR(!gpuc_call(kernel, gpuc_view(one, GPUC_SHAPE(1 << 25), (int64_t[]){0}, 0)), GPUC_ERROR_COMPILE,
                "| together");
    CHECK(waitpid(-1, NULL, WNOHANG) == -1); // no child is left, running or dead
    CHECK_NOTHING_IS_LEFT(folder);
    gpuc_destroy_kernel(kernel);
}

TEST(the_host_may_ignore_its_children) {
    signal(SIGCHLD, SIG_IGN);
    CHECK_VALUES(scale_by(5), 5.5, 10.5);
    use_script_as_compiler("echo broken; exit 1");
    CHECK_ERROR(!scale_by(6), GPUC_ERROR_COMPILE, "| broken");
    signal(SIGCHLD, SIG_DFL);
}

TEST(with_no_temporary_folder_only_cached_kernels_run) {
    CHECK_VALUES(scale_by(7), 7.5, 14.5);
    CHECK_VALUES(scale_by(8), 8.5, 16.5);
    set_variable("TMPDIR", test_path("absent"));
    CHECK_ERROR(!scale_by(9), GPUC_ERROR_IO, test_format("temporary files in %s", test_path("absent")));

    // Both are loaded at once, through descriptors of the same number.
    gpuc_kernel *kernels[] = {gpuc_create_kernel(gpu, "x * 7 + 0.5"), gpuc_create_kernel(gpu, "x * 8 + 0.5")};
    gpuc_tensor *x = gpuc_from_host(gpu, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2});
    CHECK_VALUES(gpuc_call(kernels[0], x), 7.5, 14.5);
    CHECK_VALUES(gpuc_call(kernels[1], x), 8.5, 16.5);
    gpuc_destroy_kernel(kernels[0]);
    gpuc_destroy_kernel(kernels[1]);
}

// A limit on the size of files makes writes fail as a full disk does. Messages escape it through a pipe.
TEST(a_full_temporary_folder_is_named) {
    const char *folder = use_own_temporary_folder();
    command_result result = run_command("(trap '' XFSZ; ulimit -f 0; " GPUC "run -e 'x * 10.5' [1]) 2>&1 | cat");
    CHECK_THAT(strstr(result.out, "cannot write its temporary files") && strstr(result.out, "TMPDIR"), "%s",
               result.out);
    CHECK_NOTHING_IS_LEFT(folder);
}

TEST(a_program_holds_no_descriptor_and_no_file) {
    const char *folder = use_own_temporary_folder();
    gpuc_kernel *kernel = gpuc_create_kernel(gpu, "x * 11.5");
    size_t descriptors = files_matching("/proc/self/fd/*").count;
    CHECK_VALUES(gpuc_call(kernel, 2), 23);
    CHECK(descriptors > 0 && files_matching("/proc/self/fd/*").count == descriptors);
    CHECK_NOTHING_IS_LEFT(folder);
    gpuc_destroy_kernel(kernel);
}

// Names that mean something to C, a message, and a file's name, which debug information quotes.
TEST(a_users_text_never_becomes_c) {
    const char *source = "float main(float asm[], int __LINE__, float gpuc_run) {\n"
                         "    float linux[2] = {gpuc_run, 1}; // \\\n"
                         "    assert(asm[0] > 0, \"*/ \\\" ?\?/ %n #error\");\n"
                         "    return asm[__LINE__] + linux[__LINE__];\n"
                         "}";
    const char *settings[] = {"", "debug"};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        set_variable("GPUC_CPU", settings[i]);
        gpuc_context *context = gpuc_open("cpu");
        gpuc_kernel *kernel = gpuc_create_kernel_with(
            context, source, GPUC_OPTIONS(gpuc_kernel_options, .file = "a \"b\"\n#error c\r*/ ?\?/ \xC3\xA9 \\"));
        gpuc_tensor *x = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2});
        CHECK_VALUES(gpuc_call(kernel, x, 1, 5), 3);
        gpuc_close(context);
    }
}

TEST(debug_information_holds_the_kernels_own_lines) {
    const char *folder = test_path("kept");
    CHECK(mkdir(folder, 0700) == 0);
    set_variable("TMPDIR", folder);
    set_variable("GPUC_CPU", "debug");
    gpuc_context *context = gpuc_open("cpu");
    gpuc_kernel *kernel = gpuc_load_kernel(context, "examples/matmul.gpuc", NULL);
    gpuc_tensor *a = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2, 2), (float[]){1, 2, 3, 4});
    CHECK_OK(gpuc_set_schedule(kernel, "none"));
    CHECK_VALUES(gpuc_call(kernel, a, a), 7, 10, 15, 22);
    CHECK(run_command("readelf --debug-dump=decodedline %s/* | grep -E '^matmul.gpuc +3 '", folder).status == 0);
    gpuc_close(context);
    CHECK_NOTHING_IS_LEFT(folder);
}
