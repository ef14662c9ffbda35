/* Attention as an operator of its own. */
#include "api/api.h"

#include <math.h>

static mmt_status check_args(const mmt_attention_args *args, mmt_error *error) {
    if (args->key_dim == 0 || args->value_dim == 0)
        return FAIL(error, MMT_ERROR_ARGUMENT, "key_dim and value_dim must be above 0");
    if (size_max(args->key_dim, args->value_dim) > MAX_LINEAR_INPUTS)
        return FAIL(error, MMT_ERROR_LIMIT, "key_dim and value_dim may be at most %d", MAX_LINEAR_INPUTS);
    if (!(args->scale >= 0 && isfinite(args->scale)))
        return FAIL(error, MMT_ERROR_ARGUMENT, "scale must be a positive number, or 0 for the usual one");
    if (args->heads && args->queries)
        REQUIRE(args->q, error);
    if (args->heads && args->keys) {
        REQUIRE(args->k, error);
        REQUIRE(args->v, error);
    }
    return MMT_OK;
}

static head_matrices heads_first(const float *values, size_t rows, size_t cols) {
    return (head_matrices){matrix_over(values, rows, cols), rows * cols};
}

mmt_status mmt_attention(mmt_session *session, const mmt_attention_args *args, float *out, size_t capacity,
                         mmt_error *error) {
    HOLD_CANCELLATION;
    TRY(session_begin(session, error));
    REQUIRE(args, error);
    mmt_attention_args in;
    TRY(read_sized(args, &in, sizeof in, "mmt_attention_args", error));
    TRY(check_args(&in, error));
    const matrix results = matrix_over(out, size_mul(in.heads, in.queries), in.value_dim);
    TRY(check_capacity(out, capacity, size_mul(results.rows, results.cols), error));

    const attention a = {
        .heads = in.heads,
        .q = heads_first(in.q, in.queries, in.key_dim),
        .k = heads_first(in.k, in.keys, in.key_dim),
        .v = heads_first(in.v, in.keys, in.value_dim),
        .scale = in.scale > 0 ? in.scale : (float)(1 / sqrt((double)in.key_dim)),
        .mask = in.key_padding_mask,
        .causal = in.causal,
    };
    if (!session->kernels.backend)
        TRY(kernels_select(NULL, NULL, &session->kernels, error));
    workspace work = workspace_make(&session->kernels, session->workers, session->memory);
    attend(&work, &a, heads_first(out, in.queries, in.value_dim));
    session_end(session, 1);
    return check_results(&work, results, error);
}
