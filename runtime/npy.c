// NumPy's .npy format: a magic string, a version, the header's length, a header, and then the elements. The header is a
// Python dictionary such as {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }.
#include "runtime/tensor_file.h"
#include "support/dtype.h"
#include "support/file.h"
#include "support/memory.h"
#include "support/reader.h"

#include <ctype.h>
#include <string.h>

static const char magic[] = "\x93NUMPY";

enum {
    DATA_ALIGNMENT = 64, // NumPy pads the header to this, so that the elements can be mapped
    PREFIX_SIZE = 10,    // the magic string, the version and the length, in version 1
};

typedef struct npy_header {
    gpuc_dtype dtype;
    gpuc_shape shape;
    bool fortran_order; // the first axis varies fastest
    bool swapped;       // the byte order is not this machine's
} npy_header;

static char host_byte_order(void) {
    return *(const char *)&(const uint16_t){1} ? '<' : '>';
}

// ---- The header. These functions leave the file's name out of their messages.

static gpuc_status fail_malformed(void) {
    return fail(GPUC_ERROR_FILE_FORMAT, "the header is malformed; it must give 'descr', 'fortran_order' and 'shape'");
}

static void skip_spaces(reader *input) {
    while (reader_accept(input, " ") || reader_accept(input, "\t") || reader_accept(input, "\r") ||
           reader_accept(input, "\n"))
        continue;
}

static bool accept_token(reader *input, const char *token) {
    skip_spaces(input);
    return reader_accept(input, token);
}

typedef struct short_string {
    char chars[32];
} short_string;

// A quoted string of printable ASCII, which is safe to show in a message.
static bool parse_string(reader *input, short_string *string) {
    *string = (short_string){0};
    skip_spaces(input);
    uint64_t quote = reader_unsigned(input, 1);
    for (size_t length = 0; (quote == '\'' || quote == '"') && length < sizeof string->chars; length++) {
        uint64_t byte = reader_unsigned(input, 1);
        if (byte == quote)
            return true;
        if (byte < ' ' || byte > '~')
            break;
        string->chars[length] = (char)byte;
    }
    return false;
}

static const char *what_type_holds(char kind) {
    static const struct {
        char kind;
        const char *contents;
    } kinds[] = {
        {'O', "pickled Python objects"},
        {'U', "strings"},
        {'S', "strings"},
        {'c', "complex numbers"},
        {'M', "dates"},
        {'m', "time spans"},
        {'V', "raw bytes"},
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i].kind == kind)
            return kinds[i].contents;
    return "elements of a type that gpuc does not have";
}

// descr: a string such as '<f4', or a list of fields
static gpuc_status parse_type(reader *input, npy_header *header) {
    if (accept_token(input, "["))
        return fail(GPUC_ERROR_UNSUPPORTED, "it holds a structured array; save each field as its own array");
    short_string type;
    if (!parse_string(input, &type) || type.chars[0] == '\0')
        return fail_malformed();
    const char *code = strchr("<>|=", type.chars[0]) ? type.chars + 1 : type.chars;
    header->swapped = strchr("<>", type.chars[0]) && type.chars[0] != host_byte_order();
    for (int dtype = GPUC_F32; dtype < DTYPE_COUNT; dtype++) {
        if (dtypes[dtype].npy && strcmp(code, dtypes[dtype].npy) == 0) {
            header->dtype = (gpuc_dtype)dtype;
            return GPUC_OK;
        }
    }
    return fail(GPUC_ERROR_UNSUPPORTED, "it holds %s ('%s'); save it as floats, integers or booleans",
                what_type_holds(*code), type.chars);
}

// fortran_order: True | False
static gpuc_status parse_order(reader *input, npy_header *header) {
    header->fortran_order = accept_token(input, "True");
    return header->fortran_order || accept_token(input, "False") ? GPUC_OK : fail_malformed();
}

// Python 2 wrote an L after a long integer.
static gpuc_status parse_size(reader *input, int64_t *size) {
    skip_spaces(input);
    if (!isdigit(reader_peek(input)))
        return fail_malformed();
    for (*size = 0; isdigit(reader_peek(input));) {
        int digit = (int)reader_unsigned(input, 1) - '0';
        if (*size > (INT64_MAX - digit) / 10)
            return fail(GPUC_ERROR_FILE_FORMAT, "the shape has a size too large for 64 bits");
        *size = *size * 10 + digit;
    }
    reader_accept(input, "L");
    return GPUC_OK;
}

