/* The items of a batch, one at a time: from a table, JSON Lines, or a folder of pictures. */
#pragma once

#include "cli/manifest/readers.h"

typedef enum manifest_kind { MANIFEST_TABLE, MANIFEST_JSON, MANIFEST_FOLDER } manifest_kind;

typedef struct manifest {
    const char *name;  /* for messages */
    const char *base;  /* what relative paths start from: "" or "folder/" */
    bool piped;        /* it can't be read twice, and its writer may be waiting for an answer */
    size_t count;      /* items read so far */
    uint32_t checksum; /* of all that they hold */

    const char *names;     /* of its columns, for messages; NULL until they are known */
    bool wants[STAND_INS]; /* set these to let another column stand in for an absent image or text */

    column_map map;
    manifest_kind kind;
    line_reader lines;
    table_reader table;
    folder_reader folder;
} manifest;

/* "-" is JSON Lines on standard input. `columns` is what --columns says, or NULL. Close it after a failure
 * too. */
mmt_status manifest_open(manifest *list, const char *path, const char *columns, mmt_error *error);
void manifest_close(manifest *list);

/* Back to the first item. Not for a pipe. */
mmt_status manifest_rewind(manifest *list, mmt_error *error);

/* After a failure of manifest_next: whether the manifest may be a TSV without quoting. If so, it is read as
 * one from the next rewind on. */
bool manifest_give_up_quotes(manifest *list);

/* *next lives in `memory`, and is NULL at the end. A bad item is an item with a `problem`; the call fails
 * only where it is no longer clear which lines belong to which item. */
mmt_status manifest_next(manifest *list, arena *memory, item **next, mmt_error *error);

/* Whether manifest_next would have to wait for a pipe. */
bool manifest_would_wait(const manifest *list);
