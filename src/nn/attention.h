/* Scaled dot-product multi-head attention, a tile of queries at a time, in memory linear in the length. */
#pragma once

#include "nn/heads.h"
#include "nn/workspace.h"

/* out: [queries, value_dim] a head, which may be the queries. A query that sees no key gives zeros. */
void attend(workspace *work, const attention *a, head_matrices out);

/* The weights themselves: [queries, keys], the mean over the heads, or with `per_head` [heads, queries,
 * keys]. */
void attention_weights(workspace *work, const attention *a, bool per_head, float *weights);

/* shares: [heads, keys], the mean over the queries of the weight that each key gets. */
void attention_shares(workspace *work, const attention *a, matrix shares);
