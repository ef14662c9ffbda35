/* Byte-pair encoding. */
#pragma once

#include "text/tokenizers/steps.h"

/* Fills in splitter->bpe. `list` lies in `file`: all of a merges.txt, or with `json` tokenizer.json's array.
 */
mmt_status bpe_load(tokenizer *splitter, const text_file *file, byte_span list, bool json, arena *memory,
                    arena *scratch, mmt_error *error);

typedef struct bpe_symbol {
    int32_t id;             /* -1 once it is merged into the one before */
    int32_t previous, next; /* -1 at the ends */
} bpe_symbol;

/* Room to work in, kept from one word to the next. Zero all but `memory` at first. */
typedef struct bpe_scratch {
    arena *memory;
    bpe_symbol *symbols;
    uint64_t *heap;
    size_t capacity, heap_size;
} bpe_scratch;

/* Makes room for a word of so many symbols. False if memory runs out. */
bool bpe_reserve(bpe_scratch *work, size_t count);

/* Merges the first `count` symbols, whose ids are set, and adds the result to `ids`. `count` is not 0. */
void bpe_merge_word(const tokenizer *splitter, bpe_scratch *work, size_t count, id_list *ids);
