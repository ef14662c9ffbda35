/* SentencePiece's precompiled character map: a double-array trie from strings to their normal forms. */
#pragma once

#include "base/span.h"

/* A zeroed map changes nothing. */
typedef struct character_map {
    byte_span units;        /* of the trie, 32 bits each */
    byte_span replacements; /* UTF-8 strings, each with a NUL after it */
} character_map;

/* Checks `stored`, which must outlive the map. The message names no file. */
mmt_status character_map_open(byte_span stored, character_map *map, mmt_error *error);

/* Looks for the longest key that `text` starts with, or with `shortest` the shortest. Returns its size, or 0
 * if there is none. `text` is UTF-8, and so is the replacement. */
size_t character_map_find(const character_map *map, byte_span text, bool shortest, byte_span *replacement);
