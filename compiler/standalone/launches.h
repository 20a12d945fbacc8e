// ---- Running a launch

typedef void launch_function(const launch *call, void *scratch, u32 first_group, u32 end_group);

// A place in the kernel that can fault or print.
typedef struct site {
    const char *text;  // the start of a fault's message, or a print's format
    const char *array; // that was indexed, or NULL
} site;

typedef struct fault {
    bool has_happened;
    i32 site, thread, index, size;
    i64 piece;
} fault;

// One range of a launch's groups.
typedef struct piece {
    launch call;
    fault first;
} piece;

// The host divides before it has checked the call's numbers, so it must not trap.
#define is_awkward(T, divisor) ((divisor) == 0 || ((T)-1 < 1 && (divisor) == (T)-1))
#define host_div(T, a, b) (is_awkward(T, b) ? wrap(T, a, *, b) : (a) / (b))
#define host_rem(T, a, b) (is_awkward(T, b) ? 0 : (a) % (b))

static const char out_of_memory[] = "out of memory";

// The fault that is reported is the first of the lowest thread.
static void keep_first(fault *kept, fault next) {
    bool is_earlier = next.thread < kept->thread || (next.thread == kept->thread && next.piece < kept->piece);
    if (next.has_happened && (!kept->has_happened || is_earlier))
        *kept = next;
}

static void note_fault(const launch *call, i32 where, i32 thread, i32 index, i32 size) {
    fault *first = &((piece *)call)->first;
    keep_first(first, (fault){1, where, thread, index, size, first->piece});
}

// Gives whether it went well. If not, and no fault has happened, memory has run out.
static bool launch_groups(launch_function *function, void *const *buffers, const u32 *numbers, size_t scratch_bytes,
                          i64 groups, i64 work, fault *first) {
    i64 pieces = 1;
    bool is_short_of_memory = 0;
#ifdef _OPENMP
    if (work >= 32768 && omp_get_max_threads() > 1)
        pieces = min_i64(groups, 8 * omp_get_max_threads());
#pragma omp parallel for schedule(dynamic) if (pieces > 1)
#endif
    for (i64 i = 0; i < pieces; i++) {
        piece own = {{buffers, numbers, note_fault}, {.piece = i}};
        char *scratch = malloc(scratch_bytes + 64);
        if (scratch)
            function(&own.call, scratch + -(uintptr_t)scratch % 64, groups * i / pieces, groups * (i + 1) / pieces);
#ifdef _OPENMP
#pragma omp critical
#endif
        {
            is_short_of_memory |= !scratch;
            keep_first(first, own.first);
        }
        free(scratch);
    }
    return !is_short_of_memory && !first->has_happened;
}

// `threads` has the sizes of the kernel's axes, outermost first.
static const char *describe_fault(fault first, const site *sites, int rank, const i32 *threads) {
    static _Thread_local char message[1024];
    if (!first.has_happened)
        return out_of_memory;
    const site *where = &sites[first.site];
    int length = sprintf(message, "%.600s", where->text);
    const char *beyond = first.index == INT32_MAX ? " or more" : first.index == INT32_MIN ? " or less" : "";
    if (where->array)
        length += sprintf(message + length, "index %d%s is out of range for '%.100s' on an axis of size %d",
                          first.index, beyond, where->array, first.size);
    if (rank > 3)
        sprintf(message + length, ", in thread %d, counting in row-major order", first.thread);
    for (int i = 0; rank <= 3 && i < rank; i++) {
        i32 size = i < rank - 1 ? max_i32(threads[rank - 1 - i], 1) : INT32_MAX;
        length += sprintf(message + length, ", %s%c = %d", i == 0 ? "in thread " : "", "xyz"[i], first.thread % size);
        first.thread /= size;
    }
    return message;
}

// ---- Numbers as text

// As JavaScript writes a number: with the fewest digits that give it back, as a float if `is_single`.
static const char *number_text(char text[32], f64 number, bool is_single) {
    if (!isfinite(number))
        return isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity";
    int decimals = 0;
    while (sprintf(text, "%.*e", decimals, number) && (is_single ? strtof(text, 0) : strtod(text, 0)) != number)
        decimals++;
    char *mark = strchr(text, 'e');
    int exponent = atoi(mark + 1);
    if (exponent < -6 || exponent > 20) {
        sprintf(mark, "e%+d", exponent);
    } else if (exponent < decimals) {
        sprintf(text, "%.*f", decimals - exponent, number);
    } else {
        char *end = text + strspn(text, "-") + 1;
        memmove(end, mark - decimals, decimals);
        memset(end + decimals, '0', exponent - decimals);
        end[exponent] = '\0';
    }
    return text;
}
