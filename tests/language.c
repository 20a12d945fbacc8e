// Runs the cases in tests/language/*.gpuc, which carry their own expectations. A case is a kernel's source under a
// title:
//
//     //= Doubles each element
//     float twice(float x) { return 2 * x; }
//     //! call i32[1, 2, 3]
//     //! gives f32[2, 4, 6]
//
// call      Arguments, and settings for this call alone. It runs scheduled, and also unscheduled if there is a loop.
//               3  2.5  true              numbers
//               u8[[1, 2], [3, 4]]        a tensor; its elements may be nan and inf
//               f32(2, 3)                 a tensor of this shape that counts up from 0
//               f32(6)@(3, 2)(1, 3)0      a view of one: its shape, strides and offset
//               name=3  .name=3           an argument by name, and a constant
//               --shape=(2, 3)  --result=f16  --check
// gives     The result's type, shape and elements. `f32 3` has rank 0. Floats may be off by a few ulps.
// fails     The name of the status that the call or its read ends in.
// says      Part of the failure's message, or of the warnings if nothing failed.
//
// A comment such as `// ^ error: message` expects that diagnostic on the line above, at the caret's column. Any other
// diagnostic fails the case. Lines count from the one after the title.
#include "support/dtype.h"
#include "support/text.h"
#include "tests/harness.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_VALUES = 16,
    MAX_LISTED = 1024
};

typedef struct test_case {
    const char *path, *source;
    int line; // of the directive at hand
    gpuc_kernel *kernel;
    gpuc_tensor *results[2];
    int result_count;
    gpuc_status status;
    const char *message;
    bool is_failure_expected, lacks_type;
} test_case;

#define EXPECT(self, condition, ...) check_that((condition), (self)->path, (self)->line, __VA_ARGS__)

// ---- Reading values

static bool take(const char **next, const char *word) {
    *next += strspn(*next, " ");
    if (strncmp(*next, word, strlen(word)) != 0)
        return false;
    *next += strlen(word);
    return true;
}

static const char *take_name(const char **next) {
    const char *start = *next + strspn(*next, " ");
    for (*next = start; isalnum((unsigned char)**next) || **next == '_';)
        ++*next;
    return test_format("%.*s", (int)(*next - start), start);
}

static scalar take_number(const char **next, gpuc_dtype dtype) {
    char *end;
    scalar number;
    if (dtype_is_float(dtype))
        number = scalar_convert((scalar){.real = strtod(*next, &end)}, GPUC_F64, dtype);
    else
        number.bits = strtoull(*next, &end, 0);
    CHECK_THAT(end != *next, "expected a number at '%s'", *next);
    *next = end != *next ? end : "";
    return number;
}

static gpuc_shape take_shape(const char **next) {
    gpuc_shape shape = {0};
    take(next, "(");
    for (; !take(next, ")") && shape.rank < GPUC_MAX_RANK; take(next, ","))
        shape.sizes[shape.rank++] = take_number(next, GPUC_I64).integer;
    return shape;
}

typedef struct listing {
    gpuc_dtype dtype;
    gpuc_shape shape;
    scalar *elements;
    size_t count;
} listing;

static void take_elements(const char **next, listing *list, int axis) {
    if (!take(next, "[")) {
        list->elements[list->count++ % MAX_LISTED] = take_number(next, list->dtype);
        return;
    }
    list->shape.rank = axis < list->shape.rank ? list->shape.rank : axis + 1;
    for (list->shape.sizes[axis] = 0; **next && !take(next, "]"); take(next, ",")) {
        take_elements(next, list, axis + 1);
        list->shape.sizes[axis]++;
    }
}

static listing take_listing(const char **next) {
    listing list = {.dtype = gpuc_dtype_from_name(take_name(next))};
    if (**next != '(') {
        list.elements = test_memory(MAX_LISTED, sizeof(scalar));
        take_elements(next, &list, 0);
        return list;
    }
    list.shape = take_shape(next);
    list.count = 1;
    for (int axis = 0; axis < list.shape.rank; axis++)
        list.count *= (size_t)list.shape.sizes[axis];
    list.elements = test_memory(list.count + 1, sizeof(scalar));
    for (size_t i = 0; i < list.count; i++)
        list.elements[i] = scalar_convert((scalar){.bits = i}, GPUC_U64, list.dtype);
    return list;
}

