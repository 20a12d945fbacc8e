// Dice, nodes and names.
#include "tests/random/generator.h"
#include "tests/split_mix.h"

#include <string.h>

int roll(generator *self, int sides) {
    return (int)(split_mix(&self->dice) % (uint64_t)sides);
}

int roll_between(generator *self, int low, int high) {
    return low + roll(self, high - low + 1);
}

bool one_in(generator *self, int count) {
    return roll(self, count) == 0;
}

bool oddly(generator *self, int count) {
    return one_in(self, count * self->tameness);
}

static const char *kept(generator *self, text *buffer) {
    char *copy = needed(buffer->failed ? NULL : arena_allocate(&self->made->memory, buffer->length + 1, 1));
    memcpy(copy, text_string(buffer), buffer->length);
    text_free(buffer);
    return copy;
}

const char *spelled(generator *self, const char *format, ...) {
    text buffer = {0};
    va_list arguments;
    va_start(arguments, format);
    text_format_list(&buffer, format, arguments);
    va_end(arguments);
    return kept(self, &buffer);
}

const char *filled(generator *self, const char *pattern, char mark, const char *replacement) {
    text buffer = {0};
    for (; *pattern; pattern++) {
        if (*pattern == mark)
            text_add(&buffer, replacement);
        else
            text_append(&buffer, pattern, 1);
    }
    return kept(self, &buffer);
}

node *new_node(generator *self, node_type type, double bound, const char *pattern, node *const parts[MOST_PARTS]) {
    node *made = needed(arena_allocate(&self->made->memory, 1, sizeof(node)));
    *made = (node){.type = type, .bound = bound, .pattern = pattern};
    memcpy(made->parts, parts, sizeof made->parts);
    return made;
}

node *then(generator *self, node *first, node *second) {
    return first ? LINES(self, "$0$1", first, second) : second;
}

const char *fresh_name(generator *self, const char *stem) {
    return spelled(self, "%s%d", stem, self->serial++);
}

const char *declarer(const generator *self, node_type type) {
    static const char *const spellings[] = {"void", "bool", "int", "float", "uint", "long"};
    return self->made->is_script ? "let" : spellings[type];
}

// A name that finds no room is never used.
void add_name(generator *self, name added) {
    if (self->at.name_count < MOST_NAMES)
        self->names[self->at.name_count++] = added;
}

// The latest are the likeliest.
const name *pick_name(generator *self, unsigned kinds, node_type type) {
    const name *found = NULL;
    for (int i = 0; i < self->at.name_count; i++) {
        const name *next = &self->names[i];
        if (kinds >> next->kind & 1 && (type == STATEMENT || next->type == type) && (!found || one_in(self, 3)))
            found = next;
    }
    return found;
}

node *value_of(generator *self, const name *named) {
    return VALUE(self, named->type, named->bound, named->spelling, NULL);
}
