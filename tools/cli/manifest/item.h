/* One entry of a batch, whatever kind of manifest it came from. */
#pragma once

#include "cli/manifest/columns.h"

typedef struct item {
    byte_span cells[COLUMN_COUNT]; /* each with a NUL after it; `data` is NULL where there is none */
    bool id_is_number;
    bool ambiguous[STAND_INS]; /* several columns could stand in */
    size_t line;               /* where it starts; 0 in a folder */
    const char *caption;       /* in a folder: the file that the text should come from */
    const char *problem;       /* NULL, or why it can't be run */

    /* manifest_next adds these. */
    const char *id;    /* the item's number, from 0, where it has no other */
    const char *image; /* a path that can be opened, or NULL */
} item;

void item_set(item *entry, column which, byte_span value, arena *memory);

/* Puts a folder item's caption into its text. That waits until it is needed, since a resumed job needs few.
 * One that can't be read leaves the item without a text, which only some models mind. */
void item_read_caption(item *entry, arena *memory);

/* What a model with two towers reads of an item. */
typedef enum tower_use {
    USE_ALL_GIVEN,
    USE_PICTURE_IF_GIVEN, /* for a head in the checkpoint */
    USE_PICTURE           /* for zero-shot labels */
} tower_use;

/* Fills a zeroed `input`, which stays zeroed after a failure. A column that the model has no use for is
 * ignored, like any extra column. */
mmt_status item_input(const item *entry, const mmt_info *info, tower_use use, arena *memory, mmt_input *input,
                      mmt_error *error);

/* The first problem is kept. */
#define ITEM_PROBLEM(entry, memory, ...)                                                                     \
    ((entry)->problem = (entry)->problem ? (entry)->problem : must(arena_printf(memory, __VA_ARGS__)))
