/* Laying pixels that have alpha over a colour. */
#pragma once

#include "image/picture.h"

/* What has been seen of a picture so far. Start it with its first pixel. */
typedef struct alpha_survey {
    rgbx first;
    bool colour_varies, alpha_varies;
} alpha_survey;

void alpha_survey_row(alpha_survey *survey, const rgbx *row, size_t width);

/* For a drawing whose shape is all in its alpha: white, or black under a light colour. */
rgbx alpha_contrast(rgbx ink);

/* Pillow's alpha_composite over an opaque colour. */
void alpha_blend(rgbx *row, size_t width, rgbx background);

/* For colours that were stored multiplied by their alpha. */
void alpha_divide(uint8_t *pixels, size_t count, size_t channels);
