/* The three kinds of manifest. Each `next` fills a zeroed item, and sets *found unless it is at the end. */
#pragma once

#include "cli/manifest/item.h"

/* ---- CSV and TSV ---- */

typedef struct table_reader {
    int separator;              /* -1 for a table of one column */
    size_t place[COLUMN_COUNT]; /* where each of our columns is, counted from 1; 0 if it is absent */
    size_t named;               /* cells of the header, up to its last name */
    size_t widest;              /* cells that a row may have, if the surplus is empty */
    unsigned long header_checksum;
    bool started; /* an item has been read */
    bool fenced;  /* it was pasted with a Markdown code fence around it */
} table_reader;

/* Finds the header and the separator in what `lines` already holds. */
mmt_status table_start(table_reader *table, line_reader *lines, mmt_error *error);
mmt_status table_next(table_reader *table, line_reader *lines, arena *memory, item *entry, bool *found,
                      mmt_error *error);

/* ---- JSON Lines ---- */

mmt_status json_lines_next(line_reader *lines, arena *memory, item *entry, bool *found, mmt_error *error);

/* ---- Folders ---- */

typedef struct folder_reader {
    buffer names;       /* each with its NUL */
    buffer offsets;     /* a size_t for each name, in the order of the names' bytes */
    size_t passed_over; /* files that are neither pictures nor captions */
} folder_reader;

/* `base` ends in a slash. */
mmt_status folder_list(folder_reader *folder, const char *base, mmt_error *error);
bool folder_item(const folder_reader *folder, const char *base, size_t index, arena *memory, item *entry);
