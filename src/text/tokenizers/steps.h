/* A loaded tokenizer, and the steps that turn raw text into ids. */
#pragma once

#include "text/tokenizer.h"
#include "text/tokenizers/character_map.h"
#include "text/vocabulary.h"

enum { LONGEST_ADDED_TOKEN = 255, LONGEST_WORD = 100, LONGEST_PIECE = 255, MAX_MERGE_RANK = (1 << 20) - 1 };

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
    const bpe_merge *merges;  /* best first; NULL where the pieces' scores order the merges */
    table ranks;              /* a pair's bytes to its index in `merges` */
    int32_t byte_ids[2][256]; /* of each byte inside a word, and at its end */
    bool before_space[256];   /* over characters: some piece has this byte before a space sign */
} bpe_model;

/* What a SentencePiece model has beside its vocabulary. */
typedef struct piece_model {
    const double *scores; /* [count]; NaN for a piece that no text is split into */
    size_t count;
    double least_score;
    bool byte_fallback; /* a character that no piece has becomes its bytes, rather than the unknown token */
    character_map map;
    uint8_t *hints; /* Unigram: by a string's hash, whether it may be a piece, and whether it may begin one */
    unsigned shift; /* of a hash, to give its place there */
} piece_model;

struct tokenizer {
    tokenizer_info info;
    vocabulary vocab;
    int32_t unknown_id, opening_id;       /* -1 for none */
    added_tokens added_raw, added_normal; /* looked for before and after the text is normalised */
    bool strip_accents, split_ideographs; /* WordPiece */
    bpe_model bpe;
    piece_model pieces;
};

/* What tells one kind of tokenizer from another. */
typedef struct tokenizer_steps {
    /* Letter case, accents and the like. False if memory runs out. */
    bool (*normalise)(const tokenizer *splitter, byte_span *text, arena *memory);
    /* Normalised text to words, and those to ids. */
    mmt_status (*split)(const tokenizer *splitter, byte_span text, arena *memory, id_list *ids,
                        mmt_error *error);
    /* NULL, or a change to the whole text before added tokens are looked for. False if memory runs out. */
    bool (*begin)(byte_span *text, arena *memory);
    /* NULL, or the making of tables from the loaded vocabulary. False if memory runs out. */
    bool (*prepare)(tokenizer *splitter, arena *memory);
    bool closes_once; /* a text that ends in the closing token gets no second one */
} tokenizer_steps;

extern const tokenizer_steps BASIC_ENGLISH_STEPS, WORDPIECE_STEPS, BYTE_BPE_STEPS, UNIGRAM_STEPS,
    BARE_UNIGRAM_STEPS, PIECE_BPE_STEPS;

/* SentencePiece's sign for a space, U+2581. */
#define SPACE_SIGN "\xE2\x96\x81"

const tokenizer_steps *tokenizer_steps_of(const tokenizer *splitter);
