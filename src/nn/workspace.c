#include "nn/workspace.h"

workspace workspace_make(const kernel_table *kernels, pool *workers, arena *memory) {
    return (workspace){.kernels = kernels, .workers = kernels->serial ? NULL : workers, .memory = memory};
}

static float *take_floats(workspace *work, size_t rows, size_t stride) {
    float *values = work->exhausted ? NULL : ARENA_NEW(work->memory, float, size_mul(rows, stride));
    work->exhausted = !values;
    return values;
}

matrix workspace_matrix(workspace *work, size_t rows, size_t cols) {
    const size_t stride = padded_stride(cols);
    return (matrix){take_floats(work, rows, stride), rows, cols, stride};
}

float *workspace_borrow(workspace *work, size_t floats) {
    if (floats > work->spare_floats) {
        work->spare = take_floats(work, 1, floats);
        work->spare_floats = floats;
    }
    return work->spare;
}

typedef struct dispatch {
    const workspace *work;
    workspace_task *task;
    const void *job;
} dispatch;

static void run_task(void *context, size_t index, size_t thread) {
    const dispatch *d = context;
    d->task(d->job, index, d->work->scratch + thread * d->work->scratch_floats);
}

void workspace_run(workspace *work, size_t count, size_t floats, workspace_task *task, const void *job) {
    if (!work->scratch || floats > work->scratch_floats) {
        work->scratch_floats = round_up(size_max(floats, SCRATCH_BUDGET), WIDEST_VECTOR);
        work->scratch = take_floats(work, pool_threads(work->workers), work->scratch_floats);
    }
    if (!work->exhausted)
        pool_run(work->workers, count, run_task, &(dispatch){work, task, job});
}
