/* Edited copies of mmt against PyTorch, and the tensors that show an edit which nobody has named. */
#include "support/expected.h"
#include "support/tiers.h"

#define EDITS DATA_DIR "/edits/"
#define SIZES                                                                                                \
    {"heads", "3"}, {                                                                                        \
        "image_size", "12x16"                                                                                \
    }

static json_t *root;
static mmt_error error;

static void check_vectors(const char *path, const kernel_table *tier, const mmt_setting *settings,
                          const json_t *vectors) {
    enum { TEXTS = 5, MOST = 12 };
    mmt_model *model = test_model(path, tier, settings);
    mmt_session *session = test_session(2);
    const size_t dim = mmt_model_info(model)->dim;
    mmt_input inputs[TEXTS];
    for (size_t i = 0; i < TEXTS; i++)
        inputs[i] = (mmt_input){mmt_image_file(EDITS "pixels.npy"),
                                expected_ids(json_array_get(json_object_get(root, "texts"), i))};
    float together[TEXTS * MOST], alone[MOST], weights[20 * 20];
    assert_int_equal(mmt_embed(session, model, inputs, TEXTS, together, COUNT_OF(together), NULL), MMT_OK);
    for (size_t i = 0; i < TEXTS; i++) {
        assert_below(error_against(together + i * dim, dim, json_array_get(vectors, i)),
                     precision_bound(tier));
        assert_ok(mmt_embed(session, model, &inputs[i], 1, alone, MOST, &error));
        if (!tier->serial)
            assert_memory_equal(alone, together + i * dim, dim * sizeof(float));
        assert_ok(
            mmt_attention_weights(session, model, &inputs[i], -1, false, weights, COUNT_OF(weights), &error));
    }
    mmt_session_free(session);
    mmt_model_free(model);
}

static void settings_give_pytorchs_vectors(void **state) {
    (void)state;
    const char *name, *key;
    json_t *each, *value;
    assert_int_equal(json_object_size(json_object_get(root, "models")), 11);
    json_object_foreach(json_object_get(root, "models"), name, each) {
        mmt_setting settings[12] = {0}, *next = settings;
        json_object_foreach(json_object_get(each, "settings"), key, value) {
            *next++ = (mmt_setting){key, json_string_value(value)};
        }
        EACH_TIER (tier)
            check_vectors(arena_printf(test_memory(), EDITS "%s.pt", name), tier, settings,
                          json_object_get(each, "vectors"));
    }
}

/* `unknown` becomes the names of the tensors that were left alone. */
static const char *unknown;
static uint64_t fingerprint;

static mmt_status try_load(const char *name, const mmt_setting *settings) {
    mmt_load_options options = test_options(NULL, settings);
    options.fingerprint = true;
    mmt_model *model = NULL;
    TRY(mmt_model_load(arena_printf(test_memory(), EDITS "%s.pt", name), &options, &model, &error));
    const mmt_info *info = mmt_model_info(model);
    unknown = "";
    for (size_t i = 0; i < info->tensor_count; i++)
        if (info->tensors[i].unknown)
            unknown = arena_printf(test_memory(), "%s %s", unknown, info->tensors[i].name);
    fingerprint = info->fingerprint;
    mmt_model_free(model);
    return MMT_OK;
}

static void what_the_tensors_do_not_tell_is_not_guessed(void **state) {
    (void)state;
    assert_fails(try_load("pytorch-layers", SETTINGS(SIZES, {"activation", "gelu"})), MMT_ERROR_SETTING,
                 "\"norm_first\"");
    assert_fails(try_load("pytorch-layers", SETTINGS(SIZES, {"norm_first", "no"})), MMT_ERROR_SETTING,
                 "\"activation\"");
    assert_fails(try_load("post-norm", SETTINGS(SIZES)), MMT_ERROR_FORMAT, "\"final_norm\"");
    assert_fails(try_load("relu", SETTINGS(SIZES, {"final_norm", "no"})), MMT_ERROR_UNSUPPORTED,
                 "would not use norm.bias");
    assert_fails(try_load("mask", SETTINGS(SIZES, {"mask_padding", "yes"})), MMT_ERROR_SETTING, "\"pad_id\"");
}

