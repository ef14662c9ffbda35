/* Tokens and their ids, from lines of text or from JSON. */
#pragma once

#include "text/table.h"
#include "text/text_file.h"

typedef struct vocabulary {
    table ids;
    byte_span *tokens; /* [count], each followed by a NUL. The data is NULL for an id that has no token */
    size_t count, capacity;
    size_t longest; /* bytes in a key of `ids` */
} vocabulary;

/* `text` lies in `file`: a token a line, a JSON list, or a JSON object from token to id. Every id is below
 * `rows`. */
mmt_status vocabulary_read(const text_file *file, byte_span text, size_t rows, arena *memory, arena *scratch,
                           vocabulary *vocab, mmt_error *error);

typedef struct vocabulary_entry {
    const uint8_t *token;
    uint32_t size, id;
} vocabulary_entry;

/* The same in two steps. The first checks that `count` tokens with ids below `id_count` fit, and makes room.
 * The second copies them in. `name` is for messages. */
mmt_status vocabulary_begin(vocabulary *vocab, const char *name, size_t count, size_t id_count, size_t rows,
                            arena *memory, mmt_error *error);
mmt_status vocabulary_fill(vocabulary *vocab, const char *name, const vocabulary_entry *entries, size_t count,
                           arena *memory, mmt_error *error);

/* Gives an id its spelling, without making it a key. Returns the copy, or NULL if memory runs out. */
const char *vocabulary_name(vocabulary *vocab, size_t id, byte_span token, arena *memory);
