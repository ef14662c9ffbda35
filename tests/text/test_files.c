/* Vocabularies as people save them, and tokenizers' files that must be refused. */
#include "check.h"

typedef struct refusal {
    const char *file, *old_text, *new_text; /* NULL as old_text replaces the whole file */
    mmt_status status;
    const char *words;
} refusal;

static tokenizer_options vocabulary_of(const char *content, int kind) {
    tokenizer_options options = options_for(NULL, kind);
    options.vocabulary = test_write_text("my w\xC3\xB6rds", content);
    return options;
}

static void every_form_gives_the_same_ids(void **state) {
    (void)state;
    static const char *const FORMS[] = {
        "<unk>\n<pad>\n,\n\ncaf\xC3\xA9\n#\n",
        "<unk>\n<pad>\n,\n\ncaf\xC3\xA9\n#",
        "\xEF\xBB\xBF<unk>\r\n<pad>\r\n,\r\n\r\ncaf\xC3\xA9\r\n#\r\n\r\n\r\n",
        "<unk>\r<pad>\r,\r\rcaf\xC3\xA9\r#\r",
        "<unk> \n<pad>\t\n ,\n \ncaf\xC3\xA9  \n#\n",
        "\"<unk>\"\n<pad>\n\",\"\n\"\"\"\"\ncaf\xC3\xA9\n#\n",
        "<unk>\n<pad>\n,\n#\ncaf\xC3\xA9\n#\n", /* the later of two wins, as in a dict */
        "{\"#\": 5.0, \"caf\\u00e9\": 4, \",\": 2, \"<pad>\": 1, \"<unk>\": 0}",
        "\xEF\xBB\xBF{\r\n \"<unk>\" : 0,\r\n \"<pad>\":1,\",\":2,\"model\":3,\"caf\xC3\xA9\":4,\"#\":5}\r\n",
        "[\"<unk>\", \"<pad>\", \",\", \"\\\"\", \"caf\\u00e9\", \"#\"]",
        "{\"model\": {\"vocab\": [\"<unk>\", \"<pad>\", \",\", \"]\", \"caf\\u00e9\", \"#\"]}}",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        tokenizer_options options = vocabulary_of(FORMS[i], TOKENIZER_BASIC_ENGLISH);
        options.vocab_size = 6;
        const text_recipe recipe = recipe_for(options);
        assert_string_equal(ids_of(mmt_text_string("Caf\xC3\xA9, # tea"), recipe), "4 2 5 0");
        assert_int_equal(tokenizer_describe(recipe.tokenizer)->pad_id, 1);
        assert_string_equal(tokenizer_token(recipe.tokenizer, 4), "caf\xC3\xA9");
    }
}

static void a_vocabulary_alone_only_names_ids(void **state) {
    (void)state;
    const tokenizer_options options = vocabulary_of("[UNK]\n\n[PAD]\n\"a\"b\"\n", -1);
    const tokenizer *words = recipe_for(options).tokenizer;
    assert_int_equal(tokenizer_describe(words)->kind, -1);
    assert_int_equal(tokenizer_describe(words)->pad_id, 2);
    assert_string_equal(tokenizer_describe(words)->source, options.vocabulary);
    assert_string_equal(tokenizer_token(words, 3), "\"a\"b\"");
    assert_null(tokenizer_token(words, 1));
    assert_null(tokenizer_token(words, 4));
    assert_null(tokenizer_token(words, -1));
    assert_null(tokenizer_token(NULL, 0));
    words = recipe_for(vocabulary_of("[\"\\uD83D\\udc08\\\\\\/\\t\xC3\xA9\"]", -1)).tokenizer;
    assert_string_equal(tokenizer_token(words, 0), "\xF0\x9F\x90\x88\\/\t\xC3\xA9");
}

static void the_given_vocabulary_wins_and_must_exist(void **state) {
    (void)state;
    mmt_error error;
    tokenizer_options options = vocabulary_of("A\n[SEP]\n[CLS]\n[UNK]\n[PAD]\n[MASK]\n", -1);
    options.folder = TEXT_DIR "/tokenizers/cased";
    assert_string_equal(ids_of(mmt_text_string("A a"), recipe_for(options)), "2 0 3 1");
    options.vocabulary = TEXT_DIR "/tokenizers/clip";
    assert_int_equal(tokenizer_describe(recipe_for(options).tokenizer)->kind, TOKENIZER_BYTE_BPE);
    options.vocabulary = TEXT_DIR "/tokens";
    assert_fails(try_load(options, &error), MMT_ERROR_FILE, "holds no tokenizer.json");
    options.vocabulary = "absent.txt";
    assert_fails(try_load(options, &error), MMT_ERROR_FILE, "absent.txt: No such file");
    assert_null(recipe_for(options_for(TEXT_DIR, TOKENIZER_WORDPIECE)).tokenizer);
    assert_null(recipe_for(options_for(NULL, -1)).tokenizer);
}

