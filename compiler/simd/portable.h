// What each primitive means, and its definition where the instruction set gave none. An argument may be evaluated more
// than once. They work at any width, as exported code may be built for another processor than it was written for.

// The vector whose lanes are what `value` gives for each `lane`.
#define BY_LANES(T, count, value)                                                                 \
    ({                                                                                            \
        T made = {0};                                                                             \
        _Pragma("GCC unroll 16") for (int lane = 0; lane < (count); lane++) made[lane] = (value); \
        made;                                                                                     \
    })

// ---- Masks, whose lanes are 0 or -1 unless there are mask registers

#ifndef MASK_LANE
typedef vi32 vbool;
typedef hi64 hbool;

#define DOUBLED(lane, which) ((lane + (which)*WIDTH) / 2)
#define MASK_LANE(mask, lane) ((mask)[lane] & 1)
#define SPLAT_MASK(x) ((vbool){LANES(SAME, -(x))})
#define HALF_MASK(mask, which) ((hbool)SHUFFLE(mask, mask, DOUBLED, which))
#define JOIN_MASKS(low, high) SHUFFLE((vbool)(low), (vbool)(high), TIMES, 2)
#define EXCHANGE_MASK EXCHANGE
#define COMBINE_MASKS(how, a, b) ((a)OPERATOR_##how(b))
#define INVERT_MASK(mask) (~(mask))

#define OPERATOR_and &
#define OPERATOR_or |
#define OPERATOR_xor ^
#define OPERATOR_eq ==
#define OPERATOR_ne !=
#define OPERATOR_lt <
#define OPERATOR_le <=
#define COMPARE(T, test, a, b) ((a)OPERATOR_##test(b))
#endif

#ifndef ANY_LANE
INLINE bool any_bits(hu64 bits) {
    u64 all = 0;
    _Pragma("GCC unroll 8") for (int i = 0; i < WIDTH / 2; i++) all |= bits[i];
    return all != 0;
}
#define ANY_LANE(mask) any_bits((hu64)(mask))
#endif

#ifndef SELECT
#define SELECT(T, mask, a, b) ((T)(((vi32)(mask) & (vi32)(a)) | (~(vi32)(mask) & (vi32)(b))))
#endif

#define PARTNER(lane, distance) (lane ^ (distance))
#define EXCHANGE(v, distance) SHUFFLE(v, v, PARTNER, distance)

// ---- Arithmetic

// `which` is min or max. The result is `a` if it wins outright or if `tested` is NaN, and otherwise `b`.
#define WINS_min(T, a, b) COMPARE(T, lt, a, b)
#define WINS_max(T, a, b) COMPARE(T, lt, b, a)
#ifndef FLOAT_EXTREME
#define FLOAT_EXTREME(T, which, a, b, tested) SELECT(T, WINS_##which(T, a, b) | COMPARE(T, ne, tested, tested), a, b)
#endif
#ifndef INTEGER_EXTREME
#define INTEGER_EXTREME(T, which, a, b) SELECT(T, WINS_##which(T, a, b), a, b)
#endif

#ifndef FMA
#define FMA(T, a, b, c) ((a) * (b) + (c))
#endif

#ifndef SQRT
// Without optimisation, gcc turns its built-in square root into a call to libm.
#if defined __SSE2__
#define VECTOR_REGISTER "x"
#define SQRT_f32(x) INSTRUCTION(f32, "sqrtss %1, %0", "x"(x))
#define SQRT_f64(x) INSTRUCTION(f64, "sqrtsd %1, %0", "x"(x))
#elif defined __aarch64__
#define VECTOR_REGISTER "w"
#define SQRT_f32(x) INSTRUCTION(f32, "fsqrt %s0, %s1", "w"(x))
#define SQRT_f64(x) INSTRUCTION(f64, "fsqrt %d0, %d1", "w"(x))
#else
#define SQRT_f32 __builtin_sqrtf
#define SQRT_f64 __builtin_sqrt
#endif
#define SQRT_vf32(x) BY_LANES(vf32, WIDTH, SQRT_f32((x)[lane]))
#define SQRT_hf64(x) BY_LANES(hf64, WIDTH / 2, SQRT_f64((x)[lane]))
#define SQRT(T, x) SQRT_##T(x)
#endif

