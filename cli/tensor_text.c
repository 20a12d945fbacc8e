// A tensor as JSON nested arrays, or as a table. Integers are exact, and a float has the fewest digits that give it
// back in its own type. NaN and the infinities are spelled as Python's json module spells them.
#include "cli/cli.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct float_format {
    gpuc_dtype dtype;
    int significand_bits, lowest_exponent;
    int most_digits;    // enough for any value
    double plain_limit; // from here up, a number is written with an exponent
} float_format;

static const float_format float_formats[] = {
    {GPUC_F16, 11, -14, 5, 1e9},
    {GPUC_BF16, 8, -126, 4, 1e9},
    {GPUC_F32, 24, -126, 9, 1e9},
    {GPUC_F64, 53, -1022, 17, 1e16},
};

static const float_format *float_format_of(gpuc_dtype dtype) {
    for (size_t i = 0; i < COUNT_OF(float_formats); i++)
        if (float_formats[i].dtype == dtype)
            return &float_formats[i];
    return NULL;
}

// The format's nearest value to a number.
static double round_to(double number, const float_format *format) {
    if (number == 0 || isinf(number))
        return number;
    int exponent = ilogb(number) > format->lowest_exponent ? ilogb(number) : format->lowest_exponent;
    int step = exponent - (format->significand_bits - 1);
    return ldexp(nearbyint(ldexp(number, -step)), step);
}

// Bisects, because each try costs a print and a parse.
static int fewest_digits(double number, const float_format *format) {
    int too_few = 0;
    int enough = format->most_digits;
    while (enough - too_few > 1) {
        int digits = (too_few + enough) / 2;
        char text[DBL_MAX_10_EXP + 8];
        snprintf(text, sizeof text, "%.*g", digits, number);
        if (round_to(strtod(text, NULL), format) == number)
            enough = digits;
        else
            too_few = digits;
    }
    return enough;
}

static void write_float(double number, const float_format *format, FILE *stream) {
    if (isnan(number))
        fputs("NaN", stream);
    else if (isinf(number))
        fputs(number < 0 ? "-Infinity" : "Infinity", stream);
    else if (number == 0)
        fputs(signbit(number) ? "-0.0" : "0", stream); // readers take "-0" for an integer, and lose the sign
    else if (number == trunc(number) && fabs(number) < format->plain_limit)
        fprintf(stream, "%.0f", number);
    else
        fprintf(stream, "%.*g", fewest_digits(number, format), number);
}

// Every element type fits one of these without loss.
typedef union element {
    double real;
    int64_t integer;
    uint64_t natural;
} element;

typedef struct writer {
    FILE *stream;
    gpuc_dtype dtype;
    gpuc_shape shape;
    const float_format *format; // NULL unless the elements are floats
    char delimiter;             // of a table; 0 for JSON
    const element *next;
} writer;

static void write_element(writer *out) {
    element number = *out->next++;
    if (out->format)
        write_float(number.real, out->format, out->stream);
    else if (out->dtype == GPUC_BOOL)
        fputs(number.integer ? "true" : "false", out->stream);
    else if (out->dtype == GPUC_U64)
        fprintf(out->stream, "%" PRIu64, number.natural);
    else
        fprintf(out->stream, "%" PRId64, number.integer);
}

static void write_axis(writer *out, int axis) {
    if (axis == out->shape.rank) {
        write_element(out);
        return;
    }
    fputc('[', out->stream);
    for (int64_t i = 0; i < out->shape.sizes[axis] && !ferror(out->stream); i++) {
        if (i > 0)
            fputs(", ", out->stream);
        write_axis(out, axis + 1);
    }
    fputc(']', out->stream);
}

// A row for each index of the first axis, and no header.
static void write_rows(writer *out, size_t count) {
    size_t width = out->shape.rank == 2 ? (size_t)out->shape.sizes[1] : 1;
    for (size_t i = 1; i <= count && !ferror(out->stream); i++) {
        write_element(out);
        fputc(i % width == 0 ? '\n' : out->delimiter, out->stream);
    }
}

static bool write_text(gpuc_tensor *tensor, char delimiter, FILE *stream) {
    size_t count = gpuc_tensor_count(tensor);
    element *elements = allocate(count, sizeof(element));
    if (!elements)
        return false;
    gpuc_dtype dtype = gpuc_tensor_dtype(tensor);
    writer out = {stream, dtype, gpuc_tensor_shape(tensor), float_format_of(dtype), delimiter, elements};
    gpuc_dtype widest = out.format ? GPUC_F64 : dtype == GPUC_U64 ? GPUC_U64 : GPUC_I64;
    bool read = gpuc_read(tensor, widest, elements, count) == GPUC_OK || report_last_error();
    if (read && delimiter)
        write_rows(&out, count);
    else if (read)
        write_axis(&out, 0);
    free(elements);
    return read;
}

bool write_json(gpuc_tensor *tensor, FILE *stream) {
    return write_text(tensor, 0, stream);
}

bool write_table(gpuc_tensor *tensor, char delimiter, FILE *stream) {
    int rank = gpuc_tensor_shape(tensor).rank;
    if (rank > 2)
        return report("a table has rows and columns, and the result has %d axes; save it as .npy or .json", rank);
    return write_text(tensor, delimiter, stream);
}
