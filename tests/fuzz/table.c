// The command's readers of tables and of JSON, with the decoding of text before them.
#include "cli/inputs.h"

#undef COUNT_OF
#include "tests/fuzz/fuzzer.h"

#include <stdlib.h>
#include <string.h>

// ---- In place of cli/report.c

static size_t reports;

static void format_message(const char *format, va_list arguments) PRINTF_LIKE(1, 0);
static void format_message(const char *format, va_list arguments) {
    char message[4096];
    vsnprintf(message, sizeof message, format, arguments);
}

bool report(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_message(format, arguments);
    va_end(arguments);
    reports++;
    return false;
}

void warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    format_message(format, arguments);
    va_end(arguments);
}

bool report_last_error(void) {
    reports++;
    return accepted(false);
}

void *allocate(size_t count, size_t size) {
    return calloc(count > 0 ? count : 1, size);
}

// ---- Reading

static void check_value(bool is_loaded, const gpuc_value *value) {
    require(is_loaded || reports > 0, "a value was refused without a message");
    if (is_loaded && value->kind == GPUC_VALUE_TENSOR)
        examine(value->as.tensor);
    reports = 0;
}

static void read_file(const char *path, table_options options, gpuc_dtype declared) {
    static const char *const selectors[] = {"", ":", ":2", ":unit_price", ":1,price"};
    input_set inputs = {.asked = &(request){.command = COMMAND_RUN, .tables = options}, .gpu = gpu};
    recipient to = {gpu, declared, false};
    span wanted = span_of("price");
    input_file *table;
    gpuc_value value;
    bool is_open = open_if_table(&inputs, path, (name_list){&wanted, 1}, &table);
    check_value(is_open, &(gpuc_value){.kind = GPUC_VALUE_INT});
    if (table && table_has(table, wanted))
        check_value(table_load(to, table, wanted, &value), &value);
    for (size_t i = 0; is_open && i < COUNT_OF(selectors); i++) {
        text argument = {0};
        text_format(&argument, "%s%s", path, selectors[i]);
        check_value(load_value(&inputs, to, argument.data, &value), &value);
        text_free(&argument);
    }
    inputs_free(&inputs);
}

// The input's length chooses the second reading's options and type.
static void feed_table(const text *input) {
    static const table_options options[] = {
        {.has_missing = true},
        {.delimiter = ';', .decimal = ','},
        {.delimiter = ' ', .decimal = '.'},
        {.first_row = 2, .last_row = 4},
        {.first_row = 3, .last_row = SIZE_MAX, .has_missing = true, .missing = 0.5},
    };
    static const gpuc_dtype types[] = {GPUC_F64, GPUC_I64, GPUC_U64, GPUC_U8, GPUC_BOOL, GPUC_I32, GPUC_F16};
    const char *name = input->data[0] == '{' && strstr(input->data, "}\n{") ? "table.jsonl" : "table";
    const char *path = scratch_file(name, input);
    gpuc_value value;
    if (input->data[0] == '[')
        check_value(json_read_literal((recipient){.gpu = gpu}, input->data, &value), &value);
    read_file(path, (table_options){0}, GPUC_DTYPE_AUTO);
    read_file(path, options[input->length % COUNT_OF(options)], types[input->length % COUNT_OF(types)]);
}

static void make_seeds(void) {
    static const char *const tables[] = {
        "\xEF\xBB\xBFprice,u\r\n1.5,1\r\n2,1\r\n3,1\r\n\x1A",
        "sep=;\nprice;GR\xD6SSE\n1.200,5;1\n2;1\n3;\x80\n",
        "Sales; north\nExported 2024-01-31\n\nname\tUnit Price (EUR)\nA, B\t1,50 €\n\t(2)\nC\t3%\nTOTAL:\t6\nSource\n",
        "# run 7\n# price u\n  1.5e+00   1\n  2.0e+00   nan \n3 -inf\n",
        "\"u\", \"Price\" \n\"say \"\"a,\nb\"\"\" , \" 1,5\"\n12\" pipe,$2\n\"Big\" box,\"3\"\n,\n",
        "1,5\n2,5\n3,5\n",
        "a|price\n1.200|950\n1.234|true\nNA|18446744073709551615\n",
        "[[1, 2.5], [NaN, -Infinity], [true, 9223372036854775809]]",
        "[{\"price\": 1, \"unit_price\": [1, 2]}, {\"price\": \"2,5\", \"unit_price\": [3, null]}]",
        "{\"price\": [1, 2], \"Unit Price\": {\"a\": 3}}",
        "{\"price\": 1, \"b\": \"x\"}\n{\"price\": 2e3}\n\n",
    };
    static const char wide[] = "\xFF\xFEp\0\t\0q\0\n\0\x31\0\t\0\x32\0\n\0";
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        add_seed(tables[i], strlen(tables[i]));
    add_seed(wide, sizeof wide - 1);
    for_each_file("examples/*.csv", add_seed_file);
}

const fuzzer table_fuzzer = {
    "table", make_seeds, feed_table, mutate_text,
    "price Price unit_price Total Subtotal sum NA NaN null Infinity true FALSE sep= \" \"\" , ; "
    "\t | \r \n # . ' - + ( ) % $ € − \u00A0 \u202F 1,000 1.000,5 1e400 1E+15 0x10 007 2024-01-31 "
    "12:30 [ ] { } : [] \\u0000 \xFE\xFF"};
