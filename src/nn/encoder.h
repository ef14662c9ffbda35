/* The Transformer encoder that every family with blocks shares. */
#pragma once

#include "nn/attention.h"
#include "nn/layers.h"

typedef enum norm_place {
    NORM_BEFORE, /* x += f(norm(x)) */
    NORM_AFTER   /* x = norm(x + f(x)) */
} norm_place;

typedef enum final_norm {
    FINAL_NORM_ALL_ROWS, /* after the last block */
    FINAL_NORM_POOLED,   /* after pooling */
    FINAL_NORM_NONE
} final_norm;

typedef enum activation {
    ACTIVATION_GELU,
    ACTIVATION_GELU_TANH,
    ACTIVATION_QUICK_GELU,
    ACTIVATION_RELU
} activation;

typedef enum pooling {
    POOL_ONE_ROW, /* the row that each sequence names */
    POOL_MEAN,
    POOL_NONE /* the family pools the rows in the pass's x itself */
} pooling;

/* All the ways in which two encoders of the same sizes can differ. */
typedef struct encoder_form {
    norm_place norms;
    final_norm final_norm;
    bool layer_scale; /* a gain for each channel of a branch, which loading folds into `out` and `down` */
    activation activation;
    bool causal;
    pooling pooling;
} encoder_form;

typedef struct encoder_block {
    norm_layer norm1, norm2;
    linear_layer qkv;  /* dim -> 3 dim */
    linear_layer out;  /* dim -> dim */
    linear_layer up;   /* dim -> mlp_dim */
    linear_layer down; /* mlp_dim -> dim */
} encoder_block;

/* An attention's qkv, rearranged for a single query. */
typedef struct pooled_projections {
    linear_layer query;   /* dim -> dim */
    linear_layer *keys;   /* [heads]: head_dim -> dim, the transpose of the head's rows, with no bias */
    linear_layer *values; /* [heads]: dim -> head_dim */
} pooled_projections;

typedef struct encoder {
    size_t dim, mlp_dim, heads, depth;
    encoder_form form;
    encoder_block *blocks;   /* [depth] */
    pooled_projections last; /* with POOL_ONE_ROW */
    norm_layer norm;         /* the final one; its eps is set even if there is none */
} encoder;

typedef struct sequence {
    matrix rows;   /* [tokens, dim], inside the pass's x */
    size_t pooled; /* the row that POOL_ONE_ROW takes */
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

/* pooled: [count, dim], a row for each sequence. */
void encode(workspace *work, const encoder *net, const encoder_pass *pass, matrix pooled);

/* Attention with one query for each sequence, over its rows. queries and `mixed` are [count, dim], and may be
 * the same. */
void attend_one_query(workspace *work, const encoder *net, const pooled_projections *layers,
                      const encoder_pass *pass, matrix queries, matrix mixed);

/* x += mlp(norm2(x)), or its post-norm form, for a few rows. */
void feed_forward(workspace *work, const encoder *net, const encoder_block *block, matrix x);

/* Attention between the rows of qkv. Its columns hold the queries, then the keys, and then the values, which
 * may be left out. */
attention self_attention(matrix qkv, size_t dim, size_t heads);

/* mixed: [n * heads, dim], each head's weighted sum of the inputs. Gives y, [n, dim]: what the same weights
 * would have made of the values, since they add up to 1. */
void project_values(workspace *work, const linear_layer *values, matrix mixed, matrix y);