static gpuc_tensor *take_tensor(const char **next) {
    listing list = take_listing(next);
    size_t size = gpuc_dtype_size(list.dtype);
    char *bytes = test_memory(list.count + 1, sizeof(uint64_t));
    for (size_t i = 0; i < list.count; i++) {
        uint64_t bits = scalar_encode(list.elements[i], list.dtype);
        memcpy(bytes + i * size, &bits, size);
    }
    gpuc_tensor *tensor = gpuc_from_host(gpu, list.dtype, list.shape, bytes);
    if (!take(next, "@"))
        return tensor;
    gpuc_shape shape = take_shape(next);
    gpuc_shape strides = take_shape(next);
    return gpuc_view(tensor, shape, strides.sizes, take_number(next, GPUC_I64).integer);
}

static gpuc_value take_value(const char **next) {
    const char *ahead = *next;
    const char *name = take_name(&ahead);
    if (take(&ahead, "=")) {
        *next = ahead;
        return gpuc_named_value(name, take_value(next));
    }
    if (gpuc_dtype_from_name(name))
        return gpuc_tensor_value(take_tensor(next));
    if (take(next, "true") || take(next, "false"))
        return gpuc_bool_value(*name == 't');
    bool is_whole = strspn(*next, "-0123456789") == strcspn(*next, " ");
    return is_whole ? gpuc_int_value(take_number(next, GPUC_I64).integer)
                    : gpuc_float_value(take_number(next, GPUC_F64).real);
}

// ---- Directives

static void check_outcome_was_expected(test_case *self) {
    if (!self->lacks_type)
        EXPECT(self, self->status == GPUC_OK || self->is_failure_expected, "this failed: %s", self->message);
    self->is_failure_expected = false;
}

static void note_outcome(test_case *self, gpuc_status status) {
    self->status = status;
    self->lacks_type = skipped_for_a_type(status, test_format("%s:%d", self->path, self->line));
    self->message = test_format("%s", status ? gpuc_last_error()->message : gpuc_kernel_warnings(self->kernel));
}

static void call(test_case *self, const char *next) {
    gpuc_value arguments[MAX_VALUES], constants[MAX_VALUES];
    gpuc_shape shape;
    gpuc_call_options options = {.size = sizeof options, .constants = constants};
    size_t count = 0;
    bool checks = false;
    while (*next && count + options.constant_count < MAX_VALUES) {
        if (take(&next, "--check")) {
            checks = true;
        } else if (take(&next, "--result=")) {
            options.result_type = gpuc_dtype_from_name(take_name(&next));
        } else if (take(&next, "--shape=")) {
            shape = take_shape(&next);
            options.shape = &shape;
        } else if (take(&next, ".")) {
            constants[options.constant_count++] = take_value(&next);
        } else {
            arguments[count++] = take_value(&next);
        }
    }
    check_outcome_was_expected(self);
    gpuc_set_checks(self->kernel, checks);
    bool loops = strstr(self->source, "for (") || strstr(self->source, "while (") || strstr(self->source, "sum(");
    self->result_count = loops ? 2 : 1;
    for (int i = 0; i < self->result_count; i++) {
        gpuc_set_schedule(self->kernel, i == 0 ? "auto" : "none");
        self->results[i] = gpuc_invoke(self->kernel, arguments, count, &options);
        gpuc_status status = self->results[i] ? gpuc_sync(gpu) : gpuc_last_error()->code;
        if (i == 0)
            note_outcome(self, status);
        EXPECT(self, status == self->status, "unscheduled, the status is '%s'", gpuc_status_name(status));
    }
}

static bool matches(scalar actual, scalar expected, gpuc_dtype dtype) {
    if (!dtype_is_float(dtype))
        return actual.bits == expected.bits;
    if (!isfinite(expected.real))
        return isnan(expected.real) ? isnan(actual.real) : actual.real == expected.real;
    return fabs(actual.real - expected.real) <= (dtype == GPUC_F64 ? 1e-15 : 5e-7) * fabs(expected.real);
}

static const char *number_text(scalar number, gpuc_dtype dtype) {
    return dtype_is_float(dtype) ? test_format("%.17g", number.real) : test_format("%lld", (long long)number.integer);
}

