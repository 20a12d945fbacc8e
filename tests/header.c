// The public header, as C and as C++.
#include "tests/harness.h"

#include <stdio.h>
#include <string.h>

// A program must have the sanitizers that its library was built with.
#ifdef __SANITIZE_ADDRESS__
static const char sanitizers[] = "-fsanitize=address,undefined";
#else
static const char sanitizers[] = "";
#endif

TEST(a_value_takes_its_kind_from_its_type) {
    CHECK(GPUC_VALUE((short)-2).kind == GPUC_VALUE_INT && GPUC_VALUE((short)-2).as.integer == -2);
    CHECK(GPUC_VALUE(2.0F).kind == GPUC_VALUE_FLOAT && GPUC_VALUE((bool)true).kind == GPUC_VALUE_BOOL);
    CHECK(GPUC_VALUE(sizeof(char)).kind == GPUC_VALUE_UINT && GPUC_VALUE(UINT64_MAX).as.unsigned_integer == UINT64_MAX);
    CHECK(GPUC_VALUE(GPUC_NONE).kind == GPUC_VALUE_TENSOR && strcmp(GPUC_NAMED("n", 1).name, "n") == 0);
}

TEST(macros_evaluate_each_argument_once) {
    int uses = 0;
    // NOLINTNEXTLINE(bugprone-macro-repeated-side-effects): the other use is under sizeof, as this shows.
    CHECK(GPUC_SHAPE(++uses).sizes[0] == 1);
    CHECK(GPUC_NAMED("n", ++uses).as.integer == 2);
    CHECK(!gpuc_call(NULL, ++uses) && uses == 3);
}

TEST(a_cxx_program_calls_a_kernel) {
    if (!test_needs_program("c++"))
        return;
    command_result result =
        run_command("c++ -std=c++17 -Wall -Wextra -Wpedantic -Werror -Iinclude tests/header.cpp -L$GPUC_BUILD -lgpuc "
                    "-Wl,-rpath,$(realpath $GPUC_BUILD) %s -o %s && %s",
                    sanitizers, test_path("client"), test_path("client"));
    CHECK_THAT(result.status == 0 && strcmp(result.out, "7 9.5\n") == 0, "%s%s", result.out, result.err);
}
