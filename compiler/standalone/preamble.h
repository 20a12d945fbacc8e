// ---- What the C compiler must do, whatever its options

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#ifdef _OPENMP
#include <omp.h>
#endif

#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__
#error "this code relies on NaN, infinities and the order of its operations, so build it without -ffast-math"
#endif

// The math functions count on each operation being rounded, unless it is written as fused.
#ifdef __clang__
#pragma STDC FP_CONTRACT OFF
#else
#pragma GCC optimize("fp-contract=off", "no-tree-ter")
#endif

#pragma GCC diagnostic ignored "-Wpedantic"
#pragma GCC diagnostic ignored "-Wpsabi"
#pragma GCC diagnostic ignored "-Wunused-const-variable"
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"

// It is a keyword from C23 on.
#undef bool
#define bool boolean

// The instructions for this width, if the compiler may use them. Otherwise portable C stands in.
#if WIDTH == 16 && __AVX512F__ && __AVX512VL__ && __AVX512BW__ && __AVX512DQ__ && __FMA__ && __F16C__
#define USE_AVX512
#elif WIDTH == 8 && __AVX2__ && __FMA__ && __F16C__
#define USE_AVX2
#elif WIDTH == 4 && __SSE4_2__
#define USE_SSE
#elif WIDTH == 4 && __aarch64__
#define USE_NEON
#endif

// ---- Vectors
