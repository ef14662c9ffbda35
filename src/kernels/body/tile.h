/* The one loop under every matrix product: a few rows of A, broadcast word by word, against a few vectors of
 * B. The sums are floats, or 32-bit integers in the integer formats. */
#pragma once

#include "base/system.h"
#include "kernels/body/elementary.h"

enum { MOST_ROWS = 6 };

typedef struct tile {
    const float *a;
    size_t a_row, a_word; /* from one row to the next, and from one word of a row to the next */
    const float *b;
    size_t b_word;     /* paired operands have no gaps between words, whatever this and a_word say */
    size_t words;      /* the depth */
    matrix c;          /* at most a register tile; written in whole vectors */
    bool add;          /* to what c holds */
    const char *ahead; /* memory to bring into the cache meanwhile, */
    size_t ahead_step; /* so many bytes a step */
} tile;

typedef strip tile_sums[MOST_ROWS];

/* Six rows from three registers, by the addressing modes alone. */
typedef struct a_rows {
    const char *upper, *lower; /* rows 0 and 3 */
    size_t apart;              /* bytes */
} a_rows;

INLINE const float *row_of(a_rows a, size_t row) {
    return (const float *)((row < 3 ? a.upper : a.lower) + row % 3 * a.apart);
}

/* Winograd: a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1, where the last two are known beforehand. With
 * a plain third word, three products take two multiply-adds and two additions, which run side by side.
 * In integers it is exact, even where a sum wraps around on the way. */
INLINE void add_pair(operand_format format, size_t rows, size_t vectors, tile_sums sums, a_rows a,
                     const float *b) {
    strip b0, b1;
    EACH (j, vectors) {
        b0[j] = vec_load(b + j * LANES);
        b1[j] = vec_load(b + (vectors + j) * LANES);
    }
    EACH (i, rows) {
        const vec a0 = vec_all_bits(row_of(a, i)), a1 = vec_all_bits(row_of(a, i) + 1);
        EACH (j, vectors)
            sums[i][j] = multiply_add(format, sums[i][j], add_values(format, a0, b1[j]),
                                      add_values(format, a1, b0[j]));
    }
}

INLINE void add_word(operand_format format, size_t rows, size_t vectors, tile_sums sums, a_rows a,
                     const float *b, size_t word) {
    strip right;
    EACH (j, vectors)
        right[j] = vec_load(b + (word * vectors + j) * LANES);
    EACH (i, rows) {
        const vec left = vec_all_bits(row_of(a, i) + word);
        EACH (j, vectors)
            sums[i][j] = multiply_add(format, sums[i][j], left, right[j]);
    }
}

/* All but t are constants here, so the sums live in registers. A `hungry` tile is one of few in its panel,
 * and must fetch several lines a step. */
INLINE void tile_of_size(size_t vectors, size_t rows, operand_format format, bool hungry, const tile *t) {
    if (rows > TILE_ROWS(format))
        __builtin_unreachable();
    tile_sums sums;
    EACH (i, rows)
        EACH (j, vectors)
            sums[i][j] = vec_all(0);

    const size_t pace = words_a_step(format);
    const size_t a_step = (is_paired(format) ? pace : t->a_word) * sizeof(float);
    const size_t b_step = is_paired(format) ? pace * vectors * LANES : t->b_word;
    a_rows a = {(const char *)t->a, (const char *)(t->a + (rows > 3 ? 3 * t->a_row : 0)),
                t->a_row * sizeof(float)};
    const char *ahead = t->ahead;
    for (const float *b = t->b, *end = b + t->words / pace * b_step; b != end; b += b_step) {
        /* Without this barrier, the compiler gives each row its own pointer, runs out of registers and adds
         * spills to the loop. */
        __asm__("" : "+r"(a.upper), "+r"(a.lower), "+r"(a.apart), "+r"(ahead));
        __builtin_prefetch(ahead, 0, 2);
        for (size_t at = CACHE_LINE; hungry && at < t->ahead_step; at += CACHE_LINE)
            __builtin_prefetch(ahead + at, 0, 2);
        if (is_paired(format))
            add_pair(format, rows, vectors, sums, a, b);
        add_word(format, rows, vectors, sums, a, b, pace - 1);
        a.upper += a_step;
        a.lower += a_step;
        ahead += t->ahead_step;
    }

    const matrix c = t->c;
    if (t->add)
        EACH (i, rows)
            EACH (j, vectors)
                sums[i][j] = add_sums(format, sums[i][j], vec_load(matrix_row(c, i) + j * LANES));
    EACH (i, rows)
        EACH (j, vectors)
            vec_store(matrix_row(c, i) + j * LANES, sums[i][j]);
}

INLINE void tile_of_height(operand_format format, size_t rows, const tile *t) {
    if (t->ahead_step > CACHE_LINE && t->c.cols == PANEL)
        tile_of_size(TILE_VECTORS, rows, format, true, t);
    else
        WITH_CONSTANT_VECTORS(t->c.cols, tile_of_size, rows, format, false, t);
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
    WITH_CONSTANT_FORMAT(format, tile_of_format, t);
}

static void product(matrix a, matrix b, matrix c, unsigned flags) {
    const size_t height = TILE_ROWS(FORMAT_F32), width = PANEL;
    const bool transposed = flags & PRODUCT_TRANSPOSE_A;
    tile t = {.a_row = transposed ? 1 : a.stride,
              .a_word = transposed ? a.stride : 1,
              .b_word = b.stride,
              .words = b.rows,
              .add = flags & PRODUCT_ADD,
              .ahead = (const char *)b.data};
    const size_t share = flags & PRODUCT_FETCH_AHEAD ? divide_up(a.rows, divide_up(c.rows, height)) : 0;
    for (size_t col = 0, fetched = 0; col < c.cols; col += width)
        for (size_t row = 0; row < c.rows; row += height) {
            for (const size_t end = size_min(fetched + share, a.rows); fetched < end; fetched++)
                for (size_t i = 0; i < a.cols; i += WIDEST_VECTOR)
                    __builtin_prefetch(matrix_row(a, a.rows + fetched) + i, 0, 2);
            t.a = a.data + row * t.a_row;
            t.b = b.data + col;
            t.c = matrix_cols(matrix_rows(c, row, height), col, width);
            run_tile(FORMAT_F32, &t);
        }
}
