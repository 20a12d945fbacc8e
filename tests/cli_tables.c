// Tables and records as people save them. Reading them needs no particular device, and most cases have three rows, so
// that they share a compiled kernel.
#include "tests/cli_checks.h"

#define EXACTLY "run -e 'double f(double x) { return x; }' "

typedef struct table_case {
    const char *contents;
    const char *words;    // what follows the path
    const char *expected; // the result, or else a part of the error
    const char *warning;  // a part of it, or NULL for none
} table_case;

static void check_cases(const char *name, const table_case *cases, size_t count) {
    for (const table_case *given = cases; given < cases + count; given++) {
        example call = {test_format(EXACTLY "%s%s", text_file(name, given->contents), given->words), given->expected};
        if (*given->expected != '[') {
            check_fails(1, call);
            continue;
        }
        const char *messages = check_prints(call);
        CHECK_THAT(given->warning ? strstr(messages, given->warning) != NULL : !strstr(messages, "warning"), "%s: %s",
                   given->contents, messages);
    }
}

#define CHECK_CASES(name, ...) \
    check_cases(name, (const table_case[]){__VA_ARGS__}, COUNT_OF(((const table_case[]){__VA_ARGS__})))
#define READS(contents, words, expected) \
    { contents, words, expected, NULL }
#define REFUSES READS

// ---- Binding

TEST(columns_bind_by_selector_or_by_name) {
    check_prints((example){"run examples/average.gpuc examples/sales.csv:price examples/sales.csv:units", "[23]"});
    check_prints((example){"run -e 'sum(price * units) / sum(units)' examples/sales.csv", "[23]"});
}

CPU_TEST(a_table_fills_the_parameters_that_it_names) {
    check_prints((example){"run examples/average.gpuc -:2 -:UNITS < examples/sales.csv", "[23]"});
    check_prints((example){"run -e 'tax * price - units' - 2 < examples/sales.csv", "[18, 37, 55]"});
    check_prints((example){"run -e 'tax * price - units' examples/sales.csv tax=2 units=0", "[20, 40, 60]"});
    check_prints((example){"run -e 'auto f(auto price, auto units) { return units / price; }' examples/sales.csv",
                           "[0.2, 0.15, 0.16666667]"});
    check_prints(
        (example){"run -e 'float f() { return this.constants.p[1]; }' --const p=examples/sales.csv:price", "[20]"});
    check_fails(1, (example){"run -e 'price * unit' examples/sales.csv",
                             "no column 'unit'; its header, in row 1, has 'product', 'price', 'units'"});
    check_fails(1, (example){"run -e x 'C:\\data\\sales.csv:price'", "cannot read C:\\data\\sales.csv: "});
    const char *noted = text_file("noted.csv", "Units,metric\nprice,units\n10,2\n20,3\n30,5\n");
    check_prints((example){test_format("run -e 'sum(price * units) / sum(units)' %s", noted), "[23]"});
    text_file("12:30", "\n");
    const char *path = text_file("12:30 v=2.csv", "a:b,c\n1,0\n2,0\n3,0\n");
    check_prints((example){test_format(EXACTLY "'%s:a:b'", path), "[1, 2, 3]"});
}