// `mode` is rint, floor, ceil or trunc.
#ifndef ROUND
// Floats from `whole` up have no fraction, so adding it rounds a smaller magnitude to the nearest integer.
#define DEFINE_ROUNDING(T, Bits, whole)                                                                          \
    INLINE T round_by_adding_##T(T x, int mode) {                                                                \
        Bits sign = (Bits)x & (Bits)(-(T){0});                                                                   \
        T size = (T)((Bits)x ^ sign), nearest = size + whole - whole;                                            \
        Bits one = (Bits)((T){0} + 1), negative = sign < 0;                                                      \
        Bits inward = mode == MODE_floor ? ~negative : mode == MODE_ceil ? negative : ~(Bits){0};                \
        if (mode != MODE_rint)                                                                                   \
            nearest += (T)(one & ~inward & (Bits)(nearest < size)) - (T)(one & inward & (Bits)(nearest > size)); \
        return SELECT(T, size < whole, (Bits)nearest | sign, x);                                                 \
    }
enum {
    MODE_rint,
    MODE_floor,
    MODE_ceil,
    MODE_trunc
};
DEFINE_ROUNDING(vf32, vi32, 0x1p23F)
DEFINE_ROUNDING(hf64, hi64, 0x1p52)
#define ROUND_vf32 round_by_adding_vf32
#define ROUND_hf64 round_by_adding_hf64
#define ROUND_f32(x, mode) ROUND_vf32((vf32){x}, mode)[0]
#define ROUND_f64(x, mode) ROUND_hf64((hf64){x}, mode)[0]
#define ROUND(T, mode, x) ROUND_##T(x, MODE_##mode)
#endif

// ---- Conversions

// Here clang would convert a vector of 64-bit integers through doubles, which rounds twice.
#if defined __aarch64__ && defined __clang__
#define CONVERTER_vi64 "scvtf"
#define CONVERTER_vu64 "ucvtf"
#define LANE_TO_F32(T, x) INSTRUCTION(f32, CONVERTER_##T " %s0, %x1", "r"(x))
#define LONG_TO_F32(T, v) BY_LANES(vf32, WIDTH, LANE_TO_F32(T, (v)[lane]))
#else
#define LONG_TO_F32(T, v) __builtin_convertvector(v, vf32)
#endif

#ifndef WIDEN
#define WIDEN(T, v) __builtin_convertvector(v, vi32)
#endif

// Keeps the low bits of each 32-bit lane.
#ifndef NARROW
#define NARROW(T, v) __builtin_convertvector(v, T)
#endif

// No denormal float arises on the way, since the processor may be flushing them to zero.
#ifndef FROM_F16
#define F16_BIAS ((127 - 15) << 23)

INLINE vf32 from_f16(vu16 bits) {
    vi32 wide = WIDEN(vu16, bits), size = wide & 0x7FFF;
    vi32 normal = (size << 13) + F16_BIAS + ((size >= 0x7C00) & F16_BIAS);
    vf32 denormal = __builtin_convertvector(size, vf32) * 0x1p-24F;
    return (vf32)(SELECT(vi32, size < 0x400, denormal, normal) | (wide ^ size) << 16);
}

// The lanes must be exactly representable.
INLINE vu16 to_f16(vf32 v) {
    vi32 size = (vi32)v & 0x7FFFFFFF;
    vi32 special = 0x7C00 | ((size > 0x7F800000) & 0x200);
    vi32 normal = SELECT(vi32, size >= 0x7F800000, special, (size - F16_BIAS) >> 13);
    vi32 denormal = (vi32)((vf32)size + 0.5F) & 0x3FF; // the last bit of 0.5 is worth the smallest denormal
    vi32 bits = SELECT(vi32, (vf32)size < 0x1p-14F, denormal, normal) | ((vi32)v >> 16 & 0x8000);
    return NARROW(vu16, bits);
}

#define FROM_F16 from_f16
#define TO_F16 to_f16
#endif

// ---- Memory, as unsigned elements of type E

#define EACH_LANE_OF(mask)                   \
    for (int lane = 0; lane < WIDTH; lane++) \
        if (MASK_LANE(mask, lane))

#define READ_LANES(E, p, offset, mask)                \
    ({                                                \
        v##E lanes = {0};                             \
        EACH_LANE_OF(mask) lanes[lane] = (p)[offset]; \
        lanes;                                        \
    })
#define WRITE_LANES(p, offset, v, mask) ({ EACH_LANE_OF(mask)(p)[offset] = (v)[lane]; })

