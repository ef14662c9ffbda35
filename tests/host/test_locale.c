/* A host whose locale writes 0,5 changes nothing that the library reads or writes. */
#include "support/tiers.h"

#include <locale.h>
#include <stdio.h>
#include <stdlib.h>

static mmt_error error;

/* No such locale need be installed: this is the LC_NUMERIC file that glibc's localedef would write. */
static void use_decimal_comma(void) {
    static const struct {
        uint32_t magic, count, offsets[6];
        char point[2], thousands[2], grouping[4];
        uint32_t wide_point, wide_thousands;
        char codeset[8];
    } file = {0x20031115 ^ LC_NUMERIC, 6, {32, 34, 36, 40, 44, 48}, ",", ".", "\3", ',', '.', "UTF-8"};
    test_write("comma/LC_NUMERIC", &file, sizeof file);
    setenv("LOCPATH", test_path(""), 1);
    assert_non_null(setlocale(LC_NUMERIC, "comma"));
    unsetenv("LOCPATH");
}

static void assert_host_writes(const char *expected) {
    char text[8];
    snprintf(text, sizeof text, "%.1f", 0.5);
    assert_string_equal(text, expected);
}

/* Every setting in force, the fingerprint and the bits of a vector. */
static const char *describe(const char *path, const mmt_setting *settings) {
    enum { ROOM = 128 };
    mmt_load_options options = test_options(NULL, settings);
    options.fingerprint = true;
    mmt_model *model = NULL;
    assert_ok(mmt_model_load(path, &options, &model, &error));
    const mmt_info *info = mmt_model_info(model);
    const char *text = arena_printf(test_memory(), "%llx", (unsigned long long)info->fingerprint);
    for (size_t i = 0; i < info->setting_count; i++)
        text = arena_printf(test_memory(), "%s %s=%s", text, info->settings[i].name, info->settings[i].value);

    static const char ids[] = "2.0 1.200000000000000000e+01";
    mmt_input input = {.image = mmt_image_file(DATA_DIR "/golden/picture.png")};
    if (!info->one_modality)
        input.text = mmt_text_token_bytes(ids, strlen(ids));
    mmt_session *session = test_session(1);
    float vector[ROOM];
    assert_ok(mmt_embed(session, model, &input, 1, vector, ROOM, &error));
    for (size_t i = 0; i < info->dim * sizeof *vector; i++)
        text = arena_printf(test_memory(), "%s %02x", text, ((const uint8_t *)vector)[i]);
    mmt_session_free(session);
    mmt_model_free(model);
    return text;
}

static void models_load_and_run_the_same(void **state) {
    (void)state;
    const char *const paths[] = {DATA_DIR "/golden/fused.safetensors", DATA_DIR "/models/vilt",
                                 DATA_DIR "/models/clip"};
    const mmt_setting *typed = SETTINGS({"mean", "0.485,0.456,0.406"}, {"norm_eps", "2.5e-3"});
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        setlocale(LC_NUMERIC, "C");
        const char *usual = describe(paths[i], i ? NULL : typed);
        use_decimal_comma();
        assert_string_equal(describe(paths[i], i ? NULL : typed), usual);
        assert_host_writes("0,5");
    }
}

static void messages_have_a_decimal_point(void **state) {
    (void)state;
    use_decimal_comma();
    mmt_model *model = test_model(NULL, NULL, SMALL_MODEL);
    mmt_session *session = test_session(1);
    mmt_input input = test_input(model, 1);
    input.text = mmt_text_token_bytes("2.5", 3);
    float vector[72];
    assert_fails(mmt_embed(session, model, &input, 1, vector, COUNT_OF(vector), &error), MMT_ERROR_INPUT,
                 "2.5 is not a whole number");
    assert_host_writes("0,5");
    mmt_session_free(session);
    mmt_model_free(model);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(models_load_and_run_the_same),
        cmocka_unit_test(messages_have_a_decimal_point),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
