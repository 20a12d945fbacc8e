#include "cli/csv/numbers.h"

#include "support/reader.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_DIGITS = 800, // the longest double has 767
    MAX_EXPONENT = 99999,
};

// In each list, a word comes before any that it begins with.
static const char *const spaces[] = {" ", "\u00A0", "\u202F", "\u2009", "\u200B", "\u200E", "\uFEFF", NULL};
static const char *const minus_signs[] = {"-", "\u2212", "\u2013", NULL};
static const char *const group_signs[] = {" ", "\u00A0", "\u202F", "\u2009", "'", "\u2019", NULL};
static const char *const units[] = {
    "%",   "$",   "€",   "£",   "¥",   "￥",  "₹",   "₩",   "₽", "₺",   "₪",   "₴",   "₫",   "₱",   "₦",
    "฿",   "US$", "CA$", "AU$", "NZ$", "HK$", "MX$", "R$",  "A$",  "C$",  "kr.", "kr",  "zł",  "Kč",  "Ft",
    "USD", "EUR", "GBP", "JPY", "CNY", "CHF", "CAD", "AUD", "INR", "BRL", "SEK", "NOK", "DKK", "PLN", NULL,
};

// Empty if none of the words comes next.
static span accept_any(reader *input, const char *const *words) {
    int next = reader_peek(input);
    for (; next >= 0 && !isdigit(next) && *words; words++)
        if (next == (unsigned char)**words && reader_accept(input, *words))
            return span_of(*words);
    return (span){0};
}

static bool is_one_of(span cell, const char *const *words) {
    for (; *words; words++)
        if (strlen(*words) == cell.length && strncasecmp(cell.start, *words, cell.length) == 0)
            return true;
    return false;
}

// A number on its way in. Its magnitude is digits × 10^exponent.
typedef struct numeral {
    reader input;
    char *digits; // with room for an exponent after them
    size_t digit_count;
    int exponent;
    int signs, open_brackets;
    bool is_negative, is_grouped, is_infinite, has_mark;
    span unit;
} numeral;

// ---- The digits

static size_t digits_ahead(const reader *input) {
    size_t count = 0;
    while (count < input->left && isdigit(input->next[count]))
        count++;
    return count;
}

static size_t take_digits(numeral *self) {
    size_t count = digits_ahead(&self->input);
    memcpy(self->digits + self->digit_count, reader_take(&self->input, count, 1), count);
    self->digit_count += count;
    return count;
}

// Takes a sign that groups digits, if digits follow it.
static span take_group_sign(numeral *self, char decimal) {
    reader ahead = self->input;
    if (ahead.left == 0 || reader_peek(&ahead) == decimal)
        return (span){0};
    span sign = accept_any(&ahead, (const char *const[]){decimal == '.' ? "," : ".", NULL});
    bool is_mark = sign.length > 0;
    if (!is_mark)
        sign = accept_any(&ahead, group_signs);
    if (sign.length == 0 || !isdigit(reader_peek(&ahead)))
        return (span){0};
    self->input = ahead;
    self->has_mark |= is_mark;
    return sign;
}

// whole: digits, in groups of three, or in India of two and a last one of three
static bool parse_whole_part(numeral *self, char decimal) {
    size_t first = take_digits(self);
    span sign = take_group_sign(self, decimal);
    self->is_grouped = sign.length > 0;
    if (!self->is_grouped)
        return true;
    if (first == 0 || first > 3 || self->digits[0] == '0')
        return false;
    for (size_t inner = 0;;) {
        size_t size = take_digits(self);
        span next = take_group_sign(self, decimal);
        if (next.length == 0)
            return size == 3;
        inner = inner > 0 ? inner : size;
        if (!span_equals(next, sign) || size != inner ||
            !(size == 3 || (size == 2 && first <= 2 && *sign.start == ',')))
            return false;
    }
}

// exponent: ("e" | "E") sign? digits. Anything else is left alone, as it may be "EUR".
static void parse_exponent(numeral *self) {
    reader ahead = self->input;
    if (tolower((int)reader_unsigned(&ahead, 1)) != 'e' || self->is_grouped)
        return;
    bool is_negative = !reader_accept(&ahead, "+") && accept_any(&ahead, minus_signs).length > 0;
    int exponent = 0;
    while (isdigit(reader_peek(&ahead))) {
        int digit = (int)reader_unsigned(&ahead, 1) - '0';
        exponent = exponent < MAX_EXPONENT ? 10 * exponent + digit : exponent;
        self->input = ahead;
    }
    self->exponent += is_negative ? -exponent : exponent;
}