// Most masks are full, and one test for that is cheaper than one for each lane.
#define LOAD_BY_LANES(E, p, mask) \
    (ANY_LANE(~(mask)) ? READ_LANES(E, p, lane, mask) : (v##E) * (const unaligned_##E *)(p))
#define STORE_BY_LANES(E, p, v, mask) \
    (ANY_LANE(~(mask)) ? WRITE_LANES(p, lane, v, mask) : (void)(*(unaligned_##E *)(p) = (v)))

#ifndef MASKED_LOAD_u8
#define MASKED_LOAD_u8(p, mask) LOAD_BY_LANES(u8, p, mask)
#define MASKED_LOAD_u16(p, mask) LOAD_BY_LANES(u16, p, mask)
#define MASKED_STORE_u8(p, v, mask) STORE_BY_LANES(u8, p, v, mask)
#define MASKED_STORE_u16(p, v, mask) STORE_BY_LANES(u16, p, v, mask)
#endif

#ifndef MASKED_LOAD_u32
#define MASKED_LOAD_u32(p, mask) LOAD_BY_LANES(u32, p, mask)
#define MASKED_STORE_u32(p, v, mask) STORE_BY_LANES(u32, p, v, mask)
#endif

#ifdef MASKED_LOAD_HALF
#define MASKED_LOAD_u64(p, mask) \
    JOIN(u64, MASKED_LOAD_HALF(p, HALF_MASK(mask, 0)), MASKED_LOAD_HALF((p) + WIDTH / 2, HALF_MASK(mask, 1)))
#define MASKED_STORE_u64(p, v, mask)                            \
    (MASKED_STORE_HALF(p, HALF(u64, v, 0), HALF_MASK(mask, 0)), \
     MASKED_STORE_HALF((p) + WIDTH / 2, HALF(u64, v, 1), HALF_MASK(mask, 1)))
#else
#define MASKED_LOAD_u64(p, mask) LOAD_BY_LANES(u64, p, mask)
#define MASKED_STORE_u64(p, v, mask) STORE_BY_LANES(u64, p, v, mask)
#endif

#ifdef GATHER_u32
// A narrow element is cut from the aligned word that holds it, which cannot reach into another page. A word holds
// 1 << shift elements.
INLINE vu32 gather_from_words(const void *p, vi32 offsets, vbool mask, int shift) {
    int last = (1 << shift) - 1, skipped = (unsigned long)p & 3;
    vi32 place = (offsets & last) + (skipped >> (2 - shift));
    vu32 words = GATHER_u32((const char *)p - skipped, (offsets >> shift) + (place >> shift), mask);
    return words >> (vu32)((place & last) << (5 - shift));
}
#define GATHER_u8(p, offsets, mask) NARROW(vu8, gather_from_words(p, offsets, mask, 2))
#define GATHER_u16(p, offsets, mask) NARROW(vu16, gather_from_words(p, offsets, mask, 1))
#else
#define GATHER_u8(p, offsets, mask) READ_LANES(u8, p, (offsets)[lane], mask)
#define GATHER_u16(p, offsets, mask) READ_LANES(u16, p, (offsets)[lane], mask)
#define GATHER_u32(p, offsets, mask) READ_LANES(u32, p, (offsets)[lane], mask)
#endif

#ifndef GATHER_u64
#define GATHER_u64(p, offsets, mask) READ_LANES(u64, p, (offsets)[lane], mask)
#endif

// Where offsets repeat, the highest lane wins.
#define SCATTER_BY_LANES(p, offsets, v, mask) WRITE_LANES(p, (offsets)[lane], v, mask)
#define SCATTER_u8 SCATTER_BY_LANES
#define SCATTER_u16 SCATTER_BY_LANES
#define SCATTER_u64 SCATTER_BY_LANES
#ifndef SCATTER_u32
#define SCATTER_u32 SCATTER_BY_LANES
#endif

// Asks that the variable, which was just loaded, be held in a register.
#ifndef HOLD
#define HOLD(variable) ((void)0)
#endif

// The vector whose k-th four lanes are the floats at p + k * stride.
#if !defined LOAD_QUADS && WIDTH == 4
#define LOAD_QUADS(p, stride) (*(const quad *)(p))
#elif !defined LOAD_QUADS
#define LOAD_QUADS(p, stride) BY_LANES(vf32, WIDTH, (*(const quad *)((p) + lane / 4 * (stride)))[lane % 4])
#endif
