/* The non-local block (Wang et al., 2018): x_i + out(sum over j of f(theta x_i, phi x_j) g x_j), where i and
 * j run over the positions of a feature map. */
#pragma once

#include "nn/workspace.h"

typedef enum nonlocal_mode {
    NONLOCAL_GAUSSIAN,          /* f = softmax of x_i . x_j */
    NONLOCAL_EMBEDDED_GAUSSIAN, /* f = softmax of theta_i . phi_j */
    NONLOCAL_DOT_PRODUCT,       /* f = theta_i . phi_j / keys */
    NONLOCAL_CONCATENATION      /* f = relu(w . [theta_i, phi_j]) / keys */
} nonlocal_mode;

/* Time, height and width. A map with fewer axes has sizes of 1 in front. */
typedef struct extent {
    size_t sizes[3];
} extent;

static inline size_t extent_count(extent e) {
    return size_mul(size_mul(e.sizes[0], e.sizes[1]), e.sizes[2]);
}

/* A layer with no outputs stands for the identity. */
typedef struct nonlocal_block {
    nonlocal_mode mode;
    float scale;     /* of the scores under a softmax */
    extent window;   /* of the max pool over keys and values, and its stride */
    bool pool_first; /* it comes before phi and g, rather than after */

    linear_layer theta, phi, g; /* channels -> inner */
    linear_layer out;           /* inner -> channels, BatchNorm included */

    /* In concatenation, theta includes its half of w and has one output. So has phi, unless the pool stands
     * between the two: then its half is this. */
    linear_layer key_score;
} nonlocal_block;

/* `features` and `out`, which may be the same, are [channels, positions]. The map is no smaller than the
 * window. */
void nonlocal_forward(workspace *work, const nonlocal_block *block, extent map, matrix features, matrix out);

/* y_i = the mean over j of relu(a_i + b_j) v_j, for columns a and b, with no work for each pair. v is
 * overwritten. */
void mix_rectified(workspace *work, matrix a, matrix b, matrix v, matrix y);
