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

double activated(double x, epilogue finish) {
    switch (finish) {
    case EPILOGUE_GELU:
        return x * erfc(-x / sqrt(2)) / 2;
    case EPILOGUE_QUICK_GELU:
        return x / (1 + exp(-1.702 * x));
    case EPILOGUE_GELU_TANH:
        return x * (1 + tanh(sqrt(2 / M_PI) * (x + 0.044715 * x * x * x))) / 2;
    case EPILOGUE_RELU:
        return fmax(x, 0);
    default:
        return x;
    }
}