static void bad_vocabularies_are_refused(void **state) {
    (void)state;
    static const refusal CASES[] = {
        {.new_text = "a\nb\nc\nd\n",
         MMT_ERROR_SETTING,
         "has 4 entries, and the model's embedding only 3 rows"},
        {.new_text = "{\"a\": 4000000000}", MMT_ERROR_SETTING, "has 4000000001 entries"},
        {.new_text = "\n\n", MMT_ERROR_FORMAT, "empty"},
        {.new_text = "{}", MMT_ERROR_FORMAT, "empty"},
        {.new_text = "a\ncaf\xE9\n", MMT_ERROR_FORMAT, "rds:2: not UTF-8"},
        {.new_text = "<unk>\nthe\t512\n", MMT_ERROR_FORMAT, "token 1, \"the?512\", is several words"},
        {.new_text = "{\"a\": 0,\n\"b\": -1}", MMT_ERROR_FORMAT, "rds:2: expected an id before -1}"},
        {.new_text = "{\"a\": 0.5}", MMT_ERROR_FORMAT, "expected ','"},
        {.new_text = "{\"a\": 0, \"b", MMT_ERROR_FORMAT, "expected a token in double quotes"},
        {.new_text = "{\"a\": 0", MMT_ERROR_FORMAT, "cut short"},
        {.new_text = "{\"a\": 0} x", MMT_ERROR_FORMAT, "after the end"},
        {.new_text = "{\"a\": 0, \"b\": 0}", MMT_ERROR_FORMAT, "\"a\" and \"b\" both have the id 0"},
        {.new_text = "[\"\\q\"]", MMT_ERROR_FORMAT, "valid escapes"},
        {.new_text = "[\"\\u00g0\"]", MMT_ERROR_FORMAT, "valid escapes"},
        {.new_text = "[\"\\ud83d\\u0041\"]", MMT_ERROR_FORMAT, "valid escapes"},
        {.new_text = "{\"0\": \"a\"}", MMT_ERROR_FORMAT, "neither a table from token to id"},
        {.new_text = "{\"model\": {\"vocab\": {\"a\": 0", MMT_ERROR_FORMAT, "bad JSON"},
        {.new_text = "version https://git-lfs.github.com/spec/v1\n", MMT_ERROR_FORMAT, "git lfs pull"},
    };
    mmt_error error;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        tokenizer_options options = vocabulary_of(CASES[i].new_text, TOKENIZER_BASIC_ENGLISH);
        options.vocab_size = 3;
        assert_fails(try_load(options, &error), CASES[i].status, CASES[i].words);
    }
    tokenizer_options sparse = vocabulary_of("{\"a\": 5000000}", -1);
    sparse.vocab_size = SIZE_MAX;
    assert_fails(try_load(sparse, &error), MMT_ERROR_LIMIT, "limit of 4194304");
    assert_fails(try_load(vocabulary_of("[UNK]\n[SEP]\n", TOKENIZER_WORDPIECE), &error), MMT_ERROR_FORMAT,
                 "has no [CLS]");
    assert_fails(try_load(vocabulary_of("<|startoftext|>\n<|endoftext|>", TOKENIZER_BYTE_BPE), &error),
                 MMT_ERROR_FILE, "needs a merges.txt");
    assert_string_equal(
        ids_of(mmt_text_string("a Cat"), recipe_for(vocabulary_of("a", TOKENIZER_BASIC_ENGLISH))),
        "\"cat\" is not in the vocabulary, which has no <unk>");
}

/* A new folder with the fixture's files and one change. */
static const char *changed_copy(const char *fixture, const refusal *change) {
    static const char *const FILES[] = {
        "tokenizer.json",    "tokenizer_config.json",  "vocab.txt", "vocab.json", "merges.txt",
        "added_tokens.json", "special_tokens_map.json"};
    static int copies;
    arena *memory = test_memory();
    const char *folder = arena_printf(memory, "copy-%d", copies++);
    for (size_t i = 0; i < COUNT_OF(FILES); i++) {
        const char *path = arena_printf(memory, TEXT_DIR "/tokenizers/%s/%s", fixture, FILES[i]);
        const char *text = file_exists(path) ? (const char *)test_read(path).data : NULL;
        if (strcmp(FILES[i], change->file) == 0) {
            const char *at = text && change->old_text ? strstr(text, change->old_text) : NULL;
            text = !at ? change->new_text
                       : arena_printf(memory, "%.*s%s%s", (int)(at - text), text, change->new_text,
                                      at + strlen(change->old_text));
        }
        if (text)
            test_write_text(arena_printf(memory, "%s/%s", folder, FILES[i]), text);
    }
    return test_path(folder);
}

static void check_refusals(const char *fixture, const refusal *cases, size_t count) {
    mmt_error error;
    for (const refusal *c = cases; c < cases + count; c++)
        assert_fails(try_load(options_for(changed_copy(fixture, c), -1), &error), c->status, c->words);
}

#define PIPELINE "tokenizer.json"
#define CONFIG "tokenizer_config.json"