// shape: "(" size, ... ")"
static gpuc_status parse_shape(reader *input, npy_header *header) {
    gpuc_shape *shape = &header->shape;
    shape->rank = 0;
    if (!accept_token(input, "("))
        return fail_malformed();
    for (bool more = true; !accept_token(input, ")"); more = accept_token(input, ",")) {
        int64_t size = 0;
        gpuc_status status = more ? parse_size(input, &size) : fail_malformed();
        if (status != GPUC_OK)
            return status;
        if (shape->rank == GPUC_MAX_RANK)
            return fail(GPUC_ERROR_UNSUPPORTED, "the shape has more axes than the limit of %d", GPUC_MAX_RANK);
        shape->sizes[shape->rank++] = size;
    }
    return GPUC_OK;
}

static const struct {
    const char *key;
    gpuc_status (*parse)(reader *input, npy_header *header);
} entries[] = {{"descr", parse_type}, {"fortran_order", parse_order}, {"shape", parse_shape}};

// entry: string ":" value. It marks its row of `entries` in `seen`.
static gpuc_status parse_entry(reader *input, npy_header *header, unsigned *seen) {
    short_string key;
    if (!parse_string(input, &key) || !accept_token(input, ":"))
        return fail_malformed();
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (strcmp(key.chars, entries[i].key) == 0) {
            *seen |= 1U << i;
            return entries[i].parse(input, header);
        }
    }
    return fail_malformed();
}

// dictionary: "{" entry, ... "}"
static gpuc_status parse_dictionary(reader input, npy_header *header) {
    if (!accept_token(&input, "{"))
        return fail_malformed();
    unsigned seen = 0;
    for (bool more = true; !accept_token(&input, "}"); more = accept_token(&input, ",")) {
        gpuc_status status = more ? parse_entry(&input, header, &seen) : fail_malformed();
        if (status != GPUC_OK)
            return status;
    }
    skip_spaces(&input);
    return input.left == 0 && seen == (1U << COUNT_OF(entries)) - 1 ? GPUC_OK : fail_malformed();
}

// Versions 2 and 3 have a longer length field. Version 3's header is UTF-8, which only the names of fields need.
static gpuc_status parse_header(reader *input, npy_header *header) {
    if (input->left == 0)
        return fail(GPUC_ERROR_FILE_FORMAT, "the file is empty");
    if (reader_accept(input, "PK\3\4"))
        return fail(GPUC_ERROR_FILE_FORMAT, "it is a zip archive, as .npz files are; unzip it to get the .npy files");
    if (!reader_accept(input, magic))
        return fail(GPUC_ERROR_FILE_FORMAT, "it is not a .npy file, as it does not begin with \\x93NUMPY");
    int major = (int)reader_unsigned(input, 1);
    int minor = (int)reader_unsigned(input, 1);
    if (!input->failed && (major < 1 || major > 3 || minor != 0))
        return fail(GPUC_ERROR_UNSUPPORTED, "it has format version %d.%d, and gpuc reads 1.0 to 3.0", major, minor);
    size_t length = reader_unsigned(input, major == 1 ? 2 : 4);
    const void *dictionary = reader_take(input, length, 1);
    if (input->failed)
        return fail(GPUC_ERROR_FILE_FORMAT, "the file is truncated: it ends inside the header");
    return parse_dictionary(reader_over(dictionary, length), header);
}

// ---- Loading

// As in NumPy, an empty array's other sizes must not overflow either, so that its strides are in range.
static gpuc_status check_data_size(const npy_header *header, size_t available) {
    int64_t needed = dtypes[header->dtype].size;
    bool empty = false;
    for (int axis = 0; axis < header->shape.rank; axis++) {
        if (header->shape.sizes[axis] == 0)
            empty = true;
        else if (__builtin_mul_overflow(needed, header->shape.sizes[axis], &needed))
            return fail(GPUC_ERROR_FILE_FORMAT, "the shape %s is too large for 64 bits",
                        shape_text(header->shape).chars);
    }
    needed = empty ? 0 : needed;
    if ((uint64_t)needed == available)
        return GPUC_OK;
    return fail(GPUC_ERROR_FILE_FORMAT, "the file is %s: %s %s takes %lld bytes, and %zu follow the header",
                (uint64_t)needed > available ? "truncated" : "longer than its array", dtypes[header->dtype].name,
                shape_text(header->shape).chars, (long long)needed, available);
}

