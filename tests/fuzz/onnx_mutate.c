// Changes a model by its schema, so that nearly every input gets past the protobuf reader.
#include "tests/fuzz/onnx.h"

#include "support/arena.h"
#include "support/reader.h"

#include <math.h>
#include <onnx.pb-c.h>
#include <stdio.h>

enum {
    FIXED_64 = 1,
    DELIMITED = 2,
    FIXED_32 = 5,
};

// ---- What onnx_writer.c needs of the tests' harness

static arena pieces;

void *test_memory(size_t count, size_t size) {
    return arena_allocate(&pieces, count + 1, size);
}

const char *test_format(const char *format, ...) {
    enum {
        CAPACITY = 256
    };
    char *string = test_memory(CAPACITY, 1);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(string, CAPACITY, format, arguments);
    va_end(arguments);
    return string;
}

void forget_pieces(void) {
    arena_free(&pieces);
    pieces = (arena){0};
}

// ---- Fields

static uint64_t take_varint(reader *input) {
    uint64_t number = 0, byte = 0x80;
    for (int shift = 0; shift < 64 && byte >= 0x80; shift += 7) {
        byte = reader_unsigned(input, 1);
        number |= (byte & 0x7F) << shift;
    }
    return number;
}

field random_field(mutation *how, piece message, int number) {
    field chosen = {.before = message};
    reader input = reader_over(message.bytes, message.size);
    for (size_t seen = 0; input.left > 0;) {
        size_t start = message.size - input.left;
        uint64_t tag = take_varint(&input), type = tag & 7;
        uint64_t size = type == FIXED_64 ? 8 : type == FIXED_32 ? 4 : take_varint(&input) * (type == DELIMITED);
        const char *contents = reader_take(&input, size, 1);
        if (contents && (!number || (int)(tag >> 3) == number) && random_below(how, ++seen) == 0)
            chosen = (field){.number = (int)(tag >> 3),
                             .before = {message.bytes, start},
                             .whole = {message.bytes + start, message.size - input.left - start},
                             .contents = {contents, size},
                             .after = {contents + size, input.left}};
    }
    return chosen;
}

// ---- Changes

static piece changed_message(mutation *how, const ProtobufCMessageDescriptor *schema, piece message, piece donor);

static piece changed_bytes(mutation *how, piece bytes) {
    text copy = {0};
    splice(&copy, 0, 0, (file_piece){bytes.bytes, bytes.size});
    mutate_bytes(how, &copy);
    piece changed = JOIN({copy.data, copy.length});
    text_free(&copy);
    return changed;
}

static piece changed_field(mutation *how, const ProtobufCFieldDescriptor *kind, piece contents, piece donor) {
    static const float reals[] = {0, -1, 0.5F, 2, 1e-30F, 3e9F, -1e30F, INFINITY, NAN};
    int number = (int)kind->id;
    file_piece word = random_word(how);
    if (kind->type == PROTOBUF_C_TYPE_MESSAGE)
        return message_field(number, changed_message(how, kind->descriptor, contents, donor));
    if (kind->type == PROTOBUF_C_TYPE_BYTES)
        return message_field(number, changed_bytes(how, contents));
    if (kind->type == PROTOBUF_C_TYPE_STRING)
        return message_field(number, (piece){word.bytes, word.size});
    if (kind->type == PROTOBUF_C_TYPE_FLOAT)
        return JOIN({&(char){(char)(number << 3 | FIXED_32)}, 1},
                    {(const char *)&reals[random_below(how, COUNT_OF(reals))], sizeof(float)});
    return number_field(number, random_below(how, 4) ? random_extreme(how) : (int64_t)random_below(how, 24));
}

// Mostly one that the message has, and in a model mostly its graph.
static const ProtobufCFieldDescriptor *random_kind(mutation *how, const ProtobufCMessageDescriptor *schema,
                                                   piece message) {
    const ProtobufCFieldDescriptor *kind = NULL;
    if (schema == &wire__model__descriptor && random_below(how, 3))
        kind = protobuf_c_message_descriptor_get_field_by_name(schema, "graph");
    else if (random_below(how, 8))
        kind = protobuf_c_message_descriptor_get_field(schema, (unsigned)random_field(how, message, 0).number);
    return kind ? kind : &schema->fields[random_below(how, schema->n_fields)];
}

// Removes a field, changes it, or takes one from the same place in another model. In a list the old one may stay.
static piece changed_message(mutation *how, const ProtobufCMessageDescriptor *schema, piece message, piece donor) {
    if (schema->n_fields == 0)
        return message;
    const ProtobufCFieldDescriptor *kind = random_kind(how, schema, message);
    field old = random_field(how, message, (int)kind->id), given = random_field(how, donor, (int)kind->id);
    bool is_list = kind->label == PROTOBUF_C_LABEL_REPEATED;
    size_t choice = random_below(how, kind->type != PROTOBUF_C_TYPE_MESSAGE ? 5 : is_list ? 10 : 50);
    if (choice == 0)
        return JOIN(old.before, old.after);
    bool borrows = choice == 1 || (choice == 2 && kind->type == PROTOBUF_C_TYPE_STRING);
    bool keeps = is_list && random_below(how, borrows ? 2 : 8) == 0;
    piece made = borrows ? given.whole : changed_field(how, kind, old.contents, given.contents);
    return JOIN(old.before, made, keeps ? old.whole : (piece){0}, old.after);
}

void mutate_model(mutation *how, text *input) {
    piece model = changed_message(how, &wire__model__descriptor, (piece){text_string(input), input->length},
                                  (piece){how->donor.bytes, how->donor.size});
    splice(input, 0, input->length, (file_piece){model.bytes, model.size});
    forget_pieces();
}