static void wordpiece_refuses_what_would_change_the_ids(void **state) {
    (void)state;
    const refusal cases[] = {
        {PIPELINE, "BertNormalizer", "NFKC", MMT_ERROR_UNSUPPORTED,
         "normalizer.type is 'NFKC', and only 'BertNormalizer' is supported"},
        {PIPELINE, "BertPreTokenizer", "Whitespace", MMT_ERROR_UNSUPPORTED, "pre_tokenizer.type"},
        {PIPELINE, "word\": 100", "word\": 200", MMT_ERROR_UNSUPPORTED, "max_input_chars_per_word is '200'"},
        {PIPELINE, "\"clean_text\": true", "\"clean_text\": false", MMT_ERROR_UNSUPPORTED, "clean_text"},
        {PIPELINE, "\"truncation\": null", "\"truncation\": {\"direction\": \"Left\"}", MMT_ERROR_UNSUPPORTED,
         "truncation.direction"},
        {PIPELINE, "TemplateProcessing", "Sequence", MMT_ERROR_UNSUPPORTED, "post_processor"},
        {PIPELINE, "\"single\": [", "\"single\": [{}, {},", MMT_ERROR_UNSUPPORTED, "template"},
        {PIPELINE, "\"ids\": [", "\"ids\": [1000], \"x\": [", MMT_ERROR_FORMAT, "without an id"},
        {PIPELINE, "\"single_word\": false", "\"single_word\": true", MMT_ERROR_UNSUPPORTED,
         "added token [PAD]: single_word"},
        {PIPELINE, "\"id\": 0", "\"id\": 7", MMT_ERROR_FORMAT, "its id 7 is at odds"},
        {PIPELINE, "\"content\": \"[PAD]\"", "\"content\": \"new\"", MMT_ERROR_FORMAT, "its id 0 is at odds"},
        {PIPELINE, "\"content\"", "\"text\"", MMT_ERROR_FORMAT, "no content"},
        {PIPELINE, "{", "// saved today\n{", MMT_ERROR_FORMAT, "does not start as a JSON object"},
        {CONFIG, "BertTokenizer", "BertJapaneseTokenizer", MMT_ERROR_UNSUPPORTED, "BertJapaneseTokenizer"},
        {CONFIG, "\"[MASK]\"", "\"<mask>\"", MMT_ERROR_FORMAT, "added token <mask>: not in the vocabulary"},
        {CONFIG, NULL, "{\"do_lower_case\": \"no\"}", MMT_ERROR_FORMAT, "neither true nor false"},
        {CONFIG, NULL, "{\"never_split\": [\"a-b\"]}", MMT_ERROR_UNSUPPORTED, "never_split"},
        {CONFIG, NULL, "{\"padding_side\": \"left\"}", MMT_ERROR_UNSUPPORTED, "padding_side"},
        {CONFIG, NULL, "{\"split_special_tokens\": true}", MMT_ERROR_UNSUPPORTED, "split_special_tokens"},
        {CONFIG, NULL, "{\"added_tokens_decoder\": {\"1000\": {\"content\": \"x\"}}}", MMT_ERROR_SETTING,
         "1000 rows"},
        {CONFIG, NULL, "[]", MMT_ERROR_FORMAT, "not a JSON object"},
        {"added_tokens.json", NULL, "{\"\\u0301\": 900}", MMT_ERROR_UNSUPPORTED, "empty"},
        {"added_tokens.json", NULL, arena_printf(test_memory(), "{\"%s\": 900}", repeated("a", 256)),
         MMT_ERROR_LIMIT, "limit of 255"},
    };
    check_refusals("uncased", cases, COUNT_OF(cases));
}

static void clip_refuses_other_kinds_of_bpe(void **state) {
    (void)state;
    static const refusal PIPELINES[] = {
        {PIPELINE, "suffix\": \"</w>\"", "suffix\": null", MMT_ERROR_UNSUPPORTED, "end_of_word_suffix"},
        {PIPELINE, "\"dropout\": null", "\"dropout\": 0.1", MMT_ERROR_UNSUPPORTED, "dropout is '0.1'"},
        {PIPELINE, "[\\\\p{N}]|", "[\\\\p{N}]+|", MMT_ERROR_UNSUPPORTED, "pattern.Regex"},
        {PIPELINE, "\"merges\": [", "\"merges\": [[\"a\"], ", MMT_ERROR_FORMAT, "expected ','"},
    };
    static const refusal MERGES[] = {
        {"merges.txt", "\n", "\nz z\n", MMT_ERROR_FORMAT, "merges.txt:2: the merge \"z z\" needs a token"},
        {"merges.txt", "\n", "\nzz\n", MMT_ERROR_FORMAT, "merges.txt:2: a merge is two tokens"},
        {"merges.txt", NULL, "", MMT_ERROR_FORMAT, "no merges"},
    };
    check_refusals("clip", PIPELINES, COUNT_OF(PIPELINES));
    check_refusals("clip-merges-txt", MERGES, COUNT_OF(MERGES));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_same_ids),
        cmocka_unit_test(a_vocabulary_alone_only_names_ids),
        cmocka_unit_test(the_given_vocabulary_wins_and_must_exist),
        cmocka_unit_test(bad_vocabularies_are_refused),
        cmocka_unit_test(wordpiece_refuses_what_would_change_the_ids),
        cmocka_unit_test(clip_refuses_other_kinds_of_bpe),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
