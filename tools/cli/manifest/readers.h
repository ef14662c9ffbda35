/* The three kinds of manifest. Each `next` fills a zeroed item, and sets *found unless it is at the end. */
#pragma once

#include "cli/manifest/item.h"

/* ---- CSV and TSV ---- */

typedef struct table_reader {
    const column_map *map;
    bool unquoted;    /* set by the caller too: quotes are ordinary characters */
    bool stray_quote; /* the last failure came from a TSV's quote, and `unquoted` would avoid it */
    bool ambiguous[STAND_INS];
    int separator;              /* -1 for a table of one column */
    size_t place[COLUMN_COUNT]; /* where each of our columns is, counted from 1; 0 if it is absent */
    size_t named;               /* cells of the header, up to its last name */
    size_t widest;              /* cells that a row may have, if the surplus is empty */
    unsigned long header_checksum;
    bool started; /* an item has been read */
    bool fenced;  /* it was pasted with a Markdown code fence around it */
} table_reader;

/* Finds the header and the separator in what `lines` already holds. *names is the header's line. */
mmt_status table_start(table_reader *table, line_reader *lines, const char **names, mmt_error *error);
mmt_status table_next(table_reader *table, line_reader *lines, arena *memory, item *entry, bool *found,
                      mmt_error *error);

/* ---- JSON Lines ---- */

/* If *names is NULL, it gets the keys of the object. */
mmt_status json_lines_next(line_reader *lines, const column_map *map, const char **names, arena *memory,
                           item *entry, bool *found, mmt_error *error);

/* ---- Folders ---- */

typedef struct folder_reader {
    buffer names; /* each with its NUL */
    size_t count;
    const char **sorted; /* the same, in the order of their bytes */
    bool has_captions;
    size_t passed_over; /* files that are neither pictures nor captions */
} folder_reader;

/* `base` ends in a slash. */
mmt_status folder_list(folder_reader *folder, const char *base, mmt_error *error);
bool folder_item(const folder_reader *folder, const char *base, size_t index, arena *memory, item *entry);
