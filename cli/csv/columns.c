// Turns the chosen columns of a table into a tensor, in one pass over its rows. A second is needed only if a cell came
// before anything that showed its column's decimal mark.
#include "cli/csv/table.h"

#include <math.h>
#include <stdlib.h>

typedef struct column_state {
    size_t index;
    char decimal;       // 0 until it is known
    size_t decimal_row; // the row that showed it, if one did
    decimal_doubt doubt;
    span unit;
    double sum, last; // the sum leaves out the last cell
    size_t nonzero;
    bool has_fraction;
    double rounded; // the first whole number that a float could not hold, or 0
} column_state;

typedef struct extraction {
    const csv_table *table;
    column_state *columns;
    size_t count;
    gpuc_dtype dtype;
    void *elements; // [row_count, count]
    span *cells;    // of the row being read
    csv_row row;
} extraction;

static place_name place_of(const extraction *self, const column_state *column) {
    return place_in(self->table, &self->row, column->index);
}

// ---- One cell

static bool report_not_a_number(const extraction *self, const column_state *column, span cell) {
    place_name place = place_of(self, column);
    if (is_missing_value(cell))
        return report("%s: %s is %s\n    hint: fill it in, or pass --missing with the number that stands for it",
                      place.chars, cell.length > 0 ? quoted(cell).chars : "the cell",
                      cell.length > 0 ? "not a number" : "empty");
    const char *mark = column->decimal == '.' ? "point" : "comma";
    if (marks_that_fit(cell) != NO_MARK && column->decimal_row > 0)
        return report("%s: %s does not go with the decimal %s that row %zu shows", place.chars, quoted(cell).chars,
                      mark, column->decimal_row);
    if (marks_that_fit(cell) != NO_MARK)
        return report("%s: %s is not a number with a decimal %s", place.chars, quoted(cell).chars, mark);
    return report("%s: %s is not a number\n    hint: %s", place.chars, quoted(cell).chars,
                  self->count > 1 ? "choose columns as FILE:NAME or FILE:NAME,NAME, and rows with --rows FIRST-LAST"
                                  : "if that row is not data, choose the rows with --rows FIRST-LAST");
}

static void note_doubt(const extraction *self, decimal_doubt *doubt, span cell) {
    if (!doubt->cell.start) {
        doubt->cell = cell;
        doubt->row = self->row;
    }
    for (size_t i = 0; i + 3 < cell.length; i++) {
        if (cell.start[i] == '.' || cell.start[i] == ',') {
            doubt->marks |= cell.start[i] == '.' ? POINT : COMMA;
            doubt->some_end_in_zero |= cell.start[i + 3] == '0';
        }
    }
}

// Reads a cell of a column whose decimal mark is not known yet, and learns what it can. An ambiguous cell gives 0 for
// now, and is read again.
static bool parse_and_learn(const extraction *self, column_state *column, span cell, cell_number *number) {
    if (parse_number(cell, '.', number) && !number->has_mark) {
        column->doubt.some_lack_a_mark = true;
        return true;
    }
    decimal_marks marks = marks_that_fit(cell);
    if (marks == EITHER_MARK) {
        note_doubt(self, &column->doubt, cell);
        *number = (cell_number){.value = number_from_integer(0)};
    } else if (marks != NO_MARK) {
        column->decimal = marks == POINT ? '.' : ',';
        column->decimal_row = self->row.number;
        parse_number(cell, column->decimal, number);
    }
    return marks != NO_MARK;
}

static bool read_number(const extraction *self, column_state *column, span cell, cell_number *number) {
    if (column->decimal ? parse_number(cell, column->decimal, number) : parse_and_learn(self, column, cell, number))
        return true;
    const table_options *options = self->table->options;
    if (!options->has_missing || !is_missing_value(cell))
        return report_not_a_number(self, column, cell);
    *number = (cell_number){.value = number_from_real(options->missing)};
    return true;
}

static bool read_cell(const extraction *self, column_state *column, void *element) {
    span cell = self->cells[column->index];
    cell_number number;
    if (!read_number(self, column, cell, &number))
        return false;
    if (number.unit.length > 0 && column->unit.length > 0 && !span_equals(number.unit, column->unit))
        return report("%s: %s is in another unit than the %s above it", place_of(self, column).chars,
                      quoted(cell).chars, quoted(column->unit).chars);
    if (!store_element(self->dtype, number.value, element))
        return report("%s: %s does not fit the type %s that it is read as", place_of(self, column).chars,
                      quoted(cell).chars, gpuc_dtype_name(self->dtype));
    column->unit = number.unit.length > 0 ? number.unit : column->unit;
    column->sum += column->last;
    column->last = number.value.real;
    column->nonzero += number.value.real != 0;
    column->has_fraction |= !number.value.is_whole;
    if (self->dtype == GPUC_F32 && column->rounded == 0 && number.value.is_whole &&
        *(float *)element != number.value.real)
        column->rounded = number.value.real;
    return true;
}

