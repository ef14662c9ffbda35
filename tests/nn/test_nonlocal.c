/* Non-local blocks against mmcv and pytorchvideo in float64. */
#include "nn/nonlocal.h"
#include "support/cases.h"
#include "support/companions.h"
#include "support/tiers.h"

#define BLOCKS OPERATORS "nonlocal.safetensors"

static mmt_nonlocal *load_block(const char *path, const kernel_table *tier, const mmt_setting *given) {
    const mmt_load_options options = test_options(tier, given);
    mmt_nonlocal *block = NULL;
    mmt_error error;
    assert_ok(mmt_nonlocal_load(path, &options, &block, &error));
    return block;
}

/* On one thread, and then in place on three. Frees the block. */
static void check_case(const checkpoint *file, const char *name, const kernel_table *tier,
                       mmt_nonlocal *block) {
    const case_tensor x = case_read(file, name, "features");
    float *out = test_random_floats(x.count, 1), *in_place = case_read(file, name, "features").values;
    mmt_session *one = test_session(1), *three = test_session(3);
    mmt_error error;
    assert_ok(mmt_nonlocal_run(one, block, x.values, x.shape, x.rank, out, x.count, &error));
    assert_ok(mmt_nonlocal_run(three, block, in_place, x.shape, x.rank, in_place, x.count, &error));
    assert_memory_equal(out, in_place, x.count * sizeof(float));
    for (size_t i = 0; i < x.count; i++)
        out[i] -= x.values[i];
    case_check(name, tier->backend, out, case_read(file, name, "change"), precision_bound(tier));
    mmt_session_free(one);
    mmt_session_free(three);
    mmt_nonlocal_free(block);
}

static void matches_mmcv_and_pytorchvideo(void **state) {
    (void)state;
    checkpoint file;
    json_t *cases = cases_open(BLOCKS, &file), *options, *value;
    const char *name, *key;
    json_object_foreach(cases, name, options) {
        mmt_setting given[6] = {{"prefix", name}}, *next = given + 1;
        json_object_foreach(options, key, value) {
            *next++ = (mmt_setting){key, json_string_value(value)};
        }
        EACH_TIER (tier)
            check_case(&file, name, tier, load_block(BLOCKS, tier, given));
    }
    json_decref(cases);
    checkpoint_close(&file);
}

static void loads_the_only_block_of_a_torch_file_with_no_settings(void **state) {
    (void)state;
    checkpoint file;
    mmt_error error;
    assert_ok(checkpoint_open(OPERATORS "alone.pt", &file, &error));
    check_case(&file, "", test_tiers(), load_block(OPERATORS "alone.pt", test_tiers(), NULL));
    checkpoint_close(&file);
}

/* The scores are around `offset` and its opposite, and multiples of 1/64, so that many tie. */
static void check_rectified(size_t keys, float offset) {
    enum { QUERIES = 70, WIDTH = 70, RESULTS = QUERIES * WIDTH };
    float *a = test_random_floats(QUERIES, 2), *b = test_random_floats(keys, 1);
    float *v = test_random_floats(keys * WIDTH, 1), y[RESULTS];
    for (size_t j = 0; j < keys; j++)
        b[j] = roundf(b[j] * 64) / 64 - offset;
    double expected[RESULTS] = {0};
    for (size_t i = 0; i < QUERIES; i++) {
        a[i] = roundf(a[i] * 64) / 64 + offset;
        for (size_t j = 0; j < keys * WIDTH; j++)
            expected[i * WIDTH + j % WIDTH] += fmax((double)a[i] + b[j / WIDTH], 0) * v[j] / (double)keys;
    }
    workspace work = workspace_make(test_tiers(), NULL, test_memory());
    mix_rectified(&work, matrix_over(a, QUERIES, 1), matrix_over(b, keys, 1), matrix_over(v, keys, WIDTH),
                  matrix_over(y, QUERIES, WIDTH));
    assert_below(relative_error(y, expected, RESULTS), 2e-7);
}

static void prefix_sums_equal_the_sum_over_pairs_without_cancelling(void **state) {
    (void)state;
    for (size_t keys = 1; keys < 10; keys++)
        check_rectified(keys, 0);
    check_rectified(333, 0);
    check_rectified(333, 1e5f);
    check_rectified(333, -1e5f);
}

