/* Tests of mmt_embed: its shapes, that the bits are the same however the work is shared, and errors in a call
 * or in one of its inputs. */
#include "api/api.h"
#include "support/tiers.h"

#include <math.h>

static mmt_error error;

static void two_pairs_give_two_vectors_of_256(void **state) {
    (void)state;
    enum { DIM = 256 };
    mmt_model *model = test_model(NULL, NULL, NULL);
    mmt_session *session = test_session(0);
    assert_int_equal(mmt_model_info(model)->dim, DIM);
    const mmt_input pairs[] = {test_input(model, 8), test_input(model, 8)};
    float out[2 * DIM + 1] = {0};
    assert_int_equal(mmt_embed(session, model, pairs, 2, out, COUNT_OF(out), NULL), MMT_OK);
    for (size_t i = 0; i < COUNT_OF(out); i++)
        assert_true(i + 1 < COUNT_OF(out) ? isnormal(out[i]) : out[i] == 0);
    assert_memory_not_equal(out, out + DIM, DIM * sizeof(float));
    mmt_session_free(session);
    mmt_model_free(model);
}

static void check_same_bits(const mmt_model *model, const mmt_input *inputs, size_t count) {
    static const size_t thread_counts[] = {1, 2, 7};
    const size_t dim = mmt_model_info(model)->dim;
    float *alone = ARENA_NEW(test_memory(), float, 2 * count * dim), *out = alone + count * dim;
    for (size_t t = 0; t < COUNT_OF(thread_counts); t++) {
        mmt_session *session = test_session(thread_counts[t]);
        for (size_t i = 0; i < (t ? 2 : count); i++)
            assert_ok(mmt_embed(session, model, &inputs[i], 1, (t ? out : alone) + i * dim, dim, &error));
        if (t)
            assert_memory_equal(out, alone, 2 * dim * sizeof(float));
        assert_int_equal(mmt_embed(session, model, inputs, count, out, count * dim, NULL), MMT_OK);
        assert_memory_equal(out, alone, count * dim * sizeof(float));
        mmt_session_free(session);
    }
}

static void same_bits_alone_in_a_batch_and_on_any_threads(void **state) {
    (void)state;
    static const char *const paths[] = {NULL, DATA_DIR "/golden/classifier.safetensors",
                                        DATA_DIR "/models/vilt", DATA_DIR "/models/clip",
                                        DATA_DIR "/models/siglip"};
    static const char *const texts[] = {"", "a cat", "two dogs on a long red bench"};
    EACH_TIER (tier)
        for (size_t p = 0; p < COUNT_OF(paths) && !tier->serial; p++) {
            mmt_model *model = test_model(paths[p], tier, paths[p] ? NULL : SMALL_MODEL);
            mmt_input inputs[8];
            for (size_t i = 0; i < COUNT_OF(inputs); i++) {
                inputs[i] = test_input(model, p == 1 ? 300 - 40 * i : 1 + 3 * i);
                if (mmt_model_info(model)->one_modality && i % 4)
                    inputs[i] = (mmt_input){.text = mmt_text_string(texts[i % 3])};
            }
            check_same_bits(model, inputs, COUNT_OF(inputs));
            mmt_model_free(model);
        }
}

/* Five inputs could go two at a time, which would make three chunks: too few to hand out. */
static void every_thread_gets_a_chunk_of_a_batch(void **state) {
    (void)state;
    mmt_model *model =
        test_model(NULL, &(kernel_table){.name = "generic"}, SETTINGS({"dim", "8"}, {"image_size", "16"}));
    mmt_session *session = test_session(4);
    const mmt_input input = test_input(model, 1), inputs[] = {input, input, input, input, input};
    float out[5 * 8];
    assert_int_equal(mmt_embed(session, model, inputs, 5, out, COUNT_OF(out), NULL), MMT_OK);
    assert_true(session->memory[3].peak > 0);
    mmt_session_free(session);
    mmt_model_free(model);
}

static void a_bad_input_spoils_only_its_own_row(void **state) {
    (void)state;
    enum { DIM = 72, COUNT = 8 };
    mmt_model *model = test_model(NULL, NULL, SMALL_MODEL);
    mmt_session *session = test_session(2);
    const mmt_input good = test_input(model, 32);
    const int32_t many[40] = {0};
    const float *huge = test_random_floats(3 * 40 * 40, 1e30f);
    const mmt_input inputs[COUNT] = {
        good,
        {mmt_image_file(test_path("absent.png")), good.text},
        {good.image, mmt_text_ids((int32_t[]){5, 1000}, 2)},
        {good.image, mmt_text_ids(many, COUNT_OF(many))},
        {.image = good.image},
        {.text = good.text},
        {mmt_image_floats(huge, 3, 40, 40), good.text},
        good,
    };
    static const char *const causes[COUNT] = {"",
                                              "absent.png",
                                              "id 1000 is outside the model's vocabulary (0 to 999)",
                                              "40",
                                              "needs a text",
                                              "needs a picture",
                                              "not finite",
                                              ""};
    float out[COUNT][DIM], alone[DIM];
    mmt_error errors[COUNT];
    assert_ok(mmt_embed(session, model, &good, 1, alone, DIM, &error));
    assert_int_equal(mmt_embed(session, model, inputs, COUNT, *out, COUNT * DIM, errors), MMT_ERROR_FILE);
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(errors[i].status == MMT_OK, !*causes[i]);
        assert_non_null(strstr(errors[i].message, causes[i]));
        for (size_t j = 0; j < DIM; j++)
            assert_true(*causes[i] ? isnan(out[i][j]) : out[i][j] == alone[j]);
    }

    mmt_input cut = inputs[3];
    cut.text.truncate = true;
    assert_ok(mmt_embed(session, model, &cut, 1, out[0], DIM, &error));
    assert_ok(
        mmt_embed(session, model, &(mmt_input){good.image, mmt_text_ids(many, 32)}, 1, alone, DIM, &error));
    assert_memory_equal(out[0], alone, sizeof alone);
    mmt_session_free(session);
    mmt_model_free(model);
}

