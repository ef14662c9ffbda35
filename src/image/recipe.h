/* How a model wants its pictures prepared, and the result. */
#pragma once

#include "base/memory.h"
#include "image/backdrop.h"

typedef enum image_fit {
    FIT_STRETCH,         /* resize to resize_height x resize_width, then crop the centre to height x width */
    FIT_SHORT_SIDE,      /* resize the short side to `short_side`, then crop the centre to height x width */
    FIT_KEEP_PROPORTIONS /* `short_side`, with a cap on the long side, in multiples of `divisor` */
} image_fit;

typedef enum image_filter { FILTER_BILINEAR, FILTER_BICUBIC } image_filter;
typedef enum crop_rounding { CROP_ROUND_EVEN, CROP_ROUND_FLOOR } crop_rounding;

typedef struct image_recipe {
    size_t channels; /* 1 or 3 */
    size_t height, width;
    image_fit fit;
    size_t resize_height, resize_width, short_side;
    size_t divisor, patch_size; /* with FIT_KEEP_PROPORTIONS, no side ends below a patch */
    image_filter filter;
    crop_rounding rounding;
    double rescale, mean[3], std[3]; /* value = (byte * rescale - mean) / std */
    bool exif;
    backdrop background;
    size_t max_patches; /* 0 for no limit */
} image_recipe;

typedef struct pixels {
    const float *values; /* [channels, height, width], all finite */
    size_t channels, height, width;
    float window[4]; /* as in mmt_layout */
} pixels;

static inline mmt_status check_patches(const image_recipe *recipe, size_t height, size_t width,
                                       mmt_error *error) {
    const size_t patches =
        recipe->max_patches ? size_mul(height / recipe->patch_size, width / recipe->patch_size) : 0;
    if (patches > recipe->max_patches)
        return FAIL(error, MMT_ERROR_LIMIT, "%zu patches are more than the limit of %zu tokens", patches,
                    recipe->max_patches);
    return MMT_OK;
}
