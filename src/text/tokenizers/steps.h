/* A loaded tokenizer, and the steps that turn raw text into ids. */
#pragma once

#include "text/tokenizer.h"
#include "text/vocabulary.h"

enum { LONGEST_ADDED_TOKEN = 255, LONGEST_WORD = 100 };

/* Tokens such as [SEP], which are looked for in the text before it is split into words. */
typedef struct added_tokens {
    table ids;
    size_t longest;
    bool starts[256], sizes[LONGEST_ADDED_TOKEN + 1]; /* some token has this first byte; this size */
} added_tokens;

typedef struct bpe_merge {
    int32_t pair[2], result;
} bpe_merge;

typedef struct bpe_model {
    const bpe_merge *merges;  /* best first */
    table ranks;              /* a pair's bytes to its index in `merges` */
    int32_t byte_ids[2][256]; /* of each byte inside a word, and at its end */
} bpe_model;

struct tokenizer {
    tokenizer_info info;
    vocabulary vocab;
    int32_t unknown_id, opening_id, closing_id; /* -1 for none */
    added_tokens added_raw, added_normal;       /* looked for before and after the text is normalised */
    bool strip_accents, split_ideographs;       /* WordPiece */
    bpe_model bpe;
};

/* What tells one kind of tokenizer from another. */
typedef struct tokenizer_steps {
    /* Letter case, accents and the like. False if memory runs out. */
    bool (*normalise)(const tokenizer *splitter, byte_span *text, arena *memory);
    /* Normalised text to words, and those to ids. */
    mmt_status (*split)(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                        mmt_error *error);
} tokenizer_steps;

extern const tokenizer_steps BASIC_ENGLISH_STEPS, WORDPIECE_STEPS, BYTE_BPE_STEPS;

const tokenizer_steps *tokenizer_steps_of(const tokenizer *splitter);
