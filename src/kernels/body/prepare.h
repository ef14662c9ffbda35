/* Turns rows of floats into the words of a scaled format. It serves a layer's weights once and its inputs at
 * every call.
 *
 * The error of Winograd's product and of rounding to integers follows the norms of the two rows, so whatever
 * inflates a norm without adding to the result is taken out first. For a row x and a row w of the weights,
 *
 *     x . w = ((x - mean) * balance) . (w / balance) + mean * sum(w)
 *
 * where |balance| is the size of each column of the weights, so that an input counts as much as it matters,
 * and `mean` is whichever makes the first factor shortest. Each factor is then scaled to fill its format.
 *
 * The steps, for a group of rows at a time: find_means, centre_and_balance, hadamard_rotate (for bytes) or
 * choose_unit (for the other formats), and scale_and_store. */
#pragma once

#include "kernels/body/rows.h"

typedef struct preparation {
    operand_format format;
    const float *factors;     /* [inputs]: the balance, or for weights its inverse */
    const float *centring;    /* [inputs]: mean = x . centring; NULL for weights */
    float *staging;           /* [ROW_GROUP, staging_stride] */
    float i8_peak, i8_offset; /* the largest byte, and what is then added to each */
} preparation;

typedef struct row_sizes {
    float peak[ROW_GROUP], squares[ROW_GROUP];
} row_sizes;

INLINE void find_means(const preparation *how, float *const rows[ROW_GROUP], size_t n, row_terms *terms) {
    vec sums[ROW_GROUP] = {0};
    for (size_t i = 0; how->centring && i < n; i += LANES)
        EACH_ROW (r)
            sums[r] = vec_fma(vec_load_upto(rows[r] + i, n - i), vec_load(how->centring + i), sums[r]);
    EACH_ROW (r)
        terms[r].mean = vec_sum(sums[r]);
}

/* staged = (row - mean) * factors, with zeros up to a whole vector. */
INLINE row_sizes centre_and_balance(const preparation *how, float *const rows[ROW_GROUP], size_t n,
                                    const row_terms *terms, float *const staged[ROW_GROUP]) {
    const float *factors = how->factors;
    vec means[ROW_GROUP], peaks[ROW_GROUP] = {0}, squares[ROW_GROUP] = {0};
    EACH_ROW (r)
        means[r] = vec_all(terms[r].mean);
    for (size_t i = 0; i < n; i += LANES) {
        const vec factor = vec_load(factors + i);
        EACH_ROW (r) {
            const vec value = (vec_load_upto(rows[r] + i, n - i) - means[r]) * factor;
            vec_store(staged[r] + i, value);
            peaks[r] = vec_max(peaks[r], vec_abs(value));
            squares[r] = vec_fma(value, value, squares[r]);
        }
    }
    row_sizes sizes;
    EACH_ROW (r) {
        sizes.peak[r] = vec_peak(peaks[r]);
        sizes.squares[r] = vec_sum(squares[r]);
    }
    return sizes;
}

/* One outlier would leave the other bytes of its row nearly 0. So for bytes both operands go through the same
 * Hadamard transform, 16 values at a time, which spreads it out and multiplies their dot product by 16.
 * Returns the row's new peak. */
INLINE float hadamard_rotate(float *row, size_t n) {
    vec peak = {0};
    for (size_t i = 0; i < n; i += 4 * LANES) {
        vec v[4];
        UNROLL
        for (size_t j = 0; j < 4; j++)
            v[j] = vec_load(row + i + j * LANES);
        UNROLL
        for (int round = 0; round < 4; round++) {
            if (round >= 2) { /* the first two mix the vectors, the others lanes */
                vec_zip(v[0], v[2], &v[0], &v[2]);
                vec_zip(v[1], v[3], &v[1], &v[3]);
            }
            const vec mixed[4] = {v[0] + v[2], v[0] - v[2], v[1] + v[3], v[1] - v[3]};
            memcpy(v, mixed, sizeof v);
        }
        UNROLL
        for (size_t j = 0; j < 4; j++)
            vec_store(row + i + j * LANES, v[j]);
        peak = vec_max(peak,
                       vec_max(vec_max(vec_abs(v[0]), vec_abs(v[1])), vec_max(vec_abs(v[2]), vec_abs(v[3]))));
    }
    return vec_peak(peak);
}

