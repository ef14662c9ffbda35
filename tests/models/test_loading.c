/* Finding a model among a file's tensors, and what is said when they or the settings are wrong. */
#include "base/span.h"
#include "support/expected.h"
#include "support/tiers.h"

#define FUSED DATA_DIR "/golden/fused.safetensors"
#define TRAINING DATA_DIR "/training.pt"

static mmt_error error;

static mmt_status try_load(const char *path, const mmt_setting *settings) {
    const mmt_load_options options = test_options(NULL, settings);
    mmt_model *model = NULL;
    const mmt_status status =
        path ? mmt_model_load(path, &options, &model, &error) : mmt_model_random(1, &options, &model, &error);
    assert_true((status == MMT_OK) == (model != NULL));
    mmt_model_free(model);
    return status;
}

/* The golden file with some text of its header replaced by as much other text. */
static const char *edited(const char *before, const char *after) {
    const byte_span file = test_read(FUSED);
    char *place = (char *)span_find(file, before);
    assert_non_null(place);
    assert_int_equal(strlen(before), strlen(after));
    for (size_t i = 0; after[i]; i++)
        place[i] = after[i];
    return test_write("edited.safetensors", file.data, file.size);
}

static const char *origin_of(const mmt_info *info, const char *name, const char *value) {
    for (size_t i = 0; i < info->setting_count; i++)
        if (strcmp(info->settings[i].name, name) == 0 && strcmp(info->settings[i].value, value) == 0)
            return info->settings[i].origin;
    return "not in force";
}

static void files_that_cannot_be_read(void **state) {
    (void)state;
    assert_fails(try_load(test_path("absent.pt"), NULL), MMT_ERROR_FILE, "absent.pt: No such file");
    assert_fails(try_load(test_write("cut.safetensors", test_read(FUSED).data, 90000), NULL),
                 MMT_ERROR_FORMAT, "cut.safetensors");
    assert_fails(try_load(DATA_DIR "/weights/torch/plain.pt", NULL), MMT_ERROR_UNSUPPORTED,
                 "not named as in mmt, text-classifier");
    test_write_text("gpt2/config.json", "{\"model_type\": \"gpt2\"}");
    const byte_span other = test_read(DATA_DIR "/weights/torch/plain.pt");
    test_write("gpt2/pytorch_model.bin", other.data, other.size);
    assert_fails(try_load(test_path("gpt2"), NULL), MMT_ERROR_UNSUPPORTED, "gpt2");
}

static void wrong_and_missing_tensors(void **state) {
    (void)state;
    assert_fails(try_load(edited("blocks.1.norm1.weight", "blocks.1.norm1.wEight"), NULL), MMT_ERROR_FORMAT,
                 "tensor blocks.1.norm1.weight is missing");
    assert_fails(try_load(edited("\"cls_\"", "\"cls0\""), NULL), MMT_ERROR_FORMAT, "tensor cls_ is missing");
    assert_fails(try_load(edited("[36,144]", "[144,36]"), NULL), MMT_ERROR_FORMAT,
                 "blocks.0.mlp.3.weight has shape [144, 36], expected [36, 144]");
    assert_fails(try_load(edited("[1,38,36]", "[38,36]  "), NULL), MMT_ERROR_FORMAT,
                 "pos_embed has shape [38, 36]");
    assert_fails(try_load(edited("[1,38,36]", "[38,1,36]"), NULL), MMT_ERROR_FORMAT, "too few");
    assert_fails(try_load(edited("[36,3,8,8]", "[9,12,8,8]"), NULL), MMT_ERROR_UNSUPPORTED, "12 channels");
    assert_fails(try_load(edited("head.weight", "blocks.0.ls"), NULL), MMT_ERROR_UNSUPPORTED,
                 "mmt would not use blocks.0.ls");

    const byte_span file = test_read(FUSED);
    memset((uint8_t *)file.data + file.size - 4, 0xff, 4);
    assert_fails(try_load(test_write("nan.safetensors", file.data, file.size), NULL), MMT_ERROR_FORMAT,
                 "text_embed.pos_emb");
}

static void settings_are_checked_against_the_tensors(void **state) {
    (void)state;
    assert_fails(try_load(edited("num_attention_heads", "some_unrelated_note"), NULL), MMT_ERROR_SETTING,
                 "4 is usual for mmt");
    assert_fails(try_load(FUSED, SETTINGS({"heads", "5"})), MMT_ERROR_SETTING,
                 "does not divide the width of 36");
    assert_fails(try_load(FUSED, SETTINGS({"dim", "64"})), MMT_ERROR_SETTING, "the tensors have 36");
    assert_fails(try_load(FUSED, SETTINGS({"image_size", "48"})), MMT_ERROR_SETTING,
                 "36 patches of 8 pixels, but the model has 25");
    assert_fails(try_load(FUSED, SETTINGS({"labels", "a,b"})), MMT_ERROR_SETTING, "2 labels");
    assert_fails(try_load(FUSED, SETTINGS({"head", "fc"})), MMT_ERROR_SETTING, "no tensor fc.weight");
    assert_fails(try_load(FUSED, SETTINGS({"pad_to", "13"})), MMT_ERROR_SETTING, "at most 12");
    assert_fails(try_load(FUSED, SETTINGS({"pad_to", "9"}, {"pad_id", "50"})), MMT_ERROR_SETTING, "0 to 49");
    assert_fails(
        try_load(FUSED, SETTINGS({"pad_to", "9"}, {"vocabulary", test_write_text("words.txt", "a\nb\n")})),
        MMT_ERROR_SETTING, "\"pad_id\"");
    assert_fails(try_load(FUSED, SETTINGS({"size_divisor", "8"})), MMT_ERROR_SETTING, "does not apply");
    assert_fails(try_load(NULL, SETTINGS({"channels", "1"}, {"mean", "0.1,0.2,0.3"})), MMT_ERROR_SETTING,
                 "one channel");
    assert_fails(try_load(NULL, SETTINGS({"dim", "60000"})), MMT_ERROR_LIMIT, "parameters");
    assert_fails(try_load(NULL, SETTINGS({"depth", "5000"})), MMT_ERROR_LIMIT, "depth");
    assert_fails(try_load(NULL, SETTINGS({"patch_size", "224"}, {"dim", "4"})), MMT_ERROR_LIMIT,
                 "150528 inputs");
}