CPU_TEST(columns_are_found_by_loose_names_unless_two_match) {
    CHECK_CASES(
        "a.csv", READS("id, Unit Price (EUR)\n7, 1\n8, 2\n9, 3\n", ":unit_price", "[1, 2, 3]"),
        READS("GR\xD6SSE;x\n1;\x80\n2;\x81\n3;\n", ":grösse", "[1, 2, 3]"),
        READS("Price,price\n7,1\n8,2\n9,3\n", ":price", "[1, 2, 3]"),
        READS("region,2023,2024\nN,7,1\nS,8,2\nW,9,3\n", ":2024", "[1, 2, 3]"),
        READS("\"a,b\",c\n1,0\n2,0\n3,0\n", ":a,b", "[1, 2, 3]"),
        READS("a,b,c\n1,N,2\n3,S,4\n5,W,6\n", ":c,1", "[[2, 1], [4, 3], [6, 5]]"),
        {"a,b\n1,2\n3,4\n5,6\n", "", "[[1, 2], [3, 4], [5, 6]]", "no column 'x', so that parameter gets the whole"},
        REFUSES("# run p\n1\na 5 b c\n4\n", ":p --delimiter ' '", "row 1, column 2 ('p') is past the last column"),
        REFUSES("p,p\n1,2\n", ":p", "could be column 1 ('p') or column 2 ('p')"),
        REFUSES(",a,b\n0,1,2\n", "", "row 1, column 1 has no name"),
        REFUSES("1,2,3\n", ":a", "no header; its columns go by number, from 1 to 3"));
}

CPU_TEST(no_row_or_digit_is_lost_in_silence) {
    CHECK_CASES("a.csv", READS("NA\n2\n3\n", " --missing 1", "[1, 2, 3]"),
                READS("NaN,NaN\n2,0\n3,0\n", ":1 --missing 1", "[1, 2, 3]"),
                {"a,b\n1,0\n,\n2,0\n3,0\n", ":a --missing 0", "[1, 2, 3]", "follows a blank row"});
    check_fails(1, (example){"run -e 'ulong f(ulong x) { return x; }' [9223372036854775809,1]", "lost digits"});
}

// ---- Text, dialects and layouts

CPU_TEST(any_dialect_gives_the_same_column) {
    static const char *const files[] = {
        "\xEF\xBB\xBFp,u\r\n1.5,1\r\n2,1\r\n3,1\r\n\x1A",
        "p,u\r1.5,1\r2,1\r3,1",
        "sep=;\np;u\n1,5;1\n2;1\n3;1\n",
        "\"sep=^\"\r\np^u\n1.5^1\n2^1\n3^1\n",
        "name\tp\nA, B\t1,5\n\t2\nC\t3\n",
        "p|u\n1.5|1\n2|1\n3|1\n",
        "# run 7\n# p u\n  1.5e+00   1\n  2.0e+00   1 \n3 1\n",
        "\"u\", \"P\" \n\"say \"\"a,\nb\"\"\" , \" 1,5\"\n12\" pipe,2\n\"Big\" box,\"3\"\n",
        "p,u,\n1.5,1,\n2,1,\n3,1,\n",
        "p,u\n1.5,1,\n2,1,\n3,1,\n",
        "P,,\nYear,2024,\n,,\nname,p,u\nA,1.5,1\n,,\n\nB,2,1\nC,3,1\n,,\n",
        "Sales; north, south\nExported 2024-01-31\n\np,u\n1.5,1\n2,1\n3,1\n",
        "p\n1,5\n2\n3\n",
        "Prices\n\np\n1,50 €\n2,00 €\n3,00 €\n",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++)
        CHECK_CASES("a.csv", READS(files[i], ":p", "[1.5, 2, 3]"));
}

