// The disk cache. A new kernel remembers nothing, so in one context each of them is like a new process.
#include "tests/harness.h"

#include "runtime/cache.h"
#include "support/file.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// Checks that a new kernel for `x * factor` is right, and returns how many variants were compiled for it.
static uint64_t compiles_to_scale_by(gpuc_context *context, int factor) {
    uint64_t before = gpuc_get_stats(context)->compiles;
    gpuc_kernel *kernel = gpuc_create_kernel(context, test_format("x * %d", factor));
    CHECK_VALUES(gpuc_call(kernel, gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(2), (float[]){1, 2})), factor,
                 2 * factor);
    gpuc_destroy_kernel(kernel);
    return gpuc_get_stats(context)->compiles - before;
}

static const char *only_entry(const char *folder) {
    file_list found = files_matching(test_format("%s/*", folder));
    return CHECK(found.count == 1) ? found.paths[0] : "";
}

// Lengths that take a baked variant, and then several plans that share one key.
static gpuc_stats sum_many_lengths(const char *folder) {
    enum {
        LONGEST = 300000
    };
    const int64_t lengths[] = {3, 4, 5, 700, 6, LONGEST, 9000, 3};
    gpuc_context *context = open_with_cache(folder);
    gpuc_kernel *kernel = gpuc_create_kernel(context, "sum(x) * scale");
    float *ones = test_memory(LONGEST, sizeof *ones);
    for (size_t i = 0; i < LONGEST; i++)
        ones[i] = 1;
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        gpuc_tensor *x = gpuc_from_host(context, GPUC_F32, GPUC_SHAPE(lengths[i]), ones);
        CHECK_VALUES(gpuc_call(kernel, x, 0.5), 0.5 * (double)lengths[i]);
    }
    gpuc_stats stats = *gpuc_get_stats(context);
    gpuc_close(context);
    return stats;
}

TEST(a_second_context_compiles_nothing) {
    gpuc_stats first = sum_many_lengths(test_path("new/folder"));
    gpuc_stats second = sum_many_lengths(test_path("new/folder"));
    CHECK(first.compiles > 3 && first.cache_loads == 0 && first.compile_ms > 0);
    CHECK(second.compiles == 0 && second.cache_loads == first.compiles);
    struct stat folder;
    CHECK(stat(test_path("new/folder"), &folder) == 0 && (folder.st_mode & 0777) == 0700);
}

TEST(a_second_process_compiles_nothing_even_for_another_float) {
    const char *command =
        test_format("unset GPUC_CACHE_DIR; XDG_CACHE_HOME=%s GPUC_DEBUG=2 $GPUC_BUILD/gpuc run -e 'a * b' '[2]'",
                    test_path("home"));
    command_result first = run_command("%s 1.5", command);
    command_result second = run_command("%s 2.5", command);
    CHECK_THAT(strstr(first.out, "3") && strstr(first.err, "compiled in"), "%s%s", first.out, first.err);
    CHECK_THAT(strstr(second.out, "5") && strstr(second.err, "loaded from the cache") &&
                   !strstr(second.err, "compiled"),
               "%s%s", second.out, second.err);
    only_entry(test_path("home/gpuc"));
}

TEST_ONCE(an_entry_serves_only_its_own_source_and_settings) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    CHECK(compiles_to_scale_by(context, 3) == 1);
    CHECK(compiles_to_scale_by(context, 4) == 1);
    CHECK(compiles_to_scale_by(context, 3) == 0);
    const char *source = "float f(auto n) { return n / 2; }\nfloat g(auto n) { return n / 4; }";
    const gpuc_kernel_options choices[] = {{sizeof *choices, .name = "f", .file = "one.gpuc"},
                                           {sizeof *choices, .name = "g", .file = "one.gpuc"},
                                           {sizeof *choices, .name = "g", .file = "two.gpuc"}};
    for (size_t i = 0; i < COUNT_OF(choices); i++) {
        gpuc_kernel *kernel = gpuc_create_kernel_with(context, source, &choices[i]);
        CHECK_VALUES(gpuc_call(kernel, 8), i == 0 ? 4 : 2);
        CHECK(strstr(gpuc_kernel_warnings(kernel), choices[i].file) != NULL);
    }
    gpuc_close(context);
}

TEST(a_damaged_entry_is_replaced_and_is_no_error) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    compiles_to_scale_by(context, 3);
    const char *path = only_entry(test_path("cache"));
    whole_file intact = contents_of(path);
    size_t size = intact.size;
    const struct {
        size_t kept, flipped;
    } damages[] = {{0, 0}, {7, size}, {size - 1, size}, {size + 1, size}, {size, 0}, {size, size / 2}};
    bool failed = !gpuc_open("the earlier failure");
    for (size_t i = 0; size > 0 && i < COUNT_OF(damages); i++) {
        char *bytes = memcpy(test_memory(size + 1, 1), intact.bytes, size);
        bytes[damages[i].flipped] ^= 1;
        CHECK_OK(file_replace(path, &(file_piece){bytes, damages[i].kept}, 1, FILE_FOR_CACHE));
        CHECK(compiles_to_scale_by(context, 3) == 1);
        CHECK(compiles_to_scale_by(context, 3) == 0);
    }
    only_entry(test_path("cache"));
    CHECK_ERROR(failed, GPUC_ERROR_INVALID_ARGUMENT, "the earlier failure");
    gpuc_close(context);
}

