/* One input from the command line, and its result. */
#pragma once

#include "cli/common/job.h"

/* Fills a zeroed input. */
mmt_status pair_read(job *work, mmt_input *input, mmt_error *error);

/* Writes the vector or the logits, and the attention if that was asked for. */
mmt_status pair_print(const job *work, const mmt_input *input, const float *row, mmt_error *error);