static void a_layout_and_a_decoded_picture_can_be_the_next_input(void **state) {
    (void)state;
    enum { DIM = 72 };
    mmt_model *model = test_model(NULL, NULL, SMALL_MODEL);
    mmt_session *session = test_session(1);
    const mmt_input files = {mmt_image_file(DATA_DIR "/golden/picture.png"),
                             mmt_text_token_bytes("7 8 9", 5)};
    const mmt_layout *layout = NULL;
    mmt_input again;
    float expected[DIM], actual[DIM];
    assert_ok(mmt_input_layout(session, model, &files, &layout, &error));
    assert_ok(mmt_image_decode(session, model, &files.image, &again.image, &error));
    assert_ok(mmt_embed(session, model, &files, 1, expected, DIM, &error));
    again.text = mmt_text_ids(layout->ids, layout->id_count);
    assert_ok(mmt_embed(session, model, &again, 1, actual, DIM, &error));
    assert_memory_equal(actual, expected, sizeof actual);
    assert_ok(mmt_input_layout(session, model, &again, &layout, &error));
    assert_int_equal(layout->tokens, 1 + 100 + 3);
    assert_int_equal(layout->ids[2], 9);
    mmt_session_free(session);
    mmt_model_free(model);
}

static void wrong_calls_are_refused(void **state) {
    (void)state;
    mmt_model *model = test_model(NULL, NULL, SMALL_MODEL), *none = NULL;
    mmt_model *text_only = test_model(DATA_DIR "/golden/classifier.safetensors", NULL, NULL);
    mmt_session *session = test_session(1), *no_session = NULL;
    const mmt_input input = test_input(model, 3);
    float out[72];
    assert_fails(mmt_embed(NULL, model, &input, 1, out, 72, &error), MMT_ERROR_ARGUMENT, "session is NULL");
    assert_fails(mmt_embed(session, NULL, &input, 1, out, 72, &error), MMT_ERROR_ARGUMENT, "model is NULL");
    assert_fails(mmt_embed(session, model, NULL, 1, out, 72, &error), MMT_ERROR_ARGUMENT, "inputs is NULL");
    assert_fails(mmt_embed(session, model, &input, 1, out, 71, &error), MMT_ERROR_ARGUMENT,
                 "room for 71 floats, but 72");
    assert_ok(mmt_embed(session, model, NULL, 0, NULL, 0, NULL));
    assert_fails(mmt_predict(session, model, &input, 1, out, 72, &error), MMT_ERROR_SETTING,
                 "often untrained");
    assert_fails(mmt_token_states(session, model, &input, out, 72, &error), MMT_ERROR_ARGUMENT,
                 "7488 are needed");
    assert_fails(mmt_attention_weights(session, model, &input, -3, false, out, 72, &error),
                 MMT_ERROR_ARGUMENT, "0 to 1");
    assert_fails(mmt_embed(session, text_only, &input, 1, out, 72, &error), MMT_ERROR_INPUT,
                 "takes no picture");
    assert_fails(mmt_image_decode(session, text_only, &input.image, &(mmt_image){0}, &error), MMT_ERROR_INPUT,
                 "takes no picture");
    assert_fails(mmt_model_load(NULL, NULL, &none, &error), MMT_ERROR_ARGUMENT, "path is NULL");
    assert_fails(mmt_model_random(1, &(mmt_load_options){0}, &none, &error), MMT_ERROR_ARGUMENT,
                 "struct_size");
    assert_fails(
        mmt_model_random(1, &(mmt_load_options){sizeof(mmt_load_options), .towers = 3}, &none, &error),
        MMT_ERROR_ARGUMENT, "towers");
    assert_fails(mmt_session_create(&(mmt_session_options){sizeof(mmt_session_options), 9999, NULL, 0},
                                    &no_session, &error),
                 MMT_ERROR_LIMIT, "threads");
    mmt_model_free(NULL);
    mmt_session_free(NULL);
    mmt_session_free(session);
    mmt_model_free(text_only);
    mmt_model_free(model);
}

static void options_may_be_older_or_newer_than_the_library(void **state) {
    (void)state;
    struct {
        mmt_session_options known;
        size_t later;
    } options = {{sizeof options, 3, NULL, 0}, 0};
    mmt_session *session = NULL;
    assert_ok(mmt_session_create(&options.known, &session, &error));
    assert_int_equal(mmt_session_threads(session), 3);
    mmt_session_free(session);
    options.later = 1;
    assert_fails(mmt_session_create(&options.known, &session, &error), MMT_ERROR_UNSUPPORTED, mmt_version());
    options.known =
        (mmt_session_options){offsetof(mmt_session_options, backend), 1, "past the struct's end", 0};
    assert_ok(mmt_session_create(&options.known, &session, &error));
    mmt_session_free(session);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_pairs_give_two_vectors_of_256),
        cmocka_unit_test(same_bits_alone_in_a_batch_and_on_any_threads),
        cmocka_unit_test(every_thread_gets_a_chunk_of_a_batch),
        cmocka_unit_test(a_bad_input_spoils_only_its_own_row),
        cmocka_unit_test(a_layout_and_a_decoded_picture_can_be_the_next_input),
        cmocka_unit_test(wrong_calls_are_refused),
        cmocka_unit_test(options_may_be_older_or_newer_than_the_library),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
