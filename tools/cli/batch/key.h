/* A row's key covers all that made the row, so a stored row is right wherever its key still matches. */
#pragma once

#include "cli/common/job.h"
#include "cli/manifest/item.h"

typedef struct row_key {
    uint64_t hash;
    uint32_t crc; /* a second, unrelated hash of the same */
    uint32_t job; /* of the part that all rows of a job share, to tell whose a stored row is */
} row_key;

/* The part that all rows share. `base` is the folder that the items' paths start from. */
row_key job_key(const job *work, const char *base);

/* Take it before the picture is read: a change that comes later then shows in the next run.
 * *key starts as the shared part. It fails if the output would replace one of the item's files. */
mmt_status item_key(const job *work, const item *entry, row_key *key, mmt_error *error);
