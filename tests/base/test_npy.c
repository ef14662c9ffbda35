#include "support/support.h"

#include "base/npy.h"

static byte_span fixture(const char *name) {
    return test_read(arena_printf(test_memory(), DATA_DIR "/npy/%s.npy", name));
}

static void numpys_files_are_described(void **state) {
    (void)state;
    mmt_error error;
    static const struct {
        const char *name;
        npy_array array;
        uint8_t last_byte;
    } cases[] = {
        {"f4", {'f', 4, false, false, 2, {2, 3}, 6, NULL}, 0x40},
        {"version-2", {'f', 4, false, false, 2, {2, 3}, 6, NULL}, 0x40},
        {"version-3", {'f', 4, false, false, 2, {2, 3}, 6, NULL}, 0x40},
        {"big-i2", {'i', 2, true, false, 2, {2, 3}, 6, NULL}, 5},
        {"fortran-i8", {'i', 8, false, true, 2, {2, 3}, 6, NULL}, 0},
        {"line-u1", {'u', 1, false, false, 1, {5}, 5, NULL}, 4},
        {"scalar", {'f', 8, false, false, 0, {0}, 1, NULL}, 0x40},
        {"empty", {'b', 1, false, false, 2, {0, 3}, 0, NULL}, '\n'},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const npy_array *expected = &cases[i].array;
        npy_array actual;
        assert_ok(npy_parse(fixture(cases[i].name), &actual, &error));
        assert_int_equal(actual.kind, expected->kind);
        assert_int_equal(actual.item_size, expected->item_size);
        assert_int_equal(actual.big_endian, expected->big_endian);
        assert_int_equal(actual.fortran_order, expected->fortran_order);
        assert_int_equal(actual.rank, expected->rank);
        assert_memory_equal(actual.shape, expected->shape, sizeof actual.shape);
        assert_int_equal(actual.count, expected->count);
        assert_int_equal((actual.data + actual.count * actual.item_size)[-1], cases[i].last_byte);
    }
}

static void other_arrays_are_refused(void **state) {
    (void)state;
    mmt_error error;
    npy_array array;
    assert_fails(npy_parse(fixture("strings"), &array, &error), MMT_ERROR_UNSUPPORTED, "'<U1'");
    assert_fails(npy_parse(fixture("objects"), &array, &error), MMT_ERROR_UNSUPPORTED, "'|O'");
    assert_fails(npy_parse(fixture("records"), &array, &error), MMT_ERROR_UNSUPPORTED, "records");
    assert_fails(npy_parse(fixture("rank-9"), &array, &error), MMT_ERROR_LIMIT, "9 dimensions");
    for (byte_span file = fixture("f4"); file.size--;)
        assert_fails(npy_parse(file, &array, &error), MMT_ERROR_FORMAT,
                     file.size < 6 ? "not a" : "cut short");
}

static mmt_status parse_header(int version, const char *header, mmt_error *error) {
    const char *file =
        arena_printf(test_memory(), "\x93NUMPY%c%c%c%c%sdata", version, 0, (int)strlen(header), 0, header);
    npy_array array;
    return npy_parse((byte_span){(const uint8_t *)file, 10 + strlen(header) + 4}, &array, error);
}

#define SHAPED(shape) "{'descr': '<i2', 'fortran_order': False, 'shape': " shape "}"

static void headers_are_checked(void **state) {
    (void)state;
    mmt_error error;
    assert_ok(parse_header(1, "{\"shape\":(1L,2L),\"fortran_order\":True,\"descr\":\"<i2\"}", &error));
    assert_fails(parse_header(4, SHAPED("(2,)"), &error), MMT_ERROR_UNSUPPORTED, "version 4");
    assert_fails(parse_header(1, SHAPED("(1,)"), &error), MMT_ERROR_FORMAT, "more than one array");
    assert_fails(parse_header(1, SHAPED("(9223372036854775810,)"), &error), MMT_ERROR_FORMAT, "cut short");
    assert_fails(parse_header(1, SHAPED("(-2,)"), &error), MMT_ERROR_FORMAT, "damaged");
    assert_fails(parse_header(1, "{'descr': '<i2', 'shape': (2,)}", &error), MMT_ERROR_FORMAT, "damaged");
    assert_fails(parse_header(1, "{'descr': '<i2", &error), MMT_ERROR_FORMAT, "damaged");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numpys_files_are_described),
        cmocka_unit_test(other_arrays_are_refused),
        cmocka_unit_test(headers_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
