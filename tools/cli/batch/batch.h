/* --batch: many inputs, from a manifest or a folder. */
#pragma once

#include "cli/common/job.h"

mmt_status run_batch(job *work, mmt_error *error);
