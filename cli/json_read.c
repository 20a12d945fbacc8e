// JSON to a value. A number stays an int or a float as it was written, and nested arrays become a tensor: of the type
// that the recipient declares, or else of the first of bool, i32, i64 and f32 that holds them.
#include "cli/element.h"
#include "cli/inputs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// ---- Numbers that JSON lacks

// Python's json module writes these words, and Jansson refuses them. So each is overwritten with a string of the same
// length, which keeps the positions in Jansson's messages right. No real text begins with the character DEL.
static const struct {
    const char *word, *disguise;
    double number;
} special_numbers[] = {
    {"NaN", "\"\177\"", NAN},
    {"Infinity", "\"\177+Inf.\"", INFINITY},
    {"-Infinity", "\"\177-Inf..\"", -INFINITY},
};

static void disguise_special_numbers(char *text) {
    bool in_string = false;
    for (char *next = text; *next; next++) {
        for (size_t i = 0; i < COUNT_OF(special_numbers) && !in_string; i++) {
            const char *word = special_numbers[i].word;
            if (*next == *word && strncmp(next, word, strlen(word)) == 0)
                memcpy(next, special_numbers[i].disguise, strlen(word));
        }
        if (*next == '"')
            in_string = !in_string;
        else if (*next == '\\' && next[1])
            next++;
    }
}

static const double *special_number(const json_t *node) {
    size_t length = json_string_length(node);
    for (size_t i = 0; i < COUNT_OF(special_numbers) && length > 0; i++) {
        const char *disguise = special_numbers[i].disguise;
        if (length + 2 == strlen(disguise) && memcmp(json_string_value(node), disguise + 1, length) == 0)
            return &special_numbers[i].number;
    }
    return NULL;
}

json_t *json_of_number(double number) {
    for (size_t i = 0; i < COUNT_OF(special_numbers); i++)
        if (isnan(number) ? isnan(special_numbers[i].number) : number == special_numbers[i].number)
            return json_stringn(special_numbers[i].disguise + 1, strlen(special_numbers[i].disguise) - 2);
    return number == trunc(number) && fabs(number) < 0x1p63 ? json_integer((json_int_t)number) : json_real(number);
}

// ---- Nested arrays to elements

// Each of these holds all the values of the one before it, or as nearly as any type can.
typedef enum element_kind {
    ELEMENT_NONE,
    ELEMENT_BOOL,
    ELEMENT_INT,
    ELEMENT_LONG,
    ELEMENT_REAL,
} element_kind;

static const gpuc_dtype element_types[] = {
    [ELEMENT_NONE] = GPUC_F32, [ELEMENT_BOOL] = GPUC_BOOL, [ELEMENT_INT] = GPUC_I32,
    [ELEMENT_LONG] = GPUC_I64, [ELEMENT_REAL] = GPUC_F32,
};

static element_kind kind_of(const json_t *node) {
    if (json_is_boolean(node))
        return ELEMENT_BOOL;
    if (json_is_integer(node))
        return json_integer_value(node) == (int32_t)json_integer_value(node) ? ELEMENT_INT : ELEMENT_LONG;
    return json_is_real(node) || special_number(node) ? ELEMENT_REAL : ELEMENT_NONE;
}

static int64_t integer_of(const json_t *node) {
    return json_is_boolean(node) ? json_is_true(node) : json_integer_value(node);
}

static double real_of(const json_t *node) {
    if (json_is_string(node))
        return *special_number(node);
    return json_is_real(node) ? json_real_value(node) : (double)integer_of(node);
}

// What a first walk over a document learns.
typedef struct survey {
    const char *origin;          // what messages call the document
    gpuc_shape shape;            // as the first element of each array has it
    size_t place[GPUC_MAX_RANK]; // the indexes that lead to the node being visited
    element_kind kind;
    size_t count;
} survey;

typedef struct place_string {
    char chars[16 + GPUC_MAX_RANK * 22];
} place_string;

