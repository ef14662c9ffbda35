/* The linear kernel of every tier against float64: round the tile's edges, and on operands chosen to hurt. */
#include "support/matrices.h"

#include <math.h>

/* Of a product's error, relative to the norm of its terms. Rounding each of n values, in rows of norm 46,300,
 * gives int16 about 0.9e-5 sqrt(n). Rows whose peak is 4 times their mean size give 0.025 with the 7 bits of
 * paired bytes. */
static double product_bound(const kernel_table *tier, size_t inputs) {
    return tier->format == FORMAT_I8_PAIRED ? 4e-2
           : tier->format == FORMAT_I8      ? 3e-2
           : tier->format >= FORMAT_I16     ? 1.4e-5 * sqrt((double)inputs + 10)
                                            : 2e-6;
}

static linear_layer packed(const kernel_table *tier, matrix weight, arena *memory) {
    linear_layer layer;
    assert_true(linear_reserve(tier->format, weight.rows, weight.cols, memory, &layer));
    tier->pack(&layer, weight, nan_floats(pack_scratch(weight.cols)));
    return layer;
}

static void run(const kernel_table *tier, const linear_layer *layer, size_t first, matrix x, matrix y,
                epilogue finish) {
    tier->linear(layer, first, x, y, finish, nan_floats(linear_scratch(layer, x.rows)));
}

static double dot(matrix x, size_t row, matrix weight, size_t output) {
    double sum = 0;
    for (size_t i = 0; i < x.cols; i++)
        sum += (double)AT(x, row, i) * AT(weight, output, i);
    return sum;
}

static double finished(double value, double before, epilogue finish) {
    return finish == EPILOGUE_ADD ? before + value : activated(value, finish);
}

static void check_size(const kernel_table *tier, size_t rows, size_t inputs, size_t outputs,
                       epilogue finish) {
    arena memory = {0};
    const matrix x = random_matrix(rows, inputs, 1.7f),
                 weight = random_matrix(outputs, inputs, 1.7f / sqrtf((float)inputs));
    const matrix before = random_matrix(rows, outputs, 1), y = random_matrix(rows, outputs, 1);
    const linear_layer layer = packed(tier, weight, &memory);
    EACH_CELL (y, row, col) {
        AT(y, row, col) = AT(before, row, col);
        layer.bias[col] = AT(before, 0, col);
    }
    run(tier, &layer, 0, x, y, finish);
    EACH_CELL (y, row,
               col) { /* the terms have a norm of about 1, and an element may be 4 times the mean error */
        const double expected =
            finished(dot(x, row, weight, col) + layer.bias[col], AT(before, row, col), finish);
        assert_below(fabs(AT(y, row, col) - expected), 4 * product_bound(tier, inputs));
    }
    assert_padding_untouched(y);
    arena_free(&memory);
    matrices_release();
}

static void sizes_round_the_tile(void **state) {
    (void)state;
    static const size_t inputs[] = {1, 2, 3, 4, 5, 15, 16, 17, 47, 48, 49, 127, 128, 129};
    static const size_t outputs[] = {1, 3, 4, 7, 9, 15, 16, 17, 32, 33, 47, 48, 49, 63, 64, 65, 100};
    EACH_TIER (tier) {
        size_t turn = 0;
        for (size_t rows = 1; rows <= 13; rows++)
            for (size_t o = 0; o < COUNT_OF(outputs); o++, turn++)
                check_size(tier, rows, inputs[turn % COUNT_OF(inputs)], outputs[o], (epilogue)(turn / 3 % 6));
        static const size_t deep[] = {1026, 1027, 2053, 4105}; /* round the slabs of each format */
        for (size_t i = 0; i < COUNT_OF(deep); i++)
            check_size(tier, 7, deep[i], 67, (epilogue)i);
    }
}

static void any_part_gives_the_same_bits(void **state) {
    (void)state;
    EACH_TIER (tier) {
        arena memory = {0};
        const matrix x = random_matrix(11, 70, 1), whole = random_matrix(11, 150, 1);
        const linear_layer layer = packed(tier, random_matrix(150, 70, 1), &memory);
        run(tier, &layer, 0, x, whole, EPILOGUE_GELU);
        const size_t first = WIDEST_PANEL;
        const matrix part = random_matrix(2, 150 - first, 1);
        run(tier, &layer, first, matrix_rows(x, 5, 2), part, EPILOGUE_GELU);
        for (size_t row = 0; row < 2 && !tier->serial; row++)
            assert_memory_equal(matrix_row(part, row), &AT(whole, 5 + row, first), part.cols * sizeof(float));
        arena_free(&memory);
    }
}

/* Each row of results, relative to itself. `float_loss` is what float32 itself loses to cancellation. */
static void check_operands(matrix x, matrix weight, double float_loss) {
    EACH_TIER (tier) {
        arena memory = {0};
        const linear_layer layer = packed(tier, weight, &memory);
        const matrix y = random_matrix(x.rows, weight.rows, 1);
        run(tier, &layer, 0, x, y, EPILOGUE_STORE);
        double *expected = ARENA_NEW(&memory, double, y.cols);
        for (size_t row = 0; row < y.rows; row++) {
            for (size_t col = 0; col < y.cols; col++)
                expected[col] = dot(x, row, weight, col);
            assert_below(relative_error(matrix_row(y, row), expected, y.cols),
                         fmax(float_loss, product_bound(tier, x.cols)));
        }
        arena_free(&memory);
    }
    matrices_release();
}

