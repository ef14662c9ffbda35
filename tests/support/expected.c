#include "support/expected.h"

json_t *expected_read(const char *path) {
    json_t *root = NULL;
    mmt_error error;
    assert_ok(json_parse(test_read(path), path, &root, &error));
    return root;
}

mmt_text expected_ids(const json_t *list) {
    int32_t *ids = ARENA_NEW(test_memory(), int32_t, json_array_size(list));
    for (size_t i = 0; i < json_array_size(list); i++)
        ids[i] = (int32_t)json_number_value(json_array_get(list, i));
    return mmt_text_ids(ids, json_array_size(list));
}

double error_against(const float *actual, size_t count, const json_t *numbers) {
    const size_t width = json_array_size(json_array_get(numbers, 0));
    assert_int_equal(count, json_array_size(numbers) * size_max(width, 1));
    double *expected = ARENA_NEW(test_memory(), double, count);
    for (size_t i = 0; i < count; i++)
        expected[i] = json_number_value(width ? json_array_get(json_array_get(numbers, i / width), i % width)
                                              : json_array_get(numbers, i));
    return relative_error(actual, expected, count);
}
