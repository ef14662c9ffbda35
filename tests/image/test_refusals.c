/* Files that are cut short, damaged, too large or of another format. */
#include "image/decoders/orientation.h"
#include "image/picture.h"
#include "image/pictures.h"

#include <zlib.h>

static mmt_error error;

/* The copy ends where the file does, for AddressSanitizer. */
static mmt_status try_bytes(const uint8_t *data, size_t size) {
    arena memory = {0};
    const mmt_image image = mmt_image_bytes(memcpy(arena_alloc(&memory, size, 1), data, size), size);
    image_recipe recipe = stretch_to(2, 2);
    recipe.resize_height = recipe.resize_width = 9; /* the crop needs none of the last rows */
    pixels ready;
    const mmt_status status = image_prepare(&image, &recipe, NULL, &memory, &ready, &error);
    arena_free(&memory);
    return status;
}

static mmt_status try_file(byte_span file) {
    return try_bytes(file.data, file.size);
}

static size_t find(byte_span file, byte_span landmark) {
    size_t at = 0;
    while (!has_bytes_at(file, at, landmark))
        assert_true(++at < file.size);
    return at;
}

/* Returns the fixture with `bytes` written `offset` after the start of `landmark`. In a PNG, the chunk's CRC
 * is corrected. */
static byte_span changed(const char *name, byte_span landmark, size_t offset, byte_span bytes) {
    const byte_span file = picture_file(name);
    uint8_t *at = (uint8_t *)file.data + find(file, landmark);
    put_bytes(at + offset, bytes);
    if (strstr(name, ".png")) {
        const size_t size = 4 + read_big(at - 4, 4);
        const uint32_t checksum = __builtin_bswap32((uint32_t)crc32_z(0, at, size));
        memcpy(at + size, &checksum, sizeof checksum);
    }
    return file;
}

static void any_cut_is_an_error(void **state) {
    (void)state;
    const struct {
        const char *name;
        size_t spare; /* last bytes that hold nothing: a row's padding, or an end marker */
    } files[] = {{"420.jpg", 2},    {"progressive.jpg", 2}, {"exif-6.jpg", 2},   {"palette.png", 12},
                 {"lossy.webp", 0}, {"animated.webp", 0},   {"mode-rgb.bmp", 3}, {"os2.bmp", 2},
                 {"565.bmp", 2},    {"transparent.gif", 1}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        const byte_span file = picture_file(files[i].name);
        assert_ok(try_bytes(file.data, file.size - files[i].spare));
        for (size_t size = 0; size < file.size - files[i].spare; size++)
            assert_fails(try_bytes(file.data, size), MMT_ERROR_FORMAT, size < 12 ? "" : "cut short");
    }
    const byte_span animation = picture_file("animated.gif");
    assert_fails(try_bytes(animation.data, animation.size - 20), MMT_ERROR_FORMAT, "cut short");
}

static void a_download_that_was_filled_with_zeros_is_an_error(void **state) {
    (void)state;
    static const char *const names[] = {"420.jpg",   "progressive.jpg", "restarts.jpg", "mode-rgb.png",
                                        "plain.gif", "runs-8.bmp",      "lzw.tif",      "plain.heic"};
    for (size_t i = 0; i < COUNT_OF(names) - (HAS_LIBRARIES ? 0 : 2); i++) {
        const byte_span file = picture_file(names[i]);
        for (size_t end = file.size - size_min(file.size / 2, 260); end > 16; end -= 7) {
            memset((uint8_t *)file.data + end, 0, file.size - end);
            assert_int_not_equal(try_file(file), MMT_OK);
        }
    }
}

static void optional_formats_name_their_faults(void **state) {
    (void)state;
    static const char *const names[] = {"plain.heic", "plain.avif", "lzw.tif", "tiles.tif"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const byte_span file = picture_file(names[i]);
        if (!HAS_LIBRARIES && try_file(file) != MMT_OK)
            assert_non_null(strstr(error.message, "install the package"));
        else
            assert_fails(try_bytes(file.data, file.size - 200), MMT_ERROR_FORMAT, "cut short");
    }
    assert_fails(try_file(picture_file("12-bit.png")), MMT_ERROR_UNSUPPORTED, "rescale it");
    assert_fails(try_file(picture_file("floats.tif")), MMT_ERROR_UNSUPPORTED,
                 HAS_LIBRARIES ? "floating-point" : "TIFF");
}