CPU_TEST(wide_encodings_are_decoded) {
    static const struct {
        const char *name, *contents, *selector;
    } files[] = {{"a.txt", "u\tp\r\n1\t1.5\r\n1\t2\r\n1\t3\r\n", ":p"}, {"a.json", "[1.5, 2, 3]", ""}};
    for (size_t variant = 0; variant < 6; variant++) {
        bool is_big_endian = variant == 1;
        size_t mark = variant % 3 < 2 ? 2 : 0;
        const char *contents = files[variant / 3].contents;
        char wide[128] = {is_big_endian ? '\xFE' : '\xFF', is_big_endian ? '\xFF' : '\xFE'};
        memset(wide + mark, 0, 2);
        for (size_t i = 0; contents[i]; i++)
            wide[mark + 2 * i + is_big_endian] = contents[i];
        const char *path = test_file(files[variant / 3].name, wide, mark + 2 * strlen(contents));
        check_prints((example){test_format(EXACTLY "%s%s", path, files[variant / 3].selector), "[1.5, 2, 3]"});
    }
    check_fails(1, (example){test_format(EXACTLY "%s", test_file("a.csv", "\xFF\xFEx\0\n", 5)), "inside a UTF-16LE"});
    check_fails(1, (example){test_format(EXACTLY "%s", test_file("a.csv", "x\n1\0", 4)), "holds a zero byte"});
    check_fails(1, (example){test_format(EXACTLY "%s:p", text_file("a.xlsx", "PK\3\4")), "save a sheet as CSV"});
    const char *kernel = text_file("k.js", "\xEF\xBB\xBF// größer\r\ndouble f(double x) {\r\n return x; }\r\n");
    check_prints((example){test_format("run %s [1,2,3]", kernel), "[1, 2, 3]"});
}

CPU_TEST(the_data_is_found_between_titles_and_totals) {
    CHECK_CASES(
        "a.csv", READS("1\n2\n3\n", "", "[1, 2, 3]"), READS("Title\n\"\"\nvalue\n1\n2\n3\n", "", "[1, 2, 3]"),
        READS("# today\n# here\nvalue\n1\n2\n3\n", "", "[1, 2, 3]"),
        READS("Title\n\nvalue\n1\n2\n3\n", "", "[1, 2, 3]"),
        READS(",,\n,1.5,2\n,3,4\n,5,6\n", "", "[[1.5, 2], [3, 4], [5, 6]]"),
        {"1,5\n2,5\n3,5\n", "", "[[1, 5], [2, 5], [3, 5]]", "if its commas are decimal commas"},
        READS("p,u\n,\n1,5\n2,5\n3,5\n", ":p --decimal ,", "[1, 2, 3]"),
        READS("1,5\n2,5\n3,5\n", " --decimal ,", "[1.5, 2.5, 3.5]"),
        {"N,1\nS,2\nW,3\n", ":2", "[1, 2, 3]", "row 1: no header was found"},
        {"p\n1\n\n2\n3\n", ":p", "[1, 2, 3]", "row 4 follows a blank row"},
        {"n,p\nA,1\nB,2\nC,3\nTOTAL:,6\nSource: us\n", ":p", "[1, 2, 3]", "row 5, 'TOTAL:', is taken as a total"},
        READS("n,p\nA,1\nB,2\nTotal,3\n", ":p --rows 2-", "[1, 2, 3]"),
        READS("n,p\n,EUR\nA,1\nB,2\nC,3\n\"end\n", ":p --rows 3-5", "[1, 2, 3]"),
        {"n,p\nA,1\nB,2\nC,3\n,6\n", ":p", "[1, 2, 3, 6]", "row 5, column 2 ('p') is the sum of the cells above"},
        REFUSES("n,p\nA,1\nSubtotal,1\nB,2\n", ":p", "row 3 is labelled 'Subtotal', but more rows follow"),
        REFUSES("n,p\n", ":p", "has no rows of data"), REFUSES(" \n", "", "a.csv is empty"));
}

