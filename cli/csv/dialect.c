// Finds the delimiter: the one that splits the most rows into the same number of cells.
#include "cli/csv/table.h"

#include <strings.h>

// Excel's first line "sep=;" names the delimiter. It gives 0 if there is no such line.
static char take_sep_line(csv_cursor *cursor) {
    reader line = cursor->input;
    bool is_quoted = reader_accept(&line, "\"");
    const char *start = reader_take(&line, sizeof "sep=;" - 1, 1);
    if (!start || strncasecmp(start, "sep=", 4) != 0 || (is_quoted && !reader_accept(&line, "\"")))
        return 0;
    while (reader_peek(&line) == start[4])
        reader_take(&line, 1, 1);
    bool has_return = reader_accept(&line, "\r");
    if (!is_delimiter(start[4]) || !(reader_accept(&line, "\n") || has_return))
        return 0;
    *cursor = (csv_cursor){.input = line, .row = 1};
    return start[4];
}

static size_t count_numbers(const csv_row *row) {
    size_t count = 0;
    csv_cursor cursor = row->cells;
    for (span cell; csv_next_cell(&cursor, &cell);)
        count += marks_that_fit(cell) != NO_MARK;
    return count;
}

// Between spaces the sign would count as a cell.
static bool take_comment_sign(csv_row *row) {
    reader start = row->cells.input;
    if (!reader_accept(&start, "# "))
        return false;
    if (row->cells.delimiter == ' ' && row->filled > 1) {
        row->cells.input = start;
        row->count--;
        row->filled--;
    }
    return true;
}

static size_t rows_with_numbers(const csv_sample *sample) {
    size_t count = 0;
    for (size_t i = 0; i < sample->count; i++)
        count += sample->numbers[i] > 0;
    return count;
}

// Titles and notes can outnumber the rows of a small table, so only a row with a number can set the usual width.
static void find_usual_width(csv_sample *sample) {
    bool has_numbers = rows_with_numbers(sample) > 0;
    sample->usual_width = 1;
    sample->usual_rows = 0;
    for (size_t i = 0; i < sample->count; i++) {
        size_t width = sample->rows[i].count;
        size_t rows = 0;
        for (size_t j = 0; j < sample->count; j++)
            rows += sample->rows[j].count == width;
        if (width > 1 && rows > sample->usual_rows && (sample->numbers[i] > 0 || !has_numbers)) {
            sample->usual_width = width;
            sample->usual_rows = rows;
        }
    }
}

// To the search for a header, a row of one empty cell is as good as blank.
static bool next_filled_row(csv_cursor *cursor, csv_row *row) {
    for (bool follows_empty = false; csv_next_row(cursor, row, NULL, 0); follows_empty = true) {
        row->follows_blank |= follows_empty;
        if (row->filled > 0)
            return true;
    }
    return false;
}

static void take_sample(csv_cursor cursor, char delimiter, const table_options *options, csv_sample *sample) {
    cursor.delimiter = sample->delimiter = delimiter;
    sample->is_doubtful = false;
    for (sample->count = 0; sample->count < SAMPLE_ROWS; sample->count++) {
        csv_row *row = &sample->rows[sample->count];
        if (!next_filled_row(&cursor, row) || (options->last_row > 0 && row->number > options->last_row))
            break;
        sample->is_comment[sample->count] = take_comment_sign(row);
        sample->numbers[sample->count] = sample->is_comment[sample->count] ? 0 : count_numbers(row);
    }
    find_usual_width(sample);
}

// It is 0 for a delimiter that splits too few rows to be one.
static size_t merit_of(const csv_sample *sample) {
    size_t numeric = rows_with_numbers(sample);
    if (sample->usual_rows == 0 || 2 * sample->usual_rows < numeric)
        return 0;
    return sample->usual_rows + (numeric > 0 ? SAMPLE_ROWS : 0);
}

// A tie goes to the earlier one, as "1,5;2,5" has no other sensible reading. Spaces are a last resort.
static char best_delimiter(csv_cursor start, const table_options *options, csv_sample *sample) {
    char best = 0;
    size_t best_merit = 0;
    for (const char *next = "\t;|, "; *next && (*next != ' ' || best_merit == 0); next++) {
        take_sample(start, *next, options, sample);
        if (merit_of(sample) > best_merit) {
            best = *next;
            best_merit = merit_of(sample);
        }
    }
    return best;
}

static size_t first_number_in(const csv_sample *lines) {
    size_t first = 0;
    while (first < lines->count && lines->numbers[first] == 0)
        first++;
    return first;
}

// The names between commas in the nearest line above the first number. A lone one heads a column only from right above.
static size_t count_headings(const csv_sample *lines, size_t first) {
    for (size_t above = first; above-- > 0;) {
        csv_cursor cursor = lines->rows[above].cells;
        cursor.delimiter = ',';
        size_t names = 0;
        for (span cell; csv_next_cell(&cursor, &cell);)
            names += cell.length > 0;
        bool is_title = above + 1 < first || lines->rows[first].follows_blank || lines->is_comment[above];
        if (names > 0)
            return names == 1 && is_title ? 0 : names;
    }
    return 0;
}

// Commas and spaces also stand inside numbers, and a file of one column has no reason to quote them.
static bool is_one_column(csv_cursor start, char delimiter, const table_options *options, csv_sample *lines,
                          bool *is_doubtful) {
    take_sample(start, 0, options, lines);
    size_t first = first_number_in(lines);
    size_t numeric = rows_with_numbers(lines);
    if (2 * numeric <= lines->count - first)
        return false;
    size_t headings = delimiter == ',' ? count_headings(lines, first) : 1;
    *is_doubtful = !options->decimal && headings < 2 && numeric == lines->count - first;
    return headings == 1 || (headings == 0 && options->decimal == ',');
}

void sample_rows(span text, const table_options *options, csv_sample *sample) {
    csv_cursor start = {.input = reader_over(text.start, text.length)};
    char delimiter = take_sep_line(&start);
    if (options->delimiter)
        delimiter = options->delimiter;
    bool is_doubtful = false;
    if (!delimiter) {
        delimiter = best_delimiter(start, options, sample);
        if ((delimiter == ',' || delimiter == ' ') && is_one_column(start, delimiter, options, sample, &is_doubtful))
            delimiter = 0;
    }
    take_sample(start, delimiter, options, sample);
    sample->is_doubtful = is_doubtful;
}
