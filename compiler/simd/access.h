// Loads and stores, each named for its storage type S: load_f16, masked_store_vu8. Pointers need only the alignment of
// an S_element. A lane outside the mask loads as 0 and its address may be unmapped. A value stored to a narrow type
// must be exactly representable in it.

// clang-format off

// ---- Moving bits, by the unsigned type E of an element

#define STRIDED(lane, p) p[lane * stride]

// Separate loads beat the processor's gather when the stride is known, and their offsets have 64 bits.
// An index that is clamped or wrapped is nearly always one more than its neighbour's, and a gather costs 20 loads.
INLINE bool are_adjacent(vi32 offsets, vbool mask) {
    return !any_lane(and_vbool(mask, ne_vi32(offsets, ramp(vi32, offsets[0], 1, 0))));
}

#define DEFINE_MOVES(E, hold)                                                                                       \
    typedef v##E __attribute__((aligned(sizeof(E)), may_alias)) unaligned_##E;                                      \
    INLINE v##E read_##E(const any_##E *p) { v##E bits = *(const unaligned_##E *)p; hold; return bits; }            \
    INLINE v##E read_masked_##E(const any_##E *p, vbool mask) { return MASKED_LOAD_##E(p, mask); }                  \
    INLINE void write_masked_##E(any_##E *p, v##E v, vbool mask) { MASKED_STORE_##E(p, v, mask); }                  \
    INLINE v##E read_scattered_##E(const any_##E *p, vi32 offsets, vbool mask) {                                    \
        if (are_adjacent(offsets, mask)) return read_masked_##E(p + offsets[0], mask);                              \
        return GATHER_##E(p, offsets, mask);                                                                        \
    }                                                                                                               \
    INLINE void write_scattered_##E(any_##E *p, vi32 offsets, v##E v, vbool mask) {                                 \
        SCATTER_##E(p, offsets, v, mask);                                                                           \
    }                                                                                                               \
    INLINE v##E read_strided_##E(const any_##E *p, long stride) { return (v##E){LANES(STRIDED, p)}; }               \
    INLINE void write_strided_##E(any_##E *p, long stride, v##E v) {                                                \
        _Pragma("GCC unroll 16") for (int lane = 0; lane < WIDTH; lane++) p[lane * stride] = v[lane];               \
    }

DEFINE_MOVES(u8, )
DEFINE_MOVES(u16, )
DEFINE_MOVES(u32, HOLD(bits))
DEFINE_MOVES(u64, )

// ---- Storage types

// S is held in memory as an Element with the bits of an E, and computed as a T. `decode` and `encode` are expressions
// that turn the vector `bits` into the vector `v` and back.
#define DEFINE_VECTOR_ACCESS(S, Element, E, T, decode, encode)                                                      \
    typedef Element S##_element;                                                                                    \
    INLINE v##T decode_v##S(v##E bits) { return decode; }                                                           \
    INLINE v##E encode_v##S(v##T v) { return encode; }                                                              \
    INLINE v##T load_v##S(const Element *p) { return decode_v##S(read_##E((const E *)p)); }                         \
    INLINE void store_v##S(Element *p, v##T v) { *(unaligned_##E *)p = encode_v##S(v); }                            \
    INLINE v##T masked_load_v##S(const Element *p, vbool mask) {                                                    \
        return decode_v##S(read_masked_##E((const E *)p, mask));                                                    \
    }                                                                                                               \
    INLINE void masked_store_v##S(Element *p, v##T v, vbool mask) {                                                 \
        write_masked_##E((E *)p, encode_v##S(v), mask);                                                             \
    }                                                                                                               \
    INLINE v##T gather_v##S(const Element *p, vi32 offsets, vbool mask) {                                           \
        return decode_v##S(read_scattered_##E((const E *)p, offsets, mask));                                        \
    }                                                                                                               \
    INLINE void scatter_v##S(Element *p, vi32 offsets, v##T v, vbool mask) {                                        \
        write_scattered_##E((E *)p, offsets, encode_v##S(v), mask);                                                 \
    }                                                                                                               \
    INLINE v##T strided_load_v##S(const Element *p, long stride) {                                                  \
        return decode_v##S(read_strided_##E((const E *)p, stride));                                                 \
    }                                                                                                               \
    INLINE void strided_store_v##S(Element *p, long stride, v##T v) {                                               \
        write_strided_##E((E *)p, stride, encode_v##S(v));                                                          \
    }

