// Text to token ids and back, included by gpuc.h. The manual for this header is docs/tokenizer.md.
#ifndef GPUC_TOKENIZER_H
#define GPUC_TOKENIZER_H

#ifdef __cplusplus
extern "C" {
#endif

// A byte-pair encoding from a model's tokenizer.json. It belongs to no context, and any threads may share it.
typedef struct gpuc_tokenizer gpuc_tokenizer;

// A file that asks for a step which gpuc lacks is refused with GPUC_ERROR_UNSUPPORTED and that step's name.
GPUC_API gpuc_tokenizer *gpuc_open_tokenizer(const char *path);
GPUC_API gpuc_tokenizer *gpuc_parse_tokenizer(const void *json, size_t size);
GPUC_API void gpuc_close_tokenizer(gpuc_tokenizer *tokenizer);

// A token's name is how the file spells it, such as "<|endoftext|>".
GPUC_API size_t gpuc_vocabulary_size(const gpuc_tokenizer *tokenizer);             // one more than the largest id
GPUC_API int32_t gpuc_token_id(const gpuc_tokenizer *tokenizer, const char *name); // -1 if there is none
GPUC_API const char *gpuc_token_name(const gpuc_tokenizer *tokenizer, int32_t id); // NULL if there is none
GPUC_API bool gpuc_is_special_token(const gpuc_tokenizer *tokenizer, int32_t id);

// ---- Encoding -------------------------------------------------------------------------------------------------------

typedef struct gpuc_tokenize_options {
    size_t size;
    int no_template;     // true leaves out the tokens that the file puts around every text, such as "<s>"
    int special_as_text; // true reads the name of a special token as any other text
} gpuc_tokenize_options;

// The `*count` ids of `length` bytes of UTF-8, for gpuc_free(). `options` may be NULL.
GPUC_API int32_t *gpuc_tokenize(const gpuc_tokenizer *tokenizer, const char *utf8, size_t length,
                                const gpuc_tokenize_options *options, size_t *count);

// ---- Decoding -------------------------------------------------------------------------------------------------------

// Decoded text is always UTF-8, with U+FFFD for bytes that are not. It is followed by a zero byte, but may also hold
// some, so each function gives its `*length`, unless that is NULL.

typedef struct gpuc_detokenize_options {
    size_t size;
    int skip_special; // true leaves out special tokens
    int skip_missing; // true leaves out ids that no token has, which are otherwise an error
} gpuc_detokenize_options;

// Text for gpuc_free(). `options` may be NULL.
GPUC_API char *gpuc_detokenize(const gpuc_tokenizer *tokenizer, const int32_t *ids, size_t count,
                               const gpuc_detokenize_options *options, size_t *length);

// Decodes one id at a time, for one thread. Its tokenizer must outlive it.
typedef struct gpuc_detokenizer gpuc_detokenizer;

GPUC_API gpuc_detokenizer *gpuc_create_detokenizer(const gpuc_tokenizer *tokenizer,
                                                   const gpuc_detokenize_options *options);
GPUC_API void gpuc_destroy_detokenizer(gpuc_detokenizer *stream);

// The characters that this id completes, which may be none; and at the end whatever was held back, after which a new
// text begins. Each is valid until the next call. Once memory has run out, they fail up to the end of that text.
GPUC_API const char *gpuc_detokenizer_add(gpuc_detokenizer *stream, int32_t id, size_t *length);
GPUC_API const char *gpuc_detokenizer_finish(gpuc_detokenizer *stream, size_t *length);

#ifdef __cplusplus
}
#endif

#endif
