// The number in a cell, as a spreadsheet shows it: 1,234.5 or 1.234,5 or 1 234,5; $12, 12 €, 12% and (12).
#ifndef CLI_CSV_NUMBERS_H
#define CLI_CSV_NUMBERS_H

#include "cli/element.h"
#include "cli/span.h"

typedef struct cell_number {
    written_number value;
    bool has_mark; // a point or a comma, so that how it reads depends on the decimal mark
    span unit;     // a currency or a percent sign; empty if it has none
} cell_number;

// Reads the cell with '.' or ',' as its decimal mark. The other may group digits, but only where grouping puts it.
bool parse_number(span cell, char decimal, cell_number *number);

// A set of decimal marks.
typedef enum decimal_marks {
    NO_MARK = 0,
    POINT = 1 << 0,
    COMMA = 1 << 1,
    EITHER_MARK = POINT | COMMA,
} decimal_marks;

// Those with which the cell is a number. 12 and 1,234 are numbers with either, and 1,5 only with a comma.
decimal_marks marks_that_fit(span cell);

// Whether it is empty, or one of the words that programs write for a value that they lack.
bool is_missing_value(span cell);

#endif