static void a_model_describes_itself(void **state) {
    (void)state;
    mmt_model *model = test_model(edited("head.bias", "mine.bias"), NULL, SETTINGS({"image_size", "8x200"}));
    const mmt_info *info = mmt_model_info(model);
    assert_string_equal(origin_of(info, "heads", "3"), "metadata");
    assert_string_equal(origin_of(info, "image_size", "8x200"), "caller");
    assert_string_equal(origin_of(info, "depth", "2"), "tensors");
    assert_string_equal(origin_of(info, "filter", "bilinear"), "default");
    assert_int_equal(info->tensor_count, 34);
    for (size_t i = 0; i < info->tensor_count; i++)
        assert_int_equal(info->tensors[i].unknown, strcmp(info->tensors[i].name, "mine.bias") == 0);
    mmt_model_free(model);

    model = test_model(NULL, NULL, NULL);
    assert_int_equal(mmt_model_info(model)->parameters, 3682058);
    assert_string_equal(origin_of(mmt_model_info(model), "heads", "4"), "default");
    assert_string_equal(origin_of(mmt_model_info(model), "image_size", "224"), "default");
    mmt_model_free(model);
}

static void a_lone_logit_is_scored_by_a_sigmoid(void **state) {
    (void)state;
    for (int lone = 0; lone < 2; lone++) {
        mmt_model *model =
            test_model(NULL, NULL, SETTINGS({"dim", "8"}, {"head", "head"}, {"classes", lone ? "1" : "2"}));
        assert_int_equal(mmt_model_info(model)->scoring, lone ? MMT_SCORING_SIGMOID : MMT_SCORING_SOFTMAX);
        mmt_model_free(model);
    }
}

static void check_first_logits(const mmt_setting *settings, float offset) {
    json_t *root = expected_read(DATA_DIR "/golden/expected.json");
    const json_t *first = json_array_get(json_object_get(root, "classifier"), 1);
    mmt_model *model = test_model(TRAINING, NULL, settings);
    mmt_session *session = test_session(1);
    float logits[3];
    assert_ok(mmt_predict(session, model, &(mmt_input){.text = expected_ids(json_object_get(first, "ids"))},
                          1, logits, 3, &error));
    for (size_t i = 0; i < 3; i++)
        logits[i] -= offset;
    assert_below(error_against(logits, 3, json_object_get(first, "logits")), 1e-5);
    assert_int_equal(mmt_model_info(model)->tensor_count,
                     9); /* neither the optimiser's nor the other copy's */
    mmt_session_free(session);
    mmt_model_free(model);
    json_decref(root);
}

static void one_of_two_models_is_picked_by_its_prefix(void **state) {
    (void)state;
    assert_fails(try_load(TRAINING, SETTINGS({"heads", "4"})), MMT_ERROR_SETTING,
                 "\"ema\", \"model.module.net\": pick one with the setting \"prefix\"");
    assert_fails(try_load(TRAINING, SETTINGS({"heads", "4"}, {"prefix", "mod"})), MMT_ERROR_SETTING,
                 "no model has the prefix");
    check_first_logits(SETTINGS({"heads", "4"}, {"prefix", "model"}), 0);
    check_first_logits(SETTINGS({"heads", "4"}, {"prefix", "model.module.net."}, {"head", "own_head.weight"}),
                       1);
}

static uint64_t fingerprint_of(byte_span file, const kernel_table *tier, const mmt_setting *settings) {
    mmt_load_options options = test_options(tier, settings);
    options.fingerprint = true;
    mmt_model *model = NULL;
    assert_ok(mmt_model_load_memory(file.data, file.size, &options, &model, &error));
    const uint64_t fingerprint = mmt_model_info(model)->fingerprint;
    mmt_model_free(model);
    return fingerprint;
}

static void the_fingerprint_follows_weights_and_settings(void **state) {
    (void)state;
    const byte_span file = test_read(FUSED);
    const uint64_t plain = fingerprint_of(file, NULL, NULL);
    EACH_TIER (tier)
        assert_true(plain == fingerprint_of(file, tier, SETTINGS({"heads", "3"})));
    assert_true(plain != fingerprint_of(file, NULL, SETTINGS({"heads", "2"})));
    ((uint8_t *)file.data)[9000] ^= 1;
    assert_true(plain != fingerprint_of(file, NULL, NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(files_that_cannot_be_read),
        cmocka_unit_test(wrong_and_missing_tensors),
        cmocka_unit_test(settings_are_checked_against_the_tensors),
        cmocka_unit_test(a_model_describes_itself),
        cmocka_unit_test(a_lone_logit_is_scored_by_a_sigmoid),
        cmocka_unit_test(one_of_two_models_is_picked_by_its_prefix),
        cmocka_unit_test(the_fingerprint_follows_weights_and_settings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
