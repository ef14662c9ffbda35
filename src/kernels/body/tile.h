/* The one loop under every matrix product: a few rows of A, broadcast word by word, against a few vectors of
 * B. The sums are floats, or 32-bit integers in the integer formats. */
#pragma once

#include "kernels/body/elementary.h"

enum {
    MOST_ROWS = 6,
    MOST_VECTORS = 4,
    LAG = 2 /* rows by which a paired step's third word follows the pair, whose sums are then no longer in
               flight */
};

typedef struct tile {
    const float *a;
    size_t a_row, a_word; /* from one row to the next, and from one word of a row to the next */
    const float *b;
    size_t b_word;
    size_t words;      /* the depth */
    matrix c;          /* at most a register tile; written in whole vectors */
    bool add;          /* to what c holds */
    const char *ahead; /* memory to bring into the cache meanwhile, */
    size_t ahead_step; /* so many bytes a step */
} tile;

typedef vec tile_sums[MOST_ROWS][MOST_VECTORS];

#define EACH(i, count) UNROLL for (size_t i = 0; (i) < (count); (i)++)

INLINE vec multiply_add(operand_format format, vec sum, vec a, vec b) {
#ifdef HAS_INTEGERS
    if (format == FORMAT_I16)
        return vec_dot_i16(sum, a, b);
    if (format == FORMAT_I8)
        return vec_dot_i8(sum, a, b);
#endif
    (void)format;
    return vec_fma(a, b, sum);
}

INLINE void step(operand_format format, size_t rows, size_t vectors, tile_sums sums, const float *a,
                 size_t a_row, const float *b, size_t b_word) {
    vec right[3][MOST_VECTORS];
#ifdef HAS_PAIRED
    /* Winograd: a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1, where the last two are known beforehand.
     * With a plain third word, three products take two multiply-adds and two additions, which run side by
     * side. */
    if (format == FORMAT_PAIRED) {
        EACH (j, vectors)
            EACH (word, 3)
                right[word][j] = vec_load(b + word * b_word + j * LANES);
        EACH (i, rows + LAG) {
            if (i < rows) {
                const vec a0 = vec_all(a[i * a_row]), a1 = vec_all(a[i * a_row + 1]);
                EACH (j, vectors)
                    sums[i][j] = vec_paired(sums[i][j], a0, a1, right[0][j], right[1][j]);
            }
            if (i >= LAG) {
                const vec a2 = vec_all(a[(i - LAG) * a_row + 2]);
                EACH (j, vectors)
                    sums[i - LAG][j] = vec_fma_pinned(a2, right[2][j], sums[i - LAG][j]);
            }
        }
        return;
    }
#endif
    (void)b_word;
    EACH (j, vectors)
        right[0][j] = vec_load(b + j * LANES);
    EACH (i, rows) {
        const vec left = vec_all_bits(a + i * a_row);
        EACH (j, vectors)
            sums[i][j] = multiply_add(format, sums[i][j], left, right[0][j]);
    }
}

/* `format`, `rows` and `vectors` are constants here, so the sums live in registers. */
INLINE void tile_of_size(operand_format format, size_t rows, size_t vectors, const tile *t) {
    if (rows > TILE_ROWS(format) || vectors > TILE_VECTORS(format))
        __builtin_unreachable();
    tile_sums sums;
    EACH (i, rows)
        EACH (j, vectors)
            sums[i][j] = vec_all(0);

    const size_t pace = format == FORMAT_PAIRED ? 3 : 1;
    const float *a = t->a, *b = t->b;
    uintptr_t ahead = (uintptr_t)t->ahead;
    for (size_t left = t->words; left; left -= pace, a += pace * t->a_word, b += pace * t->b_word) {
        __builtin_prefetch((const void *)ahead, 0, 2); // NOLINT(performance-no-int-to-ptr): may pass the end
        ahead += t->ahead_step;
        step(format, rows, vectors, sums, a, t->a_row, b, t->b_word);
    }

    const matrix c = t->c;
    if (t->add)
        EACH (i, rows)
            EACH (j, vectors) {
                const vec before = vec_load(matrix_row(c, i) + j * LANES);
                sums[i][j] =
                    format >= FORMAT_I16 ? (vec)((uvec)sums[i][j] + (uvec)before) : sums[i][j] + before;
            }
    EACH (i, rows)
        EACH (j, vectors)
            vec_store(matrix_row(c, i) + j * LANES, sums[i][j]);
}

INLINE void tile_of_height(operand_format format, size_t rows, const tile *t) {
    const size_t vectors = divide_up(t->c.cols, LANES);
    if (vectors == 1)
        tile_of_size(format, rows, 1, t);
    else if (vectors == 2)
        tile_of_size(format, rows, 2, t);
    else if (vectors == 3)
        tile_of_size(format, rows, 3, t);
    else
        tile_of_size(format, rows, 4, t);
}

INLINE void tile_of_format(operand_format format, const tile *t) {
    if (t->c.rows == 6)
        tile_of_height(format, 6, t);
    else if (t->c.rows == 5)
        tile_of_height(format, 5, t);
    else if (t->c.rows == 4)
        tile_of_height(format, 4, t);
    else if (t->c.rows == 3)
        tile_of_height(format, 3, t);
    else if (t->c.rows == 2)
        tile_of_height(format, 2, t);
    else
        tile_of_height(format, 1, t);
}

static __attribute__((noinline)) void run_tile(operand_format format, const tile *t) {
    switch (format) {
#ifdef HAS_PAIRED
    case FORMAT_PAIRED:
        tile_of_format(FORMAT_PAIRED, t);
        break;
#endif
#ifdef HAS_INTEGERS
    case FORMAT_I16:
        tile_of_format(FORMAT_I16, t);
        break;
    case FORMAT_I8:
        tile_of_format(FORMAT_I8, t);
        break;
#endif
    default:
        tile_of_format(FORMAT_F32, t);
    }
}

static void product(matrix a, matrix b, matrix c, unsigned flags) {
    const size_t height = TILE_ROWS(FORMAT_F32), width = TILE_VECTORS(FORMAT_F32) * LANES;
    const bool transposed = flags & PRODUCT_TRANSPOSE_A;
    tile t = {.a_row = transposed ? 1 : a.stride,
              .a_word = transposed ? a.stride : 1,
              .b_word = b.stride,
              .words = b.rows,
              .add = flags & PRODUCT_ADD,
              .ahead = (const char *)b.data};
    for (size_t col = 0; col < c.cols; col += width)
        for (size_t row = 0; row < c.rows; row += height) {
            t.a = a.data + row * t.a_row;
            t.b = b.data + col;
            t.c = matrix_cols(matrix_rows(c, row, height), col, width);
            run_tile(FORMAT_F32, &t);
        }
}
