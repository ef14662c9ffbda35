#include "settings/labels.h"
#include "settings/settings.h"
#include "support/support.h"

static settings all;

static mmt_status give(const char *name, const char *value, mmt_error *error) {
    all = (settings){.memory = test_memory()};
    return settings_from_caller(&all, &(mmt_setting){name, value}, 1, error);
}

static void values_are_taken_as_people_type_them(void **state) {
    (void)state;
    mmt_error error;
    static const struct {
        const char *name, *typed;
        setting_id id;
        const char *kept;
    } cases[] = {
        {"heads", " 4 ", SETTING_HEADS, "4"},
        {"Text-Depth", "4", SETTING_DEPTH + TOWER_SETTING_COUNT, "4"},
        {"hidden_act", "gelu_pytorch_tanh", SETTING_ACTIVATION, "gelu_tanh"},
        {"Num-Attention-Heads", "4.0", SETTING_HEADS, "4"},
        {"image-size", "224X160", SETTING_IMAGE_SIZE, "224x160"},
        {"image_size", "(224, 160)", SETTING_IMAGE_SIZE, "224x160"},
        {"image_size", "224 × 160", SETTING_IMAGE_SIZE, "224x160"},
        {"patch_size", "[16, 16]", SETTING_PATCH_SIZE, "16"},
        {"resize", "Stretch", SETTING_RESIZE, "stretch"},
        {"resize", "256", SETTING_RESIZE, "256"},
        {"mean", "[0.485, .456, 4.06e-1]", SETTING_MEAN, "0.485,0.456,0.406"},
        {"mean", "(-0.5,)", SETTING_MEAN, "-0.5"},
        {"rescale", "1/255", SETTING_RESCALE, "0.00392156862745098"},
        {"filter ", " Bicubic\r\n", SETTING_FILTER, "bicubic"},
        {"image_size", "[\"24\",\"32\"]", SETTING_IMAGE_SIZE, "24x32"},
        {"resample", "3", SETTING_FILTER, "bicubic"},
        {"exif", "False", SETTING_EXIF, "no"},
        {"tokenizer", "Basic-English", SETTING_TOKENIZER, "basic_english"},
        {"pad_to", "None", SETTING_PAD_TO, "none"},
        {"pad_token_id", "0", SETTING_PAD_ID, "0"},
        {"problem_type", "regression", SETTING_SCORING, "raw"},
        {"vocabulary", "/a b/Wörter.txt", SETTING_VOCABULARY, "/a b/Wörter.txt"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(give(cases[i].name, cases[i].typed, &error));
        assert_string_equal(all.value[cases[i].id], cases[i].kept);
        assert_string_equal(all.origin[cases[i].id], "caller");
    }
}

static void bad_values_are_refused(void **state) {
    (void)state;
    mmt_error error;
    static const char *const cases[][3] = {
        {"haeds", "4", "no setting 'haeds'"},
        {"heads", NULL, "NULL"},
        {"heads", "", "whole number"},
        {"heads", "0", "whole number from 1"},
        {"heads", "4.5", "whole number"},
        {"heads", "4 heads", "whole number"},
        {"heads", "0x4", "whole number"},
        {"heads", "1e99", "whole number"},
        {"vocab_size", "30,522", "whole number"},
        {"pad_id", "-1", "whole number from 0"},
        {"image_size", "3x224x224", "N or HxW"},
        {"image_size", "100000", "65535"},
        {"patch_size", "16x8", "square"},
        {"mean", "0,5", "one number or three"},
        {"mean", "0,485;0,456;0,406", "one number or three"},
        {"mean", "nan", "one number or three"},
        {"std", "1,0,1", "above 0"},
        {"rescale", "1/0", "above 0"},
        {"filter", "lanczos", "bilinear|bicubic"},
        {"filter", "bi", "bilinear|bicubic"},
        {"exif", "", "no|yes"},
        {"text_mean", "1", "no setting"},
        {"labels", "cat,,dog", "name 2 of 3 is empty"},
        {"labels", "caf\xE9", "UTF-8"},
        {"labels", "[]", "no labels"},
        {"labels", "['cat']", "bad JSON"},
        {"id2label", "{\"1\": \"cat\", \"2\": \"dog\"}", "id2label: id 0 has no name"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(give(cases[i][0], cases[i][1], &error), MMT_ERROR_ARGUMENT, cases[i][2]);
        assert_int_equal(error.status, MMT_ERROR_ARGUMENT);
    }
    assert_fails(settings_from_caller(&all, NULL, 1, &error), MMT_ERROR_ARGUMENT, "NULL");
    const mmt_setting twice[] = {{"heads", "4"}, {"nhead", "4.0"}, {"num_heads", "8"}};
    assert_ok(settings_from_caller(&all, twice, 2, &error));
    assert_fails(settings_from_caller(&all, twice, 3, &error), MMT_ERROR_ARGUMENT, "as '4' and as '8'");
}

static void the_first_word_wins(void **state) {
    (void)state;
    mmt_error error;
    assert_ok(give("heads", "4", &error));
    assert_ok(settings_offer(&all, SETTING_HEADS, "nonsense", "default", &error));
    assert_ok(settings_offer(&all, SETTING_DIM, "8", "default", &error));
    assert_ok(settings_offer(&all, SETTING_DIM, "9", "default", &error));
    assert_int_equal(setting_size(&all, SETTING_HEADS), 4);
    assert_int_equal(setting_size(&all, SETTING_DIM), 8);
    assert_string_equal(all.origin[SETTING_DIM], "default");
    assert_fails(settings_offer(&all, SETTING_DEPTH, "0", "tensors", &error), MMT_ERROR_SETTING,
                 "tensors: depth");
}

static void getters_give_the_values(void **state) {
    (void)state;
    mmt_error error;
    double reals[3];
    size_t sizes[2];
    assert_ok(give("std", "0.229,0.224,0.225", &error));
    assert_int_equal(setting_reals(&all, SETTING_STD, reals), 3);
    assert_true(reals[0] == 0.229 && reals[1] == 0.224 && reals[2] == 0.225);
    assert_ok(give("std", "2", &error));
    assert_int_equal(setting_reals(&all, SETTING_STD, reals), 1);
    assert_true(reals[0] == 2 && reals[2] == 2);
    assert_ok(give("rescale", "1/7", &error));
    assert_true(setting_real(&all, SETTING_RESCALE) == 1.0 / 7);
    assert_ok(give("resize", "stretch", &error));
    assert_int_equal(setting_sizes(&all, SETTING_RESIZE, sizes), 0);
    assert_ok(give("resize", "256", &error));
    assert_int_equal(setting_sizes(&all, SETTING_RESIZE, sizes), 1);
    assert_true(sizes[0] == 256 && sizes[1] == 256);
    assert_ok(give("resize", "20x30", &error));
    assert_int_equal(setting_sizes(&all, SETTING_RESIZE, sizes), 2);
    assert_true(sizes[0] == 20 && sizes[1] == 30);
    assert_ok(give("pad_to", "none", &error));
    assert_int_equal(setting_size(&all, SETTING_PAD_TO), 0);
    assert_ok(give("scoring", "raw", &error));
    assert_true(setting_is(&all, SETTING_SCORING, "raw"));
    assert_ok(give("exif", "on", &error));
    assert_true(setting_is(&all, SETTING_EXIF, "yes"));
}

static void labels_come_in_the_order_of_their_ids(void **state) {
    (void)state;
    mmt_error error;
    static const char *const spellings[] = {
        "café,ankle boot,2",
        " café , ankle boot,\t2\r\n",
        " [\"caf\\u00e9\", \"ankle boot\", 2]",
        "{\"2\": \"2\", \"0\": \"café\", \"1\": \"ankle boot\"}",
    };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const char **labels;
        size_t count;
        assert_ok(give("labels", spellings[i], &error));
        assert_ok(labels_parse(all.value[SETTING_LABELS], test_memory(), &labels, &count, &error));
        assert_int_equal(count, 3);
        assert_string_equal(labels[0], "café");
        assert_string_equal(labels[1], "ankle boot");
        assert_string_equal(labels[2], "2");
    }
}

static void every_setting_is_documented(void **state) {
    (void)state;
    const char *page = (const char *)test_read(SOURCE_DIR "/docs/settings.md").data;
    for (setting_id id = 0; id < SETTING_COUNT; id++)
        assert_non_null(strstr(page, arena_printf(test_memory(), "`%s`", setting_name(id))));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_are_taken_as_people_type_them),
        cmocka_unit_test(bad_values_are_refused),
        cmocka_unit_test(the_first_word_wins),
        cmocka_unit_test(getters_give_the_values),
        cmocka_unit_test(labels_come_in_the_order_of_their_ids),
        cmocka_unit_test(every_setting_is_documented),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
