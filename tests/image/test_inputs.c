/* Pixels and floats from the caller, .npy files, and where the crop lies. */
#include "image/pictures.h"

#include <math.h>

static mmt_error error;
static pixels ready;

static void pixels_have_a_stride_and_lose_their_alpha(void **state) {
    (void)state;
    const uint8_t bytes[] = {1, 2, 3, 4, 5, 6, 7, 8, 0, 11, 12, 13, 14, 15, 16, 17, 18};
    const float expected[4][12] = {{1, 2, 11, 12, 1, 2, 11, 12, 1, 2, 11, 12},
                                   {1, 3, 11, 13, 1, 3, 11, 13, 1, 3, 11, 13},
                                   {1, 4, 11, 14, 2, 5, 12, 15, 3, 6, 13, 16},
                                   {1, 5, 11, 15, 2, 6, 12, 16, 3, 7, 13, 17}};
    for (size_t channels = 1; channels <= 4; channels++) {
        assert_ok(prepare(mmt_image_pixels(bytes, 2, 2, channels, 9), stretch_to(2, 2), &ready, &error));
        assert_memory_equal(ready.values, expected[channels - 1], sizeof expected[0]);
    }
}

static void wrong_arguments_are_refused(void **state) {
    (void)state;
    const uint8_t bytes[16] = {0};
    const struct {
        mmt_image image;
        mmt_status status;
        const char *words;
    } cases[] = {
        {{0}, MMT_ERROR_ARGUMENT, "no picture"},
        {mmt_image_file(NULL), MMT_ERROR_ARGUMENT, "NULL"},
        {mmt_image_bytes(NULL, 9), MMT_ERROR_ARGUMENT, "NULL"},
        {mmt_image_bytes(NULL, 0), MMT_ERROR_FORMAT, "empty"},
        {mmt_image_bytes(bytes, (size_t)1 << 31), MMT_ERROR_LIMIT, "limit"},
        {mmt_image_floats(NULL, 3, 2, 2), MMT_ERROR_ARGUMENT, "NULL"},
        {mmt_image_pixels(bytes, 2, 2, 5, 10), MMT_ERROR_ARGUMENT, "not 5"},
        {mmt_image_pixels(bytes, 2, 2, 3, 5), MMT_ERROR_ARGUMENT, "stride of 5"},
        {mmt_image_pixels(bytes, 2, 2, 3, (size_t)-6), MMT_ERROR_ARGUMENT, "stride"},
        {mmt_image_pixels(bytes, 0, 2, 3, 6), MMT_ERROR_INPUT, "empty"},
        {mmt_image_pixels(bytes, SIZE_MAX, 2, 3, 6), MMT_ERROR_LIMIT, "65535"},
        {mmt_image_file(test_path("absent.png")), MMT_ERROR_FILE, "absent.png: "},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_fails(prepare(cases[i].image, stretch_to(2, 2), &ready, &error), cases[i].status,
                     cases[i].words);

    image_recipe recipe = stretch_to(2, 2);
    recipe.std[2] = 1e-60;
    assert_fails(prepare(mmt_image_pixels(bytes, 2, 2, 1, 2), recipe, &ready, &error), MMT_ERROR_SETTING,
                 "not finite");
}

static void floats_are_checked_and_not_copied(void **state) {
    (void)state;
    enum { COUNT = 3 * 5 * 7 };
    float *values = test_random_floats(COUNT, 1e38F);
    const mmt_image image = mmt_image_floats(values, 3, 5, 7);
    image_recipe recipe = stretch_to(5, 7);
    arena memory = {0};
    assert_ok(image_prepare(&image, &recipe, NULL, &memory, &ready, &error));
    assert_ptr_equal(ready.values, values);
    assert_null(memory.chunks);
    assert_fails(prepare(image, stretch_to(7, 5), &ready, &error), MMT_ERROR_INPUT,
                 "3x5x7, but the model takes 3x7x5");

    recipe = (image_recipe){.channels = 3, .fit = FIT_KEEP_PROPORTIONS, .patch_size = 5};
    assert_ok(prepare(image, recipe, &ready, &error));
    recipe.patch_size = 6;
    assert_fails(prepare(image, recipe, &ready, &error), MMT_ERROR_INPUT, "at least 3x6x6");

    for (size_t i = 0; i < COUNT; i++) {
        values[i] = i % 2 ? NAN : -INFINITY;
        assert_fails(prepare(image, stretch_to(5, 7), &ready, &error), MMT_ERROR_INPUT,
                     i % 2 ? "NaN" : "infinite");
        values[i] = 0;
    }
}

static mmt_status prepare_npy(const char *name) {
    return prepare(mmt_image_file(picture_path(name)), stretch_to(2, 4), &ready, &error);
}

static void npy_files_are_ready_pixels(void **state) {
    (void)state;
    const char *names[] = {"ready.npy", "batch-of-1.npy", "fortran.npy"};
    for (size_t n = 0; n < COUNT_OF(names); n++) {
        assert_ok(prepare_npy(names[n]));
        for (size_t i = 0; i < 24; i++)
            assert_true(ready.values[i] == (float)i);
    }
    assert_fails(prepare_npy("float64.npy"), MMT_ERROR_INPUT, "float64.npy: ready pixels must be float32");
    assert_fails(prepare_npy("batch-of-2.npy"), MMT_ERROR_INPUT, "batch of 2");
    assert_fails(prepare_npy("plane.npy"), MMT_ERROR_INPUT, "2 dimensions");
    assert_fails(prepare_npy("channels-last.npy"), MMT_ERROR_INPUT, "2x4x3");
    assert_fails(prepare_npy("nan.npy"), MMT_ERROR_INPUT, "[1, 1, 1] is NaN");
}

static void floats_map_back_to_bytes(void **state) {
    (void)state;
    const image_recipe recipe = {
        .channels = 1, .height = 1, .width = 3, .rescale = 1.0 / 255, .mean = {0.5}, .std = {0.5}};
    const mmt_image image = mmt_image_floats((float[]){-7, -0.6F, 7}, 1, 1, 3);
    mmt_image rgb;
    assert_ok(image_to_rgb(&image, &recipe, test_memory(), &rgb, &error));
    assert_memory_equal(rgb.data, ((uint8_t[]){0, 0, 0, 51, 51, 51, 255, 255, 255}), 9);
}

/* Resized whole, the first would be 256 x 15 million. */
static void a_thin_picture_costs_only_its_crop(void **state) {
    (void)state;
    enum { LENGTH = 60000 };
    const mmt_image thin =
        mmt_image_pixels(memset(ARENA_NEW(test_memory(), uint8_t, LENGTH), 9, LENGTH), 1, LENGTH, 1, 1);
    image_recipe recipe = stretch_to(224, 224);
    recipe.fit = FIT_SHORT_SIDE;
    recipe.short_side = 256;
    assert_ok(prepare(thin, recipe, &ready, &error));
    for (size_t i = 0; i < (size_t)3 * 224 * 224; i++)
        assert_true(ready.values[i] == 9);
    assert_true(ready.window[0] == 0.0625F && ready.window[2] == 0.9375F);
    assert_true(ready.window[1] < 0.5F && ready.window[3] > 0.5F &&
                ready.window[3] - ready.window[1] < 1e-4F);

    recipe.fit = FIT_KEEP_PROPORTIONS;
    recipe.short_side = 384;
    recipe.divisor = recipe.patch_size = 32;
    assert_ok(prepare(thin, recipe, &ready, &error));
    assert_int_equal(ready.height, 608);
    assert_int_equal(ready.width, 32);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pixels_have_a_stride_and_lose_their_alpha),
        cmocka_unit_test(wrong_arguments_are_refused),
        cmocka_unit_test(floats_are_checked_and_not_copied),
        cmocka_unit_test(npy_files_are_ready_pixels),
        cmocka_unit_test(floats_map_back_to_bytes),
        cmocka_unit_test(a_thin_picture_costs_only_its_crop),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