static void an_unused_tensor_is_an_error(void **state) {
    (void)state;
    assert_fails(try_load("types", SETTINGS(SIZES)), MMT_ERROR_UNSUPPORTED,
                 "would not use types.weight. Name");
    assert_non_null(strstr(error.message, "mmt.export"));
    assert_fails(try_load("projection", SETTINGS(SIZES)), MMT_ERROR_UNSUPPORTED, "proj.weight");
    assert_fails(try_load("wrapper", SETTINGS(SIZES)), MMT_ERROR_UNSUPPORTED,
                 "would not use proj.weight. Name");

    assert_fails(try_load("apart", SETTINGS(SIZES)), MMT_ERROR_UNSUPPORTED,
                 "would not use proj.weight. Name");
    assert_ok(try_load("apart", SETTINGS(SIZES, {"projection", "proj"})));

    static const char *const ways[][3] = {
        {"projection", "proj", " model.temperature"},
        {"head", "proj", " model.temperature"},
        {"ignore", "proj", " model.temperature"},
        {"ignore", "['model.proj.*', 'temp*']", ""},
        {"ignore", "*", ""},
        {"prefix", "model.encoder", " model.proj.bias model.proj.weight model.temperature"},
    };
    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        assert_ok(try_load("wrapper", SETTINGS(SIZES, {ways[i][0], ways[i][1]})));
        assert_string_equal(unknown, ways[i][2]);
    }
    check_vectors(EDITS "wrapper.pt", test_tiers(), SETTINGS(SIZES, {"ignore", "proj"}),
                  json_object_get(json_object_get(json_object_get(root, "models"), "no-dropout"), "vectors"));
    assert_fails(try_load("wrapper", SETTINGS(SIZES, {"ignore", "pro"})), MMT_ERROR_UNSUPPORTED,
                 "proj.weight");
    assert_fails(try_load("wrapper", SETTINGS(SIZES, {"ignore", "proj,blocks.1"})), MMT_ERROR_SETTING,
                 "is part of the model");
}

static void rewritten_weights_are_named_for_what_they_are(void **state) {
    (void)state;
    assert_fails(try_load("pruned", SETTINGS(SIZES)), MMT_ERROR_UNSUPPORTED, "prune.remove");
    assert_fails(try_load("weight-norm", SETTINGS(SIZES)), MMT_ERROR_UNSUPPORTED, "remove_weight_norm");
    assert_fails(try_load("parametrised", SETTINGS(SIZES)), MMT_ERROR_UNSUPPORTED, "remove_parametrizations");
}

static void only_a_setting_off_its_default_changes_the_fingerprint(void **state) {
    (void)state;
    assert_ok(try_load("relu", SETTINGS(SIZES)));
    const uint64_t plain = fingerprint;
    assert_ok(try_load("relu", SETTINGS(SIZES, {"pooling", "CLS"}, {"norm_first", "true"},
                                        {"mask_padding", "no"}, {"ignore", "x"})));
    assert_true(fingerprint == plain);
    static const mmt_setting others[] = {{"pooling", "mean"}, {"norm_first", "no"}, {"projection", "head"}};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_ok(try_load("relu", SETTINGS(SIZES, others[i])));
        assert_true(fingerprint != plain);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(settings_give_pytorchs_vectors),
        cmocka_unit_test(what_the_tensors_do_not_tell_is_not_guessed),
        cmocka_unit_test(an_unused_tensor_is_an_error),
        cmocka_unit_test(rewritten_weights_are_named_for_what_they_are),
        cmocka_unit_test(only_a_setting_off_its_default_changes_the_fingerprint),
    };
    root = expected_read(EDITS "expected.json");
    const int failed = cmocka_run_group_tests(tests, NULL, NULL);
    json_decref(root);
    return failed;
}
