/* The concatenation mode's sum. With the keys in order of falling b, a query sees the first few, up to some
 * key n, and
 *
 *     sum of (a + b_j) v_j  =  (a + b_n) slope_n + level_n,
 *     slope_n = sum of v_j,
 *     level_n = sum of (b_j - b_n) v_j  =  level_(n-1) + (b_(n-1) - b_n) slope_(n-1).
 *
 * No factor there is negative. The simpler form, a sum(v_j) + sum(b_j v_j), loses its digits when a and b are
 * large and have opposite signs. */
#include "nn/nonlocal.h"

enum { TASK_COLUMNS = 64, TASK_QUERIES = 64 };

typedef struct ranked_key {
    float b;
    uint32_t row;
} ranked_key;

typedef struct rectified_job {
    const ranked_key *keys;
    double share;          /* of one key in the mean */
    matrix slopes, levels; /* times the share, each in its key's own row; the slopes replace the values */
    matrix a, y;
} rectified_job;

/* A merge sort, since qsort allocates and may not be given NaN. Returns whichever array has the result. */
static const ranked_key *sort_falling(ranked_key *from, ranked_key *to, size_t count) {
    for (size_t run = 1; run < count; run *= 2) {
        for (size_t start = 0; start < count; start += 2 * run) {
            const size_t middle = size_min(start + run, count), end = size_min(middle + run, count);
            for (size_t i = start, left = start, right = middle; i < end; i++)
                to[i] = right == end || (left < middle && from[left].b >= from[right].b) ? from[left++]
                                                                                         : from[right++];
        }
        ranked_key *const merged = to;
        to = from;
        from = merged;
    }
    return from;
}

static void prefix_task(const void *context, size_t index, float *scratch) {
    const rectified_job *job = context;
    const matrix slopes = matrix_cols(job->slopes, index * TASK_COLUMNS, TASK_COLUMNS);
    const matrix levels = matrix_cols(job->levels, index * TASK_COLUMNS, TASK_COLUMNS);
    double slope[TASK_COLUMNS] = {0}, level[TASK_COLUMNS] = {0};
    for (size_t n = 0; n < slopes.rows; n++) {
        const double drop = n ? (double)job->keys[n - 1].b - job->keys[n].b : 0;
        float *slope_n = matrix_row(slopes, job->keys[n].row),
              *level_n = matrix_row(levels, job->keys[n].row);
        for (size_t i = 0; i < slopes.cols; i++) {
            level[i] += drop * slope[i];
            slope[i] += job->share * slope_n[i];
            level_n[i] = (float)level[i];
            slope_n[i] = (float)slope[i];
        }
    }
    (void)scratch;
}

/* The last key with a + b above 0, or the first if there is none. */
static ranked_key last_seen(const ranked_key *keys, size_t count, float a) {
    for (size_t half; (half = count / 2) > 0; count -= half)
        keys += a + keys[half].b > 0 ? half : 0;
    return *keys;
}

static void query_task(const void *context, size_t index, float *scratch) {
    const rectified_job *job = context;
    const matrix y = matrix_rows(job->y, index * TASK_QUERIES, TASK_QUERIES);
    for (size_t row = 0; row < y.rows; row++) {
        const float a = *matrix_row(job->a, index * TASK_QUERIES + row);
        const ranked_key key = last_seen(job->keys, job->slopes.rows, a);
        const float reach = a + key.b < 0 ? 0 : a + key.b; /* the first key's level is 0 */
        const float *slope = matrix_row(job->slopes, key.row), *level = matrix_row(job->levels, key.row);
        for (size_t i = 0; i < y.cols; i++)
            matrix_row(y, row)[i] = reach * slope[i] + level[i];
    }
    (void)scratch;
}

void mix_rectified(workspace *work, matrix a, matrix b, matrix v, matrix y) {
    rectified_job job = {.share = 1 / (double)v.rows, .slopes = v, .a = a, .y = y};
    job.levels = workspace_matrix(work, v.rows, v.cols);
    ranked_key *keys =
        (ranked_key *)workspace_matrix(work, 1, 2 * v.rows * sizeof *keys / sizeof(float)).data;
    if (work->exhausted)
        return;
    for (uint32_t row = 0; row < v.rows; row++) {
        keys[row] = (ranked_key){*matrix_row(b, row), row};
        job.share += 0 * keys[row].b; /* a score that overflowed has no place in the order, and must show */
    }
    job.keys = sort_falling(keys, keys + v.rows, v.rows);
    workspace_run(work, divide_up(v.cols, TASK_COLUMNS), 0, prefix_task, &job);
    workspace_run(work, divide_up(y.rows, TASK_QUERIES), 0, query_task, &job);
}