static void refuse(const char *path, const mmt_setting *given, mmt_status status, const char *words) {
    const mmt_load_options options = test_options(NULL, given);
    mmt_error error;
    mmt_nonlocal *block = (mmt_nonlocal *)&error;
    assert_fails(mmt_nonlocal_load(path, &options, &block, &error), status, words);
    assert_null(block);
}

static void asks_for_what_the_tensors_do_not_tell(void **state) {
    (void)state;
    const mmt_setting mmcv = {"prefix", "dot_product_2d"}, video = {"prefix", "video_softmax_5"};
    const mmt_setting gaussian = {"prefix", "gaussian_1d"}, dot = {"mode", "Dot-Product"};
    refuse(BLOCKS, NULL, MMT_ERROR_SETTING, "\"prefix\"");
    refuse(BLOCKS, SETTINGS(mmcv), MMT_ERROR_SETTING, "\"mode\"");
    refuse(BLOCKS, SETTINGS(mmcv, {"mode", "embedded_gaussian"}), MMT_ERROR_SETTING, "\"scale\"");
    refuse(BLOCKS, SETTINGS(video, dot), MMT_ERROR_SETTING, "\"pool\"");

    refuse(BLOCKS, SETTINGS(mmcv, {"mode", "gaussian"}), MMT_ERROR_SETTING, "those of embedded_gaussian or");
    refuse(BLOCKS, SETTINGS(mmcv, {"mode", "concatenation"}), MMT_ERROR_SETTING,
           "those of embedded_gaussian or");
    refuse(BLOCKS, SETTINGS(gaussian, dot), MMT_ERROR_SETTING, "those of gaussian");
    refuse(BLOCKS, SETTINGS({"prefix", "concatenation_1d"}, dot), MMT_ERROR_SETTING,
           "those of concatenation");
    refuse(BLOCKS, SETTINGS(mmcv, dot, {"scale", "1"}), MMT_ERROR_SETTING, "\"scale\" does not apply");
    refuse(BLOCKS, SETTINGS(mmcv, dot, {"pool", "2"}), MMT_ERROR_SETTING, "\"pool\" does not apply");
    refuse(BLOCKS, SETTINGS(mmcv, {"mode", "cosine"}), MMT_ERROR_ARGUMENT, "dot_product");
    refuse(BLOCKS, SETTINGS(gaussian, {"scale", "0"}), MMT_ERROR_ARGUMENT, "above 0");
    refuse(BLOCKS, SETTINGS(video, dot, {"pool", "2x2"}), MMT_ERROR_ARGUMENT, "TxHxW");
}

static void refuses_blocks_that_compute_something_else(void **state) {
    (void)state;
    const char *path = OPERATORS "unsupported.safetensors";
    const mmt_setting dot = {"mode", "dot_product"};
    refuse(path, SETTINGS({"prefix", "group"}, dot), MMT_ERROR_UNSUPPORTED, "only BatchNorm");
    refuse(path, SETTINGS({"prefix", "instance"}, dot), MMT_ERROR_UNSUPPORTED, "only BatchNorm");
    refuse(path, SETTINGS({"prefix", "video_group"}, dot, {"pool", "none"}), MMT_ERROR_UNSUPPORTED,
           "only BatchNorm");
    refuse(path, SETTINGS({"prefix", "gated"}, dot), MMT_ERROR_UNSUPPORTED, "gated.gamma");
    refuse(path, SETTINGS({"prefix", "kernel_3"}, dot), MMT_ERROR_FORMAT, "expected [2, 4, 1, 1]");
    refuse(path, SETTINGS({"prefix", "negative"}, dot), MMT_ERROR_FORMAT, "negative in channel 2");
    refuse(OPERATORS "attention.safetensors", NULL, MMT_ERROR_UNSUPPORTED, "NonLocal");
    refuse(OPERATORS "absent.pt", NULL, MMT_ERROR_FILE, "absent.pt");
    refuse(NULL, NULL, MMT_ERROR_ARGUMENT, "path is NULL");
}

