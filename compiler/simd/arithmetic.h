// The operations of compiler/ir/ops.h that C has no operator for, each named for its operands' type: min_f32, lt_vu64.

// ---- Arithmetic that wraps whatever the C compiler's options, on a scalar or vector type T

#define WRAPPING_i32 u32
#define WRAPPING_u32 u32
#define WRAPPING_f32 f32
#define WRAPPING_i64 u64
#define WRAPPING_u64 u64
#define WRAPPING_vi32 vu32
#define WRAPPING_vu32 vu32
#define WRAPPING_vf32 vf32
#define WRAPPING_vi64 vu64
#define WRAPPING_vu64 vu64
#define wrap(T, a, sign, b) ((T)((WRAPPING_##T)(a)sign(WRAPPING_##T)(b)))
#define negate(T, x) ((T)(-(WRAPPING_##T)(x)))

// clang-format off

// ---- Scalars

#define DEFINE_SCALAR(T)                                                                                  \
    INLINE bool eq_##T(T a, T b) { return a == b; }                                                       \
    INLINE bool ne_##T(T a, T b) { return a != b; }                                                       \
    INLINE bool lt_##T(T a, T b) { return a < b; }                                                        \
    INLINE bool le_##T(T a, T b) { return a <= b; }                                                       \
    INLINE T select_##T(bool condition, T a, T b) { return condition ? a : b; }

#define DEFINE_SCALAR_INTEGER(T, Unsigned)                                                                \
    DEFINE_SCALAR(T)                                                                                      \
    INLINE T abs_##T(T x) { return x > 0 || (T)-1 > 0 ? x : negate(T, x); }                               \
    INLINE T min_##T(T a, T b) { return a < b ? a : b; }                                                  \
    INLINE T max_##T(T a, T b) { return a < b ? b : a; }                                                  \
    INLINE T rem_##T(T a, T b) { return a % b; }                                                          \
    INLINE bool inside_##T(T index, T size) { return (Unsigned)index < (Unsigned)size; }

// `apply` turns a primitive into an operation on T.
#define DEFINE_ROUNDED(T, apply)                                                                          \
    INLINE T sqrt_##T(T x) { return apply(SQRT, T, x); }                                                  \
    INLINE T floor_##T(T x) { return apply(FLOOR, T, x); }                                                \
    INLINE T ceil_##T(T x) { return apply(CEIL, T, x); }                                                  \
    INLINE T trunc_##T(T x) { return apply(TRUNC, T, x); }                                                \
    INLINE T rint_##T(T x) { return apply(RINT, T, x); }
#define FLOOR(T, x) ROUND(T, floor, x)
#define CEIL(T, x) ROUND(T, ceil, x)
#define TRUNC(T, x) ROUND(T, trunc, x)
#define RINT(T, x) ROUND(T, rint, x)
#define DIRECTLY(primitive, T, x) primitive(T, x)
#define BY_HALVES(primitive, T, x) ({ hf64 low = HALF(f64, x, 0), high = HALF(f64, x, 1);                 \
                                      JOIN(f64, primitive(hf64, low), primitive(hf64, high)); })

// The inner choice of an extreme is one instruction, and the outer one is easy to predict.
#define DEFINE_SCALAR_FLOAT(T, absolute)                                                                  \
    DEFINE_SCALAR(T)                                                                                      \
    DEFINE_ROUNDED(T, DIRECTLY)                                                                           \
    INLINE T abs_##T(T x) { return absolute(x); }                                                         \
    INLINE T min_##T(T a, T b) { T least = a < b ? a : b; return a != a ? a : least; }                    \
    INLINE T max_##T(T a, T b) { T most = a > b ? a : b; return a != a ? a : most; }                      \
    INLINE T fmin_##T(T a, T b) { T least = a < b ? a : b; return b != b ? a : least; }                   \
    INLINE T fmax_##T(T a, T b) { T most = a > b ? a : b; return b != b ? a : most; }                     \
    INLINE T fma_##T(T a, T b, T c) { return FMA(T, a, b, c); }                                           \
    INLINE bool isnan_##T(T x) { return x != x; }