/* For the rare row whose squares leave the range of a float. */
static __attribute__((noinline)) float norm_in_doubles(const float *row, size_t n) {
    double squares = 0;
    for (size_t i = 0; i < n; i++)
        squares += (double)row[i] * row[i];
    return (float)sqrt(squares);
}

/* What one unit of the format stands for in this row. */
INLINE float choose_unit(operand_format format, const float *staged, size_t n, float squares, float peak) {
    const float norm =
        squares > 0x1p-100f && squares < 0x1p100f ? sqrtf(squares) : norm_in_doubles(staged, n);
    if (format == FORMAT_PAIRED)
        return norm;
    /* Rounding adds at most sqrt(n) / 2 to the norm, which so stays under sqrt(2^31). By Cauchy and Schwarz,
     * no sum of products of two such rows then overflows. */
    const float by_norm = norm / (46300 - 0.5f * sqrtf((float)n)), by_peak = peak * (1.0f / 32767);
    return by_norm > by_peak ? by_norm : by_peak;
}

/* Writes staged * gain in the format and, if that is paired, gives the sum of a0 a1 over the steps. */
INLINE void scale_and_store(operand_format format, float offset, float *const staged[ROW_GROUP], size_t n,
                            const vec gains[ROW_GROUP], matrix words, row_terms *terms) {
    static const float starts_a_step[] = {1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0};
    vec pairs[ROW_GROUP] = {0};
    for (size_t i = 0, phase = 0; i < n; i += LANES, phase = (phase + LANES) % 3)
        EACH_ROW (r) {
            const vec value = vec_load(staged[r] + i) * gains[r];
            if (format == FORMAT_PAIRED) {
                vec_store(matrix_row(words, r) + i, value);
                pairs[r] =
                    vec_fma(value, vec_load(staged[r] + i + 1) * vec_load(starts_a_step + phase), pairs[r]);
            }
#if HAS_INTEGERS
            if (format == FORMAT_I16)
                vec_store_i16(matrix_row(words, r) + i / 2, value);
            if (format == FORMAT_I8)
                vec_store_i8(matrix_row(words, r) + i / 4, value + offset);
#endif
        }
    (void)offset;
    EACH_ROW (r) {
        terms[r].term = format == FORMAT_PAIRED ? vec_sum(pairs[r] * gains[r]) : 0;
        if (format == FORMAT_PAIRED)
            vec_store(matrix_row(words, r) + round_up(n, LANES), vec_all(0)); /* the rest of the last step */
    }
}

INLINE void prepare_in_format(operand_format format, const preparation *how, matrix x, matrix words,
                              row_terms *terms) {
    const size_t n = x.cols, padded = format == FORMAT_I8 ? 4 * words.cols : n;
    float *staged[ROW_GROUP];
    EACH_ROW (r)
        staged[r] = how->staging + r * staging_stride(n);
    for (size_t first = 0; first < x.rows; first += ROW_GROUP, terms += ROW_GROUP) {
        float *rows[ROW_GROUP];
        row_group(x, first, rows);
        find_means(how, rows, n, terms);
        const row_sizes sizes = centre_and_balance(how, rows, n, terms, staged);
        for (size_t i = round_up(n, LANES); i < padded + LANES; i += LANES)
            EACH_ROW (r)
                vec_store(staged[r] + i, vec_all(0));

        vec gains[ROW_GROUP];
        EACH_ROW (r) {
            const float unit = format == FORMAT_I8
                                   ? hadamard_rotate(staged[r], padded) / how->i8_peak
                                   : choose_unit(format, staged[r], n, sizes.squares[r], sizes.peak[r]);
            terms[r].scale = unit < 0x1p-126f ? 0 : format == FORMAT_I8 ? unit / 4 : unit;
            gains[r] = vec_all(unit < 0x1p-126f ? 0 : 1 / unit);
        }
        const matrix group = {matrix_row(words, first), ROW_GROUP, words.cols, words.stride};
        scale_and_store(format, how->i8_offset, staged, padded, gains, group, terms);
    }
}

/* `words` and `terms` have room for x.rows rounded up to a group. */
static void prepare_rows(const preparation *how, matrix x, matrix words, row_terms *terms) {
    WITH_CONSTANT_FORMAT(how->format, prepare_in_format, how, x, words, terms);
}
