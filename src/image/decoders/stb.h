/* A private copy of stb_image, which sees only plain files that png.c has checked and rebuilt. */
#pragma once

#include "image/raster.h"

/* Sets the rows, size and bits of `pixels`. No one allocation may pass `largest_block` bytes, which stops a
 * stream that expands beyond the size in its header. */
mmt_status stb_decode(byte_span file, bool deep_grey, size_t largest_block, arena *scratch, raster *pixels,
                      mmt_error *error);
