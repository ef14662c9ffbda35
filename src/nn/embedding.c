#include "nn/embedding.h"

typedef struct patch_job {
    const kernel_table *kernels;
    const float *values;
    size_t height, width, size;
    matrix patches; /* [patches, channels * size * size] */
} patch_job;

/* Copies one row of the grid. */
static void gather_task(const void *context, size_t grid_row, float *scratch) {
    const patch_job *job = context;
    const size_t size = job->size, across = job->width / size;
    const matrix patches = matrix_rows(job->patches, grid_row * across, across);
    for (size_t line = 0; line < patches.cols / size; line++) {
        const size_t channel = line / size, y = grid_row * size + line % size;
        const matrix pieces =
            matrix_over(job->values + (channel * job->height + y) * job->width, across, size);
        job->kernels->activate(pieces, matrix_cols(patches, line * size, size), EPILOGUE_STORE);
    }
    (void)scratch;
}

void add_patches(workspace *work, const patch_layer *layer, const float *values, size_t height, size_t width,
                 matrix x) {
    const matrix patches = workspace_matrix(work, x.rows, layer->projection.inputs);
    const patch_job job = {work->kernels, values, height, width, layer->size, patches};
    workspace_run(work, height / layer->size, 0, gather_task, &job);
    linear(work, &layer->projection, patches, x, EPILOGUE_ADD);
}

void look_up(workspace *work, matrix table, const int32_t *ids, matrix x, epilogue finish) {
    for (size_t t = 0; t < x.rows; t++)
        apply(work, matrix_rows(table, ids ? (size_t)ids[t] : t, 1), matrix_rows(x, t, 1), finish);
}

void add_to_rows(workspace *work, matrix table, size_t row, matrix x) {
    apply(work, (matrix){matrix_row(table, row), x.rows, x.cols, 0}, x, EPILOGUE_ADD);
}