static void swap_bytes(unsigned char *data, size_t size, size_t element_size) {
    for (unsigned char *element = data; element < data + size; element += element_size) {
        for (size_t low = 0, high = element_size - 1; low < high; low++, high--) {
            unsigned char byte = element[low];
            element[low] = element[high];
            element[high] = byte;
        }
    }
}

// Fortran order needs no copy: it is a view whose strides grow from the first axis.
static gpuc_tensor *view_in_fortran_order(gpuc_tensor *stored, gpuc_shape shape) {
    int64_t strides[GPUC_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++)
        strides[axis] = axis == 0 ? 1 : strides[axis - 1] * shape.sizes[axis - 1];
    gpuc_tensor *view = gpuc_view(stored, shape, strides, 0);
    gpuc_release(stored);
    return view;
}

// Changes the bytes in place where they are not yet as a tensor holds them.
static gpuc_tensor *load_bytes(gpuc_context *context, unsigned char *bytes, size_t size) {
    reader input = reader_over(bytes, size);
    npy_header header = {0};
    if (parse_header(&input, &header) != GPUC_OK || check_data_size(&header, input.left) != GPUC_OK)
        return NULL;
    unsigned char *data = bytes + size - input.left;
    if (header.swapped)
        swap_bytes(data, input.left, gpuc_dtype_size(header.dtype));
    for (size_t i = 0; header.dtype == GPUC_BOOL && i < input.left; i++)
        data[i] = data[i] != 0;
    gpuc_tensor *tensor = gpuc_from_host(context, header.dtype, header.shape, data);
    return header.fortran_order ? view_in_fortran_order(tensor, header.shape) : tensor;
}

gpuc_tensor *gpuc_load_npy(gpuc_context *context, const char *path) {
    return load_tensor_file("gpuc_load_npy", context, path, load_bytes);
}

// ---- Saving

// Writes version 1.0, whose 16-bit length is ample for eight axes.
static void format_header(gpuc_dtype dtype, gpuc_shape shape, text *header) {
    text_add(header, magic);
    text_append(header, "\1\0\0\0", 4);
    text_format(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                dtypes[dtype].size == 1 ? '|' : host_byte_order(), dtypes[dtype].npy);
    for (int axis = 0; axis < shape.rank; axis++)
        text_format(header, "%s%lld", axis > 0 ? ", " : "", (long long)shape.sizes[axis]);
    text_add(header, shape.rank == 1 ? ",), }" : "), }");
    text_format(header, "%*s\n", (int)(DATA_ALIGNMENT - 1 - header->length % DATA_ALIGNMENT), "");
    if (header->failed)
        return;
    header->data[PREFIX_SIZE - 2] = (char)((header->length - PREFIX_SIZE) & 0xFF);
    header->data[PREFIX_SIZE - 1] = (char)((header->length - PREFIX_SIZE) >> 8);
}

gpuc_status gpuc_save_npy(gpuc_tensor *tensor, const char *path) {
    gpuc_status status = check_tensor_to_save("gpuc_save_npy", tensor, path);
    if (status != GPUC_OK)
        return status;
    // NumPy has no bfloat16, and float32 holds every one exactly.
    gpuc_dtype dtype = gpuc_tensor_dtype(tensor) == GPUC_BF16 ? GPUC_F32 : gpuc_tensor_dtype(tensor);
    size_t count = gpuc_tensor_count(tensor);
    text header = {0};
    format_header(dtype, gpuc_tensor_shape(tensor), &header);
    void *data = header.failed ? NULL : memory_allocate(count, gpuc_dtype_size(dtype));
    status = data ? gpuc_read(tensor, dtype, data, count) : GPUC_ERROR_OUT_OF_MEMORY;
    if (status == GPUC_OK) {
        file_piece pieces[] = {{header.data, header.length}, {data, count * gpuc_dtype_size(dtype)}};
        status = file_replace(path, pieces, COUNT_OF(pieces), FILE_FOR_USER);
    }
    memory_free(data);
    text_free(&header);
    return status;
}
