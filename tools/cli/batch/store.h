/* The files of a batch, and the record that lets --resume go on with them.
 *
 * Results are written a chunk at a time. After each, the journal gets the chunk's sizes and checksum and each
 * item's outcome. Nothing is taken on trust when resuming: a chunk counts only if its bytes are really there,
 * so a job may die at any moment, or with its machine, and nothing needs to be synced until the end. */
#pragma once

#include "cli/common/output.h"

enum { BATCH_STATUSES, BATCH_RESULTS, BATCH_FILES }; /* in the order that they take their names */
enum { MOST_CHUNK_ITEMS = 8192 };

/* What must stay the same, as text. */
typedef struct job_signature {
    char version[32], model[32], options[160], manifest[32];
} job_signature;

/* Zero it to begin. */
typedef struct journal {
    output files[BATCH_FILES];
    output record;             /* never gets a final name */
    size_t sizes[BATCH_FILES]; /* how much of each file, and of the record, has been found good */
    size_t record_size;
} journal;

/* `statuses` may be NULL. With no `signature` there is no record, and the job can't be resumed. */
mmt_status journal_open(journal *log, const char *results, const char *statuses,
                        const job_signature *signature, bool resume, mmt_error *error);

/* The outcomes of the next chunk that an earlier run finished. Returns how many; 0 when there are no more. */
size_t journal_replay(journal *log, int32_t outcomes[MOST_CHUNK_ITEMS]);

/* Drops all that was not replayed. Call it before the first journal_write. */
mmt_status journal_continue(journal *log, mmt_error *error);

/* Writes what is pending in the files, as one chunk of `count` items. */
mmt_status journal_write(journal *log, const int32_t *outcomes, size_t count, mmt_error *error);

mmt_status journal_commit(journal *log, mmt_error *error);

/* Keeps the partial files if there is something in them to resume. */
void journal_close(journal *log);
