/* Byte-pair encoding over bytes, with "</w>" at the end of a word. */
#pragma once

#include "text/tokenizers/steps.h"

/* Fills in splitter->bpe. `list` lies in `file`: all of a merges.txt, or with `json` tokenizer.json's array.
 */
mmt_status bpe_load(tokenizer *splitter, const text_file *file, byte_span list, bool json, arena *memory,
                    arena *scratch, mmt_error *error);

/* Room to work in, kept from one word to the next. Zero all but `memory` at first. */
typedef struct bpe_scratch {
    arena *memory;
    struct bpe_symbol *symbols;
    uint64_t *heap;
    size_t capacity, heap_size;
} bpe_scratch;

/* `word` is not empty. False if memory runs out. */
bool bpe_add_word(const bpe_model *model, byte_span word, bpe_scratch *work, id_list *ids);
