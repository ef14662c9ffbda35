/* Undoes the filters of a PNG that is not interlaced. stb's own loops mispredict a branch on most bytes. */
#pragma once

#include "base/size.h"

#include <stdbool.h>

enum { UNFILTER_MARGIN = 16 };

/* Each row is a filter's number and `size` bytes, with `step` bytes to a pixel. The rows lie UNFILTER_MARGIN
 * bytes after `out`, and move there, with the filter "none". A row of zeros must lie before `out`, and the
 * margin again after the rows. False if a filter is unknown. */
bool png_unfilter(uint8_t *out, size_t size, size_t height, size_t step);
