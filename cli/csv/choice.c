// Which columns a selector means: one or several, by name or by number, or else all of them.
#include "cli/csv/table.h"
#include "cli/names.h"

#include <stdlib.h>

static name_search search_header(const csv_table *table, span wanted) {
    name_search search = {.wanted = wanted};
    csv_cursor cursor = table->header.cells;
    span name;
    for (size_t column = 0; table->has_header && csv_next_cell(&cursor, &name); column++)
        name_search_offer(&search, name, column);
    return search;
}

bool csv_has_column(const csv_table *table, span name) {
    return search_header(table, name).best != UNLIKE;
}

static bool report_absent(const csv_table *table, span wanted) {
    if (!table->has_header)
        return report("%s has no column %s, as it has no header; its columns go by number, from 1 to %zu", table->name,
                      quoted(wanted).chars, table->width);
    name_listing names = {0};
    csv_cursor cursor = table->header.cells;
    for (span name; csv_next_cell(&cursor, &name);)
        name_listing_add(&names, name);
    return report("%s has no column %s; its header, in row %zu, has %s", table->name, quoted(wanted).chars,
                  table->header.number, names.chars);
}

static bool choose_column(const csv_table *table, span wanted, column_list *chosen) {
    name_search found = search_header(table, wanted);
    size_t number = span_ordinal(wanted);
    if (found.rival_name.start)
        return report("%s: row %zu: %s could be column %zu (%s) or column %zu (%s); choose by number, as in FILE:%zu",
                      table->name, table->header.number, quoted(wanted).chars, found.index + 1,
                      quoted(found.name).chars, found.rival_index + 1, quoted(found.rival_name).chars, found.index + 1);
    if (found.best == UNLIKE && (number == 0 || number > table->width))
        return report_absent(table, wanted);
    if (found.best != UNLIKE && found.index >= table->width)
        return report("%s is past the last column of the rows below it",
                      place_in(table, &table->header, found.index).chars);
    chosen->indexes[chosen->count++] = found.best != UNLIKE ? found.index : number - 1;
    return true;
}

// A selector's first name is all of it, for a column that has a comma in its own name.
static bool choose_named(const csv_table *table, name_list selector, column_list *chosen) {
    if (selector.count == 1 || csv_has_column(table, selector.items[0]))
        return choose_column(table, selector.items[0], chosen);
    for (size_t i = 1; i < selector.count; i++)
        if (!choose_column(table, selector.items[i], chosen))
            return false;
    return true;
}

// A sheet whose table begins in column B has a margin: a first column that is empty all the way down.
static bool is_margin(const csv_table *table, size_t column) {
    csv_cursor cursor = table->body;
    csv_row row = table->header;
    for (size_t i = 0; csv_cell_at(&row, column).length == 0; i++)
        if (i == table->row_count || !csv_next_row(&cursor, &row, NULL, 0))
            return true;
    return false;
}

static bool choose_all(const csv_table *table, column_list *chosen) {
    enum {
        WIDEST_MARGIN = 8
    };
    size_t first = 0;
    while (first < WIDEST_MARGIN && first + 1 < table->width && is_margin(table, first))
        first++;
    if (table->has_header && table->width > 1 && csv_cell_at(&table->header, first).length == 0)
        return report("%s has no name, so it may only number the rows; choose the columns, as in FILE:%zu,%zu",
                      place_in(table, &table->header, first).chars, first + 2, first + 3);
    for (size_t column = first; column < table->width; column++)
        chosen->indexes[chosen->count++] = column;
    return true;
}

static void warn_of_doubt(const csv_table *table) {
    if (table->width > 1)
        warn("%s is read as %zu columns; if its commas are decimal commas, pass --decimal ,", table->name,
             table->width);
    else
        warn("%s is read as one column of numbers; if it has several, pass --delimiter", table->name);
}

bool csv_load(recipient to, const csv_table *table, name_list selector, gpuc_value *value) {
    column_list chosen = {.indexes = allocate(table->width + selector.count, sizeof(size_t))};
    bool loaded = chosen.indexes &&
                  (selector.count > 0 ? choose_named(table, selector, &chosen) : choose_all(table, &chosen)) &&
                  csv_read_columns(to, table, chosen, value);
    if (loaded && table->is_doubtful && (selector.count == 0 || !table->has_header))
        warn_of_doubt(table);
    free(chosen.indexes);
    return loaded;
}

size_t csv_name_count(const csv_table *table) {
    return table->has_header ? table->width : 0;
}
