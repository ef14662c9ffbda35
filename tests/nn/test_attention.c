/* Attention on every tier against float64, on the inputs that break rounded attention. */
#include "nn/attention.h"
#include "support/matrices.h"

#include <math.h>

enum { HEADS = 2, HEAD_DIM = 20, DIM = HEADS * HEAD_DIM };

/* Fills in one query's weights, [keys], and result, [HEAD_DIM]. */
static void reference(const attention *a, size_t head, size_t query, double *weights, double *mixed) {
    const matrix q = a->q.first, k = a->k.first, v = a->v.first;
    double peak = -INFINITY, total = 0;
    for (size_t key = 0; key < k.rows; key++) {
        double score = 0;
        for (size_t i = head * HEAD_DIM; i < (head + 1) * HEAD_DIM; i++)
            score += (double)AT(q, query, i) * AT(k, key, i) * a->scale;
        weights[key] = (a->mask && a->mask[key]) || (a->causal && key > query) ? -INFINITY : score;
        peak = fmax(peak, weights[key]);
    }
    for (size_t key = 0; key < k.rows; key++)
        total += weights[key] = exp(weights[key] - peak);
    memset(mixed, 0, HEAD_DIM * sizeof(double));
    for (size_t key = 0; key < k.rows; key++) {
        weights[key] /= total;
        for (size_t i = 0; i < HEAD_DIM; i++)
            mixed[i] += weights[key] * AT(v, key, head * HEAD_DIM + i);
    }
}

static void check(matrix q, matrix k, matrix v, const uint8_t *mask, bool causal, double bound) {
    const attention a = {
        HEADS, split_heads(q, HEADS), split_heads(k, HEADS), split_heads(v, HEADS), 0.25f, mask, causal};
    arena memory = {0};
    const size_t square = q.rows * k.rows;
    double *weights = ARENA_NEW(&memory, double, HEADS *square),
           *mixed = ARENA_NEW(&memory, double, q.rows *DIM);
    double *mean = arena_zeroed(&memory, square, sizeof(double)),
           *shares = arena_zeroed(&memory, HEADS * k.rows, sizeof(double));
    for (size_t head = 0; head < HEADS; head++)
        for (size_t query = 0; query < q.rows; query++)
            reference(&a, head, query, weights + head * square + query * k.rows,
                      mixed + query * DIM + head * HEAD_DIM);
    for (size_t i = 0; i < HEADS * square; i++) {
        mean[i % square] += weights[i] / HEADS;
        shares[i / square * k.rows + i % k.rows] += weights[i] / (double)q.rows;
    }

    float *out = nan_floats(HEADS * square + q.rows * DIM);
    EACH_TIER (tier) {
        workspace work = workspace_make(tier, NULL, &memory);
        attend(&work, &a, split_heads(matrix_over(out, q.rows, DIM), HEADS));
        assert_below(relative_error(out, mixed, q.rows * DIM), tier->rounded_product ? 5e-4 : bound);
        attention_weights(&work, &a, true, out);
        assert_below(relative_error(out, weights, HEADS * square), bound);
        attention_weights(&work, &a, false, out);
        assert_below(relative_error(out, mean, square), bound);
        attention_shares(&work, &a, matrix_over(out, HEADS, k.rows));
        assert_below(relative_error(out, shares, HEADS * k.rows), bound);
    }
    arena_free(&memory);
    matrices_release();
}

static void sizes_round_the_tiles(void **state) {
    (void)state;
    static const size_t sizes[][2] = {{1, 1}, {17, 5}, {63, 97}, {64, 96}, {65, 193}, {270, 33}};
    for (size_t i = 0; i < 2 * COUNT_OF(sizes); i++) {
        const size_t queries = sizes[i / 2][0], keys = sizes[i / 2][1];
        check(random_matrix(queries, DIM, 3), random_matrix(keys, DIM, 3), random_matrix(keys, DIM, 1), NULL,
              i % 2, 2e-6);
    }
}

static void an_offset_common_to_all_keys(void **state) {
    (void)state;
    const matrix k = random_matrix(100, DIM, 1);
    EACH_CELL (k, row, col)
        AT(k, row, col) += col % 2 ? 20 : -10;
    check(random_matrix(50, DIM, 2), k, random_matrix(100, DIM, 1), NULL, false, 1e-5);
}

static void one_key_with_a_small_value_takes_most_weight(void **state) {
    (void)state;
    const matrix q = random_matrix(48, DIM, 0.1f), k = random_matrix(2533, DIM, 1),
                 v = random_matrix(2533, DIM, 10);
    EACH_CELL (q, row, col) {
        AT(q, row, col) += 1;
        AT(k, 700, col) = 2.2f;
        AT(v, 700, col) = 0.01f;
    }
    check(q, k, v, NULL, false, 1e-5);
}

static void large_values_in_masked_rows(void **state) {
    (void)state;
    uint8_t mask[400];
    const matrix k = random_matrix(400, DIM, 2), v = random_matrix(400, DIM, 1);
    EACH_CELL (k, row, col) {
        mask[row] = row % 3 == 1 || (row > 90 && row < 290) || row > 390;
        AT(k, row, col) *= mask[row] ? 1e20f : 1;
        AT(v, row, col) *= mask[row] ? 1e30f : 1;
    }
    check(random_matrix(50, DIM, 2), k, v, mask, false, 2e-6);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sizes_round_the_tiles),
        cmocka_unit_test(an_offset_common_to_all_keys),
        cmocka_unit_test(one_key_with_a_small_value_takes_most_weight),
        cmocka_unit_test(large_values_in_masked_rows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
