/* From a picture in any form to the floats that a model reads, exactly as Pillow would make them. */
#pragma once

#include "base/budget.h"
#include "image/recipe.h"

/* Checks `image`, which comes straight from the caller. Only the result is left in `memory`; ready floats are
 * not copied and allocate nothing. They must be height x width or, with FIT_KEEP_PROPORTIONS, at least
 * `patch_size` each way. Decoding draws on the `shared` budget, which may be NULL. Messages name the file if
 * there is one. */
mmt_status image_prepare(const mmt_image *image, const image_recipe *recipe, budget *shared, arena *memory,
                         pixels *ready, mmt_error *error);

/* What mmt_image_decode promises. */
mmt_status image_to_rgb(const mmt_image *image, const image_recipe *recipe, arena *memory, mmt_image *rgb,
                        mmt_error *error);