DEFINE_SCALAR_INTEGER(i32, u32)
DEFINE_SCALAR_INTEGER(u32, u32)
DEFINE_SCALAR_INTEGER(i64, u64)
DEFINE_SCALAR_INTEGER(u64, u64)
DEFINE_SCALAR_FLOAT(f32, __builtin_fabsf)
DEFINE_SCALAR_FLOAT(f64, __builtin_fabs)

// ---- Truth values

#define and_bool(a, b) ((a) & (b))
#define or_bool(a, b) ((a) | (b))
#define xor_bool(a, b) ((a) ^ (b))
#define not_bool(x) (!(x))
#define eq_bool(a, b) ((a) == (b))
#define ne_bool xor_bool
#define select_bool select_i32

#define and_vbool(a, b) COMBINE_MASKS(and, a, b)
#define or_vbool(a, b) COMBINE_MASKS(or, a, b)
#define xor_vbool(a, b) COMBINE_MASKS(xor, a, b)
#define not_vbool INVERT_MASK
#define eq_vbool(a, b) not_vbool(xor_vbool(a, b))
#define ne_vbool xor_vbool
#define exchange_vbool EXCHANGE_MASK
INLINE vbool select_vbool(vbool mask, vbool a, vbool b) { return xor_vbool(b, and_vbool(mask, xor_vbool(a, b))); }
INLINE vbool splat_vbool(bool x) { return SPLAT_MASK(x); }
INLINE bool lane_vbool(vbool mask, int lane) { return MASK_LANE(mask, lane); }
INLINE bool any_lane(vbool mask) { return ANY_LANE(mask); }

// ---- Vectors, by the type E of a lane

