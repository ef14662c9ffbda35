/* Scores are held as [keys, queries]. Only the tile of queries is transposed for that: keys and values are
 * read where they lie, and the softmax of a query runs down a lane. */
#include "nn/attention.h"

#include "nn/layers.h"

#include <float.h>
#include <math.h>

enum { SHARE_PARTS = 4 }; /* fixed, so that the order of the sums does not depend on the threads */

typedef struct attention_job {
    const kernel_table *kernels;
    const attention *a;
    size_t tiles; /* of queries */
    head_matrices out;
    bool per_head;
} attention_job;

/* One head's work on one tile of queries. Every matrix has a column a query. */
typedef struct query_tile {
    size_t head, first;
    matrix queries; /* [key_dim] */
    matrix scores;  /* [keys taken at once] */
    matrix mixed;   /* [value_dim] */
    softmax_state softmax;
} query_tile;

static matrix head_of(head_matrices all, size_t head) {
    all.first.data += head * all.step;
    return all.first;
}

static size_t tile_floats(const attention_job *job, size_t keys, size_t value_dim) {
    return (job->a->q.first.cols + keys + value_dim + 3) * job->kernels->query_tile;
}

static query_tile begin_tile(const attention_job *job, size_t head, size_t index, size_t keys,
                             size_t value_dim, float *scratch) {
    const size_t first = index * job->kernels->query_tile;
    const matrix q = matrix_rows(head_of(job->a->q, head), first, job->kernels->query_tile);
    const size_t stride = round_up(q.rows, WIDEST_VECTOR);
    const matrix all = {scratch + 3 * stride, q.cols + keys + value_dim, q.rows, stride};
    const query_tile t = {head,
                          first,
                          matrix_rows(all, 0, q.cols),
                          matrix_rows(all, q.cols, keys),
                          matrix_rows(all, q.cols + keys, value_dim),
                          {scratch, scratch + stride, scratch + 2 * stride}};
    for (size_t i = 0; i < stride; i++) {
        t.softmax.peak[i] = -FLT_MAX;
        t.softmax.total[i] = 0;
    }
    if (q.rows < stride)
        memset(all.data, 0, all.rows * stride * sizeof(float));
    job->kernels->transpose(q, t.queries);
    return t;
}

/* Takes `count` keys from `first` on into the softmax, and returns their weights, not yet normalised. */
static matrix weigh_keys(const attention_job *job, const query_tile *t, size_t first, size_t count) {
    const attention *a = job->a;
    const matrix scores = matrix_rows(t->scores, 0, count);
    job->kernels->product(matrix_rows(head_of(a->k, t->head), first, count), t->queries, scores, 0);
    for (size_t key = first; (a->hidden || a->causal) && key < first + count; key++) {
        size_t blind = a->causal && key > t->first ? size_min(key - t->first, scores.cols) : 0;
        if (a->hidden && a->hidden[key])
            blind = scores.cols;
        for (size_t query = 0; query < blind; query++)
            matrix_row(scores, key - first)[query] = -INFINITY;
    }
    job->kernels->softmax_step(scores, a->scale, &t->softmax);
    return scores;
}

/* Turns the totals into the factors that make each query's weights add up to `sum`. */
static const float *normalisers(const query_tile *t, float sum) {
    float *total = t->softmax.total;
    for (size_t i = 0; i < t->scores.stride; i++)
        total[i] = sum / (total[i] + FLT_MIN); /* a total is 0, with weights of 0, or else at least 1 */
    return total;
}

