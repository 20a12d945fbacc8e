// ONNX's operators, on a sample of the cases that `make test-onnx` has in full. See tests/onnx/README.md.
#include "tests/harness.h"
#include "tests/onnx_cases.h"

#include <string.h>

TEST_ONCE(a_sample_of_node_tests_gives_the_expected_outputs) {
    const char *folder = test_path("cases");
    CHECK(run_command("mkdir %s && tar -xzf tests/onnx/sample.tar.gz -C %s", folder, folder).status == 0);
    file_list cases = files_matching(test_format("%s/*", folder));
    CHECK(cases.count > 0);
    for (size_t i = 0; i < cases.count; i++) {
        const char *name = strrchr(cases.paths[i], '/') + 1;
        gpuc_status status = run_onnx_case(gpu, cases.paths[i], NULL);
        CHECK_THAT(status == GPUC_OK || skipped_for_a_type(status, name), "%s: %s", name, gpuc_last_error()->message);
    }
}
