/* From raw text to ids. The code is in tokenizers/. */
#pragma once

#include "base/file.h"
#include "text/ids.h"

typedef struct tokenizer tokenizer;

typedef enum tokenizer_kind {
    TOKENIZER_BASIC_ENGLISH,
    TOKENIZER_WORDPIECE,
    TOKENIZER_BYTE_BPE,
    /* These three are SentencePiece models. */
    TOKENIZER_UNIGRAM,      /* a word at a time, as Hugging Face's tokenizers run it */
    TOKENIZER_BARE_UNIGRAM, /* on the whole text, in lower case and without ASCII punctuation */
    TOKENIZER_PIECE_BPE     /* over characters, with byte fallback */
} tokenizer_kind;

/* A value of tokenizer_class. */
typedef struct tokenizer_class {
    const char *name; /* "Fast" may follow it; NULL ends a list */
    tokenizer_kind kind;
    bool lowercase; /* the model was trained on lower case, whatever the class does */
} tokenizer_class;

typedef struct tokenizer_options {
    const char *folder;             /* where the tokenizer's files would lie, or NULL */
    const char *vocabulary;         /* a file that wins over those in the folder, or NULL */
    int kind;                       /* a tokenizer_kind, or -1 for what the files say; it is never guessed */
    int lowercase;                  /* 0, 1, or -1 for what the files say */
    size_t vocab_size;              /* rows of the embedding; a vocabulary with more is an error */
    const tokenizer_class *classes; /* those that the files may name; NULL for none */
    bool kind_assumed; /* `kind` is only the model's usual one, so the files must agree with it */
} tokenizer_options;

typedef struct tokenizer_info {
    const char *source; /* the path of the vocabulary that was read */
    int kind;           /* -1 if nothing said: the vocabulary then only names ids */
    bool lowercase;
    int32_t closing_id;   /* of the special token that ends each text; -1 if there is none */
    int32_t pad_id;       /* -1 if there is no such token */
    uint32_t fingerprint; /* of all that decides the ids */
} tokenizer_info;

/* *loaded lives in `memory`, and is NULL, with no error, where there is no vocabulary. It is immutable. */
mmt_status tokenizer_load(const tokenizer_options *options, arena *memory, const tokenizer **loaded,
                          mmt_error *error);
const tokenizer_info *tokenizer_describe(const tokenizer *splitter);

/* NULL for an id without a spelling, or without a tokenizer. */
const char *tokenizer_token(const tokenizer *splitter, int32_t id);

/* `text` is valid UTF-8, and the tokenizer has a kind. */
mmt_status tokenizer_encode(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                            mmt_error *error);
