/* The operands of multi-head attention. */
#pragma once

#include "kernels/matrix.h"

#include <stdbool.h>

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
    const uint8_t *mask;   /* NULL, or [keys]: not 0 hides the key */
    bool causal;           /* query i sees keys 0 to i */
} attention;
