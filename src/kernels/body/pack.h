/* Packs a layer's weights into panels, in the order in which the tile loop reads them. */
#pragma once

#include "kernels/body/prepare.h"

/* The sum of each row of the weights, and the squared size of each column, left in `balance`. Each row has
 * the same say in that, however large it is. */
static void measure_weights(const linear_layer *layer, matrix weight) {
    const size_t n = weight.cols;
    float *columns = layer->balance;
    for (size_t first = 0; first < weight.rows; first += ROW_GROUP) {
        float *rows[ROW_GROUP];
        row_group(weight, first, rows);
        vec sums[ROW_GROUP] = {0}, sizes[ROW_GROUP] = {0};
        for (size_t i = 0; i < n; i += LANES)
            EACH_ROW (r) {
                const vec value = vec_load_upto(rows[r] + i, n - i);
                sums[r] += value;
                sizes[r] += vec_abs(value);
            }
        EACH_ROW (r) {
            layer->sum[first + r] = vec_sum(sums[r]);
            sizes[r] = vec_all(1 / (vec_sum(sizes[r]) + 0x1p-120f));
        }
        for (size_t i = 0; i < n; i += LANES) {
            vec squares = vec_load(columns + i);
            EACH_ROW (r) {
                const vec share = vec_load_upto(rows[r] + i, n - i) * sizes[r];
                squares = vec_fma(share, share, squares);
            }
            vec_store(columns + i, squares);
        }
    }
}

/* Whether some input reaches many outputs a thousand times more weakly than the others. No balance then suits
 * it: were that input huge, it would swamp the paired sums of those outputs. Each eighth row is enough to
 * tell. */
static bool has_uneven_column(const linear_layer *layer, matrix weight, float *counts) {
    enum { SAMPLE = 8, LEAST_ROWS = 64 };
    const size_t n = weight.cols;
    memset(counts, 0, round_up(n, LANES) * sizeof(float));
    for (size_t row = 0; row < weight.rows; row += SAMPLE) {
        const float *values = matrix_row(weight, row);
        vec size = {0};
        for (size_t i = 0; i < n; i += LANES)
            size += vec_abs(vec_load_upto(values + i, n - i));
        const float least = 1e-3f * vec_sum(size) / sqrtf((float)weight.rows);
        for (size_t i = 0; i < n; i += LANES) {
            const ivec weak =
                vec_abs(vec_load_upto(values + i, n - i)) < vec_abs(vec_load(layer->balance + i)) * least;
            vec_store(counts + i, vec_load(counts + i) + (vec)(weak & (ivec)vec_all(1)));
        }
    }
    for (size_t i = 0; i < n && weight.rows >= LEAST_ROWS; i++)
        if (counts[i] * SAMPLE * 3 > (float)weight.rows && fabsf(layer->balance[i]) > 1e-14f)
            return true;
    return false;
}

static void balance_columns(const linear_layer *layer, matrix weight, float *inverse) {
    measure_weights(layer, weight);
    double total = 0;
    for (size_t i = 0; i < layer->inputs; i++)
        total += layer->balance[i];
    memset(inverse, 0, staging_stride(layer->inputs) * sizeof(float));
    uint32_t noise = 1;
    for (size_t i = 0; i < layer->inputs; i++) {
        const float squared = layer->balance[i];
        layer->centring[i] = total > 0 ? (float)(squared / total) : 0;
        /* Scrambled signs keep the sum of a0 a1 small even where neighbours are alike, as pixels are. */
        noise = noise * 1664525 + 1013904223;
        layer->balance[i] = sqrtf(squared + 1e-30f) * (noise >> 31 ? -1.0f : 1.0f);
        inverse[i] = 1 / layer->balance[i];
    }
}

/* The words of at most a vector's worth of rows, the first of which is output `first`. */
static matrix scaled_rows(const linear_layer *layer, const preparation *how, matrix rows, size_t first,
                          float *room) {
    const matrix words = {room, rows.rows, format_words(layer->format, layer->inputs),
                          prepared_stride(layer)};
    row_terms terms[LANES];
    prepare_rows(how, rows, words, terms);
    for (size_t r = 0; r < rows.rows; r++) {
        layer->scale[first + r] = terms[r].scale;
        memcpy(&layer->term[first + r], &terms[r].term, sizeof(float));
    }
    return words;
}

static void pack(linear_layer *layer, matrix weight, float *scratch) {
    float *inverse = scratch + ROW_GROUP * staging_stride(layer->inputs);
    float *room = inverse + staging_stride(layer->inputs);
    const preparation how = {layer->format, inverse, NULL, scratch};
    if (layer->format != FORMAT_F32)
        balance_columns(layer, weight, inverse);
    if (layer->format == FORMAT_F32_PAIRED && has_uneven_column(layer, weight, room))
        layer->format = FORMAT_F32;

    const size_t depth = format_words(layer->format, layer->inputs), full = PANEL;
    for (size_t start = 0; start < layer->outputs; start += full) {
        const size_t used = size_min(full, layer->outputs - start);
        const matrix panel = matrix_over(layer->words + start * depth, depth, round_up(used, LANES));
        if (used < panel.cols)
            memset(panel.data, 0, depth * panel.cols * sizeof(float));
        for (size_t col = 0; col < used; col += LANES) {
            matrix rows = matrix_rows(weight, start + col, LANES);
            if (layer->format != FORMAT_F32)
                rows = scaled_rows(layer, &how, rows, start + col, room);
            transpose(rows, matrix_cols(panel, col, LANES));
        }
    }
}
