#include "image/alpha.h"

#include <stdlib.h>

void alpha_survey_row(alpha_survey *survey, const rgbx *row, size_t width) {
    enum { NOISE = 3 }; /* levels that a lossy format adds to one colour */
    for (size_t x = 0; x < width && !survey->colour_varies; x++) {
        survey->alpha_varies |= rgbx_channel(row[x], 3) != rgbx_channel(survey->first, 3);
        for (size_t c = 0; c < 3 && (row[x] ^ survey->first) & ~OPAQUE; c++)
            survey->colour_varies |= abs(rgbx_channel(row[x], c) - rgbx_channel(survey->first, c)) > NOISE;
    }
}

rgbx alpha_contrast(rgbx ink) {
    return rgbx_luma(ink) >= 128 ? 0 : rgbx_of(255, 255, 255);
}

void alpha_blend(rgbx *row, size_t width, rgbx background) {
    for (size_t x = 0; x < width; x++) {
        const uint32_t alpha = row[x] >> 24;
        rgbx blended = 0;
        for (size_t c = 0; c < 3; c++) {
            const uint32_t sum =
                (rgbx_channel(row[x], c) * alpha + rgbx_channel(background, c) * (255 - alpha) + 128) << 7;
            blended |= (sum + (sum >> 8)) >> 15 << 8 * c;
        }
        row[x] = blended;
    }
}

void alpha_divide(uint8_t *pixels, size_t count, size_t channels) {
    for (uint8_t *pixel = pixels; count--; pixel += channels)
        for (size_t c = 0, alpha = pixel[channels - 1]; c < channels - 1 && alpha < 255; c++)
            pixel[c] = (uint8_t)(alpha ? size_min(255, (size_t)pixel[c] * 255 / alpha) : 0);
}
