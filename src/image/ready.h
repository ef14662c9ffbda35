/* Pixels that the caller has prepared, which are only checked. */
#pragma once

#include "base/file.h"
#include "image/recipe.h"

/* `ready` points at the caller's floats. */
mmt_status ready_from_floats(const mmt_image *image, const image_recipe *recipe, pixels *ready,
                             mmt_error *error);

/* `ready` points at a copy in `memory`. */
mmt_status ready_from_npy(byte_span file, const image_recipe *recipe, arena *memory, pixels *ready,
                          mmt_error *error);
