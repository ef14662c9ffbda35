/* From a text in any form to the ids that a model reads. */
#pragma once

#include "base/memory.h"

typedef struct tokenizer tokenizer;

typedef enum tokenizer_kind {
    TOKENIZER_BASIC_ENGLISH,
    TOKENIZER_WORDPIECE,
    TOKENIZER_CLIP_BPE
} tokenizer_kind;

typedef struct tokenizer_options {
    const char *folder;     /* where the tokenizer's files would lie, or NULL */
    const char *vocabulary; /* a file that wins over those in the folder, or NULL */
    int kind;               /* a tokenizer_kind, or -1 for what the files say; it is never guessed */
    int lowercase;          /* WordPiece: 0, 1, or -1 for what the files say, and then 1 */
    size_t vocab_size;      /* rows of the embedding; a vocabulary with more is an error */
} tokenizer_options;

typedef struct tokenizer_info {
    const char *source; /* the path of the vocabulary that was read */
    int kind;           /* -1 if nothing said: the vocabulary then only names ids */
    bool lowercase;
    int32_t pad_id;       /* of <pad> or [PAD]; -1 if there is neither */
    uint32_t fingerprint; /* of all that decides the ids */
} tokenizer_info;

/* *loaded lives in `memory`, and is NULL, with no error, where there is no vocabulary. It is immutable. */
mmt_status tokenizer_load(const tokenizer_options *options, arena *memory, const tokenizer **loaded,
                          mmt_error *error);
const tokenizer_info *tokenizer_describe(const tokenizer *words);

/* NULL for an id without a spelling, or without a tokenizer. */
const char *tokenizer_token(const tokenizer *words, int32_t id);

typedef struct text_recipe {
    const tokenizer *tokenizer; /* NULL: only ids are accepted */
    size_t vocab_size, max_tokens;
    bool padding_unknown; /* raw text is refused, since padding changes this model's answers */
    size_t pad_to;        /* raw text is padded to this length, at most max_tokens; 0 for no padding */
    int32_t pad_id;       /* inside the vocabulary, if there is padding */
    /* Given ids end with a closing token: cutting keeps it, and a token file's masked padding is dropped. */
    bool ids_end_special;
} text_recipe;

typedef struct token_ids {
    const int32_t *values; /* each inside the vocabulary */
    size_t count;          /* at most max_tokens */
} token_ids;

/* Checks `text`, which comes straight from the caller. Anything that it needs comes from `memory`. */
mmt_status text_prepare(const mmt_text *text, const text_recipe *recipe, arena *memory, token_ids *ids,
                        mmt_error *error);
