// Read-modify-write operations on 32-bit elements. `how` is the spelling of an operation of compiler/ir/ops.h, in which
// select replaces the element, and eq does so if it has the bits of `old`. Each gives what the element held. The lanes
// take turns from the lowest up, so all of those that name one element count.

// T is an element's type, or for the first six a vector's.
#define NEXT_add(T, held, x, old) wrap(T, held, +, x)
#define NEXT_min(T, held, x, old) min_##T(held, x)
#define NEXT_max(T, held, x, old) max_##T(held, x)
#define NEXT_and(T, held, x, old) ((held) & (x))
#define NEXT_or(T, held, x, old) ((held) | (x))
#define NEXT_xor(T, held, x, old) ((held) ^ (x))
#define NEXT_select(T, held, x, old) (x)
#define NEXT_eq(T, held, x, old) (BITCAST(u32, T, held) == BITCAST(u32, T, old) ? (x) : (held))
#define combine(T, how, held, x) NEXT_##how(T, held, x, x)

// ---- The manners of updating one element

// For memory that no other thread of the processor uses.
#define alone(T, how, p, x, old)               \
    ({                                         \
        T *element = (p), was = *element;      \
        *element = NEXT_##how(T, was, x, old); \
        was;                                   \
    })

// For add, and, or and xor, on integers.
#define by_fetching(T, how, p, x, old) __atomic_fetch_##how(p, x, __ATOMIC_RELAXED)

#define by_swapping(T, how, p, x, old)                                                                  \
    ({                                                                                                  \
        any_u32 *word = (any_u32 *)(p);                                                                 \
        u32 seen = __atomic_load_n(word, __ATOMIC_RELAXED), next;                                       \
        do                                                                                              \
            next = BITCAST(u32, T, NEXT_##how(T, BITCAST(T, u32, seen), x, old));                       \
        while (next != seen &&                                                                          \
               !__atomic_compare_exchange_n(word, &seen, next, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED)); \
        BITCAST(T, u32, seen);                                                                          \
    })

// ---- Vectors. A lane outside the mask gives 0.

// Loading an offset from the stack is cheaper than extracting it from a register. They are stored by halves, as some
// processors are slow to forward the top of a 64-byte store.
typedef union spilled {
    vi32 whole;
    VECTOR(i32, WIDTH / 2) half[2];
    i32 lanes[WIDTH];
} spilled;

INLINE void spill(spilled *to, vi32 offsets) {
#ifdef HALF_OFFSETS
    to->half[0] = HALF_OFFSETS(offsets, 0);
    settle(to->half[0]);
    to->half[1] = HALF_OFFSETS(offsets, 1);
#else
    to->whole = offsets;
#endif
    settle(*to);
}

// `x` and `old` are expressions of `lane`.
#define update_lanes(manner, T, how, p, offsets, x, old, mask, unrolls)                    \
    ({                                                                                     \
        spilled at;                                                                        \
        T held[WIDTH] = {0};                                                               \
        vbool active = (mask);                                                             \
        spill(&at, offsets);                                                               \
        if ((unrolls) && !any_lane(not_vbool(active))) {                                   \
            _Pragma("GCC unroll 16") for (int lane = 0; lane < WIDTH; lane++) held[lane] = \
                manner(T, how, (p) + at.lanes[lane], x, old);                              \
        } else {                                                                           \
            EACH_LANE_OF(active)                                                           \
            held[lane] = manner(T, how, (p) + at.lanes[lane], x, old);                     \
        }                                                                                  \
        load_v##T(held);                                                                   \
    })

// Lanes that all add to one integer share one update.
#define add_together(manner, T, p, values, mask)                                \
    ({                                                                          \
        vbool active = (mask);                                                  \
        vu32 x = select_vu32(active, (vu32)(values), splat_vu32(0)), before;    \
        u32 total = 0;                                                          \
        for (int lane = 0; lane < WIDTH; total += x[lane++])                    \
            before[lane] = total;                                               \
        u32 first = any_lane(active) ? (u32)manner(T, add, p, (T)total, 0) : 0; \
        (v##T) select_vu32(active, before + first, splat_vu32(0));              \
    })

// ---- Tallies: one thread's own totals for an array, which join it at the end

#define clear_tally(tally, count, identity) \
    for (int i = 0; i < (count); i++)       \
    (tally)[i] = (identity)

#define flush_tally(manner, T, how, array, tally, count, identity)    \
    for (int i = 0; i < (count); i++)                                 \
        if (BITCAST(u32, T, (tally)[i]) != BITCAST(u32, T, identity)) \
    manner(T, how, (array) + i, (tally)[i], 0)
