/* The other kernels of every tier against float64, at sizes round a vector and a tile. */
#include "support/matrices.h"

#include <float.h>
#include <math.h>

static const size_t widths[] = {1, 3, 4, 5, 8, 15, 16, 17, 33, 48, 63, 64, 65, 100};

static void at_every_size(void **state) {
    void (*const *check)(const kernel_table *, size_t, size_t) = *state;
    EACH_TIER (tier)
        for (size_t rows = 1; rows <= 18; rows += rows < 8 ? 1 : 5)
            for (size_t i = 0; i < COUNT_OF(widths); i++) {
                (*check)(tier, rows, widths[i]);
                matrices_release();
            }
}

static void check_product(const kernel_table *tier, size_t rows, size_t cols) {
    const unsigned flags = test_random() % 4;
    const size_t depth = 1 + test_random() % 40;
    const bool turned = flags & PRODUCT_TRANSPOSE_A;
    const matrix a = random_matrix(turned ? depth : rows, turned ? rows : depth, 1),
                 b = random_matrix(depth, cols, 1);
    const matrix c = random_matrix(rows, cols, 0);
    EACH_CELL (c, row, col)
        AT(c, row, col) = (float)row;
    tier->product(a, b, c, flags);
    EACH_CELL (c, row, col) {
        double sum = flags & PRODUCT_ADD ? (double)row : 0;
        for (size_t k = 0; k < depth; k++)
            sum += (double)(turned ? AT(a, k, row) : AT(a, row, k)) * AT(b, k, col);
        assert_below(fabs(AT(c, row, col) - sum), 4e-6);
    }
}

static void check_transpose(const kernel_table *tier, size_t rows, size_t cols) {
    const matrix from = random_matrix(rows, cols, 1), to = random_matrix(cols, rows, 1);
    tier->transpose(from, to);
    EACH_CELL (from, row, col)
        assert_true(AT(from, row, col) == AT(to, col, row));
    assert_padding_untouched(to);
}

static void check_layer_norm(const kernel_table *tier, size_t rows, size_t cols) {
    const matrix x = random_matrix(rows, cols, 1), y = random_matrix(rows, cols, 1),
                 terms = random_matrix(2, cols, 1);
    EACH_CELL (x, row, col)
        AT(y, row, col) = AT(x, row, col) += (float)(row % 3);
    tier->layer_norm(&(norm_layer){matrix_row(terms, 0), matrix_row(terms, 1), 0.01f}, y, y);
    EACH_CELL (y, row, col) {
        double sum = 0, squares = 0;
        for (size_t i = 0; i < cols; i++) {
            sum += AT(x, row, i);
            squares += (double)AT(x, row, i) * AT(x, row, i);
        }
        const double mean = sum / (double)cols, spread = sqrt(squares / (double)cols - mean * mean + 0.01);
        const double expected = (AT(x, row, col) - mean) / spread * AT(terms, 0, col) + AT(terms, 1, col);
        assert_below(fabs(AT(y, row, col) - expected), 4e-6);
    }
    assert_padding_untouched(y);
}

/* Two steps over the keys, the second with larger scores, and then the kernels that finish a softmax. */
static void check_softmax(const kernel_table *tier, size_t keys, size_t queries) {
    const matrix scores = random_matrix(2 * keys, queries, 8), weights = random_matrix(2 * keys, queries, 1);
    const matrix terms = random_matrix(3, queries, 0), sums = random_matrix(1, 2 * keys, 0);
    EACH_CELL (scores, key, query) {
        AT(weights, key, query) = AT(scores, key, query) += key == 1 ? -INFINITY : key >= keys ? 1003 : 1000;
        AT(terms, 0, query) = -FLT_MAX;
    }
    const softmax_state state = {matrix_row(terms, 0), matrix_row(terms, 1), matrix_row(terms, 2)};
    tier->softmax_step(matrix_rows(weights, 0, keys), 0.5f, &state);
    tier->softmax_step(matrix_rows(weights, keys, keys), 0.5f, &state);
    tier->scale_columns(matrix_rows(weights, 0, keys), state.correction);
    for (size_t query = 0; query < queries; query++)
        state.total[query] = 1 / state.total[query];
    tier->add_row_sums(weights, state.total, sums.data);

    for (size_t key = 0; key < 2 * keys; key++) {
        double sum = 0;
        for (size_t query = 0; query < queries; query++) {
            double total = 0;
            for (size_t other = 0; other < 2 * keys; other++)
                total += exp(AT(scores, other, query) / 2.0 - 500);
            const double expected = exp(AT(scores, key, query) / 2.0 - 500) / total;
            assert_below(fabs(AT(weights, key, query) * state.total[query] - expected), 2e-6 * expected);
            sum += expected;
        }
        assert_below(fabs(sums.data[key] - sum), 2e-6 * sum);
    }
}

static void activations(void **state) {
    (void)state;
    const matrix x = random_matrix(1, 20001, 9), y = random_matrix(1, x.cols, 1);
    memcpy(x.data, (float[]){0, 1e-20f, -1e-6f, 100, -100, 3e38f, -1e20f}, 7 * sizeof(float));
    EACH_TIER (tier)
        for (epilogue finish = EPILOGUE_GELU; finish <= EPILOGUE_RELU; finish++) {
            tier->activate(x, y, finish);
            for (size_t i = 0; i < x.cols; i++) {
                const double value = x.data[i];
                assert_below(fabs(y.data[i] - activated(value, finish)),
                             3e-7 * fmax(fmin(fabs(value), 1), value));
            }
            assert_padding_untouched(y);
            tier->activate(matrix_over(nan_floats(1), 1, 1), y, finish);
            assert_true(isnan(y.data[0]));
        }
}

static void names_are_checked(void **state) {
    (void)state;
    kernel_table table;
    mmt_error error;
    assert_fails(kernels_select("sse", NULL, &table, &error), MMT_ERROR_ARGUMENT, "avx512, avx2");
    assert_fails(kernels_select(NULL, "bf16", &table, &error), MMT_ERROR_ARGUMENT, "f32, i16 or i8");
    assert_fails(kernels_select("blas", "i8", &table, &error), MMT_ERROR_UNSUPPORTED,
                 "back end blas at precision i8");
    EACH_TIER (tier) {
        assert_ok(kernels_select(tier->name, tier->precision, &table, &error));
        assert_int_equal(is_paired(table.format), strstr(tier->name, "paired") != NULL);
    }
    assert_ok(kernels_select("Auto", "F32", &table, &error));
    const char *best = test_tiers()->backend;
    assert_string_equal(table.backend, strcmp(best, "generic") == 0 ? "blas" : best);
}

#define AT_EVERY_SIZE(check)                                                                                 \
    {                                                                                                        \
#check, at_every_size, NULL, NULL, &(void (*)(const kernel_table *, size_t, size_t)) {               \
            check                                                                                            \
        }                                                                                                    \
    }

int main(void) {
    const struct CMUnitTest tests[] = {
        AT_EVERY_SIZE(check_product), AT_EVERY_SIZE(check_transpose), AT_EVERY_SIZE(check_layer_norm),
        AT_EVERY_SIZE(check_softmax), cmocka_unit_test(activations),  cmocka_unit_test(names_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
