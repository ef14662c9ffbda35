/* Byte-pair encoding. */
#pragma once

#include "text/tokenizers/steps.h"

/* Fills in splitter->bpe. `list` lies within `file`. It is a whole merges.txt or, if `json` is set, the array
 * of merges in a tokenizer.json. */
mmt_status bpe_load(tokenizer *splitter, const text_file *file, byte_span list, bool json, arena *memory,
                    arena *scratch, mmt_error *error);

typedef struct ranked_merge {
    uint32_t rank;
    int32_t result; /* -1 if the pair does not merge */
} ranked_merge;

typedef struct bpe_symbol {
    int32_t id;
    uint32_t start, size;   /* in the text, where scores order the merges. A fallback byte has no size */
    int32_t previous, next; /* -1 at the ends */
    ranked_merge merge;     /* with the next */
} bpe_symbol;

/* Room to work in, kept from one word to the next. Zero all but the first two at first. */
typedef struct bpe_scratch {
    arena *memory;
    const uint8_t *text;
    bpe_symbol *symbols;
    uint64_t *heap;
    size_t capacity, heap_size;
} bpe_scratch;

/* Makes room for a word of so many symbols. False if memory runs out. */
bool bpe_reserve(bpe_scratch *work, size_t count);

/* Merges the first `count` symbols, of which the first three fields are set, and adds the result to `ids`.
 * `count` is not 0. */
void bpe_merge_word(const tokenizer *splitter, bpe_scratch *work, size_t count, id_list *ids);