CPU_TEST(a_bad_row_or_cell_is_named) {
    CHECK_CASES("a.csv", REFUSES("p,u\n1,2\n,4\n", ":p", "row 3, column 1 ('p'): the cell is empty"),
                REFUSES("p\n1\n\"\"\n", ":p", "row 3, column 1 ('p'): the cell is empty"),
                REFUSES("n,p\n\"a\nb\",1\nc,n/a\n", ":p", "row 3 (line 4), column 2 ('p'): 'n/a' is not a number"),
                REFUSES("a,b\nx,y\n1,2\n", ":a,b", "row 2, column 1 ('a'): 'x' is not"),
                READS("p,u\n1,0\n,0\nNaN,0\n", ":p --missing -1", "[1, -1, -1]"),
                REFUSES("p,u\n1,2\n3\n", ":p", "row 3, column 2 ('u'): the row is ragged: it has 1 cell,"),
                REFUSES("p,u\n1,5,2\n3,5,4\n", ":p", "row 2, column 3: the row is ragged"),
                REFUSES("p,u,note\n1,2,\n3,5,4,\n5,6,\n", ":p", "row 3, column 4: the row is ragged"),
                REFUSES("n,p\n\"A,1\nB,2\n\"C\",3\n", ":p", "row 2, column 1 ('n') has a quote that is not closed"),
                REFUSES("p\n$1\n€2\n", ":p", "row 3, column 1 ('p'): '€2' is in another unit"),
                REFUSES("p\n1e999\n", ":p", "'1e999' does not fit the type f64"));
    static const char *const cells[] = {"12abc", "1.2.3", "12,34.5", "1 23", "2024-01-31",
                                        "0x10",  "--1",   "(1",      "1e",   "$ -"};
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        CHECK_CASES("a.csv", REFUSES(test_format("p;u\n%s;1\n", cells[i]), ":p", "is not a number"));
}

// ---- Numbers

CPU_TEST(numbers_read_as_a_spreadsheet_shows_them) {
    CHECK_CASES("a.tsv", READS("p\tu\n$1,234.50\t0\n $ (2,000.00)\t0\n-$0.1\t0\n", ":p", "[1234.5, -2000, -0.1]"),
                READS("p\tu\n1.234,5 €\t0\n1\u202F234,5\t0\n\u22121 000\t0\n", ":p", "[1234.5, 1234.5, -1000]"),
                READS("p\tu\n1'234.5\t0\n1,23,456\t0\n7- EUR\t0\n", ":p", "[1234.5, 123456, -7]"),
                READS("p\tu\n12%\t0\n0.7 %\t0\n+.5E+1\t0\n", ":p", "[0.12, 0.007, 5]"),
                READS("p\tu\nTRUE\t0\n=\"007\"\t0\n-inf\t0\n", ":p", "[1, 7, -Infinity]"),
                READS("p\n0.30000000000000004\n1.7976931348623157e308\n123456789012345678901234567890\n", ":p",
                      "[0.30000000000000004, 1.7976931348623157e+308, 1.2345678901234568e+29]"));
}

CPU_TEST(an_ambiguous_number_is_settled_by_evidence_or_by_the_user) {
    CHECK_CASES(
        "a.csv", READS("p\tu\n1.234\t0\n2\t0\n3,5\t0\n", ":p", "[1234, 2, 3.5]"),
        READS("p\tu\n1.234\t0\n2\t0\n0.125\t0\n", ":p", "[1.234, 2, 0.125]"),
        READS("p,u\n\"1,234\",0.5\n2,0\n3,0\n", ":p", "[1234, 2, 3]"),
        READS("p;u\n1.234;0,5\n2;0\n3;0\n", ":p", "[1234, 2, 3]"),
        READS("p,u\n1.234,0\n2,0\n3,0\n", ":p", "[1.234, 2, 3]"),
        READS("p;u\n1,234;0\n2;0\n3;0\n", ":p", "[1.234, 2, 3]"),
        READS("p;u\n1.234;0\n2;0\n3;0\n", ":p --decimal ,", "[1234, 2, 3]"),
        REFUSES("p;u\n2;0\n1.234;0\n", ":p", "row 3, column 1 ('p'): '1.234' is ambiguous"),
        REFUSES("p,u\n\"1,234\",0\n", ":p", "--decimal . to read it as 1234, or --decimal , to read it as 1.234"),
        REFUSES("p,u\n1.234,\"0,5\"\n", ":p", "is ambiguous"), REFUSES("p\n950\n1.200\n", ":p", "is ambiguous"),
        REFUSES("p;u\n1,5;0\n2.5;0\n", ":p", "'2.5' does not go with the decimal comma that row 2 shows"));
}

