/* Between a transpose on the way in and one on the way out, every matrix has a row a position. */
#include "nn/nonlocal.h"

#include "nn/attention.h"
#include "nn/layers.h"

#include <math.h>

enum {
    STRIP = 64,     /* columns that a task transposes */
    TASK_ROWS = 48, /* of a product's result */
    KEY_CHUNK = 96  /* keys summed at a time, for the cache and so that rounding does not pile up */
};

/* c comes from a, or from a and b. */
typedef struct matrix_job {
    const kernel_table *kernels;
    matrix a, b, c;
} matrix_job;

static void transpose_task(const void *context, size_t index, float *scratch) {
    const matrix_job *job = context;
    job->kernels->transpose(matrix_cols(job->a, index * STRIP, STRIP),
                            matrix_rows(job->c, index * STRIP, STRIP));
    (void)scratch;
}

static void transpose(workspace *work, matrix from, matrix to) {
    workspace_run(work, divide_up(from.cols, STRIP), 0, transpose_task,
                  &(matrix_job){.kernels = work->kernels, .a = from, .c = to});
}

static matrix project(workspace *work, const linear_layer *layer, matrix x) {
    if (layer->outputs == 0)
        return x;
    const matrix y = workspace_matrix(work, x.rows, layer->outputs);
    linear(work, layer, x, y, EPILOGUE_STORE);
    return y;
}

/* ---- Pooling ---- */

typedef struct pooling_job {
    extent map, window, pooled;
    matrix from, to;
} pooling_job;

/* The position in the map of place `inner` of window `outer`, both counted in raster order. */
static size_t locate(const pooling_job *job, size_t outer, size_t inner) {
    size_t position = 0, step = 1;
    for (size_t axis = 3; axis-- > 0; step *= job->map.sizes[axis]) {
        const size_t windows = job->pooled.sizes[axis], side = job->window.sizes[axis];
        position += (outer % windows * side + inner % side) * step;
        outer /= windows;
        inner /= side;
    }
    return position;
}

static void pooling_task(const void *context, size_t index, float *scratch) {
    const pooling_job *job = context;
    float *peaks = matrix_row(job->to, index);
    memcpy(peaks, matrix_row(job->from, locate(job, index, 0)), job->to.cols * sizeof(float));
    for (size_t place = 1; place < extent_count(job->window); place++) {
        const float *row = matrix_row(job->from, locate(job, index, place));
        for (size_t i = 0; i < job->to.cols; i++)
            peaks[i] = (row[i] > peaks[i]) | isnan(row[i]) ? row[i] : peaks[i];
    }
    (void)scratch;
}

/* Positions past the last whole window are left out. */
static matrix max_pool(workspace *work, extent map, extent window, matrix x) {
    if (extent_count(window) == 1)
        return x;
    pooling_job job = {.map = map, .window = window, .from = x};
    for (size_t axis = 0; axis < 3; axis++)
        job.pooled.sizes[axis] = map.sizes[axis] / window.sizes[axis];
    job.to = workspace_matrix(work, extent_count(job.pooled), x.cols);
    workspace_run(work, job.to.rows, 0, pooling_task, &job);
    return job.to;
}

/* ---- The pairwise functions ---- */

/* c = a^T b / keys, where a and b have a row a key. */
static void summary_task(const void *context, size_t index, float *scratch) {
    const matrix_job *job = context;
    const matrix a = matrix_cols(job->a, index * TASK_ROWS, TASK_ROWS);
    const matrix c = matrix_rows(job->c, index * TASK_ROWS, TASK_ROWS);
    for (size_t key = 0; key < a.rows; key += KEY_CHUNK)
        job->kernels->product(matrix_rows(a, key, KEY_CHUNK), matrix_rows(job->b, key, KEY_CHUNK), c,
                              PRODUCT_TRANSPOSE_A | (key ? PRODUCT_ADD : 0));
    for (size_t row = 0; row < c.rows; row++)
        for (size_t i = 0; i < c.cols; i++)
            matrix_row(c, row)[i] /= (float)a.rows;
    (void)scratch;
}

static void product_task(const void *context, size_t index, float *scratch) {
    const matrix_job *job = context;
    job->kernels->product(matrix_rows(job->a, index * TASK_ROWS, TASK_ROWS), job->b,
                          matrix_rows(job->c, index * TASK_ROWS, TASK_ROWS), 0);
    (void)scratch;
}

/* (q k^T / keys) v is q (k^T v / keys), which has no matrix of pairs. */
static void mix_linearly(workspace *work, matrix q, matrix k, matrix v, matrix y) {
    const matrix summary = workspace_matrix(work, k.cols, v.cols);
    workspace_run(work, divide_up(summary.rows, TASK_ROWS), 0, summary_task,
                  &(matrix_job){work->kernels, k, v, summary});
    workspace_run(work, divide_up(y.rows, TASK_ROWS), 0, product_task,
                  &(matrix_job){work->kernels, q, summary, y});
}

static void mix_softly(workspace *work, float scale, matrix q, matrix k, matrix v, matrix y) {
    const attention a = {.heads = 1, .q = {q, 0}, .k = {k, 0}, .v = {v, 0}, .scale = scale};
    attend(work, &a, (head_matrices){y, 0});
}

void nonlocal_forward(workspace *work, const nonlocal_block *block, extent map, matrix features, matrix out) {
    const matrix x = workspace_matrix(work, features.cols, features.rows);
    transpose(work, features, x);

    const matrix source = block->pool_first ? max_pool(work, map, block->window, x) : x;
    const matrix q = project(work, &block->theta, x);
    matrix k = project(work, &block->phi, source), v = project(work, &block->g, source);
    if (!block->pool_first) {
        k = max_pool(work, map, block->window, k);
        v = max_pool(work, map, block->window, v);
    }

    const matrix y = workspace_matrix(work, x.rows, v.cols);
    if (block->mode == NONLOCAL_CONCATENATION)
        mix_rectified(work, q, project(work, &block->key_score, k), v, y);
    else if (block->mode == NONLOCAL_DOT_PRODUCT)
        mix_linearly(work, q, k, v, y);
    else
        mix_softly(work, block->scale, q, k, v, y);

    linear(work, &block->out, y, x, EPILOGUE_ADD);
    transpose(work, x, out);
}
