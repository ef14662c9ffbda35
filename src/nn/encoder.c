#include "nn/encoder.h"

#include <math.h>

typedef struct block_scratch {
    matrix narrow; /* [rows, dim]: what a norm or attention gave */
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

static epilogue epilogue_of(activation function) {
    switch (function) {
    case ACTIVATION_GELU:
        return EPILOGUE_GELU;
    case ACTIVATION_GELU_TANH:
        return EPILOGUE_GELU_TANH;
    case ACTIVATION_QUICK_GELU:
        return EPILOGUE_QUICK_GELU;
    case ACTIVATION_RELU:
        return EPILOGUE_RELU;
    }
    __builtin_unreachable();
}

/* A block has two branches, attention and the MLP. This returns the input of a branch, which is either x
 * itself or its norm, written to `room`. */
static matrix open_branch(workspace *work, const encoder *net, const norm_layer *norm, matrix x,
                          matrix room) {
    switch (net->form.norms) {
    case NORM_BEFORE:
        room = matrix_rows(room, 0, x.rows);
        layer_norm(work, norm, x, room);
        return room;
    case NORM_AFTER:
        break;
    }
    return x;
}

/* x += last(inner), where `last` is the branch's last layer. */
static void close_branch(workspace *work, const encoder *net, const linear_layer *last,
                         const norm_layer *norm, matrix inner, matrix x) {
    linear(work, last, matrix_rows(inner, 0, x.rows), x, EPILOGUE_ADD);
    switch (net->form.norms) {
    case NORM_BEFORE:
        break;
    case NORM_AFTER:
        layer_norm(work, norm, x, x);
        break;
    }
}

static void attention_branch(workspace *work, const encoder *net, size_t index, const encoder_pass *pass,
                             block_scratch s) {
    const encoder_block *block = &net->blocks[index];
    linear(work, &block->qkv, open_branch(work, net, &block->norm1, pass->x, s.narrow), s.qkv,
           EPILOGUE_STORE);
    for (size_t i = 0, first = 0; i < pass->count; first += pass->sequences[i++].rows.rows) {
        const size_t tokens = pass->sequences[i].rows.rows;
        attention a = self_attention(matrix_rows(s.qkv, first, tokens), net->dim, net->heads);
        a.causal = net->form.causal;
        attend(work, &a, split_heads(matrix_rows(s.narrow, first, tokens), net->heads));
        if (pass->observer && pass->observer->block == index)
            attention_weights(work, &a, pass->observer->per_head, pass->observer->weights);
    }
    close_branch(work, net, &block->out, &block->norm1, s.narrow, pass->x);
}

/* The first half of the MLP, whose result is in s.hidden. */
static void expand(workspace *work, const encoder *net, const encoder_block *block, matrix x,
                   block_scratch s) {
    linear(work, &block->up, open_branch(work, net, &block->norm2, x, s.narrow),
           matrix_rows(s.hidden, 0, x.rows), epilogue_of(net->form.activation));
}

static void mlp_branch(workspace *work, const encoder *net, const encoder_block *block, matrix x,
                       block_scratch s) {
    expand(work, net, block, x, s);
    close_branch(work, net, &block->down, &block->norm2, s.hidden, x);
}

/* x has a row for each of the pass's rows, and `pooled` one for each sequence. */
static void pool_rows(workspace *work, pooling rule, const encoder_pass *pass, matrix x, matrix pooled) {
    for (size_t i = 0, first = 0; i < pass->count; first += pass->sequences[i++].rows.rows) {
        const matrix rows = matrix_rows(x, first, pass->sequences[i].rows.rows),
                     out = matrix_rows(pooled, i, 1);
        switch (rule) {
        case POOL_ONE_ROW:
            apply(work, matrix_rows(rows, pass->sequences[i].pooled, 1), out, EPILOGUE_STORE);
            break;
        case POOL_MEAN:
            average_rows(work, rows, out);
            break;
        case POOL_NONE:
            break;
        }
    }
}

/* Keys and values are never formed: a head's score for token j is (W_k^T q) . x_j, and its result is
 * W_v (sum of p_j x_j). The heads so become the queries of a single attention over the tokens. */
void attend_one_query(workspace *work, const encoder *net, const pooled_projections *layers,
                      const encoder_pass *pass, matrix queries, matrix mixed) {
    const size_t heads = net->heads, head_dim = net->dim / heads;
    const matrix q = workspace_matrix(work, pass->count, net->dim);
    const matrix probes = workspace_matrix(work, pass->count * heads, net->dim);
    if (work->exhausted)
        return;
    linear(work, &layers->query, queries, q, EPILOGUE_STORE);
    for (size_t h = 0; h < heads; h++)
        linear(work, &layers->keys[h], matrix_cols(q, h * head_dim, head_dim), rows_of_head(probes, heads, h),
               EPILOGUE_STORE);
    for (size_t i = 0; i < pass->count; i++) {
        const sequence *each = &pass->sequences[i];
        const head_matrices seen = {
            matrix_rows(each->rows, 0, net->form.causal ? each->pooled + 1 : SIZE_MAX), 0};
        const head_matrices own = {matrix_rows(probes, i * heads, heads), 0};
        attend(
            work,
            &(attention){.heads = 1, .q = own, .k = seen, .v = seen, .scale = score_scale(net->dim, heads)},
            own);
    }
    project_values(work, layers->values, probes, mixed);
}

void feed_forward(workspace *work, const encoder *net, const encoder_block *block, matrix x) {
    const block_scratch s = {workspace_matrix(work, x.rows, net->dim),
                             .hidden = workspace_matrix(work, x.rows, block->up.outputs)};
    if (!work->exhausted)
        mlp_branch(work, net, block, x, s);
}

static void last_block_for_one_row(workspace *work, const encoder *net, const encoder_pass *pass,
                                   matrix pooled, block_scratch s) {
    const encoder_block *block = &net->blocks[net->depth - 1];
    const matrix rows = matrix_rows(s.narrow, 0, pass->count);
    pool_rows(work, POOL_ONE_ROW, pass, pass->x, pooled);
    pool_rows(work, POOL_ONE_ROW, pass, open_branch(work, net, &block->norm1, pass->x, pass->x), rows);
    attend_one_query(work, net, &net->last, pass, rows, rows);
    close_branch(work, net, &block->out, &block->norm1, rows, pooled);
    mlp_branch(work, net, block, pooled, s);
}

/* The last block where no norm stands between it and the mean, which then commutes with its last layer. */
static void last_block_for_mean(workspace *work, const encoder *net, const encoder_pass *pass, matrix pooled,
                                block_scratch s) {
    const encoder_block *block = &net->blocks[net->depth - 1];
    const matrix hidden = workspace_matrix(work, pass->count, net->mlp_dim);
    if (work->exhausted)
        return;
    attention_branch(work, net, net->depth - 1, pass, s);
    expand(work, net, block, pass->x, s);
    pool_rows(work, POOL_MEAN, pass, pass->x, pooled);
    pool_rows(work, POOL_MEAN, pass, s.hidden, hidden);
    linear(work, &block->down, hidden, pooled, EPILOGUE_ADD);
}

typedef void reduced_block(workspace *work, const encoder *net, const encoder_pass *pass, matrix pooled,
                           block_scratch s);

/* NULL where the vector needs all of the last block. */
static reduced_block *reduction_of(const encoder_form *form) {
    switch (form->pooling) {
    case POOL_ONE_ROW:
        return last_block_for_one_row;
    case POOL_NONE:
        return NULL;
    case POOL_MEAN:
        break;
    }
    return form->norms == NORM_BEFORE && form->final_norm != FINAL_NORM_ALL_ROWS ? last_block_for_mean : NULL;
}

void encode(workspace *work, const encoder *net, const encoder_pass *pass, matrix pooled) {
    const matrix narrow = workspace_matrix(work, pass->x.rows, net->dim);
    const matrix wide = workspace_matrix(work, pass->x.rows, size_max(3 * net->dim, net->mlp_dim));
    if (work->exhausted)
        return;
    const block_scratch s = {narrow, matrix_cols(wide, 0, 3 * net->dim), matrix_cols(wide, 0, net->mlp_dim)};
    reduced_block *reduced = pass->all_rows ? NULL : reduction_of(&net->form);

    for (size_t index = 0; index < net->depth - (reduced != NULL); index++) {
        attention_branch(work, net, index, pass, s);
        mlp_branch(work, net, &net->blocks[index], pass->x, s);
    }
    const bool norm_all_rows = !reduced && net->form.final_norm == FINAL_NORM_ALL_ROWS;
    if (norm_all_rows)
        layer_norm(work, &net->norm, pass->x, pass->x);
    if (reduced)
        reduced(work, net, pass, pooled, s);
    else
        pool_rows(work, net->form.pooling, pass, pass->x, pooled);
    if (!norm_all_rows && net->form.final_norm != FINAL_NORM_NONE)
        layer_norm(work, &net->norm, pooled, pooled);
}
