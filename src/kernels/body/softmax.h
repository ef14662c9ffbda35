/* Softmax down the columns of a score matrix, [keys, queries]. Each query has a lane of its own, so no
 * operation crosses lanes. */
#pragma once

#include "kernels/body/rows.h"

/* For the columns from `first` on that fill `vectors` vectors. */
INLINE void softmax_strip(size_t vectors, matrix scores, size_t first, float rate, softmax_state state) {
    strip peak = {0}, total = {0}, x = {0};
    EACH (j, vectors)
        peak[j] = vec_load(state.peak + first + j * LANES);
    for (size_t key = 0; key < scores.rows; key++)
        EACH (j, vectors)
            peak[j] = vec_max(peak[j], vec_load(matrix_row(scores, key) + first + j * LANES));

    for (size_t key = 0; key < scores.rows; key++) {
        float *row = matrix_row(scores, key) + first;
        EACH (j, vectors)
            x[j] = (vec_load(row + j * LANES) - peak[j]) * rate;
        strip_exp2(x);
        EACH (j, vectors) {
            vec_store(row + j * LANES, x[j]);
            total[j] += x[j];
        }
    }

    EACH (j, vectors)
        x[j] = (vec_load(state.peak + first + j * LANES) - peak[j]) * rate;
    strip_exp2(x);
    EACH (j, vectors) {
        const size_t i = first + j * LANES;
        vec_store(state.peak + i, peak[j]);
        vec_store(state.total + i, vec_fma(vec_load(state.total + i), x[j], total[j]));
        vec_store(state.correction + i, x[j]);
    }
}

static void softmax_step(matrix scores, float scale, const softmax_state *state) {
    for (size_t first = 0; first < scores.cols; first += PANEL)
        WITH_CONSTANT_VECTORS(scores.cols - first, softmax_strip, scores, first, scale * LOG2_E, *state);
}

static void scale_columns(matrix m, const float *factors) {
    for (size_t i = 0; i < m.cols; i += LANES) {
        const vec factor = vec_load(factors + i);
        for (size_t row = 0; row < m.rows; row++)
            vec_store(matrix_row(m, row) + i, vec_load(matrix_row(m, row) + i) * factor);
    }
}

static void add_row_sums(matrix m, const float *factors, float *sums) {
    for (size_t row = 0; row < m.rows; row++) {
        vec sum = {0};
        for (size_t i = 0; i < m.cols; i += LANES)
            sum = vec_fma(vec_load_upto(matrix_row(m, row) + i, m.cols - i),
                          vec_load_upto(factors + i, m.cols - i), sum);
        sums[row] += vec_sum(sum);
    }
}
