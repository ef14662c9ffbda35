/* A linear layer: prepare the rows, run the tiles over each panel of weights, finish each tile while it is
 * hot. */
#pragma once

#include "kernels/body/pack.h"
#include "kernels/body/tile.h"

/* Words of depth taken at a time, so that this slab of a panel and the next stay in the second-level cache.
 */
enum { SLAB_WORDS = 1026 };

/* From a tile's sums to its results. `first` is the output of its first column. */
INLINE void finish_columns(operand_format format, epilogue finish, size_t cols, const linear_layer *layer,
                           size_t first, const row_terms *terms, matrix sums, matrix y) {
    const size_t vectors = divide_up(cols, LANES);
    const float *bias = layer->bias, *scale = layer->scale, *sum = layer->sum, *term = layer->term;
    for (size_t row = 0; row < y.rows; row++) {
        vec values[TILE_VECTORS] = {0};
        EACH (j, TILE_VECTORS) {
            const size_t output = first + j * LANES;
            if (j >= vectors)
                break;
            vec value = vec_load(matrix_row(sums, row) + j * LANES), shift = vec_load(bias + output);
            if (format == FORMAT_F32) {
                values[j] = value + shift;
                continue;
            }
            if (format == FORMAT_PAIRED)
                value -= vec_load(term + output) + terms[row].term;
            else
                value = __builtin_convertvector((ivec)((uvec)value - (uvec)vec_load(term + output)), vec);
            shift = vec_fma(vec_all(terms[row].mean), vec_load(sum + output), shift);
            values[j] = vec_fma(value * vec_load(scale + output), vec_all(terms[row].scale), shift);
        }
        finish_vectors(matrix_row(y, row), values, cols, finish);
    }
}

INLINE void finish_as(operand_format format, epilogue finish, const linear_layer *layer, size_t first,
                      const row_terms *terms, matrix sums, matrix y) {
    if (y.cols == PANEL)
        finish_columns(format, finish, PANEL, layer, first, terms, sums, y);
    else
        finish_columns(format, finish, y.cols, layer, first, terms, sums, y);
}

static void finish_tile(epilogue finish, const linear_layer *layer, size_t first, const row_terms *terms,
                        matrix sums, matrix y) {
    if (layer->format == FORMAT_F32)
        finish_as(FORMAT_F32, finish, layer, first, terms, sums, y);
    else if (layer->format == FORMAT_PAIRED)
        finish_as(FORMAT_PAIRED, finish, layer, first, terms, sums, y);
    else
        finish_as(FORMAT_I16, finish, layer, first, terms, sums, y);
}

/* y is the columns of one panel, the first of which is output `first`. */
static void multiply_panel(const linear_layer *layer, size_t first, matrix words, const row_terms *terms,
                           matrix y, epilogue finish, float *partial) {
    const size_t height = TILE_ROWS(layer->format), tiles = divide_up(y.rows, height);
    const size_t width = round_up(size_min(PANEL, layer->outputs - first), LANES);
    const size_t pace = layer->format == FORMAT_PAIRED ? 3 : 1;
    const size_t slab = round_up(divide_up(words.cols, divide_up(words.cols, SLAB_WORDS)), pace);
    tile t = {.a_row = words.stride, .a_word = 1, .b_word = width};
    for (size_t done = 0; done < words.cols; done += slab) {
        t.b = layer->words + first * words.cols + done * width;
        t.words = size_min(slab, words.cols - done);
        t.add = done > 0;
        /* The weights that come next lie straight after these: the tiles share out fetching them. */
        t.ahead = (const char *)(t.b + t.words * width);
        t.ahead_step = divide_up(pace * width * sizeof(float), tiles);
        for (size_t row = 0; row < y.rows; row += height) {
            const matrix results = matrix_rows(y, row, height);
            t.a = matrix_row(words, row) + done;
            t.c =
                (matrix){partial + (slab < words.cols ? row * width : 0), results.rows, results.cols, width};
            run_tile(layer->format, &t);
            t.ahead += t.ahead_step * (t.words / pace);
            if (done + slab >= words.cols)
                finish_tile(finish, layer, first, terms + row, t.c, results);
        }
    }
}

static void linear(const linear_layer *layer, size_t first, matrix x, matrix y, epilogue finish,
                   float *scratch) {
    const size_t rows = round_up(x.rows, ROW_GROUP), stride = prepared_stride(layer);
    float *partial = scratch + ROW_GROUP * staging_stride(layer->inputs);
    float *room = partial + rows * WIDEST_PANEL;
    row_terms *terms = (row_terms *)(room + rows * stride);

    matrix words = x;
    if (layer->format != FORMAT_F32) {
        words = (matrix){room, x.rows, format_words(layer->format, layer->inputs), stride};
        const preparation how = {layer->format, layer->balance, layer->centring, scratch};
        prepare_rows(&how, x, I8_OFFSET, words, terms);
    }
    const size_t panel = PANEL;
    for (size_t col = 0; col < y.cols; col += panel)
        multiply_panel(layer, first + col, words, terms, matrix_cols(y, col, panel), finish, partial);
}
