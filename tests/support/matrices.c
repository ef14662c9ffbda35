#include "support/matrices.h"

#include <math.h>

static arena held;

float *nan_floats(size_t count) {
    float *values = ARENA_NEW(&held, float, count);
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

matrix random_matrix(size_t rows, size_t cols, float spread) {
    const size_t stride = padded_stride(cols + 1);
    const matrix m = {nan_floats(rows * stride), rows, cols, stride};
    EACH_CELL (m, row, col)
        AT(m, row, col) = spread * ((float)test_random() * 0x1p-31f - 1);
    return m;
}

void assert_padding_untouched(matrix m) {
    for (size_t row = 0; row < m.rows; row++)
        for (size_t col = m.cols; col < m.stride; col++)
            assert_true(isnan(AT(m, row, col)));
}

void matrices_release(void) {
    arena_reset(&held, 0);
}
