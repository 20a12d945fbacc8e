// Splits text into rows and cells as RFC 4180 does, and as leniently as spreadsheets do. It allocates nothing.
#ifndef CLI_CSV_ROWS_H
#define CLI_CSV_ROWS_H

#include "cli/span.h"
#include "support/reader.h"

// A place in a file. A copy of one can be read from again.
typedef struct csv_cursor {
    reader input;
    char delimiter;      // ' ' stands for any run of spaces and tabs, and 0 for a file of one column
    size_t row;          // the one being read, from 1, as a spreadsheet counts
    bool in_row;         // whether it has another cell
    bool has_open_quote; // reading stopped in that row, at a quote that is not properly closed
} csv_cursor;

typedef struct csv_row {
    csv_cursor cells; // at its first cell
    size_t number;
    size_t count;  // of cells
    size_t filled; // the same without empty ones at the end
    span label;    // the first cell that is not empty
    bool follows_blank;
} csv_row;

// Takes the next row that is not blank, and stores its first cells, as many as there is room for.
bool csv_next_row(csv_cursor *cursor, csv_row *row, span *cells, size_t room);

// Takes a row's next cell, without the quotes and spaces around it. A doubled quote inside stays doubled.
bool csv_next_cell(csv_cursor *cursor, span *cell);

// It is empty if the row is too short to have it.
span csv_cell_at(const csv_row *row, size_t column);

#endif
