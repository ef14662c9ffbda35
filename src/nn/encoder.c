#include "nn/encoder.h"

#include <math.h>

typedef struct block_scratch {
    matrix normed; /* [rows, dim] */
    matrix qkv;    /* [rows, 3 dim] */
    matrix hidden; /* [rows, mlp_dim], in the same memory as qkv */
} block_scratch;

static float score_scale(size_t dim, size_t heads) {
    return (float)sqrt((double)heads / (double)dim);
}

attention self_attention(matrix qkv, size_t dim, size_t heads) {
    return (attention){.heads = heads,
                       .q = split_heads(matrix_cols(qkv, 0, dim), heads),
                       .k = split_heads(matrix_cols(qkv, dim, dim), heads),
                       .v = split_heads(matrix_cols(qkv, 2 * dim, dim), heads),
                       .scale = score_scale(dim, heads)};
}

/* Every `heads`th row of m, from row `head` on. */
static matrix rows_of_head(matrix m, size_t heads, size_t head) {
    return (matrix){matrix_row(m, head), m.rows / heads, m.cols, m.stride * heads};
}

void project_values(workspace *work, const linear_layer *values, matrix mixed, matrix y) {
    const size_t head_dim = values->outputs, heads = y.cols / head_dim;
    for (size_t h = 0; h < heads; h++)
        linear(work, &values[h], rows_of_head(mixed, heads, h), matrix_cols(y, h * head_dim, head_dim),
               EPILOGUE_STORE);
}

/* The second half of a block: x += out(mixed), then x += mlp(norm2(x)). `mixed` is in s.normed. */
static void feed_forward(workspace *work, const encoder *net, const encoder_block *block, matrix x,
                         block_scratch s) {
    const matrix normed = matrix_rows(s.normed, 0, x.rows), hidden = matrix_rows(s.hidden, 0, x.rows);
    linear(work, &block->out, normed, x, EPILOGUE_ADD);
    layer_norm(work, &block->norm2, x, normed);
    linear(work, &block->up, normed, hidden, net->activation);
    linear(work, &block->down, hidden, x, EPILOGUE_ADD);
}

static void run_block(workspace *work, const encoder *net, size_t index, const encoder_pass *pass,
                      block_scratch s) {
    const encoder_block *block = &net->blocks[index];
    layer_norm(work, &block->norm1, pass->x, s.normed);
    linear(work, &block->qkv, s.normed, s.qkv, EPILOGUE_STORE);
    for (size_t i = 0, first = 0; i < pass->count; first += pass->sequences[i++].rows.rows) {
        const size_t tokens = pass->sequences[i].rows.rows;
        attention a = self_attention(matrix_rows(s.qkv, first, tokens), net->dim, net->heads);
        a.causal = net->causal;
        attend(work, &a, split_heads(matrix_rows(s.normed, first, tokens), net->heads));
        if (pass->observer && pass->observer->block == index)
            attention_weights(work, &a, pass->observer->per_head, pass->observer->weights);
    }
    feed_forward(work, net, block, pass->x, s);
}

static void gather_pooled(workspace *work, const encoder_pass *pass, matrix pooled) {
    for (size_t i = 0; i < pass->count; i++) {
        const sequence *each = &pass->sequences[i];
        apply(work, matrix_rows(each->rows, each->pooled, 1), matrix_rows(pooled, i, 1), EPILOGUE_STORE);
    }
}

/* The last block for the wanted rows alone. Keys and values are never formed: a head's score for token j is
 * (W_k^T q) . x_j, and its result is W_v (sum of p_j x_j). The heads so become the queries of a single
 * attention over the normed tokens. */
static void run_pooled_block(workspace *work, const encoder *net, const encoder_pass *pass, matrix pooled,
                             block_scratch s) {
    const encoder_block *block = &net->blocks[net->depth - 1];
    const size_t heads = net->heads, head_dim = net->dim / heads;
    const matrix q = matrix_cols(matrix_rows(s.qkv, 0, pass->count), 0, net->dim);
    const matrix rows = matrix_rows(s.normed, 0, pass->count);
    const matrix probes = workspace_matrix(work, pass->count * heads, net->dim);
    if (work->exhausted)
        return;

    gather_pooled(work, pass, pooled);
    layer_norm(work, &block->norm1, pooled, rows);
    linear(work, &net->last.query, rows, q, EPILOGUE_STORE);
    for (size_t h = 0; h < heads; h++)
        linear(work, &net->last.keys[h], matrix_cols(q, h * head_dim, head_dim),
               rows_of_head(probes, heads, h), EPILOGUE_STORE);

    layer_norm(work, &block->norm1, pass->x, pass->x);
    for (size_t i = 0; i < pass->count; i++) {
        const sequence *each = &pass->sequences[i];
        const head_matrices seen = {matrix_rows(each->rows, 0, net->causal ? each->pooled + 1 : SIZE_MAX), 0};
        const head_matrices own = {matrix_rows(probes, i * heads, heads), 0};
        attend(
            work,
            &(attention){.heads = 1, .q = own, .k = seen, .v = seen, .scale = score_scale(net->dim, heads)},
            own);
    }
    project_values(work, net->last.values, probes, rows);
    feed_forward(work, net, block, pooled, s);
}

void encode(workspace *work, const encoder *net, const encoder_pass *pass, matrix pooled) {
    const matrix normed = workspace_matrix(work, pass->x.rows, net->dim);
    const matrix wide = workspace_matrix(work, pass->x.rows, size_max(3 * net->dim, net->mlp_dim));
    if (work->exhausted)
        return;
    const block_scratch s = {normed, matrix_cols(wide, 0, 3 * net->dim), matrix_cols(wide, 0, net->mlp_dim)};

    for (size_t index = 0; index + 1 < net->depth; index++)
        run_block(work, net, index, pass, s);
    if (pass->all_rows) {
        run_block(work, net, net->depth - 1, pass, s);
        gather_pooled(work, pass, pooled);
        if (!net->norm_pooled_only)
            layer_norm(work, &net->norm, pass->x, pass->x);
    } else {
        run_pooled_block(work, net, pass, pooled, s);
    }
    layer_norm(work, &net->norm, pooled, pooled);
}
