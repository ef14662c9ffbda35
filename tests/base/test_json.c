#include "support/support.h"

#include "base/json.h"
#include "base/span.h"

static void pythons_and_editors_json_is_read(void **state) {
    (void)state;
    mmt_error error;
    json_t *root;
    const char *text = "\xEF\xBB\xBF[NaN,\r\n-Infinity,Infinity, \"\\\"NaN\\\\\", NaN, 7,"
                       " 1000000000000000019884624838656]";
    assert_ok(json_parse(span_of(text), "list", &root, &error));
    json_t *expected = json_pack("[nnnsnff]", "\"NaN\\", 7.0, 1e30);
    assert_true(json_equal(root, expected));
    json_decref(expected);
    json_decref(root);
}

static void faults_have_a_place(void **state) {
    (void)state;
    mmt_error error;
    json_t *root;
    assert_fails(json_parse(span_of("{\n\"a\": 1,\n\"a\": 2}"), "c.json", &root, &error), MMT_ERROR_FORMAT,
                 "c.json: bad JSON on line 3: duplicate");
    assert_fails(json_parse(span_of("[NaNNaNNaN"), "c.json", &root, &error), MMT_ERROR_FORMAT, "line 1");
    assert_fails(json_parse((byte_span){0}, "c.json", &root, &error), MMT_ERROR_FORMAT, "it ends too soon");
    const uint8_t wide[] = {0xFF, 0xFE, '{', 0, '}', 0};
    assert_fails(json_parse((byte_span){wide, sizeof wide}, "c.json", &root, &error), MMT_ERROR_FORMAT,
                 "UTF-16");
    const byte_span deep = {memset(arena_alloc(test_memory(), 100000, 1), '[', 100000), 100000};
    assert_fails(json_parse(deep, "c.json", &root, &error), MMT_ERROR_LIMIT, "depth");
    assert_null(root);
}

static void a_file_is_optional(void **state) {
    (void)state;
    mmt_error error;
    json_t *root;
    test_write_text("folder/good.json", "[1]");
    test_write_text("folder/bad.json", "[");
    assert_ok(json_read_optional(test_path("folder"), "good.json", &root, &error));
    assert_int_equal(json_array_size(root), 1);
    json_decref(root);
    assert_ok(json_read_optional(test_path("folder"), "absent.json", &root, &error));
    assert_null(root);
    assert_ok(json_read_optional(NULL, "good.json", &root, &error));
    assert_null(root);
    assert_fails(json_read_optional(test_path("folder"), "bad.json", &root, &error), MMT_ERROR_FORMAT,
                 "folder/bad.json: ");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pythons_and_editors_json_is_read),
        cmocka_unit_test(faults_have_a_place),
        cmocka_unit_test(a_file_is_optional),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
