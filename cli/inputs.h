// From the text of an argument to a value: literals, files, and the columns and fields of files.
#ifndef CLI_INPUTS_H
#define CLI_INPUTS_H

#include "cli/cli.h"
#include "cli/span.h"

#include <jansson.h>

// Where a value is going.
typedef struct recipient {
    gpuc_context *gpu;
    gpuc_dtype declared; // GPUC_DTYPE_AUTO for a constant, or a parameter with no type of its own
    bool is_out;
} recipient;

typedef struct name_list {
    const span *items;
    size_t count;
} name_list;

// ---- inputs.c

typedef struct input_file input_file;

// The files that a command names. Each is read once, however many of its columns are used.
typedef struct input_set {
    const request *asked;
    gpuc_context *gpu;
    input_file *files;
} input_set;

void inputs_free(input_set *inputs);
bool load_value(input_set *inputs, recipient to, const char *text, gpuc_value *value);

// Sets *table if the text names a whole file of columns or records, and to NULL if it is anything else. The names that
// are wanted of it help to find its header.
bool open_if_table(input_set *inputs, const char *text, name_list wanted, input_file **table);
bool table_has(const input_file *table, span name);
bool table_load(recipient to, const input_file *table, span name, gpuc_value *value);
size_t table_name_count(const input_file *table); // SIZE_MAX for records, which may each have their own

// Makes a value of a new tensor, or reports why there is none.
bool give_tensor(gpuc_tensor *tensor, gpuc_value *value);

// ---- csv/

typedef struct csv_table csv_table;

// A table for free(), which points into its arguments. NULL after a report.
csv_table *csv_open(span text, const char *name, const table_options *options, name_list wanted);
bool csv_has_column(const csv_table *table, span name);
size_t csv_name_count(const csv_table *table);

// A selector holds its whole text, and then its parts if it has commas. An empty one means every column.
bool csv_load(recipient to, const csv_table *table, name_list selector, gpuc_value *value);

// ---- json_read.c

// It changes the text. NULL after a report.
json_t *json_read(char *text, const char *origin, bool is_lines);
bool json_is_numeric(const json_t *node);
json_t *json_of_number(double number); // even one that JSON lacks
bool json_read_literal(recipient to, const char *literal, gpuc_value *value);

// A column's whole numbers are floats too, unless the recipient declares otherwise, so that dividing them is safe.
bool json_convert(recipient to, const json_t *root, const char *origin, bool is_column, gpuc_value *value);

// ---- json_records.c

bool json_has_records(json_t *document);
bool json_has_field(json_t *document, span name);
bool json_load_field(recipient to, json_t *document, const char *origin, const table_options *options, span name,
                     gpuc_value *value);

#endif