#define COMPARE_32(E, test, a, b) COMPARE(v##E, test, a, b)
#define COMPARE_64(E, test, a, b)                                                                         \
    JOIN_MASKS(COMPARE(h##E, test, HALF(E, a, 0), HALF(E, b, 0)), COMPARE(h##E, test, HALF(E, a, 1), HALF(E, b, 1)))

#define SELECT_32(E, mask, a, b) SELECT(v##E, mask, a, b)
#define SELECT_HALF(E, mask, a, b, half) SELECT(h##E, HALF_MASK(mask, half), HALF(E, a, half), HALF(E, b, half))
#define SELECT_64(E, mask, a, b) JOIN(E, SELECT_HALF(E, mask, a, b, 0), SELECT_HALF(E, mask, a, b, 1))

#define INTEGER_EXTREME_32(E, which, a, b) INTEGER_EXTREME(v##E, which, a, b)
#define INTEGER_EXTREME_64(E, which, a, b) select_v##E(which##_WINS(lt_v##E, a, b), a, b)
#define min_WINS(less, a, b) less(a, b)
#define max_WINS(less, a, b) less(b, a)

#define FLOAT_EXTREME_32(which, a, b, tested) FLOAT_EXTREME(vf32, which, a, b, tested)
#define FLOAT_EXTREME_64(which, a, b, tested)                                                             \
    select_vf64(or_vbool(which##_WINS(lt_vf64, a, b), isnan_vf64(tested)), a, b)

#define FMA_32(a, b, c) FMA(vf32, a, b, c)
#define FMA_HALF(a, b, c, half) FMA(hf64, HALF(f64, a, half), HALF(f64, b, half), HALF(f64, c, half))
#define FMA_64(a, b, c) JOIN(f64, FMA_HALF(a, b, c, 0), FMA_HALF(a, b, c, 1))

#define SPLAT_32(E, x) ((v##E){LANES(SAME, x)})
#define SPLAT_64(E, x) ({ h##E half = x - (h##E){0}; JOIN(E, half, half); })

#define DEFINE_VECTOR(E, bits)                                                                            \
    INLINE v##E splat_v##E(E x) { return SPLAT_##bits(E, x); }                                            \
    INLINE E lane_v##E(v##E v, int lane) { return v[lane]; }                                              \
    INLINE vbool eq_v##E(v##E a, v##E b) { return COMPARE_##bits(E, eq, a, b); }                          \
    INLINE vbool ne_v##E(v##E a, v##E b) { return COMPARE_##bits(E, ne, a, b); }                          \
    INLINE vbool lt_v##E(v##E a, v##E b) { return COMPARE_##bits(E, lt, a, b); }                          \
    INLINE vbool le_v##E(v##E a, v##E b) { return COMPARE_##bits(E, le, a, b); }                          \
    INLINE v##E select_v##E(vbool mask, v##E a, v##E b) { return SELECT_##bits(E, mask, a, b); }

#define DEFINE_VECTOR_INTEGER(E, bits)                                                                    \
    DEFINE_VECTOR(E, bits)                                                                                \
    INLINE v##E min_v##E(v##E a, v##E b) { return INTEGER_EXTREME_##bits(E, min, a, b); }                 \
    INLINE v##E max_v##E(v##E a, v##E b) { return INTEGER_EXTREME_##bits(E, max, a, b); }                 \
    INLINE v##E abs_v##E(v##E x) { return (E)-1 > 0 ? x : max_v##E(x, negate(v##E, x)); }                 \
    INLINE v##E rem_v##E(v##E a, v##E b) { return a % b; }                                                \
    INLINE vbool inside_v##E(v##E index, v##E size) { return lt_vu##bits((vu##bits)index, (vu##bits)size); }

#define DEFINE_VECTOR_FLOAT(E, bits, apply)                                                               \
    DEFINE_VECTOR(E, bits)                                                                                \
    DEFINE_ROUNDED(v##E, apply)                                                                           \
    INLINE vbool isnan_v##E(v##E x) { return ne_v##E(x, x); }                                             \
    INLINE v##E abs_v##E(v##E x) { return (v##E)((vu##bits)x & (u##bits)-1 >> 1); }                       \
    INLINE v##E min_v##E(v##E a, v##E b) { return FLOAT_EXTREME_##bits(min, a, b, a); }                   \
    INLINE v##E max_v##E(v##E a, v##E b) { return FLOAT_EXTREME_##bits(max, a, b, a); }                   \
    INLINE v##E fmin_v##E(v##E a, v##E b) { return FLOAT_EXTREME_##bits(min, a, b, b); }                  \
    INLINE v##E fmax_v##E(v##E a, v##E b) { return FLOAT_EXTREME_##bits(max, a, b, b); }                  \
    INLINE v##E fma_v##E(v##E a, v##E b, v##E c) { return FMA_##bits(a, b, c); }

// clang-format on

DEFINE_VECTOR_INTEGER(u32, 32)
DEFINE_VECTOR_INTEGER(i32, 32)
DEFINE_VECTOR_INTEGER(u64, 64)
DEFINE_VECTOR_INTEGER(i64, 64)
DEFINE_VECTOR_FLOAT(f32, 32, DIRECTLY)
DEFINE_VECTOR_FLOAT(f64, 64, BY_HALVES)

#define lane_numbers ((vi32){LANES(TIMES, 1)})

// Lane i is start + (first_lane + i) * stride.
#define ramp(T, start, stride, first_lane) ((T)((u32)(start) + ((vu32)lane_numbers + (first_lane)) * (u32)(stride)))

// Lane i gets lane lanes[i], modulo the width. T has 32-bit lanes.
#ifdef __clang__
#define CHOSEN(lane, unused) source[chosen[lane]]
#define shuffle(T, v, lanes)                 \
    ({                                       \
        T source = (v);                      \
        vi32 chosen = (lanes) & (WIDTH - 1); \
        (T){LANES(CHOSEN, 0)};               \
    })
#else
#define shuffle(T, v, lanes) __builtin_shuffle(v, lanes)
#endif

// Lane i gets lane i ^ distance, which is a literal.
#define exchange_vf32 EXCHANGE
#define exchange_vf64 EXCHANGE
#define exchange_vi32 EXCHANGE
#define exchange_vu32 EXCHANGE
#define exchange_vi64 EXCHANGE
#define exchange_vu64 EXCHANGE
