// A model's folder as Hugging Face lays it out: settings in config.json, and weights in model.safetensors. Neither is
// trusted. Whatever is missing or misshapen ends the program with a message that names it.
#ifndef EXAMPLES_CHECKPOINT_H
#define EXAMPLES_CHECKPOINT_H

#include "../demo.h"

#include <jansson.h>

// How the matrices of a model are held. GPUC_QUANT_NONE leaves them in the type that the file has.
typedef struct weight_format {
    gpuc_quant_format codes;
    int group; // how many weights share a scale
} weight_format;

typedef struct checkpoint {
    gpuc_context *gpu;
    const char *folder;
    json_t *config;
    gpuc_safetensors *stored;
    weight_format format;
    size_t bytes; // of the weights that were loaded, as they are held
} checkpoint;

typedef struct layer {
    gpuc_tensor *weight, *bias;
} layer;

// A file's path or a weight's name.
typedef struct name {
    char text[1024];
} name;

__attribute__((format(printf, 1, 2))) name named(const char *format, ...);
__attribute__((format(printf, 1, 2))) _Noreturn void stop(const char *format, ...);

json_t *read_json(name path); // NULL if there is no such file

checkpoint open_checkpoint(gpuc_context *gpu, const char *folder);
void close_checkpoint(checkpoint *files); // its weights stay

// ---- Settings. A key such as "pretrained_cfg.mean.0" leads through objects and lists, and null counts as absent.

const json_t *setting(const checkpoint *files, const char *key); // NULL if it is absent
const char *text_setting(const checkpoint *files, const char *key);
int whole_setting(const checkpoint *files, const char *key, int least, int most);
int size_setting(const checkpoint *files, const char *key);
double real_setting(const checkpoint *files, const char *key, double least, double most);

// Refuses a variant of a model that the code does not follow: the setting must be absent, or equal to this JSON.
void expect_setting(const checkpoint *files, const char *key, const char *expected);

// ---- Weights

bool has_weight(const checkpoint *files, name which);
gpuc_tensor *load_weight(checkpoint *files, name which, gpuc_shape shape);

// Both give [outputs, inputs], in the checkpoint's format. The second is for a file that has [inputs, outputs].
gpuc_tensor *load_matrix(checkpoint *files, name which, int outputs, int inputs);
gpuc_tensor *load_transposed_matrix(checkpoint *files, name which, int outputs, int inputs);

// A matrix with a row for each token. It is int8 where the format is coarser, as nothing after it averages its errors
// out: GPT-2's perplexity grows many times over with this matrix in 4 bits.
gpuc_tensor *load_token_table(checkpoint *files, name which, int vocabulary, int width);

#endif
