// The files of gpuc's compiler/simd/ stand at the top of every native kernel, joined in order, after WIDTH and at most
// one USE_ macro. They include no header and call no library. Capitals name the primitives, which an instruction set's
// file may define and portable.h otherwise does; kernels use only the lower-case names built on them.

// No function here is ever called, so the ABI for vectors wider than a register does not matter.
#define INLINE static inline __attribute__((always_inline, artificial))

typedef int bool;
typedef float f32;
typedef double f64;
typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

#define VECTOR(element, lanes) element __attribute__((vector_size((lanes) * sizeof(element))))

typedef VECTOR(f32, WIDTH) vf32;
typedef VECTOR(f64, WIDTH) vf64;
typedef VECTOR(i8, WIDTH) vi8;
typedef VECTOR(u8, WIDTH) vu8;
typedef VECTOR(i16, WIDTH) vi16;
typedef VECTOR(u16, WIDTH) vu16;
typedef VECTOR(i32, WIDTH) vi32;
typedef VECTOR(u32, WIDTH) vu32;
typedef VECTOR(i64, WIDTH) vi64;
typedef VECTOR(u64, WIDTH) vu64;

// A vector of 64-bit lanes fills two registers, and primitives work on one such half at a time.
typedef VECTOR(f64, WIDTH / 2) hf64;
typedef VECTOR(i64, WIDTH / 2) hi64;
typedef VECTOR(u64, WIDTH / 2) hu64;

#define HALVES(T)     \
    union {           \
        v##T whole;   \
        h##T half[2]; \
    }
typedef HALVES(f64) halves_f64;
typedef HALVES(i64) halves_i64;
typedef HALVES(u64) halves_u64;

#define HALF(T, v, which) ((halves_##T){.whole = (v)}.half[which])
#define JOIN(T, low, high) ((halves_##T){.half = {low, high}}.whole)

// The bits of an element in memory, whatever its type; and of four adjacent ones.
typedef u8 __attribute__((may_alias)) any_u8;
typedef u16 __attribute__((may_alias)) any_u16;
typedef u32 __attribute__((may_alias)) any_u32;
typedef u64 __attribute__((may_alias)) any_u64;
typedef VECTOR(f32, 4) __attribute__((aligned(4), may_alias)) quad;

// The list F(0, x), F(1, x), ... with an entry for each lane.
#define FOUR_LANES(F, x, first) F((first), x), F((first + 1), x), F((first + 2), x), F((first + 3), x)
#if WIDTH == 4
#define LANES(F, x) FOUR_LANES(F, x, 0)
#elif WIDTH == 8
#define LANES(F, x) FOUR_LANES(F, x, 0), FOUR_LANES(F, x, 4)
#else
#define LANES(F, x) FOUR_LANES(F, x, 0), FOUR_LANES(F, x, 4), FOUR_LANES(F, x, 8), FOUR_LANES(F, x, 12)
#endif

#define SAME(lane, x) x
#define TIMES(lane, x) (lane * (x))
#define SHUFFLE(a, b, F, x) __builtin_shufflevector(a, b, LANES(F, x))

// The value of type T that one instruction leaves in %0, given inputs from %1 on.
#define INSTRUCTION(T, text, ...)                                   \
    ({                                                              \
        T result_;                                                  \
        __asm__(text : "=" VECTOR_REGISTER(result_) : __VA_ARGS__); \
        result_;                                                    \
    })
