#include "image/geometry.h"

#include <math.h>

static size_t whole_patches(const image_recipe *recipe, double side) {
    const size_t divisor = size_max(recipe->divisor, 1);
    return size_max((size_t)floor(side + 0.5) / divisor * divisor, size_max(recipe->patch_size, 1));
}

/* The steps are in the order of transformers' floating-point operations. */
static void keep_proportions(const image_recipe *recipe, extent *shorter, extent *longer) {
    double short_side = (double)recipe->short_side;
    double long_side = short_side / (double)shorter->source * (double)longer->source;
    const double cap = floor(1333.0 / 800.0 * short_side);
    if (long_side > cap) {
        const double scale = cap / long_side;
        short_side *= scale;
        long_side *= scale;
    }
    shorter->cropped = shorter->resized = whole_patches(recipe, short_side);
    longer->cropped = longer->resized = whole_patches(recipe, long_side);
}

static void centre_crop(extent *axis, crop_rounding rounding) {
    const ptrdiff_t spare = (ptrdiff_t)axis->resized - (ptrdiff_t)axis->cropped;
    axis->offset = spare / 2;
    if (rounding == CROP_ROUND_FLOOR && spare < 0)
        axis->offset = (spare - 1) / 2;
    else if (rounding == CROP_ROUND_EVEN && spare > 0 && spare % 4 == 3)
        axis->offset++;
}

geometry geometry_plan(const image_recipe *recipe, size_t width, size_t height) {
    geometry plan = {{width, recipe->resize_width, 0, recipe->width},
                     {height, recipe->resize_height, 0, recipe->height}};
    extent *shorter = height < width ? &plan.y : &plan.x, *longer = height < width ? &plan.x : &plan.y;
    if (recipe->fit == FIT_KEEP_PROPORTIONS) {
        keep_proportions(recipe, shorter, longer);
    } else if (recipe->fit == FIT_SHORT_SIDE) {
        shorter->resized = recipe->short_side;
        longer->resized = recipe->short_side * longer->source / shorter->source;
    }
    centre_crop(&plan.x, recipe->rounding);
    centre_crop(&plan.y, recipe->rounding);
    return plan;
}
