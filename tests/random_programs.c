// A seeded slice of the random programs of tests/random/, on this suite's device.
#include "tests/harness.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TEST(random_programs_give_what_c_and_node_give) {
    const char *program = test_format("%s/random-programs", getenv("GPUC_BUILD"));
    if (!test_needs(access(program, X_OK) == 0, "the program random-programs") || !test_needs_program("cc"))
        return;
    test_needs_program("node");                     // without it, the programs in the GPU.js form are left out
    test_needs(gpuc_device(gpu)->has_long, "long"); // and without this, those that use it
    command_result run = run_command("%s -s 1 -n 100", program);
    CHECK_THAT(run.status == 0, "%s%s", run.out, run.err);
    CHECK(strstr(run.out, "agreed"));
}
