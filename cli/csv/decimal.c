// 1.234 is a little over one in London and over a thousand in Berlin. Nearly always another cell of its column shows
// which is meant. If none does, the other columns and the delimiter may, provided that they agree.
#include "cli/csv/table.h"

#include <stdlib.h>

enum {
    WITNESS_ROWS = 1000
};

// Adds the mark of each column that holds only numbers and reads with only one.
static bool poll_columns(const csv_table *table, decimal_marks *votes) {
    decimal_marks *ruled_out = allocate(table->width, sizeof *ruled_out);
    if (!ruled_out)
        return false;
    csv_cursor cursor = table->body;
    csv_row row;
    for (size_t i = 0; i < table->row_count && i < WITNESS_ROWS && csv_next_row(&cursor, &row, NULL, 0); i++) {
        span cell;
        for (size_t column = 0; column < table->width && csv_next_cell(&row.cells, &cell); column++)
            if (!is_missing_value(cell))
                ruled_out[column] |= EITHER_MARK ^ marks_that_fit(cell);
    }
    for (size_t column = 0; column < table->width; column++)
        if (ruled_out[column] != NO_MARK)
            *votes |= EITHER_MARK ^ ruled_out[column];
    free(ruled_out);
    return true;
}

// Plain CSV has decimal points, and semicolons are used because of decimal commas. That can show that a mark is
// decimal, but is too weak to show that it groups.
static decimal_marks vote_of_delimiter(char delimiter, const decimal_doubt *doubt) {
    decimal_marks usual = delimiter == ';' ? COMMA : delimiter == '\t' ? NO_MARK : POINT;
    return usual == doubt->marks && !looks_grouped(doubt) ? usual : NO_MARK;
}

char settle_decimal_mark(const csv_table *table, size_t column, const decimal_doubt *doubt) {
    decimal_marks votes = vote_of_delimiter(table->body.delimiter, doubt);
    if (!poll_columns(table, &votes))
        return 0;
    if (votes == POINT || votes == COMMA)
        return votes == POINT ? '.' : ',';
    cell_number with_point, with_comma;
    parse_number(doubt->cell, '.', &with_point);
    parse_number(doubt->cell, ',', &with_comma);
    report("%s: %s is ambiguous, and the rest of the file does not settle it\n"
           "    hint: pass --decimal . to read it as %.10g, or --decimal , to read it as %.10g",
           place_in(table, &doubt->row, column).chars, quoted(doubt->cell).chars, with_point.value.real,
           with_comma.value.real);
    return 0;
}
