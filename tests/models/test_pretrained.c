/* The published families against transformers' float64 results, on tiny randomised models. */
#include "support/expected.h"
#include "support/tiers.h"

#include <math.h>

#define MODELS DATA_DIR "/models/"

static float out[1 << 14];

static mmt_image image_of(const json_t *each) {
    const char *name = json_string_value(json_object_get(each, "image"));
    return name ? mmt_image_file(arena_printf(test_memory(), DATA_DIR "/%s", name)) : (mmt_image){0};
}

static void check_case(mmt_session *session, const mmt_model *model, const json_t *each, double bound) {
    const mmt_info *info = mmt_model_info(model);
    const char *text = json_string_value(json_object_get(each, "text"));
    const mmt_input input = {image_of(each), text ? mmt_text_string(text) : (mmt_text){0}};
    const json_t *expected = json_object_get(each, "vector");
    const mmt_layout *layout = NULL;
    mmt_error error;
    assert_ok(mmt_input_layout(session, model, &input, &layout, &error));
    const size_t tokens = layout->tokens, width = layout->width;
    const mmt_text ids = expected_ids(json_object_get(each, "ids"));
    assert_int_equal(layout->id_count, ids.size);
    assert_memory_equal(layout->ids, ids.data, ids.size * sizeof(int32_t));

    assert_ok(mmt_embed(session, model, &input, 1, out, COUNT_OF(out), &error));
    assert_below(error_against(out, info->dim, expected), bound);
    if ((expected = json_object_get(each, "logits"))) {
        assert_ok(mmt_predict(session, model, &input, 1, out, COUNT_OF(out), &error));
        /* A lone logit may lie near 0, where an error relative to it means little: floats only. */
        if (info->classes > 1 || bound <= 1e-5)
            assert_below(error_against(out, info->classes, expected), bound);
    }
    if ((expected = json_object_get(each, "states"))) {
        assert_ok(mmt_token_states(session, model, &input, out, COUNT_OF(out), &error));
        assert_below(error_against(out, tokens * width, expected), bound);
    }
    if ((expected = json_object_get(each, "attention"))) {
        assert_ok(mmt_attention_weights(session, model, &input, 0, false, out, COUNT_OF(out), &error));
        assert_below(error_against(out, tokens * tokens, expected), bound);
    }
}

static void matches_transformers(void **state) {
    const char *folder = arena_printf(test_memory(), MODELS "%s", (const char *)*state);
    json_t *root = expected_read(arena_printf(test_memory(), "%s/expected.json", folder));
    const json_t *cases = json_object_get(root, "cases");
    assert_true(json_array_size(cases) >= 2);
    mmt_session *session = test_session(2);
    EACH_TIER (tier) {
        mmt_model *model = test_model(folder, tier, NULL);
        for (size_t i = 0; i < mmt_model_info(model)->tensor_count; i++)
            assert_false(mmt_model_info(model)->tensors[i].unknown);
        for (size_t i = 0; i < json_array_size(cases); i++)
            check_case(session, model, json_array_get(cases, i), precision_bound(tier));
        mmt_model_free(model);
    }
    mmt_session_free(session);
    json_decref(root);
}

static void predicts_given_labels(void **state) {
    json_t *root = expected_read(arena_printf(test_memory(), "%s/expected.json", (const char *)*state));
    const json_t *task = json_object_get(root, "zero_shot");
    char labels[512] = "";
    json_dumpb(json_object_get(task, "labels"), labels, sizeof labels - 1, 0);
    mmt_model *model = test_model(*state, NULL, SETTINGS({"labels", labels}));
    mmt_session *session = test_session(1);
    mmt_error error;
    assert_ok(
        mmt_predict(session, model, &(mmt_input){.image = image_of(task)}, 1, out, COUNT_OF(out), &error));
    assert_below(error_against(out, mmt_model_info(model)->classes, json_object_get(task, "logits")), 1e-5);
    mmt_session_free(session);
    mmt_model_free(model);
    json_decref(root);
}