CPU_TEST(a_declared_integer_is_exact_or_refused) {
    const char *path = text_file("a.csv", "x,y,z\n9007199254740993,-128,1\n-9223372036854775808,128,2.5\n");
    check_prints((example){test_format("run -e 'long f(long x) { return x; }' %s", path),
                           "[9007199254740993, -9223372036854775808]"});
    check_fails(
        1, (example){test_format("run -e 'int f(int8_t y) { return y; }' %s", path), "'128' does not fit the type i8"});
    check_fails(
        1, (example){test_format("run -e 'int f(int z) { return z; }' %s", path), "'2.5' does not fit the type i32"});
    path = text_file("b.csv", "x\n16777217\n");
    CHECK(strstr(check_prints((example){test_format("run -e x %s", path), "[16777216]"}),
                 "16777217, which a float rounds"));
}

// ---- JSON records

CPU_TEST(a_field_of_records_is_a_column) {
    CHECK_CASES("a.json",
                READS("[{\"w\": 1, \"n\": \"A\"}, {\"w\": 2.5}, {\"n\": null, \"W\": 3}]", ":w", "[1, 2.5, 3]"),
                READS("{\"count\": 3, \"rows\": [{\"x\": 1}, {\"x\": 2}, {\"x\": 3}]}", "", "[1, 2, 3]"),
                READS("{\"w\": [1, 2, 3], \"n\": \"A\"}", ":w", "[1, 2, 3]"),
                READS("{\"w\": 1}\r\n\r\n{\"w\": NaN}\r\n{\"w\": 3}", ":w", "[1, NaN, 3]"),
                READS("[{\"w\": 1}, {\"w\": null}, {}]", ":w --missing NaN", "[1, NaN, NaN]"),
                REFUSES("[{\"w\": 1}, {\"v\": 2}]", ":w", "record 2, field 'w': it is absent"),
                REFUSES("[{\"w\": 1}, {\"w\": \"1.234\"}]", ":w", "record 2, field 'w': '1.234' is a string"),
                READS("[{\"w\": \"1.5\"}, {\"w\": \"-2\"}, {\"w\": 3}]", ":w", "[1.5, -2, 3]"),
                REFUSES("[{\"w\": 1, \"w\": 2}]", ":w", "duplicate object key"),
                REFUSES("[{\"value\": 1, \"weight\": 2}]", ":w", "no field 'w'; it has 'value', 'weight'"),
                REFUSES("{\"w\": 1}\n{\"w\": }\n", ":w", "invalid JSON at line 2"));
    CHECK_CASES("a.jsonl", READS("[\n{\"w\": 1},\n{\"w\": 2},\n{\"w\": 3}]\n", ":w", "[1, 2, 3]"),
                READS("{\"w\": [1, 2]}\n{\"w\": [3, 4]}\n{\"w\": [5, 6]}\n", ":w", "[[1, 2], [3, 4], [5, 6]]"));
}

// ---- Writing

CPU_TEST(a_result_is_written_as_a_table) {
    const char *path = test_path("out.csv");
    check_prints(
        (example){test_format(EXACTLY "[[1.125,2],[3,4],[5,0.1]] -o %s && cat %s", path, path), "1.125,2\n3,4\n5,0.1"});
    check_prints((example){test_format(EXACTLY "- < %s", path), "[[1.125, 2], [3, 4], [5, 0.1]]"});
    check_fails(1, (example){test_format(EXACTLY "[[[1]]] -o %s", path), "the result has 3 axes"});
    path = test_path("out.tsv");
    check_prints((example){test_format(EXACTLY "[[1,2],[3,4],[5,6]] -o %s && cat %s", path, path), "1\t2\n3\t4\n5\t6"});
    check_prints((example){test_format(EXACTLY "[1,2,3] -o %s && cat %s", path, path), "1\n2\n3"});
}
