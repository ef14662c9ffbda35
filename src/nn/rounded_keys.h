/* Attention's keys and values in int16, made once for all the queries. */
#pragma once

#include "nn/heads.h"
#include "nn/workspace.h"

/* One head's tile of keys. */
typedef struct key_tile {
    /* One column for each key. An offset common to all is subtracted; that does not change the softmax. */
    rounded keys;
    /* One row for each key. Each is divided by its size, so that a small value keeps its digits beside large
     * ones. */
    rounded values;
    float *sizes; /* [keys]: the attention weights are multiplied by these, to undo that division */
} key_tile;

/* Returns a row for each head and tile, valid until the next call. */
matrix round_keys(workspace *work, const attention *a);

/* The tile that starts at key `first`. */
key_tile rounded_tile(const kernel_table *kernels, const attention *a, matrix all, size_t head, size_t first);

/* Floats that `rounded_in` uses, for `cols` that are whole vectors. */
static inline size_t rounded_floats(size_t rows, size_t cols) {
    return (1 + divide_up(rows, 2)) * cols;
}

static inline rounded rounded_in(float *room, size_t rows, size_t cols) {
    return (rounded){matrix_over(room + cols, divide_up(rows, 2), cols), room};
}
