#include "runtime/cpu/processor.h"

#include "compiler/launch.h"
#include "runtime/settings.h"
#include "support/error.h"
#include "support/memory.h"
#include "support/quota.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(__x86_64__)
#include <cpuid.h>
#include <xmmintrin.h>
#endif

enum {
    MAX_THREADS = 1024,
    BRAND_BYTES = 48,
};

// ---- What differs between architectures

#if defined(__x86_64__)

static bool has_instructions(instruction_set wanted) {
    unsigned leaf[4] = {0};
    __get_cpuid(1, &leaf[0], &leaf[1], &leaf[2], &leaf[3]);
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && (leaf[2] & bit_F16C);
    switch (wanted) {
    case INSTRUCTIONS_PORTABLE:
        return true;
    case INSTRUCTIONS_SSE:
        return __builtin_cpu_supports("sse4.2") && __builtin_cpu_supports("popcnt");
    case INSTRUCTIONS_AVX2:
        return has_avx2;
    case INSTRUCTIONS_AVX512:
        return has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
               __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
    case INSTRUCTIONS_NONE:
    case INSTRUCTIONS_NEON:
        break;
    }
    return false;
}

static void read_brand(char brand[BRAND_BYTES]) {
    static const unsigned first_leaf = 0x80000002;
    unsigned leaves[3][4] = {0};
    for (unsigned i = 0; i < COUNT_OF(leaves); i++)
        __get_cpuid(first_leaf + i, &leaves[i][0], &leaves[i][1], &leaves[i][2], &leaves[i][3]);
    memcpy(brand, leaves, BRAND_BYTES);
}

uint64_t processor_enter_kernels(void) {
    enum {
        DENORMALS_ARE_ZERO = 1 << 6
    };
    unsigned state = _mm_getcsr();
    _mm_setcsr((state & _MM_EXCEPT_MASK) | _MM_MASK_MASK | _MM_FLUSH_ZERO_ON | DENORMALS_ARE_ZERO);
    return state;
}

void processor_leave_kernels(uint64_t state) {
    _mm_setcsr((unsigned)state);
}

void processor_pause(void) {
    _mm_pause();
}

#elif defined(__aarch64__)

static bool has_instructions(instruction_set wanted) {
    return wanted == INSTRUCTIONS_PORTABLE || wanted == INSTRUCTIONS_NEON;
}

static void read_brand(char brand[BRAND_BYTES]) {
    snprintf(brand, BRAND_BYTES, "AArch64 processor");
}

// Both registers have 32 bits in use, so the state is the status above the control.
uint64_t processor_enter_kernels(void) {
    static const uint64_t flush_to_zero = 1 << 24;
    uint64_t control;
    uint64_t status;
    __asm__ volatile("mrs %0, fpcr\n\tmrs %1, fpsr" : "=r"(control), "=r"(status));
    __asm__ volatile("msr fpcr, %0" : : "r"(flush_to_zero));
    return status << 32 | control;
}

void processor_leave_kernels(uint64_t state) {
    __asm__ volatile("msr fpcr, %0\n\tmsr fpsr, %1" : : "r"(state & UINT32_MAX), "r"(state >> 32));
}

void processor_pause(void) {
    __asm__ volatile("yield");
}

#else

// Standard C has no way to flush denormals, so here kernels run in the caller's mode.

static bool has_instructions(instruction_set wanted) {
    return wanted == INSTRUCTIONS_PORTABLE;
}

static void read_brand(char brand[BRAND_BYTES]) {
    brand[0] = '\0';
}

uint64_t processor_enter_kernels(void) {
    return 0;
}

void processor_leave_kernels(uint64_t state) {
    (void)state;
}

void processor_pause(void) {
}

#endif

// ---- Instruction sets

typedef struct instruction_facts {
    const char *setting, *name;
    instruction_set id;
    uint32_t width, registers;
    bool fuses;
} instruction_facts;

// From the least to the most preferred.
// clang-format off
static const instruction_facts instruction_sets[] = {
    {"portable", "portable C", INSTRUCTIONS_PORTABLE,  4, 16, false},
    {"sse",      "SSE4.2",     INSTRUCTIONS_SSE,       4, 16, false},
    {"avx2",     "AVX2",       INSTRUCTIONS_AVX2,      8, 16, true},
    {"avx512",   "AVX-512",    INSTRUCTIONS_AVX512,   16, 32, true},
    {"neon",     "NEON",       INSTRUCTIONS_NEON,      4, 32, true},
};
// clang-format on