static void zeros_and_constants(void **state) {
    (void)state;
    const matrix x = random_matrix(4, 300, 1), weight = random_matrix(50, 300, 1);
    EACH_CELL (x, row, col)
        AT(x, row, col) = (float)row * 0.5f;
    EACH_CELL (weight, row, col)
        AT(weight, row, col) *= (float)(row != 3 && col != 7);
    check_operands(x, weight, 0);
    check_operands(random_matrix(3, 40, 1), random_matrix(20, 40, 0), 0);
}

/* A bright, nearly flat patch against filters that sum to about 0. Plain floats lose digits to this too. */
static void rows_with_a_large_mean(void **state) {
    (void)state;
    const matrix x = random_matrix(5, 768, 0.03f), weight = random_matrix(64, 768, 1);
    EACH_CELL (x, row, col)
        AT(x, row, col) += 0.95f;
    EACH_CELL (weight, row, col)
        if (col % 2)
            AT(weight, row, col) = -AT(weight, row, col - 1);
    check_operands(x, weight, 55 * 3e-7); /* the mean is 55 times the spread */
}

static void smooth_rows(void **state) {
    (void)state;
    const matrix x = random_matrix(5, 3072, 0.01f);
    EACH_CELL (x, row, col)
        AT(x, row, col) += sinf((float)col * 0.01f * (float)(row + 1));
    check_operands(x, random_matrix(64, 3072, 1), 0);
}

static void outliers_that_meet_small_weights(void **state) {
    (void)state;
    const matrix x = random_matrix(5, 256, 1), weight = random_matrix(64, 256, 1);
    EACH_CELL (x, row, col)
        AT(x, row, col) *= col % 100 == 9 ? 1000 : col % 100 == 10 ? 1e-3f : 1;
    EACH_CELL (weight, row, col)
        AT(weight, row, col) /= col % 100 == 9 ? 1000 : col % 100 == 10 ? 1e-3f : 1;
    check_operands(x, weight, 0);
}

/* Each result relative to the size of its own terms, since the few large ones would hide the rest. */
static void a_huge_input_that_only_some_outputs_read(void **state) {
    (void)state;
    for (size_t readers = 1; readers <= 64; readers *= 8) {
        const matrix x = random_matrix(3, 256, 1), weight = random_matrix(128, 256, 1),
                     y = random_matrix(3, 128, 1);
        for (size_t row = 0; row < weight.rows; row++) {
            AT(x, row % x.rows, 9) = 1e5f;
            AT(weight, row, 9) *= row < readers ? 1 : 1e-5f;
        }
        EACH_TIER (tier) {
            if (tier->format >= FORMAT_I16)
                continue;
            const linear_layer layer = packed(tier, weight, test_memory());
            run(tier, &layer, 0, x, y, EPILOGUE_STORE);
            EACH_CELL (y, row, col)
                if (col >= readers)
                    assert_below(fabs(AT(y, row, col) - dot(x, row, weight, col)),
                                 4 * product_bound(tier, x.cols) * sqrt((double)x.cols) / 3);
        }
        matrices_release();
    }
}

static void operands_of_very_different_size(void **state) {
    (void)state;
    static const float sizes[][2] = {
        {1e-25f, 1e25f}, {1e25f, 1e-25f}, {1e6f, 1e-3f}, {1e-12f, 1e-12f}, {1e15f, 1e15f}};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        const matrix x = random_matrix(6, 200, sizes[i][0]);
        EACH_CELL (x, row, col)
            AT(x, row, col) *= row % 2 ? 1e-4f : 1e3f;
        check_operands(x, random_matrix(40, 200, sizes[i][1]), 0);
    }
}

/* Parallel rows make the largest sum that their norms allow: a wrapped one would be off by its whole size. */
static void parallel_rows_do_not_overflow(void **state) {
    (void)state;
    static const size_t lengths[] = {2, 4, 64, 1000, 20000, MAX_LINEAR_INPUTS};
    for (size_t i = 0; i < COUNT_OF(lengths); i++) {
        const matrix x = random_matrix(2, lengths[i], 1);
        EACH_CELL (x, row, col)
            AT(x, row, col) = (row + col) % 2 ? 3 : -3;
        check_operands(x, x, 0.01); /* like terms all round one way */
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_round_the_tile),
        cmocka_unit_test(any_part_gives_the_same_bits),
        cmocka_unit_test(zeros_and_constants),
        cmocka_unit_test(rows_with_a_large_mean),
        cmocka_unit_test(smooth_rows),
        cmocka_unit_test(outliers_that_meet_small_weights),
        cmocka_unit_test(a_huge_input_that_only_some_outputs_read),
        cmocka_unit_test(operands_of_very_different_size),
        cmocka_unit_test(parallel_rows_do_not_overflow),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
