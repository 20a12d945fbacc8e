// The format may come from a cache file and the words from a device, so neither is trusted: a word that is missing is
// 0, and what is no conversion is left out.
#include "compiler/print_format.h"

#include "support/dtype.h"
#include "support/float_mode.h"
#include "support/reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct conversion {
    char flags[sizeof PRINT_FLAGS];
    int width, precision; // the second is negative if there is none
    bool is_wide;
    char letter;
} conversion;

// ---- Reading

static int take_count(const char **next) {
    int count = 0;
    for (; **next >= '0' && **next <= '9'; ++*next)
        count = count > PRINT_MAX_WIDTH ? count : 10 * count + (**next - '0');
    return count > PRINT_MAX_WIDTH ? PRINT_MAX_WIDTH : count;
}

static conversion take_conversion(const char **next) {
    conversion taken = {.precision = -1};
    for (; **next && strchr(PRINT_FLAGS, **next); ++*next)
        if (!strchr(taken.flags, **next))
            taken.flags[strlen(taken.flags)] = **next;
    taken.width = take_count(next);
    if (**next == '.') {
        ++*next;
        taken.precision = take_count(next);
    }
    taken.is_wide = **next == 'l';
    *next += taken.is_wide;
    taken.letter = **next;
    *next += taken.letter != '\0';
    return taken;
}

static uint64_t take_bits(reader *words, bool is_wide) {
    return reader_unsigned(words, is_wide ? sizeof(uint64_t) : sizeof(uint32_t));
}

// Devices disagree on the sign of a NaN, so it has none.
static double take_float(reader *words, bool is_wide) {
    double number = scalar_decode(take_bits(words, is_wide), is_wide ? GPUC_F64 : GPUC_F32).real;
    return isnan(number) ? fabs(number) : number;
}

static double take_whole_number(reader *words) {
    double low = (double)take_bits(words, false);
    double near = take_float(words, false);
    return isfinite(near) ? low + round((near - low) * 0x1p-32) * 0x1p32 : near;
}

// ---- Numbers as JavaScript prints them

enum {
    SHORT_TEXT = 40,
    MOST_DIGITS = 17,
};

PRINTF_LIKE(2, 3) static void format_short(char out[SHORT_TEXT], const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_portably(out, SHORT_TEXT, format, arguments);
    va_end(arguments);
}

// Gives how many of the digits come before the decimal point, which may be negative or more than there are.
static int shortest_digits(double magnitude, bool is_double, char digits[SHORT_TEXT]) {
    char scientific[SHORT_TEXT];
    int count = 0;
    double back;
    do {
        format_short(scientific, "%#.*e", count++, magnitude);
        back = parse_portably(scientific);
    } while ((is_double ? back : (float)back) != magnitude && count < MOST_DIGITS);
    format_short(digits, "%c%.*s", scientific[0], count - 1, scientific + 2);
    return (int)strtol(strchr(scientific, 'e') + 1, NULL, 10) + 1;
}

static void format_as_javascript(char out[SHORT_TEXT], double number, bool is_double) {
    static const char zeros[] = "000000000000000000000";
    const char *sign = signbit(number) ? "-" : "";
    if (!isfinite(number)) {
        format_short(out, "%s%s", sign, isnan(number) ? "NaN" : "Infinity");
        return;
    }
    char digits[SHORT_TEXT];
    int point = shortest_digits(fabs(number), is_double, digits);
    int count = (int)strlen(digits);
    if (point > 21 || point <= -6)
        format_short(out, "%s%c%s%se%+d", sign, digits[0], count > 1 ? "." : "", digits + 1, point - 1);
    else if (point >= count)
        format_short(out, "%s%s%.*s", sign, digits, point - count, zeros);
    else if (point > 0)
        format_short(out, "%s%.*s.%s", sign, point, digits, digits + point);
    else
        format_short(out, "%s0.%.*s%s", sign, -point, zeros, digits);
}

// ---- Writing

// The conversion has been taken apart and checked, so the format that is put together from it is safe.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
static void write_number(text *out, const conversion *wanted, reader *words) {
    bool is_float = strchr(PRINT_FLOAT_CONVERSIONS, wanted->letter);
    char format[SHORT_TEXT];
    format_short(format, "%%%s*.*%s%c", wanted->flags, is_float ? "" : "ll", wanted->letter);
    if (is_float) {
        text_format(out, format, wanted->width, wanted->precision, take_float(words, wanted->is_wide));
    } else if (wanted->letter == 'd') {
        scalar number = scalar_decode(take_bits(words, wanted->is_wide), wanted->is_wide ? GPUC_I64 : GPUC_I32);
        text_format(out, format, wanted->width, wanted->precision, (long long)number.integer);
    } else {
        text_format(out, format, wanted->width, wanted->precision,
                    (unsigned long long)take_bits(words, wanted->is_wide));
    }
}
#pragma GCC diagnostic pop

// The character 0 prints as nothing, since it would end the text.
static void write_conversion(text *out, const conversion *wanted, reader *words) {
    char word[SHORT_TEXT] = "";
    if (wanted->letter == '%') {
        word[0] = '%';
    } else if (wanted->letter == 'c') {
        word[0] = (char)take_bits(words, wanted->is_wide);
    } else if (wanted->letter == 'b') {
        format_short(word, "%s", take_bits(words, false) ? "true" : "false");
    } else if (wanted->letter == 'v') {
        format_as_javascript(word, take_float(words, wanted->is_wide), wanted->is_wide);
    } else if (wanted->letter == 'w') {
        format_as_javascript(word, take_whole_number(words), true);
    } else if (wanted->letter && strchr(PRINT_INTEGER_CONVERSIONS PRINT_FLOAT_CONVERSIONS, wanted->letter)) {
        write_number(out, wanted, words);
        return;
    }
    text_format(out, "%*s", strchr(wanted->flags, '-') ? -wanted->width : wanted->width, word);
}

void print_format(text *out, const char *format, const uint32_t *words, size_t count) {
    fenv_t callers;
    enter_default_float_mode(&callers);
    reader input = reader_over(words, count * sizeof *words);
    while (*format) {
        size_t plain = strcspn(format, "%");
        text_append(out, format, plain);
        format += plain;
        if (*format == '%') {
            format++;
            conversion wanted = take_conversion(&format);
            write_conversion(out, &wanted, &input);
        }
    }
    restore_float_mode(&callers);
}
