/* A private copy of stb_image, which turns a PNG's inflated rows into 8-bit pixels. */
#pragma once

#include "image/decoders/png_chunks.h"
#include "image/raster.h"

/* Sets the rows, size and bits of `pixels` from a checked header. Palette indices come out as greys. */
mmt_status stb_decode(const uint8_t header[HEADER_SIZE], byte_span inflated, arena *scratch, raster *pixels,
                      mmt_error *error);
