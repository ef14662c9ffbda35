/* Kernels that make a pass or two over a matrix. */
#pragma once

#include "kernels/body/elementary.h"

#include <math.h>

/* Rows `first` to first + ROW_GROUP. Past the end the last row repeats, and so is just worked out again. */
INLINE void row_group(matrix m, size_t first, float *rows[ROW_GROUP]) {
    UNROLL
    for (size_t r = 0; r < ROW_GROUP; r++)
        rows[r] = matrix_row(m, size_min(first + r, m.rows - 1));
}

#define EACH_ROW(r) UNROLL for (size_t r = 0; (r) < ROW_GROUP; (r)++)

static void layer_norm(const norm_layer *norm, matrix x, matrix y) {
    static const float ones[LANES] = {[0 ... LANES - 1] = 1};
    const float *weight = norm->weight, *bias = norm->bias;
    const size_t n = x.cols;
    for (size_t first = 0; first < x.rows; first += ROW_GROUP) {
        float *from[ROW_GROUP], *to[ROW_GROUP];
        row_group(x, first, from);
        row_group(y, first, to);

        vec mean[ROW_GROUP] = {0}, spread[ROW_GROUP] = {0};
        for (size_t i = 0; i < n; i += LANES)
            EACH_ROW (r)
                mean[r] += vec_load_upto(from[r] + i, n - i);
        EACH_ROW (r)
            mean[r] = vec_all(vec_sum(mean[r]) / (float)n);

        for (size_t i = 0; i < n; i += LANES)
            EACH_ROW (r) {
                vec deviation = vec_load_upto(from[r] + i, n - i) - mean[r];
                if (n - i < LANES)
                    deviation *= vec_load_first(ones, n - i);
                spread[r] = vec_fma(deviation, deviation, spread[r]);
            }
        EACH_ROW (r) {
            const float variance = vec_sum(spread[r]) / (float)n;
            /* An overflow must show in the result, rather than turn the row into the bias. */
            spread[r] = vec_all(isinf(variance) ? NAN : 1 / sqrtf(variance + norm->eps));
        }

        for (size_t i = 0; i < n; i += LANES) {
            const vec gain = vec_load_upto(weight + i, n - i), shift = vec_load_upto(bias + i, n - i);
            vec normed[ROW_GROUP];
            EACH_ROW (r)
                normed[r] = (vec_load_upto(from[r] + i, n - i) - mean[r]) * spread[r];
            EACH_ROW (r)
                vec_store_upto(to[r] + i, vec_fma(normed[r], gain, shift), n - i);
        }
    }
}

static void activate(matrix x, matrix y, epilogue finish) {
    for (size_t row = 0; row < x.rows; row++)
        for (size_t col = 0; col < x.cols; col += PANEL) {
            const size_t count = x.cols - col;
            strip values = {0};
            EACH_VECTOR (j)
                if (j * LANES < count)
                    values[j] = vec_load_upto(matrix_row(x, row) + col + j * LANES, count - j * LANES);
            finish_vectors(matrix_row(y, row) + col, values, count, finish);
        }
}

/* The block is at most LANES by LANES. Interleaving the upper half of the rows with the lower half,
 * log2(LANES) times, transposes it. */
INLINE void transpose_block(const float *from, size_t from_stride, size_t rows, size_t cols, float *to,
                            size_t to_stride) {
    vec block[LANES], zipped[LANES];
    UNROLL
    for (size_t i = 0; i < LANES; i++)
        block[i] = i < rows ? vec_load_upto(from + i * from_stride, cols) : vec_all(0);
    UNROLL
    for (int round = 0; round < __builtin_ctz(LANES); round++) {
        UNROLL
        for (size_t i = 0; i < LANES / 2; i++)
            vec_zip(block[i], block[i + LANES / 2], &zipped[2 * i], &zipped[2 * i + 1]);
        UNROLL
        for (size_t i = 0; i < LANES; i++)
            block[i] = zipped[i];
    }
    UNROLL
    for (size_t i = 0; i < LANES; i++)
        if (i < cols)
            vec_store_upto(to + i * to_stride, block[i], rows);
}

static void transpose(matrix from, matrix to) {
    for (size_t row = 0; row < from.rows; row += LANES)
        for (size_t col = 0; col < from.cols; col += LANES) {
            const float *source = matrix_row(from, row) + col;
            float *target = matrix_row(to, col) + row;
            if (from.rows - row >= LANES && from.cols - col >= LANES)
                transpose_block(source, from.stride, LANES, LANES, target, to.stride);
            else
                transpose_block(source, from.stride, from.rows - row, from.cols - col, target, to.stride);
        }
}
