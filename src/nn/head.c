#include "nn/head.h"

matrix head_logits(workspace *work, const output_head *head, matrix vectors) {
    if (head->unit_length && !work->exhausted)
        normalise_rows(vectors);
    if (head->hidden.outputs) {
        const matrix hidden = workspace_matrix(work, vectors.rows, head->hidden.outputs);
        linear(work, &head->hidden, vectors, hidden, EPILOGUE_STORE);
        layer_norm(work, &head->norm, hidden, hidden);
        apply(work, hidden, hidden, EPILOGUE_GELU);
        vectors = hidden;
    }
    const matrix logits = workspace_matrix(work, vectors.rows, head->out.outputs);
    linear(work, &head->out, vectors, logits, EPILOGUE_STORE);
    return logits;
}
