/* Checks every form of image against checksums of Pillow's bytes, and of the floats that torchvision and
 * transformers make of them. */
#include "image/pictures.h"

#include <jansson.h>
#include <stdlib.h>
#include <zlib.h>

static size_t number_at(const json_t *array, size_t index) {
    return (size_t)json_integer_value(json_array_get(array, index));
}

static mmt_image image_of(const json_t *row) {
    return mmt_image_file(picture_path(json_string_value(json_object_get(row, "file"))));
}

static void check_row(const json_t *row, const void *values, size_t item_size, const size_t shape[3]) {
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(shape[i], number_at(json_object_get(row, "shape"), i));
    const uLong checksum = crc32_z(0, values, shape[0] * shape[1] * shape[2] * item_size);
    if ((json_int_t)checksum != json_integer_value(json_object_get(row, "crc32")))
        fail_msg("other values than in %s", json_dumps(row, 0));
}

static void for_each_row(const char *name, void (*check)(const json_t *row)) {
    json_t *rows = json_load_file(picture_path(name), 0, NULL);
    assert_true(json_array_size(rows) > 0);
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (HAS_LIBRARIES || !strstr(image_of(json_array_get(rows, i)).data, ".tif"))
            check(json_array_get(rows, i));
    json_decref(rows);
}

static void check_rgb(const json_t *row) {
    const image_recipe recipe = stretch_to(1, 1);
    const mmt_image image = image_of(row);
    mmt_image rgb;
    mmt_error error;
    arena memory = {0};
    assert_ok(image_to_rgb(&image, &recipe, &memory, &rgb, &error));
    check_row(row, rgb.data, 1, (size_t[]){rgb.height, rgb.width, rgb.channels});
    arena_free(&memory);
}

static void check_floats(const json_t *row) {
    const json_t *fields = json_object_get(row, "recipe");
    const image_recipe recipe = {
        .channels = number_at(fields, 0),
        .height = number_at(fields, 1),
        .width = number_at(fields, 2),
        .fit = (image_fit)number_at(fields, 3),
        .resize_height = number_at(fields, 4),
        .resize_width = number_at(fields, 5),
        .short_side = number_at(fields, 6),
        .divisor = number_at(fields, 7),
        .patch_size = number_at(fields, 8),
        .filter = (image_filter)number_at(fields, 9),
        .rounding = (crop_rounding)number_at(fields, 10),
        .exif = number_at(fields, 11),
        .rescale = 1.0 / 255,
        .mean = {0.485, 0.456, 0.406},
        .std = {0.229, 0.224, 0.225},
    };
    pixels ready;
    mmt_error error;
    arena memory = {0};
    const mmt_image image = image_of(row);
    assert_ok(image_prepare(&image, &recipe, NULL, &memory, &ready, &error));
    check_row(row, ready.values, sizeof(float), (size_t[]){ready.channels, ready.height, ready.width});
    arena_free(&memory);
}

static void upright_bytes_are_pillows(void **state) {
    (void)state;
    for_each_row("rgb.json", check_rgb);
}

static void floats_are_the_originals(void **state) {
    (void)state;
    for_each_row("floats.json", check_floats);
}

static mmt_image decoded(const char *name, backdrop background) {
    image_recipe recipe = stretch_to(1, 1);
    recipe.background = background;
    mmt_image rgb = mmt_image_file(picture_path(name));
    mmt_error error;
    assert_ok(image_to_rgb(&(mmt_image){rgb.kind, .data = rgb.data}, &recipe, test_memory(), &rgb, &error));
    return rgb;
}

static void check_background(const json_t *row) {
    const json_t *colour = json_object_get(row, "background");
    const backdrop background = {
        json_is_null(colour) ? BACKDROP_NONE : BACKDROP_COLOUR,
        {(uint8_t)number_at(colour, 0), (uint8_t)number_at(colour, 1), (uint8_t)number_at(colour, 2)}};
    const mmt_image rgb = decoded(json_string_value(json_object_get(row, "file")), background);
    check_row(row, rgb.data, 1, (size_t[]){rgb.height, rgb.width, rgb.channels});
}

static void backgrounds_are_pillows(void **state) {
    (void)state;
    for_each_row("backgrounds.json", check_background);
}

/* Pillow has other decoders, which spread chroma otherwise. NAME.png is the picture that it reads. */
static void heic_and_avif_are_near_pillows(void **state) {
    (void)state;
    static const char *const names[] = {"plain.heic", "turned.heic", "exif-only.heic",
                                        "deep.heic",  "second.heic", "ink.heic",
                                        "plain.avif", "turned.avif", "ink.avif"};
    if (!HAS_LIBRARIES)
        skip();
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const mmt_image ours = decoded(names[i], (backdrop){0}),
                        theirs = decoded(arena_printf(test_memory(), "%s.png", names[i]), (backdrop){0});
        assert_int_equal(ours.width, theirs.width);
        assert_int_equal(ours.height, theirs.height);
        double sum = 0;
        for (size_t at = 0; at < ours.stride * ours.height; at++)
            sum += abs(((const uint8_t *)ours.data)[at] - ((const uint8_t *)theirs.data)[at]);
        assert_below(sum / (double)(ours.stride * ours.height), 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(upright_bytes_are_pillows),
        cmocka_unit_test(backgrounds_are_pillows),
        cmocka_unit_test(heic_and_avif_are_near_pillows),
        cmocka_unit_test(floats_are_the_originals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
