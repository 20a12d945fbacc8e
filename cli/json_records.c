// One field of JSON records. A document is an array of records; or an object that wraps one such array, as the answers
// of services do; or an object whose members are the arrays themselves.
#include "cli/csv/numbers.h"
#include "cli/inputs.h"
#include "cli/names.h"

static bool is_array_of_records(const json_t *node) {
    return json_is_object(json_array_get(node, 0));
}

bool json_has_records(json_t *document) {
    return json_is_object(document) || is_array_of_records(document);
}

static name_search search_keys(json_t *record, span wanted) {
    name_search search = {.wanted = wanted};
    for (void *at = json_object_iter(record); at && search.best != IDENTICAL; at = json_object_iter_next(record, at))
        name_search_offer(&search, span_of(json_object_iter_key(at)), 0);
    return search;
}

static bool some_record_has(json_t *records, span name) {
    for (size_t i = 0; i < json_array_size(records); i++)
        if (search_keys(json_array_get(records, i), name).best != UNLIKE)
            return true;
    return false;
}

// NULL if the document is an object that wraps no records, or several arrays of them.
static json_t *records_of(json_t *document) {
    if (!json_is_object(document))
        return document;
    json_t *records = NULL;
    size_t count = 0;
    for (void *at = json_object_iter(document); at; at = json_object_iter_next(document, at)) {
        if (is_array_of_records(json_object_iter_value(at))) {
            records = json_object_iter_value(at);
            count++;
        }
    }
    return count == 1 ? records : NULL;
}

bool json_has_field(json_t *document, span name) {
    return some_record_has(records_of(document), name) || search_keys(document, name).best != UNLIKE;
}

// Sets *member to NULL if the record has none of that name.
static bool find_member(json_t *record, span wanted, const char *origin, json_t **member) {
    name_search found = search_keys(record, wanted);
    *member = found.best != UNLIKE ? json_object_get(record, found.name.start) : NULL;
    return !found.rival_name.start ||
           report("%s: %s could be the field %s or %s; spell it as the file does", origin, quoted(wanted).chars,
                  quoted(found.name).chars, quoted(found.rival_name).chars);
}

static bool report_absent(json_t *document, const char *origin, span wanted) {
    json_t *record = records_of(document) ? json_array_get(records_of(document), 0) : document;
    name_listing names = {0};
    for (void *at = json_object_iter(record); at; at = json_object_iter_next(record, at))
        name_listing_add(&names, span_of(json_object_iter_key(at)));
    return report("%s has no field %s; it has %s", origin, quoted(wanted).chars, *names.chars ? names.chars : "none");
}

static bool report_bad_field(const char *origin, size_t index, span name, const json_t *field) {
    if (json_is_string(field))
        return report("%s: record %zu, field %s: %s is a string, and not plainly a number", origin, index + 1,
                      quoted(name).chars, quoted(span_of(json_string_value(field))).chars);
    if (json_is_object(field))
        return report("%s: record %zu, field %s: it is a record, not a number", origin, index + 1, quoted(name).chars);
    return report("%s: record %zu, field %s: it is %s\n"
                  "    hint: fill it in, or pass --missing with the number that stands for it",
                  origin, index + 1, quoted(name).chars, field ? "null" : "absent");
}

// Tools that turn tables into JSON leave numbers as strings. One that depends on the decimal mark is taken only if it
// has a point and no other reading, or if the user named the mark.
static json_t *number_in(const json_t *string, char decimal) {
    span text = {json_string_value(string), json_string_length(string)};
    cell_number number;
    if (!parse_number(text, decimal == ',' ? ',' : '.', &number) || number.value.is_too_large ||
        (!decimal && number.has_mark && marks_that_fit(text) != POINT))
        return NULL;
    if (!number.value.is_whole || number.value.magnitude > INT64_MAX)
        return json_of_number(number.value.real);
    return json_integer((number.value.real < 0 ? -1 : 1) * (json_int_t)number.value.magnitude);
}

// A new reference, or NULL if the field holds no numbers.
static json_t *numbers_of(json_t *field, const table_options *options) {
    if (!field || json_is_null(field) || (json_is_string(field) && json_string_length(field) == 0))
        return options->has_missing ? json_of_number(options->missing) : NULL;
    if (json_is_numeric(field) || json_is_array(field))
        return json_incref(field);
    return json_is_string(field) ? number_in(field, options->decimal) : NULL;
}

static bool gather(json_t *records, const char *origin, const table_options *options, span name, json_t *column) {
    for (size_t i = 0; i < json_array_size(records); i++) {
        json_t *record = json_array_get(records, i);
        json_t *field;
        if (!json_is_object(record))
            return report("%s: record %zu is not an object, so it has no field %s", origin, i + 1, quoted(name).chars);
        if (!find_member(record, name, origin, &field))
            return false;
        json_t *numbers = numbers_of(field, options);
        if (!numbers)
            return report_bad_field(origin, i, name, field);
        if (json_array_append_new(column, numbers) != 0)
            return report("out of memory for the records of %s", origin);
    }
    return true;
}

bool json_load_field(recipient to, json_t *document, const char *origin, const table_options *options, span name,
                     gpuc_value *value) {
    json_t *records = records_of(document);
    if (!some_record_has(records, name)) {
        json_t *member;
        return find_member(document, name, origin, &member) &&
               (member ? json_convert(to, member, origin, true, value) : report_absent(document, origin, name));
    }
    json_t *column = json_array();
    bool loaded = gather(records, origin, options, name, column) && json_convert(to, column, origin, true, value);
    json_decref(column);
    return loaded;
}
