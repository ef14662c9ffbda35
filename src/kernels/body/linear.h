/* A linear layer: prepare the rows, run the tiles over each panel of weights, finish each tile while it is
 * hot. */
#pragma once

#include "kernels/body/pack.h"
#include "kernels/body/tile.h"

/* The depth is taken this many words at a time, so that one slab of a panel and the next both stay in the
 * second-level cache. */
enum { SLAB_WORDS = 1026 };

/* From a tile's sums to its results, for `cols` columns, the first of which is output `first`. */
INLINE void finish_tile(operand_format format, epilogue finish, size_t cols, const linear_layer *layer,
                        size_t first, const row_terms *terms, matrix sums, matrix y) {
    strip bias, scale, sum, term;
    EACH_VECTOR (j) {
        const size_t output = first + (j * LANES < cols ? j * LANES : 0);
        bias[j] = vec_load(layer->bias + output);
        scale[j] = format == FORMAT_F32 ? bias[j] : vec_load(layer->scale + output);
        sum[j] = format == FORMAT_F32 ? bias[j] : vec_load(layer->sum + output);
        term[j] = format == FORMAT_F32 ? bias[j] : vec_load(layer->term + output);
    }
    for (size_t row = 0; row < y.rows; row++) {
        strip values;
        EACH_VECTOR (j) {
            vec value = vec_load(matrix_row(sums, row) + (j * LANES < cols ? j * LANES : 0));
            const vec known =
                is_paired(format) ? add_sums(format, term[j], vec_all_bits(&terms[row].term)) : term[j];
            if (format >= FORMAT_I16)
                value = __builtin_convertvector((ivec)((uvec)value - (uvec)known), vec);
            else if (format != FORMAT_F32)
                value -= known;
            values[j] = format == FORMAT_F32 ? value + bias[j]
                                             : vec_fma(value * scale[j], vec_all(terms[row].scale),
                                                       vec_fma(vec_all(terms[row].mean), sum[j], bias[j]));
        }
        finish_vectors(matrix_row(y, row), values, cols, finish);
    }
}

/* y is the columns of one panel, the first of which is output `first`. */
INLINE void multiply_panel(operand_format format, const linear_layer *layer, size_t first, matrix words,
                           const row_terms *terms, matrix y, epilogue finish, float *partial) {
    const size_t height = TILE_ROWS(format), pace = words_a_step(format);
    const size_t width = round_up(size_min(PANEL, layer->outputs - first), LANES);
    const size_t slab = round_up(divide_up(words.cols, divide_up(words.cols, SLAB_WORDS)), pace);
    tile t = {.a_row = words.stride, .a_word = 1, .b_word = width, .c = {NULL, 0, width, width}};
    for (size_t done = 0; done < words.cols; done += slab) {
        t.b = layer->words + first * words.cols + done * width;
        t.words = size_min(slab, words.cols - done);
        t.add = done > 0;
        /* The weights that come next lie straight after these: the tiles share out fetching them. */
        t.ahead = (const char *)(t.b + t.words * width);
        t.ahead_step = divide_up(pace * width * sizeof(float), divide_up(y.rows, height));
        for (size_t row = 0; row < y.rows; row += height, t.ahead += t.ahead_step * (t.words / pace)) {
            const matrix results = matrix_rows(y, row, height);
            t.a = matrix_row(words, row) + done;
            t.c.data = partial + (slab < words.cols ? row * width : 0);
            t.c.rows = results.rows;
            run_tile(format, &t);
            if (done + slab < words.cols)
                continue;
            if (y.cols == PANEL)
                finish_tile(format, finish, PANEL, layer, first, terms + row, t.c, results);
            else
                finish_tile(format, finish, y.cols, layer, first, terms + row, t.c, results);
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
        prepare_rows(&how, x, words, terms);
    }
    for (size_t col = 0; col < y.cols; col += PANEL) {
        const matrix panel = matrix_cols(y, col, PANEL);
        WITH_CONSTANT_FORMAT(layer->format, multiply_panel, layer, first + col, words, terms, panel, finish,
                             partial);
    }
}
