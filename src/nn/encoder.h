/* The pre-norm Transformer encoder that every family with blocks shares. */
#pragma once

#include "nn/attention.h"
#include "nn/layers.h"

typedef struct encoder_block {
    norm_layer norm1, norm2;
    linear_layer qkv;  /* dim -> 3 dim */
    linear_layer out;  /* dim -> dim */
    linear_layer up;   /* dim -> mlp_dim */
    linear_layer down; /* mlp_dim -> dim */
} encoder_block;

/* The last block's qkv once more, rearranged for a single query. */
typedef struct pooled_projections {
    linear_layer query;   /* dim -> dim */
    linear_layer *keys;   /* [heads]: head_dim -> dim, the transpose of the head's rows, with no bias */
    linear_layer *values; /* [heads]: dim -> head_dim */
} pooled_projections;

typedef struct encoder {
    size_t dim, mlp_dim, heads, depth;
    epilogue activation;
    bool causal;
    encoder_block *blocks; /* [depth] */
    pooled_projections last;
    norm_layer norm;       /* after the last block */
    bool norm_pooled_only; /* the other rows go without it */
} encoder;

typedef struct sequence {
    matrix rows;   /* [tokens, dim], inside the pass's x */
    size_t pooled; /* the row that is wanted */
} sequence;

/* Asks for the attention weights of one block, in a pass over one sequence. */
typedef struct attention_observer {
    size_t block;
    bool per_head;
    float *weights;
} attention_observer;

/* Sequences of any lengths that go through the encoder together, sharing each fetch of the weights. */
typedef struct encoder_pass {
    matrix x; /* their rows, one sequence after another; updated in place */
    const sequence *sequences;
    size_t count;
    bool all_rows;                      /* leave every row's final state in x */
    const attention_observer *observer; /* NULL, or with all_rows */
} encoder_pass;

/* pooled: [count, dim], the final state of each sequence's wanted row. */
void encode(workspace *work, const encoder *net, const encoder_pass *pass, matrix pooled);

/* Attention between the rows of qkv, whose columns are the queries, the keys and then, if at all, the values.
 */
attention self_attention(matrix qkv, size_t dim, size_t heads);

/* mixed: [n * heads, dim], each head's weighted sum of the inputs. Gives y, [n, dim]: what the same weights
 * would have made of the values, since they add up to 1. */
void project_values(workspace *work, const linear_layer *values, matrix mixed, matrix y);
