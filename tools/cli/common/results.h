/* One row of results, in the job's format. */
#pragma once

#include "cli/common/job.h"
#include "cli/manifest/manifest.h"

/* `source` is NULL for one pair. `failure` is NULL, or why `row` is all NaN. */
void put_result(buffer *out, const job *work, const item *source, const float *row, const char *failure);

/* The line that goes with a row of a .npy file, in the file beside it. */
void put_row_status(buffer *out, const job *work, const item *source, const char *failure);

/* The first of the largest, as argmax has it. */
size_t best_class(const float *logits, size_t classes);
