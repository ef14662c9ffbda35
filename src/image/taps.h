/* Pillow's filter weights along one axis. */
#pragma once

#include "image/geometry.h"
#include "kernels/resample/resample.h"

typedef struct tap_table {
    resample_taps *outputs; /* [count]: only those that the crop keeps */
    size_t count;
    size_t begin, end; /* the source pixels that they read */
    size_t reach;      /* an output starts at most this far before the end of an earlier one, or its own */
} tap_table;

/* If the picture is stored `mirrored`, so are the taps and the order of the outputs: weights are not quite
 * symmetric. False if memory ran out. */
bool taps_plan(const extent *axis, image_filter filter, bool mirrored, arena *scratch, tap_table *table);