static void any_flipped_bit_of_a_png_is_an_error(void **state) {
    (void)state;
    enum { END_CHUNK = 12 };
    const byte_span file = picture_file("mode-rgb.png");
    for (size_t i = 0; i < file.size - END_CHUNK; i++) {
        uint8_t *byte = (uint8_t *)file.data + i;
        *byte ^= (uint8_t)(1 << i % 8);
        assert_fails(try_file(file), MMT_ERROR_FORMAT, i == file.size / 2 ? "checksum" : "");
        *byte ^= (uint8_t)(1 << i % 8);
    }
}

static void damage_and_limits_are_named(void **state) {
    (void)state;
    const byte_span frame = BYTES("\xff\xc0"), scan = BYTES("\xff\xda"), header = BYTES("IHDR"),
                    bmp = BYTES("BM");
    const byte_span descriptor = BYTES(",\0\0\0\0");
    const struct {
        byte_span file;
        mmt_status status;
        const char *words;
    } cases[] = {
        {changed("420.jpg", scan, 60, BYTES("\xff\xd9")), MMT_ERROR_FORMAT, "premature end"},
        {changed("restarts.jpg", BYTES("\xff\xd0"), 1, BYTES("\xd3")), MMT_ERROR_FORMAT, "instead of RST0"},
        {changed("420.jpg", frame, 4, BYTES("\x0c")), MMT_ERROR_UNSUPPORTED, "precision 12"},
        {changed("420.jpg", frame, 5, BYTES("\xff\0\xff\0")), MMT_ERROR_LIMIT, "65280 wide"},
        {changed("420.jpg", frame, 5, BYTES("\xff\xff")), MMT_ERROR_LIMIT, "65500"},
        {changed("progressive.jpg", BYTES("\xff\xc2"), 5, BYTES("\x30\0\x30\0")), MMT_ERROR_FORMAT,
         "cut short"},
        {changed("palette.png", header, 4, BYTES("\x7f")), MMT_ERROR_LIMIT, "65535 a side"},
        {changed("palette.png", header, 4, BYTES("\0\0\x30\0\0\0\x30\0")), MMT_ERROR_FORMAT, "cut short"},
        {changed("16-bit-4.png", header, 4, BYTES("\0\0\x30\0\0\0\x30\0")), MMT_ERROR_LIMIT, "decodes to"},
        {changed("palette.png", header, 11, BYTES("\x40")), MMT_ERROR_FORMAT, "can't be decoded"},
        {picture_file("unknown-filter.png"), MMT_ERROR_FORMAT, "can't be decoded"},
        {changed("palette.png", header, 12, BYTES("\x10")), MMT_ERROR_FORMAT, "no valid header"},
        {changed("palette.png", header, 0, BYTES("CgBI")), MMT_ERROR_UNSUPPORTED, "CgBI"},
        {changed("palette.png", BYTES("IDAT"), 0, BYTES("iDAT")), MMT_ERROR_FORMAT, "cut short"},
        {changed("palette.png", BYTES("PLTE"), 0, BYTES("pLTE")), MMT_ERROR_FORMAT, "no palette"},
        {changed("plain.gif", descriptor, 7, BYTES("\x40")), MMT_ERROR_FORMAT, "cut short"},
        {changed("plain.gif", descriptor, 5, BYTES("\0\x30\0\x30")), MMT_ERROR_FORMAT, "cut short"},
        {changed("plain.gif", BYTES("GIF"), 6, BYTES("\xff\xff\xff\xff")), MMT_ERROR_LIMIT, "limit"},
        {changed("mode-p.bmp", bmp, 18, BYTES("\0\x30\0\0\0\x30")), MMT_ERROR_FORMAT, "cut short"},
        {changed("mode-p.bmp", bmp, 30, BYTES("\4")), MMT_ERROR_UNSUPPORTED, "compression 4"},
        {changed("mode-p.bmp", bmp, 28, BYTES("\x40")), MMT_ERROR_UNSUPPORTED, "64 bits"},
        {changed("mode-p.bmp", bmp, 14, BYTES("\x10")), MMT_ERROR_FORMAT, "header of 16"},
        {changed("555.bmp", bmp, 10, BYTES("\x10")), MMT_ERROR_FORMAT, "inside its header"},
        {changed("565.bmp", bmp, 54, BYTES("\xff")), MMT_ERROR_UNSUPPORTED, "mask 0xf8ff"},
        {changed("lossy.webp", BYTES("VP8 "), 11, BYTES("\0")), MMT_ERROR_FORMAT, "damaged WebP"},
        {changed("lossless.webp", BYTES("VP8L"), 9, BYTES("\xff")), MMT_ERROR_FORMAT, "can't be decoded"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_file(cases[i].file), cases[i].status, cases[i].words);
    assert_ok(picture_check_size(16320, 12240, &error)); /* a 200-megapixel phone's */
}

static void a_false_size_allocates_nothing(void **state) {
    (void)state;
    const byte_span files[] = {
        changed("progressive.jpg", BYTES("\xff\xc2"), 1,
                BYTES("\xca\0\x11\x08\x30\0\x30\0")), /* arithmetic */
        changed("mode-rgb.png", BYTES("IHDR"), 4, BYTES("\0\0\x20\0\0\0\x20\0")),
        changed("plain.gif", BYTES(",\0\0\0\0"), 5, BYTES("\0\x20\0\x20")),
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        arena scratch = {0};
        picture opened = {0};
        assert_fails(picture_open(files[i], &scratch, &opened, &error), MMT_ERROR_FORMAT, "cut short");
        assert_true(scratch.peak < 4096);
        picture_close(&opened);
        arena_free(&scratch);
    }
}

static void endless_scans_are_refused(void **state) {
    (void)state;
    enum { REPEATS = 101 };
    const byte_span file = picture_file("progressive.jpg");
    const size_t start = find(file, BYTES("\xff\xda"));
    const byte_span rest = {file.data + start, file.size - start};
    const byte_span first_scan = {rest.data, find(rest, BYTES("\xff\xc4"))};
    uint8_t *longer = ARENA_NEW(test_memory(), uint8_t, file.size + REPEATS * first_scan.size);
    uint8_t *end = put_bytes(longer, (byte_span){file.data, start});
    /* The first scan again, as a whole one: libjpeg warns only of refinements that come out of turn. */
    ((uint8_t *)first_scan.data)[1 + read_big(first_scan.data + 2, 2)] = 0;
    for (size_t i = 0; i < REPEATS; i++)
        end = put_bytes(end, first_scan);
    end = put_bytes(end, BYTES("\xff\xd9"));
    assert_fails(try_bytes(longer, (size_t)(end - longer)), MMT_ERROR_LIMIT, "100 scans");
}

static void other_formats_are_named(void **state) {
    (void)state;
    const struct {
        byte_span file;
        const char *name;
    } cases[] = {{BYTES("\0\0\0\30ftypcrx "), "camera RAW"},
                 {BYTES("II*\0\20\0\0\0CR\2\0"), "camera RAW"},
                 {BYTES("MM\0*\0\0\0\10\0\1\xc6\x12\0\1\0\0\0\4\1\4\0\0"), "camera RAW"}, /* DNG */
                 {BYTES("MM\0*\0\0\0\10\0\2\0\xfe\0\4\0\0\0\1\0\0\0\1\1\x4a\0\4\0\0\0\1\0\0\0\0"),
                  "camera RAW"}, /* a thumbnail first */

                 {BYTES("P6\n1 1\n255\nabc"), "PNM"},
                 {BYTES("<!DOCTYPE html>"), "HTML"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(try_file(cases[i].file), MMT_ERROR_UNSUPPORTED, cases[i].name);
    const mmt_image words = mmt_image_file(test_write_text("words.jpg", "MMA fighters, a caption"));
    pixels ready;
    assert_fails(prepare(words, stretch_to(2, 2), &ready, &error), MMT_ERROR_FORMAT,
                 "words.jpg: not a picture");
}

static void unreadable_exif_is_passed_over(void **state) {
    (void)state;
    const byte_span exif = BYTES("MM\0*\0\0\0\10\0\1\1\22\0\4\0\0\0\1\0\0\0\6"), none = {0};
    assert_int_equal(orientation_find(exif, none), 6);
    assert_int_equal(orientation_find(BYTES("MM\0*\0\0\0\10\0\1\1\22\0\1\0\0\0\1\6\0\0\0"), none),
                     6); /* a byte */
    assert_int_equal(orientation_find(BYTES("MM\0*\0\0\0\10\0\1\1\22\0\10\0\0\0\1\0\6\0\0"), none),
                     6); /* signed */
    for (size_t size = 0; size < exif.size; size++)
        assert_int_equal(orientation_find((byte_span){exif.data, size}, BYTES("tiff:Orientation>3")), 3);
    assert_int_equal(orientation_find(BYTES("II*\0\xff\xff\xff\xff"), BYTES("tiff:Orientation=\"")), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_cut_is_an_error),
        cmocka_unit_test(a_download_that_was_filled_with_zeros_is_an_error),
        cmocka_unit_test(optional_formats_name_their_faults),
        cmocka_unit_test(any_flipped_bit_of_a_png_is_an_error),
        cmocka_unit_test(damage_and_limits_are_named),
        cmocka_unit_test(a_false_size_allocates_nothing),
        cmocka_unit_test(endless_scans_are_refused),
        cmocka_unit_test(other_formats_are_named),
        cmocka_unit_test(unreadable_exif_is_passed_over),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
