/* A private copy of stb_image, which sees only plain files that png.c and gif.c have checked and rebuilt. */
#pragma once

#include "image/raster.h"

/* Sets the rows, size and bits of `pixels`. No one allocation may pass `largest_block` bytes, which stops a
 * stream that expands beyond the size in its header. `format` is for messages. */
mmt_status stb_decode(byte_span file, const char *format, size_t largest_block, arena *scratch,
                      raster *pixels, mmt_error *error);
