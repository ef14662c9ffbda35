/* Scaled dot-product multi-head attention, a tile of queries at a time, in memory linear in the length. */
#pragma once

#include "nn/workspace.h"

/* A matrix a head: the first, and the floats from each to the next. */
typedef struct head_matrices {
    matrix first;
    size_t step;
} head_matrices;

static inline matrix head_of(head_matrices all, size_t head) {
    all.first.data += head * all.step;
    return all.first;
}

/* The columns of m, cut into `heads` equal parts. */
static inline head_matrices split_heads(matrix m, size_t heads) {
    return (head_matrices){matrix_cols(m, 0, m.cols / heads), m.cols / heads};
}

typedef struct attention {
    size_t heads;
    head_matrices q, k, v; /* [queries, key_dim], [keys, key_dim], [keys, value_dim] */
    float scale;           /* of the scores; above 0 */
    const uint8_t *hidden; /* NULL, or [keys]: not 0 hides the key */
    bool causal;           /* query i sees keys 0 to i */
} attention;

/* out: [queries, value_dim] a head, which may be the queries. A query that sees no key gives zeros. */
void attend(workspace *work, const attention *a, head_matrices out);

/* The weights themselves: [queries, keys], the mean over the heads, or with `per_head` [heads, queries,
 * keys]. */
void attention_weights(workspace *work, const attention *a, bool per_head, float *weights);

/* shares: [heads, keys], the mean over the queries of the weight that each key gets. */
void attention_shares(workspace *work, const attention *a, matrix shares);
