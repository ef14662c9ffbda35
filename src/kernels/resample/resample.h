/* The two loops of a picture's resize. Each tier gives the same bits. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Red is the lowest byte, and the first in memory. The highest byte means nothing. */
typedef uint32_t rgbx;

enum {
    RESAMPLE_BLOCK = 16,    /* lines are read and written in whole blocks of this many pixels */
    RESAMPLE_BITS = 22,     /* a weight of 1 is 1 << RESAMPLE_BITS, as in Pillow */
    RESAMPLE_LOW_BITS = 11, /* weight = (high << RESAMPLE_LOW_BITS) + low, so that 16-bit products serve */
};

/* Which lines make one new line. Taps are taken in pairs: an odd count is followed by a weight of 0, and the
 * line that meets it must be readable. */
typedef struct resample_taps {
    size_t first, count;
    const int16_t *low, *high;
} resample_taps;

typedef struct resample_kernels {
    /* For begin <= x < end, out[x] is the weighted sum of lines[first + i][x], with each channel rounded and
     * clamped to a byte. */
    void (*blend)(const resample_taps *taps, rgbx *const *lines, size_t begin, size_t end, rgbx *out);
    /* One square block: to[i][to_x + j] = from[j][from_x + i]. */
    void (*transpose)(rgbx *const *from, size_t from_x, rgbx *const *to, size_t to_x);
} resample_kernels;

extern const resample_kernels resample_generic, resample_avx2, resample_avx512;

/* The fastest tier that needs no more than `features`, as from cpu_features(). */
const resample_kernels *resample_choose(unsigned features);