static void compare(test_case *self, gpuc_tensor *result, const listing *expected, const char *schedule) {
    gpuc_dtype dtype = gpuc_tensor_dtype(result);
    const char *found = test_format("%s%s", gpuc_dtype_name(dtype), shape_text(gpuc_tensor_shape(result)).chars);
    const char *wanted = test_format("%s%s", gpuc_dtype_name(expected->dtype), shape_text(expected->shape).chars);
    if (!EXPECT(self, strcmp(found, wanted) == 0, "%s, the result is %s, not %s", schedule, found, wanted))
        return;
    scalar *actual = test_memory(expected->count + 1, sizeof(scalar));
    gpuc_dtype widest = dtype_is_float(dtype) ? GPUC_F64 : dtype_is_signed(dtype) ? GPUC_I64 : GPUC_U64;
    CHECK_OK(gpuc_read(result, widest, actual, expected->count));
    for (size_t i = 0; i < expected->count; i++)
        if (!matches(actual[i], expected->elements[i], dtype))
            EXPECT(self, false, "%s, element %zu is %s, not %s", schedule, i, number_text(actual[i], dtype),
                   number_text(expected->elements[i], dtype));
}

static void follow(test_case *self, const char *next) {
    if (take(&next, "call")) {
        call(self, next);
    } else if (self->lacks_type) {
        return;
    } else if (take(&next, "gives")) {
        listing expected = take_listing(&next);
        for (int i = 0; self->status == GPUC_OK && i < self->result_count; i++)
            compare(self, self->results[i], &expected, i == 0 ? "scheduled" : "unscheduled");
        EXPECT(self, self->result_count > 0, "there was no call");
    } else if (take(&next, "fails ")) {
        self->is_failure_expected = true;
        const char *status = gpuc_status_name(self->status);
        EXPECT(self, strcmp(status, next) == 0, "the status is '%s': %s", status, self->message);
    } else {
        EXPECT(self, take(&next, "says ") && strstr(self->message, next), "the message is: %s", self->message);
    }
}

// ---- Cases

// Returns whether the line expects a diagnostic.
static bool check_marker(test_case *self, const char *line, int marked_line) {
    const char *next = line;
    if (!take(&next, "//") || !take(&next, "^ "))
        return false;
    const char *wanted = test_format("case:%d:%d: %s", marked_line, (int)(next - line) - 1, next);
    EXPECT(self, strstr(self->message, wanted) != NULL, "'%s' is not in: %s", wanted, self->message);
    self->is_failure_expected |= self->status == GPUC_ERROR_COMPILE && take(&next, "error");
    return true;
}

static void run_case(const char *path, int title_line, const char *source) {
    test_case self = {.path = path, .source = source, .line = title_line};
    gpuc_scope scope = gpuc_scope_begin(gpu);
    self.kernel =
        gpuc_create_kernel_with(gpu, source, &(gpuc_kernel_options){sizeof(gpuc_kernel_options), .file = "case"});
    note_outcome(&self, self.kernel ? GPUC_OK : gpuc_last_error()->code);
    const char *diagnostics = self.message;
    int markers = 0, directives = 0, marked_line = 0;
    for (const char *next = source; *next; next += strcspn(next, "\n"), next += *next != '\0') {
        const char *line = test_format("%.*s", (int)strcspn(next, "\n"), next);
        self.line++;
        if (check_marker(&self, line, marked_line)) {
            markers++;
        } else if (take(&line, "//!")) {
            follow(&self, line);
            directives++;
        } else {
            marked_line = self.line - title_line;
        }
    }
    self.line = title_line;
    check_outcome_was_expected(&self);
    int found = occurrences(test_format("\n%s", diagnostics), "\ncase:");
    EXPECT(&self, found == markers, "%d diagnostics are marked, but there are %d: %s", markers, found, diagnostics);
    EXPECT(&self, markers + directives > 0, "this case expects nothing");
    gpuc_destroy_kernel(self.kernel);
    gpuc_scope_end(scope);
}

static void run_file(const char *path) {
    const char *start = test_format("\n%s", contents_of(path).bytes);
    CHECK_THAT(strstr(start, "\n//="), "%s has no cases", path);
    for (const char *title = strstr(start, "\n//="), *end; title; title = end) {
        const char *source = title + 1 + strcspn(title + 1, "\n");
        end = strstr(source, "\n//=");
        int line = occurrences(start, "\n") - occurrences(source, "\n");
        run_case(path, line, test_format("%.*s", end ? (int)(end - source) : (int)strlen(source), source + 1));
    }
}

TEST(cases_meet_their_expectations) {
    file_list files = files_matching("tests/language/*.gpuc");
    CHECK(files.count > 0);
    for (size_t i = 0; i < files.count; i++)
        run_file(files.paths[i]);
}
