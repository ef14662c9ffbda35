/* The sizes and offsets of a recipe's resize and crop, by torchvision's and transformers' rules. */
#pragma once

#include "image/recipe.h"

/* One axis of the upright picture. */
typedef struct extent {
    size_t source;    /* pixels before the resize */
    size_t resized;   /* and after it */
    ptrdiff_t offset; /* where the crop starts in those; negative where it is the larger, and pads */
    size_t cropped;
} extent;

typedef struct geometry {
    extent x, y;
} geometry;

geometry geometry_plan(const image_recipe *recipe, size_t width, size_t height);

/* The pixels of the crop that are not padding: how many, and how much padding comes before them. */
static inline size_t extent_kept(const extent *axis) {
    return size_min(axis->resized, axis->cropped);
}

static inline size_t extent_padding(const extent *axis) {
    return axis->offset < 0 ? (size_t)-axis->offset : 0;
}