static void clip_loads_one_tower(void **state) {
    (void)state;
    const mmt_image picture = mmt_image_file(DATA_DIR "/golden/picture.png");
    const mmt_input inputs[] = {{.image = picture}, {.text = mmt_text_string("a cat")}};
    mmt_model *both = test_model(MODELS "clip", NULL, NULL);
    mmt_session *session = test_session(1);
    const size_t dim = mmt_model_info(both)->dim;
    mmt_error errors[2], error;
    assert_int_equal(mmt_embed(session, both, inputs, 2, out, COUNT_OF(out), errors), MMT_OK);
    assert_fails(mmt_predict(session, both, inputs, 1, out + 99, 99, &error), MMT_ERROR_SETTING,
                 "\"labels\"");
    assert_fails(mmt_embed(session, both, &(mmt_input){.text = mmt_text_ids((int32_t[]){5, 6}, 2)}, 1,
                           out + 99, 99, &error),
                 MMT_ERROR_INPUT, "end-of-text");

    for (size_t side = 0; side < 2; side++) {
        mmt_load_options options = mmt_load_defaults();
        options.towers = side ? MMT_TOWERS_TEXT : MMT_TOWERS_IMAGE;
        mmt_model *one = NULL;
        float alone[64];
        assert_ok(mmt_model_load(MODELS "clip", &options, &one, &error));
        assert_ok(mmt_embed(session, one, &inputs[side], 1, alone, COUNT_OF(alone), &error));
        assert_memory_equal(alone, out + side * dim, dim * sizeof(float));
        assert_fails(mmt_embed(session, one, &inputs[!side], 1, alone, COUNT_OF(alone), &error),
                     MMT_ERROR_INPUT, "tower");
        assert_int_equal(mmt_model_info(one)->parameters, mmt_model_info(both)->parameters);
        mmt_model_free(one);
    }
    mmt_session_free(session);
    mmt_model_free(both);
}

static void a_pair_is_the_weighted_sum_of_two_unit_vectors(void **state) {
    (void)state;
    json_t *root = expected_read(MODELS "siglip/expected.json");
    const json_t *cases = json_object_get(root, "cases"),
                 *sides[] = {json_array_get(cases, 0), json_array_get(cases, 2)};
    const mmt_input pair = {image_of(sides[0]),
                            mmt_text_string(json_string_value(json_object_get(sides[1], "text")))};
    mmt_session *session = test_session(2);
    for (size_t given = 0; given < 2; given++) {
        mmt_model *model =
            test_model(MODELS "siglip", NULL, given ? SETTINGS({"image_weight", "0.8"}) : NULL);
        const double weights[] = {given ? 0.8 : 0.5, given ? 0.2 : 0.5};
        const size_t dim = mmt_model_info(model)->dim;
        mmt_error error;
        assert_ok(mmt_embed(session, model, &pair, 1, out, COUNT_OF(out), &error));
        for (size_t side = 0; side < 2; side++) {
            const json_t *vector = json_object_get(sides[side], "vector");
            double length = 0;
            for (size_t i = 0; i < dim; i++)
                length = hypot(length, json_number_value(json_array_get(vector, i)));
            for (size_t i = 0; i < dim; i++)
                out[i] -= (float)(weights[side] * json_number_value(json_array_get(vector, i)) / length);
        }
        for (size_t i = 0; i < dim; i++)
            assert_below(fabsf(out[i]), 2e-6);
        mmt_model_free(model);
    }
    mmt_session_free(session);
    json_decref(root);
}

/* Without tokenizer files the padding must be given, because the two generations differ in it. */
static void siglip_pads_ids_as_it_pads_text(void **state) {
    (void)state;
    json_t *root = expected_read(MODELS "siglip2/expected.json");
    const json_t *each = json_array_get(json_object_get(root, "cases"), 2);
    mmt_input input = {.text = expected_ids(json_object_get(each, "ids"))};
    while (((const int32_t *)input.text.data)[input.text.size - 1] == 0)
        input.text.size--;
    test_write("bare/config.json", test_read(MODELS "siglip2/config.json").data,
               test_read(MODELS "siglip2/config.json").size);
    const byte_span weights = test_read(MODELS "siglip2/model.safetensors");
    test_write("bare/model.safetensors", weights.data, weights.size);
    mmt_session *session = test_session(1);
    for (size_t way = 0; way < 3; way++) {
        mmt_load_options options = test_options(NULL, way == 1 ? SETTINGS({"pad_id", "0"}) : NULL);
        options.towers = MMT_TOWERS_TEXT;
        mmt_model *model = NULL;
        mmt_error error;
        mmt_status status =
            mmt_model_load(way ? test_path("bare") : MODELS "siglip2", &options, &model, &error);
        status = status ? status : mmt_embed(session, model, &input, 1, out, COUNT_OF(out), &error);
        if (way == 2)
            assert_true(status != MMT_OK && strstr(error.message, "pad_id"));
        else
            assert_below(
                status ? 1 : error_against(out, mmt_model_info(model)->dim, json_object_get(each, "vector")),
                1e-5);
        mmt_model_free(model);
    }
    mmt_session_free(session);
    json_decref(root);
}

