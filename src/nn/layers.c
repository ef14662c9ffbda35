#include "nn/layers.h"

#include <math.h>

enum {
    LEAST_TASK_WORK = 1 << 17, /* multiply-adds: less is not worth another thread */
    LEAST_TASK_TILES = 8       /* rows, in tiles: with fewer, fetching the weights outweighs using them */
};

typedef struct linear_job {
    const kernel_table *kernels;
    const linear_layer *layer;
    matrix x, y;
    epilogue finish;
    size_t rows, cols, across; /* of one task, and the tasks in a row of them */
} linear_job;

static void linear_task(const void *context, size_t index, float *scratch) {
    const linear_job *job = context;
    const size_t row = index / job->across * job->rows, col = index % job->across * job->cols;
    const matrix y = matrix_cols(matrix_rows(job->y, row, job->rows), col, job->cols);
    job->kernels->linear(job->layer, col, matrix_rows(job->x, row, job->rows), y, job->finish, scratch);
}

/* The size of each of `parts` nearly equal parts, in whole units. */
static size_t part_size(size_t total, size_t parts, size_t unit) {
    return round_up(divide_up(total, size_max(parts, 1)), unit);
}

/* Floats for a block of rows. Each block fetches all the weights, so where those far exceed the second-level
 * cache it is better that the rows overflow it too. */
static size_t row_budget(const linear_layer *layer) {
    const size_t weights = layer->outputs * format_words(layer->format, layer->inputs);
    return weights > 1 << 20 ? 2 * SCRATCH_BUDGET : SCRATCH_BUDGET * 7 / 8;
}

void linear(workspace *work, const linear_layer *layer, matrix x, matrix y, epilogue finish) {
    if (x.rows == 0)
        return;
    const kernel_table *kernels = work->kernels;
    const size_t worth = 1 + size_max(x.rows, 8) * layer->inputs * layer->outputs / LEAST_TASK_WORK;
    const size_t threads = size_min(pool_threads(work->workers), worth), tile = kernels->row_tile;

    /* Threads share out the rows if there are enough, and otherwise the outputs as well. */
    const size_t ways = size_max(1, size_min(threads, x.rows / (LEAST_TASK_TILES * tile)));
    const size_t blocks = round_up(divide_up(linear_scratch(layer, x.rows), row_budget(layer)), ways);
    linear_job job = {kernels, layer, x, y, finish, part_size(x.rows, blocks, tile), 0, 0};
    const size_t down = divide_up(x.rows, job.rows);
    job.cols = part_size(y.cols, threads / ways, WIDEST_PANEL);
    job.across = divide_up(y.cols, job.cols);
    workspace_run(work, down * job.across, linear_scratch(layer, size_min(job.rows, x.rows)), linear_task,
                  &job);
}

void multiply(workspace *work, matrix a, matrix b, matrix c) {
    if (!work->exhausted)
        work->kernels->product(a, b, c, 0);
}

typedef struct norm_job {
    const kernel_table *kernels;
    const norm_layer *norm;
    matrix x, y;
    size_t rows; /* of one task */
} norm_job;

static void norm_task(const void *context, size_t index, float *scratch) {
    const norm_job *job = context;
    const size_t row = index * job->rows;
    job->kernels->layer_norm(job->norm, matrix_rows(job->x, row, job->rows),
                             matrix_rows(job->y, row, job->rows));
    (void)scratch;
}

void layer_norm(workspace *work, const norm_layer *norm, matrix x, matrix y) {
    const size_t rows = size_max(32, part_size(x.rows, pool_threads(work->workers), work->kernels->row_tile));
    workspace_run(work, divide_up(x.rows, rows), 0, norm_task, &(norm_job){work->kernels, norm, x, y, rows});
}

void apply(workspace *work, matrix x, matrix y, epilogue finish) {
    if (!work->exhausted)
        work->kernels->activate(x, y, finish);
}

void average_rows(workspace *work, matrix x, matrix mean) {
    enum { AT_ONCE = 256 };
    for (size_t first = 0; first < x.cols && !work->exhausted; first += AT_ONCE) {
        const matrix part = matrix_cols(x, first, AT_ONCE);
        double sums[AT_ONCE] = {0};
        for (size_t row = 0; row < part.rows; row++)
            for (size_t i = 0; i < part.cols; i++)
                sums[i] += matrix_row(part, row)[i];
        for (size_t i = 0; i < part.cols; i++)
            mean.data[first + i] = (float)(sums[i] / (double)x.rows);
    }
}

void normalise_rows(matrix x) {
    for (size_t row = 0; row < x.rows; row++) {
        float *values = matrix_row(x, row);
        double squares = 0;
        for (size_t i = 0; i < x.cols; i++)
            squares += (double)values[i] * values[i];
        const double length = sqrt(squares);
        for (size_t i = 0; i < x.cols && length > 0; i++)
            values[i] = (float)(values[i] / length);
    }
}
