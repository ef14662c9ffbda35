/* Where a forward pass spends its time, found by putting a stopwatch round each entry of the kernel table. */
#pragma once

#include "base/system.h"
#include "models/model.h"

typedef struct stage {
    char name[48];
    double seconds;
    double operations; /* of matrix products: two a multiply-add */
} stage;

/* From now on the model must run on one thread. Only one model can be watched. */
void stages_watch(mmt_model *model);

/* The totals so far, in the order of first use. */
const stage *stages_read(size_t *count);