static void texts_of_mixed_lengths_give_the_bits_of_each_alone(void **state) {
    (void)state;
    static const char words[] = "how many cats are there in the garden? two dogs, playing in the cafe";
    mmt_input inputs[sizeof words / 2];
    mmt_error errors[COUNT_OF(inputs)], error;
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = (mmt_input){.text = mmt_text_utf8(words, i * 29 % sizeof words)};
    mmt_session *session = test_session(2);
    EACH_TIER (tier) {
        mmt_model *model = test_model(MODELS "bert", tier, NULL);
        const size_t dim = mmt_model_info(model)->dim;
        assert_int_equal(mmt_embed(session, model, inputs, COUNT_OF(inputs), out, COUNT_OF(out), errors),
                         MMT_OK);
        for (size_t i = 0; i < COUNT_OF(inputs); i++) {
            float alone[64];
            assert_ok(mmt_embed(session, model, &inputs[i], 1, alone, COUNT_OF(alone), &error));
            if (strcmp(mmt_model_info(model)->backend, "blas") != 0)
                assert_memory_equal(alone, out + i * dim, dim * sizeof(float));
        }
        mmt_model_free(model);
    }
    mmt_session_free(session);
}

static void clip_takes_the_settings_of_its_towers_and_no_others(void **state) {
    (void)state;
    static const mmt_setting given[] = {
        {"text_heads", "2"}, {"mean", "0.5"}, {"pooling", "mean"}, {"head", "probe"}};
    mmt_error error;
    for (size_t i = 0; i < 2 * COUNT_OF(given); i++) {
        mmt_load_options options = test_options(NULL, SETTINGS(given[i / 2]));
        options.towers = i % 2 ? MMT_TOWERS_TEXT : MMT_TOWERS_IMAGE;
        mmt_model *model = NULL;
        assert_fails(mmt_model_load(MODELS "clip", &options, &model, &error),
                     i < 4 ? MMT_OK : MMT_ERROR_SETTING, given[i / 2].name);
        mmt_model_free(model);
    }
}

static void clip_runs_a_head_of_the_users_own(void **state) {
    (void)state;
    json_t *root = expected_read(MODELS "clip-probe/expected.json");
    mmt_model *model = test_model(
        MODELS "clip-probe/model.safetensors", NULL,
        SETTINGS({"heads", "3"}, {"activation", "quick_gelu"}, {"head", "probe"}, {"labels", "a,b,c"}));
    mmt_session *session = test_session(1);
    assert_string_equal(mmt_model_info(model)->labels[2], "c");
    check_case(session, model, root, 1e-5);
    mmt_session_free(session);
    mmt_model_free(model);
    json_decref(root);
}

static void vilt_keeps_a_patch_of_a_thin_picture(void **state) {
    (void)state;
    static const uint8_t line[2000];
    const mmt_input input = {mmt_image_pixels(line, sizeof line, 1, 1, sizeof line), mmt_text_string("")};
    mmt_model *model = test_model(MODELS "vilt", NULL, NULL);
    mmt_session *session = test_session(1);
    const mmt_layout *layout = NULL;
    mmt_error error;
    assert_ok(mmt_input_layout(session, model, &input, &layout, &error));
    assert_int_equal(layout->grid_height, 1);
    assert_ok(mmt_embed(session, model, &input, 1, out, COUNT_OF(out), &error));
    assert_fails(mmt_embed(session, model, &(mmt_input){input.image, mmt_text_ids(NULL, 0)}, 1, out,
                           COUNT_OF(out), &error),
                 MMT_ERROR_INPUT, "[CLS]");
    mmt_session_free(session);
    mmt_model_free(model);
}

#define FOLDER(name)                                                                                         \
    { name, matches_transformers, NULL, NULL, name }

int main(void) {
    const struct CMUnitTest tests[] = {
        FOLDER("vit"),
        FOLDER("vit-base"),
        FOLDER("vilt"),
        FOLDER("vilt-vqa"),
        FOLDER("vilt-retrieval"),
        FOLDER("clip"),
        FOLDER("clip-legacy-eos"),
        FOLDER("siglip"),
        FOLDER("siglip2"),
        FOLDER("dinov2"),
        FOLDER("bert"),
        FOLDER("bert-unigram"),
        cmocka_unit_test_prestate(predicts_given_labels, MODELS "clip"),
        cmocka_unit_test_prestate(predicts_given_labels, MODELS "siglip"),
        cmocka_unit_test_prestate(predicts_given_labels, MODELS "siglip2"),
        cmocka_unit_test(a_pair_is_the_weighted_sum_of_two_unit_vectors),
        cmocka_unit_test(siglip_pads_ids_as_it_pads_text),
        cmocka_unit_test(texts_of_mixed_lengths_give_the_bits_of_each_alone),
        cmocka_unit_test(clip_loads_one_tower),
        cmocka_unit_test(clip_takes_the_settings_of_its_towers_and_no_others),
        cmocka_unit_test(clip_runs_a_head_of_the_users_own),
        cmocka_unit_test(vilt_keeps_a_patch_of_a_thin_picture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
