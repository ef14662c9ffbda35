/* Pixels that lie whole in memory, read as a picture. Alpha is dropped, never blended. */
#pragma once

#include "image/picture.h"

enum { PALETTE_SIZE = 256 };

typedef struct raster {
    const uint8_t *top_row;
    ptrdiff_t stride;
    size_t width, height;
    size_t bits;         /* a pixel: 1, 4, 8 or 16 for grey and palettes; 16, 24 or 32 for colour */
    const rgbx *palette; /* NULL, or [PALETTE_SIZE] */
    uint32_t masks[3]; /* where red, green and blue lie in a little-endian pixel; zeros for grey, RGB, RGBA */
    size_t left, top;  /* its place in the picture: an animation's first frame may be the smaller */
    rgbx surround;     /* the colour of the rest */
} raster;

void unpack_greys(const uint8_t *greys, size_t width, rgbx *restrict out);

/* Gives `opened` its reader, and its size where that is not yet large enough to hold the raster. */
mmt_status raster_open(const raster *pixels, arena *scratch, picture *opened, mmt_error *error);
