/* Every form of picture, against checksums of Pillow's bytes and of torchvision's and transformers' floats.
 */
#include "image/pictures.h"

#include <jansson.h>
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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(upright_bytes_are_pillows),
        cmocka_unit_test(floats_are_the_originals),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
