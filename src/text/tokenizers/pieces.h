/* Loads the pieces of a SentencePiece model. `rows` is the size of the model's embedding. */
#pragma once

#include "base/json.h"
#include "text/tokenizers/steps.h"

/* From SentencePiece's own file, a protocol buffer. Messages name no file. */
mmt_status pieces_read_model(byte_span file, size_t rows, tokenizer *splitter, arena *memory,
                             mmt_error *error);

/* From a Unigram tokenizer.json: `list`, in `file`, has its pieces and scores, and `pipeline` the rest. */
mmt_status pieces_read_json(const text_file *file, byte_span list, json_t *pipeline, size_t rows,
                            tokenizer *splitter, arena *memory, arena *scratch, mmt_error *error);

/* Finds the pieces <0x00> to <0xFF>. Messages name no file. */
mmt_status pieces_find_bytes(tokenizer *splitter, mmt_error *error);
