/* Pixels that lie whole in memory, read as a picture. */
#pragma once

#include "image/picture.h"

enum { PALETTE_SIZE = 256 };

typedef struct raster {
    const uint8_t *top_row;
    ptrdiff_t stride;
    size_t width, height;
    /* Bits in a pixel: 1, 2, 4 or 8 for grey and palettes, 16 for grey with alpha, and 16, 24 or 32 for
     * colour. */
    size_t bits;
    const rgbx *palette; /* NULL, or [PALETTE_SIZE] */
    /* Where red, green, blue and alpha lie in a little-endian pixel. They are zero for grey, and for plain
     * RGB and RGBA. */
    uint32_t masks[4];
    size_t left, top; /* its place in the picture: an animation's first frame may be the smaller */
    rgbx surround;    /* the colour of the rest */
    bool alpha;       /* the pixels, or the palette's entries, and the surround have it */
    bool keyed;       /* a colour picture whose pixels of the colour `key` are transparent */
    rgbx key;
} raster;

void unpack_greys(const uint8_t *greys, size_t width, rgbx *restrict out);

/* Turns inks into colours, in place. `flip` is 0 for inks that are stored inverted, and otherwise 255. */
void cmyk_to_rgb(uint8_t *inks, size_t count, uint8_t flip);

/* Turns greys of 16 bits into bytes, in place, or refuses them if their scale is in doubt. */
mmt_status narrow_greys(uint16_t *greys, size_t count, mmt_error *error);

/* Gives `opened` its reader, and its size where that is not yet large enough to hold the raster. */
mmt_status raster_open(const raster *pixels, arena *scratch, picture *opened, mmt_error *error);
