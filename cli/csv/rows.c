#include "cli/csv/rows.h"

#include <string.h>

static bool is_space(int byte) {
    return byte == ' ' || byte == '\t';
}

static bool ends_row(int byte) {
    return byte == '\n' || byte == '\r' || byte < 0;
}

static bool ends_cell(int byte, char delimiter) {
    return byte == delimiter || ends_row(byte) || (delimiter == ' ' && byte == '\t');
}

static void skip_padding(csv_cursor *cursor) {
    for (int byte; is_space(byte = reader_peek(&cursor->input)) && (byte == ' ' || cursor->delimiter != '\t');)
        reader_take(&cursor->input, 1, 1);
}

static span trimmed(const char *start, const char *end) {
    while (start < end && is_space(*start))
        start++;
    while (start < end && is_space(end[-1]))
        end--;
    return (span){start, (size_t)(end - start)};
}

static const char *position(const csv_cursor *cursor) {
    return (const char *)cursor->input.next;
}

// The cell from `start`, which is not after the cursor, to the next delimiter.
static span take_plain_cell(csv_cursor *cursor, const char *start) {
    size_t length = 0;
    while (length < cursor->input.left && !ends_cell(cursor->input.next[length], cursor->delimiter))
        length++;
    reader_take(&cursor->input, length, 1);
    return trimmed(start, position(cursor));
}

static bool take_closing_quote(reader *input) {
    do {
        const unsigned char *quote = input->failed ? NULL : memchr(input->next, '"', input->left);
        if (!quote)
            return false;
        reader_take(input, (size_t)(quote - input->next) + 1, 1);
    } while (reader_accept(input, "\""));
    return true;
}

// Text after the closing quote, as in `"Big" widget`, makes the quotes part of the cell. But if they span lines, the
// first was a stray one that has swallowed rows.
static span take_quoted_cell(csv_cursor *cursor) {
    const char *start = reader_take(&cursor->input, 1, 1);
    if (take_closing_quote(&cursor->input)) {
        span inside = trimmed(start + 1, position(cursor) - 1);
        if (take_plain_cell(cursor, position(cursor)).length == 0)
            return inside;
        if (!memchr(inside.start, '\n', inside.length) && !memchr(inside.start, '\r', inside.length))
            return trimmed(start, position(cursor));
    }
    cursor->has_open_quote = true;
    reader_take(&cursor->input, cursor->input.left, 1);
    return (span){start, 1};
}

bool csv_next_cell(csv_cursor *cursor, span *cell) {
    if (!cursor->in_row)
        return false;
    skip_padding(cursor);
    *cell = reader_peek(&cursor->input) == '"' ? take_quoted_cell(cursor) : take_plain_cell(cursor, position(cursor));
    if (cursor->delimiter == ' ')
        skip_padding(cursor);
    int next = reader_peek(&cursor->input);
    cursor->in_row = !ends_row(next);
    if (next >= 0 && (cursor->delimiter != ' ' || !cursor->in_row))
        reader_take(&cursor->input, 1, 1);
    if (next == '\r')
        reader_accept(&cursor->input, "\n");
    return true;
}

bool csv_next_row(csv_cursor *cursor, csv_row *row, span *cells, size_t room) {
    for (bool follows_blank = false; cursor->input.left > 0; follows_blank = true) {
        cursor->row++;
        cursor->in_row = true;
        *row = (csv_row){.cells = *cursor, .number = cursor->row, .follows_blank = follows_blank};
        for (span cell; csv_next_cell(cursor, &cell); row->count++) {
            if (row->count < room)
                cells[row->count] = cell;
            if (row->filled == 0)
                row->label = cell;
            if (cell.length > 0)
                row->filled = row->count + 1;
        }
        // A lone pair of quotes is how a file of one column tells an empty cell from a blank row.
        if (row->filled > 0 || (cursor->delimiter == 0 && reader_peek(&row->cells.input) == '"'))
            return !cursor->has_open_quote;
    }
    return false;
}

span csv_cell_at(const csv_row *row, size_t column) {
    csv_cursor cursor = row->cells;
    span cell;
    for (size_t i = 0; csv_next_cell(&cursor, &cell); i++)
        if (i == column)
            return cell;
    return span_of("");
}
