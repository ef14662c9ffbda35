#include "check.h"

static const text_recipe RECIPE = {.vocab_size = 1000, .max_tokens = 32};

static mmt_text bytes(const char *content) {
    return mmt_text_token_bytes(content, strlen(content));
}

static void check_good_file(void *count, const char *name, file_kind kind) {
    (void)kind;
    if (name[0] == '.')
        return;
    ++*(size_t *)count;
    assert_string_equal(
        ids_of(mmt_text_token_file(arena_printf(test_memory(), TEXT_DIR "/tokens/good/%s", name)), RECIPE),
        "101 7 0 999 12 345 6 78 250 31 1 404 55 808 9 100 640 2 73 512 18 102");
}

static void reads_what_numpy_torch_and_transformers_write(void **state) {
    (void)state;
    size_t count = 0;
    assert_true(system_list(TEXT_DIR "/tokens/good", check_good_file, &count));
    assert_int_equal(count, 18);
}

static void reads_what_people_type(void **state) {
    (void)state;
    static const char *const FORMS[] = {
        "12 7 0 999",
        "12\t7\t0\t999\t\t\n",
        "12,7,0,999",
        "12, 7, 0, 999,\n",
        "12;7;0;999",
        "12\n7\n\n0\n999\n\n",
        "12\r7\r0\r999",
        "\357\273\27712\r\n7\r\n0\r\n999\r\n",
        "12,7;0\n999",
        "12 7 0\n999",
        "12,,\n7,,\n,,\n0,,\n999,,\n",
        "\"12\",\"7\",\"0\",\"999\"",
        "# \"input_ids\": [1, 2], caf\xC3\xA9\n12 7 0 999 # 5 ...",
        "+12 007 -0 999.0",
        "1.200000000000000000e+01 7. 0E0 9.99e2",
        "[12, 7,\n 0, 999]",
        "ID\n12\n7\n0\n999\n",
        "\"input_ids\"\n12\n7\n0\n999\n",
        "tokens = [12, 7, 0, 999]",
        "ids: 12 7 0 999",
        "torch.LongTensor([12, 7, 0, 999])",
        "tensor([[ 12,   7,   0, 999]], device='cuda:0', dtype=torch.int32)",
        "array([[12, 7, 0, 999]], shape=(1, 4))",
        "{\"text\": \"input_ids\", \"decoder_input_ids\": [3], \"input_ids\" : [[12, 7, 0, 999]], \"n\": 4}",
        "{'input_ids': array([12, 7, 0, 999], dtype=int32), 'attention_mask': array([1, 1, 1, 1])}",
    };
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        assert_string_equal(ids_of(bytes(FORMS[i]), RECIPE), "12 7 0 999");
    assert_string_equal(ids_of(bytes("101,102"), RECIPE), "101 102");
    assert_string_equal(ids_of(bytes("101,102,103\n104,105"), RECIPE), "101 102 103 104 105");
}

static void an_empty_file_is_an_empty_text(void **state) {
    (void)state;
    static const char *const FORMS[] = {"", "\xEF\xBB\xBF\r\n", "# none", "[]", "tensor([], size=(1, 0))"};
    for (size_t i = 0; i < COUNT_OF(FORMS); i++)
        assert_string_equal(ids_of(bytes(FORMS[i]), RECIPE), "");
    assert_string_equal(ids_of(mmt_text_token_bytes(NULL, 0), RECIPE), "");
}

