/* Matrices whose padding is NaN, so that a kernel that reads or writes too far is found out. */
#pragma once

#include "support/tiers.h"

/* Even over -spread to spread. The matrices last until matrices_release. */
matrix random_matrix(size_t rows, size_t cols, float spread);
float *nan_floats(size_t count);
void assert_padding_untouched(matrix m);
void matrices_release(void);

#define AT(m, row, col) (matrix_row(m, row)[col])
#define EACH_CELL(m, row, col)                                                                               \
    for (size_t row = 0; (row) < (m).rows; (row)++)                                                          \
        for (size_t col = 0; (col) < (m).cols; (col)++)

/* An activation by its definition. */
double activated(double x, epilogue finish);
