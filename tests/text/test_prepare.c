/* Lengths, padding, and what raw text needs. */
#include "check.h"

static const int32_t IDS[] = {4, 3, 2, 1, 0};

static text_recipe small_recipe(int kind) {
    test_write_text("small/vocab.txt", "<unk>\n<pad>\n[UNK]\n[CLS]\n[SEP]\na\nb\n");
    text_recipe recipe = recipe_for(options_for(test_path("small"), kind));
    recipe.max_tokens = 4;
    return recipe;
}

static void ids_are_used_in_place(void **state) {
    (void)state;
    const text_recipe recipe = {.vocab_size = 5, .max_tokens = 5, .padding_unknown = true, .pad_to = 5};
    const mmt_text text = mmt_text_ids(IDS, 3);
    arena memory = {0};
    mmt_error error = {0};
    token_ids ids;
    assert_ok(text_prepare(&text, &recipe, &memory, &ids, &error));
    assert_ptr_equal(ids.values, IDS);
    assert_int_equal(ids.count, 3);
    assert_null(memory.chunks);
    assert_string_equal(ids_of(mmt_text_ids(NULL, 0), recipe), "");
}

static void bad_arguments_and_ids_are_refused(void **state) {
    (void)state;
    const text_recipe recipe = {.vocab_size = 4, .max_tokens = 5};
    mmt_error error;
    assert_string_equal(ids_of(mmt_text_ids(IDS, 5), recipe),
                        "index 0: id 4 is outside the model's vocabulary (0 to 3)");
    assert_fails(prepare(mmt_text_ids((const int32_t[]){0, -1}, 2), recipe, &error), MMT_ERROR_INPUT,
                 "index 1: id -1");
    assert_fails(prepare(mmt_text_ids(NULL, 1), recipe, &error), MMT_ERROR_ARGUMENT, "NULL");
    assert_fails(prepare(mmt_text_token_file(NULL), recipe, &error), MMT_ERROR_ARGUMENT, "NULL");
    assert_fails(prepare((mmt_text){.kind = 7}, recipe, &error), MMT_ERROR_ARGUMENT, "7 is not a kind");
}

static void long_ids_are_cut_only_on_request(void **state) {
    (void)state;
    const mmt_text texts[] = {mmt_text_ids(IDS, 5), mmt_text_token_bytes("4 3 2 1 0", 9)};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        text_recipe recipe = {.vocab_size = 5, .max_tokens = 3};
        assert_string_equal(
            ids_of(texts[i], recipe),
            "the text has 5 tokens, and the model takes at most 3; the option \"truncate\" cuts it");
        assert_string_equal(ids_of(truncated(texts[i]), recipe), "4 3 2");
        recipe.end = END_AT_LAST_ID;
        assert_string_equal(ids_of(truncated(texts[i]), recipe), "4 3 0");
        recipe.max_tokens = 0;
        assert_string_equal(ids_of(truncated(texts[i]), recipe), "");
    }
}

static void raw_text_is_cut_before_its_closing_token(void **state) {
    (void)state;
    const mmt_text text = mmt_text_string("a b a a b");
    mmt_error error;
    assert_fails(prepare(text, small_recipe(TOKENIZER_WORDPIECE), &error), MMT_ERROR_INPUT,
                 "has 7 tokens, and the model takes at most 4");
    assert_string_equal(ids_of(truncated(text), small_recipe(TOKENIZER_WORDPIECE)), "3 5 6 4");
    assert_string_equal(ids_of(truncated(text), small_recipe(TOKENIZER_BASIC_ENGLISH)), "5 6 5 5");
}

static void raw_text_is_padded(void **state) {
    (void)state;
    text_recipe recipe = small_recipe(TOKENIZER_BASIC_ENGLISH);
    mmt_error error;
    recipe.pad_to = 3;
    recipe.pad_id = tokenizer_describe(recipe.tokenizer)->pad_id;
    assert_string_equal(ids_of(mmt_text_string("B c"), recipe), "6 0 1");
    assert_string_equal(ids_of(mmt_text_string(NULL), recipe), "1 1 1");
    assert_fails(prepare(mmt_text_string("a a a b"), recipe, &error), MMT_ERROR_INPUT, "at most 3");
    assert_string_equal(ids_of(truncated(mmt_text_string("a a a b")), recipe), "5 5 5");
}

static void raw_text_says_what_it_lacks(void **state) {
    (void)state;
    const mmt_text text = mmt_text_string("a");
    text_recipe recipe = small_recipe(TOKENIZER_BASIC_ENGLISH);
    mmt_error error;
    recipe.padding_unknown = true;
    assert_fails(prepare(text, recipe, &error), MMT_ERROR_SETTING, "\"pad_to\"");
    assert_fails(prepare(text, small_recipe(-1), &error), MMT_ERROR_SETTING, "\"tokenizer\"");
    recipe.tokenizer = NULL;
    assert_fails(prepare(text, recipe, &error), MMT_ERROR_SETTING, "needs ids");
}

static void raw_text_is_utf8_within_a_limit(void **state) {
    (void)state;
    static const char *const INVALID[] = {"a \xE9", "a \xC0\xAF", "a \xED\xA0\x80", "a \xF4\x90\x80\x80",
                                          "a \xE7\x8C"};
    const text_recipe recipe = small_recipe(TOKENIZER_WORDPIECE);
    mmt_error error;
    for (size_t i = 0; i < COUNT_OF(INVALID); i++)
        assert_fails(prepare(mmt_text_string(INVALID[i]), recipe, &error), MMT_ERROR_INPUT,
                     "not UTF-8: byte 3");
    assert_fails(prepare(mmt_text_utf8("a", (4 << 20) + 1), recipe, &error), MMT_ERROR_LIMIT, "limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_used_in_place),
        cmocka_unit_test(bad_arguments_and_ids_are_refused),
        cmocka_unit_test(long_ids_are_cut_only_on_request),
        cmocka_unit_test(raw_text_is_cut_before_its_closing_token),
        cmocka_unit_test(raw_text_is_padded),
        cmocka_unit_test(raw_text_says_what_it_lacks),
        cmocka_unit_test(raw_text_is_utf8_within_a_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