#define DEFINE_ACCESS(S, E, T, decode, encode)                                                                      \
    DEFINE_VECTOR_ACCESS(S, S, E, T, decode, encode)                                                                \
    INLINE T load_##S(const S *p) { return *p; }                                                                    \
    INLINE void store_##S(S *p, T x) { *p = x; }

DEFINE_ACCESS(f32, u32, f32, (vf32)bits, (vu32)v)
DEFINE_ACCESS(i32, u32, i32, (vi32)bits, (vu32)v)
DEFINE_ACCESS(u32, u32, u32, bits, v)
DEFINE_ACCESS(f64, u64, f64, (vf64)bits, (vu64)v)
DEFINE_ACCESS(i64, u64, i64, (vi64)bits, (vu64)v)
DEFINE_ACCESS(u64, u64, u64, bits, v)
DEFINE_ACCESS(i16, u16, i32, WIDEN(vi16, (vi16)bits), NARROW(vu16, v))
DEFINE_ACCESS(u16, u16, i32, WIDEN(vu16, bits), NARROW(vu16, v))
DEFINE_ACCESS(i8, u8, i32, WIDEN(vi8, (vi8)bits), NARROW(vu8, v))
DEFINE_ACCESS(u8, u8, i32, WIDEN(vu8, bits), NARROW(vu8, v))

DEFINE_VECTOR_ACCESS(f16, u16, u16, f32, FROM_F16(bits), TO_F16(v))
INLINE f32 load_f16(const u16 *p) { return decode_vf16((vu16){*p})[0]; }
INLINE void store_f16(u16 *p, f32 x) { *p = encode_vf16(splat_vf32(x))[0]; }

DEFINE_VECTOR_ACCESS(bf16, u16, u16, f32, (vf32)(decode_vu16(bits) << 16), NARROW(vu16, (vu32)v >> 16))
INLINE f32 load_bf16(const u16 *p) { return bitcast_f32_u32((u32)*p << 16); }
INLINE void store_bf16(u16 *p, f32 x) { *p = bitcast_u32_f32(x) >> 16; }

DEFINE_VECTOR_ACCESS(bool, u8, u8, bool, ne_vi32(decode_vu8(bits), (vi32){0}), encode_vu8(convert_vi32_vbool(v)))
INLINE bool load_bool(const u8 *p) { return *p != 0; }
INLINE void store_bool(u8 *p, bool x) { *p = x; }

// clang-format on

// ---- Shared words

// The first half of the lanes get p[0], and the others p[1]. T has 32-bit lanes.
#define WHICH_HALF(lane, unused) (lane / (WIDTH / 2))
typedef u64 __attribute__((aligned(4), may_alias)) pair_of_words;

INLINE vu32 read_halves(const void *p) {
    vu32 pairs = (vu32)((hu64){0} + *(const pair_of_words *)p);
    return SHUFFLE(pairs, pairs, WHICH_HALF, 0);
}
#define load_halves(T, p) ((T)read_halves(p))

// ---- Transposing loads

// Within each four lanes, these interleave half of `a` with the same half of `b`, by ones or by twos.
#define BY_ONES(lane, half) ((lane & ~3) + 2 * (half) + (lane >> 1 & 1) + (lane & 1) * WIDTH)
#define BY_TWOS(lane, half) ((lane & ~3) + 2 * (half) + (lane & 1) + (lane >> 1 & 1) * WIDTH)

INLINE void read_columns(const f32 *p, long stride, vf32 *a, vf32 *b, vf32 *c, vf32 *d) {
    vf32 row0 = LOAD_QUADS(p, 4 * stride), row1 = LOAD_QUADS(p + stride, 4 * stride);
    vf32 row2 = LOAD_QUADS(p + 2 * stride, 4 * stride), row3 = LOAD_QUADS(p + 3 * stride, 4 * stride);
    vf32 left01 = SHUFFLE(row0, row1, BY_ONES, 0), right01 = SHUFFLE(row0, row1, BY_ONES, 1);
    vf32 left23 = SHUFFLE(row2, row3, BY_ONES, 0), right23 = SHUFFLE(row2, row3, BY_ONES, 1);
    *a = SHUFFLE(left01, left23, BY_TWOS, 0);
    *b = SHUFFLE(left01, left23, BY_TWOS, 1);
    *c = SHUFFLE(right01, right23, BY_TWOS, 0);
    *d = SHUFFLE(right01, right23, BY_TWOS, 1);
}

