/* The expected ids are those of transformers and torchtext: see tests/fixtures/make_text.py. */
#include "base/json.h"
#include "check.h"

static text_recipe fixture(const char *name) {
    const char *folder = arena_printf(test_memory(), TEXT_DIR "/tokenizers/%s", name);
    return recipe_for(options_for(folder, strcmp(name, "basic-english") == 0 ? TOKENIZER_BASIC_ENGLISH : -1));
}

static uint32_t fingerprint(const char *name) {
    return tokenizer_describe(fixture(name).tokenizer)->fingerprint;
}

static void ids_are_those_of_the_originals(void **state) {
    (void)state;
    json_t *root = json_load_file(TEXT_DIR "/expected.json", JSON_ALLOW_NUL, NULL), *rows, *text;
    const char *name;
    size_t index;
    assert_int_equal(json_object_size(json_object_get(root, "ids")), 12);
    json_object_foreach(json_object_get(root, "ids"), name, rows) {
        const text_recipe recipe = fixture(name);
        json_array_foreach(json_object_get(root, "texts"), index, text) {
            const char *expected = json_string_value(json_array_get(rows, index));
            const char *ids =
                ids_of(mmt_text_utf8(json_string_value(text), json_string_length(text)), recipe);
            if (strcmp(ids, expected) != 0)
                fail_msg("%s, text %zu:\n%s, not\n%s", name, index, ids, expected);
        }
    }
    json_decref(root);
}

static void the_callers_case_wins(void **state) {
    (void)state;
    const mmt_text text = mmt_text_string("The Caf\xC3\xA9");
    tokenizer_options options = options_for(TEXT_DIR "/tokenizers/uncased", -1);
    options.lowercase = 0;
    assert_false(tokenizer_describe(recipe_for(options).tokenizer)->lowercase);
    assert_string_equal(ids_of(text, recipe_for(options)), ids_of(text, fixture("cased")));
    assert_string_not_equal(ids_of(text, fixture("uncased")), ids_of(text, fixture("cased")));
}

static void fingerprints_follow_what_decides_the_ids(void **state) {
    (void)state;
    static const char *const NAMES[] = {"uncased",       "cased",       "cased-stripped",
                                        "accents",       "added",       "clip",
                                        "no-processing", "clip-spaced", "clip-merges-txt"};
    for (size_t i = 0; i < COUNT_OF(NAMES); i++)
        for (size_t j = 0; j < i; j++)
            assert_int_not_equal(fingerprint(NAMES[i]), fingerprint(NAMES[j]));
    assert_int_equal(fingerprint("uncased"), fingerprint("bert-processing"));
}

/* Work that grew with the square of these lengths would take minutes. */
static void huge_words_and_runs_of_marks_are_no_trouble(void **state) {
    (void)state;
    const char *marks = repeated("\xCC\x81\xCC\xA3", 100000), *word = repeated("ca", 100000);
    text_recipe clip = fixture("clip");
    assert_string_equal(ids_of(mmt_text_string(marks), fixture("uncased")), "2 3");
    assert_string_equal(ids_of(mmt_text_string(word), fixture("uncased")), "2 1 3");
    assert_string_equal(
        ids_of(mmt_text_string(repeated("\xCE\xA3\xCC\x81", 100000)), fixture("basic-english")), "0");
    clip.max_tokens = 8;
    assert_string_equal(ids_of(truncated(mmt_text_string(word)), clip),
                        ids_of(truncated(mmt_text_string(repeated("ca", 50))), clip));
    assert_string_equal(ids_of(truncated(mmt_text_string(marks)), clip),
                        ids_of(truncated(mmt_text_string(repeated("\xCC\xA3", 50))), clip));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_those_of_the_originals),
        cmocka_unit_test(the_callers_case_wins),
        cmocka_unit_test(fingerprints_follow_what_decides_the_ids),
        cmocka_unit_test(huge_words_and_runs_of_marks_are_no_trouble),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
