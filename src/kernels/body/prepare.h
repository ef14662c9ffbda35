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
 * choose_unit (for the other formats), scale_and_store, and finish_words. */
#pragma once

#include "kernels/body/rows.h"

typedef struct preparation {
    operand_format format;
    const float *factors;  /* [inputs]: the balance, or for weights its inverse */
    const float *centring; /* [inputs]: mean = x . centring; NULL for weights */
    float *staging;        /* [ROW_GROUP, staging_stride] */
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

INLINE void butterflies(vec v[4]) {
    const vec mixed[4] = {v[0] + v[2], v[0] - v[2], v[1] + v[3], v[1] - v[3]};
    memcpy(v, mixed, sizeof mixed);
}

/* Mixes each four vectors that lie `apart` floats from each other, in so many rounds. From the third round
 * on, it mixes their lanes. Returns the peaks, which cost nothing where they are not used. */
INLINE vec hadamard_pass(float *row, size_t n, size_t apart, size_t rounds) {
    vec peak = {0};
    for (float *block = row; block < row + n; block += 4 * apart)
        for (size_t i = 0; i < apart; i += LANES) {
            vec v[4];
            EACH (j, 4)
                v[j] = vec_load(block + i + j * apart);
            EACH (round, rounds) {
                if (round >= 2) {
                    vec_zip(v[0], v[2], &v[0], &v[2]);
                    vec_zip(v[1], v[3], &v[1], &v[3]);
                }
                butterflies(v);
            }
            EACH (j, 4)
                vec_store(block + i + j * apart, v[j]);
            peak = vec_max(
                peak, vec_max(vec_max(vec_abs(v[0]), vec_abs(v[1])), vec_max(vec_abs(v[2]), vec_abs(v[3]))));
        }
    return peak;
}

/* The largest power of two that divides a row, up to 256. Past that, errors fall no further. */
INLINE size_t rotation_size(size_t n) {
    return size_min(n & -n, 256);
}

/* One outlier would leave the other bytes of its row nearly 0. So for bytes both operands go through the same
 * Hadamard transform, which spreads it out and multiplies their dot product by the transform's size.
 * Returns the row's new peak. */
INLINE float hadamard_rotate(float *row, size_t n) {
    const size_t size = rotation_size(n), rounds = 2 + __builtin_ctz(LANES);
    if (size == (size_t)4 * LANES)
        return vec_peak(hadamard_pass(row, n, LANES, rounds));
    hadamard_pass(row, n, LANES, rounds);
    vec peak = {0};
    for (size_t mixed = (size_t)4 * LANES; mixed < size; mixed *= 4)
        peak = 4 * mixed <= size ? hadamard_pass(row, n, mixed, 2) : hadamard_pass(row, n, mixed / 2, 1);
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
    if (format == FORMAT_F32_PAIRED)
        return norm;
    /* Rounding adds at most sqrt(n) / 2 to the norm, which so stays under sqrt(2^31). By Cauchy and Schwarz,
     * no sum of products of two such rows then overflows. */
    const float by_norm = norm / (46300 - 0.5f * sqrtf((float)n));
    const float by_peak =
        peak * (is_paired(format) ? 1.0f / 16383 : 1.0f / 32767); /* a sum of two must fit */
    return by_norm > by_peak ? by_norm : by_peak;
}

/* The largest byte. Where they are paired, the sum of one from each side must fit a byte too. */
INLINE float byte_limit(operand_format format, bool weights) {
    return is_paired(format) ? (weights ? 63.0f : 64.0f) : (float)I8_PEAK;
}

/* From element `phase` on, this marks the first word of each step. */
static const float STEP_STARTS[] = {1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0, 0, 1, 0};

/* Writes staged * gain in the format, and then zeros to the end of the last step and a vector beyond. For
 * floats it gives the sum of a0 a1 over the steps. */
INLINE void scale_and_store(operand_format format, float *const staged[ROW_GROUP], size_t n,
                            const vec gains[ROW_GROUP], matrix words, row_terms *terms) {
    const size_t each = format >= FORMAT_I8 ? 4 : format >= FORMAT_I16 ? 2 : 1;
    vec pairs[ROW_GROUP] = {0};
    for (size_t i = 0, phase = 0; i < n; i += LANES, phase = (phase + LANES) % 3)
        EACH_ROW (r) {
            const vec value = vec_load(staged[r] + i) * gains[r];
            if (format < FORMAT_I16) {
                vec_store(matrix_row(words, r) + i, value);
                pairs[r] =
                    vec_fma(value, vec_load(staged[r] + i + 1) * vec_load(STEP_STARTS + phase), pairs[r]);
            }
#if HAS_INTEGERS
            if (format >= FORMAT_I8)
                vec_store_i8(matrix_row(words, r) + i / each, value);
            else if (format >= FORMAT_I16)
                vec_store_i16(matrix_row(words, r) + i / each, value);
#endif
        }
    EACH_ROW (r) {
        terms[r].term = format < FORMAT_I16 ? vec_sum(pairs[r] * gains[r]) : 0;
        EACH (j, 2)
            vec_store(matrix_row(words, r) + round_up(n, LANES) / each + j * LANES, vec_all(0));
    }
}

/* Adds what a vector of a row's integer words contributes to each of its sums by itself: a0 a1 for each pair,
 * and for weights their product with I8_OFFSET. That offset makes a byte unsigned. Inputs get it here, but
 * for the second word of a pair, which goes to the signed side of the product. */
INLINE vec finish_vector(operand_format format, bool weights, vec sum, float *words, size_t phase) {
    const ivec firsts = vec_load(STEP_STARTS + phase) > 0,
               seconds = is_paired(format) ? vec_load(STEP_STARTS + phase + 2) > 0 : (ivec){0};
    const vec offsets = (vec)((uvec)~seconds & I8_OFFSET * 0x01010101u), values = vec_load(words);
    const vec moved = format >= FORMAT_I8 ? add_values(format, values, offsets) : values;
    const vec next = (vec)(is_paired(format) ? (ivec)vec_load(words + 1) & firsts : (ivec){0});
    if (is_paired(format))
        sum = multiply_add(format, sum, moved, next);
    if (format >= FORMAT_I8 && weights) /* b0 has no offset in the tile */
        return (vec)((uvec)multiply_add(format, sum, offsets, values) -
                     (uvec)multiply_add(format, vec_all(0), offsets, next));
    if (format >= FORMAT_I8)
        vec_store(words, moved);
    return sum;
}

INLINE void finish_words(operand_format format, bool weights, matrix words, row_terms *terms) {
    vec sums[ROW_GROUP] = {0};
    for (size_t i = 0, phase = 0; i < words.cols; i += LANES, phase = (phase + LANES) % 3)
        EACH_ROW (r)
            sums[r] = finish_vector(format, weights, sums[r], matrix_row(words, r) + i, phase);
    EACH_ROW (r) {
        uint32_t total = 0;
        for (size_t lane = 0; lane < LANES; lane++)
            total += ((uvec)sums[r])[lane];
        memcpy(&terms[r].term, &total, sizeof total);
    }
}

INLINE void prepare_in_format(operand_format format, const preparation *how, matrix x, matrix words,
                              row_terms *terms) {
    const size_t n = x.cols, padded = format >= FORMAT_I8 ? round_up(n, INPUT_BLOCK) : n;
    const bool weights = !how->centring;
    const float growth = format >= FORMAT_I8 ? sqrtf((float)rotation_size(padded)) : 1;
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

        float units[ROW_GROUP];
        EACH_ROW (r)
            units[r] = format >= FORMAT_I8
                           ? hadamard_rotate(staged[r], padded) / byte_limit(format, weights)
                           : choose_unit(format, staged[r], n, sizes.squares[r], sizes.peak[r]);
        vec gains[ROW_GROUP];
        EACH_ROW (r) {
            terms[r].scale = units[r] < 0x1p-126f ? 0 : units[r] / growth;
            gains[r] = vec_all(units[r] < 0x1p-126f ? 0 : 1 / units[r]);
        }
        scale_and_store(format, staged, padded, gains, matrix_rows(words, first, ROW_GROUP), terms);
        if (format > FORMAT_I16)
            finish_words(format, weights, matrix_rows(words, first, ROW_GROUP), terms);
    }
}

/* `words` and `terms` have room for x.rows rounded up to a group. */
static void prepare_rows(const preparation *how, matrix x, matrix words, row_terms *terms) {
    WITH_CONSTANT_FORMAT(how->format, prepare_in_format, how, x, words, terms);
}
