// Reading the JSON. The first failure stands and later ones are ignored, so a part need not check each field.
#ifndef STDLIB_TOKENIZER_LOADER_H
#define STDLIB_TOKENIZER_LOADER_H

#include "stdlib/tokenizer/tokenizer.h"

#include <jansson.h>

typedef struct loader {
    gpuc_tokenizer *tokenizer;
    gpuc_status status;
    const char *part; // which is being read, for messages
    int decoder_stage;
    bool decoder_has_fused;
} loader;

#define REFUSE(self, code, ...) ((self)->status = (self)->status == GPUC_OK ? fail(code, __VA_ARGS__) : (self)->status)

// Takes on the failure of a call that has reported it. Returns whether there has been none at all.
bool loader_check(loader *self, bool succeeded);

// The value of a key; NULL if that is absent or null, or is refused for having another type. JSON_TRUE stands for both.
json_t *optional_field(loader *self, const json_t *object, const char *key, json_type type);
json_t *required_field(loader *self, const json_t *object, const char *key, json_type type);

bool flag_field(loader *self, const json_t *object, const char *key, bool otherwise);
const char *string_field(loader *self, const json_t *object, const char *key, const char *otherwise); // NULL: required

// A copy, followed by a zero byte, that lasts as long as the tokenizer. It is empty on failure.
span loader_keep(loader *self, span string);

// ---- The parts of the file

void read_model(loader *self, const json_t *file);
void read_steps(loader *self, const json_t *file); // and all else that needs the model's tokens

#endif