TEST(an_entry_under_another_key_is_not_trusted) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    compiles_to_scale_by(context, 3);
    CHECK(rename(only_entry(test_path("cache")), test_path("triple")) == 0);
    compiles_to_scale_by(context, 4);
    CHECK(rename(test_path("triple"), only_entry(test_path("cache"))) == 0);
    CHECK(compiles_to_scale_by(context, 4) == 1);
    gpuc_close(context);
}

TEST_ONCE(a_cache_that_is_off_or_cannot_be_written_is_no_error) {
    const char *folders[] = {"", test_format("%s/cache", test_file("not_a_folder", "", 0))};
    bool failed = !gpuc_open("the earlier failure");
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        gpuc_context *context = open_with_cache(folders[i]);
        CHECK(compiles_to_scale_by(context, 3) == 1);
        CHECK(compiles_to_scale_by(context, 3) == 1);
        gpuc_close(context);
    }
    CHECK_ERROR(failed, GPUC_ERROR_INVALID_ARGUMENT, "the earlier failure");
}

// A limit on the size of files makes writes fail as a full disk does. The output escapes it through a pipe.
VULKAN_TEST(a_cache_on_a_full_disk_is_no_error_and_keeps_no_scraps) {
    const char *command = "(trap '' XFSZ; ulimit -f 0; $GPUC_BUILD/gpuc run -e 'x * 3' [2]) 2>&1 | cat";
    set_variable("MESA_SHADER_CACHE_DISABLE", "true");
    set_variable("GPUC_CACHE_DIR", "");
    if (!test_needs(strstr(run_command("%s", command).out, "\n[6]\n"), "a driver that runs without writing files"))
        return;
    set_variable("GPUC_CACHE_DIR", test_path("cache"));
    command_result result = run_command("%s", command);
    CHECK_THAT(strstr(result.out, "\n[6]\n"), "%s", result.out);
    CHECK(rmdir(test_path("cache")) == 0);
}

TEST(a_read_only_cache_still_serves) {
    gpuc_context *context = open_with_cache(test_path("cache"));
    compiles_to_scale_by(context, 3);
    CHECK(chmod(only_entry(test_path("cache")), 0400) == 0 && chmod(test_path("cache"), 0500) == 0);
    CHECK(compiles_to_scale_by(context, 3) == 0);
    CHECK(compiles_to_scale_by(context, 4) == 1);
    if (test_needs(access(test_path("cache"), W_OK) != 0, "a user whom permissions bind, which root is not"))
        only_entry(test_path("cache"));
    CHECK(chmod(test_path("cache"), 0700) == 0);
    gpuc_close(context);
}

CPU_TEST(what_others_could_have_written_is_not_loaded) {
    const char *folder = test_path("cache");
    gpuc_context *context = open_with_cache(folder);
    compiles_to_scale_by(context, 3);
    const char *entry = only_entry(folder);
    CHECK(chmod(entry, 0620) == 0 && compiles_to_scale_by(context, 3) == 1);
    CHECK(compiles_to_scale_by(context, 3) == 0); // a private entry has taken its place

    CHECK(chmod(folder, 0707) == 0 && compiles_to_scale_by(context, 3) == 1);
    command_result result = run_command("GPUC_DEBUG=1 GPUC_CACHE_DIR=%s $GPUC_BUILD/gpuc run -e x 1", folder);
    CHECK_THAT(result.status == 0 && strstr(result.err, "others can write to it"), "%s", result.err);
    only_entry(folder);
    CHECK(chmod(folder, 0755) == 0 && compiles_to_scale_by(context, 3) == 0);

    if (chown(entry, geteuid() + 1, (gid_t)-1) == 0) {
        CHECK(compiles_to_scale_by(context, 3) == 1);
        CHECK(chown(folder, geteuid() + 1, (gid_t)-1) == 0 && compiles_to_scale_by(context, 3) == 1);
    } else {
        test_skip("another owner: only root can give a file away");
    }
    gpuc_close(context);
}

CPU_TEST(processes_share_a_cache_while_they_fill_it) {
    set_variable("GPUC_CACHE_DIR", test_path("cache"));
    const char *call = "$GPUC_BUILD/gpuc run -e 'x * 3' [2]";
    CHECK(strcmp(run_command("%s & %s & %s & wait", call, call, call).out, "[6]\n[6]\n[6]\n") == 0);
    only_entry(test_path("cache"));
    CHECK(strstr(run_command("GPUC_DEBUG=2 %s", call).err, "loaded from the cache"));
}

// The file is sparse, so it takes no room.
static const char *large_file(const char *name, time_t used) {
    const char *path = test_file(name, "", 0);
    CHECK(truncate(path, CACHE_LIMIT_BYTES * 3 / 5) == 0);
    CHECK(utimensat(AT_FDCWD, path, (struct timespec[]){{.tv_sec = used}, {.tv_sec = used}}, 0) == 0);
    return path;
}

TEST_ONCE(a_full_cache_drops_its_oldest_entries_and_nothing_else) {
    const char *not_ours = large_file("holiday.plan", 1000);
    const char *older = large_file("ffffffffffffffffffffffffffffffff-0.plan", 2000);
    const char *newer = large_file("00000000000000000000000000000000-0.plan", 3000);
    gpuc_context *context = open_with_cache(test_path("."));
    compiles_to_scale_by(context, 3);
    CHECK(access(not_ours, F_OK) == 0 && access(older, F_OK) != 0 && access(newer, F_OK) == 0);
    CHECK(compiles_to_scale_by(context, 3) == 0);
    gpuc_close(context);
}
