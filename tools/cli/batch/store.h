/* Rows that need not be computed again. They lie in two places:
 *
 * - OUT.journal.partial gets each row as it is computed, after its record. It only grows, over any number of
 *   stopped jobs, until one finishes.
 * - OUT.keys has a record for each good row of the finished OUT.
 *
 * A row counts only if its bytes match the checksum in its record. So a job may die at any moment, or with
 * its machine, and nothing needs to be synced until the end. */
#pragma once

#include "cli/batch/key.h"

typedef struct row_record {
    row_key key;
    uint64_t offset, size; /* of the row's body, in the journal or in OUT */
    uint32_t predicted;    /* the best class; 0 for a vector */
    uint32_t checksum;     /* of the key, the class and the body */
} row_record;

typedef struct row_source {
    buffer records; /* in the order of their keys */
    int descriptor; /* of the file that has the bodies, if there are records */
} row_source;

/* Zero it to begin. One that was never opened has no rows, and keeps none. */
typedef struct row_store {
    output journal;
    row_source stopped, finished;
} row_store;

/* `results` is open. Only rows of the job with this key are found, and finished ones only with `resume`. */
mmt_status store_open(row_store *store, const output *results, row_key shared, bool resume, mmt_error *error);

/* Looks for record->key. If it is there, fills in the rest of the record, and puts the body into `memory`. */
bool store_find(const row_store *store, row_record *record, arena *memory, const char **body);

/* Adds a computed row to the journal's pending bytes, and fills in its record's checksum. */
void store_add(row_store *store, row_record *record, const char *body);

/* Lets go of the finished output, which Windows does not replace while it is open. */
void store_release_finished(row_store *store);

/* The journal stays if it has rows, unless the job is `done`. Returns whether it stays. */
bool store_close(row_store *store, bool done);
