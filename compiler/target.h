// All that the compiler knows of a device. The disk cache hashes this struct whole, so it has no padding.
#ifndef COMPILER_TARGET_H
#define COMPILER_TARGET_H

#include <stdint.h>

typedef enum target_feature {
    TARGET_DOUBLE = 1 << 0,
    TARGET_LONG = 1 << 1,
    TARGET_NARROW_STORAGE = 1 << 2, // 8- and 16-bit elements in storage buffers
    TARGET_ADDRESSES = 1 << 3,      // buffers reached by device address
    TARGET_FUSED_MULTIPLY_ADD = 1 << 4,
    TARGET_EXACT_DIVISION = 1 << 5,       // float division is correctly rounded
    TARGET_SPECIAL_FLOATS = 1 << 6,       // when asked to, the driver keeps NaN, infinities and the sign of zero
    TARGET_DEBUG_INFO = 1 << 7,           // native code is built unoptimised, with the kernel's own lines
    TARGET_FLOAT_ATOMICS = 1 << 8,        // an instruction adds a float to a buffer atomically
    TARGET_SHARED_FLOAT_ATOMICS = 1 << 9, // likewise, to shared memory
    TARGET_SHARED_VECTORS = 1 << 10,      // threads may store to different components of one vector in shared memory
} target_feature;

// What native code is built for.
typedef enum instruction_set {
    INSTRUCTIONS_NONE,     // the device runs SPIR-V
    INSTRUCTIONS_PORTABLE, // 4 lanes, by the C compiler's vector extensions alone
    INSTRUCTIONS_SSE,      // 4 lanes: SSE4.2
    INSTRUCTIONS_AVX2,     // 8 lanes: with FMA and F16C
    INSTRUCTIONS_AVX512,   // 16 lanes: F, VL, BW and DQ
    INSTRUCTIONS_NEON,     // 4 lanes: AArch64
} instruction_set;

// Of a GPU's busy threads: two workgroups of 256, which is as many as a core holds when their threads have large tiles.
enum {
    TARGET_THREADS_IN_CORE = 512
};

typedef struct target {
    // Limits, which generated code must respect.
    uint32_t features;
    uint32_t instructions; // an instruction_set
    uint32_t vector_width; // 32-bit lanes in a register of a processor; 0 on Vulkan
    uint32_t max_workgroup_size;
    uint32_t shared_bytes;
    uint32_t push_bytes;    // push constants
    uint32_t max_bindings;  // storage buffers bound to one launch
    uint32_t binding_bytes; // the range of one binding
    uint32_t subgroup_size; // threads that can exchange values directly, a power of two up to 32; 0 if none can
    uint32_t loop_budget;   // loop steps after which the driver silently stops a thread's loops; 0 if it never does

    // A subgroup can multiply halves [rows, depth] by halves [depth, columns] into floats at once. All 0 if it cannot.
    uint32_t matrix_rows, matrix_columns, matrix_depth;

    // Tuning, which steers the scheduler.
    uint32_t workgroup_size; // for threads that do not cooperate
    uint32_t lanes;          // the most threads that should share one loop, a power of two; 1 where that never pays
    uint32_t busy_threads;   // how many threads it takes to fill the device
    uint32_t tile_values;    // how many accumulators one thread can hold
    uint32_t
        staged_steps;     // loop steps whose operands a workgroup copies to shared memory at a time; 0 if it never pays
    uint32_t run_length;  // neighbouring elements that one thread should access together; 0 or 1 if that gains nothing
    uint32_t loads_ahead; // whether a thread should load the next steps' operands before this step's arithmetic
} target;

#endif