static void refuses_what_is_not_one_sequence_of_ids(void **state) {
    (void)state;
    static const struct {
        const char *content;
        mmt_status status;
        const char *words;
    } CASES[] = {
        {"1\r\n1000", MMT_ERROR_INPUT, "line 2: id 1000 is outside the model's vocabulary (0 to 999)"},
        {"1\r2\r-1", MMT_ERROR_INPUT, "line 3: id -1 is outside"},
        {"4294967297", MMT_ERROR_INPUT, "id 4294967297 is outside"},
        {"1e999", MMT_ERROR_INPUT, "id inf is outside"},
        {"1 2.5", MMT_ERROR_INPUT, "line 1: 2.5 is not a whole number"},
        {"[1, 2, ..., 9]", MMT_ERROR_FORMAT, "an ellipsis"},
        {"1 2\xE2\x80\xA6", MMT_ERROR_FORMAT, "an ellipsis"},
        {"\n2 cats", MMT_ERROR_FORMAT, "line 2: \"cats\" is not an id: give words with the option \"text\""},
        {"1 nan", MMT_ERROR_FORMAT, "\"nan\" is not an id"},
        {"1,#N/A,3", MMT_ERROR_FORMAT, "#N/A is a spreadsheet's error"},
        {"1\n#DIV/0!\n3", MMT_ERROR_FORMAT, "line 2: #DIV/0! is a spreadsheet's error"},
        {"0x10", MMT_ERROR_FORMAT, "\"0x10\" is not an id"},
        {"1-5", MMT_ERROR_FORMAT, "\"1-5\" is not an id"},
        {"torch.Size([1, 32])", MMT_ERROR_FORMAT, "\"torch.Size\" is not an id"},
        {"id,token\n0,5\n", MMT_ERROR_FORMAT, "\"token\" is not an id"},
        {"[[1, 2],\n [3]]", MMT_ERROR_FORMAT, "line 2: a table of several sequences"},
        {"[1]\n[2, 3]", MMT_ERROR_FORMAT, "a table of several sequences"},
        {"[[int64(1), int64(2)], [int64(3)]]", MMT_ERROR_FORMAT, "a table of several sequences"},
        {"1 2 3\n4 5 6\n", MMT_ERROR_FORMAT, "line 2: these 2 lines look like a table"},
        {"101 2 102\n101 5 6 102\n", MMT_ERROR_FORMAT, "look like a table"},
        {",0\n0,12\n1,7\n", MMT_ERROR_FORMAT, "look like a table"},
        {"{\"input_ids\": [1]}\n{\"input_ids\": [2]}", MMT_ERROR_FORMAT, "line 2: a second \"input_ids\""},
        {"{\"ids\": [1]}", MMT_ERROR_FORMAT, "an object without \"input_ids\""},
        {"{\"input_ids\": \"1 2\"}", MMT_ERROR_FORMAT, "not a list"},
        {"{\"input_ids\": [1]", MMT_ERROR_FORMAT, "cut short"},
        {"{\"input_ids\": [1, 2", MMT_ERROR_FORMAT, "cut short: ']' is missing"},
        {"[1] 101 23", MMT_ERROR_FORMAT, "101 is not inside the same brackets"},
        {"[1, 2)", MMT_ERROR_FORMAT, "')' closes nothing"},
        {"12,0;7,0", MMT_ERROR_FORMAT, "12,0 could be one number or two ids"},
        {"101\n\"2,054\"\n102", MMT_ERROR_FORMAT, "line 2: 2,054 could be one number"},
        {"1,20E+01\t7,00E+00", MMT_ERROR_FORMAT, "1,20 could be one number"},
        {"\377\3761", MMT_ERROR_FORMAT, "save it as UTF-8"},
        {"[[[[[[[[[[[[[[[[[", MMT_ERROR_LIMIT, "limit of 16"},
    };
    mmt_error error;
    for (size_t i = 0; i < COUNT_OF(CASES); i++)
        assert_fails(prepare(bytes(CASES[i].content), RECIPE, &error), CASES[i].status, CASES[i].words);
    assert_fails(prepare(mmt_text_token_bytes("1\0002\000", 4), RECIPE, &error), MMT_ERROR_FORMAT, "UTF-16");
    assert_fails(prepare(bytes(repeated("1", 99)), RECIPE, &error), MMT_ERROR_FORMAT, "is not an id");
}

