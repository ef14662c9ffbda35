/* The scores and the confusion matrix, as JSON or as a table. */
#pragma once

#include "cli/batch/metrics.h"
#include "cli/common/buffer.h"

#include <stdio.h>

void print_metrics_json(FILE *stream, metrics *tally);
void put_metrics_text(buffer *out, metrics *tally);
