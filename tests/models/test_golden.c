/* The two defining models against float64 results from their PyTorch code. */
#include "support/expected.h"
#include "support/tiers.h"

#define GOLDEN DATA_DIR "/golden/"

static void check_family(const char *key, const char *path, const mmt_setting *settings, mmt_image image) {
    json_t *root = expected_read(GOLDEN "expected.json");
    const json_t *cases = json_object_get(root, key);
    assert_true(json_array_size(cases) >= 3);
    mmt_session *session = test_session(2);
    mmt_error error;
    EACH_TIER (tier) {
        mmt_model *model = test_model(path, tier, settings);
        const mmt_info *info = mmt_model_info(model);
        for (size_t i = 0; i < json_array_size(cases); i++) {
            const json_t *each = json_array_get(cases, i);
            const mmt_input input = {image, expected_ids(json_object_get(each, "ids"))};
            float out[64];
            assert_ok(mmt_predict(session, model, &input, 1, out, COUNT_OF(out), &error));
            assert_below(error_against(out, info->classes, json_object_get(each, "logits")),
                         precision_bound(tier));
            if (image.kind != MMT_IMAGE_NONE) {
                assert_ok(mmt_embed(session, model, &input, 1, out, COUNT_OF(out), &error));
                assert_below(error_against(out, info->dim, json_object_get(each, "vector")),
                             precision_bound(tier));
            } else {
                assert_ok(
                    mmt_attention_weights(session, model, &input, 0, false, out, COUNT_OF(out), &error));
                const size_t count = input.text.size * input.text.size;
                assert_below(error_against(out, count, json_object_get(each, "attention")),
                             precision_bound(tier));
            }
        }
        mmt_model_free(model);
    }
    mmt_session_free(session);
    json_decref(root);
}

static void fused_encoder(void **state) {
    (void)state;
    check_family("fused", GOLDEN "fused.safetensors", SETTINGS({"head", "head"}),
                 mmt_image_file(GOLDEN "picture.png"));
}

static void text_classifier(void **state) {
    (void)state;
    check_family("classifier", GOLDEN "classifier.safetensors", NULL, (mmt_image){0});
}

/* The classifier's vector takes a short cut; its token states take the long way. */
static void classifier_states_average_to_its_vector(void **state) {
    (void)state;
    enum { DIM = 24, TOKENS = 300 };
    int32_t ids[TOKENS];
    for (size_t t = 0; t < TOKENS; t++)
        ids[t] = t > 250 ? 1 : (int32_t)(test_random() % 40);
    const mmt_input input = {.text = mmt_text_ids(ids, TOKENS)};
    mmt_model *model = test_model(GOLDEN "classifier.safetensors", NULL, NULL);
    mmt_session *session = test_session(3);
    mmt_error error;
    float states[TOKENS * DIM], vector[DIM];
    assert_ok(mmt_token_states(session, model, &input, states, COUNT_OF(states), &error));
    assert_ok(mmt_embed(session, model, &input, 1, vector, DIM, &error));
    double mean[DIM] = {0};
    for (size_t i = 0; i < COUNT_OF(states); i++)
        mean[i % DIM] += (double)states[i] / TOKENS;
    assert_below(relative_error(vector, mean, DIM), 1e-5);

    const mmt_input padding = {.text = mmt_text_ids(ids + 260, 5)}, empty = {.text = mmt_text_ids(NULL, 0)};
    assert_fails(mmt_embed(session, model, &padding, 1, vector, DIM, &error), MMT_ERROR_INPUT, "padding");
    assert_fails(mmt_embed(session, model, &empty, 1, vector, DIM, &error), MMT_ERROR_INPUT, "is empty, and");
    mmt_session_free(session);
    mmt_model_free(model);
}

/* Equal terms all round the same way, which is the worst case for a long sum. */
static void a_word_said_many_times_gives_the_vector_of_the_word(void **state) {
    (void)state;
    enum { DIM = 24, TOKENS = 3000 };
    int32_t ids[TOKENS];
    for (size_t t = 0; t < TOKENS; t++)
        ids[t] = 7;
    const mmt_input inputs[] = {{.text = mmt_text_ids(ids, 1)}, {.text = mmt_text_ids(ids, TOKENS)}};
    mmt_model *model = test_model(GOLDEN "classifier.safetensors", NULL, SETTINGS({"heads", "1"}));
    mmt_session *session = test_session(1);
    float vectors[2][DIM];
    assert_int_equal(mmt_embed(session, model, inputs, 2, *vectors, 2 * DIM, NULL), MMT_OK);
    double once[DIM];
    for (size_t i = 0; i < DIM; i++)
        once[i] = vectors[0][i];
    assert_below(relative_error(vectors[1], once, DIM), 4e-6);
    mmt_session_free(session);
    mmt_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(fused_encoder),
        cmocka_unit_test(text_classifier),
        cmocka_unit_test(classifier_states_average_to_its_vector),
        cmocka_unit_test(a_word_said_many_times_gives_the_vector_of_the_word),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
