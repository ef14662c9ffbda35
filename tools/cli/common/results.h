/* One row of results, in the job's format. */
#pragma once

#include "cli/common/job.h"

typedef struct row_id {
    const char *text;
    bool is_number;
} row_id;

/* A row is its start, which holds the id, and then its body, which does not depend on the id. `id` is NULL
 * for one pair. `failure` is NULL, or why `row` is all NaN. */
void put_row_start(buffer *out, const job *work, const row_id *id);
void put_row_body(buffer *out, const job *work, const float *row, const char *failure);

/* The line that goes with a row of a .npy file, in the file beside it. */
void put_row_status(buffer *out, const job *work, const row_id *id, const char *failure);

/* The first of the largest, as argmax has it. */
size_t best_class(const float *logits, size_t classes);