// magnitude: "inf" | "infinity" | whole (decimal digits)? exponent?
static bool parse_magnitude(numeral *self, char decimal) {
    span rest = {(const char *)self->input.next, self->input.left};
    if (!isdigit(reader_peek(&self->input)) && is_one_of(rest, (const char *const[]){"inf", "infinity", NULL})) {
        self->is_infinite = true;
        return reader_take(&self->input, rest.length, 1);
    }
    if (!parse_whole_part(self, decimal))
        return false;
    if (reader_peek(&self->input) == decimal) {
        reader_take(&self->input, 1, 1);
        self->has_mark = true;
        self->exponent = -(int)take_digits(self);
    }
    if (self->input.left > 0)
        parse_exponent(self);
    return self->digit_count > 0;
}

// ---- What stands around them

// Takes a space, a sign, a bracket or a unit. Accountants write a negative number in brackets, or its minus last.
static bool take_affix(numeral *self, bool is_before) {
    reader *input = &self->input;
    if (input->left == 0 || isdigit(reader_peek(input)))
        return false;
    if (accept_any(input, spaces).length > 0)
        return true;
    bool is_plus = is_before && reader_accept(input, "+");
    bool is_bracket = !is_plus && is_before && reader_accept(input, "(");
    if (is_plus || is_bracket || accept_any(input, minus_signs).length > 0) {
        self->signs++;
        self->open_brackets += is_bracket;
        self->is_negative = !is_plus;
        return true;
    }
    if (!is_before && reader_accept(input, ")")) {
        self->open_brackets--;
        return true;
    }
    if (self->unit.length > 0)
        return false;
    self->unit = accept_any(input, units);
    return self->unit.length > 0;
}

// number: affix* magnitude affix*
static bool parse_numeral(numeral *self, char decimal) {
    while (take_affix(self, true))
        continue;
    if (!parse_magnitude(self, decimal))
        return false;
    while (take_affix(self, false))
        continue;
    if (self->unit.length > 0 && *self->unit.start == '%')
        self->exponent -= 2;
    return self->input.left == 0 && self->signs <= 1 && self->open_brackets == 0;
}

// ---- The value

static bool append_digit(uint64_t *number, int digit) {
    return !__builtin_mul_overflow(*number, 10, number) && !__builtin_add_overflow(*number, digit, number);
}

// Where the digits and the power of ten are both exact doubles, one operation rounds correctly, and is much the faster.
static double nearest_double(numeral *self, bool fits, uint64_t significand) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    int power = abs(self->exponent);
    if (fits && significand <= UINT64_C(1) << 53 && (size_t)power < sizeof powers / sizeof powers[0])
        return self->exponent < 0 ? (double)significand / powers[power] : (double)significand * powers[power];
    sprintf(self->digits + self->digit_count, "e%d", self->exponent);
    return strtod(self->digits, NULL);
}

static written_number evaluate(numeral *self) {
    for (; self->digit_count > 1 && self->digits[self->digit_count - 1] == '0'; self->digit_count--)
        self->exponent++;
    written_number number = {0};
    bool fits = !self->is_infinite;
    for (size_t i = 0; fits && i < self->digit_count; i++)
        fits = append_digit(&number.magnitude, self->digits[i] - '0');
    double real = self->is_infinite ? INFINITY : nearest_double(self, fits, number.magnitude);
    number.real = self->is_negative ? -real : real;
    number.is_too_large = isinf(real) && !self->is_infinite;
    for (int i = 0; fits && number.magnitude > 0 && i < self->exponent; i++)
        fits = append_digit(&number.magnitude, 0);
    number.is_whole = fits && (self->exponent >= 0 || number.magnitude == 0);
    return number;
}

// Exports keep a spreadsheet from reformatting a number by writing it as ="007".
static span without_formula(span cell) {
    if (cell.length < 3 || cell.start[0] != '=' || cell.start[1] != '"')
        return cell;
    cell = (span){cell.start + 1, cell.length - 1};
    while (cell.length >= 2 && cell.start[0] == '"' && cell.start[cell.length - 1] == '"')
        cell = (span){cell.start + 1, cell.length - 2};
    return cell;
}

bool parse_number(span cell, char decimal, cell_number *number) {
    char digits[MAX_DIGITS + 16];
    cell = without_formula(cell);
    numeral self = {.input = reader_over(cell.start, cell.length), .digits = digits};
    if (cell.length <= MAX_DIGITS && parse_numeral(&self, decimal)) {
        *number = (cell_number){evaluate(&self), self.has_mark, self.unit};
        return true;
    }
    bool is_true = is_one_of(cell, (const char *const[]){"true", NULL});
    *number = (cell_number){.value = number_from_integer(is_true)};
    return is_true || is_one_of(cell, (const char *const[]){"false", NULL});
}

decimal_marks marks_that_fit(span cell) {
    cell_number number;
    return (parse_number(cell, '.', &number) ? POINT : NO_MARK) | (parse_number(cell, ',', &number) ? COMMA : NO_MARK);
}

bool is_missing_value(span cell) {
    return is_one_of(cell, (const char *const[]){"", "-", "NA", "N/A", "#N/A", "NaN", "null", "None", NULL});
}
