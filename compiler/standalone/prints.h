// ---- Printing
//
// Threads leave records in one buffer, after two counts: of the words that are used, and of the records that were lost.
// A record is its site, its thread, a count of words, and those words.

// The whole number nearest to a float that has these low bits.
static f64 whole_number(u32 bits, f32 near) {
    return isfinite(near) ? rint(near) + (i32)(bits - (u32)(i64)fmod(rint(near), 0x1p32)) : near;
}

// `opening` is the conversion up to its letter, without any 'l'. Gives how many words it took.
static int print_conversion(const char *opening, char letter, bool is_wide, const u32 *words) {
    u64 bits = is_wide ? words[0] | (u64)words[1] << 32 : words[0];
    f64 real = is_wide ? bitcast_f64_u64(bits) : bitcast_f32_u32(words[0]);
    bool is_text = strchr("vwb", letter) != NULL;
    char format[32], text[32];
    sprintf(format, "%s%s%c", opening, strchr("duxXo", letter) ? "ll" : "", is_text ? 's' : letter);
    if (letter == 'w')
        printf(format, number_text(text, whole_number(words[0], bitcast_f32_u32(words[1])), 0));
    else if (is_text)
        printf(format, letter == 'v' ? number_text(text, real, !is_wide) : bits ? "true" : "false");
    else if (letter == 'c')
        printf(format, (int)bits);
    else if (strchr("duxXo", letter))
        printf(format, letter == 'd' && !is_wide ? (u64)(i32)bits : bits);
    else
        printf(format, real);
    return is_wide || letter == 'w' ? 2 : 1;
}

static void print_record(const char *format, const u32 *words) {
    for (; *format; format++) {
        if (*format != '%' || *++format == '%') {
            putchar(*format);
            continue;
        }
        char opening[24];
        int length = strspn(format, "-+ #.0123456789");
        snprintf(opening, sizeof opening, "%%%.*s", length, format);
        bool is_wide = format[length] == 'l';
        format += length + is_wide;
        words += print_conversion(opening, *format, is_wide, words);
    }
}

static int compare_records(const void *first, const void *second) {
    const u32 *a = *(const u32 *const *)first, *b = *(const u32 *const *)second;
    return a[1] != b[1] ? (a[1] < b[1] ? -1 : 1) : (a > b) - (a < b);
}

// In the order of their threads. Gives whether there was memory for that.
static bool print_records(const u32 *buffer, u32 capacity, const site *sites) {
    const u32 *words = buffer + 2, *end = words + min_u32(buffer[0], capacity);
    const u32 **records = calloc((end - words) / 3 + 1, sizeof *records);
    if (!records)
        return 0;
    size_t count = 0;
    for (; words < end; words += 3 + words[2])
        records[count++] = words;
    qsort(records, count, sizeof *records, compare_records);
    for (size_t i = 0; i < count; i++)
        print_record(sites[records[i][0]].text, records[i] + 3);
    if (buffer[1] > 0)
        printf("[%u more prints were lost, as the kernel printed too much]\n", buffer[1]);
    free(records);
    return 1;
}
