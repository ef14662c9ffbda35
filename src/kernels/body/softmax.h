/* Softmax down the columns of a score matrix, [keys, queries]: a query is a lane, so nothing crosses lanes.
 */
#pragma once

#include "kernels/body/rows.h"

static void softmax_step(matrix scores, float scale, const softmax_state *state) {
    const float rate = scale * LOG2_E;
    for (size_t i = 0; i < scores.cols; i += LANES) {
        const matrix column = matrix_cols(scores, i, LANES);
        const vec before = vec_load(state->peak + i);
        vec peaks[ROW_GROUP];
        EACH_ROW (r)
            peaks[r] = before;
        for (size_t key = 0; key < scores.rows; key += ROW_GROUP) {
            float *rows[ROW_GROUP];
            row_group(column, key, rows);
            EACH_ROW (r)
                peaks[r] = vec_max(peaks[r], vec_load(rows[r]));
        }
        vec peak = before, total = {0};
        EACH_ROW (r)
            peak = vec_max(peak, peaks[r]);

        for (size_t key = 0; key < scores.rows; key++) {
            const vec weight = vec_exp2((vec_load(matrix_row(column, key)) - peak) * rate);
            vec_store(matrix_row(column, key), weight);
            total += weight;
        }
        const vec correction = vec_exp2((before - peak) * rate);
        vec_store(state->peak + i, peak);
        vec_store(state->total + i, vec_fma(vec_load(state->total + i), correction, total));
        vec_store(state->correction + i, correction);
    }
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