static place_string place_text(const size_t *place, int depth) {
    place_string text;
    int length = snprintf(text.chars, sizeof text.chars, "%s", depth == 0 ? "the value" : "element ");
    for (int axis = 0; axis < depth; axis++)
        length += snprintf(text.chars + length, sizeof text.chars - (size_t)length, "[%zu]", place[axis]);
    return text;
}

static bool report_not_a_number(const survey *found, const json_t *node, int depth) {
    place_string place = place_text(found->place, depth);
    if (json_is_object(node))
        return report("%s: %s is a record, but kernels read flat numeric arrays; pass each field as its own array, as "
                      "in FILE:FIELD",
                      found->origin, place.chars);
    if (json_is_string(node))
        return report("%s: %s is the string \"%.40s\", not a number", found->origin, place.chars,
                      json_string_value(node));
    return report("%s: %s is null, not a number", found->origin, place.chars);
}

static bool report_ragged(const survey *found, const json_t *node, int depth) {
    static const size_t first[GPUC_MAX_RANK];
    char actual[48] = "is a number";
    char expected[48] = "is a number";
    if (json_is_array(node))
        snprintf(actual, sizeof actual, "has length %zu", json_array_size(node));
    if (depth < found->shape.rank)
        snprintf(expected, sizeof expected, "has length %lld", (long long)found->shape.sizes[depth]);
    return report("%s: the array is ragged: %s %s, but %s %s", found->origin, place_text(found->place, depth).chars,
                  actual, place_text(first, depth).chars, expected);
}

static bool survey_node(survey *found, const json_t *node, int depth) {
    if (!json_is_array(node)) {
        element_kind kind = kind_of(node);
        if (kind == ELEMENT_NONE)
            return report_not_a_number(found, node, depth);
        found->kind = kind > found->kind ? kind : found->kind;
        found->count++;
        return depth == found->shape.rank || report_ragged(found, node, depth);
    }
    if (depth == found->shape.rank || json_array_size(node) != (size_t)found->shape.sizes[depth])
        return report_ragged(found, node, depth);
    for (size_t i = 0; i < json_array_size(node); i++) {
        found->place[depth] = i;
        if (!survey_node(found, json_array_get(node, i), depth + 1))
            return false;
    }
    return true;
}

static bool survey_document(survey *found, const json_t *root) {
    for (const json_t *node = root; json_is_array(node); node = json_array_get(node, 0)) {
        if (found->shape.rank == GPUC_MAX_RANK)
            return report("%s: arrays nest deeper than the limit of %d", found->origin, GPUC_MAX_RANK);
        found->shape.sizes[found->shape.rank++] = (int64_t)json_array_size(node);
    }
    return survey_node(found, root, 0);
}

// Stores a node's numbers from *next on, and moves it past them.
static bool store_elements(survey *found, const json_t *node, int depth, gpuc_dtype dtype, char **next) {
    if (json_is_array(node)) {
        for (size_t i = 0; i < json_array_size(node); i++) {
            found->place[depth] = i;
            if (!store_elements(found, json_array_get(node, i), depth + 1, dtype, next))
                return false;
        }
        return true;
    }
    written_number number =
        kind_of(node) == ELEMENT_REAL ? number_from_real(real_of(node)) : number_from_integer(integer_of(node));
    if (!store_element(dtype, number, *next))
        return report("%s: %s, %.15g, does not fit the type %s that it is read as", found->origin,
                      place_text(found->place, depth).chars, number.real, gpuc_dtype_name(dtype));
    if (kind_of(node) == ELEMENT_REAL && (dtype == GPUC_I64 || dtype == GPUC_U64) && fabs(number.real) >= 0x1p53)
        return report(
            "%s: %s, %.15g, may have lost digits, as it or another number is not a plain signed 64-bit integer\n"
            "    hint: a .npy or .csv file keeps every digit",
            found->origin, place_text(found->place, depth).chars, number.real);
    *next += gpuc_dtype_size(dtype);
    return true;
}