// A setting's flag is the bit of its row above, or this one.
enum {
    SETTING_DEBUG = 1 << COUNT_OF(instruction_sets)
};

static gpuc_status read_settings(unsigned *settings) {
    known_setting known[COUNT_OF(instruction_sets) + 1] = {[COUNT_OF(instruction_sets)] = {"debug", SETTING_DEBUG}};
    for (size_t i = 0; i < COUNT_OF(instruction_sets); i++)
        known[i] = (known_setting){instruction_sets[i].setting, 1U << i};
    return settings_read("GPUC_CPU", known, COUNT_OF(known), settings);
}

// If several are named, the narrowest holds.
static const instruction_facts *choose_instructions(unsigned settings) {
    const instruction_facts *best = NULL;
    const instruction_facts *named = NULL;
    for (size_t i = 0; i < COUNT_OF(instruction_sets); i++) {
        const instruction_facts *row = &instruction_sets[i];
        bool is_named = settings & (1U << i);
        if (has_instructions(row->id)) {
            best = row;
            named = is_named && !named ? row : named;
        } else if (is_named) {
            fail(GPUC_ERROR_UNSUPPORTED, "GPUC_CPU asks for %s, but this processor has no %s", row->setting, row->name);
            return NULL;
        }
    }
    return named ? named : best;
}

static target target_for(const instruction_facts *set, bool has_debug_info) {
    return (target){
        .features = TARGET_DOUBLE | TARGET_LONG | TARGET_NARROW_STORAGE | TARGET_EXACT_DIVISION |
                    TARGET_SPECIAL_FLOATS | (set->fuses ? TARGET_FUSED_MULTIPLY_ADD : 0) |
                    (has_debug_info ? TARGET_DEBUG_INFO : 0),
        .instructions = set->id,
        .vector_width = set->width,
        .max_workgroup_size = 1024,
        .shared_bytes = 64 << 10,
        .push_bytes = UINT32_MAX,
        .max_bindings = LAUNCH_MAX_BUFFERS,
        .binding_bytes = UINT32_MAX,
        .subgroup_size = set->width,
        .workgroup_size = set->width,
        .lanes = 4 * set->width,               // four registers of partial results hide the latency of an addition
        .busy_threads = 128 * set->width,      // steers the order of sums, so it ignores how many threads there are
        .tile_values = set->registers / 4 * 3, // the rest hold operands
    };
}

// ---- The description

static gpuc_status choose_threads(int *threads) {
    const char *setting = getenv("GPUC_THREADS");
    if (!setting || !*setting) {
        int allowed = quota_processors("");
        *threads = allowed < MAX_THREADS ? allowed : MAX_THREADS;
        return GPUC_OK;
    }
    char *end;
    long count = strtol(setting, &end, 10);
    if (*end != '\0' || count < 1 || count > MAX_THREADS)
        return fail(GPUC_ERROR_INVALID_ARGUMENT, "GPUC_THREADS is '%s'; it must be a number from 1 to %d", setting,
                    MAX_THREADS);
    *threads = (int)count;
    return GPUC_OK;
}

static void write_name(processor *self, const instruction_facts *set) {
    char padded[BRAND_BYTES + 1] = {0};
    read_brand(padded);
    for (size_t length = strlen(padded); length > 0 && padded[length - 1] == ' '; length--)
        padded[length - 1] = '\0';
    const char *brand = padded + strspn(padded, " ");
    snprintf(self->name, sizeof self->name, "%s (%s, %d thread%s)", *brand ? brand : "Processor", set->name,
             self->threads, self->threads == 1 ? "" : "s");
}

gpuc_status processor_describe(processor *self) {
    unsigned settings;
    const instruction_facts *set = read_settings(&settings) == GPUC_OK ? choose_instructions(settings) : NULL;
    if (!set || choose_threads(&self->threads) != GPUC_OK)
        return fail_propagated();
    self->target = target_for(set, settings & SETTING_DEBUG);
    self->memory_bytes = quota_memory("");
    write_name(self, set);
    return GPUC_OK;
}
