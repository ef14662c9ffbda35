#include "weights/opening.h"

#include <math.h>

static mmt_status read_line(const char *dtype, const void *stored, size_t count, size_t width, float *values,
                            mmt_error *error) {
    const char *header =
        arena_printf(test_memory(), "{'w': {'dtype':'%s','shape':[%zu],'data_offsets':[0,%zu]}}", dtype,
                     count, count * width);
    checkpoint file;
    mmt_status status =
        checkpoint_open_memory(safetensors_of(quoted(header), stored, count * width), &file, error);
    if (status == MMT_OK)
        status = tensor_read(&file.tensors[0], values, error);
    checkpoint_close(&file);
    return status;
}

/* By the definition of a binary format of 16 bits. */
static void check_all_finite_values(const char *dtype, int fraction_bits) {
    mmt_error error;
    const int top_exponent = 0x7FFF >> fraction_bits, bias = top_exponent / 2, one = 1 << fraction_bits;
    uint16_t *stored = ARENA_NEW(test_memory(), uint16_t, 1 << 16);
    float *expected = ARENA_NEW(test_memory(), float, 1 << 16),
          *actual = ARENA_NEW(test_memory(), float, 1 << 16);
    size_t count = 0;
    for (int bits = 0; bits < 1 << 16; bits++) {
        const int exponent = (bits & 0x7FFF) / one, fraction = bits % one;
        if (exponent == top_exponent)
            continue;
        const double size = ldexp(exponent ? one + fraction : 2 * fraction, exponent - bias - fraction_bits);
        stored[count] = (uint16_t)bits;
        expected[count++] = (float)(bits >> 15 ? -size : size);
    }
    assert_ok(read_line(dtype, stored, count, 2, actual, &error));
    assert_memory_equal(actual, expected, count * sizeof *actual);
}

static void every_half_is_widened_exactly(void **state) {
    (void)state;
    check_all_finite_values("F16", 10);
    check_all_finite_values("BF16", 7);
}

static void a_value_that_is_not_finite_names_its_tensor(void **state) {
    (void)state;
    enum { COUNT = 70003 };
    mmt_error error;
    static const struct {
        const char *dtype;
        size_t width;
        uint64_t bits[3];
    } types[] = {
        {"F16", 2, {0x7C00, 0xFC00, 0x7E01}},
        {"BF16", 2, {0x7F80, 0xFF80, 0xFFFF}},
        {"F32", 4, {0x7F800000, 0xFF800000, 0x7FC00000}},
        {"F64", 8, {0x7FF0000000000000, 0xFFF8000000000000, 0x47F0000000000000 /* 2^128 */}},
    };
    const size_t places[] = {0, 40001, COUNT - 1};
    float *values = ARENA_NEW(test_memory(), float, COUNT);
    for (size_t t = 0; t < COUNT_OF(types); t++) {
        for (size_t i = 0; i < COUNT_OF(places); i++) {
            uint8_t *stored = arena_zeroed(test_memory(), COUNT, types[t].width);
            memcpy(stored + places[i] * types[t].width, &types[t].bits[i], types[t].width);
            assert_fails(read_line(types[t].dtype, stored, COUNT, types[t].width, values, &error),
                         MMT_ERROR_FORMAT, "tensor w holds NaN or infinity");
        }
    }
}

static void long_tensors_arrive_whole(void **state) {
    (void)state;
    enum { COUNT = 140001 };
    mmt_error error;
    float *expected = test_random_floats(COUNT, 3e38f), *actual = ARENA_NEW(test_memory(), float, COUNT);
    assert_ok(read_line("F32", expected, COUNT, 4, actual, &error));
    assert_memory_equal(actual, expected, COUNT * sizeof *actual);
    double *doubles = ARENA_NEW(test_memory(), double, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        doubles[i] = expected[i] = -expected[i];
    assert_ok(read_line("F64", doubles, COUNT, 8, actual, &error));
    assert_memory_equal(actual, expected, COUNT * sizeof *actual);
}

#define ENTRY(dtype, shape, offsets) "{'dtype':'" dtype "','shape':[" shape "],'data_offsets':[" offsets "]}"
#define FIRST "'a':" ENTRY("F32", "1", "0,4")

static void headers_are_checked(void **state) {
    (void)state;
    mmt_error error;
    static const struct {
        const char *header;
        size_t size;
        mmt_status status;
        const char *words;
    } cases[] = {
        {"{'b':" ENTRY("F4", "2,2", "4,6") ",'c':" ENTRY("U8", "0", "4,4") "," FIRST "}   ", 6, MMT_OK, ""},
        {"{'__metadata__':null," FIRST "}", 4, MMT_OK, ""},
        {"{'__metadata__':{'heads':4}," FIRST "}", 4, MMT_ERROR_FORMAT, "heads is not a string"},
        {"{}", 0, MMT_ERROR_FORMAT, "no named tensors"},
        {"{" FIRST, 4, MMT_ERROR_FORMAT, "safetensors header: bad JSON"},
        {"{" FIRST "," FIRST "}", 4, MMT_ERROR_FORMAT, "duplicate"},
        {"{" FIRST "}", 5, MMT_ERROR_FORMAT, "1 bytes follow"},
        {"{" FIRST "}", 3, MMT_ERROR_FORMAT, "cut short"},
        {"{" FIRST ",'b':" ENTRY("F32", "1", "2,6") "}", 6, MMT_ERROR_FORMAT, "b overlaps"},
        {"{" FIRST ",'b':" ENTRY("F32", "1", "8,12") "}", 12, MMT_ERROR_FORMAT, "b follows a gap"},
        {"{'a':3}", 0, MMT_ERROR_FORMAT, "no valid"},
        {"{'a':" ENTRY("F32", "-1", "0,4") "}", 4, MMT_ERROR_FORMAT, "no valid"},
        {"{'a':" ENTRY("F32", "1.0", "0,4") "}", 4, MMT_ERROR_FORMAT, "no valid"},
        {"{'a':" ENTRY("F32", "1", "4,0") "}", 4, MMT_ERROR_FORMAT, "no valid"},
        {"{'a':" ENTRY("F32", "2", "0,4") "}", 4, MMT_ERROR_FORMAT, "not what its shape needs"},
        {"{'a':" ENTRY("F32", "4294967296,4294967296", "0,0") "}", 0, MMT_ERROR_FORMAT, "its shape needs"},
        {"{'a':" ENTRY("F32", "0,4294967296", "0,0") "}", 0, MMT_ERROR_LIMIT, "claim more"},
        {"{'a':" ENTRY("F32", "1,1,1,1,1,1,1,1,1", "0,4") "}", 4, MMT_ERROR_LIMIT, "9 dimensions"},
        {"{'a':" ENTRY("Q4", "1", "0,4") "}", 4, MMT_ERROR_UNSUPPORTED, "unknown type Q4"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_bytes(safetensors_of(quoted(cases[i].header), NULL, cases[i].size), &error),
                     cases[i].status, cases[i].words);
    const uint8_t huge_header[] = {0, 0, 0, 0x40, 0, 0, 0, 0, '{', '}'};
    assert_fails(try_bytes((byte_span){huge_header, sizeof huge_header}, &error), MMT_ERROR_LIMIT, "header");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_half_is_widened_exactly),
        cmocka_unit_test(a_value_that_is_not_finite_names_its_tensor),
        cmocka_unit_test(long_tensors_arrive_whole),
        cmocka_unit_test(headers_are_checked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