static gpuc_value number_value(const json_t *node) {
    if (json_is_boolean(node))
        return gpuc_bool_value(json_is_true(node));
    return json_is_integer(node) ? gpuc_int_value(integer_of(node)) : gpuc_float_value(real_of(node));
}

bool json_is_numeric(const json_t *node) {
    return kind_of(node) != ELEMENT_NONE;
}

bool json_convert(recipient to, const json_t *root, const char *origin, bool is_column, gpuc_value *value) {
    survey found = {.origin = origin};
    if (!survey_document(&found, root))
        return false;
    if (!json_is_array(root)) {
        *value = number_value(root);
        return true;
    }
    bool is_as_written = to.declared == GPUC_DTYPE_AUTO && !is_column;
    gpuc_dtype dtype = is_as_written ? element_types[found.kind] : column_type(to.declared);
    char *elements = allocate(found.count, gpuc_dtype_size(dtype));
    bool converted = elements && store_elements(&found, root, 0, dtype, &(char *){elements}) &&
                     give_tensor(gpuc_from_host(to.gpu, dtype, found.shape, elements), value);
    free(elements);
    return converted;
}

// ---- Text to a document

static void report_invalid(const char *origin, size_t lines_before, const json_error_t *error) {
    report("%s: invalid JSON at line %zu, column %d: %s\n"
           "    hint: write a number as -3 or 0.5, and an array as [1, 2, 3], in quotes on a command line",
           origin, lines_before + (size_t)error->line, error->column, error->text);
}

static json_t *parse_value(const char *text, size_t size, json_error_t *error) {
    size_t flags = JSON_DECODE_ANY | JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL;
    json_t *root = json_loadb(text, size, flags, error);
    // A whole number beyond 64 bits is still a number, and JavaScript writes floats up to 1e21 that way.
    if (!root && json_error_code(error) == json_error_numeric_overflow)
        root = json_loadb(text, size, flags | JSON_DECODE_INT_AS_REAL, error);
    return root;
}

// JSON Lines, as the array of its values.
static json_t *parse_lines(const char *text, const char *origin) {
    json_t *values = json_array();
    for (size_t line = 0; *text; line++) {
        size_t length = strcspn(text, "\r\n");
        json_error_t error = {.text = "out of memory"};
        if (strspn(text, " \t") < length && json_array_append_new(values, parse_value(text, length, &error)) != 0) {
            report_invalid(origin, line, &error);
            json_decref(values);
            return NULL;
        }
        text += length + (text[length] == '\r' && text[length + 1] == '\n' ? 2 : text[length] != '\0');
    }
    return values;
}

static bool begins_with_whole_line(const char *text) {
    text += strspn(text, " \t\r\n");
    json_t *first = parse_value(text, strcspn(text, "\r\n"), &(json_error_t){0});
    json_decref(first);
    return first != NULL;
}

json_t *json_read(char *text, const char *origin, bool is_lines) {
    if (text[strspn(text, " \t\r\n")] == '\0') {
        report("%s is empty", origin);
        return NULL;
    }
    disguise_special_numbers(text);
    json_error_t error;
    json_t *root = parse_value(text, strlen(text), &error);
    // A single line of JSON Lines is a list of one, unless it is the whole list.
    bool is_lone_line = is_lines && root && !json_is_array(root);
    if ((!root || is_lone_line) && begins_with_whole_line(text)) {
        json_decref(root);
        return parse_lines(text, origin);
    }
    if (!root)
        report_invalid(origin, 0, &error);
    return root;
}

bool json_read_literal(recipient to, const char *literal, gpuc_value *value) {
    char origin[sizeof(quotation) + sizeof "argument "];
    snprintf(origin, sizeof origin, "argument %s", quoted(span_of(literal)).chars);
    size_t size = strlen(literal) + 1;
    char *text = allocate(size, 1);
    json_t *root = text ? json_read(memcpy(text, literal, size), origin, false) : NULL;
    bool loaded = root && json_convert(to, root, origin, false, value);
    json_decref(root);
    free(text);
    return loaded;
}