static void attend_task(const void *context, size_t index, float *scratch) {
    const attention_job *job = context;
    const attention *a = job->a;
    const kernel_table *kernels = job->kernels;
    const matrix v = head_of(a->v, index / job->tiles);
    const query_tile t =
        begin_tile(job, index / job->tiles, index % job->tiles, kernels->key_tile, v.cols, scratch);

    size_t end = a->causal ? size_min(v.rows, t.first + t.queries.cols) : v.rows;
    while (a->hidden && end > 0 && a->hidden[end - 1])
        end--;
    bool begun = false;
    for (size_t key = 0, count; key < end; key += count, begun = true) {
        while (a->hidden && a->hidden[key])
            key++;
        count = size_min(kernels->key_tile, end - key);
        const matrix weights = weigh_keys(job, &t, key, count);
        if (begun)
            kernels->scale_columns(t.mixed, t.softmax.correction);
        kernels->product(matrix_rows(v, key, count), weights, t.mixed,
                         PRODUCT_TRANSPOSE_A | (begun ? PRODUCT_ADD : 0));
    }
    if (!begun)
        memset(t.mixed.data, 0, t.mixed.rows * t.mixed.stride * sizeof(float));
    kernels->scale_columns(t.mixed, normalisers(&t, 1));
    kernels->transpose(t.mixed, matrix_rows(head_of(job->out, t.head), t.first, t.mixed.cols));
}

static attention_job make_job(const workspace *work, const attention *a, head_matrices out) {
    return (attention_job){work->kernels, a, divide_up(a->q.first.rows, work->kernels->query_tile), out,
                           false};
}

void attend(workspace *work, const attention *a, head_matrices out) {
    const attention_job job = make_job(work, a, out);
    const size_t floats = tile_floats(&job, work->kernels->key_tile, a->v.first.cols);
    workspace_run(work, a->heads * job.tiles, floats, attend_task, &job);
}

static void weights_task(const void *context, size_t index, float *scratch) {
    const attention_job *job = context;
    const size_t keys = job->a->k.first.rows, heads = job->a->heads;
    for (size_t head = 0; head < heads; head++) {
        const query_tile t = begin_tile(job, head, index, keys, keys, scratch);
        const matrix out = matrix_rows(head_of(job->out, head), t.first, t.scores.cols);
        weigh_keys(job, &t, 0, keys);
        job->kernels->scale_columns(t.scores, normalisers(&t, job->per_head ? 1 : 1 / (float)heads));
        if (job->per_head || head == 0) {
            job->kernels->transpose(t.scores, out);
        } else {
            const matrix turned = matrix_over(t.mixed.data, out.rows, keys);
            job->kernels->transpose(t.scores, turned);
            job->kernels->activate(turned, out, EPILOGUE_ADD);
        }
    }
}

void attention_weights(workspace *work, const attention *a, bool per_head, float *weights) {
    const size_t queries = a->q.first.rows, keys = a->k.first.rows;
    attention_job job = make_job(work, a, (head_matrices){matrix_over(weights, queries, keys), 0});
    job.per_head = per_head;
    job.out.step = per_head ? queries * keys : 0;
    workspace_run(work, job.tiles, tile_floats(&job, keys, keys), weights_task, &job);
}

/* job->out has a matrix a part, with a row a head. */
static void shares_task(const void *context, size_t index, float *scratch) {
    const attention_job *job = context;
    const size_t keys = job->a->k.first.rows, head = index / SHARE_PARTS, part = index % SHARE_PARTS;
    float *shares = matrix_row(head_of(job->out, part), head);
    memset(shares, 0, keys * sizeof(float));
    for (size_t tile = part; tile < job->tiles; tile += SHARE_PARTS) {
        const query_tile t = begin_tile(job, head, tile, keys, 0, scratch);
        weigh_keys(job, &t, 0, keys);
        job->kernels->add_row_sums(t.scores, normalisers(&t, 1 / (float)job->a->q.first.rows), shares);
    }
}

void attention_shares(workspace *work, const attention *a, matrix shares) {
    const matrix parts = workspace_matrix(work, SHARE_PARTS * a->heads, shares.cols);
    if (work->exhausted)
        return;
    const attention_job job =
        make_job(work, a, (head_matrices){matrix_rows(parts, 0, a->heads), a->heads * parts.stride});
    workspace_run(work, a->heads * SHARE_PARTS, tile_floats(&job, shares.cols, 0), shares_task, &job);
    for (size_t part = 0; part < SHARE_PARTS; part++)
        apply(work, head_of(job.out, part), shares, part ? EPILOGUE_ADD : EPILOGUE_STORE);
}
