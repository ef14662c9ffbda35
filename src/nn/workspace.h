/* What a forward pass runs on: kernels, threads and scratch memory.
 *
 * Layers return nothing. If memory runs out they set `exhausted` and do no more, so code that only chains
 * layers checks once, at the end; code that touches a matrix itself checks first. */
#pragma once

#include "base/pool.h"
#include "kernels/kernels.h"

typedef struct workspace {
    const kernel_table *kernels;
    pool *workers; /* NULL for the calling thread alone */
    arena *memory;
    float *scratch; /* [threads, scratch_floats] */
    size_t scratch_floats;
    float *spare; /* what workspace_borrow lends */
    size_t spare_floats;
    bool exhausted;
} workspace;

/* The scratch that a thread has in any case, in floats: about what the second-level cache can spare. */
enum { SCRATCH_BUDGET = 160 << 10 };

workspace workspace_make(const kernel_table *kernels, pool *workers, arena *memory);

/* Not cleared, and with rows padded to whole vectors. Without memory, a view that must not be touched. */
matrix workspace_matrix(workspace *work, size_t rows, size_t cols);

/* Memory that lasts until the next call, for a layer's own use. NULL if there is none. */
float *workspace_borrow(workspace *work, size_t floats);

/* pool_run, with `floats` of scratch for each thread. */
typedef void workspace_task(const void *job, size_t index, float *scratch);
void workspace_run(workspace *work, size_t count, size_t floats, workspace_task *task, const void *job);