static void masked_padding_is_dropped_where_the_model_would_ignore_it(void **state) {
    (void)state;
    static const char *const FORMS[] = {
        "{\"input_ids\": [101, 7, 102, 0, 0], \"attention_mask\": [1, 1, 1, 0, 0]}",
        "{'attention_mask': tensor([[1, 1, 1, 0, 0]]), 'input_ids': tensor([[101, 7, 102, 0, 0]])}",
    };
    text_recipe masking = {
        .vocab_size = 1000, .max_tokens = 3, .mask = MASK_TRAILING_PADS, .end = END_AT_LAST_ID};
    for (size_t i = 0; i < COUNT_OF(FORMS); i++) {
        assert_string_equal(ids_of(bytes(FORMS[i]), RECIPE), "101 7 102 0 0");
        assert_string_equal(ids_of(bytes(FORMS[i]), masking), "101 7 102");
    }
    assert_string_equal(ids_of(bytes("{'input_ids': [5, 0], 'attention_mask': [1, 1]}"), masking), "5 0");
    masking.max_tokens = 2;
    assert_string_equal(ids_of(truncated(bytes(FORMS[0])), masking), "101 102");
    mmt_error error;
    assert_fails(prepare(bytes("{'input_ids': [0, 5], 'attention_mask': [0, 1]}"), masking, &error),
                 MMT_ERROR_FORMAT, "a 0 before a 1");
    assert_fails(prepare(bytes("{'input_ids': [4, 5, 6], 'attention_mask': [1, 0]}"), masking, &error),
                 MMT_ERROR_FORMAT, "3 ids, but");
    assert_string_equal(ids_of(bytes("{'input_ids': [5, 7], 'attention_mask': [True, false]}"), masking),
                        "5");
}

static void messages_name_the_file(void **state) {
    (void)state;
    static const struct {
        const char *name;
        mmt_status status;
        const char *words;
    } CASES[] = {
        {"table.txt", MMT_ERROR_FORMAT, "table.txt:2: a table of several sequences"},
        {"table-savetxt.txt", MMT_ERROR_FORMAT, "table-savetxt.txt:2: these 2 lines look like a table"},
        {"ellipsis.txt", MMT_ERROR_FORMAT, "ellipsis.txt:1: an ellipsis"},
        {"table.npy", MMT_ERROR_FORMAT, "table.npy: a table of 2 sequences"},
        {"negative.npy", MMT_ERROR_INPUT, "negative.npy: index 1: id -100 is outside"},
        {"floats.npy", MMT_ERROR_FORMAT, "floats.npy: holds f4 values"},
        {"absent.txt", MMT_ERROR_FILE, "absent.txt: No such file"},
    };
    mmt_error error;
    for (size_t i = 0; i < COUNT_OF(CASES); i++) {
        const char *path = arena_printf(test_memory(), TEXT_DIR "/tokens/bad/%s", CASES[i].name);
        assert_fails(prepare(mmt_text_token_file(path), RECIPE, &error), CASES[i].status, CASES[i].words);
    }
    const char *path = test_write_text("my \xE7\x8C\xAB.txt", repeated("5 ", 33));
    assert_fails(prepare(mmt_text_token_file(path), RECIPE, &error), MMT_ERROR_INPUT,
                 "my \xE7\x8C\xAB.txt: the text has 33 tokens, and the model takes at most 32");
}

static void refuses_a_huge_file(void **state) {
    (void)state;
    mmt_error error;
    assert_fails(prepare(mmt_text_token_bytes("1", (16 << 20) + 1), RECIPE, &error), MMT_ERROR_LIMIT,
                 "limit");
    const char *path = test_write("huge.txt", arena_zeroed(test_memory(), (16 << 20) + 1, 1), (16 << 20) + 1);
    assert_fails(prepare(mmt_text_token_file(path), RECIPE, &error), MMT_ERROR_LIMIT, "limit");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reads_what_numpy_torch_and_transformers_write),
        cmocka_unit_test(reads_what_people_type),
        cmocka_unit_test(an_empty_file_is_an_empty_text),
        cmocka_unit_test(refuses_what_is_not_one_sequence_of_ids),
        cmocka_unit_test(masked_padding_is_dropped_where_the_model_would_ignore_it),
        cmocka_unit_test(messages_name_the_file),
        cmocka_unit_test(refuses_a_huge_file),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
