/* Each tier of the resize's kernels that this machine runs. */
#include "base/cpu.h"
#include "image/pictures.h"
#include "image/raster.h"
#include "image/resize.h"

static const unsigned tiers[] = {0, CPU_AVX2, CPU_AVX512};

static const resample_kernels *tier(size_t index) {
    return resample_choose(tiers[index] & cpu_features());
}

static rgbx *random_pixels(size_t count) {
    rgbx *line = ARENA_NEW(test_memory(), rgbx, count);
    for (size_t i = 0; i < count; i++)
        line[i] = test_random();
    return line;
}

static void blend_is_a_rounded_clamped_sum(void **state) {
    (void)state;
    enum { LINES = 42, WIDTH = 10 * RESAMPLE_BLOCK, BEGIN = RESAMPLE_BLOCK, ONE = 1 << RESAMPLE_BITS };
    rgbx *lines[LINES], out[WIDTH];
    for (size_t i = 0; i < LINES; i++)
        lines[i] = random_pixels(WIDTH);
    for (size_t count = 1; count < LINES - 1; count++) {
        int32_t weights[LINES];
        int16_t low[LINES] = {0}, high[LINES] = {0};
        for (size_t i = 0; i < count; i++) { /* from -1/2 to 3/2, over the count */
            weights[i] = ((int32_t)(test_random() % (2 * ONE)) - ONE / 2) / (int32_t)count;
            high[i] = (int16_t)(weights[i] >> RESAMPLE_LOW_BITS);
            low[i] = (int16_t)(weights[i] - high[i] * (1 << RESAMPLE_LOW_BITS));
        }
        for (size_t t = 0; t < COUNT_OF(tiers); t++) {
            memset(out, 0, sizeof out);
            tier(t)->blend(&(resample_taps){1, count, low, high}, lines, BEGIN, WIDTH - 1, out);
            assert_int_equal(out[BEGIN - 1], 0);
            for (size_t at = (size_t)3 * BEGIN; at < (size_t)3 * (WIDTH - 1); at++) {
                int64_t sum = ONE / 2;
                for (size_t i = 0; i < count; i++)
                    sum += (int64_t)weights[i] * rgbx_channel(lines[1 + i][at / 3], at % 3);
                assert_int_equal(rgbx_channel(out[at / 3], at % 3),
                                 sum < 0 ? 0 : size_min((size_t)sum / ONE, 255));
            }
        }
    }
}

static rgbx_view resize_on(const resample_kernels *kernels, const raster *stored, unsigned orientation,
                           const image_recipe *recipe, arena *scratch) {
    mmt_error error;
    picture source = {.orientation = orientation};
    assert_ok(raster_open(stored, scratch, &source, &error));
    const bool turned = picture_is_turned(&source);
    const geometry plan = geometry_plan(recipe, turned ? stored->height : stored->width,
                                        turned ? stored->width : stored->height);
    rgbx_view result;
    assert_ok(resize_picture(&source, &(resize_job){plan, recipe->filter, false, kernels}, scratch, &result,
                             &error));
    return result;
}

static void tiers_agree_on_whole_pictures(void **state) {
    (void)state;
    enum { SIDE = 150 };
    raster stored = {.top_row = (const uint8_t *)random_pixels((size_t)SIDE * SIDE),
                     .stride = (ptrdiff_t)4 * SIDE,
                     .bits = 32};
    for (unsigned round = 0; round < 64; round++) {
        stored.width = 1 + test_random() % SIDE;
        stored.height = 1 + test_random() % SIDE;
        const size_t height = 1 + test_random() % 70, width = 1 + test_random() % 70;
        image_recipe recipe = stretch_to(height, width);
        recipe.resize_width += round % 3 * 25;
        recipe.filter = round / 8 % 2 ? FILTER_BICUBIC : FILTER_BILINEAR;
        arena scratch = {0};
        const rgbx_view plain = resize_on(tier(0), &stored, 1 + round % 8, &recipe, &scratch);
        for (size_t t = 1; t < COUNT_OF(tiers); t++) {
            const rgbx_view tuned = resize_on(tier(t), &stored, 1 + round % 8, &recipe, &scratch);
            for (size_t i = 0; i < width * height; i++)
                assert_int_equal(rgbx_at(&tuned, i % width, i / width) << 8,
                                 rgbx_at(&plain, i % width, i / width) << 8);
        }
        arena_free(&scratch);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(blend_is_a_rounded_clamped_sum),
        cmocka_unit_test(tiers_agree_on_whole_pictures),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
