/* A view of row-major floats. It owns nothing and is passed by value. */
#pragma once

#include "base/size.h"

enum { WIDEST_VECTOR = 16 }; /* floats */

typedef struct matrix {
    float *data;
    size_t rows, cols;
    size_t stride; /* floats from one row to the next */
} matrix;

static inline matrix matrix_over(const float *data, size_t rows, size_t cols) {
    return (matrix){(float *)data, rows, cols, cols};
}

static inline float *matrix_row(matrix m, size_t row) {
    return m.data + row * m.stride;
}

/* `count` rows from `first` on, or as many as there are. */
static inline matrix matrix_rows(matrix m, size_t first, size_t count) {
    return (matrix){matrix_row(m, first), size_min(count, m.rows - first), m.cols, m.stride};
}

static inline matrix matrix_cols(matrix m, size_t first, size_t count) {
    return (matrix){m.data + first, m.rows, size_min(count, m.cols - first), m.stride};
}

/* Whole cache lines, and an odd number of them, so that the rows of a tile fall in different cache sets. */
static inline size_t padded_stride(size_t cols) {
    return round_up(cols, WIDEST_VECTOR) | WIDEST_VECTOR;
}
