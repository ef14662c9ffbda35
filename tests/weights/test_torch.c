/* test_checkpoint.c has the files that PyTorch writes; most of these it would not. */
#include "weights/archive.h"
#include "weights/opening.h"

#include <stdlib.h>

/* Pieces of pickles. In them, \xNN must not be followed by a hexadecimal digit. */
#define KEY(letter) "\x8C\x01" letter
#define VIEW(key, offset, shape, strides)                                                                    \
    "ctorch._utils\n_rebuild_tensor_v2\n((\x8C\x07storagectorch\nFloatStorage\n" KEY(                        \
        key) "tQ" offset "(" shape "t(" strides "t\x89NtR"
#define TENSOR VIEW("0", "K\x01", "K\x02", "K\x01")
#define BYTES(text)                                                                                          \
    { (const uint8_t *)(text), sizeof(text) - 1 }

static void long_views_are_gathered_across_pieces(void **state) {
    (void)state;
    mmt_error error;
    checkpoint file;
    assert_ok(checkpoint_open(WEIGHTS_DIR "/torch/long-views.pt", &file, &error));
    assert_int_equal(file.tensor_count, 2);
    for (size_t t = 0; t < file.tensor_count; t++) {
        float *values = ARENA_NEW(test_memory(), float, 300 * 251);
        assert_ok(tensor_read(&file.tensors[t], values, &error));
        for (int i = 0; i < 300; i++)
            for (int j = 0; j < 251; j++)
                assert_true(values[i * 251 + j] == (float)(5 + 2 * i + 3 * j));
    }
    checkpoint_close(&file);

    float values[4];
    assert_ok(checkpoint_open(WEIGHTS_DIR "/torch/nan.pt", &file, &error));
    assert_fails(tensor_read(file.tensors, values, &error), MMT_ERROR_FORMAT, "nan.pt: tensor nan holds NaN");
    checkpoint_close(&file);
}

static void pickles_are_checked(void **state) {
    (void)state;
    mmt_error error;
    static const struct {
        byte_span pickle;
        mmt_status status;
        const char *words;
    } cases[] = {
        {BYTES("}" KEY("w") TENSOR "s."), MMT_OK, ""},
        {BYTES("}" KEY("w") VIEW("0", "K\x3E", "K\x02", "K\x01") "s."), MMT_OK, ""},
        {BYTES("}" KEY("w") VIEW("0", "K\x3F", "K\x02", "K\x01") "s."), MMT_ERROR_FORMAT, "w reaches past"},
        {BYTES("}" KEY("w") VIEW("0", "K\x00", "K\x05", "\x8A\x08\0\0\0\0\0\0\0\x40") "s."), MMT_ERROR_FORMAT,
         "w reaches past"},
        {BYTES("}" KEY("w") VIEW("0", "K\x05", "K\x02", "J\xFF\xFF\xFF\xFF") "s."), MMT_ERROR_FORMAT,
         "no valid"},
        {BYTES("}" KEY("w") VIEW("0", "N", "K\x02", "K\x01") "s."), MMT_ERROR_FORMAT, "no valid"},
        {BYTES("}" KEY("w") VIEW("0", "K\x00", "K\x02", "") "s."), MMT_ERROR_FORMAT, "no valid"},
        {BYTES("}" KEY("w") VIEW("x", "K\x00", "K\x02", "K\x01") "s."), MMT_ERROR_FORMAT, "w are missing"},
        {BYTES("}(" KEY("w") TENSOR KEY("w") TENSOR "u."), MMT_ERROR_FORMAT, "two tensors are named w"},
        {BYTES(""), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("}"), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("t."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("N(0t."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("}(Nu."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("NNNs."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("h\x00."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("}r\xFF\xFF\xFF\xFF."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("X\xFF\xFF\xFF\x7F."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("ctorch\nno_line_end."), MMT_ERROR_FORMAT, "damaged pickle"},
        {BYTES("\xFF."), MMT_ERROR_UNSUPPORTED, "opcode 0xFF"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_bytes(archive_of(cases[i].pickle, test_memory()), &error), cases[i].status,
                     cases[i].words);
}

static void a_call_is_only_data(void **state) {
    (void)state;
    mmt_error error;
    const char *path = test_path("made by the pickle");
    const char *pickle = arena_printf(
        test_memory(), "}(" KEY("w") TENSOR KEY("x") "cos\nmkdir\n\x8C%c%s\x85Ru.", (int)strlen(path), path);
    assert_ok(try_bytes(archive_of(span_of(pickle), test_memory()), &error));
    assert_false(file_exists(path));
}

/* `levels` dicts round `core`, each of which holds the next under `keys` keys. */
static byte_span nested(const char *core, int levels, int keys) {
    char *text = arena_alloc(test_memory(), strlen(core) + 4 + (size_t)levels * (4 + 7 * (size_t)keys), 1);
    char *end = text + sprintf(text, "%s\x94", core);
    for (int level = 0; level < levels; level++) {
        end += sprintf(end, "}\x94(");
        for (int key = 0; key < keys; key++)
            end += sprintf(end, "K%cj%c%c%c%c", key, level & 255, level >> 8 & 255, level >> 16, 0);
        *end++ = 'u';
    }
    *end++ = '.';
    return archive_of((byte_span){(const uint8_t *)text, (size_t)(end - text)}, test_memory());
}

static void the_search_is_bounded(void **state) {
    (void)state;
    mmt_error error;
    assert_ok(try_bytes(nested(TENSOR, 32, 1), &error));
    assert_fails(try_bytes(nested(TENSOR, 33, 1), &error), MMT_ERROR_FORMAT, "no named tensors");
    assert_fails(try_bytes(nested(TENSOR, 70000, 1), &error), MMT_ERROR_FORMAT, "no named tensors");
    assert_fails(try_bytes(nested("}", 30, 10), &error), MMT_ERROR_LIMIT, "too often");
    assert_fails(try_bytes(nested(TENSOR, 3, 50), &error), MMT_ERROR_LIMIT, "limit of 100000 tensors");
}

static void no_changed_byte_does_harm(void **state) {
    (void)state;
    const byte_span original = test_read(WEIGHTS_DIR "/torch/plain.pt");
    uint8_t *bytes = memcpy(ARENA_NEW(test_memory(), uint8_t, original.size), original.data, original.size);
    size_t refused = 0;
    for (size_t at = 0; at < original.size; at++) {
        mmt_error error = {0};
        bytes[at] ^= (uint8_t)(1 + test_random() % 255);
        const mmt_status status = try_bytes((byte_span){bytes, original.size}, &error);
        assert_int_equal(status, error.status);
        assert_int_not_equal(status, MMT_ERROR_RESOURCES);
        refused += status != MMT_OK;
        bytes[at] = original.data[at];
    }
    assert_true(refused > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(long_views_are_gathered_across_pieces),
        cmocka_unit_test(pickles_are_checked),
        cmocka_unit_test(a_call_is_only_data),
        cmocka_unit_test(the_search_is_bounded),
        cmocka_unit_test(no_changed_byte_does_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
