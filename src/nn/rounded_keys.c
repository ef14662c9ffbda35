#include "nn/rounded_keys.h"

typedef struct rounding_job {
    const kernel_table *kernels;
    const attention *a;
    matrix all;
} rounding_job;

static size_t value_stride(const attention *a) {
    return round_up(a->v.first.cols, WIDEST_VECTOR);
}

key_tile rounded_tile(const kernel_table *kernels, const attention *a, matrix all, size_t head,
                      size_t first) {
    const size_t keys = kernels->key_tile, key_dim = a->k.first.cols;
    float *sizes = matrix_row(all, head * (all.rows / a->heads) + first / keys);
    float *values = sizes + keys + rounded_floats(key_dim, keys);
    return (key_tile){rounded_in(sizes + keys, key_dim, keys), rounded_in(values, keys, value_stride(a)),
                      sizes};
}

static void round_head(const void *context, size_t head, float *scratch) {
    const rounding_job *job = context;
    const kernel_table *kernels = job->kernels;
    const matrix k = head_of(job->a->k, head), v = head_of(job->a->v, head);
    float *inverses = scratch + k.cols * kernels->key_tile, *offsets = inverses + kernels->key_tile;
    for (size_t first = 0; first < k.rows; first += kernels->key_tile) {
        const key_tile tile = rounded_tile(kernels, job->a, job->all, head, first);
        const matrix keys = matrix_rows(k, first, kernels->key_tile),
                     values = matrix_rows(v, first, keys.rows);
        const matrix turned = {scratch, keys.cols, keys.rows, kernels->key_tile};
        kernels->transpose(keys, turned);
        if (first == 0) /* the first tile's mean is near enough to that of all */
            kernels->measure_rows(turned, offsets, NULL);
        kernels->round_columns(turned, offsets, NULL, tile.keys);

        kernels->measure_rows(values, NULL, tile.sizes);
        for (size_t key = 0; key < values.rows; key++)
            inverses[key] = 1 / tile.sizes[key];
        kernels->round_columns(values, NULL, inverses, tile.values);
    }
}

matrix round_keys(workspace *work, const attention *a) {
    const size_t keys = work->kernels->key_tile, key_dim = a->k.first.cols;
    const size_t tiles = a->heads * divide_up(a->k.first.rows, keys);
    const size_t each = keys + rounded_floats(key_dim, keys) + rounded_floats(keys, value_stride(a));
    const rounding_job job = {work->kernels, a,
                              matrix_over(workspace_borrow(work, tiles * each), tiles, each)};
    workspace_run(work, a->heads, (key_dim + 1) * keys + key_dim, round_head, &job);
    return job.all;
}
