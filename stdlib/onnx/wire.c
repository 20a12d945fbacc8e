// protobuf-c recurses without a limit, copies every string of bytes, and does not say why it fails. So a message is
// first screened: copied field by field with its depth checked, without the fields that the schema lacks, and with the
// address of each tensor's raw elements in place of them.
#include "stdlib/onnx/wire.h"

#include "support/memory.h"
#include "support/reader.h"

#include <string.h>

enum {
    MAX_MESSAGE_DEPTH = 100, // as in Google's readers; a subgraph takes three
    LENGTH_BYTES = 5,        // a length is written before it is known, as a varint of this fixed size
};

typedef enum wire_type {
    WIRE_VARINT = 0,
    WIRE_FIXED_64 = 1,
    WIRE_DELIMITED = 2,
    WIRE_FIXED_32 = 5,
} wire_type;

typedef struct screen {
    const unsigned char *start;
    text kept;
} screen;

typedef struct field {
    uint64_t number;
    unsigned type;
    file_piece whole, tag, contents;
} field;

static uint64_t take_varint(reader *input) {
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint64_t byte = reader_unsigned(input, 1);
        number |= (byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    *input = (reader){.failed = true};
    return 0;
}

static bool refuse_field(const screen *work, const void *place, const char *what) {
    fail(GPUC_ERROR_FILE_FORMAT, "it is damaged, or is not in ONNX's format: the field at byte %td %s",
         (const unsigned char *)place - work->start, what);
    return false;
}

static bool take_field(const screen *work, reader *input, field *taken) {
    const unsigned char *start = input->next;
    size_t left = input->left;
    uint64_t tag = take_varint(input);
    *taken = (field){.number = tag >> 3, .type = tag & 7, .tag = {start, left - input->left}};
    uint64_t size = taken->type == WIRE_FIXED_64 ? 8 : taken->type == WIRE_FIXED_32 ? 4 : 0;
    if (taken->type == WIRE_VARINT)
        take_varint(input);
    else if (taken->type == WIRE_DELIMITED)
        size = take_varint(input);
    else if (size == 0)
        return refuse_field(work, start, "is of no known kind");
    if (!input->failed && (taken->number == 0 || tag > UINT32_MAX))
        return refuse_field(work, start, "has no valid number");
    if (input->failed || size > input->left) {
        fail(GPUC_ERROR_FILE_FORMAT,
             "it is truncated, or is not in ONNX's format: the field at byte %td is longer than the %zu bytes left",
             start - work->start, left);
        return false;
    }
    taken->contents = (file_piece){reader_take(input, size, 1), size};
    taken->whole = (file_piece){start, left - input->left};
    return true;
}

// Returns where the field's contents will begin.
static size_t begin_field(screen *work, const field *given) {
    text_append(&work->kept, given->tag.bytes, given->tag.size);
    text_append(&work->kept, (char[LENGTH_BYTES]){0}, LENGTH_BYTES);
    return work->kept.length;
}

static bool end_field(screen *work, size_t begun) {
    if (work->kept.failed)
        return false;
    size_t length = work->kept.length - begun;
    if (length > INT32_MAX) {
        fail(GPUC_ERROR_FILE_FORMAT, "it has a message of over 2 GiB, which ONNX's format does not allow");
        return false;
    }
    unsigned char *digits = (unsigned char *)work->kept.data + begun - LENGTH_BYTES;
    for (int i = 0; i < LENGTH_BYTES; i++)
        digits[i] = (length >> 7 * i & 0x7f) | (i + 1 < LENGTH_BYTES ? 0x80 : 0);
    return true;
}

static bool screen_message(screen *work, const ProtobufCMessageDescriptor *type, file_piece message, int depth) {
    if (depth > MAX_MESSAGE_DEPTH) {
        fail(GPUC_ERROR_FILE_FORMAT, "it is nested too deeply: its messages pass %d levels", MAX_MESSAGE_DEPTH);
        return false;
    }
    uint64_t seen = 0;
    for (reader input = reader_over(message.bytes, message.size); input.left > 0;) {
        field next;
        if (!take_field(work, &input, &next))
            return false;
        const ProtobufCFieldDescriptor *known = protobuf_c_message_descriptor_get_field(type, (unsigned)next.number);
        if (!known)
            continue;
        if (known->type != PROTOBUF_C_TYPE_MESSAGE && known->type != PROTOBUF_C_TYPE_BYTES) {
            text_append(&work->kept, next.whole.bytes, next.whole.size);
            continue;
        }
        // protobuf-c would merge a message that comes again, in quadratic time. No exporter writes one.
        uint64_t bit = UINT64_C(1) << (known - type->fields);
        if (next.type != WIRE_DELIMITED || (known->label != PROTOBUF_C_LABEL_REPEATED && (seen & bit)))
            return refuse_field(work, next.whole.bytes, "does not belong there");
        seen |= bit;
        size_t begun = begin_field(work, &next);
        if (known->type == PROTOBUF_C_TYPE_BYTES)
            text_append(&work->kept, &next.contents, sizeof next.contents);
        else if (!screen_message(work, known->descriptor, next.contents, depth + 1))
            return false;
        if (!end_field(work, begun))
            return false;
    }
    return !work->kept.failed;
}

file_piece wire_raw_bytes(const Wire__Tensor *tensor) {
    file_piece raw = {0};
    if (tensor->has_raw)
        memcpy(&raw, tensor->raw.data, sizeof raw);
    return raw;
}

bool wire_check_download(const void *bytes, size_t size) {
    static const struct {
        const char *start, *what;
    } impostors[] = {
        {"version https://git-lfs",
         "a Git LFS pointer, not the file that it points to; fetch that with `git lfs pull`"},
        {"<!DOCTYPE", "a web page, as a failed download leaves"},
        {"<!doctype", "a web page, as a failed download leaves"},
        {"<html", "a web page, as a failed download leaves"},
        {"PK\3\4", "a zip archive, such as a PyTorch checkpoint"},
    };
    for (size_t i = 0; i < COUNT_OF(impostors); i++) {
        reader input = reader_over(bytes, size);
        if (reader_accept(&input, impostors[i].start)) {
            fail(GPUC_ERROR_FILE_FORMAT, "it is %s", impostors[i].what);
            return false;
        }
    }
    return true;
}

typedef struct unpacking {
    arena *pool;
    bool ran_out;
} unpacking;

static void *allocate_in_pool(void *state, size_t size) {
    unpacking *work = state;
    void *memory = arena_allocate(work->pool, size, 1);
    work->ran_out |= !memory;
    return memory;
}

static void leave_in_pool(void *state, void *memory) {
    (void)state;
    (void)memory;
}

void *wire_unpack(const ProtobufCMessageDescriptor *type, const void *bytes, size_t size, arena *pool) {
    if (size == 0) {
        fail(GPUC_ERROR_FILE_FORMAT, "it is empty");
        return NULL;
    }
    screen work = {.start = bytes};
    void *message = NULL;
    if (wire_check_download(bytes, size) && screen_message(&work, type, (file_piece){bytes, size}, 1)) {
        unpacking state = {.pool = pool};
        ProtobufCAllocator allocator = {allocate_in_pool, leave_in_pool, &state};
        message = protobuf_c_message_unpack(type, &allocator, work.kept.length, (const uint8_t *)work.kept.data);
        if (!message && !state.ran_out)
            fail(GPUC_ERROR_FILE_FORMAT, "it is damaged, or is not in ONNX's format: a field has the wrong kind");
    }
    text_free(&work.kept);
    return message;
}
