// Finds the header, if there is one, below whatever titles and notes a file begins with. The shape of the rows says
// where to look first, and the names that the user wants have the last word.
#include "cli/csv/table.h"
#include "cli/names.h"

// The most columns that a row fills, among those of at most `count` cells.
static size_t widest_fill(const csv_sample *sample, size_t first, size_t count) {
    size_t widest = 1;
    for (size_t i = first; i < sample->count; i++)
        if (!sample->is_comment[i] && sample->rows[i].count <= count && sample->rows[i].filled > widest)
            widest = sample->rows[i].filled;
    return widest;
}

static bool holds_text(const csv_row *row) {
    csv_cursor cursor = row->cells;
    for (span cell; csv_next_cell(&cursor, &cell);)
        if (!is_missing_value(cell) && marks_that_fit(cell) == NO_MARK)
            return true;
    return false;
}

// A full row of missing values, such as NaN, is data too.
static bool looks_like_data(const csv_sample *sample, size_t index, size_t width) {
    const csv_row *row = &sample->rows[index];
    if (sample->numbers[index] == 0)
        return row->filled >= width && !holds_text(row);
    return !holds_text(row) || (row->count == sample->usual_width && 2 * row->filled > width);
}

// A row of words as wide as the table is a header, unless a blank row parts it from more words.
static bool looks_like_header(const csv_sample *sample, size_t index, size_t width) {
    size_t next = index + 1;
    if (sample->numbers[index] > 0 || !holds_text(&sample->rows[index]))
        return false;
    if (next < sample->count && sample->numbers[next] == 0 && sample->rows[next].follows_blank)
        return false;
    size_t filled = sample->rows[index].filled;
    if (sample->is_comment[index])
        return filled == width && next < sample->count && sample->numbers[next] > 0;
    return filled >= width || (filled > 1 && next < sample->count && looks_like_data(sample, next, width));
}

// The first row that is a header or data.
static size_t find_top(const csv_sample *sample, bool *is_header) {
    size_t width = widest_fill(sample, 0, sample->usual_width);
    for (size_t i = 0; i < sample->count; i++) {
        *is_header = looks_like_header(sample, i, width);
        if (*is_header || looks_like_data(sample, i, width))
            return i;
    }
    return 0;
}

static bool has_number_below(const csv_sample *sample, size_t index, size_t column) {
    enum {
        REACH = 3 // past a row of units, or an empty cell
    };
    for (size_t i = index + 1; i <= index + REACH && i < sample->count; i++)
        if (marks_that_fit(csv_cell_at(&sample->rows[i], column)) != NO_MARK)
            return true;
    return false;
}

// How many of the wanted names stand in a row. A number there, such as a year, is a name only in a row that is known
// not to be data, or in the top row if it is too large to be a column's number.
static size_t count_matches(const csv_table *table, const csv_sample *sample, size_t index, size_t top,
                            name_list wanted) {
    const csv_row *row = &sample->rows[index];
    size_t matches = 0;
    for (size_t i = 0; i < wanted.count; i++) {
        bool may_be_a_name = marks_that_fit(wanted.items[i]) == NO_MARK || row->number < table->options->first_row ||
                             (index == top && span_ordinal(wanted.items[i]) > row->count);
        name_search search = {.wanted = wanted.items[i]};
        csv_cursor cursor = row->cells;
        span cell;
        for (size_t column = 0; may_be_a_name && csv_next_cell(&cursor, &cell); column++)
            name_search_offer(&search, cell, column);
        matches += search.best != UNLIKE && (index == top || has_number_below(sample, index, search.index));
    }
    return matches;
}

// Of rows that match equally well the widest wins, so that a title such as "Price" does not.
static bool find_by_names(const csv_table *table, const csv_sample *sample, name_list wanted, size_t *top) {
    size_t best = 0;
    size_t most = 0;
    for (size_t i = 0; i < sample->count; i++) {
        size_t matches = count_matches(table, sample, i, *top, wanted);
        if (matches > most || (matches == most && sample->rows[i].filled > sample->rows[best].filled)) {
            best = i;
            most = matches;
        }
    }
    *top = most > 0 ? best : *top;
    return most > 0;
}

// With no header to mark where the data begins, a row with both words and numbers could be on either side.
static void warn_of_mixed_rows(const csv_table *table, const csv_sample *sample, size_t top) {
    for (size_t i = 0; i <= top && table->options->first_row == 0; i++) {
        if (sample->numbers[i] > 0 && holds_text(&sample->rows[i])) {
            warn("%s: no header was found, and this row is taken as %s; --rows says where the data begins",
                 place_in(table, &sample->rows[i], NO_COLUMN).chars, i == top ? "data" : "a title");
            return;
        }
    }
}

void find_header(csv_table *table, const csv_sample *sample, name_list wanted) {
    size_t top = find_top(sample, &table->has_header);
    if (!table->has_header || count_matches(table, sample, top, top, wanted) < wanted.count)
        table->has_header |= find_by_names(table, sample, wanted, &top);
    table->header = sample->rows[top];
    table->usual_width = sample->usual_width;
    table->width = widest_fill(sample, top, table->has_header ? table->header.count : sample->usual_width);
    if (!table->has_header)
        warn_of_mixed_rows(table, sample, top);
}
