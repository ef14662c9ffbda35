/* Scores are held as [keys, queries]. Only the tile of queries is transposed for that: keys and values are
 * read where they lie, and the softmax of a query runs down a lane. */
#include "nn/attention.h"

#include "nn/layers.h"
#include "nn/rounded_keys.h"

#include <float.h>
#include <math.h>

enum {
    CACHED_KEYS = 4096,        /* more may not stay in the caches from one tile of queries to the next */
    SHARE_PARTS = 4,           /* fixed, so that the order of the sums does not depend on the threads */
    LEAST_ROUNDED_QUERIES = 48 /* fewer do not repay rounding the keys and values */
};

typedef struct attention_job {
    const kernel_table *kernels;
    const attention *a;
    size_t tiles; /* of queries */
    head_matrices out;
    bool per_head;
    matrix rounded_keys; /* no rows where the work is in floats */
} attention_job;

/* One head's work on one tile of queries. Every matrix has a column a query. */
typedef struct query_tile {
    size_t head, first;
    matrix queries; /* [key_dim] */
    matrix scores;  /* [keys taken at once] */
    matrix mixed;   /* [value_dim] */
    softmax_state softmax;
} query_tile;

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

/* Takes the scores of the keys from `first` on into the softmax. They become weights, not yet normalised. */
static void weigh_scores(const attention_job *job, const query_tile *t, size_t first, matrix scores) {
    const attention *a = job->a;
    for (size_t key = first; (a->mask || a->causal) && key < first + scores.rows; key++) {
        size_t blind = a->causal && key > t->first ? size_min(key - t->first, scores.cols) : 0;
        if (a->mask && a->mask[key])
            blind = scores.cols;
        for (size_t query = 0; query < blind; query++)
            matrix_row(scores, key - first)[query] = -INFINITY;
    }
    job->kernels->softmax_step(scores, a->scale, &t->softmax);
}

static void weigh_keys(const attention_job *job, const query_tile *t, size_t first, matrix scores,
                       unsigned flags) {
    job->kernels->product(matrix_rows(head_of(job->a->k, t->head), first, scores.rows), t->queries, scores,
                          flags);
    weigh_scores(job, t, first, scores);
}

/* Turns the totals into the factors that make each query's weights add up to `sum`. */
static const float *normalisers(const query_tile *t, float sum) {
    float *total = t->softmax.total;
    for (size_t i = 0; i < t->scores.stride; i++)
        total[i] = sum / (total[i] + FLT_MIN); /* a total is 0, with weights of 0, or else at least 1 */
    return total;
}

/* t->mixed = the weighted sum of the values of keys 0 to end - 1, the last of which is not masked. */
static void mix(const attention_job *job, const query_tile *t, size_t end) {
    const attention *a = job->a;
    const kernel_table *kernels = job->kernels;
    unsigned add = 0;
    for (size_t key = 0; key < end; key += kernels->key_tile, add = PRODUCT_ADD) {
        while (a->mask && a->mask[key])
            key++;
        const unsigned ahead =
            end > CACHED_KEYS && key + 2 * kernels->key_tile <= end ? PRODUCT_FETCH_AHEAD : 0;
        const matrix weights = matrix_rows(t->scores, 0, end - key);
        weigh_keys(job, t, key, weights, ahead);
        if (add)
            kernels->scale_columns(t->mixed, t->softmax.correction);
        kernels->product(matrix_rows(head_of(a->v, t->head), key, weights.rows), weights, t->mixed,
                         PRODUCT_TRANSPOSE_A | add | ahead);
    }
}

/* The same in int16. */
static void mix_rounded(const attention_job *job, const query_tile *t, size_t end, float *room) {
    const kernel_table *kernels = job->kernels;
    const size_t stride = t->queries.stride;
    const rounded queries = rounded_in(room, t->queries.rows, stride);
    kernels->round_columns(t->queries, NULL, NULL, queries);
    for (size_t key = 0; key < end; key += kernels->key_tile) {
        const key_tile tile = rounded_tile(kernels, job->a, job->rounded_keys, t->head, key);
        const matrix scores = matrix_rows(t->scores, 0, end - key);
        const rounded weights =
            rounded_in(room + rounded_floats(t->queries.rows, stride), scores.rows, stride);
        kernels->rounded_product(tile.keys, queries, scores, NULL);
        weigh_scores(job, t, key, scores);
        kernels->round_columns(scores, NULL, tile.sizes, weights);
        kernels->rounded_product(tile.values, weights, t->mixed, key ? t->softmax.correction : NULL);
    }
}

static void attend_task(const void *context, size_t index, float *scratch) {
    const attention_job *job = context;
    const attention *a = job->a;
    const kernel_table *kernels = job->kernels;
    const query_tile t =
        begin_tile(job, index / job->tiles, index % job->tiles, kernels->key_tile, a->v.first.cols, scratch);
    size_t end = a->causal ? size_min(a->k.first.rows, t.first + t.queries.cols) : a->k.first.rows;
    while (a->mask && end > 0 && a->mask[end - 1])
        end--;

    if (end == 0)
        memset(t.mixed.data, 0, t.mixed.rows * t.mixed.stride * sizeof(float));
    else if (job->rounded_keys.rows)
        mix_rounded(job, &t, end, matrix_row(t.mixed, t.mixed.rows));
    else
        mix(job, &t, end);
    kernels->scale_columns(t.mixed, normalisers(&t, 1));
    kernels->transpose(t.mixed, matrix_rows(head_of(job->out, t.head), t.first, t.mixed.cols));
}

static attention_job make_job(const workspace *work, const attention *a, head_matrices out) {
    return (attention_job){work->kernels, a, divide_up(a->q.first.rows, work->kernels->query_tile),
                           .out = out};
}

void attend(workspace *work, const attention *a, head_matrices out) {
    const kernel_table *kernels = work->kernels;
    attention_job job = make_job(work, a, out);
    if (kernels->rounded_product && !a->mask && a->q.first.rows >= LEAST_ROUNDED_QUERIES)
        job.rounded_keys = round_keys(work, a);
    const size_t floats =
        2 * tile_floats(&job, kernels->key_tile, a->v.first.cols); /* with room for rounding */
    workspace_run(work, a->heads * job.tiles, floats, attend_task, &job);
}

static void weights_task(const void *context, size_t index, float *scratch) {
    const attention_job *job = context;
    const size_t keys = job->a->k.first.rows, heads = job->a->heads;
    for (size_t head = 0; head < heads; head++) {
        const query_tile t = begin_tile(job, head, index, keys, keys, scratch);
        const matrix out = matrix_rows(head_of(job->out, head), t.first, t.scores.cols);
        weigh_keys(job, &t, 0, t.scores, 0);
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
        weigh_keys(job, &t, 0, t.scores, 0);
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