static void its_settings_are_not_those_of_models(void **state) {
    (void)state;
    for (size_t i = 0; mmt_setting_describe(i); i++)
        assert_string_not_equal(mmt_setting_describe(i)->name, "mode");
    mmt_setting metadata[] = {{"mode", "train"}, {"scale", "large"}, {"pool", "average"}};
    const model_files files = {
        .weights = {.name = "model", .metadata = metadata, .metadata_count = COUNT_OF(metadata)}};
    mmt_error error = {0};
    assert_ok(read_companions(files, family_named("mmt"), &(mmt_load_options){0}, test_memory(),
                              &(settings){0}, &error));
}

#define RUN(x, capacity, ...)                                                                                \
    mmt_nonlocal_run(session, block, x, (size_t[]){__VA_ARGS__}, COUNT_OF(((size_t[]){__VA_ARGS__})), out,   \
                     capacity, &error)

enum { FLOATS = 10 * 5 * 5 };

static void refuses_features_that_do_not_fit(void **state) {
    (void)state;
    mmt_nonlocal *block = load_block(BLOCKS, NULL, SETTINGS({"prefix", "gaussian_2d_pooled"}));
    mmt_session *session = test_session(1);
    mmt_error error;
    float *x = test_random_floats(FLOATS, 1), out[FLOATS];
    assert_fails(RUN(x, FLOATS, 1, 10, 5, 5), MMT_ERROR_INPUT, "[10 channels, height, width]");
    assert_fails(RUN(x, FLOATS, 5, 5, 10), MMT_ERROR_INPUT, "5 channels");
    assert_fails(RUN(x, FLOATS, 10, 1, 25), MMT_ERROR_INPUT, "at least 2");
    assert_fails(RUN(x, FLOATS, 10, 5, 0), MMT_ERROR_INPUT, "size of 0");
    assert_fails(RUN(x, FLOATS, 10, SIZE_MAX / 2, 4), MMT_ERROR_LIMIT, "positions");
    assert_fails(RUN(x, FLOATS - 1, 10, 5, 5), MMT_ERROR_ARGUMENT, "250 are needed");
    assert_fails(RUN(NULL, FLOATS, 10, 5, 5), MMT_ERROR_ARGUMENT, "features is NULL");
    assert_ok(RUN(x, FLOATS, 10, 5, 5));
    mmt_nonlocal_free(block);
    block = NULL;
    assert_fails(RUN(x, FLOATS, 10, 5, 5), MMT_ERROR_ARGUMENT, "block is NULL");
    mmt_nonlocal_free(block);
    mmt_session_free(session);
}

static void refuses_features_that_are_not_finite(void **state) {
    (void)state;
    static const char *const modes[] = {"gaussian", "softmax", "dot_product", "concatenation"};
    mmt_session *session = test_session(1);
    mmt_error error;
    for (size_t i = 0; i < COUNT_OF(modes); i++) {
        const char *name =
            arena_printf(test_memory(), "%s_2d_pooled", i == 1 ? "embedded_gaussian" : modes[i]);
        const mmt_setting *given =
            SETTINGS({"prefix", name}, {"mode", modes[i]}, {i == 1 ? "scale" : NULL, "1"});
        EACH_TIER (tier) {
            mmt_nonlocal *block = load_block(BLOCKS, tier, given);
            for (size_t place = 0; place < FLOATS; place += 83) { /* the last is outside every window */
                float *x = test_random_floats(FLOATS, 1), out[FLOATS];
                x[place] = place == 83 ? -INFINITY : NAN;
                assert_fails(RUN(x, FLOATS, 10, 5, 5), MMT_ERROR_INPUT, "not finite");
            }
            mmt_nonlocal_free(block);
        }
    }
    mmt_session_free(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_mmcv_and_pytorchvideo),
        cmocka_unit_test(loads_the_only_block_of_a_torch_file_with_no_settings),
        cmocka_unit_test(prefix_sums_equal_the_sum_over_pairs_without_cancelling),
        cmocka_unit_test(asks_for_what_the_tensors_do_not_tell),
        cmocka_unit_test(refuses_blocks_that_compute_something_else),
        cmocka_unit_test(its_settings_are_not_those_of_models),
        cmocka_unit_test(refuses_features_that_do_not_fit),
        cmocka_unit_test(refuses_features_that_are_not_finite),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
