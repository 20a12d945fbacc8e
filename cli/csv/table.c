// Opens a table: finds its rows of data, which end where a total or a note begins.
#include "cli/csv/table.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

// Rows and lines differ below a cell that holds a line break.
static size_t line_of(const csv_table *table, const csv_row *row) {
    size_t line = 1;
    for (const char *next = table->text; next < (const char *)row->cells.input.next; next++)
        line += *next == '\n' || (*next == '\r' && next[1] != '\n');
    return line;
}

place_name place_in(const csv_table *table, const csv_row *row, size_t column) {
    char line[32] = "";
    char cell[32 + sizeof(quotation)] = "";
    if (line_of(table, row) != row->number)
        snprintf(line, sizeof line, " (line %zu)", line_of(table, row));
    span name = table->has_header && column != NO_COLUMN ? csv_cell_at(&table->header, column) : span_of("");
    if (name.length > 0)
        snprintf(cell, sizeof cell, ", column %zu (%s)", column + 1, quoted(name).chars);
    else if (column != NO_COLUMN)
        snprintf(cell, sizeof cell, ", column %zu", column + 1);
    place_name place;
    snprintf(place.chars, sizeof place.chars, "%.800s: row %zu%s%s", table->name, row->number, line, cell);
    return place;
}

static bool is_total(const csv_row *row) {
    static const char labels[] = "|total|totals|grand total|subtotal|sub-total|sum|summe|gesamt|gesamtergebnis|totale"
                                 "|totaal|somme|suma|summa|total general|total général|合計|合计|";
    span label = row->label;
    char key[24] = "|";
    if (label.length == 0 || label.length > sizeof key - sizeof "||" || isdigit((unsigned char)*label.start))
        return false;
    label.length -= label.start[label.length - 1] == ':';
    for (size_t i = 0; i < label.length; i++)
        key[1 + i] = (char)tolower((unsigned char)label.start[i]);
    key[1 + label.length] = '|';
    return strstr(labels, key) != NULL;
}

static bool is_note(const csv_table *table, const csv_row *row) {
    return table->width > 1 && row->filled == 1 && marks_that_fit(row->label) == NO_MARK;
}

// The totals and the notes since the last row of data.
typedef struct footer {
    size_t rows;
    csv_row first, total; // a `number` of 0 means that there is none
} footer;

static bool joins_footer(const csv_table *table, const csv_row *row, footer *below) {
    bool is_set_apart = row->follows_blank || below->rows > 0 || (row->label.length > 0 && *row->label.start == '#');
    if (is_total(row))
        below->total = *row;
    else if (!is_set_apart || !is_note(table, row))
        return false;
    if (below->rows++ == 0)
        below->first = *row;
    return true;
}

// Moves the body past the rows above those that the user chose.
static void skip_to_first_row(csv_table *table) {
    csv_row row;
    for (csv_cursor next = table->body; csv_next_row(&next, &row, NULL, 0) && row.number < table->options->first_row;)
        table->body = next;
}

static bool count_rows(csv_table *table) {
    const table_options *options = table->options;
    csv_cursor cursor = table->body;
    footer below = {0};
    size_t first_row = 0;
    bool has_warned = false;
    csv_row row;
    while (csv_next_row(&cursor, &row, NULL, 0) && (options->last_row == 0 || row.number <= options->last_row)) {
        first_row = first_row > 0 ? first_row : row.number;
        if (options->first_row == 0 && joins_footer(table, &row, &below))
            continue;
        if (below.total.number > 0)
            return report("%s is labelled %s, but more rows follow it\n"
                          "    hint: choose the rows of data with --rows %zu-%zu, or take all with --rows %zu-",
                          place_in(table, &below.total, NO_COLUMN).chars, quoted(below.total.label).chars, first_row,
                          below.total.number - 1, first_row);
        // A blank row may have been meant as missing values.
        if ((table->width == 1 || options->has_missing) && row.follows_blank && row.number > first_row && !has_warned) {
            warn("%s follows a blank row, which is left out", place_in(table, &row, NO_COLUMN).chars);
            has_warned = true;
        }
        table->row_count += below.rows + 1;
        below.rows = 0;
    }
    if (cursor.has_open_quote && (options->last_row == 0 || row.number <= options->last_row))
        return report("%s has a quote that is not closed where its cell ends",
                      place_in(table, &row, row.count - 1).chars);
    if (below.rows > 0)
        warn("%s, %s, is taken as %s, and the data ends above it; --rows %zu- takes every row",
             place_in(table, &below.first, NO_COLUMN).chars, quoted(below.first.label).chars,
             is_total(&below.first) ? "a total" : "a note", first_row);
    return table->row_count > 0 ||
           report("%s has no rows of data%s", table->name, options->first_row > 0 ? " among those of --rows" : "");
}

static void find_body(csv_table *table, const csv_sample *sample, name_list wanted) {
    find_header(table, sample, wanted);
    table->is_doubtful = sample->is_doubtful;
    table->body = table->header.cells;
    table->body.row--;
    if (table->has_header)
        csv_next_row(&table->body, &(csv_row){0}, NULL, 0);
    skip_to_first_row(table);
}

csv_table *csv_open(span text, const char *name, const table_options *options, name_list wanted) {
    csv_sample *sample = allocate(1, sizeof *sample);
    csv_table *table = sample ? allocate(1, sizeof *table) : NULL;
    if (table) {
        *table = (csv_table){.name = name, .text = text.start, .options = options};
        table->body.input = reader_over(text.start, text.length);
        sample_rows(text, options, sample);
        if (sample->count > 0)
            find_body(table, sample, wanted);
    }
    free(sample);
    if (table && count_rows(table))
        return table;
    free(table);
    return NULL;
}
