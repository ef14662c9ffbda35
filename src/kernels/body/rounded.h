/* Products of two matrices that are both made at run time, as attention's are, in int16. Each column is
 * scaled on its own, so a column is a lane throughout and nothing crosses lanes. */
#pragma once

#include "kernels/body/tile.h"

#include <math.h>

static void measure_rows(matrix m, float *means, float *norms) {
    for (size_t row = 0; row < m.rows; row++) {
        vec sum = {0}, squares = {0};
        for (size_t i = 0; i < m.cols; i += LANES) {
            const vec value = vec_load_upto(matrix_row(m, row) + i, m.cols - i);
            sum += value;
            squares = vec_fma(value, value, squares);
        }
        if (means)
            means[row] = vec_sum(sum) / (float)m.cols;
        if (norms)
            norms[row] = sqrtf(vec_sum(squares) + 1e-36f);
    }
}

INLINE vec adjusted(matrix m, size_t row, size_t col, size_t left, const float *offsets,
                    const float *factors) {
    if (row >= m.rows) /* the second of a last, odd pair */
        return vec_all(0);
    const vec value = vec_load_upto(matrix_row(m, row) + col, left);
    return offsets ? value - offsets[row] : factors ? value * factors[row] : value;
}

/* For `count` columns from `first` on, which take `vectors` vectors. A column gets a norm of 32,767: no
 * element is then larger, and no dot product reaches 2^31. */
INLINE void round_strip(size_t vectors, size_t count, matrix m, size_t first, const float *offsets,
                        const float *factors, rounded to) {
    strip gain = {0}, odd = {0};
    for (size_t row = 0; row < m.rows; row += 2)
        EACH (j, vectors) {
            const vec low = adjusted(m, row, first + j * LANES, count, offsets, factors);
            const vec high = adjusted(m, row + 1, first + j * LANES, count, offsets, factors);
            gain[j] = vec_fma(low, low, gain[j]);
            odd[j] = vec_fma(high, high, odd[j]);
        }
    EACH (j, vectors) {
        const vec unit = vec_sqrt(gain[j] + odd[j] + 1e-36f) * (1.0f / 32766);
        vec_store(to.units + first + j * LANES, unit);
        gain[j] = 1 / unit;
    }
    const vec shifter = vec_all(0x1.8p23f); /* adding it rounds, and leaves the integer in the low bits */
    for (size_t row = 0; row < m.rows; row += 2)
        EACH (j, vectors) {
            const vec low = adjusted(m, row, first + j * LANES, count, offsets, factors);
            const vec high = adjusted(m, row + 1, first + j * LANES, count, offsets, factors);
            const uvec word =
                ((uvec)vec_fma(low, gain[j], shifter) & 0xffff) | (uvec)vec_fma(high, gain[j], shifter) << 16;
            vec_store(matrix_row(to.words, row / 2) + first + j * LANES, (vec)word);
        }
}

INLINE void round_all(matrix m, const float *offsets, const float *factors, rounded to) {
    size_t first = 0;
    for (; first + PANEL <= m.cols; first += PANEL)
        round_strip(TILE_VECTORS, PANEL, m, first, offsets, factors, to);
    for (; first < m.cols; first += LANES)
        round_strip(1, m.cols - first, m, first, offsets, factors, to);
}

static void round_columns(matrix m, const float *offsets, const float *factors, rounded to) {
    if (offsets)
        round_all(m, offsets, NULL, to);
    else if (factors)
        round_all(m, NULL, factors, to);
    else
        round_all(m, NULL, NULL, to);
}

/* For the columns of c from `first` on that fill `vectors` vectors. */
INLINE void rounded_panel(size_t vectors, rounded a, rounded b, matrix c, size_t first, const float *keep) {
    const size_t height = TILE_ROWS(FORMAT_I16);
    strip sums[MOST_ROWS];
    tile t = {.a_row = 1,
              .a_word = a.words.stride,
              .b = b.words.data + first,
              .b_word = b.words.stride,
              .words = b.words.rows,
              .c = {(float *)sums, 0, vectors * LANES, PANEL},
              .ahead = (const char *)sums};
    for (size_t row = 0; row < c.rows; row += height) {
        t.a = a.words.data + row;
        t.c.rows = size_min(height, c.rows - row);
        run_tile(FORMAT_I16, &t);
        strip units, kept;
        EACH (j, vectors) {
            units[j] = vec_load(b.units + first + j * LANES);
            kept[j] = keep ? vec_load(keep + first + j * LANES) : units[j];
        }
        for (size_t i = 0, rows = t.c.rows; i < rows; i++) {
            float *to = matrix_row(c, row + i) + first;
            const vec unit = vec_all(a.units[row + i]);
            EACH (j, vectors) {
                const vec value = __builtin_convertvector((ivec)sums[i][j], vec) * units[j] * unit;
                vec_store(to + j * LANES, keep ? vec_fma(vec_load(to + j * LANES), kept[j], value) : value);
            }
        }
    }
}

static void rounded_product(rounded a, rounded b, matrix c, const float *keep) {
    for (size_t first = 0; first < c.cols; first += PANEL)
        WITH_CONSTANT_VECTORS(c.cols - first, rounded_panel, a, b, c, first, keep);
}
