// A CSV file is read in stages, none of which keeps anything for a row: dialect.c finds the delimiter, header.c the
// header, and table.c the last row of data. Then choice.c picks columns, and columns.c makes a tensor of them, asking
// decimal.c where a cell is ambiguous.
#ifndef CLI_CSV_TABLE_H
#define CLI_CSV_TABLE_H

#include "cli/csv/numbers.h"
#include "cli/csv/rows.h"
#include "cli/inputs.h"

// The first rows of a file, which are all that the delimiter and the header are judged by.
enum {
    SAMPLE_ROWS = 200
};

typedef struct csv_sample {
    char delimiter;
    size_t count;
    csv_row rows[SAMPLE_ROWS];
    size_t numbers[SAMPLE_ROWS];  // how many of each row's cells are numbers
    bool is_comment[SAMPLE_ROWS]; // it begins with "# ", as NumPy's header does
    size_t usual_width;           // the cells in a typical row of data
    size_t usual_rows;            // how many rows have that many
    bool is_doubtful;             // its lines read both as several cells and as one number each, as "1,5" does
} csv_sample;

struct csv_table {
    const char *name; // for messages
    const char *text;
    const table_options *options;
    bool has_header, is_doubtful;
    csv_row header;     // or the first row of data, if there is none
    size_t width;       // columns, without empty ones at the end
    size_t usual_width; // cells in a typical row, with them
    csv_cursor body;    // just before the first row of data
    size_t row_count;
};

// Samples the text with the delimiter that suits it.
void sample_rows(span text, const table_options *options, csv_sample *sample);

// Sets the table's header and widths.
void find_header(csv_table *table, const csv_sample *sample, name_list wanted);

typedef struct column_list {
    size_t *indexes; // from 0
    size_t count;
} column_list;

// One column gives [rows], and several give [rows, columns].
bool csv_read_columns(recipient to, const csv_table *table, column_list chosen, gpuc_value *value);

// What one column's cells leave open, when every one that has a point or a comma reads both ways.
typedef struct decimal_doubt {
    span cell; // the first of them
    csv_row row;
    decimal_marks marks; // those that they hold
    bool some_end_in_zero, some_lack_a_mark;
} decimal_doubt;

// No format gives 950 beside 1.200, unless the mark groups.
static inline bool looks_grouped(const decimal_doubt *doubt) {
    return doubt->some_end_in_zero && doubt->some_lack_a_mark;
}

// The decimal mark that the rest of the file points to, or 0 after a report.
char settle_decimal_mark(const csv_table *table, size_t column, const decimal_doubt *doubt);

// How a message begins, as in "sales.csv: row 5, column 2 ('price')". Pass NO_COLUMN for a whole row.
#define NO_COLUMN SIZE_MAX

typedef struct place_name {
    char chars[1024];
} place_name;

place_name place_in(const csv_table *table, const csv_row *row, size_t column);

#endif
