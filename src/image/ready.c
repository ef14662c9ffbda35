#include "image/ready.h"

#include "base/npy.h"
#include "base/number.h"
#include "image/picture.h"

#include <math.h>

static mmt_status check_shape(const pixels *given, const image_recipe *recipe, mmt_error *error) {
    TRY(check_patches(recipe, given->height, given->width, error));
    const bool any_size = recipe->fit == FIT_KEEP_PROPORTIONS;
    const size_t height = any_size ? recipe->patch_size : recipe->height;
    const size_t width = any_size ? recipe->patch_size : recipe->width;
    const bool fits = any_size ? given->height >= height && given->width >= width
                               : given->height == height && given->width == width;
    if (!fits || given->channels != recipe->channels)
        return FAIL(
            error, MMT_ERROR_INPUT,
            "ready pixels are %zux%zux%zu, but the model takes %s%zux%zux%zu (channels, height, width)",
            given->channels, given->height, given->width, any_size ? "at least " : "", recipe->channels,
            height, width);
    return picture_check_size(given->width, given->height, error);
}

static mmt_status check_values(const pixels *given, mmt_error *error) {
    const size_t plane = given->height * given->width;
    if (!plane || all_finite(given->values, given->channels * plane))
        return MMT_OK;
    size_t at = 0;
    while (all_finite(given->values + at, 1))
        at++;
    return FAIL(error, MMT_ERROR_INPUT, "ready pixel [%zu, %zu, %zu] is %s; all must be finite", at / plane,
                at % plane / given->width, at % given->width, isnan(given->values[at]) ? "NaN" : "infinite");
}

mmt_status ready_from_floats(const mmt_image *image, const image_recipe *recipe, pixels *ready,
                             mmt_error *error) {
    *ready = (pixels){image->data, image->channels, image->height, image->width, {0, 0, 1, 1}};
    TRY(check_shape(ready, recipe, error));
    return check_values(ready, error);
}

/* In Fortran's order the first index changes fastest. */
static void copy_from_fortran(const uint8_t *items, const pixels *shape, float *values) {
    for (size_t x = 0; x < shape->width; x++)
        for (size_t y = 0; y < shape->height; y++)
            for (size_t c = 0; c < shape->channels; c++, items += sizeof *values)
                memcpy(&values[(c * shape->height + y) * shape->width + x], items, sizeof *values);
}

mmt_status ready_from_npy(byte_span file, const image_recipe *recipe, arena *memory, pixels *ready,
                          mmt_error *error) {
    npy_array array;
    TRY(npy_parse(file, &array, error));
    if (array.kind != 'f' || array.item_size != sizeof(float) || array.big_endian)
        return FAIL(error, MMT_ERROR_INPUT, "ready pixels must be float32, but the array's dtype is %s%c%zu",
                    array.big_endian ? ">" : "", array.kind, array.item_size);
    if (array.rank == 4 && array.shape[0] != 1)
        return FAIL(error, MMT_ERROR_INPUT, "the array is a batch of %zu pictures; give one", array.shape[0]);
    if (array.rank != 3 && array.rank != 4)
        return FAIL(error, MMT_ERROR_INPUT,
                    "ready pixels have the shape (C, H, W) or (1, C, H, W), but the array has %zu dimensions",
                    array.rank);
    const size_t *shape = array.shape + array.rank - 3;
    *ready = (pixels){NULL, shape[0], shape[1], shape[2], {0, 0, 1, 1}};
    TRY(check_shape(ready, recipe, error));

    float *values = ARENA_NEW(memory, float, array.count);
    if (!values)
        return FAIL_MEMORY(error);
    if (array.fortran_order)
        copy_from_fortran(array.data, ready, values);
    else
        memcpy(values, array.data, array.count * sizeof *values);
    ready->values = values;
    return check_values(ready, error);
}
