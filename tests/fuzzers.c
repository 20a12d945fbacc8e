// A quick slice of each fuzzer in tests/fuzz: its seeds, the inputs that it once failed on, and seeded changes to
// those.
#include "tests/harness.h"

#include <string.h>

static void replay(const char *fuzzer, int mutants) {
    const char *input = test_path("input");
    command_result result = run_command("$GPUC_BUILD/fuzz-replay %s %d %s", fuzzer, mutants, input);
    if (result.status != 0)
        run_command("cp %s $GPUC_BUILD/%s.failed", input, fuzzer);
    CHECK_THAT(result.status == 0 && strstr(result.out, test_format("and %d mutants", mutants)),
               "the input is in the build folder, as %s.failed: %s", fuzzer, result.err);
}

CPU_TEST(changed_kernel_sources_are_compiled_or_refused) {
    replay("kernel", 3000);
}

CPU_TEST(changed_tables_are_read_or_refused) {
    replay("table", 3000);
}

CPU_TEST(changed_npy_files_are_read_or_refused) {
    replay("npy", 2000);
}

CPU_TEST(changed_safetensors_are_read_or_refused) {
    replay("safetensors", 2000);
}

CPU_TEST(changed_tokenizers_work_or_are_refused) {
    replay("tokenizer", 1000);
}

CPU_TEST(changed_onnx_models_are_traced_or_refused) {
    replay("onnx", 4000);
}

CPU_TEST(forged_cache_entries_do_no_harm) {
    replay("cache", 1000);
}
