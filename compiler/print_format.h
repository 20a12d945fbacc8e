// What a kernel's print sends to the host: the site that holds its format, and a few 32-bit words.
//
// A format is printf's, with "%%" for a percent sign and a newline only where it was asked for. Each conversion is
// '%', any of "-+ #0", an optional width, an optional precision, and one of these. It takes the next words, low first.
//
//   d  u  x  X  o  c     an int or a uint; with 'l' before it, a long or a ulong
//   f  F  e  E  g  G     a float; with 'l' before it, a double
//   v                    a float as JavaScript prints one, with the fewest digits that give it back; "lv" for a double
//   b                    a bool, as "true" or "false"
//   w                    a whole number of the GPU.js form, as "v" prints a double. Its words are its low 32 bits and a
//                        float near it, and it is the number nearest that float that has those bits.
#ifndef COMPILER_PRINT_FORMAT_H
#define COMPILER_PRINT_FORMAT_H

#include "support/text.h"

#define PRINT_FLAGS "-+ #0"
#define PRINT_INTEGER_CONVERSIONS "duxXoc"
#define PRINT_FLOAT_CONVERSIONS "fFeEgG"

enum {
    PRINT_MAX_WIDTH = 99 // and precision
};

// Appends the text of one print. It does not depend on the host's locale or floating-point mode.
void print_format(text *out, const char *format, const uint32_t *words, size_t count);

#endif