// Lane i of the variables a, b, c and d becomes p[i * stride + 0], 1, 2 and 3.
#define LOAD_COLUMNS(T, p, stride, a, b, c, d)                      \
    do {                                                            \
        vf32 a_, b_, c_, d_;                                        \
        read_columns((const f32 *)(p), stride, &a_, &b_, &c_, &d_); \
        (a) = (T)a_, (b) = (T)b_, (c) = (T)c_, (d) = (T)d_;         \
    } while (0)
#define load_columns_vf32(...) LOAD_COLUMNS(vf32, __VA_ARGS__)
#define load_columns_vi32(...) LOAD_COLUMNS(vi32, __VA_ARGS__)
#define load_columns_vu32(...) LOAD_COLUMNS(vu32, __VA_ARGS__)

// ---- Channels: elements that are 2, 3 or 4 apart, as in an image. `apart` is a literal, and T has 32-bit lanes.

// The lanes' span is loaded as whole vectors, of which the last is moved back so as to end with it.
#define SPAN(S, p, apart, k) load_v##S((p) + ((k) < (apart)-1 ? (k)*WIDTH : (WIDTH - 1) * ((apart)-1)))
#define IN_SPANS(lane, apart) (lane * (apart) + (lane * (apart) < ((apart)-1) * WIDTH ? 0 : (apart)-1))
#define IN_PAIR(lane, apart) (IN_SPANS(lane, apart) % (2 * WIDTH))
#define WHICH_PAIR(lane, apart) (lane + IN_SPANS(lane, apart) / (2 * WIDTH) * WIDTH)
#define load_channel(S, p, apart)                                                \
    SHUFFLE(SHUFFLE(SPAN(S, p, apart, 0), SPAN(S, p, apart, 1), IN_PAIR, apart), \
            SHUFFLE(SPAN(S, p, apart, 2), SPAN(S, p, apart, 3), IN_PAIR, apart), WHICH_PAIR, apart)

// Every fourth byte is cut from the aligned word that holds it.
INLINE vi32 load_fourth_bytes(const u8 *p) {
    int skipped = (unsigned long)p & 3;
    return (vi32)(*(const unaligned_u32 *)(p - skipped) >> 8 * skipped & 0xFF);
}

// `where` is 4 * apart + k - 8, for the k-th vector of memory.
#define CHANNEL_OF(lane, where) (((where) % 4 * WIDTH + lane) % ((where) / 4 + 2))
#define FROM_PAIR(lane, where) \
    (((where) % 4 * WIDTH + lane) / ((where) / 4 + 2) % WIDTH + CHANNEL_OF(lane, where) % 2 * WIDTH)
#define FROM_WHICH(lane, where) (lane + CHANNEL_OF(lane, where) / 2 * WIDTH)
#define WEAVE(S, p, apart, k, a, b, c, d)                                                                            \
    if ((k) < (apart))                                                                                               \
    store_v##S((p) + (k)*WIDTH,                                                                                      \
               SHUFFLE(SHUFFLE(a, b, FROM_PAIR, 4 * (apart) + (k)-8), SHUFFLE(c, d, FROM_PAIR, 4 * (apart) + (k)-8), \
                       FROM_WHICH, 4 * (apart) + (k)-8))

// Lane i of a, b, c and d goes to p[i * apart + 0], 1, 2 and 3, as far as there are channels.
#define store_channels(S, p, apart, a, b, c, d) \
    do {                                        \
        WEAVE(S, p, apart, 0, a, b, c, d);      \
        WEAVE(S, p, apart, 1, a, b, c, d);      \
        WEAVE(S, p, apart, 2, a, b, c, d);      \
        WEAVE(S, p, apart, 3, a, b, c, d);      \
    } while (0)

typedef vu32 __attribute__((aligned(1), may_alias)) vector_of_pixels;

INLINE void store_four_bytes(u8 *p, vi32 a, vi32 b, vi32 c, vi32 d) {
    *(vector_of_pixels *)p = (vu32)a | (vu32)b << 8 | (vu32)c << 16 | (vu32)d << 24;
}

// ---- Races

// The compiler may not load the variable's value again in place of keeping it.
#define settle(variable) __asm__("" : "+m"(variable))

// The compiler may not reason about where the pointer came from, and so undo the choice that was made of it.
#define conceal(pointer) __asm__("" : "+r"(pointer))

// ---- The cache

#define prefetch(p) __builtin_prefetch(p)
