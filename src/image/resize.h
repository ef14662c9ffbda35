/* Pillow's exif_transpose, convert, resize and crop in one sweep, holding only a few rows of the picture. */
#pragma once

#include "image/geometry.h"
#include "image/picture.h"

typedef struct resize_job {
    geometry plan;
    image_filter filter;
    bool grey; /* resize the luma, which the result has as its red */
    const resample_kernels *kernels;
} resize_job;

/* The upright pixel (x, y) is corner[x * x_step + y * y_step]. */
typedef struct rgbx_view {
    const rgbx *corner;
    ptrdiff_t x_step, y_step;
    size_t width, height;
} rgbx_view;

static inline rgbx rgbx_at(const rgbx_view *view, size_t x, size_t y) {
    return view->corner[(ptrdiff_t)x * view->x_step + (ptrdiff_t)y * view->y_step];
}

/* Whether the stored rows are the upright picture's columns. */
static inline bool picture_is_turned(const picture *source) {
    return source->orientation >= 5;
}

/* Reads `source` to its end. The result, which lies in `scratch`, is the crop without its padding. */
mmt_status resize_picture(const picture *source, const resize_job *job, arena *scratch, rgbx_view *result,
                          mmt_error *error);
