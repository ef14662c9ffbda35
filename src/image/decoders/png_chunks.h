/* The chunks of a PNG file, with their checksums and the orientation that they give. */
#pragma once

#include "image/picture.h"

#define PNG_SIGNATURE "\x89PNG\r\n\x1a\n"

enum { HEADER_SIZE = 13, DEPTH_AT = 8, COLOUR_AT = 9, INTERLACE_AT = 12 };
enum { GREY = 0, RGB = 2, INDEXED = 3, GREY_ALPHA = 4, RGBA = 6 };
enum { BEST_DEFLATE_RATIO = 1032 };

typedef struct png_text {
    byte_span content;
    bool compressed;
} png_text;

typedef struct png_chunks {
    uint8_t header[HEADER_SIZE]; /* zeros if there is none */
    byte_span palette, transparency, exif;
    bool flawed; /* it has no end, or a bad checksum on a chunk that we don't use */
    png_text hex_exif, xmp;
    size_t data_size; /* of all IDAT chunks */
} png_chunks;

/* `rest` is what follows the signature. `chunks` starts zeroed. */
mmt_status png_find_chunks(byte_span rest, png_chunks *chunks, mmt_error *error);

mmt_status png_find_orientation(png_chunks *chunks, arena *scratch, unsigned *orientation, mmt_error *error);

/* Moves `rest` past the next chunk of compressed pixels, and gives its content. False if there is none. */
bool png_take_data(byte_span *rest, byte_span *data);
