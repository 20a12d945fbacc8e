// Every function of compiler/simd/, built as a kernel is and checked by tests/simd/driver.c, on each instruction set.
#include "compiler/emit/native.h"
#include "runtime/cpu/processor.h"
#include "tests/harness.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

extern const char embedded_simd[];

static const struct {
    const char *name;
    int width;
    bool has_fma;
    int functions;
} sets[] = {
    [INSTRUCTIONS_PORTABLE] = {"PORTABLE", 4, false, 377}, [INSTRUCTIONS_SSE] = {"SSE", 4, false, 377},
    [INSTRUCTIONS_AVX2] = {"AVX2", 8, true, 384},          [INSTRUCTIONS_AVX512] = {"AVX512", 16, true, 391},
    [INSTRUCTIONS_NEON] = {"NEON", 4, true, 377},
};

typedef struct probe_build {
    target limits;
    const char *object; // its path
} probe_build;

static instruction_set best_instructions(void) {
    processor here;
    return CHECK_OK(processor_describe(&here)) ? here.target.instructions : INSTRUCTIONS_PORTABLE;
}

// Each x86 set includes those before it.
static bool can_run(instruction_set set) {
    instruction_set best = best_instructions();
    return set == best || set == INSTRUCTIONS_PORTABLE || (set < best && best != INSTRUCTIONS_NEON);
}

static void build_probes(compile_job *job, void *state) {
    probe_build *build = state;
    char *probes = realpath("tests/simd/probes.h", test_memory(PATH_MAX, 1));
    REQUIRE(job, probes);
    instruction_set set = build->limits.instructions;
    text_format(&job->scratch, "#define WIDTH %d\n#define USE_%s\n%s\n#include \"%s\"\n", sets[set].width,
                sets[set].name, embedded_simd, probes);
    const char *source = job_take_scratch(job);
    const gpuc_code *code = native_compile(job, &build->limits, &source, 1, false);
    build->object = test_file("probes.so", code->data, code->size);
}

static void check_functions(instruction_set set, uint32_t features) {
    if (!can_run(set)) {
        test_skip("the processor lacks %s", sets[set].name);
        return;
    }
    compile_job job = {0};
    probe_build build = {.limits = {.instructions = set, .vector_width = sets[set].width, .features = features}};
    bool built = CHECK_OK(job_run(&job, build_probes, &build));
    arena_free(&job.memory);
    if (!built)
        return;

    command_result needs = run_command("nm --dynamic --undefined-only '%s'", build.object);
    CHECK_THAT(needs.status == 0 && !*needs.out, "it needs a library:\n%s%s", needs.out, needs.err);

    const char *driver = test_path("driver");
    command_result run =
        run_command("cc -std=c11 -O1 -ffp-contract=off tests/simd/driver.c '%s' -lm -o '%s' && '%s' %s", build.object,
                    driver, driver, sets[set].has_fma ? "fused" : "unfused");
    const char *all_right = test_format("%d of %d functions are right\n", sets[set].functions, sets[set].functions);
    CHECK_THAT(run.status == 0 && strcmp(run.out, all_right) == 0, "status %d:\n%s%s", run.status, run.out, run.err);
}

TEST(portable_functions_match_plain_c) {
    check_functions(INSTRUCTIONS_PORTABLE, 0);
}

TEST(sse_functions_match_plain_c) {
    check_functions(INSTRUCTIONS_SSE, 0);
}

TEST(avx2_functions_match_plain_c) {
    check_functions(INSTRUCTIONS_AVX2, 0);
}

TEST(avx512_functions_match_plain_c) {
    check_functions(INSTRUCTIONS_AVX512, 0);
}

TEST(neon_functions_match_plain_c) {
    check_functions(INSTRUCTIONS_NEON, 0);
}

TEST(unoptimised_functions_match_plain_c) {
    check_functions(best_instructions(), TARGET_DEBUG_INFO);
}
