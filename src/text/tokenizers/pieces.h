/* Loads the pieces of a SentencePiece model. `rows` is the size of the model's embedding. */
#pragma once

#include "base/json.h"
#include "text/tokenizers/steps.h"

/* From SentencePiece's own file, a protocol buffer. Messages name no file. */
mmt_status pieces_read_model(byte_span file, size_t rows, tokenizer *splitter, arena *memory, arena *scratch,
                             mmt_error *error);

/* From a Unigram tokenizer.json: `list`, in `file`, has its pieces and scores, and `pipeline` the rest. */
mmt_status pieces_read_json(const text_file *file, byte_span list, json_t *pipeline, size_t rows,
                            tokenizer *splitter, arena *memory, arena *scratch, mmt_error *error);

/* The pieces that a reader has found so far, in the order of their ids. */
typedef struct piece_list {
    vocabulary_entry *entries;
    double *scores;
    size_t count;
} piece_list;

/* A reader makes room for `count` pieces, adds each, and then hands the list to the tokenizer. */
mmt_status pieces_begin(const char *name, size_t count, size_t rows, tokenizer *splitter, arena *memory,
                        arena *scratch, piece_list *list, mmt_error *error);
mmt_status pieces_add(piece_list *list, byte_span text, double score, mmt_error *error);
mmt_status pieces_end(const piece_list *list, tokenizer *splitter, arena *memory, mmt_error *error);

/* Finds the pieces <0x00> to <0xFF>. Messages name no file. */
mmt_status pieces_find_bytes(tokenizer *splitter, mmt_error *error);
