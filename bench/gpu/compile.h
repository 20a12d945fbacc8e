// Compiling every benchmark kernel, so that a driver can say what it made of each.
#ifndef BENCH_COMPILE_H
#define BENCH_COMPILE_H

// Calls each kernel at each of its sizes, after a line "case: KERNEL SIZES" on stderr. It reads no result, so it works
// with GPUC_VULKAN=compile-only. Gives the exit status.
int compile_all(void);

#endif