// ---- All the rows

// Delimiters at the end of a row are harmless only if they are the file's habit. Otherwise they may be a comma inside
// a number, which has moved the cells after it.
static bool check_width(const csv_table *table, const csv_row *row) {
    bool is_usual = row->count == table->usual_width || row->count == table->header.count || row->count == table->width;
    if (row->count >= table->width && row->filled <= table->width && is_usual)
        return true;
    bool is_short = row->count < table->width;
    return report("%s: the row is ragged: it has %zu cell%s, and the table has %zu column%s\n    hint: %s",
                  place_in(table, row, is_short ? row->count : table->width).chars, row->count,
                  row->count == 1 ? "" : "s", table->width, table->width == 1 ? "" : "s",
                  is_short ? "if that row is not data, choose the rows with --rows FIRST-LAST"
                           : "a cell that holds the delimiter needs quotes; --delimiter names another delimiter");
}

static bool read_rows(extraction *self) {
    const csv_table *table = self->table;
    csv_cursor cursor = table->body;
    size_t size = gpuc_dtype_size(self->dtype);
    char *element = self->elements;
    for (size_t row = 0; row < table->row_count; row++) {
        csv_next_row(&cursor, &self->row, self->cells, table->width);
        if (!check_width(table, &self->row))
            return false;
        for (size_t i = 0; i < self->count; i++, element += size)
            if (!read_cell(self, &self->columns[i], element))
                return false;
    }
    return true;
}

// One column's answer serves the next that is in the same doubt, so that a wide table is polled only a few times.
static bool read_again_if_in_doubt(extraction *self) {
    char answers[EITHER_MARK + 1][2] = {0};
    bool was_in_doubt = false;
    for (size_t i = 0; i < self->count; i++) {
        column_state *column = &self->columns[i];
        if (column->doubt.cell.start && !column->decimal) {
            char *answer = &answers[column->doubt.marks][looks_grouped(&column->doubt)];
            if (!*answer && !(*answer = settle_decimal_mark(self->table, column->index, &column->doubt)))
                return false;
            column->decimal = *answer;
        }
        was_in_doubt |= column->doubt.cell.start != NULL;
    }
    for (size_t i = 0; was_in_doubt && i < self->count; i++) {
        column_state *column = &self->columns[i];
        *column =
            (column_state){.index = column->index, .decimal = column->decimal, .decimal_row = column->decimal_row};
    }
    return !was_in_doubt || read_rows(self);
}

// Each is given at most once for a tensor.
static void warn_of_surprises(const extraction *self) {
    enum {
        FEWEST_SUMMED = 3 // 1, 2, 3 is no total
    };
    const column_state *total = NULL;
    const column_state *rounded = NULL;
    for (const column_state *column = self->columns; column < self->columns + self->count; column++) {
        if (column->nonzero > FEWEST_SUMMED && fabs(column->sum - column->last) < 1e-9 * fabs(column->last))
            total = column;
        if (column->rounded != 0 && !column->has_fraction)
            rounded = column;
    }
    if (total && self->table->options->first_row == 0)
        warn("%s is the sum of the cells above it; if it is a total, leave it out with --rows -%zu",
             place_of(self, total).chars, self->row.number - 1);
    if (rounded)
        warn("%s: column %zu holds %.0f, which a float rounds; an int, long or double parameter keeps it exact",
             self->table->name, rounded->index + 1, rounded->rounded);
}

bool csv_read_columns(recipient to, const csv_table *table, column_list chosen, gpuc_value *value) {
    extraction self = {.table = table, .count = chosen.count, .dtype = column_type(to.declared)};
    self.columns = allocate(chosen.count, sizeof(column_state));
    self.cells = self.columns ? allocate(table->width, sizeof(span)) : NULL;
    self.elements = self.cells ? allocate(table->row_count, chosen.count * gpuc_dtype_size(self.dtype)) : NULL;
    for (size_t i = 0; self.elements && i < chosen.count; i++)
        self.columns[i] = (column_state){.index = chosen.indexes[i], .decimal = table->options->decimal};
    bool loaded = self.elements && read_rows(&self) && read_again_if_in_doubt(&self);
    if (loaded) {
        warn_of_surprises(&self);
        int64_t sizes[] = {(int64_t)table->row_count, (int64_t)chosen.count};
        loaded = give_tensor(
            gpuc_from_host(to.gpu, self.dtype, gpuc_make_shape(chosen.count > 1 ? 2 : 1, sizes), self.elements), value);
    }
    free(self.elements);
    free(self.cells);
    free(self.columns);
    return loaded;
}
